//! A stretch of the file, or of what was inflated from it, and how it was reached.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::budget::Budget;
use crate::codec::Buffers;
use crate::error::{Error, Result, bail};
use crate::options::{Options, Search};

/// The longest member path. Every entry carries a copy, so it must not grow with the file.
const MAX_PATH: usize = 4096;

#[derive(Clone)]
enum Data<'a> {
    File(&'a [u8]),
    /// With the bytes inflated so far for the outermost member, zip files within it included.
    Inflated(Arc<Vec<u8>>, Arc<AtomicU64>),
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
    pub(crate) budget: Arc<Budget>,
    pub(crate) member: Option<Arc<str>>,
    /// As in [`Entry::companion`](crate::Entry::companion).
    pub(crate) companion: Option<Arc<[u8]>>,
    /// How many zip files and archives enclose it.
    depth: usize,
    /// By how much the zip files around it have shrunk it.
    pub(crate) stored_per_byte: f64,
    pub(crate) in_host: bool,
    /// Whether its file or zip member is a static archive, or has it as plain data.
    pub(crate) among_other_data: bool,
    /// The path of the innermost zip member around it, which is a file of its own once that is unpacked.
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
            budget: Budget::new(bytes.len(), options.limits.decompressed_size).into(),
            member: None,
            companion: None,
            depth: 0,
            stored_per_byte: 1.0,
            in_host: false,
            among_other_data: false,
            zip_member: None,
        }
    }

    /// The same file, to be read once more if that is asked for where nothing was found.
    pub(crate) fn last_resort(&self) -> Option<Self> {
        let options = Options { search: Search::Always, ..self.options };
        (self.options.search == Search::AsLastResort).then(|| Self { options, ..self.clone() })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match &self.data {
            Data::File(bytes) => &bytes[self.range.clone()],
            Data::Inflated(bytes, _) => &bytes[self.range.clone()],
        }
    }

    /// The count of bytes inflated to get here, or `None` in the file itself.
    pub(crate) fn inflated(&self) -> Option<&Arc<AtomicU64>> {
        match &self.data {
            Data::File(_) => None,
            Data::Inflated(_, total) => Some(total),
        }
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        Self { range: self.range.start + range.start..self.range.start + range.end, ..self.clone() }
    }

    pub(crate) fn with_inflated(self, bytes: impl Into<Arc<Vec<u8>>>, total: Arc<AtomicU64>) -> Self {
        let bytes = bytes.into();
        Self { range: 0..bytes.len(), data: Data::Inflated(bytes, total), ..self }
    }

    pub(crate) fn named(self, name: &str) -> Result<Self> {
        let path = self.member.as_ref().map_or_else(|| name.to_owned(), |outer| format!("{outer}/{name}"));
        check_path(path.as_bytes())?;
        Ok(Self { member: Some(path.into()), companion: None, ..self })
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
