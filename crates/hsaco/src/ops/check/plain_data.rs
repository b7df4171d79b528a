//! Objects that a program keeps as plain data. It chooses among them itself, so one for the GPU is enough.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use hsaco_container::Batch;
use hsaco_target::TargetId;

use super::device::{is_intel, modes, on_device};
use super::platform::Platform;
use crate::object::findings::{Finding, Findings};
use crate::object::rules;
use crate::support::message::counted;
use crate::{Format, Object};

/// Whether the program keeps this object for another maker's GPUs than those to be served.
pub(super) fn is_for_other_maker(object: &Object, batch: &Batch, platform: &Platform) -> bool {
    let is_intels = matches!(object.format(), Some(Format::Zebin | Format::PatchTokens));
    batch.is_plain_data() && !platform.gpus.is_empty() && platform.gpus.iter().all(|gpu| is_intel(gpu) != is_intels)
}

/// The names of a file and its member.
type Place = (String, Option<String>);

/// The names of the kernels, for each target.
type Kernels = BTreeMap<TargetId, BTreeSet<String>>;

/// What such objects have, in each file or member.
#[derive(Default)]
pub(super) struct PlainData(Mutex<BTreeMap<Place, Kernels>>);

impl PlainData {
    pub(super) fn note(&self, object: &Object, target: &TargetId) {
        let kernels = object.kernels().unwrap_or_default();
        let mut places = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let place = places.entry((object.file().into(), object.member().map(String::from))).or_default();
        place.entry(target.clone()).or_default().extend(kernels.iter().map(|kernel| kernel.name().to_owned()));
    }

    pub(super) fn judge(&self, platform: &Platform) -> Vec<(Place, Vec<Finding>)> {
        let judge = |(place, kernels): (&Place, &Kernels)| {
            let targets = Vec::from_iter(kernels.keys());
            let mut findings = Findings::default();
            for gpu in &platform.gpus {
                on_device("its plain data", &targets, gpu, &mut findings);
                missing_kernels(kernels, gpu, &mut findings);
            }
            (place.clone(), findings.into_vec())
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().map(judge).collect()
    }
}

/// One object for the GPU does not stand in for another that has other kernels.
fn missing_kernels(kernels: &Kernels, gpu: &TargetId, findings: &mut Findings) {
    let is_loaded = |target: &TargetId| modes(gpu).any(|device| target.runs_on(&device).is_ok());
    let (own, others): (Vec<_>, Vec<_>) = kernels.iter().partition(|(target, _)| is_loaded(target));
    let is_missing = |name: &&String| !own.iter().any(|(_, names)| names.contains(*name));
    let missing: BTreeSet<_> = others.iter().flat_map(|(_, names)| *names).filter(is_missing).collect();
    if let Some(first) = missing.first().filter(|_| !own.is_empty()) {
        let kernels = counted(missing.len(), "kernel");
        let message = format_args!("its plain data has {kernels}, such as this one, only for other GPUs than {gpu}");
        findings.add(&rules::GPU_MISSING_KERNEL, Some(first), message);
    }
}
