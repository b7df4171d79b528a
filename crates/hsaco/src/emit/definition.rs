//! What a module defines besides its kernels: device functions and variables.

use hsaco_elf::link::PAGE;

use super::{Reference, code, ensure, reference};
use crate::Error;

/// That of the widest load.
const DEFAULT_ALIGNMENT: u32 = 16;

/// Code that kernels and other functions call. The host cannot look it up.
///
/// A kernel gets the registers and the stack of every function that its references lead to, also through variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Function {
    /// What a [`Reference`] knows it by.
    pub name: String,
    /// The machine code.
    pub code: Vec<u8>,
    /// The fields of the code that hold addresses.
    pub references: Vec<Reference>,
    /// The highest VGPR in use, plus one.
    pub vgprs: u32,
    /// The highest AGPR in use, plus one.
    pub agprs: u32,
    /// The highest numbered SGPR in use, plus one.
    pub sgprs: u32,
    /// Whether the code uses VCC.
    pub uses_vcc: bool,
    /// Whether the code uses the flat scratch register.
    pub uses_flat_scratch: bool,
    /// Bytes of scratch per work-item for its own frame, without those of the functions that it calls.
    pub private_segment_size: u32,
}

impl Function {
    /// A function with this machine code. Its register counts start at 0.
    pub fn new(name: impl Into<String>, code: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), code: code.into(), ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        code::check(&self.code, &self.references)
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.at(format_args!("function {:?}", self.name))
    }
}

/// What a variable holds once the module is loaded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Contents {
    /// These bytes, which the code may change.
    Mutable(Vec<u8>),
    /// These bytes, for good.
    Constant(Vec<u8>),
    /// So many zeros, which the code may change. They take no room in the file.
    Zeroed(u64),
}

/// Device memory that belongs to the module. The host finds it with `hipModuleGetGlobal`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Variable {
    /// What a [`Reference`] and the host know it by.
    pub name: String,
    /// What it starts with.
    pub contents: Contents,
    /// In bytes: a power of two up to 4,096. The default is 16.
    pub alignment: u32,
    /// The fields of the contents that hold addresses.
    pub references: Vec<Reference>,
}

impl Variable {
    /// A variable without references.
    pub fn new(name: impl Into<String>, contents: Contents) -> Self {
        Self { name: name.into(), contents, alignment: DEFAULT_ALIGNMENT, references: Vec::new() }
    }

    pub(super) fn size(&self) -> u64 {
        match &self.contents {
            Contents::Mutable(bytes) | Contents::Constant(bytes) => bytes.len() as u64,
            Contents::Zeroed(size) => *size,
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        ensure!(self.size() > 0, "it is empty, so it has no address of its own");
        ensure!(!self.name.contains(".managed"), "HIP takes a name with \".managed\" for that of managed memory");
        let alignment = self.alignment;
        ensure!(alignment.is_power_of_two(), "alignment {alignment} is not a power of two");
        ensure!(u64::from(alignment) <= PAGE, "alignment {alignment} is more than the {PAGE} that the loader gives");
        match &self.contents {
            Contents::Mutable(bytes) | Contents::Constant(bytes) => reference::check_fields(bytes, &self.references),
            Contents::Zeroed(_) => {
                ensure!(self.references.is_empty(), "a zeroed variable cannot hold references: give it bytes");
                Ok(())
            }
        }
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.at(format_args!("variable {:?}", self.name))
    }
}
