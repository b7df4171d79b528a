//! Bundles around the objects of a sample.

use byteorder::{ByteOrder, LE};
use hsaco::target::TargetId;
use hsaco_container::{Compression, Method};
use hsaco_elf::link::PAGE;

use super::{Error, Wrapping, host};
use crate::rng::Rng;
use crate::stored;
use crate::traits::{Trait, Traits};

const HOST: &str = "host-x86_64-unknown-linux-gnu-";
/// For an empty entry. No generic target covers these processors, so it hides no object from HIP.
const UNUSED_IDS: [&str; 2] = ["hipv4-amdgcn-amd-amdhsa--gfx801", "hipv4-amdgcn-amd-amdhsa--gfx802"];

/// The objects of one translation unit.
pub(super) type Unit = Vec<(TargetId, Vec<u8>)>;

/// What lies between two bundles.
pub(super) struct Room {
    pub(super) zeros: usize,
    pub(super) alignment: u64,
}

impl Room {
    /// Without choices, what a linker leaves.
    pub(super) fn draw(rng: Option<&mut Rng>) -> Self {
        let Some(rng) = rng else { return Self { zeros: 0, alignment: PAGE } };
        let zeros = rng.pick([0, 1, PAGE as usize + 1]);
        Self { zeros, alignment: if zeros > 1 { PAGE } else { 8 } }
    }
}

pub(super) fn wrap(rng: &mut Rng, wrapping: Wrapping, units: &[Unit], traits: &mut Traits) -> Result<Vec<u8>, Error> {
    let mut bundles = Vec::new();
    for (number, unit) in (0..).zip(units) {
        let is_compressed = match wrapping {
            Wrapping::Bare => return Ok(unit[0].1.clone()),
            Wrapping::Bundle => false,
            Wrapping::Compressed => true,
            Wrapping::Library => rng.one_in(3),
        };
        let plain = bundle(unit, number, traits)?;
        bundles.push(if is_compressed { compress(rng, &plain)? } else { plain });
    }
    if wrapping == Wrapping::Library {
        return host::write(&bundles, traits).map_err(Error::of);
    }
    // As they lie in `.hip_fatbin`.
    let mut file = Vec::new();
    let mut spacing = if bundles.len() > 1 { traits.take(Trait::BundleSpacing) } else { None };
    for bundle in bundles {
        if !file.is_empty() {
            let room = Room::draw(spacing.as_mut());
            file.resize((file.len() + room.zeros).next_multiple_of(room.alignment as usize), 0);
        }
        file.extend(bundle);
    }
    Ok(file)
}

fn bundle(unit: &Unit, number: u64, traits: &mut Traits) -> Result<Vec<u8>, Error> {
    let mut ids: Vec<_> = unit.iter().map(|(target, _)| hsaco_container::standard_id(target)).collect();
    let mut alignment = PAGE;
    if let Some(mut rng) = traits.take(Trait::BundleLayout) {
        alignment = rng.pick([1, 8, 256, PAGE]);
        if alignment == PAGE || rng.flag() {
            ids.iter_mut().for_each(|id| *id = id.replacen("hipv4-", "hip-", 1));
        }
    }
    let mut rows: Vec<_> = ids.iter().zip(unit).map(|(id, (_, bytes))| (id.as_str(), &bytes[..])).collect();
    let mut host_object = Vec::new();
    if let Some(mut rng) = traits.take_at(Trait::OtherEntries, number, 1) {
        let is_free = |id: &&str| unit.iter().all(|(target, _)| !id.ends_with(target.name()));
        rows.splice(..0, UNUSED_IDS.into_iter().find(is_free).map(|id| (id, &[][..])));
        if rng.flag() {
            host_object = host::object().map_err(Error::of)?;
        }
    }
    let host = traits.take_at(Trait::HostEntry, number, 1).map_or(0, |mut rng| 1 + rng.up_to(rows.len() as u64));
    if host as usize <= rows.len() {
        rows.insert(host as usize, (HOST, &host_object));
    }
    let mut bundle = hsaco_container::plain_bundle(&rows, alignment);
    traits.attempt(Trait::EntryOrder, |_| reverse_payloads(&mut bundle, &rows, alignment));
    Ok(bundle)
}

/// Lays the payloads out from the last to the first. The rows keep their order.
fn reverse_payloads(bundle: &mut Vec<u8>, rows: &[(&str, &[u8])], alignment: u64) -> Option<()> {
    const HEADER_SIZE: usize = 32;
    const ROW_FIELDS: usize = 24;
    rows.iter().filter(|(_, payload)| !payload.is_empty()).nth(1)?;
    let mut row = HEADER_SIZE + rows.iter().map(|(id, _)| ROW_FIELDS + id.len()).sum::<usize>();
    bundle.truncate(row);
    for (id, payload) in rows.iter().rev() {
        row -= ROW_FIELDS + id.len();
        let offset = (bundle.len() as u64).next_multiple_of(alignment);
        LE::write_u64(&mut bundle[row..], offset);
        bundle.resize(offset as usize, 0);
        bundle.extend(*payload);
    }
    Some(())
}

fn compress(rng: &mut Rng, plain: &[u8]) -> Result<Vec<u8>, Error> {
    // HIP misreads the size of a version 1 header.
    let compression = Compression { version: rng.pick([2, 3]), method: rng.pick([Method::Zstd, Method::Zlib]) };
    stored::compress(plain, compression).ok_or_else(|| Error::of("the bundle is too large to be compressed"))
}
