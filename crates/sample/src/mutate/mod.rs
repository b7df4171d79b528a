//! Damage to one place of a file, with everything around that place kept right.

mod containers;
mod damage;
mod descriptor;
mod document;
mod elf;
mod fields;
mod raw;
mod rewriting;
mod series;
mod values;

use std::collections::BTreeMap;
use std::fmt;

use hsaco_elf::Elf;

pub(crate) use self::containers::BUNDLE_MAGIC;
pub use self::damage::Damage;
use self::damage::{Outcome, put_back};
use self::series::Choice;
use crate::parts::{Payload, Syntax};
use crate::rng::Rng;
use crate::{layers, stored};

/// How many places are tried for one kind of damage, before the next kind gets its turn.
const ATTEMPTS: usize = 48;

/// A damaged file.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mutant {
    /// The file.
    pub bytes: Vec<u8>,
    /// The kind of damage.
    pub kind: Damage,
    /// The number of the damaged object, if that lies in a container.
    pub object: Option<usize>,
    /// What has been done, and where. Offsets count from the start of that object.
    pub description: String,
}

impl Mutant {
    /// Whether `check` finds an error in it, or cannot read it. If not, a parser may well be right to accept it.
    pub fn has_error(&self) -> bool {
        !passes_check(&self.bytes)
    }
}

pub(crate) fn passes_check(file: &[u8]) -> bool {
    let found = hsaco::Files::from_bytes(file.to_vec()).check(&hsaco::check::Checks::new());
    found.is_ok_and(|found| !found.iter().any(|it| it.finding.severity == hsaco::check::Severity::Error))
}

impl fmt::Debug for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, object, description, .. } = self;
        let mut out = f.debug_struct("Mutant");
        out.field("kind", kind).field("object", object).field("description", description).finish_non_exhaustive()
    }
}

/// Damages files. Sizes, offsets and hashes around the damage are made right, so that it reaches the inner parser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutator {
    kinds: Vec<Damage>,
}

impl Default for Mutator {
    fn default() -> Self {
        // One more kind here would change the mutant of every seed that users have noted.
        Self { kinds: Damage::ALL.iter().copied().filter(|&kind| kind <= Damage::Noise).collect() }
    }
}

impl Mutator {
    /// One that does every kind of damage but [`Damage::MissingTables`] and [`Damage::MovedSections`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Only these kinds.
    #[must_use]
    pub fn kinds(self, kinds: impl IntoIterator<Item = Damage>) -> Self {
        Self { kinds: kinds.into_iter().collect() }
    }

    /// The mutant with this number in the file's series. `None` if no place is found for any of the kinds.
    ///
    /// The parts of the file take turns, and within a part every field of every record does, each time with another
    /// value. So consecutive numbers give different mutants, until the series has ended and starts again.
    ///
    /// ```
    /// let file = hsaco_sample::Sampler::new().sample(0)?.bytes;
    /// let mutator = hsaco_sample::Mutator::new();
    /// let mutants = (0..100).filter_map(|number| mutator.in_turn(&file, number));
    /// assert_eq!(mutants.map(|mutant| mutant.bytes).collect::<std::collections::HashSet<_>>().len(), 100);
    /// # Ok::<(), hsaco_sample::Error>(())
    /// ```
    pub fn in_turn(&self, file: &[u8], number: u64) -> Option<Mutant> {
        self.of_series(file, Choice::Turn(number), number)
    }

    /// Any mutant of the series, for a file that is damaged only a few times.
    pub(crate) fn at_random(&self, file: &[u8], seed: u64) -> Option<Mutant> {
        self.of_series(file, Choice::Random, seed)
    }

    fn of_series(&self, file: &[u8], choice: Choice, seed: u64) -> Option<Mutant> {
        // The series does not depend on the order in which the kinds were named.
        let kinds: Vec<_> = Damage::ALL.iter().copied().filter(|kind| self.kinds.contains(kind)).collect();
        let mutant = series::mutant(file, &kinds, choice, &mut Rng::Seeded(seed));
        mutant.filter(|mutant| mutant.bytes != file).or_else(|| self.mutate(file, seed))
    }

    /// The file, damaged in one place that is drawn at random. `None` if no place is found for any of the kinds.
    ///
    /// The file may be damaged already, so mutants can be mutated again.
    pub fn mutate(&self, file: &[u8], seed: u64) -> Option<Mutant> {
        let rng = &mut Rng::Seeded(seed);
        let first = rng.index(self.kinds.len())?;
        let kinds = self.kinds.iter().cycle().skip(first).take(self.kinds.len());
        kinds.flat_map(|&kind| std::iter::repeat_n(kind, ATTEMPTS)).find_map(|kind| {
            let (bytes, description, object) = descend(file, rng, |bytes, rng| damage(bytes, kind, rng))?;
            (bytes != file).then_some(Mutant { bytes, kind, object, description })
        })
    }
}

