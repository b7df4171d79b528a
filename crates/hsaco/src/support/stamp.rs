//! Telling one state of a file from another, without reading it.

use std::fs::{self, File, Metadata};
use std::path::Path;
use std::time::SystemTime;

/// The device and the inode. All hard links to a file share them.
pub(crate) type Identity = (u64, u64);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// On systems that have them.
    inode: Option<Inode>,
}

#[derive(Clone, Copy, Debug)]
struct Inode {
    identity: Identity,
    links: u64,
    /// The mode, the owner and the group.
    permissions: [u32; 3],
    /// When anything about the file last changed. Unlike the time of modification, `cp -p` cannot set it back.
    changed: (i64, i64),
    /// Whether it takes less room than its size, because it has holes.
    is_sparse: bool,
}

impl Inode {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        Some(Self {
            identity: (metadata.dev(), metadata.ino()),
            links: metadata.nlink(),
            permissions: [metadata.mode(), metadata.uid(), metadata.gid()],
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            is_sparse: metadata.blocks().saturating_mul(512) < metadata.len(),
        })
    }

    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Option<Self> {
        None
    }
}

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), modified: metadata.modified().ok(), inode: Inode::of(metadata) }
    }

    pub(crate) fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    pub(crate) fn of_stdout() -> Option<Self> {
        #[cfg(unix)]
        let stdout = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned();
        #[cfg(windows)]
        let stdout = std::os::windows::io::AsHandle::as_handle(&std::io::stdout()).try_clone_to_owned();
        File::from(stdout.ok()?).metadata().ok().as_ref().map(Self::of)
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn modified(&self) -> Option<SystemTime> {
        self.modified
    }

    pub(crate) fn identity(&self) -> Option<Identity> {
        self.inode.map(|inode| inode.identity)
    }

    /// How many names the file has.
    pub(crate) fn links(&self) -> u64 {
        self.inode.map_or(1, |inode| inode.links)
    }

    pub(crate) fn is_sparse(&self) -> bool {
        self.inode.is_some_and(|inode| inode.is_sparse)
    }

    /// Whether a path leads to this file, in whatever state.
    pub(crate) fn is_file_at(&self, path: &Path) -> bool {
        self.identity().is_some() && Self::at(path).is_some_and(|other| other.identity() == self.identity())
    }

    /// Whether it is the same file, with the same size and time of modification.
    pub(crate) fn looks_like(&self, later: &Self) -> bool {
        self.identity() == later.identity() && self.size == later.size && self.modified == later.modified
    }

    /// Whether nothing can have been written to the file between the two.
    pub(crate) fn has_contents_of(&self, later: &Self) -> bool {
        let is_unexplained = |(old, new): (Inode, Inode)| {
            old.changed != new.changed && old.links == new.links && old.permissions == new.permissions
        };
        self.looks_like(later) && !self.inode.zip(later.inode).is_some_and(is_unexplained)
    }

    /// Whether a path still leads to this file, with these contents.
    pub(crate) fn holds_at(&self, path: &Path) -> bool {
        Self::at(path).is_some_and(|now| self.has_contents_of(&now))
    }
}
