//! Collecting changes to an object, and saving them.

mod assign;
mod changes;
mod directive;
mod key;
mod objections;
mod records;
mod revise;
mod schema;
mod structure;

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

use hsaco_note::{Dump, Note, Value};
use hsaco_target::TargetId;

use self::assign::Input;
pub use self::changes::Change;
use self::changes::Versions;
pub(crate) use self::objections::{RegisterUse, differences_for_callers};
use self::records::RecordEdit;
use self::revise::Revision;
pub(crate) use self::structure::restructure;
use crate::CodeObject;
use crate::support::error::{Result, error};

/// The kernels that a key is changed in. A name converts to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kernels {
    /// Every kernel of the object.
    All,
    /// Those with these names, each of which must exist.
    Named(Vec<String>),
}

impl From<&str> for Kernels {
    fn from(name: &str) -> Self {
        Self::Named(vec![name.into()])
    }
}

/// What is saved in one pass over the object.
#[derive(Clone, Debug)]
enum Pass {
    Revisions(Vec<Revision>),
    Records(RecordEdit),
}

/// Changes to one code object. They are only collected until [`save`](Self::save), which is also where they can fail.
///
/// A key such as `.max_flat_workgroup_size` or `.args[2].name` belongs to each chosen kernel, and one such as
/// `amdhsa.printf` to the root. `rsrc1.enable_ieee_mode` and `kd.kernarg_size` are descriptor fields, and so are the
/// assembler's directives, such as `.amdhsa_next_free_vgpr`. `[+]` appends to a list, and `[+2]` inserts before item 2.
/// `.args[value_kind=hidden_none]` stands for each item that has this value.
#[derive(Clone)]
#[must_use = "nothing changes until it is saved"]
pub struct Edit<'a> {
    bytes: Cow<'a, [u8]>,
    passes: Vec<Pass>,
    force: bool,
    create: bool,
    is_registered: bool,
    usages: objections::Usages,
}

impl<'a> Edit<'a> {
    /// Starts an edit of the bytes of one code object.
    pub fn new(object: &'a [u8]) -> Self {
        Self {
            bytes: object.into(),
            passes: Vec::new(),
            force: false,
            create: false,
            is_registered: false,
            usages: objections::Usages::new(),
        }
    }

    /// Whether to save changes that could break the program or add a [`check`](crate::check) error.
    pub fn force(&mut self, force: bool) -> &mut Self {
        self.force = force;
        self
    }

    /// Whether to allow keys and choices that are neither documented nor used in the object.
    pub fn create(&mut self, create: bool) -> &mut Self {
        self.create = create;
        self
    }

    /// Whether the object lies in a host binary that registers its kernels by name, so that renaming one or
    /// adding an argument is refused.
    pub fn registered_by_host(&mut self, is_registered: bool) -> &mut Self {
        self.is_registered = is_registered;
        self
    }

    /// Has the registers of a kernel judged by its instructions.
    pub(crate) fn judge_by_code(&mut self, kernel: &crate::Kernel, usage: std::sync::Arc<dyn RegisterUse>) {
        self.usages.insert(objections::identity(kernel), usage);
    }

    /// Sets a key, and every other copy of the same fact.
    pub fn set(&mut self, kernels: impl Into<Kernels>, key: &str, value: impl Into<Value>) -> &mut Self {
        self.revise(Revision::Assign(kernels.into(), key.into(), Input::Value(value.into())))
    }

    /// As [`set`](Self::set), with a value that is read as its key's type: `4096`, `0x1000`, `true`, `[64,1,1]`, text.
    pub fn set_text(&mut self, kernels: impl Into<Kernels>, key: &str, value: &str) -> &mut Self {
        self.revise(Revision::Assign(kernels.into(), key.into(), Input::Text(value.into(), OnceLock::new())))
    }

    /// Removes a key or an item of a list. An absent key is not the same as 0.
    pub fn unset(&mut self, kernels: impl Into<Kernels>, key: &str) -> &mut Self {
        self.revise(Revision::Assign(kernels.into(), key.into(), Input::Unset))
    }

    /// Takes back an edited dump of the metadata: one document, or one for each note. Only what differs is changed.
    pub fn apply(&mut self, documents: Vec<Dump>) -> &mut Self {
        self.revise(Revision::Apply(documents))
    }

