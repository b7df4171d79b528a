//! What a kernel's instructions use, with those of the functions that it calls.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use hsaco_descriptor::{Descriptor, RegisterFile};
use hsaco_target::TargetId;

use super::calls::CallGraph;
use super::entry::EntryUses;
use super::instruction::Bank;
use super::reader::{Code, Reader};
use super::scratch::ScratchRoute;
use super::summary::{Occurrences, ScratchCounts, Summary, Totals, Witness};
use super::vector_set::Live;
use crate::object::edit::RegisterUse;
use crate::support::error::error;
use crate::support::limits::MAX_CODE_EXPANSION;
use crate::{Kernel, Result};

/// The work beyond counting instructions and registers. Each takes longer than that counting.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Analyses {
    /// What a kernel does with its registers at entry, which [`check`](super::check) needs.
    pub(crate) entry: bool,
    pub(crate) loops_and_live: bool,
}

impl Analyses {
    pub(crate) const FOR_ALL_FIELDS: Self = Self { entry: false, loops_and_live: true };
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Usage {
    pub(super) totals: Totals,
    /// `None` where buffer instructions reach scratch, and we cannot tell which.
    pub(super) scratch: Option<Occurrences>,
    /// The instruction after which control runs into what is not the kernel's code.
    pub(super) overrun: Option<Witness>,
    pub(super) undecoded_bytes: Vec<u8>,
    pub(super) entry: EntryUses,
    /// The scratch instructions that a loop leads to. `None` unless loops were looked for, as is the next.
    in_loops: Option<ScratchCounts>,
    peak_live: Option<Live>,
    /// Whether `flat_` instructions may reach scratch.
    has_private_pointers: bool,
}

/// For each kernel, unless its first instruction cannot be found.
pub(crate) fn usages(code: &Code, kernels: &[Kernel], analyses: Analyses) -> Result<Vec<Option<Arc<Usage>>>> {
    let reader = Reader::new(code)?;
    let image = &reader.image;
    let explored = reader.explore(kernels, |function| Summary::of(image, function, analyses))?;
    let has_code = |address| explored.get(address).is_some_and(|it: &Summary| it.totals.instructions > 0);
    let mut by_entry = HashMap::default();
    let mut allowance = code.object.bytes().len().saturating_mul(MAX_CODE_EXPANSION);
    let mut usages = Vec::with_capacity(kernels.len());
    for kernel in kernels {
        let Some(entry) = reader.entry(kernel) else {
            usages.push((kernel.code_size == Some(0)).then(|| Arc::new(Usage::of(&[], has_code).for_kernel(kernel))));
            continue;
        };
        let usage = match by_entry.entry(entry) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let reached = explored.reached_from([entry]);
                let steps = reached.iter().map(|&address| 1 + explored.link_count(address)).sum();
                allowance = allowance.checked_sub(steps).ok_or_else(|| {
                    error!(
                        Limit,
                        "its kernels together reach more than {MAX_CODE_EXPANSION} functions for each of its bytes"
                    )
                })?;
                let summaries: Vec<_> = reached.into_iter().filter_map(|it| Some((it, explored.get(it)?))).collect();
                place.insert(Usage::of(&summaries, has_code))
            }
        };
        usages.push(Some(Arc::new(usage.clone().for_kernel(kernel))));
    }
    Ok(usages)
}

impl Usage {
    /// What all kernels that start at one address have in common. The summary of that address comes first.
    fn of(summaries: &[(u64, &Summary)], has_code: impl Fn(u64) -> bool) -> Self {
        let mut usage = Self::default();
        for (_, summary) in summaries {
            usage.totals.add(&summary.totals);
            let overrun = summary.overrun.iter().find(|(_, next)| !next.is_some_and(&has_code));
            usage.overrun = usage.overrun.or_else(|| overrun.map(|(witness, _)| witness.clone()));
            if usage.undecoded_bytes.is_empty() {
                usage.undecoded_bytes.clone_from(&summary.undecoded_bytes);
            }
        }
        usage.entry = summaries.first().map(|(_, own)| own.entry.clone()).unwrap_or_default();
        let outlines = summaries.iter().map(|(address, summary)| Some((*address, summary.outline.as_deref()?)));
        if let Some(outlines) = outlines.collect::<Option<Vec<_>>>() {
            let calls = CallGraph::new(outlines);
            let mut in_loops = ScratchCounts::default();
            for ((_, summary), is_repeated) in summaries.iter().zip(calls.repeated()) {
                let Summary { totals, in_loops: own, .. } = summary;
                in_loops.flat += if is_repeated { totals.scratch.count } else { own.flat };
                in_loops.generic += if is_repeated { totals.generic } else { own.generic };
                in_loops.buffer += if is_repeated { totals.scratch_buffer.count } else { own.buffer };
            }
            usage.in_loops = Some(in_loops);
            usage.peak_live = Some(calls.peak());
        }
        usage
    }

