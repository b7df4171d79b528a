//! Occupancy is worked out, not read. That of an earlier release's baseline is worked out again, so that a corrected
//! formula does not pass for a change of the kernel.

use hsaco_descriptor::Descriptor;
use hsaco_note::Value;
use hsaco_target::{Generation, Occupancy, Processor, Resources, WorkgroupSize};

use super::Snapshot;
use crate::Launch;

const OCCUPANCY: [&str; 2] = ["occupancy", "occupancy_limit"];

/// Corrects the first of a pair of kernels, if it needs that. Returns whether its occupancy has changed.
pub(super) fn correct(saved: &mut Snapshot, other: &Snapshot, launch: Launch) -> bool {
    let Some(values) = corrected(saved, other, launch) else { return false };
    let has_changed = saved.figures.named(OCCUPANCY[0]).as_ref() != Some(&values[0]);
    for (name, value) in OCCUPANCY.into_iter().zip(&values) {
        saved.figures.replace(name, value);
    }
    has_changed
}

fn corrected(saved: &Snapshot, other: &Snapshot, launch: Launch) -> Option<[Value; 2]> {
    if !saved.is_from_earlier_release || number(saved, "occupancy")? == 0 {
        return None;
    }
    let processor = Processor::from_name(saved.processor()?)?;
    // Since baselines have had `allocated_vgprs`, only the formulas of gfx6 and of RDNA have changed.
    let has_new_formula = processor.generation() == Generation::Gfx6 || processor.supports_wgp_mode();
    if saved.has_figure("allocated_vgprs") && !has_new_formula {
        return None;
    }
    // A baseline has no descriptor. Its kernel is taken to have the other's mode, or else the compiler's default.
    let wgp_mode = other.descriptor().is_none_or(Descriptor::wgp_mode);
    let has_allocation = [saved, other].iter().all(|kernel| number(kernel, "allocated_vgprs").is_some());
    let vgprs = if has_allocation { "allocated_vgprs" } else { "vgpr_count" };
    let work_out = |kernel| -> Option<Occupancy> {
        let mut resources = resources(kernel, launch)?;
        resources.vgprs = number(kernel, vgprs)?;
        resources.wgp_mode = wgp_mode;
        processor.occupancy(&resources)
    };
    let own = work_out(saved)?;
    // Then nothing that was saved tells the two apart, and the other's figure also knows what was not saved.
    if work_out(other) == Some(own) && number(other, "occupancy").is_some_and(|waves| waves > 0) {
        let [waves, limit] = OCCUPANCY.map(|name| other.figures.named(name));
        return Some([waves?, limit.unwrap_or_else(|| own.limit.name().into())]);
    }
    Some([u64::from(own.waves).into(), own.limit.name().into()])
}

fn resources(kernel: &Snapshot, launch: Launch) -> Option<Resources> {
    let dynamic_lds = number(kernel, "dynamic_lds");
    let mut resources = Resources::default();
    resources.sgprs = number(kernel, "sgpr_count")?;
    resources.lds = number(kernel, "group_segment_fixed_size")?.saturating_add(dynamic_lds.unwrap_or(0));
    resources.wavefront_size = number(kernel, "wavefront_size")?;

    let required = match kernel.figures.named("reqd_workgroup_size")? {
        Value::Array(size) => size.iter().filter_map(Value::as_u64).fold(1, u64::saturating_mul).try_into().ok(),
        _ => None,
    };
    let largest = kernel.figures.named("max_flat_workgroup_size")?.as_u64().and_then(|size| size.try_into().ok());
    // Triton launches the largest workgroup.
    let by_triton = largest.filter(|_| dynamic_lds.is_some() && launch.dynamic_lds.is_none());
    let fixed = launch.workgroup_size.map(|given| given.amount).or(required.filter(|&size| size > 0)).or(by_triton);
    match (fixed, largest) {
        (Some(size @ 1..), _) => resources.workgroup_size = WorkgroupSize::Fixed(size),
        (_, Some(size @ 1..)) => resources.workgroup_size = WorkgroupSize::AtMost(size),
        _ => {}
    }
    Some(resources)
}

fn number(kernel: &Snapshot, name: &str) -> Option<u32> {
    kernel.figures.named(name)?.as_u64()?.try_into().ok()
}