    /// Renames a kernel in the metadata, the symbol tables and their hash tables.
    pub fn rename(&mut self, old: &str, new: &str) -> &mut Self {
        self.revise(Revision::Rename(old.into(), new.into()))
    }

    /// Labels the code for another target, which [`TargetId::check_relabel`] must allow.
    pub fn retarget(&mut self, target: TargetId) -> &mut Self {
        self.revise(Revision::Retarget(target))
    }

    /// Adds a note record where loaders look for it.
    pub fn add_note(&mut self, owner: &str, note_type: u32, data: &[u8]) -> &mut Self {
        self.passes.push(Pass::Records(RecordEdit::Add(Note::record(owner, note_type, data))));
        self
    }

    /// Removes note records, by their positions in [`CodeObject::notes`].
    pub fn remove_notes(&mut self, numbers: &[usize]) -> &mut Self {
        self.passes.push(Pass::Records(RecordEdit::Remove(numbers.into())));
        self
    }

    /// Folds several metadata notes into the first.
    pub fn merge_notes(&mut self) -> &mut Self {
        self.passes.push(Pass::Records(RecordEdit::Merge));
        self
    }

    fn revise(&mut self, revision: Revision) -> &mut Self {
        match self.passes.last_mut() {
            Some(Pass::Revisions(earlier)) if earlier.last().is_some_and(|last| last.combines_with(&revision)) => {
                earlier.push(revision);
            }
            _ => self.passes.push(Pass::Revisions(vec![revision])),
        }
        self
    }

    /// Whether anything has been collected since the last save.
    pub fn is_dirty(&self) -> bool {
        !self.passes.is_empty()
    }

    /// What [`save`](Self::save) would return.
    pub fn changes(&self) -> Result<Vec<Change>> {
        self.run().map(|(_, changes)| changes)
    }

    /// Forgets what has been collected since the last save.
    pub fn discard(&mut self) {
        self.passes.clear();
    }

    /// Makes the changes, reads the result back, and lists what differs. If it fails, nothing has changed.
    pub fn save(&mut self) -> Result<Vec<Change>> {
        let (bytes, changes) = self.run()?;
        if let Some(bytes) = bytes {
            self.bytes = bytes.into();
        }
        self.discard();
        Ok(changes)
    }

    /// The object as it was last saved.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Saves what has been collected, and gives the object.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        self.save().map(|_| self.bytes.into_owned())
    }

    /// The new bytes, unless they are the same.
    fn run(&self) -> Result<(Option<Vec<u8>>, Vec<Change>)> {
        let (mut bytes, mut reasons) = (Cow::Borrowed(self.bytes()), Vec::new());
        for pass in &self.passes {
            let object = CodeObject::parse(&bytes)?;
            let next = match pass {
                Pass::Revisions(revisions) => revise::run(&object, revisions, self.create)?,
                Pass::Records(edit) => edit.run(&object, &mut reasons)?,
            };
            drop(object);
            bytes = next.into();
        }
        if bytes == self.bytes {
            return Ok((None, Vec::new()));
        }
        let changes = self.review(&bytes, reasons)?;
        Ok((Some(bytes.into_owned()), changes))
    }

    fn review(&self, bytes: &[u8], mut reasons: Vec<String>) -> Result<Vec<Change>> {
        const MOST_REASONS: usize = 5;
        let old = CodeObject::parse(&self.bytes)?;
        let new = CodeObject::parse(bytes).map_err(|error| error.at("the result cannot be read back"))?;
        let versions = Versions::new(&old, &new);
        if !self.force {
            reasons.extend(objections::objections(&versions, self.is_registered, &self.usages)?);
            if reasons.len() > MOST_REASONS {
                let more = reasons.split_off(MOST_REASONS).len();
                reasons.push(format!("and {more} more"));
            }
            if !reasons.is_empty() {
                return Err(error!(Refused, "{}", reasons.join("; ")));
            }
        }
        versions.changes()
    }
}

impl fmt::Debug for Edit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Edit").field("size", &self.bytes.len()).field("pending", &self.passes).finish_non_exhaustive()
    }
}
