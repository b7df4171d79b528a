//! Notes of linked GPU objects.

use goblin::elf::program_header::{PT_GNU_RELRO, PT_GNU_STACK, PT_NOTE};

use crate::*;

const LINKED: [&str; 6] =
    ["v2-gfx803.hsaco", "v3-gfx900.hsaco", "v4-gfx906.hsaco", "v6-gfx1100.hsaco", "two-notes.hsaco", "stripped.hsaco"];

/// The bytes of each PT_NOTE.
fn segment_notes(file: &[u8]) -> Vec<&[u8]> {
    let segments = Goblin::parse(file).unwrap().program_headers;
    segments.iter().filter(|segment| segment.p_type == PT_NOTE).map(|segment| &file[segment.file_range()]).collect()
}

fn segment(file: &[u8], kind: u32) -> hsaco_elf::Segment {
    *Elf::parse(file).unwrap().segments().iter().find(|segment| segment.kind == kind).unwrap()
}

fn poke(file: &mut [u8], offset: u64, bytes: &[u8]) {
    file[offset as usize..][..bytes.len()].copy_from_slice(bytes);
}

fn section_header(file: &[u8], name: &str) -> u64 {
    Elf::parse(file).unwrap().section_by_name(name).unwrap().header_offset
}

fn without_sections(mut file: Vec<u8>) -> Vec<u8> {
    poke(&mut file, 40, &[0; 8]);
    poke(&mut file, 60, &[0; 4]);
    file
}

/// The object with its note turned into data that nothing may move.
fn without_notes() -> Vec<u8> {
    let mut file = object("v4-gfx906.hsaco");
    let (header, entry) = (section_header(&file, ".note"), segment(&file, PT_NOTE).header_offset);
    poke(&mut file, header + 4, &[1]);
    poke(&mut file, entry, &[0; 56]);
    file
}

#[test]
fn no_change_gives_the_same_bytes() {
    for file in LINKED.map(object) {
        assert!(edit(&file, |_, _| Ok(())) == file);
        assert!(replace(&file, ".note", contents(&file, ".note")) == file);
    }
}

#[test]
fn a_smaller_note_stays_and_can_grow_back() {
    for file in LINKED.map(object) {
        let (old, small) = (section(&file, ".note").file_range().unwrap(), replace(&file, ".note", &note(40)));
        assert_eq!(segment_notes(&small), [note(40)]);
        assert_eq!(segment(&small, PT_NOTE).memory_size, 40);
        assert!(small[old.start + 40..old.end].iter().all(|&byte| byte == 0));
        assert!(replace(&small, ".note", &file[old]) == file);
    }
}

#[test]
fn a_larger_note_moves_to_one_new_segment() {
    for file in LINKED.map(object) {
        let once = replace(&file, ".note", &note(20_000));
        assert_eq!(segment_notes(&once), [note(20_000)]);
        assert_eq!(segment(&once, PT_NOTE).address, section(&once, ".note").sh_addr);
        assert_eq!(load_count(&once), load_count(&file) + 1);
        assert!(once.len() < file.len() + 20_100);
        assert!(once[section(&file, ".note").file_range().unwrap()][56..].iter().all(|&byte| byte == 0));

        let mut again = once.clone();
        for size in [30_000, 9000, 50_004, 20_000] {
            again = replace(&again, ".note", &note(size));
            assert_eq!((load_count(&again), segment_notes(&again)), (load_count(&once), vec![&note(size)[..]]));
        }
        assert!(again == once);
        assert!(replace(&once, ".note", contents(&file, ".note")) == file);
    }
}

#[test]
fn a_relro_segment_that_is_rounded_up_to_a_page_is_not_in_the_way() {
    let file = object("v4-gfx906.hsaco");
    let (relro, old, long) = (segment(&file, PT_GNU_RELRO), rename::kernel(&file), "k".repeat(200));
    let rounded = |mut file: Vec<u8>| {
        let size = (relro.address + relro.file_size).next_multiple_of(4096) - relro.address;
        assert!(size > relro.file_size);
        let header = segment(&file, PT_GNU_RELRO).header_offset;
        poke(&mut file, header + 32, &size.to_le_bytes());
        file
    };
    let grow = |file: &[u8]| replace(file, ".note", &note(9000));
    let rename = |file: &[u8]| edit(file, |editor, _| editor.rename_symbols(&[(&old, &long)]));
    assert!(rename(&grow(&rounded(file.clone()))) == rounded(rename(&grow(&file))));
    assert!(grow(&rename(&rounded(file.clone()))) == rounded(grow(&rename(&file))));
}

#[test]
fn patches_keep_their_original_offsets() {
    let file = object("v4-gfx906.hsaco");
    let new = edit(&file, |editor, elf| {
        editor.patch(section(&file, ".rodata").sh_offset, vec![1, 2, 3])?;
        editor.replace_section(index(elf, ".comment"), filler(999))?;
        editor.replace_section(index(elf, ".note"), note(9000))?;
        editor.patch(section(&file, ".strtab").sh_offset + 1, vec![b'#'])?;
        editor.set_flags(0x1234);
        Ok(())
    });
    assert_sound(&new);
    assert_eq!(contents(&new, ".rodata")[..3], [1, 2, 3]);
    assert_eq!(contents(&new, ".strtab")[..2], [0, b'#']);
    assert_eq!(Goblin::parse(&new).unwrap().header.e_flags, 0x1234);
}

