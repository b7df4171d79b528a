//! The rules of `check` as rows.

use super::{Row, row};
use crate::object::rules::Rule;

impl Rule {
    /// The row of `hsaco check --list-rules`, and the evidence that `--explain` adds.
    pub fn row(&self) -> Row {
        row! {
            rule: self.name(),
            severity: self.severity().name(),
            problem: self.problem(),
            fix: self.fix(),
            group: self.group(),
            evidence: self.evidence(),
        }
    }
}
