//! What any program needs, and that knows nothing of GPUs: errors, limits, names, threads, and reading and writing files.

pub(crate) mod advice;
pub(crate) mod bytes;
pub(crate) mod error;
pub(crate) mod json;
pub mod limits;
mod mapping;
pub(crate) mod memory;
pub(crate) mod message;
pub mod names;
pub(crate) mod observer;
pub(crate) mod ordered;
pub(crate) mod pool;
pub mod save;
pub(crate) mod stamp;
