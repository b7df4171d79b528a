//! Whether the runtime finds the notes, and what comgr keeps when it merges them.

use std::cell::LazyCell;
use std::ops::Range;

use hsaco_elf::Elf;
use hsaco_elf::abi::*;
use hsaco_note::{Document, Note, NoteKind, Root};

use super::Top;
use crate::object::capabilities::{OVERALIGNED_NOTES, REPEATED_PRINTF};
use crate::object::findings::{Findings, report};
use crate::object::format::amdgpu::Amdgpu;
use crate::object::format::hsa::metadata_version;
use crate::object::merge;
use crate::object::notes::{Home, is_note_alignment, metadata_notes, notes_in};
use crate::object::release::Release;
use crate::object::repair::{Repair, Structure};
use crate::object::rules::NOTE_DROPPED;

pub(super) fn check(file: &Amdgpu, version: u8, tops: &[Option<Top>], findings: &mut Findings) {
    for record in file.notes.records.iter().filter(|record| record.note.kind().is_some()) {
        let offset = record.note.offset();
        if !record.note.has_exact_owner() {
            report!(findings, NOTE_OWNER, "the owner of the note at {offset:#x} does not end in exactly one NUL");
            findings.repaired_by(Repair::from(Structure::NoteRecords));
        }
        if !record.note.bytes().len().is_multiple_of(4) {
            report!(findings, NOTE_ALIGNMENT, "the note at {offset:#x} is not padded to a multiple of 4 bytes");
            findings.repaired_by(Repair::from(Structure::NoteRecords));
        }
    }
    copies(&file.elf, findings);
    placement(file, findings);
    if version <= 2 {
        loader_notes(&file.elf, findings);
    }
    merging(file, version, tops, findings);
}

/// Reads the metadata twice: through the segments, as comgr does, and through the sections, as llvm-readelf does.
fn copies(elf: &Elf, findings: &mut Findings) {
    let mut read = |what: &str, index: usize, align: u64, area, releases: Range<Release>| {
        let found: Vec<_> = metadata_notes(area).map(|note| note.data()).collect();
        if !found.is_empty() && !is_note_alignment(align) {
            report!(findings, NOTE_ALIGNMENT, under releases, "{what} {index} is aligned to {align} bytes, but its notes to 4");
            findings.repaired_by(Repair::from(Structure::NoteAlignment));
        }
        found
    };
    let segments = elf.segments().iter().filter(|segment| segment.kind == PT_NOTE);
    let sections = elf.sections().iter().filter(|section| section.kind == SHT_NOTE);
    let strict = || OVERALIGNED_NOTES.end()..Release::END;
    let loaded: Vec<_> =
        segments.flat_map(|it| read("segment", it.index, it.align, elf.segment_data(it), strict())).collect();
    // comgr reads the sections only if no segment has the metadata.
    let for_sections = || if loaded.is_empty() { strict() } else { Release::NONE };
    let shown: Vec<_> = sections
        .clone()
        .flat_map(|it| read("section", it.index, it.align, elf.section_data(it), for_sections()))
        .collect();
    let are_same = |(a, b): (&&[u8], &&[u8])| std::ptr::eq(*a, *b) || a == b;
    let agree = loaded.len() == shown.len() && loaded.iter().zip(&shown).all(are_same);
    if !agree && !loaded.is_empty() && sections.count() > 0 {
        report!(
            findings,
            NOTE_MISMATCH,
            "PT_NOTE, which the runtime reads, and the note section hold different metadata"
        );
    }
}

fn placement(file: &Amdgpu, findings: &mut Findings) {
    let Some(area) = file.records.first().map(|&number| &file.notes.areas[file.notes.records[number].area]) else {
        return;
    };
    if let Home::Section(index) = area.home
        && !area.in_segment
        && file.elf.header().kind != ET_REL
        && file.elf.sections()[index].flags & SHF_ALLOC == 0
    {
        report!(findings, NOTE_NOT_LOADED, "the metadata is only in section {index}, which llvm-strip deletes");
    }
}

fn loader_notes(elf: &Elf, findings: &mut Findings) {
    let last = elf.sections().iter().rfind(|section| section.kind == SHT_NOTE);
    for kind in [NoteKind::CodeObjectVersion, NoteKind::IsaVersion] {
        let is_wanted = |note: Note| note.kind() == Some(kind) && note.owner() == b"AMD";
        if !last.is_some_and(|last| notes_in(elf.section_data(last)).any(is_wanted)) {
            report!(findings, V2_NOTES, "the last note section has no {}", kind.name());
        }
    }
}

