//! LLVM's OffloadBinary: blobs of images with string properties, one after another.

mod compressed;
mod header;

use std::ffi::CStr;
use std::ops::Range;

use hsaco_elf::Rope;
use hsaco_target::TargetId;
use hsaco_target::triple::retarget_triple;

use self::compressed::Inflated;
use self::header::{ALIGN, Header, MAGIC, header_size, in_blob_at};
use crate::batch::Batch;
use crate::container::{Container, Items, batches};
use crate::edits::{Edit, Edits, in_place};
use crate::error::{Error, Result, bail};
use crate::fields::{Fields, disjoint, expect_only_padding, repeated, skip_zeros, span, words};
use crate::options::Options;
use crate::rewriter::Rewriter;
use crate::source::Source;

const ENTRY_SIZE: u64 = 40;
const ARCH: &[u8] = b"arch";
const TRIPLE: &[u8] = b"triple";
/// Images may share strings, but reading them must not cost more than this many times the blob's size.
const MAX_SHARING: usize = 8;

pub(super) struct Offload;

impl Container for Offload {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        bytes.starts_with(MAGIC)
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        let source = match Inflated::of(source.bytes(), &source)? {
            Some(inflated) => inflated.source(source),
            None => source,
        };
        let (batch, error) = batch(source);
        Ok(batches((!batch.entries.is_empty()).then_some(Ok(batch)).into_iter().chain(error.map(Err))))
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let Some(inflated) = Inflated::of(old, &source)? else {
            let edits = ask(old, source, rewriter)?;
            return (!edits.is_empty()).then(|| edit(old, edits).map(|new| rewriter.set_aside(new))).transpose();
        };
        let source = inflated.source(source);
        let plain = source.bytes();
        let edits = ask(plain, source.clone(), rewriter)?;
        if edits.is_empty() {
            return Ok(None);
        }
        let blobs = blobs(plain).collect::<Result<Vec<_>>>()?;
        let new = lay_out(plain, &blobs, edits, |number, blob| inflated.store(old, number, blob))?;
        Ok(Some(rewriter.set_aside(new)))
    }
}

/// What is to become of the images of a run that is not compressed.
fn ask<'a>(run: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Edits<'a>> {
    let (mut batch, error) = batch(source);
    error.map_or(Ok(()), Err)?;
    rewriter.edit(&mut batch, run)
}

type Strings<'a> = Vec<(&'a [u8], &'a [u8])>;

struct Image<'a> {
    /// The image kind, the offload kind and the flags.
    kinds: [u8; 8],
    strings: Strings<'a>,
    /// Where the payload lies in the run.
    range: Range<usize>,
}

impl Image<'_> {
    fn text(&self, key: &[u8]) -> Option<&str> {
        str::from_utf8(self.strings.iter().find(|string| string.0 == key)?.1).ok()
    }

    /// Without an `arch`, a triple such as `amdgpu9.42-amd-amdhsa` names the processor.
    fn target(&self) -> Option<TargetId> {
        match self.text(ARCH).filter(|arch| !arch.is_empty()) {
            Some(arch) => arch.parse().ok(),
            None => {
                // The triple has three parts or four.
                let triple = self.text(TRIPLE)?;
                [format!("{triple}--"), format!("{triple}-")].iter().find_map(|text| text.parse().ok())
            }
        }
    }

    fn with<'a>(&self, payload: Rope<'a>, target: Option<&TargetId>) -> NewImage<'a> {
        let mut strings: Vec<_> = self.strings.iter().map(|(key, value)| (key.to_vec(), value.to_vec())).collect();
        if let Some(target) = target {
            let mut set = |key: &[u8], value: String| match strings.iter_mut().find(|string| string.0 == key) {
                Some(old) => old.1 = value.into_bytes(),
                None => strings.push((key.to_vec(), value.into_bytes())),
            };
            set(ARCH, target.to_string());
            if let Some(triple) = self.text(TRIPLE)
                && self.target().is_none_or(|old| old.name() != target.name())
            {
                set(TRIPLE, retarget_triple(triple, target.name()));
            }
        }
        NewImage { kinds: self.kinds, strings, payload }
    }
}

struct NewImage<'a> {
    kinds: [u8; 8],
    strings: Vec<(Vec<u8>, Vec<u8>)>,
    payload: Rope<'a>,
}

struct Blob<'a> {
    version: u32,
    range: Range<usize>,
    images: Vec<Image<'a>>,
    /// Where its header, tables and strings lie in the blob.
    tables: Vec<Range<usize>>,
}

