//! Finds GPU code in bundles, host binaries and archives, and puts it back.
//!
//! This crate is internal to `hsaco`: any release may change it. Depend on `hsaco` instead.
//!
//! It knows nothing of kernels: a payload is a run of bytes with a label. [`scan`] lists a file's payloads in
//! [`Batch`]es, which can be loaded in parallel. [`rewrite`] replaces, adds and removes payloads through every layer.
//!
//! Each format lies in `formats/`, behind the trait in `container.rs`, and knows only its own layer. Reading, it yields
//! batches and members, and `scan.rs` opens each member in turn. Writing, it asks `rewriter.rs` what becomes of each.
//!
//! ```
//! use hsaco_container::{Limits, Options, Search, bundle, scan};
//!
//! let file = bundle(&[("gfx906".parse()?, b"first"), ("gfx1030".parse()?, b"second")], true)?;
//! let limits = Limits { decompressed_size: 1 << 30, depth: 4 };
//! let options = Options { limits, is_payload: |_| false, search: Search::Never };
//! for batch in scan(&file, options) {
//!     let batch = batch?;
//!     let entry = &batch.entries()[1];
//!     assert_eq!(entry.id.as_deref(), Some("hipv4-amdgcn-amd-amdhsa--gfx1030"));
//!     assert_eq!(batch.load(|_| true)?.bytes(entry), Some(&b"second"[..]));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod budget;
mod codec;
mod container;
mod debug_file;
mod edits;
mod error;
mod extent;
mod fields;
mod formats;
mod forms;
mod holding;
mod id;
pub mod magic;
mod options;
mod printable;
mod prune;
mod rank;
pub mod record;
mod reference;
mod rewrite;
mod rewriter;
mod scan;
mod source;
mod stream;

pub use batch::{Batch, BundleInfo, Entry, Loaded, MAX_COMPANION_SIZE, StatedLaunch};
pub use codec::{Buffers, Compression, Method, decompress_stream};
pub use container::MAGIC_SIZE;
pub use edits::{Action, Change, Renewal};
pub use error::Error;
pub use extent::extent;
pub use formats::bundle::{MAX_TABLE_SIZE, plain_bundle};
pub use formats::ccob::{compress, decompress, enclose};
pub use formats::elf::wrappers::wrapper_faults;
pub use formats::fatbin::bundle;
pub use formats::is_promising;
pub use forms::Forms;
pub use holding::{Blank, Holding, MAX_SEARCHED_SIZE, Unsearched};
pub use id::new as standard_id;
pub use options::{Limits, Options, Search};
pub use printable::printable;
pub use prune::Pruning;
pub use reference::KpackReference;
pub use rewrite::{Rewrite, rewrite, rewrite_batches, rewrite_spilling};
pub use rewriter::Payload;
pub use scan::{Scan, scan, scan_with};
