//! Dropping the code for other GPUs.

use std::collections::BTreeMap;

use hsaco_container::{Change, Entry, Pruning};
use hsaco_target::TargetId;

use super::rewritten::{Opened, Rewritten};
use super::{Changed, Patch};
use crate::CodeObject;
use crate::error::{Result, bail, ensure, error};
use crate::message::{list, nearest};

impl Opened<'_> {
    pub(super) fn prune(&self, patch: &Patch, keep: &[TargetId]) -> Result<Option<Rewritten>> {
        let (name, old, observer) = (&self.source.name, &self.contents.bytes, self.files.observer());
        ensure!(self.source.span.is_none(), Invalid, "the URI points to one object, but this takes a whole file");
        let target_of = |bytes: &[u8]| CodeObject::parse(bytes).ok()?.target().cloned();
        let pruning = match keep {
            [] => Pruning::default(),
            gpus => Pruning::plan(old, self.files.options.container(self.source), gpus, target_of)?,
        };
        if let Some(gpu) = pruning.unknown.first().filter(|_| !patch.force) {
            let hint = nearest(gpu.name(), pruning.gpu_names(), "--force takes it as it is");
            bail!(Invalid, "{} is neither a known GPU nor in the file{hint}", gpu.name());
        }
        if let [bare] = &pruning.removed[..]
            && bare.place().is_empty()
        {
            let remark = format!("{name} is one object, for {}: it cannot be pruned, only deleted", target(bare));
            if self.source.in_folder.is_none() {
                return Err(error!(Unsupported, "{remark}").about_file(name));
            }
            observer.remark(&remark);
            return Ok(None);
        }
        if !pruning.emptied.is_empty() && !patch.force {
            let emptied =
                |lost: &Vec<Entry>| format!("{}, which has {}", lost[0].place(), list(lost.iter().map(target)));
            let refusal = error!(Refused, "only --force leaves these with no code for {}", list(keep));
            return Err(refusal.listing(pruning.emptied.iter().map(emptied)));
        }

        pruning.remarks(name).iter().for_each(|remark| observer.remark(remark));
        let rewritten = self.rewrite(patch.compress, |entry| pruning.action(entry), |_, _| Ok(Change::Keep))?;
        let changes =
            (!rewritten.is_unchanged).then(|| changes(name, &pruning, old.len() as u64, rewritten.bytes.len()));
        Ok(Some(rewritten.with(Vec::from_iter(changes))))
    }
}

/// The number of objects for each target before and after, and the size.
fn changes(file: &str, pruning: &Pruning, old_size: u64, new_size: u64) -> Changed {
    let mut counts = BTreeMap::<_, (u64, u64)>::new();
    for (entries, stays) in [(&pruning.kept, 1), (&pruning.removed, 0)] {
        for entry in entries {
            let (before, after) = counts.entry((&entry.target, target(entry))).or_default();
            (*before, *after) = (*before + 1, *after + stays);
        }
    }
    let mut changed = Changed::in_file(file);
    for ((_, target), (before, after)) in counts {
        changed.add(&format!("{target} objects"), before, after, None);
    }
    let percent = 100.0 * new_size as f64 / old_size as f64;
    changed.add("size", old_size, new_size, Some(format!("size: {old_size} → {new_size} ({percent:.1}%)")));
    changed
}

fn target(entry: &Entry) -> String {
    entry.target.as_ref().map(TargetId::to_string).or(entry.id.clone()).unwrap_or_else(|| "other".into())
}
