//! From bytes to instructions, with `llvm-objdump`.
//!
//! LLVM never sees the user's file. It gets a small object of our own with one section for each piece of code, so it
//! decodes only what is wanted, and no instruction can reach from one piece into the next.

use std::sync::LazyLock;

use hsaco_elf::abi::*;
use memchr::memmem;

use super::Tools;
use crate::isa::instruction::Instruction;
use crate::support::error::{Result, error};
use crate::support::ordered;

/// LLVM takes about as long to start as to decode 40 kB, so smaller batches would waste time.
const SMALL_BATCH: usize = 256 << 10;
/// For when other objects keep the other threads busy. Its text takes about 16 MB.
const LARGE_BATCH: usize = 1 << 20;
const MOST_PIECES_IN_A_BATCH: usize = 1000;
/// Four times `s_nop 0`, after each piece. LLVM can crash on an instruction whose literal is cut off.
const PADDING: [[u8; 4]; 4] = [0xbf80_0000_u32.to_le_bytes(); 4];

/// Bytes that start with an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece<'a> {
    pub(crate) address: u64,
    pub(crate) bytes: &'a [u8],
    pub(crate) is_wave32: bool,
}

impl Tools<'_> {
    /// Calls `work` on any thread with the instructions of each piece, which cover all of its bytes.
    ///
    /// `progress` is told how many bytes each batch had. The results come in the order of the pieces.
    pub(crate) fn decode<'a, T: Send>(
        &self,
        pieces: &[Piece<'a>],
        work: impl Fn(&Piece<'a>, Vec<Instruction<'a>>) -> T + Sync,
        mut progress: impl FnMut(u64) -> Result<()>,
    ) -> Result<Vec<T>> {
        let mut numbered: Vec<_> = pieces.iter().copied().enumerate().collect();
        numbered.sort_by_key(|(_, piece)| piece.is_wave32);
        let largest = if self.llvm.is_asked_by_this_thread() { SMALL_BATCH } else { LARGE_BATCH };
        let total: usize = pieces.iter().map(|piece| piece.bytes.len()).sum();
        // They are of one size, so that LLVM is not started for a small rest.
        let batch_size = total.div_ceil(total.div_ceil(largest).max(1)).max(1);
        let (mut size, mut count) = (0, 0);
        let batches: Vec<_> = numbered
            .chunk_by(|(_, last), (_, next)| {
                (size, count) = (size + last.bytes.len(), count + 1);
                let joins = last.is_wave32 == next.is_wave32 && size < batch_size && count < MOST_PIECES_IN_A_BATCH;
                if !joins {
                    (size, count) = (0, 0);
                }
                joins
            })
            .collect();
        let run = |batch: &[(usize, Piece<'a>)]| {
            let (numbers, pieces): (Vec<_>, Vec<_>) = batch.iter().copied().unzip();
            let results = self.decode_batch(&pieces, &work)?;
            let size: usize = pieces.iter().map(|piece| piece.bytes.len()).sum();
            Ok((numbers.into_iter().zip(results).collect::<Vec<_>>(), size))
        };
        let mut all = Vec::new();
        ordered::run(
            || self.llvm.threads,
            batches.into_iter(),
            run,
            |outcome: Result<_>| {
                let (results, size) = outcome?;
                all.extend(results);
                progress(size as u64)
            },
        )?;
        all.sort_by_key(|result| result.0);
        Ok(all.into_iter().map(|result| result.1).collect())
    }

    /// As [`decode`](Self::decode), with one run of LLVM on the calling thread.
    pub(crate) fn decode_batch<'a, T>(
        &self,
        pieces: &[Piece<'a>],
        work: impl Fn(&Piece<'a>, Vec<Instruction<'a>>) -> T,
    ) -> Result<Vec<T>> {
        let mut options = self.options(pieces[0].is_wave32);
        options.extend(["--disassemble", "--disassemble-zeroes", "-"].map(String::from));
        let (objdump, object) = (&self.installation.objdump, wrap(pieces));
        let output = self.run(|it| Ok(it.objdump.clone()), &options, &object)?.expect_success()?;
        let mut sections = sections(&output.stdout);
        let decoded = |piece: &Piece<'a>| match piece.bytes {
            [] => Some(work(piece, Vec::new())),
            _ => Some(work(piece, parse(piece, sections.next()?)?)),
        };
        let unexpected =
            || error!(Unsupported, "{} has printed something else than the instructions", objdump.display());
        pieces.iter().map(decoded).collect::<Option<_>>().ok_or_else(unexpected)
    }
}

