//! Renaming symbols of GPU objects.

use std::collections::BTreeMap;

use crate::lookup::through_both_tables;
use crate::*;

/// The name of a kernel.
pub(crate) fn kernel(file: &[u8]) -> String {
    exported(file).keys().find_map(|name| name.strip_suffix(".kd")).unwrap().into()
}

fn exported(file: &[u8]) -> BTreeMap<String, u64> {
    let elf = Goblin::parse(file).unwrap();
    let defined = elf.dynsyms.iter().filter(|symbol| symbol.st_shndx != 0);
    defined.map(|symbol| (elf.dynstrtab[symbol.st_name].into(), symbol.st_value)).collect()
}

fn listed(file: &[u8]) -> Vec<String> {
    let elf = Goblin::parse(file).unwrap();
    elf.syms.iter().map(|symbol| elf.strtab[symbol.st_name].into()).collect()
}

/// Renames, and checks both symbol tables, both hash tables and the dynamic relocations.
#[track_caller]
pub(crate) fn rename(file: &[u8], pairs: &[(&str, &str)]) -> Vec<u8> {
    let new = edit(file, |editor, _| editor.rename_symbols(pairs));
    let now = |name: &str| pairs.iter().find(|(old, _)| *old == name).map_or(name, |pair| pair.1).to_owned();
    assert_sound(&new);
    assert_kept(
        file,
        &new,
        &[".strtab", ".dynstr", ".hash", ".gnu.hash", ".gnu.version", ".rela.dyn", ".rela.plt", ".rel.dyn"],
    );
    assert_eq!(listed(&new), listed(file).iter().map(|name| now(name)).collect::<Vec<_>>());
    let expected: BTreeMap<_, _> = exported(file).into_iter().map(|(name, value)| (now(&name), value)).collect();
    assert_eq!(exported(&new), expected);
    for name in exported(file).keys().chain(expected.keys()) {
        assert_eq!(through_both_tables(&new, name), [expected.get(name).copied(); 2], "{name}");
    }
    let targets = |file| {
        let elf = Goblin::parse(file).unwrap();
        let all = elf.dynrelas.iter().chain(&elf.dynrels).chain(&elf.pltrelocs);
        all.map(|entry| elf.dynstrtab[elf.dynsyms.get(entry.r_sym).unwrap().st_name].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(targets(&new), targets(file).iter().map(|name| now(name)).collect::<Vec<_>>());
    new
}

#[test]
fn names_of_any_length() {
    for file in ["v4-gfx906.hsaco", "two-notes.hsaco", "stripped.hsaco"].map(object) {
        let old = kernel(&file);
        for new in ["k".into(), old.to_uppercase(), format!("{old}{}", "x".repeat(160))] {
            let renamed = rename(&file, &[(&old, &new), (&format!("{old}.kd"), &format!("{new}.kd"))]);
            assert_eq!(renamed.len() == file.len(), new.len() <= old.len());
        }
    }
}

#[test]
fn names_can_be_swapped_but_not_doubled() {
    let file = object("v4-gfx906.hsaco");
    let (a, b) = (kernel(&file), format!("{}.kd", kernel(&file)));
    rename(&file, &[(&a, &b), (&b, &a)]);
    let error = try_edit(&file, |editor, _| editor.rename_symbols(&[(&a, &b)])).unwrap_err();
    assert!(error.to_string().contains(&format!("both be named \"{b}\"")), "{error}");
    assert!(try_edit(&file, |editor, _| editor.rename_symbols(&[(&a, "a\0b")])).is_err());
    assert!(rename(&file, &[("absent", "other")]) == file);
}

#[test]
fn alternating_edits_share_one_annex() {
    let mut file = object("v4-gfx906.hsaco");
    let (original, mut name) = (file.clone(), kernel(&file));
    for round in 1..20 {
        let longer = format!("{name}{}", "y".repeat(20));
        file = replace(&rename(&file, &[(&name, &longer)]), ".note", &note(5000 + 4 * round));
        name = longer;
    }
    assert_eq!(load_count(&file), load_count(&original) + 1);
    let tables = [".note", ".dynstr", ".strtab"].map(|name| contents(&file, name).len());
    assert!(file.len() < original.len() + tables.iter().sum::<usize>());
}

#[test]
fn renaming_back_restores_the_string_tables() {
    let (file, long) = (object("v4-gfx906.hsaco"), "k".repeat(3000));
    let (old, long_descriptor) = (kernel(&file), format!("{long}.kd"));
    let pairs = [(&old[..], &long[..]), (&format!("{old}.kd"), &long_descriptor)];
    let back = rename(&rename(&file, &pairs), &pairs.map(|(old, new)| (new, old)));
    assert_eq!(load_count(&back), load_count(&file));
    for table in [".dynstr", ".strtab"] {
        assert_eq!(contents(&back, table).len(), contents(&file, table).len(), "{table}");
    }
}

#[test]
fn strings_that_share_a_suffix_stay_apart() {
    let scratch = Scratch::default();
    scratch.write("a.c", "int add = 1, vector_add = 2, text = 3; int *uses[] = {&add, &vector_add, &text};");
    scratch.run("cc -fPIC -c a.c -o a.o");
    scratch.run("cc -shared -Wl,--hash-style=both a.o -o a.so");
    for file in ["a.o", "a.so"].map(|name| read(scratch.path(name))) {
        let elf = Goblin::parse(&file).unwrap();
        let offset = |name| elf.syms.iter().find(|symbol| &elf.strtab[symbol.st_name] == name).unwrap().st_name;
        assert_eq!(offset("add"), offset("vector_add") + 7);
        rename(&file, &[("add", "sub")]);
        rename(&file, &[("vector_add", "vector_sub")]);
        rename(&file, &[("vector_add", "v"), ("add", "a_much_longer_name")]);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_32_bit_library() {
    let scratch = Scratch::default();
    let variables: String = (0..40).map(|i| format!("int v{i} = {i}; int *p{i} = &v{i};")).collect();
    scratch.write("a.c", variables);
    scratch.run("clang-22 -target i386-linux-gnu -fPIC -c a.c -o a.o");
    scratch.run("ld.lld-22 -shared --hash-style=both --build-id a.o -o a.so");
    let renamed = rename(&read(scratch.path("a.so")), &[("v7", "the_seventh"), ("v30", "thirty")]);
    scratch.write("b.so", replace(&renamed, ".note.gnu.build-id", &note(5000)));
    assert!(readelf(&scratch, "b.so").contains("the_seventh"));
}