    /// Adds what depends on the kernel's descriptor.
    fn for_kernel(mut self, kernel: &Kernel) -> Self {
        let has_scratch = kernel.private_segment_fixed_size() != Some(0) || kernel.uses_dynamic_stack() == Some(true);
        // Before gfx9 the base comes from memory, and setting up FLAT_SCRATCH is the only sign.
        let loads_base = self.totals.uses_flat_scratch && kernel.processor.is_some_and(|it| it.version().0 < 9);
        self.has_private_pointers = has_scratch && (self.totals.reads_private_base || loads_base);
        let mut scratch = self.totals.scratch.clone();
        match ScratchRoute::of(kernel) {
            ScratchRoute::Flat => self.in_loops = self.in_loops.map(|counts| ScratchCounts { buffer: 0, ..counts }),
            ScratchRoute::Buffer => scratch.add(&self.totals.scratch_buffer),
            ScratchRoute::Hidden => return Self { in_loops: None, ..self },
        }
        Self { scratch: Some(scratch), ..self }
    }

    pub(crate) fn loop_scratch_count(&self) -> Option<u64> {
        self.in_loops.map(|counts| counts.flat + counts.buffer)
    }

    /// Whether loops may reach scratch by instructions that have not been counted.
    pub(crate) fn misses_loop_scratch(&self) -> bool {
        self.misses_instructions() || self.has_private_pointers && self.in_loops.is_some_and(|it| it.generic > 0)
    }

    pub(crate) fn peak_live_vgprs(&self) -> Option<u32> {
        self.peak_live.map(|live| live.vgprs)
    }

    pub(crate) fn peak_live_agprs(&self) -> Option<u32> {
        self.peak_live.map(|live| live.agprs)
    }

    pub(crate) fn used_sgprs(&self) -> u32 {
        self.totals.named.count(Bank::Scalar)
    }

    pub(crate) fn instruction_count(&self) -> u64 {
        self.totals.instructions
    }

    pub(crate) fn matrix_count(&self) -> u64 {
        self.totals.matrix
    }

    pub(crate) fn scratch_count(&self) -> Option<u64> {
        self.scratch.as_ref().map(|scratch| scratch.count)
    }

    pub(crate) fn lds_count(&self) -> u64 {
        self.totals.lds.count
    }

    pub(crate) fn undecoded_count(&self) -> u64 {
        self.totals.undecoded.count
    }

    pub(crate) fn is_lower_bound(&self) -> bool {
        self.doubt().is_some()
    }

    /// Whether instructions may run that have not been counted.
    pub(crate) fn misses_instructions(&self) -> bool {
        self.totals.undecoded.first.is_some() || self.totals.lost.first.is_some()
    }
}

impl RegisterUse for Usage {
    fn used_vgprs(&self) -> u32 {
        self.totals.named.count(Bank::Vector)
    }

    fn used_agprs(&self) -> u32 {
        self.totals.named.count(Bank::Accumulation)
    }

    fn lanes(&self) -> Option<u32> {
        match (&self.totals.masks_of_32.first, &self.totals.masks_of_64.first) {
            (Some(_), None) => Some(32),
            (None, Some(_)) => Some(64),
            (Some(_), Some(_)) | (None, None) => None,
        }
    }

    fn doubt(&self) -> Option<String> {
        let Totals { undecoded, lost, indexing, unknown_vgprs, .. } = &self.totals;
        let doubts = [
            (undecoded, "cannot be decoded"),
            (lost, "leads to code that cannot be found"),
            (indexing, "indexes registers at run time"),
            (unknown_vgprs, "runs in a mode for VGPRs beyond v255 that cannot be followed"),
        ];
        doubts.into_iter().find_map(|(tally, reason)| Some(format!("{} {reason}", tally.first.as_ref()?)))
    }

    fn needs(&self, descriptor: Option<&Descriptor>, target: Option<&TargetId>) -> [(u32, String); 3] {
        let named = |bank: Bank| match self.totals.named.get(bank) {
            Some((count, witness)) => (*count, witness.to_string()),
            None => (0, "its start".into()),
        };
        let [mut vgprs, agprs, mut sgprs] = Bank::ALL.map(named);
        // The hardware fills these, whether or not the code looks at them.
        for entry in descriptor.into_iter().flat_map(|descriptor| descriptor.entry_registers([])) {
            let need = match entry.register.file {
                RegisterFile::Vector => &mut vgprs,
                RegisterFile::Scalar => &mut sgprs,
                _ => continue,
            };
            if entry.register.last >= need.0 {
                *need = (entry.register.last + 1, format!("{} in {}", entry.name, entry.register));
            }
        }
        let first_agpr = descriptor.and_then(Descriptor::accum_offset).unwrap_or(0);
        if agprs.0 > 0 && first_agpr + agprs.0 > vgprs.0 {
            vgprs = (first_agpr + agprs.0, agprs.1.clone());
        }
        if let Some((target, processor)) = target.and_then(|target| Some((target, target.processor()?))) {
            let Totals { uses_vcc, uses_flat_scratch, .. } = self.totals;
            let special = hsaco_descriptor::special_sgprs(processor, uses_vcc, uses_flat_scratch, target.xnack());
            if special > 0 {
                sgprs = (sgprs.0 + special, format!("{}, and {special} special ones such as VCC", sgprs.1));
            }
        }
        [vgprs, agprs, sgprs]
    }
}
