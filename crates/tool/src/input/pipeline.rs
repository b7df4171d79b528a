//! Hands every selected object to a command, in parallel, and its results back in order.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use hsaco_container::{Batch, scan};

use super::{Input, Object, Source, ordered};
use crate::output::{messages, progress};

/// Many files go to the threads in groups, since a small one is less work than handing it over.
const MOST_FILES_IN_A_JOB: usize = 32;

/// From this size on, a container is worth splitting among the threads.
const LARGE: usize = 4 << 20;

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
struct Work<'w, T> {
    on_batch: &'w (dyn Fn(&Source, &Batch) -> Option<T> + Sync),
    on_object: &'w (dyn Fn(&Object, &Batch) -> Result<T> + Sync),
}

enum Event<'s, T> {
    Done(T),
    Failed(anyhow::Error),
    /// So many bytes of the current file are behind us.
    Reached(u64),
    FileEnded(u64),
    /// A large container, which one thread should not read alone.
    Split(&'s Source),
}

/// Takes the events of all threads, in order.
struct Receiver<'s, T> {
    input: &'s Input<'s>,
    work: &'s Work<'s, T>,
    take: &'s mut dyn FnMut(T) -> Result<()>,
    has_found: bool,
    /// Bytes of the files that have ended.
    behind: u64,
}

impl<T: Send> Receiver<'_, T> {
    fn receive(&mut self, events: Vec<Event<T>>) -> Result<()> {
        for event in events {
            match event {
                Event::Done(result) => {
                    self.has_found = true;
                    (self.take)(result)?;
                }
                Event::Failed(error) => messages::report(&error),
                Event::Reached(position) => progress::reach(self.behind + position),
                Event::FileEnded(size) => self.behind += size,
                Event::Split(source) => self.split(source)?,
            }
        }
        Ok(())
    }

    fn split(&mut self, source: &Source) -> Result<()> {
        let (input, work) = (self.input, self.work);
        let bytes = match source.read() {
            Ok(bytes) => bytes,
            Err(error) => return self.receive(vec![Event::Failed(error)]),
        };
        let (jobs, run) = (input.jobs(source, &bytes), |job| input.run(source, job, work));
        ordered::run(|| input.settings.threads(), jobs, run, |events| self.receive(events))?;
        self.receive(vec![Event::FileEnded(bytes.len() as u64)])
    }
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
    pub(crate) fn each_batch_and_object<'s, T: Send>(
        &'s self,
        on_batch: impl Fn(&Source, &Batch) -> Option<T> + Sync,
        on_object: impl Fn(&Object, &Batch) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let work = Work { on_batch: &on_batch, on_object: &on_object };
        progress::start("reading", || self.sources.iter().map(Source::size).sum());
        let mut receiver = Receiver { input: self, work: &work, take: &mut take, has_found: false, behind: 0 };
        let threads = || self.settings.threads();
        let outcome = match &self.sources[..] {
            [only] => receiver.split(only),
            sources => {
                let group = (sources.len() / (threads() * 32)).clamp(1, MOST_FILES_IN_A_JOB);
                let run = |files: &'s [Source]| files.iter().flat_map(|file| self.run_file(file, &work)).collect();
                ordered::run(threads, sources.chunks(group), run, |events| receiver.receive(events))
            }
        };
        progress::finish();
        match outcome {
            Err(error) if error.is::<Stop>() => Ok(()),
            Ok(()) if !receiver.has_found && !messages::has_failed() => Err(self.selector.nothing_matches()),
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

    fn run_file<'s, T>(&self, source: &'s Source, work: &Work<T>) -> Vec<Event<'s, T>> {
        match source.read() {
            Ok(bytes) if bytes.len() >= LARGE && hsaco::Format::of(&bytes).is_none() => vec![Event::Split(source)],
            Ok(bytes) => {
                let events = self.jobs(source, &bytes).flat_map(|job| self.run(source, job, work));
                events.chain([Event::FileEnded(bytes.len() as u64)]).collect()
            }
            Err(error) => vec![Event::Failed(error)],
        }
    }

    fn run<'s, T>(&self, source: &Source, job: Job, work: &Work<T>) -> Vec<Event<'s, T>> {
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
