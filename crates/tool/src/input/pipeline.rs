//! Hands every selected object to a command, in parallel, and its results back in order.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use hsaco_container::{Batch, scan};

use super::{Input, Object, Source, ordered};
use crate::output::{messages, progress};

/// Small files go to a thread in groups, since one alone is less work than handing it over.
const FILES_IN_A_JOB: usize = 16;

/// The error with which a command says that it has seen enough.
#[derive(Debug)]
pub(crate) struct Stop;

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("stopped early")
    }
}

impl std::error::Error for Stop {}

/// Entries that are read together: one, or all of a compressed bundle. The flag marks a batch's first job.
type Job<'a> = Result<(Arc<Batch<'a>>, Range<usize>, bool)>;

/// What a command does with a batch as a whole, and with each object.
struct Work<B, O> {
    on_batch: B,
    on_object: O,
}

trait OnBatch<T>: Fn(&Source, &Batch) -> Option<T> + Sync {}
impl<T, F: Fn(&Source, &Batch) -> Option<T> + Sync> OnBatch<T> for F {}

trait OnObject<T>: Fn(&Object, &Batch) -> Result<T> + Sync {}
impl<T, F: Fn(&Object, &Batch) -> Result<T> + Sync> OnObject<T> for F {}

enum Event<T> {
    Done(T),
    Failed(anyhow::Error),
    /// So many bytes of the current file are behind us.
    Reached(u64),
    FileEnded(u64),
}

