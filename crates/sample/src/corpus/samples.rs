//! A folder of samples. It has no list, so a sample is known by its contents.

use std::path::Path;

use crate::invalid;
use hsaco::CodeObject;
use hsaco::save::{Readers, write_in};

use super::has_name_like;
use crate::generated::expect_replaceable;
use crate::{Sample, Sampler, layers, link};

const PREFIX: &str = "sample-";

impl Sampler {
    /// Writes the sample of each seed into a folder, under a name such as `sample-000042.hsaco`. Returns their number.
    ///
    /// It replaces earlier samples. If any other file has one of the names, it fails before it writes anything.
    pub fn write(&self, folder: impl AsRef<Path>, seeds: impl Iterator<Item = u64> + Clone) -> hsaco::Result<u64> {
        let folder = folder.as_ref();
        let make = |seed| self.sample(seed).map_err(|error| invalid(error.to_string(), []));
        if has_name_like(folder, PREFIX) {
            for seed in seeds.clone() {
                let sample = make(seed)?;
                expect_replaceable(&folder.join(name(seed, &sample)), |old| old == sample.bytes || is_sample(old))?;
            }
        }
        let mut count = 0;
        for seed in seeds {
            let sample = make(seed)?;
            write_in(folder, &name(seed, &sample), &sample.bytes, Readers::Usual)?;
            count += 1;
        }
        Ok(count)
    }
}

fn name(seed: u64, sample: &Sample) -> String {
    format!("{PREFIX}{seed:06}.{}", sample.extension())
}

/// Whether all that a file holds is what some seed and some options give.
fn is_sample(file: &[u8]) -> bool {
    let is_ours = |object: &[u8]| CodeObject::parse(object).is_ok_and(|object| link::is_empty_and_ours(&object));
    let entries = layers::entries(file);
    if entries.is_empty() {
        return is_ours(file);
    }
    let is_bundle = file.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") || file.starts_with(b"CCOB");
    is_bundle && entries.iter().all(|entry| layers::object(file, entry.index).is_some_and(|object| is_ours(&object)))
}
