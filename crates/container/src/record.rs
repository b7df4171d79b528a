//! A wheel's `RECORD`: a CSV file with the path, the hash and the size of each file, which installers check.
//!
//! The same text lies in a wheel, in an unpacked wheel and in an installed package, so this module knows only the
//! text. Its paths count from the folder that holds `NAME.dist-info`.
//!
//! ```
//! use hsaco_container::record::{self, Checksum, Update};
//!
//! let abc = Checksum::of(&b"abc"[..].into());
//! let old = b"p\\a.co,sha256=old,10\r\n./p/b.co,sha256=old,10\r\np-1.dist-info/RECORD,,\r\n";
//! let mut new = record::update(old, |path| match path.normalised {
//!     "p/a.co" => Update::Changed(abc),
//!     "p/b.co" => Update::Deleted,
//!     _ => Update::Unchanged,
//! });
//! record::append(&mut new, "p/c,d.co", abc);
//!
//! // The SHA-256 of "abc" is in FIPS 180-2.
//! let columns = "sha256=ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0,3";
//! let expected = format!("p\\a.co,{columns}\r\np-1.dist-info/RECORD,,\r\n\"p/c,d.co\",{columns}\r\n");
//! assert_eq!(new, expected.as_bytes());
//! ```

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hsaco_elf::Rope;
use sha2::{Digest, Sha256};

/// What a row says of a file's contents: their SHA-256 and their size.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Checksum {
    sha256: [u8; 32],
    size: u64,
}

impl Checksum {
    /// Hashes the contents of a file.
    pub fn of(contents: &Rope<'_>) -> Self {
        let mut hasher = Sha256::new();
        for chunk in contents.chunks() {
            hasher.update(chunk);
        }
        Self { sha256: hasher.finalize().into(), size: contents.len() }
    }

    /// All of a row that follows its path.
    fn columns(&self) -> String {
        format!(",sha256={},{}", URL_SAFE_NO_PAD.encode(self.sha256), self.size)
    }
}

/// What has become of the file that a row names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Update {
    /// The row keeps its bytes.
    Unchanged,
    /// The row gets this hash and size, and keeps the spelling of its path.
    Changed(Checksum),
    /// The row is removed.
    Deleted,
}

/// The path in a row.
#[derive(Debug, Clone, Copy)]
pub struct RowPath<'a> {
    /// As the row has it, without the quotes of CSV. A file of exactly this name is the one that is meant.
    pub written: &'a str,
    /// As [`normalise`] gives it.
    pub normalised: &'a str,
}

/// Whether a path from the root of a wheel is the wheel's own `RECORD`. Those of vendored packages lie further down.
pub fn is_record(path: &str) -> bool {
    normalise(path).strip_suffix(".dist-info/RECORD").is_some_and(|package| !package.contains('/'))
}

/// One spelling for all that name the same file: with `/` for `\`, and without `.`, `NAME/..` or doubled slashes.
///
/// A leading `/` or `..` stays. An installed package lists its scripts that way.
///
/// ```
/// use hsaco_container::record::normalise;
///
/// assert_eq!(normalise(r".\p//q/../a.co"), "p/a.co");
/// assert_eq!(normalise("../../bin/./tool"), "../../bin/tool");
/// assert_eq!(normalise("/opt//a.co"), "/opt/a.co");
/// ```
pub fn normalise(path: &str) -> String {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    let mut parts = Vec::new();
    for part in path.split(SEPARATORS) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => parts.truncate(parts.len() - 1),
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with(SEPARATORS) { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// The text with each row updated as `lookup` says. Other rows keep their bytes, and all keep their line endings.
///
/// `lookup` is asked once for each row, so it also learns which files have none.
pub fn update(old: &[u8], mut lookup: impl FnMut(RowPath<'_>) -> Update) -> Vec<u8> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(old);
    let mut row = csv::ByteRecord::new();
    let mut new = Vec::new();
    let mut copied = 0;
    // Reading from memory, with rows of any length, cannot fail.
    while reader.read_byte_record(&mut row).unwrap_or(false) {
        let written = String::from_utf8_lossy(row.get(0).unwrap_or_default());
        let start = row.position().map_or(0, csv::Position::byte) as usize;
        let line = without_line_ends(old, start..reader.position().byte() as usize);
        match lookup(RowPath { written: &written, normalised: &normalise(&written) }) {
            Update::Unchanged => {}
            Update::Changed(checksum) => {
                let path_end = line.start + first_column_length(&old[line.clone()], &written);
                new.extend(&old[copied..path_end]);
                new.extend(checksum.columns().bytes());
                copied = line.end;
            }
            Update::Deleted => {
                new.extend(&old[copied..line.start]);
                copied = line.end + old[line.end..].iter().take_while(|byte| is_line_end(byte)).count();
            }
        }
    }
    new.extend(&old[copied..]);
    new
}

/// Adds a row for a new file, with the line ending that the text has. `path` has `/` between its parts.
pub fn append(text: &mut Vec<u8>, path: &str, checksum: Checksum) {
    let line_end = if text.contains(&b'\r') { "\r\n" } else { "\n" };
    if text.last().is_some_and(|last| !is_line_end(last)) {
        text.extend(line_end.bytes());
    }
    if path.contains([',', '"', '\r', '\n']) {
        text.extend(format!("\"{}\"", path.replace('"', "\"\"")).bytes());
    } else {
        text.extend(path.bytes());
    }
    text.extend(checksum.columns().bytes());
    text.extend(line_end.bytes());
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// The CSV reader counts some of the line endings on either side as part of a row.
fn without_line_ends(text: &[u8], row: Range<usize>) -> Range<usize> {
    let start = row.start + text[row.clone()].iter().take_while(|byte| is_line_end(byte)).count();
    let end = row.end - text[start..row.end].iter().rev().take_while(|byte| is_line_end(byte)).count();
    start..end
}

/// Quoted or not, the first column ends at the first comma that is not part of its value.
fn first_column_length(line: &[u8], value: &str) -> usize {
    memchr::memchr_iter(b',', line).nth(value.matches(',').count()).unwrap_or(line.len())
}
