//! What is to become of one file, while it waits for the others.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use hsaco_elf::Rope;
use hsaco_target::TargetId;

use super::kpack_name::NewKpackTarget;
use super::rewritten::ReadBack;
use crate::files::{Contents, Source};
use crate::support::bytes::Spool;
use crate::support::save;
use crate::support::stamp::Stamp;
use crate::{Bytes, Error, Result};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Fate {
    /// Something in it is selected, and is already as it should be.
    #[default]
    Unchanged,
    Changed,
    /// It is new in its folder.
    Added,
    Deleted(Deletion),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Deletion {
    /// The links that lead to the file, by their paths from its folder.
    pub(super) links: Vec<PathBuf>,
    /// The GPUs that it has nothing for.
    pub(super) keep: Vec<TargetId>,
}

/// A file's new bytes are not held, but only where to find them. So a folder of any size needs little memory.
#[derive(Debug)]
pub(super) struct Outcome {
    /// Where the file lies, and where the old pieces come from.
    pub(super) source: Source,
    pub(super) fate: Fate,
    pub(super) kpack_target: Option<NewKpackTarget>,
    /// For a file that is new in its folder, the one that the old pieces come from instead.
    donor: Option<Source>,
    pieces: Vec<Piece>,
    new_bytes: Arc<OnceLock<Bytes>>,
    read_back: Option<ReadBack>,
}

#[derive(Debug)]
enum Piece {
    Old(Range<usize>),
    New(Range<usize>),
    Zeros(usize),
}

impl Outcome {
    /// A file that has its new bytes already.
    pub(super) fn whole(source: Source, size: usize, fate: Fate, read_back: Option<ReadBack>) -> Self {
        Self {
            source,
            fate,
            kpack_target: None,
            donor: None,
            pieces: vec![Piece::Old(0..size)],
            new_bytes: Arc::default(),
            read_back,
        }
    }

    fn base(&self) -> &Source {
        self.donor.as_ref().unwrap_or(&self.source)
    }

    /// The state of the file on disk that it is made from.
    pub(super) fn stamp(&self) -> Option<Stamp> {
        self.base().stamp()
    }

    pub(super) fn has_bytes_of(&self, other: &Self) -> Result<bool> {
        use save::Contents;
        let mut are_equal = false;
        if self.size() == other.size() {
            self.with_bytes(&mut |ours| {
                other.with_bytes(&mut |theirs| {
                    are_equal = ours.chunks().flatten().eq(theirs.chunks().flatten());
                    Ok(())
                })
            })?;
        }
        Ok(are_equal)
    }
}

impl save::Contents for Outcome {
    fn size(&self) -> u64 {
        let length = |piece: &Piece| match piece {
            Piece::Old(range) | Piece::New(range) => range.len() as u64,
            Piece::Zeros(count) => *count as u64,
        };
        self.pieces.iter().map(length).sum()
    }

    fn with_bytes(&self, work: &mut dyn FnMut(&Rope) -> Result<()>) -> Result<()> {
        let new = self.new_bytes.get().map_or(&[][..], |bytes| bytes);
        self.base().with_contents(|old| {
            let mut rope = Rope::new();
            for piece in &self.pieces {
                match piece {
                    Piece::Old(range) => rope.append(old.bytes[range.clone()].into()),
                    Piece::New(range) => rope.append(new[range.clone()].into()),
                    Piece::Zeros(count) => rope.push_zeros(*count as u64),
                }
            }
            work(&rope)
        })?
    }

    fn verify(&self, written: &[u8]) -> Result<()> {
        self.read_back.as_ref().map_or(Ok(()), |expected| expected.verify(written))
    }

    fn is_sparse(&self) -> bool {
        self.stamp().is_some_and(|stamp| stamp.is_sparse())
    }
}

/// Keeps the bytes that the old files lack, for all outcomes of one patch.
#[derive(Default)]
pub(super) struct Store {
    spool: Spool,
    bytes: Arc<OnceLock<Bytes>>,
}

/// A file as it was read.
pub(super) struct Base<'a> {
    pub(super) source: &'a Source,
    pub(super) contents: &'a Contents,
}

impl Store {
    /// The bytes of the outcome can be had once the store is [`close`](Self::close)d.
    pub(super) fn keep(&mut self, base: &Base, file: super::rewritten::NewFile) -> Result<Outcome> {
        let piece = |chunk: &[u8]| match base.contents.bytes.range_of(chunk) {
            Some(range) => Ok(Piece::Old(range)),
            None if chunk.iter().all(|&byte| byte == 0) => Ok(Piece::Zeros(chunk.len())),
            None => self.spool.push(chunk).map(Piece::New),
        };
        let pieces = file.bytes.chunks().map(piece).collect::<io::Result<_>>().map_err(no_room)?;
        let read = base.source.as_read(base.contents);
        let (source, donor) = match file.added_as {
            Some(added) => (added, Some(read)),
            None => (read, None),
        };
        Ok(Outcome {
            source,
            fate: file.fate,
            kpack_target: file.kpack_target,
            donor,
            pieces,
            new_bytes: self.bytes.clone(),
            read_back: file.read_back,
        })
    }

    pub(super) fn close(self) -> Result<()> {
        let bytes = self.spool.finish().map_err(no_room)?;
        self.bytes.get_or_init(|| bytes);
        Ok(())
    }
}

fn no_room(error: io::Error) -> Error {
    Error::from(error).at(format_args!("cannot keep the changes in {}", std::env::temp_dir().display()))
}
