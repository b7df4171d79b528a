//! Somebody's program, run on a file within limits.

mod cause;
mod core_files;
mod frames;
mod group;
mod guard;
mod reduce;
mod run;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

pub(crate) use self::cause::Cause;
pub use self::cause::Outcome;
pub(crate) use self::core_files::NoCoreFiles;
pub(crate) use self::run::{Halt, Run, Runner};

const PLACEHOLDER: &str = "{}";

/// A command that reads a file, and what it may use up. It is run without a shell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    words: Vec<OsString>,
    texts: Vec<String>,
    timeout: Duration,
    memory: Option<u64>,
}

impl Program {
    /// A program and its arguments, in which `{}` stands for the file. Without it, the file is the standard input.
    ///
    /// A run may take 10 seconds and 2 GiB.
    pub fn new(words: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Self { words, texts: Vec::new(), timeout: Duration::from_secs(10), memory: Some(2 << 30) }
    }

    /// Ends a run after so long.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Ends a run whose processes hold more than so many bytes together. 0 sets no limit. Only Linux can tell.
    #[must_use]
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: (bytes > 0).then_some(bytes), ..self }
    }

    /// Texts that are a sign of a fault when the program prints one of them, on either stream.
    #[must_use]
    pub fn matching(self, texts: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { texts: texts.into_iter().map(Into::into).collect(), ..self }
    }

    fn names_file(&self) -> bool {
        self.words.iter().any(|word| has_placeholder(word))
    }

    fn words_for(&self, file: &Path) -> Vec<OsString> {
        let fill_in = |word: &OsString| match has_placeholder(word) {
            true => word.to_string_lossy().replace(PLACEHOLDER, &file.to_string_lossy()).into(),
            false => word.clone(),
        };
        self.words.iter().map(fill_in).collect()
    }

    /// What to type into a shell to run it on a file.
    pub(crate) fn line_for(&self, file: &Path) -> String {
        let quote = |word: &OsStr| shlex::try_quote(&word.to_string_lossy()).unwrap_or_default().into_owned();
        let words = self.words_for(file).into_iter().map(|word| quote(&word));
        let input = (!self.names_file()).then(|| format!("< {}", quote(file.as_os_str())));
        words.chain(input).collect::<Vec<_>>().join(" ")
    }
}

fn has_placeholder(word: &OsStr) -> bool {
    word.to_string_lossy().contains(PLACEHOLDER)
}

/// Some programs go by a file's extension, so its copies keep it. The rest of the name may need quoting.
pub(crate) fn extension_of(path: Option<&Path>) -> String {
    let extension = path.and_then(Path::extension).and_then(OsStr::to_str);
    extension.filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_alphanumeric())).unwrap_or("bin").into()
}
