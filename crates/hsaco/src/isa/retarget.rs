//! The instructions that another processor lacks, or reads as something else.
//!
//! This can only rule a move out. Processors with the same opcodes still differ in the waits that code must make.

use std::collections::BTreeMap;

use hsaco_target::TargetId;

use super::instruction::Instruction;
use super::llvm::Piece;
use super::reader::{Code, Reader};
use super::summary::Witness;
use crate::support::error::{Result, error};
use crate::support::message::counted;

/// Follows each instruction, so that LLVM is in step again for the next, whatever length it has taken this one for.
/// It is `s_nop 0` on every processor.
const FILLER: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();
const SLOT_SIZE: usize = 40;

/// Fails if the code has instructions that mean something else on `target`.
pub(crate) fn expect_instructions_on(code: &Code, target: &TargetId) -> Result<()> {
    let reader = Reader::new(code)?;
    if reader.tools.target.name() == target.name() {
        return Ok(());
    }
    let image = &reader.image;
    let tools = code.llvm.for_target(target)?;
    let kernels = code.object.readable_kernels();
    let mut explored =
        reader.explore(&kernels, |function| (function.part.piece.is_wave32, function.body().to_vec()))?;
    // Each distinct instruction, with how often it occurs.
    let mut distinct = BTreeMap::<_, (Instruction, usize)>::new();
    for address in explored.reached_from(kernels.iter().filter_map(|kernel| reader.entry(kernel))) {
        let Some((is_wave32, body)) = explored.remove(address) else { continue };
        for instruction in body.into_iter().filter(Instruction::is_decoded) {
            distinct.entry((is_wave32, instruction.bytes)).or_insert((instruction, 0)).1 += 1;
        }
    }
    // By the name of the instruction: its first use, what that becomes, and how many uses change.
    let mut changed = BTreeMap::<String, (Witness, String, usize)>::new();
    for is_wave32 in [false, true] {
        let old: Vec<_> = distinct.iter().filter(|(key, _)| key.0 == is_wave32).map(|(_, uses)| uses).collect();
        let slot = |(it, _): &&(Instruction, usize)| {
            it.bytes.iter().chain(FILLER.iter().cycle()).take(SLOT_SIZE).copied().collect::<Vec<_>>()
        };
        let slots: Vec<u8> = old.iter().flat_map(slot).collect();
        let pieces: Vec<_> =
            slots.chunks(SLOT_SIZE * 1024).map(|bytes| Piece { address: 0, bytes, is_wave32 }).collect();
        let firsts = |_: &Piece, all: Vec<Instruction>| {
            let firsts = all.into_iter().filter(|it| it.address.is_multiple_of(SLOT_SIZE as u64));
            firsts.map(|it| (it.bytes.len(), it.text)).collect::<Vec<_>>()
        };
        let new = tools.decode(&pieces, firsts, |_| Ok(()))?.concat();
        let differing: Vec<_> = old.iter().zip(&new).filter(|((old, _), new)| !is_same(old, new)).collect();
        // Many instructions have only been given a new name. The assembler for the later processor takes both.
        let (old_texts, new_texts): (Vec<_>, Vec<_>) = (differing.iter())
            .map(|((old, _), (_, new))| (old.text.as_str(), if new.is_empty() { "none" } else { new.as_str() }))
            .unzip();
        let encodings =
            tools.encode(&old_texts, is_wave32)?.into_iter().zip(reader.tools.encode(&new_texts, is_wave32)?);
        for (((old, count), (_, text)), (forward, back)) in differing.into_iter().zip(encodings) {
            if ![forward, back].iter().any(|bytes| bytes.as_deref() == Some(old.bytes)) {
                let fate = if text.is_empty() { "does not exist".into() } else { format!("would be `{text}`") };
                changed.entry(old.name().into()).or_insert_with(|| (Witness::new(image, old, false), fate, 0)).2 +=
                    count;
            }
        }
    }
    if changed.is_empty() {
        return Ok(());
    }
    let total = counted(changed.values().map(|change| change.2).sum(), "instruction");
    let line =
        |(witness, fate, count): (Witness, String, usize)| format!("{witness} {fate} ({})", counted(count, "use"));
    Err(error!(Refused, "the code cannot run on {}, even by force: it lacks {total}", target.name())
        .without_advice()
        .listing(changed.into_values().map(line)))
}

/// Only names count, since modifiers such as `glc` are spelt anew from one processor to the next.
fn is_same(old: &Instruction, (size, text): &(usize, String)) -> bool {
    *size == old.bytes.len()
        && text.split(' ').next() == Some(old.name())
        && text.contains("/*") <= old.text.contains("/*")
}
