//! Notes and descriptors against those that the compiler writes for the same kernels.

use goblin::elf::Elf;
use hsaco::emit::{Access, AddressSpace, Argument, ArgumentKind, Hidden, Kernel, KernelKind, Module, Printf};
use hsaco::note::{Note, Value};
use hsaco_descriptor::{Descriptor, Layout};
use hsaco_target::{Generation, Processor};
use hsaco_test_support::{Scratch, read};

use crate::{assert_same_notes, module, notes};

/// Each generation, in each version that can name it. LLVM 14 gets a stated `xnack`: see `ProgramInfo::sgpr_count`.
fn modules() -> impl Iterator<Item = Module> {
    let targets = [
        ("gfx701", 2..=6),
        ("gfx802", 2..=6),
        ("gfx803", 2..=6),
        ("gfx900:xnack+", 2..=6),
        ("gfx906:xnack-", 2..=6),
        ("gfx908:sramecc+:xnack-", 3..=6),
        ("gfx90a:xnack+", 3..=6),
        ("gfx90a", 4..=6),
        ("gfx942", 4..=6),
        ("gfx950:sramecc-", 4..=6),
        ("gfx1010:xnack-", 3..=6),
        ("gfx1030", 3..=6),
        ("gfx1100", 4..=6),
        ("gfx1201", 4..=6),
        ("gfx1250", 4..=6),
        ("gfx11-generic", 6..=6),
        ("gfx1170", 5..=6),
        ("gfx1310", 5..=6),
        ("gfx12-5-generic", 6..=6),
    ];
    targets.into_iter().flat_map(|(target, versions)| versions.map(move |version| module(target, version, [])))
}

fn processor(module: &Module) -> &'static Processor {
    module.target.processor().unwrap()
}

fn needs_clang_23(module: &Module) -> bool {
    ["gfx1170", "gfx1310", "gfx12-5-generic"].contains(&module.target.name())
}

/// Clang 23 spells the triple's empty environment as `unknown`. We keep the spelling that every runtime reads.
fn with_our_triple(module: &Module, notes: &[u8]) -> Vec<u8> {
    if !needs_clang_23(module) {
        return notes.into();
    }
    let spelt = |environment| Value::from(format!("amdgcn-amd-amdhsa-{environment}-{}", module.target)).to_msgpack();
    let (note, theirs) = (Note::all(notes, 0).next().unwrap().unwrap(), spelt("unknown"));
    let start = note.data().windows(theirs.len()).position(|window| window == theirs).unwrap();
    note.with_data(&[&note.data()[..start], &spelt(""), &note.data()[start + theirs.len()..]].concat())
}

fn clang(module: &Module) -> String {
    let Module { target, version, .. } = module;
    let llvm = match version {
        ..=3 => 14,
        _ if needs_clang_23(module) => 23,
        _ => 22,
    };
    format!("clang-{llvm} -target amdgcn-amd-amdhsa -nogpulib -O2 -mcpu={target} -mcode-object-version={version}")
}

/// A kernel with the registers that each source claims.
fn kernel(name: &str) -> Kernel {
    let mut kernel = Kernel::new(name);
    let program = &mut kernel.program;
    (program.vgprs, program.sgprs, program.uses_vcc, program.float_mode) = (45, 61, true, Some(0xf0));
    kernel
}

fn descriptor(object: &[u8], module: &Module, name: &str) -> Descriptor {
    let elf = Elf::parse(object).unwrap();
    let name = if module.version == 2 { name.into() } else { format!("{name}.kd") };
    let symbol = elf.syms.iter().find(|symbol| elf.strtab[symbol.st_name] == name).expect(&name);
    let start = elf.section_headers[symbol.st_shndx].sh_offset + symbol.st_value;
    Descriptor::unpack(&object[start as usize..], Layout::of_version(module.version), Some(processor(module))).unwrap()
}

