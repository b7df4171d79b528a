//! Changed files that have yet to be saved.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use super::log::History;
use super::outcome::{Base, Fate, Outcome};
use super::plan::Results;
use super::rewritten::{NewFile, ReadBack};
use super::run::Run;
use super::{Changed, Destination, Patch, Plan};
use crate::files::Contents;
use crate::{Bytes, Files, Result, Selection};

/// The result of a [`Patch`]. It can be read like any [`Files`], and patched further. Nothing is on disk until it is saved.
///
/// It has its own copy of each changed file, so it stays whole whatever becomes of the original. A large one lies in a
/// nameless temporary file.
#[derive(Clone, Debug)]
#[must_use = "nothing is written until it is saved"]
pub struct Patched {
    files: Files,
    /// For each file in which something was selected, what becomes of it.
    outcomes: Vec<Option<Arc<Outcome>>>,
    history: History,
}

pub(crate) fn patch(files: &Files, patch: &Patch) -> Result<Patched> {
    let outcomes = vec![None; files.sources().len()];
    Patched { files: files.clone(), outcomes, history: History::default() }.patch(patch)
}

impl Patched {
    /// One file that is made of nothing but these objects of some others.
    pub(super) fn made_of(ingredients: &Files, bytes: Vec<u8>, objects: &[&[u8]]) -> Self {
        let size = bytes.len();
        let files = ingredients.made_into(bytes);
        let source = &files.sources()[0];
        let read_back = ReadBack::of_objects(objects, files.container_options());
        let outcome = Outcome::whole((**source).clone(), size, Fate::Changed, Some(read_back));
        Self { files, outcomes: vec![Some(outcome.into())], history: History::default() }
    }

    /// As [`Files::select`], keeping the changes so far.
    pub fn select(&self, selection: &Selection) -> Result<Self> {
        Ok(Self { files: self.files.select(selection)?, ..self.clone() })
    }

    /// As [`Files::patch`], on top of the changes so far.
    pub fn patch(&self, patch: &Patch) -> Result<Self> {
        let run = Run::new(&self.files, patch)?;
        let mut next = self.select(&Selection::new())?;
        next.files.add_ingredients(&patch.ingredients);
        let mut changes = Vec::new();
        let walked = run.each_file(|position, source| {
            let Some(made) = run.rewrite(source, |base, file| Ok(own(base, file)))? else { return Ok(false) };
            changes.extend(made.changes.iter().map(|logged| logged.to_changed()));
            for outcome in made.files {
                next.take(position, outcome);
            }
            Ok(true)
        })?;
        if !(self.files.are_many() && walked.has_found) {
            walked.expect_whole()?;
        }
        next.history = self.history.followed_by(changes);
        Ok(next)
    }

    fn take(&mut self, position: usize, mut outcome: Outcome) {
        if outcome.fate == Fate::Added {
            self.files.set_source(None, outcome.source.clone());
            self.outcomes.push(Some(outcome.into()));
            return;
        }
        self.files.set_source(Some(position), outcome.source.clone());
        let earlier = self.outcomes[position].take();
        outcome.kpack_target = outcome.kpack_target.or_else(|| earlier.as_ref()?.kpack_target.clone());
        outcome.fate = match (earlier.map(|earlier| earlier.fate.clone()), outcome.fate) {
            (Some(Fate::Added), Fate::Deleted(_)) => return,
            (Some(Fate::Added), _) => Fate::Added,
            (Some(earlier), Fate::Unchanged) => earlier,
            (_, later) => later,
        };
        self.outcomes[position] = Some(outcome.into());
    }

    /// What all patches so far have changed, in their order.
    pub fn changes(&self) -> &[Changed] {
        self.history.all()
    }

    /// Writes the result to a file, or for a folder to a folder. A failure leaves the old file whole.
    ///
    /// Saving over the original is refused if something else has changed that in the meantime.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_to(&Destination::Path(path.as_ref().into()))
    }

    /// Saves each changed file over its original.
    pub fn save_in_place(&self) -> Result<()> {
        self.save_to(&Destination::InPlace)
    }

    /// Saves to any [`Destination`], such as a folder that is to stand in for the input.
    pub fn save_to(&self, destination: &Destination) -> Result<()> {
        self.plan_saving(destination)?.carry_out(|_| ())
    }

    /// What [`save_to`](Self::save_to) would do. It refuses the same.
    pub fn plan_saving(&self, destination: &Destination) -> Result<Plan> {
        let outcomes = self.outcomes.iter().flatten().map(|outcome| (outcome.clone(), Vec::new())).collect();
        Plan::new(&self.files, destination.placement(&self.files)?, Results { outcomes, ..Results::default() })
    }
}

/// Gives a result its own bytes. A folder is not copied for the files in it that stay as they are.
fn own(base: &Base, file: NewFile) -> Outcome {
    let size = file.bytes.len() as usize;
    let source = match &file.added_as {
        None if file.fate == Fate::Unchanged && (base.source.in_folder.is_some() || base.source.is_edited()) => {
            base.source.as_read(base.contents)
        }
        added => {
            let contents = Contents { bytes: Bytes::joined(&file.bytes), stamp: base.contents.stamp };
            added.as_ref().unwrap_or(base.source).edited(contents)
        }
    };
    let mut outcome = Outcome::whole(source, size, file.fate, file.read_back);
    outcome.kpack_target = file.kpack_target;
    outcome
}

impl Deref for Patched {
    type Target = Files;

    fn deref(&self) -> &Files {
        &self.files
    }
}
