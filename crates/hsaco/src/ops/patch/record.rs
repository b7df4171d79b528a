//! Keeping the `RECORD` of an unpacked or installed wheel true.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hsaco_container::record::{self, Checksum, RowPath, Update};

use super::Changed;
use super::outcome::{Fate, Outcome};
use crate::files::{Contents, Source};
use crate::support::save::Contents as _;
use crate::{Bytes, Result};

/// What becomes of the files and links of some folders, by their paths as those were named.
pub(super) struct Fates<'a>(HashMap<PathBuf, &'a Outcome>);

impl<'a> Fates<'a> {
    pub(super) fn of(outcomes: impl Iterator<Item = &'a Arc<Outcome>>) -> Self {
        let mut fates = HashMap::new();
        for outcome in outcomes.filter(|outcome| outcome.fate != Fate::Unchanged) {
            let Some(folder) = outcome.source.folder() else { continue };
            if let Fate::Deleted(deletion) = &outcome.fate {
                fates.extend(deletion.links.iter().map(|link| (folder.join(link), &**outcome)));
            }
            fates.insert(outcome.source.path.clone(), &**outcome);
        }
        Self(fates)
    }

    /// The file with its rows renewed. `None` if it is no `RECORD`, or lists nothing that changes.
    pub(super) fn renew(&self, file: &Source) -> Result<Option<(Outcome, Changed)>> {
        let Some(root) = wheel_root(file).filter(|_| !self.0.is_empty()) else { return Ok(None) };
        let old = file.afresh().with_contents(|old| (old.bytes.to_vec(), old.stamp))?;
        let (old_text, stamp) = old;
        let new_text = self.update(root, &old_text)?;
        if new_text == old_text {
            return Ok(None);
        }
        let size = new_text.len();
        let mut changed = Changed::in_file(&file.name);
        changed.add("size", old_text.len() as u64, size as u64, Some("its rows follow the files".into()));
        let renewed = file.edited(Contents { bytes: Bytes::new(new_text), stamp });
        Ok(Some((Outcome::whole(renewed, size, Fate::Changed, None), changed)))
    }

    fn update(&self, root: &Path, old: &[u8]) -> Result<Vec<u8>> {
        let mut listed = HashSet::new();
        let mut failure = None;
        let mut text = record::update(old, |row: RowPath| {
            let spellings = [row.written, row.normalised].map(|path| root.join(path));
            let outcome = spellings.iter().find_map(|path| self.0.get(path));
            listed.extend(spellings);
            match outcome.map(|outcome| (&outcome.fate, outcome)) {
                None | Some((Fate::Unchanged, _)) => Update::Unchanged,
                Some((Fate::Deleted(_), _)) => Update::Deleted,
                Some((Fate::Changed | Fate::Added, outcome)) => match checksum(outcome) {
                    Ok(checksum) => Update::Changed(checksum),
                    Err(error) => {
                        failure = Some(error);
                        Update::Unchanged
                    }
                },
            }
        });
        failure.map_or(Ok(()), Err)?;

        // A copy belongs to the package that its original does, and so goes when that is uninstalled.
        let is_ours = |(path, outcome): &(&PathBuf, &&Outcome)| {
            let original = outcome.source.folder().zip(outcome.source.copied_from.as_ref());
            !listed.contains(*path)
                && original.is_some_and(|(folder, original)| listed.contains(&folder.join(original)))
        };
        let mut added: Vec<_> =
            self.0.iter().filter(|(_, outcome)| outcome.fate == Fate::Added).filter(is_ours).collect();
        added.sort_by_key(|(path, _)| *path);
        for (path, outcome) in added {
            let path = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
            record::append(&mut text, &record::normalise(&path), checksum(outcome)?);
        }
        Ok(text)
    }
}

/// For `ROOT/NAME.dist-info/RECORD` in a folder, the `ROOT` that its paths lead from.
fn wheel_root(file: &Source) -> Option<&Path> {
    let package = file.in_folder.as_ref().filter(|path| path.ends_with("RECORD"))?.parent()?;
    if package.extension()? != "dist-info" {
        return None;
    }
    file.path.parent()?.parent()
}

fn checksum(outcome: &Outcome) -> Result<Checksum> {
    let mut checksum = Checksum::of(&Default::default());
    outcome.with_bytes(&mut |bytes| {
        checksum = Checksum::of(bytes);
        Ok(())
    })?;
    Ok(checksum)
}
