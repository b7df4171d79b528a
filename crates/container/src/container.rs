//! What every container format provides.

use std::sync::Arc;

use hsaco_elf::Rope;

use crate::batch::Batch;
use crate::error::Result;
use crate::holding::Holding;
use crate::options::Options;
use crate::rewriter::Rewriter;
use crate::source::Source;

/// How many bytes are enough to recognise a container.
pub const MAGIC_SIZE: u64 = 4096;

/// A format of files that hold GPU code. Each knows only its own layer.
pub(crate) trait Container: Sync {
    /// Whether the bytes are meant as this format. They may be only the first [`MAGIC_SIZE`].
    fn recognises(&self, bytes: &[u8], options: &Options) -> bool;

    /// What lies in the file, in its order. An error among the items is about one damaged part.
    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>>;

    /// Shows the rewriter each item that `read` yields, in the same order, and puts the file together with what it
    /// answers. `None` if nothing changes. `old` are the bytes of `source`, which the result may borrow.
    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>>;
}

/// Something that a container holds.
pub(crate) enum Item<'a> {
    Batch(Batch<'a>),
    /// A file of any format, which may hold no GPU code at all.
    Member(Source<'a>),
    Later(Later<'a>),
    /// Bytes that give no objects, with the member of a zip or tar file that they lie in.
    Passed(Option<Arc<str>>, Holding),
}

/// Bytes that are not looked into until the rank of their source has its turn.
pub(crate) struct Later<'a> {
    pub(crate) source: Source<'a>,
    pub(crate) open: Box<dyn FnOnce(Source<'a>) -> Items<'a> + Send + 'a>,
}

impl<'a> Source<'a> {
    pub(crate) fn passed(&self, holding: Holding) -> Item<'a> {
        Item::Passed(self.zip_member.clone(), holding)
    }
}

pub(crate) fn later<'a>(source: Source<'a>, open: impl FnOnce(Source<'a>) -> Items<'a> + Send + 'a) -> Item<'a> {
    Item::Later(Later { source, open: Box::new(open) })
}

/// As [`later`], for bytes that are not compressed. Inflated ones are opened now, so that only what they hold waits.
pub(crate) fn when_its_turn_comes<'a>(
    source: Source<'a>,
    open: impl FnOnce(Source<'a>) -> Items<'a> + Send + 'a,
) -> Items<'a> {
    if source.inflated().is_some() { open(source) } else { one(later(source, open)) }
}

pub(crate) fn one(item: Item<'_>) -> Items<'_> {
    Box::new(std::iter::once(Ok(item)))
}

pub(crate) fn items_or_error(items: Result<Items<'_>>) -> Items<'_> {
    items.unwrap_or_else(|error| batches([Err(error)]))
}

pub(crate) type Items<'a> = Box<dyn Iterator<Item = Result<Item<'a>>> + Send + 'a>;

pub(crate) fn batches<'a>(batches: impl IntoIterator<Item = Result<Batch<'a>>, IntoIter: Send + 'a>) -> Items<'a> {
    Box::new(batches.into_iter().map(|batch| batch.map(Item::Batch)))
}

pub(crate) fn members<'a>(members: impl IntoIterator<Item = Result<Source<'a>>, IntoIter: Send + 'a>) -> Items<'a> {
    Box::new(members.into_iter().map(|member| member.map(Item::Member)))
}
