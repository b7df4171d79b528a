//! Edits of zip files and wheels.

use std::io::{Cursor, Read, Write};

use hsaco_container::{Pruning, plain_bundle};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

use crate::writing::assert_refused;
use crate::*;

const OBJECT: &[u8] = b"BC\xc0\xdeobject";

fn member(file: &[u8], name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    ZipArchive::new(Cursor::new(file)).unwrap().by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

/// For each member: what must never change, and its stored bytes.
fn listing(file: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut zip = ZipArchive::new(Cursor::new(file)).unwrap();
    zip.validate_header_consistency().unwrap();
    let describe = |index| {
        let (mut it, mut stored) = (zip.by_index_raw(index).unwrap(), Vec::new());
        it.read_to_end(&mut stored).unwrap();
        (format!("{:?}", (it.name().unwrap(), it.unix_mode(), it.last_modified(), it.compression())), stored)
    };
    (0..ZipArchive::new(Cursor::new(file)).unwrap().len()).map(describe).collect()
}

#[test]
fn order_modes_times_and_untouched_streams_stay() {
    // A stream has its sizes after the data, and a large file has them in a zip64 field.
    for (method, is_large) in [(CompressionMethod::Deflated, false), (CompressionMethod::Stored, true)] {
        let mut zip = ZipWriter::new_stream(Vec::new());
        zip.set_comment("a comment").unwrap();
        let text = "some text ".repeat(500);
        for (day, (name, bytes)) in (1..).zip([("z.txt", text.as_bytes()), ("m.bc", OBJECT), ("a.txt", b"last")]) {
            let options = SimpleFileOptions::default().unix_permissions(0o750 + u32::from(day)).large_file(is_large);
            let options = options.last_modified_time(DateTime::from_date_and_time(2001, 2, day, 4, 5, 6).unwrap());
            let level = (method == CompressionMethod::Deflated).then_some(1);
            zip.start_file(name, options.compression_method(method).compression_level(level)).unwrap();
            zip.write_all(bytes).unwrap();
        }
        let file = zip.finish().unwrap().into_inner();
        let written = replace(&file, 0, &grown(OBJECT, 3000)).unwrap();
        let (before, after) = (listing(&file), listing(&written));
        assert_eq!((&before[0], &before[1].0, &before[2]), (&after[0], &after[1].0, &after[2]));
        assert_eq!((member(&written, "m.bc"), member(&written, "a.txt")), (grown(OBJECT, 3000), b"last".into()));
        assert!(written.ends_with(b"a comment") && written == replace(&file, 0, &grown(OBJECT, 3000)).unwrap());
    }
}

#[test]
fn a_row_of_the_record_loses_all_its_old_columns() {
    for old in ["a.bc", "a.bc,old", "a.bc,old,10,more", "a.bc,\"o,l,d\",10"] {
        let file = wheel(&[("a.bc", OBJECT), ("p-1.dist-info/RECORD", old.as_bytes())]);
        let new = member(&replace(&file, 0, b"abc").unwrap(), "p-1.dist-info/RECORD");
        assert_eq!(new, b"a.bc,sha256=ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0,3", "{old}");
    }
}

#[test]
fn only_the_changed_rows_of_the_record_change() {
    // The SHA-256 of "abc" is in FIPS 180-2.
    let abc = "sha256=ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0,3";
    for (start, end, last) in [("", "\n", "\n"), ("", "\r\n", "\r\n"), ("\u{feff}", "\r\n", "")] {
        let record = |first: &str, second: Option<&str>| {
            let second = second.map_or(String::new(), |columns| format!("p/b.bc,{columns}{end}"));
            format!("{start}\"p/a,\"\"1\"\".bc\",{first}{end}{second}p-1.dist-info/RECORD,,{last}")
        };
        let old = record("sha512=old,10", Some("sha256=old,10"));
        let file = wheel(&[
            ("p/a,\"1\".bc", OBJECT),
            ("p/b.bc", OBJECT),
            ("p/vendored-1.dist-info/RECORD", old.as_bytes()),
            ("p-1.dist-info/RECORD", old.as_bytes()),
        ]);
        let record_of = |file: Vec<u8>| {
            assert_eq!(member(&file, "p/vendored-1.dist-info/RECORD"), old.as_bytes());
            String::from_utf8(member(&file, "p-1.dist-info/RECORD")).unwrap()
        };
        assert_eq!(record_of(replace(&file, 0, b"abc").unwrap()), record(abc, Some("sha256=old,10")));
        assert_eq!(record_of(replace(&file, 1, b"abc").unwrap()), record("sha512=old,10", Some(abc)));
        let select = |entry: &Entry| if entry.index == 1 { Action::Remove } else { Action::Keep };
        let smaller = rewrite::<Error>(&file, OPTIONS, false, select, |_, _| unreachable!()).unwrap().to_vec();
        assert_eq!((listing(&smaller).len(), record_of(smaller)), (3, record("sha512=old,10", None)));
    }
}

#[test]
fn a_row_is_renewed_however_its_path_is_spelt() {
    let abc = "sha256=ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0,3";
    let spellings = ["p/a.bc", r"p\a.bc", "./p/a.bc", "p//a.bc", r".\p\.\a.bc", "p/q/../a.bc"];
    for name in spellings {
        let record = |columns| {
            let rows = spellings.map(|path| format!("{path},{columns}\n")).concat();
            format!("{rows}../p/a.bc,other,1\n/p/a.bc,other,1\nP/a.bc,other,1\n")
        };
        let file = wheel(&[(name, OBJECT), (r"p-1.dist-info\RECORD", record("old,10").as_bytes())]);
        let new = member(&replace(&file, 0, b"abc").unwrap(), r"p-1.dist-info\RECORD");
        assert_eq!(String::from_utf8(new).unwrap(), record(abc), "{name}");
        assert_eq!(remarks(&file, b"abc", None), [""; 0], "{name}");
    }

    // A row that names another member exactly belongs to that one.
    let record = |columns| format!("p/a.bc,{columns}\np\\a.bc,other,1\n");
    let file = wheel(&[("p/a.bc", OBJECT), (r"p\a.bc", b"1"), ("p-1.dist-info/RECORD", record("old,10").as_bytes())]);
    assert_eq!(member(&replace(&file, 0, b"abc").unwrap(), "p-1.dist-info/RECORD"), record(abc).as_bytes());
}

#[test]
fn a_member_without_a_row_is_reported() {
    let file = wheel(&[("a.bc", OBJECT), ("p-1.dist-info/RECORD", b"a.bc;sha256=old;10\n")]);
    assert_eq!(remarks(&file, b"new", None), ["p-1.dist-info/RECORD has no row for a.bc, so none was renewed"]);
}

#[test]
fn a_lost_signature_is_reported() {
    let signed = wheel(&[("a.bc", OBJECT), ("p-1.dist-info/RECORD.jws", b"{}")]);
    assert_eq!(
        remarks(&signed, b"new", None),
        ["the signature p-1.dist-info/RECORD.jws no longer holds: sign it again"]
    );
    assert_eq!(remarks(&signed, OBJECT, None), [""; 0]);
}

#[test]
fn more_members_than_the_old_end_record_can_count() {
    let names: Vec<_> = (0..66_000).map(|number| number.to_string()).collect();
    let members: Vec<_> = [("a.bc", OBJECT)].into_iter().chain(names.iter().map(|it| (&**it, &b""[..]))).collect();
    let written = replace(&zip(&members, CompressionMethod::Stored), 0, b"new").unwrap();
    assert_eq!(ZipArchive::new(Cursor::new(&written)).unwrap().len(), 66_001);
    assert_eq!((member(&written, "a.bc"), member(&written, "65999")), (b"new".into(), vec![]));
}

#[test]
fn a_member_that_reading_hides_is_not_dropped() {
    let mut file = zip(&[("a.bc", OBJECT), ("x.1", b"one"), ("x.2", b"two")], CompressionMethod::Stored);
    while let Some(name) = find(&file, b"x.2") {
        file[name + 2] = b'1';
    }
    assert_refused(replace(&file, 0, b"new"), "two members of one name");
}

#[test]
fn pruning_leaves_the_members_for_other_gpus_alone() {
    let file = wheel(&[
        ("both.co", &fixture("plain.bundle")),
        ("other.co", &plain_bundle(&[(GFX906, b"code")], 8)),
        ("split.so", &fixture("split.so")),
        ("other.kpack", &kpack(&[("a#0", "gfx906", b"one")], true)),
    ]);
    let pruning = Pruning::plan(&file, OPTIONS, &["gfx1030".parse().unwrap()], |_| None).unwrap();
    assert_eq!(Vec::from_iter(pruning.foreign_members.iter().map(|member| &member.0)), ["other.co", "other.kpack"]);
    assert!(pruning.emptied.is_empty());
    let written = rewrite::<Error>(&file, OPTIONS, false, |entry| pruning.action(entry), |_, _| unreachable!());
    let written = written.unwrap().to_vec();
    assert_eq!(listing(&written)[1..], listing(&file)[1..]);
    assert!(labelled(&member(&written, "both.co")) == labelled(&fixture("plain.bundle"))[..1]);
}
