//! Whether code loads on a given GPU, and under a given release of ROCm.

use std::collections::BTreeSet;
use std::fmt;

use hsaco_container::{Batch, Entry};
use hsaco_target::{Feature, Mismatch, Processor, TargetId};

use super::bundle::label;
use super::ocloc;

use crate::CodeObject;
use crate::findings::{Findings, report};
use crate::release::Release;

/// Where the code is to run. The default asks for nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Platform {
    /// The devices, on each of which every bundle must load.
    pub gpus: Vec<TargetId>,
    /// The release that must be able to read the code for these devices, or all code if there are none.
    pub rocm: Option<Release>,
}

// No release before these reads the feature. `docs/rules.md` says what each rests on.
const FIRST_FOR_VERSION: [(u8, Release); 3] = [(4, Release(4, 1)), (5, Release(5, 3)), (6, Release(6, 3))];
const FIRST_FOR_GENERIC: Release = Release(6, 4);
const FIRST_FOR_COMPRESSION: Release = Release(6, 2);
const FIRST_FOR_COMPRESSION_V3: Release = Release(7, 0);

/// The devices that an id stands for: one for each setting of the features that it leaves open.
pub(super) fn modes(id: &TargetId) -> impl Iterator<Item = TargetId> {
    let settings = |feature| [Feature::Off, Feature::On].map(|set| if feature == Feature::Any { set } else { feature });
    let mut modes: Vec<_> = settings(id.sramecc())
        .into_iter()
        .flat_map(|sramecc| settings(id.xnack()).map(|xnack| id.clone().with_sramecc(sramecc).with_xnack(xnack)))
        .collect();
    modes.sort();
    modes.dedup();
    modes.into_iter()
}

/// The entry that HIP takes: the first for the device's own processor, else the first for its generic target.
fn choice<'b>(batch: &'b Batch, device: &TargetId) -> Option<&'b Entry> {
    let compatible = batch.entries().iter().filter(|entry| label(entry).is_some_and(|it| it.runs_on(device).is_ok()));
    compatible.min_by_key(|entry| label(entry).is_some_and(|label| label.name() != device.name()))
}

impl Platform {
    pub(super) fn check_batch(&self, batch: &Batch, findings: &mut Findings) {
        if let Some((rocm, compression)) = self.rocm.zip(batch.bundle().and_then(|bundle| bundle.compression)) {
            let place = super::place(batch);
            if compression.version >= 3 && rocm < FIRST_FOR_COMPRESSION_V3 {
                report!(
                    findings,
                    ROCM_VERSION,
                    "{place} is compressed in format 3, which needs ROCm {FIRST_FOR_COMPRESSION_V3}, not \
                     {rocm}: build without --offload-compress, or for {FIRST_FOR_COMPRESSION} and later with \
                     COMPRESSED_BUNDLE_FORMAT_VERSION=2"
                );
            } else if rocm < FIRST_FOR_COMPRESSION {
                report!(
                    findings,
                    ROCM_VERSION,
                    "{place} is compressed, which needs ROCm {FIRST_FOR_COMPRESSION}, not {rocm}: build without \
                     --offload-compress"
                );
            }
        }
        if self.gpus.is_empty() {
            return;
        }
        let labels: Vec<_> = match batch.kpack_targets() {
            Some(targets) => targets.iter().collect(),
            None => batch.entries().iter().filter_map(label).collect(),
        };
        if labels.is_empty() && batch.bundle().is_none() {
            return;
        }
        let has_spirv =
            batch.entries().iter().any(|entry| entry.id.as_ref().is_some_and(|id| id.contains("amdgcnspirv")));
        for device in &self.gpus {
            let place = super::place(batch);
            if !has_spirv {
                on_device(&place, &labels, device, findings);
            } else if choice(batch, device).is_none() {
                report!(findings, GPU_SPIRV, "{place} has only SPIR-V for {device}");
            }
        }
    }

    pub(super) fn check_entry(&self, batch: &Batch, entry: &Entry, object: &CodeObject, findings: &mut Findings) {
        let Some(target) = object.target() else { return };
        let is_bare = entry.target.is_none() && batch.bundle().is_none();
        if is_bare {
            for device in &self.gpus {
                match is_intel(device) {
                    true => ocloc::check_object(entry, object, device, findings),
                    false => on_device("the object", &[target], device, findings),
                }
            }
        }
        let is_taken = |device: TargetId| is_bare || choice(batch, &device).is_some_and(|it| it.index == entry.index);
        if let Some((rocm, version)) = self.rocm.zip(object.version())
            && (self.gpus.is_empty() || self.gpus.iter().flat_map(modes).any(is_taken))
        {
            on_release(target, version, rocm, findings);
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

pub(super) fn is_intel(device: &TargetId) -> bool {
    device.intel_product().is_some()
}

pub(super) fn on_device(place: &str, labels: &[&TargetId], device: &TargetId, findings: &mut Findings) {
    let loads = |device: &TargetId| labels.iter().any(|label| label.runs_on(device).is_ok());
    if loads(device) {
        let failing: Vec<_> = modes(device).filter(|mode| !loads(mode)).collect();
        if !failing.is_empty() && device.processor().is_some() {
            report!(findings, GPU_MODE, "{place} does not load on {}", list(&failing));
        }
        return;
    }
    let name = device.name();
    let nearest = labels.iter().filter_map(|label| Some((label, label.runs_on(device).err()?)));
    // Only xnack can be switched without a reboot, so code that differs in nothing else comes first.
    let only_xnack = |label: &TargetId| label.clone().with_xnack(Feature::Any).runs_on(device).is_ok();
    match nearest.filter(|(_, mismatch)| *mismatch != Mismatch::Processor).min_by_key(|(label, _)| !only_xnack(label)) {
        Some((label, _)) if only_xnack(label) => report!(
            findings,
            GPU_FEATURE,
            "{place} has {label}, and the device is {device}: run with HSA_XNACK={}, or build with --offload-arch={name}",
            u8::from(label.xnack() == Feature::On)
        ),
        Some((label, _)) => report!(
            findings,
            GPU_FEATURE,
            "{place} has {label}, and the device's sramecc differs ({device}): build with --offload-arch={name}"
        ),
        None => {
            let found = if labels.is_empty() { "nor any other".into() } else { format!("only for {}", list(labels)) };
            report!(findings, GPU_NO_CODE, "{place} has no code for {name}, {found}: {}", remedy(labels, device));
        }
    }
}

fn remedy(labels: &[&TargetId], device: &TargetId) -> String {
    let relabelled = |label: &TargetId| {
        let new = TargetId::from(device.processor()?).with_xnack(label.xnack()).with_sramecc(label.sramecc());
        (label.check_relabel(&new).is_ok() && new.runs_on(device).is_ok()).then_some(new)
    };
    match labels.iter().find_map(|label| Some((label, relabelled(label)?))) {
        Some((old, new)) => {
            format!("the code for {old} runs on it unchanged, after `hsaco retarget -t {old} --to {new}`")
        }
        None if is_intel(device) => format!("build with `ocloc -device {device}`"),
        None if device.processor().is_none() => {
            format!(
                "hsaco knows no such processor, so check its spelling, or build with --offload-arch={}",
                device.name()
            )
        }
        None => format!("build with --offload-arch={}", device.name()),
    }
}

/// From the oldest processor to the newest.
fn list(targets: &[impl fmt::Display + Ord]) -> String {
    BTreeSet::from_iter(targets).iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
