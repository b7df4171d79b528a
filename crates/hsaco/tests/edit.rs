//! The life of an edit: collected, listed, saved or discarded.

use hsaco::{CodeObject, Edit, Entry, ErrorKind, File, Files, Kernels, Patch, Selection};
use hsaco_test_support::{read, testdata};

fn spills(object: &[u8]) -> Vec<Option<u64>> {
    CodeObject::parse(object).unwrap().kernels().map(|kernel| kernel.unwrap().vgpr_spill_count()).collect()
}

#[test]
fn changes_wait_until_they_are_saved() {
    let bytes = read(testdata("v4-gfx906.hsaco"));
    let mut edit = Edit::new(&bytes);
    assert!(!edit.is_dirty());
    edit.set(Kernels::All, ".vgpr_spill_count", 7u32).unset("names", ".vgpr_spill_count");
    let listed = edit.changes().unwrap();
    assert_eq!((listed.len(), &listed[2].old, &listed[2].new), (3, &Some(0u32.into()), &None));
    assert!(edit.is_dirty() && edit.bytes() == bytes);

    assert_eq!(edit.save().unwrap(), listed);
    assert!(!edit.is_dirty());
    edit.set("gather", ".vgpr_spill_count", 9u32).discard();
    assert_eq!(edit.save().unwrap(), []);
    assert_eq!(spills(edit.bytes()), [Some(7), Some(7), None]);
}

#[test]
fn a_failed_save_changes_nothing() {
    let bytes = read(testdata("v4-gfx906.hsaco"));
    let mut edit = Edit::new(&bytes);
    edit.rename("reverse", "flip").set("flip", ".group_segment_fixed_size", 4u32);
    assert_eq!(edit.save().unwrap_err().kind(), ErrorKind::Refused);
    assert!(edit.is_dirty() && edit.bytes() == bytes);
    assert_eq!(edit.force(true).save().unwrap().len(), 5);
}

#[test]
fn a_descriptor_is_not_written_over_anything_else() {
    let sound = read(testdata("v4-gfx906.hsaco"));
    let elf = goblin::elf::Elf::parse(&sound).unwrap();
    let refusal = |offset: u64, bytes: &[u8]| {
        let mut file = sound.clone();
        file[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        let mut edit = Edit::new(&file);
        edit.set("reverse", ".group_segment_fixed_size", 8192u32).force(true).save().unwrap_err().to_string()
    };
    let is_ours = |symbol: &goblin::elf::Sym| elf.strtab.get_at(symbol.st_name) == Some("reverse.kd");
    let (number, symbol) = elf.syms.iter().enumerate().find(|it| is_ours(&it.1)).unwrap();
    let header = elf.header.e_shoff + 64 * symbol.st_shndx as u64;
    let as_hash_table = refusal(header + 4, &goblin::elf::section_header::SHT_HASH.to_le_bytes());
    assert!(as_hash_table.contains(&format!("overlaps section {}", symbol.st_shndx)), "{as_hash_table}");

    let table = elf.section_headers.iter().find(|it| it.sh_type == goblin::elf::section_header::SHT_SYMTAB).unwrap();
    let shifted = refusal(table.sh_offset + 24 * number as u64 + 8, &(symbol.st_value + 32).to_le_bytes());
    assert!(shifted.contains("overlaps the one at"), "{shifted}");
}

#[test]
fn a_file_is_rewritten_through_its_containers() {
    let bytes = read(testdata("containers/mixed.so"));
    let mut files = Files::from_bytes(bytes.clone()).patch(&Patch::set(".vgpr_spill_count", 0)).unwrap();
    assert_eq!(*files.bytes().unwrap(), bytes[..]);
    for number in 0..8 {
        let object = files.select(&Selection::new().objects([number])).unwrap();
        files = object.patch(&Patch::set(".vgpr_spill_count", number as u64)).unwrap();
    }
    let patched = files.bytes().unwrap();
    let mut found = Vec::new();
    let collect = |entry: Entry| {
        found.extend(spills(entry.bytes));
        Ok::<_, hsaco::Error>(())
    };
    File::new(&patched).for_each(collect).unwrap();
    assert_eq!(found, (0..8).map(Some).collect::<Vec<_>>());
}

#[test]
fn an_entry_says_what_its_container_knows() {
    for (name, is_host) in [("plain.bundle", false), ("mixed.so", true)] {
        let bytes = read(testdata("containers").join(name));
        let renamed = File::new(&bytes).for_each(|entry| {
            let object = CodeObject::parse(entry.bytes)?;
            assert_eq!(entry.label, object.target());
            let kernel = object.kernels().next().unwrap()?;
            let mut edit = Edit::new(entry.bytes);
            edit.registered_by_host(entry.is_registered_by_host).rename(kernel.name(), "other").save()?;
            edit.finish().map(drop)
        });
        assert_eq!(renamed.err().map(|error| error.kind()), is_host.then_some(hsaco::ErrorKind::Refused), "{name}");
    }
}

#[test]
fn a_visit_ends_with_the_error_of_its_caller_or_of_the_file() {
    let refuse = |_: Entry| Err::<_, Box<dyn std::error::Error>>(std::fmt::Error.into());
    let bytes = read(testdata("containers/plain.bundle"));
    assert!(File::new(&bytes).for_each(refuse).unwrap_err().is::<std::fmt::Error>());
    assert!(File::new(&bytes[..30]).for_each(refuse).unwrap_err().is::<hsaco::Error>());
}
