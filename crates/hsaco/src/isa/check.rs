//! The rules that compare what a kernel asks for with what its instructions do.

use hsaco_descriptor::Descriptor;
use hsaco_descriptor::fields::{rsrc2, rsrc3};
use hsaco_target::{Processor, TargetId};

use super::instruction::{Bank, Instruction, Registers};
use super::llvm::Piece;
use super::{Llvm, Usage, abi, repair};
use crate::object::edit::RegisterUse;
use crate::object::findings::{Finding, Findings, report};
use crate::object::rules;
use crate::{Kernel, Result};

/// A kernel whose instructions have been read.
pub(crate) struct Decoded<'a> {
    pub(crate) kernel: &'a Kernel<'a>,
    /// `None` if its first instruction cannot be found.
    pub(crate) usage: Option<&'a Usage>,
    /// The bytes of LDS that its launch is known to add.
    pub(crate) dynamic_lds: Option<u32>,
}

pub(crate) fn check(llvm: &Llvm, kernels: &[Decoded]) -> Result<Vec<Finding>> {
    let mut findings = Findings::default();
    for (&Decoded { kernel, usage, dynamic_lds }, foreign) in kernels.iter().zip(foreign_instructions(llvm, kernels)?) {
        let Some(usage) = usage else {
            report!(findings, CODE_NOT_ALL_SEEN in kernel, "its first instruction cannot be found");
            continue;
        };
        if let Some(descriptor) = kernel.descriptor() {
            registers(kernel, &descriptor, usage, &mut findings);
            scratch(kernel, &descriptor, usage, &mut findings);
            lds(kernel, &descriptor, dynamic_lds, usage, &mut findings);
            abi::check(kernel, &descriptor, usage, &mut findings);
            // Not for a graphics stage, which may run on into code that the driver appends.
            end(kernel, usage, &mut findings);
        }
        match (&usage.totals.undecoded.first, foreign, usage.doubt()) {
            (Some(word), Some((text, other)), _) => {
                report!(findings, CODE_INSTRUCTION in kernel, "{word} is `{text}` on {other}, but no instruction of this processor");
            }
            (Some(word), ..) => {
                let message = format_args!("{word} is no instruction that LLVM knows for this processor");
                findings.add_warning(&rules::CODE_INSTRUCTION, Some(kernel.name()), message);
            }
            (.., Some(doubt)) => {
                report!(findings, CODE_NOT_ALL_SEEN in kernel, "{doubt}, so it may use more than was seen")
            }
            _ => {}
        }
    }
    Ok(findings.into_vec())
}

/// An error if `is_sure`, and else a warning.
pub(super) fn add(findings: &mut Findings, is_sure: bool, rule: &rules::Rule, kernel: &Kernel, message: String) {
    let add = if is_sure { Findings::add } else { Findings::add_warning };
    add(findings, rule, Some(kernel.name()), format_args!("{message}"));
}

fn registers(kernel: &Kernel, descriptor: &Descriptor, usage: &Usage, findings: &mut Findings) {
    // Such a kernel asks for more as it runs.
    let grows = descriptor.get(&rsrc2::ENABLE_DYNAMIC_VGPR).or(descriptor.get(&rsrc3::ENABLE_DYNAMIC_VGPR)) == Some(1);
    let shared = descriptor.get(&rsrc3::SHARED_VGPR_COUNT).map_or(0, |blocks| blocks as u32 * 8);
    let vgprs = descriptor.vgprs().filter(|_| !grows).map(|vgprs| vgprs + shared);
    let granules = kernel.processor.and_then(|it| it.register_granules(descriptor.wavefront_size()));
    let (vgpr_granule, sgpr_granule) = granules.unwrap_or((1, 1));
    // VGPRs may reach beyond `accum_offset`: the two kinds share one file, and shipped kernels make use of that.
    let first_agpr = descriptor.accum_offset().unwrap_or(0);
    let banks = [
        (Bank::Vector, 0, vgprs, vgpr_granule, kernel.vgpr_count()),
        (Bank::Accumulation, first_agpr, vgprs, vgpr_granule, kernel.agpr_count()),
        (Bank::Scalar, 0, descriptor.sgprs(), sgpr_granule, kernel.sgpr_count()),
    ];
    for (bank, start, allocated, granule, stated) in banks {
        let Some(&(count, ref witness)) = usage.totals.reached.get(bank) else { continue };
        let (register, kind) = (Registers::one(bank, (count - 1) as u16), bank.name());
        if let Some(allocated) = allocated.filter(|&allocated| start + count > allocated) {
            let is_sure = start + count > allocated.next_multiple_of(granule);
            let room = allocated.saturating_sub(start);
            let reason = if is_sure { "" } else { ". It works only because the hardware rounds that up" };
            let message = format!("{witness} uses {register}, and the descriptor allocates {room} {kind}s{reason}");
            add(findings, is_sure, &rules::CODE_REGISTER, kernel, message);
            findings.repaired_by(repair::more_registers(kernel, descriptor, usage, bank));
        } else if let Some(stated) = stated.filter(|&stated| u64::from(count) > stated) {
            report!(findings, CODE_COUNT in kernel, "{witness} uses {register}, and the metadata counts {stated} {kind}s");
            findings.repaired_by(repair::more_registers(kernel, descriptor, usage, bank));
        }
    }
}

