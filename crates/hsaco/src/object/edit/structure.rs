//! Repairs of an HSA object's ELF file and notes. Code, descriptors and data keep their bytes and their addresses.

use hsaco_elf::abi::{PT_NOTE, SHT_NOTE, SHT_SYMTAB};
use hsaco_elf::{Editor, Elf, Section, Segment};
use hsaco_note::{Document, Note, Step, Value};

use super::changes::{Change, Versions};
use super::records::RecordEdit;
use crate::CodeObject;
use crate::object::draft::enter;
use crate::object::format::Backend;
use crate::object::format::amdgpu::with_target;
use crate::object::format::hsa::{Hsa, metadata_version};
use crate::object::notes::{NoteChanges, is_note_alignment, metadata_notes};
use crate::object::repair::Structure;
use crate::support::error::Result;

const NOTE_ALIGNMENT: u64 = 4;

/// The object with these repairs, and what differs in it.
pub(crate) fn restructure(old: &CodeObject, repairs: &[Structure]) -> Result<(Vec<u8>, Vec<Change>)> {
    let mut bytes = old.bytes().to_vec();
    for &repair in repairs {
        bytes = make(&bytes, repair)?;
    }
    let new = CodeObject::parse(&bytes).map_err(|error| error.at("the result cannot be read back"))?;
    let before = outline(&Hsa::parse(old.bytes())?);
    let after = outline(&Hsa::parse(&bytes)?);
    let differences = before.into_iter().zip(after).filter(|(before, after)| before != after);
    let mut changes: Vec<_> =
        differences.map(|((key, old), (_, new))| Change { kernel: None, key: key.into(), old, new }).collect();
    changes.extend(Versions::new(old, &new).changes()?);
    drop(new);
    Ok((bytes, changes))
}

/// What a repair can change, beside the metadata.
fn outline(hsa: &Hsa) -> [(&'static str, Option<Value>); 6] {
    let elf = &hsa.file.elf;
    let size = |name| Some(format!("{} bytes", elf.section_by_name(name)?.size).into());
    let segments = metadata_segments(elf);
    let sections = metadata_sections(elf);
    let alignments = segments.map(|it| it.align).chain(sections.map(|it| it.align));
    let alignment = alignments.max_by_key(|&align| (!is_note_alignment(align), align));
    // The first note's key shows in the metadata.
    let lacks_target = |document: &&Document| document.view().is_ok_and(|view| view.root().target().is_none());
    let later_notes_without_target = hsa.documents().iter().skip(1).filter(lacks_target).count() as u64;
    [
        ("later notes without amdhsa.target", Some(later_notes_without_target.into())),
        ("code object version", hsa.version().map(|version| u64::from(version).into())),
        (".symtab", size(".symtab")),
        (".strtab", size(".strtab")),
        ("note alignment", alignment.map(Value::from)),
        ("malformed note records", Some((malformed_records(hsa).count() as u64).into())),
    ]
}

fn make(bytes: &[u8], repair: Structure) -> Result<Vec<u8>> {
    let hsa = Hsa::parse(bytes)?;
    let elf = &hsa.file.elf;
    let mut editor = Editor::new(elf);
    match repair {
        Structure::NoteRecords => {
            let anew = |note: Note| Note::record(&String::from_utf8_lossy(note.owner()), note.note_type(), note.data());
            let replaced = malformed_records(&hsa).map(|(number, note)| (number, anew(note))).collect();
            hsa.file.notes.write(&mut editor, &NoteChanges { replaced, added: Vec::new() })?;
        }
        Structure::NoteAlignment => {
            for segment in metadata_segments(elf) {
                editor.set_segment_alignment(segment.index, NOTE_ALIGNMENT)?;
            }
            for section in metadata_sections(elf) {
                editor.set_section_alignment(section.index, NOTE_ALIGNMENT)?;
            }
        }
        Structure::MergedNotes => return merge_notes(&hsa),
        Structure::SymbolTable => match elf.sections().iter().find(|section| section.kind == SHT_SYMTAB) {
            Some(symbols) => editor.copy_string_table(symbols.link as usize, ".strtab").map(drop)?,
            None => editor.copy_dynamic_symbols()?,
        },
        Structure::Version(version) => {
            editor.set_abi_version(version - 2);
            editor.set_flags(hsa.target.to_e_flags(version)?);
            let old_version = hsa.version().map(metadata_version);
            change_roots(&hsa, &mut editor, |root| {
                if root.get("amdhsa.version") == old_version.as_ref() {
                    root.insert("amdhsa.version", metadata_version(version));
                }
                add_target(&hsa, root)
            })?;
        }
        Structure::TargetKey => change_roots(&hsa, &mut editor, |root| add_target(&hsa, root))?,
    }
    Ok(editor.finish()?.to_vec())
}

/// The note segments that hold metadata.
fn metadata_segments<'e>(elf: &'e Elf) -> impl Iterator<Item = &'e Segment> {
    elf.segments().iter().filter(|it| it.kind == PT_NOTE && metadata_notes(elf.segment_data(it)).next().is_some())
}

fn metadata_sections<'e, 'a>(elf: &'e Elf<'a>) -> impl Iterator<Item = &'e Section<'a>> {
    elf.sections().iter().filter(|it| it.kind == SHT_NOTE && metadata_notes(elf.section_data(it)).next().is_some())
}

/// AMD's records that a runtime would not find, with their numbers.
fn malformed_records<'a>(hsa: &Hsa<'a>) -> impl Iterator<Item = (usize, Note<'a>)> {
    let is_sound = |note: &Note| note.has_exact_owner() && note.bytes().len().is_multiple_of(NOTE_ALIGNMENT as usize);
    let notes = hsa.file.notes.records.iter().map(|record| record.note).enumerate();
    notes.filter(move |(_, note)| note.kind().is_some() && !is_sound(note))
}

/// Notes that differ in `amdhsa.version` get that of the ELF header.
fn merge_notes(hsa: &Hsa) -> Result<Vec<u8>> {
    let stated = |document: &Document| document.view().ok()?.root().version();
    let agree = hsa.documents().iter().all(|document| stated(document) == stated(&hsa.documents()[0]));
    let mut editor = Editor::new(&hsa.file.elf);
    if let Some(version) = hsa.version().filter(|&version| version > 2 && !agree) {
        change_roots(hsa, &mut editor, |root| {
            root.insert("amdhsa.version", metadata_version(version));
            Ok(())
        })?;
    }
    let agreed = editor.finish()?.to_vec();
    // The rule has seen that nothing is lost.
    RecordEdit::Merge.run(&CodeObject::parse(&agreed)?, &mut Vec::new())
}

fn change_roots<'a>(hsa: &Hsa<'a>, editor: &mut Editor<'a>, change: impl Fn(&mut Value) -> Result<()>) -> Result<()> {
    let mut roots = hsa.file.documents.iter().map(Document::to_value).collect::<Result<Vec<_>, _>>()?;
    roots.iter_mut().try_for_each(change)?;
    hsa.file.notes.write(editor, &hsa.file.encode(&roots)?)
}

fn add_target(hsa: &Hsa, root: &mut Value) -> Result<()> {
    if root.get("amdhsa.target").is_none() {
        *enter(root, &Step::Key("amdhsa.target".into()))? = with_target("", &hsa.target.to_string()).into();
    }
    Ok(())
}
