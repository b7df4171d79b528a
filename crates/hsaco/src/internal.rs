//! What `hsaco-sample` and the fuzz targets need beyond the public API. Any release may change it.

pub use crate::check::parts::check_batch;
pub use crate::file::container_options;
