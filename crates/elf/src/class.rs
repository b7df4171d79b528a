//! ELF32 and ELF64 have the same records, with other widths and sometimes in another order. `object` has their layouts.

use std::mem::offset_of;

use object::pod::{self, Pod};

use crate::abi::*;
use crate::{Error, Result};

/// Evaluates an expression with a name for the 32-bit or the 64-bit form of a record.
macro_rules! by_class {
    ($class:expr, $narrow:ident | $wide:ident as $record:ident => $body:expr) => {
        if $class.is_64 {
            type $record = object::elf::$wide<object::LittleEndian>;
            $body
        } else {
            type $record = object::elf::$narrow<object::LittleEndian>;
            $body
        }
    };
}
pub(crate) use by_class;

/// The bytes of a record with these numbers in its fields. The function returns an error if one does not fit.
macro_rules! encode {
    ($class:expr, $narrow:ident | $wide:ident { $($name:ident: $value:expr,)* $(..$rest:expr)? }) => {
        by_class!($class, $narrow | $wide as Raw => {
            object::pod::bytes_of(&Raw { $($name: $crate::class::field($value)?,)* $(..$rest)? }).to_vec()
        })
    };
}
pub(crate) use encode;

/// The record at the start of some bytes, whose length has been checked.
#[inline]
pub(crate) fn view<Raw: Pod>(bytes: &[u8]) -> &Raw {
    pod::from_bytes(bytes).expect("the record is whole").0
}

/// A number as a little-endian field of any width.
pub(crate) fn field<Field: Pod>(value: impl Into<u64>) -> Result<Field> {
    let value = value.into();
    if value.checked_shr(8 * size_of::<Field>() as u32).is_some_and(|excess| excess != 0) {
        return Err(Error::new(format!("{value:#x} does not fit a field of a 32-bit ELF file")));
    }
    Ok(*view(&value.to_le_bytes()))
}

/// ELF32 or ELF64.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Class {
    pub is_64: bool,
}

impl Class {
    /// The size of an address or an offset.
    pub(crate) fn word_size(self) -> u64 {
        if self.is_64 { 8 } else { 4 }
    }

    pub(crate) fn file_header_size(self) -> u64 {
        by_class!(self, FileHeader32 | FileHeader64 as Raw => size_of::<Raw>() as u64)
    }

    pub(crate) fn section_header_size(self) -> u64 {
        by_class!(self, SectionHeader32 | SectionHeader64 as Raw => size_of::<Raw>() as u64)
    }

    pub(crate) fn program_header_size(self) -> u64 {
        by_class!(self, ProgramHeader32 | ProgramHeader64 as Raw => size_of::<Raw>() as u64)
    }

    pub(crate) fn symbol_size(self) -> u64 {
        by_class!(self, Sym32 | Sym64 as Raw => size_of::<Raw>() as u64)
    }

    /// The size of an entry, if sections of this type hold relocations.
    pub(crate) fn relocation_size(self, kind: u32) -> Option<u64> {
        match kind {
            SHT_REL => Some(by_class!(self, Rel32 | Rel64 as Raw => size_of::<Raw>() as u64)),
            SHT_RELA => Some(by_class!(self, Rela32 | Rela64 as Raw => size_of::<Raw>() as u64)),
            _ => None,
        }
    }

    /// The offset of `e_flags` in the file.
    pub(crate) fn flags_offset(self) -> u64 {
        by_class!(self, FileHeader32 | FileHeader64 as Raw => offset_of!(Raw, e_flags) as u64)
    }

    /// The offset of `st_value` in a symbol. `st_size` follows it.
    pub(crate) fn symbol_value_offset(self) -> u64 {
        by_class!(self, Sym32 | Sym64 as Raw => offset_of!(Raw, st_value) as u64)
    }

    /// The bytes of consecutive word-sized fields.
    pub(crate) fn words(self, values: &[u64]) -> Result<Vec<u8>> {
        let word = |&value: &u64| {
            if self.is_64 { field::<[u8; 8]>(value).map(Vec::from) } else { field::<[u8; 4]>(value).map(Vec::from) }
        };
        Ok(values.iter().map(word).collect::<Result<Vec<_>>>()?.concat())
    }
}
