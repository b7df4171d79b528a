//! Every rule, on an object where it fires and on one where it does not.

mod bundles;
mod container_verdicts;
mod damage;
mod descriptors;
mod diff;
mod layout;
mod metadata;
mod platform;
mod producers;
mod releases;
mod symbols;
mod verdicts;

use std::collections::HashSet;
use std::path::Path;

use hsaco::check::{Checks, Finding, Release, Rule, Severity};
use hsaco::{ErrorKind, Files};
use hsaco_test_support::{read, real, repository, testdata};

fn object(name: &str) -> Vec<u8> {
    read(testdata(name))
}

/// The object that most tests damage.
fn sound() -> Vec<u8> {
    object("v5-gfx90a.hsaco")
}

fn findings(bytes: &[u8], checks: &Checks) -> Vec<Finding> {
    let mut all = Vec::new();
    let result = Files::from_bytes(bytes.to_vec()).walk_findings(checks, |found| {
        all.push(found.finding);
        Ok(())
    });
    if let Err(error) = result {
        // The run as a whole fails if there is no machine code to check, as in a bundle of bitcode.
        assert!(error.kind() == ErrorKind::Unsupported && error.file().is_none(), "{error}");
    }
    all
}

/// The rules that give errors, under a release of ROCm or under none in particular.
fn errors(bytes: &[u8], rocm: Option<&str>) -> Vec<&'static str> {
    let checks = Checks::new().rocm(rocm.map(|release| release.parse::<Release>().unwrap()));
    findings(bytes, &checks).iter().filter(|it| it.severity == Severity::Error).map(|it| it.rule).collect()
}

fn rules(bytes: &[u8]) -> Vec<&'static str> {
    findings(bytes, &Checks::new()).into_iter().map(|finding| finding.rule).collect()
}

/// The rule is silent on `good`, and on `bad` says `phrase`.
#[track_caller]
fn tells_apart(rule: &str, good: &[u8], bad: &[u8], phrase: &str) {
    let [good, bad] = [good, bad].map(|bytes| findings(bytes, &Checks::new()));
    assert!(good.iter().all(|finding| finding.rule != rule), "{rule} fires on the good object: {good:#?}");
    assert!(bad.iter().any(|it| it.rule == rule && it.message.contains(phrase)), "no {rule}, {phrase:?}: {bad:#?}");
}

#[track_caller]
fn fires(rule: &str, bad: &[u8], phrase: &str) {
    tells_apart(rule, &sound(), bad, phrase);
}

#[test]
fn compiler_output_has_no_findings() {
    let objects = ["v4-gfx906", "v5-gfx90a", "v5-gfx1030", "v6-gfx1100", "v6-gfx12-generic", "two-notes"];
    let containers = ["mixed.so", "objects.a", "compressed-v3.co", "rdc-offload.o", "rdc-sections.o", "windows.dll"];
    let names = objects.map(|name| format!("{name}.hsaco")).into_iter();
    for name in names.chain(containers.map(|name| format!("containers/{name}"))) {
        assert_eq!(rules(&object(&name)), [""; 0], "{name}");
    }
    for name in ["v2-gfx803.hsaco", "v3-gfx900.hsaco"] {
        assert_eq!(rules(&object(name)), ["old-version"], "{name}");
    }
}

fn files_below(folder: &Path, each: &mut impl FnMut(&Path)) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() { files_below(&path, each) } else { each(&path) }
    }
}

#[test]
fn every_rule_is_named_by_a_test() {
    let mut sources = String::new();
    for folder in ["crates/hsaco/tests", "tests/cli"] {
        files_below(&repository(folder), &mut |path| sources += &String::from_utf8_lossy(&read(path)));
    }
    // In quotes, by itself or after its severity.
    let is_named = |name: &str| {
        ["", "error ", "warning ", "note "].iter().any(|severity| {
            sources.contains(&format!("\"{severity}{name}\""))
                || (!severity.is_empty() && sources.contains(&format!("\"{severity}{name} ")))
        })
    };
    let untested: Vec<_> = Rule::all().map(Rule::name).filter(|name| !is_named(name)).collect();
    assert_eq!(untested, [""; 0]);
}

#[test]
fn rules_have_distinct_names_and_whole_sentences() {
    let mut names = HashSet::new();
    for rule in Rule::all() {
        assert!(names.insert(rule.name()), "{rule:?}");
        assert!(rule.name().bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')), "{rule:?}");
        assert!(rule.problem().ends_with('.') && rule.fix().ends_with('.'), "{rule:?}");
    }
}

#[test]
#[ignore = "needs the real files"]
fn shipped_files_have_no_errors() {
    let mut complaints = Vec::new();
    let mut check = |path: &Path| {
        if path.extension().is_some_and(|extension| ["co", "hsaco", "so"].iter().any(|it| extension == *it)) {
            match hsaco::open(path).unwrap().check(&Checks::new()) {
                Ok(found) => {
                    complaints.extend(found.into_iter().map(|it| it.finding).filter(|it| it.severity > Severity::Note))
                }
                Err(error) => assert!(error.to_string().contains("no GPU code"), "{}: {error}", path.display()),
            }
        }
    };
    ["aiter", "jax"].into_iter().for_each(|folder| files_below(&real(folder), &mut check));
    ["librocrand.so", "librocsparse.so"].into_iter().for_each(|name| check(&real(name)));
    // AITER's pa_a16w8_b16.co claims 96 SGPRs and allocates 80.
    let complaints: Vec<_> = complaints.iter().map(|finding| (finding.rule, finding.severity)).collect();
    assert_eq!(complaints, [("sgpr-count", Severity::Warning)]);
}