/// What comgr compares of two notes.
struct Mergeable {
    /// Each number, and whether its encoding is a signed one.
    version: Option<Vec<(Option<u64>, bool)>>,
    has_kernels: bool,
    printf: Option<Vec<String>>,
}

/// Why comgr drops a note.
enum Loss {
    Always(&'static str),
    /// As when a linker splits one module into several.
    SamePrintf,
}

impl Mergeable {
    fn of(root: &Root) -> Self {
        let value = |name| super::root_value(root, name);
        let number = |item: hsaco_note::Node| (item.as_u64(), matches!(item.as_msgpack(), [0xd0..=0xd3, ..]));
        Self {
            version: value("amdhsa.version").map(|version| version.items().map(number).collect()),
            has_kernels: value("amdhsa.kernels").is_some(),
            printf: value("amdhsa.printf").map(|_| root.printf().map(String::from).collect()),
        }
    }

    fn add(&mut self, later: &Self) -> Result<(), Loss> {
        if self.version != later.version {
            return Err(Loss::Always("its amdhsa.version differs from the first note's, in value or encoding"));
        } else if !self.has_kernels || !later.has_kernels {
            return Err(Loss::Always("it or the first note lacks amdhsa.kernels"));
        }
        match (&self.printf, &later.printf) {
            (Some(ours), Some(theirs)) if ours == theirs => return Err(Loss::SamePrintf),
            (Some(_), Some(_)) => return Err(Loss::Always("an earlier note has another amdhsa.printf")),
            (Some(_), None) => {}
            (None, theirs) => self.printf = theirs.clone(),
        }
        Ok(())
    }
}

/// Whether one note can say all that these do. The linker has seen to it that all code is of the header's version.
fn can_merge(file: &Amdgpu, version: u8) -> bool {
    let Ok(parts) = file.documents.iter().map(Document::to_value).collect::<Result<Vec<_>, _>>() else { return false };
    let stated: Vec<_> = parts.iter().map(|part| part.get("amdhsa.version")).collect();
    let has_one_version =
        stated.iter().all(|it| *it == stated[0]) || stated.contains(&Some(&metadata_version(version)));
    has_one_version && merge::fold(&parts).losses.is_empty()
}

fn merging(file: &Amdgpu, version: u8, tops: &[Option<Top>], findings: &mut Findings) {
    let [Some(first), _, ..] = tops else { return };
    let mut merged = Mergeable::of(&first.root);
    let repair = LazyCell::new(|| can_merge(file, version).then_some(Repair::from(Structure::MergedNotes)));
    for ((document, &number), top) in file.documents.iter().zip(&file.records).zip(tops).skip(1) {
        let Some(top) = top else { continue };
        let note = Mergeable::of(&top.root);
        let only_the_first = Err(Loss::Always("it reads only the first of code object v2"));
        let Err(loss) = (if document.is_yaml() { only_the_first } else { merged.add(&note) }) else { continue };
        let Ok(view) = document.view() else { continue };
        let offset = file.notes.records[number].note.offset();
        let names = view.kernels().iter().map(|kernel| kernel.name().unwrap_or_default());
        match loss {
            Loss::SamePrintf => names.for_each(|name| {
                let message = format_args!(
                    "comgr before ROCm {} drops the note at {offset:#x}, and this \
                     kernel with it: an earlier note has this amdhsa.printf too",
                    REPEATED_PRINTF.first()
                );
                findings.add_under(REPEATED_PRINTF.too_early(), &NOTE_DROPPED, Some(&name), message);
                findings.repaired_by(repair.clone());
            }),
            Loss::Always(reason) if view.kernels().is_empty() && note.printf.is_some() => {
                report!(
                    findings,
                    NOTE_DROPPED,
                    "comgr drops the note at {offset:#x}, and its printf formats: {reason}"
                );
                findings.repaired_by(repair.clone());
            }
            Loss::Always(reason) => names.for_each(|name| {
                let message = format_args!("comgr drops the note at {offset:#x}, and this kernel with it: {reason}");
                findings.add(&NOTE_DROPPED, Some(&name), message);
                findings.repaired_by(repair.clone());
            }),
        }
    }
}
