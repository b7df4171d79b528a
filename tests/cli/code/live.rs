//! Live registers. Each expected count is worked out on paper, from AMD's descriptions of the instructions.

use serde_json::{Value, json};

use super::{assemble, compile, kernel};
use crate::harness::Shell;

fn counts(shell: &Shell, code: &str) -> Value {
    kernel(shell, "k", code);
    shell.column("hsaco disasm k.co --live", "live_vgprs")
}

fn peak(shell: &Shell, file: &str) -> Value {
    shell.column(&format!("hsaco kernels --code {file}"), "peak_live_vgprs")[0].clone()
}

/// Before each case v0 to v15 get values, and after it only v8 is read. The number is what is live when it starts.
#[track_caller]
fn expect_needs(gpu: &str, cases: &[(&str, u64)]) {
    let shell = Shell::new();
    let fill: String = (0..16).map(|number| format!("v_mov_b32 v{number}, 0\n")).collect();
    let code: String =
        cases.iter().map(|(case, _)| format!("{fill}s_nop 1\n{case}\nv_readfirstlane_b32 s0, v8\n")).collect();
    let accum_offset = if gpu == "gfx950" { ".amdhsa_accum_offset 16" } else { "" };
    let directives = format!(".amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 8\n{accum_offset}");
    assemble(&shell, "k", gpu, &format!("{code}s_endpgm"), &directives, ".sgpr_count: 14, .vgpr_count: 16");
    let rows = shell.json("hsaco disasm k.co --live");
    let found = rows.as_array().unwrap().iter().filter(|row| row["text"] == "s_nop 1");
    let found: Vec<_> =
        cases.iter().zip(found).map(|(case, row)| (case.0, row["live_vgprs"].as_u64().unwrap())).collect();
    assert_eq!(found, cases, "{gpu}");
}

