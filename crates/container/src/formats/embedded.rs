//! Objects and bundles that lie in a file as plain data: in an array, in GCC's offloading tables, in a memory dump.
//!
//! Whatever uses them knows their places and sizes in a way that we cannot see, so an edit must keep those.

use std::ops::Range;

use hsaco_elf::Rope;

use super::finder::Finder;
use super::{fatbin, read_only, zip};
use crate::batch::Batch;
use crate::container::{Item, Items, one, when_its_turn_comes};
use crate::edits::{Action, Edit};
use crate::error::{Result, bail};
use crate::extent::extent;
use crate::forms::Forms;
use crate::holding::{Blank, Holding};
use crate::options::Search;
use crate::rank::Rank;
use crate::rewriter::Rewriter;
use crate::source::Source;

const AS_DATA: &str = "lies in the file as plain data";

/// What lies in a stretch of any size.
pub(super) fn search(source: Source<'_>) -> Items<'_> {
    when_its_turn_comes(source.ranked(Rank::Searched), |source| Box::new(Finder::new(source)))
}

/// What lies in a file that no format has taken, if it is to be searched.
pub(super) fn search_file(source: Source<'_>) -> Items<'_> {
    let bytes = source.bytes();
    let file = match source.clone().into_plain_data(bytes, bytes.len() as u64) {
        Ok(file) => file,
        Err(holding) => return one(source.passed(holding)),
    };
    if let Some(blank) = Blank::of(bytes).filter(|_| source.is_only_gpu_code()) {
        return one(source.passed(Holding::Blank(blank)));
    }
    let packed = Holding::by_front(bytes).map(|holding| Ok(source.passed(holding)));
    Box::new(packed.into_iter().chain(search(file)))
}

/// For a file that starts with an object, and has more code behind that: all of it. The first keeps the file's rank.
pub(super) fn several<'a>(source: &Source<'a>) -> Option<Items<'a>> {
    let end = extent(source.bytes()).filter(|_| source.options.search != Search::Never)?;
    let rest = source.slice(end..source.range.len());
    Finder::new(rest.clone()).find(|item| matches!(item, Ok(Item::Batch(_) | Item::Later(_))))?.ok()?;
    let mut first = source.slice(0..end);
    first.among_other_data = true;
    first.is_plain_data = true;
    Some(Box::new(one(Item::Batch(Batch::single(first, None, None))).chain(search(rest))))
}

/// The file `old`, with the changes to these items of it.
pub(super) fn write_file<'a>(
    old: &'a [u8],
    source: &Source<'_>,
    items: Items<'_>,
    rewriter: &mut Rewriter,
) -> Result<Option<Rope<'a>>> {
    let changes = rewrite(old, source, items, rewriter)?;
    let ranges: Vec<_> = changes.iter().map(|(range, _)| range.clone()).collect();
    zip::expect_outside_members(&ranges, source)?;
    let mut file = None;
    for (range, new) in changes {
        file.get_or_insert_with(|| Rope::from(old)).overwrite(range.start as u64, new);
    }
    Ok(file)
}

/// The stretches of the file `old` that change with these items of it, each with as many new bytes.
pub(super) fn rewrite<'a>(
    old: &'a [u8],
    source: &Source<'_>,
    items: Items<'_>,
    rewriter: &mut Rewriter,
) -> Result<Vec<(Range<usize>, Rope<'a>)>> {
    let mut changes = Vec::new();
    for item in items {
        match item? {
            Item::Batch(batch) if batch.source.has_bytes_of(source) => {
                let start = batch.source.range.start - source.range.start;
                let range = start..start + batch.source.range.len();
                let new = in_place(&old[range.clone()], batch, rewriter)?;
                changes.extend(new.map(|new| (range, rewriter.set_aside(new))));
            }
            Item::Later(later) => changes.extend(rewrite(old, source, (later.open)(later.source), rewriter)?),
            unpacked => read_only::expect_unchanged(one(unpacked), "a zstd frame among other data", rewriter)?,
        }
    }
    Ok(changes)
}

/// As many bytes as `old`. What an edit is meant to take away becomes zeros.
fn in_place<'a>(old: &'a [u8], mut batch: Batch<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
    let offset = batch.source.range.start;
    let size = old.len() as u64;
    let what = if batch.is_single { "object" } else { "bundle" };
    let (new, may_shrink) = if batch.is_single {
        let actions = rewriter.select(&mut batch);
        let new = match rewriter.edit_selected(&batch, &actions, old)?.remove(&0) {
            None => None,
            Some(Edit::Replace(payload, _)) => Some(payload),
            Some(Edit::Remove) => Some(Rope::new()),
            Some(Edit::Add(..)) => bail!(
                "the object at {offset:#x} {AS_DATA}, where there is no room for another: build the program for that \
                 GPU"
            ),
        };
        (new, matches!(actions[..], [Action::Remove | Action::Shrink]))
    } else {
        // A compressed bundle of version 1 ends where the program says.
        let states_its_size = batch.bundle().and_then(|it| it.compression).is_none_or(|form| form.version > 1);
        let bundle = fatbin::rewrite_bundle(old, offset, batch, Forms::default(), rewriter)?;
        (bundle.new, bundle.shrinks && states_its_size)
    };
    let Some(mut new) = new else { return Ok(None) };
    if new.len() > size || new.len() < size && !may_shrink {
        bail!(
            "the {what} at {offset:#x} {AS_DATA}, so it must keep its {size} bytes, and would have {}: `hsaco \
             extract` takes the code out, to be edited and built in again",
            new.len()
        );
    }
    new.push_zeros(size - new.len());
    Ok(Some(new))
}
