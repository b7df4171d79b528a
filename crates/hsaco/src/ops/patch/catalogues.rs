//! What becomes of Tensile's catalogues, once it is known what has become of the code objects.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use hsaco_note::Value;
use hsaco_target::TargetId;

use super::delete::Links;
use super::outcome::Fate;
use super::rewritten::{NewFile, Opened, Rewritten};
use super::{Changed, Patch};
use crate::files::{Source, per_gpu};
use crate::ops::tensile::{Catalogue, Chain, ExtOps, Gap, Item, Kind, Library, Mapping, Renaming};
use crate::support::error::{Error, Result};
use crate::{Bytes, Files};

/// By the names of the files.
#[derive(Default)]
pub(super) struct CataloguePlan(pub(super) HashMap<String, Task>);

pub(super) enum Task {
    Copy(Item, Renaming),
    /// The GPUs share this catalogue of extension operations, and the new one gets an entry.
    Extend(Item, Renaming),
    /// It is only for these processors.
    Delete(Item, String),
    Fail(Error),
}

impl CataloguePlan {
    /// A catalogue goes if its path names only other GPUs, and no kept GPU's master leads to it.
    pub(super) fn for_deleting(files: &Files, patch: &Patch, keep: &[TargetId]) -> Self {
        let mut plan = Self::default();
        let libraries = Library::in_folders(files);
        // A link may lead from one library into another.
        let mut needed = HashSet::new();
        let mut prunable = Vec::new();
        for library in &libraries {
            match follow_kept(library, keep, patch, &mut needed) {
                Ok(()) => prunable.push(library),
                Err(reason) => {
                    files.observer().remark(&format!("{} keeps all its catalogues: {reason}.", library.name))
                }
            }
        }
        for library in prunable {
            for item in library.items().filter(|item| Kind::of(&item.name).is_some()) {
                let path = item.name.strip_prefix(&library.name).unwrap_or(&item.name);
                let is_link = item.name != item.source.name;
                if let Some(others) = only_for_others(path, keep).filter(|_| !is_link && !needed.contains(&item.name)) {
                    plan.0.insert(item.name.clone(), Task::Delete(item.clone(), others));
                }
            }
        }
        plan
    }
}

/// Notes the files that the kept GPUs need, or says why they are not known.
fn follow_kept(
    library: &Library,
    keep: &[TargetId],
    patch: &Patch,
    needed: &mut HashSet<String>,
) -> Result<(), String> {
    let mut obstacle = None;
    let mut served = BTreeSet::new();
    for (shelf, gpu) in library.shelves.values().flat_map(|shelf| keep.iter().map(move |gpu| (shelf, gpu))) {
        let Some(chain) = Chain::of(shelf, gpu.name()) else { continue };
        served.insert(gpu);
        let ext_ops = shelf.ext_ops(gpu.name());
        let items = chain.catalogues.iter().copied().chain(shelf.mappings(gpu.name())).chain(ext_ops);
        needed.extend(items.map(|item| item.source.name.clone()));
        for gap in &chain.gaps {
            if let Gap::Unread(item, error) = gap {
                obstacle.get_or_insert_with(|| format!("cannot follow {}: {}", item.name, error.within_file()));
            }
        }
    }
    // The code objects are kept from a misspelt name too.
    let unknown = keep.iter().find(|gpu| gpu.processor().is_none() && !served.contains(gpu));
    match (obstacle, unknown) {
        (Some(obstacle), _) => Err(obstacle),
        _ if patch.force => Ok(()),
        (None, Some(gpu)) => Err(format!("{gpu} is no known GPU")),
        (None, None) if served.is_empty() => Err("none is the master catalogue of a kept GPU".into()),
        (None, None) => Ok(()),
    }
}

