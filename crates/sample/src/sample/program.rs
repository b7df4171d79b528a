//! What a compiler decides for one processor: registers, memory and modes.

use hsaco::descriptor::FieldId;
use hsaco::descriptor::fields::{rsrc1, rsrc3};
use hsaco::emit::{EntryValue, Kernel, ProgramInfo};
use hsaco::target::{Processor, TargetId};

use super::Error;
use crate::rng::Rng;
use crate::traits::{Trait, Traits};

/// Workgroup ids, workgroup info and the scratch offset follow the user SGPRs.
const SYSTEM_SGPRS: u32 = 5;
/// VCC, flat scratch and the XNACK mask follow the numbered SGPRs.
const SPECIAL_SGPRS: u32 = 6;

/// Gives the kernel the traits that concern its program.
pub(super) fn vary(kernel: &mut Kernel, place: u64, traits: &mut Traits) {
    let program = &mut kernel.program;
    if program.kernarg_preload.is_empty() && traits.take_at(Trait::ZeroRegisters, place, 3).is_some() {
        program.vgprs = 0;
        program.agprs = 0;
        program.sgprs = 0;
        program.uses_vcc = false;
        program.uses_flat_scratch = false;
    }
    if program.private_segment_size > 0
        && let Some(mut rng) = traits.take_at(Trait::LargeSizes, place, 1)
    {
        program.private_segment_size = 4 * rng.within(16_384..=30_000);
    }
}

/// The kernel with a program that the processor can launch.
pub(super) fn compile(rng: &mut Rng, source: &Kernel, target: &TargetId, version: u8) -> Result<Kernel, Error> {
    let processor = target.processor().ok_or_else(|| Error::of("the processor is not known"))?;
    let mut kernel = source.clone();
    kernel.cluster_dims = kernel.cluster_dims.filter(|_| processor.facts().clusters);
    let kernarg_size = kernel.layout(version).map_err(Error::of)?.size;

    let program = &mut kernel.program;
    modes(rng, program, processor);
    memory(rng, program, processor, version);
    entry_values(rng, program, processor, kernarg_size > 0);
    vgprs(rng, program, processor, source.max_flat_workgroup_size.unwrap_or(1024));

    let mut user_sgprs = program.descriptor(target, version).map_err(Error::of)?.user_sgpr_count();
    if processor.has_kernarg_preload() && version >= 5 && rng.one_in(3) {
        let dwords = (kernarg_size / 4).min(processor.max_user_sgprs() - user_sgprs);
        program.kernarg_preload = 0..rng.within(0..=dwords);
        user_sgprs += program.kernarg_preload.end;
    }
    if processor.pads_user_sgprs() && program.wavefront_size == Some(32) {
        user_sgprs = processor.max_user_sgprs();
        program.user_sgpr_count = Some(user_sgprs);
    }
    let most = processor.max_sgprs().min(processor.max_total_sgprs() - SPECIAL_SGPRS);
    program.sgprs = rng.skewed(user_sgprs + SYSTEM_SGPRS..=most);
    program.uses_vcc = rng.flag();
    Ok(kernel)
}

fn modes(rng: &mut Rng, program: &mut ProgramInfo, processor: &Processor) {
    let has = |field: FieldId| field.first_form().is_on(Some(processor.generation()));
    let is_wave64 = !processor.supports_wave32() || processor.supports_wave64() && rng.one_in(3);
    program.wavefront_size = Some(if is_wave64 { 64 } else { 32 });
    program.float_mode = Some(rng.pick([0xf0, 0xc0, 0x00, 0xf5, 0xff]));
    program.ieee_mode = rng.maybe(4, |_| false);
    program.dx10_clamp = rng.maybe(8, |_| false);
    program.wgp_mode = rng.maybe(3, |_| false);
    program.forward_progress = rng.maybe(3, |_| false);
    program.fp16_overflow = has(rsrc1::FP16_OVFL) && rng.one_in(8);
    program.tg_split = has(rsrc3::TG_SPLIT) && rng.one_in(8);
    program.exceptions = rng.maybe(12, |rng| rng.within(1..=0x7f) as u8).unwrap_or(0);
}

fn memory(rng: &mut Rng, program: &mut ProgramInfo, processor: &Processor, version: u8) {
    // A workgroup that may be split has no LDS.
    if !program.tg_split && rng.flag() {
        program.group_segment_size = rng.skewed(1..=processor.max_lds());
    }
    if rng.one_in(3) {
        program.private_segment_size = 4 * rng.skewed(1..=4096);
        program.vgpr_spills = rng.skewed(0..=program.private_segment_size / 4);
        program.sgpr_spills = rng.skewed(0..=64);
        program.uses_dynamic_stack = version != 3 && rng.one_in(4);
        program.uses_flat_scratch = processor.facts().flat_scratch && rng.flag();
    }
}

fn entry_values(rng: &mut Rng, program: &mut ProgramInfo, processor: &Processor, has_arguments: bool) {
    use EntryValue::*;
    let sets_up_scratch = !processor.has_architected_flat_scratch();
    let needed = [
        (PrivateSegmentBuffer, sets_up_scratch && (program.private_segment_size > 0 || rng.flag())),
        (FlatScratchInit, sets_up_scratch && program.uses_flat_scratch),
        (KernargSegmentPtr, has_arguments),
        (WorkgroupIdX, true),
    ];
    program.entry_values = needed.into_iter().filter_map(|(value, is_needed)| is_needed.then_some(value)).collect();
    let ids = [WorkgroupIdY, WorkgroupIdZ, WorkgroupInfo, WorkitemIdY, WorkitemIdZ];
    let optional = [DispatchPtr, QueuePtr, DispatchId, PrivateSegmentSize].into_iter().chain(ids);
    program.entry_values.extend(optional.filter(|_| rng.one_in(4)));
}

/// All the waves of a workgroup must fit in the register files at once.
fn vgprs(rng: &mut Rng, program: &mut ProgramInfo, processor: &Processor, work_items: u32) {
    const WORKITEM_IDS: u32 = 3;
    let (mut most, mut most_agprs) = match work_items {
        ..=64 => (processor.max_vgprs(), processor.max_agprs()),
        65..=256 => (256, processor.max_agprs()),
        257..=512 => (128, 0),
        _ => (64, 0),
    };
    if most_agprs == 0 && processor.max_agprs() > 0 {
        (most, most_agprs) = (most / 2, most / 2);
    }
    program.vgprs = rng.skewed(WORKITEM_IDS..=most);
    program.agprs = if rng.flag() { rng.skewed(0..=most_agprs) } else { 0 };
}
