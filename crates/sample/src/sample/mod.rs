//! Valid code objects from a seed.

mod contents;
mod debug;
mod error;
mod headers;
mod host;
mod metadata;
mod object;
mod producer;
mod program;
mod relocations;
mod source;
mod symbols;
mod targets;
mod truth;
mod wrap;

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::ops::RangeInclusive;

use arbitrary::{Arbitrary, Unstructured};
use hsaco::emit::Module;
use hsaco::rows::Row;
use hsaco::target::{Feature, Processor, TargetId};

pub use self::error::Error;
use self::source::{Author, Drawn, Source};
use crate::rng::Rng;
use crate::traits::{Trait, Traits};

/// How many kernels an object has, unless it is asked for a number or has [`Trait::ManyKernels`].
const USUAL_KERNELS: RangeInclusive<u32> = 0..=24;

/// Whether an object has been through the linker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Linkage {
    /// A shared object, which a loader takes.
    Linked,
    /// What a compiler hands to the linker.
    Relocatable,
}

/// What lies around the objects of a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wrapping {
    /// Nothing: the sample is one object.
    Bare,
    /// A plain bundle with the same kernels for up to three processors.
    Bundle,
    /// Such a bundle behind a `CCOB` header, with zlib or zstd.
    Compressed,
    /// An x86-64 library, program or object file with such bundles, plain or compressed, in `.hip_fatbin`.
    Library,
}

/// A valid file, and what went into it. As an [`Arbitrary`] it is any sample, in any wrapping.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// The file.
    pub bytes: Vec<u8>,
    /// The target, the kernels and the printf records of each object.
    pub objects: Vec<Module>,
    /// Whether the objects are linked.
    pub linkage: Linkage,
    /// What lies around them.
    pub wrapping: Wrapping,
    /// The traits that it has.
    pub traits: Vec<Trait>,
    /// How many kernels were drawn for each object, before [`Sampler::only_kernels`].
    pub kernel_count: usize,
    /// What a parser must find: a row for each kernel of each object, with those fields of `show` that the generator
    /// knows. Null stands for a key that the file lacks. No reader has a part in it.
    pub kernels: Vec<Row>,
}

impl Eq for Sample {}

impl Sample {
    /// All that [`extension`](Self::extension) gives.
    pub(crate) const EXTENSIONS: [&str; 4] = ["hsaco", "o", "co", "so"];

    /// What such a file's name ends in: `hsaco`, `o`, `co` for a bundle, or `so`.
    pub fn extension(&self) -> &'static str {
        match (self.wrapping, self.linkage) {
            (Wrapping::Bare, Linkage::Linked) => "hsaco",
            (Wrapping::Bare, Linkage::Relocatable) => "o",
            (Wrapping::Bundle | Wrapping::Compressed, _) => "co",
            (Wrapping::Library, _) if self.traits.contains(&Trait::HostObject) => "o",
            (Wrapping::Library, _) => "so",
        }
    }
}

impl fmt::Debug for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { objects, linkage, wrapping, traits, .. } = self;
        let mut out = f.debug_struct("Sample");
        out.field("linkage", linkage)
            .field("wrapping", wrapping)
            .field("traits", traits)
            .field("objects", objects)
            .finish_non_exhaustive()
    }
}

impl<'a> Arbitrary<'a> for Sample {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        let mut rng = Rng::Bytes(input.peek_bytes(input.len()).unwrap_or_default());
        let sampler = Sampler::new()
            .wrappings([Wrapping::Bare, Wrapping::Bundle, Wrapping::Compressed, Wrapping::Library])
            .kernels(0..=8);
        let sample = sampler.draw(&mut rng).expect("whatever is drawn without a restriction is valid");
        if let Rng::Bytes(rest) = rng {
            input.bytes(input.len() - rest.len())?;
        }
        Ok(sample)
    }
}

/// Makes valid code objects. No kernel does more than reach an `s_endpgm`. All else varies: see [`Trait`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sampler {
    targets: Vec<TargetId>,
    versions: Vec<u8>,
    linkage: Option<Linkage>,
    wrappings: Vec<Wrapping>,
    kernels: Option<RangeInclusive<u32>>,
    off: BTreeSet<Trait>,
    kept: Option<BTreeSet<usize>>,
}

