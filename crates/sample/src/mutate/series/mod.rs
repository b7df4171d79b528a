//! All the mutants of a file in one order: its parts take turns, and within a part its places do.
//!
//! A place knows how many variants it has, and no two give the same bytes. So a number leads straight to its mutant.

mod bounds;
mod bytes;
mod descriptors;
mod dwarf;
mod metadata;
mod numbers;
mod records;

use hsaco_elf::Elf;

use super::{Damage, Mutant};
use crate::rng::Rng;
use crate::{layers, stored};

/// The objects of a container take as many turns as so many of its own parts.
const OBJECT_PARTS: u64 = 12;
/// How many turns each of those gives to an object, before the series of the container starts again.
const OBJECT_TURNS: u64 = 2048;
/// The [weight](Part::weight) of each of those.
const OBJECT_WEIGHT: u64 = 16;

type Damager<'a> = Box<dyn Fn(usize, usize, &mut Rng) -> Option<Mutant> + 'a>;

/// Places that one piece of a parser reads, such as the fields of all relocations.
struct Part<'a> {
    /// How often it is drawn at random. This goes by how many different things it holds, and not by its size.
    weight: u64,
    /// How many variants each place has. The first are the likeliest to show a bug.
    variants: Vec<u64>,
    /// Takes a place and one of its variants.
    damage: Damager<'a>,
}

impl<'a> Part<'a> {
    fn new<Place: 'a>(
        weight: u64,
        mut places: Vec<Place>,
        count: impl Fn(&Place) -> usize,
        damage: impl Fn(&Place, usize, &mut Rng) -> Option<Mutant> + 'a,
    ) -> Self {
        let mut variants = Vec::new();
        places.retain(|place| {
            let count = count(place) as u64;
            variants.extend((count > 0).then_some(count));
            count > 0
        });
        Self { weight, variants, damage: Box::new(move |place, variant, rng| damage(&places[place], variant, rng)) }
    }

    fn take(&self, choice: Choice, rng: &mut Rng) -> Option<Mutant> {
        let (place, variant) = match choice {
            Choice::Turn(number) => {
                let Seat { index, round } = deal(&self.variants, number)?;
                // Within four rounds the places start with different variants, so that a short run has some of each.
                let is_whole = round | 3 < self.variants[index];
                (index, if is_whole { round ^ (index as u64 & 3) } else { round })
            }
            Choice::Random => {
                let place = rng.index(self.variants.len())?;
                let last = self.variants[place] - 1;
                let most = if rng.flag() { last } else { last / 4 };
                (place, rng.up_to(most))
            }
        };
        (self.damage)(place, variant as usize, rng)
    }
}

/// Which mutant of the series.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    /// Past its end, the series starts again.
    Turn(u64),
    Random,
}

/// `None` if the file has no place for these kinds, or the chosen damage cannot be put back into it.
pub(super) fn mutant(file: &[u8], kinds: &[Damage], choice: Choice, rng: &mut Rng) -> Option<Mutant> {
    let entries = layers::entries(file);
    let decompressed = layers::decompress(file);
    let mut parts = parts_of(file, kinds);
    if let Some((plain, form)) = &decompressed {
        parts.extend(parts_of(plain, kinds).into_iter().map(|Part { weight, variants, damage }| {
            let damage: Damager = Box::new(move |place, variant, rng| {
                let inner = damage(place, variant, rng)?;
                let description = format!("decompressed: {}", inner.description);
                Some(Mutant { bytes: stored::compress(&inner.bytes, *form)?, description, ..inner })
            });
            Part { weight, variants, damage }
        }));
    }
    let object_count = entries.len() as u64;
    let object_parts = if entries.is_empty() { 0 } else { OBJECT_PARTS as usize };

    let (object, choice) = match choice {
        Choice::Turn(number) => {
            let mut lengths: Vec<u64> = parts.iter().map(|part| part.variants.iter().sum()).collect();
            lengths.extend(std::iter::repeat_n(OBJECT_TURNS * object_count, object_parts));
            let lap = number.checked_div(lengths.iter().sum())?;
            let Seat { index, round } = deal(&lengths, number)?;
            if let Some(part) = parts.get(index) {
                return part.take(Choice::Turn(round), rng);
            }
            let turn = round * OBJECT_PARTS + (index - parts.len()) as u64;
            (turn % object_count, Choice::Turn(turn / object_count + lap * OBJECT_PARTS * OBJECT_TURNS))
        }
        Choice::Random => {
            let total = parts.iter().map(|part| part.weight).sum::<u64>() + OBJECT_WEIGHT * object_parts as u64;
            let mut left = rng.up_to(total.checked_sub(1)?);
            for part in &parts {
                match left.checked_sub(part.weight) {
                    Some(rest) => left = rest,
                    None => return part.take(choice, rng),
                }
            }
            (rng.up_to(object_count - 1), choice)
        }
    };
    let index = entries[object as usize].index;
    let inner = mutant(&layers::object(file, index)?, kinds, choice, rng)?;
    Some(Mutant { bytes: layers::replace(file, index, &inner.bytes)?, object: Some(index), ..inner })
}

/// Without those of the objects that it may contain.
fn parts_of<'a>(file: &'a [u8], kinds: &'a [Damage]) -> Vec<Part<'a>> {
    let mut parts = records::parts(file, kinds);
    parts.extend(bytes::parts(file, kinds));
    if let Ok(elf) = Elf::parse(file) {
        parts.extend(descriptors::parts(&elf, kinds));
        parts.extend(dwarf::long_numbers(&elf, kinds));
        parts.extend(metadata::parts(elf, kinds));
    }
    parts.retain(|part| !part.variants.is_empty());
    parts
}

fn damaged(bytes: Vec<u8>, kind: Damage, description: String) -> Mutant {
    Mutant { bytes, kind, object: None, description }
}

struct Seat {
    index: usize,
    /// How many turns it has had before.
    round: u64,
}

/// Whose turn it is, if each round gives one turn to everyone who has had fewer than their length.
fn deal(lengths: &[u64], number: u64) -> Option<Seat> {
    /// A prime, so that its multiples reach every seat.
    const STRIDE: u64 = 2_147_483_647;
    let turns_before = |round: u64| lengths.iter().map(|&length| length.min(round)).sum::<u64>();
    let mut end = *lengths.iter().max()?;
    let number = number.checked_rem(turns_before(end))?;
    let mut round = 0;
    while round + 1 < end {
        let middle = round.midpoint(end);
        if turns_before(middle) <= number {
            round = middle;
        } else {
            end = middle;
        }
    }
    let seats: Vec<_> = (0..lengths.len()).filter(|&index| lengths[index] > round).collect();
    // Each round starts elsewhere, so that every second or third turn still reaches them all.
    let start = Rng::Seeded(round).up_to(u32::MAX.into());
    let seat = (start + (number - turns_before(round)) * STRIDE) % seats.len() as u64;
    Some(Seat { index: seats[seat as usize], round })
}
