//! Changes, while they wait for their file to be written or for somebody to ask.

use std::sync::{Arc, OnceLock};

use super::Changed;
use crate::Change;
use crate::support::pool::Pool;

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

/// The changes of one patch after another. Each patch shares those before it, so a long chain stays cheap.
#[derive(Clone, Default)]
pub(super) struct History {
    last: Option<Arc<Chapter>>,
    /// Put together when it is asked for.
    all: OnceLock<Arc<[Changed]>>,
}

struct Chapter {
    changes: Vec<Changed>,
    earlier: Option<Arc<Chapter>>,
}

impl History {
    pub(super) fn followed_by(&self, changes: Vec<Changed>) -> Self {
        Self { last: Some(Chapter { changes, earlier: self.last.clone() }.into()), all: OnceLock::new() }
    }

    pub(super) fn all(&self) -> &[Changed] {
        match self.last.as_deref() {
            Some(Chapter { changes, earlier: None }) => changes,
            last => self.all.get_or_init(|| {
                let chapters = Vec::from_iter(std::iter::successors(last, |chapter| chapter.earlier.as_deref()));
                chapters.iter().rev().flat_map(|chapter| chapter.changes.iter().cloned()).collect()
            }),
        }
    }
}

impl std::fmt::Debug for History {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.all().fmt(f)
    }
}

impl Drop for Chapter {
    /// One by one, since a long chain would overflow the stack.
    fn drop(&mut self) {
        while let Some(mut earlier) = self.earlier.take().and_then(Arc::into_inner) {
            self.earlier = earlier.earlier.take();
        }
    }
}
