//! Objects and bundles that lie in a file as plain data: in an array, in GCC's offloading tables, in a memory dump.
//!
//! They are found by their magic, and count only if all that their header describes is there. Whatever uses them knows
//! their sizes in a way that we cannot see, so an edit must keep those.

use std::ops::Range;

use hsaco_elf::{Elf, Rope, abi};
use memchr::memmem;

use super::bundle::{self, Table};
use super::ccob::{self, Header};
use super::{fatbin, zip};
use crate::batch::Batch;
use crate::container::{Container, Items, batches};
use crate::debug_file::expect_contents;
use crate::edits::Edit;
use crate::error::{Error, Result, bail};
use crate::extent::{elf_extent, extent};
use crate::forms::Forms;
use crate::options::{Options, Search};
use crate::rewriter::Rewriter;
use crate::source::Source;

const MAGICS: [&[u8]; 3] = [abi::MAGIC, bundle::MAGIC, ccob::MAGIC];
/// How many headers of GPU code may lead nowhere. Following one can take a table of 65,535 sections.
const MAX_FALSE_STARTS: usize = 1024;
/// What one counts as that can take decompressing the rest of the file.
const COST_OF_A_STREAM: usize = 64;

pub(super) struct Embedded;

impl Container for Embedded {
    fn recognises(&self, _: &[u8], options: &Options) -> bool {
        options.search == Search::Always
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        Ok(batches(Finder::new(source)))
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let changes = rewrite(old, source.clone(), rewriter)?;
        let ranges: Vec<_> = changes.iter().map(|(range, _)| range.clone()).collect();
        zip::expect_outside_members(&ranges, &source)?;
        let mut file = None;
        for (range, new) in changes {
            file.get_or_insert_with(|| Rope::from(old)).overwrite(range.start as u64, new);
        }
        Ok(file)
    }
}

/// Whether the bytes start with an object, and more may follow it.
pub(super) fn may_hold_several(bytes: &[u8]) -> bool {
    extent(bytes).is_some_and(|end| MAGICS.iter().any(|magic| memmem::find(&bytes[end..], magic).is_some()))
}

/// The stretches of `old` that change, each with as many new bytes.
pub(super) fn rewrite<'a>(
    old: &'a [u8],
    source: Source<'_>,
    rewriter: &mut Rewriter,
) -> Result<Vec<(Range<usize>, Rope<'a>)>> {
    let (start, mut changes) = (source.range.start, Vec::new());
    for batch in Finder::new(source) {
        let mut batch = batch?;
        let (offset, size) = (batch.source.range.start, batch.source.range.len());
        let range = offset - start..offset - start + size;
        let (what, new) = if batch.is_single {
            let new = rewriter.edit(&mut batch, &old[range.clone()])?.remove(&0).map(|edit| match edit {
                Edit::Replace(payload, _) => Ok(payload),
                Edit::Remove | Edit::Add(..) => bail!("the object at {offset:#x} {AS_DATA}, so none can go or come"),
            });
            ("object", new.transpose()?)
        } else {
            ("bundle", fatbin::rewrite_bundle(old, start, batch, Forms::default(), rewriter)?.new)
        };
        match new {
            Some(new) if new.len() != size as u64 => bail!(
                "the {what} at {offset:#x} {AS_DATA}, so it must keep its {size} bytes, and would have {}: `hsaco \
                 extract` takes the code out, to be edited and built in again",
                new.len()
            ),
            new => changes.extend(new.map(|new| (range, rewriter.set_aside(new)))),
        }
    }
    Ok(changes)
}

const AS_DATA: &str = "lies in the file as plain data";

/// Goes from magic to magic, and past all that it has found.
struct Finder<'a> {
    source: Source<'a>,
    position: usize,
    /// Where each of the magics was last seen, so that each takes one pass over the bytes.
    seen: [Option<usize>; MAGICS.len()],
    false_starts: usize,
}

impl<'a> Finder<'a> {
    fn new(mut source: Source<'a>) -> Self {
        source.among_other_data = true;
        let seen = MAGICS.map(|magic| memmem::find(source.bytes(), magic));
        Self { source, position: 0, seen, false_starts: 0 }
    }

    fn next_magic(&mut self) -> Option<usize> {
        let rest = &self.source.bytes()[self.position..];
        for (seen, magic) in self.seen.iter_mut().zip(MAGICS) {
            if seen.is_some_and(|seen| seen < self.position) {
                *seen = memmem::find(rest, magic).map(|offset| self.position + offset);
            }
        }
        self.seen.iter().flatten().min().copied()
    }

    /// `None` if the magic at `start` is there by chance, or belongs to something else.
    fn batch_at(&mut self, start: usize) -> Option<Result<Batch<'a>>> {
        let bytes = &self.source.bytes()[start..];
        let slice = |size: usize| self.source.slice(start..start + size);
        if bytes.starts_with(bundle::MAGIC) {
            // LLVM and HIP have the magic among their strings.
            let table = Table::parse(bytes, bytes.len()).ok().filter(|table| !table.rows.is_empty())?;
            return Some(Ok(table.batch(Batch::new(slice(table.extent()), None), None)));
        }
        if bytes.starts_with(ccob::MAGIC) {
            let header = Header::parse(bytes).ok()?;
            let limit = self.source.options.limits.decompressed_size;
            let batch = header.extent(bytes, limit).ok().map(|size| header.batch(slice(size)));
            // A bundle that is only too large must not go unmentioned.
            let batch = batch.filter(|batch| batch.as_ref().err().is_none_or(Error::is_limit));
            self.false_starts += if batch.is_none() { COST_OF_A_STREAM } else { 0 };
            return batch;
        }
        if !(self.source.options.is_payload)(bytes) {
            return None;
        }
        let batch = whole_object(bytes).map(|size| Ok(Batch::single(slice(size), None, None)));
        let batch = batch.filter(|_| expect_contents(bytes).is_ok());
        self.false_starts += usize::from(batch.is_none());
        batch
    }
}

/// The size of an ELF file, if its sections are there. A loader's copy in memory has the header, but not those.
fn whole_object(bytes: &[u8]) -> Option<usize> {
    // With a count of 0 in the header, the table could be of any length. No GPU object has so many sections.
    hsaco_elf::Header::parse(bytes).ok().filter(|header| header.section_count > 0)?;
    let elf = Elf::parse(bytes).ok()?;
    elf.sections().iter().any(|section| section.kind == abi::SHT_STRTAB).then(|| elf_extent(&elf))?
}

impl<'a> Iterator for Finder<'a> {
    type Item = Result<Batch<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let start = self.next_magic()?;
            let offset = (self.source.range.start + start) as u64;
            if self.false_starts > MAX_FALSE_STARTS {
                self.seen = Default::default();
                let error = Error::new("too many headers of GPU code before it have led nowhere");
                return Some(Err(error.at_offset("the search has stopped", offset)));
            }
            let found = self.batch_at(start);
            let size = found.iter().flatten().next().map_or(1, |batch| batch.source.range.len());
            self.position = start + size;
            if let Some(found) = found {
                let mut found = found.map_err(|error| error.at_offset("bundle", offset));
                found.iter_mut().for_each(|batch| batch.is_plain_data = true);
                return Some(found);
            }
        }
    }
}
