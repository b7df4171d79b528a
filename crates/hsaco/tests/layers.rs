//! The shape of the crate: the order of its layers, and the map in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use hsaco_test_support::repository;

/// A layer may import itself and those of an earlier level.
const LEVELS: [&[&str]; 7] = [&["support"], &["object"], &["emit", "isa"], &["files"], &["rows"], &["ops"], &["api"]];

fn text_of(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

/// Each source file by its path from `src/`.
fn sources() -> BTreeMap<String, String> {
    let root = repository("crates/hsaco/src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let source = |path: &Path| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
        (name, std::fs::read_to_string(path).unwrap())
    };
    files.filter(|path| path.extension().is_some_and(|it| it == "rs")).map(|path| source(&path)).collect()
}

fn without_comments(source: &str) -> String {
    source.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The first name of a path, or of each path in a group such as `{Files, rows::{Cell, Row}}`.
fn heads(paths: &str) -> Vec<&str> {
    let mut starts = vec![0];
    let mut depth = 0;
    for (position, c) in paths.char_indices() {
        match c {
            '{' => depth += 1,
            '}' => depth -= 1,
            ',' if depth == 1 && !paths[position + 1..].trim_start().starts_with('}') => starts.push(position),
            _ => {}
        }
        if depth == 0 {
            break;
        }
    }
    starts.into_iter().filter_map(|start| words(&paths[start..]).next()).collect()
}

/// The layer behind each name at the root of the crate.
fn root_names(lib: &str) -> BTreeMap<String, &'static str> {
    let layers = LEVELS.concat();
    let mut names: BTreeMap<_, _> = layers.iter().map(|&layer| (layer.to_owned(), layer)).collect();
    for statement in without_comments(lib).split(';').filter_map(|it| it.split_once("use ")) {
        let mut path = words(statement.1);
        let first = path.next().unwrap();
        // What another crate gives lies below them all.
        let layer = layers.iter().find(|&&layer| layer == first).unwrap_or(&layers[0]);
        for name in path {
            names.entry(name.into()).or_insert(layer);
        }
    }
    // An exported macro lands at the root without a line there.
    names.insert("schema".into(), "rows");
    names
}

/// Each use of a later layer, as `FILE: NAME`.
fn violations(sources: &BTreeMap<String, String>) -> BTreeSet<String> {
    let names = root_names(&sources["lib.rs"]);
    let level = |layer: &str| LEVELS.iter().position(|level| level.contains(&layer)).expect(layer);
    let api = &sources["api/files.rs"];
    let verbs: Vec<_> = api.split("pub fn ").skip(1).filter_map(|rest| words(rest).next()).collect();
    let mut found = BTreeSet::new();
    for (file, source) in sources {
        let Some((own, _)) = file.split_once('/') else { continue };
        let source = without_comments(source);
        let depth = file.split('/').count() - usize::from(file.ends_with("/mod.rs"));
        // A module of tests lies one deeper, so this many steps may also stop short of the root.
        let to_root = "super::".repeat(depth);
        let product = source.split("#[cfg(test)]").next().unwrap();
        for name in source.split("crate::").skip(1).chain(product.split(&to_root).skip(1)).flat_map(heads) {
            let is_allowed = |&layer: &&str| layer == own || level(layer) < level(own);
            if !names.get(name).is_some_and(is_allowed) {
                found.insert(format!("{file}: {name}"));
            }
        }
        // A method needs no import.
        let calls = verbs.iter().filter(|verb| own != "api" && source.contains(&format!("files.{verb}(")));
        found.extend(calls.map(|verb| format!("{file}: {verb}")));
    }
    found
}

#[test]
fn a_layer_uses_only_those_before_it() {
    assert_eq!(violations(&sources()), BTreeSet::new());
}

#[test]
fn a_planted_import_is_found() {
    let planted = [
        ("support/planted.rs", "use crate::object::Kernel;", "object"),
        ("object/planted.rs", "use crate::{Error, Files};", "Files"),
        ("object/planted.rs", "fn f() { crate::check::gpu(\"\"); }", "check"),
        ("isa/planted.rs", "use crate::emit::Module;", "emit"),
        ("files/deep/mod.rs", "use super::super::{rows::{Cell, Row}};", "rows"),
        ("rows/planted.rs", "fn f(files: &Files) { files.verdicts(checks); }", "verdicts"),
    ];
    for (file, source, name) in planted {
        let mut sources = sources();
        sources.insert(file.into(), source.into());
        assert!(violations(&sources).contains(&format!("{file}: {name}")), "{source}");
    }
}

#[test]
fn the_main_types_have_few_homes_and_the_crate_few_back_doors() {
    let sources = sources();
    for name in ["Files", "Object"] {
        let is_impl = |line: &str| line.starts_with("impl") && words(line).find(|it| it.len() > 4) == Some(name);
        let homes: Vec<_> = sources.iter().filter(|(_, source)| source.lines().any(is_impl)).map(|it| it.0).collect();
        assert!((1..=3).contains(&homes.len()), "{name}: {homes:?}");
    }
    assert!(sources.values().map(|source| source.matches("#[doc(hidden)]").count()).sum::<usize>() <= 5);
}

#[test]
fn the_map_has_every_folder_and_names_only_what_exists() {
    let page = text_of("docs/architecture.md");
    let map = page.split("\n## ").find(|section| section.starts_with("The library\n")).unwrap();
    let mut mapped = BTreeSet::new();
    for row in map.lines().filter_map(|line| line.strip_prefix("| `")) {
        let (layer, rest) = row.split_once('`').unwrap();
        let parts = rest.rsplit(" | ").next().unwrap().split('`').skip(1).step_by(2);
        mapped.extend(parts.map(|part| format!("{layer}{part}")).chain([layer.into()]));
    }
    for path in &mapped {
        assert!(repository("crates/hsaco/src").join(path).exists(), "{path}");
    }
    for file in sources().keys() {
        for (end, _) in file.match_indices('/').take(2) {
            assert!(mapped.contains(&file[..=end]), "{}", &file[..=end]);
        }
    }
}

/// The catalogue of rules is the manual's text, `isa/llvm` runs LLVM, and the report's page offers commands to copy.
#[test]
fn no_message_names_a_flag_of_the_command() {
    let manual = text_of("docs/commands.md");
    let flags: BTreeSet<_> =
        manual.split_whitespace().filter(|word| word.starts_with("--") && word.len() > 2).collect();
    let is_exempt = |file: &str| ["object/rules/", "isa/llvm/", "ops/report/"].iter().any(|it| file.starts_with(it));
    for (file, source) in sources().iter().filter(|(file, _)| !is_exempt(file)) {
        // Other programs have flags too, and a schema names its command.
        let is_ours = |line: &&str| !["ocloc", "clang", "pub const "].iter().any(|word| line.contains(word));
        for line in without_comments(source).lines().filter(is_ours) {
            let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '-');
            assert!(!words.any(|word| flags.contains(word)), "{file}: {line}");
        }
    }
}
