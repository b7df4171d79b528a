//! Edits of whole note records.

use foldhash::HashMap;
use hsaco_elf::Editor;
use hsaco_note::{Document, NoteKind, Printf, Value};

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
    for (number, _) in numbers.iter().zip(&parts).filter(|(_, part)| !merge::is_map(part)) {
        objections.push(format!("note {number} holds no map, so merging would lose it"));
    }
    let mut merged = merge::merge(&parts);
    for key in ["amdhsa.printf", "Printf"] {
        if let Some(records) = merged.get_mut(key).and_then(Value::as_array_mut) {
            drop_repeats(records, objections);
        }
    }
    changes.replaced.insert(*first, notes.records[*first].note.with_data(&documents[0].encode(&merged)?));
    changes.replaced.extend(later.iter().map(|&number| (number, Vec::new())));
    Ok(())
}

/// The code holds the ids, so two different records with one id cannot be told apart.
fn drop_repeats(records: &mut Vec<Value>, objections: &mut Vec<String>) {
    let mut seen = HashMap::default();
    records.retain(|record| {
        // HIP gives every record the id 0, and tells them apart by a hash in the format.
        let Some(call) = record.as_str().and_then(Printf::parse) else { return true };
        let identity = (call.id, (call.id == 0).then(|| call.format.clone()));
        match seen.insert(identity, record.clone()) {
            Some(earlier) if earlier == *record => return false,
            Some(earlier) => objections.push(format!("printf id {} stands for both {earlier} and {record}", call.id)),
            None => {}
        }
        true
    });
}
