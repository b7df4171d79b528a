//! Choosing the catalogues that a new GPU gets copies of.

use std::collections::{BTreeSet, HashSet};

use hsaco_elf::Elf;
use hsaco_target::TargetId;

use super::Patch;
use super::catalogues::{CataloguePlan, Task, copy_of};
use super::donors::Candidates;
use crate::Files;
use crate::files::{Source, per_gpu};
use crate::ops::check::modes;
use crate::ops::tensile::{Chain, Gap, Item, Library, Module, Renaming, Shelf};
use crate::support::error::{Result, bail, ensure};

/// The libraries that are built on TensileLite.
const LITE_HOSTS: [&str; 2] = ["hipblaslt", "hipsparselt"];

/// What giving one GPU its catalogues has to know.
struct Copying<'a> {
    files: &'a Files,
    force: bool,
    gpu: &'a TargetId,
    /// The names of the code objects that have got a copy.
    copied: HashSet<&'a str>,
}

impl CataloguePlan {
    /// A folder gets all the catalogues that the GPU needs, or none and an error.
    pub(super) fn for_adding(files: &Files, patch: &Patch, gpu: &TargetId, copied: &[Source]) -> Self {
        let copied = copied.iter().map(|source| &*source.name).collect();
        let copying = Copying { files, force: patch.force, gpu, copied };
        let mut plan = Self::default();
        for library in Library::in_folders(files) {
            for (folder, shelf) in &library.shelves {
                let Some(old) = copying.donor(&library, shelf) else { continue };
                let Some(master) = shelf.own_master(&old).map(|stem| shelf.forms(&stem)[0]).or(shelf.shared_master())
                else {
                    continue;
                };
                let renaming = Renaming { old, new: gpu.name().into() };
                let new_shelf = library.shelves.get(&renaming.of_name(folder));
                match copying.tasks(&library, shelf, new_shelf, &renaming) {
                    Ok(tasks) => plan.0.extend(tasks.0),
                    Err(error) => {
                        let error = error.at(format_args!("cannot write the catalogues for {}", gpu.name()));
                        plan.0.insert(master.source.name.clone(), Task::Fail(error));
                    }
                }
            }
        }
        plan
    }
}

