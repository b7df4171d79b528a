//! `kernels`, `show` and `metadata`. Expected values are those of the sources in `testdata/src`, and LLVM's.

use serde_json::{Value, json};

use crate::elf::{self, patched};
use crate::harness::Shell;

#[test]
fn every_version_lists_what_the_source_declares_once() {
    let shell = Shell::new();
    for file in
        ["v2-gfx803.hsaco", "v3-gfx900.hsaco", "v4-gfx906.hsaco", "v5-gfx90a.o", "v6-gfx1100.hsaco", "stripped.hsaco"]
    {
        let rows = shell.json(&format!("hsaco kernels {file}"));
        assert_eq!(
            shell.column(&format!("hsaco kernels {file}"), "name"),
            json!(["reverse", "gather", "names"]),
            "{file}"
        );
        assert_eq!(rows[0]["group_segment_fixed_size"], 256, "{file}");
        assert_eq!(
            (&rows[0]["reqd_workgroup_size"], &rows[1]["reqd_workgroup_size"]),
            (&json!([64, 1, 1]), &Value::Null)
        );
    }
}

#[test]
fn the_code_size_is_the_symbols_without_any_header() {
    let shell = Shell::new();
    for (file, header) in [("v2-gfx803.hsaco", 256), ("v5-gfx90a.hsaco", 0), ("v5-gfx90a.o", 0)] {
        let size = elf::symbol(&shell.read(file), "gather").0.st_size;
        assert_eq!(
            shell.column(&format!("hsaco kernels {file} -k gather"), "code_size"),
            json!([size - header]),
            "{file}"
        );
    }
    // Two instructions of 8 and 4 bytes, under a symbol with no size.
    assert_eq!(shell.column("hsaco kernels handwritten.hsaco", "code_size"), json!([12]));
}

#[test]
fn the_kernels_of_several_notes_are_all_listed_and_merged() {
    let shell = Shell::new();
    for file in ["two-notes.hsaco", "mixed-versions.hsaco"] {
        assert_eq!(
            shell.column(&format!("hsaco kernels {file}"), "name"),
            json!(["reverse", "gather", "names", "lookup"])
        );
        assert_eq!(shell.json(&format!("hsaco metadata {file}"))["amdhsa.kernels"][3][".name"], "lookup");
    }
}

#[test]
fn a_descriptor_is_joined_by_its_symbol_and_may_leave_the_kernarg_size_open() {
    let kernel = &Shell::new().json("hsaco show handwritten.hsaco")[0];
    assert_eq!((&kernel["name"], &kernel["kernarg_segment_size"]), (&json!("copy"), &json!(72)));
    assert_eq!(kernel["descriptor"]["kd"]["kernarg_size"], 0);
    assert_eq!(kernel["descriptor"]["kd"]["group_segment_fixed_size"], 1024);
    assert_eq!(kernel["vgpr_spill_count"], Value::Null);
    assert_eq!(kernel["entry_registers"][1], json!({"name": "out", "register": "s[2:3]"}));
    assert_eq!(kernel["args"][2]["name"], "12");
}

#[test]
fn without_metadata_kernels_come_from_their_descriptors() {
    let shell = Shell::new();
    shell.ok("hsaco notes handwritten.hsaco --remove AMDGPU --force -o bare");
    let rows = shell.json("hsaco kernels bare");
    assert_eq!((&rows[0]["name"], &rows[0]["vgpr_count"]), (&json!("copy_v2"), &json!(136)));
    assert_eq!(rows[0]["kernarg_segment_size"], Value::Null);
    shell.ok("hsaco set bare .group_segment_fixed_size=2048 -i");
    assert_eq!(elf::word(&shell.read("bare"), "copy_v2.kd", 0), 2048);
    shell.fails("hsaco metadata bare", &["no metadata"]);
}

