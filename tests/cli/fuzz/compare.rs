//! `fuzz --compare`. Our own `kernels`, behind a filter, stands in for a parser with a bug.

use serde_json::{Value, json};

use super::{expect_one_each, findings, text};
use crate::harness::Shell;

const SEARCH: &str = "hsaco fuzz -o found --compare --code-object-version 5";
const READ: &str = "hsaco kernels $1 --format json --columns name,target,wavefront_size,sgpr_count";

fn with_parser(script: &str) -> Shell {
    let shell = Shell::new();
    shell.write("parser", script);
    shell
}

#[test]
fn right_answers_give_no_finding_in_any_order() {
    let shell = with_parser(&format!("{READ} | sort -r | sed 's/^{{/{{\"vgprs\":1,/'"));
    let (_, stderr) = shell.exits(0, &format!("{SEARCH} v5-gfx90a.hsaco --count 32 -- sh parser {{}}"));
    assert!(stderr.ends_with("their true value is unknown: vgprs\n"), "{stderr}");
}

#[test]
fn a_wrong_value_is_reduced_to_one_kernel_of_a_valid_object() {
    let shell = with_parser(&format!("{READ} | sed 's/\"wavefront_size\":32/\"wavefront_size\":64/'"));
    shell.exits(1, &format!("{SEARCH} -t gfx1100 --kernels 6 --count 2 -- sh parser {{}}"));
    let found = findings(&shell, "found");
    expect_one_each(&found, &[("wrong", "wavefront_size is 64, not 32")]);
    assert_eq!((&found[0]["field"], &found[0]["traits"]), (&json!("wavefront_size"), &json!([])));
    let file = format!("found/{}", text(&found[0], "file"));
    shell.ok(&format!("hsaco check {file}"));
    assert_eq!(shell.column(&format!("hsaco kernels {file}"), "wavefront_size"), json!([32]));
    shell.exits(1, &format!("hsaco fuzz {file} -o again --compare --count 0 -- sh parser {{}}"));
}

#[test]
fn two_bugs_in_one_field_are_told_apart_by_their_traits() {
    let is_hit = "grep -q -e '\\.debug_line' -e '\\.init_array' $1";
    let shell = with_parser(&format!("if {is_hit}; then {READ} | sed 's/\"sgpr_count\":/&1/'; else {READ}; fi"));
    shell.exits(1, &format!("{SEARCH} --wrap bare --kernels 1 --count 96 -- sh parser {{}}"));
    let found = findings(&shell, "found");
    expect_one_each(&found, &[("wrong", "needs debug-info"), ("wrong", "needs init-arrays")]);
    assert!(found.iter().all(|finding| finding["field"] == "sgpr_count"));
}

#[test]
fn kernels_must_be_there_once_and_valid_files_must_be_read() {
    for (script, outcome, cause) in [
        (format!("{READ} | sed 2d"), "wrong", "is missing"),
        (format!("{READ} | sed 2p"), "wrong", "one too many"),
        (format!("{READ} | tr '\"' \"'\""), "wrong", "no JSON object"),
        (format!("grep -q gather $1 && echo too hard >&2 && exit 1; {READ}"), "refusal", "too hard"),
    ] {
        let shell = with_parser(&script);
        shell.exits(1, &format!("{SEARCH} v5-gfx90a.hsaco --count 0 -- sh parser {{}}"));
        let found = findings(&shell, "found");
        expect_one_each(&found, &[(outcome, cause)]);
        let names = shell.column(&format!("hsaco kernels found/{}", text(&found[0], "file")), "name");
        assert_eq!(names.as_array().unwrap().len(), 1, "{cause}");
    }
}

#[test]
#[ignore = "needs clang 22 with its address sanitizer, zstd, zlib and Python"]
fn a_short_search_exposes_bugs_of_an_independent_loader() {
    let shell = Shell::new();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/loader");
    shell.ok(&format!("cp -r '{folder}' loader && loader/build.sh"));
    let options = "--compare --count 48 $(cat loader/claims.txt)";
    shell.ok(&format!("PLANTED= hsaco fuzz -o clean {options} -- loader/loader {{}}"));
    let counts: Value = serde_json::from_str(
        &shell.ok(&format!("ASAN_OPTIONS=symbolize=0 loader/count_found.py hsaco loader/loader found {options}")),
    )
    .unwrap();
    assert!(counts["wrong"].as_u64() >= Some(5), "{counts}");
}
