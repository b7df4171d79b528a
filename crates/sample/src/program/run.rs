//! One run of a program.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use crate::invalid;
use memchr::memmem;
use tempfile::TempDir;

use super::group::Group;
use super::guard::Guard;
use super::{NoCoreFiles, PLACEHOLDER, Program};

/// A program may print this much, and so much more for each byte of its file.
const OUTPUT: (u64, u64) = (64 << 20, 256);
/// Of a longer stream, so much of the start and of the end are kept.
const EXCERPT: u64 = 128 << 10;
/// Memory and output are looked at no more often, since that takes a walk through all processes.
const BETWEEN_LOOKS: Duration = Duration::from_millis(25);

/// Why work ends early.
pub(crate) enum Halt {
    Interrupted,
    Failed(hsaco::Error),
}

impl<E: Into<hsaco::Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Status(ExitStatus),
    Timeout,
    Memory,
    Output,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => status.fmt(f),
            Self::Timeout => f.write_str("a timeout"),
            Self::Memory => f.write_str("too much memory"),
            Self::Output => f.write_str("too much output"),
        }
    }
}

/// How a run has ended, and what it has printed, with `{}` for the path of its file.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(super) ending: Ending,
    pub(super) stdout: String,
    pub(super) stderr: String,
    /// The first of the program's texts that it has printed.
    pub(super) text: Option<String>,
}

impl Run {
    /// Both streams under their names.
    pub(crate) fn transcript(&self) -> String {
        let streams = [("standard error", &self.stderr), ("standard output", &self.stdout)];
        let printed = streams.into_iter().filter(|(_, text)| !text.is_empty());
        printed.map(|(name, text)| format!("\n--- {name}\n{text}")).collect()
    }

    /// The end of what it has said, to show with an error.
    pub(crate) fn last_words(&self) -> Vec<String> {
        let lines: Vec<_> = if self.stderr.is_empty() { &self.stdout } else { &self.stderr }.lines().collect();
        lines[lines.len().saturating_sub(8)..].iter().map(|line| line.chars().take(200).collect()).collect()
    }
}

/// Runs a program again and again, in a folder of its own for the file.
pub(crate) struct Runner<'a> {
    pub(super) program: &'a Program,
    /// The limits are divided by this.
    pub(super) limit_divisor: u32,
    /// The standard output of the last run.
    output: Option<File>,
    folder: TempDir,
    /// After the folder, so that it stays until that is removed.
    guard: Guard,
    pub(crate) goes_on: &'a mut dyn FnMut() -> bool,
    _no_core_files: NoCoreFiles,
}

/// It will hold copies of the input, which others may not be allowed to read.
fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("hsaco-").tempdir()
}

impl<'a> Runner<'a> {
    pub(crate) fn new(program: &'a Program, goes_on: &'a mut dyn FnMut() -> bool) -> hsaco::Result<Self> {
        if program.words.is_empty() || program.texts.iter().any(String::is_empty) {
            return Err(invalid("neither the command nor a text to match may be empty", []));
        }
        let folder = private_folder().map_err(|error| with_context("cannot make a temporary folder", &error))?;
        let guard = Guard::start(folder.path());
        Ok(Self { program, limit_divisor: 1, output: None, folder, guard, goes_on, _no_core_files: NoCoreFiles::new() })
    }

    pub(crate) fn run(&mut self, bytes: &[u8], extension: &str) -> Result<Run, Halt> {
        let path = self.folder.path().join("candidate").with_extension(extension);
        // The program may have replaced the last one with a link, or still hold it mapped.
        _ = fs::remove_file(&path);
        fs::write(&path, bytes)
            .map_err(|error| with_context(format_args!("cannot write {}", path.display()), &error))?;
        // Files, since a pipe would stay open as long as anything that the program has started.
        let outputs = [tempfile::tempfile_in(&self.folder)?, tempfile::tempfile_in(&self.folder)?];
        let words = self.program.words_for(&path);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?);
        command.stdin(if self.program.names_file() { Stdio::null() } else { File::open(&path)?.into() });
        // Looking up the lines for a crash report takes LLVM seconds. It still prints the frames.
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");

        let ending = self.run_to_end(&mut command, &outputs, OUTPUT.0 + OUTPUT.1 * bytes.len() as u64)?;
        let mut text = None;
        for wanted in &self.program.texts {
            if text.is_none() && (holds(&outputs[0], wanted)? || holds(&outputs[1], wanted)?) {
                text = Some(wanted.clone());
            }
        }
        let read = |file| excerpt(file).map(|text| text.replace(&*path.to_string_lossy(), PLACEHOLDER));
        let run = Run { ending, stdout: read(&outputs[0])?, stderr: read(&outputs[1])?, text };
        let [stdout, _] = outputs;
        self.output = Some(stdout);
        Ok(run)
    }

    /// All that the last run has printed on standard output. Its [`Run`] may have only an excerpt.
    pub(crate) fn whole_output(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(mut file) = self.output.take() {
            file.rewind()?;
            file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    fn run_to_end(&mut self, command: &mut Command, outputs: &[File; 2], most_output: u64) -> Result<Ending, Halt> {
        let mut group = Group::start(command, &self.guard)
            .map_err(|error| with_context(format_args!("cannot start {}", command.get_program().display()), &error))?;
        let (timeout, limit_divisor) = (self.program.timeout / self.limit_divisor, u64::from(self.limit_divisor));
        let has_flooded =
            || outputs.iter().any(|it| it.metadata().is_ok_and(|it| it.len() > most_output / limit_divisor));
        let (start, mut next_look) = (Instant::now(), BETWEEN_LOOKS);
        loop {
            let (elapsed, status) = (start.elapsed(), group.status()?);
            if !(self.goes_on)() {
                return Err(Halt::Interrupted);
            } else if let Some(status) = status {
                return Ok(if has_flooded() { Ending::Output } else { Ending::Status(status) });
            } else if elapsed >= timeout {
                return Ok(Ending::Timeout);
            } else if elapsed >= next_look {
                if has_flooded() {
                    return Ok(Ending::Output);
                } else if self.program.memory.is_some_and(|most| group.memory() > most / limit_divisor) {
                    return Ok(Ending::Memory);
                }
                // A process that grows steadily passes its limit by no more than this eighth.
                next_look = start.elapsed() + (elapsed / 8).clamp(BETWEEN_LOOKS, 10 * BETWEEN_LOOKS);
            }
            // Most runs are short, and should not wait long to be noticed.
            thread::sleep((elapsed / 16).clamp(Duration::from_micros(500), BETWEEN_LOOKS));
        }
    }
}

fn with_context(context: impl fmt::Display, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{context}: {error}"))
}

fn holds(mut file: &File, text: &str) -> io::Result<bool> {
    let mut window = Vec::new();
    file.rewind()?;
    while file.take(EXCERPT).read_to_end(&mut window)? > 0 {
        if memmem::find(&window, text.as_bytes()).is_some() {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(text.len()));
    }
    Ok(false)
}

fn excerpt(mut file: &File) -> io::Result<String> {
    let (size, mut bytes) = (file.metadata()?.len(), Vec::new());
    file.rewind()?;
    file.take(EXCERPT).read_to_end(&mut bytes)?;
    if size > 2 * EXCERPT {
        bytes.extend(format!("\n[{} bytes are left out]\n", size - 2 * EXCERPT).bytes());
        file.seek(SeekFrom::Start(size - EXCERPT))?;
    }
    file.take(EXCERPT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
