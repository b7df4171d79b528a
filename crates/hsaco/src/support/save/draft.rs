//! Collecting all that is to be written, and judging it before any of it is.
//!
//! Nothing is written but through a [`Draft`]. A step that cannot be done is refused when it is added, and the rest may
//! go on. What would harm an input fails the whole draft.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::audience::Use;
use super::exposure::{Exposure, Origin};
use super::permissions::{Model, Permissions};
use super::reach::Reach;
use super::route::{Route, folder_of};
use super::step::{Contents, Task, Work};
use super::{Approved, Waiting, cannot_write, is_stdout};
use crate::support::error::{Result, bail, ensure, error};
use crate::support::stamp::Stamp;

/// A path that is to change.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    /// Without any link on the way to it. If it is a link itself, that link is replaced.
    pub(crate) path: PathBuf,
    /// As the user would spell it.
    pub(crate) name: PathBuf,
    /// If it is an input: the state in which it was read.
    pub(crate) read_as: Option<Stamp>,
}

impl Target {
    /// What a path leads to in the end.
    pub(crate) fn behind(path: &Path) -> Result<Self> {
        Ok(Self { path: Route::of(path)?.end, name: path.into(), read_as: None })
    }

    pub(crate) fn join(&self, name: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(&name), name: self.name.join(&name), read_as: None }
    }
}

