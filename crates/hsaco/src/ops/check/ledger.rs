//! What a check learns of each file on its way, for the verdicts that need all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use hsaco_container::Batch;
use hsaco_target::TargetId;

use super::Platform;
use super::device::modes;
use super::platform::has_spirv;
use crate::files::Source;
use crate::files::per_gpu::{self, PerGpu};

#[derive(Default)]
pub(super) struct FileFacts {
    /// The targets of the code that the GPUs would load.
    pub(super) targets: BTreeSet<String>,
    /// Whether it has any code that could be judged.
    pub(super) is_judged: bool,
    /// Its parts that belong to a set.
    pub(super) pieces: Vec<PerGpu>,
}

/// By the names of the files.
#[derive(Default)]
pub(super) struct Ledger(Mutex<BTreeMap<String, FileFacts>>);

impl Ledger {
    pub(super) fn note(&self, file: &str, write: impl FnOnce(&mut FileFacts)) {
        write(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(file.into()).or_default());
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&BTreeMap<String, FileFacts>) -> T) -> T {
        read(&self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn note_batch(&self, source: &Source, batch: &Batch, platform: &Platform) {
        let targets: Vec<_> = platform.gpus.iter().flat_map(|gpu| loaded_by(platform, gpu, batch)).collect();
        let mut piece = platform.piece(source, batch);
        let is_found = |label: &TargetId| !platform.gpus.iter().any(|gpu| platform.overlooks(batch, label, gpu));
        piece.iter_mut().for_each(|piece| piece.labels.retain(is_found));
        self.note(&source.name, |facts| {
            facts.targets.extend(targets);
            facts.pieces.extend(piece);
        });
    }

    /// The pieces, by the file or the folder that a finding about their set belongs to, and by the set's own name.
    pub(super) fn sets(files: &BTreeMap<String, FileFacts>) -> BTreeMap<(String, String), Vec<&PerGpu>> {
        let mut sets = BTreeMap::<_, Vec<_>>::new();
        for piece in files.values().flat_map(|facts| &facts.pieces) {
            sets.entry((owner(piece), piece.set())).or_default().push(piece);
        }
        sets
    }
}

/// The archive that holds a piece's whole set, or else the set's folder.
pub(super) fn owner(piece: &PerGpu) -> String {
    let set = piece.set();
    if set.starts_with(&piece.file) { piece.file.clone() } else { set }
}

impl Platform {
    /// Without a GPU to go by, sets do not matter.
    pub(super) fn piece(&self, source: &Source, batch: &Batch) -> Option<PerGpu> {
        self.gpus.first().and_then(|_| PerGpu::of(source, batch))
    }
}

fn loaded_by(platform: &Platform, gpu: &TargetId, batch: &Batch) -> Vec<String> {
    if batch.bundle().is_none() {
        let labels = per_gpu::labels(batch).into_iter().flatten();
        return labels.filter(|label| label.runs_on(gpu).is_ok()).map(|label| label.to_string()).collect();
    }
    let in_mode = |mode| match platform.choice(batch, &mode) {
        Some(entry) => entry.target.as_ref().map(TargetId::to_string),
        None => has_spirv(batch).then(|| "amdgcnspirv".into()),
    };
    modes(gpu).filter_map(in_mode).collect()
}
