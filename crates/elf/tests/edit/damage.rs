//! Damaged files get an error with an offset, never a panic or a huge result.

use hsaco_elf::abi::{SHT_NOTE, SHT_PROGBITS};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::*;

fn with(file: &[u8], offset: u64, bytes: &[u8]) -> Vec<u8> {
    let mut file = file.to_vec();
    file[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    file
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, offset: u64, cause: &str) {
    let error = result.map(drop).unwrap_err();
    assert_eq!(error.offset(), Some(offset), "{error}");
    assert!(error.to_string().contains(cause) && error.to_string().contains(&format!("{offset:#x}")), "{error}");
}

#[test]
fn reading_names_the_cause_and_the_offset() {
    let file = object("v4-gfx906.hsaco");
    let elf = Elf::parse(&file).unwrap();
    let table = elf.section_by_name(".symtab").unwrap();
    assert_fails(Elf::parse(b"MZ"), 0, "not an ELF");
    assert_fails(Elf::parse(&file[..60]), 60, "ends inside the ELF header");
    assert_fails(Elf::parse(&with(&file, 5, &[2])), 5, "big-endian");
    assert_fails(Elf::parse(&file[..file.len() - 1]), elf.header().section_table_offset, "section header table");
    assert_fails(Elf::parse(&with(&file, 62, &[99])), 62, "e_shstrndx");

    let bad = with(&file, table.header_offset + 40, &[99]);
    let bad = Elf::parse(&bad).unwrap();
    assert_fails(bad.symbols(bad.section(table.index).unwrap()), table.header_offset, "sh_link 99");

    let bad = with(&file, table.offset + 24, &[255, 255, 255, 0, 0, 0, 99, 0]);
    let bad = Elf::parse(&bad).unwrap();
    let symbols = bad.symbols(table).unwrap();
    assert_fails(bad.section_of(&symbols, &symbols.get(1).unwrap()), table.offset + 24, "st_shndx 99");
    assert_fails(symbols.name(&symbols.get(1).unwrap()), table.offset + 24, "string table");
}

#[test]
fn editing_names_the_cause_and_the_offset() {
    let file = object("v4-gfx906.hsaco");
    let elf = Elf::parse(&file).unwrap();
    let notes = *elf.section_by_name(".note").unwrap();
    let load = elf.segments().iter().rfind(|segment| segment.kind == PT_LOAD).unwrap().header_offset;
    for (header, field, value, cause) in [
        (notes.header_offset, 48, 1 << 40, "alignment"),
        (notes.header_offset, 32, 1 << 40, "past the end"),
        (notes.header_offset, 32, notes.size + 64, "overlaps"),
        (load, 48, 1 << 40, "alignment"),
        (load, 16, u64::MAX - 9, "impossible address"),
        (load, 16, 0, "below the end"),
    ] {
        let bad = with(&file, header + field, &value.to_le_bytes());
        assert_fails(
            try_edit(&bad, |editor, _| editor.replace_section(notes.index, note(9000)).map(drop)),
            header,
            cause,
        );
    }

    assert_fails(Editor::new(&elf).patch(file.len() as u64, vec![1]), file.len() as u64, "past the end");
    assert_fails(Editor::new(&elf).patch(load, vec![1]), load, "header table");
    assert_fails(Editor::new(&elf).patch(60, vec![1]), 60, "ELF header");
    let comment = elf.section_by_name(".comment").unwrap();
    let shared = with(&file, comment.header_offset + 24, &(notes.offset + 8).to_le_bytes());
    let patch = |offset| Editor::new(&Elf::parse(&shared).unwrap()).patch(offset, vec![1; 8]);
    assert_fails(patch(notes.offset + 1), notes.offset + 1, "sections overlap");
    assert!(patch(notes.offset).is_ok() && patch(notes.offset + 8 + comment.size).is_ok());
    let mut editor = Editor::new(&elf);
    editor.replace_section(notes.index, note(9000)).unwrap();
    assert_fails(editor.patch(notes.offset, vec![1]), notes.offset, "resized");
    assert_fails(editor.finish(), notes.offset, "resized");
}

fn samples() -> &'static [Vec<u8>] {
    static SAMPLES: std::sync::LazyLock<Vec<Vec<u8>>> = std::sync::LazyLock::new(|| {
        let linked = object("v4-gfx906.hsaco");
        let grown = replace(&rename::rename(&linked, &[("reverse", "a_longer_name")]), ".note", &note(9000));
        let host = with(&replace(&linked, ".note", &note(30_000)), 18, &[62]);
        vec![with(&linked, 40, &[0; 8]), linked, grown, host, object("v5-gfx90a.o"), unlinked::grouped()]
    });
    &SAMPLES
}

/// The offsets of the words of the headers and of the tables that an edit reads.
fn structural_words(file: &[u8]) -> Vec<u64> {
    let elf = Elf::parse(file).unwrap();
    let headers = elf.sections().iter().map(|section| section.header_offset);
    let headers = headers.chain(elf.segments().iter().map(|segment| segment.header_offset)).chain([16]);
    let tables = elf.sections().iter().filter(|section| section.kind > 1).map(|section| section.offset);
    let words = headers.chain(tables).flat_map(|start| (start..start + 64).step_by(4));
    words.filter(|offset| offset + 8 <= file.len() as u64).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_edit_of_any_damage_is_refused_or_reads_back(
        sample in 0..samples().len(),
        damage in prop::collection::vec((any::<Index>(), any::<Index>(), 0..8u8, any::<u64>()), 0..4),
        steps in prop::collection::vec((0..7u8, any::<Index>(), select(vec![0, 4, 40, 3000, 20_000])), 1..4),
    ) {
        let mut file = samples()[sample].clone();
        let words = structural_words(&file);
        for (at, from, kind, random) in damage {
            let copy = u32::from_le_bytes(file[*from.get(&words) as usize..][..4].try_into().unwrap()).into();
            let values = [0, random % 12, copy, copy, random % 9000, 1 << (random % 64), !(random % 64), random];
            file = with(&file, *at.get(&words), &values[usize::from(kind)].to_le_bytes()[..if kind < 5 { 4 } else { 8 }]);
        }
        let Ok(elf) = Elf::parse(&file) else { return Ok(()) };
        let (mut editor, mut replaced) = (Editor::new(&elf), None);
        for (kind, which, size) in steps {
            let section = if kind == 0 { 1 } else { which.index(elf.sections().len() + 1) };
            let holds_data = elf.section(section).is_ok_and(|section| matches!(section.kind, SHT_PROGBITS | SHT_NOTE));
            replaced = (kind < 3 && holds_data).then_some((section, size));
            let _ = match kind {
                0..3 => editor.replace_section(section, filler(size)).map(drop),
                3 => editor.replace_segment(which.index(elf.segments().len() + 1), filler(size)).map(drop),
                4 => editor.add_note_section(".note.new", filler(size)).map(drop),
                5 => editor.rename_symbols(&[("reverse.kd", "r".repeat(size + 1))]),
                _ => editor.set_symbol(section, 1, 2, 3),
            };
        }
        let Ok(new) = editor.finish() else { return Ok(()) };
        prop_assert!(new.len() < 16 << 20);
        let new = new.to_vec();
        // Damage can make the section names the target of an edit.
        if let (Ok(new), Some((section, size))) = (Elf::parse(&new), replaced) {
            prop_assert!(new.section_data(new.section(section).unwrap()).unwrap() == filler(size));
        }
    }
}
