use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use hsaco::target::TargetId;
use hsaco_container::Change;

use super::Status;
use crate::input::{Input, Object, Settings};
use crate::output::messages;
use crate::writing::Editing;

/// Label code for another target that runs it unchanged
///
/// This changes e_flags, the metadata and the bundle id, and no instruction.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco retarget librocrand.so -t gfx1030 --to gfx1031 --add -o patched.so")]
pub(crate) struct Args {
    /// A file, a folder, `-` or a ROCm URI
    path: PathBuf,
    /// The new target, such as gfx1031 or gfx90a:xnack-
    #[arg(long, value_name = "TARGET_ID")]
    to: TargetId,
    /// Keep the old entry in its bundle, and add the new one
    #[arg(long)]
    add: bool,
    #[command(flatten)]
    editing: Editing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        self.to.validate()?;
        let input = self.editing.open(&self.path, settings)?;
        self.expect_no_twins(&input)?;
        let put_back = |old: &[u8], bytes| match self.add {
            true => Change::Add { bytes, target: self.to.clone() },
            false => hsaco::internal::replacement(old, bytes),
        };
        self.editing.run_with(&input, |_, _, edit| Ok(edit.retarget(self.to.clone()).is_dirty()), put_back)?;
        Ok(Status::Fine)
    }

    /// HIP takes the first entry that fits, so a second one with the same label would never be used.
    fn expect_no_twins(&self, input: &Input) -> Result<()> {
        let look = |object: &Object, batch: &hsaco_container::Batch| {
            let is_taken = |entry: &hsaco_container::Entry| entry.target.as_ref() == Some(&self.to);
            if is_taken(object.entry) || !object.code()?.format().is_compiled() {
                return Ok(None);
            }
            if batch.entries().iter().any(is_taken) {
                bail!("its bundle already has an entry for {}: `hsaco prune` or `replace` can make way", self.to);
            }
            Ok(batch.bundle().map(|bundle| ((object.source.name.clone(), bundle.ordinal), object.title())))
        };
        let mut bundles = HashSet::new();
        input.each_object_in_batch(look, |found| match found {
            Some((bundle, title)) if !bundles.insert(bundle.clone()) => {
                bail!("{title}: its bundle would get two entries for {}: choose one with --target", self.to)
            }
            _ => Ok(()),
        })?;
        if messages::has_failed() { Err(messages::Reported.into()) } else { Ok(()) }
    }
}
