//! Where the note records of an ELF file lie, and how changed ones go back.

use std::collections::BTreeMap;
use std::ops::Range;

use hsaco_elf::abi::{PT_NOTE, SHT_NOTE};
use hsaco_elf::{Editor, Elf, Section};
use hsaco_note::{Note, NoteKind};

use crate::Error;
use crate::support::error::{Result, error};
use crate::support::limits::{MAX_NOTE_AREAS, MAX_NOTE_RECORDS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Section(usize),
    /// A PT_NOTE that no sections describe exactly.
    Segment(usize),
}

/// A run of records. No two areas overlap.
#[derive(Debug)]
pub(crate) struct Area<'a> {
    pub(crate) home: Home,
    pub(crate) offset: u64,
    pub(crate) bytes: &'a [u8],
    /// Whether a PT_NOTE covers it. comgr looks elsewhere only when these have no metadata.
    pub(crate) in_segment: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Record<'a> {
    pub(crate) area: usize,
    pub(crate) note: Note<'a>,
}

#[derive(Debug, Default)]
pub(crate) struct Notes<'a> {
    pub(crate) areas: Vec<Area<'a>>,
    pub(crate) records: Vec<Record<'a>>,
    pub(crate) faults: Vec<Error>,
}

/// New records, to be written with [`Notes::write`].
#[derive(Debug, Default)]
pub(crate) struct NoteChanges {
    /// By the number of the old record. An empty one removes it.
    pub(crate) replaced: BTreeMap<usize, Vec<u8>>,
    pub(crate) added: Vec<u8>,
}

impl<'a> Notes<'a> {
    pub(crate) fn read(elf: &Elf<'a>) -> Result<Self> {
        let segments: Vec<_> = elf.segments().iter().filter(|segment| segment.kind == PT_NOTE).collect();
        // Intel's section of metrics has the type of notes, but holds no records.
        let has_records = |section: &&Section| section.kind == SHT_NOTE && section.name != b".note.intelgt.metrics";
        let sections: Vec<_> = elf.sections().iter().filter(has_records).collect();
        if segments.len() + sections.len() > MAX_NOTE_AREAS {
            return Err(error!(Malformed, "the object has more than {MAX_NOTE_AREAS} note sections and segments"));
        }
        let mut notes = Self::default();
        let add_section = |notes: &mut Self, section: &Section, in_segment| {
            notes.add(Home::Section(section.index), section.offset, elf.section_data(section), in_segment);
        };
        for segment in segments {
            let range = extent(segment.offset, segment.file_size);
            let inside: Vec<_> = sections.iter().filter(|section| range.contains(&section.offset)).collect();
            let follow =
                |end: u64, section: &&&Section| (section.offset == end).then(|| end.saturating_add(section.size));
            if inside.iter().try_fold(range.start, follow) == Some(range.end) {
                inside.into_iter().for_each(|section| add_section(&mut notes, section, true));
            } else {
                notes.add(Home::Segment(segment.index), segment.offset, elf.segment_data(segment), true);
            }
        }
        sections.into_iter().for_each(|section| add_section(&mut notes, section, false));
        if notes.records.len() > MAX_NOTE_RECORDS {
            return Err(error!(Limit, "there are more than {MAX_NOTE_RECORDS} note records, which is the limit"));
        }
        Ok(notes)
    }

    fn add(&mut self, home: Home, offset: u64, bytes: hsaco_elf::Result<&'a [u8]>, in_segment: bool) {
        let bytes = match bytes {
            Ok(bytes) => bytes,
            Err(fault) => return self.faults.push(fault.into()),
        };
        let range = extent(offset, bytes.len() as u64);
        let overlaps = |area: &Area| area.offset < range.end && range.start < area.offset + area.bytes.len() as u64;
        if self.areas.iter().any(|area| area.home == home || overlaps(area)) {
            return;
        }
        // One more than the limit shows that it is exceeded.
        for note in Note::all(bytes, offset).take(MAX_NOTE_RECORDS + 1 - self.records.len()) {
            match note {
                Ok(note) => self.records.push(Record { area: self.areas.len(), note }),
                Err(fault) => self.faults.push(Error::from(fault).at("notes")),
            }
        }
        self.areas.push(Area { home, offset, bytes, in_segment });
    }

    /// The numbers of the records of a kind: those in segments, or if there are none, those in sections.
    pub(crate) fn of_kind(&self, kind: NoteKind) -> Vec<usize> {
        let mut found: Vec<_> =
            (0..self.records.len()).filter(|&n| self.records[n].note.kind() == Some(kind)).collect();
        let in_segment = |&number: &usize| self.areas[self.records[number].area].in_segment;
        if found.iter().any(in_segment) {
            found.retain(in_segment);
        }
        found
    }

    /// The data of the first record of a kind.
    pub(crate) fn data(&self, kind: NoteKind) -> Option<&'a [u8]> {
        self.of_kind(kind).first().map(|&number| self.records[number].note.data())
    }

    /// Writes the areas that have changed.
    pub(crate) fn write(&self, editor: &mut Editor<'a>, changes: &NoteChanges) -> Result<()> {
        // ROCr reads only one note section, so a new record joins AMD's own instead of getting another.
        let receiver = self.records.iter().find(|record| record.note.kind().is_some()).map(|record| record.area);
        let receiver = receiver.or(self.areas.len().checked_sub(1));
        if receiver.is_none() && !changes.added.is_empty() {
            editor.add_note_section(".note", changes.added.clone())?;
        }
        for (index, area) in self.areas.iter().enumerate() {
            let (mut bytes, mut read) = (Vec::with_capacity(area.bytes.len()), 0);
            for (number, record) in self.records.iter().enumerate().filter(|(_, record)| record.area == index) {
                bytes.extend_from_slice(changes.replaced.get(&number).map_or(record.note.bytes(), Vec::as_slice));
                read += record.note.bytes().len();
            }
            if receiver == Some(index) && !changes.added.is_empty() {
                bytes.resize(bytes.len().next_multiple_of(4), 0);
                bytes.extend_from_slice(&changes.added);
            }
            bytes.extend_from_slice(&area.bytes[read..]);
            if bytes != area.bytes {
                match area.home {
                    Home::Section(index) => editor.replace_section(index, bytes)?,
                    Home::Segment(index) => editor.replace_segment(index, bytes)?,
                };
            }
        }
        Ok(())
    }
}

fn extent(offset: u64, size: u64) -> Range<u64> {
    offset..offset.saturating_add(size)
}

/// The records of a segment or a section, as far as they can be read.
pub(crate) fn notes_in(area: hsaco_elf::Result<&[u8]>) -> impl Iterator<Item = Note<'_>> {
    Note::all(area.unwrap_or_default(), 0).flatten()
}

/// Whether comgr reads notes that are padded to 4 bytes from a segment or section with this alignment.
pub(crate) fn is_note_alignment(align: u64) -> bool {
    matches!(align, 0 | 1 | 4)
}

pub(crate) fn metadata_notes(area: hsaco_elf::Result<&[u8]>) -> impl Iterator<Item = Note<'_>> {
    notes_in(area).filter(|note| matches!(note.kind(), Some(NoteKind::Metadata | NoteKind::MetadataV2)))
}
