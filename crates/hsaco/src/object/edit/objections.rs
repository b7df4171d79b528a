//! Why an edit should not be made: it contradicts the machine code, or adds an error.

use foldhash::{HashMap, HashSet};
use hsaco_descriptor::fields::{kd, rsrc1, rsrc2, rsrc3};
use hsaco_descriptor::{Descriptor, EntryRegister, Field, FieldId};

use super::changes::{Pair, Versions};
use super::placement::moved_argument;
use crate::object::findings::Finding;
use crate::object::rules::{Rule, Severity};
use crate::support::names;
use crate::{CodeObject, Kernel};

/// The registers that a kernel's instructions use.
pub(crate) trait RegisterUse: Send + Sync + std::panic::RefUnwindSafe {
    fn used_vgprs(&self) -> u32;

    fn used_agprs(&self) -> u32;

    /// Why the kernel may use more than we have seen.
    fn doubt(&self) -> Option<String>;

    /// The least `.vgpr_count`, `.agpr_count` and `.sgpr_count` that the kernel can run with, each with its reason.
    fn needs(&self, descriptor: Option<&Descriptor>, target: Option<&hsaco_target::TargetId>) -> [(u32, String); 3];
}

/// What the instructions of kernels use, by their [`identity`].
pub(super) type Usages = std::collections::BTreeMap<(String, Option<u64>), std::sync::Arc<dyn RegisterUse>>;

/// Two kernels can have one name, but not one descriptor too.
pub(super) fn identity(kernel: &Kernel) -> (String, Option<u64>) {
    (kernel.name().into(), kernel.descriptor.map(|placed| placed.offset))
}

/// `is_registered`: whether host code finds the kernels by their names.
pub(super) fn objections(versions: &Versions, is_registered: bool, usages: &Usages) -> Vec<String> {
    let [old, new] = versions.objects;
    let mut reasons = Vec::new();
    if let (Some(old), Some(new)) = (old.target(), new.target())
        && old != new
        && let Err(reason) = old.check_relabel(new)
    {
        // Under another instruction set every figure reads differently, and saying so would only hide this.
        return vec![reason.to_string()];
    }
    let (backend, keeps_target) = (&old.backend, old.target() == new.target());
    let target = old.target();
    for Pair { old, new, .. } in &versions.kernels {
        let usage = if usages.is_empty() { None } else { usages.get(&identity(old)) };
        let mut of_kernel = contradictions(old, new, usage.map(|usage| &**usage), target);
        of_kernel.extend(backend.contradictions(old, new));
        of_kernel.extend(keeps_target.then(|| relabelled(old, new)).flatten());
        if is_registered && old.name() != new.name() {
            of_kernel.push("the host code registers it by this name, and would no longer find it".into());
        } else if is_registered && old.metadata().is_some() && new.metadata().is_none() {
            of_kernel.push("the host code registers it, and could not launch it without its metadata".into());
        }
        reasons.extend(of_kernel.into_iter().map(|reason| format!("{}: {reason}", names::short(old.name()))));
    }
    reasons.extend(new_errors(old, new).into_iter().map(|finding| {
        let kernel = finding.kernel.map_or(String::new(), |kernel| format!("{}: ", names::short(&kernel)));
        format!("{kernel}{} [{}]", finding.message, finding.rule)
    }));
    reasons
}

