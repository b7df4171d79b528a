//! A descriptor against its metadata and against the hardware.

use hsaco_descriptor::fields::rsrc1::{self, WGP_MODE};
use hsaco_descriptor::fields::rsrc2::{self, ENABLE_PRIVATE_SEGMENT, USER_SGPR_COUNT};
use hsaco_descriptor::{Descriptor, Field, FieldId, Layout, RegisterFile};
use hsaco_note::Fields;
use hsaco_target::Processor;

use crate::Kernel;
use crate::object::capabilities::V2_SIZES_FROM_DESCRIPTOR;
use crate::object::findings::{Findings, report};
use crate::object::launch::work_items_that_fit;
use crate::object::repair::Repair;
use crate::object::rules::SEGMENT_SIZE_MISMATCH;

/// Where firmware that preloads arguments starts a kernel.
const PRELOAD_PROLOGUE: u64 = 256;
/// `hipLimitStackSize`, unless the program sets it.
const DEFAULT_STACK: &str = "1,024";

pub(super) fn check(kernels: &[Kernel], findings: &mut Findings) {
    let mut suspect_bits = None;
    for kernel in kernels {
        let Some(descriptor) = kernel.descriptor() else { continue };
        sizes(kernel, &descriptor, findings);
        stack(kernel, &descriptor, findings);
        let Some(processor) = descriptor.processor() else { continue };
        registers(kernel, &descriptor, processor, findings);
        modes(kernel, &descriptor, processor, findings);
        user_sgprs(kernel, &descriptor, processor, findings);
        preloading(kernel, &descriptor, findings);
        limits(kernel, &descriptor, processor, findings);
        workgroup_fit(kernel, &descriptor, findings);
        let suspect = suspect_bits.get_or_insert_with(|| suspect_bits_of(descriptor.layout(), processor));
        if descriptor.pack().iter().zip(&*suspect).fold(0, |set, (byte, suspect)| set | byte & suspect) != 0 {
            reserved_bits(kernel, &descriptor, findings);
        }
    }
}

fn sizes(kernel: &Kernel, descriptor: &Descriptor, findings: &mut Findings) {
    let Some(metadata) = kernel.metadata() else { return };
    let kernarg_size = Some(descriptor.kernarg_size()).filter(|&size| size != 0);
    // The runtime takes a missing size as 0. One of the wrong type has its own finding.
    let is_missing = |name| metadata.fields().any(|(key, value)| key.name() == name && value.is_none());
    let copies = [
        (
            ".group_segment_fixed_size",
            metadata.group_segment_fixed_size(),
            Some(descriptor.group_segment_size().into()),
        ),
        (
            ".private_segment_fixed_size",
            metadata.private_segment_fixed_size(),
            Some(descriptor.private_segment_size().into()),
        ),
        (".kernarg_segment_size", metadata.kernarg_segment_size(), kernarg_size),
    ];
    for (key, stated, stored) in copies {
        let stated = stated.or_else(|| is_missing(key).then_some(0));
        let Some((stated, stored)) = stated.zip(stored).filter(|(stated, stored)| stated != stored) else { continue };
        let (rule, name) = (&SEGMENT_SIZE_MISMATCH, Some(kernel.name()));
        let message = format_args!("{key} is {stated}, but the descriptor says {stored}");
        // Runtimes of v2's time read only the descriptor, so shipped kernels never put their metadata right.
        match (kernel.is_v2(), stated < stored) {
            (true, true) => findings.add_under(V2_SIZES_FROM_DESCRIPTOR.too_late(), rule, name, message),
            (true, false) => findings.add_warning(rule, name, message),
            // hipBLASLt's assembly leaves the directive out, and HIP runs it.
            (false, false) if stored == 0 && key == ".group_segment_fixed_size" => {
                findings.add_warning(rule, name, message)
            }
            (false, _) => findings.add(rule, name, message),
        }
        let larger = stated.max(stored);
        let is_provided = most_bytes(key, descriptor).is_some_and(|most| larger <= most.into());
        findings.repaired_by(is_provided.then(|| Repair::set(key, larger)));
    }
}

/// The largest size that a launch can give the kernel for this key.
fn most_bytes(key: &str, descriptor: &Descriptor) -> Option<u32> {
    /// Far more than any compiler lets arguments take, and far less than HIP's pool for them.
    const ARGUMENTS: u32 = 64 << 10;
    let processor = descriptor.processor()?;
    match key {
        ".group_segment_fixed_size" => Some(processor.max_lds()),
        ".private_segment_fixed_size" => has_scratch(descriptor).then(|| most_scratch(descriptor, processor)),
        _ => Some(ARGUMENTS),
    }
}

fn has_scratch(descriptor: &Descriptor) -> bool {
    descriptor.get(&ENABLE_PRIVATE_SEGMENT) != Some(0)
}

fn most_scratch(descriptor: &Descriptor, processor: &Processor) -> u32 {
    processor.facts().max_wave_scratch / descriptor.wavefront_size()
}

