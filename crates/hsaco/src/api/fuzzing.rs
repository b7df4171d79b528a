//! Hooks for our own fuzz targets. Any release may change them.

use crate::Files;
use crate::isa::Llvm;
pub use crate::isa::llvm::FakeLlvm;
pub use crate::ops::tensile::fuzzing::{CatalogueContents, catalogue_for_another_gpu, read_catalogue};

/// As [`Files::with_code`], but no program is started.
pub fn with_fake_llvm(files: &Files, fake: impl FakeLlvm + 'static) -> Files {
    files.decoded_by(Llvm::played_by(Box::new(fake)))
}
