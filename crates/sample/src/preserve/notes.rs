//! The records of a note section, written otherwise. What comgr makes of each form decides what is allowed.

use hsaco::note::{Note, NoteKind, Value, v2};
use hsaco_elf::abi::SHT_NOTE;
use hsaco_elf::{Editor, Elf};

use super::encoding::{Encoder, shuffle_keys};
use super::unknown;
use crate::rng::Rng;
use crate::traits::{Trait, Traits};

const KERNELS: &str = "amdhsa.kernels";
const PRINTF: &str = "amdhsa.printf";

/// The object with its metadata written anew. `None` unless one section holds all of that.
pub(super) fn rewrite(object: &[u8], traits: &mut Traits) -> Option<Vec<u8>> {
    let elf = Elf::parse(object).ok()?;
    let has_metadata = |area| Note::all(area, 0).flatten().any(|note| note.document().is_some());
    let notes = elf.sections().iter().filter(|section| section.kind == SHT_NOTE);
    let mut sections = notes.filter(|section| elf.section_data(section).is_ok_and(has_metadata));
    let section = sections.next().filter(|_| sections.next().is_none())?;

    let mut records = Vec::new();
    for note in Note::all(elf.section_data(section).ok()?, 0) {
        let note = note.ok()?;
        match note.kind() {
            Some(NoteKind::Metadata) => {
                let root = read_msgpack(&note, traits)?;
                // Tools show a kernel with the printf records of its own note.
                let documents = if root.get(PRINTF).is_some() { vec![root] } else { documents(root, traits) };
                records.extend(msgpack_records(documents, traits));
            }
            Some(NoteKind::MetadataV2) => records.push(yaml_record(read_yaml(&note)?, traits).ok()?),
            _ => records.push(note.with_data(note.data())),
        }
    }
    let mut editor = Editor::new(&elf);
    editor.replace_section(section.index, join(records, traits)).ok()?;
    Some(editor.finish().ok()?.to_vec())
}

fn read_msgpack(note: &Note, traits: &mut Traits) -> Option<Value> {
    let mut root = note.document()?.ok()?.to_value().ok().filter(is_exact)?;
    if let Some(mut rng) = traits.take(Trait::UnknownKeys) {
        unknown::add_to_root(&mut rng, &mut root);
        for kernel in root.get_mut(KERNELS).and_then(Value::as_array_mut).into_iter().flatten() {
            unknown::add_to_kernel(&mut rng, kernel);
        }
    }
    Some(root)
}

/// Whether the value says all that its bytes did. Text that is not UTF-8 does not.
fn is_exact(value: &Value) -> bool {
    !value.as_str().is_some_and(|text| text.contains(char::REPLACEMENT_CHARACTER))
        && value.items().iter().all(is_exact)
        && value.entries().iter().all(|(key, value)| is_exact(key) && is_exact(value))
}

/// What a scalar of YAML means depends on its spelling, so only a document that we would spell the same is taken.
fn read_yaml(note: &Note) -> Option<Value> {
    let root = note.document()?.ok()?.to_value().ok()?;
    (v2::to_yaml(&root).ok()? == note.data()).then_some(root)
}

/// The record of a v2 document. Its first readers refused unknown keys, and comgr reads only one such note.
pub(crate) fn yaml_record(mut root: Value, traits: &mut Traits) -> Result<Vec<u8>, hsaco::note::Error> {
    if let Some(mut rng) = traits.take(Trait::KeyOrder) {
        shuffle_keys(&mut root, rng.seed());
    }
    Ok(NoteKind::MetadataV2.record(&v2::to_yaml(&root)?))
}

/// The document, or its parts.
pub(crate) fn documents(root: Value, traits: &mut Traits) -> Vec<Value> {
    traits.attempt(Trait::SplitNotes, |mut rng| split(&root, &mut rng)).unwrap_or_else(|| vec![root])
}

/// The records of documents of v3 or later.
pub(crate) fn msgpack_records(mut documents: Vec<Value>, traits: &mut Traits) -> Vec<Vec<u8>> {
    if let Some(mut rng) = traits.take(Trait::KeyOrder) {
        let seed = rng.seed();
        documents.iter_mut().for_each(|root| shuffle_keys(root, seed));
    }
    let encoder = Encoder::new(traits);
    // Readers stop at the end of the first value.
    let zeros = traits.take_at(Trait::Padding, 0, 2).map_or(0, |mut rng| rng.within(1..=9));
    let record = |document: &Value| {
        let mut data = encoder.encode(document);
        data.resize(data.len() + zeros as usize, 0);
        NoteKind::Metadata.record(&data)
    };
    documents.iter().map(record).collect()
}

/// comgr appends the kernels of each later note that has the same version, unless both have printf records.
fn split(root: &Value, rng: &mut Rng) -> Option<Vec<Value>> {
    let mut frame = root.clone();
    let kernels = std::mem::take(frame.get_mut(KERNELS)?.as_array_mut()?);
    if kernels.len() < 2 || root.get("amdhsa.version").is_none() {
        return None;
    }
    let shares = kernels.chunks(kernels.len().div_ceil(rng.within(2..=3) as usize));
    let printer = rng.index(shares.len())?;
    let document = |(number, share): (usize, &[Value])| {
        let mut document = frame.clone();
        document.insert(KERNELS, Value::Array(share.to_vec()));
        if number != printer {
            document.remove(PRINTF);
        }
        document
    };
    Some(shares.enumerate().map(document).collect())
}

/// The contents of a note section.
pub(crate) fn join(mut records: Vec<Vec<u8>>, traits: &mut Traits) -> Vec<u8> {
    if let Some(mut rng) = traits.take(Trait::UnknownNotes) {
        for _ in 0..rng.within(1..=3) {
            let record = unknown::note(&mut rng);
            records.insert(rng.up_to(records.len() as u64) as usize, record);
        }
    }
    records.concat()
}
