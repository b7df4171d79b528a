//! A folder whose manifest has a row for each file that any run has left there.

use std::collections::BTreeMap;
use std::path::Path;

use hsaco::rows::{Cell, Row};
use hsaco::save::{Readers, write_in};

use super::has_name_like;
use crate::generated::{List, contents, expect_replaceable, json};

/// A file for the folder.
pub(super) struct Made {
    pub(super) name: String,
    pub(super) bytes: Vec<u8>,
    /// Its row, without `file` and `crc32`.
    pub(super) row: Row,
}

pub(super) struct Folder<'a> {
    pub(super) path: &'a Path,
    pub(super) manifest: List,
    /// How the name of each file starts.
    pub(super) prefix: &'static str,
    pub(super) readers: Readers,
    /// Whether a file that the manifest lacks is ours all the same.
    pub(super) is_ours: fn(&[u8]) -> bool,
}

impl Folder<'_> {
    /// Writes the file of each seed, and returns their number. Nothing is written if one would replace a stranger's.
    pub(super) fn write(
        &self,
        seeds: impl Iterator<Item = u64> + Clone,
        make: impl Fn(u64) -> hsaco::Result<Made>,
    ) -> hsaco::Result<u64> {
        // A row stays for as long as it is true.
        let mut rows = BTreeMap::new();
        self.manifest.read_rows(self.path, |listed, text| {
            let is_plain_name = Path::new(listed.file).file_name().is_some_and(|name| name == listed.file);
            let crc32 = || contents(&self.path.join(listed.file)).map(|bytes| u64::from(crc32fast::hash(&bytes)));
            if is_plain_name && crc32().is_some_and(|found| listed.crc32.is_none_or(|stated| stated == found)) {
                rows.insert(listed.file.to_owned(), text.to_owned());
            }
        })?;
        if has_name_like(self.path, self.prefix) {
            for seed in seeds.clone() {
                let Made { name, bytes, .. } = make(seed)?;
                let is_ours = |old: &[u8]| rows.contains_key(&name) || old == bytes || (self.is_ours)(old);
                expect_replaceable(&self.path.join(&name), is_ours)?;
            }
        }
        let mut count = 0;
        let work = seeds.into_iter().try_for_each(|seed| {
            let Made { name, bytes, row } = make(seed)?;
            write_in(self.path, &name, &bytes, self.readers)?;
            let file = ("file", Cell::from(name.clone()));
            let crc32 = ("crc32", crc32fast::hash(&bytes).into());
            rows.insert(name, json(&[file].into_iter().chain(row).chain([crc32]).collect()));
            count += 1;
            Ok(())
        });
        // The files that were written are accounted for even if a later one fails.
        if count > 0 {
            self.manifest.write_rows(self.path, rows.into_values(), self.readers)?;
        }
        work.map(|()| count)
    }
}
