//! All that one GPU's master catalogue leads to, and the same for its extension operations.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::catalogue::{Catalogue, Mapping};
use super::code::Module;
use super::ext_ops::ExtOps;
use super::library::{EXT_OPS, Item, Kind, SHARED_MAPPING, Shelf};
use crate::Error;
use crate::files::per_gpu;
use crate::support::error::error;

/// Where a chain breaks off.
pub(crate) enum Gap<'s> {
    /// A catalogue leads to one that is not there.
    Missing { name: String, wanted_by: &'s Item },
    /// The host reads a file by a name of its own choice, and this one is of no use without it.
    Unaccompanied { name: String, item: &'s Item },
    /// A mapping or a catalogue of extension operations has nothing for the GPU.
    NoEntry(&'s Item),
    /// The error is `Malformed` only if the host cannot read the catalogue either.
    Unread(&'s Item, Error),
}

#[derive(Default)]
pub(crate) struct Chain<'s> {
    /// In all their forms, from the master on. A mapping is the last.
    pub(crate) catalogues: Vec<&'s Item>,
    pub(crate) modules: Vec<Module<'s>>,
    pub(crate) gaps: Vec<Gap<'s>>,
}

impl<'s> Chain<'s> {
    /// `None` if there is no master catalogue for the processor.
    pub(crate) fn of(shelf: &'s Shelf, processor: &str) -> Option<Self> {
        let mut chain = Self::default();
        let Some(master) = shelf.own_master(processor) else {
            let shared = shelf.shared_master()?;
            let reason =
                error!(Unsupported, "it is one catalogue for all GPUs, and hsaco cannot tell their parts apart");
            chain.gaps.push(Gap::Unread(shared, reason));
            return Some(chain);
        };
        let mut seen = BTreeSet::from([master.clone()]);
        let mut waiting = VecDeque::from([master.clone()]);
        let mut implies_mapping = false;
        while let Some(stem) = waiting.pop_front() {
            let forms = shelf.forms(&stem);
            let item = forms[0];
            chain.catalogues.extend(forms);
            let contents = item.with_document(|bytes| {
                let catalogue = Catalogue::parse(bytes)?;
                implies_mapping |= catalogue.implies_mapping();
                Ok((catalogue.links(processor)?, catalogue.kernels()?))
            });
            let (links, kernels) = match contents {
                Ok(contents) => contents,
                Err(error) => {
                    chain.gaps.push(Gap::Unread(item, error));
                    continue;
                }
            };
            for link in links.into_iter().filter(|link| seen.insert(link.clone())) {
                match shelf.forms(&link).is_empty() {
                    true => chain.gaps.push(Gap::Missing { name: format!("{link}.dat"), wanted_by: item }),
                    false => waiting.push_back(link),
                }
            }
            let mut by_files = BTreeMap::<_, BTreeSet<_>>::new();
            for kernel in kernels {
                by_files.entry(kernel.is_from_source && stem != master).or_default().insert(kernel.name);
            }
            for (is_from_source, kernels) in by_files {
                let files = match is_from_source {
                    true => source_files(&stem, processor),
                    false if stem == master => preloaded_files(shelf, processor),
                    false => Module::variants(&stem, "co"),
                };
                chain.modules.push(Module { files, kernels, wanted_by: item });
            }
        }
        let helpers = Module::helper_files(processor);
        chain.modules.push(Module { files: helpers, kernels: BTreeSet::new(), wanted_by: chain.catalogues[0] });
        // A master that has all solutions itself needs no mapping.
        if seen.len() > 1 {
            let has_any = shelf.0.keys().any(|name| Kind::of(name) == Some(Kind::Mapping));
            if implies_mapping || has_any {
                chain.follow_mapping(shelf, processor, &seen);
            }
        }
        Some(chain)
    }

    /// It is empty if the folder has no such operations for the processor, as in a build without them.
    pub(crate) fn of_ext_ops(shelf: &'s Shelf, processor: &str) -> Self {
        let mut chain = Self { catalogues: shelf.ext_ops(processor), ..Self::default() };
        let code = shelf.ext_op_code(processor);
        let Some(&item) = chain.catalogues.first() else {
            let name = format!("{EXT_OPS}.dat or {EXT_OPS}_{processor}.dat");
            chain.gaps.extend(code.map(|item| Gap::Unaccompanied { name, item }));
            return chain;
        };
        match item.with_document(|bytes| ExtOps::parse(bytes)?.kernels(processor)) {
            Err(error) => chain.gaps.push(Gap::Unread(item, error)),
            Ok(by_file) if by_file.is_empty() => chain.gaps.extend(code.map(|_| Gap::NoEntry(item))),
            Ok(by_file) => {
                for (file, kernels) in by_file {
                    let files = match file.rsplit_once('.') {
                        Some((stem, extension)) => Module::variants(stem, extension),
                        None => vec![file],
                    };
                    chain.modules.push(Module { files, kernels, wanted_by: item });
                }
            }
        }
        chain
    }

    /// The host needs the mapping when a program asks for a solution by its number.
    fn follow_mapping(&mut self, shelf: &'s Shelf, processor: &str, catalogues: &BTreeSet<String>) {
        let own = shelf.mappings(processor);
        let forms = if own.is_empty() { shelf.forms(SHARED_MAPPING) } else { own };
        let Some(&item) = forms.first() else {
            let name = format!("{SHARED_MAPPING}.dat or TensileLiteLibrary_lazy_{processor}_Mapping.dat");
            return self.gaps.push(Gap::Unaccompanied { name, item: self.catalogues[0] });
        };
        self.catalogues.extend(forms);
        match item.with_document(|bytes| Ok(Mapping::parse(bytes)?.catalogues().any(|it| catalogues.contains(it)))) {
            Ok(true) => {}
            Ok(false) => self.gaps.push(Gap::NoEntry(item)),
            Err(error) => self.gaps.push(Gap::Unread(item, error)),
        }
    }
}

/// All GPUs share a fallback catalogue, and each has its own build of the kernels.
fn source_files(stem: &str, processor: &str) -> Vec<String> {
    let own = Module::variants(&format!("{stem}_{processor}"), "hsaco");
    match stem.contains("fallback") {
        true if per_gpu::names(stem, processor) => [Module::variants(stem, "hsaco"), own].concat(),
        true => own,
        false => Module::variants(stem, "hsaco"),
    }
}

/// A master that has solutions itself comes from a build that loads all the GPU's code objects at the start.
fn preloaded_files(shelf: &Shelf, processor: &str) -> Vec<String> {
    let usual = format!("TensileLibrary_{processor}.co");
    let others = shelf.0.keys().filter(|name| name.contains(processor) && name.ends_with("co") && **name != usual);
    std::iter::once(usual.clone()).chain(others.cloned()).collect()
}
