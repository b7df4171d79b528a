//! A file as a sequence of pieces, so that editing a large one copies only what changes.

use std::collections::BTreeMap;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;
use std::{fmt, io};

static ZEROS: [u8; 1 << 16] = [0; _];

/// The unit in which [`Rope::delta`] compares.
const BLOCK: usize = 512;

/// Bytes that several pieces can own together.
pub type Shared = Arc<dyn AsRef<[u8]> + Send + Sync>;

#[derive(Clone)]
enum Piece<'a> {
    Borrowed(&'a [u8]),
    Owned(Shared, Range<usize>),
    Zeros(u64),
}

impl Piece<'_> {
    fn len(&self) -> u64 {
        match self {
            Self::Borrowed(bytes) => bytes.len() as u64,
            Self::Owned(_, range) => range.len() as u64,
            Self::Zeros(count) => *count,
        }
    }

    fn slice(&self, start: u64, end: u64) -> Self {
        let (from, to) = (start as usize, end as usize);
        match self {
            Self::Borrowed(bytes) => Self::Borrowed(&bytes[from..to]),
            Self::Owned(bytes, range) => Self::Owned(bytes.clone(), range.start + from..range.start + to),
            Self::Zeros(_) => Self::Zeros(end - start),
        }
    }

    fn chunks(&self) -> impl Iterator<Item = &[u8]> {
        let block = ZEROS.len() as u64;
        let (blocks, rest) = match self {
            Self::Borrowed(bytes) => (0, *bytes),
            Self::Owned(bytes, range) => (0, &(**bytes).as_ref()[range.clone()]),
            Self::Zeros(count) => (count / block, &ZEROS[..(count % block) as usize]),
        };
        (0..blocks).map(|_| &ZEROS[..]).chain((!rest.is_empty()).then_some(rest))
    }
}

/// Bytes made of pieces that are borrowed, owned or zero. Cloning and slicing copy no contents.
#[derive(Clone, Default)]
pub struct Rope<'a> {
    /// By start offset. They leave no gap, and none is empty.
    pieces: BTreeMap<u64, Piece<'a>>,
    len: u64,
}

impl<'a> Rope<'a> {
    /// An empty rope.
    pub fn new() -> Self {
        Self::default()
    }

    /// The bytes of `new`, owning only the blocks that are not zero and that `old` lacks.
    ///
    /// A block is looked for at the same distance from the start and from the end. Between them these find what lies
    /// before and after a section that has grown, such as megabytes of debug information.
    pub fn delta(old: &'a [u8], new: &[u8]) -> Self {
        #[derive(Clone, Copy, PartialEq)]
        enum Origin {
            Shifted(isize),
            Zeros,
            New,
        }
        let origin = |(index, block): (usize, &[u8])| {
            let is_at = |&shift: &isize| {
                let start = (index * BLOCK).checked_add_signed(shift);
                start.and_then(|start| old.get(start..)).is_some_and(|rest| rest.starts_with(block))
            };
            match [0, old.len() as isize - new.len() as isize].into_iter().find(is_at) {
                Some(shift) => Origin::Shifted(shift),
                None if ZEROS.starts_with(block) => Origin::Zeros,
                None => Origin::New,
            }
        };
        let origins: Vec<_> = new.chunks(BLOCK).enumerate().map(origin).collect();
        let mut rope = Self::new();
        for run in origins.chunk_by(|a, b| a == b) {
            let start = rope.len as usize;
            let bytes = &new[start..new.len().min(start + run.len() * BLOCK)];
            match run[0] {
                Origin::Shifted(shift) => rope.append(old[start.wrapping_add_signed(shift)..][..bytes.len()].into()),
                Origin::Zeros => rope.push_zeros(bytes.len() as u64),
                Origin::New => rope.append(bytes.to_vec().into()),
            }
        }
        rope
    }

    /// The number of bytes.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds bytes at the end.
    pub fn append(&mut self, other: Rope<'a>) {
        other.pieces.into_values().for_each(|piece| self.push(piece));
    }

    /// Adds zeros at the end. They take no memory.
    pub fn push_zeros(&mut self, count: u64) {
        self.push(Piece::Zeros(count));
    }

    /// Adds zeros until the length is a multiple of `align`. An alignment of 0 counts as 1.
    pub fn pad_to(&mut self, align: u64) {
        self.push_zeros(self.len.next_multiple_of(align.max(1)) - self.len);
    }