impl Default for Sampler {
    fn default() -> Self {
        let processors = Processor::all().iter().filter(|processor| processor.s_endpgm().is_some());
        Self {
            targets: processors.map(TargetId::from).collect(),
            versions: (2..=6).collect(),
            linkage: None,
            wrappings: vec![Wrapping::Bare],
            kernels: None,
            off: BTreeSet::new(),
            kept: None,
        }
    }
}

impl Sampler {
    /// Bare objects of v2 to v6 with every trait, linked or not, for every processor from gfx6 on.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only these targets. A feature that one of them leaves open varies.
    #[must_use]
    pub fn targets(self, targets: impl IntoIterator<Item = TargetId>) -> Self {
        Self { targets: targets.into_iter().collect(), ..self }
    }

    /// Only these code object versions.
    #[must_use]
    pub fn versions(self, versions: impl IntoIterator<Item = u8>) -> Self {
        Self { versions: versions.into_iter().collect(), ..self }
    }

    /// Only linked objects, or only relocatable ones. Without it, bare objects vary and bundled ones are linked.
    #[must_use]
    pub fn linkage(self, linkage: Linkage) -> Self {
        Self { linkage: Some(linkage), ..self }
    }

    /// These wrappings, in equal shares.
    #[must_use]
    pub fn wrappings(self, wrappings: impl IntoIterator<Item = Wrapping>) -> Self {
        Self { wrappings: wrappings.into_iter().collect(), ..self }
    }

    /// How many kernels an object has. Low counts are the likelier.
    #[must_use]
    pub fn kernels(self, kernels: RangeInclusive<u32>) -> Self {
        Self { kernels: Some(kernels), ..self }
    }

    /// Switches these traits off too. The sample of a seed keeps its other traits.
    #[must_use]
    pub fn without(mut self, traits: impl IntoIterator<Item = Trait>) -> Self {
        self.off.extend(traits);
        self
    }

    /// Keeps only the kernels at these positions of each object, from 0 to [`Sample::kernel_count`].
    #[must_use]
    pub fn only_kernels(self, positions: impl IntoIterator<Item = usize>) -> Self {
        Self { kept: Some(positions.into_iter().collect()), ..self }
    }

    /// One that leaves out the same traits.
    pub(crate) fn preserver(&self) -> crate::Preserver {
        crate::Preserver::new().without(self.off.iter().copied())
    }

    /// The sample of a seed. It fails, for every seed alike, if the restrictions leave nothing.
    pub fn sample(&self, seed: u64) -> Result<Sample, Error> {
        self.draw(&mut Rng::Seeded(seed))
    }

    fn draw(&self, rng: &mut Rng) -> Result<Sample, Error> {
        let counts = self.kernels.clone().unwrap_or(USUAL_KERNELS);
        if counts.is_empty() {
            return Err(Error::of("the range of kernel counts is empty"));
        }
        let wrapping = *rng.choose(&self.wrappings).ok_or_else(|| Error::of("no wrapping is allowed"))?;
        let (version, mut targets) = self.draw_targets(rng, wrapping)?;
        let varied = if wrapping == Wrapping::Bare && rng.one_in(4) { Linkage::Relocatable } else { Linkage::Linked };
        let linkage = self.linkage.unwrap_or(varied);
        let count = rng.skewed(counts.clone()).max(u32::from(!rng.one_in(4))).min(*counts.end());
        let mut traits = Traits::draw(rng, &self.off);
        if wrapping != Wrapping::Bare && version >= 4 {
            let sibling = traits.attempt(Trait::FeatureEntries, |_| targets.iter().find_map(|it| self.sibling(it)));
            targets.extend(sibling);
        }
        let mut extra = 0;
        if self.kernels.is_none()
            && let Some(mut rng) = traits.take(Trait::ManyKernels)
        {
            extra = rng.pick([130, 260, 300]);
        }
        let program_seed = rng.seed();
        let mut wrap_rng = Rng::Seeded(rng.seed());
        let mut unit_count = 1;
        if wrapping != Wrapping::Bare
            && let Some(mut rng) = traits.take(Trait::SeveralBundles)
        {
            unit_count = rng.pick([2, 3]);
        }
        let keeps = |position| self.kept.as_ref().is_none_or(|kept| kept.contains(&position));
        let mut author = Author { version, traits: &mut traits, names: HashSet::new() };
        let sources: Vec<_> = (0..unit_count).map(|unit| author.unit(rng, unit, count, extra, keeps)).collect();

        let mut objects = Vec::new();
        let mut kernels = Vec::new();
        let mut units = Vec::new();
        for source in &sources {
            let places: Vec<_> = source.kernels.iter().map(|drawn| drawn.place).collect();
            let mut unit = Vec::new();
            for (number, target) in (0..).zip(&targets) {
                let module = compile(source, target, version, program_seed ^ number, &mut traits)?;
                let written = object::write(&module, &places, objects.len(), linkage, &mut traits)?;
                unit.push((target.clone(), written.bytes));
                kernels.extend(written.kernels);
                objects.push(module);
            }
            units.push(unit);
        }
        let bytes = wrap::wrap(&mut wrap_rng, wrapping, &units, &mut traits)?;
        let kernel_count = (count + extra) as usize;
        Ok(Sample { bytes, objects, linkage, wrapping, traits: traits.used(), kernel_count, kernels })
    }

