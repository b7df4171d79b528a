//! The changes to one file, while they wait for it to be written.

use std::sync::Arc;

use super::Changed;
use crate::Change;
use crate::pool::Pool;

/// A change without its kernel, and the kernel's name. Many kernels change alike, and each does so for every target.
type Line = (Arc<Change>, Option<Arc<str>>);

/// A [`Changed`] whose changes share their memory with others.
#[derive(Clone, Debug)]
pub(super) struct Logged {
    rest: Changed,
    lines: Vec<Line>,
}

#[derive(Default)]
pub(super) struct Log {
    changes: Pool<Change>,
    names: Pool<str>,
}

impl Log {
    pub(super) fn entry(&self, mut changed: Changed) -> Logged {
        let line = |change: &mut Change| {
            let name = change.kernel.take().map(|name| self.names.share(&name));
            (self.changes.share(change), name)
        };
        let lines = std::mem::take(&mut changed.changes).iter_mut().map(line).collect();
        Logged { rest: changed, lines }
    }
}

impl From<Changed> for Logged {
    fn from(rest: Changed) -> Self {
        Self { rest, lines: Vec::new() }
    }
}

impl Logged {
    pub(super) fn to_changed(&self) -> Changed {
        let change = |(change, name): &Line| Change { kernel: name.as_deref().map(String::from), ..(**change).clone() };
        let mut changed = self.rest.clone();
        changed.changes.extend(self.lines.iter().map(change));
        changed
    }
}
