//! Opening bytes as the command does, which goes on past a fault.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hsaco::{Error, Files, Observer, Options};

pub(crate) const DECOMPRESSED_LIMIT: u64 = 1 << 20;

/// Lets every fault pass, and remembers that there was one.
#[derive(Clone, Default)]
pub(crate) struct Faults(Arc<AtomicBool>);

impl Faults {
    /// Whether there has been one since the last call.
    pub(crate) fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}

impl Observer for Faults {
    fn fault(&self, _: Error) -> hsaco::Result<()> {
        self.0.store(true, Ordering::Relaxed);
        Ok(())
    }
}

/// With these, the first fault ends the work.
pub(crate) fn strict() -> Options {
    Options::new().threads(NonZero::<usize>::MIN).decompressed_limit(DECOMPRESSED_LIMIT)
}

pub(crate) fn open(bytes: &[u8]) -> (Files, Faults) {
    let faults = Faults::default();
    (strict().observer(faults.clone()).open_bytes(bytes.to_vec()), faults)
}

/// The bytes of each object.
pub(crate) fn objects(files: &Files) -> hsaco::Result<Vec<Vec<u8>>> {
    let mut all = Vec::new();
    let take = |bytes| {
        all.push(bytes);
        Ok(())
    };
    files.walk(|object| Ok(object.bytes().to_vec()), take).map(|()| all)
}
