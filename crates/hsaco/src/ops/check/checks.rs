//! What a user asks of `check`.

use hsaco_target::{Processor, TargetId};

use super::{Platform, Release, Rule};
use crate::rows::Condition;
use crate::support::error::{Result, ensure, error};

/// What to check for, beyond the soundness of the code.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Checks {
    pub(super) platform: Platform,
    pub(super) deny: Vec<Condition>,
    pub(super) allow: Vec<&'static Rule>,
}

impl Checks {
    /// Only the soundness of the code.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every bundle must load on each of these devices. [`gpu`] reads their names.
    pub fn gpus(mut self, gpus: impl IntoIterator<Item = TargetId>) -> Self {
        self.platform.gpus.extend(gpus);
        self
    }

    /// This release of ROCm must be able to read the code.
    pub fn rocm(mut self, release: impl Into<Option<Release>>) -> Self {
        self.platform.rocm = release.into();
        self
    }

    /// A kernel that meets one of these is an error.
    pub fn deny(mut self, conditions: impl IntoIterator<Item = Condition>) -> Self {
        self.deny.extend(conditions);
        self
    }

    /// Leaves out the findings of these rules.
    pub fn allow(mut self, rules: impl IntoIterator<Item = &'static Rule>) -> Self {
        self.allow.extend(rules);
        self
    }
}

/// Reads the name of a GPU, also as a line of `rocminfo` has it.
pub fn gpu(text: &str) -> Result<TargetId> {
    let lower = text.trim().to_ascii_lowercase();
    let name = lower.trim_start_matches("name:").trim_start();
    let target: TargetId =
        name.parse().map_err(|cause| error!(Invalid, "{cause}. `rocminfo | grep amdgcn` names yours"))?;
    // rocminfo prints it below the GPU's own name. Code for that name would count as missing.
    ensure!(
        !target.processor().is_some_and(Processor::is_generic),
        Invalid,
        "{target} is a family of GPUs: give one of them, such as the first name that `rocminfo | grep amdgcn` prints"
    );
    Ok(target.validate().map(|()| target)?)
}
