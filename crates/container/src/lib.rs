//! Finds GPU code in bundles, host binaries and archives, and puts it back.
//!
//! This crate is internal to `hsaco`: any release may change it. Depend on `hsaco` instead.
//!
//! It knows nothing of kernels: a payload is a run of bytes with a label. [`scan`] lists a file's payloads in
//! [`Batch`]es, which can be loaded in parallel. [`rewrite`] replaces, adds and removes payloads through every layer.
//!
//! ```
//! use hsaco_container::{Limits, Options, bundle, scan};
//!
//! let file = bundle(&[("gfx906".parse()?, b"first"), ("gfx1030".parse()?, b"second")], true)?;
//! let options = Options { limits: Limits { decompressed_size: 1 << 30, depth: 4 }, is_payload: |_| false };
//! for batch in scan(&file, options) {
//!     let batch = batch?;
//!     let entry = &batch.entries()[1];
//!     assert_eq!(entry.id.as_deref(), Some("hipv4-amdgcn-amd-amdhsa--gfx1030"));
//!     assert_eq!(batch.load(|_| true)?.bytes(entry), Some(&b"second"[..]));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod batch;
mod budget;
mod bundle;
mod ccob;
mod codec;
mod edits;
mod error;
mod extent;
mod fatbin;
mod fields;
mod host;
mod id;
mod kpack;
pub mod magic;
mod offload;
mod options;
mod pointers;
mod printable;
mod prune;
mod repack;
mod rewrite;
mod scan;
mod source;
mod wheel;
mod wrappers;

pub use batch::{Batch, BundleInfo, Entry, Loaded, MAX_COMPANION_SIZE};
pub use bundle::{MAX_TABLE_SIZE, bundle, plain_bundle};
pub use ccob::{Compression, compress, decompress, enclose};
pub use codec::{Method, decompress_stream};
pub use error::Error;
pub use extent::extent;
pub use options::{Limits, Options};
pub use printable::printable;
pub use prune::Pruning;
pub use rewrite::{Action, Change, Rewrite, rewrite, rewrite_spilling};
pub use scan::{MAGIC_SIZE, Scan, is_promising, scan};
pub use wrappers::wrapper_faults;
