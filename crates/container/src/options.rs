//! What the caller decides about reading.

/// Bounds on the work that a file can ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The most bytes that one bundle, kpack entry, member or compressed file may decompress to.
    pub decompressed_size: u64,
    /// How many archives and compressed files may lie within one another.
    pub depth: usize,
}

/// When to look for objects and bundles that lie in a file as plain data. That reads every byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// Only what a container lists is found.
    Never,
    /// In host binaries, and in other files and members up to [`MAX_SEARCHED_SIZE`](crate::MAX_SEARCHED_SIZE).
    Usual,
    /// In files of any size, and in zstd frames whatever they start with.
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
