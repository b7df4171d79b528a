//! Giving a new file the owner, group, mode, access list and extended attributes of an old one.
//!
//! What cannot be kept is made up for by taking rights away, so that nobody can do more than before.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Returns what was lost, in words. A file that does not replace its model belongs to whoever writes it, as with `cp`.
#[cfg(unix)]
pub(super) fn copy(model: &Path, file: &File, replaces: bool) -> io::Result<Vec<String>> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    use xattr::FileExt;

    const SET_USER_ID: u32 = 0o4000;
    const SET_GROUP_ID: u32 = 0o2000;
    const ACCESS_LIST: &str = "system.posix_acl_access";

    let (old, mut losses) = (fs::metadata(model)?, Vec::new());
    // Only root may give a file away, and others may only choose among their own groups.
    _ = fchown(file, None, Some(old.gid()));
    _ = fchown(file, replaces.then(|| old.uid()), None);
    let (new, mut mode) = (file.metadata()?, old.mode() & 0o7777);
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
    if replaces && old.nlink() > 1 {
        losses.push("its other hard links keep the old contents".into());
    }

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
    // The folder's default list has been handed down, and the old file may never have had it.
    _ = file.remove_xattr(ACCESS_LIST);
    if let Ok(Some(list)) = xattr::get_deref(model, ACCESS_LIST)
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
pub(super) fn copy(model: &Path, file: &File, _replaces: bool) -> io::Result<Vec<String>> {
    file.set_permissions(fs::metadata(model)?.permissions()).map(|()| Vec::new())
}
