//! The same meaning in other bytes.
//!
//! Each step says what shows that it keeps the meaning, and gives `None` for an object where that does not hold.

pub(crate) mod base;
pub(crate) mod encoding;
pub(crate) mod notes;
pub(crate) mod tables;
pub(crate) mod unknown;

use std::collections::BTreeSet;

use hsaco::check::{self, Severity};
use hsaco::{CodeObject, Format};
use hsaco_container::{Action, Change, Entry};

use crate::rng::Rng;
use crate::traits::{Trait, Traits};

/// The most that a bundle may decompress to, as when a file is read.
const MAX_DECOMPRESSED: u64 = 4 << 30;

/// Rewrites the objects of any file so that they mean the same to the runtime.
///
/// An object in which [`check`] finds an error stays as it is. Other formats than HSA get only [`Trait::Padding`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preserver {
    off: BTreeSet<Trait>,
}

/// A file that means the same as another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variant {
    /// The file.
    pub bytes: Vec<u8>,
    /// What was done to it.
    pub traits: Vec<Trait>,
}

impl Variant {
    /// The names of its traits, with commas between them.
    pub fn description(&self) -> String {
        self.traits.iter().map(|it| it.name()).collect::<Vec<_>>().join(", ")
    }
}

/// Whether the container lets an object change its size.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Size {
    Free,
    Fixed,
}

impl Preserver {
    /// With all of [`Trait::PRESERVING`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Switches these traits off too.
    #[must_use]
    pub fn without(mut self, traits: impl IntoIterator<Item = Trait>) -> Self {
        self.off.extend(traits);
        self
    }

    /// The variant of a seed. `None` if the file has no object that can be shown to keep its meaning.
    pub fn rewrite(&self, file: &[u8], seed: u64) -> Option<Variant> {
        self.rewrite_to(Size::Free, file, seed).or_else(|| self.rewrite_to(Size::Fixed, file, seed))
    }

    fn rewrite_to(&self, size: Size, file: &[u8], seed: u64) -> Option<Variant> {
        let mut off = self.off.clone();
        if size == Size::Fixed {
            use Trait::*;
            off.extend([WideValues, SignedIntegers, UnknownKeys, UnknownNotes, SplitNotes, Padding]);
        }
        let rewrite = |old: &[u8], index: usize| {
            let traits = Traits::draw(&mut Rng::at(seed, index as u64), &off);
            let all = traits.with_all();
            let variant = rewrite_object(old, traits).or_else(|| rewrite_object(old, all))?;
            (size == Size::Free || variant.bytes.len() == old.len()).then_some(variant)
        };
        if Format::of(file).is_some() {
            return rewrite(file, 0);
        }
        let mut traits = BTreeSet::new();
        let change = |entry: &Entry, old: &[u8]| {
            let Some(variant) = rewrite(old, entry.index) else { return Ok(Change::Keep) };
            traits.extend(variant.traits);
            Ok::<_, hsaco_container::Error>(Change::Replace { bytes: variant.bytes, target: None })
        };
        let options = hsaco::container_options(MAX_DECOMPRESSED);
        let bytes = hsaco_container::rewrite(file, options, false, |_| Action::Open, change).ok()?.to_vec();
        (!traits.is_empty()).then(|| Variant { bytes, traits: traits.into_iter().collect() })
    }
}

fn rewrite_object(old: &[u8], mut traits: Traits) -> Option<Variant> {
    let object = CodeObject::parse(old).ok()?;
    let warnings = warnings_if_sound(&object)?;
    let mut bytes = old.to_vec();
    if object.format() == Format::Hsa {
        // With such a warning, readers may not agree on which notes count.
        if !warnings.iter().any(|rule| rule.starts_with("note-")) {
            let mut tried = traits.clone();
            if let Some(new) = notes::rewrite(&bytes, &mut tried).filter(|_| !tried.used().is_empty()) {
                bytes = new;
                traits = tried;
            }
        }
        bytes = traits.attempt(Trait::ImageBase, |mut rng| base::shift(&bytes, &mut rng)).unwrap_or(bytes);
        bytes = tables::reorder(bytes, &mut traits);
    }
    bytes = traits.attempt(Trait::Padding, |mut rng| tables::spread(&bytes, &mut rng)).unwrap_or(bytes);

    let is_as_sound = warnings_if_sound(&CodeObject::parse(&bytes).ok()?)?.is_subset(&warnings);
    (is_as_sound && bytes != old).then(|| Variant { bytes, traits: traits.used() })
}

/// The rules that warn of the object. `None` if one finds an error.
fn warnings_if_sound(object: &CodeObject) -> Option<BTreeSet<String>> {
    let mut warnings = BTreeSet::new();
    for finding in check::object(object) {
        if finding.severity == Severity::Error {
            return None;
        }
        if finding.severity == Severity::Warning {
            warnings.insert(finding.rule.to_string());
        }
    }
    Some(warnings)
}
