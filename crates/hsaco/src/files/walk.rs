//! Hands every selected object to some work, in parallel, and its results back in order.
//!
//! Many files are shared out among the threads in groups. A large container is shared out by itself, a job for each of
//! its objects, or for each bundle where those are compressed together. Threads never print or report: all that
//! happens becomes an [`Event`], and the calling thread takes those in the order of the input.

use std::sync::Arc;

use hsaco_container::{Batch, Buffers, Loaded, scan_with};

use super::jobs::{Job, WEIGHT_OF_A_GROUP, grouped, groups_of_files, jobs};
use super::split::SplitLibrary;
use super::{Account, Files, Object, Selection, Source};
use crate::support::error::{Error, Result, bail, error};
use crate::support::message::counted;
use crate::support::ordered;
use crate::{Bytes, Format};

/// From this size on, a container is worth splitting among the threads.
const LARGE: usize = 4 << 20;

/// Takes a batch with its file, and the bytes that it lies in.
type OnBatch<'w, T> = dyn Fn(&Source, &[u8], &Loaded) -> Option<T> + Sync + 'w;

/// What is done with a batch as a whole, and with each object.
pub(crate) struct Work<'w, T> {
    /// It comes ahead of the batch's objects, whether or not any of them is selected.
    pub(crate) on_batch: &'w OnBatch<'w, T>,
    pub(crate) on_object: &'w (dyn Fn(&Object, &Batch) -> Result<T> + Sync),
    /// Whether the work answers for a library that kpack has split, and for any archive that it lacks.
    pub(crate) on_split: &'w (dyn Fn(&SplitLibrary) -> bool + Sync),
}

impl<'w, T> Work<'w, T> {
    pub(crate) fn on_objects(on_object: &'w (dyn Fn(&Object, &Batch) -> Result<T> + Sync)) -> Self {
        Self { on_batch: &|_, _, _| None, on_object, on_split: &|_| false }
    }
}

/// How a walk has gone.
#[derive(Clone, Copy)]
pub(crate) struct Walked {
    pub(crate) has_found: bool,
    /// Whether the observer has let a fault pass.
    pub(crate) has_failed: bool,
}

impl Walked {
    /// For work that would be wrong with a part of its input missing.
    pub(crate) fn expect_whole(self) -> Result<()> {
        if self.has_failed { Err(Error::incomplete()) } else { Ok(()) }
    }
}

enum Event<'s, T> {
    Done(T),
    Failed(Error),
    /// So many bytes of the current file are behind us.
    Reached(u64),
    /// With its size, and what it holds.
    FileEnded(u64, Vec<Account>),
    /// The work has failed on an object that is not ours to read, which is no reason to fail the rest.
    NotUnderstood(Error),
    /// A large container, which one thread should not read alone.
    Split(&'s Source),
    /// A library whose code lies in kpack archives, and the error that says so.
    Elsewhere(Box<SplitLibrary>, Error),
}

impl<T> Event<'_, T> {
    fn of_error(source: &Source, error: Error) -> Self {
        let Some(reference) = error.cause().and_then(hsaco_container::Error::kpack_reference).cloned() else {
            return Self::Failed(error);
        };
        let library = SplitLibrary { source: source.clone(), member: error.member().map(String::from), reference };
        Self::Elsewhere(library.into(), error)
    }
}

/// Takes the events of all threads, in order.
struct Receiver<'s, T> {
    files: &'s Files,
    work: &'s Work<'s, T>,
    take: &'s mut dyn FnMut(T) -> Result<()>,
    walked: Walked,
    /// Bytes of the files that have ended.
    behind: u64,
    /// The first library whose code lies elsewhere. It is reported only if nothing else is found.
    split_library_error: Option<Error>,
    /// Likewise, the objects that are not understood.
    not_understood: Vec<Error>,
    accounts: Vec<Account>,
    /// The search of a large file may end once it has come to the object with this number.
    last_wanted: usize,
    buffers: &'s Buffers,
}

impl<'s, T: Send> Receiver<'s, T> {
    fn receive(&mut self, events: Vec<Event<T>>) -> Result<()> {
        for event in events {
            match event {
                Event::Done(result) => {
                    self.walked.has_found = true;
                    (self.take)(result)?;
                }
                Event::Failed(error) => {
                    self.walked.has_failed = true;
                    self.files.observer().fault(error)?;
                }
                Event::Reached(position) => self.files.observer().advance(self.behind + position)?,
                Event::FileEnded(size, accounts) => {
                    self.behind += size;
                    self.accounts.extend(accounts);
                }
                Event::NotUnderstood(error) => self.not_understood.push(error),
                Event::Split(source) => self.split(source)?,
                Event::Elsewhere(library, error) => self.follow(&library, error)?,
            }
        }
        Ok(())
    }

