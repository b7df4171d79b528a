//! The records of an ELF file.

use std::ops::Range;

use hsaco::note::Note;
use hsaco_elf::Elf;
use hsaco_elf::abi::*;

use super::damage::Damage::{self, *};
use super::damage::Outcome;
use super::fields::{Shape, Survey};
use crate::parts::{Defined, Home, Payload, tables};
use crate::rng::Rng;

/// The records whose form depends on the class.
struct Class {
    header: Shape,
    section: Shape,
    segment: Shape,
    symbol: Shape,
    relocation: Shape,
    dynamic: Shape,
}

#[rustfmt::skip]
macro_rules! class {
    ($word:literal, segment: $segment:expr, symbol: $symbol:expr, relocation: $relocation:expr) => {
        Class {
            header: Shape { name: "ELF header", fields: &[
                ("the magic", 4, Noise), ("EI_CLASS", 1, Types), ("EI_DATA", 1, Types), ("EI_VERSION", 1, Types),
                ("EI_OSABI", 1, Types), ("EI_ABIVERSION", 1, Types), ("EI_PAD", 7, ReservedBits), ("e_type", 2, Types),
                ("e_machine", 2, Types), ("e_version", 4, Types), ("e_entry", $word, Offsets),
                ("e_phoff", $word, Offsets), ("e_shoff", $word, Offsets), ("e_flags", 4, Values),
                ("e_ehsize", 2, Lengths), ("e_phentsize", 2, Lengths), ("e_phnum", 2, Counts),
                ("e_shentsize", 2, Lengths), ("e_shnum", 2, Counts), ("e_shstrndx", 2, Offsets),
            ] },
            section: Shape { name: "section header", fields: &[
                ("sh_name", 4, Offsets), ("sh_type", 4, Types), ("sh_flags", $word, Values),
                ("sh_addr", $word, Offsets), ("sh_offset", $word, Offsets), ("sh_size", $word, Lengths),
                ("sh_link", 4, Offsets), ("sh_info", 4, Counts), ("sh_addralign", $word, Values),
                ("sh_entsize", $word, Lengths),
            ] },
            segment: Shape { name: "program header", fields: &$segment },
            symbol: Shape { name: "symbol", fields: &$symbol },
            relocation: Shape { name: "relocation", fields: &$relocation },
            dynamic: Shape { name: "dynamic entry", fields: &[("d_tag", $word, Types), ("d_val", $word, Offsets)] },
        }
    };
}

static ELF32: Class = class! { 4,
    segment: [
        ("p_type", 4, Types), ("p_offset", 4, Offsets), ("p_vaddr", 4, Offsets), ("p_paddr", 4, Values),
        ("p_filesz", 4, Lengths), ("p_memsz", 4, Lengths), ("p_flags", 4, Values), ("p_align", 4, Values),
    ],
    symbol: [
        ("st_name", 4, Offsets), ("st_value", 4, Offsets), ("st_size", 4, Lengths), ("st_info", 1, Types),
        ("st_other", 1, Values), ("st_shndx", 2, Offsets),
    ],
    relocation: [("r_offset", 4, Offsets), ("r_type", 1, Types), ("r_sym", 3, Offsets)]
};
static ELF64: Class = class! { 8,
    segment: [
        ("p_type", 4, Types), ("p_flags", 4, Values), ("p_offset", 8, Offsets), ("p_vaddr", 8, Offsets),
        ("p_paddr", 8, Values), ("p_filesz", 8, Lengths), ("p_memsz", 8, Lengths), ("p_align", 8, Values),
    ],
    symbol: [
        ("st_name", 4, Offsets), ("st_info", 1, Types), ("st_other", 1, Values), ("st_shndx", 2, Offsets),
        ("st_value", 8, Offsets), ("st_size", 8, Lengths),
    ],
    relocation: [("r_offset", 8, Offsets), ("r_type", 4, Types), ("r_sym", 4, Offsets)]
};
static NOTE: Shape =
    Shape { name: "note", fields: &[("n_namesz", 4, Lengths), ("n_descsz", 4, Lengths), ("n_type", 4, Types)] };
static NOTE_WORD: Shape = Shape { name: "note data", fields: &[("a word", 4, Values)] };
static HASH: Shape = Shape { name: "hash table", fields: &[("nbucket", 4, Counts), ("nchain", 4, Counts)] };
static GNU_HASH: Shape = Shape {
    name: "GNU hash table",
    fields: &[
        ("nbuckets", 4, Counts),
        ("symoffset", 4, Offsets),
        ("bloom_size", 4, Lengths),
        ("bloom_shift", 4, Values),
    ],
};
static HASH_LINK: Shape = Shape { name: "hash bucket or chain", fields: &[("the symbol's index", 4, Offsets)] };
static GNU_HASH_WORD: Shape = Shape { name: "GNU hash filter, bucket or chain", fields: &[("a word", 4, Offsets)] };
static STRINGS_END: Shape = Shape { name: "string table's end", fields: &[("the last NUL", 1, Values)] };
static AMDGPU_FLAGS: Shape = Shape {
    name: "e_flags",
    fields: &[
        ("the processor", 1, DisagreeingCopies),
        ("the features", 1, DisagreeingCopies),
        ("byte 2", 1, ReservedBits),
    ],
};
static NOTE_SEGMENT: Shape =
    Shape { name: "PT_NOTE", fields: &[("p_filesz, unlike the section", 4, DisagreeingCopies)] };
static SYMBOL_NAME: Shape = Shape { name: "symbol's name", fields: &[("the first letter", 1, DisagreeingCopies)] };
static AMDIL_HEADER: Shape = Shape { name: "AMDIL kernel header", fields: &[("a memory size", 4, DisagreeingCopies)] };
static WRAPPER: Shape = Shape {
    name: "HIP wrapper",
    fields: &[
        ("the magic", 4, Types),
        ("the version", 4, Types),
        ("the pointer", 8, Offsets),
        ("the rest", 8, ReservedBits),
    ],
};

