//! Making a folder a copy of another, around the files that an edit has written there.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::{Temporary, absolute, cannot_write, rights};
use crate::error::{Error, Result, ensure};
use crate::observer::Observer;

/// The symbolic links below a folder, by their paths from it.
pub(crate) fn links(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().flatten();
    entries.filter(|it| it.path_is_symlink()).filter_map(move |it| Some(it.path().strip_prefix(folder).ok()?.into()))
}

/// A folder, and the one that is to stand in for it. All other paths lead from either.
pub(crate) struct StandIn {
    input: PathBuf,
    output: PathBuf,
}

impl StandIn {
    pub(crate) fn new(input: &Path, output: &Path) -> Result<Self> {
        let (input, output) = (input.canonicalize()?, resolved(output)?);
        let are_apart = !input.starts_with(&output) && !output.starts_with(&input);
        ensure!(are_apart, Invalid, "a stand-in must lie apart from its folder, and neither within the other");
        Ok(Self { input, output })
    }

    /// Makes the folders on the way to a file, and gives its whole path.
    ///
    /// A link of an earlier run goes, or the file would be written to wherever that leads.
    pub(crate) fn make_way(&self, file: &Path) -> Result<PathBuf> {
        let (path, made) = (self.output.join(file), self.make_folder(file.parent().unwrap_or(Path::new(""))));
        made.and_then(|()| remove_link(&path)).map_err(|error| cannot_write(&path, error.into()))?;
        Ok(path)
    }

    fn make_folder(&self, folder: &Path) -> io::Result<()> {
        folder.parent().into_iter().try_for_each(|parent| self.make_folder(parent))?;
        let path = self.output.join(folder);
        remove_link(&path)?;
        fs::create_dir_all(&path)?;
        // It is as private as its model from the start, but we must be able to fill it.
        #[cfg(unix)]
        if let Ok(model) = fs::metadata(self.input.join(folder)) {
            use std::os::unix::fs::PermissionsExt;
            fs::set_permissions(&path, fs::Permissions::from_mode(model.permissions().mode() | 0o700))?;
        }
        Ok(())
    }

    /// Copies all but what is `done`, and returns the paths that have failed.
    pub(crate) fn copy_rest(&self, done: &HashSet<PathBuf>, observer: &dyn Observer) -> Result<Vec<PathBuf>> {
        // A link to a file outside has been edited into a file, and the other links to it must now lead there.
        let edited = done.iter().filter(|path| self.input.join(path).is_symlink() && self.output.join(path).is_file());
        let edited =
            edited.filter_map(|path| Some((self.input.join(path).canonicalize().ok()?, path.clone()))).collect();
        let mut failed = Vec::new();

        // What cannot be listed has been reported when the folder was opened.
        for entry in WalkDir::new(&self.input).sort_by_file_name().contents_first(true).into_iter().flatten() {
            observer.advance(0)?;
            let Some(path) = entry.path().strip_prefix(&self.input).ok().filter(|&path| !done.contains(path)) else {
                continue;
            };
            if let Err(error) = self.copy(path, entry.file_type(), &edited, observer) {
                failed.push(path.to_owned());
                observer.fault(error.at(format_args!("cannot copy {}", entry.path().display())))?;
            }
        }

        Ok(failed)
    }

    fn copy(
        &self,
        path: &Path,
        kind: walkdir::FileType,
        edited: &HashMap<PathBuf, PathBuf>,
        observer: &dyn Observer,
    ) -> Result<()> {
        let from = self.input.join(path);
        if kind.is_dir() {
            // Its contents have come first, so it can now be read-only.
            self.make_folder(path)?;
            fs::set_permissions(self.output.join(path), fs::metadata(&from)?.permissions())?;
        } else if kind.is_symlink() {
            let (target, to) = (self.link_target(path, edited)?, self.make_way(path)?);
            if to.is_file() {
                fs::remove_file(&to)?;
            }
            make_link(&target, &to, from.is_dir())?;
        } else if kind.is_file() {
            copy_file(&from, &self.make_way(path)?)?;
        } else {
            observer.remark(&format!("{} is a device, a pipe or a socket, so it is not copied.", from.display()));
        }
        Ok(())
    }

    /// Where the copy of a link must point, to reach the counterpart of what the link reaches.
    fn link_target(&self, link: &Path, edited: &HashMap<PathBuf, PathBuf>) -> Result<PathBuf> {
        let (whole, folder) = (self.input.join(link), link.parent().unwrap_or(Path::new("")));
        let text = fs::read_link(&whole)?;
        let from = |root: &Path| {
            let target = root.join(folder).join(&text);
            absolute(&target).or_else(|| target.canonicalize().ok())
        };
        let within = |path: &Path| {
            let steps: PathBuf = folder.components().map(|_| Component::ParentDir).chain(path.components()).collect();
            if steps.as_os_str().is_empty() { ".".into() } else { steps }
        };
        if stays_within(folder, &text) {
            return Ok(text);
        }
        let Some(target) = from(&self.input) else { return Ok(text) };
        let edited = whole.canonicalize().ok().and_then(|file| edited.get(&file));
        Ok(match target.strip_prefix(&self.input).ok().or(edited.map(PathBuf::as_path)) {
            Some(path) => within(path),
            None if from(&self.output).as_ref() == Some(&target) => text,
            None => target,
        })
    }
}

/// Whether the text of a link in `folder` never leaves the tree that holds the folder.
fn stays_within(folder: &Path, text: &Path) -> bool {
    let step = |depth: usize, component| match component {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    text.components().try_fold(folder.components().count(), step).is_some()
}

/// One spelling for a folder, of whose path only the start need exist.
fn resolved(folder: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(folder)?;
    let resolve = |start: &Path| Some((start.canonicalize().ok()?, folder.strip_prefix(start).ok()?));
    let (start, rest) =
        folder.ancestors().find_map(resolve).ok_or_else(|| Error::from(io::Error::from(io::ErrorKind::NotFound)))?;
    let is_plain = rest.components().all(|component| matches!(component, Component::Normal(_)));
    ensure!(is_plain, Invalid, "{} leads through a folder that does not exist", folder.display());
    Ok(start.components().chain(rest.components()).collect())
}

/// With its rights, and its time, by which Python tells whether a compiled module is fresh.
fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let (mut file, temporary) = (File::open(from)?, Temporary::new(to.parent().unwrap_or(Path::new(".")), true)?);
    io::copy(&mut file, &mut temporary.file())?;
    temporary.file().set_modified(file.metadata()?.modified()?)?;
    rights::copy(from, temporary.file(), false)?;
    temporary.rename(to)
}

fn remove_link(path: &Path) -> io::Result<()> {
    match path.is_symlink() {
        true if cfg!(windows) && path.is_dir() => fs::remove_dir(path),
        true => fs::remove_file(path),
        false => Ok(()),
    }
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
