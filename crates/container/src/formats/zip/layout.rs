//! Putting a zip file together from its old records, so that all that an edit does not concern keeps its bytes.
//!
//! A zip file is a run of members, each a local header and its data, then a central directory with a second header for
//! each, and an end record that says where the directory is. A size or an offset that is too large for its 32-bit field
//! stands in the header's zip64 field. The reference is PKWARE's APPNOTE.TXT, 4.3 and 4.5.3.

use std::ops::Range;

use hsaco_elf::Rope;

use crate::error::{Error, Result, bail};
use crate::fields::{Fields, words};

const DATA_DESCRIPTOR_MAGIC: &[u8] = b"PK\x07\x08";
const ZIP64_END_MAGIC: &[u8] = b"PK\x06\x06";
const ZIP64_LOCATOR_MAGIC: &[u8] = b"PK\x06\x07";
const END_MAGIC: &[u8] = b"PK\x05\x06";
/// In a 32-bit field, this refers to the zip64 field.
const ESCAPE: u64 = u32::MAX as u64;
const ZIP64_FIELD: u16 = 1;
/// Padding, as Android's zipalign writes it: the alignment, and zeros.
const ALIGNMENT_FIELD: u16 = 0xd935;
/// Padding, as PyTorch writes it.
const FILLER_FIELD: u16 = 0x4246;
/// Padding for the next power of two would not fit among the extra fields.
const LARGEST_ALIGNMENT: u64 = 32 << 10;
const ZIP64_VERSION: u8 = 45;
/// The flag that says that checksum and sizes follow the data, and are not in the local header.
const HAS_DATA_DESCRIPTOR: u8 = 1 << 3;

/// A member of the old file, and what becomes of it.
pub(super) struct Member {
    pub(super) local_header: usize,
    pub(super) central_header: usize,
    pub(super) data: Range<usize>,
    pub(super) is_stored: bool,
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

/// Where the parts of the old file lie.
pub(super) struct Directory {
    /// In the order of their central headers.
    pub(super) members: Vec<Member>,
    pub(super) start: usize,
}

/// What follows the central headers.
pub(super) struct End<'a> {
    comment: &'a [u8],
    /// The bytes after the comment, which are no part of the zip file.
    pub(super) rest: &'a [u8],
}

impl Directory {
    pub(super) fn first_member(&self) -> usize {
        self.members.iter().map(|member| member.local_header).min().unwrap_or(0)
    }

    /// Whether its writer has aligned all stored members, as for a program that maps them.
    fn aligns_all(&self, old: &[u8]) -> bool {
        let is_padded = |it: &Member| Header::parse(old, it.local_header, LOCAL).is_ok_and(|it| !it.extra.is_empty());
        let mut stored = self.members.iter().filter(|member| member.is_stored && !member.data.is_empty());
        stored.clone().all(|member| member.data.start.is_multiple_of(4)) && stored.any(is_padded)
    }

    /// Refuses records that we would not write again, such as a signature of the directory.
    pub(super) fn end<'a>(&self, old: &'a [u8]) -> Result<End<'a>> {
        const ZIP64_END_SIZE: u64 = 44;
        const ZIP64_LOCATOR_SIZE: u64 = 16;
        const FIELDS_BEFORE_COMMENT: u64 = 16;
        let last = self.members.iter().map(|member| member.central_header).max().unwrap_or(self.start);
        let position = last + Header::parse(old, last, CENTRAL)?.length();
        let mut fields = Fields::at(old, position as u64, "the end of the zip file");
        let mut magic = fields.bytes(4)?;
        if magic == ZIP64_END_MAGIC && fields.u64()? == ZIP64_END_SIZE {
            fields.bytes(ZIP64_END_SIZE)?;
            magic = fields.bytes(4)?;
        }
        if magic == ZIP64_LOCATOR_MAGIC {
            fields.bytes(ZIP64_LOCATOR_SIZE)?;
            magic = fields.bytes(4)?;
        }
        if magic != END_MAGIC {
            bail!("the zip file has unknown data after its directory at {position:#x}, which this edit would lose");
        }
        fields.bytes(FIELDS_BEFORE_COMMENT)?;
        let comment_size = fields.u16()?;
        let comment = fields.bytes(comment_size.into())?;
        Ok(End { comment, rest: &old[fields.position()..] })
    }
}

impl Member {
    /// The alignment to keep. In a file that does not align all members, a small one is chance.
    fn alignment(&self, are_all_aligned: bool) -> u64 {
        const LEAST_BY_DESIGN: u64 = 64;
        let found = 1 << (self.data.start as u64 | LARGEST_ALIGNMENT).trailing_zeros();
        let is_meant = self.is_stored && !self.data.is_empty() && (are_all_aligned || found >= LEAST_BY_DESIGN);
        if is_meant { found } else { 1 }
    }

