//! A lock for the whole process that cannot hang a forked child.
//!
//! `fork`, as in Python's multiprocessing, copies a lock but not the thread that holds it. So only the process that
//! first took the lock ever waits for it.

use std::process;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

pub(super) struct ProcessLock<T> {
    mutex: Mutex<T>,
    /// 0 until the lock is first taken.
    owner: AtomicU32,
}

impl<T> ProcessLock<T> {
    pub(super) const fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), owner: AtomicU32::new(0) }
    }

    /// `None` in a forked child, if the lock is held.
    pub(super) fn lock(&self) -> Option<MutexGuard<'_, T>> {
        if self.owner.load(Relaxed) == 0 {
            self.owner.store(process::id(), Relaxed);
        }
        match self.mutex.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) if self.owner.load(Relaxed) != process::id() => None,
            Err(TryLockError::WouldBlock) => Some(self.mutex.lock().unwrap_or_else(PoisonError::into_inner)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_process_takes_a_free_lock_and_never_waits_for_a_held_one() {
        let lock = ProcessLock::new(());
        lock.owner.store(process::id() + 1, Relaxed);
        let held = lock.lock();
        assert!(held.is_some());
        assert!(lock.lock().is_none());
    }
}
