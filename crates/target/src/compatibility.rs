//! Which code runs where.

use crate::{Feature, Processor, TargetId};

/// Why the runtime does not load code on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Mismatch {
    /// The code is for neither the device's processor nor its generic target.
    #[error("the code is for another processor")]
    Processor,
    /// The code needs the other `xnack` setting.
    #[error("the code needs xnack{} and the device differs", .needed.sign())]
    Xnack {
        /// The code's setting.
        needed: Feature,
    },
    /// The code needs the other `sramecc` setting.
    #[error("the code needs sramecc{} and the device differs", .needed.sign())]
    Sramecc {
        /// The code's setting.
        needed: Feature,
    },
}

impl TargetId {
    /// Whether HIP loads code with this id on `device`. A feature that either id leaves open matches anything.
    pub fn runs_on(&self, device: &Self) -> Result<(), Mismatch> {
        let conflict = |code: Feature, device: Feature| code.is_stated() && device != Feature::Any && code != device;
        if self.name() != device.name() && !self.serves(device) {
            Err(Mismatch::Processor)
        } else if conflict(self.xnack(), device.xnack()) {
            Err(Mismatch::Xnack { needed: self.xnack() })
        } else if conflict(self.sramecc(), device.sramecc()) {
            Err(Mismatch::Sramecc { needed: self.sramecc() })
        } else {
            Ok(())
        }
    }

    /// Whether this is the generic target of `member`, or among Intel's GPUs its family.
    fn serves(&self, member: &Self) -> bool {
        if member.processor().is_none() {
            return member.intel_product().and_then(Self::from_intel_product).is_some_and(|family| family == *self);
        }
        member.processor().and_then(Processor::generic).is_some_and(|generic| generic.name() == self.name())
    }
}
