//! The hashes of an object's code. Kernels that share their code share the work.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::shared::SharedHashes;
use crate::support::error::{Result, error};
use crate::support::limits::MAX_CODE_EXPANSION;

#[derive(Debug)]
pub(crate) struct CodeHashes {
    /// By where the code lies in memory.
    known: Mutex<HashMap<Range<usize>, [u8; 32]>>,
    /// How many more bytes may be hashed. Ranges that only overlap share nothing, so their work needs a limit.
    allowance: AtomicUsize,
    has_refused: AtomicBool,
    shared: OnceLock<Option<SharedHashes>>,
}

impl CodeHashes {
    pub(crate) fn new(object_size: usize) -> Self {
        Self {
            known: Mutex::default(),
            allowance: object_size.saturating_mul(MAX_CODE_EXPANSION).into(),
            has_refused: false.into(),
            shared: OnceLock::new(),
        }
    }

    pub(crate) fn without_limit() -> Self {
        Self::new(usize::MAX)
    }

    /// The SHA-256 of a part of the object, in hexadecimal. Past the limit it fails once, and then gives `None`.
    pub(crate) fn of(&self, code: &[u8]) -> Result<Option<String>> {
        let start = code.as_ptr().addr();
        let range = start..start + code.len();
        // Nobody waits for the lock: after a `fork`, its holder may not exist.
        let known = self.known.try_lock().ok().and_then(|known| known.get(&range).copied());
        let digest = match known {
            Some(digest) => digest,
            None => {
                if self.allowance.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(code.len())).is_err() {
                    return self.refuse();
                }
                let digest = Sha256::digest(code).into();
                if let Ok(mut known) = self.known.try_lock() {
                    known.insert(range, digest);
                }
                digest
            }
        };
        Ok(Some(hexadecimal(&digest)))
    }

    /// Those of the functions and variables. `work_out` is called the first time.
    pub(crate) fn shared(&self, work_out: impl FnOnce() -> Option<SharedHashes>) -> Option<&SharedHashes> {
        // Here too, nobody waits for another thread's work.
        if self.shared.get().is_none() {
            _ = self.shared.set(work_out());
        }
        self.shared.get()?.as_ref()
    }

    fn refuse(&self) -> Result<Option<String>> {
        if self.has_refused.swap(true, Relaxed) {
            return Ok(None);
        }
        Err(error!(
            Limit,
            "cannot hash the kernels: they overlap, and add up to more than {MAX_CODE_EXPANSION} times its size"
        ))
    }
}

pub(super) fn hexadecimal(digest: &[u8]) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
