//! Lossless reading and writing of AMD GPU metadata notes.
