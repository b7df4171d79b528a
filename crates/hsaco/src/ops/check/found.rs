//! What `check` reports.

use super::Finding;
use crate::rows::{Row, row};

/// A finding, and where it was made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// The file, as it was named.
    pub file: String,
    /// The number of the object. For a finding about a bundle or a file, that of its first.
    pub object: Option<usize>,
    /// The object's target id. `None` for a finding about a bundle or a file.
    pub target: Option<String>,
    /// The member of an archive or a wheel.
    pub member: Option<String>,
    /// The place, as people read it.
    pub title: String,
    /// What is wrong.
    pub finding: Finding,
}

impl Found {
    /// A finding about a file or a member as a whole.
    pub(super) fn about_file(file: &str, member: Option<String>, finding: Finding) -> Self {
        Self { file: file.into(), object: None, target: None, member, title: file.into(), finding }
    }

    /// The row of `hsaco check`.
    pub fn row(&self) -> Row {
        let Finding { rule, severity, kernel, message, .. } = &self.finding;
        row! {
            file: self.file.as_str(),
            object: self.object,
            kernel: kernel.as_deref(),
            rule: *rule,
            severity: severity.name(),
            message: message.as_str(),
            target: self.target.as_deref(),
            member: self.member.as_deref(),
        }
    }
}