#[test]
#[ignore = "needs LLVM"]
fn each_instruction_of_gfx9_reads_and_keeps_what_the_manuals_say() {
    expect_needs(
        "gfx906",
        &[
            ("v_add_f32 v8, -v1, |v2|", 2),
            ("v_mac_f32 v8, v1, v2", 3),
            ("v_fmac_f32 v8, v1, v2", 3),
            ("v_madak_f32 v8, v1, v2, 0x1234", 2),
            ("v_addc_co_u32 v8, vcc, v1, v2, vcc", 2),
            ("v_swap_b32 v8, v1", 2),
            ("v_writelane_b32 v8, s0, 3", 1),
            ("v_interp_p2_f32 v8, v1, attr0.x", 2),
            ("v_mov_b32_sdwa v8, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD", 1),
            ("v_mov_b32_sdwa v8, v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE", 2),
            ("v_mov_b32_sdwa v8, v1 dst_sel:BYTE_0 dst_unused:UNUSED_PRESERVE", 2),
            ("v_mov_b32_dpp v8, v1 row_shr:1", 2),
            ("v_mov_b32_dpp v8, v1 row_shr:1 bound_ctrl:1", 1),
            ("v_mov_b32_dpp v8, v1 quad_perm:[1,0,3,2]", 1),
            ("v_mov_b32_dpp v8, v1 quad_perm:[1,0,3,2] row_mask:0xa", 2),
            ("v_fma_mixlo_f16 v8, v1, v1, v1", 2),
            ("v_fma_mixlo_f16 v8, v1, v1, v1\nv_fma_mixhi_f16 v8, v1, v1, v1", 1),
            ("v_fma_f16 v8, v1, v1, v1 op_sel:[0,0,0,1]", 2),
            ("v_pack_b32_f16 v8, v1, v1 op_sel:[0,1,0]", 1),
            ("v_pk_add_f16 v8, v1, v1 op_sel:[1,1]", 1),
            ("ds_read_u16_d16 v8, v1", 2),
            ("ds_read_u16_d16 v8, v1\nds_read_u16_d16_hi v8, v1", 1),
            ("ds_read_u16_d16 v9, v1\nds_write_b16 v1, v9", 2),
            ("ds_write_b64 v1, v[2:3]", 4),
            ("ds_add_u32 v1, v2", 3),
            ("ds_add_rtn_u32 v8, v1, v2", 2),
            ("ds_bpermute_b32 v8, v1, v2", 2),
            ("global_store_dword v[2:3], v1, off", 4),
            ("global_load_dwordx2 v[8:9], v[2:3], off", 2),
            ("global_atomic_add v[2:3], v1, off", 4),
            ("global_atomic_add v8, v[2:3], v1, off glc", 3),
            ("buffer_store_dword v1, off, s[0:3], 0", 2),
            ("buffer_load_dword v8, v1, s[0:3], 0 offen", 1),
            ("buffer_load_dword v1, s[0:3], 0 offen lds", 2),
            ("buffer_atomic_add v8, off, s[0:3], 0 glc", 1),
            ("exp mrt0 v1, v2, off, off", 3),
        ],
    );
    expect_needs(
        "gfx950",
        &[
            ("v_dot2c_f32_f16 v8, v1, v2", 3),
            ("v_dot2_f32_f16 v8, v1, v2, v3", 3),
            ("v_mfma_f32_4x4x1_16b_f32 v[8:11], v1, v2, 0", 2),
            ("v_mfma_f32_4x4x1_16b_f32 v[8:11], v1, v2, v[8:11]", 6),
            ("v_smfmac_f32_16x16x32_f16 v[8:11], v[2:3], v[4:7], v1", 11),
            ("v_pk_mul_f32 v[8:9], v[2:3], v[4:5]", 4),
            ("v_pk_mul_f32 v[8:9], v[2:3], v[4:5] op_sel_hi:[1,0]", 3),
            ("v_pk_mov_b32 v[8:9], v[2:3], v[4:5] op_sel:[1,0]", 2),
            ("v_cvt_pk_fp8_f32 v8, v1, v2", 3),
            ("v_cvt_pk_fp8_f32 v8, v1, v2\nv_cvt_pk_fp8_f32 v8, v1, v2 op_sel:[0,0,1]", 2),
            ("v_cvt_sr_fp8_f32 v8, v1, v2", 3),
            ("v_cvt_scalef32_pk_f32_fp8 v[8:9], v1, v2 op_sel:[1,0,0]", 2),
            ("v_permlane32_swap_b32 v1, v8", 2),
            ("global_atomic_add v8, v[2:3], v1, off sc0", 3),
            ("global_load_lds_dword v[2:3], off", 3),
            ("scratch_store_dwordx4 off, v[4:7], off", 5),
        ],
    );
}

#[test]
#[ignore = "needs LLVM"]
fn each_instruction_of_rdna_reads_and_keeps_what_the_manuals_say() {
    expect_needs(
        "gfx1100",
        &[
            ("v_cmpx_eq_u32 v1, v2", 3),
            ("v_dual_mov_b32 v8, v1 :: v_dual_mov_b32 v1, v2", 2),
            ("v_dual_mov_b32 v9, v1 :: v_dual_fmac_f32 v8, v2, v3", 4),
            ("v_dual_mov_b32 v8, 0 :: v_dual_mov_b32 v9, v8", 1),
            ("v_permlanex16_b32 v8, v1, s0, s1", 2),
            ("v_wmma_f32_16x16x16_f16 v[8:15], v[0:7], v[0:7], v[8:15]", 16),
            ("ds_store_b32 v1, v2", 3),
            ("ds_cmpstore_b32 v1, v2, v3", 4),
            ("ds_storexchg_rtn_b32 v8, v1, v2", 2),
            ("global_load_d16_b16 v8, v1, s[0:1]", 2),
            ("image_sample v8, [v1, v3], s[0:7], s[0:3] dmask:0x1 dim:SQ_RSRC_IMG_2D", 2),
            // v_mov_b16 v8.l, v1.h, and then v8.h from the same.
            (".long 0x7e103981", 2),
            (".long 0x7e103981, 0x7f103981", 1),
        ],
    );
    expect_needs(
        "gfx1201",
        &[
            ("global_atomic_add_u32 v8, v1, v2, s[0:1] th:TH_ATOMIC_RETURN", 2),
            ("global_atomic_add_u32 v1, v2, s[0:1]", 3),
            ("v_swmmac_i32_16x16x32_iu4 v[8:15], v1, v[2:3], v4", 12),
        ],
    );
}

