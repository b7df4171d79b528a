//! Dropping the code for other GPUs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use hsaco_container::{Action, Change, Entry, Forms, Pruning};
use hsaco_elf::Elf;
use hsaco_note::Value;
use hsaco_target::TargetId;

use super::delete::Links;
use super::outcome::Fate;
use super::remains::{Remains, override_advice};
use super::rewritten::{Opened, Rewritten};
use super::{Changed, Patch};
use crate::files::container_options;
use crate::files::per_gpu;
use crate::object::rules;
use crate::ops::check::{self, Checks, Found, Release, Severity};
use crate::support::error::{Result, bail, ensure, error};
use crate::support::limits::MAX_DECOMPRESSED_SIZE;
use crate::support::message::{counted, list, suggestion};
use crate::support::names::printable;
use crate::{CodeObject, Format, Object};

/// What deleting files has to know of all the others.
#[derive(Default)]
pub(super) struct Deleting {
    pub(super) links: Links,
    pub(super) remains: RefCell<Remains>,
}

/// Whether a file is nothing but code that none of these GPUs can load.
pub(super) fn is_only_for_others(path: &Path, keep: &[TargetId]) -> bool {
    let Ok(bytes) = crate::open(path).and_then(|file| file.bytes()) else { return false };
    let pruning = Pruning::plan(&bytes, container_options(MAX_DECOMPRESSED_SIZE), keep, target_of);
    pruning.is_ok_and(|pruning| pruning.leaves_nothing)
}

fn target_of(object: &[u8]) -> Option<TargetId> {
    CodeObject::parse(object).ok()?.target().cloned()
}

impl Opened<'_> {
    pub(super) fn prune(&self, patch: &Patch, keep: &[TargetId], deleting: &Deleting) -> Result<Option<Rewritten>> {
        let (name, old, observer) = (&self.source.name, &self.contents.bytes, self.files.observer());
        ensure!(self.source.span.is_none(), Invalid, "the URI points to one object, but this takes a whole file");
        let mut pruning = match keep {
            [] => Pruning::default(),
            gpus => Pruning::plan(old, self.files.container_options(), gpus, target_of)?,
        };
        if let Some(gpu) = pruning.unknown.first().filter(|_| !patch.force) {
            let hint = suggestion(gpu.name(), pruning.gpu_names());
            bail!(Invalid + Force, "{} is neither a known GPU nor in the file{hint}", gpu.name());
        }
        if patch.delete {
            deleting.remains.borrow_mut().note(self.source, &pruning);
            pruning.delete_foreign_members();
        }
        let is_named_after = |entry: &Entry| {
            let (path, target) = (self.source.in_folder.as_ref(), entry.target.as_ref());
            path.zip(target).is_some_and(|(path, target)| per_gpu::names(&path.to_string_lossy(), target.name()))
        };
        if pruning.leaves_nothing && self.source.in_folder.is_some() {
            let targets = list(BTreeSet::from_iter(pruning.removed.iter().map(target)));
            if patch.delete {
                return Ok(Some(self.delete(&deleting.links, keep, &targets)));
            } else if !patch.force && pruning.removed.iter().all(|it| is_named_after(it) && !it.place().is_empty()) {
                observer.remark(&format!("{name} is only for {targets}: it cannot be pruned, only deleted"));
                return Ok(None);
            }
        }
        if let [bare] = &pruning.removed[..]
            && bare.place().is_empty()
            && pruning.kept.is_empty()
        {
            let remark = format!("{name} is one object, for {}: it cannot be pruned, only deleted", target(bare));
            if self.source.in_folder.is_none() {
                return Err(error!(Unsupported, "{remark}").about_file(name));
            }
            observer.remark(&remark);
            return Ok(None);
        }
        if !pruning.emptied.is_empty() && !patch.force {
            let emptied = |lost: &Vec<Entry>| {
                format!("{}, which has {}", lost[0].place(), list(BTreeSet::from_iter(lost.iter().map(target))))
            };
            let advice = override_advice(keep, pruning.emptied.iter().flatten().flat_map(|entry| &entry.target));
            let refusal = error!(Refused, "these would be left with no code for {}{advice}", list(keep));
            return Err(refusal.listing(pruning.emptied.iter().map(emptied)));
        }

        if patch.forms() != Forms::default() && !patch.force {
            self.expect_forms_to_load(patch, &pruning)?;
        }

        // The other GPUs have files of their own.
        if !pruning.kept.is_empty() && pruning.kept.iter().all(|entry| !entry.in_host && is_named_after(entry)) {
            pruning.unserved.clear();
        }
        pruning.remarks(name).iter().for_each(|remark| observer.remark(remark));
        if let Some(rocm) = patch.rocm {
            self.remark_on_refused_objects(rocm, &pruning);
        }
        let select = |entry: &Entry| match pruning.action(entry) {
            Action::Compact if patch.strip_debug => Action::Shrink,
            action => action,
        };
        let mut stripping = Stripping::default();
        let rewritten = self.rewrite(patch.forms(), select, |entry, bytes| {
            let locate = |error| Object::new(self.source, entry, bytes, self.files).locate(error);
            stripping.strip(bytes).map_err(locate)
        })?;
        // Its maker may have packed it harder than we do. Only a form that was asked for may take more room.
        if patch.forms() == Forms::default() && rewritten.file.bytes.len() > old.len() as u64 {
            observer.remark(&format!("{name} stays as it is: pruning would make it larger."));
            return self.unchanged().map(Some);
        }
        if stripping.passed_over > 0 {
            let objects = counted(stripping.passed_over, "object");
            observer.remark(&format!("{name} keeps any debug information in {objects} without AMD's machine code."));
        }
        let sizes = [old.len() as u64, rewritten.file.bytes.len()];
        let is_changed = rewritten.file.fate == Fate::Changed;
        let changes = is_changed.then(|| changes(name, &pruning, patch.delete, stripping.bytes, sizes));
        Ok(Some(rewritten.with(Vec::from_iter(changes))))
    }

    /// A bundle's form is all that pruning changes, and the release may also refuse what is in it.
    fn remark_on_refused_objects(&self, rocm: Release, pruning: &Pruning) {
        // What cannot be read is for the rewrite to report.
        let findings = check::of_file(self.files, self.source, &Checks::new().rocm(rocm)).unwrap_or_default();
        let removed: BTreeSet<_> = pruning.removed.iter().map(|entry| entry.index).collect();
        let is_refusal = |found: &&Found| {
            found.finding.severity == Severity::Error
                && [rules::ROCM_VERSION.name(), rules::BUNDLE_ID.name()].contains(&found.finding.rule)
                && found.target.is_some()
                && found.object.is_some_and(|number| !removed.contains(&number))
        };
        let refusals: Vec<_> = findings.iter().filter(is_refusal).collect();
        let Some(first) = refusals.first() else { return };
        let objects = counted(BTreeSet::from_iter(refusals.iter().map(|found| found.object)).len(), "object");
        let way_out = match refusals.iter().all(|found| found.finding.is_fixable()) {
            true => "`hsaco fix` for that release repairs that",
            false => &first.finding.message,
        };
        let name = &self.source.name;
        self.files.observer().remark(&format!("{name} keeps {objects} that ROCm {rocm} does not load: {way_out}."));
    }

    /// An old HIP reads no compressed bundle. A newer one matches the ids of plain and of compressed bundles by
    /// different rules, and a few spellings pass only one.
    fn expect_forms_to_load(&self, patch: &Patch, pruning: &Pruning) -> Result<()> {
        // What cannot be read is for the rewrite to report.
        for batch in hsaco_container::scan(&self.contents.bytes, self.files.container_options()).flatten() {
            let Some(old) = batch.bundle().map(|bundle| bundle.compression) else { continue };
            let (was_compressed, is_compressed) = (old.is_some(), patch.forms().of(old, 0).is_some());
            if is_compressed
                && patch.rocm.is_none()
                && let Some(host) = check::host_starting_with(&batch, &self.contents.bytes)
                && let Some(library) = check::hip_lost_by_compression(host)
            {
                let file = batch.member().map_or("it".into(), printable);
                bail!(
                    Refused,
                    "{file} needs {library}, which reads no compressed bundle. If a later ROCm will load it all the \
                     same, name that release"
                );
            }
            let is_lost = |entry: &&Entry| {
                check::is_matched(entry, was_compressed, patch.rocm)
                    && !check::is_matched(entry, is_compressed, patch.rocm)
            };
            if let Some(entry) = batch.entries().iter().filter(is_lost).find(|it| pruning.action(it) != Action::Remove)
            {
                let (id, form) = (list(&entry.id), if is_compressed { "compressed" } else { "plain" });
                bail!(Refused, "{}: HIP would not match the id {id} in a {form} bundle", entry.place());
            }
        }
        Ok(())
    }
}

