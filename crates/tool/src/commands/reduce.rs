use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use tempfile::TempDir;

use super::Status;
use crate::input::Settings;
use crate::output::messages;

/// Shrink a file while a command still fails on it
///
/// Containers go first, then objects, kernels, code, sections, notes, arguments and keys. A step is kept if COMMAND
/// ends as it did on the whole file: with the same exit status or signal, or by running out of time. The result
/// shows the fault, and is not meant to run on a GPU.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco reduce big.hsaco -o small.hsaco --match 'out of range' -- ./loader {}")]
pub(crate) struct Args {
    /// A file, `-` or a ROCm URI
    path: PathBuf,
    /// Write the result here, or to standard output for `-`
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Keep a step only if COMMAND also prints this, so that one fault does not turn into another
    #[arg(long = "match", value_name = "TEXT")]
    text: Option<String>,
    /// End COMMAND after so many seconds
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    timeout: Duration,
    /// The program and its arguments. `{}` stands for the file
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

fn parse_seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

/// How a run of the command has ended.
#[derive(PartialEq)]
struct Ending {
    /// `None` if it ran out of time.
    status: Option<ExitStatus>,
    prints_text: bool,
}

impl Args {
    pub(crate) fn run(self, _: &Settings) -> Result<Status> {
        ensure!(self.command.iter().any(has_placeholder), "the command must say where the file goes, with {{}}");
        let source = hsaco::open(&self.path)?;
        source.expect_elsewhere(&self.output)?;
        let (file, name) = (&source.bytes()?[..], source.name());
        let folder = TempDir::new().context("cannot make a temporary folder")?;
        // Some programs go by the extension, and the name itself may need quoting.
        let extension = source
            .path()
            .and_then(Path::extension)
            .filter(|it| it.as_encoded_bytes().iter().all(u8::is_ascii_alphanumeric));
        let candidate = folder.path().join("candidate").with_extension(extension.unwrap_or_default());

        let failure = self.try_on(file, &candidate)?;
        let succeeds = failure.status.is_some_and(|status| status.success());
        ensure!(!succeeds, "{name}: the command does not fail on it, so there is nothing to keep");
        ensure!(failure.prints_text, "{name}: the command fails on it, but does not print the text of --match");
        let ending = failure.status.map_or("a timeout".into(), |status| status.to_string());
        messages::remark(format_args!("{name}: the command ends with {ending}"));

        let mut runs = 1;
        let small = hsaco_sample::reduce(file, |bytes| {
            runs += 1;
            self.try_on(bytes, &candidate).map(|ending| ending == failure)
        })?;
        hsaco::save::write(&self.output, &small)?;
        messages::remark(format_args!("{} → {} bytes, in {runs} runs", file.len(), small.len()));
        Ok(Status::Fine)
    }

    fn try_on(&self, bytes: &[u8], candidate: &Path) -> Result<Ending> {
        // A file, since a pipe would stay open as long as anything that the command has started.
        let log = candidate.with_file_name("output");
        let output = fs::write(candidate, bytes).and_then(|()| File::create(&log));
        let output = output.with_context(|| format!("cannot write {}", candidate.display()))?;
        let words: Vec<OsString> = self.command.iter().map(|word| fill_in(word, candidate)).collect();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let mut child = command.spawn().with_context(|| format!("cannot start {}", words[0].display()))?;

        let start = Instant::now();
        let status = loop {
            match child.try_wait()? {
                None if start.elapsed() < self.timeout => {
                    std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(100)));
                }
                None => break child.kill().and_then(|()| child.wait()).map(|_| None)?,
                status => break status,
            }
        };
        let prints_text = match &self.text {
            Some(text) => String::from_utf8_lossy(&fs::read(&log)?).contains(text),
            None => true,
        };
        Ok(Ending { status, prints_text })
    }
}

fn has_placeholder(word: &OsString) -> bool {
    word.to_string_lossy().contains("{}")
}

fn fill_in(word: &OsString, file: &Path) -> OsString {
    if has_placeholder(word) {
        word.to_string_lossy().replace("{}", &file.to_string_lossy()).into()
    } else {
        word.clone()
    }
}
