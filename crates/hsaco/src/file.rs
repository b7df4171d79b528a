//! Any file that holds GPU code.

use std::fmt;

use hsaco_container::{Action, Change, Limits, Options, Search};
use hsaco_target::TargetId;

use crate::error::error;
use crate::limits::{MAX_CONTAINER_DEPTH, MAX_DECOMPRESSED_SIZE};
use crate::{CodeObject, Edit, Error, Format};

/// A code object, a bundle, a host binary, an archive or a wheel, recognised by its contents.
///
/// It borrows bytes that the caller holds; [`open`](crate::open) starts from a path, and can do more. Its objects are numbered from 0, in the order in which they lie in the file.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub(crate) bytes: &'a [u8],
    decompressed_limit: u64,
}

impl<'a> File<'a> {
    /// Nothing is read until it is asked for.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, decompressed_limit: MAX_DECOMPRESSED_SIZE }
    }

    /// Replaces [`MAX_DECOMPRESSED_SIZE`].
    #[must_use]
    pub fn decompressed_limit(self, bytes: u64) -> Self {
        Self { decompressed_limit: bytes, ..self }
    }

    /// For work on its bytes that [`Files`](crate::Files) does. It stays on the caller's thread.
    pub(crate) fn options(&self) -> crate::Options {
        crate::Options::new().decompressed_limit(self.decompressed_limit).threads(std::num::NonZero::<usize>::MIN)
    }

    fn batches(&self) -> hsaco_container::Scan<'a> {
        hsaco_container::scan(self.bytes, container_options(self.decompressed_limit))
    }

    /// Calls `visit` with each object, until the first error.
    pub fn for_each<E: From<Error>>(&self, mut visit: impl FnMut(Entry<'_>) -> Result<(), E>) -> Result<(), E> {
        for batch in self.batches() {
            let batch = batch.map_err(Error::from)?;
            let loaded = batch.load(|_| true).map_err(Error::from)?;
            for entry in batch.entries() {
                visit(Entry::new(entry, loaded.bytes(entry).unwrap_or_default()))?;
            }
        }
        Ok(())
    }

    /// The file with the objects that `change` returns in place of the old ones. `None` keeps an object.
    ///
    /// Every layer around a new object follows: its bundle id, sizes and hashes, and the host's pointers. What is no code
    /// object at all cannot take the place of one. [`Patch::replace`](crate::Patch::replace) also compares the two.
    pub fn rewrite<E: From<Error>>(
        &self,
        mut change: impl FnMut(Entry<'_>) -> Result<Option<Vec<u8>>, E>,
    ) -> Result<Vec<u8>, E> {
        let open = |entry: &hsaco_container::Entry, old: &[u8]| {
            let new = change(Entry::new(entry, old)).map_err(Stopped)?;
            if new.as_ref().is_some_and(|new| Format::of(new).is_none() && Format::of(old).is_some()) {
                let junk = error!(Invalid, "what is to replace object {} is no code object", entry.index);
                return Err(Stopped(junk.about_object(entry).into()));
            }
            Ok(new.map_or(Change::Keep, |new| replacement(old, new)))
        };
        let options = container_options(self.decompressed_limit);
        let rewritten = hsaco_container::rewrite(self.bytes, options, false, |_| Action::Open, open);
        rewritten.map(|rope| rope.to_vec()).map_err(|Stopped(error)| error)
    }
}

impl fmt::Debug for File<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("File").field("size", &self.bytes.len()).finish_non_exhaustive()
    }
}

/// One object of a [`File`], and what its container says about it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// Its position in the file, from 0.
    pub number: usize,
    /// The object, decompressed.
    pub bytes: &'a [u8],
    /// The target that the container labels it with.
    pub label: Option<&'a TargetId>,
    /// Whether it lies in a host binary, which registers its kernels by name.
    pub is_registered_by_host: bool,
}

impl<'a> Entry<'a> {
    fn new(entry: &'a hsaco_container::Entry, bytes: &'a [u8]) -> Self {
        Self { number: entry.index, bytes, label: entry.target.as_ref(), is_registered_by_host: entry.in_host }
    }

    /// Starts an edit of the object, which knows whether a host registers its kernels.
    pub fn edit(&self) -> Edit<'a> {
        let mut edit = Edit::new(self.bytes);
        edit.registered_by_host(self.is_registered_by_host);
        edit
    }
}

impl fmt::Debug for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Entry");
        out.field("number", &self.number).field("size", &self.bytes.len()).field("label", &self.label);
        out.finish_non_exhaustive()
    }
}

/// Carries a caller's error through the container crate, whose own error stays out of the public API.
struct Stopped<E>(E);

impl<E: From<Error>> From<hsaco_container::Error> for Stopped<E> {
    fn from(error: hsaco_container::Error) -> Self {
        Self(Error::from(error).into())
    }
}

/// How the containers of a file are read.
pub fn container_options(decompressed_limit: u64) -> Options {
    let limits = Limits { decompressed_size: decompressed_limit, depth: MAX_CONTAINER_DEPTH };
    Options { limits, is_payload: |bytes| Format::of(bytes).is_some_and(Format::stands_alone), search: Search::Never }
}

/// Puts an object back, and relabels its entry only if the object's own target has changed.
pub(crate) fn replacement(old: &[u8], new: Vec<u8>) -> Change {
    let target_of = |bytes| CodeObject::parse(bytes).ok()?.target().cloned();
    let target = target_of(&new).filter(|target| Some(target) != target_of(old).as_ref());
    Change::Replace { bytes: new, target }
}
