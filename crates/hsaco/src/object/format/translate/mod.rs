//! What the formats share that describe their kernels under other keys than HSA's.

mod fact;
mod keys;
mod place;
mod registers;
mod symbols;

use hsaco_descriptor::Field;
use hsaco_note::{Document, Path, Value};
use hsaco_target::Processor;

pub(super) use self::fact::{Fact, reconcile, spell};
pub(super) use self::keys::{Keys, alterations, documented, effect_at, is_within_fields, listed, type_of};
pub(super) use self::place::{Bits, Granules, Place, Triple, number};
pub(super) use self::registers::{read_fields, register_map, register_pairs, set_fields, words};
pub(crate) use self::symbols::NameBudget;
pub(super) use self::symbols::{Defined, defined_symbols};
use super::Format;
use crate::Kernel;
use crate::object::draft::Draft;
use crate::object::findings::{Findings, report};
use crate::object::kernel::CodeStart;
use crate::support::error::{Result, error};

/// One kernel under the keys of HSA metadata.
#[derive(Debug, Default)]
pub(super) struct Described {
    pub(super) keys: Value,
    pub(super) fields: Vec<(&'static Field, i128)>,
    pub(super) code_size: Option<u64>,
    pub(super) code_start: CodeStart,
}

/// The kernels of an object under the keys of HSA metadata.
#[derive(Debug)]
pub(super) struct Translation {
    document: Document<'static>,
    /// Their keys have moved into `document`.
    kernels: Vec<Described>,
}

impl Translation {
    /// Each kernel must have at least one key.
    pub(super) fn new(mut kernels: Vec<Described>, printf: Vec<String>) -> Self {
        let maps = kernels.iter_mut().map(|kernel| std::mem::take(&mut kernel.keys)).collect();
        let root = Value::map([("amdhsa.kernels", maps), ("amdhsa.printf", printf.into_iter().collect())]);
        Self { document: Document::from_value(&root), kernels }
    }

    pub(super) fn kernels<'a>(
        translation: &'a Result<Self>,
        processor: Option<&'static Processor>,
    ) -> Vec<Result<Kernel<'a>>> {
        let complete = |(kernel, described): (Kernel<'a>, &Described)| {
            let Described { code_size, code_start, .. } = *described;
            Ok(Kernel { fields: described.fields.clone(), code_size, code_start, ..kernel })
        };
        let kernels = translation.as_ref().map_err(Clone::clone).and_then(|translation| {
            Ok(Kernel::all_of(&translation.document, None, processor)?.zip(&translation.kernels))
        });
        kernels.map_or_else(|fault| vec![Err(fault)], |kernels| kernels.map(complete).collect())
    }
}

/// A map of those keys that have a value. An empty list counts as none.
pub(super) fn present<'k>(entries: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
    let has_value = |value: &Value| *value != Value::Nil && *value != Value::Array(Vec::new());
    Value::map(entries.into_iter().filter(|(_, value)| has_value(value)))
}

/// A path of text keys.
pub(super) fn path<const N: usize>(keys: [&str; N]) -> Path {
    keys.into_iter().collect()
}

/// The items of a list under a map's key, if it has one.
pub(super) fn items<'v>(map: &'v Value, key: &str) -> &'v [Value] {
    map.get(key).map_or(&[], Value::items)
}

/// Fails on a common key that is computed from native ones. `sources` pairs such keys with those.
pub(super) fn refuse_derived(path: &Path, sources: &[(&str, &str)]) -> Result<()> {
    match sources.iter().find(|(key, _)| path.steps().first() == Some(&(*key).into())) {
        Some((key, source)) => Err(error!(Unsupported, "{key} is computed from {source}: change it there")),
        None => Ok(()),
    }
}

/// Fails on a new name or target, for a format that cannot take them.
pub(super) fn refuse_labels(draft: &Draft, format: Format) -> Result<()> {
    let what = match (draft.names.is_empty(), &draft.target) {
        (true, None) => return Ok(()),
        (false, _) => "renamed",
        (_, Some(_)) => "retargeted",
    };
    Err(error!(Unsupported, "{format} kernels cannot be {what}: compile them again"))
}

/// The rules on a kernel's facts that all these formats have. `max_lds` is the device's, in bytes.
pub(super) fn check(facts: &[Fact], map: &Value, kernel: &Kernel, max_lds: Option<u64>, findings: &mut Findings) {
    /// The most that any GPU of AMD or Intel runs.
    const MAX_WORKGROUP_SIZE: u64 = 1024;
    for fact in facts {
        let Some(disagreement) = fact.disagreement(map) else { continue };
        report!(findings, COPIES_DISAGREE in kernel, "{disagreement}");
        findings.repaired_by(fact.repair(map));
    }
    let is_too_large = |size: &[u64; 3]| size.iter().copied().fold(1, u64::saturating_mul) > MAX_WORKGROUP_SIZE;
    if let Some(size) = kernel.reqd_workgroup_size().filter(is_too_large) {
        report!(findings, IMPOSSIBLE_SIZE in kernel, "a workgroup of {size:?} has over {MAX_WORKGROUP_SIZE} work-items");
    }
    if let Some((size, most)) = kernel.group_segment_fixed_size().zip(max_lds).filter(|(size, most)| size > most) {
        report!(findings, IMPOSSIBLE_SIZE in kernel, "{size} bytes of local memory, but a workgroup can have {most}");
    }
    let Some(processor) = kernel.processor else { return };
    let counts = [
        ("VGPRs", kernel.vgpr_count(), processor.max_total_vgprs()),
        ("SGPRs", kernel.sgpr_count(), processor.max_total_sgprs().next_multiple_of(8)),
    ];
    for (what, count, most) in counts {
        if let Some(count) = count.filter(|&count| count > most.into()) {
            report!(findings, IMPOSSIBLE_SIZE in kernel, "{count} {what}, but {} has at most {most}", processor.name());
        }
    }
}
