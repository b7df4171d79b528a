//! The names that were demangled last. A library has each name once for every target, and those follow one another.

use std::sync::Arc;

use foldhash::HashMap;

use super::demangle::{Spelling, demangle};
use super::lock::ProcessLock;
use crate::support::memory::memory_limit;

/// When the newer names take so many bytes, they become the older ones, and those are forgotten.
const GENERATION_SIZE: usize = 8 << 20;
/// Under a limit on memory, they take no more than one of so many parts of it.
const SHARES_OF_MEMORY: u64 = 32;
/// What an entry takes beside its two texts.
const OVERHEAD: usize = 112;

/// A name that cannot be demangled is remembered too, since it may have used up the whole budget.
type Entry = Option<Arc<Spelling>>;

#[derive(Default)]
struct Memo {
    newer: HashMap<Box<str>, Entry>,
    older: HashMap<Box<str>, Entry>,
    /// How many more bytes the newer ones may take.
    room: usize,
}

static MEMO: ProcessLock<Option<Memo>> = ProcessLock::new(None);

pub(super) fn spelling(name: &str) -> Entry {
    if !name.starts_with("_Z") {
        return None;
    }
    if let Some(mut memo) = MEMO.lock()
        && let Some(known) = memo.get_or_insert_default().get(name)
    {
        return known.clone();
    }
    let spelling = demangle(name).map(Arc::new);
    if let Some(mut memo) = MEMO.lock() {
        memo.get_or_insert_default().put(name, spelling.clone());
    }
    spelling
}

impl Memo {
    fn get(&self, name: &str) -> Option<&Entry> {
        self.newer.get(name).or_else(|| self.older.get(name))
    }

    fn put(&mut self, name: &str, entry: Entry) {
        if self.room == 0 {
            self.older = std::mem::take(&mut self.newer);
            self.room = (memory_limit() / SHARES_OF_MEMORY).min(GENERATION_SIZE as u64) as usize;
        }
        let size = name.len() + entry.as_ref().map_or(0, |spelling| spelling.whole().len()) + OVERHEAD;
        self.room = self.room.saturating_sub(size);
        self.newer.insert(name.into(), entry);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_forgets_the_oldest() {
        let mut memo = Memo::default();
        let name = |number: usize| format!("{number}{}", "x".repeat(GENERATION_SIZE / 10));
        (0..25).for_each(|number| memo.put(&name(number), None));
        assert!(memo.get(&name(0)).is_none());
        assert!(memo.get(&name(15)).is_some());
    }
}
