//! Addresses that code works out from its own position. This is how it reaches variables and other functions.
//!
//! ```text
//! s_getpc_b64 s[4:5]              ; the address of the next instruction
//! s_add_u32 s4, s4, 0x2040        ; plus the low half of the distance
//! s_addc_u32 s5, s5, 0x0          ; and the high half
//! ```

use super::image::Image;
use super::instruction::{Bank, Flow, Instruction, Registers};
use super::llvm::Piece;

/// Compilers keep the instructions together, or nearly so.
const MOST_INSTRUCTIONS_BETWEEN: usize = 64;
const R_AMDGPU_GOTPCREL32_LO: u32 = 8;
const R_AMDGPU_GOTPCREL: u32 = 7;

/// One such computation. Instructions are given by their position in the function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    pub(super) getpc: usize,
    /// The addition of the low half, or of the whole distance.
    pub(super) low: usize,
    pub(super) high: Option<usize>,
    /// Whether the distance is subtracted, as older compilers do for a long branch back.
    pub(super) subtracts: bool,
    /// `None` for a symbol that an unlinked object lacks.
    pub(super) target: Option<u64>,
    /// In an unlinked object: whether the linker will point it at a slot that holds the target's address.
    pub(super) is_through_slot: bool,
}

impl Reference {
    pub(super) fn last(&self) -> usize {
        self.high.unwrap_or(self.low)
    }
}

pub(super) fn reads_pc(instruction: &Instruction) -> bool {
    matches!(instruction.name(), "s_getpc_b64" | "s_get_pc_i64")
}

/// Pieces that may start with a computation, found without decoding. Each is long enough for what compilers write.
pub(super) fn candidates<'a>(code: Piece<'a>) -> Vec<Piece<'a>> {
    const SIZE: usize = 128;
    // `s_getpc_b64` with any destination: on gfx8 and gfx9, on gfx6, gfx7 and gfx10, and from gfx11 on.
    let is_getpc = |word: &[u8; 4]| matches!(word, [0, 0x1c | 0x1f | 0x47, 0x80..=0xff, 0xbe]);
    let words = code.bytes.as_chunks().0.iter().enumerate();
    let starts: Vec<_> = words.filter(|(_, word)| is_getpc(word)).map(|(index, _)| index * 4).collect();
    let ends = starts.iter().skip(1).copied().chain([code.bytes.len()]);
    let piece = |(&start, end): (&usize, usize)| Piece {
        address: code.address + start as u64,
        bytes: &code.bytes[start..end.min(start + SIZE)],
        ..code
    };
    starts.iter().zip(ends).map(piece).collect()
}

/// The computation that starts at `getpc`, if it has a form that we know.
pub(super) fn follow(image: &Image, instructions: &[Instruction], getpc: usize) -> Option<Reference> {
    let (pc, pair) = (instructions[getpc].end(), instructions[getpc].operand_registers(0)?);
    let halves = [pair.first, pair.last].map(|number| Some(Registers::one(Bank::Scalar, number)));
    let after = instructions.iter().enumerate().skip(getpc + 1).take(MOST_INSTRUCTIONS_BETWEEN);
    let mut users = (after.take_while(|(_, it)| it.flow() == Flow::Next))
        // gfx12 extends the sign of the high half first.
        .filter(|(_, it)| it.registers().any(|named| named.overlaps(pair)) && it.name() != "s_sext_i32_i16");
    let (low, first) = users.next()?;
    let (mut distance, mut high, subtracts) = (first.literal()?, None, first.name() == "s_sub_u32");
    match first.name() {
        "s_add_nc_u64" if first.operand_registers(1) == Some(pair) && first.bytes.len() == 12 => {}
        "s_add_u32" | "s_add_co_u32" | "s_sub_u32" if first.operand_registers(1) == halves[0] => {
            let (position, second) = users.next()?;
            let carries: &[_] = if subtracts { &["s_subb_u32"] } else { &["s_addc_u32", "s_add_co_ci_u32"] };
            if !carries.contains(&second.name()) || second.operand_registers(1) != halves[1] {
                return None;
            }
            let small = || second.operands().nth(2)?.parse::<i32>().ok().map(|constant| constant as u64);
            (distance, high) = (distance | second.literal().or_else(small)? << 32, Some(position));
        }
        _ => return None,
    }
    let target = Some(if subtracts { pc.wrapping_sub(distance) } else { pc.wrapping_add(distance) });
    let reference = Reference { getpc, low, high, subtracts, target, is_through_slot: false };
    let literal_address = first.address + 4;
    Some(match image.relocations.get(&literal_address) {
        // The linker will measure from the constant itself, and the addend makes up for that.
        Some(relocation) => Reference {
            target: relocation.target.map(|target| target.wrapping_sub(literal_address - pc)),
            is_through_slot: matches!(relocation.kind, R_AMDGPU_GOTPCREL | R_AMDGPU_GOTPCREL32_LO),
            ..reference
        },
        None => reference,
    })
}
