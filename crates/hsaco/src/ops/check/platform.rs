//! Whether code loads on a given GPU, and under a given release of ROCm.

use hsaco_container::{Batch, Entry};
use hsaco_target::{Mismatch, Processor, TargetId};

use super::device::{is_intel, modes, on_device};
use super::id::{FIRST_ON_LLVM_23, has_amdgpu_triple, label};
use super::ocloc;
use super::place::place;
use crate::object::findings::{Findings, report};
use crate::object::release::Release;
use crate::{CodeObject, Format};

/// Where the code is to run. The default asks for nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Platform {
    /// The devices, on each of which every bundle must load.
    pub(crate) gpus: Vec<TargetId>,
    /// The release that must be able to read the code for these devices, or all code if there are none.
    pub(crate) rocm: Option<Release>,
}

// No release before these reads the feature. `docs/testing.md` says what each rests on.
const FIRST_FOR_VERSION: [(u8, Release); 3] = [(4, Release(4, 1)), (5, Release(5, 3)), (6, Release(6, 3))];
const FIRST_FOR_GENERIC: Release = Release(6, 4);
const FIRST_FOR_COMPRESSION: Release = Release(6, 2);
const FIRST_FOR_COMPRESSION_V3: Release = Release(7, 0);
const FIRST_FOR_SPIRV: Release = Release(6, 4);
const FIRST_FOR_KPACK: Release = Release(7, 2);

/// The newest version of compressed bundles that a release reads, or 0.
pub(crate) fn newest_compression(rocm: Release) -> u16 {
    [(3, FIRST_FOR_COMPRESSION_V3), (2, FIRST_FOR_COMPRESSION)].iter().find(|row| row.1 <= rocm).map_or(0, |row| row.0)
}

/// The entry that HIP takes: the first for the device's own processor, else the first for its generic target.
pub(super) fn choice<'b>(batch: &'b Batch, device: &TargetId) -> Option<&'b Entry> {
    let labelled = batch.entries().iter().filter_map(|entry| Some((entry, label(batch, entry)?)));
    let compatible =
        labelled.filter(|(_, label)| label.runs_on(device).is_ok() && !is_overlooked(batch, label, device));
    compatible.min_by_key(|(_, label)| label.name() != device.name()).map(|(entry, _)| entry)
}

/// Whether HIP fails to find generic code that would run. It asks for the generic target with the device's features,
/// and that is no valid id if the family lacks one of them: `gfx9-generic:sramecc+`, on gfx906.
pub(super) fn is_overlooked(batch: &Batch, label: &TargetId, device: &TargetId) -> bool {
    batch.bundle().is_some()
        && device.processor().is_some_and(Processor::has_sramecc)
        && label.processor().is_some_and(|family| family.is_generic() && !family.has_sramecc())
        && label.runs_on(device).is_ok()
}

/// Whether HIP finds something for the device in a bundle.
pub(crate) fn serves(batch: &Batch, device: &TargetId) -> bool {
    has_spirv(batch) || choice(batch, device).is_some()
}

pub(super) fn has_spirv(batch: &Batch) -> bool {
    batch.entries().iter().any(|entry| entry.id.as_ref().is_some_and(|id| id.contains("amdgcnspirv")))
}

impl Platform {
    pub(super) fn check_batch(&self, batch: &Batch, findings: &mut Findings) {
        if let Some(rocm) = self.rocm {
            self.container_on_release(batch, rocm, findings);
        }
        if self.gpus.is_empty() {
            return;
        }
        let labels: Vec<_> = match batch.kpack_targets() {
            Some(targets) => targets.iter().collect(),
            None => batch.entries().iter().filter_map(|entry| label(batch, entry)).collect(),
        };
        if labels.is_empty() && batch.bundle().is_none() {
            return;
        }
        let place = place(batch);
        for device in &self.gpus {
            let (overlooked, labels): (Vec<_>, _) = labels.iter().partition(|it| is_overlooked(batch, it, device));
            let name = device.name();
            match (choice(batch, device), overlooked.first()) {
                (Some(_), _) if has_spirv(batch) => {}
                (None, _) if has_spirv(batch) => report!(findings, GPU_SPIRV, "{place} has only SPIR-V for {device}"),
                (None, Some(generic)) => report!(
                    findings,
                    GPU_NO_CODE,
                    "{place} has {generic}, which HIP does not find for {name}, since it lacks sramecc: build with \
                     --offload-arch={name}"
                ),
                _ => on_device(&place, &labels, device, findings),
            }
        }
    }

