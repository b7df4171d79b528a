//! The contents of a file: read, mapped, or put together by an edit.

use std::cell::OnceCell;
use std::fs::File;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::{fmt, io};

use hsaco_elf::{Rope, Shared};

use crate::error::{Result, ensure};

/// Whether a file can be neither replaced nor deleted while it is mapped. If so, nothing keeps an input mapped beyond
/// the work on it.
pub(crate) const MAPPING_PINS_FILE: bool = cfg!(windows);

/// Bytes that may be a mapped file. A clone shares them.
#[derive(Clone)]
pub struct Bytes {
    pub(crate) owner: Shared,
    range: Range<usize>,
}

impl Bytes {
    pub(crate) fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..bytes.as_ref().len(), owner: Arc::new(bytes) }
    }

    pub(crate) fn map(file: &File) -> io::Result<Self> {
        // SAFETY: not provable. If another program truncates the file while it is mapped, the process gets SIGBUS, and
        // if it rewrites it, we may read nonsense. Our own writes never do either: they replace a file by renaming.
        #[expect(unsafe_code)]
        Ok(Self::new(unsafe { memmap2::Mmap::map(file) }?))
    }

    /// Moves a large rope to a nameless temporary file, so that the heap need not hold it.
    pub(crate) fn outside_heap(rope: &Rope) -> Option<Self> {
        const WORTH_A_FILE: u64 = 256 << 10;
        let file = (rope.len() >= WORTH_A_FILE).then(tempfile::tempfile)?.ok()?;
        rope.write_to(&file).ok()?;
        Self::map(&file).ok()
    }

    /// What `write` writes. If that is much, it goes to a nameless temporary file, where one can be made.
    pub(crate) fn written(write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> io::Result<Self> {
        let mut overflow = Overflow { bytes: Vec::new(), file: OnceCell::new() };
        write(&mut overflow)?;
        io::Write::flush(&mut overflow)?;
        overflow.file.into_inner().flatten().map_or(Ok(Self::new(overflow.bytes)), |file| Self::map(&file))
    }

    /// A rope in one piece.
    pub(crate) fn joined(rope: &Rope) -> Self {
        Self::outside_heap(rope).unwrap_or_else(|| Self::new(rope.to_vec()))
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        Self { owner: self.owner.clone(), range: self.range.start + range.start..self.range.start + range.end }
    }

    /// A part that has been borrowed from these bytes, now as their co-owner.
    pub(crate) fn share(&self, part: &[u8]) -> Option<Self> {
        let start = self.element_offset(part.first()?)?;
        Some(self.slice(start..start + part.len()))
    }

    /// Text as people save it: UTF-8, or UTF-16 with a byte-order mark.
    pub(crate) fn text(&self) -> Result<std::borrow::Cow<'_, str>> {
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(self);
        let line = || text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
        ensure!(!is_malformed, Malformed, "line {}: the text is not valid {}", line(), encoding.name());
        Ok(text)
    }
}

/// A buffer that runs over into a file.
struct Overflow {
    bytes: Vec<u8>,
    /// Made when the buffer is first full.
    file: OnceCell<Option<File>>,
}

impl io::Write for Overflow {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const FULL: usize = 4 << 20;
        if self.bytes.len() + bytes.len() > FULL {
            self.file.get_or_init(|| tempfile::tempfile().ok());
            self.flush()?;
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let Some(Some(file)) = self.file.get_mut() else { return Ok(()) };
        file.write_all(&self.bytes).map(|()| self.bytes.clear())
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
