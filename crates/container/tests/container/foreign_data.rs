//! Bytes that a container does not account for are kept, or the edit is refused.

use std::io::{Cursor, Read, Write};

use hsaco_container::{Compression, Method, compress, plain_bundle};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::writing::assert_refused;
use crate::*;

const OBJECT: &[u8] = b"BC\xc0\xdeobject";
const SECRET: &[u8] = b"user's data";

/// The file with a zip file behind it, whose offsets count from the start of the whole.
fn self_extracting(file: &[u8], member: &[u8]) -> Vec<u8> {
    let mut cursor = Cursor::new(file.to_vec());
    cursor.set_position(file.len() as u64);
    let mut zip = ZipWriter::new(cursor);
    zip.start_file("member", SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
    zip.write_all(member).unwrap();
    zip.finish().unwrap().into_inner()
}

/// The file with these bytes put in before its end record or its directory, which the end record then finds again.
fn with_inserted(zip: &[u8], before: &[u8], data: &[u8]) -> Vec<u8> {
    let position = find(zip, before).unwrap();
    let mut file = [&zip[..position], data, &zip[position..]].concat();
    let directory = find(&file, b"PK\x01\x02").unwrap() as u32;
    let offset_field = file.len() - 6;
    file[offset_field..][..4].copy_from_slice(&directory.to_le_bytes());
    file
}

#[test]
fn a_bundle_with_data_between_its_objects_is_not_laid_out_anew() {
    let bundle = plain_bundle(&[(GFX906, b"one"), (GFX1030, b"two")], 4096);
    let between = patched(&bundle, 5000, SECRET);
    let packed = |plain: &[u8]| compress(plain, Compression { version: 2, method: Method::Zstd }).unwrap();
    assert_refused(prune(&between, "gfx906", false), "unknown data at its offset 0x1388");
    assert_refused(replace(&packed(&between), 0, b"longer"), "unknown data at its offset 0x1388");
    assert_refused(replace(&packed(&[&bundle, SECRET].concat()), 0, b"longer"), "unknown data");
    assert_refused(replace(&[&bundle, SECRET].concat(), 0, b"ONE"), "neither a bundle nor padding");
    assert!(replace(&between, 0, b"ONE").unwrap() == patched(&between, 4096, b"ONE"));
}

#[test]
fn nor_is_an_offload_binary_or_a_kpack_archive() {
    let offload = offload_v2();
    let offload = patched(&offload, find(&offload, b"one").unwrap() + 4, b"!");
    assert_refused(prune(&offload, "gfx906", false), "unknown data at its offset 0xbc");
    assert!(find(&replace(&offload, 0, b"ONE").unwrap(), b"ONE\0!").is_some());

    for is_compressed in [false, true] {
        let archive = kpack(&[("a#0", "gfx906", b"one"), ("a#0", "gfx1030", b"two")], is_compressed);
        assert_refused(prune(&patched(&archive, 32, SECRET), "gfx906", false), "unknown data at its offset 0x20");
        assert!(prune(&[&archive, SECRET].concat(), "gfx906", false).unwrap().ends_with(SECRET));
        assert_refused(prune(&self_extracting(&archive, SECRET), "gfx906", false), "a zip file that must stay");
    }
}

#[test]
fn data_after_a_static_archive_is_not_dropped() {
    let archive = [&ar(&[("a.bc", OBJECT)]), SECRET].concat();
    assert_refused(replace(&archive, 0, &grown(OBJECT, 100)), "the archive is damaged");
}

#[test]
fn a_zip_file_keeps_data_after_its_members_and_after_its_end() {
    let mut stream = ZipWriter::new_stream(Vec::new());
    stream.start_file("a.bc", SimpleFileOptions::default()).unwrap();
    stream.write_all(OBJECT).unwrap();
    for file in [stream.finish().unwrap().into_inner(), wheel(&[("a.bc", OBJECT)])] {
        let plain_result = replace(&file, 0, b"new").unwrap();
        let trailed = [&file, SECRET].concat();
        assert_eq!(replace(&trailed, 0, b"new").unwrap(), [&plain_result, SECRET].concat());
        assert!(remarks(&trailed, b"new", None)[0].starts_with("the 11 bytes after the zip file are kept"));

        // The data descriptor of a stream goes, and what follows it stays.
        let padded = with_inserted(&file, b"PK\x01\x02", SECRET);
        assert_eq!(replace(&padded, 0, b"new").unwrap(), with_inserted(&plain_result, b"PK\x01\x02", SECRET));
        assert!(find(&plain_result, b"PK\x07\x08").is_none());

        let signed = with_inserted(&file, b"PK\x05\x06", b"PK\x05\x05\x02\x00ok");
        assert_refused(replace(&signed, 0, b"new"), "unknown data after its directory");
    }
}

#[test]
fn a_zip_file_follows_the_end_of_its_host() {
    let host = fixture("mixed.so");
    let larger = grown(&contents(&host)[0].1, 100_000);
    let alone = replace(&host, 0, &larger).unwrap();
    let new = replace(&self_extracting(&host, SECRET), 0, &larger).unwrap();
    assert!(new.len() > host.len() + 100_000 && new == self_extracting(&alone, SECRET));
    let mut text = Vec::new();
    ZipArchive::new(Cursor::new(new)).unwrap().by_name("member").unwrap().read_to_end(&mut text).unwrap();
    assert_eq!(text, SECRET);

    let joined = wheel(&[("member", SECRET)]);
    assert!(replace(&[&host[..], &joined].concat(), 0, &larger).unwrap() == [alone, joined].concat());
}

#[test]
fn other_data_after_a_host_never_moves() {
    let host = fixture("mixed.so");
    let object = &contents(&host)[0].1;
    // With room to spare, pruning would cut pages out.
    let roomy = replace(&host, 0, &grown(object, 100_000)).unwrap();
    let roomy = replace(&roomy, 0, object).unwrap();
    for data in [SECRET.to_vec(), [&wheel(&[("member", b"text")]), SECRET].concat()] {
        let file = [&host[..], &data].concat();
        assert_refused(replace(&file, 0, &grown(object, 100_000)), "would move");

        let pruned = prune(&file, "gfx906", false).unwrap();
        assert_eq!((pruned.len(), &pruned[host.len()..]), (file.len(), &data[..]));
        assert!(labelled(&pruned) == labelled(&prune(&host, "gfx906", false).unwrap()));

        // Here the section lies at the end, so its pages cannot stay.
        assert_refused(prune(&[&roomy[..], &data].concat(), "gfx906", false), "would move");
    }
}

#[test]
fn a_zip_file_after_a_bare_object_is_not_broken() {
    let object = read(testdata("v5-gfx90a.hsaco"));
    let file = self_extracting(&object, SECRET);
    let longer = [&object[..], &[0; 8], &file[object.len()..]].concat();
    assert_refused(replace(&file, 0, &longer), "a zip file that must stay");
    assert!(replace(&file, 0, &patched(&file, 9, &[1])).is_ok());
}

#[test]
fn a_search_does_not_edit_the_members_of_an_appended_zip_file() {
    let object = read(testdata("v5-gfx90a.hsaco"));
    let options = Options { search: Search::Always, ..OPTIONS };
    let change = |_: &Entry, old: &[u8]| Ok(Change::Replace { bytes: patched(old, 9, &[1]), target: None });
    let edit_all = |file: &[u8]| Ok(rewrite::<Error>(file, options, false, |_| Action::Open, change)?.to_vec());
    for front in [&b"#!/bin/sh\n"[..], &fixture("plain.o")] {
        assert!(edit_all(&[front, &object].concat()).is_ok());
        assert_refused(edit_all(&self_extracting(front, &object)), "would break its checksum");
    }
}
