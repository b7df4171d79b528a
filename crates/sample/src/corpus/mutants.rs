//! A folder of mutants, with their manifest.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use crate::invalid;
use hsaco::Files;
use hsaco::rows::{Cell, Row};
use hsaco::save::{Readers, write_in};

use super::has_name_like;
use crate::generated::{List, Listed, expect_replaceable};
use crate::{Mutant, Mutator, truncations};

const PREFIX: &str = "mutant-";
const MANIFEST: List =
    List { name: "manifest.json", fields: &["file", "source", "seed", "kind", "object", "description"] };
/// The manifest is that of the last run. This remembers the mutants that earlier runs have left, if there are any.
const EARLIER: List = List { name: ".earlier-mutants.json", fields: &["file", "crc32"] };

/// A mutant with its place in the folder.
struct Named<'a> {
    name: String,
    source: &'a Files,
    seed: Option<u64>,
    mutant: Mutant,
}

type Take<'a> = &'a mut dyn FnMut(Named) -> hsaco::Result<()>;

impl Mutator {
    /// Writes the [mutant](Self::in_turn) of each seed into a folder, under a name such as `mutant-000042.so`, and `manifest.json`.
    /// Returns the number of mutants. The sources, such as those of [`Files::each`], take turns. A mutant that has been
    /// written already is left out, so there are fewer than seeds once a series has ended.
    ///
    /// It replaces what earlier runs wrote. If any other file has one of the names, it fails before it writes anything.
    pub fn write(
        &self,
        folder: impl AsRef<Path>,
        sources: &[Files],
        seeds: impl Iterator<Item = u64> + Clone,
    ) -> hsaco::Result<u64> {
        write_all(folder.as_ref(), sources, |take| {
            let mut written = HashSet::new();
            for seed in seeds.clone() {
                let named = self.of_seed(sources, seed)?;
                if written.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(&named.mutant.bytes)) {
                    take(named)?;
                }
            }
            Ok(())
        })
    }

    /// As [`write`](Self::write), with the [`truncations`] of each source.
    pub fn write_truncations(folder: impl AsRef<Path>, sources: &[Files]) -> hsaco::Result<u64> {
        write_all(folder.as_ref(), sources, |take| {
            let mut number = 0;
            for source in sources {
                for mutant in truncations(&source.bytes()?) {
                    take(Named { name: name(number, source), source, seed: None, mutant })?;
                    number += 1;
                }
            }
            Ok(())
        })
    }

    fn of_seed<'a>(&self, sources: &'a [Files], seed: u64) -> hsaco::Result<Named<'a>> {
        let first = seed.checked_rem(sources.len() as u64).unwrap_or(0) as usize;
        // An input that has no place for these kinds passes its turn on.
        for source in sources[first..].iter().chain(&sources[..first]) {
            if let Some(mutant) = self.in_turn(&source.bytes()?, seed) {
                return Ok(Named { name: name(seed, source), source, seed: Some(seed), mutant });
            }
        }
        Err(invalid("no input has a place for this kind of damage", []))
    }
}

fn name(number: u64, source: &Files) -> String {
    let extension = source.path().and_then(|path| path.extension()?.to_str()).unwrap_or("bin");
    format!("{PREFIX}{number:06}.{extension}")
}

/// `generate` gives the same mutants each time: once to look at their names, and once to write them.
fn write_all(folder: &Path, sources: &[Files], generate: impl Fn(Take) -> hsaco::Result<()>) -> hsaco::Result<u64> {
    let mut earlier = BTreeMap::new();
    for list in [EARLIER, MANIFEST] {
        list.read(folder, |Listed { file, crc32 }| _ = earlier.insert(file.to_owned(), crc32))?;
    }
    if has_name_like(folder, PREFIX) {
        let inputs: HashSet<PathBuf> = sources.iter().filter_map(|source| source.path()?.canonicalize().ok()).collect();
        generate(&mut |Named { name, mutant, .. }| {
            let path = folder.join(&name);
            if path.canonicalize().is_ok_and(|path| inputs.contains(&path)) {
                return Err(invalid(format!("{name} is one of the inputs: write to another folder"), []));
            }
            let is_listed = |old: &[u8]| match earlier.get(&name) {
                Some(Some(crc32)) => *crc32 == u64::from(crc32fast::hash(old)),
                Some(None) => true,
                None => false,
            };
            expect_replaceable(&path, |old| old == mutant.bytes || is_listed(old))
        })?;
    }

    let readers = sources.iter().map(|source| source.readers_in(folder)).max().unwrap_or_default();
    let mut rows = Vec::new();
    let work = generate(&mut |named| {
        write_in(folder, &named.name, &named.mutant.bytes, readers)?;
        earlier.remove(&named.name);
        rows.push(named.row());
        Ok(())
    });
    let count = rows.len() as u64;
    // The files that were written are accounted for even if a later one fails.
    if work.is_ok() || count > 0 {
        remember(folder, earlier)?;
        MANIFEST.write(folder, rows, readers)?;
    }
    work.map(|()| count)
}

fn remember(folder: &Path, mut earlier: BTreeMap<String, Option<u64>>) -> hsaco::Result<()> {
    earlier.retain(|name, _| folder.join(name).exists());
    if earlier.is_empty() {
        _ = fs::remove_file(folder.join(EARLIER.name));
        return Ok(());
    }
    let rows =
        earlier.into_iter().map(|(name, crc32)| Row::from_iter([("file", Cell::from(name)), ("crc32", crc32.into())]));
    EARLIER.write(folder, rows, Readers::Usual)
}

impl Named<'_> {
    fn row(&self) -> Row {
        Row::from_iter([
            ("file", Cell::from(self.name.as_str())),
            ("source", self.source.name().into()),
            ("seed", self.seed.into()),
            ("kind", self.mutant.kind.name().into()),
            ("object", self.mutant.object.into()),
            ("description", self.mutant.description.as_str().into()),
            ("crc32", crc32fast::hash(&self.mutant.bytes).into()),
            ("has_error", self.mutant.has_error().into()),
        ])
    }
}