    /// The bytes in a range, as far as there are any.
    pub fn slice(&self, range: impl RangeBounds<u64>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = self.len.min(match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        });
        let mut slice = Self::new();
        if start < end {
            let first = self.pieces.range(..=start).next_back().map_or(0, |(&offset, _)| offset);
            for (&offset, piece) in self.pieces.range(first..end) {
                slice.push(piece.slice(start.saturating_sub(offset), piece.len().min(end - offset)));
            }
        }
        slice
    }

    /// Replaces the bytes from `offset` on. A write past the end lengthens the rope, with zeros in any gap.
    pub fn overwrite(&mut self, offset: u64, bytes: Rope<'a>) {
        let end = offset + bytes.len;
        self.push_zeros(end.saturating_sub(self.len));
        self.split_at(offset);
        self.split_at(end);
        self.pieces.extract_if(offset..end, |_, _| true).for_each(drop);
        self.pieces.extend(bytes.pieces.into_iter().map(|(start, piece)| (offset + start, piece)));
    }

    /// Shows `store` the bytes that the rope owns. If it answers with a copy, such as a mapped file, the rope uses that.
    pub fn spill(&mut self, store: impl FnOnce(&Rope) -> Option<Shared>) {
        let is_owned = |piece: &Piece| matches!(piece, Piece::Owned(..));
        let mut owned = Self::new();
        self.pieces.values().filter(|piece| is_owned(piece)).for_each(|piece| owned.push(piece.clone()));
        let Some(copy) = store(&owned).filter(|copy| (**copy).as_ref().len() as u64 == owned.len) else { return };
        for (piece, &start) in self.pieces.values_mut().filter(|piece| is_owned(piece)).zip(owned.pieces.keys()) {
            *piece = Piece::Owned(copy.clone(), start as usize..(start + piece.len()) as usize);
        }
    }

    /// The same bytes without a borrow. What lies in `owner` is shared with it, and the rest is copied.
    pub fn anchored(self, owner: &Shared) -> Rope<'static> {
        let whole = (**owner).as_ref();
        let anchor = |piece| match piece {
            Piece::Borrowed(bytes) => match whole.element_offset(&bytes[0]) {
                Some(start) => Piece::Owned(owner.clone(), start..start + bytes.len()),
                None => Piece::Owned(Arc::new(bytes.to_vec()), 0..bytes.len()),
            },
            Piece::Owned(bytes, range) => Piece::Owned(bytes, range),
            Piece::Zeros(count) => Piece::Zeros(count),
        };
        Rope { pieces: self.pieces.into_iter().map(|(start, piece)| (start, anchor(piece))).collect(), len: self.len }
    }

    /// The contents, in order, as slices that are never empty.
    pub fn chunks(&self) -> impl Iterator<Item = &[u8]> {
        self.pieces.values().flat_map(Piece::chunks)
    }

    /// Writes the contents. Small pieces are gathered, so the writer needs no buffer of its own.
    pub fn write_to(&self, writer: impl io::Write) -> io::Result<()> {
        use io::Write;
        let mut writer = io::BufWriter::with_capacity(ZEROS.len(), writer);
        self.chunks().try_for_each(|chunk| writer.write_all(chunk))?;
        writer.flush()
    }

    /// A copy of the contents.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len as usize);
        self.chunks().for_each(|chunk| bytes.extend_from_slice(chunk));
        bytes
    }

    /// The number of bytes at the front that are zero or one of `fillers`.
    pub(crate) fn leading_blanks(&self, fillers: &[u8]) -> u64 {
        let is_data = |byte: &u8| *byte != 0 && !fillers.contains(byte);
        let mut stored = self.pieces.iter().filter(|(_, piece)| !matches!(piece, Piece::Zeros(_)));
        let first = stored.find_map(|(start, piece)| {
            piece.chunks().flatten().position(is_data).map(|position| start + position as u64)
        });
        first.unwrap_or(self.len)
    }

    pub(crate) fn zeros(count: u64) -> Self {
        Self::of(Piece::Zeros(count))
    }

    fn push(&mut self, piece: Piece<'a>) {
        if let length @ 1.. = piece.len() {
            self.pieces.insert(self.len, piece);
            self.len += length;
        }
    }

    fn of(piece: Piece<'a>) -> Self {
        let mut rope = Self::new();
        rope.push(piece);
        rope
    }

    fn split_at(&mut self, offset: u64) {
        let Some((&start, piece)) = self.pieces.range_mut(..offset).next_back() else { return };
        if offset - start < piece.len() {
            let tail = piece.slice(offset - start, piece.len());
            *piece = piece.slice(0, offset - start);
            self.pieces.insert(offset, tail);
        }
    }
}

impl<'a> From<&'a [u8]> for Rope<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::of(Piece::Borrowed(bytes))
    }
}

impl From<Vec<u8>> for Rope<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        let range = 0..bytes.len();
        Self::of(Piece::Owned(Arc::new(bytes), range))
    }
}

/// A piece that is borrowed from the very bytes that it is compared with is not read.
impl PartialEq<[u8]> for Rope<'_> {
    fn eq(&self, mut bytes: &[u8]) -> bool {
        self.len == bytes.len() as u64
            && self.chunks().all(|chunk| {
                bytes.split_off(..chunk.len()).is_some_and(|front| std::ptr::eq(front, chunk) || front == chunk)
            })
    }
}

impl fmt::Debug for Rope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Rope").field("len", &self.len).field("pieces", &self.pieces.len()).finish()
    }
}
