//! Edits of DLLs and COFF objects.

use goblin::pe::{Coff, PE};
use hsaco_test_support::Scratch;

use crate::writing::assert_refused;
use crate::*;

fn optional_header(dll: &[u8]) -> usize {
    PE::parse(dll).unwrap().header.dos_header.pe_pointer as usize + 24
}

#[test]
fn only_the_section_changes_and_only_if_the_result_fits() {
    for file in [fixture("windows.dll"), fixture("windows.obj"), ar(&[("a.obj", &fixture("windows.obj"))])] {
        let written = prune(&file, "gfx1030", false).unwrap();
        assert!(labelled(&written) == labelled(&file)[..1]);
        let start = contents(&file)[0].0.bundle_offset().unwrap() as usize;
        assert!(written.len() == file.len() && written[..start] == file[..start]);
        assert_refused(replace(&file, 0, &noise(5000)), "no longer fits its place");
        // What pruning has freed is there to be used.
        assert_eq!(labelled(&replace(&written, 0, &noise(1000)).unwrap())[0].1, noise(1000));
    }
}

#[test]
fn a_dll_without_a_checksum_gets_none() {
    let written = prune(&fixture("windows.dll"), "gfx906", false).unwrap();
    assert_eq!(PE::parse(&written).unwrap().header.optional_header.unwrap().windows_fields.check_sum, 0);
}

/// An edit and its undoing must end with the checksums that the tools wrote.
fn assert_checksum_returns(file: &[u8], field: usize) {
    let (entry, old) = &contents(file)[0];
    let changed = replace(file, 0, &patched(old, 100, b"other")).unwrap();
    assert_ne!(changed[field..][..4], file[field..][..4]);
    assert!(entry.offset.is_some() && replace(&changed, 0, old).unwrap() == file);
}

#[test]
#[ignore = "needs clang-22 and lld-link-22"]
fn checksums_are_those_of_clang_and_lld() {
    let scratch = Scratch::default();
    scratch.write("bundle", fixture("plain.bundle"));
    scratch.write("a.s", ".section .hip_fatbin,\"dr\"\n.incbin \"bundle\"\n");
    scratch.run("clang-22 --target=x86_64-windows-msvc -c a.s -o a.obj");
    scratch.run("lld-link-22 -dll -noentry -nodefaultlib -release a.obj -out:a.dll");
    let (object, dll) = (read(scratch.path("a.obj")), read(scratch.path("a.dll")));
    assert_checksum_returns(&dll, optional_header(&dll) + 64);

    let coff = Coff::parse(&object).unwrap();
    let (symbols, strings) = (coff.symbols.unwrap(), coff.strings.unwrap());
    let (index, ..) = symbols.iter().find(|(_, _, symbol)| symbol.name(&strings).unwrap() == ".hip_fatbin").unwrap();
    assert_checksum_returns(&object, coff.header.pointer_to_symbol_table as usize + 18 * (index + 1) + 8);
}

#[test]
fn a_lost_signature_is_reported() {
    let dll = fixture("windows.dll");
    assert_eq!(remarks(&dll, b"new", None), [""; 0]);
    let directory = [dll.len() as u32, 8].map(u32::to_le_bytes);
    let signed = patched(&dll, optional_header(&dll) + 112 + 4 * 8, directory.as_flattened());
    let signed = [&signed[..], &[8, 0, 0, 0, 0, 2, 2, 0]].concat();
    assert_eq!(remarks(&signed, b"new", None), ["its Authenticode signature no longer holds: sign it again"]);
}
