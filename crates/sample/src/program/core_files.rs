//! Keeping crashes from dumping core.

/// While one lives, children dump no core. They inherit the limit: setting it in each would take a slow `fork`.
pub(crate) struct NoCoreFiles {
    #[cfg(unix)]
    _hold: Option<unix::Hold>,
}

impl NoCoreFiles {
    pub(crate) fn new() -> Self {
        Self {
            #[cfg(unix)]
            _hold: unix::Hold::take(),
        }
    }
}

#[cfg(unix)]
mod unix {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    use std::sync::{Mutex, MutexGuard};

    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    struct Holders {
        count: usize,
        /// The limit from before the first.
        limit: Option<u64>,
    }

    pub(super) struct Hold(());

    impl Hold {
        pub(super) fn take() -> Option<Self> {
            let holders = holders();
            let before = set_core_limit(Some(0));
            let mut holders = holders?;
            if holders.count == 0 {
                holders.limit = before;
            }
            holders.count += 1;
            Some(Self(()))
        }
    }

    impl Drop for Hold {
        fn drop(&mut self) {
            let Some(mut holders) = holders() else { return };
            holders.count -= 1;
            if holders.count == 0 {
                set_core_limit(holders.limit);
            }
        }
    }

    /// A forked child does not wait for the lock, since the thread that holds it may exist only in the parent.
    /// Its limit then stays at 0.
    fn holders() -> Option<MutexGuard<'static, Holders>> {
        static HOLDERS: Mutex<Holders> = Mutex::new(Holders { count: 0, limit: None });
        static FIRST_PROCESS: AtomicU32 = AtomicU32::new(0);
        let process = std::process::id();
        match FIRST_PROCESS.compare_exchange(0, process, Relaxed, Relaxed) {
            Err(first) if first != process => HOLDERS.try_lock().ok(),
            _ => HOLDERS.lock().ok(),
        }
    }

    /// Returns the former one.
    fn set_core_limit(current: Option<u64>) -> Option<u64> {
        let old = getrlimit(Resource::Core);
        _ = setrlimit(Resource::Core, Rlimit { current, ..old });
        old.current
    }
}