fn stack(kernel: &Kernel, descriptor: &Descriptor, findings: &mut Findings) {
    let repair = || has_scratch(descriptor).then(|| Repair::set(".uses_dynamic_stack", true));
    match (kernel.uses_dynamic_stack(), descriptor.uses_dynamic_stack()) {
        (Some(true), false) => {
            report!(findings, DYNAMIC_STACK in kernel, ".uses_dynamic_stack is true, but the descriptor's bit is clear");
            findings.repaired_by(repair());
        }
        (Some(false), true) => {
            report!(findings, MODE_MISMATCH in kernel, ".uses_dynamic_stack is false, but the descriptor's bit is set");
            findings.repaired_by(repair());
        }
        _ => {}
    }
    if descriptor.uses_dynamic_stack() {
        let fixed = descriptor.private_segment_size();
        report!(
            findings, STACK_UNKNOWN in kernel,
            "its stack is dynamic, beyond {fixed} fixed bytes, and HIP's default stack has {DEFAULT_STACK} bytes"
        );
    }
    let needs_scratch = descriptor.private_segment_size() > 0 || descriptor.uses_dynamic_stack();
    if needs_scratch && !has_scratch(descriptor) {
        report!(findings, SCRATCH_DISABLED in kernel, "the kernel has scratch, but {ENABLE_PRIVATE_SEGMENT} is 0");
    }
}

fn registers(kernel: &Kernel, descriptor: &Descriptor, processor: &Processor, findings: &mut Findings) {
    let excess =
        |used: Option<u64>, allocated: Option<u32>| used.zip(allocated).filter(|&(used, has)| used > has.into());
    if let Some((used, allocated)) = excess(kernel.vgpr_count(), descriptor.vgprs()) {
        report!(findings, VGPR_COUNT in kernel, ".vgpr_count is {used}, but the descriptor allocates {allocated}");
        findings.repaired_by((used <= processor.max_total_vgprs().into()).then(|| Repair::set(".vgpr_count", used)));
    }
    if let Some((used, allocated)) = excess(kernel.sgpr_count(), descriptor.sgprs()) {
        report!(findings, SGPR_COUNT in kernel, ".sgpr_count is {used}, but the descriptor allocates {allocated}");
        findings.repaired_by((used <= processor.max_total_sgprs().into()).then(|| Repair::set(".sgpr_count", used)));
    }
}

fn modes(kernel: &Kernel, descriptor: &Descriptor, processor: &Processor, findings: &mut Findings) {
    let lanes = descriptor.wavefront_size();
    if lanes == 64 && !processor.supports_wave64() {
        report!(findings, WAVE_SIZE in kernel, "the descriptor asks for 64 lanes, and {processor} has only 32");
    }
    if let Some(stated) = kernel.wavefront_size().filter(|&stated| stated != u64::from(lanes)) {
        report!(findings, MODE_MISMATCH in kernel, ".wavefront_size is {stated}, but the kernel runs with {lanes} lanes");
        if matches!(stated, 32 | 64) && processor.supports_wave32() && processor.supports_wave64() {
            findings.either(".wavefront_size", lanes, stated);
        } else {
            let is_the_only_size =
                if lanes == 32 { !processor.supports_wave64() } else { !processor.supports_wave32() };
            findings.repaired_by(is_the_only_size.then(|| Repair::set(".wavefront_size", lanes)));
        }
    }
    let stated = kernel.metadata().and_then(|metadata| metadata.workgroup_processor_mode());
    if let Some(stated) = stated.filter(|&stated| stated != descriptor.wgp_mode()) {
        report!(findings, MODE_MISMATCH in kernel, ".workgroup_processor_mode is {stated}, but {WGP_MODE} is not");
        if descriptor.get(&WGP_MODE).is_some() {
            findings.either(".workgroup_processor_mode", u8::from(!stated), u8::from(stated));
        }
    }
}

fn user_sgprs(kernel: &Kernel, descriptor: &Descriptor, processor: &Processor, findings: &mut Findings) {
    let (count, needed, most) =
        (descriptor.user_sgpr_count(), descriptor.enabled_user_sgprs(), processor.max_user_sgprs());
    if count < needed {
        report!(findings, USER_SGPR_COUNT in kernel, "{USER_SGPR_COUNT} is {count}, but what is enabled needs {needed}");
    } else if count > most {
        report!(findings, USER_SGPR_COUNT in kernel, "{USER_SGPR_COUNT} is {count}, but {processor} fills only {most}");
    }
}