/// The processors that a path names, if it names some and none is kept.
fn only_for_others(path: &str, keep: &[TargetId]) -> Option<String> {
    let words = path.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| word.starts_with("gfx"));
    let processors = BTreeSet::from_iter(words);
    let is_plain =
        |word: &str| word.len() >= "gfx900".len() && word["gfx".len()..].bytes().all(|it| it.is_ascii_hexdigit());
    let is_other = |word: &&str| is_plain(word) && !keep.iter().any(|gpu| per_gpu::names(gpu.name(), word));
    (!processors.is_empty() && processors.iter().all(is_other)).then(|| crate::support::message::list(&processors))
}

/// Whether the file is a catalogue or a mapping, by its name and its contents.
pub(super) fn is_catalogue_at(path: &Path) -> bool {
    let Ok(file) = crate::open(path) else { return false };
    file.only_source().is_ok_and(|source| {
        let item = Item::of(&file, source);
        Kind::of(&item.name).is_some() && item.with_document(|document| expect_understood(&item, document)).is_ok()
    })
}

fn expect_understood(item: &Item, document: &[u8]) -> Result<()> {
    match Kind::of(&item.name) {
        Some(Kind::Mapping) => Mapping::parse(document).map(drop),
        Some(Kind::ExtOps) => ExtOps::parse(document).map(drop),
        Some(Kind::Catalogue) | None => Catalogue::parse(document)?.links("").map(drop),
    }
}

impl Opened<'_> {
    pub(super) fn do_task(&self, task: &Task, links: &Links, keep: &[TargetId]) -> Result<Option<Rewritten>> {
        match task {
            Task::Fail(error) => Err(error.clone()),
            Task::Copy(item, renaming) => self.copy_catalogue(item, renaming).map(Some),
            Task::Extend(item, renaming) => self.extend_catalogue(item, renaming).map(Some),
            Task::Delete(item, processors) => {
                match item.decode(&self.contents.bytes, |document| expect_understood(item, document)) {
                    Ok(()) => Ok(Some(self.delete(links, keep, processors))),
                    Err(error) => {
                        self.files.observer().remark(&format!("{} is left alone: {error}.", item.name));
                        Ok(None)
                    }
                }
            }
        }
    }

    fn extend_catalogue(&self, item: &Item, renaming: &Renaming) -> Result<Rewritten> {
        let document = item.decode(&self.contents.bytes, |document| ExtOps::parse(document)?.extended(renaming))?;
        let mut changed = Changed::in_file(&self.source.name);
        let text = format!("an entry for {}, as that for {}", renaming.new, renaming.old);
        changed.add("entry", Value::Nil, &*renaming.new, Some(text));
        let file = NewFile { bytes: item.encode(document)?.into(), fate: Fate::Changed, ..NewFile::default() };
        Ok(Rewritten { file, copy: None, changes: vec![changed.into()] })
    }

    fn copy_catalogue(&self, item: &Item, renaming: &Renaming) -> Result<Rewritten> {
        let old: &Bytes = &self.contents.bytes;
        let document = item.decode(old, |document| match Kind::of(&item.name) {
            Some(Kind::Mapping) => renaming.of_mapping(&Mapping::parse(document)?),
            Some(Kind::ExtOps) => ExtOps::parse(document)?.renamed(renaming),
            Some(Kind::Catalogue) | None => renaming.of_catalogue(&Catalogue::parse(document)?),
        })?;
        let copy = copy_of(self.source, renaming);
        let mut changed = Changed::in_file(&self.source.name);
        changed.add("copy", Value::Nil, &*copy.name, Some(format!("a catalogue for {}: {}", renaming.new, copy.name)));
        let new_file = NewFile {
            bytes: item.encode(document)?.into(),
            fate: Fate::Added,
            added_as: Some(copy),
            ..NewFile::default()
        };
        let file = NewFile { bytes: hsaco_elf::Rope::from(&**old).anchored(&old.owner), ..NewFile::default() };
        Ok(Rewritten { file, copy: Some(new_file), changes: vec![changed.into()] })
    }
}

/// The file under the new GPU's name.
pub(super) fn copy_of(source: &Source, renaming: &Renaming) -> Source {
    let path = source.in_folder.as_deref().unwrap_or(Path::new(""));
    source.copy_at(renaming.of_name(&path.to_string_lossy()).as_ref())
}
