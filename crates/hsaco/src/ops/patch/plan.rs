//! All that saving a patch will do, worked out and judged before any of it is done.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::delivery::Delivery;
use super::destination::Placement;
use super::log::Logged;
use super::outcome::{Fate, Outcome};
use super::record::Fates;
use super::totals::Totals;
use super::{Changed, drop_in};
use crate::files::Source;
use crate::ops::check::Found;
use crate::support::save::{Approved, FileLock, Step};
use crate::{Error, Files, Result};

/// Every path that saving will write, link or delete. Nothing has been written yet.
///
/// There is no plan that changes an input without being asked to, or opens one to somebody who could not read it.
#[must_use = "nothing is written until it is carried out"]
pub struct Plan {
    steps: Approved,
    progress: Progress,
    remaining: Vec<Found>,
    /// Other writers of these files wait until the plan is carried out or dropped.
    _locks: Vec<FileLock>,
}

/// What a patch has made of some files.
#[derive(Default)]
pub(super) struct Results {
    /// Each with the changes to tell of, once it is written.
    pub(super) outcomes: Vec<(Arc<Outcome>, Vec<Logged>)>,
    /// What the observer has let fail.
    pub(super) failed: Vec<PathBuf>,
    pub(super) has_failed: bool,
    pub(super) locks: Vec<FileLock>,
    pub(super) remarks_totals: bool,
    pub(super) remaining: Vec<Found>,
}

/// One file's part of a plan.
struct Part {
    outcome: Arc<Outcome>,
    changes: Vec<Logged>,
    /// The numbers of its steps.
    steps: std::ops::Range<usize>,
    new_bytes: u64,
    is_link: bool,
}

/// Keeps count while the steps go by.
struct Progress {
    files: Files,
    waiting: VecDeque<Part>,
    totals: Totals,
    has_failed: bool,
    remarks_totals: bool,
}

impl Plan {
    pub(super) fn new(files: &Files, placement: Placement, results: Results) -> Result<Self> {
        let Results { outcomes, failed, has_failed, locks, remarks_totals, remaining } = results;
        let totals = Totals::of(files);
        let mut progress =
            Progress { files: files.clone(), waiting: VecDeque::new(), totals, has_failed, remarks_totals };
        progress.totals.failed.extend(failed);
        let mut delivery = Delivery::new(files, placement)?;
        for (outcome, changes) in outcomes {
            let path = key(files, &outcome.source);
            progress.plan(&mut delivery, outcome, changes).or_else(|error| progress.fail(path, error))?;
        }

        let fates = Fates::of(progress.waiting.iter().map(|part| &part.outcome));
        let records: Vec<_> = files.sources().iter().filter_map(|source| fates.renew(source).transpose()).collect();
        // A package whose RECORD cannot follow stays as it is, so that fails the whole plan.
        for record in records {
            let (outcome, changed) = record?;
            progress.plan(&mut delivery, outcome.into(), vec![changed.into()])?;
        }

        match delivery.placement.clone() {
            Placement::DropIn(output) => drop_in::copy_rest(&mut delivery, &output, &mut progress.totals)?,
            Placement::InPlace => progress.remark_on_hard_links(),
            Placement::Nowhere | Placement::File(_) | Placement::Folder(_) => {}
        }
        let steps = delivery.draft.judge()?;
        steps.remark().iter().for_each(|remark| files.observer().remark(remark));
        Ok(Self { steps, progress, remaining, _locks: locks })
    }

    /// The steps, in the order in which they are taken.
    pub fn steps(&self) -> Vec<Step> {
        self.steps.steps()
    }

    /// For the plan of a [fix](crate::Patch::fix): the errors that stay, and the findings that leave a
    /// [choice](crate::check::Finding::choices).
    pub fn remaining(&self) -> &[Found] {
        &self.remaining
    }

    /// Takes the steps. When a file is written, `done` is told of its changes, a few at a time.
    ///
    /// A step that fails leaves its file as it was, and goes to the [`Observer`](crate::Observer).
    pub fn carry_out(mut self, mut done: impl FnMut(&[Changed])) -> Result<()> {
        let files = self.progress.files.clone();
        self.steps.carry_out(files.observer(), |number, outcome| {
            self.progress.reach(number, &mut done);
            outcome.or_else(|error| self.progress.fail_step(number, error))
        })?;
        self.progress.finish(&mut done)
    }

    /// Says all that [`carry_out`](Self::carry_out) would, and ends as it would, but writes nothing.
    pub fn dry_run(self, mut done: impl FnMut(&[Changed])) -> Result<()> {
        self.progress.finish(&mut done)
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.steps()).finish()
    }
}

impl Progress {
    fn plan(&mut self, delivery: &mut Delivery, outcome: Arc<Outcome>, changes: Vec<Logged>) -> Result<()> {
        let first_step = delivery.draft.len();
        let new_bytes = delivery.add(&outcome)?;
        let is_link = outcome.source.is_behind_link;
        let steps = first_step..delivery.draft.len();
        self.waiting.push_back(Part { outcome, changes, steps, new_bytes, is_link });
        Ok(())
    }

    fn remark_on_hard_links(&self) {
        let mut replaced = HashMap::<_, Vec<_>>::new();
        let changed = self.waiting.iter().map(|part| &part.outcome).filter(|outcome| outcome.fate == Fate::Changed);
        for outcome in changed.clone() {
            replaced.entry(outcome.stamp().and_then(|stamp| stamp.identity())).or_default().push(outcome);
        }
        for outcome in changed {
            let Some(stamp) = outcome.stamp() else { continue };
            if replaced.remove(&stamp.identity()).is_some_and(|names| (names.len() as u64) < stamp.links()) {
                let name = &outcome.source.name;
                self.files.observer().remark(&format!("{name}: its other hard links keep the old contents."));
            }
        }
    }

    fn fail(&mut self, path: PathBuf, error: Error) -> Result<()> {
        self.totals.failed.insert(path);
        self.files.observer().fault(error)
    }

    fn fail_step(&mut self, number: usize, error: Error) -> Result<()> {
        let path = match self.waiting.pop_front_if(|part| part.steps.contains(&number)) {
            Some(part) => key(&self.files, &part.outcome.source),
            None => error.file().unwrap_or_default().into(),
        };
        self.fail(path, error)
    }

    /// Tells of the files whose steps all come before this one.
    fn reach(&mut self, step: usize, done: &mut impl FnMut(&[Changed])) {
        while let Some(part) = self.waiting.pop_front_if(|part| part.steps.end <= step) {
            self.totals.add(&part.outcome, part.new_bytes, !part.is_link);
            part.changes.iter().for_each(|logged| done(&[logged.to_changed()]));
        }
    }

    fn finish(mut self, done: &mut impl FnMut(&[Changed])) -> Result<()> {
        self.reach(usize::MAX, done);
        if self.remarks_totals && self.files.are_many() && self.totals.touched() > 0 {
            self.files.observer().remark(&self.totals.to_string());
        }
        if self.has_failed || !self.totals.failed.is_empty() { Err(Error::incomplete()) } else { Ok(()) }
    }
}

/// What a failure is counted by, so that a file counts once however often it fails.
pub(super) fn key(files: &Files, source: &Source) -> PathBuf {
    source.in_folder.as_ref().filter(|_| files.path_count() == 1).unwrap_or(&source.path).clone()
}
