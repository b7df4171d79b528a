//! Two writers of one file: they take turns where they can, and the later one notices where they cannot.

use std::fs::{self, File, Metadata, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

/// What tells one state of a file from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// The device and the inode, on systems that have them.
    identity: Option<(u64, u64)>,
    size: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            Some((metadata.dev(), metadata.ino()))
        };
        #[cfg(not(unix))]
        let identity = None;
        Self { identity, size: metadata.len(), modified: metadata.modified().ok() }
    }

    pub(crate) fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    pub(super) fn of_stdout() -> Option<Self> {
        #[cfg(unix)]
        let stdout = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned();
        #[cfg(windows)]
        let stdout = std::os::windows::io::AsHandle::as_handle(&std::io::stdout()).try_clone_to_owned();
        File::from(stdout.ok()?).metadata().ok().as_ref().map(Self::of)
    }

    /// Whether a path leads to this file, in whatever state.
    pub(super) fn is_file_at(&self, path: &Path) -> bool {
        self.identity.is_some() && Self::at(path).is_some_and(|other| other.identity == self.identity)
    }
}

/// An advisory lock, which lasts until it is dropped.
///
/// Waiting for one has an end, since the holder may be our own parent, as under `flock FILE hsaco …`. Some file systems
/// have no locks at all. Either way the writer goes on without, and a [`Stamp`] still shows that it came second.
pub(crate) struct Turn {
    _lock: Option<File>,
}

impl Turn {
    /// For the whole of an edit, from before the file is read.
    pub(crate) fn on_file(path: &Path) -> Self {
        Self::wait(path, Duration::from_secs(10))
    }

    /// For the moment between looking at a file's stamp and renaming another over it.
    pub(super) fn in_folder(folder: &Path) -> Self {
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
                return Self { _lock: Some(file) };
            }
            start = Instant::now();
        }
        Self { _lock: None }
    }
}
