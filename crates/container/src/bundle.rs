//! Plain offload bundles: a table of ids, offsets and sizes, then the payloads.

use std::collections::HashSet;
use std::ops::Range;

use hsaco_elf::Rope;
use hsaco_target::TargetId;

use crate::ccob::{self, Compression};
use crate::error::{Result, bail};
use crate::fields::{Fields, disjoint, span};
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
        for slot in 0..fields.u64()? {
            let (offset, size, id_size) = (fields.u64()?, fields.u64()?, fields.u64()?);
            let id = fields.bytes(id_size)?;
            // An empty row's offset means nothing, and may lie past the end.
            let range = span(if size == 0 { 0 } else { offset }, size, length);
            rows.push(Row { id, range: range.map_err(|error| error.at(format_args!("row {slot}")))? });
        }
        let size = fields.position();
        disjoint(rows.iter().map(|row| row.range.clone()).chain(std::iter::once(0..size)), "entries")?;
        Ok(Self { rows, size })
    }

    /// The length of the bundle, which no field states.
    pub(crate) fn extent(&self) -> usize {
        self.rows.iter().map(|row| row.range.end).fold(self.size, usize::max)
    }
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

fn repeated<'a>(ids: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = &'a [u8]> {
    let mut seen = HashSet::new();
    ids.filter(move |id| !seen.insert(*id))
}

fn write<'a>(rows: Vec<(Vec<u8>, Rope<'a>)>, align: u64) -> Rope<'a> {
    let mut table = [MAGIC, &(rows.len() as u64).to_le_bytes()].concat();
    let mut bundle = Rope::new();
    bundle.push_zeros(table_size(rows.iter().map(|(id, _)| id.as_slice())));
    for (id, payload) in rows {
        bundle.pad_to(align);
        table.extend([bundle.len(), payload.len(), id.len() as u64].into_iter().flat_map(u64::to_le_bytes));
        table.extend(id);
        bundle.append(payload);
    }
    bundle.overwrite(0, table.into());
    bundle
}

/// A bundle as clang writes it for HIP: an empty host entry, `hipv4` ids, and payloads aligned to 4096 bytes.
pub fn bundle(objects: &[(TargetId, &[u8])], compress: bool) -> Result<Vec<u8>> {
    let mut rows = vec![(id::HOST.into(), Rope::new())];
    rows.extend(objects.iter().map(|(target, bytes)| (id::new(target).into_bytes(), Rope::from(*bytes))));
    check(&rows, &[])?;
    let plain = write(rows, ALIGN);
    if compress { ccob::write(&plain, Compression::for_size(plain.len())) } else { Ok(plain.to_vec()) }
}

/// A plain bundle of exactly these ids and payloads, with nothing added and nothing checked.
pub fn plain_bundle(rows: &[(&str, &[u8])], align: u64) -> Vec<u8> {
    write(rows.iter().map(|&(id, bytes)| (id.into(), bytes.into())).collect(), align).to_vec()
}
