//! Choosing the code that is to serve another GPU.

use crate::table::*;
use crate::{Feature, Processor, TargetId};

/// What the table knows to set processors of one generation apart, as said of the one that has it.
const DIFFERENCES: [(u16, &str); 8] = [
    (LARGE_VGPR_FILE, "has a VGPR file half as large again, so that kernels are built for other register limits"),
    (USER_SGPR_INIT_BUG, "has a bug for which its kernels must initialise 16 SGPRs"),
    (SGPR_INIT_BUG, "has a bug for which its kernels must allocate 96 SGPRs"),
    (AGPRS, "has accumulation registers"),
    (ARCHITECTED_SCRATCH, "sets up scratch in hardware"),
    (LARGE_LDS, "has 160 KiB of LDS"),
    (NO_IEEE_MODE, "has no IEEE mode"),
    (SRAMECC, "has the sramecc feature"),
];

impl TargetId {
    /// The id that code with this one would get for `gpu`. It keeps the features that `gpu` has and leaves open.
    #[doc(hidden)]
    pub fn fitted_to(&self, gpu: &Self) -> Self {
        let pick = |asked: Feature, built: Feature| if asked == Feature::Any { built } else { asked };
        gpu.clone().with_xnack(pick(gpu.xnack(), self.xnack())).with_sramecc(pick(gpu.sramecc(), self.sramecc()))
    }
}

impl Processor {
    /// Orders processors by how much they are like this one. `None` for one of another generation.
    #[doc(hidden)]
    pub fn distance_to(&self, other: &Self) -> Option<impl Ord + use<>> {
        let ((_, minor, stepping), (_, other_minor, other_stepping)) = (self.version(), other.version());
        let traits = DIFFERENCES.iter().filter(|(bit, _)| self.has(*bit) != other.has(*bit)).count();
        let distance = (minor.abs_diff(other_minor), traits, stepping.abs_diff(other_stepping));
        (self.generation() == other.generation()).then_some(distance)
    }

    /// What sets two processors of one generation apart, in clauses. There is always one.
    #[doc(hidden)]
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let ((major, minor, _), (_, other_minor, _)) = (self.version(), other.version());
        let mut clauses = Vec::from_iter((minor != other_minor).then(|| {
            format!(
                "the instruction sets gfx{major}.{minor} and gfx{major}.{other_minor} differ, and so do their hazards"
            )
        }));
        for (bit, words) in DIFFERENCES.into_iter().filter(|(bit, _)| self.has(*bit) != other.has(*bit)) {
            clauses.push(format!("only {} {words}", if self.has(bit) { self.name() } else { other.name() }));
        }
        if clauses.is_empty() {
            clauses.push("they differ in instructions or in the hardware bugs that the compiler works around".into());
        }
        clauses
    }
}
