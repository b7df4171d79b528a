//! A folder of samples, with the truth about them.

use std::path::Path;

use hsaco::CodeObject;
use hsaco::note::Value;
use hsaco::rows::{Cell, Row};
use hsaco::save::Readers;

use super::listed::{Folder, Made};
use crate::generated::{List, to_map};
use crate::{Sampler, invalid, layers, link};

const PREFIX: &str = "sample-";
const MANIFEST: List = List { name: "manifest.json", fields: &["file", "seed", "traits", "kernels"] };

impl Sampler {
    /// Writes the sample of each seed into a folder, under a name such as `sample-000042.hsaco`, and `manifest.json`
    /// with their traits and kernels. Returns their number.
    ///
    /// It replaces earlier samples. If any other file has one of the names, it fails before it writes anything.
    pub fn write(&self, folder: impl AsRef<Path>, seeds: impl Iterator<Item = u64> + Clone) -> hsaco::Result<u64> {
        let path = folder.as_ref();
        let folder = Folder { path, manifest: MANIFEST, prefix: PREFIX, readers: Readers::Usual, is_ours: is_sample };
        folder.write(seeds, |seed| {
            let sample = self.sample(seed).map_err(|error| invalid(error.to_string(), []))?;
            let row = Row::from_iter([
                ("seed", Cell::from(seed)),
                ("traits", Cell::Tree(sample.traits.iter().map(|it| it.name()).collect())),
                ("kernels", Cell::Tree(Value::Array(sample.kernels.iter().map(to_map).collect()))),
            ]);
            Ok(Made { name: format!("{PREFIX}{seed:06}.{}", sample.extension()), bytes: sample.bytes, row })
        })
    }
}

/// Whether a file is a sample of a release that wrote no manifest.
fn is_sample(file: &[u8]) -> bool {
    let is_ours = |object: &[u8]| CodeObject::parse(object).is_ok_and(|object| link::is_empty_and_ours(&object));
    let entries = layers::entries(file);
    if entries.is_empty() {
        return is_ours(file);
    }
    let is_bundle = file.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") || file.starts_with(b"CCOB");
    is_bundle && entries.iter().all(|entry| layers::object(file, entry.index).is_some_and(|object| is_ours(&object)))
}
