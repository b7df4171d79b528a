//! A folder of files that mean the same as their sources.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use hsaco::Files;
use hsaco::rows::{Cell, Row};

use super::listed::{Folder, Made};
use crate::generated::List;
use crate::{Preserver, invalid};

const PREFIX: &str = "mutant-";
const MANIFEST: List =
    List { name: "manifest.json", fields: &["file", "source", "seed", "kind", "object", "description"] };

impl Preserver {
    /// Why [`rewrite`](Self::rewrite) gives `None`.
    pub const NO_VARIANT: &str = "found nothing to rewrite with the same meaning: that takes a 64-bit object without \
                                  errors, in a container that can be written, and a trait that applies to it";

    /// As [`Mutator::write`](crate::Mutator::write). In the manifest the `kind` is `preserve`.
    pub fn write(
        &self,
        folder: impl AsRef<Path>,
        sources: &[Files],
        seeds: impl Iterator<Item = u64> + Clone,
    ) -> hsaco::Result<u64> {
        let path = folder.as_ref();
        let readers = sources.iter().map(|source| source.readers_in(path)).max().unwrap_or_default();
        let inputs: HashSet<PathBuf> = sources.iter().filter_map(|source| source.path()?.canonicalize().ok()).collect();
        Folder { path, manifest: MANIFEST, prefix: PREFIX, readers, is_ours: |_| false }.write(seeds, |seed| {
            let made = self.of_seed(sources, seed)?;
            if path.join(&made.name).canonicalize().is_ok_and(|path| inputs.contains(&path)) {
                return Err(invalid(format!("{} is one of the inputs: write to another folder", made.name), []));
            }
            Ok(made)
        })
    }

    fn of_seed(&self, sources: &[Files], seed: u64) -> hsaco::Result<Made> {
        let first = seed.checked_rem(sources.len() as u64).unwrap_or(0) as usize;
        // An input that cannot be rewritten passes its turn on.
        for source in sources[first..].iter().chain(&sources[..first]) {
            let Some(variant) = self.rewrite(&source.bytes()?, seed) else { continue };
            let extension = source.path().and_then(|path| path.extension()?.to_str()).unwrap_or("bin");
            let row = Row::from_iter([
                ("source", Cell::from(source.name())),
                ("seed", seed.into()),
                ("kind", "preserve".into()),
                ("object", Cell::Null),
                ("description", variant.description().into()),
                ("traits", Cell::Tree(variant.traits.iter().map(|it| it.name()).collect())),
            ]);
            return Ok(Made { name: format!("{PREFIX}{seed:06}.{extension}"), bytes: variant.bytes, row });
        }
        Err(invalid(Self::NO_VARIANT, []))
    }
}
