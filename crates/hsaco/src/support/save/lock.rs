//! Two writers of one file take turns where they can. Where they cannot, the later one notices by the file's stamp.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::support::stamp::Stamp;

/// An advisory lock, which lasts until it is dropped.
///
/// Waiting for one has an end, since the holder may be our own parent, as under `flock FILE hsaco …`. Some file systems
/// have no locks at all. Either way the writer goes on without, and a [`Stamp`] still shows that it came second.
pub(crate) struct FileLock(Option<File>);

impl FileLock {
    /// For the whole of an edit, from before the file is read.
    pub(crate) fn on_file(path: &Path) -> Self {
        Self::wait(path, Duration::from_secs(10))
    }

    /// For the moment between looking at a file's stamp and renaming another over it.
    pub(super) fn on_folder(folder: &Path) -> Self {
        Self::wait(folder, Duration::from_millis(500))
    }

    fn wait(path: &Path, patience: Duration) -> Self {
        let mut start = Instant::now();
        // On Windows a lock would also keep us from reading the file.
        while cfg!(unix)
            && let Ok(file) = File::open(path)
        {
            let outcome = loop {
                match file.try_lock() {
                    Err(TryLockError::WouldBlock) if start.elapsed() < patience => {
                        std::thread::sleep(Duration::from_millis(5));
                    }
                    outcome => break outcome,
                }
            };
            // The writer before us has put a new file in the place of the one that we locked.
            let is_replaced = file.metadata().is_ok_and(|locked| !Stamp::of(&locked).is_file_at(path));
            if outcome.is_err() || !is_replaced {
                return Self(Some(file));
            }
            start = Instant::now();
        }
        Self(None)
    }
}

impl Drop for FileLock {
    /// Closing the file would not do: a child that has been forked meanwhile has it open too.
    fn drop(&mut self) {
        if let Some(file) = &self.0 {
            _ = file.unlock();
        }
    }
}
