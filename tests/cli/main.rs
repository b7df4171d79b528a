//! The command, end to end.

mod bindings;
mod browser;
mod check;
mod containers;
mod containers_live;
mod diff;
mod docs;
mod documents;
mod elf;
mod formats;
mod formats_live;
mod harness;
mod labels;
mod mutate;
mod pruning;
mod reading;
mod reduce;
mod reference;
mod released;
mod report;
mod runtime;
mod sample;
mod setting;
mod terminal;
mod upstream;
mod writing;
