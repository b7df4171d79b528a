//! Changed files that have yet to be saved.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use super::destination::Delivery;
use super::rewritten::Rewritten;
use super::run::Run;
use super::{Changed, Destination, Patch};
use crate::{Files, Result, Selection};

/// The result of a [`Patch`]. It can be read like any [`Files`], and patched further. Nothing is on disk until it is saved.
///
/// It shares all unchanged bytes with the files that it was made from.
#[derive(Clone, Debug)]
#[must_use = "nothing is written until it is saved"]
pub struct Patched {
    files: Files,
    /// For each file in which something was selected, what to write.
    results: Vec<Option<Arc<Rewritten>>>,
    changes: Vec<Changed>,
    /// The files that a new one was put together from, and that it must not replace.
    ingredients: Option<Files>,
}

impl Files {
    /// These files with a change made to what is selected. In the result, everything is selected again.
    ///
    /// One of several files that fails stays as it is, if the [`Observer`](crate::Observer) lets that pass.
    pub fn patch(&self, patch: &Patch) -> Result<Patched> {
        let results = vec![None; self.sources.len()];
        Patched { files: self.clone(), results, changes: Vec::new(), ingredients: None }.patch(patch)
    }
}

impl Patched {
    /// One file that is made of others.
    pub(super) fn made_of(ingredients: &Files, rewritten: Rewritten) -> Self {
        let files = ingredients.options.open_bytes(crate::Bytes::joined(&rewritten.bytes));
        Self {
            files,
            results: vec![Some(rewritten.into())],
            changes: Vec::new(),
            ingredients: Some(ingredients.clone()),
        }
    }

    /// As [`Files::select`], keeping the changes so far.
    pub fn select(&self, selection: &Selection) -> Result<Self> {
        Ok(Self { files: self.files.select(selection)?, ..self.clone() })
    }

    /// As [`Files::patch`], on top of the changes so far.
    pub fn patch(&self, patch: &Patch) -> Result<Self> {
        let (run, mut next) = (Run::new(&self.files, patch)?, self.select(&Selection::new())?);
        let walked = run.each_file(|position, source| {
            let Some(mut rewritten) = run.rewrite(source)? else { return Ok(false) };
            next.changes.extend(rewritten.changes.drain(..).map(|logged| logged.to_changed()));
            rewritten.is_unchanged &= self.results[position].as_ref().is_none_or(|earlier| earlier.is_unchanged);
            next.files.sources[position] = source.edited(rewritten.bytes.clone(), rewritten.stamp).into();
            if let Some((source, copy)) = rewritten.copy.take().map(|copy| *copy) {
                next.files.sources.push(source.edited(copy.bytes.clone(), copy.stamp).into());
                next.results.push(Some(copy.into()));
            }
            next.results[position] = Some(rewritten.into());
            Ok(true)
        })?;
        if !(self.files.are_many() && walked.has_found) {
            walked.expect_whole()?;
        }
        Ok(next)
    }

    /// What all patches so far have changed, in their order.
    pub fn changes(&self) -> &[Changed] {
        &self.changes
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
        if let (Some(ingredients), Destination::Path(path)) = (&self.ingredients, destination) {
            ingredients.expect_elsewhere(path)?;
        }
        let mut delivery = Delivery::new(destination, &self.files)?;
        for (source, rewritten) in self.files.sources.iter().zip(&self.results) {
            rewritten.iter().try_for_each(|rewritten| delivery.deliver(source, rewritten))?;
        }
        if delivery.finish()?.is_empty() { Ok(()) } else { Err(crate::Error::incomplete()) }
    }
}

impl Deref for Patched {
    type Target = Files;

    fn deref(&self) -> &Files {
        &self.files
    }
}