    fn container_on_release(&self, batch: &Batch, rocm: Release, findings: &mut Findings) {
        let mut needs = |first: Release, feature: &str, remedy: &str| {
            if rocm < first {
                let place = place(batch);
                report!(findings, ROCM_VERSION, "{place} {feature}, which needs ROCm {first}, not {rocm}: {remedy}");
            }
        };
        match batch.bundle().and_then(|bundle| bundle.compression).map(|compression| compression.version) {
            Some(3..) => needs(
                FIRST_FOR_COMPRESSION_V3,
                "is compressed in format 3",
                &format!(
                    "build without --offload-compress, or for {FIRST_FOR_COMPRESSION} and later with \
                     COMPRESSED_BUNDLE_FORMAT_VERSION=2"
                ),
            ),
            Some(_) => needs(FIRST_FOR_COMPRESSION, "is compressed", "build without --offload-compress"),
            None => {}
        }
        if batch.kpack_targets().is_some_and(|targets| !targets.is_empty()) {
            needs(FIRST_FOR_KPACK, "lies in a kpack archive", "use a build that is not split");
        }
        // Without a GPU to go by, all code must be readable.
        if has_spirv(batch) && (self.gpus.is_empty() || self.gpus.iter().any(|gpu| choice(batch, gpu).is_none())) {
            needs(FIRST_FOR_SPIRV, "relies on SPIR-V", "build with --offload-arch for each GPU");
        }
    }

    pub(super) fn check_entry(&self, batch: &Batch, entry: &Entry, object: &CodeObject, findings: &mut Findings) {
        let Some(target) = object.target() else { return };
        let is_bare = entry.target.is_none() && batch.bundle().is_none();
        // Objects that are plain data are judged together.
        if is_bare && !batch.is_plain_data() {
            for device in &self.gpus {
                match is_intel(device) {
                    true => ocloc::check_object(entry, object, device, findings),
                    false if object.format() == Format::Pal => pipeline_on_device(target, device, findings),
                    false => on_device("the object", &[target], device, findings),
                }
            }
        }
        let is_taken = |device: TargetId| is_bare || choice(batch, &device).is_some_and(|it| it.index == entry.index);
        if let Some((rocm, version)) = self.rocm.zip(object.version())
            && (self.gpus.is_empty() || self.gpus.iter().flat_map(modes).any(is_taken))
        {
            on_release(target, version, rocm, findings);
            if has_amdgpu_triple(entry) && rocm < FIRST_ON_LLVM_23 {
                report!(
                    findings,
                    ROCM_VERSION,
                    "the entry's id has the amdgpu triple, which needs ROCm {FIRST_ON_LLVM_23}, not {rocm}: take the \
                     objects out with `hsaco extract`, and bundle them again with `hsaco bundle`"
                );
            }
        }
    }
}

fn on_release(target: &TargetId, version: u8, rocm: Release, findings: &mut Findings) {
    let first = FIRST_FOR_VERSION.iter().rfind(|row| row.0 <= version).map(|row| row.1).filter(|&first| rocm < first);
    let option = || {
        let readable = FIRST_FOR_VERSION.iter().rfind(|row| row.1 <= rocm).map_or(3, |row| row.0);
        format!("with -mcode-object-version={readable}")
    };
    if target.processor().is_some_and(Processor::is_generic) && rocm < FIRST_FOR_GENERIC {
        report!(
            findings,
            ROCM_VERSION,
            "{target} needs ROCm {FIRST_FOR_GENERIC}, not {rocm}: build for the processor itself{}",
            first.map_or(String::new(), |_| format!(", {}", option()))
        );
    } else if let Some(first) = first {
        report!(findings, ROCM_VERSION, "code object v{version} needs ROCm {first}, not {rocm}: build {}", option());
    }
}

/// A pipeline is made by a driver's compiler, so HIP's options and variables are no help with it.
fn pipeline_on_device(target: &TargetId, device: &TargetId, findings: &mut Findings) {
    let Err(mismatch) = target.runs_on(device) else { return };
    let rule = if mismatch == Mismatch::Processor {
        &crate::object::rules::GPU_NO_CODE
    } else {
        &crate::object::rules::GPU_FEATURE
    };
    findings.add(rule, None, format_args!("the pipeline is for {target}: compile its shaders for {device}"));
}
