//! A bundle's header and table, and each entry's id against its object.

use std::ops::Range;

use hsaco_container::{Batch, Entry, Loaded, MAX_TABLE_SIZE, Method};
use hsaco_elf::Header;
use hsaco_elf::abi::ET_REL;
use hsaco_target::TargetId;

use super::device::modes;
use super::id::{self, Reception, label};
use super::place::place;
use crate::object::capabilities::{LONG_TABLE, SHORT_IDS};
use crate::object::findings::{Findings, report};
use crate::object::release::Release;
use crate::object::repair::Repair;
use crate::{CodeObject, Format};

pub(super) fn check(loaded: &Loaded, findings: &mut Findings) {
    let batch = loaded.batch();
    let Some(bundle) = batch.bundle() else { return };
    let place = place(batch);
    let Some(compression) = bundle.compression else {
        if bundle.table_size > MAX_TABLE_SIZE {
            let size = bundle.table_size;
            report!(
                findings,
                BUNDLE_TABLE_SIZE, under LONG_TABLE.too_late(),
                "the table of {place} has {size} bytes, and HIP reads {MAX_TABLE_SIZE}"
            );
        }
        return;
    };
    if compression.version == 1 {
        // HIP takes the decompressed size for the total, and so reads on past the end. Only zlib stops in time.
        let message = format_args!("{place} has a header of version 1");
        match compression.method {
            Method::Zlib => report!(findings, BUNDLE_VERSION, under Release::NONE, "{message}"),
            Method::Zstd => report!(findings, BUNDLE_VERSION, "{message}"),
        }
        findings.repaired_by(Repair::BUNDLE);
    }
    if let Some(id) = &bundle.short_id {
        report!(
            findings,
            BUNDLE_ID, under SHORT_IDS.too_late(),
            "{place} is compressed and its id {id} has fewer than five parts, so from ROCm {} on HIP \
             cannot unpack it",
            SHORT_IDS.end()
        );
        findings.repaired_by(Repair::BUNDLE);
    }
    if let Some(offset) = bundle.stray_offset {
        report!(
            findings,
            BUNDLE_OFFSET,
            "{place} is compressed, and has an empty entry at {offset:#x}, outside its contents"
        );
        findings.repaired_by(Repair::BUNDLE);
    }
    if let Some(size) = bundle.size_before_padding {
        report!(findings, BUNDLE_PADDING, "{place} has {size} bytes, and zeros follow it");
        findings.repaired_by(Repair::BUNDLE);
    }
    match loaded.hash_matches() {
        Ok(Some(false)) => {
            report!(findings, BUNDLE_HASH, "the hash of {place} is not that of its contents");
            findings.repaired_by(Repair::BUNDLE);
        }
        Ok(_) => {}
        Err(fault) => report!(findings, UNREADABLE, "{fault}"),
    }
}

pub(super) fn entry(batch: &Batch, entry: &Entry, object: &CodeObject, findings: &mut Findings) {
    if let Some(id) = id::for_hip(entry).and(batch.bundle()).and(entry.id.as_deref())
        && object.format() == Format::Pal
    {
        report!(findings, BUNDLE_TARGET, "the entry {id} is for HIP, but its object is a pipeline for PAL");
    }
    let Some(target) = object.target().filter(|_| object.format() == Format::Hsa) else { return };
    if let Some(label) = label(batch, entry).filter(|label| !keeps_promise(label, target, object.version())) {
        report!(findings, BUNDLE_TARGET, "the entry has the target ID {label}, but its object is for {target}");
    }
    let Some(id) = id::for_hip(entry).and(batch.bundle()).and(entry.id.as_deref()) else { return };
    if Header::parse(object.bytes()).is_ok_and(|header| header.kind == ET_REL) {
        report!(findings, BUNDLE_UNLINKED, "the entry {id} is a relocatable object");
    }
    match id::reception(batch, entry) {
        Reception::Matched => {}
        Reception::RefusedBy(releases) => {
            let some = describe(&releases);
            report!(findings, BUNDLE_ID, under releases, "{some}, HIP matches the id {id} to no device");
            findings.repaired_by(standard_id(batch, entry, target));
        }
        Reception::Refused => {
            report!(findings, BUNDLE_ID, "HIP matches the id {id} to no device");
            findings.repaired_by(standard_id(batch, entry, target));
        }
    }
    rivals(batch, entry, findings);
}

/// The repair of an id, unless it names another processor than its object, or another entry has a claim to that target.
pub(super) fn standard_id(batch: &Batch, entry: &Entry, target: &TargetId) -> Option<Repair> {
    let names_another = label(batch, entry).is_some_and(|label| label.name() != target.name());
    let is_taken =
        batch.entries().iter().any(|other| other.index != entry.index && other.target.as_ref() == Some(target));
    let is_known = target.processor().is_some() && target.validate().is_ok();
    (is_known && !names_another && !is_taken).then_some(Repair::BundleId)
}

fn describe(releases: &Range<Release>) -> String {
    match (releases.start, releases.end) {
        (Release::START, end) => format!("before ROCm {end}"),
        (start, Release::END) => format!("from ROCm {start} on"),
        (start, end) => format!("from ROCm {start} and before {end}"),
    }
}

/// Reports an earlier entry that HIP may take in place of this one.
fn rivals(batch: &Batch, entry: &Entry, findings: &mut Findings) {
    let Some(own) = label(batch, entry) else { return };
    let earlier = batch.entries().iter().take_while(|other| other.index < entry.index);
    let labels = earlier.filter_map(|other| id::for_hip(other).and(label(batch, other)));
    let mut rivals = labels.filter(|other| other.name() == own.name());
    if id::is_compressed(batch) {
        if let Some(rival) = rivals.find(|other| modes(own).any(|mode| other.runs_on(&mode).is_ok())) {
            report!(
                findings,
                BUNDLE_SHADOWED,
                "the entries {rival} and {own} match one device, and HIP may take either"
            );
        }
    } else if let Some(winner) = rivals.find(|other| modes(own).all(|mode| other.runs_on(&mode).is_ok())) {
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
