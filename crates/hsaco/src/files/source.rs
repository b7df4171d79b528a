//! One file: named, found in a folder, piped in, pointed to by a URI, or made by an edit.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hsaco_container::{Holding, MAGIC_SIZE, MAX_COMPANION_SIZE};

use super::uri::{self, Span};
use crate::support::bytes::Bytes;
use crate::support::error::{Error, Result, error};
use crate::support::save::Origin;
use crate::support::stamp::Stamp;

/// Below this size, reading a file costs less than mapping it.
const SMALL: u64 = 64 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Source {
    /// As rows and messages give it.
    pub(crate) name: String,
    /// As it was given. The system is asked for the [`location`](Self::location).
    pub(crate) path: PathBuf,
    /// The working folder when it was opened.
    base: Arc<Path>,
    /// Its path from the folder that it was found in.
    pub(crate) in_folder: Option<PathBuf>,
    /// Whether that path takes a link, so that the file lies outside the folder.
    pub(crate) is_behind_link: bool,
    pub(crate) span: Option<Span>,
    /// For a file that an edit adds to a folder: the path in that folder of the file that it is made from.
    pub(crate) copied_from: Option<PathBuf>,
    /// Whether `path` is a file, which a pipe is not.
    pub(crate) is_on_disk: bool,
    /// For a kpack archive that a library has led to: that library's key, since the other entries are not meant.
    pub(super) kpack_key: Option<String>,
    /// The size from which it is mapped.
    mapped_from: u64,
    held: Held,
    /// The path and the state of `NAME.json` beside `NAME.hsaco`, where Triton says how to launch it.
    companion: Result<Option<(PathBuf, Stamp)>>,
    /// What that file would hold, for an object that Triton has handed over in memory.
    pub(super) triton_metadata: Option<Bytes>,
}

/// What a source has in memory.
#[derive(Clone, Debug)]
enum Held {
    /// It is read when its turn comes, and must then still be in this state.
    Nothing(Option<Stamp>),
    /// A file in a folder that gives no objects, and why. Its bytes have been let go.
    Skipped(Holding),
    Whole(Contents),
    /// The result of an edit.
    Edited(Contents),
}

/// The whole of a file, whatever part a URI points to.
#[derive(Clone, Debug)]
pub(crate) struct Contents {
    pub(crate) bytes: Bytes,
    /// The state of the file on disk that they go back to.
    pub(crate) stamp: Option<Stamp>,
}

impl Source {
    pub(super) fn on_disk(path: PathBuf, base: Arc<Path>) -> Self {
        Self {
            name: path.to_string_lossy().into(),
            path,
            base,
            in_folder: None,
            is_behind_link: false,
            span: None,
            copied_from: None,
            is_on_disk: true,
            kpack_key: None,
            mapped_from: SMALL,
            held: Held::Nothing(None),
            companion: Ok(None),
            triton_metadata: None,
        }
    }

    pub(crate) fn in_memory(bytes: Bytes) -> Self {
        Self::on_disk("-".into(), Path::new("").into()).piped(bytes)
    }

    fn piped(self, bytes: Bytes) -> Self {
        Self { is_on_disk: false, held: Held::Whole(Contents { bytes, stamp: None }), ..self }
    }

    /// The file, the pipe or the URI that somebody has named.
    pub(super) fn named(given: &Path, base: Arc<Path>) -> Result<Self> {
        let (path, span) = uri::parse(given)?;
        let source = Self { name: given.to_string_lossy().into(), span, ..Self::on_disk(path, base) };
        // A pipe can be read only once.
        let mut piped = Vec::new();
        if source.name == "-" {
            io::stdin().read_to_end(&mut piped)?;
            return Ok(source.piped(Bytes::new(piped)));
        }
        let own = fs::symlink_metadata(&source.path)?;
        let is_link = own.is_symlink();
        let metadata = if is_link { fs::metadata(&source.path)? } else { own };
        if !metadata.is_file() {
            File::open(&source.path)?.read_to_end(&mut piped)?;
            return Ok(source.piped(Bytes::new(piped)));
        }
        Ok(source.in_state(Stamp::of(&metadata), is_link))
    }

