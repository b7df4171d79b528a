//! Deciding which entries a set of GPUs needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use hsaco_target::{Processor, TargetId};

use crate::batch::{Batch, Entry};
use crate::edits::Action;
use crate::error::Result;
use crate::extent::holds_only_its_entries;
use crate::options::Options;
use crate::printable::printable;
use crate::scan::scan;

/// The entries of a file, sorted into those that none of some GPUs can load, and the rest.
///
/// HIP accepts an entry for a GPU if its processor is the GPU's or the GPU's generic target, and no stated feature
/// differs. An entry goes only if that is known to hold for none of the GPUs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Pruning {
    /// The entries that stay, in order.
    pub kept: Vec<Entry>,
    /// The entries that go, in order.
    pub removed: Vec<Entry>,
    /// For each bundle that would be left with nothing for these GPUs, the entries that it loses.
    pub emptied: Vec<Vec<Entry>>,
    /// The GPUs for which the file has no code at all.
    pub unserved: Vec<TargetId>,
    /// The GPUs that neither our tables nor the file name. They are likely misspelt, and their code is among `removed`.
    pub unknown: Vec<TargetId>,
    /// The zip members that hold nothing but code for other GPUs, each with its entries. Like files in a folder, they
    /// stay unless they are [deleted](Self::delete_foreign_members).
    pub foreign_members: Vec<(String, Vec<Entry>)>,
    /// The numbers of the kept entries that some of the GPUs may load, in order.
    serving: Vec<usize>,
    /// The numbers of the entries that go with their members, in order.
    deleted: Vec<usize>,
    /// Whether the file holds nothing but the removed entries: no host code, and no other members.
    pub leaves_nothing: bool,
    /// Why entries stay that are not known to be needed, with the number of entries for each reason.
    doubts: BTreeMap<String, usize>,
}

/// What an entry is to a GPU, from the least reason to keep it to the most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Useless,
    /// Nothing says what it is for.
    Unlabelled,
    /// It may serve the GPU, for this reason.
    Doubtful(String),
    Serves,
}

/// An entry, and the target that its own bytes name, if they were read.
type Candidate = (Entry, Option<TargetId>);

/// The entries of one file or zip member, in groups from each of which the runtime chooses one.
#[derive(Default)]
struct Choices {
    zip_member: Option<Arc<str>>,
    bundles: Vec<Vec<Candidate>>,
    /// Objects that lie side by side in an archive are one choice, and so are those of one name in a kpack archive.
    singles: BTreeMap<Option<String>, Vec<Candidate>>,
    /// Whether the file is more than its GPU code: a host binary, or a static archive.
    holds_more: bool,
    /// Whether it has bytes that belong neither to an entry nor to a table. They may be anything.
    has_unknown_bytes: bool,
}

impl Choices {
    fn add(&mut self, batch: &Batch<'_>, candidates: impl Iterator<Item = Candidate>) {
        self.holds_more |= !batch.source.is_only_gpu_code() || batch.has_host_payload;
        if batch.is_single {
            self.singles.entry(batch.kpack_name().map(String::from)).or_default().extend(candidates);
        } else {
            self.bundles.push(candidates.collect());
        }
    }
}

