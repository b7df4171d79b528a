//! Runs the command in a scratch folder that starts as a copy of `testdata/`.

use std::ffi::OsStr;
use std::ops::Deref;
use std::path::Path;
use std::process::{Command, Output};

use hsaco_test_support::{Scratch, read, testdata};
use serde_json::Value;

pub(crate) struct Shell(Scratch);

impl Deref for Shell {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path() {
            folder if folder.is_dir() => copy_folder(&folder, &to.join(entry.file_name())),
            file => drop(std::fs::copy(file, to.join(entry.file_name())).unwrap()),
        }
    }
}

impl Shell {
    pub(crate) fn new() -> Self {
        let scratch = Scratch::default();
        copy_folder(&testdata(""), &scratch.path(""));
        Self(scratch)
    }

    /// Runs a line with `sh`, where `hsaco` is the command under test.
    pub(crate) fn sh(&self, line: &str) -> Output {
        let own = Path::new(env!("CARGO_BIN_EXE_hsaco")).parent().unwrap().to_owned();
        let path = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&path))).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(self.path("")).env("PATH", path).env("TMPDIR", self.path(""));
        command.env_remove("VISUAL").env_remove("CLICOLOR_FORCE").output().unwrap()
    }

    /// The standard output and the standard error of a line that must end with this status.
    #[track_caller]
    pub(crate) fn exits(&self, status: i32, line: &str) -> (String, String) {
        let output = self.sh(line);
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "{line}\n{stdout}{stderr}");
        (stdout, stderr)
    }

    /// The standard output of a line that must succeed.
    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> String {
        self.exits(0, line).0
    }

    /// Runs a line that must end with status 2 and say each of these things.
    #[track_caller]
    pub(crate) fn fails(&self, line: &str, phrases: &[&str]) {
        let (_, stderr) = self.exits(2, line);
        for phrase in phrases {
            assert!(stderr.contains(phrase), "{line}\nshould say {phrase:?}, but says:\n{stderr}");
        }
    }

    /// The output of a line that must succeed, with `--format json` added.
    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --format json"))).unwrap()
    }

    /// One field of every row.
    #[track_caller]
    pub(crate) fn column(&self, line: &str, field: &str) -> Value {
        self.json(line).as_array().unwrap().iter().map(|row| row[field].clone()).collect()
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        read(self.path(name))
    }

    /// Makes a file from elsewhere available under a short name.
    pub(crate) fn link(&self, name: &str, target: impl AsRef<OsStr>) {
        std::os::unix::fs::symlink(target.as_ref(), self.path(name)).unwrap();
    }
}