#[test]
fn a_segment_that_disagrees_follows_the_section() {
    let file = object("v4-gfx906.hsaco");
    let (entry, header) = (segment(&file, PT_NOTE), section_header(&file, ".note"));
    let changed = |fields: &[(u64, u64)]| {
        let mut file = [file.clone(), note(64)].concat();
        fields.iter().for_each(|(offset, value)| poke(&mut file, *offset, &value.to_le_bytes()));
        file
    };
    let end = file.len() as u64;
    let disagreements = [
        changed(&[(entry.header_offset + 32, 24)]),
        changed(&[(header + 32, 24)]),
        changed(&[(entry.header_offset + 8, end), (entry.header_offset + 32, 64)]),
        changed(&[(header + 24, end), (header + 32, 64)]),
    ];
    for file in disagreements {
        for size in [24, 64, 9000] {
            let by_section =
                edit(&file, |editor, elf| editor.replace_section(index(elf, ".note"), note(size)).map(drop));
            let by_segment = edit(&file, |editor, _| editor.replace_segment(entry.index, note(size)).map(drop));
            assert!(by_section == by_segment);
            assert_eq!(segment_notes(&by_section), [note(size)]);
            assert_eq!(segment(&by_section, PT_NOTE).offset, section(&by_section, ".note").sh_offset);
            assert_kept(&file, &by_section, &[".note"]);
        }
    }
}

#[test]
fn a_segment_without_sections_grows() {
    let original = object("v4-gfx906.hsaco");
    let (mut file, entry) = (without_sections(original.clone()), segment(&original, PT_NOTE));
    for size in [9000, 12_000, 100] {
        file = edit(&file, |editor, _| editor.replace_segment(segment(&file, PT_NOTE).index, note(size)).map(drop));
        assert_sound(&file);
        assert_eq!((segment_notes(&file), load_count(&file)), (vec![&note(size)[..]], load_count(&original) + 1));
        let rest = (entry.offset + entry.file_size) as usize..section(&original, ".dynamic").file_range().unwrap().end;
        assert!(file[rest.clone()] == original[rest]);
    }
}

#[test]
fn zeros_are_not_slack_when_no_section_says_so() {
    let file = without_sections(object("v4-gfx906.hsaco"));
    let entry = segment(&file, PT_NOTE);
    let new =
        edit(&file, |editor, _| editor.replace_segment(entry.index, note(entry.file_size as usize + 12)).map(drop));
    assert_eq!(load_count(&new), load_count(&file) + 1);
}

#[test]
fn a_full_table_gives_up_the_stack_entry_and_then_the_address() {
    let file = without_notes();
    let added = edit(&file, |editor, _| editor.add_note_section(".note.new", note(100)).map(drop));
    assert_sound(&added);
    assert_kept(&file, &added, &[".shstrtab"]);
    assert!(section(&added, ".note.new").is_alloc());
    assert!(Goblin::parse(&added).unwrap().program_headers.iter().all(|segment| segment.p_type != PT_GNU_STACK));
    assert_eq!(segment_notes(&added), [note(100)]);

    let mut full = file.clone();
    poke(&mut full, segment(&file, PT_GNU_STACK).header_offset, &0x6000_0000u32.to_le_bytes());
    let added = edit(&full, |editor, _| editor.add_note_section(".note.new", note(100)).map(drop));
    assert_sound(&added);
    assert!(!section(&added, ".note.new").is_alloc());
    assert_eq!(segment_notes(&added), [note(100)]);
    assert_eq!(segment_notes(&replace(&added, ".note.new", &note(900))), [note(900)]);
}

#[test]
fn a_new_note_takes_over_a_segment_that_covers_only_zeros() {
    let mut file = object("v4-gfx906.hsaco");
    let (header, old) = (section_header(&file, ".note"), section(&file, ".note").file_range().unwrap());
    file[old].fill(0);
    poke(&mut file, header, &[0; 64]);
    let added = edit(&file, |editor, _| editor.add_note_section(".note", note(100)).map(drop));
    assert_sound(&added);
    assert_eq!(segment_notes(&added), [note(100)]);
}

#[test]
fn an_emptied_note_can_be_filled_again() {
    let file = object("v4-gfx906.hsaco");
    for file in [replace(&file, ".note", &note(9000)), file] {
        let empty = replace(&file, ".note", &[]);
        assert_eq!(segment_notes(&empty), [&[]]);
        assert_eq!(segment_notes(&replace(&empty, ".note", &note(9000))), [note(9000)]);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn grown_added_and_renamed_objects_survive_the_strip_tools() {
    let scratch = Scratch::default();
    let file = object("v4-gfx906.hsaco");
    let notes = [contents(&file, ".note"), &note(20_000)].concat();
    scratch.write("original", &file);
    scratch.run("llvm-objcopy-22 --remove-section .note original bare");
    let bare = read(scratch.path("bare"));
    let added = edit(&bare, |editor, _| editor.add_note_section(".note", &notes[..]).map(drop));
    let (old, long) = (rename::kernel(&file), "k".repeat(200));
    let renamed = edit(&file, |editor, elf| {
        editor.rename_symbols(&[(&old, &long)])?;
        editor.replace_section(index(elf, ".note"), &notes[..]).map(drop)
    });
    for (edited, name) in [(replace(&file, ".note", &notes), &old), (added, &old), (renamed, &long)] {
        assert_sound(&edited);
        scratch.write("in", &edited);
        for tool in
            ["cp in out", "llvm-strip-22 --strip-debug in -o out", "llvm-strip-22 in -o out", "eu-strip in -o out"]
        {
            scratch.run(tool);
            let stripped = read(scratch.path("out"));
            assert!(readelf(&scratch, "out").contains("amdhsa.kernels"), "{tool}");
            assert!(segment_notes(&stripped) == [&notes] && contents(&stripped, ".note") == notes, "{tool}");
            assert_eq!(lookup::through_both_tables(&stripped, name), lookup::through_both_tables(&file, &old));
        }
    }
}
