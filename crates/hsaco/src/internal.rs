//! What `hsaco-tool` and `hsaco-sample` need beyond the public API. Any release may change it.

pub use crate::check::parts::{check_archives, check_batch, check_entry, check_host};
pub use crate::file::{container_options, replacement};
pub use crate::findings::denied;
pub use crate::message::suggestion;