/// Takes over what only code generation decides, then compares all the rest.
fn compare(mut module: Module, object: &[u8]) {
    let context = format!("{} v{}", module.target, module.version);
    let mut expected: Vec<_> = module.kernels.iter().map(|it| descriptor(object, &module, &it.name)).collect();
    for (Kernel { program, .. }, theirs) in module.kernels.iter_mut().zip(&mut expected) {
        program.entry_values = theirs.entry_registers([]).iter().filter_map(|entry| entry.value).collect();
        program.private_segment_size = theirs.private_segment_size();
        program.user_sgpr_count = Some(theirs.user_sgpr_count());
        program.prefetch_size = theirs.get("rsrc3.inst_pref_size").unwrap_or(0) as u32 * 128;
        if module.target.name() == "gfx1310" {
            // Here the compiler's default is not the assembler's.
            program.wgp_mode = Some(false);
        }
        if module.version < 4 && theirs.sgprs().is_none() {
            // LLVM 14 had this mode off, and still counted SGPRs in bits that gfx10 reserves.
            program.forward_progress = Some(false);
            let mut bytes = theirs.pack().to_vec();
            (bytes[48], bytes[49]) = (bytes[48] & 0x3f, bytes[49] & 0xfc);
            *theirs = Descriptor::unpack(&bytes, theirs.layout(), theirs.processor()).unwrap();
        }
    }
    let output = module.emit().unwrap();
    assert_same_notes(&output.notes, &with_our_triple(&module, notes(object)), &context);
    assert_eq!(output.e_flags.to_le_bytes(), object[48..52], "{context}");
    for (ours, theirs) in output.kernels.iter().zip(&expected) {
        assert_eq!(&ours.descriptor, theirs, "{context} {}", ours.symbol);
    }
}

/// The arguments of `kinds` in kernels.cl.
fn every_kind(version: u8) -> Vec<Argument> {
    let with = |mut argument: Argument, change: &dyn Fn(&mut Argument)| {
        change(&mut argument);
        argument
    };
    let handle = |kind, access| with(Argument::new(kind), &|it| it.access = Some(access));
    let global = || Argument::buffer(AddressSpace::Global);
    // LLVM 14 worked out neither of these.
    let (written, pointee_alignment) = if version >= 4 { (Some(Access::WriteOnly), 16) } else { (None, 1) };
    let arguments = [
        ("out", "float*", with(global(), &|it| (it.is_restrict, it.actual_access) = (true, written))),
        ("in", "int*", with(global(), &|it| (it.is_const, it.is_volatile) = (true, true))),
        ("table", "int*", with(Argument::buffer(AddressSpace::Constant), &|it| it.is_const = true)),
        ("shared", "float4*", Argument::new(ArgumentKind::DynamicShared { pointee_alignment })),
        ("n", "char", Argument::value(1, 1)),
        ("vector", "float3", Argument::value(16, 16)),
        ("r", "record", Argument::value(24, 8)),
        ("source", "image2d_t", handle(ArgumentKind::Image, Access::ReadOnly)),
        ("sink", "image3d_t", handle(ArgumentKind::Image, Access::WriteOnly)),
        ("both", "image1d_t", handle(ArgumentKind::Image, Access::ReadWrite)),
        ("sampler", "sampler_t", Argument::new(ArgumentKind::Sampler)),
        ("inlet", "int", handle(ArgumentKind::Pipe, Access::ReadOnly)),
        ("queue", "queue_t", Argument::new(ArgumentKind::Queue)),
        ("wide", "double16", Argument::value(128, 128)),
        ("last", "char", Argument::value(1, 1)),
    ];
    arguments.map(|(name, type_name, argument)| argument.named(name).typed(type_name)).into()
}

