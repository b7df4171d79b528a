//! `set`: every copy of a fact changes, and nothing else.

use serde_json::{Value, json};

use crate::elf::{self, patched};
use crate::harness::Shell;

fn differing_bytes(old: &[u8], new: &[u8]) -> usize {
    assert_eq!(old.len(), new.len());
    old.iter().zip(new).filter(|(old, new)| old != new).count()
}

#[test]
fn lds_changes_in_the_metadata_and_the_descriptor_of_every_version() {
    let shell = Shell::new();
    for file in ["v3-gfx900.hsaco", "v4-gfx906.hsaco", "v5-gfx90a.hsaco", "v5-gfx90a.o", "v6-gfx1100.hsaco"] {
        let printed = shell.ok(&format!("hsaco set {file} .group_segment_fixed_size=4096 -o out"));
        assert!(printed.contains("reverse: .group_segment_fixed_size: 256 → 4096"), "{printed}");
        let out = shell.read("out");
        for (index, name) in ["reverse.kd", "gather.kd", "names.kd"].into_iter().enumerate() {
            assert_eq!(elf::documents(&out)[0]["amdhsa.kernels"][index][".group_segment_fixed_size"], 4096.into());
            assert_eq!(elf::word(&out, name, 0), 4096, "{file}");
        }
    }
    shell.ok("hsaco set v2-gfx803.hsaco group_segment_fixed_size=0x1000 -o out");
    let out = shell.read("out");
    assert_eq!(String::from_utf8_lossy(&elf::notes(&out, 10)[0]).matches("GroupSegmentFixedSize: 4096\n").count(), 3);
    assert_eq!(elf::word(&out, "gather", 64), 4096);
}

#[test]
fn only_the_named_bytes_change() {
    let shell = Shell::new();
    let old = shell.read("v5-gfx1030.hsaco");
    shell.ok("hsaco set v5-gfx1030.hsaco -k reverse .group_segment_fixed_size=512 -o out");
    assert_eq!(differing_bytes(&old, &shell.read("out")), 2);
    assert_eq!(shell.exits(0, "hsaco set v5-gfx1030.hsaco .wavefront_size=32 -o out").1, "Nothing changes.\n");
    assert_eq!(shell.read("out"), old);
}

#[test]
fn a_descriptor_field_carries_its_key_along() {
    let shell = Shell::new();
    shell.ok("hsaco set v5-gfx90a.hsaco -k names kd.private_segment_fixed_size=64 rsrc1.granulated_workitem_vgpr_count=3 -o out");
    let kernel = &elf::documents(&shell.read("out"))[0]["amdhsa.kernels"][2];
    assert_eq!((&kernel[".private_segment_fixed_size"], &kernel[".vgpr_count"]), (&64.into(), &32.into()));
    shell.ok("hsaco set v2-gfx803.hsaco -k names kd.workitem_vgpr_count=41 -o out");
    assert_eq!(shell.column("hsaco kernels out -k names", "vgpr_count"), json!([41]));
    assert_eq!(elf::word(&shell.read("out"), "names", 48) & 63, 10);
}

#[test]
fn setting_a_value_that_one_copy_already_has_mends_the_other() {
    let shell = Shell::new();
    let good = shell.read("v4-gfx906.hsaco");
    shell.write("torn", patched(&good, elf::symbol_offset(&good, "reverse.kd"), &[0, 0]));
    shell.ok("hsaco set torn -k reverse .group_segment_fixed_size=256 -o out");
    assert_eq!(shell.read("out"), good);
    shell.write("torn", patched(&good, elf::symbol_offset(&good, "reverse.kd"), &[0, 2]));
    shell.ok("hsaco set torn -k reverse kd.group_segment_fixed_size=512 -o out");
    assert_eq!(shell.column("hsaco kernels out -k reverse", "group_segment_fixed_size"), json!([512]));
}

