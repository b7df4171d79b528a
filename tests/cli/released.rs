//! What each release in `tests/released/` accepted and wrote still works. `scripts/record-release` made those folders.

use std::collections::BTreeSet;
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

/// For each release, a shell in a copy of its folder.
fn releases() -> impl Iterator<Item = Shell> {
    files_in(repository("tests/released")).into_iter().map(|release| {
        let shell = Shell::new();
        shell.ok(&format!("cp -R '{}'/. .", release.display()));
        shell
    })
}

fn lines(path: PathBuf) -> Vec<String> {
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(!text.is_empty(), "{} is empty", path.display());
    text.lines().map(str::to_owned).collect()
}

/// The output of a line that may find something, but must do its work.
fn output(shell: &Shell, line: &str) -> String {
    shell.ok(&format!("{line} || [ $? = 1 ]"))
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn commands_options_and_values_are_accepted() {
    for shell in releases() {
        // Words are parsed from the left, so `--help` is only reached if those before it are known.
        shell.exits(2, "hsaco ls --no-such-option --help");
        shell.exits(2, "hsaco ls --format no-such-value --help");
        for words in lines(shell.path("options.txt")) {
            shell.ok(&format!("hsaco {words} --help"));
        }
    }
}

#[test]
fn short_options_keep_their_meaning() {
    for shell in releases() {
        for line in lines(shell.path("short-options.txt")) {
            let [command, short, long] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
            // To repeat a switch or to leave out a value is an error, whose message gives the option's long name.
            let complaint = |option| shell.exits(2, &format!("hsaco {command} {option} {option}")).1;
            assert_eq!(complaint(short), complaint(long), "{line}");
        }
    }
}

#[test]
fn command_lines_end_with_the_same_status() {
    for shell in releases() {
        for line in lines(shell.path("statuses.txt")) {
            let (status, line) = line.split_once(' ').unwrap();
            shell.exits(status.parse().unwrap(), line);
        }
    }
}

#[test]
fn rules_keep_their_names() {
    for shell in releases() {
        for rule in lines(shell.path("rules.txt")) {
            shell.ok(&format!("hsaco check --explain {rule} && hsaco check inputs/v5-gfx90a.hsaco --allow {rule}"));
        }
    }
}

/// Every field within a value, as `[].args[].size` and, unless it is null, also as `[].args[].size: integer`.
fn fields(path: &str, value: &Value) -> BTreeSet<String> {
    let (kind, mut found) = match value {
        Value::Null => return [path.to_owned()].into(),
        Value::Bool(_) => ("boolean", BTreeSet::new()),
        Value::Number(number) => (if number.is_f64() { "float" } else { "integer" }, BTreeSet::new()),
        Value::String(_) => ("string", BTreeSet::new()),
        Value::Array(items) => ("array", items.iter().flat_map(|item| fields(&format!("{path}[]"), item)).collect()),
        Value::Object(map) => ("object", map.iter().flat_map(|(key, v)| fields(&format!("{path}.{key}"), v)).collect()),
    };
    found.extend([path.to_owned(), format!("{path}: {kind}")]);
    found
}

#[test]
fn fields_keep_their_names_types_and_order() {
    for shell in releases() {
        for file in files_in(shell.path("rows")) {
            let [line, header, rows @ ..] = &lines(file)[..] else { panic!("no command line and header") };
            assert!(!rows.is_empty(), "{line} has no rows");
            let old = fields("", &rows.iter().map(|row| parse(row)).collect());
            let print = |format| output(&shell, &format!("{line} --format {format}"));
            for new in [parse(&print("json")), print("jsonl").lines().map(parse).collect()] {
                let lost = &old - &fields("", &new);
                assert!(lost.is_empty(), "{line} no longer prints {lost:?}");
            }
            let old: Vec<_> = header.split(',').collect();
            let csv = print("csv");
            let kept: Vec<_> = csv.lines().next().unwrap().split(',').filter(|name| old.contains(name)).collect();
            assert_eq!(kept, old, "{line} --format csv");
        }
    }
}

#[test]
fn a_dump_changes_nothing_in_its_own_object() {
    for shell in releases() {
        for dump in files_in(shell.path("dumps")) {
            let input = format!("inputs/{}", dump.file_stem().unwrap().display());
            shell.ok(&format!("hsaco apply {input} '{}' -o applied && cmp applied {input}", dump.display()));
        }
    }
}

#[test]
fn a_dump_takes_back_an_edit() {
    for shell in releases() {
        shell.ok("hsaco set inputs/v5-gfx90a.hsaco -k gather '.args[0].name=other' -o edited");
        assert_ne!(shell.json("hsaco metadata edited"), shell.json("hsaco metadata inputs/v5-gfx90a.hsaco"));
        for format in ["yaml", "json", "msgpack"] {
            shell.ok(&format!("hsaco apply edited dumps/v5-gfx90a.hsaco.{format} -o restored"));
            assert_eq!(shell.json("hsaco metadata restored"), shell.json("hsaco metadata inputs/v5-gfx90a.hsaco"));
        }
    }
}

#[test]
fn a_baseline_matches_its_build_and_catches_a_rise() {
    for shell in releases() {
        shell.ok("mkdir same worse && cp inputs/v5-gfx90a.hsaco inputs/v5-gfx1030.hsaco same");
        shell.ok("cp inputs/much-lds.hsaco inputs/v5-gfx1030.hsaco worse");
        for baseline in ["baseline.json", "baseline.jsonl"] {
            for row in output(&shell, &format!("hsaco diff {baseline} same --format jsonl")).lines().map(parse) {
                // Occupancy is worked out, not read, so a release may correct it. A newer field is no difference.
                let is_occupancy = row["field"].as_str().is_some_and(|field| field.starts_with("occupancy"));
                assert!(is_occupancy, "{baseline}: {row}");
            }
            let gate = "--fail-on-increase vgpr_count,group_segment_fixed_size";
            shell.ok(&format!("hsaco diff {baseline} same {gate}"));
            shell.exits(1, &format!("hsaco diff {baseline} worse {gate}"));
        }
    }
}

#[test]
fn an_edited_library_can_be_read_edited_again_and_loaded() {
    let hip = Hip::default();
    for shell in releases() {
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
}
