//! Whether a patch makes sense, whatever the files hold. An option that would be ignored is an error.

use hsaco_container::Forms;
use hsaco_target::TargetId;

use super::{Patch, Work};
use crate::Files;
use crate::support::error::{Result, bail, ensure};

impl Patch {
    pub(super) fn validate(&self, files: &Files) -> Result<()> {
        let is_prune = matches!(self.work, Work::Prune(_));
        let sets_keys = matches!(self.work, Work::Assign(_) | Work::Apply { .. });
        let reads_code = matches!(self.work, Work::Assign(_) | Work::Retarget { .. } | Work::Fix(_));
        ensure!(is_prune || !self.delete, Invalid, "only a prune deletes files");
        ensure!(is_prune || !self.strip_debug, Invalid, "only a prune strips debug information");
        ensure!(sets_keys || !self.create, Invalid, "only setting and applying create keys");
        ensure!(reads_code || !self.code, Invalid, "only setting, retargeting and fixing judge by the instructions");
        match &self.work {
            Work::Assign(assignments) => {
                ensure!(!assignments.is_empty(), Invalid, "there is nothing to do: name a key to set or to remove");
            }
            Work::Notes(changes) => {
                ensure!(!changes.is_empty(), Invalid, "there is nothing to do: add, remove or merge notes");
            }
            Work::Rename { new, .. } => {
                ensure!(!new.is_empty(), Invalid, "the new name is empty");
                ensure!(!files.selector().names_kernels(), Invalid, "the old name selects the kernel: select no other");
            }
            Work::Retarget { target, .. } => target.validate()?,
            Work::Replace { .. } if files.are_many() => {
                bail!(Invalid, "{} is a folder: name the file that holds the object", files.name());
            }
            Work::Prune(keep) if keep.is_empty() => {
                ensure!(!self.delete, Invalid, "deleting files needs the GPUs to keep");
                let has_work = self.compress || self.strip_debug || self.rocm.is_some();
                ensure!(has_work, Invalid, "there is nothing to do: name the GPUs to keep, or compress or strip");
            }
            Work::Prune(keep) => keep.iter().try_for_each(TargetId::validate)?,
            Work::Fix(fix) => {
                ensure!(!self.force, Invalid, "fixing makes only repairs that are right, so there is nothing to force");
                ensure!(self.forms() == Forms::default(), Invalid, "fixing takes its release from its checks");
                if let Some(rule) = fix.rules.iter().find(|rule| rule.repair().is_none()) {
                    bail!(Invalid, "the rule {} has no repair. {}", rule.name(), rule.fix());
                }
            }
            Work::Apply { .. } | Work::Replace { .. } => {}
        }
        Ok(())
    }
}
