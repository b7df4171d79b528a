//! What the caller decides about reading.

/// Bounds on the work that a file can ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The most bytes that one bundle, kpack entry or zip member may decompress to.
    pub decompressed_size: u64,
    /// How many zip files and archives may lie within one another.
    pub depth: usize,
}

/// When to look for objects and bundles that lie in a file as plain data. That reads every byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// Only what a container lists is found.
    Never,
    /// If nothing else is found in the whole file.
    AsLastResort,
    /// In the file and in all its members.
    Always,
}

/// What reading needs to know from the caller.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Bounds on the work.
    pub limits: Limits,
    /// Whether a whole file or member that is no bundle or archive is GPU code itself.
    pub is_payload: fn(&[u8]) -> bool,
    /// When to look through plain data.
    pub search: Search,
}
