//! A section of SYCL's offload wrapper: images in a row, each plain or a zstd frame.
//!
//! The host's table of them is made of pointers, which take relocating. So each image is measured by its own format.

use std::ops::Range;

use hsaco_elf::abi;
use zstd::zstd_safe::find_frame_compressed_size;

use super::archive::{self, Archive};
use super::fatbin::{self, Fatbin};
use super::{bundle, ccob};
use crate::batch::Batch;
use crate::codec::ZSTD_MAGIC;
use crate::container::{Container, Item, Items, batches, items_or_error, later, one};
use crate::error::Result;
use crate::extent::extent;
use crate::fields::skip_zeros;
use crate::magic::{BITCODE, SPIRV};
use crate::rank::Rank;
use crate::source::Source;
use crate::stream::{Codec, Unpacker};

/// The wrapper aligns each image so.
const ALIGN: usize = 16;
const MAGICS: [&[u8]; 7] = [abi::MAGIC, &ZSTD_MAGIC, archive::MAGIC, SPIRV, BITCODE, bundle::MAGIC, ccob::MAGIC];

/// The objects of a section, with `id` as the id of each. If the section is listed, the first of them is.
pub(super) fn objects(mut section: Source<'_>, id: String) -> Items<'_> {
    let mut first_rank = Some(section.rank).filter(|&rank| rank == Rank::Listed);
    section.is_plain_data = true;
    section.among_other_data = true;
    let images = Images { section: section.ranked(Rank::Searched), position: 0, can_measure: true };
    let items = images.enumerate().flat_map(move |(number, image)| {
        let id = id.clone();
        if !image.bytes().starts_with(&ZSTD_MAGIC) {
            return items_or_error(contents(image, number, id));
        }
        let frame = image.ranked(Rank::Unpacked);
        let unpack = move |frame| items_or_error(unpacked(frame).and_then(|image| contents(image, number, id)));
        if number == 0 { unpack(frame) } else { one(later(frame, unpack)) }
    });
    Box::new(items.map(move |mut item| {
        if let (Some(rank), Ok(Item::Batch(batch))) = (first_rank.take(), &mut item) {
            batch.source.rank = rank;
        }
        item
    }))
}

fn unpacked(frame: Source<'_>) -> Result<Source<'_>> {
    let offset = frame.range.start as u64;
    let image = Unpacker::new(Codec::Zstd, &frame).and_then(|unpacker| unpacker.finish(Vec::new(), frame));
    image.map_err(|error| error.at_offset("SYCL image", offset))
}

/// An image is an object, a bundle, or an archive of ocloc. One that is not understood is an object too.
fn contents(image: Source<'_>, number: usize, id: String) -> Result<Items<'_>> {
    if fatbin::is_bundle(image.bytes()) {
        return Fatbin.read(image);
    }
    let object = move |source| {
        let mut batch = Batch::single(source, None, None);
        batch.entries[0].id = Some(id.clone());
        batch
    };
    if !image.bytes().starts_with(archive::MAGIC) {
        return Ok(batches((!image.range.is_empty()).then(|| Ok(object(image)))));
    }
    let members = Archive.read(image.named(&format!("image-{number}"))?)?;
    Ok(batches(members.filter_map(move |member| match member {
        Ok(Item::Member(source)) if (source.options.is_payload)(source.bytes()) => Some(Ok(object(source))),
        Ok(_) => None,
        Err(error) => Some(Err(error)),
    })))
}

struct Images<'a> {
    section: Source<'a>,
    position: usize,
    /// False after a damaged image. Each try may read to the end of the section.
    can_measure: bool,
}

impl Images<'_> {
    fn next_range(&mut self) -> Option<Range<usize>> {
        let bytes = self.section.bytes();
        let start = skip_zeros(bytes, self.position)?;
        let is_known = |place: &usize| MAGICS.iter().any(|magic| bytes[*place..].starts_with(magic));
        let size = if self.can_measure { size_of_image(&bytes[start..]) } else { None };
        self.can_measure &= size.is_some() || !is_known(&start) || bytes[start..].starts_with(BITCODE);
        let next_known = || ((start + 1).next_multiple_of(ALIGN)..bytes.len()).step_by(ALIGN).find(is_known);
        self.position = size.map(|size| start + size).or_else(next_known).unwrap_or(bytes.len());
        Some(start..self.position)
    }
}

impl<'a> Iterator for Images<'a> {
    type Item = Source<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_range().map(|range| self.section.slice(range))
    }
}

fn size_of_image(bytes: &[u8]) -> Option<usize> {
    let size = if bytes.starts_with(&ZSTD_MAGIC) {
        find_frame_compressed_size(bytes).ok()
    } else if bytes.starts_with(archive::MAGIC) {
        Some(archive::extent(bytes))
    } else if bytes.starts_with(SPIRV) {
        size_of_spirv(bytes)
    } else {
        extent(bytes)
    };
    size.filter(|&size| size > 0)
}

/// The upper half of an instruction's first word is its number of words. Padding or another image ends them.
fn size_of_spirv(bytes: &[u8]) -> Option<usize> {
    const HEADER_SIZE: usize = 20;
    let mut end = HEADER_SIZE;
    loop {
        let rest = bytes.get(end..)?;
        let words = rest.get(2..4).map_or(0, |half| u16::from_le_bytes([half[0], half[1]]));
        if words == 0 || MAGICS.iter().any(|magic| rest.starts_with(magic)) {
            return Some(end);
        }
        end += 4 * usize::from(words);
    }
}
