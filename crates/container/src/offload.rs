//! LLVM's OffloadBinary: blobs of images with string properties, one after another.

use std::ffi::CStr;
use std::ops::Range;

use crate::batch::{Batch, Form};
use crate::error::{Error, Result, bail};
use crate::fields::{Fields, disjoint, skip_zeros, span};
use crate::source::Source;

pub(crate) const MAGIC: &[u8] = &[0x10, 0xff, 0x10, 0xad];
const HEADER_SIZE: u64 = 32;
const ARCH: &[u8] = b"arch";
/// Images may share strings, but reading them must not cost more than this many times the blob's size.
const MAX_SHARING: usize = 8;

#[derive(Clone)]
struct Image<'a> {
    /// The image kind, the offload kind and the flags.
    kinds: [u8; 8],
    strings: Vec<(&'a [u8], &'a [u8])>,
    /// Where the payload lies in the run.
    range: Range<usize>,
}

struct Blob<'a> {
    version: u32,
    range: Range<usize>,
    images: Vec<Image<'a>>,
}

impl<'a> Blob<'a> {
    fn parse(run: &'a [u8], start: usize) -> Result<Self> {
        let mut header = Fields::at(&run[start..], 0, "the header");
        if header.bytes(4)? != MAGIC {
            bail!("the bytes here are neither an OffloadBinary nor padding");
        }
        let (version, size, table, size_or_count) = (header.u32()?, header.u64()?, header.u64()?, header.u64()?);
        let count = match version {
            1 => 1,
            2 => size_or_count,
            _ => bail!("version {version} is not known (1 and 2 are)"),
        };
        if size < HEADER_SIZE {
            bail!("its size of {size} bytes leaves no room for its header");
        }
        let range = span(start as u64, size, run.len())?;
        let bytes = &run[range.clone()];
        let mut allowance = bytes.len().saturating_mul(MAX_SHARING);
        let mut entries = Fields::at(bytes, table, "the entry table");
        let mut images = Vec::new();
        for _ in 0..count {
            let (kinds, strings_at, string_count) = (entries.array()?, entries.u64()?, entries.u64()?);
            let strings = read_strings(bytes, version, (strings_at, string_count), &mut allowance)?;
            let image = span(entries.u64()?, entries.u64()?, bytes.len())?;
            images.push(Image { kinds, strings, range: start + image.start..start + image.end });
        }
        disjoint(images.iter().map(|image| image.range.clone()), "images")?;
        Ok(Self { version, range, images })
    }
}

/// The size of a row of the string table: the offsets of key and value, and from version 2 the value's size.
fn string_row_size(version: u32) -> usize {
    if version == 1 { 16 } else { 24 }
}

fn read_strings<'a>(
    blob: &'a [u8],
    version: u32,
    (offset, count): (u64, u64),
    allowance: &mut usize,
) -> Result<Vec<(&'a [u8], &'a [u8])>> {
    let terminated = |offset: u64| {
        let text = usize::try_from(offset).ok().and_then(|offset| CStr::from_bytes_until_nul(blob.get(offset..)?).ok());
        text.map(CStr::to_bytes).ok_or_else(|| Error::new(format!("the string at offset {offset:#x} has no end")))
    };
    let mut rows = Fields::at(blob, offset, "the string table");
    let mut strings = Vec::new();
    for _ in 0..count {
        let (key, value_at) = (terminated(rows.u64()?)?, rows.u64()?);
        let value = if version == 1 { terminated(value_at)? } else { &blob[span(value_at, rows.u64()?, blob.len())?] };
        let Some(rest) = allowance.checked_sub(string_row_size(version) + key.len() + value.len()) else {
            bail!("its strings overlap more than {MAX_SHARING} times over");
        };
        *allowance = rest;
        strings.push((key, value));
    }
    Ok(strings)
}

/// The blobs of a run, up to and including the first that is damaged.
fn blobs(run: &[u8]) -> impl Iterator<Item = Result<Blob<'_>>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        let start = skip_zeros(run, position)?;
        let blob = Blob::parse(run, start);
        position = blob.as_ref().map_or(run.len(), |blob| blob.range.end);
        Some(blob.map_err(|error| error.at(format_args!("OffloadBinary at offset {start:#x}"))))
    })
}

/// One batch for the whole run, whose blobs are the targets of one program, and the error that ended it.
pub(crate) fn batches<'a>(source: Source<'a>) -> Vec<Result<Batch<'a>>> {
    let mut batch = Batch::new(source.clone(), Form::Offload);
    let mut error = None;
    let whole = blobs(source.bytes()).map_while(|blob| blob.map_err(|damage| error = Some(damage)).ok());
    for (slot, image) in whole.flat_map(|blob| blob.images).enumerate().filter(|(_, image)| !image.range.is_empty()) {
        let arch = image.strings.iter().find(|(key, _)| *key == ARCH);
        let target = arch.and_then(|(_, value)| str::from_utf8(value).ok()?.parse().ok());
        batch.push(slot, image.range, None, target);
    }
    (!batch.entries.is_empty()).then_some(Ok(batch)).into_iter().chain(error.map(Err)).collect()
}
