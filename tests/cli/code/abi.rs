//! `check --code` holds the instructions against the descriptor and the metadata.

use super::faults::{expect, findings};
use crate::harness::Shell;

/// A kernel `k(int n, float a, float *x, float *y)` in `k.co`. It has its arguments in s[0:1], unless `directives` move them.
#[track_caller]
fn kernel(shell: &Shell, gpu: &str, directives: &str, code: &str) {
    let lanes = if gpu.starts_with("gfx1") { 32 } else { 64 };
    let split = if matches!(gpu, "gfx90a" | "gfx942") { ".amdhsa_accum_offset 8" } else { "" };
    let halves = if gpu.starts_with("gfx12") { "-mattr=+real-true16" } else { "" };
    let source = format!(
        ".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{code}\nend: s_endpgm\n.size k, .-k\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 24\n\
         .amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 16\n{split}\n{directives}\n.end_amdhsa_kernel\n\
         .amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.target: amdgcn-amd-amdhsa--{gpu}\namdhsa.kernels:\n\
         - {{.name: k, .symbol: k.kd, .kernarg_segment_size: 24, .kernarg_segment_align: 8, .wavefront_size: {lanes},\n   \
         .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .max_flat_workgroup_size: 256,\n   \
         .sgpr_count: 16, .vgpr_count: 8, .args: [{{.offset: 0, .size: 4, .value_kind: by_value}},\n   \
         {{.offset: 4, .size: 4, .value_kind: by_value}},\n   \
         {{.offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}},\n   \
         {{.offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global}}]}}\n.end_amdgpu_metadata\n"
    );
    shell.write("k.s", source);
    shell.ok(&format!("llvm-mc-22 -triple amdgcn-amd-amdhsa -mcpu={gpu} {halves} -filetype=obj k.s -o k.o"));
    shell.ok("ld.lld-22 -shared k.o -o k.co");
}

/// Stores v1 into the first buffer.
const STORE: &str = "s_load_dwordx2 s[14:15], s[0:1], 8\nglobal_store_dword v0, v1, s[14:15]";

#[test]
#[ignore = "needs LLVM"]
fn halves_of_vgprs_are_decoded_and_assembled() {
    let shell = Shell::new();
    for gpu in ["gfx1201", "gfx1250"] {
        kernel(&shell, gpu, "", "v_cvt_f32_f16 v1, v0.h\nv_mov_b16 v1.l, v0.h");
        expect(&findings(&shell, "k.co"), &[]);
        shell.ok("hsaco disasm k.co --format asm > new.s && grep -q '^\\s*v_mov_b16_e32 v1.l, v0.h' new.s");
        shell.ok("$(sed -n 's/^; *clang /clang-22 /; s/FILE.s -o FILE.hsaco/new.s -o new.co/p' new.s)");
    }
    // The 20 bytes from the unknown word on end between an instruction and its literal.
    kernel(&shell, "gfx1201", "", ".long 0xffffffff\ns_nop 0\ns_nop 0\ns_nop 0\nv_or_b32 v2, 0x12345, v0");
    expect(&findings(&shell, "k.co"), &["warning code-instruction"]);
}

#[test]
#[ignore = "needs LLVM"]
fn a_register_without_a_value_matters_only_where_it_is_used() {
    let shell = Shell::new();
    let warning = &["warning code-entry-register"][..];
    let with_y = ".amdhsa_system_sgpr_workgroup_id_y 1";
    let cases = [
        ("gfx1030", "", "v_writelane_b32 v1, s2, 0\nv_writelane_b32 v1, s3, 1", &[][..]),
        ("gfx90a", "", "v_mov_b32 v1, s3\nv_mov_b32 v1, 0", &[]),
        ("gfx90a", "", "s_cbranch_execz end\nv_mov_b32 v1, 0\nv_fmac_f32 v1, s3, v0", warning),
        ("gfx90a", "", "s_mov_b32 s9, s3\nv_mov_b32 v1, s9", warning),
        ("gfx90a", with_y, "s_mov_b32 s9, s3\nv_mov_b32 v1, s9", &[]),
        ("gfx900", "", "", warning),
        ("gfx900", ".amdhsa_system_vgpr_workitem_id 1", "", &[]),
        ("gfx1100", "", "v_bfe_u32 v1, v0, 10, 10", warning),
        ("gfx1100", ".amdhsa_system_vgpr_workitem_id 1", "v_bfe_u32 v1, v0, 10, 10", &[]),
        ("gfx1201", "", "v_mov_b32 v1, s2", warning),
        ("gfx1201", "", "v_mov_b32 v1, ttmp9", &[]),
        ("gfx1201", "", "v_mov_b32 v1, ttmp7", warning),
        ("gfx1201", with_y, "v_mov_b32 v1, ttmp7", &[]),
        ("gfx1201", with_y, "s_lshr_b32 s4, ttmp7, 16\nv_mov_b32 v1, s4", warning),
    ];
    for (gpu, directives, code, expected) in cases {
        kernel(&shell, gpu, directives, &format!("{code}\n{STORE}"));
        println!("{gpu}: {code}");
        expect(&findings(&shell, "k.co"), expected);
    }
    let source =
        "__attribute__((noinline)) uint f(uint x) { return x + 1; } kernel void k(global uint *o) { *o = f(*o); }";
    shell.write("call.cl", source);
    shell.ok("clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 call.cl -o call.co");
    expect(&findings(&shell, "call.co"), &[]);
}

