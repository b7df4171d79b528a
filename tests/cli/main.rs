//! The command, end to end.

mod harness;