#[test]
fn registers_are_allocated_in_granules_and_agprs_count() {
    let shell = Shell::new();
    let granules = |file: &str, change: &str| {
        shell.ok(&format!("hsaco set {file} -k names {change} -o out"));
        elf::word(&shell.read("out"), "names.kd", 48) & 63
    };
    assert_eq!(granules("v4-gfx906.hsaco", ".vgpr_count=41"), 10);
    assert_eq!(granules("v5-gfx1030.hsaco", ".vgpr_count=41"), 5);
    assert_eq!(granules("v5-gfx90a.hsaco", ".agpr_count=21"), 3);
    assert_eq!(shell.column("hsaco kernels out -k names", "vgpr_count"), json!([25]));
    shell.ok("hsaco set out -k names .vgpr_count=128 -i && hsaco set out -k names .agpr_count=22 -i");
    assert_eq!(shell.column("hsaco kernels out -k names", "vgpr_count"), json!([128]));
}

#[test]
fn an_unspecified_kernarg_size_stays_unspecified() {
    let shell = Shell::new();
    shell.ok("hsaco set handwritten.hsaco .kernarg_segment_size=80 -o out");
    assert_eq!(elf::word(&shell.read("out"), "copy_v2.kd", 8), 0);
    shell.ok("hsaco set v4-gfx906.hsaco -k gather .kernarg_segment_size=128 -o out");
    assert_eq!(elf::word(&shell.read("out"), "gather.kd", 8), 128);
}

#[test]
fn reserved_bits_survive() {
    let shell = Shell::new();
    let old = shell.read("v4-gfx906.hsaco");
    let at = elf::symbol_offset(&old, "reverse.kd");
    let old = patched(&patched(&patched(&old, at + 52, &0x891u32.to_le_bytes()), at + 12, &[0x5a]), at + 63, &[0x80]);
    shell.write("odd", &old);
    shell.ok("hsaco set odd -k reverse rsrc1.enable_ieee_mode=false -o out");
    assert_eq!(differing_bytes(&old, &shell.read("out")), 1);
    shell.ok("hsaco set out -k reverse rsrc1.enable_ieee_mode=1 -i");
    assert_eq!(shell.read("out"), old);
}

#[test]
fn an_edit_lands_in_the_note_that_owns_the_kernel() {
    let shell = Shell::new();
    let old = shell.read("two-notes.hsaco");
    shell.ok("hsaco set two-notes.hsaco -k lookup .max_flat_workgroup_size=64 -o out");
    let out = shell.read("out");
    assert_eq!(elf::notes(&out, 32)[0], elf::notes(&old, 32)[0]);
    assert_eq!(elf::documents(&out)[1]["amdhsa.kernels"][0][".max_flat_workgroup_size"], 64.into());
    shell.ok("hsaco set two-notes.hsaco --unset 'amdhsa.kernels[1]' -o out --force");
    let counts: Vec<_> =
        elf::documents(&shell.read("out")).iter().map(|it| it["amdhsa.kernels"].as_array().unwrap().len()).collect();
    assert_eq!(counts, [2, 1]);
    shell.ok("hsaco set mixed-versions.hsaco 'amdhsa.version=[1,1]' -o out");
    assert_eq!(elf::documents(&shell.read("out"))[1]["amdhsa.version"][1], 1.into());
}

#[test]
fn a_note_grows_without_moving_anything_and_reuses_its_room() {
    let shell = Shell::new();
    let grow = |file: &str, size: usize, out: &str| {
        shell.ok(&format!("hsaco set {file} -k gather .comment={} --create -o {out}", "x".repeat(size)));
        let bytes = shell.read(out);
        assert_eq!(elf::documents(&bytes)[0]["amdhsa.kernels"][1][".comment"].as_str().unwrap().len(), size);
        bytes
    };
    let (once, twice) = (grow("v5-gfx90a.hsaco", 20_000, "once"), grow("once", 30_000, "twice"));
    elf::assert_nothing_moved(&shell.read("v5-gfx90a.hsaco"), &twice);
    assert!(twice.len() - once.len() < 10_100);
}

