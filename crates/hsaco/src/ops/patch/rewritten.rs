//! One file with changed objects, and what it must hold when it is read back.

use std::cell::{Cell, OnceCell};
use std::hash::BuildHasher;

use foldhash::HashSet;
use hsaco_container::{Action, Change, Entry, Forms, Payload, Rewrite};
use hsaco_elf::Rope;

use super::kpack_name::NewKpackTarget;
use super::log::Logged;
use super::outcome::Fate;
use crate::files::{Contents, Source};
use crate::support::error::{Error, Result, ensure};
use crate::support::ordered;
use crate::{Bytes, CodeObject, Files, Object};

/// A file that is about to be changed.
pub(super) struct Opened<'a> {
    pub(super) files: &'a Files,
    pub(super) source: &'a Source,
    pub(super) contents: Contents,
}

/// What a patch makes of one file.
pub(super) struct Rewritten {
    pub(super) file: NewFile,
    /// A new file that is to join it in its folder.
    pub(super) copy: Option<NewFile>,
    pub(super) changes: Vec<Logged>,
}

#[derive(Default)]
pub(super) struct NewFile {
    /// They share what they can with the old file, so they last only while that is being read.
    pub(super) bytes: Rope<'static>,
    pub(super) fate: Fate,
    /// Where it goes, if it is [`Fate::Added`].
    pub(super) added_as: Option<Source>,
    pub(super) kpack_target: Option<NewKpackTarget>,
    pub(super) read_back: Option<ReadBack>,
}

/// What a written file must hold.
#[derive(Debug)]
pub(super) struct ReadBack {
    options: hsaco_container::Options,
    object_count: usize,
    /// The size and the hash of each new object.
    new_objects: HashSet<(u64, u64)>,
}

/// Puts an object back, and relabels its entry only if the object's own target has changed.
pub(super) fn replacement(old: &[u8], new: Vec<u8>) -> Change {
    let target_of = |bytes| CodeObject::parse(bytes).ok()?.target().cloned();
    let target = target_of(&new).filter(|target| Some(target) != target_of(old).as_ref());
    Change::Replace { bytes: new, target }
}

fn fingerprint(bytes: &[u8]) -> (u64, u64) {
    (bytes.len() as u64, foldhash::quality::FixedState::default().hash_one(bytes))
}

