//! Code object v2: its binary notes, and its spelling of the metadata.

mod dialect;
mod notes;
mod translate;

#[doc(hidden)]
pub use dialect::Dialect;
pub use notes::{Hsail, Isa, Version};
pub(crate) use translate::to_v3;
pub use translate::{from_v3, spell};

use crate::yaml::{self, Quoting};
use crate::{Error, Value};

/// The data of a v2 metadata note, laid out as LLVM does it.
pub fn to_yaml(document: &Value) -> Result<Vec<u8>, Error> {
    let mut out = Vec::new();
    yaml::write(&mut out, &document.to_msgpack(), Quoting::Llvm)?;
    Ok(out)
}
