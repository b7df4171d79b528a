//! The records of bundles and archives, and containers within containers.

use std::ops::Range;

use hsaco_container::{Compression, Method};
use memchr::memmem;

use super::damage::Damage::*;
use super::damage::Outcome;
use super::elf;
use super::fields::{Shape, Survey, shapes};
use crate::rng::Rng;
use crate::stored;

pub(crate) const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
pub(super) const KPACK_MAGIC: &[u8] = b"KPAK";
/// An archive's member, the section of that, and a bundle in it.
const MOST_DEPTH: u32 = 2;

shapes! {
    BUNDLE "bundle": "the number of entries" 8 Counts;
    BUNDLE_ROW "bundle entry": "the offset" 8 Offsets, "the size" 8 Lengths, "the length of the id" 8 Lengths;
    BUNDLE_ID "bundle id": "the processor's last digit" 1 DisagreeingCopies;
    CCOB_V1 "compressed bundle": "the version" 2 Types, "the method" 2 Types, "the decompressed size" 4 Lengths,
        "the hash" 8 DisagreeingCopies;
    CCOB_V2 "compressed bundle": "the version" 2 Types, "the method" 2 Types, "the total size" 4 Lengths,
        "the decompressed size" 4 Lengths, "the hash" 8 DisagreeingCopies;
    CCOB_V3 "compressed bundle": "the version" 2 Types, "the method" 2 Types, "the total size" 8 Lengths,
        "the decompressed size" 8 Lengths, "the hash" 8 DisagreeingCopies;
    OFFLOAD "OffloadBinary": "the version" 4 Types, "the size" 8 Lengths, "the entries' offset" 8 Offsets,
        "the entries' size or number" 8 Counts;
    OFFLOAD_ENTRY "OffloadBinary entry": "the image kind" 2 Types, "the offload kind" 2 Types,
        "the flags" 4 ReservedBits, "the strings' offset" 8 Offsets, "the number of strings" 8 Counts,
        "the image's offset" 8 Offsets, "the image's size" 8 Lengths;
    OFFLOAD_STRING "OffloadBinary string": "the key's offset" 8 Offsets, "the value's offset" 8 Offsets;
    KPACK "kpack header": "the version" 4 Types, "the contents' offset" 8 Offsets, "the padding" 8 ReservedBits;
    MEMBER "archive member": "the name" 16 Values, "the date" 12 Noise, "the user" 6 Noise, "the group" 6 Noise,
        "the mode" 8 Noise, "the size" 10 Lengths, "the end mark" 2 Types;
    ZIP_ENTRY "zip entry": "the versions" 4 Types, "the flags" 2 Values, "the method" 2 Types, "the time" 4 Noise,
        "the CRC" 4 DisagreeingCopies, "the compressed size" 4 Lengths, "the size" 4 Lengths,
        "the name's length" 2 Lengths, "the extra field's length" 2 Lengths, "the comment's length" 2 Lengths,
        "the disk" 2 Offsets, "the attributes" 6 Values, "the offset" 4 Offsets;
    ZIP_END "zip directory": "the disks" 4 Offsets, "the entries on this disk" 2 Counts, "the entries" 2 Counts,
        "the size" 4 Lengths, "the offset" 4 Offsets, "the comment's length" 2 Lengths;
    COFF "COFF header": "the machine" 2 Types, "the number of sections" 2 Counts, "the time" 4 Noise,
        "the symbols' offset" 4 Offsets, "the number of symbols" 4 Counts, "the optional header's size" 2 Lengths,
        "the flags" 2 Values;
    COFF_SECTION "COFF section": "the name" 8 Values, "the size in memory" 4 Lengths, "the address" 4 Offsets,
        "the size" 4 Lengths, "the offset" 4 Offsets, "the relocations and lines" 8 Noise, "their numbers" 4 Counts,
        "the flags" 4 Values;
}

/// Finds the records of a file, and of the files within it.
pub(super) fn survey_file(file: &[u8]) -> Survey<'_> {
    let mut found = Survey::new(file);
    survey(&mut found, 0..file.len(), 0);
    found
}

/// Notes the records of whatever lies in a range of the file.
fn survey(survey: &mut Survey, range: Range<usize>, depth: u32) -> Option<()> {
    let (bytes, start) = (survey.file.get(range.clone()).filter(|_| depth <= MOST_DEPTH)?, range.start);
    let mut each = |magic: &[u8], read: fn(&mut Survey, usize) -> Option<usize>| {
        for offset in memmem::find_iter(bytes, magic) {
            read(survey, start + offset);
        }
    };
    match bytes {
        [0x7f, b'E', b'L', b'F', ..] => {
            return elf::survey(survey, range, |survey, inner| self::survey(survey, inner, depth + 1));
        }
        [0x10, 0xff, 0x10, 0xad, ..] => each(&bytes[..4], offload),
        [b'P', b'K', 3, 4, ..] => {
            each(b"PK\x01\x02", |survey, start| survey.add(&ZIP_ENTRY, start + 4));
            each(b"PK\x05\x06", |survey, start| survey.add(&ZIP_END, start + 4));
        }
        [b'M', b'Z', ..] if depth == 0 => {
            let signature = survey.number(0x3c, 4)? as usize;
            coff(survey, signature.checked_add(4)?)?;
        }
        [0x64, 0x86, ..] if depth == 0 => coff(survey, 0)?,
        _ if bytes.starts_with(BUNDLE_MAGIC) || bytes.starts_with(b"CCOB") => {
            each(BUNDLE_MAGIC, bundle);
            each(b"CCOB", compressed);
        }
        _ if bytes.starts_with(KPACK_MAGIC) => drop(survey.add(&KPACK, start + KPACK_MAGIC.len())),
        _ if bytes.starts_with(ARCHIVE_MAGIC) => archive(survey, range, depth)?,
        _ => {}
    }
    Some(())
}

