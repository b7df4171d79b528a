//! When code may be given another target id. `docs/processors.md` has the reasons.

use crate::{Error, Feature, Processor, TargetId};

/// Targets that LLVM compiles alike.
const INTERCHANGEABLE: &[&[&str]] = &[
    &["gfx601", "gfx602"],
    &["gfx700", "gfx704"],
    &["gfx703", "gfx705"],
    &["gfx802", "gfx805"],
    &["gfx900", "gfx902", "gfx909", "gfx90c"],
    &["gfx1010", "gfx10-1-generic"],
    &["gfx1011", "gfx1012"],
    &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx10-3-generic"],
    &["gfx1150", "gfx1152"],
    &["gfx1153", "gfx1154"],
    &["gfx1170", "gfx1171", "gfx1172", "gfx11-7-generic"],
    &["gfx1200", "gfx1201", "gfx12-generic"],
    &["gfx1310", "gfx13-generic"],
];

/// Why code is not known to run unchanged under another target id.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RelabelError {
    /// The new id is not valid.
    #[error(transparent)]
    Invalid(#[from] Error),
    /// One of the two processors is not in the table.
    #[error("nothing is known about the instruction set of {0}")]
    Unknown(String),
    /// The processors differ in their instructions, or in the hazards that code must avoid.
    #[error("code for {from} is not known to run on {to}: they differ in instructions or hardware workarounds")]
    Processor {
        /// What the code was built for.
        from: &'static Processor,
        /// What it was to be labelled as.
        to: &'static Processor,
    },
    /// The code was built for one setting of a feature, and the new id allows the other.
    #[error("the code was built for {feature}{sign} only, so the new target id must keep that", sign = .built.sign())]
    Feature {
        /// `xnack` or `sramecc`.
        feature: &'static str,
        /// The setting that the code was built for.
        built: Feature,
    },
}

impl TargetId {
    /// Fails unless code built for this id provably runs unchanged on every device that loads code labelled `to`.
    pub fn check_relabel(&self, to: &Self) -> Result<(), RelabelError> {
        to.validate()?;
        if self.name() != to.name() {
            let known = |id: &Self| id.processor().ok_or_else(|| RelabelError::Unknown(id.name().into()));
            let (from, to) = (known(self)?, known(to)?);
            let alike = |set: &&[&str]| set.contains(&from.name()) && set.contains(&to.name());
            if to.generic() != Some(from) && !INTERCHANGEABLE.iter().any(alike) {
                return Err(RelabelError::Processor { from, to });
            }
        }
        for (feature, built, new) in [("sramecc", self.sramecc(), to.sramecc()), ("xnack", self.xnack(), to.xnack())] {
            if built.is_stated() && built != new {
                return Err(RelabelError::Feature { feature, built });
            }
        }
        Ok(())
    }
}