/// What LLVM has printed for each section.
fn sections(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut starts = memmem::find_iter(output, "Disassembly of section").peekable();
    std::iter::from_fn(move || Some(&output[starts.next()?..starts.peek().map_or(output.len(), |&next| next)]))
}

/// Reads lines such as `s_mov_b32 s0, 1   // 000000000010: BE800081`.
fn parse<'a>(piece: &Piece<'a>, section: &[u8]) -> Option<Vec<Instruction<'a>>> {
    static COMMENT: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new("// "));
    let section = str::from_utf8(section).ok()?;
    let mut instructions = Vec::with_capacity(piece.bytes.len() / 5);
    let mut offset = 0;
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', section.as_bytes()) {
        let line = &section[std::mem::replace(&mut start, end + 1)..end];
        if !line.starts_with('\t') || offset == piece.bytes.len() {
            continue;
        }
        let (text, comment) = line.split_at(COMMENT.find(line.as_bytes())?);
        let mut words = comment.split_ascii_whitespace().skip(1);
        let stated_offset = words.next()?.strip_suffix(':')?;
        let is_hex = |word: &&str| word.bytes().all(|digit| digit.is_ascii_hexdigit());
        let size: usize = words.take_while(is_hex).map(|word| word.len() / 2).sum();
        if usize::from_str_radix(stated_offset, 16) != Ok(offset) || size == 0 {
            return None;
        }
        // What LLVM cannot decode, it prints as `.long` or `.byte`.
        let text = Some(text.trim_ascii()).filter(|text| text.starts_with(|c: char| c.is_ascii_lowercase()));
        // An LLVM that does not name the halves of VGPRs prints an upper half as an invalid register.
        let text = text.filter(|text| !(text.contains('\'') && text.contains("_Lo128'")));
        let rest = &piece.bytes[offset..];
        let text = text.filter(|_| size <= rest.len()).unwrap_or_default();
        let bytes = &rest[..size.min(rest.len())];
        for bytes in bytes.chunks(if text.is_empty() { 4 } else { size }) {
            instructions.push(Instruction { address: piece.address + offset as u64, bytes, text: text.into() });
            offset += bytes.len();
        }
    }
    (offset == piece.bytes.len()).then_some(instructions)
}

fn padded(code: &[u8]) -> Vec<u8> {
    let mut bytes = code.to_vec();
    if !code.is_empty() {
        bytes.resize(code.len().next_multiple_of(4), 0);
        bytes.extend(PADDING.as_flattened());
    }
    bytes
}

/// An unlinked ELF64 file: the header, the section names, the pieces, and the table of sections.
pub(super) fn wrap(pieces: &[Piece]) -> Vec<u8> {
    const HEADER_SIZE: usize = 64;
    const NAMES: &[u8; 8] = b"\0.text\0\0";
    /// Any processor from GCN on will do, since `--mcpu` overrides it. This is gfx900.
    const E_FLAGS: u32 = 0x2c;
    let (mut file, mut table) = (vec![0; HEADER_SIZE], vec![0; HEADER_SIZE]);
    let code = pieces.iter().map(|piece| (SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, padded(piece.bytes)));
    for (kind, flags, bytes) in [(SHT_STRTAB, 0, NAMES.to_vec())].into_iter().chain(code) {
        table.extend([1, kind].map(u32::to_le_bytes).as_flattened());
        // sh_flags, sh_addr, sh_offset, sh_size, sh_link with sh_info, sh_addralign and sh_entsize.
        table.extend([flags, 0, file.len() as u64, bytes.len() as u64, 0, 1, 0].map(u64::to_le_bytes).as_flattened());
        file.extend(bytes);
    }
    file.resize(file.len().next_multiple_of(8), 0);
    let header = [
        &MAGIC[..],
        // 64 bits, little-endian, ELF version 1, code object v4.
        &[2, 1, 1, ELFOSABI_AMDGPU_HSA, 2, 0, 0, 0, 0, 0, 0, 0],
        [ET_REL, EM_AMDGPU].map(u16::to_le_bytes).as_flattened(),
        &1u32.to_le_bytes(),
        // e_entry, e_phoff and e_shoff.
        [0, 0, file.len() as u64].map(u64::to_le_bytes).as_flattened(),
        &E_FLAGS.to_le_bytes(),
        // e_ehsize, e_phentsize, e_phnum, e_shentsize, e_shnum and e_shstrndx.
        [64, 0, 0, 64, pieces.len() as u16 + 2, 1].map(u16::to_le_bytes).as_flattened(),
    ]
    .concat();
    file[..HEADER_SIZE].copy_from_slice(&header);
    file.extend(table);
    file
}
