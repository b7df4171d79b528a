//! VGPRs beyond v255. An instruction holds the low 8 bits of a register's number, and the wave's mode the rest.
//!
//! LLVM prints the whole number in a comment, as in `v44 /*v300*/`, but forgets the mode at each branch. So we follow
//! the mode along the flow of control, and have LLVM decode an instruction again where it has assumed another.

use std::collections::BTreeSet;

use hsaco_target::Processor;

use super::function::Function;
use super::instruction::{Bank, Flow, Instruction};
use super::llvm::{Piece, Tools};
use crate::support::error::{Result, ensure};

/// The encoding of `s_set_vgpr_msb 0`. The operand is its low byte.
const SET_VGPR_MSB: u32 = 0xbf86_0000;
/// The number of the hardware register MODE, and where it keeps the same 8 bits.
const MODE_REGISTER: u32 = 1;
const FIRST_BIT_IN_MODE: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    /// As `s_set_vgpr_msb` takes it: two bits each for the three sources, and then for the result.
    Known(u8),
    Unknown,
}

impl Mode {
    /// A wave starts with it, and the calling convention asks for it at each call and return.
    const DEFAULT: Self = Self::Known(0);

    /// Where two paths meet, each operand counts as the higher of its two registers.
    fn join(self, other: Self) -> Self {
        let (Self::Known(one), Self::Known(other)) = (self, other) else { return Self::Unknown };
        let fields = [0x03, 0x0c, 0x30, 0xc0].map(|mask: u8| (one & mask).max(other & mask));
        Self::Known(fields.into_iter().sum())
    }

    fn after(self, instruction: &Instruction, setreg: Setreg) -> Self {
        if let Some(bits) = bits_set_by(instruction) {
            return Self::Known(bits);
        }
        let Some(field) = ModeField::written_by(instruction) else { return self };
        let value = instruction.literal();
        let from_value = value.map_or(Self::Unknown, |value| Self::Known(bits_in_mode(value)));
        let from_field = field.write(value, self);
        match setreg {
            Setreg::TakesValue => from_value,
            Setreg::WritesField => from_field,
            Setreg::Either if from_value == from_field => from_field,
            Setreg::Either => Self::Unknown,
        }
    }
}

/// What a write to MODE does to the bits.
#[derive(Clone, Copy)]
enum Setreg {
    /// They come from the value as it stands, whichever field is named. LLVM has this as `setreg-vgpr-msb-fixup`, and
    /// sets the mode that way on purpose.
    TakesValue,
    WritesField,
    Either,
}

impl Setreg {
    fn on(processor: Option<&Processor>) -> Self {
        match processor.filter(|processor| !processor.is_generic()).map(Processor::version) {
            Some((12, 5, 0)) => Self::TakesValue,
            Some((12, 5, 1)) => Self::WritesField,
            _ => Self::Either,
        }
    }
}

/// The part of MODE that an `s_setreg` names.
struct ModeField {
    offset: u32,
    size: u32,
}

impl ModeField {
    fn written_by(instruction: &Instruction) -> Option<Self> {
        if !instruction.name().starts_with("s_setreg") {
            return None;
        }
        let operand = u32::from(u16::from_le_bytes(*instruction.bytes.first_chunk()?));
        let field = Self { offset: operand >> 6 & 0x1f, size: (operand >> 11) + 1 };
        (operand & 0x3f == MODE_REGISTER).then_some(field)
    }

    /// `value` is `None` if it comes from a register.
    fn write(&self, value: Option<u64>, old: Mode) -> Mode {
        let mask = bits_in_mode(((1 << self.size) - 1) << self.offset);
        match (old, value) {
            _ if mask == 0 => old,
            (Mode::Known(old), Some(value)) => Mode::Known(old & !mask | bits_in_mode(value << self.offset) & mask),
            _ => Mode::Unknown,
        }
    }
}

/// MODE has the result's bits first.
fn bits_in_mode(register: u64) -> u8 {
    ((register >> FIRST_BIT_IN_MODE) as u8).rotate_right(2)
}

fn bits_set_by(instruction: &Instruction) -> Option<u8> {
    instruction.bytes.first().copied().filter(|_| instruction.name() == "s_set_vgpr_msb")
}

