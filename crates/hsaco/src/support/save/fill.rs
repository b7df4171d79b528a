//! Getting bytes into a file: fast, with its holes, and read back.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::mpsc;

use hsaco_elf::Rope;

use super::is_stdout;
use super::step::Contents;
use crate::Bytes;
use crate::support::error::{Result, ensure};
use crate::support::observer::Observer;
use crate::support::stamp::Stamp;

/// The most that is written at once.
const STEP: usize = 4 << 20;
const PAGE: usize = 4096;

/// Fills a new file, and reads it back.
pub(super) fn file(file: &File, contents: &dyn Contents, observer: &dyn Observer) -> Result<()> {
    contents.with_bytes(&mut |bytes| {
        if contents.is_sparse() {
            write(Holes(file), bytes, observer, || ())?;
            return Ok(file.set_len(bytes.len())?);
        }
        write_and_flush(file, bytes, observer)
    })?;
    read_back(contents, &Bytes::of_temporary(file)?)
}

/// What has gone to a stream cannot be taken back, so all of it is put together and read back first.
pub(super) fn stream(path: &Path, contents: &dyn Contents, observer: &dyn Observer) -> Result<()> {
    let is_terminal = is_stdout(path) && io::stdout().is_terminal();
    ensure!(!is_terminal, Invalid, "the output is binary: redirect it to a file or a pipe");
    let mut whole = Bytes::new([]);
    contents.with_bytes(&mut |bytes| {
        whole = Bytes::joined(bytes);
        Ok(())
    })?;
    read_back(contents, &whole)?;
    let bytes = &Rope::from(&*whole);
    if is_stdout(path) {
        write(io::stdout().lock(), bytes, observer, || ())
    } else {
        write(File::options().write(true).open(path)?, bytes, observer, || ())
    }
}

pub(super) fn copy(mut from: &File, mut to: &File) -> io::Result<()> {
    if !Stamp::of(&from.metadata()?).is_sparse() {
        return io::copy(&mut from, &mut to).map(drop);
    }
    let mut writer = BufWriter::with_capacity(STEP, Holes(to));
    let size = io::copy(&mut from, &mut writer)?;
    writer.flush()?;
    to.set_len(size)
}

fn read_back(contents: &dyn Contents, written: &[u8]) -> Result<()> {
    contents.verify(written).map_err(|error| error.at("the result does not read back"))
}

/// Keeps the disk busy from the start, which leaves little for the last sync to wait for.
fn write_and_flush(file: &File, bytes: &Rope, observer: &dyn Observer) -> Result<()> {
    if bytes.len() <= STEP as u64 {
        return write(file, bytes, observer, || ());
    }
    std::thread::scope(|scope| {
        let (ask, requests) = mpsc::sync_channel(1);
        let flush = move || requests.iter().try_for_each(|()| file.sync_data());
        let flusher = std::thread::Builder::new().spawn_scoped(scope, flush)?;
        write(file, bytes, observer, move || _ = ask.try_send(()))?;
        // The system reports a failed write to one sync only.
        Ok(flusher.join().expect("syncing does not panic")?)
    })
}

fn write(out: impl Write, bytes: &Rope, observer: &dyn Observer, after_step: impl Fn()) -> Result<()> {
    let mut writer = BufWriter::with_capacity(256 << 10, out);
    let mut done = 0;
    observer.start("writing", &|| bytes.len());
    let outcome = bytes.chunks().flat_map(|chunk| chunk.chunks(STEP)).try_for_each(|piece| {
        // Linux copies far more slowly from mapped pages that nobody has touched yet.
        piece.iter().step_by(PAGE).for_each(|&byte| _ = std::hint::black_box(byte));
        writer.write_all(piece)?;
        done += piece.len() as u64;
        after_step();
        observer.advance(done)
    });
    observer.finish();
    outcome?;
    Ok(writer.flush()?)
}

/// Steps over pages of zeros, which leaves holes. The file's length must be set afterwards.
struct Holes<'a>(&'a File);

impl Write for Holes<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_zero = |page: &[u8]| page == &[0; PAGE][..page.len()];
        let starts_with_zeros = bytes.chunks(PAGE).next().is_some_and(is_zero);
        let run = bytes.chunks(PAGE).take_while(|page| is_zero(page) == starts_with_zeros).map(<[u8]>::len).sum();
        if starts_with_zeros {
            self.0.seek(SeekFrom::Current(run as i64))?;
            return Ok(run);
        }
        self.0.write(&bytes[..run])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