#[test]
#[ignore = "needs LLVM"]
fn values_live_around_loops_and_past_lanes_that_are_off() {
    let shell = Shell::new();
    // v0 and v1 go around the loop, and v2 lives only within it.
    let looping = "v_mov_b32 v1, 0\nagain: v_add_u32 v2, v0, v0\nv_add_u32 v1, v1, v2\ns_cbranch_scc1 again\n\
                   ds_write_b32 v1, v1\ns_endpgm\nv_mov_b32 v9, 0";
    assert_eq!(counts(&shell, looping), json!([2, 3, 3, 2, 1, 0, null]));
    assert_eq!(peak(&shell, "k.co"), 3);

    // The lanes that are off keep the first value of v1, with or without a branch.
    for branch in ["s_cbranch_execz joined", "s_nop 0"] {
        let code = format!(
            "v_mov_b32 v1, 0\ns_nop 0\ns_and_saveexec_b64 s[2:3], vcc\n{branch}\nv_mov_b32 v1, 1\n\
             joined: s_or_b64 exec, exec, s[2:3]\nds_write_b32 v1, v1\ns_endpgm"
        );
        assert_eq!(counts(&shell, &code).as_array().unwrap()[..3], [1, 1, 1], "{branch}");
    }

    // v7 holds nothing before its first lane is written, and nothing ever writes v9.
    let unset = "s_nop 0\nv_writelane_b32 v7, s0, 0\ns_nop 0\nv_writelane_b32 v7, s0, 1\nds_write_b32 v7, v9\ns_endpgm";
    assert_eq!(counts(&shell, unset), json!([0, 1, 1, 1, 1, 0]));

    let matrix = "v_mfma_f32_4x4x1_16b_f32 a[4:7], v0, v0, 0\nv_accvgpr_read_b32 v1, a5\nds_write_b32 v0, v1\ns_endpgm";
    assert_eq!(counts(&shell, matrix), json!([1, 2, 2, 0]));
    assert_eq!(shell.column("hsaco disasm k.co --live", "live_agprs"), json!([4, 1, 0, 0]));
    assert_eq!(shell.column("hsaco kernels --code k.co", "peak_live_agprs"), json!([4]));
    assert!(shell.ok("hsaco disasm k.co --live").contains("   2     1  v_accvgpr_read_b32 v1, a5"));
    assert_eq!(shell.column("hsaco disasm k.co", "live_vgprs")[0], Value::Null);
}

#[test]
#[ignore = "needs LLVM"]
fn registers_beyond_v255_are_told_from_those_below() {
    let shell = Shell::new();
    let code =
        "v_mov_b32 v1, 0\ns_set_vgpr_msb 0x40\nv_mov_b32 v1, 1\ns_set_vgpr_msb 1\nv_add_f32 v2, v1, v1\ns_endpgm";
    let directives = ".amdhsa_next_free_vgpr 512\n.amdhsa_next_free_sgpr 8";
    assemble(&shell, "k", "gfx1250", code, directives, ".sgpr_count: 14, .vgpr_count: 512");
    assert_eq!(shell.column("hsaco disasm k.co --live", "live_vgprs"), json!([1, 1, 2, 2, 2, 0]));
}

