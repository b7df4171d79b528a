//! Replacing a file so that, whatever happens, it is either the old one or the new one.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::{Context, Result, ensure};
use hsaco_elf::Rope;

use crate::input::Bytes;
use crate::output::{Stdout, progress};

/// The most that is written at once.
const STEP: usize = 4 << 20;

/// Writes a file, or standard output for `-`. `verify` sees the bytes on the disk before they replace anything.
///
/// The file keeps its mode. A new one takes that of `model`.
pub(crate) fn write_file(
    path: &Path,
    bytes: &Rope,
    model: Option<&Path>,
    verify: impl FnOnce(&[u8]) -> Result<()>,
) -> Result<()> {
    if path == Path::new("-") {
        let (mut stdout, bytes) = (Stdout::new(), bytes.to_vec());
        verify(&bytes)?;
        stdout.print_binary(&bytes)?;
        return Ok(stdout.finish()?);
    }
    replace(path, bytes, model, verify).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, bytes: &Rope, model: Option<&Path>, verify: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
    let existing = fs::metadata(path).ok();
    ensure!(!existing.as_ref().is_some_and(fs::Metadata::is_dir), "it is a folder");
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // Renaming over a device or a pipe would remove it.
        verify(&bytes.to_vec())?;
        return copy(bytes, &File::options().write(true).open(path)?, || ());
    }
    let path = follow_links(path)?;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    let temporary = tempfile::Builder::new().prefix(".hsaco-").make_in(folder, create)?;
    let file = temporary.as_file();
    #[cfg(unix)]
    if let Some(existing) = &existing {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away. For anyone else, the new file is their own, as with any editor.
        _ = fchown(file, Some(existing.uid()), Some(existing.gid()));
    }
    let mode = existing.or_else(|| fs::metadata(model?).ok()).map(|metadata| metadata.permissions());
    // Before the writing, so that nobody else can read a private file, and after it, since writing clears set-user-id.
    let set_mode = || mode.clone().map_or(Ok(()), |mode| file.set_permissions(mode));
    set_mode()?;
    copy_and_flush(bytes, file)?;
    set_mode()?;
    verify(&Bytes::map(file)?).context("the result does not read back")?;
    file.sync_all()?;
    temporary.persist(&path).map_err(|error| error.error)?;
    Ok(())
}

/// Keeps the disk busy from the start, which leaves little for the last sync to wait for.
fn copy_and_flush(bytes: &Rope, file: &File) -> Result<()> {
    if bytes.len() <= STEP as u64 {
        return copy(bytes, file, || ());
    }
    std::thread::scope(|scope| {
        let (ask, requests) = mpsc::sync_channel(1);
        let flusher = scope.spawn(move || requests.iter().try_for_each(|()| file.sync_data()));
        copy(bytes, file, move || _ = ask.try_send(()))?;
        // The system reports a failed write to one sync only.
        Ok(flusher.join().expect("syncing does not panic")?)
    })
}

fn copy(bytes: &Rope, file: &File, after_step: impl Fn()) -> Result<()> {
    const PAGE: usize = 4096;
    progress::start("writing", || bytes.len());
    let (mut writer, mut done) = (BufWriter::with_capacity(256 << 10, file), 0);
    for piece in bytes.chunks().flat_map(|chunk| chunk.chunks(STEP)) {
        // Linux copies far more slowly from mapped pages that nobody has touched yet.
        piece.iter().step_by(PAGE).for_each(|&byte| _ = std::hint::black_box(byte));
        writer.write_all(piece)?;
        done += piece.len() as u64;
        progress::reach(done);
        after_step();
    }
    Ok(writer.flush()?)
}

/// The file that a path leads to, which need not exist yet.
fn follow_links(path: &Path) -> Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path = path.parent().unwrap_or(Path::new("")).join(target);
    }
    anyhow::bail!("its symbolic links go round in a circle")
}
