//! How HIP reads the id of a bundle's entry.
//!
//! Three matchers have a say. Before ROCm 6.0 HIP had its own. Since then comgr looks up a plain bundle's entries, and
//! LLVM's offload bundler those of a compressed one. `tests/check/container_verdicts.rs` puts each spelling to HIP.

use std::ops::Range;

use hsaco_container::{Batch, Entry};
use hsaco_target::TargetId;

use crate::object::capabilities::{LOOSE_IDS, SHORT_IDS, UNKNOWN_ENVIRONMENT};
use crate::object::release::Release;

/// Which releases match an id to the devices that it names.
#[derive(PartialEq)]
pub(super) enum Reception {
    Matched,
    RefusedBy(Range<Release>),
    Refused,
}

/// What stands between the offload kind and the target id.
enum Triple {
    /// `amdgcn-amd-amdhsa-`, whose environment is empty.
    Standard,
    /// `amdgcn-amd-amdhsa-unknown`.
    UnknownEnvironment,
    /// `amdgcn-amd-amdhsa`, as compilers wrote it up to ROCm 4.0.
    NoEnvironment,
    Other,
}

/// The offload kind and the rest of an entry's id, if HIP is to load it.
pub(super) fn for_hip(entry: &Entry) -> Option<(&str, &str)> {
    entry.id.as_deref()?.split_once('-').filter(|(kind, _)| matches!(*kind, "hip" | "hipv4" | "hcc"))
}

/// Whether it is an entry of a bundle that no HIP looks at.
pub(super) fn is_for_openmp(batch: &Batch, entry: &Entry) -> bool {
    batch.bundle().is_some() && entry.id.as_deref().is_some_and(|id| id.starts_with("openmp-"))
}

/// Whether the id has `amdgpu9.42` or its like, LLVM 23's names for `amdgcn`.
pub(super) fn has_amdgpu_triple(entry: &Entry) -> bool {
    for_hip(entry).is_some_and(|(_, rest)| rest.starts_with("amdgpu"))
}

fn triple(after_kind: &str) -> Triple {
    match after_kind.split('-').collect::<Vec<_>>()[..] {
        [architecture, ..] if architecture != "amdgcn" && !architecture.starts_with("amdgpu") => Triple::Other,
        [_, "amd", "amdhsa", "", ..] => Triple::Standard,
        [_, "amd", "amdhsa", "unknown", ..] => Triple::UnknownEnvironment,
        ["amdgcn", "amd", "amdhsa", processor, ..] if processor.starts_with("gfx") => Triple::NoEnvironment,
        _ => Triple::Other,
    }
}

fn valid_target(entry: &Entry) -> Option<&TargetId> {
    entry.target.as_ref().filter(|target| target.validate().is_ok())
}

pub(super) fn is_compressed(batch: &Batch) -> bool {
    batch.bundle().is_some_and(|bundle| bundle.compression.is_some())
}

/// Whether this release, or without one every release, matches the id in a plain or a compressed bundle.
pub(crate) fn is_matched(entry: &Entry, is_compressed: bool, rocm: Option<Release>) -> bool {
    match reception_in(is_compressed, entry) {
        Reception::Matched => true,
        Reception::RefusedBy(releases) => rocm.is_some_and(|rocm| !releases.contains(&rocm)),
        Reception::Refused => false,
    }
}

pub(super) fn reception(batch: &Batch, entry: &Entry) -> Reception {
    reception_in(is_compressed(batch), entry)
}

fn reception_in(is_compressed: bool, entry: &Entry) -> Reception {
    let Some((kind, rest)) = for_hip(entry) else { return Reception::Matched };
    let triple = if valid_target(entry).is_some() { triple(rest) } else { Triple::Other };
    if is_compressed {
        return match triple {
            _ if kind == "hcc" => Reception::Refused,
            Triple::Standard | Triple::UnknownEnvironment => Reception::Matched,
            Triple::NoEnvironment => Reception::RefusedBy(SHORT_IDS.end()..Release::END),
            Triple::Other => Reception::Refused,
        };
    }
    // HIP's own matcher read only `hipv4` ids, and took the target of any other entry from its object.
    let first_to_read = if kind == "hipv4" { Release::START } else { LOOSE_IDS.end() };
    match triple {
        Triple::Standard => Reception::Matched,
        Triple::UnknownEnvironment if has_amdgpu_triple(entry) => Reception::Matched,
        Triple::UnknownEnvironment => Reception::RefusedBy(first_to_read..UNKNOWN_ENVIRONMENT.first()),
        Triple::NoEnvironment | Triple::Other if kind == "hipv4" => Reception::Refused,
        Triple::NoEnvironment | Triple::Other => Reception::RefusedBy(first_to_read..Release::END),
    }
}

/// The target that some release of HIP, or whoever else the entry is for, reads from its label.
pub(super) fn label<'e>(batch: &Batch, entry: &'e Entry) -> Option<&'e TargetId> {
    valid_target(entry).filter(|_| reception(batch, entry) != Reception::Refused)
}
