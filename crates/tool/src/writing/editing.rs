//! Runs an [`Edit`] on every selected object of some files.

use std::path::PathBuf;

use anyhow::{Context, Result};
use hsaco::{CodeObject, Edit, Format};
use hsaco_container::{Action, Change, Entry};

use super::Destination;
use crate::input::{Input, Object, Selection, Settings};

/// The options of a command that edits objects.
#[derive(Debug, clap::Args)]
pub(crate) struct Editing {
    #[command(flatten)]
    pub(crate) selection: Selection,
    #[command(flatten)]
    pub(crate) destination: Destination,
}

impl Editing {
    pub(crate) fn open<'a>(&self, path: &PathBuf, settings: &'a Settings) -> Result<Input<'a>> {
        let input = Input::open(std::slice::from_ref(path), &self.selection, settings)?;
        self.destination.validate(&input)?;
        Ok(input)
    }

    /// `plan` collects the changes to one object, and says whether the object is one that the command means.
    pub(crate) fn run(
        &self,
        input: &Input,
        plan: impl FnMut(&Object, &CodeObject, &mut Edit) -> Result<bool>,
    ) -> Result<()> {
        self.run_with(input, plan, hsaco::internal::replacement)
    }

    /// As [`run`](Self::run). `put_back` says what the container does with the old bytes and the new.
    pub(crate) fn run_with(
        &self,
        input: &Input,
        mut plan: impl FnMut(&Object, &CodeObject, &mut Edit) -> Result<bool>,
        put_back: impl Fn(&[u8], Vec<u8>) -> Change,
    ) -> Result<()> {
        let selector = &input.selector;
        self.destination.each_file(input, |file| {
            let (mut lines, mut has_selected, mut uncompiled) = (Vec::new(), false, None);
            let mut edit_object = |object: &Object| {
                let (code, mut edit) = (object.code()?, Edit::new(object.bytes));
                edit.force(self.destination.force).registered_by_host(object.entry.in_host);
                if !plan(object, &code, &mut edit)? {
                    return Ok(Change::Keep);
                }
                has_selected = true;
                let changes = edit.save()?;
                if edit.bytes() == object.bytes {
                    return Ok(Change::Keep);
                }
                lines.push(object.title());
                lines.extend(changes.iter().map(|change| format!("  {change}")));
                anyhow::Ok(put_back(object.bytes, edit.into_bytes()))
            };
            let select = |entry: &Entry| if selector.may_select(entry) { Action::Open } else { Action::Keep };
            let mut rewritten = file.rewrite(false, select, |entry, bytes| {
                let object = Object::new(file.source, entry, bytes, selector);
                match Format::of(bytes) {
                    _ if !selector.selects(entry, bytes) => Ok(Change::Keep),
                    Some(format) if !format.is_compiled() => {
                        uncompiled =
                            Some(format!("{} is {format}, which has no metadata until it is compiled", object.place()));
                        Ok(Change::Keep)
                    }
                    _ => edit_object(&object).with_context(|| object.place()),
                }
            })?;
            if let Some(reason) = uncompiled.filter(|_| !has_selected && file.source.in_folder.is_none()) {
                anyhow::bail!(reason);
            }
            rewritten.changes = lines;
            Ok(has_selected.then_some(rewritten))
        })
    }
}
