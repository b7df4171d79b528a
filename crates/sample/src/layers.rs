//! Reaching the objects of a file, and putting changed ones back under right sizes and hashes.

use hsaco::Format;
use hsaco_container::{Action, Change, Compression, Entry, Error, Options};

use crate::stored;

/// A mutator sees its own mutants, whose headers may promise gigabytes. This is what any file may unfold to.
const LEAST_LIMIT: u64 = 16 << 20;
/// Real bundles shrink by a factor of 50 at best.
const MOST_RATIO: u64 = 256;

fn options(file: &[u8]) -> Options {
    hsaco::container_options(LEAST_LIMIT.max(file.len() as u64 * MOST_RATIO))
}

/// The entries of a container. A bare object has none.
pub(crate) fn entries(file: &[u8]) -> Vec<Entry> {
    if Format::of(file).is_some() {
        return Vec::new();
    }
    hsaco_container::scan(file, options(file)).flatten().flat_map(|batch| batch.entries().to_vec()).collect()
}

pub(crate) fn object(file: &[u8], index: usize) -> Option<Vec<u8>> {
    hsaco_container::scan(file, options(file)).flatten().find_map(|batch| {
        let entry = batch.entries().iter().find(|entry| entry.index == index)?;
        Some(batch.load(|other| other.index == index).ok()?.bytes(entry)?.to_vec())
    })
}

/// What a file holds that is exactly one compressed bundle.
pub(crate) fn decompress(file: &[u8]) -> Option<(Vec<u8>, Compression)> {
    let is_alone = || hsaco_container::scan(file, options(file)).flatten().nth(1).is_none();
    hsaco_container::decompress(file, options(file).limits.decompressed_size).ok().filter(|_| is_alone())
}

/// The file with another object in place of one. The label stays.
pub(crate) fn replace(file: &[u8], index: usize, object: &[u8]) -> Option<Vec<u8>> {
    let rewritten = match decompress(file) {
        Some((plain, form)) => rewrite(&plain, index, object).and_then(|plain| stored::compress(&plain, form)),
        None => rewrite(file, index, object),
    };
    // A container that is never written, or a damaged one, can still take an object of the same size.
    rewritten.or_else(|| {
        let entry =
            entries(file).into_iter().find(|entry| entry.index == index && entry.size == object.len() as u64)?;
        crate::parts::overwrite(file, usize::try_from(entry.offset?).ok()?, object)
    })
}

fn rewrite(file: &[u8], index: usize, object: &[u8]) -> Option<Vec<u8>> {
    let select = |entry: &Entry| if entry.index == index { Action::Open } else { Action::Keep };
    let change = |_: &Entry, _: &[u8]| Ok::<_, Error>(Change::Replace { bytes: object.to_vec(), target: None });
    Some(hsaco_container::rewrite(file, options(file), false, select, change).ok()?.to_vec())
}

/// The file with only some of its entries.
pub(crate) fn retain(file: &[u8], keeps: impl Fn(usize) -> bool) -> Option<Vec<u8>> {
    let select = |entry: &Entry| if keeps(entry.index) { Action::Keep } else { Action::Remove };
    Some(
        hsaco_container::rewrite(file, options(file), false, select, |_, _| Ok::<_, Error>(Change::Keep))
            .ok()?
            .to_vec(),
    )
}