#[test]
fn arguments_and_printf_records_come_and_go() {
    let shell = Shell::new();
    for file in ["v2-gfx803.hsaco", "v5-gfx90a.hsaco"] {
        let before = &shell.json(&format!("hsaco show {file} -k reverse"))[0];
        let count = before["args"].as_array().unwrap().len();
        shell.ok(&format!("hsaco set {file} -k reverse '.args[+]={{name: n, size: 8, value_kind: by_value}}' -o out"));
        let after = &shell.json("hsaco show out -k reverse")[0];
        let offset = before["kernarg_segment_size"].as_u64().unwrap().next_multiple_of(8);
        assert_eq!(
            (&after["args"][count]["name"], &after["args"][count]["offset"]),
            (&json!("n"), &json!(offset)),
            "{file}"
        );
        assert_eq!(after["kernarg_segment_size"], offset + 8);
        shell.ok(&format!("hsaco set out -k reverse --unset '.args[{count}]' --force -i"));
        assert_eq!(shell.json("hsaco show out -k reverse")[0]["args"], before["args"]);
    }
    shell.ok("hsaco set v5-gfx90a.hsaco -k names --unset '.args[1]' --unset '.args[2]' '.args[0].name=12' -f -o out");
    let names: Value = shell.json("hsaco show out -k names")[0]["args"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].clone())
        .collect();
    assert_eq!(names, json!(["12", "null", "inf", "no", "yes"]));
    for file in ["v2-printf.o", "v5-printf.o"] {
        shell.ok(&format!("hsaco set {file} 'amdhsa.printf[+]=3:1:8:%ld' --unset 'amdhsa.printf[0]' -f -o out"));
        let ids: Value =
            shell.json("hsaco show out")[0]["printf"].as_array().unwrap().iter().map(|it| it["id"].clone()).collect();
        assert_eq!(ids, json!([2, 3]), "{file}");
    }
}

#[test]
fn absent_and_zero_stay_distinct() {
    let shell = Shell::new();
    shell.ok("hsaco set v4-gfx906.hsaco -k names --unset .vgpr_spill_count -o out");
    assert_eq!(shell.column("hsaco kernels out", "vgpr_spill_count"), json!([0, 0, null]));
    shell.ok("hsaco set out .vgpr_spill_count=0 -i");
    assert_eq!(elf::notes(&shell.read("out"), 32), elf::notes(&shell.read("v4-gfx906.hsaco"), 32));
}

#[test]
fn mistakes_are_named_and_write_nothing() {
    let shell = Shell::new();
    for (change, phrases) in [
        (".vgpr_cuont=8", &["did you mean .vgpr_count", "--create"][..]),
        ("--unset .vgpr_cuont", &["did you mean .vgpr_count"]),
        ("amdhsa.prinf=x", &["did you mean amdhsa.printf"]),
        ("enable_ieee_mode=0", &["did you mean rsrc1.enable_ieee_mode"]),
        ("rsrc1.enable_iee_mode=0", &["did you mean rsrc1.enable_ieee_mode"]),
        ("rsrc3.tg_split=1", &["rsrc3.tg_split", "gfx906"]),
        ("rsrc1.priority=4", &["rsrc1.priority", "4"]),
        (".vgpr_count=many", &[".vgpr_count", "expected a whole number"]),
        (".vgpr_count=-1", &["expected a whole number"]),
        (".vgpr_count=257", &[".vgpr_count", "257"]),
        (".group_segment_fixed_size=0x100000000", &["does not fit in the 32 bits"]),
        ("'.reqd_workgroup_size=[64,1]'", &["a list of 3"]),
        ("'.args[0].value_kind=global_bufer'", &["did you mean global_buffer"]),
        ("'.args[40].name=x'", &["reverse", "there is no item 40"]),
        ("'.args[x].name=x'", &["brackets hold a number"]),
        ("-k nobody .vgpr_count=8", &["nothing matches the kernel nobody"]),
    ] {
        shell.fails(&format!("hsaco set v4-gfx906.hsaco {change} -o out"), phrases);
        assert!(!shell.path("out").exists());
    }
    shell.fails("hsaco set v2-gfx803.hsaco .agpr_count=1 -o out", &["no counterpart in code object v2"]);
    shell.fails("hsaco set v2-gfx803.hsaco '.args[+]={size: 4, offset: 96}' -n", &[".offset has no counterpart"]);
    shell.fails("hsaco set v4-gfx906.hsaco .vgpr_count=8", &["--in-place"]);
}

