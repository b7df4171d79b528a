//! Code object v2: its binary notes, and its metadata under the keys of later versions.

mod notes;
mod translate;

pub use notes::{Hsail, Isa, Version};
pub use translate::{from_v3, spell, to_v3};

use crate::yaml::{self, Quoting};
use crate::{Error, Value};

/// The data of a v2 metadata note, laid out as LLVM does it.
pub fn to_yaml(document: &Value) -> Result<Vec<u8>, Error> {
    let mut out = Vec::new();
    yaml::write(&mut out, &document.to_msgpack(), Quoting::Llvm)?;
    Ok(out)
}
