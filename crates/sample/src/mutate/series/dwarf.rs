//! Debug information: the headers of its units, and each byte of what follows them.

use std::ops::Range;

use hsaco_elf::Elf;

use super::{Part, damaged};
use crate::mutate::Damage::{self, *};
use crate::mutate::fields::{Shape, Survey, shapes};
use crate::parts::overwrite;

/// Of a longer run of bytes, so many at the start stand for the rest, which repeats their forms.
const MOST_BYTES: usize = 256;
/// The same for the units of a section.
const MOST_UNITS: usize = 64;

shapes! {
    LINES_V2 "line table": "unit_length" 4 Lengths, "version" 2 Types, "header_length" 4 Lengths,
        "minimum_instruction_length" 1 Values;
    LINES_V4 "line table": "unit_length" 4 Lengths, "version" 2 Types, "header_length" 4 Lengths,
        "minimum_instruction_length" 1 Values, "maximum_operations_per_instruction" 1 Values;
    LINES_V5 "line table": "unit_length" 4 Lengths, "version" 2 Types, "address_size" 1 Lengths,
        "segment_selector_size" 1 Lengths, "header_length" 4 Lengths, "minimum_instruction_length" 1 Values,
        "maximum_operations_per_instruction" 1 Values;
    OPCODES "line table's opcodes": "default_is_stmt" 1 Values, "line_base" 1 Values, "line_range" 1 Values,
        "opcode_base" 1 Counts;
    FILES "line table's folders and files": "a byte" 1 Values;
    PROGRAM "line program": "an opcode or operand" 1 Values;
    UNIT_V2 "debug unit": "unit_length" 4 Lengths, "version" 2 Types, "debug_abbrev_offset" 4 Offsets,
        "address_size" 1 Lengths;
    UNIT_V5 "debug unit": "unit_length" 4 Lengths, "version" 2 Types, "unit_type" 1 Types, "address_size" 1 Lengths,
        "debug_abbrev_offset" 4 Offsets;
    ENTRIES "debug entries": "a byte" 1 Values;
    OTHER "debug table": "a byte" 1 Values;
}

/// The name of each debug section after `.debug_`, and where it lies.
fn sections<'a>(elf: &Elf<'a>) -> impl Iterator<Item = (&'a [u8], Range<usize>)> {
    elf.sections().iter().filter_map(|section| {
        let name = section.name.strip_prefix(b".debug_")?;
        let size = elf.section_data(section).ok()?.len();
        Some((name, section.offset as usize..section.offset as usize + size))
    })
}

pub(super) fn survey(survey: &mut Survey, elf: &Elf) {
    for (name, range) in sections(elf) {
        match name {
            b"line" => units(survey, range, line_table),
            b"info" => units(survey, range, unit),
            b"str" | b"line_str" => None,
            _ => each_byte(survey, &OTHER, range),
        };
    }
}

type ReadUnit = fn(&mut Survey, Range<usize>, u64) -> Option<()>;

fn units(survey: &mut Survey, mut rest: Range<usize>, read: ReadUnit) -> Option<()> {
    for _ in 0..MOST_UNITS {
        let end = (rest.start + 4).saturating_add(survey.number(rest.start, 4)? as usize).min(rest.end);
        let version = survey.number(rest.start + 4, 2).filter(|_| rest.start + 6 <= end)?;
        read(survey, rest.start..end, version)?;
        rest.start = end;
    }
    Some(())
}

fn line_table(survey: &mut Survey, range: Range<usize>, version: u64) -> Option<()> {
    let (shape, length_at) = match version {
        ..4 => (&LINES_V2, 6),
        4 => (&LINES_V4, 6),
        _ => (&LINES_V5, 8),
    };
    let opcodes = survey.add(shape, range.start)?;
    let lengths = survey.add(&OPCODES, opcodes)?;
    let header_length = survey.number(range.start + length_at, 4)? as usize;
    let program = (range.start + length_at + 4).saturating_add(header_length).min(range.end);
    each_byte(survey, &FILES, lengths..program)?;
    each_byte(survey, &PROGRAM, program..range.end)
}

fn unit(survey: &mut Survey, range: Range<usize>, version: u64) -> Option<()> {
    let entries = survey.add(if version < 5 { &UNIT_V2 } else { &UNIT_V5 }, range.start)?;
    each_byte(survey, &ENTRIES, entries..range.end)
}

fn each_byte(survey: &mut Survey, shape: &'static Shape, range: Range<usize>) -> Option<()> {
    range.take(MOST_BYTES).try_for_each(|offset| survey.add(shape, offset).map(drop))
}

/// One byte cannot make a LEB128 number large, or longer than 64 bits.
pub(super) fn long_numbers<'a>(elf: &Elf<'a>, kinds: &[Damage]) -> Option<Part<'a>> {
    const NUMBERS: [(&[u8], &str); 2] = [
        (b"\xfd\xff\xff\xff\x0e", "a LEB128 number of 32 bits"),
        (b"\x81\x82\x83\x84\x85\x86\x87\x88\x89\x8a\x8b\x01", "a LEB128 number of more than 64 bits"),
    ];
    if !kinds.contains(&Values) {
        return None;
    }
    let file = elf.bytes();
    let with_numbers = sections(elf).filter(|(name, _)| matches!(*name, b"line" | b"info" | b"abbrev"));
    let offsets = with_numbers.flat_map(|(_, range)| range.take(MOST_BYTES)).collect();
    Some(Part::new(
        8,
        offsets,
        |_| NUMBERS.len(),
        move |&offset, variant, _| {
            let (number, what) = NUMBERS[variant];
            Some(damaged(overwrite(file, offset, number)?, Values, format!("debug information at {offset:#x}: {what}")))
        },
    ))
}
