//! What users stored with each release in `tests/released/` still opens. `docs/released.rs` runs the last manual.

use std::path::PathBuf;

use hsaco_test_support::hip::Hip;
use hsaco_test_support::repository;
use serde_json::{Value, json};

use crate::harness::Shell;

fn files_in(folder: PathBuf) -> Vec<PathBuf> {
    let files: Vec<_> = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty(), "{} is empty", folder.display());
    files
}

/// A shell in a copy of what a release stored, with the inputs that it had.
fn stored_by(release: &str) -> Shell {
    let shell = Shell::new();
    let released = repository("tests/released");
    shell.ok(&format!("cp -R '{0}/inputs' '{0}/{release}'/* .", released.display()));
    shell
}

/// The output of a line that may find something, but must do its work.
fn output(shell: &Shell, line: &str) -> String {
    shell.ok(&format!("{line} || [ $? = 1 ]"))
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_dump_changes_nothing_in_its_own_object() {
    let shell = stored_by("a02c2d0");
    for dump in files_in(shell.path("dumps")) {
        let input = format!("inputs/{}", dump.file_stem().unwrap().display());
        shell.ok(&format!("hsaco apply {input} '{}' -o applied && cmp applied {input}", dump.display()));
    }
}

#[test]
fn a_dump_takes_back_an_edit() {
    let shell = stored_by("a02c2d0");
    shell.ok("hsaco set inputs/v5-gfx90a.hsaco -k gather '.args[0].name=other' -o edited");
    assert_ne!(shell.json("hsaco metadata edited"), shell.json("hsaco metadata inputs/v5-gfx90a.hsaco"));
    for format in ["yaml", "json", "msgpack"] {
        shell.ok(&format!("hsaco apply edited dumps/v5-gfx90a.hsaco.{format} -o restored"));
        assert_eq!(shell.json("hsaco metadata restored"), shell.json("hsaco metadata inputs/v5-gfx90a.hsaco"));
    }
}

/// `options` are those that the baseline was saved with, as `diff` spells them.
fn expect_match_and_rise(shell: &Shell, baseline: &str, options: &str) {
    shell.ok("mkdir -p same worse && cp inputs/v5-gfx90a.hsaco inputs/v5-gfx1030.hsaco same");
    shell.ok("cp inputs/much-lds.hsaco inputs/v5-gfx1030.hsaco worse");
    shell.ok(&format!("hsaco diff {baseline} same {options}"));
    let gate = "--fail-on-increase vgpr_count,group_segment_fixed_size --fail-on-decrease occupancy";
    shell.ok(&format!("hsaco diff {baseline} same {options} {gate}"));
    shell.exits(1, &format!("hsaco diff {baseline} worse {options} {gate}"));
}

/// The fields that `hsaco diff` finds changed.
fn changed_fields(shell: &Shell, arguments: &str) -> Vec<Value> {
    let rows = output(shell, &format!("hsaco diff {arguments} --format jsonl"));
    rows.lines().map(|row| parse(row)["field"].clone()).collect()
}

#[test]
fn a_baseline_matches_its_build_and_catches_a_rise() {
    let shell = stored_by("a02c2d0");
    for baseline in ["baseline.json", "baseline.jsonl"] {
        expect_match_and_rise(&shell, baseline, "");
    }
}

#[test]
fn a_corrected_formula_is_no_change_of_the_kernel() {
    for (release, baseline) in [("a02c2d0", "baseline.jsonl"), ("b868db8", "baselines/hashed.jsonl")] {
        let shell = stored_by(release);
        let rows = String::from_utf8(shell.read(baseline)).unwrap();
        let mut row =
            rows.lines().map(parse).find(|row| row["target"] == "gfx1030" && row["name"] == "reverse").unwrap();
        // What clang 23 prints for 6,145 bytes, as these releases do. Clang 24 prints 9.
        row["group_segment_fixed_size"] = json!(6145);
        row["occupancy"] = json!(10);
        row["occupancy_limit"] = json!("lds");
        shell.write("saved", row.to_string());
        let build = |values: &str| shell.ok(&format!("hsaco set inputs/v5-gfx1030.hsaco -k reverse {values} -o new"));
        let gate = "hsaco diff saved new -k reverse --fail-on-decrease occupancy";

        build(".group_segment_fixed_size=6145");
        assert_eq!(shell.column("hsaco kernels new -k reverse", "occupancy"), json!([9]));
        assert!(shell.exits(0, "hsaco diff saved new -k reverse").1.contains("worked out again"));
        build(".group_segment_fixed_size=6200 .sgpr_count=20");
        shell.ok(gate);
        build(".group_segment_fixed_size=8192");
        shell.exits(1, gate);
    }
}

#[test]
fn a_baseline_keeps_its_launch() {
    let shell = stored_by("b868db8");
    for baseline in ["baselines/launched.json", "baselines/launched.jsonl"] {
        expect_match_and_rise(&shell, baseline, "--dynamic-lds 20K --workgroup-size 64");
        let fields = changed_fields(&shell, &format!("{baseline} same --dynamic-lds 24K --workgroup-size 64"));
        assert!(fields.contains(&json!("dynamic_lds")), "{baseline}: {fields:?}");
    }
}

#[test]
fn a_baseline_keeps_its_code_hashes() {
    let shell = stored_by("b868db8");
    // One bit of the first instruction of `reverse`.
    let mut object = shell.read("inputs/v5-gfx90a.hsaco");
    let elf = goblin::elf::Elf::parse(&object).unwrap();
    let text = elf.section_headers.iter().find(|section| section.is_executable()).unwrap().sh_offset;
    object[text as usize] ^= 1;
    shell.ok("mkdir other && cp inputs/v5-gfx1030.hsaco other");
    shell.write("other/v5-gfx90a.hsaco", object);
    for baseline in ["baselines/hashed.json", "baselines/hashed.jsonl"] {
        expect_match_and_rise(&shell, baseline, "--code");
        let fields = changed_fields(&shell, &format!("{baseline} other --code"));
        assert_eq!(fields.iter().filter(|field| *field == "code_hash").count(), 1, "{baseline}: {fields:?}");
    }
}

#[test]
fn an_edited_library_can_be_read_edited_again_and_loaded() {
    let hip = Hip::default();
    let shell = stored_by("a02c2d0");
    let kernels = hip.load(&shell.path("inputs/library.so")).kernels;
    for (library, objects) in [("grown.so", 4), ("pruned.so", 2)] {
        let argument = |file: &str, kernel: &str| {
            shell.json(&format!("hsaco show {file} -t gfx906 -k {kernel}"))[0]["args"][0]["name"].clone()
        };
        assert_eq!(shell.column(&format!("hsaco ls {library}"), "kernel_count"), json!(vec![1; objects]));
        assert_eq!(argument(library, "first"), "x".repeat(5000));

        let longer = "y".repeat(9000);
        shell.ok(&format!("hsaco set {library} -k second '.args[0].name={longer}' -o again.so"));
        shell.ok("hsaco prune again.so --keep gfx906 --in-place && hsaco check again.so");
        assert_eq!(argument("again.so", "first"), "x".repeat(5000));
        assert_eq!(argument("again.so", "second"), longer);

        let registered = hip.load(&shell.path("again.so"));
        assert_eq!(registered.kernels, kernels);
        assert_eq!(registered.bundles.len(), 2);
        for bundle in registered.bundles {
            shell.write("registered.co", bundle);
            assert_eq!(shell.column("hsaco ls registered.co", "target"), json!(["gfx906"]));
        }
    }
}
