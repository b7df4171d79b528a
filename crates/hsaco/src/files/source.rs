//! One file: named, found in a folder, piped in, pointed to by a URI, or made by an edit.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hsaco_elf::Rope;

use super::uri::{self, Span};
use crate::bytes::Bytes;
use crate::error::{Error, Result, error};
use crate::file::container_options;
use crate::save::Stamp;

/// Below this size, reading a file costs less than mapping it.
const SMALL: u64 = 64 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Source {
    /// As rows and messages give it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    /// Its path from the folder that it was found in.
    pub(crate) in_folder: Option<PathBuf>,
    pub(crate) span: Option<Span>,
    /// For a file that an edit adds to a folder, the one whose rights it gets.
    pub(crate) copied_from: Option<PathBuf>,
    /// Whether `path` is a file, which a pipe is not.
    pub(crate) is_on_disk: bool,
    /// For a kpack archive that a library has led to: that library's key, since the other entries are not meant.
    pub(super) kpack_key: Option<String>,
    /// Whether it is read only if its first bytes are promising.
    may_be_skipped: bool,
    /// The size from which it is mapped.
    mapped_from: u64,
    held: Held,
}

/// What a source has in memory.
#[derive(Clone, Debug)]
enum Held {
    Nothing,
    Whole(Contents),
    /// The result of an edit. It is joined only if it is read again, and saving it needs no copy.
    Pieces(Rope<'static>, Option<Stamp>, OnceLock<Bytes>),
}

/// The whole of a file, whatever part a URI points to.
#[derive(Clone, Debug)]
pub(crate) struct Contents {
    pub(crate) bytes: Bytes,
    /// The state of the file on disk that they go back to.
    pub(crate) stamp: Option<Stamp>,
}

impl Source {
    pub(super) fn on_disk(name: String, path: PathBuf) -> Self {
        Self {
            name,
            path,
            in_folder: None,
            span: None,
            copied_from: None,
            is_on_disk: true,
            kpack_key: None,
            may_be_skipped: false,
            mapped_from: SMALL,
            held: Held::Nothing,
        }
    }

    pub(crate) fn in_memory(bytes: Bytes) -> Self {
        Self {
            is_on_disk: false,
            held: Held::Whole(Contents { bytes, stamp: None }),
            ..Self::on_disk("-".into(), "-".into())
        }
    }

    /// The files that a path stands for, in order. With `hold`, a single one is read at once. With `scan`, a file in a
    /// folder is read however it starts.
    pub(super) fn find(path: &Path, hold: bool, scan: bool) -> Vec<Result<Self>> {
        if path.is_dir() {
            return below(path, !scan);
        }
        let name = path.to_string_lossy();
        vec![Self::named(path, &name, hold).map_err(|error| error.in_file(&name))]
    }

    fn named(given: &Path, name: &str, hold: bool) -> Result<Self> {
        let (path, span) = uri::parse(given)?;
        let mut source = Self { span, ..Self::on_disk(name.into(), path) };
        // A pipe can be read only once.
        let mut piped = Vec::new();
        if name == "-" {
            io::stdin().read_to_end(&mut piped)?;
        } else if !fs::metadata(&source.path)?.is_file() {
            File::open(&source.path)?.read_to_end(&mut piped)?;
        } else {
            source.held = if hold { Held::Whole(source.read_file()?) } else { Held::Nothing };
            return Ok(source);
        }
        Ok(Self { is_on_disk: false, held: Held::Whole(Contents { bytes: Bytes::new(piped), stamp: None }), ..source })
    }

    /// As if it had been named, and not found in a folder.
    pub(super) fn by_itself(&self) -> Self {
        Self { in_folder: None, ..self.clone() }
    }

    /// The same file, but copied and not mapped if it is smaller than this.
    pub(super) fn copied_below(mut self, size: u64) -> Self {
        if let Held::Whole(Contents { bytes, .. }) = &mut self.held
            && self.is_on_disk
            && (self.mapped_from..size).contains(&(bytes.len() as u64))
        {
            *bytes = Bytes::new(bytes.to_vec());
        }
        Self { mapped_from: self.mapped_from.max(size), ..self }
    }

    pub(super) fn renamed(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    /// The folder that it was found in, as that was named.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.path.ancestors().nth(self.in_folder.as_ref()?.components().count())
    }

    /// A new file in the same folder.
    pub(crate) fn copy_at(&self, in_folder: &Path) -> Self {
        let path = self.folder().unwrap_or(Path::new("")).join(in_folder);
        let copied_from = self.copied_from.clone().or_else(|| Some(self.path.clone()));
        Self { in_folder: Some(in_folder.into()), copied_from, ..Self::on_disk(path.to_string_lossy().into(), path) }
    }

    /// The same file after an edit of the state that had this stamp.
    pub(crate) fn edited(&self, bytes: Rope<'static>, stamp: Option<Stamp>) -> Self {
        Self { span: None, held: Held::Pieces(bytes, stamp, OnceLock::new()), ..self.clone() }
    }

    /// The same file as it is on disk now, unless this is an edit of it.
    pub(crate) fn afresh(&self) -> Self {
        let is_copy = self.is_on_disk && matches!(self.held, Held::Whole(_));
        Self { held: if is_copy { Held::Nothing } else { self.held.clone() }, ..self.clone() }
    }