impl Pruning {
    /// Sorts the entries. `target_of` is asked about each that has no label, such as a bare object, and about each that its label
    /// would condemn.
    pub fn plan(
        bytes: &[u8],
        options: Options,
        gpus: &[TargetId],
        target_of: impl Fn(&[u8]) -> Option<TargetId>,
    ) -> Result<Self> {
        let mut pruning = Self { unserved: gpus.to_vec(), ..Self::default() };
        let is_condemned = |entry: &Entry| gpus.iter().all(|gpu| judge(entry, None, gpu) == Verdict::Useless);
        // The batches of a member need not follow one another.
        let mut files: Vec<Choices> = Vec::new();
        let mut positions = BTreeMap::new();
        let mut moved = None;
        for batch in scan(bytes, options) {
            let batch = match batch {
                // Its bundles lie in other members or files.
                Err(error) if error.is_split_by_kpack() => {
                    moved = moved.or(error.member().is_none().then_some(error));
                    continue;
                }
                batch => batch?,
            };
            let member = &batch.source.zip_member;
            let position = *positions.entry(member.clone()).or_insert(files.len());
            if position == files.len() {
                files.push(Choices { zip_member: member.clone(), ..Choices::default() });
            }
            let file = &mut files[position];
            let is_read = |entry: &Entry| is_condemned(entry) || (entry.id.is_none() && entry.target.is_none());
            let loaded = batch.load(is_read)?;
            let candidates = batch.entries.iter().map(|entry| {
                let own = loaded.bytes(entry).filter(|_| is_read(entry)).and_then(&target_of);
                // A program keeps another maker's code for a runtime of which these GPUs say nothing.
                let own = own.filter(|own| !batch.is_plain_data() || gpus.iter().any(|gpu| is_same_maker(own, gpu)));
                (Entry { target: entry.target.clone().or(own.clone()), ..entry.clone() }, own)
            });
            let candidates: Vec<_> = candidates.collect();
            let may_go = batch.source.is_only_gpu_code() && candidates.iter().all(|(entry, _)| is_condemned(entry));
            file.has_unknown_bytes |= may_go && !holds_only_its_entries(&batch, &loaded);
            file.add(&batch, candidates.into_iter());
        }
        if let Some(error) = moved.filter(|_| files.is_empty()) {
            return Err(error);
        }
        files.into_iter().for_each(|file| pruning.sort_file(file, gpus));
        pruning.serving.sort_unstable();
        pruning.kept.sort_by_key(|entry| entry.index);
        pruning.removed.sort_by_key(|entry| entry.index);
        let is_named = |gpu: &TargetId| is_known(gpu) || pruning.gpu_names().any(|name| name == gpu.name());
        pruning.unknown = gpus.iter().filter(|gpu| !is_named(gpu)).cloned().collect();
        Ok(pruning)
    }

    /// What [`rewrite`](crate::rewrite()) is to do with an entry.
    pub fn action(&self, entry: &Entry) -> Action {
        let is_removed = self.removed.binary_search_by_key(&entry.index, |removed| removed.index).is_ok();
        match is_removed {
            true if self.deleted.binary_search(&entry.index).is_ok() => Action::RemoveMember,
            true => Action::Remove,
            false => Action::Compact,
        }
    }

    /// Whether an entry is kept because one of the GPUs may load it.
    pub fn may_serve(&self, entry: &Entry) -> bool {
        self.serving.binary_search(&entry.index).is_ok()
    }

    /// Has the [`foreign_members`](Self::foreign_members) go too.
    pub fn delete_foreign_members(&mut self) {
        self.deleted = self.foreign_members.iter().flat_map(|(_, entries)| entries).map(|entry| entry.index).collect();
        self.deleted.sort_unstable();
        self.removed.extend(self.kept.extract_if(.., |entry| self.deleted.binary_search(&entry.index).is_ok()));
        self.removed.sort_by_key(|entry| entry.index);
    }

    /// What an [`unknown`](Self::unknown) GPU may have meant: AMD's processors, and last the targets in the file.
    pub fn gpu_names(&self) -> impl Iterator<Item = &str> {
        let in_file = self.kept.iter().chain(&self.removed).flat_map(|entry| &entry.target);
        Processor::all().iter().map(|processor| -> &str { processor.name() }).chain(in_file.map(TargetId::name))
    }

    /// What the user should know about the file of this name, in whole sentences.
    pub fn remarks(&self, file: &str) -> Vec<String> {
        let unserved: Vec<_> = self.unserved.iter().map(TargetId::to_string).collect();
        let unserved = (!unserved.is_empty()).then(|| format!("{file} has no code for {}.", unserved.join(", ")));
        let doubts = self.doubts.iter().map(|(reason, count)| match count {
            1 => format!("{file} keeps 1 object {reason}."),
            _ => format!("{file} keeps {count} objects {reason}."),
        });
        let foreign = match &self.foreign_members[..] {
            _ if !self.deleted.is_empty() => None,
            [] => None,
            [(only, _)] => Some(format!(
                "{file} keeps {}, which is only for other GPUs, since deleting was not asked for.",
                printable(only)
            )),
            all => Some(format!(
                "{file} keeps {} members that are only for other GPUs, since deleting was not asked for.",
                all.len()
            )),
        };
        unserved.into_iter().chain(doubts).chain(foreign).collect()
    }

