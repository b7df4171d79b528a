//! One code object: its formats, its kernels, the rules that it must keep, and edits of it. It knows nothing of files.

pub(crate) mod alteration;
pub mod capabilities;
pub(crate) mod check;
pub(crate) mod draft;
pub(crate) mod edit;
pub(crate) mod findings;
pub(crate) mod format;
pub(crate) mod hashes;
pub(crate) mod kernel;
pub(crate) mod launch;
pub(crate) mod merge;
pub(crate) mod notes;
pub(crate) mod outline;
pub(crate) mod release;
pub(crate) mod repair;
pub(crate) mod rules;
pub(crate) mod shared;
mod spill_limit;
pub(crate) mod symbols;

use std::fmt;

use hsaco_note::{Document, Note};
use hsaco_target::TargetId;

use crate::object::format::Backend;
use crate::object::hashes::CodeHashes;
use crate::object::notes::Notes;
use crate::support::error::{Result, error};
use crate::{Error, Format, Kernel};

/// The compiled code for one target. It borrows its bytes and decodes them on demand.
pub struct CodeObject<'a> {
    bytes: &'a [u8],
    format: Format,
    pub(crate) backend: Box<dyn Backend + 'a>,
    pub(crate) hashes: CodeHashes,
}

impl<'a> CodeObject<'a> {
    /// Reads the headers. What merely breaks the specification is accepted: [`check`](crate::check) judges it.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let Some(format) = Format::of(bytes) else {
            return Err(match hsaco_elf::Header::parse(bytes) {
                Ok(header) => error!(Malformed, "not GPU code: an ELF file for {}", header.machine_name()),
                Err(cause) => Error::from(cause).at("not a code object"),
            });
        };
        Ok(Self { bytes, format, backend: format.open(bytes)?, hashes: CodeHashes::new(bytes.len()) })
    }

    /// The whole object.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The kind of code.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The target that the object itself names. Bitcode and SPIR-V name none.
    pub fn target(&self) -> Option<&TargetId> {
        self.backend.target()
    }

    /// The code object version of an HSA object, such as 5.
    pub fn version(&self) -> Option<u8> {
        self.backend.version()
    }

    /// The kernels, with an error for each part that cannot be read. What follows an error is still valid.
    pub fn kernels(&self) -> impl Iterator<Item = Result<Kernel<'_>>> {
        let faults = self.backend.faults().iter().cloned().map(Err);
        faults.chain(self.backend.kernels())
    }

    /// The kernels that can be read.
    pub(crate) fn readable_kernels(&self) -> Vec<Kernel<'_>> {
        self.backend.kernels().into_iter().flatten().collect()
    }

    /// The metadata under the format's own keys, with all its notes merged into one document.
    ///
    /// A damaged note among several is left out: see [`faults`](Self::faults).
    pub fn metadata(&self) -> Result<Option<Document<'_>>> {
        Ok(match self.backend.documents() {
            [] => None,
            [only] => Some(only.clone()),
            several => {
                let parts = several.iter().map(Document::to_value).collect::<Result<Vec<_>, _>>()?;
                Some(Document::from_value(&merge::merge(&parts)))
            }
        })
    }

    /// Why parts of the object are missing from [`metadata`](Self::metadata).
    pub fn faults(&self) -> &[Error] {
        self.backend.faults()
    }

    /// Every note record, those that loaders read first. An error ends its section or segment.
    pub fn notes(&self) -> Result<Vec<Result<Note<'a>>>> {
        let notes = Notes::read(&self.format.elf(self.bytes)?)?;
        let faults = notes.faults.into_iter().map(Err);
        Ok(notes.records.iter().map(|record| Ok(record.note)).chain(faults).collect())
    }
}

impl fmt::Debug for CodeObject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodeObject")
            .field("format", &self.format)
            .field("target", &self.target())
            .finish_non_exhaustive()
    }
}