fn contradictions(
    old: &Kernel,
    new: &Kernel,
    usage: Option<&dyn RegisterUse>,
    target: Option<&hsaco_target::TargetId>,
) -> Vec<String> {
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
    let doubt = usage.and_then(RegisterUse::doubt).map_or(String::new(), |doubt| format!(" ({doubt})"));
    let needs = usage.filter(|it| it.doubt().is_none()).map(|it| it.needs(new.descriptor().as_ref(), target));
    for (index, (what, figure, allocation)) in resources.into_iter().enumerate() {
        let allocated =
            descriptors.as_ref().and_then(|(old, new)| Some((allocation(old)?.into(), allocation(new)?.into())));
        // A kernel without metadata shows what it allocates, which new metadata may well undercut.
        let stated = old.metadata().and(figure(old)).zip(figure(new));
        let fallen = [stated, allocated].into_iter().flatten().filter(|(old, new)| new < old);
        // The instructions tell the registers, which come first, but not how much memory is used.
        reasons.extend(match needs.as_ref().and_then(|needs| needs.get(index)) {
            Some((need, reason)) => (fallen.map(|(_, new)| new).find(|&new| new < u64::from(*need)))
                .map(|new| format!("the code needs {need} {what} for {reason}, and would get only {new}")),
            None => (fallen.into_iter().next())
                .map(|(old, new)| format!("the code may use {old} {what}{doubt}, and would get only {new}")),
        });
    }
    let lanes = descriptors.as_ref().map(|(old, new)| (old.wavefront_size().into(), new.wavefront_size().into()));
    if let Some((old, new)) = lanes.or(old.wavefront_size().zip(new.wavefront_size())).filter(|(old, new)| old != new) {
        reasons.push(format!("the code is built for waves of {old} lanes, not {new}"));
    }
    match descriptors {
        Some((before, after)) if before != after => {
            reasons.extend(descriptor_contradictions(&before, &after));
            reasons.extend(moved_agprs(old, new, usage));
            reasons.extend(field_contradictions(old, new));
        }
        None if old.fields != new.fields => {
            reasons.extend(register_contradictions(old, new));
            reasons.extend(field_contradictions(old, new));
        }
        _ => {}
    }
    reasons.extend(agprs_without_room(old, new));
    reasons.extend(moved_argument(old, new));
    reasons
}

/// Where the AGPRs start matters to code that has some, and to VGPRs that would lie beyond that place.
fn moved_agprs(old: &Kernel, new: &Kernel, usage: Option<&dyn RegisterUse>) -> Option<String> {
    let (before, after) = (old.descriptor()?.accum_offset()?, new.descriptor()?.accum_offset()?);
    let keeps = |vgprs: Option<u64>| after >= before || vgprs.is_some_and(|count| count <= after.into());
    let suits_code = usage.is_none_or(|it| it.used_agprs() == 0 && keeps(Some(it.used_vgprs().into())));
    // The metadata speaks only for what the instructions have not shown.
    let suits_rest = usage.is_some_and(|it| it.doubt().is_none()) || !old.may_use_agprs() && keeps(new.vgpr_count());
    (before != after && !(suits_code && suits_rest)).then(|| {
        let agprs = old.agpr_count().max(usage.map(|it| it.used_agprs().into())).unwrap_or(0);
        let least = agprs.saturating_add(before.into());
        format!(
            "the code is built for {before} VGPRs before its AGPRs, not {after}: \
             keep .amdhsa_accum_offset={before}, and a .vgpr_count of at least {least}"
        )
    })
}

/// More AGPRs need more of the register file, which an edit that also names the VGPRs may not have given them.
fn agprs_without_room(old: &Kernel, new: &Kernel) -> Option<String> {
    let agprs = u32::try_from(new.agpr_count().filter(|&count| count > old.agpr_count().unwrap_or(0))?).ok()?;
    let descriptor = new.descriptor()?;
    let needed = descriptor.processor()?.total_vgprs(descriptor.accum_offset().unwrap_or(0), agprs);
    let allocated = descriptor.vgprs().filter(|&allocated| allocated < needed)?;
    Some(format!("{agprs} AGPRs need a .vgpr_count of {needed}, and it would get only {allocated}"))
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
    if old.entry_offset() != new.entry_offset() {
        reasons.push("the kernel would start at another instruction".into());
    }
    let loses = |key| old.get(key) > new.get(key);
    if loses(&rsrc2::ENABLE_PRIVATE_SEGMENT) || old.uses_dynamic_stack() && !new.uses_dynamic_stack() {
        reasons.push("the code may use its stack, which would no longer be set up".into());
    }
    reasons
}

fn built_for(field: &Field, old: i128, new: i128) -> String {
    format!("the code is built for {} = {old}, not {new}", field.key())
}

