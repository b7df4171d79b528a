//! The crate's modules form layers: none imports one that imports it, however indirectly.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The names from the crate's root down.
type Module = Vec<String>;

fn collect(folder: &Path, parent: &Module, sources: &mut BTreeMap<Module, String>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module =
            if ["lib", "mod"].contains(&name) { parent.clone() } else { [parent, &[name.into()][..]].concat() };
        if path.is_dir() {
            collect(&path, &module, sources);
        } else {
            sources.insert(module, std::fs::read_to_string(&path).unwrap());
        }
    }
}

/// The paths that code names from `crate` or `super`, with the first group in braces spread out.
fn paths(source: &str) -> Vec<String> {
    let code: String = source.lines().flat_map(|line| line.split("//").next()).collect();
    let is_in_path = |c: char| c.is_alphanumeric() || "_:".contains(c);
    let starts = code.match_indices("crate::").chain(code.match_indices("super::")).map(|(start, _)| start);
    let spread = |start: usize| {
        let (path, rest) = code[start..].split_at(code[start..].find(|c| !is_in_path(c)).unwrap());
        let group =
            rest.strip_prefix('{').filter(|_| path.ends_with("::")).map_or("", |it| it.split(';').next().unwrap());
        group.split(',').map(move |item| format!("{path}{}", item.trim_matches([' ', '}'])))
    };
    starts.filter(|&start| !code[..start].ends_with("::")).flat_map(spread).collect()
}

/// The modules that are in a circle, or import one that is. A module counts as importing its children.
fn entangled(sources: &BTreeMap<Module, String>) -> Vec<String> {
    let resolve = |from: &Module, path: &str| {
        let mut module = from.clone();
        for name in path.split("::") {
            match name {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                name => module.push(name.into()),
            }
        }
        (0..=module.len()).rev().map(|length| module[..length].to_vec()).find(|it| sources.contains_key(it)).unwrap()
    };
    let imports = |module: &Module| -> BTreeSet<Module> {
        let children = sources.keys().filter(|other| other.starts_with(module)).cloned();
        let named = paths(&sources[module]).into_iter().map(|path| resolve(module, &path));
        named.chain(children).filter(|other| other != module).collect()
    };
    let mut left: BTreeMap<_, _> = sources.keys().map(|module| (module, imports(module))).collect();
    while let Some((&lowest, _)) = left.iter().find(|(_, imports)| imports.iter().all(|it| !left.contains_key(it))) {
        left.remove(lowest);
    }
    left.keys().map(|module| module.join("::")).collect()
}

#[test]
fn imports_never_go_in_circles() {
    let mut sources = BTreeMap::new();
    collect(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Module::new(), &mut sources);
    assert_eq!(entangled(&sources), [""; 0]);

    let archive = sources.get_mut(&vec!["formats".into(), "archive".into()]).unwrap();
    archive.push_str("use crate::{error, scan};");
    assert!(entangled(&sources).contains(&"scan".into()), "a circle must be found");
}
