//! Files whose sections have no address to keep.

use crate::*;

#[test]
fn every_section_of_a_relocatable_object_can_be_resized() {
    let file = object("v5-gfx90a.o");
    for name in [".note", ".rodata", ".text", ".note.GNU-stack"] {
        for size in [0, 20, 30_000] {
            let new = replace(&file, name, &filler(size));
            assert!(new.len() < file.len() + size + 512);
            let back = replace(&new, name, contents(&file, name));
            assert!(back.len() < file.len() + 512, "{name}: {size}");
        }
    }
}

#[test]
fn a_relocatable_object_takes_a_note_and_new_names() {
    let file = object("v5-gfx90a.o");
    let added = edit(&file, |editor, _| editor.add_note_section(".note.new", note(100)).map(drop));
    assert_sound(&added);
    assert_kept(&file, &added, &[".strtab"]);
    assert_eq!(contents(&added, ".note.new"), note(100));
    assert!(Goblin::parse(&added).unwrap().program_headers.is_empty());
    rename::rename(&added, &[("reverse", &"r".repeat(170))]);
}

/// An ELF32 in the manner of AMDIL: the section headers come first, and a PT_LOAD at address 0 groups two sections.
pub(crate) fn grouped() -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let pieces = [
        b"\x7fELF\x01\x01\x01\x64\0\0\0\0\0\0\0\0".to_vec(),
        words(&[0x7d_0002, 1, 0, 52, 116, 0, 32 << 16 | 52, 40 << 16 | 2, 1 << 16 | 5]),
        words(&[4, 348, 0, 0, 20, 0, 0, 0]),
        words(&[1, 368, 0, 0, 32, 32, 0, 0]),
        words(&[0; 10]),
        words(&[1, 3, 0, 0, 316, 32, 0, 0, 0, 0]),
        words(&[11, 1, 0, 0, 368, 12, 0, 0, 0, 0]),
        words(&[17, 1, 0, 0, 380, 20, 0, 0, 0, 0]),
        words(&[23, 2, 0, 0, 400, 32, 1, 1, 0, 16]),
        b"\0.shstrtab\0.text\0.data\0.symtab\0\0".to_vec(),
        note(20),
        filler(32),
        words(&[0, 0, 0, 0, 11, 4, 8, 2 << 16 | 0x11]),
    ];
    pieces.concat()
}

#[test]
fn segments_that_only_group_sections_stretch_with_them() {
    let file = grouped();
    let new = edit(&file, |editor, elf| {
        editor.replace_segment(0, note(60))?;
        editor.replace_section(index(elf, ".text"), filler(100))?;
        editor.set_symbol(index(elf, ".symtab"), 1, 40, 60)
    });
    let elf = Goblin::parse(&new).unwrap();
    let [notes, load] = &elf.program_headers[..] else { panic!("two segments") };
    assert_eq!((&new[notes.file_range()], notes.p_memsz), (&note(60)[..], 0));
    assert_eq!((&new[load.file_range()], load.p_memsz), (&[&filler(100), &filler(32)[12..]].concat()[..], 120));
    assert_eq!(contents(&new, ".data"), contents(&file, ".data"));
    assert_eq!(elf.syms.get(1).map(|symbol| (symbol.st_value, symbol.st_size)), Some((40, 60)));
    assert_eq!(elf.header.e_shoff as usize + 5 * 40, new.len());
}

#[test]
fn more_sections_than_the_header_can_count() {
    let scratch = Scratch::default();
    let source: String = (0..66_000).map(|i| format!(".section .s{i},\"a\"\nv{i}: .byte 1\n")).collect();
    scratch.write("many.s", source);
    scratch.run("cc -c many.s -o many.o");
    let file = read(scratch.path("many.o"));
    let new = edit(&file, |editor, _| editor.add_note_section(".note.new", note(100)).map(drop));
    let elf = Elf::parse(&new).unwrap();
    assert_eq!(elf.sections().len(), Goblin::parse(&file).unwrap().section_headers.len() + 1);
    assert_eq!(elf.section_data(elf.section_by_name(".note.new").unwrap()).unwrap(), note(100));
    let symbols = elf.symbols(elf.section_by_name(".symtab").unwrap()).unwrap();
    let last = symbols.iter().find(|symbol| symbols.name_is(symbol, b"v65999")).unwrap();
    assert_eq!(elf.section_of(&symbols, &last).unwrap().unwrap().name, b".s65999");
}
