//! Putting a zip file together from its old records, so that all that an edit does not concern keeps its bytes.
//!
//! A zip file is a run of members, each a local header and its data, then a central directory with a second header for
//! each, and an end record that says where the directory is. A size or an offset that is too large for its 32-bit field
//! stands in the header's zip64 field. The reference is PKWARE's APPNOTE.TXT, 4.3 and 4.5.3.

use std::ops::Range;

use hsaco_elf::Rope;

use crate::error::{Error, Result, bail};
use crate::fields::{Fields, words};

/// In a 32-bit field, this refers to the zip64 field.
const ESCAPE: u64 = u32::MAX as u64;
const ZIP64_FIELD: u16 = 1;
const ZIP64_VERSION: u8 = 45;
/// The flag that says that checksum and sizes follow the data, and are not in the local header.
const HAS_DATA_DESCRIPTOR: u8 = 1 << 3;

/// A member of the old file, and what becomes of it.
pub(super) struct Member {
    pub(super) local_header: usize,
    pub(super) central_header: usize,
    pub(super) data: Range<usize>,
    pub(super) summary: Summary,
    pub(super) fate: Fate,
}

pub(super) enum Fate {
    Kept,
    Removed,
    /// With its data, compressed by the old method.
    Replaced(Rope<'static>, Summary),
}

/// What both headers say of a member's data.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    pub(super) crc: u32,
    pub(super) size: u64,
    pub(super) stored_size: u64,
}

/// The offsets of the fields in a header. The name, the extra fields and a comment follow at `size`.
struct Shape {
    size: usize,
    /// The fields from here to the lengths of name and extra fields are alike in both headers.
    version_needed: usize,
}

const LOCAL: Shape = Shape { size: 30, version_needed: 4 };
const CENTRAL: Shape = Shape { size: 46, version_needed: 6 };
// From `version_needed` on.
const FLAGS: usize = 2;
const CRC: usize = 10;
const STORED_SIZE: usize = 14;
const SIZE: usize = 18;
const NAME_LENGTH: usize = 22;
const EXTRA_LENGTH: usize = 24;
// Only in the central header.
const LOCAL_HEADER_OFFSET: usize = 36;

/// The new file. `members` are in the order of the directory, which starts at `directory`.
pub(super) fn assemble<'a>(old: &'a [u8], members: &[Member], directory: usize, comment: &[u8]) -> Result<Rope<'a>> {
    let mut in_file_order: Vec<_> = members.iter().enumerate().collect();
    in_file_order.sort_by_key(|(_, member)| member.local_header);
    let ends = in_file_order.iter().skip(1).map(|(_, next)| next.local_header).chain([directory]);
    let mut file = Rope::from(&old[..in_file_order.first().map_or(0, |(_, first)| first.local_header)]);
    let mut offsets = vec![0; members.len()];
    for (&(index, member), end) in in_file_order.iter().zip(ends) {
        if member.data.end > end || end > old.len() {
            bail!("the zip file's members overlap at offset {end:#x}");
        }
        offsets[index] = file.len();
        match &member.fate {
            Fate::Kept => file.append(old[member.local_header..end].into()),
            Fate::Removed => {}
            Fate::Replaced(data, summary) => {
                let mut header = Header::parse(old, member.local_header, LOCAL)?;
                header.clear_data_descriptor();
                file.append(header.finish(*summary, None)?.into());
                file.append(data.clone());
            }
        }
    }

    let (mut headers, mut count) = (Vec::new(), 0);
    for (member, offset) in members.iter().zip(offsets) {
        let mut header = Header::parse(old, member.central_header, CENTRAL)?;
        let summary = match member.fate {
            Fate::Kept => member.summary,
            Fate::Removed => continue,
            Fate::Replaced(_, summary) => {
                header.clear_data_descriptor();
                summary
            }
        };
        headers.extend(header.finish(summary, Some(offset))?);
        count += 1;
    }
    let end = end_records(count, headers.len() as u64, file.len(), comment);
    file.append([headers, end].concat().into());
    Ok(file)
}

/// A local or a central header.
struct Header<'a> {
    shape: Shape,
    fixed: Vec<u8>,
    name: &'a [u8],
    extra: &'a [u8],
    comment: &'a [u8],
}

