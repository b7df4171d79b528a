//! Compressed bundles: a header that starts with `CCOB`, then a plain bundle as one zstd or zlib stream.
//!
//! The header has a version, the method, the total size, the plain size and a hash of the plain bundle.

use hsaco_elf::Rope;

use super::bundle::{MAX_READ_TABLE_SIZE, Table};
use crate::batch::{Batch, Packing};
use crate::codec::{self, Compression, Effort, Method, Stream, hash};
use crate::error::{Error, Result, bail};
use crate::fields::Fields;
use crate::source::Source;

pub(crate) const MAGIC: &[u8] = b"CCOB";
/// The methods, at the numbers that the header gives them.
const METHODS: [Method; 2] = [Method::Zlib, Method::Zstd];

impl Compression {
    /// The form for a new bundle. ROCm 6.3 cannot read version 3, so it is used only where sizes need 64 bits.
    pub(crate) fn for_size(raw_size: u64) -> Self {
        Self { version: if raw_size > u32::MAX.into() { 3 } else { 2 }, method: Method::Zstd }
    }

    /// How many size fields the header has, and their width. The total size comes first; version 1 lacks it.
    fn size_fields(self) -> Result<(usize, usize)> {
        match self.version {
            1 => Ok((1, 4)),
            2 => Ok((2, 4)),
            3 => Ok((2, 8)),
            version => bail!("compressed bundle version {version} is not known (1 to 3 are)"),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Header {
    compression: Compression,
    /// Of the header itself.
    size: usize,
    total_size: Option<u64>,
    raw_size: u64,
    hash: [u8; 8],
}

impl Header {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let mut fields = Fields::at(bytes, 0, "the compressed bundle's header");
        if fields.bytes(4)? != MAGIC {
            bail!("not a compressed bundle");
        }
        let (version, method) = (fields.u16()?, fields.u16()?);
        let Some(&method) = METHODS.get(usize::from(method)) else {
            bail!("compression method {method} is not known (0 is zlib, 1 is zstd)");
        };
        let compression = Compression { version, method };
        let (count, width) = compression.size_fields()?;
        let mut size = || if width == 4 { fields.u32().map(u64::from) } else { fields.u64() };
        let total_size = (count == 2).then(&mut size).transpose()?;
        let raw_size = size()?;
        let hash = fields.array()?;
        Ok(Self { compression, size: fields.position(), total_size, raw_size, hash })
    }

    /// The length of the bundle that `bytes` start with, header included. Version 1 takes decompressing it.
    pub(crate) fn extent(&self, bytes: &[u8], limit: u64) -> Result<usize> {
        match self.total_size {
            Some(total) if (self.size as u64..=bytes.len() as u64).contains(&total) => Ok(total as usize),
            Some(total) => bail!("its total size is {total}, but must be from {} to {}", self.size, bytes.len()),
            None => {
                Error::check_limit(self.raw_size, limit)?;
                Ok(self.size + self.stream(bytes).compressed_size()?)
            }
        }
    }

    /// The entries of the bundle that `source` is, for which only its table is decompressed.
    pub(crate) fn batch<'a>(&self, source: Source<'a>) -> Result<Batch<'a>> {
        source.admit_bundle(self.raw_size)?;
        let mut front = Vec::new();
        self.stream(source.bytes()).decompress(MAX_READ_TABLE_SIZE as u64, &mut front)?;
        let table = Table::parse(&front, usize::try_from(self.raw_size).unwrap_or(usize::MAX));
        let table = table.map_err(|error| error.at("decompressed"))?;
        let Self { compression, size, raw_size, hash, .. } = *self;
        let packing = Packing { method: compression.method, start: size, raw_size, hash: Some(hash) };
        Ok(table.batch(Batch::new(source, Some(packing)), Some(compression)))
    }

    fn stream<'a>(&self, bundle: &'a [u8]) -> Stream<'a> {
        Stream { method: self.compression.method, bytes: &bundle[self.size..], raw_size: self.raw_size }
    }
}

/// The zstd window size: how far back the encoder looks for matches. The objects of a bundle are one program for several
/// GPUs, so most matches lie in the object before. Twice the largest object always reaches that one's start.
fn window_size(raw: &Rope<'_>) -> u64 {
    let front = raw.slice(..MAX_READ_TABLE_SIZE as u64).to_vec();
    let rows = Table::parse(&front, raw.len() as usize).map(|table| table.rows).unwrap_or_default();
    rows.iter().map(|row| 2 * row.range.len() as u64).max().unwrap_or(raw.len())
}

pub(crate) fn write(raw: &Rope<'_>, compression: Compression, effort: Effort) -> Result<Vec<u8>> {
    write_with(raw, compression, |out| codec::compress(raw, compression.method, effort, window_size(raw), out))
}

fn write_with(
    raw: &Rope<'_>,
    compression: Compression,
    append_stream: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> Result<Vec<u8>> {
    let (count, width) = compression.size_fields()?;
    let method = u16::from(compression.method == METHODS[1]);
    let mut out = [MAGIC, &compression.version.to_le_bytes(), &method.to_le_bytes()].concat();
    // The total size is known only after compressing, so the size fields are filled in last.
    let sizes_at = out.len();
    out.resize(sizes_at + count * width, 0);
    out.extend(hash(raw));
    append_stream(&mut out)?;
    let sizes = [out.len() as u64, raw.len()];
    for (field, size) in out[sizes_at..].chunks_mut(width).zip(&sizes[2 - count..]) {
        if width == 4 && *size > u32::MAX.into() {
            bail!("{size} bytes do not fit a compressed bundle of version {}", compression.version);
        }
        field.copy_from_slice(&size.to_le_bytes()[..width]);
    }
    out.shrink_to_fit();
    Ok(out)
}

/// The compressed bundle `old`, which holds `plain`, in another form. Its stream stays if the method does, since its
/// maker may have spent more time on it than we would.
pub(crate) fn convert(old: &[u8], plain: &[u8], compression: Compression) -> Result<Vec<u8>> {
    let stream = Header::parse(old)?.stream(old);
    if stream.method == compression.method {
        enclose(plain, compression, stream.bytes)
    } else {
        compress(plain, compression)
    }
}

/// Puts any bytes, normally a plain bundle, behind a `CCOB` header with the right sizes and hash.
pub fn compress(plain: &[u8], compression: Compression) -> Result<Vec<u8>> {
    write(&Rope::from(plain), compression, Effort::Usual)
}

/// As [`compress`], with a stream that the caller has made of `plain`.
pub fn enclose(plain: &[u8], compression: Compression, stream: &[u8]) -> Result<Vec<u8>> {
    write_with(&Rope::from(plain), compression, |out| {
        out.extend_from_slice(stream);
        Ok(())
    })
}

/// What the compressed bundle at the start of `bytes` holds, and its form. `limit` bounds the decompressed size.
pub fn decompress(bytes: &[u8], limit: u64) -> Result<(Vec<u8>, Compression)> {
    let header = Header::parse(bytes)?;
    Error::check_limit(header.raw_size, limit)?;
    let mut plain = Vec::new();
    header.stream(&bytes[..header.extent(bytes, limit)?]).decompress(header.raw_size, &mut plain)?;
    Ok((plain, header.compression))
}