impl Opened<'_> {
    /// Calls `work` on any thread for each selected object, and asks `change` about its results, in their order.
    pub(super) fn rewrite_selected<T: Send>(
        &self,
        forms: Forms,
        work: impl Fn(&Object) -> Result<T> + Sync,
        mut change: impl FnMut(T) -> Change,
    ) -> Result<Rewritten> {
        /// A smaller bundle is less work than starting the threads.
        const WORTH_THREADS: usize = 256 << 10;
        let (files, source) = (self.files, self.source);
        let select = |entry: &Entry| if files.selector().may_select(entry) { Action::Open } else { Action::Keep };
        let work = |(entry, bytes): &(Entry, &[u8])| {
            let object = Object::new(source, entry, bytes, files);
            files.selector().selects(&object).then(|| work(&object).map_err(|error| object.locate(error))).transpose()
        };
        self.rewrite_batches(forms, select, |payloads, take| {
            let size: usize = payloads.iter().map(|(_, bytes)| bytes.len()).sum();
            // LLVM is run on several threads already.
            let is_shared = size >= WORTH_THREADS && files.llvm().is_none();
            let threads = || if is_shared { files.thread_count().min(payloads.len()) } else { 1 };
            ordered::run(threads, payloads.iter(), work, |it| it.map(|it| take(it.map_or(Change::Keep, &mut change))))
        })
    }

    /// As [`hsaco_container::rewrite`], within the part of the file that a URI points to.
    pub(super) fn rewrite(
        &self,
        forms: Forms,
        select: impl FnMut(&Entry) -> Action,
        mut change: impl FnMut(&Entry, &[u8]) -> Result<Change>,
    ) -> Result<Rewritten> {
        self.rewrite_batches(forms, select, |payloads, take| {
            payloads.iter().try_for_each(|(entry, old)| change(entry, old).map(&mut *take))
        })
    }

    fn rewrite_batches(
        &self,
        forms: Forms,
        mut select: impl FnMut(&Entry) -> Action,
        mut change: impl FnMut(&[(Entry, &[u8])], &mut dyn FnMut(Change)) -> Result<()>,
    ) -> Result<Rewritten> {
        let (old, observer) = (&self.contents.bytes, self.files.observer());
        let part =
            self.source.span.map(|_| self.source.part(old)).transpose()?.map(|it| it.start as u64..it.end as u64);
        let (object_count, mut new_objects) = (Cell::new(0), HashSet::default());
        // Reading numbers the objects from the start of a URI's part, so writing does too.
        let skipped = Cell::new(0);
        let renumbered = |entry: &Entry| {
            let mut entry = entry.clone();
            entry.index = entry.index.saturating_sub(skipped.get());
            entry
        };
        let interruption = OnceCell::new();
        let select = |entry: &Entry| {
            let position = entry.position();
            if let Err(error) = observer.advance(position.unwrap_or(0)) {
                _ = interruption.set(error);
            }
            let is_meant = part.as_ref().is_none_or(|part| position.is_some_and(|at| part.contains(&at)));
            let is_before = part.as_ref().zip(position).is_some_and(|(part, at)| at < part.start);
            skipped.set(skipped.get() + usize::from(is_before));
            let action = if is_meant { select(&renumbered(entry)) } else { Action::Keep };
            object_count
                .set(object_count.get() + usize::from(!matches!(action, Action::Remove | Action::RemoveMember)));
            // Only `change` can end the work, so an interruption has the entry opened.
            if interruption.get().is_some() { Action::Open } else { action }
        };
        let change = |payloads: &[Payload], take: &mut dyn FnMut(Change)| -> Result<(), Error> {
            interruption.get().cloned().map_or(Ok(()), Err)?;
            let payloads: Vec<_> = payloads.iter().map(|&(entry, old)| (renumbered(entry), old)).collect();
            change(&payloads, &mut |change| {
                if let Change::Replace { bytes, .. } | Change::Add { bytes, .. } = &change {
                    object_count.set(object_count.get() + usize::from(matches!(change, Change::Add { .. })));
                    new_objects.insert(fingerprint(bytes));
                }
                take(change);
            })
        };
        observer.start("changing", &|| old.len() as u64);
        let store = |new: &Rope| Some(Bytes::outside_heap(new)?.owner);
        let options = self.files.container_options();
        let result = hsaco_container::rewrite_batches(old, options, forms, store, select, change);
        observer.finish();
        let Rewrite { bytes, remarks } = result.map_err(|error| error.in_file(&self.source.name))?;
        remarks.iter().for_each(|remark| observer.remark(&format!("{}: {remark}.", self.source.name)));
        let file = NewFile {
            fate: if bytes == **old { Fate::Unchanged } else { Fate::Changed },
            bytes: bytes.anchored(&old.owner),
            added_as: None,
            kpack_target: None,
            read_back: Some(ReadBack { options, object_count: object_count.get(), new_objects }),
        };
        Ok(Rewritten { file, copy: None, changes: Vec::new() })
    }
}

impl Rewritten {
    pub(super) fn with(self, changes: Vec<impl Into<Logged>>) -> Self {
        Self { changes: changes.into_iter().map(Into::into).collect(), ..self }
    }
}

impl ReadBack {
    /// For a file that is made of nothing but these objects.
    pub(super) fn of_objects(objects: &[&[u8]], options: hsaco_container::Options) -> Self {
        Self { options, object_count: objects.len(), new_objects: objects.iter().copied().map(fingerprint).collect() }
    }

    /// Reads the written file as any other command would, and looks for every new object in it.
    pub(super) fn verify(&self, written: &[u8]) -> Result<()> {
        let sizes: HashSet<_> = self.new_objects.iter().map(|object| object.0).collect();
        let may_be_new = |entry: &Entry| sizes.contains(&entry.size);
        let (mut count, mut missing) = (0, self.new_objects.clone());
        for batch in hsaco_container::scan(written, self.options) {
            let batch = match batch {
                Err(error) if error.is_no_gpu_code() || error.is_split_by_kpack() => continue,
                batch => batch?,
            };
            let loaded = batch.load(may_be_new)?;
            for entry in batch.entries().iter().filter(|entry| may_be_new(entry)) {
                missing.remove(&fingerprint(loaded.bytes(entry).unwrap_or_default()));
            }
            count += batch.entries().len();
        }
        ensure!(count == self.object_count, Malformed, "it has {count} objects, not {}", self.object_count);
        ensure!(missing.is_empty(), Malformed, "{} of its new objects are missing", missing.len());
        Ok(())
    }
}
