//! The ELF header, segments, and where the notes lie.

use goblin::elf::program_header::{PT_LOAD, PT_NOTE};

use crate::damage::*;
use crate::{fires, object, rules, sound, tells_apart};

const E_FLAGS: usize = 48;

#[test]
fn header() {
    fires("elf-header", &patched(&sound(), 7, &[0]), "the OS ABI is 0");
    fires("elf-header", &with_u32(&sound(), 20, 2), "e_version is 2");
    fires("elf-header", &patched(&sound(), 16, &[4]), "e_type is 4");
    fires("elf-header", &patched(&sound(), E_FLAGS, &[0]), "no processor");
    fires("elf-header", &patched(&sound(), E_FLAGS, &[8]), "cedar");
    fires("unlinked", &object("v5-gfx90a.o"), "relocatable");
    fires("old-version", &object("v3-gfx900.hsaco"), "v3");
    fires("unknown-version", &patched(&sound(), 8, &[5]), "v7");
    fires("unreadable", &sound()[..0x1000], "section header table");
}

#[test]
fn target() {
    assert_eq!(rules(&patched(&sound(), E_FLAGS, &[0x7f])), ["unknown-processor"]);
    let plain = object("v5-gfx1030.hsaco");
    tells_apart("target-feature", &plain, &with_u32(&plain, E_FLAGS, 0x336), "gfx1030:xnack+");
    let generic = object("v6-gfx12-generic.hsaco");
    tells_apart("generic-version", &generic, &patched(&generic, E_FLAGS + 3, &[0]), "generic version 0");
    tells_apart("generic-version", &generic, &patched(&generic, 8, &[3]), "v5 cannot be for gfx12-generic");
}

#[test]
fn size_from_a_bare_pointer() {
    let (good, comment) = (sound(), section(&sound(), ".comment"));
    fires("no-section-headers", &patched(&with_u64(&good, 40, 0), 60, &[0; 4]), "no section header table");

    // A note that only a program header covers, after the section header table.
    let note = section(&good, ".note");
    let appended = [&good[..], &good[note.offset..][..note.size]].concat();
    let moved = with_u64(&appended, segments(&good, PT_NOTE)[0] + 8, good.len() as u64);
    tells_apart("implied-size", &appended, &moved, &format!("the first {} bytes", good.len()));

    let empty_at =
        |offset: usize| with_u64(&with_u64(&good, comment.header + 32, 0), comment.header + 24, offset as u64);
    tells_apart("implied-size", &empty_at(good.len()), &empty_at(good.len() - 64), "but the contents end at");
    tells_apart("implied-size", &empty_at(good.len()), &empty_at(good.len() + 64), "but it has");
}

#[test]
fn load_segments() {
    let good = sound();
    let [first, code, data] = segments(&good, PT_LOAD)[..] else { panic!("lld writes three") };
    let swapped = patched(&patched(&good, code, &good[data..][..56]), data, &good[code..][..56]);
    fires("load-segments", &swapped, "before the end of segment");
    fires("load-segments", &with_u64(&good, data + 8, 1 << 20), "past the end of the file");
    fires("load-segments", &with_u64(&good, data + 40, 8), "more bytes in the file");
    fires("load-segments", &with_u64(&good, data + 40, u64::MAX), "past the last address");
    fires(
        "load-segments",
        &[first, code, data].iter().fold(good.clone(), |it, &at| with_u32(&it, at, 0)),
        "no PT_LOAD",
    );
    fires("sparse-image", &with_u64(&good, data + 16, 1 << 30), "1023 MiB");
}

#[test]
fn mesa() {
    let as_mesa = |name: &str| patched(&with_notes(&object(name), &[]), 7, &[66, 0]);
    let unlinked = as_mesa("v5-gfx90a.o");
    let without_addends = with_u32(&unlinked, section(&unlinked, ".rela.rodata").header + 4, 0);
    tells_apart("mesa-linked", &without_addends, &unlinked, "with addends");
    tells_apart("mesa-linked", &without_addends, &as_mesa("v5-gfx90a.hsaco"), "has the address");
}

#[test]
fn segment_and_section_disagree() {
    let (good, note) = (sound(), section(&sound(), ".note"));
    let section_is = |copy: &[u8]| with_u64(&[&good[..], copy].concat(), note.header + 24, good.len() as u64);
    let old = &good[note.offset..][..note.size];
    let new = patched(old, find(old, b"OpenCL C"), b"OpenCL D");
    tells_apart("note-mismatch", &section_is(old), &section_is(&new), "different metadata");
    let language = document(&section_is(&new)).get("amdhsa.kernels").unwrap().items()[0].get(".language").cloned();
    assert_eq!(language, Some("OpenCL C".into()), "the segment is what is read");
}

#[test]
fn notes_that_are_not_found() {
    let (good, note, segment) = (sound(), section(&sound(), ".note"), segments(&sound(), PT_NOTE)[0]);
    let section_only = with_u32(&good, segment, 0);
    tells_apart("note-not-loaded", &section_only, &with_u64(&section_only, note.header + 8, 0), "llvm-strip");
    fires("note-alignment", &with_u64(&good, segment + 48, 8), "aligned to 8");
    fires("note-alignment", &with_u64(&good, segment + 48, 2), "aligned to 2");
    fires("note-alignment", &with_u64(&good, note.header + 48, 16), "aligned to 16");
    fires("note-owner", &with_u32(&good, note.offset, 8), "exactly one NUL");
    fires("note-owner", &with_u32(&good, note.offset, 6), "exactly one NUL");
    fires("no-metadata", &with_u32(&good, note.offset + 8, 99), "no metadata note");

    let with_zeros =
        |count| with_section(&good, ".note", [&good[note.offset..][..note.size], &vec![0; count]].concat());
    tells_apart("unreadable", &with_zeros(24), &with_zeros(8), "8 bytes are left over");
}

#[test]
fn second_note_section_of_v2() {
    let good = object("v2-gfx803.hsaco");
    let filler = with_section(&good, ".comment", vec![0; 12]);
    let bad = with_u32(&filler, section(&filler, ".comment").header + 4, 7);
    tells_apart("v2-notes", &good, &bad, "NT_AMD_HSA_ISA_VERSION");
}
