//! Whether deleting files leaves something for a kept GPU, wherever a program has to choose among files.

use std::collections::{BTreeMap, BTreeSet};

use hsaco_container::{Entry, Pruning};
use hsaco_target::TargetId;

use crate::files::{Source, per_gpu};
use crate::support::error::{Result, error};
use crate::support::message::list;

/// Files of which a program needs the one for its GPU.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Choice {
    /// Those in this folder that are named after their GPUs.
    Set(String),
    /// The bare objects that lie side by side in this folder.
    Objects(String),
    /// A bundle, which has no other file to stand in for it.
    Module(String),
}

impl Choice {
    fn of(source: &Source, entry: &Entry) -> Self {
        let place = per_gpu::Place::of(source, entry.member.as_deref());
        match &entry.target {
            Some(target) if per_gpu::names(&place.path, target.name()) => Self::Set(place.set(target.name())),
            _ if entry.bundle_offset().is_none() => Self::Objects(place.folder()),
            _ => Self::Module(place.name()),
        }
    }
}

#[derive(Default)]
pub(super) struct Remains {
    /// The targets that each choice loses with the deleted files.
    losses: BTreeMap<Choice, BTreeSet<TargetId>>,
    served: BTreeSet<Choice>,
}

impl Remains {
    pub(super) fn note(&mut self, source: &Source, pruning: &Pruning) {
        let whole_file = pruning.removed.iter().filter(|_| pruning.leaves_nothing && source.in_folder.is_some());
        for entry in whole_file.chain(pruning.foreign_members.iter().flat_map(|(_, entries)| entries)) {
            self.losses.entry(Choice::of(source, entry)).or_default().extend(entry.target.clone());
        }
        let serving = pruning.kept.iter().filter(|entry| !entry.in_host && pruning.may_serve(entry));
        self.served.extend(serving.map(|entry| Choice::of(source, entry)));
    }

    pub(super) fn expect_served(&self, keep: &[TargetId]) -> Result<()> {
        let emptied: Vec<_> = self.losses.iter().filter(|(choice, _)| !self.served.contains(choice)).collect();
        if emptied.is_empty() {
            return Ok(());
        }
        let line = |(choice, targets): &(&Choice, &BTreeSet<TargetId>)| match choice {
            Choice::Set(folder) => format!("{folder}, whose files are named after {}", list(*targets)),
            Choice::Objects(place) | Choice::Module(place) => format!("{place}, which has {}", list(*targets)),
        };
        let advice = override_advice(keep, emptied.iter().flat_map(|(_, targets)| *targets));
        let refusal = error!(Refused, "these would be left with no code for {}{advice}", list(keep));
        Err(refusal.listing(emptied.iter().map(line)))
    }
}

/// People run a GPU that has no code of its own as a near relative, and then name the one that they bought.
pub(super) fn override_advice<'a>(keep: &[TargetId], lost: impl Iterator<Item = &'a TargetId>) -> String {
    let pairs = lost.flat_map(|code| keep.iter().map(move |gpu| (gpu, code)));
    let relatives = pairs.filter(|(gpu, code)| gpu.name() != code.name()).filter_map(|(gpu, code)| {
        let distance = gpu.processor()?.distance_to(code.processor()?)?;
        Some((distance, gpu.name(), code.name()))
    });
    match relatives.min() {
        Some((_, gpu, code)) => format!(" (if {gpu} runs as {code} through HSA_OVERRIDE_GFX_VERSION, keep {code})"),
        None => String::new(),
    }
}
