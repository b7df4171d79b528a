//! LLVM bitcode that is a file of its own. Its triple says whether it is a GPU's or the host's.

use hsaco_elf::Rope;

use super::bare::Bare;
use crate::container::{Container, Items};
use crate::error::{Error, Result};
use crate::magic::{BITCODE, WRAPPED_BITCODE};
use crate::options::Options;
use crate::rank::Rank;
use crate::rewriter::Rewriter;
use crate::source::Source;

/// How the triples of AMD's and Intel's GPUs start.
const GPU_TRIPLES: [&str; 4] = ["amdgcn", "amdgpu", "r600", "spir"];

pub(super) struct Bitcode;

impl Container for Bitcode {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        bytes.starts_with(BITCODE) || bytes.starts_with(WRAPPED_BITCODE)
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        expect_gpu(source.bytes())?;
        Bare.read(source.ranked(Rank::Unpacked))
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        expect_gpu(old)?;
        Bare.write(old, source.ranked(Rank::Unpacked), rewriter)
    }
}

fn expect_gpu(bitcode: &[u8]) -> Result<()> {
    match triple(bitcode) {
        Some(triple) if GPU_TRIPLES.iter().any(|start| triple.starts_with(start)) => Ok(()),
        Some(triple) => Err(Error::no_gpu_code(format_args!("LLVM bitcode for {triple}"))),
        None => Err(Error::no_gpu_code("LLVM bitcode that names no target")),
    }
}

/// The triple of the first module, which LLVM writes without an abbreviation. See "LLVM Bitcode File Format".
fn triple(bitcode: &[u8]) -> Option<String> {
    const ENTER_SUBBLOCK: u64 = 1;
    const DEFINE_ABBREV: u64 = 2;
    const UNABBREV_RECORD: u64 = 3;
    const MODULE_BLOCK_ID: u64 = 8;
    const MODULE_CODE_TRIPLE: u64 = 2;
    const LONGEST: usize = 256;

    let mut bits = Bits { bytes: unwrapped(bitcode)?.strip_prefix(BITCODE)?, position: 0 };
    let mut id_width = 2;
    loop {
        match bits.fixed(id_width)? {
            ENTER_SUBBLOCK => {
                let block = bits.vbr(8)?;
                let inner_width = bits.vbr(4)?;
                bits.position = bits.position.next_multiple_of(32);
                let words = bits.fixed(32)?;
                if block == MODULE_BLOCK_ID {
                    id_width = inner_width.min(32);
                } else {
                    bits.position += words * 32;
                }
            }
            DEFINE_ABBREV => bits.skip_abbreviation()?,
            UNABBREV_RECORD => {
                let code = bits.vbr(6)?;
                let mut text = String::new();
                for _ in 0..bits.vbr(6)? {
                    let operand = bits.vbr(6)?;
                    if text.len() < LONGEST {
                        text.push(char::from(operand as u8));
                    }
                }
                if code == MODULE_CODE_TRIPLE {
                    return Some(text);
                }
            }
            _ => return None,
        }
    }
}

fn unwrapped(bitcode: &[u8]) -> Option<&[u8]> {
    if !bitcode.starts_with(WRAPPED_BITCODE) {
        return Some(bitcode);
    }
    let offset = u32::from_le_bytes(*bitcode.get(8..)?.first_chunk()?);
    bitcode.get(offset as usize..)
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: u64,
}

impl Bits<'_> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        let mut value = 0;
        for place in 0..width {
            let byte = self.bytes.get(usize::try_from(self.position / 8).ok()?)?;
            value |= u64::from(byte >> (self.position % 8) & 1) << place;
            self.position += 1;
        }
        Some(value)
    }

    /// A number in pieces, whose highest bit says that another follows.
    fn vbr(&mut self, width: u64) -> Option<u64> {
        let goes_on = 1 << (width - 1);
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(width as usize - 1) {
            let piece = self.fixed(width)?;
            value |= (piece & !goes_on) << shift;
            if piece & goes_on == 0 {
                return Some(value);
            }
        }
        None
    }

    fn skip_abbreviation(&mut self) -> Option<()> {
        const FIXED: u64 = 1;
        const VBR: u64 = 2;
        for _ in 0..self.vbr(5)? {
            let is_literal = self.fixed(1)? == 1;
            if is_literal {
                self.vbr(8)?;
            } else if matches!(self.fixed(3)?, FIXED | VBR) {
                self.vbr(5)?;
            }
        }
        Some(())
    }
}
