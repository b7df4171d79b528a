//! Fields of code and data that hold the address of something in the module.

use std::fmt;

use hsaco_elf::link::RelocationKind;

use super::ensure;
use crate::Error;
use crate::support::error::error;

/// What goes into a field. Each is the `R_AMDGPU_*` relocation of that name.
///
/// S is the symbol's address, A the addend, and P the address of the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReferenceKind {
    /// The low 32 bits of S + A − P: `symbol@rel32@lo+A` in assembly.
    Rel32Lo,
    /// The high 32 bits of S + A − P: `symbol@rel32@hi+A`.
    Rel32Hi,
    /// All 64 bits of S + A − P: `symbol@rel64+A`.
    Rel64,
    /// The 16-bit operand of `s_call_b64` or a branch, which reaches a function within 128 KiB.
    Rel16,
    /// A 64-bit pointer, S + A, which the loader writes. Only a variable can hold one.
    Abs64,
}

impl ReferenceKind {
    pub(super) fn relocation(self) -> RelocationKind {
        match self {
            Self::Rel32Lo => RelocationKind::Rel32Lo,
            Self::Rel32Hi => RelocationKind::Rel32Hi,
            Self::Rel64 => RelocationKind::Rel64,
            Self::Rel16 => RelocationKind::Rel16,
            Self::Abs64 => RelocationKind::Abs64,
        }
    }
}

/// A field that [`Module::link`](super::Module::link) fills in: a relocation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Reference {
    /// Where the field starts in the code or the variable. It must hold zeros, so that a wrong offset is noticed.
    /// That of a branch may also hold -1.
    pub offset: usize,
    /// What goes into it.
    pub kind: ReferenceKind,
    /// The name of a variable, a function or a kernel, or `NAME.kd` for a kernel's descriptor.
    pub symbol: String,
    /// Added to the symbol's address. After `s_getpc_b64` it includes the distance from that instruction's end to the
    /// field.
    pub addend: i64,
}

impl Reference {
    /// The fields in the order of an ELF relocation.
    pub fn new(offset: usize, kind: ReferenceKind, symbol: impl Into<String>, addend: i64) -> Self {
        Self { offset, kind, symbol: symbol.into(), addend }
    }

    fn end(&self) -> usize {
        self.offset.saturating_add(self.kind.relocation().size())
    }

    /// How a message starts.
    pub(super) fn subject(&self) -> impl fmt::Display {
        format!("the reference to {:?} at byte {}", self.symbol, self.offset)
    }
}

/// Each field must lie in the bytes, be blank, and be apart from the others.
pub(super) fn check_fields(bytes: &[u8], references: &[Reference]) -> Result<(), Error> {
    let mut sorted: Vec<_> = references.iter().collect();
    sorted.sort_by_key(|reference| reference.offset);
    let mut previous_end = 0;
    for reference in sorted {
        let Some(field) = bytes.get(reference.offset..reference.end()) else {
            return Err(error!(Invalid, "{} does not fit in the {} bytes", reference.subject(), bytes.len()));
        };
        ensure!(reference.offset >= previous_end, "{} overlaps another", reference.subject());
        // LLVM's assembler leaves -1 in a branch, which then leads to itself.
        let is_open_branch = reference.kind == ReferenceKind::Rel16 && field == [0xff; 2];
        ensure!(
            is_open_branch || field.iter().all(|&byte| byte == 0),
            "{} would overwrite {field:02x?}: correct its offset, or clear the field",
            reference.subject()
        );
        previous_end = reference.end();
    }
    Ok(())
}
