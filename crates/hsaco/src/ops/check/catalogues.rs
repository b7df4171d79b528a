//! Finding the folders of Tensile among the files, and giving each finding about one its place.

use std::collections::{BTreeSet, HashSet};

use hsaco_target::TargetId;

use super::ledger::{self, Ledger};
use super::tensile::TensileCheck;
use super::{Finding, Found};
use crate::Files;
use crate::files::per_gpu::PerGpu;
use crate::object::rules;
use crate::ops::tensile::{Library, is_tensile_file};

#[derive(Default)]
pub(super) struct Judged {
    pub(super) found: Vec<Found>,
    /// The paths of the catalogues that were read to their end.
    pub(super) read: HashSet<String>,
}

/// It comes after the walk, which tells the archives that have Tensile's code objects, and the sets of those.
pub(super) fn check(files: &Files, gpus: &[TargetId], ledger: &Ledger) -> Judged {
    let mut judged = Judged::default();
    if gpus.is_empty() {
        return judged;
    }
    let pieces: Vec<PerGpu> = ledger.read(|facts| {
        let all = facts.values().flat_map(|facts| &facts.pieces);
        all.filter(|piece| piece.name().contains("TensileLibrary") || piece.name().contains("Kernels.so-"))
            .cloned()
            .collect()
    });
    let mut libraries = Library::in_folders(files);
    let members: Vec<_> = pieces.iter().filter(|it| it.name() != it.file && is_tensile_file(&it.name())).collect();
    let archives = BTreeSet::from_iter(members.iter().map(|piece| &piece.file));
    for source in files.sources().iter().filter(|source| archives.contains(&source.name)) {
        let inside = Library::in_zip_file(files, source).unwrap_or_default();
        let listed: HashSet<_> = inside.iter().flat_map(Library::items).map(|item| &item.name).collect();
        if members.iter().any(|piece| piece.file == source.name && !listed.contains(&piece.name())) {
            let reason = "Tensile's catalogues are read only in a folder or a zip file: unpack it";
            judged.found.push(Found::about_file(
                &source.name,
                None,
                Finding::new(&rules::NOT_JUDGED, None, reason.into()),
            ));
        }
        libraries.extend(inside);
    }
    for library in &libraries {
        let names: HashSet<_> = library.items().map(|item| &item.name).collect();
        let own: Vec<_> = pieces.iter().filter(|piece| names.contains(&piece.name())).collect();
        for gpu in gpus {
            let outcome = TensileCheck::run(library, gpu, files.selector());
            judged.read.extend(outcome.read);
            // The verdict of each code object follows that of its set.
            let piece = own.iter().find(|piece| piece.processor == gpu.name()).or(own.first());
            let file = piece.map_or_else(|| library.name.clone(), |piece| ledger::owner(piece));
            if piece.is_none() && !outcome.findings.is_empty() {
                ledger.note(&file, |_| {});
            }
            let found = |finding| Found { title: library.name.clone(), ..Found::about_file(&file, None, finding) };
            judged.found.extend(outcome.findings.into_iter().map(found));
        }
    }
    judged
}
