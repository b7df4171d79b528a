//! A stretch of the file, or of what was inflated from it, and how it was reached.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hsaco_elf::abi;

use crate::budget::Budget;
use crate::codec::Buffers;
use crate::error::{Error, Result, bail};
use crate::holding::{Holding, MAX_SEARCHED_SIZE, Unsearched};
use crate::options::{Options, Search};
use crate::rank::Rank;

/// The longest member path. Every entry carries a copy, so it must not grow with the file.
const MAX_PATH: usize = 4096;

#[derive(Clone)]
enum Data<'a> {
    File(&'a [u8]),
    Inflated {
        bytes: Arc<Vec<u8>>,
        /// Where they lie in all that was inflated, of which only a part may have been kept.
        start: usize,
        /// The bytes inflated so far for the outermost member, zip files within it included.
        total: Arc<AtomicU64>,
    },
}

#[derive(Clone)]
pub(crate) struct Source<'a> {
    data: Data<'a>,
    /// Where the stretch lies in the file or in the inflated member.
    pub(crate) range: Range<usize>,
    pub(crate) options: Options,
    /// Whether some format recognises a file by these first bytes, so that it is worth decompressing.
    pub(crate) is_promising: fn(&[u8], &Options) -> bool,
    pub(crate) buffers: Buffers,
    /// How many may search it.
    pub(crate) threads: usize,
    pub(crate) budget: Arc<Budget>,
    pub(crate) member: Option<Arc<str>>,
    /// As in [`Entry::companion`](crate::Entry::companion).
    pub(crate) companion: Option<Arc<[u8]>>,
    /// How many zip files and archives enclose it.
    depth: usize,
    /// By how much the zip files around it have shrunk it.
    pub(crate) stored_per_byte: f64,
    pub(crate) in_host: bool,
    pub(crate) in_tar: bool,
    /// Whether its file or zip member is a static archive, or has it as plain data.
    pub(crate) among_other_data: bool,
    /// Whether a search has found it, so that nothing says which program takes it.
    pub(crate) is_plain_data: bool,
    pub(crate) rank: Rank,
    /// The path of the innermost zip or tar member around it, which is a file of its own once that is unpacked.
    pub(crate) zip_member: Option<Arc<str>>,
}

impl<'a> Source<'a> {
    pub(crate) fn file(bytes: &'a [u8], options: Options, is_promising: fn(&[u8], &Options) -> bool) -> Self {
        Self {
            data: Data::File(bytes),
            range: 0..bytes.len(),
            options,
            is_promising,
            buffers: Buffers::default(),
            threads: 1,
            budget: Budget::new(bytes.len(), options.limits.decompressed_size).into(),
            member: None,
            companion: None,
            depth: 0,
            stored_per_byte: 1.0,
            in_host: false,
            in_tar: false,
            among_other_data: false,
            is_plain_data: false,
            rank: Rank::Listed,
            zip_member: None,
        }
    }

    /// The same, with this rank unless it has a later one.
    pub(crate) fn ranked(self, rank: Rank) -> Self {
        Self { rank: self.rank.max(rank), ..self }
    }

