//! Bundles and host libraries around the objects of a sample.

use hsaco::target::TargetId;
use hsaco_container::{Compression, Method};
use hsaco_elf::abi::*;
use hsaco_elf::link::{DATA, Form, Image, Machine, NOTE, PAGE, RODATA, Section, Symbol, TEXT};

use super::contents::{add_pointer, local};
use super::{Error, Wrapping};
use crate::rng::Rng;
use crate::stored;
use crate::traits::{Trait, Traits};

const HOST: &str = "host-x86_64-unknown-linux-gnu-";

/// The objects of one translation unit.
pub(super) type Unit = Vec<(TargetId, Vec<u8>)>;

pub(super) fn wrap(rng: &mut Rng, wrapping: Wrapping, units: &[Unit], traits: &mut Traits) -> Result<Vec<u8>, Error> {
    let mut bundles = Vec::new();
    for (number, unit) in (0..).zip(units) {
        let is_compressed = match wrapping {
            Wrapping::Bare => return Ok(unit[0].1.clone()),
            Wrapping::Bundle => false,
            Wrapping::Compressed => true,
            Wrapping::Library => rng.one_in(3),
        };
        let plain = bundle(unit, number, traits);
        bundles.push(if is_compressed { compress(rng, &plain)? } else { plain });
    }
    if wrapping == Wrapping::Library {
        return library(&bundles).map_err(Error::of);
    }
    // As they lie in `.hip_fatbin`.
    let mut file = Vec::new();
    for bundle in bundles {
        file.resize(file.len().next_multiple_of(PAGE as usize), 0);
        file.extend(bundle);
    }
    Ok(file)
}

fn bundle(unit: &Unit, number: u64, traits: &mut Traits) -> Vec<u8> {
    let mut ids: Vec<_> = unit.iter().map(|(target, _)| hsaco_container::standard_id(target)).collect();
    let mut alignment = PAGE;
    if let Some(mut rng) = traits.take(Trait::BundleLayout) {
        alignment = rng.pick([8, 8, 256, PAGE]);
        if alignment == PAGE || rng.flag() {
            ids.iter_mut().for_each(|id| *id = id.replacen("hipv4-", "hip-", 1));
        }
    }
    let mut rows: Vec<_> = ids.iter().zip(unit).map(|(id, (_, bytes))| (id.as_str(), &bytes[..])).collect();
    let host = traits.take_at(Trait::HostEntry, number, 1).map_or(0, |mut rng| 1 + rng.up_to(rows.len() as u64));
    if host as usize <= rows.len() {
        rows.insert(host as usize, (HOST, &[]));
    }
    hsaco_container::plain_bundle(&rows, alignment)
}

fn compress(rng: &mut Rng, plain: &[u8]) -> Result<Vec<u8>, Error> {
    // HIP misreads the size of a version 1 header.
    let compression = Compression { version: rng.pick([2, 3]), method: rng.pick([Method::Zstd, Method::Zlib]) };
    stored::compress(plain, compression).ok_or_else(|| Error::of("the bundle is too large to be compressed"))
}

/// An x86-64 library with the bundles and the records that point HIP at them. It has no code to register them.
fn library(bundles: &[Vec<u8>]) -> hsaco_elf::Result<Vec<u8>> {
    const FATBIN: &str = ".hip_fatbin";
    const WRAPPERS: &str = ".hipFatBinSegment";
    const WRAPPER_SIZE: u64 = 24;
    const RET: u8 = 0xc3;
    let mut image = Image::new(Form::Linked, 0, 0, Vec::new());
    image.machine = Machine::X86_64;
    image.sections.retain(|section| section.name != NOTE);
    image.insert_after(RODATA, Section::new(FATBIN, SHT_PROGBITS, SHF_ALLOC, Vec::new()))?;
    image.insert_after(DATA, Section::new(WRAPPERS, SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, Vec::new()))?;
    let function = image.append(TEXT, &[RET], 1)?;
    image.define(Symbol::new("hsaco_sample", STT_FUNC, function, 1));
    for bundle in bundles {
        let start = image.append(FATBIN, bundle, PAGE)?;
        let symbol = image.define(local(Symbol::new("__hip_fatbin", STT_OBJECT, start, bundle.len() as u64)));
        let wrapper = image.append(WRAPPERS, b"FPIH\x01\0\0\0", 8)?;
        add_pointer(&mut image, WRAPPERS, symbol, 0)?;
        image.append(WRAPPERS, &[0; 8], 8)?;
        image.define(local(Symbol::new("__hip_fatbin_wrapper", STT_OBJECT, wrapper, WRAPPER_SIZE)));
    }
    image.write()
}