#[test]
#[ignore = "needs LLVM"]
fn opencl_kernels_equal_clangs() {
    let scratch = Scratch::default();
    scratch.write("in.cl", include_str!("kernels.cl"));
    // Clang 23 compiles no source to wave64 for gfx13.
    let with_other_modes = modules().filter(|it| processor(it).supports_wgp_mode() && it.target.name() != "gfx1310");
    for (mut module, wave64_cu) in modules().map(|it| (it, false)).chain(with_other_modes.map(|it| (it, true))) {
        let generation = processor(&module).generation();
        let agprs = if processor(&module).max_agprs() > 0 { 21 } else { 0 };
        let [mut kinds, mut prints, nothing] = ["kinds", "prints", "nothing"].map(kernel);
        kinds.arguments = every_kind(module.version);
        (kinds.reqd_workgroup_size, kinds.workgroup_size_hint) = (Some([32, 4, 2]), Some([8, 4, 2]));
        (kinds.vec_type_hint, kinds.program.group_segment_size) = (Some("int4".into()), 256);
        let scalars = [("y", "int", 4), ("null", "long", 8), ("odd", "short", 2)];
        prints.arguments = scalars.map(|(name, kind, size)| Argument::value(size, size).named(name).typed(kind)).into();
        prints.hidden = vec![Hidden::PrintfBuffer];
        prints.hidden.extend(listed_regardless(&module));
        module.printf = vec![Printf::new(1, [], "größe"), Printf::new(2, [4, 8], "y: %d,\t'%ld'\n")];
        module.kernels = vec![kinds, prints, nothing];
        for kernel in &mut module.kernels {
            (kernel.language, kernel.language_version) = (Some("OpenCL C".into()), Some([2, 0]));
            kernel.max_flat_workgroup_size = kernel.reqd_workgroup_size.is_none().then_some(256);
            kernel.program.agprs = agprs;
            if wave64_cu {
                (kernel.program.wavefront_size, kernel.program.wgp_mode) = (Some(64), Some(false));
            }
            // Before gfx9, OpenCL flushes f32 denormals.
            kernel.program.float_mode.take_if(|_| generation < Generation::Gfx9);
        }
        let define = if agprs > 0 { "-DAGPRS" } else { "" };
        let modes = if wave64_cu { "-mwavefrontsize64 -mcumode" } else { "" };
        let options = format!("{define} {modes} -cl-std=CL2.0 -cl-kernel-arg-info");
        scratch.run(&format!("{} {options} -c in.cl -o out.o", clang(&module)));
        compare(module, &read(scratch.path("out.o")));
    }
}

/// What LLVM puts into every hidden block, for the version or the processor.
fn listed_regardless(module: &Module) -> Vec<Hidden> {
    match module.version {
        ..=3 => vec![Hidden::MultigridSyncArg],
        5.. if processor(module).generation() < Generation::Gfx9 => vec![Hidden::PrivateBase, Hidden::SharedBase],
        _ => Vec::new(),
    }
}

/// The function attribute that tells LLVM 22 that a hidden argument is not read.
const UNREAD: [(Hidden, &str); 6] = [
    (Hidden::HostcallBuffer, "hostcall-ptr"),
    (Hidden::MultigridSyncArg, "multigrid-sync-arg"),
    (Hidden::HeapV1, "heap-ptr"),
    (Hidden::DefaultQueue, "default-queue"),
    (Hidden::CompletionAction, "completion-action"),
    (Hidden::QueuePtr, "queue-ptr"),
];

/// A kernel of no language, and the same as IR. `reads` picks the hidden arguments.
fn with_hidden(module: &Module, name: &str, reads: impl Fn(Hidden) -> bool, attributes: &str) -> (Kernel, String) {
    let mut kernel = kernel(name);
    kernel.arguments = vec![Argument::buffer(AddressSpace::Generic).named("flat"), Argument::value(2, 2)];
    kernel.hidden = listed_regardless(module);
    kernel.hidden.push(Hidden::GlobalOffsetX);
    let mut attributes = attributes.to_owned();
    for (hidden, attribute) in UNREAD {
        if reads(hidden) && hidden.offset(module.version).is_some() {
            kernel.hidden.push(hidden);
        } else {
            attributes += &format!(" \"amdgpu-no-{attribute}\"");
        }
    }
    let ir = format!(
        "define amdgpu_kernel void @{name}(i8* %flat, i16) {attributes} {{
           %hidden = call i8 addrspace(4)* @llvm.amdgcn.implicitarg.ptr()
           call void asm sideeffect \"\", \"s,~{{v44}},~{{s60}},~{{vcc}}\"(i8 addrspace(4)* %hidden)
           ret void
         }}\n"
    );
    (kernel, ir)
}

