//! Any file that holds GPU code.

use hsaco_container::{Action, Change, Limits, Options};

use crate::limits::{MAX_CONTAINER_DEPTH, MAX_DECOMPRESSED_SIZE};
use crate::{CodeObject, Error, Format};

/// A code object, a bundle, a host binary, an archive or a wheel, recognised by its contents.
///
/// Its objects are numbered from 0, in the order in which they lie in the file.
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

    /// For the `hsaco` command, which drives the internal container crate itself.
    #[doc(hidden)]
    pub fn container_options(&self) -> Options {
        let limits = Limits { decompressed_size: self.decompressed_limit, depth: MAX_CONTAINER_DEPTH };
        Options { limits, is_payload: |bytes| Format::of(bytes).is_some_and(Format::stands_alone) }
    }

    pub(crate) fn batches(&self) -> hsaco_container::Scan<'a> {
        hsaco_container::scan(self.bytes, self.container_options())
    }

    /// Calls `visit` with the number and the bytes of each object, until the first error.
    pub fn for_each<E: From<Error>>(&self, mut visit: impl FnMut(usize, &[u8]) -> Result<(), E>) -> Result<(), E> {
        for batch in self.batches() {
            let batch = batch.map_err(Error::from)?;
            let loaded = batch.load(|_| true).map_err(Error::from)?;
            for entry in batch.entries() {
                visit(entry.index, loaded.bytes(entry).unwrap_or_default())?;
            }
        }
        Ok(())
    }

    /// The file with the objects that `change` returns in place of the old ones. `None` keeps an object.
    ///
    /// Every layer around a new object follows: its bundle id, sizes and hashes, and the host's pointers.
    pub fn rewrite(
        &self,
        mut change: impl FnMut(usize, &[u8]) -> Result<Option<Vec<u8>>, Error>,
    ) -> Result<Vec<u8>, Error> {
        let open = |entry: &hsaco_container::Entry, old: &[u8]| {
            Ok::<_, Error>(change(entry.index, old)?.map_or(Change::Keep, |new| Self::replacement(old, new)))
        };
        Ok(hsaco_container::rewrite(self.bytes, self.container_options(), false, |_| Action::Open, open)?.to_vec())
    }

    /// Relabels the entry only if the object's own target has changed.
    #[doc(hidden)]
    pub fn replacement(old: &[u8], new: Vec<u8>) -> Change {
        let target_of = |bytes| CodeObject::parse(bytes).ok()?.target().cloned();
        let target = target_of(&new).filter(|target| Some(target) != target_of(old).as_ref());
        Change::Replace { bytes: new, target }
    }
}

impl std::fmt::Debug for File<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("File").field("size", &self.bytes.len()).finish_non_exhaustive()
    }
}