    /// Reads a split library's part of its archives. In a folder or a wheel, those have their own turn.
    fn follow(&mut self, library: &SplitLibrary, error: Error) -> Result<()> {
        let is_answered = library.can_be_followed() && (self.work.on_split)(library);
        let is_named = library.source.in_folder.is_none() && library.member.is_none();
        self.walked.has_found |= is_answered;
        if !is_answered && !is_named {
            self.split_library_error.get_or_insert(error);
            return Ok(());
        }
        let archives = library.archives_on_disk();
        if archives.is_empty() && !is_answered {
            return self.receive(vec![Event::Failed(error)]);
        }
        for (path, _) in archives {
            let mut archive = library.source.neighbour(path);
            if self.files.find(&archive.location()).is_none() {
                archive.kpack_key = Some(library.reference.key.clone());
                self.split(&archive)?;
            }
        }
        Ok(())
    }

    fn all(&mut self) -> Result<()> {
        let Self { files, work, buffers, .. } = *self;
        if let [only] = &files.sources[..]
            && !only.is_skipped()
        {
            return self.split(only);
        }
        let threads = files.options.thread_count();
        let groups = groups_of_files(&files.sources, threads);
        let run =
            |group: &'s [Arc<Source>]| group.iter().flat_map(|file| files.run_file(file, work, buffers)).collect();
        ordered::run(|| threads, groups, run, |events| self.receive(events))
    }

    fn split(&mut self, source: &Source) -> Result<()> {
        let read = source.loaded().and_then(|source| source.with_part(|file| self.split_bytes(&source, file)));
        read.unwrap_or_else(|error| self.receive(vec![Event::Failed(error)]))
    }

    /// Nothing is handed on unless the file is still as it was opened.
    fn split_bytes(&mut self, source: &Source, file: &Bytes) -> Result<()> {
        let (files, work) = (self.files, self.work);
        let is_large = file.len() >= LARGE;
        // Asking for the number of cores takes a noticeable part of the time for a small file.
        let searchers = if is_large { files.options.thread_count() } else { 1 };
        let mut scan = scan_with(file, files.options.container(), self.buffers, searchers).as_far_as(self.last_wanted);
        // Starting LLVM is much work, however small the object.
        let enough = if is_large && files.llvm().is_none() { WEIGHT_OF_A_GROUP } else { 0 };
        let jobs = grouped(jobs(&files.selector, source, &mut scan), enough);
        let run = |group: Vec<_>| group.into_iter().flat_map(|job| files.run(source, file, job, work)).collect();
        let receive = |events| file.expect_intact().and_then(|()| self.receive(events));
        ordered::run(|| files.options.thread_count(), jobs, run, receive)?;
        // An archive that a library has led to is not among the input.
        let accounts = if source.kpack_key.is_some() { Vec::new() } else { Account::of_scan(source, &scan) };
        self.receive(vec![Event::FileEnded(file.len() as u64, accounts)])
    }

    /// Says what was passed over. That is an error if there was nothing else.
    fn conclude(&mut self) -> Result<()> {
        let observer = self.files.observer();
        let is_fruitless = !self.walked.has_found && self.files.selector.selection == Selection::new();
        let mut errors = Vec::from_iter(self.split_library_error.take().filter(|_| is_fruitless));
        match self.not_understood.first() {
            Some(first) if self.walked.has_found => {
                let objects = counted(self.not_understood.len(), "object");
                observer.remark(&format!("Passed over {objects} that hsaco does not read, such as {first}."));
            }
            _ => errors.append(&mut self.not_understood),
        }
        if let Some(doubt) = Account::doubt(&self.accounts).filter(|_| is_fruitless && !self.walked.has_failed) {
            observer.remark(&doubt);
        }
        self.receive(errors.into_iter().map(Event::Failed).collect())
    }
}