impl<'a> Header<'a> {
    fn parse(file: &'a [u8], start: usize, shape: Shape) -> Result<Self> {
        let mut fields = Fields::at(file, start as u64, "a member's header");
        let fixed = fields.bytes(shape.size as u64)?;
        let mut lengths = Fields::at(fixed, (shape.version_needed + NAME_LENGTH) as u64, "a member's header");
        let (name, extra) = (fields.bytes(lengths.u16()?.into())?, fields.bytes(lengths.u16()?.into())?);
        // A local header ends before the length of a comment.
        let comment = fields.bytes(lengths.u16().unwrap_or(0).into())?;
        Ok(Self { shape, fixed: fixed.to_vec(), name, extra, comment })
    }

    fn set(&mut self, field: usize, bytes: &[u8]) {
        self.fixed[self.shape.version_needed + field..][..bytes.len()].copy_from_slice(bytes);
    }

    fn clear_data_descriptor(&mut self) {
        self.fixed[self.shape.version_needed + FLAGS] &= !HAS_DATA_DESCRIPTOR;
    }

    /// The header with these values. Only a central one has an offset.
    fn finish(mut self, summary: Summary, offset: Option<u64>) -> Result<Vec<u8>> {
        self.set(CRC, &summary.crc.to_le_bytes());
        // A local header has both sizes in its zip64 field, or neither.
        let is_large = summary.size.max(summary.stored_size) >= ESCAPE;
        let sizes = [(SIZE, summary.size, is_large), (STORED_SIZE, summary.stored_size, is_large)];
        let mut wide = Vec::new();
        for (field, value, is_wide) in sizes.into_iter().chain(offset.map(|it| (LOCAL_HEADER_OFFSET, it, it >= ESCAPE)))
        {
            self.set(field, &(if is_wide { ESCAPE } else { value } as u32).to_le_bytes());
            wide.extend(is_wide.then(|| value.to_le_bytes()).into_iter().flatten());
        }
        let mut extra = Vec::new();
        if !wide.is_empty() {
            extra = [&ZIP64_FIELD.to_le_bytes()[..], &(wide.len() as u16).to_le_bytes(), &wide].concat();
            self.set(0, &[self.fixed[self.shape.version_needed].max(ZIP64_VERSION)]);
        }
        extra.extend(without_zip64(self.extra));
        let length = u16::try_from(extra.len()).map_err(|_| Error::new("a member has no room for a zip64 field"))?;
        self.set(EXTRA_LENGTH, &length.to_le_bytes());
        Ok([&self.fixed, self.name, &extra, self.comment].concat())
    }
}

/// Extra fields are each a tag, a length and data. What follows the last whole one stays: some writers pad here.
fn without_zip64(extra: &[u8]) -> Vec<u8> {
    let mut fields = Fields::at(extra, 0, "the extra fields");
    let mut next = || -> Result<_> {
        let (start, tag, length) = (fields.position(), fields.u16()?, fields.u16()?);
        fields.bytes(length.into()).map(|_| (tag, start..fields.position()))
    };
    match std::iter::from_fn(|| next().ok()).find(|(tag, _)| *tag == ZIP64_FIELD) {
        Some((_, field)) => [&extra[..field.start], &extra[field.end..]].concat(),
        None => extra.to_vec(),
    }
}

/// What follows a directory of `count` headers and `size` bytes at `start`.
fn end_records(count: u64, size: u64, start: u64, comment: &[u8]) -> Vec<u8> {
    const FIRST_DISK: [u8; 4] = [0; 4];
    let mut out = Vec::new();
    if count >= u16::MAX.into() || size.max(start) >= ESCAPE {
        let record = [[ZIP64_VERSION, 0, ZIP64_VERSION, 0], FIRST_DISK, FIRST_DISK].concat();
        let record: Vec<_> = record.into_iter().chain(words([count, count, size, start])).collect();
        out.extend([&b"PK\x06\x06"[..], &(record.len() as u64).to_le_bytes(), &record].concat());
        let disk_count = 1_u32.to_le_bytes();
        out.extend([&b"PK\x06\x07"[..], &FIRST_DISK, &(start + size).to_le_bytes(), &disk_count].concat());
    }
    let count = u16::try_from(count).unwrap_or(u16::MAX).to_le_bytes();
    let [size, start] = [size, start].map(|value| (value.min(ESCAPE) as u32).to_le_bytes());
    let comment_length = (comment.len() as u16).to_le_bytes();
    out.extend([&b"PK\x05\x06"[..], &FIRST_DISK, &count, &count, &size, &start, &comment_length, comment].concat());
    out
}
