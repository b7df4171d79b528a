//! Turning what is to become of each file into the steps that bring it about.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::catalogues::is_catalogue_at;
use super::destination::Placement;
use super::outcome::{Deletion, Fate, Outcome};
use super::prune;
use crate::Files;
use crate::files::Source;
use crate::support::error::{Result, ensure};
use crate::support::save::{self, Contents, Descent, Draft, Origin, Target};
use crate::support::stamp::Identity;

pub(super) struct Delivery<'a> {
    pub(super) files: &'a Files,
    pub(super) placement: Placement,
    pub(super) draft: Draft,
    /// The counterpart of each folder so far, by the path of that folder.
    folders: HashMap<PathBuf, Target>,
    /// What has been made of each file that has several names, and where it goes.
    made: HashMap<Identity, Vec<(Arc<Outcome>, PathBuf)>>,
    /// What has been written or deleted, by its path from the folder.
    pub(super) settled: HashSet<PathBuf>,
}

impl<'a> Delivery<'a> {
    pub(super) fn new(files: &'a Files, placement: Placement) -> Result<Self> {
        let named = BTreeSet::from_iter(files.sources().iter().filter_map(|source| Some(source.origin()?.named)));
        let mut draft = Draft::new(files.named_paths());
        match &placement {
            Placement::InPlace => named.iter().try_for_each(|input| draft.allow_changes_to(input))?,
            Placement::Folder(output) | Placement::DropIn(output) => {
                let is_usable = !output.exists() || output.is_dir();
                ensure!(is_usable, Invalid, "cannot write to {}: it is no folder", output.display());
                draft.keep_within(output)?;
            }
            Placement::Nowhere | Placement::File(_) => {}
        }
        Ok(Self { files, placement, draft, folders: HashMap::new(), made: HashMap::new(), settled: HashSet::new() })
    }

    /// Adds the steps for one file. Returns how many bytes it will take that no other name of it takes.
    pub(super) fn add(&mut self, outcome: &Arc<Outcome>) -> Result<u64> {
        let keeps_old_file = matches!(self.placement, Placement::InPlace | Placement::DropIn(_) | Placement::Nowhere);
        let new_bytes = match &outcome.fate {
            Fate::Unchanged if keeps_old_file => return Ok(0),
            Fate::Deleted(deletion) => self.delete(outcome, deletion).map(|()| 0)?,
            Fate::Unchanged | Fate::Changed | Fate::Added => self.write(outcome)?,
        };
        self.settled.extend(outcome.source.in_folder.clone());
        Ok(new_bytes)
    }

    /// The hard links to a file stay one file, if the same becomes of them.
    fn write(&mut self, outcome: &Arc<Outcome>) -> Result<u64> {
        self.expect_kpack_name(outcome)?;
        let origin = outcome.source.origin();
        if let Placement::File(path) = &self.placement {
            let descent = origin.as_ref().map_or(Descent::Derived(self.files.ingredients()), Descent::Version);
            return self.draft.write_named(path, outcome.clone(), descent).map(|()| outcome.size());
        }
        let target = origin.as_ref().map(|origin| self.target(outcome, origin)).transpose()?.flatten();
        let twin = self.twin(outcome)?;
        if let (Some(target), Some(origin)) = (&target, &origin) {
            let descent = if target.read_as.is_some() { Descent::Itself } else { Descent::Counterpart(origin) };
            match &twin {
                // It has been named twice.
                Some(first) if target.path == *first => {}
                Some(first) => self.draft.hard_link(target, first, descent)?,
                None => self.draft.write(target, outcome.clone(), descent)?,
            }
        }
        if twin.is_some() {
            return Ok(0);
        }
        if let Some(identity) = outcome.stamp().and_then(|stamp| stamp.identity()) {
            let path = target.map(|target| target.path).unwrap_or_default();
            self.made.entry(identity).or_default().push((outcome.clone(), path));
        }
        Ok(outcome.size())
    }

    fn expect_kpack_name(&self, outcome: &Outcome) -> Result<()> {
        let Some(target) = &outcome.kpack_target else { return Ok(()) };
        match &self.placement {
            Placement::File(path) if save::is_stdout(path) => Ok(()),
            Placement::File(path) => target.expect_found_at(&outcome.source, Some(path)),
            // A single file has yet to be given its name.
            Placement::Nowhere if outcome.source.in_folder.is_none() => Ok(()),
            Placement::Nowhere | Placement::InPlace | Placement::Folder(_) | Placement::DropIn(_) => {
                target.expect_found_at(&outcome.source, None)
            }
        }
    }