    /// The same file with its contents at hand for [`share`](Self::share), and the [`part`](Self::part) that is meant.
    pub(super) fn open(&self) -> Result<(Self, Bytes)> {
        let contents = self.read()?;
        let part = contents.bytes.slice(self.part(&contents.bytes)?);
        Ok((if self.is_edited() { self.clone() } else { Self { held: Held::Whole(contents), ..self.clone() } }, part))
    }

    /// These bytes without a copy, if they lie in what the source has in memory.
    pub(crate) fn share(&self, part: &[u8]) -> Option<Bytes> {
        match &self.held {
            Held::Nothing => None,
            Held::Whole(contents) => contents.bytes.share(part),
            Held::Pieces(_, _, joined) => joined.get()?.share(part),
        }
    }

    pub(crate) fn is_edited(&self) -> bool {
        matches!(self.held, Held::Pieces(..))
    }

    pub(super) fn size(&self) -> u64 {
        match &self.held {
            Held::Nothing => fs::metadata(&self.path).map_or(0, |metadata| metadata.len()),
            Held::Whole(contents) => contents.bytes.len() as u64,
            Held::Pieces(bytes, ..) => bytes.len(),
        }
    }

    /// Of a file in a folder that cannot hold GPU code, this gives only the start.
    pub(crate) fn read(&self) -> Result<Contents> {
        match &self.held {
            Held::Nothing => self.read_file().map_err(|error| Error::from(error).in_file(&self.name)),
            Held::Whole(contents) => Ok(contents.clone()),
            Held::Pieces(rope, stamp, joined) => {
                Ok(Contents { bytes: joined.get_or_init(|| Bytes::joined(rope)).clone(), stamp: *stamp })
            }
        }
    }

    fn read_file(&self) -> io::Result<Contents> {
        let file = File::open(&self.path)?;
        let append = |bytes: &mut Vec<u8>, most: u64| {
            bytes.reserve_exact(most as usize);
            (&file).take(most).read_to_end(bytes)
        };
        let (mut bytes, mut stamp) = (Vec::new(), None);
        append(&mut bytes, hsaco_container::MAGIC_SIZE)?;
        if !self.may_be_skipped || hsaco_container::is_promising(&bytes, &container_options(0)) {
            let metadata = file.metadata()?;
            stamp = Some(Stamp::of(&metadata));
            match metadata.len() {
                size if size < self.mapped_from => {
                    append(&mut bytes, size.saturating_sub(hsaco_container::MAGIC_SIZE))?
                }
                _ => return Ok(Contents { bytes: Bytes::map(&file)?, stamp }),
            };
        }
        Ok(Contents { bytes: Bytes::new(bytes), stamp })
    }

    /// The part of the file's bytes that is meant.
    pub(crate) fn part(&self, bytes: &[u8]) -> Result<Range<usize>> {
        let Some(Span { offset, size }) = self.span else { return Ok(0..bytes.len()) };
        let too_short = || error!(Invalid, "the file has only {} bytes", bytes.len()).in_file(&self.name);
        let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..)).ok_or_else(too_short)?;
        let size = size.unwrap_or_else(|| hsaco_container::extent(rest).unwrap_or(rest.len()) as u64);
        (size <= rest.len() as u64).then(|| offset as usize..(offset + size) as usize).ok_or_else(too_short)
    }

    /// The ROCm URI of some bytes, counted from the start of [`part`](Self::part).
    pub(crate) fn uri(&self, offset: u64, size: u64) -> Option<String> {
        let offset = offset + self.span.map_or(0, |span| span.offset);
        (self.is_on_disk && !self.is_edited()).then(|| uri::spell(&self.path, offset, size))?
    }

    /// Whether an error only says that a file, which nobody asked for by name, is of no interest.
    pub(crate) fn passes_over(&self, error: &hsaco_container::Error) -> bool {
        self.in_folder.is_some() && (error.is_no_gpu_code() || error.is_split_by_kpack())
    }

    /// A damaged file counts. One without GPU code is an error, unless it only lies in a folder.
    pub(super) fn holds_code(&self, options: hsaco_container::Options) -> Result<bool> {
        let bytes = self.read()?.bytes;
        match hsaco_container::scan(&bytes[self.part(&bytes)?], options).next().and_then(Result::err) {
            Some(error) if self.passes_over(&error) => Ok(false),
            Some(error) if error.is_no_gpu_code() => Err(Error::from(error).in_file(&self.name)),
            _ => Ok(true),
        }
    }
}

/// Every file below a folder, once: a library's several names must not count it, or edit it, several times.
fn below(folder: &Path, may_be_skipped: bool) -> Vec<Result<Source>> {
    let (root, mut reached) = (folder.canonicalize().unwrap_or_default(), HashSet::new());
    let mut leads_to_new_file = |link: &Path| {
        link.canonicalize().is_ok_and(|target| target.is_file() && !target.starts_with(&root) && reached.insert(target))
    };
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() || entry.path_is_symlink() && leads_to_new_file(entry.path()) => {
                let path = entry.into_path();
                let in_folder = path.strip_prefix(folder).ok().map(Path::to_owned);
                sources.push(Ok(Source {
                    in_folder,
                    may_be_skipped,
                    ..Source::on_disk(path.to_string_lossy().into(), path)
                }));
            }
            Ok(_) => {}
            Err(error) => sources.push(Err(io::Error::from(error).into())),
        }
    }
    sources
}
