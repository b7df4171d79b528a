//! What the instructions and the register counts of a kernel show about its registers.

use hsaco_descriptor::Descriptor;
use hsaco_descriptor::fields::{kd, rsrc1};

use super::Review;
use crate::Kernel;
use crate::object::alteration::Alteration;

/// The registers that a kernel's instructions use.
pub(crate) trait RegisterUse: Send + Sync + std::panic::RefUnwindSafe {
    fn used_vgprs(&self) -> u32;

    fn used_agprs(&self) -> u32;

    /// The size of the waves that the instructions are written for, if they show it.
    fn lanes(&self) -> Option<u32>;

    /// Why the kernel may use more than we have seen.
    fn doubt(&self) -> Option<String>;

    /// The least `.vgpr_count`, `.agpr_count` and `.sgpr_count` that the kernel can run with, each with its reason.
    fn needs(&self, descriptor: Option<&Descriptor>, target: Option<&hsaco_target::TargetId>) -> [(u32, String); 3];
}

/// What the instructions of kernels use, by their [`identity`].
pub(in crate::object::edit) type Usages =
    std::collections::BTreeMap<(String, Option<u64>), std::sync::Arc<dyn RegisterUse>>;

/// Two kernels can have one name, but not one descriptor too.
pub(in crate::object::edit) fn identity(kernel: &Kernel) -> (String, Option<u64>) {
    (kernel.name().into(), kernel.descriptor.map(|placed| placed.offset))
}

/// The kinds of register, in the order of [`RegisterUse::needs`].
#[derive(Clone, Copy)]
enum Bank {
    Vector,
    Accumulation,
    Scalar,
}

impl Bank {
    fn plural(self) -> &'static str {
        match self {
            Self::Vector => "VGPRs",
            Self::Accumulation => "AGPRs",
            Self::Scalar => "SGPRs",
        }
    }
}

impl Review<'_, '_> {
    /// The objection to a changed value. A count of registers may fall as far as the instructions allow.
    pub(super) fn of_registers(&self, alteration: &Alteration) -> Option<String> {
        let objection = alteration.objection()?;
        if self.takes_wave_size_of_code(alteration) {
            return None;
        }
        let Some((usage, (bank, count))) = self.usage.zip(self.new_count(alteration)) else {
            return Some(objection);
        };
        if let Some(doubt) = usage.doubt() {
            return Some(format!("{objection} ({doubt})"));
        }
        let needs = usage.needs(self.new.descriptor().as_ref(), self.object.target());
        let (need, reason) = &needs[bank as usize];
        let registers = bank.plural();
        (count < u64::from(*need))
            .then(|| format!("the code needs {need} {registers} for {reason}, and would get only {count}"))
    }

    /// Whether this is the wave size, and becomes the one that the instructions are written for.
    fn takes_wave_size_of_code(&self, alteration: &Alteration) -> bool {
        let Some(lanes) = self.usage.and_then(RegisterUse::lanes) else { return false };
        let names = [".wavefront_size", kd::ENABLE_WAVEFRONT_SIZE32.key(), kd::WAVEFRONT_SIZE.key()];
        names.contains(&alteration.path.to_string().as_str())
            && self.new.wavefront_size() == Some(lanes.into())
            && self.new.descriptor().is_some_and(|it| it.wavefront_size() == lanes)
    }

    /// The registers that a key or a field counts, and how many it now stands for.
    fn new_count(&self, alteration: &Alteration) -> Option<(Bank, u64)> {
        let stated = alteration.new.as_ref()?.as_u64()?;
        let key = alteration.path.to_string();
        let counts = [
            (".vgpr_count", Bank::Vector),
            (".agpr_count", Bank::Accumulation),
            (".sgpr_count", Bank::Scalar),
            (kd::WORKITEM_VGPR_COUNT.key(), Bank::Vector),
            (kd::WAVEFRONT_SGPR_COUNT.key(), Bank::Scalar),
        ];
        if let Some(&(_, bank)) = counts.iter().find(|(name, _)| *name == key) {
            return Some((bank, stated));
        }
        let descriptor = self.new.descriptor()?;
        if key == rsrc1::GRANULATED_WORKITEM_VGPR_COUNT.key() {
            return Some((Bank::Vector, descriptor.vgprs()?.into()));
        }
        if key == rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT.key() {
            return Some((Bank::Scalar, descriptor.sgprs()?.into()));
        }
        None
    }

    /// Where the AGPRs start matters only to code that has some, and to VGPRs that would lie beyond that place.
    pub(super) fn moved_agprs(&self, before: u32, after: u32) -> Option<String> {
        let keeps = |vgprs: Option<u64>| after >= before || vgprs.is_some_and(|count| count <= after.into());
        let suits_code = self.usage.is_none_or(|it| it.used_agprs() == 0 && keeps(Some(it.used_vgprs().into())));
        // The metadata speaks only for what the instructions have not shown.
        let is_all_seen = self.usage.is_some_and(|it| it.doubt().is_none());
        let suits_rest = is_all_seen || !self.old.may_use_agprs() && keeps(self.new.vgpr_count());
        if suits_code && suits_rest {
            return None;
        }
        let agprs = self.old.agpr_count().max(self.usage.map(|it| it.used_agprs().into())).unwrap_or(0);
        let least = agprs.saturating_add(before.into());
        Some(format!(
            "the code is built for {before} VGPRs before its AGPRs, not {after}: \
             keep .amdhsa_accum_offset={before}, and a .vgpr_count of at least {least}"
        ))
    }

    /// More AGPRs need more of the register file, which an edit that also names the VGPRs may not have given them.
    pub(super) fn agprs_without_room(&self) -> Option<String> {
        let agprs = self.new.agpr_count().filter(|&count| count > self.old.agpr_count().unwrap_or(0))?;
        let agprs = u32::try_from(agprs).ok()?;
        let descriptor = self.new.descriptor()?;
        let needed = descriptor.processor()?.total_vgprs(descriptor.accum_offset().unwrap_or(0), agprs);
        let allocated = descriptor.vgprs().filter(|&allocated| allocated < needed)?;
        Some(format!("{agprs} AGPRs need a .vgpr_count of {needed}, and it would get only {allocated}"))
    }
}