impl Copying<'_> {
    /// The processor in this folder whose code the GPU has copies of.
    fn donor(&self, library: &Library, shelf: &Shelf) -> Option<String> {
        let gpu = self.gpu.name();
        let has_code_for = |shelf: &Shelf, processor: &str, counts: &dyn Fn(&Item) -> bool| {
            shelf.0.iter().any(|(name, item)| name.ends_with("co") && per_gpu::names(name, processor) && counts(item))
        };
        let is_copied = |item: &Item| self.copied.contains(&*item.name);
        let processors: BTreeSet<_> = library.shelves.values().flat_map(Shelf::processors).collect();
        let targets =
            processors.iter().filter(|name| **name != gpu).filter_map(|name| Some((*name, name.parse().ok()?)));
        let targets: Vec<(&str, TargetId)> = targets.collect();
        let has_given = |name: &str| library.shelves.values().any(|shelf| has_code_for(shelf, name, &is_copied));
        let old = match targets.iter().filter(|(name, _)| has_given(name)).min_by_key(|(_, target)| target) {
            Some((name, _)) => *name,
            None if shelf.shared_master().is_some() && shelf.0.values().any(is_copied) => return Some(gpu.into()),
            // An earlier run may have copied the code alone.
            None if library.shelves.values().any(|shelf| has_code_for(shelf, gpu, &|_| true)) => {
                *Candidates(&targets).donors(self.gpu, |_| false, self.force).ok()?.first()?.0
            }
            None => return None,
        };
        shelf.own_master(old).map(|_| old.into())
    }

    /// What the GPU does not have already.
    fn tasks(
        &self,
        library: &Library,
        shelf: &Shelf,
        new_shelf: Option<&Shelf>,
        renaming: &Renaming,
    ) -> Result<CataloguePlan> {
        let mut plan = CataloguePlan::default();
        let is_served = new_shelf.is_some_and(|shelf| shelf.own_master(&renaming.new).is_some());
        if !is_served {
            let chain = Chain::of(shelf, &renaming.old).unwrap_or_default();
            for item in self.originals(library, shelf, new_shelf, &chain, renaming)? {
                plan.0.insert(item.name.clone(), Task::Copy(item.clone(), renaming.clone()));
            }
        }
        for item in self.ext_ops(shelf, new_shelf, renaming)? {
            let task = if copy_of(&item.source, renaming).name == item.name {
                Task::Extend(item.clone(), renaming.clone())
            } else {
                expect_room_for_copy(item, renaming)?;
                Task::Copy(item.clone(), renaming.clone())
            };
            plan.0.insert(item.name.clone(), task);
        }
        Ok(plan)
    }

    /// The catalogues that the GPU's entry for extension operations comes from, if it has their code and no entry.
    fn ext_ops<'s>(&self, shelf: &'s Shelf, new_shelf: Option<&Shelf>, renaming: &Renaming) -> Result<Vec<&'s Item>> {
        let Renaming { old, new } = renaming;
        let is_copied = shelf.ext_op_code(old).is_some_and(|item| self.copied.contains(&*item.name));
        let has_code = is_copied || new_shelf.is_some_and(|shelf| shelf.ext_op_code(new).is_some());
        let has_entry = new_shelf.is_some_and(|shelf| !Chain::of_ext_ops(shelf, new).modules.is_empty());
        let is_served = new_shelf.is_some_and(|shelf| shelf.own_master(new).is_some());
        let chain = Chain::of_ext_ops(shelf, old);
        let is_wanted = has_code || (!is_served && !chain.modules.is_empty());
        if has_entry || !is_wanted {
            return Ok(Vec::new());
        }
        expect_no_gap(&chain, old)?;
        ensure!(!chain.modules.is_empty(), Malformed, "no hipblasltExtOpLibrary catalogue has an entry for {old}");
        for module in &chain.modules {
            self.expect_code(module, shelf, new_shelf, renaming)?;
        }
        Ok(chain.catalogues)
    }

    /// The files to copy.
    fn originals<'s>(
        &self,
        library: &Library,
        shelf: &'s Shelf,
        new_shelf: Option<&Shelf>,
        chain: &Chain<'s>,
        renaming: &Renaming,
    ) -> Result<Vec<&'s Item>> {
        expect_no_gap(chain, &renaming.old)?;
        let is_family = self.gpu.processor().is_some_and(|processor| processor.is_generic());
        ensure!(
            !is_family,
            Unsupported,
            "the host asks for them by the name of one GPU, and never by that of a family"
        );
        if !self.force {
            self.expect_host_to_know(library, shelf, renaming)?;
        }
        for module in &chain.modules {
            self.expect_code(module, shelf, new_shelf, renaming)?;
        }
        let mut originals = Vec::new();
        for item in chain.catalogues.iter().copied().chain(shelf.mappings(&renaming.old)) {
            let name = item.name.rsplit(['/', '\\']).next().unwrap_or_default();
            // What the GPUs share keeps its name, and so is there already.
            if !new_shelf.is_some_and(|shelf| shelf.0.contains_key(&renaming.of_name(name))) {
                expect_room_for_copy(item, renaming)?;
                originals.push(item);
            }
        }
        Ok(originals)
    }

    fn expect_code(
        &self,
        module: &Module,
        shelf: &Shelf,
        new_shelf: Option<&Shelf>,
        renaming: &Renaming,
    ) -> Result<()> {
        let mut present = module.files.iter().filter_map(|file| shelf.0.get(file));
        if present.any(|item| self.copied.contains(&*item.name)) {
            return Ok(());
        }
        let wanted = module.renamed(renaming);
        let lacks = wanted.lacks(new_shelf.unwrap_or(&Shelf::default()), &Vec::from_iter(modes(self.gpu)))?;
        let file = &wanted.files[0];
        let catalogue = &module.wanted_by.name;
        ensure!(lacks.contains(&None), Invalid, "there is no {file} with the kernels that {catalogue} needs");
        Ok(())
    }

    /// rocBLAS needs no more than the files. TensileLite has more that depends on the GPU, and that no file can change.
    fn expect_host_to_know(&self, library: &Library, shelf: &Shelf, renaming: &Renaming) -> Result<()> {
        let gpu = &renaming.new;
        if let Some(mapping) = shelf.shared_mapping().filter(|_| shelf.mappings(&renaming.old).is_empty()) {
            let name = &mapping.name;
            bail!(Refused, "{name} has one file for each solution's number, and that is the one for {}", renaming.old);
        }
        let Some(host) = LITE_HOSTS.iter().find(|host| library.name.split(['/', '\\']).any(|part| part == **host))
        else {
            return Ok(());
        };
        let is_host = |source: &&std::sync::Arc<Source>| {
            let name = source.path.file_name().unwrap_or_default().to_string_lossy();
            name.trim_start_matches("lib")
                .strip_prefix(host)
                .is_some_and(|rest| rest.starts_with(".so") || rest == ".dll")
        };
        for source in self.files.sources().iter().filter(is_host) {
            let listed = source.in_full().with_part(|bytes| listed_processors(bytes))?;
            let name = &source.name;
            ensure!(
                listed.is_empty() || listed.contains(gpu),
                Refused,
                "{name} has a list of GPUs, and {gpu} is not on it"
            );
        }
        Ok(())
    }
}

fn expect_no_gap(chain: &Chain, processor: &str) -> Result<()> {
    match chain.gaps.first() {
        Some(Gap::Missing { name, wanted_by }) => {
            bail!(Malformed, "{} leads to {name}, which is missing", wanted_by.name)
        }
        Some(Gap::Unaccompanied { name, item }) => bail!(Malformed, "{} needs {name}, which is missing", item.name),
        Some(Gap::NoEntry(item)) => bail!(Malformed, "{} has no entry for {processor}", item.name),
        Some(Gap::Unread(item, error)) => bail!(Unsupported, "cannot follow {}: {}", item.name, error.within_file()),
        None => Ok(()),
    }
}

fn expect_room_for_copy(item: &Item, renaming: &Renaming) -> Result<()> {
    ensure!(item.name == item.source.name, Unsupported, "{} is a link, which is not copied", item.name);
    let copy = copy_of(&item.source, renaming);
    ensure!(copy.location().symlink_metadata().is_err(), Invalid, "{} is in the way: remove it", copy.name);
    Ok(())
}

/// The host has a pattern of file names for each GPU that it knows.
fn listed_processors(host: &[u8]) -> BTreeSet<String> {
    let read_only = Elf::parse(host).ok().and_then(|elf| elf.section_data(elf.section_by_name(".rodata")?).ok());
    let strings = read_only.unwrap_or(host).split(|&byte| byte == 0);
    let names = strings.filter_map(|string| string.strip_prefix(b"TensileLibrary_*_"));
    names.map(|name| String::from_utf8_lossy(name).into_owned()).collect()
}