impl Files {
    /// Calls `work` on any thread for each selected object, and `take` with its results, in the order of the input.
    ///
    /// An error of `work` gets the object's place and goes to the [`Observer`](crate::Observer), as does a damaged file.
    /// An error of `take` ends it all. It is an error if nothing is selected.
    pub fn walk<T: Send>(
        &self,
        work: impl Fn(&Object<'_>) -> Result<T> + Sync,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.walk_objects(work, take).map(drop)
    }

    /// The result for the only selected object that `work` has one for. If there are several, the error lists them.
    pub fn walk_one<T: Send>(&self, work: impl Fn(&Object<'_>) -> Result<Option<T>> + Sync) -> Result<T> {
        let (mut first, mut titles) = (None, Vec::new());
        let titled = |object: &Object| Ok(work(object)?.map(|result| (object.title(), result)));
        let take = |found| {
            if let Some((title, result)) = found {
                titles.push(title);
                first.get_or_insert(result);
            }
            Ok(())
        };
        self.walk_objects(titled, take)?.expect_whole()?;
        match first {
            Some(result) if titles.len() == 1 => Ok(result),
            Some(_) => {
                Err(error!(Invalid + SelectOne, "this takes one object, and several are selected").listing(titles))
            }
            None => bail!(Invalid, "none of the selected objects has what this command needs"),
        }
    }

    /// What `work` makes of all selected objects, in one list.
    pub(crate) fn gather<I: IntoIterator + Send>(
        &self,
        work: impl Fn(&Object) -> Result<I> + Sync,
    ) -> Result<(Vec<I::Item>, Walked)> {
        let mut all = Vec::new();
        let take = |items| {
            all.extend(items);
            Ok(())
        };
        self.walk_objects(work, take).map(|walked| (all, walked))
    }

    pub(crate) fn walk_objects<T: Send>(
        &self,
        work: impl Fn(&Object) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<Walked> {
        let on_object = |object: &Object, _: &Batch| work(object);
        let work = Work::on_objects(&on_object);
        self.expect_selected(self.walk_batches(&work, &mut take)?)
    }

    /// Here it is no error if nothing is selected.
    pub(crate) fn walk_batches<T: Send>(
        &self,
        work: &Work<T>,
        take: &mut dyn FnMut(T) -> Result<()>,
    ) -> Result<Walked> {
        let last_wanted = self.selector.last_number().unwrap_or(usize::MAX);
        self.walk_as_far_as(last_wanted, work, take).map(|(walked, _)| walked)
    }

    /// As [`walk_batches`](Self::walk_batches), and says what each file holds, in the order of the input.
    pub(crate) fn walk_accounted<T: Send>(
        &self,
        work: &Work<T>,
        take: &mut dyn FnMut(T) -> Result<()>,
    ) -> Result<(Walked, Vec<Account>)> {
        self.walk_as_far_as(usize::MAX, work, take)
    }

    fn walk_as_far_as<T: Send>(
        &self,
        last_wanted: usize,
        work: &Work<T>,
        take: &mut dyn FnMut(T) -> Result<()>,
    ) -> Result<(Walked, Vec<Account>)> {
        self.observer().start("reading", &|| self.sources.iter().map(|source| source.size()).sum());
        let mut receiver = Receiver {
            files: self,
            work,
            take,
            walked: Walked { has_found: false, has_failed: !self.lost_paths.is_empty() },
            behind: 0,
            split_library_error: None,
            not_understood: Vec::new(),
            accounts: Vec::new(),
            last_wanted,
            buffers: &Buffers::default(),
        };
        let outcome = receiver.all();
        self.observer().finish();
        outcome?;
        receiver.conclude()?;
        Ok((receiver.walked, receiver.accounts))
    }

    /// Fails if the selection has matched nothing, and remarks on each of its items that has not.
    pub(crate) fn expect_selected(&self, walked: Walked) -> Result<Walked> {
        match walked {
            Walked { has_failed: true, .. } => {}
            Walked { has_found: false, .. } => return Err(super::selection::nothing_matches(self)),
            _ => self.selector.take_unused().iter().for_each(|it| super::selection::remark_on_unused(self, it)),
        }
        Ok(walked)
    }

    fn run_file<'s, T>(&self, source: &'s Source, work: &Work<T>, buffers: &Buffers) -> Vec<Event<'s, T>> {
        let read = |loaded: &Source, file: &[u8]| {
            if file.len() >= LARGE && Format::of(file).is_none() {
                return vec![Event::Split(source)];
            }
            let mut scan = scan_with(file, self.options.container(), buffers, 1);
            let mut events = Vec::from_iter(
                jobs(&self.selector, loaded, &mut scan).flat_map(|job| self.run(loaded, file, job, work)),
            );
            events.push(Event::FileEnded(loaded.size(), Account::of_scan(loaded, &scan)));
            events
        };
        if let Some(holding) = source.skipped_as() {
            return vec![Event::FileEnded(0, vec![Account::new(source, None, holding.clone())])];
        }
        let events = source.loaded().and_then(|loaded| loaded.with_part(|file| read(&loaded, file)));
        events.unwrap_or_else(|error| vec![Event::Failed(error)])
    }

    fn run<'s, T>(&self, source: &Source, file: &[u8], job: Result<Job>, work: &Work<T>) -> Vec<Event<'s, T>> {
        let Job { batch, entries, starts_batch } = match job {
            Ok(job) => job,
            Err(error) => return vec![Event::of_error(source, error)],
        };
        let loaded = match batch.load(|entry| self.selector.may_select(entry)) {
            Ok(loaded) => loaded,
            Err(error) => return vec![Event::Failed(Error::from(error).in_file(&source.name))],
        };
        let mut events =
            Vec::from_iter(starts_batch.then(|| (work.on_batch)(source, file, &loaded)).flatten().map(Event::Done));
        for entry in batch.entries()[entries].iter().filter(|entry| self.selector.may_select(entry)) {
            let object = loaded.bytes(entry).map(|bytes| Object::new(source, entry, bytes, self));
            let Some(object) = object.filter(|object| self.selector.selects(object)) else { continue };
            match (work.on_object)(&object, &batch) {
                Ok(result) => events.push(Event::Done(result)),
                Err(error) if object.is_not_ours() => events.push(Event::NotUnderstood(object.locate(error))),
                Err(error) => object.fault(error),
            }
            events.extend(object.take_faults().into_iter().map(Event::Failed));
        }
        let position = batch.entries().first().and_then(|entry| entry.offset);
        events.push(Event::Reached(position.or(batch.bundle().map(|bundle| bundle.offset)).unwrap_or(0)));
        events
    }
}
