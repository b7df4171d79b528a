//! Giving a GPU its own copies of the files that a program picks by their names.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use hsaco_target::TargetId;

use super::donors::Candidates;
use crate::files::per_gpu::{self, PerGpu};
use crate::files::{Source, folder};
use crate::ops::tensile::{Kind, Library};
use crate::support::error::{Error, Result};
use crate::support::message::{counted, list};
use crate::{Bytes, Files};

/// What is to become of each such file. It takes all of them to tell.
#[derive(Default)]
pub(super) struct LoosePlan {
    /// The processor of each file that is picked by its name as a whole.
    processors: HashMap<String, String>,
    /// Files, and members of archives, by [`PerGpu::name`].
    donors: HashSet<String>,
    /// Why a set cannot serve the GPU, under the name of its first file.
    refusals: HashMap<String, Error>,
}

impl LoosePlan {
    /// What cannot be read is left out here, and fails when its turn comes.
    pub(super) fn new(files: &Files, gpu: &TargetId, force: bool) -> Self {
        let (mut plan, mut sets) = (Self::default(), BTreeMap::<_, BTreeMap<_, Vec<_>>>::new());
        let pieces: Vec<_> = files.sources().iter().flat_map(|source| plan.survey(files, source)).collect();
        for piece in &pieces {
            let family = sets.entry(piece.set()).or_default().entry(piece.family()).or_default();
            family.extend(piece.labels.iter().map(|label| (piece, label.clone())));
        }
        for (set, families) in sets {
            let choose = |code: &[(&PerGpu, TargetId)], force| {
                let donors = Candidates(code).donors(gpu, |mode| Candidates(code).serve(mode), force)?;
                Ok::<_, Error>(Vec::from_iter(donors.iter().map(|(piece, _)| (piece.name(), piece.processor.clone()))))
            };
            // A library has more files for some GPUs than for others, so only the set as a whole must serve.
            let all: Vec<_> = families.values().flatten().cloned().collect();
            match (choose(&all, false), choose(&all, force)) {
                (Ok(_), _) => {
                    plan.donors.extend(families.values().flat_map(|it| choose(it, false)).flatten().map(|it| it.0));
                }
                // Only the nearest processor gives its files, even where another has more.
                (_, Ok(forced)) => {
                    let is_nearest =
                        |piece: &&PerGpu| forced.iter().any(|(_, processor)| *processor == piece.processor);
                    plan.donors.extend(all.iter().map(|(piece, _)| *piece).filter(is_nearest).map(PerGpu::name));
                }
                (_, Err(error)) => _ = plan.refusals.insert(all[0].0.file.clone(), error.in_file(&set)),
            }
        }
        plan
    }

    fn survey(&mut self, files: &Files, source: &Source) -> Vec<PerGpu> {
        let list = |bytes: &Bytes| {
            let batches = hsaco_container::scan(bytes, files.container_options());
            Vec::from_iter(batches.map(|batch| PerGpu::of(source, &batch.ok()?)))
        };
        let pieces = source.with_part(list).unwrap_or_default();
        if let (Some(path), Some(Some(first))) = (source.in_folder.as_ref().and_then(|it| it.to_str()), pieces.first())
            && per_gpu::names(path, &first.processor)
            && pieces.iter().all(|piece| piece.as_ref().is_some_and(|piece| piece.processor == first.processor))
        {
            self.processors.insert(source.name.clone(), first.processor.clone());
        }
        pieces.into_iter().flatten().collect()
    }

    /// The processor that the file is named after.
    pub(super) fn processor(&self, source: &Source) -> Option<&str> {
        self.processors.get(&source.name).map(String::as_str)
    }

    pub(super) fn is_donor(&self, piece: &PerGpu) -> bool {
        self.donors.contains(&piece.name())
    }

    pub(super) fn expect_served(&self, source: &Source) -> Result<()> {
        self.refusals.get(&source.name).cloned().map_or(Ok(()), Err)
    }

    /// What copies of these files cannot do by themselves.
    pub(super) fn remarks(&self, files: &Files, copied: &[Source], gpu: &TargetId) -> Vec<String> {
        let donors = BTreeSet::from_iter(copied.iter().filter_map(|source| self.processor(source)));
        let gpu = gpu.name();
        let folders = BTreeMap::from_iter(copied.iter().filter_map(|it| Some((it.folder()?, it.locate(it.folder()?)))));
        let has_code: HashSet<_> = self.processors.keys().collect();
        let mut companions = Vec::new();
        for (folder, location) in folders {
            let links = folder::links(&location).map(|link| (folder.join(&link).to_string_lossy().into_owned(), link));
            // A catalogue is copied, or fails by itself.
            let is_other = |source: &Source| !has_code.contains(&source.name) && Kind::of(&source.name).is_none();
            let sources = files.sources().iter().filter(|it| it.folder() == Some(folder) && is_other(it));
            for (name, path) in sources.filter_map(|it| Some((it.name.clone(), it.in_folder.clone()?))).chain(links) {
                let path = path.to_string_lossy();
                let lacks_counterpart = |donor: &&str| {
                    per_gpu::names(&path, donor) && !location.join(per_gpu::renamed(&path, donor, gpu)).exists()
                };
                companions.extend(donors.iter().any(lacks_counterpart).then_some(name));
            }
        }
        let donors = list(donors);
        let libraries = Library::in_folders(files);
        let is_catalogued =
            |source: &Source| libraries.iter().any(|it| source.name.starts_with(&format!("{}/", it.name)));
        let mut remarks = Vec::from_iter(copied.iter().find(|source| !is_catalogued(source)).map(|_| {
            format!(
                "The copies for {gpu} are used only if the program asks for that name. Host code that has a list of \
                 GPUs is not edited."
            )
        }));
        remarks.extend(companions.first().map(|example| {
            format!(
                "Not copied, though named after {donors}: {}, such as {example}. Each needs a counterpart for {gpu}, \
                 in which the names of the GPU and of other files follow.",
                counted(companions.len(), "other file")
            )
        }));
        remarks
    }
}
