use crate::TargetId;

/// Why a target id cannot be read or encoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text names no processor, known or unknown.
    #[error("{0:?} is not a processor: expected a name such as gfx90a")]
    Processor(String),
    /// A feature is misspelt, lacks its sign, or is given twice.
    #[error("{0:?} has a bad feature: expected at most one each of :xnack+ or :xnack-, and :sramecc+ or :sramecc-")]
    Features(String),
    /// The id sets a feature that its processor lacks.
    #[error("{processor} has no {feature} setting")]
    UnsupportedFeature {
        /// The processor's name.
        processor: &'static str,
        /// `xnack` or `sramecc`.
        feature: &'static str,
    },
    /// The triple, such as `amdgpu10.30-amd-amdhsa`, is for another processor than the id that follows it.
    #[error("the triple's amdgpu{subarchitecture} does not include {processor}")]
    #[non_exhaustive]
    Subarchitecture {
        /// What follows `amdgpu`.
        subarchitecture: String,
        /// The processor's name.
        processor: &'static str,
    },
    /// The processor is known by name only, so it has no number in e_flags.
    #[error("the e_flags value of {0} is not known")]
    UnknownProcessor(TargetId),
    /// The code object version has no way to name the target.
    #[error("code object v{version} cannot name {target}")]
    Version {
        /// The target.
        target: TargetId,
        /// The code object version.
        version: u8,
    },
}
