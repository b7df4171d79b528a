//! The command, end to end.

mod containers;
mod containers_live;
mod harness;
