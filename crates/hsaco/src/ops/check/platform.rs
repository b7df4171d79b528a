//! Whether code loads on a given GPU, and under a given release of ROCm.

use hsaco_container::{Batch, Entry};
use hsaco_elf::Header;
use hsaco_elf::abi::ET_REL;
use hsaco_target::{Mismatch, Processor, TargetId};

use super::device::{is_intel, modes, on_device};
use super::id::{has_amdgpu_triple, is_for_openmp, label};
use super::ocloc;
use super::place::place;
use super::release::{self, Loading};
use crate::object::capabilities::{self, Capability, NEWEST_RELEASE};
use crate::object::findings::{Findings, report};
use crate::object::release::Release;
use crate::object::repair::Repair;
use crate::{CodeObject, Format};

/// Where the code is to run. The default asks for nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Platform {
    /// The devices, on each of which every bundle must load.
    pub(crate) gpus: Vec<TargetId>,
    /// The release that must be able to read the code for these devices, or all code if there are none.
    pub(crate) rocm: Option<Release>,
}

/// The newest version of compressed bundles that a release reads, or 0.
pub(crate) fn newest_compression(rocm: Release) -> u16 {
    let formats = [(3, capabilities::COMPRESSION_V3), (2, capabilities::COMPRESSION)];
    formats.iter().find(|(_, row)| row.is_in(rocm)).map_or(0, |(version, _)| *version)
}

/// The row of the table that says which releases find this generic code in a bundle, if not all of them do.
fn generic_lookup(batch: &Batch, label: &TargetId, device: &TargetId) -> Option<&'static Capability> {
    let family = label.processor().filter(|family| family.is_generic())?;
    if batch.bundle().is_none() || label.runs_on(device).is_err() {
        None
    } else if device.processor().is_some_and(Processor::has_sramecc) && !family.has_sramecc() {
        Some(&capabilities::GENERIC_WITHOUT_SRAMECC)
    } else {
        matches!(device.name(), "gfx1152" | "gfx1153").then_some(&capabilities::GENERIC_FOR_LATE_GFX11)
    }
}

/// Whether a recent HIP finds something for the device in a bundle.
pub(crate) fn serves(batch: &Batch, device: &TargetId) -> bool {
    let recent = Platform { rocm: Some(NEWEST_RELEASE), ..Platform::default() };
    has_spirv(batch) || recent.choice(batch, device).is_some()
}

/// The entries that HIP chooses from, with their labels.
fn candidates<'b>(batch: &'b Batch) -> impl Iterator<Item = (&'b Entry, &'b TargetId)> {
    let entries = batch.entries().iter().filter(|entry| !is_for_openmp(batch, entry));
    entries.filter_map(|entry| Some((entry, label(batch, entry)?)))
}

pub(super) fn has_spirv(batch: &Batch) -> bool {
    batch.entries().iter().any(|entry| entry.id.as_ref().is_some_and(|id| id.contains("amdgcnspirv")))
}

