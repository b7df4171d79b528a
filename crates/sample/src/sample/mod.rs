//! Valid code objects from a seed.

mod error;
mod producer;
mod program;
mod source;
mod targets;

use std::fmt;
use std::ops::RangeInclusive;

use arbitrary::{Arbitrary, Unstructured};
use hsaco::emit::{Kernel, KernelOutput, Module};
use hsaco::note::Note;
use hsaco::target::{Feature, Processor, TargetId};
use hsaco_container::{Compression, Method};
use hsaco_elf::link::Form;

pub use self::error::Error;
use self::producer::Producer;
use crate::link::{self, Function, Object};
use crate::rng::Rng;
use crate::stored;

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
}

/// A valid file, and what went into it. As an [`Arbitrary`] it is any sample, in any wrapping.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// The file.
    pub bytes: Vec<u8>,
    /// What each object holds, to compare with what a parser finds.
    pub objects: Vec<Module>,
    /// Whether the objects are linked.
    pub linkage: Linkage,
    /// What lies around them.
    pub wrapping: Wrapping,
}

impl Sample {
    /// All that [`extension`](Self::extension) gives.
    pub(crate) const EXTENSIONS: [&str; 3] = ["hsaco", "o", "co"];

    /// What such a file's name ends in: `hsaco`, `o`, or `co` for a bundle.
    pub fn extension(&self) -> &'static str {
        match (self.wrapping, self.linkage) {
            (Wrapping::Bare, Linkage::Linked) => "hsaco",
            (Wrapping::Bare, Linkage::Relocatable) => "o",
            _ => "co",
        }
    }
}

impl fmt::Debug for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { objects, linkage, wrapping, .. } = self;
        let mut out = f.debug_struct("Sample");
        out.field("linkage", linkage).field("wrapping", wrapping).field("objects", objects).finish_non_exhaustive()
    }
}

impl<'a> Arbitrary<'a> for Sample {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        let mut rng = Rng::Bytes(input.peek_bytes(input.len()).unwrap_or_default());
        let sampler = Sampler::new().wrappings([Wrapping::Bare, Wrapping::Bundle, Wrapping::Compressed]).kernels(0..=8);
        let sample = sampler.draw(&mut rng).expect("whatever is drawn without a restriction is valid");
        if let Rng::Bytes(rest) = rng {
            input.bytes(input.len() - rest.len())?;
        }
        Ok(sample)
    }
}

/// Makes valid code objects. Each kernel is an `s_endpgm`, or is empty and runs into one. All that describes it varies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sampler {
    targets: Vec<TargetId>,
    versions: Vec<u8>,
    linkage: Option<Linkage>,
    wrappings: Vec<Wrapping>,
    kernels: RangeInclusive<u32>,
}

impl Default for Sampler {
    fn default() -> Self {
        let processors = Processor::all().iter().filter(|processor| processor.s_endpgm().is_some());
        Self {
            targets: processors.map(TargetId::from).collect(),
            versions: (2..=6).collect(),
            linkage: None,
            wrappings: vec![Wrapping::Bare],
            kernels: 0..=24,
        }
    }
}

