//! Loose code of which a program picks the file by the GPU's name, such as Tensile's `Kernels.so-000-gfx90a.hsaco` or
//! aiter's `hsa/gfx942/gemm.co`. Such files do together what one bundle does.

use std::path::Path;

use hsaco_container::Batch;
use hsaco_target::TargetId;

use super::Source;
use crate::CodeObject;

/// A file in a folder, or a member of an archive, with code for the one processor that its path names.
#[derive(Clone, Debug)]
pub(crate) struct PerGpu {
    /// The file, as it was named.
    pub(crate) file: String,
    place: Place,
    pub(crate) processor: String,
    pub(crate) labels: Vec<TargetId>,
}

/// Where a file or a member lies.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// The folder or the archive that was opened. Its own name says nothing.
    root: String,
    /// The rest of the path.
    pub(crate) path: String,
}

impl Place {
    pub(crate) fn of(source: &Source, member: Option<&str>) -> Self {
        let in_folder = source.in_folder.as_deref().map(Path::to_string_lossy).unwrap_or_default();
        let root = source.name.strip_suffix(&*in_folder).unwrap_or_default().into();
        let path = member.map_or(in_folder.to_string(), |member| format!("{in_folder}/{member}"));
        Self { root, path }
    }

    pub(crate) fn name(&self) -> String {
        format!("{}{}", self.root, self.path)
    }

    /// The last folder on the path before the processor is named. A GPU needs something from each such set.
    pub(crate) fn set(&self, processor: &str) -> String {
        // AOTriton also names folders after families, such as `amd-gfx11xx`.
        let family = self.path.find("amd-gfx");
        self.folder_before(mentions(&self.path, processor).chain(family).min().unwrap_or(0))
    }

    pub(crate) fn folder(&self) -> String {
        self.folder_before(self.path.len())
    }

    fn folder_before(&self, position: usize) -> String {
        let start = &self.path[..position];
        let folder = format!("{}{}", self.root, &start[..start.rfind(['/', '\\']).unwrap_or(0)]);
        Some(folder.trim_end_matches(['/', '\\'])).filter(|it| !it.is_empty()).unwrap_or(&folder).into()
    }
}

impl PerGpu {
    pub(crate) fn of(source: &Source, batch: &Batch) -> Option<Self> {
        let place = Place::of(source, batch.member());
        let is_text = source.in_folder.as_ref().is_none_or(|path| path.to_str().is_some());
        if !is_text || !place.path.contains("gfx") || batch.entries().iter().any(|entry| entry.in_host) {
            return None;
        }
        let labels = labels(batch).into_iter().collect::<Option<Vec<_>>>()?;
        let processor = labels.first()?.name().to_owned();
        let is_per_gpu = labels.iter().all(|label| label.name() == processor) && names(&place.path, &processor);
        is_per_gpu.then(|| Self { file: source.name.clone(), place, processor, labels })
    }

    pub(crate) fn set(&self) -> String {
        self.place.set(&self.processor)
    }

    /// The same for all files that differ only in their target.
    pub(crate) fn family(&self) -> String {
        let mut path = renamed(&self.place.path, &self.processor, "*");
        for feature in ["sramecc+", "sramecc-", "xnack+", "xnack-"] {
            path = ["-", "_", ":"].iter().fold(path, |path, joint| path.replace(&format!("*{joint}{feature}"), "*"));
        }
        format!("{}{path}", self.place.root)
    }

    pub(crate) fn name(&self) -> String {
        self.place.name()
    }
}

/// The target of each entry: its label, or for a bare object its own.
pub(crate) fn labels(batch: &Batch) -> Vec<Option<TargetId>> {
    let own = |entry| CodeObject::parse(batch.load(|_| true).ok()?.bytes(entry)?).ok()?.target().cloned();
    let is_bare = batch.bundle().is_none() && batch.entries().len() == 1;
    batch.entries().iter().map(|entry| entry.target.clone().or_else(|| is_bare.then(|| own(entry))?)).collect()
}

/// Where a path has the processor's name, and not just the start of a longer one.
fn mentions(path: &str, processor: &str) -> impl Iterator<Item = usize> {
    let is_whole = |at: &usize| !path[at + processor.len()..].starts_with(|next: char| next.is_ascii_alphanumeric());
    path.match_indices(processor).map(|(at, _)| at).filter(is_whole)
}

pub(crate) fn names(path: &str, processor: &str) -> bool {
    processor.starts_with("gfx") && mentions(path, processor).next().is_some()
}

/// The path with another processor's name.
pub(crate) fn renamed(path: &str, old: &str, new: &str) -> String {
    let mut renamed = path.to_owned();
    Vec::from_iter(mentions(path, old)).into_iter().rev().for_each(|at| renamed.replace_range(at..at + old.len(), new));
    renamed
}
