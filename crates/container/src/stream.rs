//! zstd, gzip and xz as files have them: streams that do not say how much they hold.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use flate2::GzBuilder;
use flate2::bufread::{GzDecoder, MultiGzDecoder};
use hsaco_elf::Rope;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Check, Stream};
use liblzma::write::XzEncoder;

use crate::budget::Budget;
use crate::codec::{Effort, ZSTD_MAGIC};
use crate::error::{Error, Result};
use crate::source::Source;

const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
/// With the only method that there is.
const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
/// A decoder may take so much for its window, however low the limit on decompressing is.
const LEAST_WINDOW: u64 = 128 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    Zstd,
    Gzip,
    Xz,
}

impl Codec {
    pub(crate) fn of(front: &[u8]) -> Option<Self> {
        if front.starts_with(&ZSTD_MAGIC) || is_skippable_frame(front) {
            Some(Self::Zstd)
        } else if front.starts_with(GZIP_MAGIC) {
            Some(Self::Gzip)
        } else {
            front.starts_with(XZ_MAGIC).then_some(Self::Xz)
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Zstd => "zstd",
            Self::Gzip => "gzip",
            Self::Xz => "xz",
        }
    }

    /// Compresses `raw` with the name, the time and the kind of checksum that the `old` stream has.
    pub(crate) fn compress(self, raw: &Rope<'_>, old: &[u8], effort: Effort) -> Result<Vec<u8>> {
        let compressed = match self {
            Self::Zstd => compress_zstd(raw, effort),
            Self::Gzip => compress_gzip(raw, old, effort),
            Self::Xz => compress_xz(raw, old, effort),
        };
        compressed.map_err(|error| Error::new(format!("cannot compress with {}: {error}", self.name())))
    }
}

/// A frame of any data, which decoders pass over (RFC 8878, 3.1.2).
pub(crate) fn is_skippable_frame(bytes: &[u8]) -> bool {
    matches!(bytes, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

fn compress_zstd(raw: &Rope<'_>, effort: Effort) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), effort.zstd_level())?;
    encoder.include_checksum(true)?;
    // Programs size their buffer by this field.
    encoder.set_pledged_src_size(Some(raw.len()))?;
    raw.write_to(&mut encoder)?;
    encoder.finish()
}

fn compress_gzip(raw: &Rope<'_>, old: &[u8], effort: Effort) -> io::Result<Vec<u8>> {
    let mut builder = GzBuilder::new();
    if let Some(header) = GzDecoder::new(old).header() {
        builder = builder.mtime(header.mtime()).operating_system(header.operating_system());
        if let Some(name) = header.filename() {
            builder = builder.filename(name);
        }
        if let Some(comment) = header.comment() {
            builder = builder.comment(comment);
        }
    }
    let mut encoder = builder.write(Vec::new(), effort.deflate_level());
    raw.write_to(&mut encoder)?;
    encoder.finish()
}

fn compress_xz(raw: &Rope<'_>, old: &[u8], effort: Effort) -> io::Result<Vec<u8>> {
    const CHECK_FIELD: usize = 7;
    // Small decoders know only some of them.
    let check = match old.get(CHECK_FIELD) {
        Some(0) => Check::None,
        Some(1) => Check::Crc32,
        Some(10) => Check::Sha256,
        _ => Check::Crc64,
    };
    let mut encoder = XzEncoder::new_stream(Vec::new(), Stream::new_easy_encoder(effort.xz_preset(), check)?);
    raw.write_to(&mut encoder)?;
    encoder.finish()
}

type Input<'a> = Cursor<Source<'a>>;

enum Decoder<'a> {
    Zstd(zstd::Decoder<'static, Input<'a>>),
    Gzip(Box<MultiGzDecoder<Input<'a>>>),
    Xz(XzDecoder<Input<'a>>),
}

/// Reads what a stream holds, at the cost of the file's budget.
pub(crate) struct Unpacker<'a> {
    codec: Codec,
    decoder: Decoder<'a>,
    budget: Arc<Budget>,
}

impl<'a> Unpacker<'a> {
    pub(crate) fn new(codec: Codec, source: &Source<'a>) -> Result<Self> {
        const MOST_ZSTD_WINDOW_LOG: u32 = 30;
        let window = source.options.limits.decompressed_size.max(LEAST_WINDOW);
        let input = Cursor::new(source.clone());
        let start = || -> io::Result<Decoder<'a>> {
            Ok(match codec {
                Codec::Zstd => {
                    let mut decoder = zstd::Decoder::with_buffer(input)?;
                    decoder.window_log_max(window.ilog2().min(MOST_ZSTD_WINDOW_LOG))?;
                    Decoder::Zstd(decoder)
                }
                Codec::Gzip => Decoder::Gzip(MultiGzDecoder::new(input).into()),
                Codec::Xz => {
                    Decoder::Xz(XzDecoder::new_stream(input, Stream::new_stream_decoder(window, CONCATENATED)?))
                }
            })
        };
        let decoder = start().map_err(|error| Error::new(format!("cannot start to decompress: {error}")))?;
        Ok(Self { codec, decoder, budget: source.budget.clone() })
    }

    /// Appends the next `size` bytes, or fewer at the end. After an error, `out` has those that came before it.
    pub(crate) fn read_up_to(&mut self, size: u64, out: &mut Vec<u8>) -> Result<()> {
        /// The budget is asked after each piece.
        const PIECE: u64 = 16 << 20;
        let mut left = size;
        while left > 0 {
            let decoder: &mut dyn Read = match &mut self.decoder {
                Decoder::Zstd(decoder) => decoder,
                Decoder::Gzip(decoder) => decoder,
                Decoder::Xz(decoder) => decoder,
            };
            let asked = left.min(PIECE);
            let read = decoder.take(asked).read_to_end(out).map_err(|error| self.damaged(&error))? as u64;
            self.budget.spend_on_stream(read)?;
            left = if read < asked { 0 } else { left - read };
        }
        Ok(())
    }

    /// How many of the compressed bytes are behind it.
    pub(crate) fn position(&self) -> u64 {
        match &self.decoder {
            Decoder::Zstd(decoder) => decoder.get_ref().position(),
            Decoder::Gzip(decoder) => decoder.get_ref().position(),
            Decoder::Xz(decoder) => decoder.get_ref().position(),
        }
    }

    fn damaged(&self, error: &io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::OutOfMemory => Error::new("there is not enough memory to decompress it"),
            _ => Error::new(format!("the {} stream is damaged: {error}", self.codec.name())),
        }
    }

    /// All that the stream holds, of which `front` was read already.
    pub(crate) fn finish(mut self, mut front: Vec<u8>, packed: Source<'a>) -> Result<Source<'a>> {
        let room = packed.room_to_inflate();
        self.read_up_to(room.saturating_add(1).saturating_sub(front.len() as u64), &mut front)?;
        if front.len() as u64 > room {
            let limit = packed.options.limits.decompressed_size;
            return Err(Error::limit(format!("it decompresses to more than the limit of {limit} bytes")));
        }
        let stored_size = packed.range.len() as u64;
        Ok(packed.unpacked_to(front, stored_size))
    }
}
