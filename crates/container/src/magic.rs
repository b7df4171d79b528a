//! How the payloads start that are not ELF files.

/// LLVM bitcode.
pub const BITCODE: &[u8; 4] = b"BC\xc0\xde";
/// LLVM bitcode behind its wrapper header.
pub const WRAPPED_BITCODE: &[u8; 4] = b"\xde\xc0\x17\x0b";
/// SPIR-V in little-endian words.
pub const SPIRV: &[u8; 4] = b"\x03\x02\x23\x07";
/// SPIR-V in big-endian words.
pub const BIG_ENDIAN_SPIRV: &[u8; 4] = b"\x07\x23\x02\x03";
/// What Intel's compiler wrote before zebin.
pub const PATCH_TOKENS: &[u8; 4] = b"CTNI";
