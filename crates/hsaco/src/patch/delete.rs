//! Dropping a whole file from a folder, and with it the links that would be left dangling.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use hsaco_elf::Rope;
use hsaco_note::Value;

use super::Changed;
use super::rewritten::{Opened, Rewritten};
use crate::{Files, Result, save};

/// The links in some folders, by the folder and the file that they lead to in the end.
#[derive(Default)]
pub(super) struct Links(HashMap<(PathBuf, PathBuf), Vec<PathBuf>>);

impl Links {
    pub(super) fn in_folders(files: &Files) -> Self {
        let mut links = Self::default();
        for folder in BTreeSet::from_iter(files.sources.iter().filter_map(|source| source.folder())) {
            for link in save::links(folder) {
                if let Ok(file) = folder.join(&link).canonicalize() {
                    links.0.entry((folder.into(), file)).or_default().push(link);
                }
            }
        }
        links
    }
}

impl Opened<'_> {
    /// Of a link to a file outside the folder, only the link goes.
    pub(super) fn delete(&self, links: &Links, targets: &str) -> Result<Rewritten> {
        let (source, mut rewritten) = (self.source, self.unchanged()?);
        let key = source.folder().map(PathBuf::from).zip(source.path.canonicalize().ok());
        let links = key.and_then(|key| links.0.get(&key)).into_iter().flatten();
        let links: Vec<_> = links.filter(|&link| Some(link) != source.in_folder.as_ref()).collect();

        let (mut changed, size) = (Changed::in_file(&source.name), rewritten.old_size);
        changed.add("size", size, Value::Nil, Some(format!("deleted: {size} bytes, only for {targets}")));
        for link in links.iter().map(|link| link.to_string_lossy()) {
            changed.add("link", &*link, Value::Nil, Some(format!("deleted: the link {link}")));
        }
        rewritten.deleted = source.in_folder.iter().chain(links).cloned().collect();
        (rewritten.bytes, rewritten.is_unchanged) = (Rope::new(), false);
        Ok(rewritten.with(vec![changed]))
    }
}
