//! Whether Intel's driver finds code for a device: in a zebin, or in an archive of `ocloc`, which holds one program with
//! a member for each device.

use std::collections::{BTreeMap, BTreeSet};

use hsaco_container::{Entry, Scan};
use hsaco_elf::Elf;
use hsaco_target::TargetId;
use hsaco_target::intel::{self, Device};

use super::device::{is_intel, on_device};
use crate::object::findings::{Findings, report};
use crate::object::format::zebin::Compatibility;
use crate::{CodeObject, Format};

/// The path of the archive, which is empty if it is the file itself, and the device that the member is named after.
///
/// ocloc names a member `64.12.55.8` or `64.dg2`: the bits of a pointer, then the device's version, or its family and
/// perhaps a stepping.
fn member_of(entry: &Entry) -> Option<(&str, &str)> {
    let member = entry.member.as_deref()?;
    let (archive, name) = member.rsplit_once('/').unwrap_or(("", member));
    let device = name.strip_prefix("64.").or(name.strip_prefix("32."))?;
    let is_number = |part: &str| part.parse::<u32>().is_ok();
    let is_name = |part: &str| {
        is_intel(&TargetId::other_device(part)) || Device::all().iter().any(|it| abbreviation(it.family) == part)
    };
    let mut parts = device.split('.');
    (parts.next().is_some_and(|first| is_number(first) || is_name(first)) && parts.all(is_number))
        .then_some((archive, device))
}

/// How the driver spells a family.
fn abbreviation(family: &str) -> String {
    family.replace('-', "")
}

/// A zebin that the driver may take.
struct Candidate {
    /// In an archive, the device that the member is named after.
    name: Option<String>,
    notes: Compatibility,
}

impl Candidate {
    fn read(bytes: &[u8], name: Option<&str>) -> Option<Self> {
        let elf = Elf::parse(bytes).ok().filter(|_| Format::of(bytes) == Some(Format::Zebin))?;
        let notes = Compatibility::of(&elf);
        notes.target().is_some().then(|| Self { name: name.map(String::from), notes })
    }

    /// The driver opens only members named after the device's version or family, or a family whose code it loads.
    fn is_opened_on(&self, device: &Device) -> bool {
        let Some(name) = &self.name else { return true };
        let (architecture, release, _) = device.version;
        let families = device.loads().filter_map(Device::from_version).map(|other| abbreviation(other.family));
        families.chain([format!("{architecture}.{release}")]).any(|start| name.starts_with(&start))
    }

    /// A family stands for any of its devices and revisions, also those that the table lacks.
    fn loads_on(&self, gpu: &TargetId) -> bool {
        let is_same_family = self.notes.family == gpu.intel_product();
        let fits = |device: &Device| match self.notes.version {
            Some(version) => device.loads().any(|loaded| loaded == version),
            None => is_same_family,
        };
        is_same_family && intel::is_family(gpu.name())
            || Device::named(gpu.name()).any(|device| self.is_opened_on(device) && fits(device))
    }

    fn is_compiled_anew_on(&self, gpu: &TargetId) -> bool {
        self.notes.has_spirv && (self.name.is_none() || Device::named(gpu.name()).any(|it| self.is_opened_on(it)))
    }

    /// The family, unless that would not tell it from `gpu`.
    fn label(&self, gpu: &TargetId) -> Option<String> {
        if self.notes.family != gpu.intel_product() {
            return self.notes.target().map(|target| target.to_string());
        }
        let device = self.notes.version.and_then(Device::from_version);
        device.map(|device| device.names[0].into()).or_else(|| self.notes.version_text()).or_else(|| self.name.clone())
    }
}

fn judge(place: &str, candidates: &[Candidate], gpu: &TargetId, findings: &mut Findings) {
    if candidates.iter().any(|candidate| candidate.loads_on(gpu)) {
        return;
    }
    if candidates.iter().any(|candidate| candidate.is_compiled_anew_on(gpu)) {
        return report!(findings, GPU_SPIRV, "{place} has only SPIR-V for {gpu}");
    }
    let labels: BTreeSet<_> = candidates.iter().filter_map(|candidate| candidate.label(gpu)).collect();
    let labels = Vec::from_iter(labels).join(", ");
    report!(
        findings,
        GPU_NO_CODE,
        "{place} has no code for {gpu}, only for {labels}: build with `ocloc -device {gpu}`"
    );
}

/// An object outside a bundle, on an Intel GPU. The members of an archive are left to [`check`].
pub(super) fn check_object(entry: &Entry, object: &CodeObject, gpu: &TargetId, findings: &mut Findings) {
    if member_of(entry).is_some() {
        return;
    }
    match Candidate::read(object.bytes(), None) {
        Some(zebin) => judge("the object", &[zebin], gpu, findings),
        None => on_device("the object", object.target().as_slice(), gpu, findings),
    }
}

/// Damage is passed over, since reading the objects reports it.
pub(super) fn check(batches: Scan, gpus: &[TargetId], findings: &mut Findings) {
    if !gpus.iter().any(is_intel) {
        return;
    }
    let mut archives = BTreeMap::<String, Vec<Option<Candidate>>>::new();
    for batch in batches.flatten() {
        if let [entry] = batch.entries()
            && let Some((archive, name)) = member_of(entry)
        {
            let member = || Candidate::read(batch.load(|_| true).ok()?.bytes(entry)?, Some(name));
            archives.entry(archive.into()).or_default().push(member());
        }
    }
    for (archive, members) in archives {
        // A member that cannot be read may be the one for the device.
        let Some(members) = members.into_iter().collect::<Option<Vec<_>>>() else { continue };
        let place = if archive.is_empty() { "the archive" } else { &archive };
        for gpu in gpus.iter().filter(|gpu| is_intel(gpu)) {
            judge(place, &members, gpu, findings);
        }
    }
}
