//! The container formats. Each is read and written in one place.

mod appended;
mod archive;
mod bare;
pub(crate) mod bundle;
pub(crate) mod ccob;
pub(crate) mod elf;
mod embedded;
pub(crate) mod fatbin;
mod host;
mod kpack;
mod offload;
mod windows;
mod zip;

use hsaco_elf::Rope;

use self::embedded::Embedded;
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
    &bare::Bare,
    &elf::ElfHost,
    &windows::WindowsHost,
    // When it is asked for, it takes any file.
    &Embedded,
];

/// Whether a file that starts with these [`MAGIC_SIZE`](crate::MAGIC_SIZE) bytes may hold GPU code.
pub fn is_promising(front: &[u8], options: &Options) -> bool {
    ALL.iter().any(|format| format.recognises(front, options))
}

/// What lies in a file of any format. One that only starts like some format, as a dump may, can still be searched.
pub(crate) fn read(source: Source<'_>) -> Items<'_> {
    let searched = Embedded.recognises(source.bytes(), &source.options).then(|| source.clone());
    recognise(source.bytes(), &source.options).and_then(|format| format.read(source)).unwrap_or_else(|error| {
        match searched.and_then(|source| Embedded.read(source).ok()) {
            Some(found) if error.is_no_gpu_code() => found,
            Some(found) => Box::new(batches([Err(error)]).chain(found)),
            None => batches([Err(error)]),
        }
    })
}

/// As [`Container::write`], for a file of any format.
pub(crate) fn write<'a>(old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
    match recognise(old, &source.options)?.write(old, source.clone(), rewriter) {
        Err(error) if error.is_no_gpu_code() && Embedded.recognises(old, &source.options) => {
            Embedded.write(old, source, rewriter)
        }
        outcome => outcome,
    }
}

fn recognise(bytes: &[u8], options: &Options) -> Result<&'static dyn Container> {
    let unknown = || Error::no_gpu_code(if bytes.is_empty() { "the file is empty" } else { "not a known format" });
    ALL.iter().copied().find(|format| format.recognises(bytes, options)).ok_or_else(unknown)
}
