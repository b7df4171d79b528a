//! Files that are not finished, and that must not stay behind.
//!
//! On Linux such a file has no name until it is whole. Then, and from the start on other systems, it has a hidden name,
//! which is on a list for [`abandon_writes`]. What SIGKILL leaves under such a name is never taken for input.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

const PREFIX: &str = ".hsaco-";
const SUFFIX: &str = ".partial";

/// Whether a name is that of an unfinished file, which a killed process may have left behind.
pub(crate) fn is_temporary(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
}

/// The list, unless this is a forked child. Its copy names the parent's files, and may be locked for good.
fn unfinished() -> Option<MutexGuard<'static, BTreeSet<PathBuf>>> {
    static UNFINISHED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    static OWNER: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    let owner = OWNER.compare_exchange(0, process, Ordering::SeqCst, Ordering::SeqCst).err().unwrap_or(process);
    (owner == process).then(|| UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Removes the temporary files of all writes that are under way, and lets none go on while `then` runs.
///
/// It is for the thread that waits for signals, with a `then` that ends the process.
pub fn abandon_writes(then: impl FnOnce()) {
    let unfinished = unfinished();
    for path in unfinished.iter().flat_map(|paths| paths.iter()) {
        _ = fs::remove_file(path);
    }
    then();
}

/// A file or a link under a hidden name. It is removed unless it gets its real one.
pub(crate) struct Waiting(PathBuf);

impl Waiting {
    /// `make` gives a file the name that it is handed, and fails if that is taken.
    pub(super) fn new<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, Self)> {
        let unfinished = unfinished();
        let (made, path) = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).make_in(folder, make)?.keep()?;
        if let Some(mut unfinished) = unfinished {
            unfinished.insert(path.clone());
        }
        Ok((made, Self(path)))
    }

    /// A file with these contents. It is closed, so that thousands can wait.
    pub(crate) fn with(folder: &Path, bytes: &[u8], is_private: bool) -> Result<Self> {
        super::make_folder(folder)?;
        let write = || {
            let (mut file, waiting) = Self::new(folder, |path| options(is_private).create_new(true).open(path))?;
            file.write_all(bytes).map(|()| waiting)
        };
        write().map_err(|error| Error::from(error).at(format_args!("cannot write to {}", folder.display())))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn rename(&self, path: &Path) -> io::Result<()> {
        let _no_signal_meanwhile = unfinished();
        fs::rename(&self.0, path)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let unfinished = unfinished();
        // Renaming leaves the old name in place if both are hard links to one file.
        _ = fs::remove_file(&self.0);
        if let Some(mut unfinished) = unfinished {
            unfinished.remove(&self.0);
        }
    }
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "there a new file has its folder's permissions"))]
fn options(is_private: bool) -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_private { 0o600 } else { 0o666 });
    options
}

/// An open file that has yet to get its name.
pub(crate) struct Temporary<'a> {
    folder: &'a Path,
    file: File,
    /// `None` while the file has no name at all.
    waiting: Option<Waiting>,
}

impl<'a> Temporary<'a> {
    pub(crate) fn new(folder: &'a Path, is_private: bool) -> io::Result<Self> {
        let mut options = options(is_private);
        if let Some(file) = nameless::create(folder, &options) {
            return Ok(Self { folder, file, waiting: None });
        }
        let (file, waiting) = Waiting::new(folder, |path| options.create_new(true).open(path))?;
        Ok(Self { folder, file, waiting: Some(waiting) })
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    /// A link cannot replace a file, so even a nameless file passes through a hidden name.
    pub(crate) fn into_waiting(self) -> io::Result<Waiting> {
        let link = || Waiting::new(self.folder, |name| nameless::link(&self.file, name)).map(|linked| linked.1);
        self.waiting.map_or_else(link, Ok)
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::{File, OpenOptions};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, OFlags, linkat};

    fn in_proc(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    pub(super) fn create(folder: &Path, options: &OpenOptions) -> Option<File> {
        let file = options.clone().custom_flags(OFlags::TMPFILE.bits().cast_signed()).open(folder).ok()?;
        in_proc(&file).exists().then_some(file)
    }

    pub(super) fn link(file: &File, name: &Path) -> std::io::Result<()> {
        Ok(linkat(CWD, in_proc(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::fs::{File, OpenOptions};
    use std::path::Path;

    pub(super) fn create(_: &Path, _: &OpenOptions) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