#[test]
fn what_contradicts_the_code_needs_force() {
    let shell = Shell::new();
    for (change, reason) in [
        ("-k gather .vgpr_count=2", ".vgpr_count must not fall from 10 to"),
        ("-k gather rsrc1.granulated_workitem_vgpr_count=0", ".vgpr_count must not fall from 10 to"),
        ("-k gather .sgpr_count=2", ".sgpr_count must not fall"),
        ("-k reverse .group_segment_fixed_size=128", "from 256 to 128: the code may use all of its LDS"),
        ("-k gather .private_segment_fixed_size=0", "from 164 to 0: the code may use all of its scratch"),
        ("-k gather .wavefront_size=64", "from 32 to 64: the code is built for waves"),
        ("-k gather kd.enable_sgpr_dispatch_ptr=1", "kernarg_segment_ptr would move from s[4:5] to s[6:7]"),
        ("-k gather rsrc2.enable_sgpr_workgroup_id_y=0", "workgroup_id_y"),
        ("amdhsa.target=amdgcn-amd-amdhsa--gfx1100", "not known to run on gfx1100"),
    ] {
        shell.fails(&format!("hsaco set v5-gfx1030.hsaco {change} -o out"), &[reason, "--force"]);
        assert!(!shell.path("out").exists());
        shell.ok(&format!("hsaco set v5-gfx1030.hsaco {change} --force -o out && rm out"));
    }
    for (change, reason) in [
        (
            "v5-gfx90a.hsaco -k names '.args[1].offset=12' '.args[2].offset=8'",
            ".args[1].offset must not change from 8 to 12",
        ),
        ("v5-gfx90a.hsaco -k reverse '.args[0].size=4'", ".args[0].size must not change from 8 to 4"),
        ("v5-gfx90a.hsaco -k names .vgpr_count=8 .agpr_count=200", "200 AGPRs need a .vgpr_count of 204"),
        ("v6-gfx12-generic.hsaco -k names rsrc2.enable_dynamic_vgpr=1", "vgpr must not change from 0 to 1"),
        ("v2-gfx803.hsaco -k gather --unset '.args[0]'", "the code reads"),
        (
            "v2-gfx803.hsaco -k names '.args[1].align=16' .kernarg_segment_size=64",
            ".offset must not change from 8 to 16",
        ),
        (
            "v2-gfx803.hsaco -k gather '.args[3].size=32' .kernarg_segment_size=96",
            ".args[3].size must not change from 1",
        ),
        ("v2-gfx803.hsaco -k gather kd.private_element_size=3", "must not change from 1 to 3"),
        ("v2-gfx803.hsaco -k gather kd.wavefront_size=5", "must not change from 6 to 5"),
        ("v2-gfx803.hsaco -k gather kd.amd_machine_version_major=9", "a copy of the target"),
        ("v2-gfx803.hsaco -k gather .is_xnack_enabled=true", "built without XNACK"),
        ("containers/mixed.so --object 0 --unset 'amdhsa.kernels[0]'", "its metadata must not be removed"),
    ] {
        shell.fails(&format!("hsaco set {change} -n"), &[reason, "--force"]);
        shell.ok(&format!("hsaco set {change} -n --force"));
    }
    shell.ok("hsaco notes v5-gfx90a.hsaco --remove 0 --force -o bare");
    shell.fails("hsaco set bare -k gather .kernarg_segment_size=4 -n", &["kd.kernarg_size must not fall from 48 to 4"]);
    shell.fails("hsaco set bare -k gather .vgpr_count=-1 -n", &["0 or more, not -1"]);
}

