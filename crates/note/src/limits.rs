//! Bounds on hostile documents. Real ones lie far below them.

/// How deep maps and arrays may nest. Compilers write at most 8 levels.
pub const MAX_NESTING: usize = 64;

/// How many bytes of values the aliases of a YAML text may expand to. Compilers write no aliases.
pub const MAX_ALIAS_BYTES: usize = 4 << 20;
