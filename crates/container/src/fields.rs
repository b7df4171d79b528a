//! Little-endian fields and ranges, checked against the bytes that hold them.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::Range;

use crate::error::{Error, Result, bail};

/// Reads one field after another.
pub(crate) struct Fields<'a> {
    bytes: &'a [u8],
    position: usize,
    /// What the fields are part of, for messages.
    what: &'static str,
}

impl<'a> Fields<'a> {
    pub(crate) fn at(bytes: &'a [u8], position: u64, what: &'static str) -> Self {
        Self { bytes, position: usize::try_from(position).unwrap_or(usize::MAX), what }
    }

    pub(crate) fn position(&self) -> usize {
        self.position
    }

    pub(crate) fn bytes(&mut self, size: u64) -> Result<&'a [u8]> {
        let range = span(self.position as u64, size, self.bytes.len())
            .map_err(|_| Error::new(format!("{} is cut short at offset {:#x}", self.what, self.position)))?;
        self.position = range.end;
        Ok(&self.bytes[range])
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let bytes = self.bytes(N as u64)?;
        Ok(std::array::from_fn(|index| bytes[index]))
    }

    pub(crate) fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub(crate) fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub(crate) fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }
}

/// The range that an offset and a size from a file describe, if it lies within `length` bytes.
pub(crate) fn span(offset: u64, size: u64, length: usize) -> Result<Range<usize>> {
    match offset.checked_add(size) {
        Some(end) if end <= length as u64 => Ok(offset as usize..end as usize),
        _ => bail!("{size} bytes at offset {offset:#x} run past the end at {length:#x}"),
    }
}

/// Refuses ranges that share bytes: a small file could otherwise ask for the same work many times.
pub(crate) fn disjoint(ranges: impl IntoIterator<Item = Range<usize>>, what: &str) -> Result<()> {
    let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
    ranges.sort_unstable_by_key(|range| range.start);
    match ranges.windows(2).find(|pair| pair[1].start < pair[0].end) {
        Some(pair) => bail!("{what} overlap at offset {:#x}", pair[1].start),
        None => Ok(()),
    }
}

/// Refuses bytes that lie in none of the `parts` and are not zero, since a new layout of the parts would lose them.
pub(crate) fn expect_only_padding(
    bytes: &[u8],
    parts: impl IntoIterator<Item = Range<usize>>,
    what: &str,
) -> Result<()> {
    let mut parts: Vec<_> = parts.into_iter().collect();
    parts.push(bytes.len()..bytes.len());
    parts.sort_unstable_by_key(|part| part.start);
    let mut end = 0;
    for part in parts {
        if let Some(offset) = skip_zeros(&bytes[..part.start], end) {
            bail!("{what} has unknown data at its offset {offset:#x}, which this edit would lose");
        }
        end = end.max(part.end);
    }
    Ok(())
}

/// The first position from `start` on that holds no padding.
pub(crate) fn skip_zeros(bytes: &[u8], start: usize) -> Option<usize> {
    Some(start + bytes.get(start..)?.iter().position(|&byte| byte != 0)?)
}

/// The items that occurred before.
pub(crate) fn repeated<T: Copy + Eq + Hash>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut seen = HashSet::new();
    items.filter(move |&item| !seen.insert(item))
}

/// The bytes of 64-bit fields.
pub(crate) fn words<const N: usize>(values: [u64; N]) -> impl Iterator<Item = u8> {
    values.into_iter().flat_map(u64::to_le_bytes)
}