/// Lets `change` loose on one section, note, object or stream of a file, and makes the layers around it right.
///
/// With libFuzzer's own mutation as `change`, that reaches what a compressed bundle or a note's size would guard.
/// `None` if the changed bytes cannot be put back.
pub fn mutate_inside(file: &[u8], seed: u64, change: impl FnOnce(&mut Vec<u8>)) -> Option<Vec<u8>> {
    let act = |bytes: &[u8], rng: &mut Rng| {
        in_some_part(bytes, rng, |bytes, _| {
            let mut bytes = bytes.to_vec();
            change(&mut bytes);
            Some((bytes, String::new()))
        })
    };
    descend(file, &mut Rng::Seeded(seed), act).map(|(bytes, ..)| bytes)
}

/// The file cut at every boundary of its headers, tables and sections; then each of its objects, in a whole file.
pub fn truncations(file: &[u8]) -> impl Iterator<Item = Mutant> {
    let mutant = |bytes, object, description| Mutant { bytes, kind: Damage::Truncation, object, description };
    let outer = cuts(file).into_iter().map(move |(end, description)| mutant(file[..end].to_vec(), None, description));
    let inner = layers::entries(file).into_iter().flat_map(move |entry| {
        let object = layers::object(file, entry.index).unwrap_or_default();
        cuts(&object).into_iter().filter_map(move |(end, description)| {
            Some(mutant(layers::replace(file, entry.index, &object[..end])?, Some(entry.index), description))
        })
    });
    outer.chain(inner)
}

fn cuts(bytes: &[u8]) -> BTreeMap<usize, String> {
    let survey = containers::survey_file(bytes);
    survey.boundaries().into_iter().map(|boundary| (boundary.offset, survey.describe(boundary))).collect()
}

/// Acts on one layer: the file, the bundle that it is compressed from, or one of its objects.
fn descend(
    file: &[u8],
    rng: &mut Rng,
    act: impl FnOnce(&[u8], &mut Rng) -> Outcome,
) -> Option<(Vec<u8>, String, Option<usize>)> {
    if let Some(entry) = rng.choose(layers::entries(file)).filter(|_| !rng.one_in(3)) {
        let (object, description) = act(&layers::object(file, entry.index)?, rng)?;
        return Some((layers::replace(file, entry.index, &object)?, description, Some(entry.index)));
    }
    if let Some((plain, form)) = rng.flag().then(|| layers::decompress(file)).flatten() {
        let (new, description) = act(&plain, rng).filter(|(new, _)| *new != plain)?;
        return Some((stored::compress(&new, form)?, format!("decompressed: {description}"), None));
    }
    act(file, rng).map(|(bytes, description)| (bytes, description, None))
}

/// Acts on a part of an ELF file, by preference on its metadata. Any other file is one part.
fn in_some_part(bytes: &[u8], rng: &mut Rng, act: impl FnOnce(&[u8], &mut Rng) -> Outcome) -> Outcome {
    let Ok(elf) = Elf::parse(bytes) else { return act(bytes, rng) };
    let parts = Payload::all(&elf);
    let metadata = rng.choose(parts.iter().filter(|part| part.syntax != Syntax::Other)).filter(|_| !rng.one_in(3));
    let part = metadata.or_else(|| rng.choose(&parts))?;
    put_back(&elf, part, act(part.bytes, rng))
}

fn damage(bytes: &[u8], kind: Damage, rng: &mut Rng) -> Outcome {
    let outcome = match rng.within(0..=7) {
        _ if kind == Damage::Noise => in_some_part(bytes, rng, raw::noise),
        _ if kind == Damage::MissingTables => rewriting::leave_out(bytes, rng),
        _ if kind == Damage::MovedSections => rewriting::move_section(bytes, rng),
        0..3 => containers::survey_file(bytes).damage(kind, rng),
        3..6 => document::damage(bytes, kind, rng),
        6 => descriptor::damage(bytes, kind, rng),
        _ if kind == Damage::Nesting => containers::nest(bytes, rng),
        _ => elf::damage_record(bytes, kind, rng),
    };
    outcome.filter(|(new, _)| new != bytes)
}
