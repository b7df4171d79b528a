//! Lossless reading and writing of the notes in AMD GPU code objects.
//!
//! [`Note`] splits a note section or segment into records. A metadata record opens as a [`Document`], which is read
//! through borrowed views and edited as an owned [`Value`]. Writing a value back changes only the bytes that differ.
//!
//! ```
//! use hsaco_note::{Document, Value};
//!
//! // {"amdhsa.kernels": [{".vgpr_count": 8}]}, with the 8 in a needlessly wide encoding.
//! let bytes = b"\x81\xaeamdhsa.kernels\x91\x81\xab.vgpr_count\xcd\x00\x08";
//! let document = Document::from_msgpack(bytes);
//! assert_eq!(document.view()?.kernels()[0].vgpr_count(), Some(8));
//!
//! let mut value = document.to_value()?;
//! assert_eq!(document.encode(&value)?, bytes);
//!
//! let kernels = value.get_mut("amdhsa.kernels").and_then(Value::as_array_mut).unwrap();
//! kernels[0].insert(".vgpr_count", 16u32);
//! assert!(document.encode(&value)?.ends_with(b"\xcd\x00\x10"));
//! # Ok::<(), hsaco_note::Error>(())
//! ```

mod budget;
mod compare;
mod document;
mod dump;
mod error;
mod json;
mod keys;
pub mod limits;
mod msgpack;
mod path;
mod printf;
mod record;
pub mod v2;
mod value;
mod view;
mod yaml;

#[doc(hidden)]
pub use budget::Budget;
pub use compare::Difference;
pub use document::Document;
pub use dump::Dump;
pub use error::{Error, Place};
pub use keys::{Argument, Kernel, Key, Root, Scope, Type};
pub use msgpack::Node;
pub use path::{Path, Step};
pub use printf::Printf;
pub use record::{Note, NoteKind};
pub use value::Value;
pub use view::{Fields, Metadata};