impl Input<'_> {
    /// Calls `work` on any thread for each selected object, and `take` with its results, in the order of the input.
    ///
    /// An error of `work` is reported with the object's place, and the rest go on. An error of `take` ends it all.
    pub(crate) fn each_object<T: Send>(
        &self,
        work: impl Fn(&Object) -> Result<T> + Sync,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.each_object_in_batch(|object, _| work(object), take)
    }

    /// As [`each_object`](Self::each_object), for work that also looks at the object's bundle.
    pub(crate) fn each_object_in_batch<T: Send>(
        &self,
        work: impl Fn(&Object, &Batch) -> Result<T> + Sync,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.each_batch_and_object(|_, _| None, work, take)
    }

    /// Also calls `on_batch` ahead of each batch's objects, whether or not any of them is selected.
    pub(crate) fn each_batch_and_object<T: Send>(
        &self,
        on_batch: impl Fn(&Source, &Batch) -> Option<T> + Sync,
        on_object: impl Fn(&Object, &Batch) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let work = Work { on_batch, on_object };
        progress::start("reading", self.sources.iter().map(|source| source.size).sum());
        let (mut has_found, mut behind) = (false, 0);
        let mut handle = |events: Vec<Event<T>>| {
            for event in events {
                match event {
                    Event::Done(result) => {
                        has_found = true;
                        take(result)?;
                    }
                    Event::Failed(error) => messages::report(&error),
                    Event::Reached(position) => progress::reach(behind + position),
                    Event::FileEnded(size) => {
                        behind += size;
                        progress::reach(behind);
                    }
                }
            }
            Ok(())
        };
        let threads = || self.settings.threads();
        let outcome = self.sources.chunk_by(|a, b| a.is_small() && b.is_small()).try_for_each(|run| match run {
            [source] => {
                let bytes = source.read();
                match bytes.as_ref().map(|bytes| self.jobs(source, bytes)) {
                    Ok(jobs) => ordered::run(threads, jobs, |job| self.run(source, job, &work), &mut handle)?,
                    Err(error) => messages::report(error),
                }
                handle(vec![Event::FileEnded(source.size)])
            }
            _ => {
                let group = |files: &[Source]| files.iter().flat_map(|file| self.run_file(file, &work)).collect();
                ordered::run(threads, run.chunks(FILES_IN_A_JOB), group, &mut handle)
            }
        });
        progress::finish();
        match outcome {
            Err(error) if error.is::<Stop>() => Ok(()),
            Ok(()) if !has_found && !messages::has_failed() => Err(self.selector.nothing_matches()),
            outcome => outcome,
        }
    }

    /// The result for the only selected object that `work` has one for. If there are several, the error lists them.
    pub(crate) fn only_object<T: Send>(&self, work: impl Fn(&Object) -> Result<Option<T>> + Sync) -> Result<T> {
        let (mut first, mut titles) = (None, Vec::new());
        let titled = |object: &Object| Ok(work(object)?.map(|result| (object.title(), result)));
        self.each_object(titled, |found| {
            if let Some((title, result)) = found {
                titles.push(title);
                first.get_or_insert(result);
            }
            Ok(())
        })?;
        match first {
            _ if messages::has_failed() => Err(messages::Reported.into()),
            Some(result) if titles.len() == 1 => Ok(result),
            Some(_) => {
                Err(messages::listing("this takes one object: choose with --object, --target or --kernel", &titles))
            }
            None => bail!("none of the selected objects has what this command needs"),
        }
    }

    fn jobs<'a>(&'a self, source: &'a Source, bytes: &'a [u8]) -> impl Iterator<Item = Job<'a>> + Send {
        let (batches, error) = match source.part(bytes) {
            Ok(part) => (Some(scan(part, self.settings.options())), None),
            Err(error) => (None, Some(Err(error))),
        };
        let split = move |batch: Result<Batch<'a>, hsaco_container::Error>| match batch.map(Arc::new) {
            Ok(batch) => {
                let entries = batch.entries();
                let wanted = (0..entries.len()).filter(|&place| self.selector.may_select(&entries[place]));
                let first = wanted.clone().next();
                if first.is_none() || entries.iter().any(|entry| entry.compressed) {
                    vec![Ok((batch.clone(), 0..entries.len(), true))]
                } else {
                    wanted.map(|place| Ok((batch.clone(), place..place + 1, Some(place) == first))).collect()
                }
            }
            Err(error) if source.passes_over(&error) => Vec::new(),
            Err(error) => vec![Err(anyhow::Error::new(error).context(source.name.clone()))],
        };
        batches.into_iter().flatten().flat_map(split).chain(error)
    }

    fn run_file<T>(&self, source: &Source, work: &Work<impl OnBatch<T>, impl OnObject<T>>) -> Vec<Event<T>> {
        let mut events = match source.read() {
            Ok(bytes) => self.jobs(source, &bytes).flat_map(|job| self.run(source, job, work)).collect(),
            Err(error) => vec![Event::Failed(error)],
        };
        events.push(Event::FileEnded(source.size));
        events
    }

    fn run<T>(&self, source: &Source, job: Job, work: &Work<impl OnBatch<T>, impl OnObject<T>>) -> Vec<Event<T>> {
        let (batch, places, is_first) = match job {
            Ok(job) => job,
            Err(error) => return vec![Event::Failed(error)],
        };
        let loaded = match batch.load(|entry| self.selector.may_select(entry)) {
            Ok(loaded) => loaded,
            Err(error) => return vec![Event::Failed(anyhow::Error::new(error).context(source.name.clone()))],
        };
        let mut events = Vec::from_iter(is_first.then(|| (work.on_batch)(source, &batch)).flatten().map(Event::Done));
        for entry in batch.entries()[places].iter().filter(|entry| self.selector.may_select(entry)) {
            let Some(bytes) = loaded.bytes(entry).filter(|bytes| self.selector.selects(entry, bytes)) else { continue };
            let object = Object::new(source, entry, bytes, &self.selector);
            match (work.on_object)(&object, &batch) {
                Ok(result) => events.push(Event::Done(result)),
                Err(error) => object.fault(error),
            }
            events.extend(object.into_faults().into_iter().map(Event::Failed));
        }
        let position = batch.entries().first().and_then(|entry| entry.offset);
        events.extend(position.or(batch.bundle().map(|bundle| bundle.offset)).map(Event::Reached));
        events
    }
}
