//! Files: named, found in a folder, piped in, or pointed to by a ROCm URI.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::parse_number;
use crate::output::messages;

/// Below this size, reading a file costs less than mapping it.
const SMALL: u64 = 64 << 10;

const NOT_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'_').remove(b'.').remove(b'~').remove(b'-');

#[derive(Debug)]
pub(crate) struct Source {
    /// As rows and messages give it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    /// Its path from the folder that it was found in.
    pub(crate) in_folder: Option<PathBuf>,
    /// The part of the file that a URI points to.
    pub(crate) range: Option<Range<u64>>,
    /// What was read from a pipe, which can be read only once.
    piped: Option<Arc<Vec<u8>>>,
}

/// The contents of a file.
#[derive(Debug)]
pub(crate) enum Bytes {
    Read(Arc<Vec<u8>>),
    Mapped(memmap2::Mmap),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Bytes {
    pub(crate) fn map(file: &File) -> io::Result<Self> {
        // SAFETY: not provable. If another program truncates the file while it is mapped, the process gets SIGBUS, and
        // if it rewrites it, we may read nonsense. Our own writes never do either: they replace a file by renaming.
        #[expect(unsafe_code)]
        Ok(Self::Mapped(unsafe { memmap2::Mmap::map(file) }?))
    }
}

impl Source {
    /// The files of all paths, in order. What cannot be found is reported.
    pub(super) fn find(paths: &[PathBuf]) -> Vec<Self> {
        let mut sources = Vec::new();
        for path in paths {
            if path.is_dir() {
                walk(path, &mut sources);
            } else {
                sources.extend(Self::named(path).map_err(|error| messages::report(&error)));
            }
        }
        sources
    }

    /// One file, `-` or a URI.
    pub(crate) fn named(given: &Path) -> Result<Self> {
        let name = given.to_string_lossy().into_owned();
        Self::of(given, name.clone()).context(name)
    }

    fn of(given: &Path, name: String) -> Result<Self> {
        let (path, range) = match name.split_once("://") {
            Some(("file", uri)) => parse_uri(uri)?,
            Some(("memory", _)) => {
                bail!("the URI points into the memory of a process: save the object to a file first")
            }
            _ => (given.into(), None),
        };
        let mut piped = Vec::new();
        if name == "-" {
            io::stdin().read_to_end(&mut piped)?;
        } else {
            let metadata = fs::metadata(&path)?;
            if metadata.is_file() {
                return Ok(Self { name, path, in_folder: None, range, piped: None });
            }
            File::open(&path)?.read_to_end(&mut piped)?;
        }
        Ok(Self { name, path, in_folder: None, range, piped: Some(piped.into()) })
    }

    pub(crate) fn is_piped(&self) -> bool {
        self.piped.is_some()
    }

    pub(super) fn size(&self) -> u64 {
        let on_disk = || fs::metadata(&self.path).map_or(0, |metadata| metadata.len());
        self.piped.as_ref().map_or_else(on_disk, |bytes| bytes.len() as u64)
    }

    /// The whole file, whatever part a URI points to. Of a file in a folder that cannot hold GPU code, only the start.
    pub(crate) fn read(&self) -> Result<Bytes> {
        match &self.piped {
            Some(bytes) => Ok(Bytes::Read(bytes.clone())),
            None => self.read_file().with_context(|| self.name.clone()),
        }
    }

    fn read_file(&self) -> io::Result<Bytes> {
        let file = File::open(&self.path)?;
        let append = |bytes: &mut Vec<u8>, most: u64| {
            bytes.reserve_exact(most as usize);
            (&file).take(most).read_to_end(bytes)
        };
        let mut bytes = Vec::new();
        append(&mut bytes, hsaco_container::MAGIC_SIZE)?;
        if self.in_folder.is_none() || hsaco_container::is_promising(&bytes) {
            match file.metadata()?.len() {
                size @ ..SMALL => append(&mut bytes, size.saturating_sub(hsaco_container::MAGIC_SIZE))?,
                _ => return Bytes::map(&file),
            };
        }
        Ok(Bytes::Read(bytes.into()))
    }

    /// The part of the file's bytes that is meant.
    pub(crate) fn part<'a>(&self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        let Some(range) = &self.range else { return Ok(bytes) };
        let size = bytes.len() as u64;
        let end = if range.end == u64::MAX { size } else { range.end };
        ensure!(range.start <= end && end <= size, "{}: the file has only {size} bytes", self.name);
        Ok(&bytes[range.start as usize..end as usize])
    }

    /// The ROCm URI of some bytes, counted from the start of [`part`](Self::part).
    pub(crate) fn uri(&self, offset: u64, size: u64) -> Option<String> {
        let path = std::path::absolute(&self.path).ok().filter(|_| !self.is_piped())?;
        let path = percent_encode(path.as_os_str().as_encoded_bytes(), NOT_IN_URI);
        let offset = offset + self.range.as_ref().map_or(0, |range| range.start);
        Some(format!("file://{path}#offset={offset}&size={size}"))
    }

    /// Whether an error only says that a file, which nobody asked for by name, is of no interest.
    pub(crate) fn passes_over(&self, error: &hsaco_container::Error) -> bool {
        self.in_folder.is_some() && (error.is_no_gpu_code() || error.is_split_by_kpack())
    }
}

fn walk(folder: &Path, sources: &mut Vec<Source>) {
    // A library's several names must not count it several times, but a link to a file elsewhere is that file.
    let leads_outside = |link: &Path| match (link.canonicalize(), folder.canonicalize()) {
        (Ok(target), Ok(folder)) => target.is_file() && !target.starts_with(folder),
        _ => false,
    };
    for entry in walkdir::WalkDir::new(folder).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() || entry.path_is_symlink() && leads_outside(entry.path()) => {
                let path = entry.into_path();
                let in_folder = path.strip_prefix(folder).ok().map(Path::to_owned);
                sources.push(Source { name: path.to_string_lossy().into(), path, in_folder, range: None, piped: None });
            }
            Ok(_) => {}
            Err(error) => messages::report(&anyhow::anyhow!("{error}")),
        }
    }
}

/// `path#offset=N&size=M`, where `?` may stand for `#`.
fn parse_uri(uri: &str) -> Result<(PathBuf, Option<Range<u64>>)> {
    let (path, query) = uri.split_once(['#', '?']).unwrap_or((uri, ""));
    let (mut offset, mut size) = (None, None);
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("offset", number)) => offset = Some(parse_number(number)?),
            Some(("size", number)) => size = Some(parse_number(number)?),
            _ => bail!("a URI takes offset=N and size=M, not {pair:?}"),
        }
    }
    let start = offset.unwrap_or(0);
    let range = offset.or(size).map(|_| start..size.map_or(u64::MAX, |size| start.saturating_add(size)));
    Ok((percent_decode_str(path).decode_utf8_lossy().into_owned().into(), range))
}
