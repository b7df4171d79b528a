//! The command, end to end.

mod containers;
mod containers_live;
mod documents;
mod elf;
mod harness;
mod labels;
mod reading;
mod reference;
mod setting;
mod writing;
