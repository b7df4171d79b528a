//! What the tables of keys and fields refuse, what they leave easy, and items that are selected by value.

use serde_json::json;

use crate::elf::{self, patched};
use crate::harness::Shell;

/// Each edit must be refused for this reason, and be made with `--force`.
#[track_caller]
fn expect_refused(shell: &Shell, cases: &[(&str, &str)]) {
    for (edit, reason) in cases {
        shell.fails(&format!("hsaco set {edit} -n"), &[reason, "--force"]);
        shell.ok(&format!("hsaco set {edit} -n --force"));
    }
}

#[test]
fn a_launch_that_the_code_is_not_built_for_needs_force() {
    expect_refused(
        &Shell::new(),
        &[
            ("v5-gfx90a.hsaco -k gather .max_flat_workgroup_size=512", "may lack the barriers"),
            ("v2-gfx803.hsaco -k gather .max_flat_workgroup_size=512", "may lack the barriers"),
            ("v5-gfx90a.hsaco -k gather '.reqd_workgroup_size=[64,1,1]'", "HIP launches with it"),
            ("v5-gfx90a.hsaco -k reverse --unset .reqd_workgroup_size", "as a constant"),
            ("containers/plain.bundle .uniform_work_group_size=0", "every workgroup to be whole"),
            ("v5-gfx90a.hsaco -k gather .kind=init", "passes no arguments"),
            ("v5-gfx90a.hsaco -k gather .device_enqueue_symbol=handle", "writes to this variable"),
            ("v5-gfx90a.hsaco -k reverse rsrc2.enable_vgpr_workitem_id=1", "workitem_id_y would share v0"),
            ("v5-gfx1030.hsaco -k gather rsrc1.mem_ordered=0", "as if they ended in order"),
            ("v6-gfx1100.hsaco -k names rsrc3.inst_pref_size=63", "past the end of the code"),
            ("v5-gfx90a.hsaco --unset 'amdhsa.kernels[0]'", "HIP crashes when it is asked"),
            ("v5-printf.o --unset 'amdhsa.printf[0]'", "prints by the id"),
        ],
    );
}

#[test]
fn arguments_stay_as_the_code_and_its_callers_have_them() {
    expect_refused(
        &Shell::new(),
        &[
            ("v5-gfx90a.hsaco -k reverse --unset '.args[1]'", ".args[1] must not be removed"),
            ("v5-gfx90a.hsaco -k reverse --unset '.args[0]'", ".args[0] must not be removed"),
            ("v5-gfx90a.hsaco -k reverse --unset .args", ".args[0] must not be removed"),
            ("v5-gfx90a.hsaco -k reverse '.args[0].value_kind=by_value'", "passes for this kind"),
            ("v5-gfx90a.hsaco -k reverse '.args[0].value_kind=hidden_none'", "passes for this kind"),
            ("v5-gfx90a.hsaco -k reverse '.args[0].address_space=local'", "offset into LDS"),
            ("v5-gfx90a.hsaco -k reverse '.args[+1]={offset: 12, size: 4, value_kind: by_value}'", "from 8 to 12"),
            ("v5-printf.o --unset '.args[value_kind=hidden_group_size_x]'", "must not be removed"),
            ("v5-printf.o '.args[value_kind=hidden_group_size_x].value_kind=hidden_none'", "passes for this kind"),
            ("v5-gfx90a.hsaco '.args[+]={size: 8, value_kind: hidden_hostcall_buffer}'", "acts on a hidden argument"),
            ("containers/mixed.so --object 0 '.args[+]={size: 4, value_kind: by_value}'", "the host code passes only"),
        ],
    );
}

#[test]
fn what_cannot_harm_needs_no_force() {
    let shell = Shell::new();
    for edit in [
        "v5-gfx90a.hsaco -k gather .max_flat_workgroup_size=128 .kind=normal .max_num_workgroups_x=4",
        "v5-gfx90a.hsaco .language=HIP .vec_type_hint=int '.args[0].type_name=T' '.args[0].is_const=true'",
        "v5-gfx90a.hsaco .kernarg_segment_align=64 rsrc1.float_round_mode_32=3 rsrc1.priority=1",
        "v5-gfx1030.hsaco -k reverse rsrc2.enable_vgpr_workitem_id=2 rsrc2.enable_sgpr_workgroup_info=1",
        "v5-printf.o 'amdhsa.printf[+0]=9:0:new'",
        "containers/mixed.so --object 0 '.args[+]={size: 8, value_kind: hidden_none}'",
    ] {
        shell.ok(&format!("hsaco set {edit} -o out"));
    }
    let record = shell.json("hsaco metadata v5-printf.o")["amdhsa.printf"][0].clone();
    shell.ok(&format!("hsaco set v5-printf.o 'amdhsa.printf[0]={} more' -o out", record.as_str().unwrap()));
}