/// Notes the records of the ELF file in a range. `inner` does so for a range that may hold another file.
pub(super) fn survey(
    survey: &mut Survey,
    range: Range<usize>,
    inner: impl Fn(&mut Survey, Range<usize>) -> Option<()>,
) -> Option<()> {
    let (bytes, base) = (&survey.file[range.clone()], range.start);
    let at = |offset: u64| base.saturating_add(usize::try_from(offset).unwrap_or(usize::MAX));
    let class = if bytes.get(4) == Some(&1) { &ELF32 } else { &ELF64 };
    survey.add(&class.header, base)?;
    let elf = Elf::parse(bytes).ok()?;
    let is_amdgpu = elf.header().machine == EM_AMDGPU && elf.header().is_64;
    if is_amdgpu {
        survey.add(&AMDGPU_FLAGS, at(48));
    }
    for segment in elf.segments() {
        survey.add(&class.segment, at(segment.header_offset))?;
        if segment.kind == PT_NOTE && is_amdgpu {
            survey.add(&NOTE_SEGMENT, at(segment.header_offset + 32));
        } else if segment.kind == PT_NOTE {
            notes(survey, elf.segment_data(segment).unwrap_or_default(), at(segment.offset))?;
        }
    }
    for section in elf.sections() {
        survey.add(&class.section, at(section.header_offset))?;
        let (start, data) = (at(section.offset), elf.section_data(section).unwrap_or_default());
        if data.is_empty() {
            continue;
        }
        survey.mark(start, "a section");
        survey.mark(start + data.len(), "what follows a section");
        let word = class.dynamic.fields[0].1;
        let (shape, stride) = match section.kind {
            SHT_SYMTAB | SHT_DYNSYM => (&class.symbol, 8 + 2 * word),
            SHT_REL => (&class.relocation, 2 * word),
            SHT_RELA => (&class.relocation, 3 * word),
            SHT_DYNAMIC => (&class.dynamic, 2 * word),
            SHT_HASH | SHT_GNU_HASH => {
                let (header, word) =
                    if section.kind == SHT_HASH { (&HASH, &HASH_LINK) } else { (&GNU_HASH, &GNU_HASH_WORD) };
                let words = survey.add(header, start)?..start + data.len();
                words.step_by(4).try_for_each(|offset| survey.add(word, offset).map(drop))?;
                continue;
            }
            SHT_STRTAB => {
                survey.add(&STRINGS_END, start + data.len() - 1)?;
                continue;
            }
            _ if section.name == b".hipFatBinSegment" => (&WRAPPER, 24),
            SHT_NOTE => {
                notes(survey, data, start)?;
                continue;
            }
            _ => {
                inner(survey, start..start + data.len());
                continue;
            }
        };
        (0..data.len() / stride).try_for_each(|index| survey.add(shape, start + index * stride).map(drop))?;
    }
    for table in tables(&elf, &[SHT_SYMTAB, SHT_DYNSYM]).filter(|_| is_amdgpu) {
        let (Ok(symbols), Ok(names)) = (elf.symbols(table), elf.linked_section(table)) else { continue };
        for symbol in symbols.iter().filter(|symbol| symbol.binding != STB_LOCAL) {
            let name = survey.number(at(symbol.entry_offset), 4)?;
            survey.add(&SYMBOL_NAME, at(names.offset.saturating_add(name)))?;
        }
    }
    // AMDIL keeps a header and a whole ELF file for each kernel.
    for defined in Defined::all(&elf).iter().filter(|defined| defined.name.starts_with(b"__OpenCL_")) {
        let (start, size) = (base + defined.offset, defined.bytes(defined.symbol.size).map_or(0, <[u8]>::len));
        if defined.name.ends_with(b"_header") {
            (0..4).try_for_each(|index| survey.add(&AMDIL_HEADER, start + 4 * index).map(drop))?;
        } else if start != at(defined.section.offset) {
            inner(survey, start..start + size);
        }
    }
    Some(())
}

fn notes(survey: &mut Survey, area: &[u8], start: usize) -> Option<()> {
    for note in Note::all(area, start as u64).flatten() {
        let end = note.offset() as usize + note.bytes().len();
        let owner = survey.add(&NOTE, note.offset() as usize)?;
        survey.mark(owner, "a note's owner");
        let data = end.saturating_sub(note.data().len().next_multiple_of(4));
        survey.mark(data, "a note's data");
        if !matches!(note.note_type(), 10 | 13 | 32) {
            (data..end).step_by(4).try_for_each(|word| survey.add(&NOTE_WORD, word).map(drop))?;
        }
    }
    Some(())
}

/// Repeats or drops a whole note record.
pub(super) fn damage_record(bytes: &[u8], kind: Damage, rng: &mut Rng) -> Outcome {
    let elf = Elf::parse(bytes).ok()?;
    let notes = Payload::all(&elf).into_iter().filter(|part| matches!(part.home, Home::Note(_)));
    repeat_or_drop(&elf, &rng.choose(notes)?, kind)
}

pub(super) fn repeat_or_drop<'a>(elf: &Elf<'a>, part: &Payload<'a>, kind: Damage) -> Outcome {
    let Home::Note(note) = part.home else { return None };
    let (count, what) = match kind {
        DuplicateKeys => (2, "stands twice"),
        MissingKeys => (0, "is gone"),
        _ => return None,
    };
    Some((part.replace_record(elf, &note.bytes().repeat(count))?, format!("{} {what}", part.name())))
}
