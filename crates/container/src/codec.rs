//! zstd and zlib streams: decompressing no more than is needed, and compressing.

use std::fmt;
use std::io::{self, Read, Write};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use hsaco_elf::Rope;
use md5::{Digest, Md5};
use zstd::zstd_safe::{self, DCtx, DParameter, InBuffer, OutBuffer};

use crate::error::{Error, Result, bail};

/// The most that one byte of a deflate stream can expand to.
pub(crate) const DEFLATE_RATIO: u64 = 1032;
/// The most that one zstd block decompresses to. It takes at least four bytes.
const ZSTD_BLOCK: usize = 128 << 10;
pub(crate) const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// The encoder keeps its window in memory. Decoders accept no longer one than this without being asked to.
const ZSTD_WINDOWS: RangeInclusive<u64> = 32 << 20..=128 << 20;

/// How a compressed bundle is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// A zlib stream.
    Zlib,
    /// A zstd frame.
    Zstd,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Zlib => "zlib",
            Self::Zstd => "zstd",
        })
    }
}

/// The form of a compressed bundle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Compression {
    /// The version of the header, from 1 to 3.
    pub version: u16,
    /// The kind of stream behind the header.
    pub method: Method,
}

/// The first eight bytes of the MD5 sum, as a compressed bundle states them. comgr keys a cache on them, so they must
/// never be stale.
pub(crate) fn hash(raw: &Rope<'_>) -> [u8; 8] {
    let sum = raw.chunks().fold(Md5::new(), Md5::chain_update).finalize();
    std::array::from_fn(|index| sum[index])
}

/// Spare buffers, which batches share: faulting in fresh pages costs as much as decompressing.
#[derive(Clone, Default)]
pub struct Buffers(Arc<Mutex<Vec<Vec<u8>>>>);

impl Buffers {
    pub(crate) fn take(&self) -> Vec<u8> {
        self.0.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default()
    }

    pub(crate) fn give_back(&self, buffer: Vec<u8>) {
        if let Ok(mut spare) = self.0.lock() {
            spare.push(buffer);
        }
    }
}

/// Empties a buffer and makes room in it, without aborting where memory is short.
pub(crate) fn make_room(buffer: &mut Vec<u8>, size: u64) -> Result<()> {
    buffer.clear();
    if (buffer.capacity() as u64) < size {
        *buffer = Vec::new();
        if !usize::try_from(size).is_ok_and(|size| buffer.try_reserve_exact(size).is_ok()) {
            bail!("there is not enough memory to decompress {size} bytes");
        }
    }
    Ok(())
}

/// Compressed bytes, and the size that their container claims for them.
#[derive(Clone, Copy)]
pub(crate) struct Stream<'a> {
    pub(crate) method: Method,
    pub(crate) bytes: &'a [u8],
    pub(crate) raw_size: u64,
}

