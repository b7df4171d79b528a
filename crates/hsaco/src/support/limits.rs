//! Bounds on the work that a file can ask for. Each lies far above what real files need, and a release may raise it.

pub use hsaco_container::MAX_SEARCHED_SIZE;
pub use hsaco_note::limits::{MAX_ALIAS_BYTES, MAX_KERNELS, MAX_NESTING, MAX_VALUES};

/// The most bytes that one bundle, kpack entry, member or compressed file may decompress to, unless the caller allows more.
pub const MAX_DECOMPRESSED_SIZE: u64 = 4 << 30;

/// How many archives and compressed files may lie within one another.
pub const MAX_CONTAINER_DEPTH: usize = 4;

/// How many note sections and note segments one object may have.
pub const MAX_NOTE_AREAS: usize = 256;

/// How many note records one object may have. lld leaves a few for each object that it links.
pub const MAX_NOTE_RECORDS: usize = 1_000_000;

/// How many times the size of an object its symbols' names may add up to. Names can share their bytes.
pub const MAX_NAME_EXPANSION: usize = 8;

/// How many times the size of an object may be hashed for its kernels, and how many functions they may reach for each
/// of its bytes. Kernels can overlap. Those with the same code count once.
pub const MAX_CODE_EXPANSION: usize = 16;

/// How deep scopes and inlined functions may lie within one another in debug information.
pub const MAX_DEBUG_NESTING: usize = 1000;

/// How long LLVM may take over each mebibyte that it is given, unless `HSACO_LLVM_TIMEOUT` says otherwise.
pub const LLVM_TIMEOUT_SECONDS: u64 = 120;
