//! `check`.

use serde_json::json;

use crate::harness::Shell;

#[test]
fn exit_status_and_fields() {
    let shell = Shell::new();
    assert_eq!(
        shell.exits(0, "hsaco check containers/mixed.so"),
        ("".into(), "Checked 8 objects: 0 errors, 0 warnings, 0 notes.\n".into())
    );
    assert_eq!(shell.json("hsaco check v5-gfx90a.hsaco"), json!([]));
    assert!(shell.ok("hsaco check handwritten.hsaco").contains("warning missing-function"));

    let row = json!({
        "file": "stripped.hsaco", "object": 0, "kernel": null, "rule": "stripped", "severity": "error",
        "message": "the object has no .symtab, so the loader finds no kernels", "target": "gfx906", "member": null,
        "fixable": true, "choices": null,
    });
    assert_eq!(shell.exits(1, "hsaco check stripped.hsaco --format jsonl").0, format!("{row}\n"));
    assert!(
        shell.exits(1, "hsaco check mixed-versions.hsaco --format csv").0.contains(",0,lookup,note-dropped,error,")
    );
    assert!(shell.exits(1, "head -c 4000 v5-gfx90a.hsaco | hsaco check -").0.contains("error unreadable"));

    let (stdout, stderr) = shell.exits(2, "hsaco check src/kernels.cl stripped.hsaco");
    assert!(stdout.contains("error stripped") && stderr.contains("kernels.cl"), "{stdout}{stderr}");
}

#[test]
fn gpu_as_rocminfo_prints_it() {
    let shell = Shell::new();
    for gpu in ["gfx906", "GFX906", "'  Name:      amdgcn-amd-amdhsa--gfx906:sramecc+:xnack-  '", "gfx906,gfx1030"] {
        assert_eq!(shell.ok(&format!("hsaco check containers/mixed.so --gpu {gpu}")), "");
    }
    shell.fails("hsaco check containers/mixed.so --gpu radeon", &["radeon"]);
    shell.fails("hsaco check v6-gfx1100.hsaco --gpu amdgcn-amd-amdhsa--gfx11-generic", &["a family of GPUs"]);
    shell.fails("hsaco check containers/mixed.so --gpu gfx1030:xnack+", &["xnack"]);
    shell.fails("hsaco check containers/mixed.so --rocm new", &["such as 6.2"]);
    assert!(shell.exits(1, "hsaco check v6-gfx1100.hsaco --rocm 6.2").0.contains("needs ROCm 6.3"));
}

#[test]
fn each_bundle_is_judged_once_whatever_is_selected() {
    let shell = Shell::new();
    for (selection, count) in [("", 4), ("-t gfx906", 4), ("-k third", 4), ("-j1", 4), ("--object 3", 1)] {
        let (rows, _) =
            shell.exits(1, &format!("hsaco check containers/mixed.so --gpu gfx1010 --format jsonl {selection}"));
        assert_eq!(rows.lines().filter(|row| row.contains("gpu-no-code")).count(), count, "{selection}\n{rows}");
    }
}

#[test]
fn the_remedy_works() {
    let shell = Shell::new();
    let (advice, _) = shell.exits(1, "hsaco check containers/mixed.so --gpu gfx1031");
    shell.ok(&format!("{} containers/mixed.so -o new.so", advice.split('`').nth(1).unwrap()));
    shell.ok("hsaco check new.so --gpu gfx1031");
}

#[test]
fn deny_and_allow() {
    let shell = Shell::new();
    shell.ok("hsaco check v5-gfx90a.hsaco --deny 'vgpr_spill_count>0'");
    let deny = "hsaco check v5-gfx90a.hsaco --deny 'private_segment_fixed_size>0'";
    let row: serde_json::Value = shell.exits(1, &format!("{deny} --format jsonl")).0.parse().unwrap();
    assert_eq!([&row["rule"], &row["kernel"]], ["denied", "gather"]);
    assert_eq!(row["message"], "private_segment_fixed_size>0: private_segment_fixed_size is 164");
    shell.ok(&format!("{deny} -k reverse"));
    shell.fails("hsaco check v5-gfx90a.hsaco --deny 'spills>0'", &["no field spills"]);

    assert_eq!(shell.ok("hsaco check stripped.hsaco --allow stripped,unlinked"), "");
    shell.fails("hsaco check stripped.hsaco --allow striped", &["did you mean stripped?"]);
}

#[test]
fn repeats_are_folded() {
    let shell = Shell::new();
    let line = format!("hsaco check {} --deny name", "v5-gfx90a.hsaco ".repeat(400));
    let (table, summary) = shell.exits(1, &line);
    assert!(table.lines().count() == 7 && table.ends_with("  and 1,195 more\n"), "{table}");
    assert!(summary.contains("400 objects: 1,200 errors"), "{summary}");
    assert_eq!(shell.exits(1, &format!("{line} --all")).0.lines().count(), 1201);
}

