//! Writing files so that nothing is lost, whatever happens.
//!
//! All that some work writes, links or deletes is first a plan, which is judged whole. Then each file goes to a
//! temporary one in its folder, which is read back, given its permissions, synced and renamed. So it is always either
//! the old file or the new one. A device or a pipe is written as it is, and `-` is standard output.

mod approved;
mod audience;
mod draft;
mod exposure;
mod fill;
mod lock;
mod output;
mod permissions;
mod reach;
mod route;
mod step;
mod temporary;

use std::fs;
use std::path::Path;

pub(crate) use self::approved::Approved;
pub(crate) use self::draft::{Descent, Draft, Target};
pub(crate) use self::exposure::Origin;
pub(crate) use self::lock::FileLock;
pub use self::output::Output;
pub(crate) use self::route::{Route, entry, names_again, working_folder};
pub(crate) use self::step::Contents;
pub use self::step::{Action, Step};
pub use self::temporary::abandon_writes;
pub(crate) use self::temporary::{Temporary, Waiting, is_temporary};
use crate::support::error::{Error, Result, ensure};
use crate::support::stamp::Stamp;

/// Who may read a new file. [`Files::readers_in`](crate::Files::readers_in) says it for one that shows an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Readers {
    /// Whoever the umask and the folder allow.
    #[default]
    Usual,
    /// Only its owner.
    Owner,
}

/// Writes one of many files into a folder, which is made if need be. It replaces whatever has that name, a symbolic
/// link too, and is not synced.
pub fn write_in(folder: impl AsRef<Path>, name: &str, bytes: &[u8], readers: Readers) -> Result<()> {
    let path = folder.as_ref().join(name);
    let hidden = Waiting::with(folder.as_ref(), bytes, readers == Readers::Owner)?;
    hidden.rename(&path).map_err(|error| cannot_write(&path, error.into()))
}

/// Whether a path means standard output: `-`, or such as `/dev/stdout`.
pub fn is_stdout(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    // Any number of streams may end in the null device without being one.
    let is_ours = || path != Path::new("/dev/null") && Stamp::of_stdout().is_some_and(|it| it.is_file_at(path));
    path == Path::new("-") || is_ours()
}

pub(crate) fn cannot_write(path: &Path, error: Error) -> Error {
    error.at(format_args!("cannot write {}", path.display())).about_file(&path.to_string_lossy())
}

/// Makes a folder to write files to.
fn make_folder(folder: &Path) -> Result<()> {
    ensure!(!is_stdout(folder), Invalid, "this writes a folder of files, which cannot go to standard output");
    fs::create_dir_all(folder)
        .map_err(|error| Error::from(error).at(format_args!("cannot write to {}", folder.display())))
}