#[test]
fn a_broken_note_gives_its_offset_and_hides_nothing_else() {
    let shell = Shell::new();
    shell.write("data", [0xab, 0xcd, 0xef]);
    shell.ok("hsaco notes v4-gfx906.hsaco --add AMDGPU:32=data --force -o broken");
    let offset = format!("{:#x}", elf::find(&shell.read("broken"), &[0xab, 0xcd, 0xef]));
    for command in ["kernels", "show", "metadata"] {
        let (stdout, stderr) = shell.exits(2, &format!("hsaco {command} broken"));
        assert!(stdout.contains("gather") && stderr.contains(&offset), "{command}: {stderr}");
    }
    let (stdout, stderr) = shell.exits(2, "hsaco notes broken");
    assert!(stdout.contains("3 kernels") && stderr.contains(&offset), "{stderr}");
}

#[test]
fn printf_records_are_decoded() {
    let shell = Shell::new();
    for file in ["v2-printf.o", "v5-printf.o"] {
        let calls = &shell.json(&format!("hsaco show {file}"))[0]["printf"];
        assert_eq!(calls[1], json!({"id": 2, "operand_sizes": [4, 4], "format": "id: %d, value %f\n"}), "{file}");
    }
}

#[test]
fn an_unknown_processor_is_still_readable() {
    let shell = Shell::new();
    shell.write("future", patched(&shell.read("v6-gfx1100.hsaco"), 48, &[0xfe]));
    let kernel = &shell.json("hsaco show future")[0];
    assert_eq!((&kernel["target"], &kernel["occupancy"]), (&json!("unknown-0xfe"), &Value::Null));
    assert_eq!(kernel["descriptor"]["kd"]["group_segment_fixed_size"], 256);
}

#[test]
fn selection_filters_and_order() {
    let shell = Shell::new();
    let names =
        |options: &str| shell.column(&format!("hsaco kernels v5-gfx1030.hsaco v5-gfx90a.hsaco {options}"), "name");
    assert_eq!(names("-t gfx90a -k 'g*' -k names"), json!(["gather", "names"]));
    assert_eq!(names("-t 'gfx10*' --sort vgpr_count"), json!(["gather", "reverse", "names"]));
    assert_eq!(names("-t gfx1030 --sort name --reverse --top 2"), json!(["reverse", "names"]));
    assert_eq!(names("--top 1"), json!(["reverse"]));
    assert_eq!(
        names("--where 'private_segment_fixed_size>0 && (wavefront_size==32 || vgpr_count>=0x100)'"),
        json!(["gather"])
    );
    assert_eq!(
        names("--where 'reqd_workgroup_size==[64,1,1] && agpr_count!=null && target==gfx90a:xnack-'"),
        json!(["reverse"])
    );
    assert_eq!(names("--where 'vgpr_count>sgpr_count'"), json!([]));
    shell.fails("hsaco kernels v5-gfx90a.hsaco -t gfx90a:xnack+", &["nothing matches the target gfx90a:xnack+"]);
    shell.fails("hsaco kernels v5-gfx90a.hsaco --where 'vgpr_cuont>1'", &["did you mean vgpr_count"]);
    shell.fails("hsaco kernels v5-gfx90a.hsaco --where 'vgpr_count>1x'", &["1x is not a whole number"]);
    shell.fails("hsaco kernels v5-gfx90a.hsaco --sort wavs", &["did you mean waves?"]);
    assert_eq!(shell.ok("hsaco kernels v5-gfx90a.hsaco --top 1 --columns name,name --format csv"), "name\nreverse\n");
    let (table, remark) = shell.exits(0, "hsaco kernels v5-gfx90a.hsaco --where vgpr_spill_count");
    assert_eq!([table, remark], ["", "No kernel meets the condition.\n"]);
    for command in ["kernels", "show"] {
        assert!(shell.exits(0, &format!("hsaco {command} containers/rdc-offload.o")).1.starts_with("No kernels."));
    }
}

#[test]
fn a_target_in_a_condition_may_leave_features_out() {
    let shell = Shell::new();
    for (condition, targets) in [
        ("target==gfx90a", json!(["gfx90a:xnack-"])),
        ("target!=gfx90a", json!(["gfx906", "gfx1030"])),
        ("target==gfx90a:xnack+ || target==gfx906:xnack-", json!([])),
        ("target>=gfx90a", json!(["gfx90a:xnack-", "gfx1030"])),
    ] {
        let line =
            format!("hsaco kernels v4-gfx906.hsaco v5-gfx90a.hsaco v5-gfx1030.hsaco -k names --where '{condition}'");
        assert_eq!(shell.column(&line, "target"), targets, "{condition}");
    }
}

