//! A wheel's `RECORD`: a CSV file with the path, the hash and the size of each member, which installers check.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hsaco_elf::Rope;
use sha2::{Digest, Sha256};

/// The last two columns of each changed member by its path, or `None` for one that is removed.
pub(super) type NewRows = BTreeMap<Vec<u8>, Option<String>>;

/// A wheel may also hold the records of packages that it vendors, further down.
pub(super) fn is_record(path: &str) -> bool {
    path.strip_suffix(".dist-info/RECORD").is_some_and(|package| !package.contains('/'))
}

pub(super) fn hash_and_size(contents: &Rope<'_>) -> String {
    let hash = contents.chunks().fold(Sha256::new(), Sha256::chain_update).finalize();
    format!("sha256={},{}", URL_SAFE_NO_PAD.encode(hash), contents.len())
}

/// The record with the new rows, and the paths that it has no row for. Other rows keep their bytes, and all keep their
/// line endings.
pub(super) fn update<'a>(old: &[u8], rows: &'a NewRows) -> (Vec<u8>, BTreeSet<&'a Vec<u8>>) {
    let mut unlisted = BTreeSet::from_iter(rows.keys());
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(old);
    let (mut row, mut new, mut copied) = (csv::ByteRecord::new(), Vec::new(), 0);
    let is_line_end = |byte: &u8| b"\r\n".contains(byte);
    // Reading from memory, with rows of any length, cannot fail.
    while reader.read_byte_record(&mut row).unwrap_or(false) {
        let Some((path, columns)) = row.get(0).and_then(|path| rows.get_key_value(path)) else { continue };
        unlisted.remove(path);
        let (start, end) = (row.position().map_or(0, csv::Position::byte) as usize, reader.position().byte() as usize);
        // The reader counts some of the line endings on either side as part of the row.
        let start = start + old[start..end].iter().take_while(|byte| is_line_end(byte)).count();
        let end = end - old[start..end].iter().rev().take_while(|byte| is_line_end(byte)).count();
        new.extend(&old[copied..start]);
        copied = end;
        match columns {
            Some(columns) => {
                // The path stays as it was spelt, quoted or not. It ends at the first comma that is not its own.
                let is_comma = |byte: &u8| *byte == b',';
                let parts = old[start..end].split(is_comma).take(path.split(is_comma).count());
                new.extend(parts.chain([columns.as_bytes()]).collect::<Vec<_>>().join(&b','));
            }
            None => copied += old[end..].iter().take_while(|byte| is_line_end(byte)).count(),
        }
    }
    new.extend(&old[copied..]);
    (new, unlisted)
}
