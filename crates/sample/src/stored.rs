//! Compressed bundles whose bytes do not depend on the release of a compressor.

use hsaco_container::{Compression, Method};

/// A `CCOB` bundle. Its stream stores the bytes as they are, except that zstd shortens runs of zeros.
pub(crate) fn compress(plain: &[u8], compression: Compression) -> Option<Vec<u8>> {
    let stream = match compression.method {
        Method::Zlib => zlib(plain),
        Method::Zstd => zstd(plain),
    };
    hsaco_container::enclose(plain, compression, &stream).ok()
}

/// RFC 1950, with the stored blocks of RFC 1951.
fn zlib(plain: &[u8]) -> Vec<u8> {
    const ADLER_MODULUS: u32 = 65521;
    let mut stream = vec![0x78, 0x01];
    for block in plain.chunks(u16::MAX.into()).chain([&[][..]]) {
        let length = block.len() as u16;
        stream.push(block.is_empty().into());
        stream.extend([length, !length].map(u16::to_le_bytes).as_flattened());
        stream.extend(block);
    }
    let (low, high) = plain.iter().fold((1, 0), |(low, high), &byte| {
        let low = (low + u32::from(byte)) % ADLER_MODULUS;
        (low, (high + low) % ADLER_MODULUS)
    });
    stream.extend((high << 16 | low).to_be_bytes());
    stream
}

/// RFC 8878, with raw and run-length blocks.
fn zstd(plain: &[u8]) -> Vec<u8> {
    const BLOCK: usize = 512;
    const LAST: u32 = 1;
    const RUN: u32 = 2;
    // The magic, a flag for an eight-byte content size, and a window of 128 KiB.
    let mut stream = vec![0x28, 0xb5, 0x2f, 0xfd, 0xc0, 0x38];
    stream.extend((plain.len() as u64).to_le_bytes());
    for block in plain.chunks(BLOCK).chain([&[][..]]) {
        let (flags, data) = match block {
            [] => (LAST, block),
            _ if block.iter().all(|&byte| byte == 0) => (RUN, &block[..1]),
            _ => (0, block),
        };
        stream.extend(&((block.len() as u32) << 3 | flags).to_le_bytes()[..3]);
        stream.extend(data);
    }
    stream
}
