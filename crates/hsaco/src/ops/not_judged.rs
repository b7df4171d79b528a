//! The third outcome of a gate: it neither passes nor fails what it cannot judge.

use crate::support::error::{Error, error};
use crate::support::message::counted;

/// What a gate could not judge, with a line on each of the first few.
#[derive(Debug, Default)]
pub(super) struct NotJudged {
    count: usize,
    lines: Vec<String>,
}

impl NotJudged {
    pub(super) fn add(&mut self, line: impl FnOnce() -> String) {
        const MOST_LINES: usize = 10;
        self.count += 1;
        if self.lines.len() < MOST_LINES {
            self.lines.push(line());
        }
    }

    /// For a gate that has not failed.
    pub(super) fn refusal(&self) -> Option<Error> {
        let first = self.lines.first()?;
        if self.count == 1 {
            return Some(error!(Unsupported + AllowNotJudged, "not judged: {first}"));
        }
        let rest = (self.count > self.lines.len()).then(|| format!("and {} more", self.count - self.lines.len()));
        let refusal = error!(Unsupported + AllowNotJudged, "not judged: {}", counted(self.count, "case"));
        Some(refusal.listing(self.lines.iter().cloned().chain(rest)))
    }

    /// For a gate that fails anyway, or may pass these.
    pub(super) fn remark(&self) -> Option<String> {
        let first = self.lines.first()?;
        let rest = if self.count > 1 { format!("; and {} more", self.count - 1) } else { String::new() };
        Some(format!("Not judged: {first}{rest}"))
    }
}