fn preloading(kernel: &Kernel, descriptor: &Descriptor, findings: &mut Findings) {
    let preload = descriptor.kernarg_preload();
    if preload.is_empty() {
        return;
    }
    // Other values that find no register are dropped, and compilers count on that. Preloaded arguments are not.
    if let Some(allocated) = descriptor.sgprs().filter(|&allocated| allocated < descriptor.enabled_user_sgprs()) {
        let registers = descriptor.entry_registers([]).into_iter().map(|entry| entry.register);
        let last = registers.filter(|it| it.file == RegisterFile::Scalar).map(|it| it.last).max().unwrap_or(0);
        report!(
            findings, ENTRY_SGPRS in kernel,
            "{} SGPRs are filled at entry, with preloaded arguments, but the descriptor allocates {allocated}", last + 1
        );
        findings.repaired_by(Repair::set(".sgpr_count", kernel.sgpr_count().unwrap_or(0).max((last + 1).into())));
    }
    if let Some(size) = kernel.kernarg_segment_size().filter(|size| size.div_ceil(4) < preload.end.into()) {
        let end = preload.end * 4;
        report!(findings, KERNARG_PRELOAD in kernel, "it preloads up to byte {end}, but the arguments have {size}");
    }
    let has_prologue = kernel.processor.is_some_and(|processor| processor.facts().preload_prologue);
    if let Some(size @ 1..=PRELOAD_PROLOGUE) = kernel.code_size().filter(|_| has_prologue) {
        report!(findings, KERNARG_PRELOAD in kernel, "it starts {PRELOAD_PROLOGUE} bytes into its code, which has {size}");
    }
}

fn limits(kernel: &Kernel, descriptor: &Descriptor, processor: &Processor, findings: &mut Findings) {
    let larger = |stated: Option<u64>, stored: u32| stated.unwrap_or(0).max(stored.into());
    let scratch = larger(kernel.private_segment_fixed_size(), descriptor.private_segment_size());
    let demands = [
        ("VGPRs", descriptor.vgprs().unwrap_or(0).into(), processor.max_total_vgprs()),
        ("AGPRs", kernel.agpr_count().unwrap_or(0), processor.max_agprs()),
        ("SGPRs", descriptor.sgprs().unwrap_or(0).into(), processor.max_total_sgprs().next_multiple_of(8)),
        (
            "bytes of LDS",
            larger(kernel.group_segment_fixed_size(), descriptor.group_segment_size()),
            processor.max_lds(),
        ),
        ("bytes of scratch", scratch, most_scratch(descriptor, processor)),
    ];
    for (what, demand, most) in demands {
        if demand > most.into() {
            report!(findings, HARDWARE_LIMIT in kernel, "it asks for {demand} {what}, and {processor} has {most}");
        }
    }
    if let Some((first, total)) =
        descriptor.accum_offset().zip(descriptor.vgprs()).filter(|(first, total)| first > total)
    {
        report!(findings, HARDWARE_LIMIT in kernel, "its AGPRs start at register {first}, of the {total} that it has: set .amdhsa_accum_offset={total} or less");
    }
    if let Some((fixed, count)) = processor.fixed_sgprs().zip(descriptor.sgprs()).filter(|(fixed, count)| count < fixed)
    {
        report!(findings, HARDWARE_LIMIT in kernel, "it allocates {count} SGPRs, and {processor} needs exactly {fixed}");
    }
}

fn workgroup_fit(kernel: &Kernel, descriptor: &Descriptor, findings: &mut Findings) {
    let Some((room, vgprs)) = work_items_that_fit(descriptor).zip(descriptor.vgprs()) else { return };
    let required = kernel.required_work_items();
    let Some(size) = required.or(kernel.max_flat_workgroup_size()).filter(|&size| size > room.into()) else { return };
    if required.is_some() {
        report!(findings, REQUIRED_WORKGROUP_SIZE in kernel, "a workgroup must have {size} work-items, but with {vgprs} VGPRs only {room} fit");
    } else {
        report!(findings, WORKGROUP_FIT in kernel, "a workgroup may have {size} work-items, but with {vgprs} VGPRs only {room} fit");
    }
}

fn forbidden_fields(descriptor: &Descriptor) -> impl Iterator<Item = (&'static Field, i128)> {
    /// Compilers have written these for years, to no effect.
    const HARMLESS: [FieldId; 2] = [rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT, rsrc2::ENABLE_TRAP_HANDLER];
    descriptor.forbidden_fields().filter(|(field, _)| !HARMLESS.contains(&field.id()))
}

/// The bits that must be 0, so that a sound descriptor takes one comparison instead of a walk over its fields.
fn suspect_bits_of(layout: Layout, processor: &'static Processor) -> Vec<u8> {
    let ones = Descriptor::unpack(&vec![!0; layout.size()], layout, Some(processor)).expect("it has the layout's size");
    let mut fields = Descriptor::new(layout, Some(processor));
    for (field, value) in forbidden_fields(&ones) {
        fields.set(field.key(), value).expect("the value comes from the same field");
    }
    let mut suspect = fields.pack().to_vec();
    for bits in ones.reserved_bits() {
        suspect[bits.offset..].iter_mut().zip(bits.mask.to_le_bytes()).for_each(|(byte, mask)| *byte |= mask);
    }
    suspect
}

#[cold]
fn reserved_bits(kernel: &Kernel, descriptor: &Descriptor, findings: &mut Findings) {
    for (field, value) in forbidden_fields(descriptor) {
        report!(findings, RESERVED_BITS in kernel, "{} is {value}, and must be 0", field.key());
    }
    for bits in descriptor.reserved_bits() {
        report!(findings, RESERVED_BITS in kernel, "the descriptor sets the reserved bits {bits}");
    }
}
