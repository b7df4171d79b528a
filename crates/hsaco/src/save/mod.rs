//! Writing a file so that, whatever happens, it is either the old one or the new one.
//!
//! The bytes go to a temporary file in the destination's folder, which is read back, given the old file's rights,
//! synced and renamed over it. A device or a pipe is written as it is, and `-` is standard output.

mod rights;
mod stand_in;
mod temporary;
mod turn;

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use hsaco_elf::Rope;

pub(crate) use self::stand_in::{StandIn, links};
pub use self::temporary::abandon_writes;
pub(crate) use self::temporary::{Temporary, Waiting};
pub(crate) use self::turn::{Stamp, Turn};
use crate::bytes::Bytes;
use crate::error::{Error, Result, bail, ensure};
use crate::observer::{Nobody, Observer};

/// The most that is written at once.
const STEP: usize = 4 << 20;

/// Writes a file. One that exists keeps its rights, and a symbolic link is followed.
#[doc(hidden)]
pub fn write(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    Writing { bytes: &bytes.into(), origin: None, observer: &Nobody, verify: &|_| Ok(()) }.to(path.as_ref())
}

/// Writes one of many files into a folder, which is made if need be. It replaces whatever has that name, a symbolic
/// link too, and is not synced.
#[doc(hidden)]
pub fn write_in(folder: impl AsRef<Path>, name: &str, bytes: &[u8]) -> Result<()> {
    let path = folder.as_ref().join(name);
    Waiting::with(folder.as_ref(), bytes)?.rename(&path).map_err(|error| cannot_write(&path, error.into()))
}

/// Whether a path means standard output: `-`, or such as `/dev/stdout`.
#[doc(hidden)]
pub fn is_stdout(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    // Any number of streams may end in the null device without being one.
    let is_ours = || path != Path::new("/dev/null") && Stamp::of_stdout().is_some_and(|it| it.is_file_at(path));
    path == Path::new("-") || is_ours()
}

pub(crate) fn cannot_write(path: &Path, error: Error) -> Error {
    error.at(format_args!("cannot write {}", path.display())).about_file(&path.to_string_lossy())
}

/// Makes a folder to write files to.
pub(crate) fn make_folder(folder: &Path) -> Result<()> {
    ensure!(!is_stdout(folder), Invalid, "this writes a folder of files, which cannot go to standard output");
    fs::create_dir_all(folder)
        .map_err(|error| Error::from(error).at(format_args!("cannot write to {}", folder.display())))
}

/// New contents for a file.
pub(crate) struct Writing<'a> {
    pub(crate) bytes: &'a Rope<'a>,
    /// The file that they were made from, as it was when it was read. A new file takes its rights.
    pub(crate) origin: Option<(&'a Path, Stamp)>,
    pub(crate) observer: &'a dyn Observer,
    /// Sees the bytes before they replace anything.
    pub(crate) verify: &'a dyn Fn(&[u8]) -> Result<()>,
}

impl Writing<'_> {
    pub(crate) fn to(&self, path: &Path) -> Result<()> {
        let outcome = if is_stdout(path) { self.to_stdout() } else { self.to_file(path) };
        self.observer.finish();
        outcome.map_err(|error| cannot_write(path, error))
    }

    fn to_stdout(&self) -> Result<()> {
        ensure!(!io::stdout().is_terminal(), Invalid, "the output is binary: redirect it to a file or a pipe");
        self.to_stream(io::stdout().lock())
    }

    fn to_stream(&self, stream: impl Write) -> Result<()> {
        self.read_back(&Bytes::joined(self.bytes))?;
        self.copy(stream, || ())
    }

    fn read_back(&self, written: &[u8]) -> Result<()> {
        (self.verify)(written).map_err(|error| error.at("the result does not read back"))
    }

    fn to_file(&self, path: &Path) -> Result<()> {
        let existing = fs::metadata(path).ok();
        ensure!(!existing.as_ref().is_some_and(fs::Metadata::is_dir), Invalid, "it is a folder");
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            // Renaming over a device or a pipe would remove it.
            return self.to_stream(File::options().write(true).open(path)?);
        }
        let path = follow_links(path)?;
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let model = if existing.is_some() { Some(&*path) } else { self.origin.map(|origin| origin.0) };
        // Until it has its model's rights, nobody else may read the file.
        let temporary = Temporary::new(folder, model.is_some())?;
        self.copy_and_flush(temporary.file())?;
        self.read_back(&Bytes::map(temporary.file())?)?;
        let losses = model.map(|model| rights::copy(model, temporary.file(), existing.is_some())).transpose()?;
        temporary.file().sync_all()?;

        let _turn = Turn::in_folder(folder);
        if let Some((origin, stamp)) = self.origin
            && absolute(&follow_links(origin)?) == absolute(&path)
            && Stamp::at(&path) != Some(stamp)
        {
            bail!(Conflict, "something else has changed it since it was read, and that change would be lost");
        }
        temporary.rename(&path)?;
        losses.iter().flatten().for_each(|loss| self.observer.remark(&format!("{}: {loss}.", path.display())));
        Ok(())
    }

    /// Keeps the disk busy from the start, which leaves little for the last sync to wait for.
    fn copy_and_flush(&self, file: &File) -> Result<()> {
        if self.bytes.len() <= STEP as u64 {
            return self.copy(file, || ());
        }
        std::thread::scope(|scope| {
            let (ask, requests) = mpsc::sync_channel(1);
            let flush = move || requests.iter().try_for_each(|()| file.sync_data());
            let flusher = std::thread::Builder::new().spawn_scoped(scope, flush)?;
            self.copy(file, move || _ = ask.try_send(()))?;
            // The system reports a failed write to one sync only.
            Ok(flusher.join().expect("syncing does not panic")?)
        })
    }

    fn copy(&self, out: impl Write, after_step: impl Fn()) -> Result<()> {
        const PAGE: usize = 4096;
        self.observer.start("writing", &|| self.bytes.len());
        let (mut writer, mut done) = (BufWriter::with_capacity(256 << 10, out), 0);
        for piece in self.bytes.chunks().flat_map(|chunk| chunk.chunks(STEP)) {
            // Linux copies far more slowly from mapped pages that nobody has touched yet.
            piece.iter().step_by(PAGE).for_each(|&byte| _ = std::hint::black_box(byte));
            writer.write_all(piece)?;
            done += piece.len() as u64;
            self.observer.advance(done)?;
            after_step();
        }
        Ok(writer.flush()?)
    }
}

/// The file that a path leads to, which need not exist yet.
fn follow_links(path: &Path) -> Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path = path.parent().unwrap_or(Path::new("")).join(target);
    }
    bail!(Invalid, "its symbolic links go round in a circle")
}

/// One spelling for the name of a file, which need not exist any more.
fn absolute(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}
