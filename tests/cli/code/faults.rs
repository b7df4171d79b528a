//! `check --code`.

use hsaco_test_support::real;

use super::assembly::aiter_sample;
use super::{assemble, compile, kernel};
use crate::harness::Shell;

/// The severity, rule and message of each finding about code.
pub(super) fn findings(shell: &Shell, arguments: &str) -> Vec<String> {
    let output = shell.sh(&format!("hsaco check --code {arguments} --format json"));
    assert_ne!(output.status.code(), Some(2), "{}", String::from_utf8_lossy(&output.stderr));
    let rows: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).unwrap();
    let line = |row: &serde_json::Value| ["severity", "rule", "message"].map(|it| row[it].as_str().unwrap()).join(" ");
    rows.iter().map(line).filter(|line| line.contains(" code-")).collect()
}

#[track_caller]
pub(super) fn expect(found: &[String], expected: &[&str]) {
    let fits = found.len() == expected.len() && found.iter().zip(expected).all(|(found, it)| found.starts_with(it));
    assert!(fits, "{found:#?}\nshould start with {expected:#?}");
}

#[test]
#[ignore = "needs LLVM"]
fn each_fault_of_a_careless_kernel_is_found_with_its_instruction() {
    let shell = Shell::new();
    let code = "s_load_dwordx2 s[4:5], s[0:1], 0x0\ns_load_dword s60, s[0:1], 0x40\nv_mov_b32 v40, 0\n\
                v_accvgpr_write_b32 a7, v40\nds_write_b32 v0, v40 offset:4096\n\
                scratch_store_dword off, v40, off offset:16\nglobal_store_dword v0, v40, s[4:5]";
    let directives = ".amdhsa_next_free_vgpr 32\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 32";
    assemble(&shell, "careless", "gfx942", code, directives, ".sgpr_count: 8, .vgpr_count: 32");
    shell.ok("hsaco check careless.co");
    shell.exits(1, "hsaco check careless.co --code");
    let expected = [
        "error code-register `v_mov_b32_e32 v40, 0`",
        "error code-register `v_accvgpr_write_b32 a7, v40`",
        "error code-register `s_load_dword s60",
        "error code-scratch `scratch_store_dword",
        "warning code-lds `ds_write_b32",
        "error code-entry-register `s_load_dwordx2 s[4:5], s[0:1]",
        "error code-end it has no `s_endpgm`, and runs on after `global_store_dword",
    ];
    expect(&findings(&shell, "careless.co"), &expected);
    assert!(!findings(&shell, "careless.co --dynamic-lds 8192").concat().contains("code-lds"));
}

#[test]
#[ignore = "needs LLVM"]
fn only_what_surely_goes_wrong_is_an_error() {
    let shell = Shell::new();
    let call = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, f@rel32@lo+4\ns_addc_u32 s5, s5, f@rel32@hi+12\n\
                s_swappc_b64 s[6:7], s[4:5]\ns_endpgm\n.type f,@function\nf: v_mov_b32 v64, 0\ns_endpgm";
    let cases: [(&str, &[&str]); 15] = [
        (
            "s_set_gpr_idx_on s0, gpr_idx(DST)\nv_mov_b32 v0, 0\ns_set_gpr_idx_off\ns_endpgm",
            &["note code-not-all-seen"],
        ),
        ("s_mov_b64 s[4:5], 0\ns_swappc_b64 s[6:7], s[4:5]\ns_endpgm", &["note code-not-all-seen"]),
        // Compilers name a pair for a sum of which they keep only the low half.
        ("v_mad_u64_u32 v[0:1], vcc, s2, 4, v[0:1]\ns_endpgm", &[]),
        // VGPRs may reach into the AGPRs' half of the file.
        ("v_mov_b32 v63, 0\nv_accvgpr_write_b32 a31, v0\ns_endpgm", &[]),
        ("s_mov_b32 s15, 0\ns_endpgm", &["note code-count"]),
        ("s_endpgm\nv_mov_b32 v200, 0\n.long 0xffffffff", &[]),
        (call, &["error code-register `v_mov_b32_e32 v64"]),
        ("s_cbranch_execz a\ns_endpgm\na: s_nop 1", &["warning code-end"]),
        ("s_nop 1\n.size k, .-k\ns_endpgm", &[]),
        ("s_nop 1\n.p2align 8", &["error code-end"]),
        ("s_cbranch_execz a\nscratch_load_dword v0, v0, off\na: s_endpgm", &["warning code-scratch"]),
        ("s_mul_i32 s4, s3, 64\ns_cmp_eq_u32 s4, 0\ns_endpgm", &["warning code-entry-register"]),
        ("s_cbranch_execz a\ns_mov_b64 s[4:5], s[0:1]\na: s_load_dword s3, s[4:5], 0\ns_endpgm", &[]),
        // v_prng_b32 of gfx950.
        (".long 0x7e00b100\ns_endpgm", &["error code-instruction `.long 0x7e00b100`"]),
        (".long 0xffffffff\ns_endpgm", &["warning code-instruction"]),
    ];
    for (code, expected) in cases {
        kernel(&shell, "k", code);
        expect(&findings(&shell, "k.co"), expected);
    }
    for gpu in ["gfx803", "gfx908", "gfx1010", "gfx1100", "gfx1250"] {
        for level in ["-O0", "-O2"] {
            compile(&shell, gpu, level, &format!("compiled-{gpu}{level}.co"));
        }
    }
    let found = findings(&shell, "compiled-* v[2-6]-gfx* pal.o");
    assert!(found.iter().all(|finding| finding.starts_with("note")), "{found:#?}");
}

#[test]
#[ignore = "needs LLVM and the real files"]
fn shipped_code_has_no_error() {
    let shell = Shell::new();
    for (number, path) in aiter_sample().iter().enumerate() {
        shell.link(&format!("aiter-{number}.co"), path);
    }
    let libraries = ["librocrand.so", "jax.whl", "jax10.whl"].map(|name| real(name).display().to_string());
    let found =
        findings(&shell, &format!("aiter-*.co {} -t 'gfx[89]*' -t gfx1030 -t gfx1100 -t gfx1201", libraries.join(" ")));
    let errors: Vec<_> = found.iter().filter(|finding| finding.starts_with("error")).collect();
    assert!(errors.is_empty(), "{errors:#?}");
}
