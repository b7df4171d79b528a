//! The kinds of damage, and what comes of doing one.

use std::fmt;

use hsaco_elf::Elf;

use crate::parts::Payload;

macro_rules! kinds {
    ($(#[doc = $doc:literal] $variant:ident $name:literal;)*) => {
        /// A kind of damage.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Damage {
            $(#[doc = $doc] $variant),*
        }

        impl Damage {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name on the command line and in a manifest, such as `duplicate-keys`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }

            /// What it does, in a line.
            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$variant => $doc.trim()),*
                }
            }
        }
    };
}

kinds! {
    /// A size is too small, too large, or wraps.
    Lengths "lengths";
    /// A table, a list or a map has more or fewer items than it says.
    Counts "counts";
    /// An offset, an address or an index points elsewhere.
    Offsets "offsets";
    /// A type, a version or a metadata value is of another kind.
    Types "types";
    /// Values or containers lie deep within one another, or YAML aliases multiply.
    Nesting "nesting";
    /// A key, an item, a line or a note stands twice.
    DuplicateKeys "duplicate-keys";
    /// A key, an item, a line or a note is gone.
    MissingKeys "missing-keys";
    /// A reserved bit is set.
    ReservedBits "reserved-bits";
    /// One copy of a fact differs from the others.
    DisagreeingCopies "disagreeing-copies";
    /// A file, an object or its metadata ends at a boundary inside it.
    Truncation "truncation";
    /// A number is extreme, or a text is empty, huge or not UTF-8.
    Values "values";
    /// A few bytes of a section, a note or a stream are random.
    Noise "noise";
    /// A section, a segment or a symbol of a 64-bit ELF file is left out. Only on request.
    MissingTables "missing-tables";
    /// A section of a 64-bit ELF file moves without its symbols, its segment or its index. Only on request.
    MovedSections "moved-sections";
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// New bytes, and what has been done to the old ones.
pub(super) type Outcome = Option<(Vec<u8>, String)>;

/// The file with a damaged payload in place of the old one.
pub(super) fn put_back<'a>(elf: &Elf<'a>, part: &Payload<'a>, outcome: Outcome) -> Outcome {
    let (bytes, description) = outcome.filter(|(bytes, _)| bytes != part.bytes)?;
    Some((part.replace(elf, &bytes)?, format!("{}: {description}", part.name())))
}
