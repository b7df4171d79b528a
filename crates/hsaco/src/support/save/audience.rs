//! Who may read a file or search a folder, as far as it takes to tell that a copy is open to nobody new.

use std::path::Path;

/// What somebody wants of a file or a folder. The value is the bit in a mode.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Read = 0o4,
    Search = 0o1,
}

/// An owner always belongs to it, since an owner can change the mode.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Audience {
    /// `None` is ourselves.
    owner: Option<u32>,
    group: u32,
    /// Beside an access list, this is the most that anyone on the list gets.
    has_group: bool,
    has_others: bool,
    access_list: Option<Vec<u8>>,
}

impl Audience {
    /// Ourselves alone.
    pub(super) fn private() -> Self {
        Self::default()
    }

    /// `None` if there is no such file.
    #[cfg(unix)]
    pub(super) fn of(path: &Path, wanted: Use) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let path = Path::new(".").join(path);
        let metadata = path.metadata().ok()?;
        Some(Self {
            owner: Some(metadata.uid()).filter(|&owner| owner != rustix::process::geteuid().as_raw()),
            group: metadata.gid(),
            has_group: metadata.mode() >> 3 & wanted as u32 != 0,
            has_others: metadata.mode() & wanted as u32 != 0,
            access_list: xattr::get_deref(&path, super::permissions::ACCESS_LIST).ok().flatten(),
        })
    }

    /// There a new file has its folder's permissions, and we do not read them.
    #[cfg(not(unix))]
    pub(super) fn of(path: &Path, _: Use) -> Option<Self> {
        path.exists().then(|| Self { has_group: true, has_others: true, ..Self::default() })
    }

    pub(super) fn is_ours(&self) -> bool {
        self.owner.is_none()
    }

    pub(super) fn is_everyone(&self) -> bool {
        self.has_group && self.has_others && self.access_list.as_deref().is_none_or(shuts_nobody_out)
    }

    /// Whether all of these surely belong to `other` too. We have just used the other, and so belong to it.
    pub(super) fn is_within(&self, other: &Self) -> bool {
        if other.is_everyone() {
            return true;
        }
        let is_owner_alone = !self.has_group && !self.has_others;
        let has_same_classes = self.group == other.group && self.access_list == other.access_list;
        let gains_no_class = self.has_group <= other.has_group && self.has_others <= other.has_others;
        (self.is_ours() || self.owner == other.owner) && (is_owner_alone || has_same_classes && gains_no_class)
    }
}

/// Whether every entry of a list grants all that "others" get. An entry is a tag, the permissions and an id, and
/// Linux keeps the one for others last.
fn shuts_nobody_out(list: &[u8]) -> bool {
    const HEADER: usize = 4;
    let entries = list.get(HEADER..).unwrap_or_default().as_chunks::<8>().0;
    entries.last().is_some_and(|others| entries.iter().all(|entry| entry[2] & others[2] == others[2]))
}
