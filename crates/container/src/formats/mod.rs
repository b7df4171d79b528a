//! The container formats. Each is read and written in one place.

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
