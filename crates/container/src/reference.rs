//! What a host binary keeps of its GPU code after kpack has split it.

use std::collections::BTreeSet;
use std::fmt;

/// Where HIP looks for the code of a split host binary.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct KpackReference {
    /// The binary's name in the archives. That of each of its bundles is this, `#` and a number.
    pub key: String,
    /// The paths of the archives, from the binary's folder. `@GFXARCH@` in one stands for a target.
    pub search_paths: Vec<String>,
    /// The numbers of the bundles that the binary asks for.
    pub bundles: BTreeSet<u64>,
}

impl fmt::Display for KpackReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (paths, key) = (self.search_paths.join(" or "), &self.key);
        write!(f, "kpack has moved its GPU code to {paths} (relative to this file), under the key {key}")
    }
}
