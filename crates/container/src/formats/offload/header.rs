//! The header of a blob, in each version.

use std::ops::Range;

use crate::error::{Error, Result, bail};
use crate::fields::{Fields, span};

pub(super) const MAGIC: &[u8] = &[0x10, 0xff, 0x10, 0xad];
pub(super) const ALIGN: u64 = 8;

pub(super) struct Header {
    pub(super) version: u32,
    /// Where the blob lies in its run.
    pub(super) range: Range<usize>,
    /// The offset of the table of entries.
    pub(super) table: u64,
    pub(super) count: u64,
    /// The size of the blob with its header, if what follows the header is compressed.
    pub(super) inflated_size: Option<u64>,
}

impl Header {
    pub(super) fn parse(run: &[u8], start: usize) -> Result<Self> {
        let mut fields = Fields::at(&run[start..], 0, "the header");
        if fields.bytes(4)? != MAGIC {
            bail!("the bytes here are neither an OffloadBinary nor padding");
        }
        let version = fields.u32()?;
        let size = fields.u64()?;
        let table = fields.u64()?;
        let size_or_count = fields.u64()?;
        let (count, inflated_size) = match version {
            1 => (1, None),
            2 => (size_or_count, None),
            3 => (size_or_count, Some(fields.u64()?).filter(|&size| size != 0)),
            _ => bail!("version {version} is not known (1 to 3 are)"),
        };
        let smallest = size.min(inflated_size.unwrap_or(size));
        if smallest < header_size(version) {
            bail!("its size of {smallest} bytes leaves no room for its header");
        }
        Ok(Self { version, range: span(start as u64, size, run.len())?, table, count, inflated_size })
    }
}

pub(super) fn header_size(version: u32) -> u64 {
    if version < 3 { 32 } else { 40 }
}

pub(super) fn in_blob_at(start: usize, error: Error) -> Error {
    error.at(format_args!("OffloadBinary at offset {start:#x}"))
}
