//! A mapped file that another program may overwrite or cut short at any time.
//!
//! Neither can be prevented, and copying the file would cost more than most commands take. So a change is survived,
//! and then noticed: whatever has been worked out from the bytes counts only if [`Mapping::is_intact`] holds afterwards.

#[cfg(unix)]
mod bus_error;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use memmap2::Mmap;

#[cfg(unix)]
use self::bus_error::Watch;
use crate::support::stamp::Stamp;

/// A file's times move in steps of up to this length, so a write within the same step would not show.
const CLOCK_STEP: Duration = Duration::from_millis(10);

pub(crate) struct Mapping {
    /// It comes first, so that it ends before the addresses are given back.
    watch: Watch,
    bytes: Mmap,
    file: File,
    path: PathBuf,
    stamp: Stamp,
}

impl Mapping {
    /// `None` if too many files are mapped already.
    pub(crate) fn new(file: &File, path: &Path, stamp: Stamp) -> io::Result<Option<Self>> {
        let age = stamp.modified().and_then(|modified| modified.elapsed().ok());
        if let Some(rest_of_step) = age.and_then(|age| CLOCK_STEP.checked_sub(age)) {
            std::thread::sleep(rest_of_step);
        }
        let bytes = map(file)?;
        let Some(watch) = Watch::new(&bytes) else { return Ok(None) };
        Ok(Some(Self { watch, bytes, file: file.try_clone()?, path: path.into(), stamp }))
    }

    /// Comes before each piece of work on the bytes.
    pub(crate) fn prepare(&self) {
        self.watch.renew();
    }

    /// Whether all that has been read so far was the file as it was opened.
    pub(crate) fn is_intact(&self) -> bool {
        let Ok(now) = self.file.metadata().as_ref().map(Stamp::of) else { return false };
        let is_only_moved = || self.stamp.looks_like(&now) && !now.is_file_at(&self.path);
        !self.watch.has_lost_pages() && (self.stamp.has_contents_of(&now) || is_only_moved())
    }
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Maps a file. Unless it is a nameless one of our own, only a [`Mapping`] may do so.
pub(crate) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: nobody else can write a nameless file. Any other can change under the slice, which Rust's rules do not
    // allow for. But its addresses stay readable, all that is read from it is checked against bounds, and the result
    // is thrown away.
    #[expect(unsafe_code)]
    unsafe {
        Mmap::map(file)
    }
}

/// Windows lets nobody cut a mapped file short.
#[cfg(not(unix))]
struct Watch;

#[cfg(not(unix))]
impl Watch {
    fn new(_: &[u8]) -> Option<Self> {
        Some(Self)
    }

    fn renew(&self) {}

    fn has_lost_pages(&self) -> bool {
        false
    }
}
