//! All that one GPU's master catalogue leads to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::catalogue::Catalogue;
use super::code::Module;
use super::library::{Item, Shelf};
use crate::Error;
use crate::files::per_gpu;
use crate::support::error::error;

/// Where a chain breaks off.
pub(crate) enum Gap<'s> {
    /// A catalogue leads to one that is not there.
    Missing { name: String, wanted_by: &'s Item },
    /// The error is `Malformed` only if the host cannot read the catalogue either.
    Unread(&'s Item, Error),
}

#[derive(Default)]
pub(crate) struct Chain<'s> {
    /// In all their forms, from the master on.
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
        while let Some(stem) = waiting.pop_front() {
            let forms = shelf.forms(&stem);
            let item = forms[0];
            chain.catalogues.extend(forms);
            let contents = item.with_document(|bytes| {
                let catalogue = Catalogue::parse(bytes)?;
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
        Some(chain)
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
