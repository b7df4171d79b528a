//! Inspect and rewrite AMD GPU code objects, wherever they are embedded.
//!
//! # List kernels
//!
//! [`File`] finds the objects in a bundle, a library, an archive or a wheel. [`CodeObject`] reads one of them.
//!
//! ```
//! # let bytes = hsaco_test_support::read(hsaco_test_support::testdata("v5-gfx90a.hsaco"));
//! let mut names = Vec::new();
//! hsaco::File::new(&bytes).for_each(|entry| {
//!     for kernel in hsaco::CodeObject::parse(entry.bytes)?.kernels() {
//!         let kernel = kernel?;
//!         println!("{} uses {:?} VGPRs", kernel.name(), kernel.vgpr_count());
//!         names.push(kernel.name().to_owned());
//!     }
//!     Ok::<(), hsaco::Error>(())
//! })?;
//! assert!(names.contains(&"gather".to_owned()));
//! # Ok::<(), hsaco::Error>(())
//! ```
//!
//! # Patch one
//!
//! An [`Edit`] changes every copy of a fact, and no other byte.
//!
//! ```
//! # let bytes = hsaco_test_support::read(hsaco_test_support::testdata("v5-gfx90a.hsaco"));
//! let mut edit = hsaco::Edit::new(&bytes);
//! assert_eq!(edit.save()?, []);
//! assert_eq!(edit.bytes(), bytes);
//!
//! edit.set("gather", ".group_segment_fixed_size", 4096u32);
//! let changes = edit.save()?;
//! assert_eq!(changes[0].to_string(), "gather: .group_segment_fixed_size: 0 → 4096");
//! assert_eq!(changes[1].to_string(), "gather: kd.group_segment_fixed_size: 0 → 4096");
//! let patched: Vec<u8> = edit.into_bytes();
//! # Ok::<(), hsaco::Error>(())
//! ```
//!
//! # Emit a note
//!
//! [`emit`] makes the descriptor and the metadata of a new kernel, as a compiler would.
//!
//! ```
//! use hsaco::emit::{AddressSpace, Argument, Kernel, Module};
//!
//! let mut kernel = Kernel::new("scale");
//! kernel.program.vgprs = 3;
//! kernel.arguments = vec![Argument::buffer(AddressSpace::Global).named("data")];
//! let mut module = Module::new("gfx942".parse()?, 5);
//! module.kernels.push(kernel);
//! let output = module.emit()?;
//! assert_eq!(&output.notes[12..18], b"AMDGPU");
//! assert_eq!(output.kernels[0].descriptor.kernarg_size(), 8);
//! # Ok::<(), hsaco::Error>(())
//! ```

pub mod check;
pub mod diff;
mod draft;
mod edit;
pub mod emit;
mod error;
mod file;
mod findings;
mod format;
#[doc(hidden)]
pub mod internal;
mod kernel;
pub mod limits;
mod merge;
mod message;
mod notes;
mod object;
mod release;
mod rules;

pub use edit::{Change, Edit, Kernels};
pub use error::{Error, ErrorKind};
pub use file::{Entry, File};
pub use format::Format;
pub use hsaco_descriptor as descriptor;
pub use hsaco_note as note;
pub use hsaco_target as target;
pub use kernel::Kernel;
pub use object::CodeObject;