#[test]
fn a_repair_needs_no_force() {
    let shell = Shell::new();
    for (damage, repair) in [
        (".wavefront_size=64", ".wavefront_size=32"),
        ("--unset '.args[0].value_kind'", "'.args[0].value_kind=global_buffer'"),
        ("'amdhsa.version=[1,0]'", "'amdhsa.version=[1,2]'"),
        ("rsrc2.granulated_lds_size=1", "rsrc2.granulated_lds_size=0"),
        (".max_flat_workgroup_size=0", ".max_flat_workgroup_size=256"),
    ] {
        shell.ok(&format!("hsaco set v5-gfx1030.hsaco -k gather {damage} --force -o broken"));
        if damage.starts_with(".wavefront_size") {
            // Only the metadata is to be wrong, and the descriptor has followed it.
            let good = shell.read("v5-gfx1030.hsaco");
            let at = elf::symbol_offset(&good, "gather.kd");
            shell.write("broken", patched(&shell.read("broken"), at, &good[at..at + 64]));
        }
        shell.ok(&format!("! cmp broken v5-gfx1030.hsaco && hsaco set broken -k gather {repair} -i"));
        shell.ok("hsaco diff broken v5-gfx1030.hsaco");
    }
}

#[test]
fn apply_edit_and_notes_are_judged_as_set_is() {
    let shell = Shell::new();
    let reason = ["reverse: .args[0].value_kind must not change", "--force"];
    let script = "s/global_buffer/by_value/";
    shell.ok(&format!("hsaco metadata v5-gfx90a.hsaco | sed {script} >dump"));
    shell.fails("hsaco apply v5-gfx90a.hsaco dump -o out", &reason);
    shell.fails(&format!("EDITOR='sed -i {script}' hsaco edit v5-gfx90a.hsaco -o out </dev/null"), &reason);
    shell.ok("hsaco apply v5-gfx90a.hsaco dump -f -o forced && hsaco notes forced --dump AMDGPU:32 >note");
    shell.fails("hsaco notes v5-gfx90a.hsaco --remove 0 --add AMDGPU:32=note -o out", &reason);
    shell.fails("hsaco notes pal.o --remove AMDGPU:32 -o out", &["must not be removed"]);
}

#[test]
fn a_kernel_keeps_its_own_code() {
    let edit = "v5-gfx90a.o -k gather .symbol=names.kd";
    expect_refused(&Shell::new(), &[(edit, "it would run the code of names.kd")]);
}

#[test]
fn items_are_selected_by_a_value_in_each_kernel() {
    let shell = Shell::new();
    for file in ["v2-gfx803.hsaco", "v5-gfx90a.hsaco"] {
        shell.ok(&format!("hsaco set {file} '.args[value_kind=global_buffer].type_name=a=b' -o out"));
        let kernels = shell.column("hsaco show out", "args");
        let arguments: Vec<_> = kernels.as_array().unwrap().iter().flat_map(|it| it.as_array().unwrap()).collect();
        assert!(arguments.iter().filter(|it| it["type_name"] == "a=b").count() > 3, "{file}");
        assert!(arguments.iter().all(|it| (it["type_name"] == "a=b") == (it["value_kind"] == "global_buffer")));
    }
    shell.ok("hsaco set v5-gfx90a.hsaco -k names --unset '.args[.size=4]' --force -o out");
    let left = shell.column("hsaco show out -k names", "args");
    assert_eq!(left[0].as_array().unwrap().iter().map(|it| it["size"].clone()).collect::<Vec<_>>(), [8, 8, 8]);

    let printed = shell.ok("hsaco set v5-gfx90a.hsaco 'amdhsa.kernels[name=reverse].args[name=data].name=7' -n");
    assert!(printed.contains("reverse: .args[0].name: \"data\" → \"7\""), "{printed}");
    shell.ok("hsaco set intel/dg2.zebin -k tiled 'payload_arguments[addrspace=local].slm_alignment=16' -o out");
    assert_eq!(shell.column("hsaco show out -k tiled", "args")[0][2]["pointee_align"], json!(16));
}

#[test]
fn a_selector_may_match_nothing_but_must_be_spelt_right() {
    let shell = Shell::new();
    let set = |key: &str| format!("hsaco set v5-gfx90a.hsaco '{key}.name=x' -o out");
    assert_eq!(shell.exits(0, &set(".args[value_kind=hidden_heap_v1]")).1, "Nothing changes.\n");
    shell.fails(&set(".args[value_kind=hidden_heap]"), &["did you mean hidden_heap_v1"]);
    shell.fails(&set(".args[value_knid=by_value]"), &["did you mean .value_kind"]);
    shell.fails(&set(".args[size=large]"), &["expected a whole number"]);
    shell.fails(&set(".args[=4]"), &["a key is missing"]);
}
