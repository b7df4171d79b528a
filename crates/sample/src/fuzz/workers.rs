//! Threads that run the program, while the calling one watches.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::program::{Halt, Program, Runner};

const BETWEEN_LOOKS: Duration = Duration::from_millis(40);

/// Hands the numbers below `count` to `work`, on so many threads. Returns whether `goes_on` let them all finish.
pub(super) fn share_out(
    program: &Program,
    threads: usize,
    count: u64,
    work: impl Fn(&mut Runner, u64) -> Result<(), Halt> + Sync,
    mut goes_on: impl FnMut() -> bool,
) -> hsaco::Result<bool> {
    // The threads work while the permit lives, so they also end if `goes_on` panics.
    let permit = Arc::new(());
    let (next, granted) = (AtomicU64::new(0), Arc::downgrade(&permit));
    let serve = || {
        let mut is_wanted = || granted.strong_count() > 0;
        let mut runner = Runner::new(program, &mut is_wanted)?;
        let mut numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&number| number < count);
        numbers.try_for_each(|number| work(&mut runner, number))
    };
    thread::scope(|scope| {
        let (sender, endings) = mpsc::channel();
        let (mut permit, mut outcome) = (Some(permit), Ok(true));
        for sender in std::iter::repeat_n(sender, count.min(threads as u64) as usize) {
            if let Err(error) = thread::Builder::new().spawn_scoped(scope, move || sender.send(serve()).is_ok()) {
                outcome = Err(error.into());
            }
        }
        loop {
            permit.take_if(|_| outcome != Ok(true));
            match endings.recv_timeout(BETWEEN_LOOKS) {
                Err(RecvTimeoutError::Disconnected) => return outcome,
                Ok(Err(Halt::Failed(error))) if outcome.is_ok() => outcome = Err(error),
                _ if outcome == Ok(true) => outcome = Ok(goes_on()),
                _ => {}
            }
        }
    })
}
