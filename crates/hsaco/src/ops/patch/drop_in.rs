//! Making a folder a copy of another, around the files that an edit writes there.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use walkdir::DirEntry;

use super::delivery::Delivery;
use super::totals::Totals;
use crate::files::Source;
use crate::files::folder::Tree;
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
    /// The files and folders outside that an edit has brought into the copy, each with its path there. All links to
    /// one lead there.
    taken_in: HashMap<PathBuf, PathBuf>,
    /// Where the first name of each file goes that has several.
    copies: HashMap<Identity, PathBuf>,
    /// The size of each file that is copied from a linked folder, by its first place, unless the input holds it too.
    added_bytes: HashMap<PathBuf, u64>,
}

/// Adds the steps for all that no edit has settled. A linked folder is copied if an edit has changed something in it.
pub(super) fn copy_rest(delivery: &mut Delivery, output: &Path, totals: &mut Totals) -> Result<()> {
    let files = delivery.files;
    let Some((source, origin)) = files.sources().first().and_then(|first| Some((first, first.origin()?))) else {
        return Ok(());
    };
    let named = origin.named;
    let input = Route::of(&named)?.end;
    let output = Route::of(output)?.end;
    let links = delivery.settled.iter().filter(|path| input.join(path).is_symlink());
    let written = links.filter(|link| delivery.draft.writes(&output.join(link)));
    let mut taken_in: HashMap<_, _> =
        written.map(|link| (Route::so_far(&input.join(link)).end, link.clone())).collect();

    let tree = Tree::of(&named);
    let mut copied_links = Vec::new();
    let mut kept_links = Vec::new();
    for folder in &tree.linked {
        let Ok(link) = folder.link.strip_prefix(&named) else { continue };
        if delivery.settled.iter().any(|path| path.starts_with(link)) {
            taken_in.insert(folder.real.clone(), link.into());
            copied_links.push(link);
        } else {
            kept_links.push(link);
        }
    }
    let mut copy = DropIn {
        delivery,
        source,
        named: named.clone(),
        input,
        output,
        taken_in,
        copies: HashMap::new(),
        added_bytes: HashMap::new(),
    };

    // What cannot be listed has been reported when the folder was opened.
    for entry in tree.entries.iter().flatten() {
        files.observer().advance(0)?;
        let Ok(path) = entry.path().strip_prefix(&named) else { continue };
        let stays_outside = kept_links.iter().any(|link| path.starts_with(link) && path != *link);
        if stays_outside || copy.delivery.settled.contains(path) {
            continue;
        }
        let outcome = if entry.file_type().is_dir() || entry.depth() == 0 || copied_links.contains(&path) {
            copy.delivery.folder(source, path, path).map(drop)
        } else {
            copy.add(path, entry, tree.is_behind_link(entry.path()))
        };
        if let Err(error) = outcome {
            totals.failed.insert(path.to_owned());
            files.observer().fault(error.at(format_args!("cannot copy {}", copy.name(path).display())))?;
        }
    }
    totals.take_in(copy.added_bytes.values().sum());
    Ok(())
}

impl DropIn<'_, '_> {
    fn name(&self, path: &Path) -> PathBuf {
        self.source.folder().unwrap_or(Path::new("")).join(path)
    }

    fn add(&mut self, path: &Path, entry: &DirEntry, is_behind_link: bool) -> Result<()> {
        let kind = entry.file_type();
        let target = self.delivery.place(self.source, path, path)?;
        if kind.is_symlink() {
            let text = self.link_text(path, is_behind_link)?;
            return self.delivery.draft.link(&target, text, entry.path().is_dir());
        }
        if !kind.is_file() {
            let remark = format!("{} is a device, a pipe or a socket, so it is not copied.", self.name(path).display());
            self.delivery.files.observer().remark(&remark);
            return Ok(());
        }
        let stamp = Stamp::at(entry.path());
        let identity = stamp.filter(|stamp| stamp.links() > 1).and_then(|stamp| stamp.identity());
        let origin = Origin { path: entry.path().into(), named: self.named.clone() };
        if let Some(first) = identity.and_then(|identity| self.copies.get(&identity)) {
            if !is_behind_link {
                self.added_bytes.remove(first);
            }
            return self.delivery.draft.hard_link(&target, first, Descent::Counterpart(&origin));
        }
        self.delivery.draft.copy(&target, &origin)?;
        if is_behind_link {
            self.added_bytes.insert(target.path.clone(), stamp.map_or(0, |stamp| stamp.size()));
        }
        self.copies.extend(identity.map(|identity| (identity, target.path)));
        Ok(())
    }

    /// What the copy of a link must say, to reach the counterpart of what the link reaches.
    fn link_text(&self, link: &Path, is_behind_link: bool) -> Result<PathBuf> {
        let folder = link.parent().unwrap_or(Path::new(""));
        let text = fs::read_link(self.input.join(link))?;
        if !is_behind_link && stays_within(folder, &text) {
            return Ok(text);
        }
        let seen_from = |root: &Path| save::entry(&root.join(folder).join(&text)).ok();
        let Some(target) = seen_from(&self.input) else { return Ok(text) };
        let end = Route::so_far(&self.input.join(link)).end;
        let taken_in = end.ancestors().find_map(|outside| {
            let place = self.taken_in.get(outside)?;
            Some(PathBuf::from_iter(place.iter().chain(end.strip_prefix(outside).ok()?)))
        });
        Ok(match target.strip_prefix(&self.input).ok().or(taken_in.as_deref()) {
            Some(counterpart) => way_from(folder, counterpart),
            None if !is_behind_link && seen_from(&self.output).as_ref() == Some(&target) => text,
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