#[test]
fn names_stay_text() {
    let shell = Shell::new();
    shell.ok("hsaco rename v5-gfx90a.hsaco gather \"$(printf 'a\\033[2Jb')\" --in-place");
    assert!(shell.exits(1, "hsaco check v5-gfx90a.hsaco --deny name").0.contains("a\\u{1b}[2Jb"));
}

#[test]
fn rules_are_listed_and_explained() {
    let shell = Shell::new();
    assert_eq!(
        shell.column("hsaco check --list-rules", "rule"),
        json!(hsaco::check::Rule::all().map(|it| it.name()).collect::<Vec<_>>())
    );
    assert!(shell.ok("hsaco check --explain stripped").contains("--strip-debug"));
    assert_eq!(shell.column("hsaco check --explain stripped", "rule"), json!(["stripped"]));
}

#[test]
fn host_wrappers() {
    let shell = Shell::new();
    let mut library = shell.read("containers/mixed.so");
    let wrapper = library.windows(4).position(|window| window == b"FPIH").unwrap();
    library[wrapper + 4] = 2;
    shell.write("damaged.so", library);
    assert!(shell.exits(1, "hsaco check damaged.so").0.contains("error host-wrapper"));
}

#[test]
fn an_ocloc_archive_needs_one_member_for_the_device() {
    let shell = Shell::new();
    for input in ["intel/devices.a", "intel/devices.a -t dg2", "intel/devices.a --object 1", "- < intel/devices.a"] {
        assert_eq!(shell.ok(&format!("hsaco check {input} --gpu tgllp,dg2")), "");
        let (rows, _) = shell.exits(1, &format!("hsaco check {input} --gpu pvc --format jsonl"));
        assert!(rows.lines().count() == 1 && rows.contains("the archive has no code for pvc"), "{rows}");
    }
}

#[test]
fn a_format_that_is_not_read_is_not_judged() {
    assert_eq!(Shell::new().exits(2, "hsaco check intel/patch-tokens.bin").0, "");
}

#[test]
fn a_gate_fails_even_if_its_reader_has_left() {
    let shell = Shell::new();
    shell.ok("hsaco kernels $(yes v5-gfx90a.hsaco | head -2000) --format jsonl > many.jsonl");
    let check = "check $(yes v5-gfx90a.hsaco | head -1000) --deny name";
    for line in [&format!("{check} --all"), &format!("{check} --format csv"), "diff many.jsonl v5-gfx90a.hsaco"] {
        assert_eq!(shell.exits(0, &format!("{{ hsaco {line}; echo $? >&2; }} | true")).1, "1\n", "{line}");
    }
}

#[test]
fn a_release_newer_than_the_table_is_said_to_be_so() {
    let shell = Shell::new();
    let says_so =
        |rocm| shell.exits(0, &format!("hsaco check v5-gfx90a.hsaco --rocm {rocm}")).1.contains("is newer than");
    assert_eq!(["7.14", "7.15", "10.0"].map(says_so), [false, true, true]);
}

#[test]
#[ignore = "needs LLVM"]
fn the_debug_file_of_a_code_object_is_passed_over() {
    let shell = Shell::new();
    shell.ok("mkdir usr && cp v5-gfx1030.hsaco usr && llvm-objcopy-22 --only-keep-debug v5-gfx1030.hsaco usr/k.debug");
    let before = shell.read("usr/k.debug");
    assert!(shell.exits(0, "hsaco check usr --gpu gfx1030").1.contains("Checked 1 object:"));
    assert_eq!(shell.column("hsaco ls usr --scan", "file"), json!(["usr/v5-gfx1030.hsaco"]));
    shell.ok("hsaco prune usr --strip-debug -i");
    assert_eq!(shell.read("usr/k.debug"), before);
    shell.fails("hsaco kernels usr/k.debug", &["as in a debug file"]);
}

#[test]
#[ignore = "needs LLVM"]
fn a_hidden_variable_is_not_exported() {
    let shell = Shell::new();
    for (visibility, is_exported) in [("hidden", false), ("protected", true)] {
        let variable = format!("__attribute__((visibility(\"{visibility}\"))) volatile global uint knob = 5;");
        shell.write("k.cl", variable + "kernel void k(global uint *out) { *out = knob; }");
        for link in ["", "-c"] {
            shell.ok(&format!(
                "clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -cl-std=CL2.0 {link} k.cl -o k"
            ));
            let rows = shell.json("hsaco symbols k");
            let knob = rows.as_array().unwrap().iter().find(|row| row["name"] == "knob").unwrap();
            assert_eq!(knob["is_exported"], is_exported, "{visibility} {link}");
        }
    }
}

#[test]
fn a_bundle_with_a_damaged_magic_is_not_searched_as_plain_data() {
    let shell = Shell::new();
    let mut bundle = shell.read("containers/plain.bundle");
    bundle[20] = b'?';
    shell.write("damaged", bundle);
    shell.exits(2, "hsaco check damaged --gpu gfx1030");
}
