//! Changing the payloads of a file, whatever its format.

use hsaco_elf::{Rope, Shared};

use crate::batch::Entry;
use crate::edits::{Action, Change};
use crate::error::{Error, Result};
use crate::formats::{self, is_promising};
use crate::forms::Forms;
use crate::options::Options;
use crate::rank::Rank;
use crate::rewriter::{Payload, Rewriter};
use crate::scan::scan;
use crate::source::Source;

/// A rewritten file.
#[derive(Debug)]
pub struct Rewrite<'a> {
    /// Its bytes, which borrow whatever stays the same.
    pub bytes: Rope<'a>,
    /// What the user should know, such as that a signature is lost. Each remark is a clause, to follow the name of the file and a colon.
    pub remarks: Vec<String>,
}

/// Changes the payloads of a file. The result borrows whatever stays the same.
///
/// `select` sees every entry, numbered as by [`scan`], and `change` the payloads of those that it opens. With
/// `compress`, plain bundles become compressed ones. Any error of the scan ends the rewrite, since a container that
/// is not understood cannot be laid out anew.
pub fn rewrite<'a, E: From<Error>>(
    bytes: &'a [u8],
    options: Options,
    compress: bool,
    select: impl FnMut(&Entry) -> Action,
    change: impl FnMut(&Entry, &[u8]) -> Result<Change, E>,
) -> Result<Rope<'a>, E> {
    Ok(rewrite_spilling(bytes, options, compress, |_| None, select, change)?.bytes)
}

/// As [`rewrite`], with remarks, and a place outside the heap for the new bytes of each finished bundle: see
/// [`Rope::spill`].
pub fn rewrite_spilling<'a, E: From<Error>>(
    bytes: &'a [u8],
    options: Options,
    forms: impl Into<Forms>,
    store: fn(&Rope) -> Option<Shared>,
    select: impl FnMut(&Entry) -> Action,
    mut change: impl FnMut(&Entry, &[u8]) -> Result<Change, E>,
) -> Result<Rewrite<'a>, E> {
    rewrite_batches(bytes, options, forms, store, select, |payloads, take| {
        payloads.iter().try_for_each(|&(entry, old)| change(entry, old).map(&mut *take))
    })
}

/// As [`rewrite_spilling`], but `change` sees all opened payloads of a batch at once, so that it can share them out
/// among threads. It hands what becomes of each to its second argument, in their order.
pub fn rewrite_batches<'a, E: From<Error>>(
    bytes: &'a [u8],
    options: Options,
    forms: impl Into<Forms>,
    store: fn(&Rope) -> Option<Shared>,
    mut select: impl FnMut(&Entry) -> Action,
    mut change: impl FnMut(&[Payload], &mut dyn FnMut(Change)) -> Result<(), E>,
) -> Result<Rewrite<'a>, E> {
    // The formats know only our own error, so the caller's waits here while they give up.
    let mut stopped = None;
    let mut change = |payloads: &[Payload], take: &mut dyn FnMut(Change)| {
        change(payloads, take).map_err(|error| {
            stopped = Some(error);
            Error::new("the caller has stopped")
        })
    };
    let mut rewriter = Rewriter {
        select: &mut select,
        change: &mut change,
        write_file: formats::write,
        store,
        forms: forms.into(),
        count_before: &|rank| scan(bytes, options).count_before(rank),
        counts: [None; Rank::COUNT],
        remarks: Vec::new(),
        removes_member: false,
    };
    let outcome = write_outermost(bytes, options, &mut rewriter);
    let remarks = rewriter.remarks;
    match outcome {
        Err(error) => Err(stopped.unwrap_or_else(|| error.into())),
        Ok(Some(new)) if new.is_empty() => Err(Error::new("nothing would be left of the file").into()),
        Ok(new) => Ok(Rewrite { bytes: new.unwrap_or_else(|| bytes.into()), remarks }),
    }
}

/// Unlike a member, the file itself must hold some code.
fn write_outermost<'a>(old: &'a [u8], options: Options, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
    let new = formats::write(old, Source::file(old, options, is_promising), rewriter)?;
    if rewriter.counts.iter().all(Option::is_none) {
        // The scan knows why there is none.
        scan(old, options).next().transpose()?;
    }
    Ok(new)
}