/// Where the 64-bit number at `field` leads from `start`.
fn follow(survey: &Survey, start: usize, field: usize) -> Option<usize> {
    start.checked_add(usize::try_from(survey.number(field, 8)?).ok()?)
}

fn bundle(survey: &mut Survey, start: usize) -> Option<usize> {
    let mut row = survey.add(&BUNDLE, start + BUNDLE_MAGIC.len())?;
    for _ in 0..survey.number(row - 8, 8)? {
        let id = survey.add(&BUNDLE_ROW, row)?;
        let (payload, next) = (follow(survey, start, row)?, follow(survey, id, row + 16)?);
        survey.mark(id, "a bundle id");
        survey.mark(payload, "an entry of a bundle");
        let processor = survey.file.get(id..next)?.split(|&byte| byte == b':').next()?;
        if processor.last().is_some_and(u8::is_ascii_hexdigit) {
            survey.add(&BUNDLE_ID, id + processor.len() - 1);
        }
        row = next;
    }
    Some(row)
}

fn compressed(survey: &mut Survey, start: usize) -> Option<usize> {
    let shape = match survey.number(start + 4, 2)? {
        1 => &CCOB_V1,
        2 => &CCOB_V2,
        _ => &CCOB_V3,
    };
    survey.add(shape, start + 4).inspect(|&stream| survey.mark(stream, "the compressed stream"))
}

fn offload(survey: &mut Survey, start: usize) -> Option<usize> {
    survey.add(&OFFLOAD, start + 4)?;
    let entry = follow(survey, start, start + 16)?;
    survey.add(&OFFLOAD_ENTRY, entry)?;
    survey.add(&OFFLOAD_STRING, follow(survey, start, entry + 8)?)
}

fn archive(survey: &mut Survey, range: Range<usize>, depth: u32) -> Option<()> {
    let mut header = range.start + ARCHIVE_MAGIC.len();
    while header < range.end {
        let data = survey.add(&MEMBER, header)?;
        let size: usize = str::from_utf8(&survey.file[header + 48..][..10]).ok()?.trim().parse().ok()?;
        let end = data.checked_add(size)?;
        survey.mark(data, "an archive's member");
        self::survey(survey, data..end, depth + 1);
        header = end.checked_add(size % 2)?;
    }
    Some(())
}

fn coff(survey: &mut Survey, header: usize) -> Option<()> {
    let mut section = survey.add(&COFF, header)? + survey.number(header + 16, 2)? as usize;
    for _ in 0..survey.number(header + 2, 2)? {
        let (size, data) = (survey.number(section + 16, 4)? as usize, survey.number(section + 20, 4)? as usize);
        self::survey(survey, data..data.checked_add(size)?, MOST_DEPTH);
        section = survey.add(&COFF_SECTION, section)?;
    }
    Some(())
}

const DEPTHS: [usize; 4] = [2, 3, hsaco::limits::MAX_CONTAINER_DEPTH + 1, 40];
/// Each depth, for three kinds of container.
pub(super) const NESTINGS: usize = 3 * DEPTHS.len();

pub(super) fn nest(bytes: &[u8], rng: &mut Rng) -> Outcome {
    let container = rng.index(NESTINGS / DEPTHS.len())?;
    nest_in_turn(bytes, container * DEPTHS.len() + rng.index(DEPTHS.len())?)
}

/// Wraps a file in one container after another.
pub(super) fn nest_in_turn(bytes: &[u8], variant: usize) -> Outcome {
    fn plain(inner: &[u8]) -> Option<Vec<u8>> {
        Some(hsaco_container::plain_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx900", inner)], 8))
    }
    fn compressed(inner: &[u8]) -> Option<Vec<u8>> {
        stored::compress(&plain(inner)?, Compression { version: 2, method: Method::Zstd })
    }
    fn archive(inner: &[u8]) -> Option<Vec<u8>> {
        let header = format!("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", "inner/", 0, 0, 0, 644, inner.len());
        Some([ARCHIVE_MAGIC, header.as_bytes(), inner, &b"\n"[..inner.len() % 2]].concat())
    }
    type Wrap = fn(&[u8]) -> Option<Vec<u8>>;
    let wraps = [("bundles", plain as Wrap), ("compressed bundles", compressed), ("archives", archive)];
    let (what, wrap) = wraps[variant / DEPTHS.len()];
    let depth = DEPTHS[variant % DEPTHS.len()];
    Some(((0..depth).try_fold(bytes.to_vec(), |inner, _| wrap(&inner))?, format!("lies within {depth} {what}")))
}
