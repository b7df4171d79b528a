//! Reading a file whose bytes the caller holds.

use std::fmt;

use hsaco_target::TargetId;

use super::Options;
use crate::Error;
use crate::support::limits::MAX_DECOMPRESSED_SIZE;

/// A code object, a bundle, a host binary, an archive or a wheel, recognised by its contents.
///
/// It borrows bytes that the caller holds; [`open`](crate::open) starts from a path, and can do more. Its
/// objects are the same, with the same numbers.
#[derive(Clone, Copy)]
pub struct File<'a> {
    bytes: &'a [u8],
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

    fn batches(&self) -> hsaco_container::Scan<'a> {
        hsaco_container::scan(self.bytes, Options::new().decompressed_limit(self.decompressed_limit).container())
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
    /// Whether host code registers its kernels by name: it lies in a host binary, or in a kpack archive.
    pub is_registered_by_host: bool,
}

impl<'a> Entry<'a> {
    fn new(entry: &'a hsaco_container::Entry, bytes: &'a [u8]) -> Self {
        Self { number: entry.index, bytes, label: entry.target.as_ref(), is_registered_by_host: entry.is_registered() }
    }
}

impl fmt::Debug for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Entry");
        out.field("number", &self.number).field("size", &self.bytes.len()).field("label", &self.label);
        out.finish_non_exhaustive()
    }
}
