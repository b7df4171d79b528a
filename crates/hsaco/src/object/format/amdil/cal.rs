//! The inner ELF file of a kernel, whose `ATI CAL` notes say how to start its code.

use hsaco_elf::Elf;
use hsaco_elf::abi::PT_NOTE;
use hsaco_note::Note;

use crate::Error;
use crate::object::format::translate::words;
use crate::support::error::{Result, error};
use crate::support::limits::MAX_NOTE_AREAS;

const PROGINFO: u32 = 1;
pub(super) const INPUTS: u32 = 2;
pub(super) const CONSTANT_BUFFERS: u32 = 10;
pub(super) const UAVS: u32 = 16;

// Keys of PROGINFO.
pub(super) const PGM_RSRC2: u32 = 0x2e13;
/// Y and Z follow.
pub(super) const THREADS_X: u32 = 0x8000_001c;
pub(super) const WAVEFRONT_SIZE: u32 = 0x8000_0078;
pub(super) const LDS_USED: u32 = 0x8000_0082;
pub(super) const VGPRS: u32 = 0x8000_1041;
pub(super) const SGPRS: u32 = 0x8000_1042;
pub(super) const FLOAT_MODE: u32 = 0x8000_1043;
pub(super) const IEEE_MODE: u32 = 0x8000_1044;
pub(super) const SCRATCH_WORDS: u32 = 0x8000_1045;

/// The encoding that holds machine code. Early drivers put one with tokenised IL before it.
#[derive(Debug, Default)]
pub(super) struct Encoding<'a> {
    /// Their offsets count from the start of the inner file.
    notes: Vec<Note<'a>>,
    pub(super) code_size: Option<u64>,
    /// In the inner file.
    pub(super) code_offset: Option<u64>,
}

impl<'a> Encoding<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        let segments: Vec<_> = elf.segments().iter().filter(|segment| segment.kind == PT_NOTE).collect();
        if segments.len() > MAX_NOTE_AREAS {
            return Err(error!(Malformed, "there are more than {MAX_NOTE_AREAS} encodings"));
        }
        let texts: Vec<_> = elf.sections().iter().filter(|section| section.name == b".text").collect();
        let mut chosen = Self::default();
        for (index, segment) in segments.into_iter().enumerate() {
            let notes = Note::all(elf.segment_data(segment)?, segment.offset).collect::<Result<_, _>>();
            let text = texts.get(index);
            let code_offset = text.filter(|text| elf.section_data(text).is_ok()).map(|text| text.offset);
            let encoding = Self { notes: notes.map_err(Error::from)?, code_size: text.map(|it| it.size), code_offset };
            if encoding.has_rsrc2() || !chosen.has_rsrc2() {
                chosen = encoding;
            }
        }
        Ok(chosen)
    }

    fn has_rsrc2(&self) -> bool {
        self.words(PROGINFO).iter().step_by(2).any(|&key| key == PGM_RSRC2)
    }

    fn note(&self, note_type: u32) -> Option<&Note<'a>> {
        self.notes.iter().find(|note| note.note_type() == note_type && note.owner() == b"ATI CAL")
    }

    pub(super) fn proginfo(&self) -> Option<&Note<'a>> {
        self.note(PROGINFO)
    }

    /// The data of a note. Empty if there is none.
    pub(super) fn words(&self, note_type: u32) -> Vec<u32> {
        self.note(note_type).map_or(Vec::new(), |note| words(note.data()))
    }
}
