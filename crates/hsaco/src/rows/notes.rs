//! Raw note records.

use std::str::FromStr;

use hsaco_note::{Note, NoteKind, v2};

use super::Row;
use crate::support::error::{Error, Result, bail, error};
use crate::support::message::{counted, parse_number};
use crate::{CodeObject, Files, Object, schema};

/// Some note records of an object. It parses from `3`, `OWNER` or `OWNER:TYPE`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NoteChoice {
    /// The one at this position, from 0.
    Number(usize),
    /// Those of this owner, and of this type if one is given.
    Owner(String, Option<u32>),
}

impl FromStr for NoteChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match (text.parse(), text.rsplit_once(':')) {
            (Ok(number), _) => Self::Number(number),
            (_, Some((owner, note_type))) => {
                let too_large = |_| error!(Invalid, "the type {note_type} does not fit in 32 bits");
                Self::Owner(owner.into(), Some(parse_number(note_type)?.try_into().map_err(too_large)?))
            }
            _ => Self::Owner(text.into(), None),
        })
    }
}

impl NoteChoice {
    /// The records that are meant, with their numbers.
    pub(crate) fn records<'a>(&self, code: &CodeObject<'a>) -> Result<Vec<(usize, Note<'a>)>> {
        let is_meant = |(number, note): &(usize, Note)| match self {
            Self::Number(wanted) => number == wanted,
            Self::Owner(owner, kind) => {
                note.owner() == owner.as_bytes() && kind.is_none_or(|it| it == note.note_type())
            }
        };
        Ok(code.notes()?.into_iter().flatten().enumerate().filter(is_meant).collect())
    }
}

schema! {
    /// A raw note record.
    pub const NOTE = Note, "notes";
    fn note_row(object: &Object, number: usize, note: &Note) {
        /// The file, as it was named
        file "FILE": Path = object.file();
        /// The number of the object in it
        object "OBJ": Number = object.number();
        /// The number of the record, from 0
        note "NOTE": Number = number;
        /// Where it starts in the object
        offset "OFFSET": Number = note.offset();
        /// Its owner's name
        owner "OWNER": Text = String::from_utf8_lossy(note.owner());
        /// Its type as a number
        type "TYPE": Number = note.note_type();
        /// The bytes of its data
        size "SIZE": Number = note.data().len();
        /// The name of a known type, such as `NT_AMDGPU_METADATA`
        name "NAME": Word or null = note.kind().map(NoteKind::name);
        /// A summary for people
        contents "CONTENTS": Text or null = contents(note).map_err(|error| object.fault(error)).ok();
    }
}

pub(crate) fn note_rows(object: &Object) -> Result<Vec<Row>> {
    let code = object.code()?;
    let notes = if code.format().is_compiled() { code.notes()? } else { Vec::new() };
    let row = |(number, note)| note_row(object, number, &note);
    Ok(notes.into_iter().filter_map(|note| note.map_err(|it| object.fault(it)).ok()).enumerate().map(row).collect())
}

pub(crate) fn note_data(files: &Files, choice: &NoteChoice) -> Result<Vec<u8>> {
    files.walk_one(|object| match &choice.records(object.code()?)?[..] {
        [] => bail!(Invalid, "it has no such note: `hsaco notes` lists what there is"),
        [(_, note)] => Ok(Some(note.data().to_vec())),
        several => bail!(Invalid, "it has {} such notes: choose one by its number", several.len()),
    })
}

/// A line on what a record holds.
fn contents(note: &Note) -> Result<String> {
    const MOST_BYTES: usize = 32;
    let data = note.data();
    let cut_short = || error!(Malformed, "the note at offset {:#x} is cut short", note.offset());
    if let Some(document) = note.document() {
        let count = document.and_then(|document| Ok(document.view()?.kernels().len()));
        return Ok(counted(count.map_err(|error| Error::from(error).at("metadata"))?, "kernel"));
    }
    Ok(match note.kind() {
        Some(NoteKind::CodeObjectVersion) => {
            v2::Version::parse(data).map(|it| format!("{}.{}", it.major, it.minor)).ok_or_else(cut_short)?
        }
        Some(NoteKind::Hsail) => {
            v2::Hsail::parse(data).map(|it| format!("HSAIL {}.{}", it.major, it.minor)).ok_or_else(cut_short)?
        }
        Some(NoteKind::IsaVersion) => {
            let isa = v2::Isa::parse(data).ok_or_else(cut_short)?;
            format!("{}:{}:{}:{}:{}", isa.vendor, isa.architecture, isa.major, isa.minor, isa.stepping)
        }
        Some(NoteKind::IsaName) => String::from_utf8_lossy(data).trim_end_matches('\0').into(),
        Some(NoteKind::PalRegisters) => format!("{} registers", data.len() / 8),
        _ => {
            let bytes = data.iter().take(MOST_BYTES).map(|byte| format!("{byte:02x}"));
            bytes.chain((data.len() > MOST_BYTES).then(|| "…".into())).collect()
        }
    })
}
