//! Gzip on several threads.
//!
//! Browsers take only one member. Its pieces end on whole bytes and refer to no other, so each can be deflated alone.

use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

use crate::support::ordered;

const PIECE_SIZE: usize = 256 << 10;
const PIECES_FOR_A_THREAD: usize = 8;
/// Deflate, with no name and no time, from an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

/// Its bytes do not depend on the number of threads.
pub(super) struct Gzip {
    threads: usize,
    waiting: Vec<u8>,
    crc: Crc,
    out: Vec<u8>,
}

impl Gzip {
    pub(super) fn new(threads: usize) -> Self {
        Self { threads, waiting: Vec::new(), crc: Crc::new(), out: HEADER.into() }
    }

    pub(super) fn finish(mut self) -> io::Result<Vec<u8>> {
        self.deflate_waiting()?;
        self.out.extend(EMPTY_LAST_BLOCK);
        self.out.extend([self.crc.sum(), self.crc.amount()].map(u32::to_le_bytes).as_flattened());
        Ok(self.out)
    }

    fn deflate_waiting(&mut self) -> io::Result<()> {
        let take = |piece: io::Result<Vec<u8>>| Ok(self.out.write_all(&piece?)?);
        ordered::run(|| self.threads, self.waiting.chunks(PIECE_SIZE), deflate, take).map_err(io::Error::other)?;
        self.crc.update(&self.waiting);
        self.waiting.clear();
        Ok(())
    }
}

fn deflate(piece: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(piece)?;
    encoder.flush()?;
    Ok(std::mem::take(encoder.get_mut()))
}

impl Write for Gzip {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let full = self.threads * PIECES_FOR_A_THREAD * PIECE_SIZE;
        if self.waiting.len() == full {
            self.deflate_waiting()?;
        }
        self.waiting.write(&bytes[..bytes.len().min(full - self.waiting.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn any_number_of_threads_gives_the_same_single_member() {
        let data: Vec<_> = (0..PIECE_SIZE * PIECES_FOR_A_THREAD + 1000).map(|at| (at / 1000) as u8).collect();
        let [alone, shared] = [1, 3].map(|threads| {
            let mut gzip = Gzip::new(threads);
            data.chunks(99_999).try_for_each(|chunk| gzip.write_all(chunk)).unwrap();
            gzip.finish().unwrap()
        });
        assert_eq!(alone, shared);
        let mut unpacked = Vec::new();
        flate2::read::GzDecoder::new(&alone[..]).read_to_end(&mut unpacked).unwrap();
        assert!(unpacked == data);
    }
}
