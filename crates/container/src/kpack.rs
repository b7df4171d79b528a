//! kpack archives, and the host binaries that refer to them.

use std::fmt;

use crate::error::{Result, bail};
use crate::scan::Batches;
use crate::source::Source;

pub(crate) const MAGIC: &[u8] = b"KPAK";
const WRAPPER_MAGIC: &[u8] = b"HIPK";

/// Where a host binary's GPU code went when kpack split it off.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct KpackReference {
    /// The binary's name in the archives. Its entries there are called `name#0`, `name#1` and so on, one for each
    /// bundle that it had, or just `name` in early archives.
    pub key: String,
    /// The archives, relative to the binary's folder. `@GFXARCH@` in a path stands for a target.
    pub search_paths: Vec<String>,
}

impl KpackReference {
    /// Whether the entry of an archive with this [`member`](crate::Entry::member) name belongs to the binary.
    pub fn owns(&self, member: &str) -> bool {
        let is_index = |text: &str| text.strip_prefix('#').is_some_and(|index| index.parse::<u64>().is_ok());
        member.strip_prefix(&self.key).is_some_and(|rest| rest.is_empty() || is_index(rest))
    }

    pub(crate) fn find(wrappers: Option<&[u8]>, _marker: Option<&[u8]>) -> Result<Option<Self>> {
        if wrappers.is_some_and(|wrappers| wrappers.starts_with(WRAPPER_MAGIC)) {
            bail!("kpack has moved its GPU code into an archive");
        }
        Ok(None)
    }
}

impl fmt::Display for KpackReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (paths, key) = (self.search_paths.join(" or "), &self.key);
        write!(f, "kpack has moved its GPU code to {paths} (relative to this file), under the key {key}")
    }
}

pub(crate) fn batches<'a>(source: Source<'a>) -> Result<Batches<'a>> {
    let _ = (source, crate::batch::Form::Frame(0));
    bail!("kpack archives cannot be read yet")
}
