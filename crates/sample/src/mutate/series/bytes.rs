//! Damage that knows no fields: noise, tables without an end, and what only chance can do.

use std::ops::Range;

use hsaco_elf::Elf;

use super::{Part, damaged};
use crate::mutate::containers::{self, KPACK_MAGIC};
use crate::mutate::damage::Outcome;
use crate::mutate::{Damage, document, rewriting};
use crate::parts::{Payload, Syntax, overwrite};
use crate::rng::Rng;

/// How many times a run of bytes gets noise.
const NOISES: usize = 64;
/// How many mutants of a kind are drawn, where they cannot be counted.
const DRAWS: usize = 256;
/// Under these no text ends, no LEB128 number, no list of tags, and with the second no chain of a GNU hash table.
const FILLERS: [u8; 2] = [0xff, 0xfe];

#[derive(Clone)]
struct Run {
    name: String,
    range: Range<usize>,
}

pub(super) fn parts<'a>(file: &'a [u8], kinds: &[Damage]) -> Vec<Part<'a>> {
    let payloads = Elf::parse(file).map(|elf| Payload::all(&elf)).unwrap_or_default();
    let mut sections: Vec<Run> = Vec::new();
    for payload in payloads.iter().filter(|payload| payload.bytes.len() as u64 == payload.section.size) {
        let start = payload.section.offset as usize;
        sections.push(Run { name: payload.name(), range: start..start + payload.bytes.len() });
    }
    let mut parts = Vec::new();
    if kinds.contains(&Damage::Values) {
        parts.push(fills(file, sections.clone()));
    }
    if kinds.contains(&Damage::Noise) {
        if sections.is_empty() {
            sections.push(Run { name: "the file".into(), range: 0..file.len() });
        }
        parts.push(noise(file, sections));
    }
    if kinds.contains(&Damage::Nesting) {
        let nest = move |&(): &(), variant, _: &mut Rng| {
            let (bytes, description) = containers::nest_in_turn(file, variant)?;
            Some(damaged(bytes, Damage::Nesting, description))
        };
        parts.push(Part::new(2, vec![()], |()| containers::NESTINGS, nest));
    }

    let has_other_text = file.starts_with(KPACK_MAGIC) || payloads.iter().any(|it| it.syntax == Syntax::Lines);
    let draw = move |kind: Damage, rng: &mut Rng| -> Outcome {
        match kind {
            Damage::MissingTables => rewriting::leave_out(file, rng),
            Damage::MovedSections => rewriting::move_section(file, rng),
            _ => document::damage(file, kind, rng),
        }
    };
    let has_place = |kind: &Damage| match kind {
        Damage::MissingTables | Damage::MovedSections => !payloads.is_empty(),
        Damage::ReservedBits | Damage::Noise => false,
        _ => has_other_text,
    };
    let drawn = kinds.iter().copied().filter(has_place).collect();
    parts.push(Part::new(
        32,
        drawn,
        |_| DRAWS,
        move |&kind, _, rng| draw(kind, rng).map(|(bytes, description)| damaged(bytes, kind, description)),
    ));
    parts
}

/// At least three bytes, so that chance does not give the same twice.
fn noise(file: &[u8], runs: Vec<Run>) -> Part<'_> {
    let count = |run: &Run| if run.range.len() < 3 { 0 } else { NOISES };
    Part::new(16, runs, count, move |Run { name, range }, _, rng| {
        let size = rng.within(3..=range.len().min(8) as u32);
        let start = rng.index(range.len() - size as usize + 1)?;
        let bytes = overwrite(file, range.start + start, &rng.bytes(size))?;
        Some(damaged(bytes, Damage::Noise, format!("{name}: {size} random bytes at {start:#x}")))
    })
}

/// The last quarters of a section are one byte.
fn fills(file: &[u8], runs: Vec<Run>) -> Part<'_> {
    // A shorter fill could be the wrong value of one field.
    let count = |run: &Run| if run.range.len() < 36 { 0 } else { 3 * FILLERS.len() };
    Part::new(12, runs, count, move |Run { name, range }, variant, _| {
        let filler = FILLERS[variant % FILLERS.len()];
        let size = range.len() * (1 + variant / FILLERS.len()) / 4;
        let bytes = overwrite(file, range.end - size, &vec![filler; size])?;
        Some(damaged(bytes, Damage::Values, format!("{name}: the last {size} bytes are {filler:#x}")))
    })
}