#[test]
#[ignore = "needs LLVM"]
fn hidden_arguments_and_attributes_equal_clangs() {
    let scratch = Scratch::default();
    for mut module in modules() {
        let mut ir = String::from("declare i8 addrspace(4)* @llvm.amdgcn.implicitarg.ptr()\n");
        let mut kernels = Vec::new();
        if module.version < 4 {
            // LLVM 14 goes by the module for the hostcall buffer, and by one attribute for both of the others.
            ir += "declare void @__ockl_hostcall_internal()\n";
            let reads = |hidden| hidden == Hidden::HostcallBuffer;
            kernels.push(with_hidden(&module, "hostcall", reads, ""));
            kernels.push(with_hidden(&module, "enqueues", |_| true, "\"calls-enqueue-kernel\""));
            kernels.push(with_hidden(&module, "enqueued", reads, "\"runtime-handle\"=\"handle\""));
            kernels[2].0.device_enqueue_symbol = Some("handle".into());
        } else {
            kernels.push(with_hidden(&module, "all", |_| true, ""));
            for (only, _) in UNREAD {
                kernels.push(with_hidden(&module, only.name(), |hidden| hidden == only, ""));
            }
            let attributes = r#""uniform-work-group-size"="true" "amdgpu-max-num-workgroups"="7,8,9""#;
            let (mut kernel, text) = with_hidden(&module, "bounded", |_| false, attributes);
            (kernel.uniform_work_group_size, kernel.max_num_workgroups) = (true, [7, 8, 9].map(Some));
            kernels.push((kernel, text));
        }
        if module.version >= 3 {
            for (kind, name) in [(KernelKind::Init, "init"), (KernelKind::Fini, "fini")] {
                let reads = |hidden| hidden == Hidden::HostcallBuffer;
                let (mut kernel, text) = with_hidden(&module, name, reads, &format!("\"device-{name}\""));
                kernel.kind = kind;
                kernels.push((kernel, text));
            }
        }
        let (mut kernel, text) = with_hidden(&module, "stack", |hidden| hidden == Hidden::HostcallBuffer, "");
        kernel.program.uses_dynamic_stack = true;
        let grow = "%odd = trunc i16 %0 to i1
                    br i1 %odd, label %grow, label %done
                    grow: %top = alloca i32, addrspace(5)
                    store volatile i32 0, i32 addrspace(5)* %top
                    br label %done
                    done: ret void";
        kernels.push((kernel, text.replace("ret void", grow)));
        if module.version == 4 {
            let (mut kernel, text) = with_hidden(&module, "cut", |_| false, r#""amdgpu-implicitarg-num-bytes"="24""#);
            kernel.program.kernarg_size = 16 + 24;
            kernels.push((kernel, text));
        }
        if module.version >= 5 {
            let (mut kernel, text) = with_hidden(&module, "dynamic_lds", |_| false, "");
            kernel.arguments[1] = Argument::new(ArgumentKind::DynamicShared { pointee_alignment: 1 });
            kernel.hidden.push(Hidden::DynamicLdsSize);
            kernels.push((kernel, text.replace("i16)", "i8 addrspace(3)*)")));
        }
        if module.version == 6 && processor(&module).facts().clusters {
            let (mut kernel, text) = with_hidden(&module, "cluster", |_| false, r#""amdgpu-cluster-dims"="2,2,1""#);
            kernel.cluster_dims = Some([2, 2, 1]);
            kernels.push((kernel, text));
        }
        for (kernel, text) in kernels {
            module.kernels.push(kernel);
            ir += &text;
        }
        ir += &format!(
            "!llvm.module.flags = !{{!0, !1}}
             !0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {}00}}
             !1 = !{{i32 1, !\"amdgpu_hostcall\", i32 1}}",
            module.version
        );
        scratch.write("in.ll", ir);
        let keep_attributes = "-Xclang -disable-llvm-passes -fno-discard-value-names";
        scratch.run(&format!("{} {keep_attributes} -c in.ll -o out.o", clang(&module)));
        compare(module, &read(scratch.path("out.o")));
    }
}
