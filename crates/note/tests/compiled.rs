//! The notes that clang wrote, against what llvm-readelf says about them.

use hsaco_note::{Dump, Note, NoteKind, Place, Printf, v2};
use hsaco_test_support::{read, testdata};

fn notes(file: &[u8]) -> Vec<Note<'_>> {
    let elf = goblin::elf::Elf::parse(file).unwrap();
    let section = elf.section_headers.iter().find(|section| section.sh_type == 7).unwrap();
    Note::all(&file[section.file_range().unwrap()], section.sh_offset).map(Result::unwrap).collect()
}

#[test]
fn every_document_equals_llvms_and_encodes_to_the_same_bytes() {
    let mut documents = 0;
    for report in testdata("llvm").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let file = read(testdata(report.file_stem().unwrap().to_str().unwrap()));
        let expected = Dump::from_text(&std::fs::read_to_string(&report).unwrap()).unwrap();
        for (index, note) in notes(&file).iter().filter(|note| note.document().is_some()).enumerate() {
            let document = note.document().unwrap().unwrap();
            let value = document.to_value().unwrap();
            assert_eq!(&value, expected[index].value(), "{report:?}");
            // From scratch too, not only by copying.
            let fresh = if document.is_yaml() { v2::to_yaml(&value).unwrap() } else { value.to_msgpack() };
            assert_eq!(note.kind().unwrap().record(&fresh), note.bytes(), "{report:?}");
            assert_eq!(note.with_data(&document.encode(&value).unwrap()), note.bytes(), "{report:?}");
            documents += 1;
        }
    }
    assert!(documents >= 18);
}

#[test]
fn views_show_what_the_source_declares_in_every_version() {
    for name in ["v2-gfx803", "v3-gfx900", "v4-gfx906", "v5-gfx90a", "v6-gfx1100"] {
        let file = read(testdata(&format!("{name}.hsaco")));
        let document = notes(&file).iter().find_map(Note::document).unwrap().unwrap();
        let view = document.view().unwrap();
        let [reverse, gather, _] = view.kernels() else { panic!("{name}") };
        assert_eq!((reverse.reqd_workgroup_size(), reverse.group_segment_fixed_size()), (Some([64, 1, 1]), Some(256)));
        assert_eq!((gather.workgroup_size_hint(), gather.vec_type_hint()), (Some([8, 4, 2]), Some("int4".into())));
        let arguments: Vec<_> = gather.args().take(5).collect();
        assert_eq!(arguments.iter().map(|argument| argument.offset().unwrap()).collect::<Vec<_>>(), [0, 8, 16, 20, 32]);
        assert_eq!((arguments[0].is_restrict(), arguments[0].access()), (Some(true), None));
        assert_eq!(arguments[2].value_kind().unwrap(), "dynamic_shared_pointer");
    }
}

#[test]
fn printf_records_decode_and_encode() {
    for name in ["v2-printf.o", "v5-printf.o"] {
        let file = read(testdata(name));
        let document = notes(&file).iter().find_map(Note::document).unwrap().unwrap();
        let root = *document.view().unwrap().root();
        let expected = [Printf::new(1, [], "done\n"), Printf::new(2, [4, 4], "id: %d, value %f\n")];
        assert_eq!(root.printf_formats().collect::<Vec<_>>(), expected);
        assert_eq!(root.printf().collect::<Vec<_>>(), expected.map(|call| call.to_string()));
    }
    assert_eq!(Printf::parse("1:4000000000:4:x"), None);
}

#[test]
fn the_binary_notes_of_v2_read_and_write() {
    let file = read(testdata("v2-gfx803.hsaco"));
    let notes = notes(&file);
    let (version, isa) = (v2::Version { major: 2, minor: 1 }, v2::Isa::new(8, 0, 3));
    assert_eq!(
        (v2::Version::parse(notes[0].data()), v2::Isa::parse(notes[1].data())),
        (Some(version), Some(isa.clone()))
    );
    assert_eq!(NoteKind::CodeObjectVersion.record(&version.to_bytes()), notes[0].bytes());
    assert_eq!(NoteKind::IsaVersion.record(&isa.to_bytes()), notes[1].bytes());

    let data = [1, 0, 0, 0, 2, 0, 0, 0, 1, 1, 2, 0];
    let hsail = v2::Hsail { major: 1, minor: 2, profile: 1, machine_model: 1, default_float_round: 2 };
    assert_eq!((v2::Hsail::parse(&data), hsail.to_bytes()), (Some(hsail), data.to_vec()));
}

#[test]
fn a_broken_note_has_its_file_offset_and_spares_its_neighbours() {
    let area = [NoteKind::Metadata.record(b"\xab\xcd\xef"), Note::record("GNU", 3, b"id"), vec![0; 4]].concat();
    let notes: Vec<_> = Note::all(&area, 0x200).collect();
    let document = notes[0].as_ref().unwrap().document().unwrap().unwrap();
    assert_eq!(document.to_value().unwrap_err().place(), Place::Offset(0x214));
    assert_eq!(notes[1].as_ref().unwrap().data(), b"id");
    assert_eq!(notes[2].as_ref().unwrap_err().place(), Place::Offset(0x22c));
}