/// What `strip_debug` has done to a file so far.
#[derive(Default)]
struct Stripping {
    bytes: u64,
    passed_over: usize,
}

impl Stripping {
    fn strip(&mut self, old: &[u8]) -> Result<Change> {
        if !matches!(Format::of(old), Some(Format::Hsa | Format::Pal | Format::Mesa)) {
            self.passed_over += 1;
            return Ok(Change::Keep);
        }
        let Some(new) = Elf::parse(old)?.without_debug_sections()? else { return Ok(Change::Keep) };
        self.bytes += (old.len() as u64).saturating_sub(new.len());
        Ok(Change::Replace { bytes: new.to_vec(), target: None })
    }
}

/// The number of objects for each target before and after, and the size.
fn changes(file: &str, pruning: &Pruning, deletes: bool, stripped: u64, sizes: [u64; 2]) -> Changed {
    let [old_size, new_size] = sizes;
    let mut counts = BTreeMap::<_, (u64, u64)>::new();
    for (entries, stays) in [(&pruning.kept, 1), (&pruning.removed, 0)] {
        for entry in entries {
            let (before, after) = counts.entry((&entry.target, target(entry))).or_default();
            (*before, *after) = (*before + 1, *after + stays);
        }
    }
    let mut changed = Changed::in_file(file);
    for ((_, target), (before, after)) in counts {
        changed.add(&format!("{target} objects"), before, after, None);
    }
    for (member, entries) in pruning.foreign_members.iter().filter(|_| deletes) {
        let targets = list(BTreeSet::from_iter(entries.iter().map(target)));
        changed.add("member", &**member, Value::Nil, Some(format!("deleted: {member}, only for {targets}")));
    }
    if stripped > 0 {
        changed.add("debug bytes", stripped, 0u64, None);
    }
    let percent = 100.0 * new_size as f64 / old_size as f64;
    changed.add("size", old_size, new_size, Some(format!("size: {old_size} → {new_size} ({percent:.1}%)")));
    changed
}

fn target(entry: &Entry) -> String {
    entry.target.as_ref().map(TargetId::to_string).or(entry.id.clone()).unwrap_or_else(|| "other".into())
}
