//! Carrying a patch out, file by file.

use std::cell::RefCell;
use std::sync::Arc;

use super::delete::Links;
use super::destination::{Delivery, Destination};
use super::loose::LoosePlan;
use super::objects::{self, Shares};
use super::rewritten::{Opened, Rewritten};
use super::totals::Totals;
use super::{Changed, Patch, Work, keys};
use crate::error::{Result, ensure};
use crate::files::{Source, Walked};
use crate::save::Turn;
use crate::{CodeObject, Files, Selection};

/// A patch, and what it has learnt of all files before it changes the first.
pub(super) struct Run<'p> {
    patch: &'p Patch,
    files: Files,
    shares: Shares<'p>,
    loose: LoosePlan,
    links: Links,
    /// The files that have got a copy under another GPU's name.
    copied: RefCell<Vec<Source>>,
}

impl<'p> Run<'p> {
    pub(super) fn new(files: &Files, patch: &'p Patch) -> Result<Self> {
        let files = &if patch.code { files.with_code()? } else { files.clone() };
        let (shares, loose, links, copied) = Default::default();
        let mut run = Self { patch, files: files.clone(), shares, loose, links, copied };
        match &patch.work {
            Work::Apply { name, documents } => run.shares = Shares::deal(files, name, documents)?,
            Work::Rename { old, new } => {
                ensure!(!new.is_empty(), Invalid, "the new name is empty");
                ensure!(
                    !files.selector.names_kernels(),
                    Invalid,
                    "OLD names the kernel, so --kernel has no place here"
                );
                run.files = files.select(&files.selector.selection.clone().kernels([old]))?;
            }
            Work::Retarget { target, keeps_old } => {
                target.validate()?;
                if *keeps_old {
                    run.loose = LoosePlan::new(files, target, patch.force);
                }
            }
            Work::Replace { .. } => {
                ensure!(!files.are_many(), Invalid, "{} is a folder: name the file that holds the object", files.title);
            }
            Work::Prune(keep) => {
                keep.iter().try_for_each(hsaco_target::TargetId::validate)?;
                run.files = files.select(&Selection::new())?;
                if let Some(rocm) = patch.rocm.filter(|_| patch.compress && patch.forms().of(None, 0).is_none()) {
                    files.observer().remark(&format!("ROCm {rocm} reads no compressed bundle, so all will be plain."));
                }
                if patch.delete {
                    run.links = Links::in_folders(files);
                }
            }
            Work::Assign(_) | Work::Notes(_) => {}
        }
        Ok(run)
    }

    /// `None` if nothing in the file is selected.
    pub(super) fn rewrite(&self, source: &Source) -> Result<Option<Rewritten>> {
        let (file, patch) = (Opened { files: &self.files, source, contents: source.read()? }, self.patch);
        let shares = &self.shares;
        let outcome = match &patch.work {
            Work::Assign(all) => file.edit(patch, None, |object, edit| keys::assign(object, all, edit)),
            Work::Apply { .. } => file.edit(patch, None, |object, edit| shares.apply(object, edit)),
            Work::Rename { old, new } => file.edit(patch, None, |object, edit| objects::rename(object, old, new, edit)),
            Work::Notes(all) => file.edit(patch, None, |object, edit| objects::change_notes(object, all, edit)),
            Work::Retarget { target, keeps_old: true } => file.add_target(patch, target, &self.loose),
            Work::Retarget { target, .. } => file.retarget(patch, target),
            Work::Replace { name, object } => file.replace(patch, name, &CodeObject::parse(object)?),
            Work::Prune(keep) => file.prune(patch, keep, &self.links),
        };
        match outcome {
            Ok(Some(mut rewritten)) => {
                self.copied.borrow_mut().extend(rewritten.copy.is_some().then(|| source.afresh()));
                if crate::bytes::MAPPING_PINS_FILE {
                    rewritten.release_input();
                }
                Ok(Some(rewritten))
            }
            Err(error) if error.cause().is_some_and(|cause| source.passes_over(cause)) => Ok(None),
            outcome => outcome.map_err(|error| error.in_file(&source.name)),
        }
    }

    /// `change` says whether anything in a file was selected. One that fails goes to the observer.
    pub(super) fn each_file(&self, mut change: impl FnMut(usize, &Arc<Source>) -> Result<bool>) -> Result<Walked> {
        let mut walked = Walked { has_found: false, has_failed: !self.files.lost_paths.is_empty() };
        for (position, source) in self.files.sources.iter().enumerate() {
            match change(position, source) {
                Ok(is_selected) => walked.has_found |= is_selected,
                Err(error) => {
                    walked.has_failed = true;
                    self.files.observer().fault(error)?;
                }
            }
        }
        if let Work::Retarget { target, .. } = &self.patch.work {
            let remarks = self.loose.remarks(&self.files, &self.copied.borrow(), target);
            remarks.iter().for_each(|remark| self.files.observer().remark(remark));
        }
        self.files.expect_selected(walked)
    }
}

impl Files {
    /// As [`patch`](Self::patch) and saving, but each file is written before the next is read. Then `done` is told of
    /// its changes, a few at a time.
    ///
    /// So a folder of any size needs little memory, and a file that is to be replaced is read anew under a lock: two
    /// programs that change it at once take turns, and both changes stay. For a folder, a last remark has the totals.
    pub fn patch_to(&self, patch: &Patch, destination: &Destination, mut done: impl FnMut(&[Changed])) -> Result<()> {
        let mut delivery = Delivery::new(destination, self)?;
        let (run, mut totals) = (Run::new(self, patch)?, Totals::of(self.sources.len()));
        // What it has learnt holds only for the file as it was.
        let has_looked = matches!(patch.work, Work::Apply { .. });
        let mut change = |source: &Source, totals: &mut Totals| {
            let turn = (source.is_on_disk && destination.replaces(source)).then(|| Turn::on_file(&source.path));
            let source = if turn.is_some() && !has_looked { &source.afresh() } else { source };
            let Some(rewritten) = run.rewrite(source)? else { return Ok(false) };
            delivery.deliver(source, &rewritten)?;
            drop(turn);
            totals.add(&rewritten);
            rewritten.changes.iter().for_each(|logged| done(&[logged.to_changed()]));
            Ok(true)
        };
        let walked = run.each_file(|_, source| {
            let path = source.in_folder.as_ref().filter(|_| self.path_count == 1).unwrap_or(&source.path);
            change(source, &mut totals).inspect_err(|_| _ = totals.failed.insert(path.clone()))
        })?;
        totals.failed.extend(delivery.finish()?);
        if self.are_many() && totals.touched() > 0 {
            self.observer().remark(&totals.to_string());
        }
        Walked { has_failed: walked.has_failed || !totals.failed.is_empty(), ..walked }.expect_whole()
    }
}
