//! Surviving SIGBUS, which the system sends to whoever reads a mapped page that the file no longer has.
//!
//! The handler puts zeros in the place of the whole mapping and marks it, and the reader goes on. Any other SIGBUS goes
//! to whoever had the signal before. A handler may take no lock, so the mappings stand in a fixed table of atomics.

#![expect(unsafe_code, reason = "no safe interface gives a signal's address, or maps over existing pages")]

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// Each mapping also holds a descriptor, of which a process usually has 1,024.
const MOST_MAPPINGS: usize = 256;

struct Slot {
    /// 0 while the slot is free.
    start: AtomicUsize,
    length: AtomicUsize,
    has_lost_pages: AtomicBool,
}

static SLOTS: [Slot; MOST_MAPPINGS] = [const {
    Slot { start: AtomicUsize::new(0), length: AtomicUsize::new(0), has_lost_pages: AtomicBool::new(false) }
}; _];

/// What the signal did before we took it. It is never freed, since the handler may be reading it.
static FORMER_ACTION: AtomicPtr<libc::sigaction> = AtomicPtr::new(ptr::null_mut());

/// While it lives, reading a mapping cannot end the process.
pub(super) struct Watch(&'static Slot);

impl Watch {
    /// `None` if the table is full.
    pub(super) fn new(mapping: &[u8]) -> Option<Self> {
        let start = mapping.as_ptr().addr();
        let slot = SLOTS.iter().find(|slot| slot.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok())?;
        slot.has_lost_pages.store(false, SeqCst);
        slot.length.store(mapping.len(), SeqCst);
        Some(Self(slot))
    }

    /// Takes the signal. Others may have done so since the last time, as Python's `faulthandler` does.
    pub(super) fn renew(&self) {
        let handler = on_bus_error as extern "C" fn(_, _, _) as libc::sighandler_t;
        // SAFETY: all zeros are a valid `sigaction`, and the handler has the form that SA_SIGINFO calls for.
        let former = unsafe {
            let mut ours: libc::sigaction = std::mem::zeroed();
            let mut former = ours;
            ours.sa_sigaction = handler;
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGBUS, &raw const ours, &raw mut former);
            former
        };
        if former.sa_sigaction != handler {
            FORMER_ACTION.store(Box::into_raw(Box::new(former)), SeqCst);
        }
    }

    pub(super) fn has_lost_pages(&self) -> bool {
        self.0.has_lost_pages.load(SeqCst)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.length.store(0, SeqCst);
        self.0.start.store(0, SeqCst);
    }
}

impl Slot {
    /// Whether the address lies in this mapping, which can now be read again.
    fn mend(&self, address: usize) -> bool {
        let start = self.start.load(SeqCst);
        let length = self.length.load(SeqCst);
        // Another thread may have given the slot to another mapping between the two.
        if start == 0 || self.start.load(SeqCst) != start || !(start..start + length).contains(&address) {
            return false;
        }
        self.has_lost_pages.store(true, SeqCst);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        // SAFETY: the range is a mapping of ours, and the thread that has just read it keeps it alive.
        unsafe { libc::mmap(start as *mut c_void, length, libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED }
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the system hands over a valid record, which has an address if it comes from a failed access.
    let address = unsafe { ((*info).si_code == libc::BUS_ADRERR).then(|| (*info).si_addr().addr()) };
    if address.is_some_and(|address| SLOTS.iter().any(|slot| slot.mend(address))) {
        return;
    }
    // The former handler gets it only once, since it may hand the signal back to us.
    let former = FORMER_ACTION.swap(ptr::null_mut(), SeqCst);
    // SAFETY: a handler may make these calls, and `former` is an action that the system gave us.
    unsafe {
        if former.is_null() {
            libc::signal(signal, libc::SIG_DFL);
        } else {
            libc::sigaction(signal, former, ptr::null_mut());
        }
        // A failed access is tried again when we return, and so raises the signal by itself.
        if address.is_none() {
            libc::raise(signal);
        }
    }
}