#[test]
fn a_condition_that_can_never_hold_is_refused() {
    let shell = Shell::new();
    for (condition, phrase) in [
        ("occupancy_limit==LDS", "none of hardware, workgroup, lds, vgpr, sgpr"),
        ("reqd_workgroup_size>64", "such as [64,1,1]"),
        ("vgpr_count>name", "name is not a number"),
        ("occupancy_step>3", "only be compared with null"),
        ("name==gath*", "no globs"),
        ("target==mi250", "not a processor"),
    ] {
        shell.fails(&format!("hsaco check v5-gfx90a.hsaco --deny '{condition}'"), &[phrase]);
    }
}

#[test]
fn cpp_names_are_selected_and_shown_either_way() {
    let shell = Shell::new();
    shell.ok("hsaco rename v4-gfx906.hsaco gather _Z5scaleIfEvPT_ -o cpp");
    for pattern in ["_Z5scaleIfEvPT_", "'void scale<float>(float*)'", "'scale<*'", "'scale<float>'"] {
        assert_eq!(
            shell.column(&format!("hsaco kernels cpp -C -k {pattern}"), "demangled"),
            json!(["void scale<float>(float*)"])
        );
    }
    assert!(shell.ok("hsaco kernels cpp").contains("  scale<float>(float*)\n"));
}

#[test]
fn names_stay_text_in_every_format() {
    let shell = Shell::new();
    shell.ok(r#"hsaco rename v4-gfx906.hsaco gather "$(printf '=1+1,"\033[2J\nx')" -o odd"#);
    assert_eq!(shell.column("hsaco kernels odd", "name")[1], "=1+1,\"\x1b[2J\nx");
    assert_eq!(
        shell.ok("hsaco kernels odd --columns name --format csv"),
        "name\nreverse\n\"'=1+1,\"\"\\u{1b}[2J\\nx\"\nnames\n"
    );
    for command in ["kernels odd", "show odd", "show odd --format asm", "metadata odd", "set odd .vgpr_count=9 -n"] {
        assert!(!shell.ok(&format!("hsaco {command}")).contains('\x1b'), "{command}");
    }
}

#[test]
fn rows_keep_the_order_of_the_input_on_any_number_of_threads() {
    let shell = Shell::new();
    shell.ok("mkdir many; for n in $(seq 100 199); do cp v4-gfx906.hsaco many/$n; done; ln -s 100 many/link");
    let expected: Value = (100..200).map(|number| format!("many/{number}")).collect();
    for jobs in [1, 7] {
        assert_eq!(shell.column(&format!("hsaco kernels many -k names -j {jobs}"), "file"), expected);
    }
}

#[test]
fn bad_files_are_named_and_the_rest_go_on() {
    let shell = Shell::new();
    let good = shell.read("v4-gfx906.hsaco");
    shell.write("cut", &good[..3000]);
    shell.write("text", "hello");
    shell.write("host", patched(&good, 18, &[62]));
    let (stdout, stderr) = shell.exits(2, "hsaco kernels cut text missing host v4-gfx906.hsaco --format json");
    assert_eq!(serde_json::from_str::<Value>(&stdout).unwrap().as_array().unwrap().len(), 3);
    for phrase in [
        "cut: the section header table runs past the end",
        "text: no GPU code",
        "missing: No such file",
        "host: no GPU code",
    ] {
        assert!(stderr.contains(phrase), "{phrase}: {stderr}");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let shell = Shell::new();
    let many = "v4-gfx906.hsaco ".repeat(100);
    assert_eq!(shell.exits(0, &format!("(hsaco show {many}; echo $? >&2) | head -c 1")).1, "0\n");
    for command in ["kernels", "show", "metadata", "ls"] {
        shell.fails(&format!("hsaco {command} v4-gfx906.hsaco > /dev/full"), &["No space left"]);
    }
}
