//! Relocations: who applies each, and the value that it gets. The formulas are those of LLVM's AMDGPUUsage.

use std::collections::HashSet;

use super::layout::Layout;
use super::{Contents, Form, Image, Machine, Relocation, Symbol, Value};
use crate::abi::*;
use crate::{Error, Result};

/// How a field follows from the symbol's value S, the addend A and the field's own address P.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// S + A in 32 bits, as debug information has it.
    Abs32,
    /// The low half of S + A.
    Abs32Lo,
    /// The high half of S + A.
    Abs32Hi,
    /// S + A.
    Abs64,
    /// As [`Rel32Lo`](Self::Rel32Lo), to the symbol's entry in the GOT. Only for a relocatable file.
    GotRel32Lo,
    /// The high half of that.
    GotRel32Hi,
    /// The low half of S + A - P.
    Rel32Lo,
    /// The high half of S + A - P.
    Rel32Hi,
    /// S + A - P.
    Rel64,
    /// (S + A - P - 4) / 4 in 16 signed bits: the operand of a branch.
    Rel16,
}

impl RelocationKind {
    /// The bytes of the field.
    pub fn size(self) -> usize {
        match self {
            Self::Rel16 => 2,
            Self::Abs32 | Self::Abs32Lo | Self::Abs32Hi => 4,
            Self::Rel32Lo | Self::Rel32Hi | Self::GotRel32Lo | Self::GotRel32Hi => 4,
            Self::Abs64 | Self::Rel64 => 8,
        }
    }

    pub(super) fn number(self) -> u32 {
        const R_AMDGPU_GOTPCREL32_LO: u32 = 8;
        const R_AMDGPU_GOTPCREL32_HI: u32 = 9;
        match self {
            Self::GotRel32Lo => R_AMDGPU_GOTPCREL32_LO,
            Self::GotRel32Hi => R_AMDGPU_GOTPCREL32_HI,
            Self::Abs32Lo => R_AMDGPU_ABS32_LO,
            Self::Abs32Hi => R_AMDGPU_ABS32_HI,
            Self::Abs32 => R_AMDGPU_ABS32,
            Self::Abs64 => R_AMDGPU_ABS64,
            Self::Rel32Lo => R_AMDGPU_REL32_LO,
            Self::Rel32Hi => R_AMDGPU_REL32_HI,
            Self::Rel64 => R_AMDGPU_REL64,
            Self::Rel16 => R_AMDGPU_REL16,
        }
    }

    /// `None` if the field cannot hold it.
    fn value(self, target: u64, field: u64) -> Option<u64> {
        const WORD: i64 = 4;
        let distance = target.wrapping_sub(field);
        match self {
            Self::Abs32 => u32::try_from(target).ok().map(u64::from),
            Self::Abs32Lo | Self::Abs64 => Some(target),
            Self::Abs32Hi => Some(target >> 32),
            Self::GotRel32Lo | Self::GotRel32Hi => None,
            Self::Rel32Lo | Self::Rel64 => Some(distance),
            Self::Rel32Hi => Some(distance >> 32),
            Self::Rel16 => {
                let bytes = distance.cast_signed().checked_sub(WORD).filter(|bytes| bytes % WORD == 0)?;
                i16::try_from(bytes / WORD).ok().map(|words| words.cast_unsigned().into())
            }
        }
    }
}

/// Who gives a field its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Resolver {
    Writer,
    /// The file is relocatable.
    Linker,
    /// The loader adds the address of the image.
    LoaderByBase,
    /// The loader looks the symbol up.
    LoaderByName,
}

impl Image {
    pub(super) fn target(&self, relocation: &Relocation) -> Result<&Symbol> {
        let index = relocation.symbol;
        self.symbols.get(index).ok_or_else(|| Error::new(format!("a relocation names symbol {index}, which is absent")))
    }

    /// Each relocation, with whoever applies it.
    fn resolvers(&self) -> Result<Vec<(&Relocation, Resolver)>> {
        use RelocationKind::*;
        let loaded: HashSet<_> = self.sections.iter().filter(|it| it.is_loaded()).map(|it| it.name.as_str()).collect();
        let mut all = Vec::new();
        for relocation in &self.relocations {
            let symbol = self.target(relocation)?;
            let is_preemptible = symbol.is_exported() && symbol.visibility == STV_DEFAULT;
            let resolver = match (relocation.kind, &symbol.value) {
                (kind, _) if self.machine == Machine::X86_64 && kind != Abs64 => {
                    return Err(failure(relocation, symbol, "is for a GPU"));
                }
                _ if self.form == Form::Relocatable => Resolver::Linker,
                _ if !loaded.contains(relocation.place.section.as_str()) => Resolver::Writer,
                (Abs32 | Abs32Lo | Abs32Hi | Abs64, Value::Absolute(_)) => Resolver::Writer,
                (Abs64, Value::At(_)) if !is_preemptible => Resolver::LoaderByBase,
                (Abs32 | Abs32Lo | Abs32Hi | Abs64, _) if symbol.is_exported() => Resolver::LoaderByName,
                (Rel32Lo | Rel32Hi | Rel64 | Rel16, Value::At(_)) => Resolver::Writer,
                _ => return Err(failure(relocation, symbol, "cannot be resolved in an image that may lie anywhere")),
            };
            all.push((relocation, resolver));
        }
        Ok(all)
    }

    /// Those that the loader applies.
    pub(super) fn dynamic_relocations(&self) -> Result<Vec<(&Relocation, Resolver)>> {
        let mut all = self.resolvers()?;
        all.retain(|(_, resolver)| matches!(resolver, Resolver::LoaderByBase | Resolver::LoaderByName));
        Ok(all)
    }
}

impl Layout<'_> {
    /// S + A.
    pub(super) fn sum(&self, relocation: &Relocation) -> Result<u64> {
        Ok(self.value(self.image.target(relocation)?)?.wrapping_add_signed(relocation.addend))
    }

    /// Fills in the fields, in a file that has the contents of its sections.
    pub(super) fn relocate(&self, file: &mut [u8]) -> Result<()> {
        for (relocation, resolver) in self.image.resolvers()? {
            let Relocation { place, kind, .. } = relocation;
            let symbol = self.image.target(relocation)?;
            let position = self.position(&place.section)?;
            let extent = self.extents[position];
            let has_bytes = matches!(self.image.sections[position].contents, Contents::Bytes(_));
            if !has_bytes || place.offset.saturating_add(kind.size() as u64) > extent.size {
                return Err(failure(relocation, symbol, "lies outside the bytes of its section"));
            }
            let value = match resolver {
                Resolver::Writer => kind.value(self.sum(relocation)?, self.address(place)?),
                Resolver::LoaderByBase if self.image.writes_addends => Some(self.sum(relocation)?),
                Resolver::LoaderByName if self.image.writes_addends => Some(relocation.addend.cast_unsigned()),
                Resolver::Linker | Resolver::LoaderByBase | Resolver::LoaderByName => Some(0),
            };
            let value = value.ok_or_else(|| failure(relocation, symbol, "is out of range"))?;
            let start = (extent.offset + place.offset) as usize;
            file[start..][..kind.size()].copy_from_slice(&value.to_le_bytes()[..kind.size()]);
        }
        Ok(())
    }
}

fn failure(Relocation { place, kind, .. }: &Relocation, symbol: &Symbol, problem: &str) -> Error {
    let name = String::from_utf8_lossy(&symbol.name);
    Error::new(format!("the {kind:?} reference to {name:?} at {}+{:#x} {problem}", place.section, place.offset))
}
