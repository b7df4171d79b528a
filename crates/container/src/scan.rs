//! Going through a file and the files within it, whatever their formats.
//!
//! The file is gone through once, in its own order. What has a later [`Rank`] waits for another round, unopened if
//! it can.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use crate::batch::Batch;
use crate::codec::Buffers;
use crate::container::{Item, Items};
use crate::error::{Error, Result};
use crate::formats::{self, is_promising};
use crate::holding::Holding;
use crate::options::Options;
use crate::rank::{Count, Rank};
use crate::source::Source;

/// Lists the GPU code in a file, lazily and in the order of its numbers.
///
/// A damaged part gives an error, and the scan goes on with the next. A file in which no GPU code is found gives one
/// error, for which [`Error::is_no_gpu_code`] holds.
pub fn scan(bytes: &[u8], options: Options) -> Scan<'_> {
    scan_with(bytes, options, &Buffers::default(), 1)
}

/// As [`scan`], with buffers that other scans use too, and with so many threads for the search of plain data.
pub fn scan_with<'a>(bytes: &'a [u8], options: Options, buffers: &Buffers, threads: usize) -> Scan<'a> {
    let mut file = Source::file(bytes, options, is_promising);
    file.buffers = buffers.clone();
    file.threads = threads;
    Scan {
        levels: vec![Level::of_items(vec![Item::Member(file)])],
        rank: Rank::Listed,
        waiting: Vec::new(),
        room_to_wait: options.limits.decompressed_size,
        count: Count::default(),
        last_wanted: usize::MAX,
        holdings: BTreeMap::new(),
        archives: BTreeSet::new(),
        reason: None,
        has_answered: false,
    }
}

/// The path of a member of a zip or tar file, or `None` for the file itself.
type File = Option<Arc<str>>;

/// The iterator that [`scan`] returns.
pub struct Scan<'a> {
    /// What is open, from the outermost in.
    levels: Vec<Level<'a>>,
    /// That of this round.
    rank: Rank,
    /// What has a later rank, in file order.
    waiting: Vec<Item<'a>>,
    /// How many more decompressed bytes may wait.
    room_to_wait: u64,
    count: Count,
    last_wanted: usize,
    holdings: BTreeMap<File, Holding>,
    /// The files whose members are files of their own.
    archives: BTreeSet<File>,
    /// Why the file's own format lists no code.
    reason: Option<Error>,
    has_answered: bool,
}

/// A file or a member, as far as it is unread.
struct Level<'a> {
    items: Items<'a>,
    member: Option<Arc<str>>,
    /// `None` for the items that a round starts with, which come from anywhere.
    file: Option<File>,
}

impl<'a> Level<'a> {
    fn of_items(items: Vec<Item<'a>>) -> Self {
        Self { items: Box::new(items.into_iter().map(Ok)), member: None, file: None }
    }
}

impl<'a> Scan<'a> {
    /// Spares the searching and unpacking that could only find entries with higher numbers than this.
    #[must_use]
    pub fn as_far_as(self, number: usize) -> Self {
        Self { last_wanted: number, ..self }
    }

    /// What the file holds, once the scan has ended. For a zip or tar file, that is said of each member by its path.
    pub fn holdings(&self) -> impl Iterator<Item = (Option<&str>, &Holding)> {
        let is_answered_by_members =
            |file: &File, holding: &Holding| self.archives.contains(file) && *holding == Holding::Nothing;
        let own = self.holdings.iter().filter(move |(file, holding)| !is_answered_by_members(file, holding));
        own.map(|(file, holding)| (file.as_deref(), holding))
    }

    /// The numbers with which a rank starts.
    pub(crate) fn count_before(mut self, rank: Rank) -> Count {
        while self.rank < rank {
            while self.next_in_round().is_some() {}
            self.start_round();
        }
        self.count
    }

    /// False if there is none left.
    fn start_round(&mut self) -> bool {
        let Some(rank) = self.rank.next() else { return false };
        self.rank = rank;
        self.levels = vec![Level::of_items(std::mem::take(&mut self.waiting))];
        self.count.entries <= self.last_wanted
    }

