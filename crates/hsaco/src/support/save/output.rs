//! One file that is made from some inputs, and is none of them: a report, say.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Approved, Descent, Draft, Origin};
use crate::support::error::ensure;
use crate::support::observer::Observer;
use crate::{Bytes, Result};

/// A path that can take something made from some [`Files`](crate::Files), without harm to them.
pub struct Output {
    path: PathBuf,
    origins: Vec<Origin>,
    /// The paths of which nothing may be replaced.
    protected: Vec<PathBuf>,
    observer: Arc<dyn Observer>,
}

impl Output {
    pub(crate) fn new(
        path: &Path,
        origins: Vec<Origin>,
        protected: Vec<PathBuf>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let output = Self { path: path.into(), origins, protected, observer };
        output.plan(Bytes::new([]))?;
        Ok(output)
    }

    /// Fails if a binary lies at the path. Text in its place is a slip, as in `-o *.hsaco`.
    pub fn for_text(self) -> Result<Self> {
        const LOOKED_AT: u64 = 4096;
        let mut start = Vec::new();
        if self.path.is_file() && !super::is_stdout(&self.path) {
            _ = File::open(&self.path).and_then(|file| file.take(LOOKED_AT).read_to_end(&mut start));
        }
        ensure!(!start.contains(&0), Invalid, "{} is no text file: give the output another name", self.path.display());
        Ok(self)
    }

    /// Writes the file. A failure leaves an old one whole.
    pub fn write(&self, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<()> {
        let plan = self.plan(Bytes::new(bytes))?;
        plan.remark().iter().for_each(|remark| self.observer.remark(remark));
        plan.carry_out(&*self.observer, |_, outcome| outcome)
    }

    fn plan(&self, bytes: Bytes) -> Result<Approved> {
        let mut draft = Draft::new(self.protected.clone());
        draft.write_named(&self.path, Arc::new(bytes), Descent::Derived(&self.origins))?;
        draft.judge()
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Output").field(&self.path).finish()
    }
}
