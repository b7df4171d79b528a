//! The search of plain data for objects, bundles and zstd frames.
//!
//! They are found by their magic, and count only if all that their header describes is there.

use hsaco_elf::{Elf, abi};
use zstd::zstd_safe::find_frame_compressed_size;

use super::bundle::{self, Table};
use super::ccob::{self, Header};
use super::magics::Magics;
use crate::batch::Batch;
use crate::codec::ZSTD_MAGIC;
use crate::container::{Item, MAGIC_SIZE, items_or_error, later, one};
use crate::debug_file::expect_contents;
use crate::error::{Error, Result};
use crate::extent::elf_extent;
use crate::holding::{Holding, Unsearched};
use crate::options::Search;
use crate::rank::Rank;
use crate::source::Source;
use crate::stream::{Codec, Unpacker};

/// How many headers of GPU code may lead nowhere. Following one can take a table of 65,535 sections.
const MAX_FALSE_STARTS: usize = 1024;
/// What one counts as that can take decompressing the rest of the file.
const COST_OF_A_STREAM: usize = 64;
/// A zstd frame that holds something else is looked into once for so many bytes, and a few times more.
const BYTES_FOR_A_FRAME: usize = 4096;
const SPARE_FRAMES: usize = 64;

/// Goes from magic to magic, and past all that it has found.
pub(super) struct Finder<'a> {
    source: Source<'a>,
    position: usize,
    magics: Magics,
    false_starts: usize,
    frames_left: usize,
}

impl<'a> Finder<'a> {
    pub(super) fn new(mut source: Source<'a>) -> Self {
        source.among_other_data = true;
        source.is_plain_data = true;
        let frames_left = SPARE_FRAMES + source.range.len() / BYTES_FOR_A_FRAME;
        let source = source.ranked(Rank::Searched);
        Self { source, position: 0, magics: Magics::default(), false_starts: 0, frames_left }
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

    /// A frame is unpacked unasked only if it starts like our kind of code. CUDA's libraries have gigabytes of others.
    fn frame_at(&mut self, start: usize) -> Option<Item<'a>> {
        let unsearched = |source: &Source<'a>| source.passed(Holding::NotSearched(Unsearched::Packed("zstd")));
        if self.frames_left == 0 {
            return Some(unsearched(&self.source));
        }
        self.frames_left -= 1;
        let rest = self.source.slice(start..self.source.range.len());
        let front = front_of_frame(&rest)?;
        let options = &rest.options;
        let is_other_elf = front.starts_with(abi::MAGIC) && !(options.is_payload)(&front);
        let is_code = (rest.is_promising)(&front, options) && !is_other_elf;
        if !is_code && options.search != Search::Always {
            return Some(unsearched(&rest));
        }
        let Ok(size) = find_frame_compressed_size(rest.bytes()) else {
            // That may have taken a walk to the end of the file.
            self.frames_left /= 2;
            return Some(unsearched(&rest));
        };
        if is_code {
            self.frames_left += 1;
            self.position = start + size;
        }
        let frame = rest.slice(0..size).ranked(if is_code { Rank::Unpacked } else { Rank::Asked });
        Some(later(frame, move |frame| {
            let offset = frame.range.start as u64;
            let unpacked = Unpacker::new(Codec::Zstd, &frame).and_then(|it| it.finish(Vec::new(), frame.clone()));
            let item = match unpacked.and_then(Source::deeper) {
                Ok(contents) => Ok(Item::Member(contents)),
                Err(error) if is_code => Err(error.at_offset("zstd frame", offset)),
                Err(error) => error.into_holding().map(|holding| frame.passed(holding)),
            };
            items_or_error(item.map(one))
        }))
    }
}

/// The first bytes that a frame holds. `None` if it is none.
fn front_of_frame(rest: &Source<'_>) -> Option<Vec<u8>> {
    /// Two blocks of the largest size.
    const ENOUGH: usize = 256 << 10;
    let start = &rest.bytes()[..rest.range.len().min(ENOUGH)];
    let size = find_frame_compressed_size(start).unwrap_or(start.len());
    let mut front = Vec::new();
    Unpacker::new(Codec::Zstd, &rest.slice(0..size)).ok()?.read_up_to(MAGIC_SIZE, &mut front).ok()?;
    (!front.is_empty()).then_some(front)
}

/// The size of an ELF file, if its sections are there. A loader's copy in memory has the header, but not those.
fn whole_object(bytes: &[u8]) -> Option<usize> {
    // With a count of 0 in the header, the table could be of any length. No GPU object has so many sections.
    hsaco_elf::Header::parse(bytes).ok().filter(|header| header.section_count > 0)?;
    let elf = Elf::parse(bytes).ok()?;
    elf.sections().iter().any(|section| section.kind == abi::SHT_STRTAB).then(|| elf_extent(&elf))?
}

impl<'a> Iterator for Finder<'a> {
    type Item = Result<Item<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let start = self.magics.next(self.source.bytes(), self.position, self.source.threads)?;
            let offset = (self.source.range.start + start) as u64;
            if self.false_starts > MAX_FALSE_STARTS {
                self.position = self.source.range.len();
                let error = Error::new("too many headers of GPU code before it have led nowhere");
                return Some(Err(error.at_offset("the search has stopped", offset)));
            }
            self.position = start + 1;
            if self.source.bytes()[start..].starts_with(&ZSTD_MAGIC) {
                let Some(item) = self.frame_at(start) else { continue };
                return Some(Ok(item));
            }
            match self.batch_at(start) {
                Some(Ok(batch)) => {
                    self.position = start + batch.source.range.len();
                    return Some(Ok(Item::Batch(batch)));
                }
                Some(Err(error)) => return Some(Err(error.at_offset("bundle", offset))),
                None => {}
            }
        }
    }
}
