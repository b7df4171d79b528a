//! What a kernel needs so that a dispatch starts it as its code expects.

use hsaco_descriptor::{Descriptor, RegisterFile};
use hsaco_target::Processor;

use super::{Contents, EntryValue, Kernel, KernelKind, Module, code, ensure};
use crate::Error;
use crate::object::launch::work_items_that_fit;

/// How many SGPRs must be filled where [`Processor::pads_user_sgprs`] holds.
const PADDED_SGPRS: u32 = 16;
/// What the runtime writes to a `device_enqueue_symbol`: the descriptor's address, and the sizes of scratch and LDS.
const ENQUEUE_HANDLE_SIZE: u64 = 16;

/// Refuses a kernel that could not run, and settles what its author left open. Its calls are already counted.
pub(super) fn prepare(kernel: &mut Kernel, module: &Module, processor: &Processor) -> Result<(), Error> {
    code::check(&kernel.code, &kernel.references)?;
    code::check_end(&kernel.code, processor)?;
    check_entry_values(kernel, processor)?;
    check_launcher(kernel, module)?;

    let descriptor = kernel.emit(&module.target, module.version)?.descriptor;
    if processor.pads_user_sgprs() && descriptor.wavefront_size() == 32 {
        pad_user_sgprs(kernel, &descriptor, processor)?;
    }
    if kernel.max_flat_workgroup_size.is_none() && kernel.reqd_workgroup_size.is_none() {
        kernel.max_flat_workgroup_size = work_items_that_fit(&descriptor).filter(|&fit| fit < kernel.most_work_items());
    }
    let code_size = u32::try_from(kernel.code.len()).unwrap_or(u32::MAX);
    kernel.program.prefetch_size = kernel.program.prefetch_size.min(code_size);
    Ok(())
}

/// We add none ourselves, since that would move the registers that the code expects.
fn check_entry_values(kernel: &Kernel, processor: &Processor) -> Result<(), Error> {
    use EntryValue::*;
    let program = &kernel.program;
    let has = |value| program.entry_values.contains(&value);
    let has_arguments = !kernel.arguments.is_empty() || !kernel.hidden.is_empty();
    ensure!(
        !has_arguments || has(KernargSegmentPtr) || has(DispatchPtr) || !program.kernarg_preload.is_empty(),
        "it has arguments and no way to find them: ask for the entry value kernarg_segment_ptr"
    );
    let has_scratch = program.private_segment_size > 0 || program.uses_dynamic_stack;
    ensure!(
        !has_scratch || processor.has_architected_flat_scratch() || has(PrivateSegmentBuffer) || has(FlatScratchInit),
        "it or a function that it calls has scratch, which on {processor} needs the entry value \
         private_segment_buffer or flat_scratch_init"
    );
    Ok(())
}

/// For kernels that the runtime or the device launches.
fn check_launcher(kernel: &Kernel, module: &Module) -> Result<(), Error> {
    ensure!(
        kernel.kind == KernelKind::Normal || kernel.arguments.is_empty(),
        "the runtime passes no arguments to an init or fini kernel"
    );
    if let Some(name) = kernel.device_enqueue_symbol.as_ref().filter(|name| !name.is_empty()) {
        let variable = module.variables.iter().find(|variable| variable.name == *name);
        ensure!(
            variable
                .is_some_and(|it| it.size() == ENQUEUE_HANDLE_SIZE && !matches!(it.contents, Contents::Constant(_))),
            "device_enqueue_symbol {name:?} must name a variable of {ENQUEUE_HANDLE_SIZE} bytes that is not constant"
        );
    }
    Ok(())
}

/// More user SGPRs move the system SGPRs, so we can add them only if there are none of those.
fn pad_user_sgprs(kernel: &mut Kernel, descriptor: &Descriptor, processor: &Processor) -> Result<(), Error> {
    let user_sgprs = descriptor.user_sgpr_count();
    let registers = descriptor.entry_registers([]).into_iter().map(|entry| entry.register);
    let system_sgprs = registers.filter(|it| it.file == RegisterFile::Scalar && it.first >= user_sgprs).count() as u32;
    let needed = PADDED_SGPRS - system_sgprs;
    if user_sgprs < needed {
        ensure!(
            system_sgprs == 0,
            "a wave32 on {processor} must start with {PADDED_SGPRS} SGPRs filled: set user_sgpr_count to {needed}, and \
             read the workgroup's ids from s{needed} on"
        );
        kernel.program.user_sgpr_count = Some(needed);
    }
    Ok(())
}
