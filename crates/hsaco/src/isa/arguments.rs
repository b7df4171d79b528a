//! Which arguments a load from the argument block reads.

use std::ops::Range;

use hsaco_descriptor::EntryValue;

use super::entry::Load;
use super::instruction::{Instruction, Registers};
use crate::Kernel;
use crate::support::message::list;

/// A kernel's arguments, and where it finds them.
pub(super) struct Arguments {
    /// The first SGPR of the pointer at entry.
    pointer: u16,
    /// By their offsets.
    all: Vec<Argument>,
}

struct Argument {
    bytes: Range<u64>,
    name: String,
}

impl Arguments {
    /// `None` if it gets no pointer to them.
    pub(super) fn of(kernel: &Kernel) -> Option<Self> {
        let pointer =
            kernel.entry_registers().into_iter().find(|it| it.value == Some(EntryValue::KernargSegmentPtr))?;
        let argument = |(index, argument): (usize, hsaco_note::Argument)| {
            let offset = argument.offset()?;
            let hidden = || argument.value_kind().filter(|kind| kind.starts_with("hidden_"));
            let name = argument.name().or_else(hidden).map_or_else(|| format!("arg{index}"), String::from);
            Some(Argument { bytes: offset..offset.saturating_add(argument.size()?), name })
        };
        let mut all: Vec<_> = kernel.args().enumerate().filter_map(argument).collect();
        all.sort_by_key(|argument| argument.bytes.start);
        Some(Self { pointer: pointer.register.first.try_into().ok()?, all })
    }

    /// `data, count`, or `shape+8` for a part of a larger argument. `None` if it loads from elsewhere.
    pub(super) fn read_by(&self, load: &Load) -> Option<String> {
        /// No load has more bytes.
        const MOST: usize = 64;
        if load.base != self.pointer {
            return None;
        }
        let Some(bytes) = &load.bytes else { return Some("arguments at a variable offset".into()) };
        let before_end = &self.all[..self.all.partition_point(|argument| argument.bytes.start < bytes.end)];
        let nearest = &before_end[before_end.len().saturating_sub(MOST)..];
        let name = |argument: &Argument| match bytes.start.saturating_sub(argument.bytes.start) {
            0 => argument.name.clone(),
            offset => format!("{}+{offset}", argument.name),
        };
        let names: Vec<_> = nearest.iter().filter(|argument| argument.bytes.end > bytes.start).map(name).collect();
        Some(if names.is_empty() { format!("byte {} of the arguments", bytes.start) } else { list(names) })
    }
}

/// How many bytes a scalar or global load reads.
pub(super) fn size_loaded(instruction: &Instruction) -> Option<u64> {
    let has = |parts: &[&str]| parts.iter().any(|part| instruction.name().contains(part));
    if has(&["byte", "_u8", "_i8"]) {
        return Some(1);
    }
    if has(&["short", "_u16", "_i16", "_b16"]) {
        return Some(2);
    }
    instruction.operand_registers(0).map(|result| 4 * u64::from(result.last - result.first + 1))
}

/// `16`, `0x10` or `-1`.
pub(super) fn constant(text: &str) -> Option<i64> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok().map(i64::from),
        None => text.parse::<i32>().ok().map(i64::from),
    }
}

/// The constant that a load adds to the address in its SGPRs, if it is one.
///
/// `before` are the earlier instructions of its block.
pub(super) fn offset_of(load: &Instruction, before: &[Instruction]) -> Option<i64> {
    /// Compilers keep a constant close to its use.
    const MOST_INSTRUCTIONS_BETWEEN: usize = 64;
    let modifier = load.text.split(' ').find_map(|word| word.strip_prefix("offset:")).map_or(Some(0), constant)?;
    let operand = load.operands().nth(if load.is_any(&["s_"]) { 2 } else { 1 })?.split(' ').next()?;
    if operand == "null" {
        return Some(modifier);
    }
    if let Some(offset) = constant(operand) {
        return Some(offset + modifier);
    }
    let register = Registers::parse(operand)?;
    let writes_it = |it: &&Instruction| it.writes_and_reads().0.iter().any(|written| written.overlaps(register));
    let writer = before.iter().rev().take(MOST_INSTRUCTIONS_BETWEEN).find(writes_it)?;
    let value = writer.text.split(" :: ").find_map(|operation| {
        let (name, operands) = operation.split_once(' ')?;
        let is_move = matches!(name, "v_mov_b32_e32" | "v_dual_mov_b32" | "s_mov_b32" | "s_movk_i32");
        constant(operands.strip_prefix(operand)?.strip_prefix(", ").filter(|_| is_move)?)
    });
    Some(value? + modifier)
}