/// The fields that count the same in a descriptor and in bare RSRC registers.
fn field_contradictions(old: &Kernel, new: &Kernel) -> Vec<String> {
    let reason = |(field, old, new): (&Field, i128, Option<i128>)| {
        let new = new?;
        match field.id() {
            rsrc1::WGP_MODE | rsrc3::TG_SPLIT if new > old => {
                Some("the code synchronises as if a workgroup stayed on one compute unit".into())
            }
            rsrc3::SHARED_VGPR_COUNT if new < old => {
                Some("the code may use its shared VGPRs, and would get fewer".into())
            }
            rsrc3::NAMED_BAR_CNT
            | kd::GDS_SEGMENT_BYTE_SIZE
            | kd::WORKGROUP_FBARRIER_COUNT
            | kd::ENABLE_ORDERED_APPEND_GDS => (new < old).then(|| built_for(field, old, new)),
            rsrc2::ENABLE_DYNAMIC_VGPR
            | rsrc3::ENABLE_DYNAMIC_VGPR
            | kd::PRIVATE_ELEMENT_SIZE
            | kd::IS_PTR64
            | kd::WAVEFRONT_SIZE => Some(built_for(field, old, new)),
            // The rest is compared by what it means, as register counts are, or is no part of the code.
            _ => None,
        }
    };
    old.changed_fields(new).into_iter().filter_map(reason).collect()
}

/// For formats that have RSRC registers but no descriptor.
fn register_contradictions(old: &Kernel, new: &Kernel) -> Vec<String> {
    /// Any change to these moves a value to another SGPR.
    const FIXED: [FieldId; 5] = [
        rsrc2::USER_SGPR_COUNT,
        rsrc2::ENABLE_SGPR_WORKGROUP_ID_X,
        rsrc2::ENABLE_SGPR_WORKGROUP_ID_Y,
        rsrc2::ENABLE_SGPR_WORKGROUP_ID_Z,
        rsrc2::ENABLE_SGPR_WORKGROUP_INFO,
    ];
    /// These may rise, but not fall.
    const ALLOCATING: [FieldId; 5] = [
        rsrc1::GRANULATED_WORKITEM_VGPR_COUNT,
        rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT,
        rsrc2::GRANULATED_LDS_SIZE,
        rsrc2::ENABLE_VGPR_WORKITEM_ID,
        rsrc2::ENABLE_PRIVATE_SEGMENT,
    ];
    let is_fixed = |field: &Field| FIXED.contains(&field.id());
    let allocates = |field: &Field| ALLOCATING.contains(&field.id());
    let reason = |(field, old, new): (&Field, i128, Option<i128>)| match new {
        Some(new) => (is_fixed(field) || allocates(field) && new < old).then(|| built_for(field, old, new)),
        None => (is_fixed(field) || allocates(field)).then(|| format!("{} would no longer be set", field.key())),
    };
    old.changed_fields(new).into_iter().filter_map(reason).collect()
}

/// An `amd_kernel_code_t` repeats the target, and must not name another than its object.
fn relabelled(old: &Kernel, new: &Kernel) -> Option<String> {
    if old.descriptor?.bytes == new.descriptor?.bytes {
        return None;
    }
    let is_label = |(field, old, new): &(&Field, i128, Option<i128>)| match field.id() {
        kd::AMD_MACHINE_KIND
        | kd::AMD_MACHINE_VERSION_MAJOR
        | kd::AMD_MACHINE_VERSION_MINOR
        | kd::AMD_MACHINE_VERSION_STEPPING => true,
        kd::IS_XNACK_ENABLED => Some(*old) < *new,
        _ => false,
    };
    let (field, ..) = old.changed_fields(new).into_iter().find(is_label)?;
    Some(format!("{} is a copy of the target: `hsaco retarget` changes them all", field.key()))
}

/// The errors of rules that fire more often than before. An old error may stay, also under a kernel's new name.
fn new_errors(old: &CodeObject, new: &CodeObject) -> Vec<Finding> {
    // By the rule, since a fault that only some releases mind is a mere warning, and no edit should add it either.
    let is_error = |finding: &Finding| Rule::from_name(finding.rule).is_some_and(|it| it.severity() == Severity::Error);
    let errors = |object| crate::object::check::object(object).into_iter().filter(is_error);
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
