//! The contents of a file: read, mapped, or put together by an edit.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{Seek, Write};
use std::ops::{Deref, Range};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use hsaco_elf::{Rope, Shared};

use crate::support::error::{Error, Result, ensure};
use crate::support::mapping::{self, Mapping};
use crate::support::stamp::Stamp;

/// Whether a file can be neither replaced nor deleted while it is mapped. If so, nothing keeps an input mapped beyond
/// the work on it.
pub(crate) const MAPPING_PINS_FILE: bool = cfg!(windows);

/// Bytes that stay as they are, whatever becomes of their file. A clone shares them.
#[derive(Clone)]
pub struct Bytes {
    pub(crate) owner: Shared,
    range: Range<usize>,
    /// There while they still lie in a file that others can write. Such bytes never leave the library.
    mapping: Option<Arc<Mapping>>,
}

impl Bytes {
    pub(crate) fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..bytes.as_ref().len(), owner: Arc::new(bytes), mapping: None }
    }

    /// A file that others can write. Read it only within [`guarded`](Self::guarded).
    pub(crate) fn of_input(mut file: &File, path: &Path, stamp: Stamp) -> io::Result<Self> {
        let Some(mapping) = Mapping::new(file, path, stamp)?.map(Arc::new) else {
            file.rewind()?;
            return Self::written(|copy| io::copy(&mut file, copy).map(drop));
        };
        Ok(Self { range: 0..(*mapping).as_ref().len(), owner: mapping.clone(), mapping: Some(mapping) })
    }

    /// A temporary file of our own.
    pub(crate) fn of_temporary(file: &File) -> io::Result<Self> {
        mapping::map(file).map(Self::new)
    }

    /// Does some work on the bytes. If their file has changed by its end, so that it may have read nonsense, this
    /// fails whatever has come of it.
    pub(crate) fn guarded<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let Some(mapping) = &self.mapping else { return Ok(work()) };
        mapping.prepare();
        self.expect_intact()?;
        // A parser may well panic if what it has checked is no longer there.
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        self.expect_intact()?;
        Ok(outcome.unwrap_or_else(|cause| panic::resume_unwind(cause)))
    }

    /// Within [`guarded`](Self::guarded) work: whether what it has found so far can be handed on.
    pub(crate) fn expect_intact(&self) -> Result<()> {
        match &self.mapping {
            Some(mapping) if !mapping.is_intact() => Err(Error::changed()),
            _ => Ok(()),
        }
    }

    /// The same bytes, out of the reach of other writers.
    pub(crate) fn owned(self) -> Result<Self> {
        if self.mapping.is_none() {
            return Ok(self);
        }
        self.guarded(|| Self::joined(&Rope::from(&*self)))
    }

    /// Moves a large rope to a nameless temporary file, so that the heap need not hold it.
    pub(crate) fn outside_heap(rope: &Rope) -> Option<Self> {
        const WORTH_A_FILE: u64 = 256 << 10;
        let file = (rope.len() >= WORTH_A_FILE).then(tempfile::tempfile)?.ok()?;
        rope.write_to(&file).ok()?;
        Self::of_temporary(&file).ok()
    }

    /// What `write` writes.
    pub(crate) fn written(write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> io::Result<Self> {
        let mut spool = Spool::default();
        write(&mut spool)?;
        spool.finish()
    }

    /// A copy of a rope, in one piece.
    pub(crate) fn joined(rope: &Rope) -> Self {
        Self::outside_heap(rope).unwrap_or_else(|| Self::new(rope.to_vec()))
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        Self { range: self.range.start + range.start..self.range.start + range.end, ..self.clone() }
    }

    /// Where a part that has been borrowed from these bytes lies in them.
    pub(crate) fn range_of(&self, part: &[u8]) -> Option<Range<usize>> {
        let start = self.element_offset(part.first()?)?;
        Some(start..start + part.len())
    }

    /// Text as people save it: UTF-8, or UTF-16 with a byte-order mark.
    pub(crate) fn text(&self) -> Result<std::borrow::Cow<'_, str>> {
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(self);
        let line = || text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
        ensure!(!is_malformed, Malformed, "line {}: the text is not valid {}", line(), encoding.name());
        Ok(text)
    }
}

/// A buffer that runs over into a nameless temporary file, where one can be made.
#[derive(Default)]
pub(crate) struct Spool {
    buffer: Vec<u8>,
    /// Made when the buffer is first full.
    file: OnceCell<Option<File>>,
    length: usize,
}

impl Spool {
    const FULL: usize = 4 << 20;

    /// Adds bytes, and says where they will lie.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> io::Result<Range<usize>> {
        let start = self.length;
        self.write_all(bytes)?;
        Ok(start..self.length)
    }

    pub(crate) fn finish(mut self) -> io::Result<Bytes> {
        self.flush()?;
        match self.file.into_inner().flatten() {
            Some(file) => Bytes::of_temporary(&file),
            None => Ok(Bytes::new(self.buffer)),
        }
    }
}

impl io::Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(Self::FULL)];
        if self.buffer.len() + piece.len() > Self::FULL {
            self.file.get_or_init(|| tempfile::tempfile().ok());
            self.flush()?;
        }
        self.buffer.extend_from_slice(piece);
        self.length += piece.len();
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let Some(Some(file)) = self.file.get_mut() else { return Ok(()) };
        // After a failure the buffer is written again, and must then land in the same place.
        file.seek(io::SeekFrom::Start((self.length - self.buffer.len()) as u64))?;
        file.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bytes").field("len", &self.len()).finish()
    }
}
