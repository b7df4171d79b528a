//! The patches that are an [`Edit`] of each selected object.

use std::sync::OnceLock;

use foldhash::HashMap;
use hsaco_container::Change;
use hsaco_note::Dump;

use super::kpack_name::NewKpackTarget;
use super::log::{Log, Logged};
use super::retarget::Labels;
use super::rewritten::replacement;
use super::rewritten::{Opened, Rewritten};
use super::{Changed, NoteChange, Patch};
use crate::support::error::{Result, bail, ensure, error};

use crate::support::message::counted;
use crate::{Edit, Files, Object};

/// What an edit has come to in one object.
enum Outcome {
    /// It has no metadata, for this reason.
    Uncompiled(String),
    NotMeant,
    Same,
    Changed(Box<Logged>, Change),
}

impl Opened<'_> {
    /// `plan` collects the changes to one object, and says whether the object is one that the patch means. The result
    /// is `None` if none is. With `added`, a changed object joins the old one under its label there.
    pub(super) fn edit(
        &self,
        patch: &Patch,
        added: Option<&Labels>,
        plan: impl Fn(&Object, &mut Edit) -> Result<bool> + Sync,
    ) -> Result<Option<Rewritten>> {
        let log = Log::default();
        let kpack_target = OnceLock::new();
        let work = |object: &Object| {
            if let Some(format) = object.format().filter(|format| !format.is_compiled()) {
                let reason = format!("{} is {format}, which has no metadata until it is compiled", object.place());
                return Ok(Outcome::Uncompiled(reason));
            }
            let mut edit = Edit::new(object.code()?.bytes());
            edit.force(patch.force).create(patch.create).registered_by_host(object.entry().is_registered());
            if !plan(object, &mut edit)? {
                return Ok(Outcome::NotMeant);
            }
            let made = edit.save()?;
            if edit.bytes() == object.bytes() {
                return Ok(Outcome::Same);
            }
            let change = match added.and_then(|labels| labels.get(&object.number())) {
                Some(target) => Change::Add { bytes: edit.finish()?, target: target.clone() },
                None => replacement(object.bytes(), edit.finish()?),
            };
            if let Change::Add { target, .. } | Change::Replace { target: Some(target), .. } = &change
                && !patch.force
                && let Some(target) = NewKpackTarget::of(object.entry(), target)?
            {
                kpack_target.get_or_init(|| target);
            }
            Ok(Outcome::Changed(log.entry(Changed::in_object(object, made)).into(), change))
        };
        let (mut changes, mut has_selected, mut uncompiled) = (Vec::new(), false, None);
        let mut rewritten = self.rewrite_selected(patch.forms(), work, |outcome| {
            has_selected |= matches!(outcome, Outcome::Same | Outcome::Changed(..));
            match outcome {
                Outcome::Changed(logged, change) => {
                    changes.push(*logged);
                    return change;
                }
                Outcome::Uncompiled(reason) => uncompiled = Some(reason),
                Outcome::NotMeant | Outcome::Same => {}
            }
            Change::Keep
        })?;
        rewritten.file.kpack_target = kpack_target.into_inner();
        match uncompiled {
            Some(reason) if !has_selected && self.source.in_folder.is_none() => {
                return Err(error!(Unsupported, "{reason}").about_file(&self.source.name));
            }
            Some(reason) => self.files.observer().remark(&format!("{reason}, so it stays as it is.")),
            None => {}
        }
        Ok(has_selected.then_some(rewritten.with(changes)))
    }
}

/// The selection has narrowed the object's kernels to those that go by the name `old`.
pub(super) fn rename(object: &Object, old: &str, new: &str, edit: &mut Edit) -> Result<bool> {
    let mut names: Vec<_> = object.kernels()?.iter().map(|kernel| kernel.name().to_owned()).collect();
    names.dedup();
    match &names[..] {
        [] => return object.code()?.kernels().try_for_each(|kernel| kernel.map(drop)).map(|()| false),
        [name] => edit.rename(name, new),
        _ if names.iter().any(|name| name == old) => edit.rename(old, new),
        _ => return Err(error!(Invalid, "{old} names several kernels").listing(names)),
    };
    Ok(true)
}

pub(super) fn change_notes(object: &Object, changes: &[NoteChange], edit: &mut Edit) -> Result<bool> {
    let mut numbers = Vec::new();
    for change in changes {
        let NoteChange::Remove(choice) = change else { continue };
        let records = choice.records(object.code()?)?;
        ensure!(!records.is_empty(), Invalid, "it has no such note to remove: `hsaco notes` lists what there is");
        numbers.extend(records.iter().map(|record| record.0));
    }
    edit.remove_notes(&numbers);
    for change in changes {
        match change {
            NoteChange::Remove(_) => continue,
            NoteChange::Add(owner, note_type, data) => edit.add_note(owner, *note_type, data),
            NoteChange::Merge => edit.merge_notes(),
        };
    }
    Ok(true)
}

/// The documents for each object, by its file and number.
#[derive(Default)]
pub(super) struct Shares<'p>(HashMap<(String, usize), &'p [Dump]>);

impl<'p> Shares<'p> {
    /// One object gets all documents, and several get one each. `name` is that of the documents' file.
    pub(super) fn deal(files: &Files, name: &str, documents: &'p [Dump]) -> Result<Self> {
        let place = |object: &Object| {
            Ok(object.code()?.metadata()?.map(|_| ((object.file().to_owned(), object.number()), object.title())))
        };
        let (places, walked) = files.gather(place)?;
        walked.expect_whole()?;
        let share = match places.len() {
            0 => bail!(Invalid, "the selected objects have no metadata"),
            1 => documents.len(),
            count if count == documents.len() => 1,
            count => {
                let documents = counted(documents.len(), "document");
                let titles = places.into_iter().map(|place| place.1);
                return Err(error!(Invalid + SelectOne, "{name} has {documents} for {count} objects").listing(titles));
            }
        };
        Ok(Self(places.into_iter().map(|place| place.0).zip(documents.chunks(share)).collect()))
    }

    pub(super) fn apply(&self, object: &Object, edit: &mut Edit) -> Result<bool> {
        if object.code()?.metadata()?.is_none() {
            return Ok(false);
        }
        let share = self.0.get(&(object.file().into(), object.number()));
        edit.apply(share.ok_or_else(|| error!(Conflict, "the file has changed since it was first read"))?.to_vec());
        Ok(true)
    }
}
