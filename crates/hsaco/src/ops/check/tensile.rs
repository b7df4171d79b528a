//! Whether a GPU has all that Tensile's catalogues lead to.

use hsaco_target::TargetId;

use super::device::{is_intel, modes};
use crate::files::Selector;
use crate::object::findings::{Finding, Findings, Retargeting, report};
use crate::object::rules;
use crate::ops::tensile::{Chain, Gap, Lack, Library, Module, Shelf};
use crate::support::error::ErrorKind;
use crate::support::message::list;

/// The check of one library for one GPU.
pub(super) struct TensileCheck<'a> {
    library: &'a Library,
    gpu: &'a TargetId,
    selector: &'a Selector,
    findings: Findings,
    /// The paths of the catalogues that were read to their end.
    read: Vec<String>,
}

pub(super) struct Outcome {
    pub(super) findings: Vec<Finding>,
    pub(super) read: Vec<String>,
}

impl<'a> TensileCheck<'a> {
    pub(super) fn run(library: &'a Library, gpu: &'a TargetId, selector: &'a Selector) -> Outcome {
        let mut check = Self { library, gpu, selector, findings: Findings::default(), read: Vec::new() };
        if !is_intel(gpu) {
            check.each_folder();
        }
        Outcome { findings: check.findings.into_vec(), read: check.read }
    }

    /// The setting of xnack may decide which folder the host takes.
    fn each_folder(&mut self) {
        let mut by_shelf: Vec<(&Shelf, Vec<TargetId>)> = Vec::new();
        let mut unserved = Vec::new();
        for mode in modes(self.gpu) {
            let has_master =
                |shelf: &&Shelf| shelf.own_master(mode.name()).is_some() || shelf.shared_master().is_some();
            let Some(shelf) = self.library.shelf_for(&mode).filter(has_master) else {
                unserved.push(mode);
                continue;
            };
            match by_shelf.iter_mut().find(|(known, _)| std::ptr::eq(*known, shelf)) {
                Some((_, modes)) => modes.push(mode),
                None => by_shelf.push((shelf, vec![mode])),
            }
        }
        if by_shelf.is_empty() {
            return self.no_master();
        }
        if !unserved.is_empty() {
            report!(self.findings, GPU_MODE, "it has no master catalogue for {}", list(&unserved));
        }
        let processor = self.gpu.name();
        for (shelf, modes) in by_shelf {
            self.chain(shelf, &Chain::of(shelf, processor).unwrap_or_default(), &modes);
        }
        if let Some(shelf) = self.library.ext_op_shelf(processor) {
            let served: Vec<_> = modes(self.gpu).filter(|mode| !unserved.contains(mode)).collect();
            self.chain(shelf, &Chain::of_ext_ops(shelf, processor), &served);
        }
    }

    fn chain(&mut self, shelf: &Shelf, chain: &Chain, modes: &[TargetId]) {
        chain.gaps.iter().for_each(|gap| self.gap(gap));
        chain.modules.iter().for_each(|module| self.module(shelf, module, modes));
        let is_unread = |name: &str| chain.gaps.iter().any(|gap| matches!(gap, Gap::Unread(it, _) if it.name == name));
        self.read.extend(chain.catalogues.iter().map(|item| item.name.clone()).filter(|name| !is_unread(name)));
    }

    fn no_master(&mut self) {
        let name = self.gpu.name();
        report!(
            self.findings,
            TENSILE_MISSING_FILE,
            "it lacks TensileLibrary_lazy_{name}.dat, the GPU's master catalogue"
        );
        let processors = self.library.shelves.values().flat_map(Shelf::processors);
        let mut sources = processors.filter_map(|name| name.parse::<TargetId>().ok());
        let has_source = sources.any(|it| it.name() != name && it.check_relabel(&it.fitted_to(self.gpu)).is_ok());
        self.findings.mended_by(has_source.then(|| Retargeting::Add(self.gpu.clone())));
    }

    fn gap(&mut self, gap: &Gap) {
        match gap {
            Gap::Missing { name, wanted_by } => {
                report!(
                    self.findings,
                    TENSILE_MISSING_FILE,
                    "it lacks {name}, to which {} leads",
                    self.short(&wanted_by.name)
                );
            }
            Gap::Unaccompanied { name, item } => {
                report!(self.findings, TENSILE_MISSING_FILE, "it lacks {name}, which {} needs", self.short(&item.name));
            }
            Gap::NoEntry(item) => {
                let name = self.short(&item.name);
                report!(self.findings, TENSILE_MISSING_FILE, "{name} has no entry for {}", self.gpu.name());
            }
            Gap::Unread(item, error) if error.kind() == ErrorKind::Malformed => {
                report!(self.findings, TENSILE_DAMAGED, "{}: {}", self.short(&item.name), error.within_file());
            }
            Gap::Unread(item, error) => {
                report!(self.findings, NOT_JUDGED, "cannot follow {}: {}", self.short(&item.name), error.within_file());
            }
        }
    }

    fn module(&mut self, shelf: &Shelf, module: &Module, modes: &[TargetId]) {
        let file = module.files.iter().find(|file| shelf.0.contains_key(*file)).unwrap_or(&module.files[0]);
        let lacks = match module.lacks(shelf, modes) {
            Ok(lacks) => lacks,
            Err(error) => return report!(self.findings, NOT_JUDGED, "cannot read {file}: {}", error.within_file()),
        };
        let catalogue = self.short(&module.wanted_by.name);
        let gpu = self.gpu;
        // A kernel that is missing in one mode is a flaw of the build. A missing mode may be its maker's choice.
        let missing =
            lacks.iter().find_map(|lack| if let Some(Lack::Kernels(names)) = lack { Some(names) } else { None });
        let failing: Vec<_> =
            modes.iter().zip(&lacks).filter(|(_, lack)| lack.is_some()).map(|(mode, _)| mode).collect();
        if let Some(missing) = missing {
            let selected: Vec<_> = missing.iter().filter(|name| self.selector.selects_kernel(name)).collect();
            if let Some(first) = selected.first() {
                let count = selected.len();
                let message = format_args!("{file} lacks {count} of the kernels that {catalogue} names, such as this");
                self.findings.add(&rules::TENSILE_MISSING_KERNEL, Some(first), message);
            }
        } else if lacks.iter().all(|lack| *lack == Some(Lack::File)) {
            report!(self.findings, TENSILE_MISSING_FILE, "it lacks {file}, which {catalogue} needs");
        } else if failing.len() == modes.len() {
            report!(
                self.findings,
                TENSILE_MISSING_FILE,
                "{file}, which {catalogue} needs, has no code that loads on {gpu}"
            );
        } else if !failing.is_empty() {
            report!(self.findings, GPU_MODE, "{file}, which {catalogue} needs, does not load on {}", list(failing));
        }
    }

    /// A path from the library's folder, which the finding names already.
    fn short<'p>(&self, path: &'p str) -> &'p str {
        path.strip_prefix(&self.library.name).unwrap_or(path).trim_start_matches(['/', '\\'])
    }
}