#[test]
#[ignore = "needs LLVM"]
fn loads_are_held_against_the_arguments() {
    let shell = Shell::new();
    let wide = "s_load_dwordx4 s[4:7], s[0:1], 16";
    let cases = [
        // Compilers widen a load past the end, and leave the rest unused.
        ("", format!("{wide}\nv_mov_b32 v1, s5"), &[][..]),
        ("", format!("{wide}\nv_mov_b32 v1, s6"), &["error code-argument `s_load_dwordx4"]),
        ("", format!("v_mov_b32 v1, 0\ns_cbranch_execz a\n{wide}\nv_mov_b32 v1, s6\na:"), &["warning code-argument"]),
        ("", "s_load_dwordx2 s[4:5], s[0:1], 12\nglobal_load_dword v1, v0, s[4:5]".into(), &["warning code-argument"]),
        (".amdhsa_user_sgpr_dispatch_ptr 1", "v_mov_b32 v1, 0".into(), &["error code-entry-register `global_store"]),
        (".amdhsa_user_sgpr_queue_ptr 1", "v_mov_b32 v1, 0".into(), &["warning code-entry-register `global_store"]),
        (
            ".amdhsa_user_sgpr_private_segment_buffer 1",
            "v_mov_b32 v1, 0".into(),
            &["error code-entry-register `s_load"],
        ),
    ];
    for (directives, code, expected) in cases {
        kernel(&shell, "gfx90a", directives, &format!("{code}\n{STORE}"));
        expect(&findings(&shell, "k.co"), expected);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_kernel_that_preloads_must_work_from_its_second_entry() {
    let shell = Shell::new();
    let preload = ".amdhsa_user_sgpr_kernarg_preload_length 4";
    let store = "global_store_dword v0, v1, s[4:5]";
    let body = format!("v_mov_b32 v1, s2\n.rept 70\nv_add_u32 v1, s3, v1\n.endr\n{store}");
    let cases = [
        (
            format!(
                "s_load_dwordx2 s[2:3], s[0:1], 0\ns_load_dwordx2 s[4:5], s[0:1], 8\ns_branch a\n.p2align 8\na: {body}"
            ),
            None,
        ),
        (body, Some("skips the code that sets v1")),
        (format!(".rept 63\ns_nop 1\n.endr\nv_mov_b32 v1, 0x12345\n{store}"), Some("in the middle of `v_mov_b32")),
        ("s_nop 1".into(), Some("past its end")),
    ];
    for (code, reason) in cases {
        kernel(&shell, "gfx942", preload, &code);
        let found = findings(&shell, "k.co");
        expect(&found, reason.map(|_| "error code-preload").as_slice());
        assert!(found.concat().contains(reason.unwrap_or_default()), "{found:?}");
    }
    shell.write("p.cl", "kernel void k(global int *p, int a) { *p = a; }");
    for gpu in ["gfx942", "gfx1250"] {
        shell.ok(&format!(
            "clang-22 --target=amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib -O2 -mllvm -amdgpu-kernarg-preload-count=2 p.cl -o p.co"
        ));
        expect(&findings(&shell, "p.co"), &[]);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn the_code_decides_which_wave_size_is_right() {
    let shell = Shell::new();
    shell.write("k.cl", "kernel void k(global uint *o, uint a) { uint i = __builtin_amdgcn_workitem_id_x(); if (i < a) o[i] = a; o[64] = 1; }");
    let clang = "clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O2 k.cl";
    shell.ok(&format!("{clang} -o 32.co && {clang} -mwavefrontsize64 -o 64.co"));
    expect(&findings(&shell, "32.co 64.co"), &[]);
    shell.exits(2, "hsaco set 32.co .wavefront_size=64 --code --dry-run");
    shell.ok("hsaco set 64.co .wavefront_size=32 --force -o narrow.co");
    expect(&findings(&shell, "narrow.co"), &["warning code-wave-size"]);

    shell.ok("hsaco set 32.co .wavefront_size=64 --force -o both.co");
    let mut bytes = shell.read("both.co");
    let key = b".wavefront_size";
    let value = bytes.windows(key.len()).position(|it| it == key).unwrap() + key.len();
    bytes[value] = 32;
    shell.write("descriptor.co", bytes);
    shell.exits(2, "hsaco set descriptor.co .wavefront_size=64 --code --dry-run");
    for file in ["both.co", "descriptor.co"] {
        expect(&findings(&shell, file), &["error code-wave-size"]);
        for edit in [".wavefront_size=32", "kd.enable_wavefront_size32=1"] {
            shell.ok(&format!("hsaco set {file} -k k {edit} --code -o mended.co"));
            shell.ok("llvm-objdump-22 -D --disassemble-symbols=k.kd mended.co | grep 'wavefront_size32 1'");
            expect(&findings(&shell, "mended.co"), &[]);
        }
    }
}
