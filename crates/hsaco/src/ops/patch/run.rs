//! Carrying a patch out, file by file.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::sync::Arc;

use super::catalogues::{CataloguePlan, Task};
use super::delete::Links;
use super::destination::{Destination, Placement};
use super::log::Logged;
use super::loose::LoosePlan;
use super::objects::{self, Shares};
use super::outcome::{Base, Fate, Outcome, Store};
use super::plan::{self, Results};
use super::prune::Deleting;
use super::rewritten::{NewFile, Opened, Rewritten};
use super::{Changed, Patch, Plan, Work, fix, keys};
use crate::files::{Source, Walked, expect_unambiguous, expect_within_reach};
use crate::ops::tensile::Kind;
use crate::support::error::Result;
use crate::support::save::FileLock;
use crate::{CodeObject, Files, Selection};

/// What a patch has made of one file: that file, and perhaps a new one beside it.
pub(super) struct Made {
    pub(super) files: Vec<Outcome>,
    pub(super) changes: Vec<Logged>,
}

/// A patch, and what it has learnt of all files before it changes the first.
pub(super) struct Run<'p> {
    patch: &'p Patch,
    files: Files,
    shares: Shares<'p>,
    loose: LoosePlan,
    deleting: Deleting,
    /// The files that have got a copy under another GPU's name.
    copied: RefCell<Vec<Source>>,
    /// The files that have been repaired, as they are now.
    fixed: RefCell<Vec<Source>>,
    /// Made when all other files are done.
    catalogues: OnceCell<CataloguePlan>,
}

impl<'p> Run<'p> {
    pub(super) fn new(files: &Files, patch: &'p Patch) -> Result<Self> {
        patch.validate(files)?;
        expect_unambiguous(files)?;
        let files = &if patch.code { files.with_llvm()? } else { files.clone() };
        let mut run = Self {
            patch,
            files: files.clone(),
            shares: Shares::default(),
            loose: LoosePlan::default(),
            deleting: Deleting::default(),
            copied: RefCell::default(),
            fixed: RefCell::default(),
            catalogues: OnceCell::new(),
        };
        match &patch.work {
            Work::Apply { name, documents } => run.shares = Shares::deal(files, name, documents)?,
            Work::Rename { old, .. } => {
                run.files = files.select(&files.selection().clone().kernels([old]))?;
                expect_unambiguous(&run.files)?;
            }
            Work::Retarget { target, keeps_old: true } => run.loose = LoosePlan::new(files, target, patch.force),
            Work::Prune(_) => {
                run.files = files.select(&Selection::new())?;
                if let Some(rocm) = patch.rocm.filter(|_| patch.compress && patch.forms().of(None, 0).is_none()) {
                    files.observer().remark(&format!("ROCm {rocm} reads no compressed bundle, so all will be plain."));
                }
                if patch.delete {
                    run.deleting.links = Links::in_folders(files);
                }
            }
            Work::Assign(_) | Work::Notes(_) | Work::Retarget { .. } | Work::Replace { .. } | Work::Fix(_) => {}
        }
        Ok(run)
    }

    /// `None` if nothing in the file is selected. `keep` must let go of the old file's bytes.
    pub(super) fn rewrite(
        &self,
        source: &Source,
        mut keep: impl FnMut(&Base, NewFile) -> Result<Outcome>,
    ) -> Result<Option<Made>> {
        if let Work::Retarget { target, keeps_old: true } = &self.patch.work {
            expect_within_reach(&self.files, source, target)?;
        }
        let task = self.task(source);
        if source.is_skipped() && task.is_none() {
            return Ok(None);
        }
        let source = &source.in_full();
        source.with_contents(|contents| {
            let read = &source.as_read(contents);
            let file = Opened { files: &self.files, source: read, contents: contents.clone() };
            let Some(Rewritten { file, copy, changes }) = self.change(&file, task)? else { return Ok(None) };
            self.copied.borrow_mut().extend(copy.is_some().then(|| source.afresh()));
            let files = [file].into_iter().chain(copy).map(|file| keep(&Base { source, contents }, file));
            Ok(Some(Made { files: files.collect::<Result<_>>()?, changes }))
        })?
    }

    /// What is to become of a file, if it is one of Tensile's catalogues.
    fn task(&self, source: &Source) -> Option<&Task> {
        Kind::of(&source.name)?;
        let plan = self.catalogues.get_or_init(|| match &self.patch.work {
            Work::Retarget { target, keeps_old: true } => {
                CataloguePlan::for_adding(&self.files, self.patch, target, &self.copied.borrow())
            }
            Work::Prune(keep) if self.patch.delete && !keep.is_empty() => {
                CataloguePlan::for_deleting(&self.files, self.patch, keep)
            }
            _ => CataloguePlan::default(),
        });
        plan.0.get(&source.name)
    }

