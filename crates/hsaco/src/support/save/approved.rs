//! Carrying out the steps of a draft that has passed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::permissions::{Model, Permissions};
use super::route::folder_of;
use super::step::{Step, Task, Work};
use super::{FileLock, Temporary, Waiting, cannot_write, fill};
use crate::support::error::{Error, Result, ensure};
use crate::support::message::counted;
use crate::support::observer::Observer;

/// Steps that harm no input. Only [`Draft::judge`](super::Draft::judge) makes them.
pub(crate) struct Approved(Vec<Task>);

impl Approved {
    pub(super) fn new(tasks: Vec<Task>) -> Self {
        Self(tasks)
    }

    pub(crate) fn steps(&self) -> Vec<Step> {
        self.0.iter().filter_map(Task::step).collect()
    }

    /// What the user should know that the steps do not show.
    pub(crate) fn remark(&self) -> Option<String> {
        let is_private = |task: &&Task| match &task.work {
            Work::Folder(permissions) | Work::Write(_, permissions) | Work::Copy { permissions, .. } => {
                permissions.is_private
            }
            Work::Unlock | Work::Stream(_) | Work::Rename(_) | Work::Link { .. } | Work::HardLink(_) | Work::Delete => {
                false
            }
        };
        let mut private = self.0.iter().filter(is_private);
        let first = private.next()?.name.display();
        let others = match private.count() {
            0 => String::new(),
            count => format!(" and {}", counted(count, "other path")),
        };
        Some(format!("Only you may read {first}{others}, since not everyone may read the input."))
    }

    /// Tells `done` how each step has gone, by its number. An error of `done` ends the work.
    pub(crate) fn carry_out(
        self,
        observer: &dyn Observer,
        mut done: impl FnMut(usize, Result<()>) -> Result<()>,
    ) -> Result<()> {
        let mut worker = Worker { observer, unlocked: Vec::new(), failed: Vec::new() };
        self.0.into_iter().enumerate().try_for_each(|(number, task)| {
            observer.advance(0)?;
            done(number, worker.run(task))
        })
    }
}

struct Worker<'a> {
    observer: &'a dyn Observer,
    /// The folders that are to be read-only in the end, with those permissions.
    unlocked: Vec<(PathBuf, fs::Permissions)>,
    failed: Vec<PathBuf>,
}