    fn sort_file(&mut self, file: Choices, gpus: &[TargetId]) {
        let (kept, removed, emptied) = (self.kept.len(), self.removed.len(), self.emptied.len());
        file.bundles.into_iter().chain(file.singles.into_values()).for_each(|choice| self.sort(choice, gpus));
        let is_foreign = !file.holds_more && self.kept.len() == kept && self.removed.len() > removed;
        if is_foreign && file.has_unknown_bytes {
            self.emptied.truncate(emptied);
            for entry in self.removed.split_off(removed) {
                self.doubt("for other GPUs, beside other data that is not known".into());
                self.kept.push(entry);
            }
            return;
        }
        self.leaves_nothing = is_foreign && file.zip_member.is_none();
        if let Some(member) = file.zip_member.filter(|_| is_foreign) {
            self.emptied.truncate(emptied);
            self.kept.extend_from_slice(&self.removed[removed..]);
            self.foreign_members.push((member.to_string(), self.removed.split_off(removed)));
        }
    }

    /// Sorts the entries among which the runtime chooses one.
    fn sort(&mut self, choice: impl IntoIterator<Item = Candidate>, gpus: &[TargetId]) {
        let (mut removed, mut may_serve) = (Vec::new(), false);
        for (entry, own) in choice {
            let verdict = |gpu: &TargetId| judge(&entry, own.as_ref(), gpu);
            self.unserved.retain(|gpu| verdict(gpu) <= Verdict::Unlabelled);
            let best = gpus.iter().map(verdict).max().unwrap_or(Verdict::Useless);
            if best > Verdict::Unlabelled {
                may_serve = true;
                self.serving.push(entry.index);
            }
            match best {
                Verdict::Useless => {
                    removed.push(entry);
                    continue;
                }
                Verdict::Unlabelled => self.doubt(match &entry.id {
                    Some(id) => format!("with the id {}, which names no known GPU", printable(id)),
                    None => "whose target cannot be told".into(),
                }),
                Verdict::Doubtful(reason) => self.doubt(reason),
                Verdict::Serves => {}
            }
            self.kept.push(entry);
        }
        if !removed.is_empty() && !may_serve {
            self.emptied.push(removed.clone());
        }
        self.removed.extend(removed);
    }

    fn doubt(&mut self, reason: String) {
        *self.doubts.entry(reason).or_default() += 1;
    }
}

/// Judges an entry by its label, and by the target `own` that its bytes name where the two disagree.
fn judge(entry: &Entry, own: Option<&TargetId>, gpu: &TargetId) -> Verdict {
    let Some(label) = &entry.target else {
        // HIP compiles this for any GPU while it loads.
        let is_spirv = entry.id.as_ref().is_some_and(|id| id.ends_with("-amdgcnspirv"));
        return if is_spirv { Verdict::Serves } else { Verdict::Unlabelled };
    };
    // An unknown processor has a name in the label and a number in the object, so those two cannot be compared.
    let other = own.filter(|own| own.name() != label.name() && (is_known(own) || is_known(label)));
    match (judge_target(label, gpu), other) {
        (Verdict::Useless, Some(own)) if judge_target(own, gpu) != Verdict::Useless => {
            Verdict::Doubtful(format!("with the target ID {label} but built for {own}"))
        }
        (verdict, _) => verdict,
    }
}

fn judge_target(code: &TargetId, gpu: &TargetId) -> Verdict {
    // Only a plain name such as `gfx1170` says that it stands for one processor, and for which.
    let is_vague = |id: &TargetId| !is_known(id) && (!id.name().starts_with("gfx") || id.name().contains('-'));
    let is_generic = code.processor().is_some_and(Processor::is_generic);
    if code.runs_on(gpu).is_ok() {
        Verdict::Serves
    } else if code.name() == gpu.name() {
        Verdict::Useless
    } else if is_vague(code) {
        Verdict::Doubtful(format!("for {code}, an unknown target that may serve a kept GPU"))
    } else if (is_generic && !is_known(gpu)) || (is_vague(gpu) && !is_known(code)) {
        Verdict::Doubtful(format!("for {code}, which may serve the unknown {}", gpu.name()))
    } else {
        Verdict::Useless
    }
}

fn is_same_maker(one: &TargetId, other: &TargetId) -> bool {
    one.intel_product().is_some() == other.intel_product().is_some()
}

fn is_known(target: &TargetId) -> bool {
    target.processor().is_some() || target.intel_product().is_some()
}
