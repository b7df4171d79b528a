//! Turns a draft into bytes: keys, registers, symbols and labels together.

use hsaco_elf::Editor;
use hsaco_note::{Path, Value};

use super::stage::{REGISTERS, Stage};
use super::{PIPELINES, Pal, pairs_document};
use crate::object::draft::{Draft, Setting};
use crate::object::format::translate::{self, Place, items, path};
use crate::object::notes::NoteChanges;
use crate::support::error::{Result, error};

pub(super) fn write(pal: &Pal, mut draft: Draft) -> Result<Vec<u8>> {
    let (old, symbols) = (std::mem::take(&mut draft.old), pal.code_sizes());
    // Pipelines have no names to be told apart by, so once some come or go, each stays as it was typed.
    let is_aligned = items(&old, PIPELINES).len() == items(&draft.document, PIPELINES).len();
    if !(is_aligned || draft.fields.is_empty()) {
        return Err(error!(
            Invalid,
            "add or remove pipelines in one edit, and set the fields of registers in the next"
        ));
    }
    let mut renames = Vec::new();
    for (kernel, (number, before, stage)) in pal.stages(&old).into_iter().enumerate().filter(|_| is_aligned) {
        let (fields, name) = (draft.fields.remove(&kernel).unwrap_or_default(), draft.names.remove(&kernel));
        let Some(after) = draft.document.at_mut(&path([PIPELINES]).join(number)) else { continue };
        let old_name = stage.symbol(before);
        let is_asked = name.is_some();
        update(stage, before, after, fields, name).map_err(|error| error.at(&old_name))?;
        // A typed name that is a symbol already only points the stage at other code.
        let new_name = stage.entry_point(after).map(|(_, name)| name.to_owned());
        let is_new = |name: &String| *name != old_name && (is_asked || !symbols.contains_key(name.as_bytes()));
        renames.extend(new_name.filter(is_new).map(|name| (old_name, name)));
    }
    expect_words(&old, &draft.document)?;

    let mut editor = Editor::new(&pal.file.elf);
    editor.rename_symbols(&renames)?;
    let target = draft.target.take().filter(|target| *target != pal.target);
    let parts = draft.into_parts()?;
    let mut notes = if pal.is_pairs { encode_pairs(pal, &parts)? } else { pal.file.encode(&parts)? };
    if let Some(target) = &target {
        super::target::write(&pal.file, &mut editor, &mut notes, target)?;
    }
    pal.file.notes.write(&mut editor, &notes)?;
    Ok(editor.finish()?.to_vec())
}

fn update(
    stage: Stage,
    old: &Value,
    new: &mut Value,
    fields: Vec<(Setting, i128)>,
    name: Option<String>,
) -> Result<()> {
    if let Some(name) = name {
        let nameless = || error!(Unsupported, "the metadata names no entry point, so PAL finds the stage by this name");
        stage.entry_point(new).ok_or_else(nameless)?.0.write(new, &name.into())?;
    }
    translate::set_fields(new, &stage.fields(new), fields)?;
    if new == old {
        return Ok(());
    }
    let read = |map: &Value, key| stage.facts(map).iter().find(|fact| fact.key == key)?.read(map);
    translate::reconcile(&stage.facts(old), old, new)?;
    // A granule of VGPRs depends on the size of the wave.
    if read(old, ".wavefront_size") != read(new, ".wavefront_size")
        && let Some(count) = read(new, ".vgpr_count")
    {
        stage
            .facts(new)
            .iter()
            .filter(|fact| fact.key == ".vgpr_count")
            .try_for_each(|fact| fact.write(new, &count))?;
    }
    Ok(())
}

/// Fails on registers that an edit has given anything but 32 bits.
fn expect_words(old: &Value, new: &Value) -> Result<()> {
    (0..items(new, PIPELINES).len()).try_for_each(|number| {
        let path: Path = path([PIPELINES]).join(number).join(REGISTERS);
        let was_sound = old.at(&path).is_none_or(|registers| translate::register_pairs(registers).is_ok());
        let registers = new.at(&path).filter(|_| was_sound);
        registers.map_or(Ok(()), |it| translate::register_pairs(it).map(drop).map_err(|error| error.at_path(&path)))
    })
}

fn encode_pairs(pal: &Pal, parts: &[Value]) -> Result<NoteChanges> {
    let mut changes = NoteChanges::default();
    for (&number, part) in pal.file.records.iter().zip(parts) {
        let registers = part.at(&path([PIPELINES]).join(0).join(REGISTERS));
        let Some(registers @ Value::Map(_)) = registers.filter(|&it| *part == pairs_document(it.clone())) else {
            return Err(error!(
                Unsupported,
                "a note of register pairs holds the {REGISTERS} of one pipeline, and no more"
            ));
        };
        let note = pal.file.notes.records[number].note;
        let words = translate::register_pairs(registers)?.into_flattened();
        let data = words.into_iter().flat_map(u32::to_le_bytes).chain(note.data().as_chunks::<8>().1.iter().copied());
        changes.replaced.insert(number, note.with_data(&data.collect::<Vec<_>>()));
    }
    Ok(changes)
}