impl<'a> Blob<'a> {
    fn parse(run: &'a [u8], start: usize) -> Result<Self> {
        let Header { version, range, table, count, .. } = Header::parse(run, start)?;
        let bytes = &run[range.clone()];
        let mut allowance = bytes.len().saturating_mul(MAX_SHARING);
        let mut entries = Fields::at(bytes, table, "the entry table");
        let mut images = Vec::new();
        let mut tables = Vec::new();
        tables.push(0..header_size(version) as usize);
        for _ in 0..count {
            let (kinds, strings_at, string_count) = (entries.array()?, entries.u64()?, entries.u64()?);
            let strings = read_strings(bytes, version, (strings_at, string_count), &mut allowance, &mut tables)?;
            let image = span(entries.u64()?, entries.u64()?, bytes.len())?;
            tables.push(entries.position() - ENTRY_SIZE as usize..entries.position());
            images.push(Image { kinds, strings, range: start + image.start..start + image.end });
        }
        disjoint(images.iter().map(|image| image.range.clone()), "images")?;
        Ok(Self { version, range, images, tables })
    }

    /// Whether no image lies among the tables, where writing over it could change them.
    fn has_images_last(&self) -> bool {
        let tables_end = self.range.start + self.tables.iter().map(|table| table.end).max().unwrap_or(0);
        self.images.iter().all(|image| image.range.is_empty() || image.range.start >= tables_end)
    }

    fn expect_no_unknown_data(&self, run: &[u8]) -> Result<()> {
        let start = self.range.start;
        let images = self.images.iter().map(|image| image.range.start - start..image.range.end - start);
        expect_only_padding(&run[self.range.clone()], images.chain(self.tables.clone()), "an OffloadBinary")
    }
}

/// The size of a row of the string table: the offsets of key and value, and from version 2 the value's size.
fn string_row_size(version: u32) -> usize {
    if version == 1 { 16 } else { 24 }
}

/// The keys and values. Where they and their rows lie is added to `places`.
fn read_strings<'a>(
    blob: &'a [u8],
    version: u32,
    (offset, count): (u64, u64),
    allowance: &mut usize,
    places: &mut Vec<Range<usize>>,
) -> Result<Strings<'a>> {
    let terminated = |offset: u64| {
        let text = usize::try_from(offset).ok().and_then(|offset| CStr::from_bytes_until_nul(blob.get(offset..)?).ok());
        text.map(CStr::to_bytes).ok_or_else(|| Error::new(format!("the string at offset {offset:#x} has no end")))
    };
    let mut rows = Fields::at(blob, offset, "the string table");
    let mut strings = Vec::new();
    for _ in 0..count {
        let (key_at, value_at) = (rows.u64()?, rows.u64()?);
        let key = terminated(key_at)?;
        let value = if version == 1 { terminated(value_at)? } else { &blob[span(value_at, rows.u64()?, blob.len())?] };
        let Some(rest) = allowance.checked_sub(string_row_size(version) + key.len() + value.len()) else {
            bail!("its strings overlap more than {MAX_SHARING} times over");
        };
        *allowance = rest;
        strings.push((key, value));
        let value_end = value_at as usize + value.len() + usize::from(version == 1);
        places.push(rows.position() - string_row_size(version)..rows.position());
        places.push(key_at as usize..key_at as usize + key.len() + 1);
        places.push(value_at as usize..value_end);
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
        Some(blob.map_err(|error| in_blob_at(start, error)))
    })
}

/// One batch for the whole run, whose blobs are the targets of one program, and the error that ended it.
fn batch(source: Source<'_>) -> (Batch<'_>, Option<Error>) {
    let mut batch = Batch::new(source.clone(), None);
    let mut error = None;
    let whole = blobs(source.bytes()).map_while(|blob| blob.map_err(|damage| error = Some(damage)).ok());
    for (slot, image) in whole.flat_map(|blob| blob.images).enumerate().filter(|(_, image)| !image.range.is_empty()) {
        batch.push(slot, image.range.clone(), None, image.target());
    }
    (batch, error)
}

/// A run with the edits made.
fn edit<'a>(old: &'a [u8], edits: Edits<'a>) -> Result<Rope<'a>> {
    let blobs = blobs(old).collect::<Result<Vec<_>>>()?;
    let ranges: Vec<_> = blobs.iter().flat_map(|blob| &blob.images).map(|image| image.range.clone()).collect();
    if let Some(run) = in_place(old, &ranges, &edits).filter(|_| blobs.iter().all(Blob::has_images_last)) {
        return Ok(run);
    }
    lay_out(old, &blobs, edits, |number, new| Ok(new.unwrap_or_else(|| old[blobs[number].range.clone()].into())))
}