#[test]
#[ignore = "needs LLVM"]
fn a_call_reads_its_arguments_and_adds_what_the_caller_keeps() {
    let shell = Shell::new();
    // The caller keeps v20 and v21, passes v0 and gets v0 back. The function needs three registers at once.
    let code = "v_mov_b32 v20, 0\nv_mov_b32 v21, 0\nv_mov_b32 v0, 1\ns_call_b64 s[30:31], f\n\
                ds_write2_b32 v0, v20, v21\ns_endpgm\n\
                .type f,@function\nf: v_mov_b32 v1, 2\nv_mov_b32 v2, 3\nv_add3_u32 v0, v0, v1, v2\ns_nop 0\ns_setpc_b64 s[30:31]";
    assert_eq!(counts(&shell, code), json!([1, 2, 3, 3, 3, 0, 2, 3, 3, 1, 1]));
    assert_eq!(peak(&shell, "k.co"), 5);

    // The same as a subroutine under the kernel's own symbol.
    kernel(&shell, "local", &code.replace(".type f,@function\n", ""));
    assert_eq!(peak(&shell, "local.co"), 5);

    kernel(&shell, "open", "v_mov_b32 v0, 1\ns_swappc_b64 s[30:31], s[4:5]\ns_endpgm");
    assert!(shell.ok("hsaco kernels open.co --columns peak_live_vgprs,loop_scratch_count").contains("1+?"));

    compile(&shell, "gfx90a", "", "calls.co");
    assert_eq!(
        shell.column("hsaco kernels calls.co --where 'peak_live_vgprs>0 && peak_live_vgprs<12'", "name"),
        json!(["calls", "reads"])
    );
}

/// The kernel needs 160 values at once, and `bounds` is its largest workgroup.
fn compile_greedy(shell: &Shell, gpu: &str, bounds: u32) {
    let source = format!(
        "__attribute__((amdgpu_flat_work_group_size(1, {bounds}))) kernel void greedy(volatile global int *data) {{\n\
         int kept[160];\n\
         _Pragma(\"unroll\") for (int i = 0; i < 160; i++) kept[i] = data[i];\n\
         _Pragma(\"unroll\") for (int i = 0; i < 160; i++) data[i] = kept[i];\n}}"
    );
    shell.write("greedy.cl", source);
    shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib -O2 greedy.cl -o greedy.co"));
}

#[test]
#[ignore = "needs LLVM"]
fn a_kernel_that_spills_is_at_the_limit_of_its_launch_bounds() {
    let shell = Shell::new();
    let fields = "hsaco kernels greedy.co --columns vgpr_count,vgpr_limit,vgpr_spill_count,peak_live_vgprs";
    for (gpu, limit, roomier) in [("gfx906", 64, "768 would allow 84"), ("gfx1030", 128, "896 would allow 144")] {
        compile_greedy(&shell, gpu, 1024);
        let row = &shell.json(fields)[0];
        assert_eq!((&row["vgpr_count"], &row["vgpr_limit"]), (&json!(limit), &json!(limit)), "{gpu}");
        assert!((limit - 2..=limit).contains(&row["peak_live_vgprs"].as_u64().unwrap()), "{row}");
        let shown = shell.ok("hsaco show greedy.co");
        assert!(shown.contains(&format!("at {limit} VGPRs, the limit for a workgroup of 1024")), "{shown}");
        assert!(shown.contains(roomier), "{shown}");

        compile_greedy(&shell, gpu, 256);
        let row = &shell.json(fields)[0];
        assert_eq!((&row["vgpr_spill_count"], &row["vgpr_limit"]), (&json!(0), &json!(256)), "{gpu}");
        assert!((160..=164).contains(&row["peak_live_vgprs"].as_u64().unwrap()), "{row}");
        assert!(!shell.ok("hsaco show greedy.co").contains("the limit for"));
    }
}

#[test]
#[ignore = "needs LLVM and scripts/fetch-real-files"]
fn shipped_kernels_keep_no_more_than_they_use_and_spill_near_their_limit() {
    let shell = Shell::new();
    shell.link("librocsparse.so", hsaco_test_support::real("librocsparse.so"));
    // The first three have all its kernels that spill.
    let fields = "used_vgprs,peak_live_vgprs,vgpr_spill_count,vgpr_limit,name";
    let rows = shell.json(&format!("hsaco kernels librocsparse.so --object 519,520,521,622,412 --columns {fields}"));
    let mut spilling = 0;
    for row in rows.as_array().unwrap() {
        let number = |field: &str| row[field].as_u64().unwrap();
        assert!(number("peak_live_vgprs") <= number("used_vgprs"), "{row}");
        if number("vgpr_spill_count") > 0 {
            spilling += 1;
            assert!(number("peak_live_vgprs") + 4 >= number("vgpr_limit"), "{row}");
        }
    }
    assert_eq!(spilling, 6);
}