    fn change(&self, file: &Opened, task: Option<&Task>) -> Result<Option<Rewritten>> {
        let patch = self.patch;
        if let Some(task) = task {
            let keep = if let Work::Prune(keep) = &patch.work { &keep[..] } else { &[] };
            return file.do_task(task, &self.deleting.links, keep).map_err(|error| error.in_file(&file.source.name));
        }
        let shares = &self.shares;
        let outcome = match &patch.work {
            Work::Assign(all) => file.edit(patch, None, |object, edit| keys::assign(object, all, edit)),
            Work::Apply { .. } => file.edit(patch, None, |object, edit| shares.apply(object, edit)),
            Work::Rename { old, new } => file.edit(patch, None, |object, edit| objects::rename(object, old, new, edit)),
            Work::Notes(all) => file.edit(patch, None, |object, edit| objects::change_notes(object, all, edit)),
            Work::Retarget { target, keeps_old: true } => file.add_target(patch, target, &self.loose),
            Work::Retarget { target, .. } => file.retarget(patch, target),
            Work::Replace { name, object } => file.replace(patch, name, &CodeObject::parse(object)?),
            Work::Prune(keep) => file.prune(patch, keep, &self.deleting),
            Work::Fix(fix) => file.fix(fix).map(|fixed| {
                self.fixed.borrow_mut().extend(fixed.result);
                Some(fixed.rewritten)
            }),
        };
        match outcome {
            Err(error) if error.cause().is_some_and(|cause| file.source.passes_over(cause)) => Ok(None),
            outcome => outcome.map_err(|error| error.in_file(&file.source.name)),
        }
    }

    /// `change` says whether anything in a file was selected. One that fails goes to the observer.
    pub(super) fn each_file(&self, mut change: impl FnMut(usize, &Arc<Source>) -> Result<bool>) -> Result<Walked> {
        let mut walked = Walked { has_found: false, has_failed: !self.files.lost_paths().is_empty() };
        // A catalogue follows the code objects that it names.
        let (catalogues, others): (Vec<_>, Vec<_>) =
            self.files.sources().iter().enumerate().partition(|(_, source)| Kind::of(&source.name).is_some());
        for (position, source) in others.into_iter().chain(catalogues) {
            match change(position, source) {
                Ok(is_selected) => walked.has_found |= is_selected,
                Err(error) => {
                    walked.has_failed = true;
                    self.files.observer().fault(error)?;
                }
            }
        }
        match &self.patch.work {
            Work::Retarget { target, .. } => {
                let remarks = self.loose.remarks(&self.files, &self.copied.borrow(), target);
                remarks.iter().for_each(|remark| self.files.observer().remark(remark));
            }
            Work::Prune(keep) if !self.patch.force => self.deleting.remains.borrow().expect_served(keep)?,
            _ => {}
        }
        self.files.expect_selected(walked)
    }
}

pub(crate) fn patch_to(
    files: &Files,
    patch: &Patch,
    destination: &Destination,
    done: impl FnMut(&[Changed]),
) -> Result<()> {
    plan(files, patch, destination)?.carry_out(done)
}

pub(crate) fn plan(files: &Files, patch: &Patch, destination: &Destination) -> Result<Plan> {
    /// Each takes a descriptor. A file beyond these is still not replaced if somebody else has changed it.
    const MOST_LOCKS: usize = 256;
    let placement = destination.placement(files)?;
    let run = Run::new(files, patch)?;
    let mut store = Store::default();
    let mut results = Results { remarks_totals: true, ..Results::default() };
    let mut locked = HashSet::new();
    // What it has learnt holds only for the file as it was.
    let has_looked = matches!(patch.work, Work::Apply { .. });
    let mut change = |source: &Source, results: &mut Results| {
        let is_replaced = placement == Placement::InPlace && !source.is_skipped();
        let identity = source.stamp().and_then(|stamp| stamp.identity());
        // A second name of a file would wait for the lock on the first.
        let lock = (is_replaced && !locked.contains(&identity)).then(|| FileLock::on_file(&source.location()));
        let source = if is_replaced && !has_looked { &source.afresh() } else { source };
        let Some(Made { files, mut changes }) = run.rewrite(source, |base, file| store.keep(base, file))? else {
            return Ok(false);
        };
        if files[0].fate != Fate::Unchanged && results.locks.len() < MOST_LOCKS {
            results.locks.extend(lock);
            locked.insert(identity);
        }
        // The changes are those of the copy, if there is one.
        let last = files.len() - 1;
        for (number, outcome) in files.into_iter().enumerate() {
            let changes = if number == last { std::mem::take(&mut changes) } else { Vec::new() };
            results.outcomes.push((outcome.into(), changes));
        }
        Ok(true)
    };
    let walked = run.each_file(|_, source| {
        change(source, &mut results).inspect_err(|_| results.failed.push(plan::key(files, source)))
    })?;
    store.close()?;
    if let Work::Fix(fix) = &patch.work
        && walked.has_found
    {
        results.remaining = fix::remaining(&run.files, &run.fixed.borrow(), fix)?;
    }
    let mut files = files.clone();
    files.add_ingredients(&patch.ingredients);
    Plan::new(&files, placement, Results { has_failed: walked.has_failed, ..results })
}
