//! Going through a file and the files within it, whatever their formats.

use std::fmt;
use std::sync::Arc;

use crate::batch::{Batch, Numbering};
use crate::container::{Item, Items};
use crate::error::{Error, Result};
use crate::formats::{is_promising, recognise};
use crate::options::Options;
use crate::source::Source;

/// Lists the GPU code in a file, lazily and in file order.
///
/// A damaged part gives an error, and the scan goes on with the next. A file without GPU code gives one error, for
/// which [`Error::is_no_gpu_code`] holds.
pub fn scan(bytes: &[u8], options: Options) -> Scan<'_> {
    let file = Level::open(Source::file(bytes, options, is_promising));
    Scan { file: Some(file), members: Vec::new(), numbering: Numbering::default(), is_silent: true }
}

/// The iterator that [`scan`] returns.
pub struct Scan<'a> {
    /// `None` once the scan has ended.
    file: Option<Level<'a>>,
    /// The members that are open, from the outermost in.
    members: Vec<Level<'a>>,
    numbering: Numbering,
    is_silent: bool,
}

/// A file or a member, as far as it is unread.
struct Level<'a> {
    items: Items<'a>,
    member: Option<Arc<str>>,
}

impl<'a> Level<'a> {
    fn open(source: Source<'a>) -> Self {
        let member = source.member.clone();
        let items = recognise(source.bytes(), &source.options).and_then(|format| format.read(source));
        Self { items: items.unwrap_or_else(|error| Box::new(std::iter::once(Err(error)))), member }
    }
}

impl<'a> Scan<'a> {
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
        let was_silent = std::mem::take(&mut self.is_silent);
        let mut next = self.next_batch().or_else(|| was_silent.then(|| Err(Error::holds_nothing())))?;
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
