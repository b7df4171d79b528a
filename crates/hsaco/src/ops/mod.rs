//! The work that takes all of some [`Files`](crate::Files) into account, as functions of them.

pub(crate) mod bindings;
pub mod check;
pub mod diff;
pub(crate) mod extract;
mod not_judged;
pub(crate) mod patch;
pub(crate) mod report;
pub(crate) mod tensile;