impl Sampler {
    /// Bare objects of v2 to v6 with up to 24 kernels, linked or not, for every processor from gfx6 on.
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
        Self { kernels, ..self }
    }

    /// The sample of a seed. It fails, for every seed alike, if the restrictions leave nothing.
    pub fn sample(&self, seed: u64) -> Result<Sample, Error> {
        self.draw(&mut Rng::Seeded(seed))
    }

    fn draw(&self, rng: &mut Rng) -> Result<Sample, Error> {
        if self.kernels.is_empty() {
            return Err(Error::of("the range of kernel counts is empty"));
        }
        let wrapping = *rng.choose(&self.wrappings).ok_or_else(|| Error::of("no wrapping is allowed"))?;
        let (version, targets) = self.draw_targets(rng, wrapping)?;
        let varied = if wrapping == Wrapping::Bare && rng.one_in(4) { Linkage::Relocatable } else { Linkage::Linked };
        let linkage = self.linkage.unwrap_or(varied);
        let count = rng.skewed(self.kernels.clone()).max(u32::from(!rng.one_in(4))).min(*self.kernels.end());
        let (kernels, printf) = source::draw(rng, version, count);

        let (mut objects, mut files) = (Vec::new(), Vec::new());
        for target in targets {
            let compile = |kernel: &Kernel| program::compile(rng, kernel, &target, version);
            let kernels = kernels.iter().map(compile).collect::<Result<_, _>>()?;
            let mut module = Module::new(target, version);
            (module.kernels, module.printf) = (kernels, printf.clone());
            files.push(write(rng, &module, linkage)?);
            objects.push(module);
        }
        Ok(Sample { bytes: wrap(rng, wrapping, &objects, files)?, objects, linkage, wrapping })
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

fn write(rng: &mut Rng, module: &Module, linkage: Linkage) -> Result<Vec<u8>, Error> {
    // A linker leaves one note for each of its inputs. comgr reads only the first of v2, and one list of printf calls.
    let note_count = if module.version > 2 && rng.one_in(5) { rng.within(2..=3) } else { 1 };
    let share = module.kernels.len().div_ceil(note_count as usize).max(1);
    let units = module.kernels.chunks(share).chain(module.kernels.is_empty().then_some(&[][..]));

    let form = match linkage {
        Linkage::Linked => Form::Linked,
        Linkage::Relocatable => Form::Relocatable,
    };
    let abi_version = module.version - 2;
    let (producer, notes) = (Producer::draw(rng, module.version), foreign_note(rng));
    let mut object = Object { form, abi_version, e_flags: 0, notes, functions: Vec::new(), habits: producer.habits };
    let mut printf = module.printf.clone();
    for kernels in units {
        let mut unit = Module::new(module.target.clone(), module.version);
        (unit.kernels, unit.printf) = (kernels.to_vec(), std::mem::take(&mut printf));
        let output = unit.emit().map_err(Error::of)?;
        object.e_flags = output.e_flags;
        object.notes.extend(producer.notes(&output, &module.target)?);
        for (kernel, KernelOutput { descriptor, .. }) in kernels.iter().zip(output.kernels) {
            // A compiler leaves no code for a kernel that cannot be reached. Only here do we decide what follows it.
            let may_be_empty = form == Form::Linked && module.version > 2 && descriptor.kernarg_preload().is_empty();
            let is_empty = may_be_empty && rng.one_in(16);
            let code = link::end_of_program(&descriptor).filter(|_| !is_empty).unwrap_or_default();
            object.functions.push(Function { name: kernel.name.clone().into(), code, descriptor });
        }
    }
    object.notes.extend(foreign_note(rng));
    object.write().map_err(Error::of)
}

/// Now and then, a record that a reader must pass over.
fn foreign_note(rng: &mut Rng) -> Vec<u8> {
    const NT_GNU_BUILD_ID: u32 = 3;
    let note = rng.maybe(8, |rng| {
        let size = rng.within(0..=21);
        let (owner, note_type, size) =
            rng.pick([("GNU", NT_GNU_BUILD_ID, 20), ("vendor", 32, size), ("x", 0x1234, size)]);
        Note::record(owner, note_type, &rng.bytes(size))
    });
    note.unwrap_or_default()
}

fn wrap(rng: &mut Rng, wrapping: Wrapping, modules: &[Module], files: Vec<Vec<u8>>) -> Result<Vec<u8>, Error> {
    if wrapping == Wrapping::Bare {
        return Ok(files.concat());
    }
    let entries: Vec<_> = modules.iter().zip(&files).map(|(module, file)| (module.target.clone(), &file[..])).collect();
    let plain = hsaco_container::bundle(&entries, false).map_err(Error::of)?;
    if wrapping == Wrapping::Bundle {
        return Ok(plain);
    }
    // HIP misreads the size of a version 1 header.
    let compression = Compression { version: rng.pick([2, 3]), method: rng.pick([Method::Zstd, Method::Zlib]) };
    stored::compress(&plain, compression).ok_or_else(|| Error::of("the bundle is too large to be compressed"))
}
