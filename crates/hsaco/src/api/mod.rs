//! The verbs of [`Files`](crate::Files) and [`Object`](crate::Object). Each only calls down, and nothing below calls it.

mod files;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod object;
pub mod schemas;
