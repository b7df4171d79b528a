//! Layout-preserving ELF surgery, internal to hsaco.
