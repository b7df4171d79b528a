//! Making a folder a copy of another, around the files that an edit writes there.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use walkdir::DirEntry;

use super::delivery::Delivery;
use crate::files::{Source, folder};
use crate::support::error::Result;
use crate::support::save::{self, Descent, Origin, Route};
use crate::support::stamp::{Identity, Stamp};

struct DropIn<'d, 'f> {
    delivery: &'d mut Delivery<'f>,
    /// Any file of the folder.
    source: &'f Source,
    /// The folder, as it was named.
    named: PathBuf,
    /// The folder and its copy, resolved.
    input: PathBuf,
    output: PathBuf,
    /// The files outside that have been edited into the copy, each with its path there. All links to one lead there.
    taken_in: HashMap<PathBuf, PathBuf>,
    /// Where the first name of each file goes that has several.
    copies: HashMap<Identity, PathBuf>,
}

/// Adds the steps for all that no edit has settled. Returns what the observer has let fail, by its path from the folder.
pub(super) fn copy_rest(delivery: &mut Delivery, output: &Path) -> Result<Vec<PathBuf>> {
    let files = delivery.files;
    let Some((source, origin)) = files.sources().first().and_then(|first| Some((first, first.origin()?))) else {
        return Ok(Vec::new());
    };
    let input = Route::of(&origin.named)?.end;
    let output = Route::of(output)?.end;
    let links = delivery.settled.iter().filter(|path| input.join(path).is_symlink());
    let written = links.filter(|link| delivery.draft.writes(&output.join(link)));
    let taken_in = written.map(|link| (Route::so_far(&input.join(link)).end, link.clone())).collect();
    let named = origin.named;
    let mut copy = DropIn { delivery, source, named: named.clone(), input, output, taken_in, copies: HashMap::new() };

    let mut failed = Vec::new();
    // What cannot be listed has been reported when the folder was opened.
    for entry in folder::entries(&named).flatten() {
        files.observer().advance(0)?;
        let Ok(path) = entry.path().strip_prefix(&named) else { continue };
        if !copy.delivery.settled.contains(path)
            && let Err(error) = copy.add(path, &entry)
        {
            failed.push(path.to_owned());
            files.observer().fault(error.at(format_args!("cannot copy {}", copy.name(path).display())))?;
        }
    }
    Ok(failed)
}

impl DropIn<'_, '_> {
    fn name(&self, path: &Path) -> PathBuf {
        self.source.folder().unwrap_or(Path::new("")).join(path)
    }

    fn add(&mut self, path: &Path, entry: &DirEntry) -> Result<()> {
        let kind = entry.file_type();
        if kind.is_dir() || entry.depth() == 0 {
            return self.delivery.folder(self.source, path, path).map(drop);
        }
        let target = self.delivery.place(self.source, path, path)?;
        if kind.is_symlink() {
            let text = self.link_text(path)?;
            return self.delivery.draft.link(&target, text, entry.path().is_dir());
        }
        if !kind.is_file() {
            let remark = format!("{} is a device, a pipe or a socket, so it is not copied.", self.name(path).display());
            self.delivery.files.observer().remark(&remark);
            return Ok(());
        }
        let identity = Stamp::at(entry.path()).filter(|stamp| stamp.links() > 1).and_then(|stamp| stamp.identity());
        let origin = Origin { path: entry.path().into(), named: self.named.clone() };
        if let Some(first) = identity.and_then(|identity| self.copies.get(&identity)) {
            return self.delivery.draft.hard_link(&target, first, Descent::Counterpart(&origin));
        }
        self.delivery.draft.copy(&target, &origin)?;
        self.copies.extend(identity.map(|identity| (identity, target.path)));
        Ok(())
    }

    /// What the copy of a link must say, to reach the counterpart of what the link reaches.
    fn link_text(&self, link: &Path) -> Result<PathBuf> {
        let folder = link.parent().unwrap_or(Path::new(""));
        let text = fs::read_link(self.input.join(link))?;
        if stays_within(folder, &text) {
            return Ok(text);
        }
        let seen_from = |root: &Path| save::entry(&root.join(folder).join(&text)).ok();
        let Some(target) = seen_from(&self.input) else { return Ok(text) };
        let taken_in = self.taken_in.get(&Route::so_far(&self.input.join(link)).end);
        Ok(match target.strip_prefix(&self.input).ok().or(taken_in.map(PathBuf::as_path)) {
            Some(counterpart) => way_from(folder, counterpart),
            None if seen_from(&self.output).as_ref() == Some(&target) => text,
            None => target,
        })
    }
}

/// The way from a folder to a path, where both lead from the same root.
fn way_from(folder: &Path, path: &Path) -> PathBuf {
    let steps: PathBuf = folder.components().map(|_| Component::ParentDir).chain(path.components()).collect();
    if steps.as_os_str().is_empty() { ".".into() } else { steps }
}

/// Whether the text of a link in `folder` never leaves the root that the folder's path leads from.
fn stays_within(folder: &Path, text: &Path) -> bool {
    let step = |depth: usize, component| match component {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    text.components().try_fold(folder.components().count(), step).is_some()
}