impl Stream<'_> {
    /// Fills `out` with at least the first `wanted` bytes, or with all if there are fewer.
    pub(crate) fn decompress(self, wanted: u64, out: &mut Vec<u8>) -> Result<()> {
        self.check_claim()?;
        let wanted = wanted.min(self.raw_size);
        match self.method {
            Method::Zlib => {
                // Asking for one byte more reaches the checksum, and shows a stream that is too long.
                let asked = wanted + u64::from(wanted == self.raw_size);
                make_room(out, asked)?;
                ZlibDecoder::new(self.bytes).take(asked).read_to_end(out).map_err(|error| self.damaged(error))?;
            }
            Method::Zstd => {
                if !self.is_decompressed_whole_for(wanted) && self.zstd_prefix(wanted, out)? {
                    return Ok(());
                }
                make_room(out, self.raw_size)?;
                zstd_safe::decompress(out, self.bytes).map_err(|code| self.zstd_error(code))?;
                return self.check_length(out.len(), self.raw_size);
            }
        }
        self.check_length(out.len(), wanted)
    }

    /// Whether asking for so many bytes surely reads the stream to its end.
    pub(crate) fn is_decompressed_whole_for(self, wanted: u64) -> bool {
        match self.method {
            Method::Zlib => wanted >= self.raw_size,
            Method::Zstd => wanted.saturating_add(ZSTD_BLOCK as u64) >= self.raw_size,
        }
    }

    /// How many of the bytes belong to the stream, for a container that does not say.
    pub(crate) fn compressed_size(self) -> Result<usize> {
        match self.method {
            Method::Zstd => zstd_safe::find_frame_compressed_size(self.bytes).map_err(|code| self.zstd_error(code)),
            Method::Zlib => {
                let mut decoder = ZlibDecoder::new(self.bytes).take(self.raw_size + 1);
                let size = io::copy(&mut decoder, &mut io::sink()).map_err(|error| self.damaged(error))?;
                self.check_length(size as usize, self.raw_size)?;
                Ok(self.bytes.len() - decoder.into_inner().into_inner().len())
            }
        }
    }

    fn check_claim(self) -> Result<()> {
        let ratio = match self.method {
            Method::Zlib => DEFLATE_RATIO,
            Method::Zstd => ZSTD_BLOCK as u64 / 4,
        };
        let (size, raw_size) = (self.bytes.len(), self.raw_size);
        if raw_size > (size as u64).saturating_mul(ratio) {
            bail!("{size} bytes of {} cannot hold the {raw_size} bytes that the header claims", self.method);
        }
        if self.method == Method::Zstd
            && let Ok(Some(stated)) = zstd_safe::find_decompressed_size(self.bytes)
            && stated != raw_size
        {
            bail!("the zstd frame holds {stated} bytes, but the header claims {raw_size}");
        }
        Ok(())
    }

    fn check_length(self, length: usize, expected: u64) -> Result<()> {
        if length as u64 != expected {
            bail!("the {} stream does not hold the {} bytes that the header claims", self.method, self.raw_size);
        }
        Ok(())
    }

    /// Decompresses the first blocks straight into `out`. False if the first frame does not hold `wanted` bytes.
    ///
    /// zstd wants room for the whole content that a frame header states, so it is given a header that states none.
    fn zstd_prefix(self, wanted: u64, out: &mut Vec<u8>) -> Result<bool> {
        const WINDOW_LOG: u8 = 30;
        let Some(mut blocks) = zstd_blocks(self.bytes) else { return Ok(false) };
        make_room(out, wanted + ZSTD_BLOCK as u64)?;
        let fail = |code| self.zstd_error(code);
        let mut context = DCtx::create();
        context.set_parameter(DParameter::StableOutBuffer(true)).map_err(fail)?;
        context.set_parameter(DParameter::WindowLogMax(WINDOW_LOG.into())).map_err(fail)?;
        let header = [&ZSTD_MAGIC[..], &[0, (WINDOW_LOG - 10) << 3]].concat();
        let mut input = header.as_slice();
        let mut output = OutBuffer::around(out);
        loop {
            // The answer is the size of the next block, so one block is decoded at a time.
            let next = context.decompress_stream(&mut output, &mut InBuffer::around(input)).map_err(fail)?;
            if output.pos() as u64 >= wanted {
                return Ok(true);
            }
            if next == 0 {
                return Ok(false);
            }
            (input, blocks) = blocks.split_at_checked(next).ok_or_else(|| self.damaged("it is cut short"))?;
        }
    }

    fn zstd_error(self, code: usize) -> Error {
        self.damaged(zstd_safe::get_error_name(code))
    }

    fn damaged(self, cause: impl fmt::Display) -> Error {
        Error::new(format!("the {} stream is damaged: {cause}", self.method))
    }
}

/// The whole of a bare stream, which must hold `raw_size` bytes.
pub fn decompress_stream(method: Method, bytes: &[u8], raw_size: u64) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    Stream { method, bytes, raw_size }.decompress(raw_size, &mut out).map(|()| out)
}

/// What follows the header of a zstd frame that needs no dictionary (RFC 8878, 3.1.1.1).
fn zstd_blocks(frame: &[u8]) -> Option<&[u8]> {
    let (descriptor, rest) = frame.strip_prefix(&ZSTD_MAGIC)?.split_first()?;
    let single_segment = usize::from(descriptor >> 5 & 1);
    let window_field = 1 - single_segment;
    let size_field = [single_segment, 2, 4, 8][usize::from(descriptor >> 6)];
    rest.get(window_field + size_field..).filter(|_| descriptor & 3 == 0)
}

/// How much time to spend on compressing.
#[derive(Clone, Copy)]
pub(crate) enum Effort {
    Usual,
    /// For when the usual effort would make a pruned file larger.
    Most,
}

impl Effort {
    pub(crate) fn deflate_level(self) -> flate2::Compression {
        match self {
            Self::Usual => flate2::Compression::default(),
            Self::Most => flate2::Compression::best(),
        }
    }

    pub(crate) fn xz_preset(self) -> u32 {
        match self {
            Self::Usual => 6,
            // A higher preset only has a larger window, which every reader would then need.
            Self::Most => 6 | liblzma::stream::PRESET_EXTREME,
        }
    }

    pub(crate) fn zstd_level(self) -> i32 {
        match self {
            Self::Usual => 3,
            Self::Most => 19,
        }
    }
}

/// Appends the compressed form of `raw` to `out`. `window` is how far back zstd should look for matches.
pub(crate) fn compress(raw: &Rope<'_>, method: Method, effort: Effort, window: u64, out: &mut Vec<u8>) -> Result<()> {
    let written = (|| match method {
        Method::Zlib => {
            let mut encoder = ZlibEncoder::new(out, effort.deflate_level());
            raw.write_to(&mut encoder)?;
            encoder.finish()?.flush()
        }
        Method::Zstd => {
            let mut encoder = zstd::Encoder::new(out, effort.zstd_level())?;
            // The objects of a bundle are much alike, but lie megabytes apart.
            encoder.long_distance_matching(true)?;
            encoder.window_log(window.clamp(*ZSTD_WINDOWS.start(), *ZSTD_WINDOWS.end()).next_power_of_two().ilog2())?;
            encoder.set_pledged_src_size(Some(raw.len()))?;
            raw.write_to(&mut encoder)?;
            encoder.finish()?.flush()
        }
    })();
    written.map_err(|error| Error::new(format!("cannot compress with {method}: {error}")))
}
