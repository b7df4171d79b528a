//! Work on several threads, with the results in the order of the jobs.

use std::sync::{Mutex, mpsc};

use anyhow::Result;

/// Only a few results wait at any time, so output streams and memory stays small.
pub(super) fn run<J: Send, R: Send>(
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
        let (queue, results) = mpsc::sync_channel(threads * 8);
        for queue in vec![queue; threads] {
            scope.spawn(move || {
                // A job takes its place in the queue while the lock is held, which is what keeps the order.
                let next = || {
                    let mut jobs = jobs.lock().ok()?;
                    let (job, (done, result)) = (jobs.next()?, mpsc::sync_channel(1));
                    queue.send(result).ok().map(|()| (job, done))
                };
                while next().is_some_and(|(job, done)| done.send(work(job)).is_ok()) {}
            });
        }
        results.into_iter().try_for_each(|result| take(result.recv()?))
    })
}
