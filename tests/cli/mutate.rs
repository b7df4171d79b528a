//! `mutate`, and what the other commands make of damaged files.

use std::collections::HashSet;

use serde_json::Value;

use crate::harness::Shell;

fn manifest(shell: &Shell, folder: &str) -> Vec<Value> {
    serde_json::from_slice(&shell.read(&format!("{folder}/manifest.json"))).unwrap()
}

#[test]
fn the_manifest_accounts_for_every_mutant() {
    let shell = Shell::new();
    shell.ok("hsaco mutate v5-gfx90a.hsaco containers/compressed-v3.co -o m --count 10 --kind lengths,nesting");
    let rows = manifest(&shell, "m");
    assert_eq!((rows.len(), shell.ok("ls m").lines().count()), (10, 11));
    for row in &rows {
        let [file, source, kind] = ["file", "source", "kind"].map(|field| row[field].as_str().unwrap());
        assert!(["lengths", "nesting"].contains(&kind) && row["description"].as_str().unwrap().len() > 10);
        assert!(shell.read(&format!("m/{file}")) != shell.read(source));
    }
    assert_eq!(rows[7]["source"], "containers/compressed-v3.co");
    shell.ok("hsaco mutate containers/compressed-v3.co -o again --seed 7 --count 1 --kind lengths,nesting");
    assert!(shell.read("again/mutant-000007.co") == shell.read("m/mutant-000007.co"));
}

#[test]
fn the_manifest_has_the_verdict_of_check() {
    let shell = Shell::new();
    shell.ok("hsaco mutate v5-gfx90a.hsaco containers/plain.bundle -o m --count 30");
    let rows = manifest(&shell, "m");
    for row in &rows {
        let check = shell.sh(&format!("hsaco check m/{}", row["file"].as_str().unwrap()));
        assert_eq!(row["has_error"], !check.status.success(), "{row}");
    }
    assert!([true, false].iter().all(|&verdict| rows.iter().any(|row| row["has_error"] == verdict)));
}

#[test]
fn a_short_series_is_written_once() {
    let shell = Shell::new();
    shell.ok("hsaco mutate pal-pairs.o -o m --count 300 --kind duplicate-keys");
    let files =
        manifest(&shell, "m").into_iter().map(|row| shell.read(&format!("m/{}", row["file"].as_str().unwrap())));
    let files: Vec<_> = files.collect();
    assert!((1..300).contains(&files.len()) && files.iter().collect::<HashSet<_>>().len() == files.len());
}

#[test]
fn each_boundary_gives_one_prefix() {
    let shell = Shell::new();
    shell.ok("hsaco mutate pal-pairs.o -o m --each-boundary");
    let cuts: Vec<_> =
        manifest(&shell, "m").iter().map(|row| shell.read(&format!("m/{}", row["file"].as_str().unwrap()))).collect();
    assert!(cuts.len() > 60 && cuts.is_sorted_by(|a, b| a.len() < b.len()));
    assert!(cuts.iter().all(|cut| shell.read("pal-pairs.o").starts_with(cut)));
}

#[test]
fn inputs_are_never_overwritten_and_text_is_no_input() {
    let shell = Shell::new();
    shell.ok("hsaco mutate v5-gfx90a.hsaco -o m --count 1 --kind values");
    let before = shell.read("m/mutant-000000.hsaco");
    shell.fails("hsaco mutate m -o m", &["one of the inputs"]);
    assert!(shell.read("m/mutant-000000.hsaco") == before);
    shell.fails("hsaco mutate src/kernels.cl -o n", &["kernels.cl", "no GPU code"]);
    shell.fails("hsaco mutate src -o n", &["no GPU code"]);
}

#[test]
fn no_command_panics_on_mutants() {
    let shell = Shell::new();
    shell.ok("hsaco mutate . -o m --count 300");
    for command in ["ls", "kernels", "show", "show --format asm", "show --format json", "metadata"] {
        let (_, stderr) = shell.exits(2, &format!("hsaco {command} m"));
        assert!(!stderr.contains("panicked"), "{stderr}");
    }
}

#[test]
fn broken_elf_tables_give_an_error_with_the_offset() {
    let shell = Shell::new();
    let file = shell.read("v5-gfx90a.hsaco");
    let elf = goblin::elf::Elf::parse(&file).unwrap();
    let index =
        elf.section_headers.iter().position(|it| it.sh_type == goblin::elf::section_header::SHT_SYMTAB).unwrap();
    let number = elf.syms.iter().position(|symbol| &elf.strtab[symbol.st_name] == "gather.kd").unwrap();
    let table = elf.header.e_shoff as usize;
    let (header, symbol) = (table + 64 * index, elf.section_headers[index].sh_offset as usize + 24 * number);
    let patched = |offset: usize, bytes: &[u8]| [&file[..offset], bytes, &file[offset + bytes.len()..]].concat();

    for (bytes, cause, offset) in [
        (patched(header + 40, &999u32.to_le_bytes()), "sh_link 999", header),
        (patched(symbol + 6, &999u16.to_le_bytes()), "st_shndx 999", symbol),
        (file[..table + 100].to_vec(), "section header table", table),
        (patched(symbol + 8, &(u64::MAX - 31).to_le_bytes()), "0xffffffffffffffe0", symbol),
    ] {
        shell.write("broken", bytes);
        for command in ["kernels", "show"] {
            shell.fails(&format!("hsaco {command} broken"), &["broken", cause, &format!("{offset:#x}")]);
        }
    }
}

#[test]
fn a_users_file_is_never_replaced() {
    let shell = Shell::new();
    for (name, text) in [
        ("manifest.json", r#"{"name": "my extension"}"#),
        ("manifest.json", r#"[{"file": "mine.c"}]"#),
        ("mutant-000002.o", "mine"),
    ] {
        shell.ok("rm -rf m; mkdir m");
        shell.write(&format!("m/{name}"), text);
        for options in ["--count 3", "--each-boundary"] {
            shell.fails(&format!("hsaco mutate pal.o -o m {options}"), &[name, "would be replaced"]);
            assert_eq!(shell.ok("ls -A m; cat m/*"), format!("{name}\n{text}"));
        }
    }
    shell.ok("hsaco mutate pal.o -o n --count 3; echo mine > n/mutant-000001.o");
    shell.fails("hsaco mutate pal.o -o n --count 3", &["mutant-000001.o would be replaced"]);
}

#[test]
fn the_mutants_of_any_earlier_run_are_replaced() {
    let shell = Shell::new();
    shell.ok("hsaco mutate pal.o -o m --count 5");
    // As releases wrote it that recorded no checksum.
    let mut rows = manifest(&shell, "m");
    rows.iter_mut().for_each(|row| _ = row.as_object_mut().unwrap().remove("crc32").unwrap());
    shell.write("m/manifest.json", format!("{:#}\n", Value::from(rows)));
    shell.ok("hsaco mutate v5-gfx90a.o -o m --count 2; hsaco mutate pal.o -o m --seed 0xffffffffffffffff --count 1");
    assert_eq!(manifest(&shell, "m").len(), 1);
    shell.ok("hsaco mutate pal-pairs.o -o m --count 5");
    assert_eq!(manifest(&shell, "m").len(), 5);
}
