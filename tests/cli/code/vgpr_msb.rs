//! gfx1250's VGPRs beyond v255, whose high bits `s_set_vgpr_msb` sets.

use serde_json::json;

use super::assemble;
use crate::harness::Shell;

#[track_caller]
fn kernel(shell: &Shell, code: &str) {
    let directives = ".amdhsa_next_free_vgpr 1024\n.amdhsa_next_free_sgpr 32";
    assemble(shell, "k", "gfx1250", &format!("{code}\ns_endpgm"), directives, ".sgpr_count: 34, .vgpr_count: 1024");
}

#[test]
#[ignore = "needs LLVM"]
fn the_mode_follows_the_flow_of_control() {
    let shell = Shell::new();
    let cases = [
        ("s_set_vgpr_msb 0x40\ns_cbranch_execz .Lend\nv_mov_b32 v44, 0\n.Lend:", 301),
        // It is set further down, and comes back round the loop.
        (".Lloop: v_mov_b32 v44, 0\ns_set_vgpr_msb 0x80\ns_cbranch_scc0 .Lloop", 557),
        // The line before it resets the mode, but the branch goes round that.
        ("s_set_vgpr_msb 0x40\ns_cbranch_scc0 .Lon\ns_set_vgpr_msb 0\n.Lon: v_mov_b32 v44, 0", 301),
        // The line before it sets the mode, and never runs.
        ("s_branch .Lon\ns_set_vgpr_msb 0xc0\n.Lon: v_mov_b32 v44, 0", 45),
        // Only the result is in a high bank.
        ("s_set_vgpr_msb 0x40\ns_branch .Lon\n.Lon: v_mov_b32 v1, v200", 258),
        // MODE holds the result's bits at 12.
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE), 0x1000\nv_mov_b32 v1, v200", 258),
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1\nv_mov_b32 v1, v200", 201),
        // As LLVM writes it for gfx1250, where the bits count although the field leaves them out.
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 0x1001\nv_mov_b32 v1, v200", 258),
    ];
    for (code, count) in cases {
        kernel(&shell, code);
        let row = &shell.json("hsaco kernels --code k.co")[0];
        assert_eq!((&row["used_vgprs"], &row["is_lower_bound"]), (&json!(count), &json!(false)), "{code}");
    }
    kernel(&shell, cases[0].0);
    shell.fails("hsaco set k.co -n --code .vgpr_count=45", &["needs 301 VGPRs", "v44 /*v300*/"]);
}

#[test]
#[ignore = "needs LLVM"]
fn each_operand_gets_the_bank_that_llvm_gives_it_without_a_branch() {
    const CODE: &str = "v_fma_f32 v1, -v2, |v3|, v4\nv_fmamk_f32 v1, v2, 0x1234, v3\n\
                        global_store_b64 v[2:3], v[4:5], off\nbuffer_store_b32 v1, v2, s[4:7], s1 offen\n\
                        ds_store_2addr_b32 v1, v2, v3\nv_dual_mov_b32 v1, v2 :: v_dual_add_f32 v4, v5, v7";
    let shell = Shell::new();
    kernel(&shell, &format!("s_set_vgpr_msb 0x79\n{CODE}"));
    let expected = shell.ok(r"llvm-objdump-22 -d k.co | sed -n 's|^\t\(.*/\*v.*\)// .*|\1|p'");
    assert_eq!(expected.lines().count(), CODE.lines().count());
    kernel(&shell, &format!("s_set_vgpr_msb 0x79\ns_cbranch_execz 0\n{CODE}"));
    let listing = shell.ok("hsaco disasm k.co");
    for line in expected.lines() {
        assert!(listing.contains(line.trim()), "{line}\n{listing}");
    }
    shell.ok("hsaco disasm k.co --format asm");
}

#[test]
#[ignore = "needs LLVM"]
fn a_mode_that_cannot_be_followed_gives_a_lower_bound() {
    const FUNCTION: &str = "s_endpgm\n.type f,@function\nf:";
    let shell = Shell::new();
    let cases = [
        "s_setreg_b32 hwreg(HW_REG_WAVE_MODE), s0\nv_mov_b32 v44, 0".into(),
        format!("s_set_vgpr_msb 0x40\ns_call_i64 s[30:31], f\n{FUNCTION} v_mov_b32 v44, 0\ns_set_pc_i64 s[30:31]"),
        format!("s_call_i64 s[30:31], f\nv_mov_b32 v44, 0\n{FUNCTION} s_set_vgpr_msb 0x40\ns_set_pc_i64 s[30:31]"),
    ];
    for code in cases {
        kernel(&shell, &code);
        assert_eq!(shell.column("hsaco kernels --code k.co", "is_lower_bound"), json!([true]), "{code}");
        shell.fails("hsaco set k.co -n --code .vgpr_count=45", &["must not fall from 1024", "beyond v255"]);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn compiled_code_has_the_count_that_the_compiler_states() {
    const SOURCE: &str = "static __attribute__((noinline)) float twice(float x) { return x + x; }
__attribute__((reqd_work_group_size(32, 1, 1))) kernel void many(global volatile float *data, int count) {
  float values[300];
  _Pragma(\"unroll\") for (int i = 0; i < 300; i++) values[i] = data[i];
  for (int round = 0; round < count; round++)
    _Pragma(\"unroll\") for (int i = 0; i < 300; i++) values[i] = values[i] * data[round] + 1;
  _Pragma(\"unroll\") for (int i = 0; i < 300; i++) data[i] = values[i];
  data[0] = twice(data[1]);
}";
    let shell = Shell::new();
    shell.write("many.cl", SOURCE);
    for gpu in ["gfx1250", "gfx1251"] {
        shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib -O2 many.cl -o many.co"));
        let row = &shell.json("hsaco kernels --code many.co")[0];
        assert!(row["vgpr_count"].as_u64() > Some(256), "{row}");
        assert_eq!((&row["used_vgprs"], &row["is_lower_bound"]), (&row["vgpr_count"], &json!(false)), "{gpu}");
    }
}
