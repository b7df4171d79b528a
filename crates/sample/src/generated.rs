//! Files whose names we choose, in a folder that may hold the user's files too.
//!
//! A name alone never makes a file ours. Its contents must show it, or a list that we wrote beside it.

use std::fs;
use std::path::Path;

use crate::invalid;
use hsaco::note::Value;
use hsaco::rows::Row;
use hsaco::save::{Readers, write_in};
use jiter::{Jiter, Peek};

/// Fails if writing to this path would replace something that `is_ours` does not recognise.
pub(crate) fn expect_replaceable(path: &Path, is_ours: impl FnOnce(&[u8]) -> bool) -> hsaco::Result<()> {
    if fs::symlink_metadata(path).is_err() || contents(path).is_some_and(|bytes| is_ours(&bytes)) {
        return Ok(());
    }
    let message = format!(
        "{} would be replaced, and nothing shows that hsaco wrote it: move it, or write to another folder",
        path.display()
    );
    Err(invalid(message, []))
}

/// `None` for what cannot be read, and for links, folders and pipes, which we never write.
pub(crate) fn contents(path: &Path) -> Option<Vec<u8>> {
    if !fs::symlink_metadata(path).ok()?.is_file() {
        return None;
    }
    fs::read(path).ok()
}

/// A file that one of our lists names.
#[derive(Clone, Copy)]
pub(crate) struct Listed<'a> {
    pub(crate) file: &'a str,
    /// Earlier releases did not record it.
    pub(crate) crc32: Option<u64>,
}

/// One of our JSON files, which are arrays with a row for each generated file.
pub(crate) struct List {
    pub(crate) name: &'static str,
    /// What each row has, in every release.
    pub(crate) fields: &'static [&'static str],
}

impl List {
    /// Shows `take` each file that the list names. Fails if another file has the list's name.
    pub(crate) fn read(&self, folder: &Path, mut take: impl FnMut(Listed)) -> hsaco::Result<()> {
        self.read_rows(folder, |listed, _| take(listed))
    }

    /// As [`read`](Self::read), with the text of each row.
    pub(crate) fn read_rows(&self, folder: &Path, mut take: impl FnMut(Listed, &str)) -> hsaco::Result<()> {
        expect_replaceable(&folder.join(self.name), |json| self.parse(json, &mut take).is_some())
    }

    fn parse(&self, json: &[u8], take: &mut impl FnMut(Listed, &str)) -> Option<()> {
        let mut reader = Jiter::new(json);
        let mut item = reader.next_array().ok()?;
        while item.is_some() {
            let start = reader.current_index();
            let mut file = None;
            let mut crc32 = None;
            let mut missing = self.fields.to_vec();
            let mut key = reader.next_object().ok()?.map(String::from);
            while let Some(name) = key {
                missing.retain(|field| *field != name);
                match (name.as_str(), reader.peek().ok()?) {
                    ("file", _) => file = Some(reader.next_str().ok()?.to_owned()),
                    ("crc32", Peek::Null) => reader.next_skip().ok()?,
                    ("crc32", _) => crc32 = Some(str::from_utf8(reader.next_number_bytes().ok()?).ok()?.parse().ok()?),
                    _ => reader.next_skip().ok()?,
                }
                key = reader.next_key().ok()?.map(String::from);
            }
            if !missing.is_empty() {
                return None;
            }
            take(Listed { file: &file?, crc32 }, str::from_utf8(reader.slice_to_current(start)).ok()?.trim_start());
            item = reader.array_step().ok()?;
        }
        reader.finish().ok()
    }

    pub(crate) fn write(
        &self,
        folder: &Path,
        rows: impl IntoIterator<Item = Row>,
        readers: Readers,
    ) -> hsaco::Result<()> {
        self.write_rows(folder, rows.into_iter().map(|row| json(&row)), readers)
    }

    pub(crate) fn write_rows(
        &self,
        folder: &Path,
        rows: impl Iterator<Item = String>,
        readers: Readers,
    ) -> hsaco::Result<()> {
        let lines: Vec<_> = rows.map(|row| format!("\n{row}")).collect();
        write_in(folder, self.name, format!("[{}\n]\n", lines.join(",")).as_bytes(), readers)
    }
}

pub(crate) fn to_map(row: &Row) -> Value {
    Value::map(row.iter().map(|(name, cell)| (name, cell.to_value())))
}

pub(crate) fn json(row: &Row) -> String {
    to_map(row).to_string()
}
