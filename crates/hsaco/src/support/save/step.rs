//! One thing that is to happen to one path.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hsaco_elf::Rope;

use super::Waiting;
use super::permissions::Permissions;
use crate::Bytes;
use crate::support::error::Result;
use crate::support::stamp::Stamp;

/// What a [`Step`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Action {
    /// Makes a folder, or gives an empty one the permissions of its counterpart.
    Folder,
    /// Writes a new file.
    Write,
    /// Copies a file as it is.
    Copy,
    /// Makes a symbolic link.
    Link,
    /// Gives one more name to the file of an earlier step.
    HardLink,
    /// Deletes a file or a link.
    Delete,
}

impl Action {
    /// Such as `write` or `hard-link`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Folder => "folder",
            Self::Write => "write",
            Self::Copy => "copy",
            Self::Link => "link",
            Self::HardLink => "hard-link",
            Self::Delete => "delete",
        }
    }
}

/// A line of a [`Plan`](crate::Plan).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// What happens.
    pub action: Action,
    /// Where, with all links on the way resolved.
    pub path: PathBuf,
    /// What is copied, or what a link leads to.
    pub source: Option<PathBuf>,
    /// The bytes that are written or copied.
    pub size: Option<u64>,
    /// Whether it takes the place of a file or a link.
    pub replaces: bool,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let working_folder = super::working_folder();
        let short = |path: &Path| path.strip_prefix(&working_folder).unwrap_or(path).display().to_string();
        write!(f, "{:<9} {}", self.action.name(), short(&self.path))?;
        match (&self.source, self.size) {
            (_, Some(size)) => write!(f, " ({size} bytes)")?,
            (Some(source), None) => write!(f, " → {}", short(source))?,
            (None, None) => {}
        }
        f.write_str(if self.replaces { ", in place of the old one" } else { "" })
    }
}

/// The bytes of a file that is to be written. They need not be in memory until then.
pub(crate) trait Contents: Send + Sync {
    fn size(&self) -> u64;

    /// Shows the bytes to `work`. If this fails, whatever `work` has done with them must be undone.
    fn with_bytes(&self, work: &mut dyn FnMut(&Rope) -> Result<()>) -> Result<()>;

    /// Sees the written file before it replaces anything.
    fn verify(&self, _written: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Whether runs of zeros are to become holes.
    fn is_sparse(&self) -> bool {
        false
    }
}

impl Contents for Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn with_bytes(&self, work: &mut dyn FnMut(&Rope) -> Result<()>) -> Result<()> {
        work(&Rope::from(&**self))
    }
}

/// A [`Step`] with all that it takes to carry it out.
pub(super) struct Task {
    pub(super) path: PathBuf,
    /// As the user would spell it.
    pub(super) name: PathBuf,
    pub(super) work: Work,
    /// Whether something lies at the path.
    pub(super) replaces: bool,
    /// The state in which an input was read. It is replaced or deleted only if it is still so.
    pub(super) read_as: Option<Stamp>,
}

pub(super) enum Work {
    Folder(Permissions),
    /// Lets us write to a read-only folder of an earlier run, until the end.
    Unlock,
    Write(Arc<dyn Contents>, Permissions),
    /// To standard output, a device or a pipe, which renaming would remove.
    Stream(Arc<dyn Contents>),
    /// Gives a file that has been written under a hidden name its real one.
    Rename(Waiting),
    Copy {
        from: PathBuf,
        stamp: Stamp,
        permissions: Permissions,
    },
    Link {
        target: PathBuf,
        is_folder: bool,
    },
    HardLink(PathBuf),
    Delete,
}

impl Task {
    /// `None` if it leaves no trace.
    pub(super) fn step(&self) -> Option<Step> {
        let replaces = match self.work {
            Work::Delete => false,
            Work::Folder(_) => self.replaces && self.path.is_symlink(),
            _ => self.replaces,
        };
        let step = |action| Step { action, path: self.path.clone(), source: None, size: None, replaces };
        Some(match &self.work {
            Work::Folder(_) => step(Action::Folder),
            Work::Unlock => return None,
            Work::Write(contents, _) | Work::Stream(contents) => {
                Step { size: Some(contents.size()), ..step(Action::Write) }
            }
            Work::Rename(_) => step(Action::Write),
            Work::Copy { from, stamp, .. } => {
                Step { source: Some(from.clone()), size: Some(stamp.size()), ..step(Action::Copy) }
            }
            Work::Link { target, .. } => Step { source: Some(target.clone()), ..step(Action::Link) },
            Work::HardLink(first) => Step { source: Some(first.clone()), ..step(Action::HardLink) },
            Work::Delete => step(Action::Delete),
        })
    }
}