impl Platform {
    /// The entry that HIP takes: the first for the device's own processor, else the first for its generic target.
    pub(super) fn choice<'b>(&self, batch: &'b Batch, device: &TargetId) -> Option<&'b Entry> {
        let is_found = |label: &TargetId| label.runs_on(device).is_ok() && !self.overlooks(batch, label, device);
        let compatible = candidates(batch).filter(|(_, label)| is_found(label));
        compatible.min_by_key(|(_, label)| label.name() != device.name()).map(|(entry, _)| entry)
    }

    /// Whether the release fails to find generic code that would run.
    pub(super) fn overlooks(&self, batch: &Batch, label: &TargetId, device: &TargetId) -> bool {
        self.rocm.zip(generic_lookup(batch, label, device)).is_some_and(|(rocm, row)| !row.is_in(rocm))
    }

    pub(super) fn check_batch(&self, batch: &Batch, findings: &mut Findings) {
        if let Some(rocm) = self.rocm {
            self.container_on_release(batch, rocm, findings);
        }
        if self.gpus.is_empty() {
            return;
        }
        let labels: Vec<_> = match batch.kpack_targets() {
            Some(targets) => targets.iter().collect(),
            None => candidates(batch).map(|(_, label)| label).collect(),
        };
        if labels.is_empty() && batch.bundle().is_none() {
            return;
        }
        for device in &self.gpus {
            self.batch_on_device(batch, &labels, device, findings);
        }
    }

    fn batch_on_device(&self, batch: &Batch, labels: &[&TargetId], device: &TargetId, findings: &mut Findings) {
        let place = place(batch);
        let name = device.name();
        let chosen = self.choice(batch, device).and_then(|entry| label(batch, entry));
        if has_spirv(batch) {
            if chosen.is_none() {
                report!(findings, GPU_SPIRV, "{place} has only SPIR-V for {device}");
            }
            return;
        }
        let (overlooked, found): (Vec<_>, _) = labels.iter().partition(|it| self.overlooks(batch, it, device));
        let is_openmp_code = |entry: &&Entry| {
            is_for_openmp(batch, entry) && label(batch, entry).is_some_and(|it| it.runs_on(device).is_ok())
        };
        match (chosen, overlooked.first(), batch.entries().iter().find(is_openmp_code)) {
            (None, Some(generic), _) => report!(
                findings,
                GPU_NO_CODE,
                "{place} has {generic}, which this HIP does not find for {name}: build with --offload-arch={name}"
            ),
            (None, None, Some(_)) => report!(
                findings,
                GPU_NO_CODE,
                "{place} has code for {name} only under an id that starts with openmp-, which HIP passes over: take \
                 the objects out with `hsaco extract`, and bundle them again with `hsaco bundle`"
            ),
            (Some(generic), ..) if self.rocm.is_none() && generic_lookup(batch, generic, device).is_some() => report!(
                findings,
                GPU_NO_CODE, under Release::NONE,
                "{place} has {generic}, which only some releases of HIP find for {name}: build with \
                 --offload-arch={name}"
            ),
            _ => on_device(&place, &found, device, findings),
        }
    }

    fn container_on_release(&self, batch: &Batch, rocm: Release, findings: &mut Findings) {
        let mut needs = |row: Capability, feature: &str, remedy: &str, repair: Option<Repair>| {
            if let Some(lack) = row.lack(rocm) {
                report!(findings, ROCM_VERSION, "{} {feature}, which {lack}: {remedy}", place(batch));
                findings.repaired_by(repair);
            }
        };
        let other_form = Some(Repair::Bundle { newest_format: newest_compression(rocm) });
        match batch.bundle().and_then(|bundle| bundle.compression).map(|compression| compression.version) {
            Some(3..) => needs(
                capabilities::COMPRESSION_V3,
                "is compressed in format 3",
                &format!(
                    "build without --offload-compress, or for {} and later with COMPRESSED_BUNDLE_FORMAT_VERSION=2",
                    capabilities::COMPRESSION.first()
                ),
                other_form,
            ),
            Some(_) => {
                needs(capabilities::COMPRESSION, "is compressed", "build without --offload-compress", other_form)
            }
            None => {}
        }
        if batch.kpack_targets().is_some_and(|targets| !targets.is_empty()) {
            needs(capabilities::KPACK, "lies in a kpack archive", "use a build that is not split", None);
        }
        // Without a GPU to go by, all code must be readable.
        if has_spirv(batch) && (self.gpus.is_empty() || self.gpus.iter().any(|gpu| self.choice(batch, gpu).is_none())) {
            needs(capabilities::SPIRV, "relies on SPIR-V", "build with --offload-arch for each GPU", None);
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
        let takes = |device: &TargetId| match is_bare {
            true => target.runs_on(device).is_ok(),
            false => modes(device).any(|mode| self.choice(batch, &mode).is_some_and(|it| it.index == entry.index)),
        };
        let mut processors: Vec<_> = self.gpus.iter().filter(|gpu| takes(gpu)).map(TargetId::name).collect();
        let is_old = object.version().is_some_and(|version| version <= 3);
        // Up to v3 an id may leave open what its object states. HIP goes by the first, and the loader by the second.
        if entry.target.as_ref().is_some_and(|id| id.name() == target.name() && id != target) && is_old {
            for device in self.gpus.iter().filter(|gpu| takes(gpu) && target.runs_on(gpu).is_err()) {
                on_device("the object", &[target], device, findings);
            }
        }
        let is_loaded_as_it_is = is_bare && !batch.is_plain_data() || batch.kpack_name().is_some();
        if is_loaded_as_it_is && !processors.is_empty() && is_unlinked(object) {
            report!(findings, GPU_UNLINKED, "the object is relocatable, and the loader refuses it until it is linked");
        }
        let Some(rocm) = self.rocm.filter(|_| object.version().is_some()) else { return };
        if is_bare || self.gpus.is_empty() || !processors.is_empty() {
            release::check(object, Loading::of(batch, entry), rocm, findings);
            if let Some(lack) = capabilities::AMDGPU_TRIPLE.lack(rocm).filter(|_| has_amdgpu_triple(entry)) {
                report!(
                    findings,
                    ROCM_VERSION,
                    "the entry's id has the amdgpu triple, which {lack}: take the objects out with `hsaco extract`, \
                     and bundle them again with `hsaco bundle`"
                );
                findings.repaired_by(super::bundle::standard_id(batch, entry, target));
            }
        }
        // In a bundle, an entry for a processor that the release lacks does no harm to the others.
        if is_bare && self.gpus.is_empty() {
            processors.push(target.name());
        }
        processors.sort_unstable();
        processors.dedup();
        for processor in processors {
            release::check_processor(target, processor, rocm, findings);
        }
    }
}

/// The HSAIL finalizer's objects of v1 were loaded unlinked.
fn is_unlinked(object: &CodeObject) -> bool {
    object.format() == Format::Hsa
        && object.version() >= Some(2)
        && Header::parse(object.bytes()).is_ok_and(|header| header.kind == ET_REL)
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
