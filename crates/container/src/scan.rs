//! Recognising a file by its contents, and numbering what is found in it.

use std::fmt;

use hsaco_elf::abi;

use crate::batch::{Batch, Batches, Form, boxed};
use crate::error::{Error, Result};
use crate::magic::{BIG_ENDIAN_SPIRV, BITCODE, PATCH_TOKENS, SPIRV, WRAPPED_BITCODE};
use crate::options::Options;
use crate::source::Source;
use crate::{archive, fatbin, host, kpack, offload, wheel};

/// The containers that their magic alone identifies.
#[derive(Clone, Copy)]
pub(crate) enum Container {
    Bundles,
    Offload,
    Archive,
    ThinArchive,
    Zip,
    Kpack,
}

impl Container {
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        let magics = [
            (offload::MAGIC, Self::Offload),
            (archive::MAGIC, Self::Archive),
            (archive::THIN_MAGIC, Self::ThinArchive),
            (wheel::MAGIC, Self::Zip),
            (kpack::MAGIC, Self::Kpack),
        ];
        let other = || magics.into_iter().find(|(magic, _)| bytes.starts_with(magic)).map(|(_, container)| container);
        fatbin::is_bundle(bytes).then_some(Self::Bundles).or_else(other)
    }
}

/// How many bytes [`is_promising`] needs.
pub const MAGIC_SIZE: u64 = 32;

/// Whether a file that starts like this may hold GPU code.
pub fn is_promising(front: &[u8]) -> bool {
    const PE: &[u8] = b"MZ";
    let magics: [&[u8]; _] = [abi::MAGIC, BITCODE, WRAPPED_BITCODE, SPIRV, BIG_ENDIAN_SPIRV, PATCH_TOKENS, PE];
    Container::of(front).is_some() || magics.iter().any(|magic| front.starts_with(magic)) || host::is_windows(front)
}

fn recognise<'a>(source: Source<'a>) -> Result<Batches<'a>> {
    let bytes = source.bytes();
    match Container::of(bytes) {
        Some(Container::Bundles) => Ok(boxed(fatbin::Walk::new(source))),
        Some(Container::Offload) => Ok(boxed(offload::batches(source))),
        Some(Container::Archive) => archive::batches(source),
        Some(Container::ThinArchive) => Err(Error::no_gpu_code("a thin archive only names its members: open those")),
        Some(Container::Zip) => wheel::batches(source),
        Some(Container::Kpack) => kpack::batches(source),
        None if bytes.is_empty() => Err(Error::no_gpu_code("the file is empty")),
        None if (source.options.is_payload)(bytes) => {
            let range = 0..bytes.len();
            let mut batch = Batch::new(source, Form::Bare);
            batch.push(0, range, None, None);
            Ok(boxed([Ok(batch)]))
        }
        None if bytes.starts_with(abi::MAGIC) => host::elf(source),
        None if host::is_windows(bytes) => host::windows(source),
        None => Err(Error::no_gpu_code("not a known format")),
    }
}

fn open<'a>(source: Source<'a>) -> Batches<'a> {
    let member = source.member.clone();
    let batches = recognise(source).unwrap_or_else(|error| boxed([Err(error)]));
    boxed(batches.map(move |batch| batch.map_err(|error| error.in_member(member.as_deref()))))
}

/// The batches of a zip or archive member. One without GPU code is passed over.
pub(crate) fn member<'a>(source: Result<Source<'a>>) -> Batches<'a> {
    match source {
        Ok(source) => boxed(open(source).filter(|batch| !batch.as_ref().is_err_and(Error::is_no_gpu_code))),
        Err(error) => boxed([Err(error)]),
    }
}

/// Lists the GPU code in a file, lazily and in file order.
///
/// A damaged part gives an error, and the scan goes on with the next. A file without GPU code gives one error, for
/// which [`Error::is_no_gpu_code`] holds.
pub fn scan(bytes: &[u8], options: Options) -> Scan<'_> {
    Scan { batches: open(Source::file(bytes, options)).fuse(), entries: 0, bundles: 0, is_silent: true }
}

/// The iterator that [`scan`] returns.
pub struct Scan<'a> {
    batches: std::iter::Fuse<Batches<'a>>,
    entries: usize,
    bundles: usize,
    is_silent: bool,
}

impl<'a> Iterator for Scan<'a> {
    type Item = Result<Batch<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let was_silent = std::mem::take(&mut self.is_silent);
        let mut batch = match self.batches.next() {
            Some(Ok(batch)) => batch,
            None if was_silent => return Some(Err(Error::no_gpu_code("none of its members or sections holds any"))),
            Some(Err(error)) if error.ends_scan => {
                self.batches = boxed([]).fuse();
                return Some(Err(error));
            }
            other => return other,
        };
        if let Some(bundle) = &mut batch.bundle {
            bundle.ordinal = self.bundles;
            self.bundles += 1;
        }
        for entry in &mut batch.entries {
            entry.index = self.entries;
            entry.bundle = batch.bundle.as_ref().map(|bundle| (bundle.ordinal, bundle.offset));
            self.entries += 1;
        }
        Some(Ok(batch))
    }
}

impl fmt::Debug for Scan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("entries", &self.entries).field("bundles", &self.bundles).finish_non_exhaustive()
    }
}
