//! What an instruction does with values: the registers that it surely reads, and those that it may write.

use std::fmt;
use std::ops::Range;

use super::instruction::{Bank, Instruction, Registers, result_count};

/// A register of any kind. The SGPRs come first, then the trap temporaries, the VGPRs and the AGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot(pub(super) u16);

impl Slot {
    pub(super) const TTMP0: u16 = 112;
    pub(super) const V0: u16 = 128;
    pub(super) const A0: u16 = Self::V0 + 1024;
    pub(super) const COUNT: u16 = Self::A0 + 256;
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            number @ ..Self::TTMP0 => write!(f, "s{number}"),
            number @ ..Self::V0 => write!(f, "ttmp{}", number - Self::TTMP0),
            number @ ..Self::A0 => write!(f, "v{}", number - Self::V0),
            number => write!(f, "a{}", number - Self::A0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// From one SGPR to another.
    Copy,
    /// Its operands matter only if its result does.
    Arithmetic,
    /// As `Arithmetic`, and the result's old value is an operand.
    Accumulation,
    /// It reaches memory, or decides what runs.
    Effect,
}

#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub(super) kind: Kind,
    pub(super) writes: Vec<Range<u16>>,
    pub(super) reads: Vec<Range<u16>>,
}

/// An instruction can hold two operations. Both read before either writes.
pub(super) fn operations(instruction: &Instruction) -> Vec<Operation> {
    let mut all = Vec::new();
    for (name, operands) in instruction.text.split(" :: ").filter_map(|it| it.split_once(' ')) {
        let operands: Vec<_> = operands.split(", ").collect();
        match copies(name, &operands) {
            Some(copies) => all.extend(copies),
            None => all.push(operation(name, &operands)),
        }
    }
    all
}

fn copies(name: &str, operands: &[&str]) -> Option<Vec<Operation>> {
    let ("s_mov_b32" | "s_mov_b64", [to, from]) = (name, operands) else { return None };
    let copy = |(to, from): (u16, u16)| Operation { kind: Kind::Copy, writes: one(to), reads: one(from) };
    Some(slots(to)?.zip(slots(from)?).map(copy).collect())
}

fn one(slot: u16) -> Vec<Range<u16>> {
    std::iter::once(slot..slot + 1).collect()
}

fn operation(name: &str, operands: &[&str]) -> Operation {
    let kind = kind(name, operands[0]);
    let (results, sources) = operands.split_at(result_count(name, operands.len()).min(operands.len()));
    let writes = results.iter().filter_map(|it| slots(it)).collect();
    // Compilers spill registers that have no value.
    let spilled = match name {
        "v_writelane_b32" => Some(0),
        _ if name.starts_with("scratch_store") => Some(1),
        _ if name.starts_with("buffer_store") && sources.contains(&"s[0:3]") => Some(0),
        _ => None,
    };
    let mut reads = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let Some(range) = slots(source).filter(|_| spilled != Some(index)) else { continue };
        // Packed and 64-bit arithmetic often names a pair of which it needs one half.
        if kind == Kind::Effect || range.len() == 1 {
            reads.push(range);
        } else if !name.starts_with("v_pk_") {
            reads.extend(one(range.start));
        }
    }
    Operation { kind, writes, reads }
}

fn kind(name: &str, first_operand: &str) -> Kind {
    const EFFECTS: [&str; 7] = ["s_load", "s_store", "s_atomic", "s_buffer_", "s_cmp", "s_bitcmp", "v_cmp"];
    let is_alu = name.starts_with("s_") || name.starts_with("v_");
    let steers = first_operand.starts_with("exec") || first_operand == "m0" || name.contains("saveexec");
    if !is_alu || steers || EFFECTS.iter().any(|prefix| name.starts_with(prefix)) {
        Kind::Effect
    } else if name.contains("mac_") || name.starts_with("s_addk") || name.starts_with("s_mulk") {
        Kind::Accumulation
    } else {
        Kind::Arithmetic
    }
}

/// The registers that one operand names.
pub(super) fn slots(operand: &str) -> Option<Range<u16>> {
    if let Some(number) = operand.strip_prefix("ttmp").and_then(|it| it.parse::<u16>().ok()) {
        return (number < Slot::V0 - Slot::TTMP0).then(|| Slot::TTMP0 + number..Slot::TTMP0 + number + 1);
    }
    // In `v44 /*v300*/` the comment has the real one.
    let real = operand.split_once('*').and_then(|(_, comment)| Registers::parse(comment));
    let Registers { bank, first, last } = real.or_else(|| Registers::all_in(operand).next())?;
    let (start, end) = match bank {
        Bank::Scalar => (0, Slot::TTMP0),
        Bank::Vector => (Slot::V0, Slot::A0),
        Bank::Accumulation => (Slot::A0, Slot::COUNT),
    };
    (start + last < end).then_some(start + first..start + last + 1)
}