#[test]
fn a_key_finds_its_kernel_after_the_list_has_changed() {
    let shell = Shell::new();
    let printed =
        shell.ok("hsaco set v5-gfx90a.hsaco -k gather --unset 'amdhsa.kernels[0]' --unset .language -f -o out");
    let kernels = &elf::documents(&shell.read("out"))[0]["amdhsa.kernels"];
    assert_eq!([0, 1].map(|index| kernels[index][".language"].as_str()), [None, Some("OpenCL C")]);
    assert!(printed.lines().count() == 3 && printed.contains("  gather: .language: "), "{printed}");

    let first = &shell.json("hsaco metadata v5-gfx90a.hsaco")["amdhsa.kernels"][0];
    shell.ok(&format!("hsaco set out -k names 'amdhsa.kernels[+0]={first}' .sgpr_spill_count=7 -i"));
    let kernels = &elf::documents(&shell.read("out"))[0]["amdhsa.kernels"];
    assert_eq!([0, 1, 2].map(|index| kernels[index][".sgpr_spill_count"].as_u64().unwrap()), [0, 0, 7]);
}

#[test]
fn items_are_removed_by_their_old_numbers_however_they_are_spelt() {
    let shell = Shell::new();
    shell.ok("hsaco set v5-gfx90a.hsaco -k names --unset '.args[1]' --unset 'args[0x1]' --unset '.args[0]' -f -o out");
    let arguments = &elf::documents(&shell.read("out"))[0]["amdhsa.kernels"][2][".args"];
    assert_eq!((arguments[0][".name"].as_str(), arguments.as_array().unwrap().len()), (Some("on"), 5));
}

#[test]
fn an_argument_that_replaces_another_gets_a_place() {
    let shell = Shell::new();
    shell.ok("hsaco set v5-gfx90a.hsaco -k reverse '.args[1]={size: 8, value_kind: by_value}' --force -o out");
    assert_eq!(elf::documents(&shell.read("out"))[0]["amdhsa.kernels"][0][".args"][1][".offset"], 8.into());
    assert_eq!(elf::word(&shell.read("out"), "reverse.kd", 8), 16);
}

#[test]
fn v2_keeps_its_symbol_under_the_name_and_spells_out_a_true_flag() {
    let shell = Shell::new();
    shell.ok("hsaco set v2-gfx803.hsaco -k gather .symbol=other@kd kd.is_dynamic_callstack=1 -o out");
    let (old, out) = (shell.read("v2-gfx803.hsaco"), shell.read("out"));
    assert_eq!(elf::symbol(&out, "gather").0.st_value, elf::symbol(&old, "gather").0.st_value);
    assert_eq!(String::from_utf8_lossy(&elf::notes(&out, 10)[0]).matches("IsDynamicCallStack: true").count(), 1);
}

#[test]
fn a_bare_target_id_gets_its_triple() {
    Shell::new().ok("hsaco set v5-gfx1030.hsaco amdhsa.target=gfx1031 -o out && cmp out v5-gfx1031.hsaco");
}

#[test]
fn a_folder_is_changed_file_by_file() {
    let shell = Shell::new();
    shell.ok("mkdir -p in/sub; cp v4-gfx906.hsaco in/a; cp v5-gfx90a.o in/sub/b; echo text > in/readme");
    shell.ok("hsaco set in .group_segment_fixed_size=4096 -o out");
    assert_eq!(
        shell.column("hsaco kernels out --where group_segment_fixed_size==4096 -k names", "file"),
        json!(["out/a", "out/sub/b"])
    );
    shell.write("in/0-cut", &shell.read("in/a")[..3000]);
    shell.fails("hsaco set in .group_segment_fixed_size=4096 -i", &["in/0-cut"]);
    assert_eq!(shell.read("in/sub/b"), shell.read("out/sub/b"));
}
