//! The archives of Intel's `ocloc`: one program, with a member for each device, of which the driver takes one.

use std::collections::BTreeMap;

use hsaco_container::{Entry, Scan};
use hsaco_target::TargetId;

use super::Platform;
use super::platform::{is_intel, on_device};
use crate::CodeObject;
use crate::findings::Findings;

/// The path of the archive, which is empty if it is the file itself. ocloc names a member `64.12.55.8`: the bits of a
/// pointer, and the device's version.
pub(super) fn archive_of(entry: &Entry) -> Option<&str> {
    let member = entry.member.as_deref()?;
    let (archive, name) = member.rsplit_once('/').unwrap_or(("", member));
    let version = name.strip_prefix("64.").or(name.strip_prefix("32."))?;
    version.split('.').all(|part| part.parse::<u32>().is_ok()).then_some(archive)
}

/// Damage is passed over, since reading the objects reports it.
pub(super) fn check(batches: Scan, platform: &Platform, findings: &mut Findings) {
    if !platform.gpus.iter().any(is_intel) {
        return;
    }
    let mut archives = BTreeMap::<String, Vec<Option<TargetId>>>::new();
    for batch in batches.flatten() {
        if let [entry] = batch.entries()
            && let Some(archive) = archive_of(entry)
        {
            let target = || CodeObject::parse(batch.load(|_| true).ok()?.bytes(entry)?).ok()?.target().cloned();
            archives.entry(archive.into()).or_default().push(target());
        }
    }
    for (archive, targets) in &archives {
        // A member that cannot be read may be the one for the device.
        let Some(targets) = targets.iter().map(Option::as_ref).collect::<Option<Vec<_>>>() else { continue };
        let place = if archive.is_empty() { "the archive" } else { archive };
        for device in platform.gpus.iter().filter(|device| is_intel(device)) {
            on_device(place, &targets, device, findings);
        }
    }
}
