//! What `hsaco-sample` and the fuzz targets need beyond the public API. Any release may change it.

pub use crate::check::parts::check_batch;
pub use crate::code::llvm::StandIn;
pub use crate::file::container_options;

/// As [`Files::with_code`](crate::Files::with_code), but no program is started.
pub fn with_stand_in(files: &crate::Files, stand_in: impl StandIn + 'static) -> crate::Files {
    let mut files = files.clone();
    files.options.llvm = Some(crate::code::Llvm::played_by(Box::new(stand_in)).into());
    files
}
