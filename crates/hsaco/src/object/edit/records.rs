//! Edits of whole note records.

use hsaco_elf::Editor;
use hsaco_note::{Document, NoteKind};

use crate::CodeObject;
use crate::object::merge;
use crate::object::notes::{NoteChanges, Notes};
use crate::support::error::{Result, error};

#[derive(Clone, Debug)]
pub(super) enum RecordEdit {
    /// A whole record.
    Add(Vec<u8>),
    /// By their numbers.
    Remove(Vec<usize>),
    Merge,
}

impl RecordEdit {
    /// The new object. What speaks against it goes to `objections`.
    pub(super) fn run(&self, object: &CodeObject, objections: &mut Vec<String>) -> Result<Vec<u8>> {
        let elf = object.format().elf(object.bytes())?;
        let notes = Notes::read(&elf)?;
        let mut changes = NoteChanges::default();
        match self {
            Self::Add(record) => changes.added = record.clone(),
            Self::Remove(numbers) => {
                let count = notes.records.len();
                if let Some(number) = numbers.iter().find(|&&number| number >= count) {
                    return Err(error!(Invalid, "there is no note {number}: the object has {count}"));
                }
                changes.replaced.extend(numbers.iter().map(|&number| (number, Vec::new())));
            }
            Self::Merge => {
                for kind in [NoteKind::Metadata, NoteKind::MetadataV2] {
                    merge_notes(&notes, &notes.of_kind(kind), &mut changes, objections)?;
                }
            }
        }
        let mut editor = Editor::new(&elf);
        notes.write(&mut editor, &changes)?;
        Ok(editor.finish()?.to_vec())
    }
}

fn merge_notes(
    notes: &Notes,
    numbers: &[usize],
    changes: &mut NoteChanges,
    objections: &mut Vec<String>,
) -> Result<()> {
    let [first, later @ ..] = numbers else { return Ok(()) };
    if later.is_empty() {
        return Ok(());
    }
    let documents = numbers.iter().filter_map(|&number| notes.records[number].note.document());
    let documents = documents.collect::<Result<Vec<_>, _>>()?;
    let parts = documents.iter().map(Document::to_value).collect::<Result<Vec<_>, _>>()?;
    let folded = merge::fold(&parts);
    objections.extend(folded.losses);
    let merged = folded.document;
    changes.replaced.insert(*first, notes.records[*first].note.with_data(&documents[0].encode(&merged)?));
    changes.replaced.extend(later.iter().map(|&number| (number, Vec::new())));
    Ok(())
}
