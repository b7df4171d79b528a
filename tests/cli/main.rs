//! The command, end to end.

mod containers;
mod containers_live;
mod documents;
mod elf;
mod formats;
mod formats_live;
mod harness;
mod labels;
mod mutate;
mod reading;
mod reduce;
mod reference;
mod sample;
mod setting;
mod writing;
