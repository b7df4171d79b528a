//! Going through a file and the files within it, whatever their formats.

use std::fmt;
use std::sync::Arc;

use crate::batch::{Batch, Numbering};
use crate::container::{Item, Items};
use crate::error::{Error, Result};
use crate::formats::{self, is_promising};
use crate::options::Options;
use crate::source::Source;

/// Lists the GPU code in a file, lazily and in file order.
///
/// A damaged part gives an error, and the scan goes on with the next. A file without GPU code gives one error, for
/// which [`Error::is_no_gpu_code`] holds.
pub fn scan(bytes: &[u8], options: Options) -> Scan<'_> {
    let unread = Some(Source::file(bytes, options, is_promising));
    Scan { unread, file: None, members: Vec::new(), numbering: Numbering::default() }
}

/// The iterator that [`scan`] returns.
pub struct Scan<'a> {
    /// The file, until the scan starts.
    unread: Option<Source<'a>>,
    /// The file, from then until the scan ends.
    file: Option<Level<'a>>,
    /// The members that are open, from the outermost in.
    members: Vec<Level<'a>>,
    numbering: Numbering,
}

/// A file or a member, as far as it is unread.
struct Level<'a> {
    items: Items<'a>,
    member: Option<Arc<str>>,
}

impl<'a> Level<'a> {
    fn open(source: Source<'a>) -> Self {
        Self { member: source.member.clone(), items: formats::read(source) }
    }
}

impl<'a> Scan<'a> {
    fn first_batch(&mut self, file: Source<'a>) -> Result<Batch<'a>> {
        let (last_resort, search) = (file.last_resort(), file.options.search);
        self.file = Some(Level::open(file));
        match (self.next_batch().unwrap_or_else(|| Err(Error::holds_nothing(search))), last_resort) {
            (Err(reason), Some(file)) if reason.is_no_gpu_code() => {
                self.first_batch(file).map_err(|error| if error.is_no_gpu_code() { reason } else { error })
            }
            (first, _) => first,
        }
    }

    fn next_batch(&mut self) -> Option<Result<Batch<'a>>> {
        loop {
            let level = self.members.last_mut().or(self.file.as_mut())?;
            match level.items.next() {
                Some(Ok(Item::Batch(batch))) => return Some(Ok(batch)),
                Some(Ok(Item::Member(source))) => self.members.push(Level::open(source)),
                Some(Err(error)) if error.is_no_gpu_code() && level.member.is_some() => {}
                Some(Err(error)) => return Some(Err(error.in_member(level.member.as_deref()))),
                None if self.members.is_empty() => self.file = None,
                None => drop(self.members.pop()),
            }
        }
    }
}

impl<'a> Iterator for Scan<'a> {
    type Item = Result<Batch<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut next = match self.unread.take() {
            Some(file) => self.first_batch(file),
            None => self.next_batch()?,
        };
        match &mut next {
            Ok(batch) => self.numbering.number(batch),
            Err(error) if error.ends_scan => (self.file, self.members) = (None, Vec::new()),
            Err(_) => {}
        }
        Some(next)
    }
}

impl fmt::Debug for Scan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("so_far", &self.numbering).finish_non_exhaustive()
    }
}
