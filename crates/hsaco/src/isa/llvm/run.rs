//! Running a program that may crash, hang or print without end.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use super::group::Group;
use crate::support::error::{Error, Result, error};
use crate::support::limits::LLVM_TIMEOUT_SECONDS;

/// Four bytes of code print as one line, which stays far below a thousand bytes.
const MOST_OUTPUT_PER_BYTE: u64 = 256;
const MEBIBYTE: u64 = 1 << 20;

pub(super) struct Output {
    program: String,
    pub(super) status: ExitStatus,
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: String,
}

impl Output {
    pub(super) fn printed(stdout: Vec<u8>) -> Self {
        Self { program: String::new(), status: ExitStatus::default(), stdout, stderr: String::new() }
    }

    pub(super) fn expect_success(self) -> Result<Self> {
        if self.status.success() { Ok(self) } else { Err(self.failure()) }
    }

    pub(super) fn failure(&self) -> Error {
        let said = self.stderr.lines().find(|line| !line.trim().is_empty());
        let said = said.map_or(String::new(), |line| format!(": {}", line.chars().take(300).collect::<String>()));
        error!(Unsupported, "{} has failed ({}){said}", self.program, self.status)
    }
}

/// Any exit status is `Ok`.
pub(super) fn run(program: &Path, options: &[String], input: &[u8]) -> Result<Output> {
    let name = program.display().to_string();
    let attempt = || {
        // Files without a name, and not pipes: nothing can block, and nothing is left behind after a signal.
        let [mut stdin, stdout, stderr] = [unnamed_file()?, unnamed_file()?, unnamed_file()?];
        stdin.write_all(input)?;
        stdin.rewind()?;
        let mut command = Command::new(program);
        // Looking up the names for a crash report takes LLVM seconds.
        command.args(options).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let _group = Group::for_command(&mut command);
        let mut child = command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        let status = wait(&mut child, [&stdout, &stderr], input.len() as u64).inspect_err(|_| {
            _ = child.kill();
            _ = child.wait();
        })?;
        let stderr = String::from_utf8_lossy(&contents(stderr)?).into_owned();
        Ok(Output { program: name.clone(), status, stdout: contents(stdout)?, stderr })
    };
    attempt().map_err(|cause: io::Error| Error::from(cause).at(format_args!("running {name}")))
}

/// In memory where that is possible, since LLVM writes each line by itself.
fn unnamed_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(file) = rustix::fs::memfd_create("hsaco", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(file.into());
    }
    tempfile::tempfile()
}

fn wait(child: &mut Child, outputs: [&File; 2], input_size: u64) -> io::Result<ExitStatus> {
    let seconds = timeout()?.saturating_mul(1 + input_size / MEBIBYTE);
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if start.elapsed().as_secs() >= seconds {
            let message = format!("it was stopped after {seconds} s. If it is only slow, raise HSACO_LLVM_TIMEOUT");
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        }
        for output in outputs {
            if output.metadata()?.len() > (input_size + MEBIBYTE / 16) * MOST_OUTPUT_PER_BYTE {
                return Err(io::Error::other("it was stopped, since it prints without end"));
            }
        }
        std::thread::sleep((start.elapsed() / 32).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}

fn timeout() -> io::Result<u64> {
    let Some(text) = std::env::var_os("HSACO_LLVM_TIMEOUT") else { return Ok(LLVM_TIMEOUT_SECONDS) };
    let seconds = text.to_str().and_then(|text| text.trim().parse().ok()).filter(|&seconds| seconds > 0);
    seconds.ok_or_else(|| io::Error::other(format!("HSACO_LLVM_TIMEOUT is {text:?}, and must be a number of seconds")))
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}
