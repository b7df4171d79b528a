//! Dropping a whole file from a folder, and with it the links that would be left dangling.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use hsaco_note::Value;
use hsaco_target::TargetId;

use super::Changed;
use super::outcome::{Deletion, Fate};
use super::rewritten::{NewFile, Opened, Rewritten};
use crate::Files;
use crate::files::folder;

/// The links in some folders, by the folder and the file that they lead to in the end.
#[derive(Default)]
pub(super) struct Links(HashMap<(PathBuf, PathBuf), Vec<PathBuf>>);

impl Links {
    pub(super) fn in_folders(files: &Files) -> Self {
        let mut links = Self::default();
        let in_folders = files.sources().iter().filter_map(|source| Some(source.locate(source.folder()?)));
        for root in BTreeSet::from_iter(in_folders) {
            for link in folder::links(&root) {
                if let Ok(file) = root.join(&link).canonicalize() {
                    links.0.entry((root.clone(), file)).or_default().push(link);
                }
            }
        }
        links
    }
}

impl Opened<'_> {
    /// Of a link to a file outside the folder, only the link goes.
    pub(super) fn delete(&self, links: &Links, keep: &[TargetId], targets: &str) -> Rewritten {
        let source = self.source;
        let key = source.folder().map(|folder| source.locate(folder)).zip(source.location().canonicalize().ok());
        let links = key.and_then(|key| links.0.get(&key)).into_iter().flatten();
        let links: Vec<_> = links.filter(|&link| Some(link) != source.in_folder.as_ref()).cloned().collect();

        let size = self.contents.bytes.len() as u64;
        let mut changed = Changed::in_file(&source.name);
        changed.add("size", size, Value::Nil, Some(format!("deleted: {size} bytes, only for {targets}")));
        for link in links.iter().map(|link| link.to_string_lossy()) {
            changed.add("link", &*link, Value::Nil, Some(format!("deleted: the link {link}")));
        }
        let file = NewFile { fate: Fate::Deleted(Deletion { links, keep: keep.into() }), ..NewFile::default() };
        Rewritten { file, copy: None, changes: vec![changed.into()] }
    }
}