fn scratch(kernel: &Kernel, descriptor: &Descriptor, usage: &Usage, findings: &mut Findings) {
    let has_stack = descriptor.uses_dynamic_stack() || kernel.uses_dynamic_stack() == Some(true);
    let has_size = descriptor.private_segment_size() > 0 || kernel.private_segment_fixed_size() > Some(0);
    if let Some(witness) = usage.scratch.as_ref().and_then(|scratch| scratch.first.as_ref()) {
        let problem = match descriptor.get(&rsrc2::ENABLE_PRIVATE_SEGMENT) {
            _ if !has_size && !has_stack => Some("asks for none"),
            Some(0) => Some("does not enable it"),
            _ => None,
        };
        if let Some(problem) = problem {
            let message = format!("{witness} uses scratch, and the kernel {problem}");
            add(findings, witness.is_certain, &rules::CODE_SCRATCH, kernel, message);
        }
    }
}

/// `added` is what the launch is known to add.
fn lds(kernel: &Kernel, descriptor: &Descriptor, added: Option<u32>, usage: &Usage, findings: &mut Findings) {
    let expects_some = kernel.metadata().is_some_and(|metadata| metadata.has_lds_argument());
    let has_lds = descriptor.group_segment_size() > 0 || kernel.group_segment_fixed_size() > Some(0) || added > Some(0);
    if let Some(witness) = usage.totals.lds.first.as_ref().filter(|_| !has_lds && !expects_some) {
        report!(findings, CODE_LDS in kernel, "{witness} uses LDS, and the kernel has none unless its launch adds some");
    }
}

fn end(kernel: &Kernel, usage: &Usage, findings: &mut Findings) {
    let Some(last) = &usage.overrun else { return };
    let is_sure = !usage.totals.can_end && !usage.misses_instructions();
    let message = match is_sure {
        true => format!("it has no `s_endpgm`, and runs on after {last}"),
        false => format!("it can run past its end, after {last}"),
    };
    add(findings, is_sure, &rules::CODE_END, kernel, message);
}

/// For each kernel with bytes that cannot be decoded: what they are on a related processor, and on which.
fn foreign_instructions(llvm: &Llvm, kernels: &[Decoded]) -> Result<Vec<Option<(String, &'static str)>>> {
    let mut found = vec![None; kernels.len()];
    let Some(own) = kernels.first().and_then(|first| first.kernel.processor) else { return Ok(found) };
    let is_related = |other: &&Processor| other.version().0 == own.version().0 && *other != own && !other.is_generic();
    for other in Processor::all().iter().filter(is_related) {
        let piece = |index: usize| {
            let bytes = &kernels[index].usage?.undecoded_bytes;
            let is_wave32 = kernels[index].kernel.wavefront_size() == Some(32);
            (found[index].is_none() && !bytes.is_empty()).then_some((index, Piece { address: 0, bytes, is_wave32 }))
        };
        let (indices, pieces): (Vec<_>, Vec<_>) = (0..kernels.len()).filter_map(piece).unzip();
        if pieces.is_empty() {
            break;
        }
        let Ok(tools) = llvm.for_target(&other.name().parse::<TargetId>()?) else { continue };
        let first = |_: &Piece, decoded: Vec<Instruction>| {
            decoded.into_iter().next().filter(Instruction::is_decoded).map(|it| it.text)
        };
        for (index, text) in indices.into_iter().zip(tools.decode(&pieces, first, |_| Ok(()))?) {
            found[index] = text.map(|text| (text, other.name()));
        }
    }
    Ok(found)
}
