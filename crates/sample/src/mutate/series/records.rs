//! Every field of every record. The records of one shape are a part.

use std::collections::HashSet;
use std::rc::Rc;

use hsaco_elf::Elf;
use hsaco_elf::abi::*;

use super::numbers::{self, Number};
use super::{Part, bounds, damaged, dwarf};
use crate::mutate::containers::survey_file;
use crate::mutate::fields::{Boundary, DECIMALS, Shape, Spot, Survey};
use crate::mutate::{Damage, Mutant};
use crate::parts::overwrite;
use crate::rng::Rng;

/// The values of so many other records are tried in a field.
const SIBLINGS: usize = 12;

static ADDEND: Shape = Shape { name: "relocation's addend", fields: &[("r_addend", 8, Damage::Offsets)] };
static POINTER: Shape = Shape { name: "init or fini array", fields: &[("the pointer", 8, Damage::Offsets)] };

pub(super) fn parts<'a>(file: &'a [u8], kinds: &[Damage]) -> Vec<Part<'a>> {
    let mut survey = survey_file(file);
    let cuts = cuts(&survey, kinds);
    if let Ok(elf) = Elf::parse(file) {
        addresses(&mut survey, &elf);
        dwarf::survey(&mut survey, &elf);
    }
    // A note can be reached through its section and through its segment.
    let mut seen = HashSet::new();
    let mut groups: Vec<Vec<Spot>> = survey.spots().collect();
    for spots in &mut groups {
        spots.retain(|spot| kinds.contains(&spot.kind) && seen.insert((spot.offset, spot.width)));
    }
    let shared = Rc::new(Fields { survey, all: groups.concat() });
    let part = |spots: Vec<Spot>| {
        let first = spots.first().map(|spot| spot.record);
        let columns = spots.iter().take_while(|spot| Some(spot.record) == first).count().max(1);
        let weight = 2 * columns.clamp(2, 8) + (spots.len() / columns).min(8);
        let count = |spot: &Spot| if spot.width > 8 { DECIMALS.len() } else { numbers::count(8 * spot.width as u32) };
        let shared = Rc::clone(&shared);
        Part::new(weight as u64, spots, count, move |spot, variant, _| shared.damage(spot, variant))
    };
    groups.into_iter().map(part).chain(cuts).collect()
}

/// A reader notices any later cut when it looks for the tables at the end, so those in the first headers are a part.
fn cuts<'a>(survey: &Survey<'a>, kinds: &[Damage]) -> [Part<'a>; 2] {
    const FIRST_HEADERS: usize = 256;
    let mut boundaries = if kinds.contains(&Damage::Truncation) { survey.boundaries() } else { Vec::new() };
    boundaries.sort_by_key(|boundary| boundary.offset);
    boundaries.dedup_by_key(|boundary| boundary.offset);
    let file = survey.file;
    let cut = move |&boundary: &Boundary, _, _: &mut Rng| {
        Some(damaged(file[..boundary.offset].to_vec(), Damage::Truncation, Survey::new(file).describe(boundary)))
    };
    let (early, late) = boundaries.into_iter().partition(|boundary| boundary.offset < FIRST_HEADERS);
    [Part::new(12, early, |_| 1, cut), Part::new(6, late, |_| 1, cut)]
}

/// The addresses that a loader writes or calls.
fn addresses(survey: &mut Survey, elf: &Elf) -> Option<()> {
    for section in elf.sections().iter().filter(|_| elf.header().is_64) {
        let (shape, first, stride) = match section.kind {
            SHT_RELA => (&ADDEND, 16, 24),
            SHT_INIT_ARRAY | SHT_FINI_ARRAY => (&POINTER, 0, 8),
            _ => continue,
        };
        for at in (first..elf.section_data(section).map_or(0, <[u8]>::len)).step_by(stride) {
            survey.add(shape, section.offset as usize + at)?;
        }
    }
    Some(())
}

struct Fields<'a> {
    survey: Survey<'a>,
    all: Vec<Spot>,
}

impl Fields<'_> {
    fn damage(&self, spot: &Spot, variant: usize) -> Option<Mutant> {
        let Spot { offset, width, kind, .. } = *spot;
        let place = format!("{} at {:#x}: {}", spot.shape, spot.record, spot.name);
        if width > 8 {
            let text = DECIMALS[variant];
            let bytes = overwrite(self.survey.file, offset, format!("{text:<width$}").as_bytes())?;
            return Some(damaged(bytes, kind, format!("{place} is {text:?}")));
        }
        let old = self.survey.number(offset, width)?;
        let bounds = bounds::of(&self.survey, spot);
        let number = Number { kind, old, bits: 8 * width as u32, bounds, siblings: self.siblings(spot) };
        // A change within a narrower field, such as the processor in e_flags, is left to that field.
        let is_inside = |it: &&Spot| it.width < width && it.offset >= offset && it.offset + it.width <= offset + width;
        let mask = |it: &Spot| (u64::MAX >> (64 - 8 * it.width)) << (8 * (it.offset - offset));
        let narrower: Vec<u64> = self.all.iter().filter(is_inside).map(mask).collect();
        let new = *number.wrong_values(|new| narrower.iter().all(|mask| (new ^ old) & !mask != 0)).get(variant)?;
        let bytes = overwrite(self.survey.file, offset, &new.to_le_bytes()[..width])?;
        Some(damaged(bytes, kind, format!("{place} {old:#x} → {new:#x}")))
    }

    /// Those of the next records come first.
    fn siblings(&self, spot: &Spot) -> Vec<u64> {
        let column = self.all.iter().filter(|it| (it.shape, it.name) == (spot.shape, spot.name));
        let later = column.clone().filter(|it| it.record > spot.record);
        let others = later.chain(column.filter(|it| it.record < spot.record));
        others.take(SIBLINGS).filter_map(|it| self.survey.number(it.offset, it.width.min(8))).collect()
    }
}
