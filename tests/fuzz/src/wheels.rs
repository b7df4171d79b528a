//! Wheels, as an installer reads them.

use std::io::{Cursor, Read, Write};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hsaco_container::record::{is_record, normalise};
use sha2::{Digest, Sha256};

use crate::reading::DECOMPRESSED_LIMIT;

type Members = Vec<(String, Vec<u8>)>;

pub(crate) fn pack(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in members {
        zip.start_file(*name, stored).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// `None` unless every member is whole, by its checksum.
fn unpack(file: &[u8]) -> Option<Members> {
    let mut zip = zip::ZipArchive::new(Cursor::new(file)).ok()?;
    let member = |index| {
        let (member, mut bytes) = (zip.by_index(index).ok()?, Vec::new());
        let name = member.name().ok()?.into_owned();
        let size = member.take(DECOMPRESSED_LIMIT).read_to_end(&mut bytes).ok()?;
        (size < DECOMPRESSED_LIMIT as usize).then_some((name, bytes))
    };
    (0..zip::ZipArchive::new(Cursor::new(file)).ok()?.len()).map(member).collect()
}

fn rows(record: &[u8]) -> Vec<csv::ByteRecord> {
    let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(record);
    reader.into_byte_records().map(Result::unwrap).collect()
}

/// For a file in which one object has changed. Any other file than a wheel passes.
pub(crate) fn expect_one_change(old: &[u8], new: &[u8]) {
    let Some(old) = old.starts_with(b"PK\x03\x04").then(|| unpack(old)).flatten() else { return };
    let new = unpack(new).expect("the members of an edited wheel can be unpacked");
    assert!(old.iter().map(|it| &it.0).eq(new.iter().map(|it| &it.0)), "the members keep their names and order");
    let is_member = |name: &str| new.iter().any(|member| member.0 == name);
    let (records, others): (Vec<_>, Vec<_>) = old.iter().zip(&new).partition(|(old, _)| is_record(&old.0));
    let changed: Vec<_> = others.into_iter().filter(|(old, new)| old != new).map(|(_, new)| new).collect();
    assert!(changed.len() <= 1, "only the member with the object changes");
    let Some((path, contents)) = changed.first() else { return };
    let hash = format!("sha256={}", BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(contents)));
    // A quote that is never closed takes in whatever is written after it.
    let is_closed = |record: &[u8]| rows(&[record, b"\n,"].concat()).len() > rows(record).len();
    let names_it = |written: &str| written == path || (!is_member(written) && normalise(written) == normalise(path));
    for (old, new) in records.into_iter().filter(|(old, _)| is_closed(&old.1)) {
        let mut expected = rows(&old.1);
        for row in expected.iter_mut().filter(|row| names_it(&String::from_utf8_lossy(&row[0]))) {
            *row = vec![&row[0], hash.as_bytes(), contents.len().to_string().as_bytes()].into();
        }
        assert_eq!(rows(&new.1), expected, "RECORD has the new hash and size, and keeps its other rows");
    }
}
