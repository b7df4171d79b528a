//! Emitting, by itself and against LLVM.

mod assembler;
mod compiler;
mod linking;
mod refusals;
mod versions;

use hsaco::emit::{
    Access, AddressSpace, Argument, ArgumentKind, EntryValue, Hidden, Kernel, KernelKind, Module, Printf,
};

fn module(target: &str, version: u8, kernels: impl IntoIterator<Item = Kernel>) -> Module {
    let mut module = Module::new(target.parse().unwrap(), version);
    module.kernels.extend(kernels);
    module
}

/// The contents of `.note`.
fn notes(object: &[u8]) -> &[u8] {
    let elf = goblin::elf::Elf::parse(object).unwrap();
    let section = elf.section_headers.iter().find(|section| &elf.shdr_strtab[section.sh_name] == ".note");
    &object[section.unwrap().file_range().unwrap()]
}

/// Equal bytes, with a readable difference.
#[track_caller]
fn assert_same_notes(ours: &[u8], theirs: &[u8], context: &str) {
    let same = ours.iter().zip(theirs).skip(20).take_while(|(ours, theirs)| ours == theirs).count();
    let near = |notes: &[u8]| notes[same.saturating_sub(80)..notes.len().min(same + 120)].escape_ascii().to_string();
    assert!(ours == theirs, "{context}\n  ours: {}\ntheirs: {}", near(ours), near(theirs));
}

/// A module that sets everything that the version can hold.
fn everything(target: &str, version: u8) -> Module {
    let mut kernel = Kernel::new("all");
    let program = &mut kernel.program;
    (program.vgprs, program.sgprs, program.uses_vcc) = (21, 30, true);
    (program.vgpr_spills, program.sgpr_spills) = (3, 5);
    (program.group_segment_size, program.private_segment_size, program.uses_dynamic_stack) = (4096, 48, true);
    program.entry_values = vec![EntryValue::KernargSegmentPtr];
    let debugger = program.debugger.insert(Default::default());
    (debugger.vgprs, debugger.private_segment_buffer_sgpr) = (21..25, 8);
    debugger.wavefront_private_segment_offset_sgpr = 12;

    let mut buffer = Argument::buffer(AddressSpace::Generic).named("data").typed("int*");
    (buffer.is_const, buffer.is_restrict, buffer.is_volatile) = (true, true, true);
    (buffer.access, buffer.actual_access) = (Some(Access::ReadWrite), Some(Access::ReadOnly));
    use ArgumentKind::*;
    let others = [DynamicShared { pointee_alignment: 8 }, Image, Sampler, Pipe, Queue].map(Argument::new);
    kernel.arguments = [Argument::value(1, 1), buffer, Argument::value(48, 16)].into_iter().chain(others).collect();
    let possible =
        |hidden: &Hidden| hidden.offset(version).is_some() && (version >= 5 || *hidden != Hidden::HostcallBuffer);
    kernel.hidden = Hidden::ALL.iter().copied().filter(possible).collect();

    (kernel.language, kernel.language_version) = (Some("OpenCL C".into()), Some([2, 0]));
    (kernel.reqd_workgroup_size, kernel.workgroup_size_hint) = (Some([16, 4, 2]), Some([8, 1, 1]));
    (kernel.vec_type_hint, kernel.device_enqueue_symbol) = (Some("int4".into()), Some("all.handle".into()));
    (kernel.max_num_workgroups, kernel.uniform_work_group_size) = ([Some(9); 3], true);
    kernel.cluster_dims = (version >= 6).then_some([2, 2, 1]);
    kernel.kind = if version >= 3 { KernelKind::Fini } else { KernelKind::Normal };

    let mut module = module(target, version, [kernel, Kernel::new("empty")]);
    module.printf = vec![Printf::new(1, [4, 8], "at %d: %f\n"), Printf::new(2, [], "it's done")];
    module
}
