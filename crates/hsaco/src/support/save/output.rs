//! One file that is made from some inputs, and is none of them: a report, say.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Approved, Descent, Draft, Origin};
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
