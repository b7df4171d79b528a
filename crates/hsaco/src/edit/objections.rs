//! Why an edit should not be made: it contradicts the machine code, or adds an error.

use foldhash::{HashMap, HashSet};
use hsaco_descriptor::{Descriptor, EntryRegister};

use super::changes::Versions;
use crate::check::{self, Finding, Severity};
use crate::{CodeObject, Kernel};

/// `is_registered`: whether host code finds the kernels by their names.
pub(super) fn objections(versions: &Versions, is_registered: bool) -> Vec<String> {
    let [old, new] = versions.objects;
    let mut reasons = Vec::new();
    if let (Some(old), Some(new)) = (old.target(), new.target())
        && old != new
        && let Err(reason) = old.check_relabel(new)
    {
        // Under another instruction set every figure reads differently, and saying so would only hide this.
        return vec![reason.to_string()];
    }
    for (_, old, new) in &versions.kernels {
        let mut of_kernel = contradictions(old, new);
        if is_registered && old.name() != new.name() {
            of_kernel.push("the host code registers it by this name, and would no longer find it".into());
        }
        reasons.extend(of_kernel.into_iter().map(|reason| format!("{}: {reason}", old.name())));
    }
    reasons.extend(new_errors(old, new).into_iter().map(|finding| {
        let kernel = finding.kernel.map_or(String::new(), |kernel| format!("{kernel}: "));
        format!("{kernel}{} [{}]", finding.message, finding.rule)
    }));
    reasons
}

fn contradictions(old: &Kernel, new: &Kernel) -> Vec<String> {
    type Figure = fn(&Kernel) -> Option<u64>;
    type Allocation = fn(&Descriptor) -> Option<u32>;
    let resources: [(&str, Figure, Allocation); 5] = [
        ("VGPRs", |kernel| kernel.vgpr_count(), Descriptor::vgprs),
        ("AGPRs", |kernel| kernel.agpr_count(), |_| None),
        ("SGPRs", |kernel| kernel.sgpr_count(), Descriptor::sgprs),
        ("bytes of LDS", |kernel| kernel.group_segment_fixed_size(), |it| Some(it.group_segment_size())),
        ("bytes of scratch", |kernel| kernel.private_segment_fixed_size(), |it| Some(it.private_segment_size())),
    ];
    let descriptors = old.descriptor().zip(new.descriptor());
    let mut reasons = Vec::new();
    for (what, figure, allocation) in resources {
        let allocated =
            descriptors.as_ref().and_then(|(old, new)| Some((allocation(old)?.into(), allocation(new)?.into())));
        let mut copies = [figure(old).zip(figure(new)), allocated].into_iter().flatten();
        if let Some((old, new)) = copies.find(|(old, new)| new < old) {
            reasons.push(format!("the code may use {old} {what}, and would get only {new}"));
        }
    }
    let lanes = descriptors.as_ref().map(|(old, new)| (old.wavefront_size().into(), new.wavefront_size().into()));
    if let Some((old, new)) = lanes.or(old.wavefront_size().zip(new.wavefront_size())).filter(|(old, new)| old != new) {
        reasons.push(format!("the code is built for waves of {old} lanes, not {new}"));
    }
    match descriptors {
        Some((before, after)) if before != after => reasons.extend(descriptor_contradictions(&before, &after)),
        None => reasons.extend(register_contradictions(old, new)),
        _ => {}
    }
    reasons.extend(shifted_argument(old, new));
    reasons
}

fn descriptor_contradictions(old: &Descriptor, new: &Descriptor) -> Vec<String> {
    let mut reasons = Vec::new();
    let after = new.entry_registers([]);
    if let Some(EntryRegister { name, register, .. }) = old.entry_registers([]).iter().find(|it| !after.contains(it)) {
        let moved = after.iter().find(|other| other.name == *name);
        let fate = moved.map_or("would not be set".into(), |moved| format!("would move to {}", moved.register));
        reasons.push(format!("the code expects {name} in {register}, and it {fate}"));
    } else if old.kernarg_preload() != new.kernarg_preload() {
        reasons.push("the code is built for other preloaded arguments".into());
    }
    if let Some((old, new)) = old.accum_offset().zip(new.accum_offset()).filter(|(old, new)| old != new) {
        reasons.push(format!("the code is built for {old} VGPRs before its AGPRs, not {new}"));
    }
    if old.entry_offset() != new.entry_offset() {
        reasons.push("the kernel would start at another instruction".into());
    }
    let loses = |key| old.get(key) > new.get(key);
    if loses("rsrc2.enable_private_segment") || old.uses_dynamic_stack() && !new.uses_dynamic_stack() {
        reasons.push("the code may use its stack, which would no longer be set up".into());
    }
    if loses("rsrc3.shared_vgpr_count") {
        reasons.push("the code may use its shared VGPRs, and would get fewer".into());
    }
    if !old.wgp_mode() && new.wgp_mode() || old.get("rsrc3.tg_split") < new.get("rsrc3.tg_split") {
        reasons.push("the code synchronises as if a workgroup stayed on one compute unit".into());
    }
    reasons
}

/// For formats that have RSRC registers but no descriptor.
fn register_contradictions(old: &Kernel, new: &Kernel) -> Vec<String> {
    let contradicts = |(&(field, old), &(_, new)): (&(&hsaco_descriptor::Field, i128), &(_, i128))| {
        let name = field.name();
        let places_registers = name.starts_with("enable_sgpr") || name == "user_sgpr_count";
        let allocates =
            name.starts_with("granulated") || matches!(name, "enable_vgpr_workitem_id" | "enable_private_segment");
        (places_registers && old != new || allocates && new < old)
            .then(|| format!("the code is built for {} = {old}, not {new}", field.key()))
    };
    old.fields.iter().zip(&new.fields).filter_map(contradicts).collect()
}

/// In v2 an argument's place follows from those before it, so adding or removing one can move the rest.
fn shifted_argument(old: &Kernel, new: &Kernel) -> Option<String> {
    let (before, after): (Vec<_>, Vec<_>) = (old.args().collect(), new.args().collect());
    let identity =
        |it: &hsaco_note::Argument| (it.name().map(String::from), it.value_kind().map(String::from), it.size());
    let (last, now) = before.last().zip(after.last()).filter(|_| before.len() != after.len())?;
    let (from, to) = (last.offset()?, now.offset()?);
    let keeps_its_place = after.iter().any(|it| it.offset() == Some(from) && identity(it) == identity(last));
    let is_its_neighbour = before.iter().any(|it| it.offset() == Some(to) && identity(it) == identity(now));
    (last.align().is_some() && identity(last) == identity(now) && !keeps_its_place && !is_its_neighbour)
        .then(|| format!("the code reads its last argument at offset {from}, and it would move to {to}"))
}

/// The errors of rules that fire more often than before. An old error may stay, also under a kernel's new name.
fn new_errors(old: &CodeObject, new: &CodeObject) -> Vec<Finding> {
    let errors = |object| check::object(object).into_iter().filter(|finding| finding.severity == Severity::Error);
    let mut after: Vec<_> = errors(new).collect();
    if after.is_empty() {
        return after;
    }
    let before: Vec<_> = errors(old).collect();
    let mut growth = HashMap::<_, isize>::default();
    after.iter().for_each(|finding| *growth.entry(finding.rule).or_default() += 1);
    before.iter().for_each(|finding| *growth.entry(finding.rule).or_default() -= 1);
    let before: HashSet<_> = before.iter().collect();
    after.retain(|finding| growth[finding.rule] > 0 && !before.contains(finding));
    after
}
