//! The manual of the last release against today's command. `scripts/record-release` took the examples from it.

use hsaco_test_support::repository;
use serde_json::Value;

use super::desk::{Desk, is_live};
use super::text_of;
use crate::harness::Shell;

/// The fields of JSON that hold sentences for people.
const PROSE: [&str; 5] = ["message", "contents", "reason", "problem", "fix"];

/// A `##` heading, and the lines below it.
struct Section {
    name: String,
    lines: Vec<String>,
}

/// The sections of a recorded file, except those that the changelog lists as broken.
fn sections(file: &str) -> Vec<Section> {
    let folders = std::fs::read_dir(repository("tests/released")).unwrap().map(Result::unwrap);
    let releases: Vec<_> = folders.filter(|folder| folder.path().join("manual").exists()).collect();
    assert_eq!(releases.len(), 1, "only the last release has a manual");
    let release = releases[0].file_name().into_string().unwrap();

    let mut sections = Vec::new();
    for line in text_of(&format!("tests/released/{release}/manual/{file}")).lines() {
        match line.strip_prefix("## ") {
            Some(name) => sections.push(Section { name: name.into(), lines: Vec::new() }),
            None => sections.last_mut().unwrap().lines.push(line.into()),
        }
    }
    let changelog = text_of("CHANGELOG.md");
    sections.retain(|section| !changelog.contains(&format!("<!-- breaks {release} {} -->", section.name)));
    assert!(!sections.is_empty());
    sections
}

fn run_commands(live: bool) {
    // A pipe hides the status of all but its last command.
    const NOTE_ERRORS: &str =
        r#"hsaco() { command hsaco "$@"; status=$?; [ $status != 2 ] || touch hsaco-failed; return $status; }"#;
    for Section { name, lines } in sections("commands.txt") {
        if lines.iter().any(|line| is_live(line)) != live {
            continue;
        }
        let mut desk = Desk::new();
        for line in &lines {
            let (expected, command) = line.split_once(' ').unwrap();
            let (status, output) = desk.run(&format!("{NOTE_ERRORS}\n{command}"));
            let has_failed = desk.run("rm hsaco-failed").0 == 0;
            let context = format!("{name}\n$ {command}\n{output}");
            assert_eq!(status.to_string(), expected, "{context}");
            assert_eq!(has_failed, status == 2, "{context}");
            // An unknown option has the same status as a refusal.
            assert!(!has_failed || !output.contains("--help"), "{context}");
        }
    }
}

#[test]
fn commands_end_with_the_same_status() {
    run_commands(false);
}

#[test]
#[ignore = "needs LLVM and the real files"]
fn commands_on_real_files_end_with_the_same_status() {
    run_commands(true);
}

/// Whether `new` has every field of `old`, with the same value. It may have more fields, and other sentences.
fn keeps(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old.iter().all(|(key, old)| match new.get(key) {
            Some(new) if PROSE.contains(&key.as_str()) => old.is_string() == new.is_string(),
            Some(new) => keeps(old, new),
            None => false,
        }),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| keeps(old, new))
        }
        _ => old == new,
    }
}

#[test]
fn rows_keep_their_fields_and_values() {
    let shell = Shell::new();
    shell.ok(&format!("cp -R '{}' .", repository("tests/released/inputs").display()));
    // A `uri` holds the absolute path.
    let folder = shell.ok("pwd -P");
    let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    for Section { name: command, lines } in sections("rows.txt") {
        let (header, old_rows) = lines.split_first().unwrap();
        assert!(!old_rows.is_empty(), "{command} has no rows");
        let print = |format| shell.ok(&format!("{command} --format {format} || [ $? = 1 ]")).replace(folder.trim(), "");

        let rows: Vec<_> = print("jsonl").lines().map(parse).collect();
        assert_eq!(parse(&print("json")).as_array(), Some(&rows), "{command}");
        for old in old_rows.iter().map(|row| parse(row)) {
            assert!(rows.iter().any(|new| keeps(&old, new)), "{command} no longer prints {old}");
        }

        let old_columns: Vec<_> = header.split(',').collect();
        let csv = print("csv");
        let columns = csv.lines().next().unwrap().split(',');
        let kept: Vec<_> = columns.filter(|name| old_columns.contains(name)).collect();
        assert_eq!(kept, old_columns, "{command} --format csv");
    }
}
