//! A bundle's header and table, and each entry's id against its object.

use hsaco_container::{Batch, Entry, MAX_TABLE_SIZE};
use hsaco_elf::Header;
use hsaco_elf::abi::ET_REL;
use hsaco_target::TargetId;

use super::platform::modes;
use crate::findings::{Findings, report};
use crate::{CodeObject, Format};

/// The rest of an entry's id, if HIP is to load it.
fn after_hip_kind(entry: &Entry) -> Option<&str> {
    let (kind, rest) = entry.id.as_deref()?.split_once('-')?;
    matches!(kind, "hip" | "hipv4" | "hcc").then_some(rest)
}

/// The target that HIP, or whoever else the entry is for, reads from its label.
pub(super) fn label(entry: &Entry) -> Option<&TargetId> {
    let is_understood = after_hip_kind(entry).is_none_or(|rest| {
        // `amdgpu9.42` and its like are LLVM 23's names for `amdgcn`.
        rest.split_once('-').is_some_and(|(architecture, rest)| {
            (architecture == "amdgcn" || architecture.starts_with("amdgpu")) && rest.starts_with("amd-amdhsa--")
        })
    });
    entry.target.as_ref().filter(|target| is_understood && target.validate().is_ok())
}

pub(super) fn check(batch: &Batch, findings: &mut Findings) {
    let Some(bundle) = batch.bundle() else { return };
    let place = super::place(batch);
    let Some(compression) = bundle.compression else {
        if bundle.table_size > MAX_TABLE_SIZE {
            let size = bundle.table_size;
            report!(
                findings,
                BUNDLE_TABLE_SIZE,
                "the table of {place} has {size} bytes, and HIP reads {MAX_TABLE_SIZE}"
            );
        }
        return;
    };
    if compression.version == 1 {
        report!(findings, BUNDLE_VERSION, "{place} has a header of version 1");
    }
    if let Some(size) = bundle.size_before_padding {
        report!(findings, BUNDLE_PADDING, "{place} has {size} bytes, and zeros follow it");
    }
    match batch.hash_matches() {
        Ok(Some(false)) => report!(findings, BUNDLE_HASH, "the hash of {place} is not that of its contents"),
        Ok(_) => {}
        Err(fault) => report!(findings, UNREADABLE, "{fault}"),
    }
}

pub(super) fn entry(batch: &Batch, entry: &Entry, object: &CodeObject, findings: &mut Findings) {
    let Some(target) = object.target().filter(|_| object.format() == Format::Hsa) else { return };
    if let Some(label) = label(entry).filter(|label| !keeps_promise(label, target, object.version())) {
        report!(findings, BUNDLE_TARGET, "the entry is labelled {label}, but its object is for {target}");
    }
    let Some(id) = after_hip_kind(entry).and(batch.bundle()).and(entry.id.as_deref()) else { return };
    if Header::parse(object.bytes()).is_ok_and(|header| header.kind == ET_REL) {
        report!(findings, BUNDLE_UNLINKED, "the entry {id} is a relocatable object");
    }
    let Some(own) = label(entry) else {
        return report!(findings, BUNDLE_ID, "HIP matches the id {id} to no device");
    };
    let earlier = batch.entries().iter().take_while(|other| other.index < entry.index);
    let mut rivals = earlier.filter_map(|other| after_hip_kind(other).and(label(other)));
    let covers = |other: &&TargetId| other.name() == own.name() && modes(own).all(|mode| other.runs_on(&mode).is_ok());
    if let Some(winner) = rivals.find(covers).filter(|_| batch.bundle().is_some_and(|it| it.compression.is_none())) {
        report!(findings, BUNDLE_SHADOWED, "the entry {own} is never used: {winner} comes before it");
    }
}

/// Whether the object runs on every device that its label matches.
fn keeps_promise(label: &TargetId, target: &TargetId, version: Option<u8>) -> bool {
    match (label.processor(), target.processor()) {
        // A name and a number that are both unknown may well be the same processor.
        (None, None) => true,
        // Up to v3 an object cannot leave a feature open, although its label does.
        _ if version <= Some(3) => target.runs_on(label).is_ok(),
        _ => modes(label).all(|device| target.runs_on(&device).is_ok()),
    }
}
