//! What we can tell of machine code without decoding it, and the few instructions that we put around it.

use hsaco_descriptor::{Descriptor, EntryValue};
use hsaco_elf::link::{CODE_ALIGNMENT, S_NOP};
use hsaco_target::Processor;

use super::{Reference, ReferenceKind, ensure, reference};
use crate::Error;
use crate::support::error::error;

/// Every instruction is a whole number of these.
pub(super) const WORD: usize = 4;

/// For kernels and functions alike.
pub(super) fn check(code: &[u8], references: &[Reference]) -> Result<(), Error> {
    ensure!(!code.is_empty(), "it has no code");
    ensure!(code.len().is_multiple_of(WORD), "its code has {} bytes, which is no multiple of {WORD}", code.len());
    for reference in references {
        ensure!(reference.offset.is_multiple_of(WORD), "{} is not at a multiple of {WORD}", reference.subject());
        ensure!(
            reference.kind != ReferenceKind::Abs64,
            "{} is absolute, and code may be loaded anywhere: use a relative one, or a pointer in a variable",
            reference.subject()
        );
    }
    reference::check_fields(code, references)
}

/// Without the word of `s_endpgm`, the code is cut short or was made for a processor that encodes it otherwise.
pub(super) fn check_end(code: &[u8], processor: &Processor) -> Result<(), Error> {
    /// The low half is an operand that means nothing.
    const OPCODE: u32 = 0xffff_0000;
    let end = processor.s_endpgm().unwrap_or_default();
    let has_end = code.as_chunks().0.iter().any(|&word| u32::from_le_bytes(word) & OPCODE == end);
    ensure!(has_end, "its code has no s_endpgm, which is {end:#x} on {processor}");
    Ok(())
}

/// What comes before a kernel's own code: mostly nothing.
///
/// Firmware that preloads arguments starts a kernel 256 bytes in. Older firmware starts at the entry, so those bytes
/// load the same arguments into the same registers.
pub(super) fn prologue(descriptor: &Descriptor, processor: &Processor) -> Result<Vec<u8>, Error> {
    // The encodings are those of gfx90a to gfx950, since no other processor has such a prologue.
    const S_LOAD_DWORD: u32 = 0xc002_0000;
    const DESTINATION_SHIFT: u32 = 6;
    const S_WAITCNT_LGKMCNT_0: u32 = 0xbf8c_c07f;

    let dwords = descriptor.kernarg_preload();
    if dwords.is_empty() || !processor.facts().preload_prologue {
        return Ok(Vec::new());
    }
    let registers = descriptor.entry_registers([]);
    let Some(pointer) = registers.iter().find(|entry| entry.value == Some(EntryValue::KernargSegmentPtr)) else {
        return Err(error!(
            Invalid,
            "preloading needs the entry value kernarg_segment_ptr, for firmware that cannot preload"
        ));
    };
    let pair = pointer.register.first / 2;
    let first_sgpr = descriptor.enabled_user_sgprs() - dwords.len() as u32;
    let mut words = Vec::new();
    for (sgpr, dword) in (first_sgpr..).zip(dwords) {
        words.extend([S_LOAD_DWORD | (sgpr << DESTINATION_SHIFT) | pair, dword * WORD as u32]);
    }
    words.push(S_WAITCNT_LGKMCNT_0);
    words.resize(CODE_ALIGNMENT as usize / WORD, S_NOP);
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// What follows the last instruction, which ends at this offset. The processor fetches instructions ahead of the wave,
/// and must find memory there.
pub(super) fn padding(end: u64, processor: &Processor) -> Vec<u8> {
    let Some(prefetch) = processor.facts().prefetch else { return Vec::new() };
    let size = end.next_multiple_of(prefetch.line_size) - end + prefetch.lines * prefetch.line_size;
    prefetch.filler.to_le_bytes().repeat(size as usize / WORD)
}