    /// Readies a file that no format takes for the search, or says why it is not searched. It needs only the front.
    pub(crate) fn into_plain_data(self, front: &[u8], size: u64) -> Result<Self, Holding> {
        let known = Holding::by_front(front);
        // An ELF file comes here if it is a core dump.
        let is_small = size <= MAX_SEARCHED_SIZE || front.starts_with(abi::MAGIC);
        match (known, self.options.search) {
            (Some(unread @ Holding::Unread(_)), _) => Err(unread),
            (known, Search::Never) => Err(known.unwrap_or(Holding::Nothing)),
            _ if is_small => Ok(self),
            (known, Search::Usual) => Err(known.unwrap_or(Holding::NotSearched(Unsearched::TooLarge))),
            (_, Search::Always) => Ok(self.ranked(Rank::Asked)),
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match &self.data {
            Data::File(bytes) => &bytes[self.range.clone()],
            Data::Inflated { bytes, start, .. } => &bytes[self.range.start - start..self.range.end - start],
        }
    }

    /// The count of bytes inflated to get here, or `None` in the file itself.
    pub(crate) fn inflated(&self) -> Option<&Arc<AtomicU64>> {
        match &self.data {
            Data::File(_) => None,
            Data::Inflated { total, .. } => Some(total),
        }
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        Self { range: self.range.start + range.start..self.range.start + range.end, ..self.clone() }
    }

    pub(crate) fn with_inflated(self, bytes: impl Into<Arc<Vec<u8>>>, total: Arc<AtomicU64>) -> Self {
        let bytes = bytes.into();
        Self { range: 0..bytes.len(), data: Data::Inflated { bytes, start: 0, total }, ..self }
    }

    /// What so many of its bytes decompress to. All that is within one member shares a limit, or each level would
    /// multiply it.
    pub(crate) fn unpacked_to(mut self, bytes: Vec<u8>, stored_size: u64) -> Self {
        let total = self.inflated().cloned().unwrap_or_default();
        total.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.stored_per_byte *= stored_size as f64 / bytes.len().max(1) as f64;
        self.with_inflated(bytes, total)
    }

    fn inflated_so_far(&self) -> u64 {
        self.inflated().map_or(0, |total| total.load(Ordering::Relaxed))
    }

    /// How many bytes the limit leaves for [`unpacked_to`](Self::unpacked_to).
    pub(crate) fn room_to_inflate(&self) -> u64 {
        self.options.limits.decompressed_size.saturating_sub(self.inflated_so_far())
    }

    pub(crate) fn check_room(&self, decompressed: u64) -> Result<()> {
        self.check_size(decompressed.saturating_add(self.inflated_so_far()))
    }

    /// Lets go of the inflated bytes around it, and says how many it still keeps in memory.
    pub(crate) fn detach(&mut self) -> u64 {
        let Data::Inflated { bytes, total, .. } = &self.data else { return 0 };
        if bytes.len() > self.range.len() {
            let bytes = self.bytes().to_vec().into();
            self.data = Data::Inflated { bytes, start: self.range.start, total: total.clone() };
        }
        self.range.len() as u64
    }

    /// Whether both are stretches of the same bytes, and neither was decompressed from the other.
    pub(crate) fn has_bytes_of(&self, other: &Source<'_>) -> bool {
        match (&self.data, &other.data) {
            (Data::File(_), Data::File(_)) => true,
            (Data::Inflated { bytes: own, .. }, Data::Inflated { bytes, .. }) => Arc::ptr_eq(own, bytes),
            _ => false,
        }
    }

    pub(crate) fn named(self, name: &str) -> Result<Self> {
        let path = self.member.as_ref().map_or_else(|| name.to_owned(), |outer| format!("{outer}/{name}"));
        check_path(path.as_bytes())?;
        Ok(Self { member: Some(path.into()), companion: None, ..self })
    }

    /// A member of a zip or tar file, which is a file of its own once that is unpacked.
    pub(crate) fn named_file(self, name: &str) -> Result<Self> {
        let named = self.named(name)?;
        Ok(Self { zip_member: named.member.clone(), among_other_data: false, ..named })
    }

    /// Steps into a zip file or an archive.
    pub(crate) fn deeper(self) -> Result<Self> {
        let limit = self.options.limits.depth;
        if self.depth >= limit {
            bail!("archives are nested more than {limit} deep");
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    /// Whether the file or zip member that it lies in has no other purpose than to hold GPU code.
    pub(crate) fn is_only_gpu_code(&self) -> bool {
        !self.in_host && !self.among_other_data
    }

    pub(crate) fn check_size(&self, decompressed: u64) -> Result<()> {
        Error::check_limit(decompressed, self.options.limits.decompressed_size)
    }

    /// Holds the decompressed size of a bundle against its own limit, and against that of the whole file.
    pub(crate) fn admit_bundle(&self, decompressed: u64) -> Result<()> {
        self.check_size(decompressed)?;
        self.budget.spend_on_bundle(decompressed)
    }

    pub(crate) fn locate(&self, error: Error) -> Error {
        error.in_member(self.member.as_deref())
    }
}

impl AsRef<[u8]> for Source<'_> {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

pub(crate) fn check_path(path: &[u8]) -> Result<()> {
    if path.len() > MAX_PATH {
        bail!("a member's path has {} bytes, above the limit of {MAX_PATH}", path.len());
    }
    Ok(())
}
