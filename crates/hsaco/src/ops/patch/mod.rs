//! Changing files: their objects, and every layer around those.

mod bundle;
mod catalogue_copies;
mod catalogues;
pub(crate) mod changed;
mod delete;
mod delivery;
mod destination;
mod donors;
mod drop_in;
mod fix;
mod keys;
mod kpack_name;
mod log;
mod loose;
mod objects;
mod outcome;
mod patched;
mod plan;
mod prune;
mod record;
mod remains;
mod replace;
mod request;
mod retarget;
mod rewritten;
mod run;
mod totals;

use hsaco_container::Forms;
use hsaco_note::{Dump, Value};
use hsaco_target::TargetId;

pub(crate) use self::bundle::bundle;
pub use self::changed::Changed;
pub use self::destination::Destination;
use self::fix::Fix;
pub use self::keys::Assignment;
pub use self::patched::Patched;
pub(crate) use self::patched::patch;
pub use self::plan::Plan;
pub(crate) use self::run::{patch_to, plan};
use crate::ops::check::{self, Checks, Release, Rule};
use crate::rows::NoteChoice;
use crate::support::error::{Result, ensure};
use crate::support::save::Origin;
use crate::{Bytes, CodeObject, Files, Format};

/// One change to the selected objects of some [`Files`], which [`Files::patch`] carries out.
///
/// A change that would contradict the machine code, add a [`check`](crate::check) error or hide a kernel from the host
/// code that registers it is refused.
#[derive(Clone, Debug)]
#[must_use]
pub struct Patch {
    work: Work,
    force: bool,
    create: bool,
    compress: bool,
    rocm: Option<Release>,
    strip_debug: bool,
    delete: bool,
    code: bool,
    /// The files that it was read from.
    ingredients: Vec<Origin>,
}

#[derive(Clone, Debug)]
enum Work {
    Assign(Vec<Assignment>),
    Apply { name: String, documents: Vec<Dump> },
    Rename { old: String, new: String },
    Retarget { target: TargetId, keeps_old: bool },
    Notes(Vec<NoteChange>),
    Replace { name: String, object: Bytes },
    Prune(Vec<TargetId>),
    Fix(Fix),
}

/// A change to the note records of an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NoteChange {
    /// Removes records, which must be there. Removals come first, so numbers are those of the old object.
    Remove(NoteChoice),
    /// Adds a record with this owner, type and data, where loaders look for it.
    Add(String, u32, Vec<u8>),
    /// Folds several metadata notes into one.
    Merge,
}

impl Patch {
    fn of(work: Work) -> Self {
        Self {
            work,
            force: false,
            create: false,
            code: false,
            compress: false,
            rocm: None,
            strip_debug: false,
            delete: false,
            ingredients: Vec::new(),
        }
    }

    /// Sets a key of the selected kernels, and every other copy of the same fact. [`Edit`](crate::Edit) explains keys.
    pub fn set(key: &str, value: impl Into<Value>) -> Self {
        Self::assign([Assignment::Set(key.into(), value.into())])
    }

    /// Changes several keys at once, in this order. Removals come last, and number items as they are by then.
    pub fn assign(assignments: impl IntoIterator<Item = Assignment>) -> Self {
        Self::of(Work::Assign(keys::in_order(assignments.into_iter().collect())))
    }

    /// Takes back a file of edited metadata, in any [`DumpFormat`](crate::rows::DumpFormat) or from `llvm-readelf`.
    ///
    /// Only what differs is changed. Several documents go to as many objects, in order.
    pub fn apply(dump: &Files) -> Result<Self> {
        let bytes = dump.bytes()?;
        let read = || {
            // No text starts with the marker of a MessagePack map.
            let is_msgpack = matches!(bytes.first(), Some(0x80..=0x8f | 0xde | 0xdf));
            let documents = if is_msgpack { Dump::from_msgpack(&bytes)? } else { Dump::from_text(&bytes.text()?)? };
            ensure!(!documents.is_empty(), Malformed, "there is no document in it");
            Ok(documents)
        };
        let documents = read().map_err(|error: crate::Error| error.in_file(dump.name()))?;
        Ok(Self::of(Work::Apply { name: dump.name().into(), documents }).made_from(dump))
    }

    /// Renames a kernel, which is given by its mangled or demangled name, in the metadata and the symbol tables.
    pub fn rename(old: &str, new: &str) -> Self {
        Self::of(Work::Rename { old: old.into(), new: new.into() })
    }

