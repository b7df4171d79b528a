//! Registers at entry against the compiler's `argumentInfo`.

use std::collections::BTreeSet;

use hsaco_descriptor::{EntryRegister, RegisterFile};
use hsaco_target::Generation;
use hsaco_test_support::{Scratch, read};

use crate::{Random, Setup};

/// An intrinsic, its type, and the attribute that tells the compiler that it is not used.
const INPUTS: [(&str, &str, &str); 11] = [
    ("dispatch.ptr", "i8 addrspace(4)*", "dispatch-ptr"),
    ("queue.ptr", "i8 addrspace(4)*", "queue-ptr"),
    ("implicitarg.ptr", "i8 addrspace(4)*", "implicitarg-ptr"),
    ("dispatch.id", "i64", "dispatch-id"),
    ("workgroup.id.x", "i32", "workgroup-id-x"),
    ("workgroup.id.y", "i32", "workgroup-id-y"),
    ("workgroup.id.z", "i32", "workgroup-id-z"),
    ("workitem.id.x", "i32", "workitem-id-x"),
    ("workitem.id.y", "i32", "workitem-id-y"),
    ("workitem.id.z", "i32", "workitem-id-z"),
    ("s.getpc", "i64", "flat-scratch-init"),
];

fn module(random: &mut Random, kernels: u32, setup: &Setup) -> String {
    let mut ir: String = INPUTS.map(|(name, kind, _)| format!("declare {kind} @llvm.amdgcn.{name}()\n")).concat();
    for index in 0..kernels {
        let (mut attributes, mut body) = (String::new(), String::new());
        for (name, kind, attribute) in INPUTS {
            if random.flag() {
                body += &format!("%{name} = call {kind} @llvm.amdgcn.{name}()\n");
                body += &format!("store volatile {kind} %{name}, {kind} addrspace(1)* null\n");
            } else {
                attributes +=
                    &format!(" \"amdgpu-no-{attribute}\" \"amdgpu-no-cluster-{}\"", &attribute[attribute.len() - 4..]);
            }
        }
        // Until scratch is known to be needed, `argumentInfo` lists its offset whether or not the descriptor will.
        body += "%stack = alloca i32, addrspace(5)\nstore volatile i32 0, i32 addrspace(5)* %stack\n";
        let argument = if setup.processor().has_kernarg_preload() && random.flag() { "i32 inreg %a" } else { "" };
        ir += &format!("define amdgpu_kernel void @k{index}({argument}) #0 {attributes} {{\n{body}ret void\n}}\n");
    }
    ir
}

/// Spells a register as `argumentInfo` does, in lower case and without punctuation.
fn as_llvm(entry: &EntryRegister) -> String {
    let name = match entry.name.as_str() {
        "private_segment_wavefront_offset" => "private_segment_wave_byte_offset",
        "preloaded_kernargs" => "first_kernarg_preload_reg",
        name => name,
    };
    let file = if entry.register.file == RegisterFile::Vector { "vgpr" } else { "sgpr" };
    let last = if entry.value.is_some() { entry.register.last } else { entry.register.first };
    let registers: String = (entry.register.first..=last).map(|index| format!("{file}{index}")).collect();
    let mask = entry.bits.clone().map(|bits| format!("mask{}", (1u64 << bits.end) - (1 << bits.start)));
    format!("{}reg{registers}{}", name.replace('_', ""), mask.unwrap_or_default())
}

#[test]
#[ignore = "needs LLVM"]
fn registers_equal_the_compilers() {
    let (scratch, mut random) = (Scratch::default(), Random(2));
    for setup in Setup::all() {
        let ir = module(&mut random, 12, &setup);
        setup.compile(&scratch, &ir, "-emit-obj -o in.o");
        let descriptors = setup.descriptors(&read(scratch.path("in.o")));
        let mir = setup.compile(&scratch, &ir, "-S -mllvm -stop-after=finalize-isel -o -");
        let functions: Vec<_> = mir.split("\nname:").skip(1).collect();
        assert_eq!(functions.len(), 12);
        for function in functions {
            let lines = function.split_once("argumentInfo:").unwrap().1.lines().skip(1);
            let lines = lines.take_while(|line| line.starts_with("    "));
            let mut expected: BTreeSet<String> =
                lines.map(|line| line.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")).collect();
            // With no other id in v0, the compiler sees no need for a mask.
            if setup.processor().has_packed_workitem_ids() && expected.remove("workitemidxregvgpr0") {
                expected.insert("workitemidxregvgpr0mask1023".into());
            }
            let registers = descriptors[function.split_whitespace().next().unwrap()].entry_registers([]);
            let listed = registers.iter().filter(|entry| entry.register.file != RegisterFile::TrapTemporary);
            assert_eq!(listed.map(as_llvm).collect::<BTreeSet<_>>(), expected, "{setup:?}");
        }
    }
}

/// `argumentInfo` leaves these out, so look at the instruction that reads each.
#[test]
#[ignore = "needs LLVM"]
fn gfx12_reads_workgroup_ids_from_trap_temporaries() {
    let scratch = Scratch::default();
    for setup in Setup::all().filter(|setup| setup.processor().generation() >= Generation::Gfx12) {
        for axis in ["x", "y", "z"] {
            let ir = format!(
                "define amdgpu_kernel void @k() #0 \"amdgpu-cluster-dims\"=\"0,0,0\" {{
                   %id = call i32 @llvm.amdgcn.workgroup.id.{axis}()
                   call void asm sideeffect \"; uses $0\", \"s\"(i32 %id)
                   ret void
                 }}"
            );
            let assembly = setup.compile(&scratch, &ir, "-S -o -");
            let registers = setup.assemble(&scratch, &assembly)["k"].entry_registers([]);
            let entry = registers.iter().find(|entry| entry.name == format!("workgroup_id_{axis}")).unwrap();
            let expected = match entry.bits.clone().map(|bits| (bits.start, bits.end)) {
                None => format!(" {}\n", entry.register),
                Some((0, end)) => format!("s_and_b32 s0, {}, {:#x}\n", entry.register, (1 << end) - 1),
                Some((start, _)) => format!("s_lshr_b32 s0, {}, {start}\n", entry.register),
            };
            assert!(assembly.contains(&expected), "{setup:?}: no {expected} in {assembly}");
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn preloaded_arguments_are_where_the_code_reads_them() {
    let scratch = Scratch::default();
    let ir = "define amdgpu_kernel void @k(i32 inreg %a, i64 inreg %b, i32 inreg %c, i32 %loaded) #0
                \"amdgpu-no-dispatch-ptr\" \"amdgpu-no-queue-ptr\" \"amdgpu-no-dispatch-id\" {
                call void asm sideeffect \"; a $0 b $1 c $2\", \"s,s,s\"(i32 %a, i64 %b, i32 %c)
                ret void
              }";
    for setup in Setup::all().filter(|setup| setup.processor().has_kernarg_preload()) {
        let assembly = setup.compile(&scratch, ir, "-S -o -");
        let arguments = [("a", 0, 4), ("b", 8, 8), ("c", 16, 4), ("loaded", 20, 4)];
        let registers = setup.assemble(&scratch, &assembly)["k"].entry_registers(arguments);
        let preloaded = registers.iter().filter(|entry| entry.value.is_none());
        let expected: String = preloaded.map(|entry| format!(" {} {}", entry.name, entry.register)).collect();
        assert!(assembly.contains(&format!(";{expected}\n")), "{setup:?}: no {expected} in {assembly}");
    }
}
