//! What the workspace's tests share: the test objects, scratch folders, and the reference tools.
//!
//! A test that runs a reference tool or opens a file in `real/` is marked `#[ignore]`, so `cargo test` needs
//! nothing installed. `.ci/run` runs those too, and there a missing tool fails the test.

pub mod amdil;
#[cfg(feature = "archives")]
pub mod archives;
#[cfg(feature = "archives")]
pub mod dwarf;
pub mod hip;
pub mod runtime;
#[cfg(feature = "archives")]
pub mod tensile;

use std::path::{Path, PathBuf};
use std::process::Command;

/// The GCN processors of our table that LLVM has dropped.
pub const NOT_IN_CLANG_24: [&str; 2] = ["gfx940", "gfx941"];

/// The GCN processors of our table that clang 23 does not list: LLVM dropped the first two, and added the last later.
pub const NOT_IN_CLANG_23: [&str; 3] = ["gfx940", "gfx941", "gfx1250-strict"];

/// A path below the root of the repository.
pub fn repository(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.expect("this crate lies two folders down").join(path)
}

/// The path of a file in `testdata/`.
pub fn testdata(name: &str) -> PathBuf {
    repository("testdata").join(name)
}

/// The path of a shipped binary that `scripts/fetch-real-files` has fetched.
pub fn real(name: &str) -> PathBuf {
    let path = repository("real").join(name);
    assert!(path.exists(), "{} is missing: run scripts/fetch-real-files", path.display());
    path
}

/// The bytes of a file.
pub fn read(path: impl AsRef<Path>) -> Vec<u8> {
    std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}

/// Runs a program that must succeed, and returns its standard output.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// A folder that is removed at the end of the test.
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }
}

impl Scratch {
    /// The path of a file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::write(&path, contents).expect("the scratch folder is writable");
        path
    }

    /// Runs a command line in the folder, and returns its standard output. Words are split at white space.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        run(Command::new(words.next().expect("a program")).args(words).current_dir(self.0.path()))
    }
}
