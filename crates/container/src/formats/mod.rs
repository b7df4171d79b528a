//! The container formats. Each is read and written in one place.

mod archive;
mod bare;
pub(crate) mod bundle;
pub(crate) mod ccob;
pub(crate) mod elf;
pub(crate) mod fatbin;
mod host;
mod kpack;
mod offload;
mod windows;
mod zip;

use crate::container::Container;
use crate::error::{Error, Result};
use crate::options::Options;

/// The first that recognises a file gets it.
const ALL: &[&dyn Container] = &[
    &fatbin::Fatbin,
    &offload::Offload,
    &archive::Archive,
    &zip::Zip,
    &kpack::Kpack,
    // A code object is an ELF file too, so it comes before the hosts.
    &bare::Bare,
    &elf::ElfHost,
    &windows::WindowsHost,
];

/// Whether a file that starts with these [`MAGIC_SIZE`](crate::MAGIC_SIZE) bytes may hold GPU code.
pub fn is_promising(front: &[u8], options: &Options) -> bool {
    ALL.iter().any(|format| format.recognises(front, options))
}

pub(crate) fn recognise(bytes: &[u8], options: &Options) -> Result<&'static dyn Container> {
    let unknown = || Error::no_gpu_code(if bytes.is_empty() { "the file is empty" } else { "not a known format" });
    ALL.iter().copied().find(|format| format.recognises(bytes, options)).ok_or_else(unknown)
}
