//! Whether the code objects have the kernels that the catalogues name.

use std::collections::BTreeSet;

use foldhash::HashSet;
use hsaco_target::TargetId;

use super::library::{Item, Shelf};
use super::rewrite::Renaming;
use crate::CodeObject;
use crate::files::per_gpu;
use crate::support::error::{Error, ErrorKind, Result};

/// A code object that the host loads, and the kernels that it then asks for.
pub(crate) struct Module<'s> {
    /// The names that the host tries. The first is the usual one.
    pub(crate) files: Vec<String>,
    pub(crate) kernels: BTreeSet<String>,
    pub(crate) wanted_by: &'s Item,
}

/// Why a module does not serve a GPU.
#[derive(PartialEq)]
pub(crate) enum Lack {
    File,
    /// The file has no code that loads.
    Code,
    Kernels(Vec<String>),
}

/// The kernels of one object.
struct Build {
    target: TargetId,
    kernels: HashSet<String>,
}

impl Module<'_> {
    pub(super) fn variants(stem: &str, extension: &str) -> Vec<String> {
        ["", "-xnack-", "-xnack+"].map(|xnack| format!("{stem}{xnack}.{extension}")).into()
    }

    /// The host always loads this one. No catalogue names its kernels, which scale and convert the results of others.
    pub(super) fn helper_files(processor: &str) -> Vec<String> {
        Self::variants(&format!("Kernels.so-000-{processor}"), "hsaco")
    }

    pub(crate) fn renamed(&self, renaming: &Renaming) -> Self {
        let files = self.files.iter().map(|file| renaming.of_name(file)).collect();
        Self { files, kernels: self.kernels.clone(), wanted_by: self.wanted_by }
    }

    /// What it lacks in each of these modes of one GPU.
    pub(crate) fn lacks(&self, shelf: &Shelf, modes: &[TargetId]) -> Result<Vec<Option<Lack>>> {
        let own = builds(shelf, &self.files)?;
        let is_there = self.files.iter().any(|file| shelf.0.contains_key(file));
        let in_mode = |mode: &TargetId| {
            let has = |builds: &[Build], kernel: &String| {
                builds.iter().any(|build| build.target.runs_on(mode).is_ok() && build.kernels.contains(kernel))
            };
            let mut missing: Vec<_> = self.kernels.iter().filter(|kernel| !has(&own, kernel)).cloned().collect();
            if !missing.is_empty() {
                // The host looks for a kernel in all that it has loaded.
                let helpers = builds(shelf, &Self::helper_files(mode.name()))?;
                missing.retain(|kernel| !has(&helpers, kernel));
            }
            let loads = own.iter().any(|build| build.target.runs_on(mode).is_ok());
            Ok(if missing.is_empty() && (loads || !self.kernels.is_empty()) {
                None
            } else if loads {
                Some(Lack::Kernels(missing))
            } else {
                Some(if is_there { Lack::Code } else { Lack::File })
            })
        };
        modes.iter().map(in_mode).collect()
    }
}

fn builds(shelf: &Shelf, files: &[String]) -> Result<Vec<Build>> {
    let mut all = Vec::new();
    for item in files.iter().filter_map(|file| shelf.0.get(file)) {
        match item.with_bytes(|bytes| read(bytes, item.options())) {
            Ok(builds) => all.extend(builds),
            // HIP cannot load it either.
            Err(error) if error.kind() == ErrorKind::Malformed => {}
            Err(error) => return Err(error.in_file(&item.name)),
        }
    }
    Ok(all)
}

fn read(file: &[u8], options: hsaco_container::Options) -> Result<Vec<Build>, Error> {
    let mut builds = Vec::new();
    for batch in hsaco_container::scan(file, options) {
        let batch = batch?;
        let loaded = batch.load(|_| true)?;
        for (entry, label) in batch.entries().iter().zip(per_gpu::labels(&batch)) {
            let Some((bytes, target)) = loaded.bytes(entry).zip(label) else { continue };
            let object = CodeObject::parse(bytes)?;
            let kernels = object.kernels().flatten().map(|kernel| kernel.name().to_owned()).collect();
            builds.push(Build { target, kernels });
        }
    }
    Ok(builds)
}