    /// Notes the state of a file in a folder. One that no format takes is searched now, and skipped if that finds nothing.
    ///
    /// What fails here fails again, and is reported, when its turn comes.
    pub(super) fn surveyed(self, options: hsaco_container::Options) -> Self {
        let Ok(file) = File::open(&self.path) else { return self };
        let Ok(metadata) = file.metadata() else { return self };
        let may_be_link = self.is_behind_link;
        let source = self.in_state(Stamp::of(&metadata), may_be_link);
        // Asking for no more than the file has saves the read that would find its end.
        let read = |start: &mut Vec<u8>, end: u64| {
            let wanted = end.min(metadata.len()) - start.len() as u64;
            start.reserve_exact(wanted as usize);
            (&file).take(wanted).read_to_end(start).is_ok()
        };
        let mut start = Vec::new();
        if !read(&mut start, MAGIC_SIZE) || hsaco_container::is_promising(&start, &options) {
            return source;
        }
        let without_objects = |bytes: &[u8]| {
            let mut scan = hsaco_container::scan(bytes, options);
            scan.next()?.err().filter(hsaco_container::Error::is_no_gpu_code)?;
            scan.holdings().map(|(_, holding)| holding.clone()).max()
        };
        let is_read = metadata.len() < SMALL && read(&mut start, SMALL);
        let is_whole = is_read && start.len() as u64 == metadata.len();
        let holding = match is_whole {
            true => without_objects(&start),
            false => source.with_part(|bytes| without_objects(bytes)).ok().flatten(),
        };
        match holding {
            Some(holding) => Self { held: Held::Skipped(holding), ..source },
            None => source,
        }
    }

    fn in_state(self, stamp: Stamp, may_be_link: bool) -> Self {
        let companion = match companion_of(&self.path) {
            Ok(None) if may_be_link => self.path.canonicalize().map_or(Ok(None), |real| companion_of(&real)),
            beside => beside,
        };
        Self { held: Held::Nothing(Some(stamp)), companion, ..self }
    }

    /// As if it had been named, and not found in a folder.
    pub(super) fn by_itself(&self) -> Self {
        Self { in_folder: None, is_behind_link: false, ..self.clone() }
    }

    /// The same file, but copied and not mapped if it is smaller than this.
    pub(super) fn copied_below(self, size: u64) -> Self {
        Self { mapped_from: self.mapped_from.max(size), ..self }
    }

    pub(super) fn renamed(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    /// The path, in a form that holds whatever the working folder is now.
    pub(crate) fn location(&self) -> PathBuf {
        self.locate(&self.path)
    }

    /// As [`location`](Self::location), for a path that was worked out from this one.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        self.base.join(path)
    }

    /// Another file, at a path that was worked out from this one.
    pub(crate) fn neighbour(&self, path: PathBuf) -> Self {
        Self::on_disk(path, self.base.clone())
    }

