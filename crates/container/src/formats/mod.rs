//! The container formats. Each is read and written in one place.
//!
//! # Adding a format
//!
//! A format is one file here that implements `Container`. `bare.rs` is the shortest, `offload/` has a table of objects,
//! and `archive.rs` holds other files.
//!
//! - `recognises` looks at the first 4096 bytes.
//! - `read` yields, in file order, a `Batch` with a `push` for each object. For a file of any format, it yields
//!   `source.slice(range).named(name)` after `source.deeper()`.
//! - `write` asks `rewriter.edit` or `rewriter.member` what becomes of the same items, in the same order, and lays the
//!   file out. `edits::in_place` makes the edits that keep their sizes.
//!
//! A slot is a row's position in the format's own table, and its `Edit` is `Remove`, `Replace` or `Add`. The new file
//! is a `Rope`, which borrows the unchanged bytes; `rewriter.set_aside` moves the new ones out of the heap. Give `push`
//! the target that the table states. With `None`, `prune` reads the object's own, and `check --gpu` judges each object
//! alone.
//!
//! 1. Write the file. Take numbers and ranges from the input with `Fields`, `span` and `disjoint`, which check them.
//!    Keep the objects' alignment, and refuse to lay out a file anew if that would lose bytes between them.
//! 2. Give its source a `Rank` that renumbers no object that is found today. A format that is only read writes through
//!    `read_only.rs`. Declare the module below, and add its line to `ALL`.
//! 3. Build a sample in `tests/support/src/archives.rs`, with entries for gfx906 and gfx1030. Add it to `writable` in
//!    `crates/container/tests/container/writing.rs`, which puts every kind of edit to it, to the mutants in
//!    `damaged.rs`, and to the seeds in `tests/fuzz/targets.rs`. Add a row to `docs/containers.md`.
//!
//! `prune --delete` removes a file only if `holds_only_its_entries` in `extent.rs` accounts for all its bytes, so one
//! of a new format stays until that knows it. A format imports neither `scan.rs` nor `rewrite.rs`. A test fails if
//! imports go in a circle.

mod aks2;
mod appended;
mod archive;
mod bare;
mod bitcode;
pub(crate) mod bundle;
pub(crate) mod ccob;
mod compressed;
pub(crate) mod elf;
mod embedded;
pub(crate) mod fatbin;
mod finder;
mod host;
mod kpack;
mod magics;
mod offload;
mod read_only;
mod sycl;
mod tar;
mod windows;
mod zip;

use hsaco_elf::Rope;

use crate::container::{Container, Items, batches};
use crate::error::{Error, Result};
use crate::options::Options;
use crate::rewriter::Rewriter;
use crate::source::Source;

/// The first that recognises a file gets it.
const ALL: &[&dyn Container] = &[
    &fatbin::Fatbin,
    &offload::Offload,
    &archive::Archive,
    &zip::Zip,
    &kpack::Kpack,
    &aks2::Aks2,
    &compressed::Compressed,
    &bare::Bare,
    &bitcode::Bitcode,
    &elf::ElfHost,
    // Its first bytes are a name, which may start as a Windows binary does.
    &tar::Tar,
    &windows::WindowsHost,
];

/// Whether a file that starts with these [`MAGIC_SIZE`](crate::MAGIC_SIZE) bytes may hold GPU code.
pub fn is_promising(front: &[u8], options: &Options) -> bool {
    ALL.iter().any(|format| format.recognises(front, options))
}

/// What lies in a file of any format. One that only starts like some format, as a dump may, can still be searched.
pub(crate) fn read(source: Source<'_>) -> Items<'_> {
    let items = recognise(source.bytes(), &source.options).and_then(|format| format.read(source.clone()));
    items.unwrap_or_else(|error| Box::new(batches([Err(error)]).chain(embedded::search_file(source))))
}

/// As [`Container::write`], for a file of any format.
pub(crate) fn write<'a>(old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
    match recognise(old, &source.options).and_then(|format| format.write(old, source.clone(), rewriter)) {
        Err(error) if error.is_no_gpu_code() => {
            embedded::write_file(old, &source, embedded::search_file(source.clone()), rewriter)
        }
        outcome => outcome,
    }
}

fn recognise(bytes: &[u8], options: &Options) -> Result<&'static dyn Container> {
    let unknown = || Error::no_gpu_code(if bytes.is_empty() { "the file is empty" } else { "not a known format" });
    ALL.iter().copied().find(|format| format.recognises(bytes, options)).ok_or_else(unknown)
}
