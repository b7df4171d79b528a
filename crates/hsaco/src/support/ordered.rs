//! Work on several threads, with the results in the order of the jobs.
//!
//! Each job has a channel of its own for its one result. A worker that takes a job puts the receiving end into a
//! queue before it lets go of the list of jobs, so the queue has the order of the jobs, whichever is done first. The
//! calling thread goes down the queue and waits for each result.
//!
//! The queue is short. When the caller is slow the workers wait for a place in it, so output streams and memory stays
//! small. When the caller gives up the queue closes, and they end.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, SyncSender};

use crate::support::error::{Error, Result};

/// How many results may wait, for each thread.
const QUEUE_LENGTH: usize = 8;

pub(crate) fn run<J: Send, R: Send>(
    threads: impl FnOnce() -> usize,
    mut jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(J) -> R + Sync,
    mut take: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let first: Vec<_> = jobs.by_ref().take(2).collect();
    let threads = if first.len() < 2 { 1 } else { threads() };
    let mut jobs = first.into_iter().chain(jobs);
    if threads == 1 {
        return jobs.try_for_each(|job| take(work(job)));
    }
    let (jobs, work) = (&Mutex::new(jobs.fuse()), &work);
    std::thread::scope(|scope| {
        let (queue, results) = mpsc::sync_channel(threads * QUEUE_LENGTH);
        for (number, queue) in vec![queue; threads].into_iter().enumerate() {
            match std::thread::Builder::new().spawn_scoped(scope, move || worker(jobs, work, &queue)) {
                Ok(_) => {}
                Err(error) if number == 0 => return Err(Error::from(error).at("cannot start a thread")),
                // Those that the system has granted do the work.
                Err(_) => break,
            }
        }
        // A result fails to come only if its worker has panicked, which the end of the scope passes on.
        results.into_iter().map_while(|result| result.recv().ok()).try_for_each(take)
    })
}

/// Makes jobs of so many items each, for items that are less work than handing them over.
pub(crate) fn chunks<T>(items: impl Iterator<Item = T> + Send, size: usize) -> impl Iterator<Item = Vec<T>> + Send {
    let mut items = items.fuse();
    std::iter::from_fn(move || Some(Vec::from_iter(items.by_ref().take(size))).filter(|chunk| !chunk.is_empty()))
}

fn worker<J, R>(
    jobs: &Mutex<impl Iterator<Item = J>>,
    work: impl Fn(J) -> R,
    queue: &SyncSender<Receiver<R>>,
) -> Option<()> {
    loop {
        let (done, result) = mpsc::sync_channel(1);
        let mut jobs = jobs.lock().ok()?;
        let job = jobs.next()?;
        queue.send(result).ok()?;
        drop(jobs);
        done.send(work(job)).ok()?;
    }
}
