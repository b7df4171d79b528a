//! A code object together with the place where it was found.

use std::fmt;
use std::sync::{Mutex, OnceLock, PoisonError};

use hsaco_container::Entry;
use hsaco_target::TargetId;

use super::{Selector, Source, Triton};
use crate::{CodeObject, Error, Format, Kernel, Launch, Result};

/// A selected code object of some [`Files`](crate::Files).
pub struct Object<'a> {
    pub(crate) source: &'a Source,
    pub(crate) entry: &'a Entry,
    pub(crate) selector: &'a Selector,
    pub(crate) options: &'a crate::Options,
    /// What the caller has said of the launch.
    pub(crate) launch: Launch,
    /// Read when it is first needed.
    pub(crate) triton: OnceLock<Result<Option<Triton>>>,
    bytes: &'a [u8],
    code: Result<CodeObject<'a>>,
    /// What went wrong without ending the work on this object.
    faults: Mutex<Vec<Error>>,
    /// What the instructions of each selected kernel use, once they have been read.
    usages: OnceLock<Vec<Option<std::sync::Arc<crate::code::Usage>>>>,
}

impl<'a> Object<'a> {
    pub(crate) fn new(source: &'a Source, entry: &'a Entry, bytes: &'a [u8], files: &'a crate::Files) -> Self {
        Self {
            source,
            entry,
            selector: &files.selector,
            options: &files.options,
            launch: Launch::new(),
            triton: OnceLock::new(),
            bytes,
            code: CodeObject::parse(bytes),
            faults: Mutex::default(),
            usages: OnceLock::new(),
        }
    }

    /// The file, as it was named.
    pub fn file(&self) -> &'a str {
        &self.source.name
    }

    /// The member of an archive or a wheel that holds it.
    pub fn member(&self) -> Option<&'a str> {
        self.entry.member.as_deref()
    }

    /// The file's name, and in an archive the member's as if that were a folder.
    #[doc(hidden)]
    pub fn file_and_member(&self) -> String {
        self.member().iter().fold(self.file().into(), |file, member| format!("{file}/{member}"))
    }

    /// Its position in the file, from 0.
    pub fn number(&self) -> usize {
        self.entry.index
    }

    /// The object, decompressed.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// What the bytes hold.
    pub fn code(&self) -> Result<&CodeObject<'a>> {
        self.code.as_ref().map_err(Error::clone)
    }

    /// The object's own target, or else the one that its container labels it with.
    pub fn target(&self) -> Option<&TargetId> {
        self.code.as_ref().ok().and_then(CodeObject::target).or(self.entry.target.as_ref())
    }

    /// The selected kernels. A part that cannot be read is a fault of the walk, which comes after this object's result.
    pub fn kernels(&self) -> Result<Vec<Kernel<'_>>> {
        let mut kernels = self.kernels_without_code()?;
        if self.reads_code() && self.usages.get().is_none() {
            self.read_code(&mut kernels)?;
            self.usages.get_or_init(|| kernels.iter().map(|kernel| kernel.usage.clone()).collect());
        }
        self.recall_code(&mut kernels);
        Ok(kernels)
    }

    /// Gives the selected kernels what has been read of their instructions before.
    fn recall_code(&self, kernels: &mut [Kernel]) {
        let usages = self.usages.get().into_iter().flatten();
        usages.zip(kernels).for_each(|(usage, kernel)| kernel.usage.clone_from(usage));
    }

    /// Without the work of reading their instructions, even where that is asked for.
    pub(crate) fn kernels_without_code(&self) -> Result<Vec<Kernel<'_>>> {
        let code = self.code()?;
        code.faults().iter().for_each(|fault| self.fault(fault.clone()));
        // This reuses the memory of the list.
        let readable = code.backend.kernels().into_iter().filter_map(|it| it.map_err(|fault| self.fault(fault)).ok());
        Ok(readable.filter(|kernel| self.selector.selects_kernel(kernel.name())).collect())
    }

    /// `None` for what is no GPU code that we know, such as another maker's in a bundle.
    pub(crate) fn format(&self) -> Option<Format> {
        Format::of(self.bytes)
    }

    /// The target as a compiler would name it. For a processor that we do not know, e_flags hold only a number, and
    /// the name must come from the label or the metadata.
    pub(crate) fn named_target(&self) -> Option<TargetId> {
        let is_named = |target: &TargetId| !target.name().starts_with("unknown-");
        let stated = || self.code().ok()?.metadata().ok()??.view().ok()?.root().target()?.parse().ok();
        match self.target() {
            Some(own) if is_named(own) => Some(own.clone()),
            // A name that we know has another number, so it cannot be this object's.
            _ => self.entry.target.clone().or_else(stated).filter(|it| is_named(it) && it.processor().is_none()),
        }
    }

    pub(crate) fn fault(&self, fault: Error) {
        self.faults.lock().unwrap_or_else(PoisonError::into_inner).push(fault);
    }

    /// The file, and the object's place in it unless it is the whole file.
    pub(crate) fn place(&self) -> String {
        match self.entry.place() {
            place if place.is_empty() => self.file().into(),
            place => format!("{}: object {} ({place})", self.file(), self.number()),
        }
    }

    /// A shorter [`place`](Self::place), for output that people read.
    pub(crate) fn title(&self) -> String {
        match (self.entry.place().is_empty(), &self.entry.target) {
            (true, _) => self.file().into(),
            (false, Some(target)) => format!("{}: object {} ({target})", self.file(), self.number()),
            (false, None) => format!("{}: object {}", self.file(), self.number()),
        }
    }

    /// Gives an error this object's place.
    pub(crate) fn locate(&self, error: Error) -> Error {
        error.at(self.place()).about_file(self.file()).about_object(self.entry)
    }

    pub(crate) fn take_faults(&self) -> Vec<Error> {
        let faults = std::mem::take(&mut *self.faults.lock().unwrap_or_else(PoisonError::into_inner));
        faults.into_iter().map(|fault| self.locate(fault)).collect()
    }
}

impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Object").field(&self.place()).finish()
    }
}
