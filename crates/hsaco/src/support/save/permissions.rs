//! Giving a new file or folder the owner, group, mode, access list and extended attributes of an old one.
//!
//! What cannot be kept is made up for by taking permissions away, so that nobody can do more than before.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

#[cfg(unix)]
pub(super) const ACCESS_LIST: &str = "system.posix_acl_access";

/// Whose permissions a new file or folder gets.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Model {
    /// Those of the one that it replaces, with its owner.
    Replaced,
    /// Those of this input. It belongs to whoever writes it, as with `cp`.
    Input(PathBuf),
    /// What the system gives to any new one.
    Usual,
}

#[derive(Clone, Debug)]
pub(super) struct Permissions {
    pub(super) model: Model,
    /// Whether only its owner's are kept, since it would lie more openly than what it is made from.
    pub(super) is_private: bool,
}

impl Permissions {
    /// Whether it must start closed to others, until [`give`](Self::give) has run.
    pub(super) fn starts_private(&self) -> bool {
        self.is_private || self.model != Model::Usual
    }

    /// Gives them to the file that is to lie at `path`. Returns what was lost, in words.
    pub(super) fn give(&self, file: &File, path: &Path) -> io::Result<Vec<String>> {
        match &self.model {
            Model::Replaced => copy(path, file, self),
            Model::Input(input) => copy(input, file, self),
            Model::Usual => Ok(Vec::new()),
        }
    }
}

#[cfg(unix)]
fn copy(model: &Path, file: &File, permissions: &Permissions) -> io::Result<Vec<String>> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    use xattr::FileExt;

    const SET_USER_ID: u32 = 0o4000;
    const SET_GROUP_ID: u32 = 0o2000;
    const DEFAULT_LIST: &str = "system.posix_acl_default";

    let replaces = permissions.model == Model::Replaced;
    let old = fs::metadata(model)?;
    let mut losses = Vec::new();
    // Only root may give a file away, and others may only choose among their own groups.
    _ = fchown(file, None, Some(old.gid()));
    _ = fchown(file, replaces.then(|| old.uid()), None);
    let new = file.metadata()?;
    let mut mode = old.mode() & 0o7777;
    if new.uid() != old.uid() {
        mode &= !(SET_USER_ID | SET_GROUP_ID);
        losses.extend(replaces.then(|| format!("it now belongs to you, not to user {}", old.uid())));
    }
    if new.gid() != old.gid() {
        // Members of either group change sides, so both sides get only what both had.
        let common = mode >> 3 & mode & 0o7;
        mode = mode & !(SET_GROUP_ID | 0o77) | common << 3 | common;
        losses.extend(replaces.then(|| format!("it no longer has group {}", old.gid())));
    }

    // The folder's default list has been handed down, and the model may never have had it.
    _ = file.remove_xattr(ACCESS_LIST);
    _ = file.remove_xattr(DEFAULT_LIST);
    for name in xattr::list_deref(model).into_iter().flatten() {
        let is_wanted = match name.to_str() {
            // The first comes last. The others are checksums of the old contents.
            Some(ACCESS_LIST | "security.ima" | "security.evm") => false,
            Some("security.capability") => new.uid() == old.uid(),
            Some("security.selinux") => replaces,
            _ => true,
        };
        let copy = || xattr::get_deref(model, &name)?.map_or(Ok(()), |value| file.set_xattr(&name, &value));
        if is_wanted && let Err(error) = copy() {
            losses.push(format!("it lacks the attribute {}: {error}", name.display()));
        }
    }
    if permissions.is_private {
        mode &= !0o77;
    } else if let Ok(Some(list)) = xattr::get_deref(model, ACCESS_LIST)
        && (new.gid() != old.gid() || file.set_xattr(ACCESS_LIST, &list).is_err())
    {
        // Beside a list, the group's bits are only an upper bound, and the list may shut out anyone.
        mode &= !0o77;
        losses.push("it cannot have its access list, so only its owner may use it".into());
    }
    file.set_permissions(fs::Permissions::from_mode(mode))?;
    Ok(losses)
}

#[cfg(not(unix))]
fn copy(model: &Path, file: &File, _: &Permissions) -> io::Result<Vec<String>> {
    file.set_permissions(fs::metadata(model)?.permissions()).map(|()| Vec::new())
}