    /// Gives code the target ID of another GPU that runs it unchanged.
    pub fn retarget(target: TargetId) -> Self {
        Self::of(Work::Retarget { target, keeps_old: false })
    }

    /// As [`retarget`](Self::retarget), but each bundle keeps its old entry and gains the new one.
    ///
    /// If nothing in particular is selected, this chooses the entry itself, and passes over bundles that already serve
    /// the target. In a folder, a file that is named after its GPU gets a copy under the new name.
    pub fn add_target(target: TargetId) -> Self {
        Self::of(Work::Retarget { target, keeps_old: true })
    }

    /// Removes, adds and merges raw note records.
    pub fn notes(changes: impl IntoIterator<Item = NoteChange>) -> Self {
        Self::of(Work::Notes(changes.into_iter().collect()))
    }

    /// Puts a code object in the place of the only selected one, or else of the only one for the same target.
    ///
    /// It must have the old one's kernels with the same explicit arguments, and its variables with the same sizes.
    pub fn replace(object: &Files) -> Result<Self> {
        let name = object.name();
        let bytes = object.bytes()?;
        ensure!(Format::of(&bytes).is_some(), Invalid, "{name} is no code object: `hsaco extract` takes one out");
        CodeObject::parse(&bytes).map_err(|error| error.in_file(name))?;
        Ok(Self::of(Work::Replace { name: name.into(), object: bytes }).made_from(object))
    }

    /// Says that the patch holds something of these files, such as a note's data, so that saving does not replace them.
    pub fn made_from(mut self, files: &Files) -> Self {
        self.ingredients.extend(files.origins());
        self
    }

    /// Drops the code that none of these GPUs can load, from whole files.
    ///
    /// Without any GPU all code stays, and there must be something to [compress](Self::compress) or to strip.
    pub fn prune(keep: impl IntoIterator<Item = TargetId>) -> Self {
        Self::of(Work::Prune(keep.into_iter().collect()))
    }

    /// Repairs each finding of these checks that [has one right repair](check::Finding::is_fixable).
    ///
    /// If any `rules` are given, only their findings are repaired. The other findings stay: [`Files::check`] on the
    /// result gives them, and so does [`Plan::remaining`].
    ///
    /// ```
    /// use hsaco::Patch;
    /// use hsaco::check::Checks;
    ///
    /// # let path = hsaco_test_support::testdata("v3-gfx900.hsaco");
    /// let checks = Checks::new().rocm(Some("7.2".parse()?));
    /// let fixed = hsaco::open(path)?.patch(&Patch::fix(checks.clone(), []))?;
    /// assert_eq!(fixed.check(&checks)?, []);
    /// # Ok::<(), hsaco::Error>(())
    /// ```
    pub fn fix(checks: Checks, rules: impl IntoIterator<Item = &'static Rule>) -> Self {
        Self::of(Work::Fix(Fix { checks, rules: rules.into_iter().collect() }))
    }

    /// Whether to also give all bundles one compressed form, which ROCm reads from 6.2 on.
    pub fn compress(self, compress: bool) -> Self {
        Self { compress, ..self }
    }

    /// Gives each bundle a form that this release reads, which before 6.2 is the plain one.
    pub fn rocm(self, release: impl Into<Option<Release>>) -> Self {
        Self { rocm: release.into(), ..self }
    }

    fn forms(&self) -> Forms {
        Forms { compress: self.compress, only_plain: false, newest_version: self.rocm.map(check::newest_compression) }
    }

    /// Whether [`prune`](Self::prune) also drops the debug sections of the GPU code that stays.
    pub fn strip_debug(self, strip_debug: bool) -> Self {
        Self { strip_debug, ..self }
    }

    /// Whether [`prune`](Self::prune) drops the files of a folder or a wheel that hold nothing but code for other GPUs.
    pub fn delete(self, delete: bool) -> Self {
        Self { delete, ..self }
    }

    /// Whether to judge by the instructions, which needs LLVM.
    ///
    /// A register count may then fall to what they use, and not even [`force`](Self::force) moves code to a processor
    /// that lacks one of them.
    pub fn code(self, code: bool) -> Self {
        Self { code, ..self }
    }

    /// Whether to make a change that would be refused.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Whether to allow keys and choices that are neither documented nor used in the object.
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }
}