    /// The folder that it was found in, as that was named.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.path.ancestors().nth(self.in_folder.as_ref()?.components().count())
    }

    /// The file on disk that it comes from. `None` for a pipe.
    pub(crate) fn origin(&self) -> Option<Origin> {
        let named = self.locate(self.folder().unwrap_or(&self.path));
        let path = self.copied_from.as_ref().map_or_else(|| self.location(), |original| named.join(original));
        self.is_on_disk.then_some(Origin { path, named })
    }

    /// A new file in the same folder.
    pub(crate) fn copy_at(&self, in_folder: &Path) -> Self {
        let copied_from = self.copied_from.clone().or_else(|| self.in_folder.clone());
        let path = self.folder().unwrap_or(Path::new("")).join(in_folder);
        Self { in_folder: Some(in_folder.into()), copied_from, ..self.neighbour(path) }
    }

    /// The same file after an edit.
    pub(crate) fn edited(&self, contents: Contents) -> Self {
        Self { span: None, held: Held::Edited(contents), ..self.clone() }
    }

    /// The same file as it is on disk now, unless this is an edit of it.
    pub(crate) fn afresh(&self) -> Self {
        let is_from_disk = self.is_on_disk && !self.is_edited();
        Self { held: if is_from_disk { Held::Nothing(None) } else { self.held.clone() }, ..self.clone() }
    }

    /// The same file with all its bytes, even if it [`is_skipped`](Self::is_skipped).
    pub(crate) fn in_full(&self) -> Self {
        if self.is_skipped() { self.afresh() } else { self.clone() }
    }

    /// The same file, which from now on must stay as it was when these contents were read.
    pub(crate) fn as_read(&self, contents: &Contents) -> Self {
        match self.held {
            Held::Nothing(_) => Self { held: Held::Nothing(contents.stamp), ..self.clone() },
            Held::Skipped(_) | Held::Whole(_) | Held::Edited(_) => self.clone(),
        }
    }

    /// The same file with its contents at hand.
    pub(super) fn loaded(&self) -> Result<Self> {
        match self.held {
            Held::Nothing(_) => Ok(Self { held: Held::Whole(self.read()?), ..self.clone() }),
            Held::Skipped(_) | Held::Whole(_) | Held::Edited(_) => Ok(self.clone()),
        }
    }

    /// These bytes without a copy, if they lie in what the source has in memory.
    pub(crate) fn share(&self, part: &[u8]) -> Option<Bytes> {
        match &self.held {
            Held::Nothing(_) | Held::Skipped(_) => None,
            Held::Whole(contents) | Held::Edited(contents) => {
                Some(contents.bytes.slice(contents.bytes.range_of(part)?))
            }
        }
    }

    pub(crate) fn is_edited(&self) -> bool {
        matches!(self.held, Held::Edited(_))
    }

    /// Whether an edit has left nothing of it.
    pub(crate) fn is_deleted(&self) -> bool {
        self.is_edited() && self.size() == 0
    }

    /// Whether it lies in a folder, has no format of ours, and gives no objects.
    pub(crate) fn is_skipped(&self) -> bool {
        matches!(self.held, Held::Skipped(_))
    }

    /// What it holds, if it [`is_skipped`](Self::is_skipped).
    pub(crate) fn skipped_as(&self) -> Option<&Holding> {
        if let Held::Skipped(holding) = &self.held { Some(holding) } else { None }
    }

    /// The state in which it was opened.
    pub(crate) fn stamp(&self) -> Option<Stamp> {
        match &self.held {
            Held::Nothing(stamp) => *stamp,
            Held::Skipped(_) => None,
            Held::Whole(contents) | Held::Edited(contents) => contents.stamp,
        }
    }

    /// The bytes that there are to read.
    pub(super) fn size(&self) -> u64 {
        match &self.held {
            Held::Nothing(stamp) => stamp.map_or(0, |stamp| stamp.size()),
            Held::Skipped(_) => 0,
            Held::Whole(contents) | Held::Edited(contents) => contents.bytes.len() as u64,
        }
    }

    /// Shows `work` the file as it was opened. If something else changes it before `work` ends, this fails.
    ///
    /// Of a file that [`is_skipped`](Self::is_skipped), there are no bytes.
    pub(crate) fn with_contents<T>(&self, work: impl FnOnce(&Contents) -> T) -> Result<T> {
        let contents = self.read()?;
        contents.bytes.guarded(|| work(&contents)).map_err(|error| error.in_file(&self.name))
    }

    /// As [`with_contents`](Self::with_contents), for the [`part`](Self::part) that is meant.
    pub(crate) fn with_part<T>(&self, work: impl FnOnce(&Bytes) -> T) -> Result<T> {
        self.with_contents(|contents| Ok(work(&contents.bytes.slice(self.part(&contents.bytes)?))))?
    }

    fn read(&self) -> Result<Contents> {
        match &self.held {
            Held::Nothing(stamp) => {
                read_file(&self.location(), *stamp, self.mapped_from).map_err(|error| error.in_file(&self.name))
            }
            Held::Skipped(_) => Ok(Contents { bytes: Bytes::new([]), stamp: None }),
            Held::Whole(contents) | Held::Edited(contents) => Ok(contents.clone()),
        }
    }

    /// The bytes of `NAME.json` beside `NAME.hsaco`.
    pub(super) fn companion(&self) -> Result<Option<Bytes>> {
        let Some((path, stamp)) = self.companion.clone()? else { return Ok(None) };
        Ok(Some(read_file(&self.locate(&path), Some(stamp), u64::MAX)?.bytes))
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
        (self.is_on_disk && !self.is_edited()).then(|| uri::spell(&self.location(), offset, size))?
    }

    /// Whether an error only says that a file, which nobody asked for by name, is of no interest.
    pub(crate) fn passes_over(&self, error: &hsaco_container::Error) -> bool {
        self.in_folder.is_some() && (error.is_no_gpu_code() || error.is_split_by_kpack())
    }

    /// A damaged file counts. One without GPU code is an error, unless it only lies in a folder.
    pub(super) fn holds_code(&self, options: hsaco_container::Options) -> Result<bool> {
        match self.with_part(|bytes| hsaco_container::scan(bytes, options).next().and_then(Result::err))? {
            Some(error) if self.passes_over(&error) => Ok(false),
            Some(error) if error.is_no_gpu_code() => Err(Error::from(error).in_file(&self.name)),
            _ => Ok(true),
        }
    }
}

/// `NAME.json` beside `NAME.hsaco`, and the state that it is in.
fn companion_of(path: &Path) -> Result<Option<(PathBuf, Stamp)>> {
    if path.extension().is_none_or(|extension| extension != "hsaco") {
        return Ok(None);
    }
    let path = path.with_extension("json");
    match fs::metadata(&path) {
        Ok(file) if file.is_file() && file.len() <= MAX_COMPANION_SIZE => Ok(Some((path, Stamp::of(&file)))),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(None),
    }
}

/// Fails unless the file is in the `expected` state, if there is one.
fn read_file(path: &Path, expected: Option<Stamp>, mapped_from: u64) -> Result<Contents> {
    let file = File::open(path)?;
    let stamp = match expected {
        Some(stamp) => stamp,
        None => Stamp::of(&file.metadata()?),
    };
    let bytes = if stamp.size() < mapped_from {
        let mut bytes = Vec::with_capacity(stamp.size() as usize);
        (&file).take(stamp.size()).read_to_end(&mut bytes)?;
        Bytes::new(bytes)
    } else {
        Bytes::of_input(&file, path, stamp)?
    };
    if !stamp.has_contents_of(&Stamp::of(&file.metadata()?)) {
        return Err(Error::changed());
    }
    Ok(Contents { bytes, stamp: Some(stamp) })
}