/// Gives each instruction that can be reached the numbers of the VGPRs that it really uses.
pub(super) fn resolve(function: &mut Function, tools: &Tools) -> Result<()> {
    let processor = tools.target.processor();
    let setreg = Setreg::on(processor);
    let has_no_mode = processor.is_some_and(|processor| processor.max_vgprs() <= 256);
    if has_no_mode || function.body().iter().all(|it| Mode::DEFAULT.after(it, setreg) == Mode::DEFAULT) {
        return Ok(());
    }
    let mut misread = Vec::new();
    // The mode that LLVM has surely printed with.
    let mut printed = None;
    for (index, mode) in modes_before(function, setreg).into_iter().enumerate() {
        let instruction = &function.instructions[index];
        let names_vgprs = instruction.registers().any(|registers| registers.bank == Bank::Vector);
        let is_printed_right = mode.is_some() && mode == printed.map(Mode::Known);
        let is_plain = instruction.flow() == Flow::Next && ModeField::written_by(instruction).is_none();
        printed = bits_set_by(instruction).or(printed.filter(|_| is_plain));
        let Some(mode) = mode else { continue };
        if mode == Mode::Unknown && names_vgprs
            || mode.after(instruction, setreg) != Mode::DEFAULT && leaves(function, index)
        {
            function.unknown_vgprs.insert(index);
        }
        match mode {
            _ if !names_vgprs || is_printed_right => {}
            Mode::Known(0) | Mode::Unknown => drop_high_numbers(&mut function.instructions[index].text),
            Mode::Known(bits) => misread.push((index, bits)),
        }
    }
    decode_again(function, &misread, tools)
}

/// `None` for an instruction that no path leads to.
fn modes_before(function: &Function, setreg: Setreg) -> Vec<Option<Mode>> {
    let mut before = vec![None; function.length];
    let mut waiting = BTreeSet::from_iter(function.starts());
    for &start in &waiting {
        before[start] = Some(Mode::DEFAULT);
    }
    while let Some(index) = waiting.pop_first() {
        let Some(mode) = before[index] else { continue };
        let after = mode.after(&function.instructions[index], setreg);
        for successor in function.successors(index) {
            let joined = Some(before[successor].map_or(after, |other| other.join(after)));
            if before[successor] != joined {
                before[successor] = joined;
                waiting.insert(successor);
            }
        }
    }
    before
}

/// Whether control can go on to other code, which is read as if it started with the default mode.
///
/// A return counts even within the function, since the path back to the caller is not traced.
fn leaves(function: &Function, index: usize) -> bool {
    let step = function.steps[index];
    let is_inside = |address| function.position(address).is_some_and(|position| position < function.length);
    let is_untraced = matches!(function.instructions[index].flow(), Flow::JumpThrough(_) | Flow::CallThrough(_))
        && step.target.is_none();
    is_untraced || step.target.is_some_and(|target| !is_inside(target)) || step.goes_on && index + 1 == function.length
}

fn drop_high_numbers(text: &mut String) {
    while let Some(start) = text.find(" /*v")
        && let Some(length) = text[start..].find("*/")
    {
        text.replace_range(start..start + length + "*/".len(), "");
    }
}

/// Only LLVM knows which bits of the mode go with which operand, so it gets each instruction right after its mode.
fn decode_again(function: &mut Function, misread: &[(usize, u8)], tools: &Tools) -> Result<()> {
    if misread.is_empty() {
        return Ok(());
    }
    let mut bytes = Vec::new();
    for &(index, bits) in misread {
        bytes.extend((SET_VGPR_MSB | u32::from(bits)).to_le_bytes());
        bytes.extend(function.instructions[index].bytes);
    }
    let decoded = tools.decode_batch(&[Piece { bytes: &bytes, ..function.part.piece }], |_, decoded| decoded)?.concat();
    ensure!(decoded.len() == 2 * misread.len(), Unsupported, "LLVM has decoded the same instructions in two ways");
    for (&(index, _), instruction) in misread.iter().zip(decoded.into_iter().skip(1).step_by(2)) {
        function.instructions[index].text = instruction.text;
    }
    Ok(())
}