/// A blob that no edit touches is copied, and an added image gets its own.
///
/// `store` gives the bytes to write for a new blob that is made from the old one of that number, or for the old one.
fn lay_out<'a, 'b>(
    old: &'a [u8],
    blobs: &[Blob<'a>],
    mut edits: Edits<'a>,
    store: impl Fn(usize, Option<Rope<'a>>) -> Result<Rope<'b>>,
) -> Result<Rope<'b>> {
    check_targets(&Vec::from_iter(blobs.iter().flat_map(|blob| &blob.images)), &edits)?;
    let mut run = Rope::new();
    let mut added = Rope::new();
    let mut first_slot = 0;
    for (number, blob) in blobs.iter().enumerate() {
        let mut kept = Vec::new();
        let mut is_changed = false;
        for (slot, image) in (first_slot..).zip(&blob.images) {
            let edit = edits.remove(&slot);
            is_changed |= matches!(edit, Some(Edit::Remove | Edit::Replace(..)));
            let unchanged = || image.with(old[image.range.clone()].into(), None);
            match edit {
                None => kept.push(unchanged()),
                Some(Edit::Remove) => {}
                Some(Edit::Replace(payload, target)) => kept.push(image.with(payload, target.as_ref())),
                Some(Edit::Add(payload, target)) => {
                    kept.push(unchanged());
                    added.append(store(number, Some(write(blob.version, vec![image.with(payload, Some(&target))])))?);
                    added.pad_to(ALIGN);
                }
            }
        }
        first_slot += blob.images.len();
        if !is_changed {
            run.append(store(number, None)?);
        } else {
            blob.expect_no_unknown_data(old)?;
            if !kept.is_empty() {
                run.append(store(number, Some(write(blob.version, kept)))?);
            }
        }
        run.pad_to(ALIGN);
    }
    run.append(added);
    Ok(run)
}

/// Refuses a new label that another image has, unless the run had several for one target anyway, as after `ld -r`.
fn check_targets(images: &[&Image<'_>], edits: &Edits<'_>) -> Result<()> {
    let old: Vec<_> = images.iter().map(|image| image.target()).collect();
    let new = old.iter().enumerate().flat_map(|(slot, old)| match edits.get(&slot) {
        None | Some(Edit::Replace(_, None)) => [old.as_ref(), None],
        Some(Edit::Remove) => [None, None],
        Some(Edit::Replace(_, Some(target))) => [Some(target), None],
        Some(Edit::Add(_, target)) => [old.as_ref(), Some(target)],
    });
    match repeated(new.flatten()).next() {
        Some(target) if repeated(old.iter().flatten()).next().is_none() => bail!("two images would be for {target}"),
        _ => Ok(()),
    }
}

/// A blob in LLVM's order: header, entries, string tables, strings, payloads.
fn write(version: u32, images: Vec<NewImage<'_>>) -> Rope<'_> {
    let count = images.len() as u64;
    let rows_at = header_size(version) + count * ENTRY_SIZE;
    let text_at =
        rows_at + images.iter().map(|image| image.strings.len() * string_row_size(version)).sum::<usize>() as u64;
    let (mut rows, mut text, mut first_rows) = (Vec::new(), Vec::new(), Vec::new());
    for image in &images {
        first_rows.push(rows_at + rows.len() as u64);
        for (key, value) in &image.strings {
            let key_at = text_at + text.len() as u64;
            let row = words([key_at, key_at + key.len() as u64 + 1, value.len() as u64]);
            rows.extend(row.take(string_row_size(version)));
            text.extend([key, &[0][..], value, &[0]].concat());
        }
    }

    let mut blob = Rope::new();
    blob.push_zeros(rows_at);
    blob.append([rows, text].concat().into());
    let mut entries = Vec::new();
    for (image, first_row) in images.into_iter().zip(first_rows) {
        blob.pad_to(ALIGN);
        entries.extend(image.kinds);
        entries.extend(words([first_row, image.strings.len() as u64, blob.len(), image.payload.len()]));
        blob.append(image.payload);
    }
    blob.pad_to(ALIGN);
    let mut front = [MAGIC, &version.to_le_bytes()].concat();
    front.extend(words([blob.len(), header_size(version), if version == 1 { ENTRY_SIZE } else { count }]));
    front.resize(header_size(version) as usize, 0);
    front.extend(entries);
    blob.overwrite(0, front.into());
    blob
}
