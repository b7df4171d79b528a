//! Plain offload bundles: a table of ids, offsets and sizes, then the payloads.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use hsaco_elf::Rope;
use hsaco_target::TargetId;

use crate::batch::{Batch, BundleInfo};
use crate::codec::Compression;
use crate::edits::{Edit, Edits, in_place};
use crate::error::{Result, bail};
use crate::fields::{Fields, disjoint, expect_only_padding, repeated, span, words};
use crate::id;

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// What clang aligns payloads and bundles to.
pub(crate) const ALIGN: u64 = 4096;
/// The largest entry table that works: HIP hands comgr no more of a bundle than this.
pub const MAX_TABLE_SIZE: u64 = 4096;
/// The largest entry table that is read, so that a few compressed bytes cannot unfold into millions of rows.
pub(crate) const MAX_READ_TABLE_SIZE: usize = 64 << 10;
/// The offset, size and id length of a row.
const ROW_FIELDS: usize = 3 * 8;

pub(crate) struct Row<'a> {
    pub(crate) id: &'a [u8],
    pub(crate) range: Range<usize>,
}

pub(crate) struct Table<'a> {
    pub(crate) rows: Vec<Row<'a>>,
    pub(crate) size: usize,
    /// The first offset of an empty row that is 0 or lies past the end.
    stray_offset: Option<u64>,
}

impl<'a> Table<'a> {
    /// Reads the table from the first bytes of a bundle that can be at most `length` long.
    pub(crate) fn parse(front: &'a [u8], length: usize) -> Result<Self> {
        if !front.starts_with(MAGIC) {
            bail!("it does not start with __CLANG_OFFLOAD_BUNDLE__");
        }
        let what = if length > MAX_READ_TABLE_SIZE { "the entry table (limit: 64 KiB)" } else { "the entry table" };
        let mut fields = Fields::at(&front[..front.len().min(MAX_READ_TABLE_SIZE)], MAGIC.len() as u64, what);
        let mut rows = Vec::new();
        let mut stray_offset = None;
        for slot in 0..fields.u64()? {
            let (offset, size, id_size) = (fields.u64()?, fields.u64()?, fields.u64()?);
            let id = fields.bytes(id_size)?;
            if size == 0 && !(1..=length as u64).contains(&offset) {
                stray_offset.get_or_insert(offset);
            }
            // An empty row's offset means nothing, and may lie past the end.
            let range = span(if size == 0 { 0 } else { offset }, size, length);
            rows.push(Row { id, range: range.map_err(|error| error.at(format_args!("row {slot}")))? });
        }
        let size = fields.position();
        disjoint(rows.iter().map(|row| row.range.clone()).chain(std::iter::once(0..size)), "entries")?;
        Ok(Self { rows, size, stray_offset })
    }

    /// Fills the batch that has the bundle's bytes.
    pub(crate) fn batch<'b>(&self, mut batch: Batch<'b>, compression: Option<Compression>) -> Batch<'b> {
        let short_row = self.rows.iter().find(|row| id::is_too_short(row.id));
        batch.bundle = Some(BundleInfo {
            ordinal: 0,
            offset: batch.source.range.start as u64,
            table_size: self.size as u64,
            compression,
            size_before_padding: None,
            stray_offset: self.stray_offset,
            short_id: short_row.map(|row| String::from_utf8_lossy(row.id).into_owned()),
        });
        batch.has_incomplete_id = self.rows.iter().any(|row| id::completed(row.id).is_some());
        for (slot, row) in self.rows.iter().enumerate() {
            batch.push_labelled(slot, row.range.clone(), row.id);
        }
        batch
    }

    /// What the payloads are aligned to.
    fn alignment(&self) -> u64 {
        const ELF_ALIGN: u64 = 8;
        let offsets = self.rows.iter().fold(ALIGN, |bits, row| bits | row.range.start as u64);
        ELF_ALIGN.max(1 << offsets.trailing_zeros())
    }

    /// Fails if laying the bundle out anew would lose bytes.
    fn expect_only_padding(&self, bundle: &[u8]) -> Result<()> {
        let used = self.rows.iter().map(|row| row.range.clone()).chain(std::iter::once(0..self.size));
        expect_only_padding(bundle, used, "the bundle")
    }

    /// The length of the bundle, which no field states.
    pub(crate) fn extent(&self) -> usize {
        self.rows.iter().map(|row| row.range.end).fold(self.size, usize::max)
    }
}

/// Whether most of the magic is there. Such a file is a damaged bundle, and not other data with objects in it.
pub(crate) fn has_most_of_magic(bytes: &[u8]) -> bool {
    const ENOUGH: usize = 16;
    bytes.iter().zip(MAGIC).filter(|(found, wanted)| found == wanted).count() >= ENOUGH
}

fn table_size<'a>(ids: impl Iterator<Item = &'a [u8]>) -> u64 {
    (MAGIC.len() + 8 + ids.map(|id| ROW_FIELDS + id.len()).sum::<usize>()) as u64
}

