//! Inspect and rewrite AMD GPU code objects, wherever they are embedded.
//!
//! # List kernels
//!
//! [`open`] takes a code object, a bundle, a library, an archive, a wheel or a folder, and gives [`Files`].
//!
//! ```
//! # let path = hsaco_test_support::testdata("v5-gfx90a.hsaco");
//! for kernel in hsaco::open(path)?.kernels(&hsaco::rows::Query::new())? {
//!     println!("{} uses {} VGPRs", kernel["name"], kernel["vgpr_count"]);
//! }
//! # Ok::<(), hsaco::Error>(())
//! ```
//!
//! # Patch, prune and save
//!
//! A [`Patch`] changes every copy of a fact, and no other byte.
//!
//! ```
//! use hsaco::{Patch, Selection};
//!
//! # let (path, scratch) = (hsaco_test_support::testdata("containers/mixed.so"), hsaco_test_support::Scratch::default());
//! # let small = scratch.path("small.so");
//! let library = hsaco::open(path)?.select(&Selection::new().kernels(["sec*"]))?;
//! let tuned = library.patch(&Patch::set(".group_segment_fixed_size", 4096))?;
//! tuned.patch(&Patch::prune(["gfx1030".parse()?]))?.save(small)?;
//! assert_eq!(tuned.changes()[0].changes[0].to_string(), "second: .group_segment_fixed_size: 0 → 4096");
//! # Ok::<(), hsaco::Error>(())
//! ```
//!
//! # One object in memory
//!
//! [`CodeObject`] reads the bytes of one object, and an [`Edit`] changes them. [`File`] finds objects in borrowed bytes.
//!
//! ```
//! # let bytes = hsaco_test_support::read(hsaco_test_support::testdata("v5-gfx90a.hsaco"));
//! assert_eq!(hsaco::Edit::new(&bytes).finish()?, bytes);
//!
//! let mut edit = hsaco::Edit::new(&bytes);
//! edit.set("gather", ".vgpr_spill_count", 7);
//! let patched = edit.finish()?;
//! let object = hsaco::CodeObject::parse(&patched)?;
//! assert!(object.kernels().flatten().any(|kernel| kernel.vgpr_spill_count() == Some(7)));
//! # Ok::<(), hsaco::Error>(())
//! ```
//!
//! # Emit a note
//!
//! [`emit`] makes a new code object from machine code, or only its descriptors and its metadata.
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

// The layers. Each imports only those before it, which `tests/layers.rs` holds them to.
mod support;

mod object;

pub mod emit;
mod isa;

mod files;

pub mod rows;

mod ops;

mod api;

#[cfg(feature = "fuzzing")]
pub use api::fuzzing;
pub use api::schemas;
#[doc(hidden)]
pub use files::container_options;
pub use files::{Entry, File, Files, Object, Options, Profile, Selection, open};
pub use hsaco_descriptor as descriptor;
pub use hsaco_note as note;
pub use hsaco_target as target;
pub use object::CodeObject;
#[doc(hidden)]
pub use object::capabilities;
pub use object::edit::{Change, Edit, Kernels};
pub use object::format::{Format, NativeKeys};
pub use object::kernel::Kernel;
pub use object::launch::Launch;
pub use ops::bindings::Language;
pub use ops::patch::{Assignment, Changed, Destination, NoteChange, Patch, Patched, Plan};
pub use ops::{check, diff};
pub use support::advice::Advice;
pub use support::bytes::Bytes;
pub use support::error::{Error, ErrorKind, Result};
pub use support::observer::Observer;
pub use support::{limits, names, save};
