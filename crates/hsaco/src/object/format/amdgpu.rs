//! What HSA and PAL objects share: metadata in notes, and a target in e_flags.

use hsaco_elf::{Editor, Elf};
use hsaco_note::v2::Isa;
use hsaco_note::{Budget, Document, NoteKind, Value};
use hsaco_target::TargetId;
use hsaco_target::triple::replace_target_id;

use crate::Error;
use crate::object::draft::Draft;
use crate::object::notes::{NoteChanges, Notes};
use crate::support::error::{Result, error};

/// Whose e_flags LLVM writes for any system but HSA.
pub(crate) const OTHER_SYSTEMS_VERSION: u8 = 3;

#[derive(Debug)]
pub(crate) struct Amdgpu<'a> {
    pub(crate) elf: Elf<'a>,
    pub(crate) notes: Notes<'a>,
    pub(crate) documents: Vec<Document<'a>>,
    /// The number of each document's record.
    pub(crate) records: Vec<usize>,
    pub(crate) faults: Vec<Error>,
}

impl<'a> Amdgpu<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        let notes = Notes::read(&elf)?;
        let mut numbers = notes.of_kind(NoteKind::Metadata);
        if numbers.is_empty() {
            numbers = notes.of_kind(NoteKind::MetadataV2);
        }
        let (mut documents, mut records, mut faults) = (Vec::new(), Vec::new(), notes.faults.clone());
        let mut budget = Budget::new(numbers.iter().map(|&number| notes.records[number].note.data().len()).sum());
        for &number in &numbers {
            let Some(document) = notes.records[number].note.document() else { continue };
            // A lone document is not read until it is needed. Among several, a damaged one must not hide the rest.
            let is_whole =
                |document: &Document| if numbers.len() > 1 { document.to_msgpack().map(drop) } else { Ok(()) };
            let document = document.and_then(|document| budget.spend(&document).map(|()| document));
            match document.and_then(|document| is_whole(&document).map(|()| document)) {
                Ok(document) => {
                    documents.push(document);
                    records.push(number);
                }
                Err(fault) if fault.is_limit() => return Err(Error::from(fault).at("metadata")),
                Err(fault) => faults.push(Error::from(fault).at("metadata")),
            }
        }
        Ok(Self { elf, notes, documents, records, faults })
    }

    /// The records of the documents that differ from `parts`.
    pub(crate) fn encode(&self, parts: &[Value]) -> Result<NoteChanges> {
        let mut changes = NoteChanges::default();
        for ((document, &number), part) in self.documents.iter().zip(&self.records).zip(parts) {
            changes.replaced.insert(number, self.notes.records[number].note.with_data(&document.encode(part)?));
        }
        Ok(changes)
    }

    /// As [`encode`](Self::encode), for the documents of a draft, which may be an outline.
    pub(crate) fn encode_draft(&self, draft: Draft) -> Result<NoteChanges> {
        let ([document], &[number]) = (&self.documents[..], &self.records[..]) else {
            return self.encode(&draft.into_parts()?);
        };
        let record = self.notes.records[number].note.with_data(&document.encode_over(&draft.old, &draft.document)?);
        Ok(NoteChanges { replaced: [(number, record)].into(), added: Vec::new() })
    }

    /// Puts a target into e_flags, which have the layout of code object `version`, and into the ISA notes.
    pub(crate) fn relabel(
        &self,
        editor: &mut Editor<'a>,
        changes: &mut NoteChanges,
        target: &TargetId,
        version: u8,
    ) -> Result<()> {
        editor.set_flags(target.replace_in_e_flags(self.elf.header().flags, version)?);
        let mut name = target.to_string();
        for number in self.notes.of_kind(NoteKind::IsaVersion) {
            let note = self.notes.records[number].note;
            let unreadable = || error!(Malformed, "the ISA note at offset {:#x} is cut short", note.offset());
            let mut isa = Isa::parse(note.data()).ok_or_else(unreadable)?;
            (isa.major, isa.minor, isa.stepping) = target.to_isa_version()?;
            name = format!("gfx{}{}{:x}", isa.major, isa.minor, isa.stepping);
            changes.replaced.insert(number, note.with_data(&isa.to_bytes()));
        }
        for number in self.notes.of_kind(NoteKind::IsaName) {
            let note = self.notes.records[number].note;
            changes
                .replaced
                .insert(number, note.with_data(with_target(&String::from_utf8_lossy(note.data()), &name).as_bytes()));
        }
        Ok(())
    }
}

/// `amdgcn-amd-amdhsa--gfx900` with another target id after its triple, and the same NULs at its end.
pub(crate) fn with_target(old: &str, target: &str) -> String {
    let (old, nuls) = old.split_at(old.trim_end_matches('\0').len());
    let after_any_text = || format!("{}{target}", old.find("gfx").map_or("amdgcn-amd-amdhsa--", |start| &old[..start]));
    replace_target_id(old, target).unwrap_or_else(after_any_text) + nuls
}