    fn next_in_round(&mut self) -> Option<Result<Batch<'a>>> {
        loop {
            let level = self.levels.last_mut()?;
            let error = match level.items.next().map(|item| self.take(item?)) {
                Some(Ok(Some(batch))) => return Some(Ok(batch)),
                Some(Ok(None)) => continue,
                Some(Err(error)) => error,
                None => {
                    self.levels.pop();
                    continue;
                }
            };
            if let Some(error) = self.report(error) {
                return Some(Err(error));
            }
        }
    }

    /// `None` unless the item is a batch whose turn has come.
    fn take(&mut self, item: Item<'a>) -> Result<Option<Batch<'a>>> {
        match item {
            Item::Batch(mut batch) if batch.rank() > self.rank => {
                self.make_wait(&mut batch.source)?;
                batch.host.iter_mut().try_for_each(|host| self.make_wait(host))?;
                self.waiting.push(Item::Batch(batch));
            }
            Item::Batch(mut batch) => {
                self.note(&batch.source.zip_member, Holding::Code);
                batch.number(&mut self.count);
                return Ok(Some(batch));
            }
            Item::Later(mut later) if later.source.rank > self.rank => {
                self.note(&later.source.zip_member, Holding::Nothing);
                self.make_wait(&mut later.source)?;
                self.waiting.push(Item::Later(later));
            }
            Item::Later(later) => self.open(later.source, later.open),
            Item::Member(source) => self.open(source, formats::read),
            Item::Passed(file, holding) => self.note(&file, holding),
        }
        Ok(None)
    }

    fn open(&mut self, source: Source<'a>, read: impl FnOnce(Source<'a>) -> Items<'a>) {
        self.note(&source.zip_member, Holding::Nothing);
        let member = source.member.clone();
        let file = Some(source.zip_member.clone());
        self.levels.push(Level { items: read(source), member, file });
    }

    fn make_wait(&mut self, source: &mut Source<'a>) -> Result<()> {
        let too_much = || Error::limit("the decompressed code that waits for its number is above the limit".into());
        let left = self.room_to_wait.checked_sub(source.detach());
        self.room_to_wait = left.ok_or_else(|| too_much().ending_the_scan())?;
        Ok(())
    }

    fn note(&mut self, file: &File, holding: Holding) {
        let outer = self.levels.last().and_then(|level| level.file.as_ref());
        if let Some(outer) = outer.filter(|&outer| outer != file) {
            self.archives.insert(outer.clone());
        }
        let known = self.holdings.entry(file.clone()).or_insert(Holding::Nothing);
        if holding > *known {
            *known = holding;
        }
    }

    /// The error of the innermost level, unless it only says that there is nothing.
    fn report(&mut self, error: Error) -> Option<Error> {
        /// The round's own level, and that of the file.
        const DEPTH_OF_FILE: usize = 2;
        if error.is_no_gpu_code() {
            if self.rank == Rank::Listed && self.levels.len() == DEPTH_OF_FILE {
                self.reason.get_or_insert(error);
            }
            return None;
        }
        let level = self.levels.last()?;
        let error = error.in_member(level.member.as_deref());
        self.note(&level.file.clone().flatten(), Holding::Code);
        if error.ends_scan {
            self.levels.clear();
            self.waiting.clear();
        }
        Some(error)
    }

    /// It says that there is no code only if all bytes were searched.
    fn nothing_found(&mut self) -> Error {
        let telling = self.holdings().filter(|(file, holding)| file.is_none() || holding.may_hide_code());
        match telling.max_by_key(|(_, holding)| *holding) {
            Some((file, holding)) if holding.may_hide_code() => Error::not_searched(holding).in_member(file),
            Some((_, Holding::Blank(blank))) => Error::no_gpu_code(blank),
            _ => self.reason.take().unwrap_or_else(|| Error::no_gpu_code("none of its members or contents holds any")),
        }
    }
}

impl<'a> Iterator for Scan<'a> {
    type Item = Result<Batch<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(next) = self.next_in_round() {
                self.has_answered = true;
                return Some(next);
            }
            if !self.start_round() {
                self.levels.clear();
                let has_answered = std::mem::replace(&mut self.has_answered, true);
                return (!has_answered).then(|| Err(self.nothing_found()));
            }
        }
    }
}

impl fmt::Debug for Scan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("so_far", &self.count).finish_non_exhaustive()
    }
}