    /// The target with one feature the other way, if the restrictions leave that feature open.
    fn sibling(&self, target: &TargetId) -> Option<TargetId> {
        let allowed = self.targets.iter().find(|allowed| allowed.name() == target.name())?;
        let opposite = |allowed, feature| match (allowed, feature) {
            (Feature::Any, Feature::On) => Some(Feature::Off),
            (Feature::Any, Feature::Off) => Some(Feature::On),
            _ => None,
        };
        let by_xnack = opposite(allowed.xnack(), target.xnack()).map(|it| target.clone().with_xnack(it));
        by_xnack.or_else(|| opposite(allowed.sramecc(), target.sramecc()).map(|it| target.clone().with_sramecc(it)))
    }

    /// A version, and targets with different processors that it can name.
    fn draw_targets(&self, rng: &mut Rng, wrapping: Wrapping) -> Result<(u8, Vec<TargetId>), Error> {
        let pairs = self.versions.iter().flat_map(|&version| self.targets.iter().map(move |target| (version, target)));
        let Some((version, first)) = rng.choose(pairs.clone().filter(|&(version, target)| fits(target, version)))
        else {
            let refusal = pairs.clone().find_map(|(version, target)| Module::new(target.clone(), version).emit().err());
            return Err(refusal.map_or_else(|| Error::of("no target or no version is allowed"), Error::of));
        };
        let mut chosen = vec![first];
        for _ in 0..if wrapping == Wrapping::Bare { 0 } else { rng.within(0..=2) } {
            let is_new = |target: &&TargetId| chosen.iter().all(|other| other.name() != target.name());
            chosen.extend(rng.choose(self.targets.iter().filter(|target| fits(target, version)).filter(is_new)));
        }
        Ok((version, chosen.into_iter().map(|target| with_features(rng, target, version)).collect()))
    }
}

fn fits(target: &TargetId, version: u8) -> bool {
    (2..=6).contains(&version)
        && target.processor().and_then(Processor::s_endpgm).is_some()
        && target.to_e_flags(version).is_ok()
        && (version > 2 || target.to_isa_version().is_ok())
}

/// Settles some of the open features, and gives the target as it will read: before v4 none stays open.
fn with_features(rng: &mut Rng, target: &TargetId, version: u8) -> TargetId {
    let mut vary = |old| if old == Feature::Any { rng.pick([Feature::Any, Feature::Off, Feature::On]) } else { old };
    let varied = target.clone().with_xnack(vary(target.xnack())).with_sramecc(vary(target.sramecc()));
    let target = if fits(&varied, version) { varied } else { target.clone() };
    match version {
        2 => target.to_isa_version().map(TargetId::from_isa_version),
        _ => target.to_e_flags(version).map(|flags| TargetId::from_e_flags(flags, version)),
    }
    .unwrap_or(target)
}

fn compile(source: &Source, target: &TargetId, version: u8, seed: u64, traits: &mut Traits) -> Result<Module, Error> {
    let mut module = Module::new(target.clone(), version);
    module.printf.clone_from(&source.printf);
    for Drawn { kernel, place } in &source.kernels {
        let mut kernel = program::compile(&mut Rng::at(seed, *place), kernel, target, version)?;
        program::vary(&mut kernel, *place, traits);
        module.kernels.push(kernel);
    }
    Ok(module)
}