/// Refuses a table that HIP could not use. Faults that the `old` table had already are let through.
fn check(rows: &[(Vec<u8>, Rope<'_>)], old: &[Row<'_>]) -> Result<()> {
    let size = table_size(rows.iter().map(|(id, _)| id.as_slice()));
    if size > MAX_TABLE_SIZE.max(table_size(old.iter().map(|row| row.id))) {
        bail!("the entry table would take {size} bytes, and HIP reads only {MAX_TABLE_SIZE}: use fewer targets");
    }
    let tolerated = repeated(old.iter().map(|row| row.id)).collect::<HashSet<_>>();
    if let Some(id) = repeated(rows.iter().map(|(id, _)| id.as_slice())).find(|id| !tolerated.contains(id)) {
        bail!("two entries would have the id {}", String::from_utf8_lossy(id));
    }
    Ok(())
}

fn write<'a>(rows: Vec<(Vec<u8>, Rope<'a>)>, align: u64) -> Rope<'a> {
    let mut table = [MAGIC, &(rows.len() as u64).to_le_bytes()].concat();
    let mut bundle = Rope::new();
    bundle.push_zeros(table_size(rows.iter().map(|(id, _)| id.as_slice())));
    for (id, payload) in rows {
        bundle.pad_to(align);
        table.extend(words([bundle.len(), payload.len(), id.len() as u64]));
        table.extend(id);
        bundle.append(payload);
    }
    bundle.overwrite(0, table.into());
    bundle
}

/// What an edit does to ids whose triple lacks a part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ids {
    Keep,
    /// For a bundle that is going to be compressed: see [`id::completed`].
    Complete,
}

/// A bundle with the edits made. Rows keep their order, and payloads their alignment.
pub(crate) fn edit<'a>(old: &'a [u8], mut edits: Edits<'a>, ids: Ids) -> Result<Rope<'a>> {
    let table = Table::parse(old, old.len())?;
    let ranges: Vec<_> = table.rows.iter().map(|row| row.range.clone()).collect();
    let completes_ids = ids == Ids::Complete && table.rows.iter().any(|row| id::completed(row.id).is_some());
    if !completes_ids && let Some(bundle) = in_place(old, &ranges, &edits) {
        return Ok(bundle);
    }
    table.expect_only_padding(old)?;
    let mut rows = Vec::new();
    let mut added = Vec::new();
    for (slot, row) in table.rows.iter().enumerate() {
        let kept = || (row.id.to_vec(), Rope::from(&old[row.range.clone()]));
        match edits.remove(&slot) {
            None => rows.push(kept()),
            Some(Edit::Remove) => {}
            Some(Edit::Replace(payload, None)) => rows.push((row.id.to_vec(), payload)),
            Some(Edit::Replace(payload, Some(target))) => rows.push((id::relabel(row.id, &target)?, payload)),
            Some(Edit::Add(payload, target)) => {
                rows.push(kept());
                added.push((id::relabel(row.id, &target)?, payload));
            }
        }
    }
    rows.append(&mut added);
    check(&rows, &table.rows)?;
    if completes_ids {
        complete_ids(&mut rows)?;
    }
    Ok(write(rows, table.alignment()))
}

/// A bundle that is laid out anew, in which the rows at these slots have the standard id of a target.
pub(crate) fn renew(old: &[u8], targets: &BTreeMap<usize, TargetId>) -> Result<Vec<u8>> {
    let table = Table::parse(old, old.len())?;
    table.expect_only_padding(old)?;
    let row = |(slot, row): (usize, &Row<'_>)| {
        let id = targets.get(&slot).map_or_else(|| row.id.to_vec(), |target| id::new(target).into_bytes());
        (id, Rope::from(&old[row.range.clone()]))
    };
    let rows: Vec<_> = table.rows.iter().enumerate().map(row).collect();
    check(&rows, &table.rows)?;
    Ok(write(rows, table.alignment()).to_vec())
}

fn complete_ids(rows: &mut [(Vec<u8>, Rope<'_>)]) -> Result<()> {
    let old_ids: HashSet<_> = rows.iter().map(|(id, _)| id.clone()).collect();
    for (id, _) in rows {
        let Some(new) = id::completed(id) else { continue };
        if old_ids.contains(&new) {
            bail!("in a compressed bundle, two entries would have the id {}", String::from_utf8_lossy(&new));
        }
        *id = new;
    }
    Ok(())
}

/// A bundle as clang writes it for HIP: an empty host entry, `hipv4` ids, and payloads aligned to 4096 bytes.
pub(crate) fn for_hip<'a>(objects: &[(TargetId, &'a [u8])]) -> Result<Rope<'a>> {
    let mut rows = vec![(id::HOST.into(), Rope::new())];
    rows.extend(objects.iter().map(|(target, bytes)| (id::new(target).into_bytes(), Rope::from(*bytes))));
    check(&rows, &[])?;
    Ok(write(rows, ALIGN))
}

/// A plain bundle of exactly these ids and payloads, with nothing added and nothing checked.
pub fn plain_bundle(rows: &[(&str, &[u8])], align: u64) -> Vec<u8> {
    write(rows.iter().map(|&(id, bytes)| (id.into(), bytes.into())).collect(), align).to_vec()
}
