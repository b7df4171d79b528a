//! Where an object, a bundle or a zstd frame may start in plain data.
//!
//! A host binary has hundreds of megabytes without any. Threads share those out, and note the few windows
//! that have one.

use std::ops::Range;
use std::sync::LazyLock;
use std::thread;

use hsaco_elf::abi;
use memchr::memmem;

use super::{bundle, ccob};
use crate::codec::ZSTD_MAGIC;

static MAGICS: LazyLock<[memmem::Finder<'static>; 4]> =
    LazyLock::new(|| [abi::MAGIC, bundle::MAGIC, ccob::MAGIC, &ZSTD_MAGIC].map(memmem::Finder::new));
/// All magics are looked for in so many bytes at a time, which stay in the cache meanwhile.
const WINDOW: usize = 16 << 10;
/// What a thread looks through at a time. That takes far longer than starting it.
const SHARE: usize = 16 << 20;

/// A search that only goes forwards.
#[derive(Default)]
pub(super) struct Magics {
    /// The magics that start before `window_end`, the last one first.
    hits: Vec<usize>,
    window_end: usize,
    /// Where the windows before `scouted_end` start that have a magic, the last one first.
    busy_windows: Vec<usize>,
    scouted_end: usize,
}

impl Magics {
    /// The next magic that starts at `position` or later.
    pub(super) fn next(&mut self, bytes: &[u8], position: usize, threads: usize) -> Option<usize> {
        loop {
            while let Some(hit) = self.hits.pop() {
                if hit >= position {
                    return Some(hit);
                }
            }
            let start = self.skip_quiet(bytes, position.max(self.window_end), threads);
            if start >= bytes.len() {
                return None;
            }
            self.window_end = start + WINDOW;
            self.hits.extend(in_window(bytes, start));
            self.hits.sort_unstable_by(|a, b| b.cmp(a));
        }
    }

    /// A place from `start` on, with no magic between the two.
    fn skip_quiet(&mut self, bytes: &[u8], start: usize, threads: usize) -> usize {
        if start >= self.scouted_end && threads > 1 && bytes.len().saturating_sub(start) >= SHARE / 4 {
            self.scouted_end = bytes.len().min(start + threads * SHARE);
            self.busy_windows = scout(bytes, start..self.scouted_end, threads);
            self.busy_windows.reverse();
        }
        while self.busy_windows.pop_if(|window| *window + WINDOW <= start).is_some() {}
        self.busy_windows.last().map_or(self.scouted_end, |&window| window).max(start)
    }
}

/// The magics that start in a window, in no order.
fn in_window(bytes: &[u8], start: usize) -> impl Iterator<Item = usize> {
    MAGICS.iter().flat_map(move |magic| {
        let end = bytes.len().min(start + WINDOW + magic.needle().len() - 1);
        magic.find_iter(&bytes[start..end]).map(move |offset| start + offset)
    })
}

/// Where the windows of a stretch start that have a magic.
fn scout(bytes: &[u8], stretch: Range<usize>, threads: usize) -> Vec<usize> {
    let share = stretch.len().div_ceil(threads).next_multiple_of(WINDOW);
    let busy_from = |start: usize| -> Vec<usize> {
        let windows = (start..stretch.end.min(start + share)).step_by(WINDOW);
        windows.filter(|&window| in_window(bytes, window).next().is_some()).collect()
    };
    thread::scope(|scope| {
        let spawn = |start| (start, thread::Builder::new().spawn_scoped(scope, move || busy_from(start)));
        let helpers: Vec<_> = stretch.clone().step_by(share).skip(1).map(spawn).collect();
        let mut busy = busy_from(stretch.start);
        for (start, helper) in helpers {
            // The system may refuse a thread.
            busy.extend(helper.ok().and_then(|helper| helper.join().ok()).unwrap_or_else(|| busy_from(start)));
        }
        busy
    })
}

#[cfg(test)]
mod tests {
    use crate::formats::bundle;
    use crate::formats::magics::{Magics, SHARE, WINDOW};

    #[test]
    fn any_number_of_threads_finds_the_magics_that_lie_across_windows_and_shares() {
        let mut bytes = vec![0; 2 * SHARE + SHARE / 2];
        let last = bytes.len() - bundle::MAGIC.len();
        let places = [0, WINDOW - 1, 5 * WINDOW, SHARE - 2, SHARE + 40, 2 * SHARE - 3, 2 * SHARE + WINDOW - 1, last];
        for place in places {
            bytes[place..][..bundle::MAGIC.len()].copy_from_slice(bundle::MAGIC);
        }
        for threads in 1..=3 {
            let mut magics = Magics::default();
            let first = magics.next(&bytes, 0, threads);
            let found = std::iter::successors(first, |last| magics.next(&bytes, last + 1, threads));
            assert_eq!(Vec::from_iter(found), places, "{threads} threads");

            let mut magics = Magics::default();
            magics.next(&bytes, 0, threads);
            assert_eq!(magics.next(&bytes, SHARE, threads), Some(SHARE + 40), "{threads} threads");
        }
    }
}
