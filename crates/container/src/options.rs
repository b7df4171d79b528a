//! What the caller decides about reading.

/// Bounds on the work that a file can ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The most bytes that one bundle, kpack entry or zip member may decompress to.
    pub decompressed_size: u64,
    /// How many zip files and archives may lie within one another.
    pub depth: usize,
}

/// What reading needs to know from the caller.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Bounds on the work.
    pub limits: Limits,
    /// Whether a whole file or member that is no bundle or archive is GPU code itself.
    pub is_payload: fn(&[u8]) -> bool,
}