impl Worker<'_> {
    fn run(&mut self, task: Task) -> Result<()> {
        let path = task.path.clone();
        let name = task.name.clone();
        let is_deletion = matches!(task.work, Work::Delete);
        match self.try_run(task) {
            Ok(losses) => {
                losses.iter().for_each(|loss| self.observer.remark(&format!("{}: {loss}.", name.display())));
                Ok(())
            }
            Err(error) => {
                self.failed.push(path);
                if is_deletion {
                    return Err(error
                        .at(format_args!("cannot delete {}", name.display()))
                        .about_file(&name.to_string_lossy()));
                }
                Err(cannot_write(&name, error))
            }
        }
    }

    /// Returns which permissions could not be kept, in words.
    fn try_run(&mut self, task: Task) -> Result<Vec<String>> {
        let Task { path, work, read_as, .. } = task;
        let folder = folder_of(&path);
        // What lies in the place of a folder that we could not make has not been judged.
        self.expect_written(&path)?;
        let replace = |rename: &dyn Fn() -> io::Result<()>| {
            let _lock = read_as.map(|_| FileLock::on_folder(folder));
            let is_as_read = read_as.is_none_or(|stamp| stamp.holds_at(&path));
            ensure!(
                is_as_read,
                Conflict,
                "something else has changed it since it was read, and that change would be lost"
            );
            Ok(rename()?)
        };
        let ready = match work {
            Work::Folder(permissions) => return Ok(self.make_folder(&path, &permissions)?),
            Work::Unlock => return Ok(self.unlock(&path).map(|()| Vec::new())?),
            Work::Stream(contents) => return fill::stream(&path, &*contents, self.observer).map(|()| Vec::new()),
            Work::Delete => return replace(&|| remove(&path)).map(|()| Vec::new()),
            Work::Write(contents, permissions) => {
                let temporary = Temporary::new(folder, permissions.starts_private())?;
                fill::file(temporary.file(), &*contents, self.observer)?;
                let losses = permissions.give(temporary.file(), &path)?;
                temporary.file().sync_all()?;
                Ready { hidden: temporary.into_waiting()?, losses }
            }
            Work::Copy { from, permissions, .. } => copy(&from, &path, &permissions)?,
            Work::Rename(written) => written.into(),
            Work::Link { target, is_folder } => {
                Waiting::new(folder, |link| make_link(&target, link, is_folder))?.1.into()
            }
            Work::HardLink(first) => {
                self.expect_written(&first)?;
                match Waiting::new(folder, |link| fs::hard_link(&first, link)) {
                    Ok(((), link)) => link.into(),
                    // The two lie on different file systems, or on one without hard links.
                    Err(_) => {
                        copy(&first, &path, &Permissions { model: Model::Input(first.clone()), is_private: false })?
                    }
                }
            }
        };
        replace(&|| ready.hidden.rename(&path))?;
        Ok(ready.losses)
    }

    fn expect_written(&self, path: &Path) -> Result<()> {
        match self.failed.iter().find(|failed| path.starts_with(failed)) {
            Some(failed) => Err(Error::from(io::Error::other(format!("{} could not be written", failed.display())))),
            None => Ok(()),
        }
    }

    fn make_folder(&mut self, path: &Path, permissions: &Permissions) -> io::Result<Vec<String>> {
        if path.is_symlink() {
            remove(path)?;
        }
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, if permissions.starts_private() { 0o700 } else { 0o777 });
        builder.recursive(true).create(path)?;
        if cfg!(not(unix)) {
            return Ok(Vec::new());
        }
        let losses = permissions.give(&File::open(path)?, path)?;
        self.unlock(path)?;
        Ok(losses)
    }

    #[cfg(unix)]
    fn unlock(&mut self, folder: &Path) -> io::Result<()> {
        use std::os::unix::fs::PermissionsExt;
        let old = fs::metadata(folder)?.permissions();
        if old.mode() & 0o700 != 0o700 {
            fs::set_permissions(folder, fs::Permissions::from_mode(old.mode() | 0o700))?;
            self.unlocked.push((folder.into(), old));
        }
        Ok(())
    }

    #[cfg(not(unix))]
    fn unlock(&mut self, _: &Path) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        for (folder, permissions) in self.unlocked.drain(..).rev() {
            _ = fs::set_permissions(folder, permissions);
        }
    }
}

/// Something that lacks only its name.
struct Ready {
    hidden: Waiting,
    /// The permissions that it could not be given.
    losses: Vec<String>,
}

impl From<Waiting> for Ready {
    fn from(hidden: Waiting) -> Self {
        Self { hidden, losses: Vec::new() }
    }
}

/// With its time, by which Python tells whether a compiled module is fresh.
fn copy(from: &Path, to: &Path, permissions: &Permissions) -> io::Result<Ready> {
    let original = File::open(from)?;
    let temporary = Temporary::new(folder_of(to), permissions.starts_private())?;
    fill::copy(&original, temporary.file())?;
    temporary.file().set_modified(original.metadata()?.modified()?)?;
    let losses = permissions.give(temporary.file(), to)?;
    Ok(Ready { hidden: temporary.into_waiting()?, losses })
}

/// Removes a file or a link.
fn remove(path: &Path) -> io::Result<()> {
    if cfg!(windows) && path.is_symlink() && path.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) }
}

#[cfg(unix)]
fn make_link(target: &Path, link: &Path, _is_folder: bool) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
fn make_link(target: &Path, link: &Path, is_folder: bool) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if is_folder { symlink_dir(target, link) } else { symlink_file(target, link) }
}
