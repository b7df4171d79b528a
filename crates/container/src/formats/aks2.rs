//! AOTriton's kernel archives (`.aks2`): a header, and then a directory and the objects as one xz stream.
//!
//! The header has the decompressed size, the number of rows and the size of the directory. A row has the LDS and the
//! work-items of a launch, the object's offset behind the directory, its size, and the length of the name that follows.

use std::ops::Range;

use hsaco_elf::Rope;

use crate::batch::{Batch, StatedLaunch};
use crate::codec::Effort;
use crate::container::{Container, Items, batches, items_or_error, later, one};
use crate::edits::Edit;
use crate::error::{Error, Result, bail};
use crate::fields::{Fields, disjoint, expect_only_padding, span};
use crate::options::Options;
use crate::rank::Rank;
use crate::rewriter::Rewriter;
use crate::source::Source;
use crate::stream::{Codec, Unpacker};

pub(super) const MAGIC: &[u8] = b"AKS2";
const HEADER_SIZE: usize = 16;
/// Real archives have a few hundred.
const MAX_ROWS: u32 = 1 << 16;

pub(super) struct Aks2;

impl Container for Aks2 {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        bytes.starts_with(MAGIC)
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        let read = |source| {
            let mut archive = Archive::open(source)?;
            let rows = std::mem::take(&mut archive.rows);
            Ok(batches(rows.into_iter().filter_map(move |row| archive.batch(&row))))
        };
        Ok(one(later(source.ranked(Rank::Unpacked), move |source| items_or_error(read(source)))))
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let archive = Archive::open(source.ranked(Rank::Unpacked))?;
        let mut kept = Vec::new();
        let mut is_changed = false;
        for row in &archive.rows {
            let object = &archive.plain.bytes()[row.range.clone()];
            let edit = match archive.batch(row).transpose()? {
                Some(mut batch) => rewriter.edit(&mut batch, object)?.remove(&0),
                None => None,
            };
            is_changed |= edit.is_some();
            match edit {
                None => kept.push((row, Rope::from(object))),
                Some(Edit::Replace(new, None)) => kept.push((row, new)),
                Some(Edit::Remove) => {}
                Some(Edit::Replace(..) | Edit::Add(..)) => bail!(
                    "AOTriton asks for each object by a name with a GPU from its own list, so none can get another \
                     target: build AOTriton for that GPU"
                ),
            }
        }
        if !is_changed {
            return Ok(None);
        }
        archive.expect_only_rows()?;
        if kept.iter().all(|(_, object)| object.is_empty()) {
            return Ok(Some(Rope::new()));
        }
        assemble(kept, old).map(Some)
    }
}

struct Row {
    launch: StatedLaunch,
    /// With the zero at its end.
    name: Vec<u8>,
    /// In the decompressed bytes. It is empty for a kernel that did not compile.
    range: Range<usize>,
}

struct Archive<'a> {
    plain: Source<'a>,
    rows: Vec<Row>,
    /// Where the last row ends.
    rows_end: usize,
}

impl<'a> Archive<'a> {
    fn open(source: Source<'a>) -> Result<Self> {
        let mut header = Fields::at(source.bytes(), MAGIC.len() as u64, "the header of the AOTriton archive");
        let raw_size = u64::from(header.u32()?);
        let count = header.u32()?;
        let directory_size = u64::from(header.u32()?);
        if count > MAX_ROWS {
            bail!("the AOTriton archive has {count} kernels, above the limit of {MAX_ROWS}");
        }
        source.check_room(raw_size)?;
        let stream = source.slice(HEADER_SIZE..source.range.len());
        let mut bytes = Vec::new();
        // Asking for one byte more reaches the checksum, and shows a stream that is too long.
        Unpacker::new(Codec::Xz, &stream)?.read_up_to(raw_size + 1, &mut bytes)?;
        if bytes.len() as u64 != raw_size {
            bail!("the xz stream does not hold the {raw_size} bytes that the header claims");
        }

        let directory = span(0, directory_size, bytes.len()).map_err(|error| error.at("the directory"))?;
        let mut fields = Fields::at(&bytes[directory], 0, "the directory of the AOTriton archive");
        let mut rows = Vec::new();
        for slot in 0..count {
            let launch = StatedLaunch { dynamic_lds: fields.u32()?, workgroup_size: fields.u32()? };
            let offset = directory_size + u64::from(fields.u32()?);
            let range = span(offset, fields.u32()?.into(), bytes.len());
            let range = range.map_err(|error| error.at(format_args!("row {slot}")))?;
            let name_size = fields.u32()?;
            rows.push(Row { launch, name: fields.bytes(name_size.into())?.into(), range });
        }
        disjoint(rows.iter().map(|row| row.range.clone()), "the objects of the AOTriton archive")?;
        let rows_end = fields.position();
        let stored_size = source.range.len() as u64;
        let mut archive = Self { plain: source.unpacked_to(bytes, stored_size), rows, rows_end };
        archive.plain.among_other_data |= archive.expect_only_rows().is_err();
        Ok(archive)
    }

    fn expect_only_rows(&self) -> Result<()> {
        let parts = self.rows.iter().map(|row| row.range.clone()).chain(Some(0..self.rows_end));
        expect_only_padding(self.plain.bytes(), parts, "the AOTriton archive")
    }

    fn batch(&self, row: &Row) -> Option<Result<Batch<'a>>> {
        if row.range.is_empty() {
            return None;
        }
        let name = String::from_utf8_lossy(&row.name);
        Some(self.plain.slice(row.range.clone()).named(name.trim_end_matches('\0')).map(|object| {
            let mut batch = Batch::single(object, None, None);
            batch.entries[0].launch = Some(row.launch);
            batch
        }))
    }
}

fn assemble<'a>(rows: Vec<(&Row, Rope<'_>)>, old: &[u8]) -> Result<Rope<'a>> {
    let field = |value: u64| {
        let too_large = |_| Error::new("the AOTriton archive would outgrow the 4 GiB that its fields can state");
        u32::try_from(value).map(u32::to_le_bytes).map_err(too_large)
    };
    let count = rows.len() as u64;
    let mut directory = Vec::new();
    let mut objects = Rope::new();
    for (row, object) in rows {
        let StatedLaunch { dynamic_lds, workgroup_size } = row.launch;
        for value in [dynamic_lds.into(), workgroup_size.into(), objects.len(), object.len(), row.name.len() as u64] {
            directory.extend(field(value)?);
        }
        directory.extend(&row.name);
        objects.append(object);
    }
    let directory_size = directory.len() as u64;
    let mut plain = Rope::from(directory);
    plain.append(objects);
    let stream = Codec::Xz.compress(&plain, &old[HEADER_SIZE..], Effort::Usual)?;
    Ok([MAGIC, &field(plain.len())?, &field(count)?, &field(directory_size)?, &stream].concat().into())
}
