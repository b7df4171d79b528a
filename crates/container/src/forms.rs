//! Which bundles a rewrite compresses, and how.

use crate::codec::Compression;

/// The forms that a file's bundles are to have. By default each keeps its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Forms {
    /// Whether all are to have the form of a new compressed bundle.
    pub compress: bool,
    /// Whether that passes over those that are compressed already.
    pub only_plain: bool,
    /// The newest version of compressed bundles that the reader knows, or 0 if it knows none.
    pub newest_version: Option<u16>,
}

impl Forms {
    /// The new form of a bundle of this decompressed size. `None` is plain.
    pub fn of(self, old: Option<Compression>, raw_size: u64) -> Option<Compression> {
        let standard = Compression::for_size(raw_size);
        let wanted = if self.compress { old.filter(|_| self.only_plain).unwrap_or(standard) } else { old? };
        let Some(newest) = self.newest_version else { return Some(wanted) };
        // No release of HIP finds the end of a bundle of version 1.
        let is_read = |form: &Compression| (2..=newest).contains(&form.version);
        [wanted, Compression { version: standard.version, ..wanted }].into_iter().find(is_read)
    }
}

impl From<bool> for Forms {
    fn from(compress: bool) -> Self {
        Self { compress, only_plain: compress, newest_version: None }
    }
}
