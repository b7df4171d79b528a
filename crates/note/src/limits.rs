//! Bounds on hostile documents. Real ones lie far below them.

/// How deep maps and arrays may nest. Compilers write at most 8 levels.
pub const MAX_NESTING: usize = 64;

/// How many bytes of values the aliases of a YAML text may expand to. Compilers write no aliases.
pub const MAX_ALIAS_BYTES: usize = 4 << 20;

/// How many values one document, or all the metadata of one object, may have. A key, a list and a map each count
/// as one. The largest object of rocSPARSE has 136,457.
pub const MAX_VALUES: usize = 10_000_000;

/// How many kernels the metadata of one object may list. Each takes far more memory than its values do.
pub const MAX_KERNELS: usize = 200_000;
