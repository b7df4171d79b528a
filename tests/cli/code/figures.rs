//! The fields of `--code`, and the edits that go by them.

use serde_json::json;

use super::{compile, kernel};
use crate::harness::Shell;

#[test]
#[ignore = "needs LLVM"]
fn registers_agree_with_the_compiler_through_calls() {
    let shell = Shell::new();
    for (gpu, options) in [("gfx900", ""), ("gfx942", "-c"), ("gfx1030", ""), ("gfx1201", ""), ("gfx1250", "")] {
        compile(&shell, gpu, options, "calls.co");
        let rows = shell.json("hsaco kernels --code calls.co");
        assert_eq!(rows[0]["used_vgprs"], 78, "{gpu}");
        for row in rows.as_array().unwrap() {
            // Where the two share a file, the count holds the AGPRs too. They start at a multiple of 4.
            let [vgprs, agprs] = ["used_vgprs", "used_agprs"].map(|field| row[field].as_u64().unwrap());
            let total = if agprs == 0 { vgprs } else { vgprs.next_multiple_of(4) + agprs };
            assert_eq!((&row["vgpr_count"], &row["is_lower_bound"]), (&json!(total), &json!(false)), "{gpu}");
            // The count also holds VCC and its kin.
            let special = row["sgpr_count"].as_u64().unwrap() - row["used_sgprs"].as_u64().unwrap();
            assert!(special <= 6, "{row}");
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn instructions_are_counted_by_kind_for_conditions_gates_and_reports() {
    let shell = Shell::new();
    let code = "v_mfma_f32_4x4x1_16b_f32 a[4:7], v0, v9, a[4:7]\nds_read_b32 v1, v0\nds_swizzle_b32 v1, v0\n\
                scratch_load_dword v1, off, off\ns_load_dwordx4 s[4:7], s[0:1], 0\ns_endpgm\n.p2align 8";
    kernel(&shell, "new", code);
    kernel(&shell, "old", "s_endpgm");
    let fields = "used_vgprs,used_agprs,used_sgprs,instruction_count,matrix_count,scratch_count,lds_count";
    assert_eq!(
        shell.ok(&format!("hsaco kernels new.co --columns {fields} --format csv")),
        format!("{fields}\n10,8,8,6,1,1,1\n")
    );
    assert_eq!(shell.column("hsaco kernels old.co new.co --where 'matrix_count>0'", "file"), json!(["new.co"]));
    assert_eq!(shell.column("hsaco kernels old.co new.co --sort used_vgprs", "file"), json!(["new.co", "old.co"]));
    assert_eq!(shell.column("hsaco show --code new.co", "lds_count"), json!([1]));
    assert!(shell.ok("hsaco show --code new.co").contains("used_agprs"));
    assert_ne!(shell.ok("hsaco report new.co -o - --code"), shell.ok("hsaco report new.co -o -"));
    assert!(shell.exits(1, "hsaco check new.co --deny 'lds_count>0'").0.contains("lds_count is 1"));

    shell.ok("hsaco kernels --code old.co --format json > saved.json; hsaco kernels old.co --format json > plain.json");
    for old in ["old.co", "saved.json"] {
        assert!(
            shell
                .exits(1, &format!("hsaco diff {old} new.co --fail-on-increase scratch_count"))
                .0
                .contains("scratch_count")
        );
        shell.ok(&format!("hsaco diff new.co {old} --fail-on-increase scratch_count"));
    }
    shell.ok("hsaco diff saved.json old.co");
    shell.fails("hsaco diff plain.json new.co --fail-on-increase scratch_count", &["was not saved"]);

    // Before gfx942 and gfx11, scratch is reached by buffer instructions.
    let dump = shell.ok("llvm-objdump-22 --disassemble-symbols=gather v5-gfx1030.hsaco | grep -c buffer_[ls]");
    assert_eq!(
        shell.column("hsaco kernels --code v5-gfx1030.hsaco -k gather", "scratch_count")[0].to_string(),
        dump.trim()
    );
}

#[test]
#[ignore = "needs LLVM"]
fn a_lower_bound_is_marked_and_reassures_nobody() {
    let shell = Shell::new();
    let cases = [
        ("s_set_gpr_idx_on s2, gpr_idx(SRC0)\nv_mov_b32 v1, v2\ns_set_gpr_idx_off", "indexes registers"),
        ("s_load_dwordx2 s[4:5], s[0:1], 0\ns_swappc_b64 s[6:7], s[4:5]", "cannot be found"),
        (".long 0xffffffff", "cannot be decoded"),
    ];
    for (code, reason) in cases {
        kernel(&shell, "k", &format!("{code}\ns_endpgm"));
        assert_eq!(shell.column("hsaco kernels --code k.co", "is_lower_bound"), json!([true]));
        shell.fails("hsaco check k.co --deny 'used_vgprs>32'", &["not judged", "used_vgprs is at least"]);
        shell.fails(
            "hsaco set k.co -n .vgpr_count=32 .agpr_count=0 --code",
            &[".vgpr_count must not fall from 64", reason],
        );
    }
}

#[test]
#[ignore = "needs LLVM"]
fn set_goes_by_the_registers_that_the_code_names() {
    let shell = Shell::new();
    kernel(&shell, "k", "v_mov_b32 v11, 0\ns_mov_b32 s3, 0\ns_endpgm");
    let smaller = "hsaco set k.co -o small.co .agpr_count=0 .vgpr_count=12 .sgpr_count=10";
    shell.fails(smaller, &[".vgpr_count must not fall from 64"]);
    shell.ok(&format!("{smaller} --code && hsaco check --code small.co"));
    assert_eq!(shell.column("hsaco kernels small.co", "allocated_vgprs"), json!([16]));
    shell.fails("hsaco set small.co -n --code .vgpr_count=11", &["needs 12 VGPRs", "v_mov_b32_e32 v11, 0"]);
    shell.fails("hsaco set small.co -n --code .sgpr_count=9", &["needs 10 SGPRs", "6 special ones"]);

    kernel(&shell, "k", "v_accvgpr_write_b32 a7, v0\ns_endpgm");
    shell.ok("hsaco set k.co -n --code .agpr_count=8");
    shell.fails("hsaco set k.co -n --code .agpr_count=7", &["needs 8 AGPRs"]);
    shell.fails("hsaco set k.co -n --code .vgpr_count=32", &["needs 40 VGPRs", "a7"]);
}

#[test]
#[ignore = "needs LLVM"]
fn retarget_names_the_instructions_that_rule_a_move_out() {
    let shell = Shell::new();
    let xf32 = "v_mfma_f32_16x16x8_xf32 a[0:3], v[2:3], v[4:5], a[0:3]";
    kernel(&shell, "k", &format!("{xf32}\n{xf32}\ns_endpgm"));
    shell.ok("hsaco retarget k.co --to gfx950 --force -n");
    shell.fails("hsaco retarget k.co --to gfx950 --force -n --code", &["even by force", xf32, "2 uses"]);
    let refusal = shell.exits(2, "hsaco retarget k.co --to gfx950 --force -n --code").1;
    assert!(!refusal.contains("--force"), "{refusal}");

    // gfx90a has this one under another name. That the opcodes match is still no reason to allow the move.
    kernel(&shell, "k", "v_mfma_f32_4x4x1_16b_f32 a[4:7], v0, v9, a[4:7]\ns_endpgm");
    shell.fails("hsaco retarget k.co --to gfx950 -n --code", &["not known to run", "--force"]);
    shell.ok("hsaco retarget k.co --to gfx950 -n --code --force");
    shell.ok("hsaco retarget k.co --to gfx90a -n --code --force");
    shell.fails("hsaco retarget v5-gfx1030.hsaco --to gfx1100 -n --code --force", &["s_endpgm", "would be"]);
}
