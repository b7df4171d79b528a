//! The repairs that a kernel's instructions show to be right.

use foldhash::HashMap;
use hsaco_descriptor::Descriptor;

use super::Usage;
use super::check::Decoded;
use super::instruction::Bank;
use crate::Kernel;
use crate::object::edit::RegisterUse;
use crate::object::findings::Finding;
use crate::object::repair::Repair;

const WAVE_SIZE: &str = ".wavefront_size";

/// The counts that give the code all its registers of one kind.
pub(super) fn more_registers(kernel: &Kernel, descriptor: &Descriptor, usage: &Usage, bank: Bank) -> Option<Repair> {
    let processor = kernel.processor.filter(|_| usage.doubt().is_none() && kernel.metadata().is_some())?;
    // Which special SGPRs come on top depends on `xnack`. An id that leaves it open counts them all.
    let [(vgprs, _), (agprs, _), (sgprs, _)] = usage.needs(Some(descriptor), processor.name().parse().ok().as_ref());
    let at_least = |key, need: u32, stated: Option<u64>| (key, stated.unwrap_or(0).max(need.into()).into());
    let more_vgprs = at_least(".vgpr_count", vgprs, kernel.vgpr_count());
    // Where the two kinds meet, only the source can say which of them is in the wrong place.
    let overlaps_agprs = agprs > 0 && descriptor.accum_offset().is_some_and(|first| usage.used_vgprs() > first);
    let has_vgprs = vgprs <= processor.max_total_vgprs() && !overlaps_agprs;
    match bank {
        Bank::Vector => has_vgprs.then(|| vec![more_vgprs]),
        Bank::Accumulation => has_vgprs.then(|| vec![at_least(".agpr_count", agprs, kernel.agpr_count()), more_vgprs]),
        Bank::Scalar => {
            (sgprs <= processor.max_total_sgprs()).then(|| vec![at_least(".sgpr_count", sgprs, kernel.sgpr_count())])
        }
    }
    .map(Repair::Set)
}

pub(super) fn wave_size(usage: &Usage) -> Option<Repair> {
    usage.lanes().map(|lanes| Repair::set(WAVE_SIZE, lanes))
}

/// Where the metadata and the descriptor disagree on the wave size, the instructions decide.
pub(crate) fn settle_wave_sizes(kernels: &[Decoded], findings: &mut [Finding]) {
    let is_open = |finding: &&mut Finding| finding.choices.as_ref().is_some_and(|both| both[0].starts_with(WAVE_SIZE));
    let usages: HashMap<_, _> = kernels.iter().filter_map(|it| Some((it.kernel.name(), it.usage?))).collect();
    for finding in findings.iter_mut().filter(is_open) {
        finding.repair = finding.kernel.as_deref().and_then(|name| wave_size(usages.get(name)?));
        finding.choices.take_if(|_| finding.repair.is_some());
    }
}
