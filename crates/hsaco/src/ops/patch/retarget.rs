//! Giving code another target ID, in place of the old one or beside it.

use std::collections::BTreeMap;

use foldhash::HashSet;
use hsaco_container::{Action, Batch, Change, Entry, Forms};
use hsaco_note::Value;
use hsaco_target::TargetId;

use super::Patch;
use super::donors::Candidates;
use super::loose::LoosePlan;
use super::outcome::Fate;
use super::rewritten::{NewFile, Opened, Rewritten};
use crate::files::Work;
use crate::files::per_gpu::{self, PerGpu};
use crate::ops::check;
use crate::support::error::{Error, Result, ensure, error};
use crate::{Edit, Object, Selection};

/// The new label of each object that gets one, by its number.
pub(super) type Labels = BTreeMap<usize, TargetId>;

/// How objects get their new label.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    InPlace,
    /// In place, whatever the name of the file promises.
    Forced,
    Beside,
}

struct Donor {
    number: usize,
    /// The ordinal of its bundle.
    bundle: Option<usize>,
    title: String,
}

impl Opened<'_> {
    pub(super) fn retarget(&self, patch: &Patch, target: &TargetId) -> Result<Option<Rewritten>> {
        self.selected_donors(target, if patch.force { Way::Forced } else { Way::InPlace })?;
        self.edit(patch, None, |object, edit| {
            expect_instructions_on(object, target)?;
            Ok(edit.retarget(target.clone()).is_dirty())
        })
    }

    /// A program that picks a file by its GPU's name would find the right code for neither GPU.
    fn expect_name_to_fit(&self, batch: &Batch, target: &TargetId) -> Result<()> {
        // The name of a kpack archive is judged where it is written to.
        let piece = PerGpu::of(self.source, batch).filter(|_| batch.kpack_name().is_none());
        let Some(piece) = piece.filter(|piece| piece.processor != target.name()) else { return Ok(()) };
        let name = piece.name();
        let refusal =
            error!(Refused, "{name} is found by the name {}: add a copy for {target} instead", piece.processor);
        Err(refusal.about_file(&self.source.name))
    }

    pub(super) fn add_target(&self, patch: &Patch, gpu: &TargetId, loose: &LoosePlan) -> Result<Option<Rewritten>> {
        let named_after = loose.processor(self.source);
        if self.files.selector().is_everything() {
            loose.expect_served(self.source)?;
            let labels = self.best_donors(patch, gpu, loose)?;
            if labels.is_empty() {
                return self.unchanged().map(Some);
            }
            // Bundles without a donor need not even be decompressed.
            let files = self.files.select(&Selection::new().objects(labels.keys().copied()))?;
            let file = Opened { files: &files, source: self.source, contents: self.contents.clone() };
            let added = file.add(patch, &labels, named_after, |object, label| {
                // Up to code object v3 an object states the features that its label leaves open.
                object.target().map_or(label.clone(), |own| own.fitted_to(label))
            })?;
            return added.map(Some).ok_or_else(|| error!(Unsupported, "it has no machine code to give to {gpu}"));
        }
        let labels = self.selected_donors(gpu, Way::Beside)?;
        self.add(patch, &labels, named_after, |_, label| label.clone())
    }

    /// Adds the donors to their bundles, or to the folder if the file is named after a processor.
    fn add(
        &self,
        patch: &Patch,
        labels: &Labels,
        named_after: Option<&str>,
        own_target: impl Fn(&Object, &TargetId) -> TargetId + Sync,
    ) -> Result<Option<Rewritten>> {
        let plan = |object: &Object, edit: &mut Edit| {
            if let Some(target) = labels.get(&object.number()).map(|label| own_target(object, label)) {
                expect_instructions_on(object, &target)?;
                edit.retarget(target);
            }
            Ok(true)
        };
        let (Some(old), Some(new), Some(path)) = (named_after, labels.values().next(), &self.source.in_folder) else {
            return self.edit(patch, Some(labels), plan);
        };
        // Only features differ, so the name would be the same.
        if old == new.name() {
            return self.edit(patch, Some(labels), plan);
        }
        let copy = self.source.copy_at(per_gpu::renamed(&path.to_string_lossy(), old, new.name()).as_ref());
        if copy.location().symlink_metadata().is_ok() {
            let is_done = loose_file_is_for(&copy.location(), new);
            ensure!(is_done, Invalid, "{} is in the way of its copy, and has no code for {new}: remove it", copy.name);
            return self.unchanged().map(Some);
        }
        let Some(mut relabelled) = self.edit(patch, None, plan)? else { return Ok(None) };
        let mut changes: Vec<_> = relabelled.changes.drain(..).map(|logged| logged.to_changed()).collect();
        if let Some(last) = changes.last_mut() {
            last.add("copy", Value::Nil, &*copy.name, Some(format!("in a copy: {}", copy.name)));
        }
        let mut rewritten = self.unchanged()?.with(changes);
        rewritten.copy = Some(NewFile { fate: Fate::Added, added_as: Some(copy), ..relabelled.file });
        Ok(Some(rewritten))
    }

    pub(super) fn unchanged(&self) -> Result<Rewritten> {
        self.rewrite(Forms::default(), |_| Action::Keep, |_, _| Ok(Change::Keep))
    }

    /// For each bundle that does not serve the GPU yet, the entries that can.
    fn best_donors(&self, patch: &Patch, gpu: &TargetId, loose: &LoosePlan) -> Result<Labels> {
        let file = &self.contents.bytes[self.source.part(&self.contents.bytes)?];
        let (mut labels, mut by_key) = (Labels::new(), BTreeMap::<_, Vec<_>>::new());
        let choose = |code: &[(Entry, TargetId)], is_served: &dyn Fn(&TargetId) -> bool| {
            let Some((first, _)) = code.first() else { return Ok(Labels::new()) };
            match (Candidates(code).donors(gpu, is_served, patch.force), code) {
                (Ok(donors), _) => Ok(donors.into_iter().map(|(entry, label)| (entry.index, label)).collect()),
                // Whoever forces a file with one target has chosen the donor.
                (Err(_), [_]) if patch.force && self.source.in_folder.is_none() => {
                    Ok([(first.index, gpu.clone())].into())
                }
                (Err(error), _) if first.place().is_empty() => Err(error),
                (Err(error), _) => Err(error.at(first.place())),
            }
        };
        for batch in hsaco_container::scan(file, self.files.container_options()) {
            let batch = match batch {
                // Its archives have their own turn, and it may still have code as plain data.
                Err(error) if error.is_split_by_kpack() => continue,
                batch => batch?,
            };
            let code = amd_code(&batch);
            if let Some(piece) = PerGpu::of(self.source, &batch) {
                if loose.is_donor(&piece) {
                    let advice = "and its copy cannot be added to an archive: unpack that, and give the folder";
                    let is_whole_file = loose.processor(self.source).is_some();
                    ensure!(is_whole_file, Unsupported, "{} is found by its name, {advice}", piece.name());
                    labels.extend(code.iter().map(|(entry, label)| (entry.index, label.fitted_to(gpu))));
                }
            } else if batch.kpack_targets().is_some() || batch.is_plain_data() && batch.bundle().is_none() {
                by_key.entry(batch.member().map(String::from)).or_default().extend(code);
            } else if batch.bundle().is_some() {
                labels.extend(choose(&code, &|mode| check::serves(&batch, mode))?);
            } else {
                labels.extend(choose(&code, &|mode| Candidates(&code).serve(mode))?);
            }
        }
        for code in by_key.values() {
            labels.extend(choose(code, &|mode| Candidates(code).serve(mode))?);
        }
        Ok(labels)
    }

    /// The selected objects that do not have the label yet.
    ///
    /// HIP takes the first entry that fits, so a second one with the same label would never be used. A bundle that has
    /// one is an error, unless the new entry was to go [`Way::Beside`] the old.
    fn selected_donors(&self, target: &TargetId, way: Way) -> Result<Labels> {
        let on_object = &|object: &Object, batch: &Batch| {
            // It is about the file, so it must not get the object's place.
            if way == Way::InPlace
                && let Err(refusal) = self.expect_name_to_fit(batch, target)
            {
                return Ok(Some(Err(refusal)));
            }
            let is_taken = |entry: &Entry| entry.target.as_ref() == Some(target);
            if is_taken(object.entry()) || !object.code()?.format().is_compiled() {
                return Ok(None);
            }
            if batch.entries().iter().any(is_taken) {
                let advice = "`hsaco prune` or `replace` can make way";
                ensure!(way == Way::Beside, Invalid, "its bundle already has an entry for {target}: {advice}");
                return Ok(None);
            }
            let bundle = batch.bundle().map(|bundle| bundle.ordinal);
            Ok(Some(Ok(Donor { number: object.number(), bundle, title: object.title() })))
        };
        let (mut labels, mut bundles) = (Labels::new(), HashSet::default());
        let mut take = |found: Option<Result<Donor>>| {
            let Some(Donor { number, bundle, title }) = found.transpose()? else { return Ok(()) };
            if bundle.is_some_and(|bundle| !bundles.insert(bundle)) {
                let twins = error!(Invalid + SelectOne, "{title}: its bundle would get two entries for {target}");
                return Err::<(), Error>(twins.about_file(&self.source.name));
            }
            labels.insert(number, target.clone());
            Ok(())
        };
        self.files.quietly(self.source).walk_batches(&Work::on_objects(on_object), &mut take)?;
        Ok(labels)
    }
}

/// Without the instructions there is nothing to rule the move out.
fn expect_instructions_on(object: &Object, target: &TargetId) -> Result<()> {
    if object.reads_code() { crate::isa::expect_instructions_on(&object.machine_code()?, target) } else { Ok(()) }
}

/// The entries for AMD's GPUs, with their targets.
fn amd_code(batch: &Batch) -> Vec<(Entry, TargetId)> {
    let entries = batch.entries().iter().zip(per_gpu::labels(batch));
    let is_amd = |label: &TargetId| label.processor().is_some() || !label.has_name() || label.name().starts_with("gfx");
    entries.filter_map(|(entry, label)| Some((entry.clone(), label.filter(is_amd)?))).collect()
}

fn loose_file_is_for(path: &std::path::Path, gpu: &TargetId) -> bool {
    let is_for_gpu = |object: &Object| Ok([object.target().is_some_and(|target| target.name() == gpu.name())]);
    crate::open(path).and_then(|file| file.gather(is_for_gpu)).is_ok_and(|(verdicts, _)| verdicts.contains(&true))
}
