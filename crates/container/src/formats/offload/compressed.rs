//! From version 3 on, all that follows a blob's header may be one zstd or zlib stream.

use std::ops::Range;
use std::sync::Arc;

use hsaco_elf::Rope;

use super::header::{ALIGN, Header, in_blob_at};
use crate::codec::{self, Effort, Method, decompress_stream};
use crate::error::Result;
use crate::fields::skip_zeros;
use crate::source::Source;

const HEADER_SIZE: usize = 40;
const SIZE_FIELD: Range<usize> = 8..16;
const INFLATED_SIZE_FIELD: Range<usize> = 32..40;

/// A run with each of its blobs decompressed.
pub(super) struct Inflated {
    plain: Arc<Vec<u8>>,
    stored: Vec<Stored>,
}

/// A blob as the file has it.
struct Stored {
    range: Range<usize>,
    /// `None` if it is not compressed.
    method: Option<Method>,
}

impl Inflated {
    /// `None` if no blob is compressed.
    pub(super) fn of(run: &[u8], source: &Source<'_>) -> Result<Option<Self>> {
        let mut headers = Vec::new();
        let mut position = 0;
        let mut damage = None;
        while let Some(start) = skip_zeros(run, position) {
            match Header::parse(run, start) {
                Ok(header) => {
                    position = header.range.end;
                    headers.push(header);
                }
                Err(error) => {
                    damage = Some(in_blob_at(start, error));
                    break;
                }
            }
        }
        let Some(total) = headers.iter().filter_map(|header| header.inflated_size).reduce(u64::saturating_add) else {
            return Ok(None);
        };
        damage.map_or(Ok(()), Err)?;
        source.admit_bundle(total)?;

        let mut plain = Vec::new();
        let padded = (run.len() + headers.len() * ALIGN as usize) as u64;
        codec::make_room(&mut plain, total.saturating_add(padded))?;
        let mut stored = Vec::new();
        for Header { range, inflated_size, .. } in headers {
            let blob = &run[range.clone()];
            let method = match inflated_size {
                Some(size) => Some(inflate(blob, size, &mut plain).map_err(|error| in_blob_at(range.start, error))?),
                None => {
                    plain.extend_from_slice(blob);
                    None
                }
            };
            plain.resize(plain.len().next_multiple_of(ALIGN as usize), 0);
            stored.push(Stored { range, method });
        }
        Ok(Some(Self { plain: plain.into(), stored }))
    }

    /// The decompressed run, in the place of the stored one.
    pub(super) fn source<'a>(&self, mut stored: Source<'a>) -> Source<'a> {
        stored.stored_per_byte *= stored.range.len() as f64 / self.plain.len() as f64;
        let total = stored.inflated().cloned().unwrap_or_default();
        stored.with_inflated(self.plain.clone(), total)
    }

    /// A `new` blob in the form that the run's blob of this number has. Without one, that blob as it is.
    pub(super) fn store<'a>(&self, run: &'a [u8], number: usize, new: Option<Rope<'_>>) -> Result<Rope<'a>> {
        let Stored { range, method } = &self.stored[number];
        match (new, method) {
            (None, _) => Ok(run[range.clone()].into()),
            (Some(new), None) => Ok(new.to_vec().into()),
            (Some(new), &Some(method)) => {
                let usual = deflate(&new, method, Effort::Usual)?;
                // Its maker may have spent more time on it, and pruning must not make it larger.
                let bytes = if usual.len() > range.len() { deflate(&new, method, Effort::Most)? } else { usual };
                Ok(bytes.into())
            }
        }
    }
}

/// Appends the blob as it would be without compression. The header does not say which method it has.
fn inflate(blob: &[u8], size: u64, out: &mut Vec<u8>) -> Result<Method> {
    let (header, stream) = blob.split_at(HEADER_SIZE);
    let method = if stream.starts_with(&codec::ZSTD_MAGIC) { Method::Zstd } else { Method::Zlib };
    let body = decompress_stream(method, stream, size - HEADER_SIZE as u64)?;
    let start = out.len();
    out.extend_from_slice(header);
    set_sizes(&mut out[start..], size, 0);
    out.extend(body);
    Ok(method)
}

fn deflate(plain: &Rope<'_>, method: Method, effort: Effort) -> Result<Vec<u8>> {
    let mut blob = plain.slice(..HEADER_SIZE as u64).to_vec();
    codec::compress(&plain.slice(HEADER_SIZE as u64..), method, effort, plain.len(), &mut blob)?;
    let size = blob.len() as u64;
    set_sizes(&mut blob, size, plain.len());
    Ok(blob)
}

fn set_sizes(header: &mut [u8], size: u64, inflated_size: u64) {
    header[SIZE_FIELD].copy_from_slice(&size.to_le_bytes());
    header[INFLATED_SIZE_FIELD].copy_from_slice(&inflated_size.to_le_bytes());
}