    /// Where another name of the same file goes, which gets the same bytes.
    fn twin(&self, outcome: &Outcome) -> Result<Option<PathBuf>> {
        let identity = outcome.stamp().and_then(|stamp| stamp.identity());
        for (other, path) in identity.and_then(|identity| self.made.get(&identity)).into_iter().flatten() {
            if (other.fate == Fate::Added) == (outcome.fate == Fate::Added) && other.has_bytes_of(outcome)? {
                return Ok(Some(path.clone()));
            }
        }
        Ok(None)
    }

    /// `None` if it goes nowhere.
    fn target(&mut self, outcome: &Outcome, origin: &Origin) -> Result<Option<Target>> {
        let source = &outcome.source;
        match (&self.placement, &source.in_folder) {
            (Placement::InPlace, _) if outcome.fate != Fate::Added => {
                let path = Target::behind(&origin.path)?.path;
                Ok(Some(Target { path, name: source.path.clone(), read_as: outcome.stamp() }))
            }
            (Placement::InPlace | Placement::Folder(_) | Placement::DropIn(_), Some(relative)) => {
                let target = self.place(source, relative, source.copied_from.as_ref().unwrap_or(relative))?;
                let is_taken = self.placement == Placement::InPlace && self.draft.existing(&target.path).is_some();
                ensure!(!is_taken, Conflict, "cannot write {}: something else has made that file", source.name);
                Ok(Some(target))
            }
            _ => Ok(None),
        }
    }

    /// The place of a file below the output, with the steps that make its folders. They follow those of `model`. Both
    /// paths lead from the folder that `source` was found in.
    pub(super) fn place(&mut self, source: &Source, file: &Path, model: &Path) -> Result<Target> {
        let folder = self.folder(source, parent(file), parent(model))?;
        Ok(folder.join(file.file_name().unwrap_or_default()))
    }

    /// As [`place`](Self::place), for a folder.
    pub(super) fn folder(&mut self, source: &Source, folder: &Path, model: &Path) -> Result<Target> {
        let input = source.folder().unwrap_or(Path::new(""));
        if let Some(known) = self.folders.get(&input.join(folder)) {
            return Ok(known.clone());
        }
        let named = source.locate(input);
        let mut target = match (folder.file_name(), &self.placement) {
            (Some(_), _) => self.place(source, folder, model)?,
            (None, Placement::Folder(output) | Placement::DropIn(output)) => Target::behind(output)?,
            (None, _) => Target { name: input.into(), ..Target::behind(&named)? },
        };
        // A drop-in copy has a real folder wherever its input has one. Otherwise a link says where the user wants it.
        let is_link = self.draft.existing(&target.path).is_some_and(|existing| existing.is_symlink());
        if is_link && !matches!(self.placement, Placement::DropIn(_)) {
            target.path = Target::behind(&target.path)?.path;
        }
        self.draft.folder(&target, Some(&Origin { path: named.join(model), named }))?;
        self.folders.insert(input.join(folder), target.clone());
        Ok(target)
    }

    fn delete(&mut self, outcome: &Outcome, deletion: &Deletion) -> Result<()> {
        let source = &outcome.source;
        let folder = source.folder().unwrap_or(Path::new(""));
        // The file comes last, so that no link is left dangling if one of them cannot go.
        for relative in deletion.links.iter().chain(&source.in_folder) {
            self.settled.insert(relative.clone());
            match &self.placement {
                Placement::Nowhere | Placement::File(_) => {}
                Placement::InPlace => {
                    let name = folder.join(relative);
                    let path = save::entry(&source.locate(&name))?;
                    // A link holds no data, and may be dangling by its turn.
                    let read_as = outcome.stamp().filter(|_| !path.is_symlink());
                    self.draft.delete(&Target { path, name, read_as })?;
                }
                Placement::Folder(output) if output.join(relative).symlink_metadata().is_err() => {}
                Placement::Folder(_) | Placement::DropIn(_) => self.delete_older(source, relative, deletion)?,
            }
        }
        Ok(())
    }

    /// An earlier run may have left the file in the output. But what has its name there need not be that file.
    fn delete_older(&mut self, source: &Source, relative: &Path, deletion: &Deletion) -> Result<()> {
        let target = self.place(source, relative, relative)?;
        let Some(existing) = self.draft.existing(&target.path) else { return Ok(()) };
        let is_spare = || prune::is_only_for_others(&target.path, &deletion.keep) || is_catalogue_at(&target.path);
        let may_go = existing.is_symlink() || existing.is_file() && is_spare();
        let name = target.name.display();
        ensure!(may_go, Invalid, "cannot delete {name}: unlike {}, it is not only code for other GPUs", source.name);
        self.draft.delete(&target)
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}
