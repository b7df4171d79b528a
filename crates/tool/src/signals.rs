//! Ending in good order when the system ends us.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};

/// Rust aborts when an allocation fails, after saying so. For a script that is work that could not be done.
pub(crate) fn exit_when_memory_runs_out() {
    _ = signal_hook::flag::register_conditional_shutdown(signal_hook::consts::SIGABRT, 2, Arc::new(true.into()));
}

/// From now on, a signal that ends the process first removes the files that are half written.
#[cfg(unix)]
pub(crate) fn clean_up_when_ended() {
    let heeded = heeded();
    let (ready, is_ready) = std::sync::mpsc::channel::<()>();
    // The handlers are set up by the thread that serves them, so there are none if it cannot start.
    let wait = move || {
        let signals = signal_hook::iterator::Signals::new(heeded);
        drop(ready);
        for signal in signals.ok()?.forever() {
            hsaco::save::abandon_writes(|| _ = signal_hook::low_level::emulate_default_handler(signal));
        }
        Some(())
    };
    _ = std::thread::Builder::new().stack_size(128 << 10).spawn(wait);
    _ = is_ready.recv();
}

#[cfg(not(unix))]
pub(crate) fn clean_up_when_ended() {}

/// A signal that asks us to end, which the work may first wind up for.
pub(crate) struct Interruption(Arc<AtomicUsize>);

impl Interruption {
    pub(crate) fn catch() -> Self {
        let received = Arc::new(AtomicUsize::new(0));
        heeded().for_each(|signal| _ = signal_hook::flag::register_usize(signal, received.clone(), signal as usize));
        Self(received)
    }

    pub(crate) fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed) != 0
    }

    /// Ends the process as the signal would have, if one has come.
    pub(crate) fn obey(&self) {
        if self.has_come() {
            _ = signal_hook::low_level::emulate_default_handler(self.0.load(Ordering::Relaxed) as _);
        }
    }
}

#[cfg(unix)]
fn heeded() -> impl Iterator<Item = std::ffi::c_int> {
    use signal_hook::consts::{SIGHUP, SIGQUIT};

    [SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().filter(|&signal| !is_ignored(signal))
}

#[cfg(not(unix))]
fn heeded() -> impl Iterator<Item = std::ffi::c_int> {
    [SIGINT, SIGTERM].into_iter()
}

/// Whether we were started with the signal ignored, as `nohup` does it. A handler would undo that.
#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only fills in the old one.
    #[expect(unsafe_code)]
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