    /// The size of the checksum and sizes that follow the data, in whichever of their four forms `after` starts with.
    fn data_descriptor_size(&self, after: &[u8]) -> usize {
        let Summary { crc, size, stored_size } = self.summary;
        for width in [8, 4] {
            let fields =
                [&crc.to_le_bytes(), &stored_size.to_le_bytes()[..width], &size.to_le_bytes()[..width]].concat();
            for magic in [DATA_DESCRIPTOR_MAGIC, &[]] {
                if after.strip_prefix(magic).is_some_and(|rest| rest.starts_with(&fields)) {
                    return magic.len() + fields.len();
                }
            }
        }
        0
    }
}

/// The new file, with `front` in place of what came before the first member. Data between the members and after the
/// zip file is kept.
pub(super) fn assemble<'a>(front: Rope<'a>, old: &'a [u8], directory: &Directory) -> Result<Rope<'a>> {
    let members = &directory.members;
    let mut in_file_order: Vec<_> = members.iter().enumerate().collect();
    in_file_order.sort_by_key(|(_, member)| member.local_header);
    let ends = in_file_order.iter().skip(1).map(|(_, next)| next.local_header).chain([directory.start]);
    let are_all_aligned = directory.aligns_all(old);
    let mut file = front;
    let mut offsets = vec![0; members.len()];
    for (&(index, member), end) in in_file_order.iter().zip(ends) {
        if member.data.end > end || end > old.len() {
            bail!("the zip file's members overlap at offset {end:#x}");
        }
        offsets[index] = file.len();
        let member_end = member.data.end + member.data_descriptor_size(&old[member.data.end..end]);
        let alignment = member.alignment(are_all_aligned);
        match &member.fate {
            Fate::Kept => {
                file.append(aligned(old[member.local_header..member.data.start].into(), file.len(), alignment)?);
                file.append(old[member.data.start..member_end].into());
            }
            Fate::Removed => {}
            Fate::Replaced(data, summary) => {
                let mut header = Header::parse(old, member.local_header, LOCAL)?;
                header.clear_data_descriptor();
                file.append(aligned(header.finish(*summary, None)?.into(), file.len(), alignment)?);
                file.append(data.clone());
            }
        }
        file.append(old[member_end..end].into());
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
    let end = directory.end(old)?;
    let records = end_records(count, headers.len() as u64, file.len(), end.comment);
    file.append([headers, records].concat().into());
    file.append(end.rest.into());
    Ok(file)
}

/// A local header for this offset, padded so that its data starts at a multiple of `alignment`.
fn aligned(header: Rope<'_>, offset: u64, alignment: u64) -> Result<Rope<'_>> {
    const FIELD_WITHOUT_ZEROS: usize = 6;
    if (offset + header.len()).is_multiple_of(alignment) {
        return Ok(header);
    }
    let header = header.to_vec();
    let mut header = Header::parse(&header, 0, LOCAL)?;
    let others = without_field(&without_field(header.extra, FILLER_FIELD), ALIGNMENT_FIELD);
    let end = offset + (LOCAL.size + header.name.len() + FIELD_WITHOUT_ZEROS + others.len()) as u64;
    let zeros = vec![0; (end.next_multiple_of(alignment) - end) as usize];
    let front = [ALIGNMENT_FIELD, 2 + zeros.len() as u16, alignment as u16].map(u16::to_le_bytes);
    let extra = [front.as_flattened(), &zeros, &others].concat();
    let length = u16::try_from(extra.len()).map_err(|_| Error::new("a member has no room to keep its alignment"))?;
    header.set(EXTRA_LENGTH, &length.to_le_bytes());
    Ok([&header.fixed, header.name, &extra].concat().into())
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

    fn length(&self) -> usize {
        self.fixed.len() + self.name.len() + self.extra.len() + self.comment.len()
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
        extra.extend(without_field(self.extra, ZIP64_FIELD));
        let length = u16::try_from(extra.len()).map_err(|_| Error::new("a member has no room for a zip64 field"))?;
        self.set(EXTRA_LENGTH, &length.to_le_bytes());
        Ok([&self.fixed, self.name, &extra, self.comment].concat())
    }
}

/// Extra fields are each a tag, a length and data. What follows the last whole one stays: some writers pad here.
fn without_field(extra: &[u8], unwanted: u16) -> Vec<u8> {
    let mut fields = Fields::at(extra, 0, "the extra fields");
    let mut next = || -> Result<_> {
        let (start, tag, length) = (fields.position(), fields.u16()?, fields.u16()?);
        fields.bytes(length.into()).map(|_| (tag, start..fields.position()))
    };
    match std::iter::from_fn(|| next().ok()).find(|(tag, _)| *tag == unwanted) {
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
        out.extend([ZIP64_END_MAGIC, &(record.len() as u64).to_le_bytes(), &record].concat());
        let disk_count = 1_u32.to_le_bytes();
        out.extend([ZIP64_LOCATOR_MAGIC, &FIRST_DISK, &(start + size).to_le_bytes(), &disk_count].concat());
    }
    let count = u16::try_from(count).unwrap_or(u16::MAX).to_le_bytes();
    let [size, start] = [size, start].map(|value| (value.min(ESCAPE) as u32).to_le_bytes());
    let comment_length = (comment.len() as u16).to_le_bytes();
    out.extend([END_MAGIC, &FIRST_DISK, &count, &count, &size, &start, &comment_length, comment].concat());
    out
}