/// What a new file is made from, which decides its permissions.
#[derive(Clone, Copy)]
pub(crate) enum Descent<'a> {
    /// It is an input, edited in place.
    Itself,
    /// It is this input's counterpart in another folder.
    Counterpart(&'a Origin),
    /// It is this input, edited or not, under a name that the user gave.
    Version(&'a Origin),
    /// It is a new kind of file, which shows what these hold.
    Derived(&'a [Origin]),
}

#[derive(Default)]
pub(crate) struct Draft {
    /// The paths that were read.
    inputs: Vec<PathBuf>,
    /// The inputs that the user has asked to change, resolved. If there are any, nothing outside them changes.
    editable: Vec<PathBuf>,
    /// The output folder, resolved. A link in it may lead elsewhere, but nothing there is replaced.
    output: Option<PathBuf>,
    tasks: Vec<Task>,
    /// The number of the task for each path.
    paths: HashMap<PathBuf, usize>,
    /// The folders that we make, unlock or find empty, and whether they will have nothing in them but ours.
    prepared: HashMap<PathBuf, bool>,
    exposure: Exposure,
}

impl Draft {
    pub(crate) fn new(inputs: Vec<PathBuf>) -> Self {
        Self { inputs, ..Self::default() }
    }

    /// Lets the draft change an input, and for a folder what lies in it.
    pub(crate) fn allow_changes_to(&mut self, input: &Path) -> Result<()> {
        self.editable.push(Route::of(input)?.end);
        Ok(())
    }

    /// Keeps the draft from replacing or deleting anything outside this folder.
    pub(crate) fn keep_within(&mut self, output: &Path) -> Result<()> {
        self.output = Some(Route::of(output)?.end);
        Ok(())
    }

    /// The number of steps so far, which is also that of the next.
    pub(crate) fn len(&self) -> usize {
        self.tasks.len()
    }

    /// Whether some step puts something at this path.
    pub(crate) fn writes(&self, path: &Path) -> bool {
        self.paths.get(path).is_some_and(|&number| !matches!(self.tasks[number].work, Work::Delete))
    }

    /// What will lie at a path when its turn comes. A link is not followed.
    pub(crate) fn existing(&self, path: &Path) -> Option<Metadata> {
        let is_in_new_folder = self.prepared.get(folder_of(path)) == Some(&true);
        if is_in_new_folder { None } else { fs::symlink_metadata(path).ok() }
    }

    /// Makes sure of a folder, which is the counterpart of `model`. One that has anything in it keeps its permissions.
    pub(crate) fn folder(&mut self, target: &Target, model: Option<&Origin>) -> Result<()> {
        if self.prepared.contains_key(&target.path) {
            return Ok(());
        }
        let Some(existing) = self.existing(&target.path).filter(|existing| !existing.is_symlink()) else {
            if let Some(parent) = target.path.parent().filter(|parent| !parent.is_dir()) {
                self.folder(&Target { path: parent.into(), name: parent.into(), read_as: None }, None)?;
            }
            return self.new_folder(target, model);
        };
        ensure!(existing.is_dir(), Invalid, "cannot write to {}: it is no folder", target.name.display());
        let Some(model) = model.filter(|_| self.editable.is_empty() && self.exposure.is_ours(&target.path)) else {
            return Ok(());
        };
        let is_empty = || fs::read_dir(&target.path).is_ok_and(|mut entries| entries.next().is_none());
        if self.exposure.is_more_open(&target.path, &model.path, Use::Search) && is_empty() {
            self.new_folder(target, Some(model))?;
        } else if expect_writable(&target.path).is_err() {
            self.push(target, Work::Unlock, false);
            self.prepared.insert(target.path.clone(), false);
        }
        Ok(())
    }

    fn new_folder(&mut self, target: &Target, model: Option<&Origin>) -> Result<()> {
        let permissions = self.permissions(target, model.map_or(Descent::Derived(&[]), Descent::Counterpart));
        self.exposure.plan_folder(&target.path, &permissions);
        self.add(target, Work::Folder(permissions))?;
        self.prepared.insert(target.path.clone(), true);
        Ok(())
    }

    pub(crate) fn write(&mut self, target: &Target, contents: Arc<dyn Contents>, descent: Descent) -> Result<()> {
        let permissions = self.permissions(target, descent);
        self.add(target, Work::Write(contents, permissions))
    }

    /// Writes to a path that the user gave. A link is followed, and standard output, a device or a pipe is written to.
    pub(crate) fn write_named(&mut self, path: &Path, contents: Arc<dyn Contents>, descent: Descent) -> Result<()> {
        if is_stdout(path) || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            self.push(&Target { path: path.into(), name: path.into(), read_as: None }, Work::Stream(contents), false);
            return Ok(());
        }
        let names_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        ensure!(
            !names_folder,
            Invalid,
            "cannot write {}: it names a folder, and the result is one file",
            path.display()
        );
        self.write(&Target::behind(path)?, contents, descent)
    }

    /// Whether a new file in this folder must be closed to others, if it shows what these inputs hold.
    pub(crate) fn must_be_private(&mut self, folder: &Path, origins: &[Origin]) -> bool {
        origins.iter().any(|origin| self.exposure.would_expose_contents(folder, origin))
    }

    pub(crate) fn rename(&mut self, target: &Target, written: Waiting) -> Result<()> {
        self.add(target, Work::Rename(written))
    }

    pub(crate) fn copy(&mut self, target: &Target, origin: &Origin) -> Result<()> {
        let stamp = Stamp::of(&fs::File::open(&origin.path)?.metadata()?);
        let permissions = self.permissions(target, Descent::Counterpart(origin));
        self.add(target, Work::Copy { from: origin.path.clone(), stamp, permissions })
    }

    pub(crate) fn link(&mut self, link: &Target, target: PathBuf, is_folder: bool) -> Result<()> {
        self.add(link, Work::Link { target, is_folder })
    }

    /// `first` is the path of an earlier step. The two share their permissions, which must suit both places.
    pub(crate) fn hard_link(&mut self, target: &Target, first: &Path, descent: Descent) -> Result<()> {
        let is_private = self.permissions(target, descent).is_private;
        self.add(target, Work::HardLink(first.into()))?;
        if let Work::Write(_, permissions) | Work::Copy { permissions, .. } = &mut self.tasks[self.paths[first]].work {
            permissions.is_private |= is_private;
        }
        Ok(())
    }

    pub(crate) fn delete(&mut self, target: &Target) -> Result<()> {
        self.add(target, Work::Delete)
    }

    fn permissions(&mut self, target: &Target, descent: Descent) -> Permissions {
        let folder = folder_of(&target.path);
        let replaces_file = self.existing(&target.path).is_some_and(|existing| existing.is_file());
        match descent {
            Descent::Itself => Permissions { model: Model::Replaced, is_private: false },
            Descent::Version(origin)
                if replaces_file && !self.exposure.is_more_open(&target.path, &origin.path, Use::Read) =>
            {
                Permissions { model: Model::Replaced, is_private: false }
            }
            Descent::Version(origin) | Descent::Counterpart(origin) => Permissions {
                model: Model::Input(origin.path.clone()),
                is_private: self.exposure.would_expose_place(folder, origin),
            },
            Descent::Derived(origins) => {
                let is_private = self.must_be_private(folder, origins);
                Permissions {
                    model: if replaces_file && !is_private { Model::Replaced } else { Model::Usual },
                    is_private,
                }
            }
        }
    }

    fn add(&mut self, target: &Target, work: Work) -> Result<()> {
        let existing = self.existing(&target.path);
        self.expect_possible(target, existing.as_ref(), &work).map_err(|error| cannot_write(&target.name, error))?;
        self.push(target, work, existing.is_some());
        Ok(())
    }

    fn expect_possible(&self, target: &Target, existing: Option<&Metadata>, work: &Work) -> Result<()> {
        let is_folder = existing.is_some_and(Metadata::is_dir);
        if existing.is_some() && self.output.as_ref().is_some_and(|output| !target.path.starts_with(output)) {
            let advice = "write to that folder itself, or to another";
            bail!(Invalid, "it would replace {}, which lies outside the output: {advice}", target.path.display());
        }
        if !self.editable.is_empty() && !self.is_editable(&target.path) {
            let advice = "name that file itself, or write to another folder";
            bail!(Invalid, "it leads to {}, which lies outside the folder: {advice}", target.path.display());
        }
        ensure!(
            !self.paths.contains_key(&target.path),
            Invalid,
            "another file goes to the same place, {}",
            target.path.display()
        );
        let folder = folder_of(&target.path);
        match work {
            Work::Folder(_) if is_folder => Ok(()),
            _ if is_folder => bail!(Invalid, "it is a folder"),
            _ if self.prepared.contains_key(folder) => Ok(()),
            _ => Ok(expect_writable(folder)?),
        }
    }

    fn is_editable(&self, path: &Path) -> bool {
        self.editable.iter().any(|input| path.starts_with(input))
    }

    fn push(&mut self, target: &Target, work: Work, replaces: bool) {
        self.paths.insert(target.path.clone(), self.tasks.len());
        self.tasks.push(Task {
            path: target.path.clone(),
            name: target.name.clone(),
            work,
            replaces,
            read_as: target.read_as,
        });
    }

    /// Fails if any step would change an input, or something that an input leads to, without having been asked to.
    pub(crate) fn judge(self) -> Result<Approved> {
        let destructive = self.tasks.iter().filter(|task| task.replaces);
        let mut harmful: Vec<_> = destructive.filter(|task| !self.is_editable(&task.path)).collect();
        if !harmful.is_empty() {
            let reach = Reach::of(&self.inputs);
            harmful.retain(|task| reach.contains(&task.path));
        }
        match &harmful[..] {
            [] => Ok(Approved::new(self.tasks)),
            [only] => {
                let name = only.name.to_string_lossy();
                let refusal =
                    error!(Invalid, "{name} is an input, or an input leads to it: give the output another name");
                Err(refusal.about_file(&name))
            }
            several => {
                let refusal =
                    error!(Invalid, "each of these is an input, or an input leads to it: write somewhere else");
                Err(refusal.listing(several.iter().map(|task| task.name.display().to_string())))
            }
        }
    }
}

#[cfg(unix)]
fn expect_writable(folder: &Path) -> io::Result<()> {
    use rustix::fs::{Access, AtFlags, CWD, accessat};
    Ok(accessat(CWD, folder, Access::WRITE_OK | Access::EXEC_OK, AtFlags::EACCESS)?)
}

#[cfg(not(unix))]
fn expect_writable(folder: &Path) -> io::Result<()> {
    fs::metadata(folder).map(drop)
}
