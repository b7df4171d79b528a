//! Whether any of some targets loads on one device, and what to do if none does.

use std::collections::BTreeSet;
use std::fmt;

use hsaco_target::{Feature, Mismatch, TargetId};

use crate::object::findings::Retargeting;
use crate::object::findings::{Finding, Findings, report};
use crate::object::rules;

/// The devices that an id stands for: one for each setting of the features that it leaves open.
pub(crate) fn modes(id: &TargetId) -> impl Iterator<Item = TargetId> {
    let settings = |feature| [Feature::Off, Feature::On].map(|set| if feature == Feature::Any { set } else { feature });
    let mut modes: Vec<_> = settings(id.sramecc())
        .into_iter()
        .flat_map(|sramecc| settings(id.xnack()).map(|xnack| id.clone().with_sramecc(sramecc).with_xnack(xnack)))
        .collect();
    modes.sort();
    modes.dedup();
    modes.into_iter()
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
            let change = harmless_change(labels, device);
            let remedy = match &change {
                Some((old, new)) => format!("the code for {old} runs on it unchanged, once it is retargeted to {new}"),
                None => how_to_build(device),
            };
            report!(findings, GPU_NO_CODE, "{place} has no code for {name}, {found}: {remedy}");
            findings.mended_by(change.map(|(old, new)| Retargeting::Change(old, new)));
        }
    }
}

/// An old and a new target ID under which the device would load the code.
fn harmless_change(labels: &[&TargetId], device: &TargetId) -> Option<(TargetId, TargetId)> {
    let relabelled = |label: &TargetId| {
        let new = TargetId::from(device.processor()?).with_xnack(label.xnack()).with_sramecc(label.sramecc());
        (label.check_relabel(&new).is_ok() && new.runs_on(device).is_ok()).then_some(new)
    };
    labels.iter().find_map(|&label| Some((label.clone(), relabelled(label)?)))
}

fn how_to_build(device: &TargetId) -> String {
    if is_intel(device) {
        format!("build with `ocloc -device {device}`")
    } else if device.processor().is_none() {
        format!("hsaco knows no such processor, so check its spelling, or build with --offload-arch={}", device.name())
    } else {
        format!("build with --offload-arch={}", device.name())
    }
}

/// From the oldest processor to the newest.
fn list(targets: &[impl fmt::Display + Ord]) -> String {
    BTreeSet::from_iter(targets).iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// Whether [`on_device`] has made it.
pub(super) fn is_about_gpu(finding: &Finding) -> bool {
    [&rules::GPU_NO_CODE, &rules::GPU_FEATURE, &rules::GPU_MODE].iter().any(|rule| rule.name() == finding.rule)
}
