//! What `check` reports.

use hsaco_note::Value;

use super::Finding;
use crate::rows::Row;
use crate::schema;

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
        finding_row(self)
    }
}

schema! {
    /// Something wrong.
    pub const FINDING = Finding, "check", mangled kernel;
    fn finding_row(found: &Found) {
        /// The file, as it was named
        file "FILE": Path = found.file.as_str();
        /// The number of the object in it. A finding about a whole bundle has the number of its first object
        object: Number or null = found.object;
        /// The kernel's name. Null for a finding about an object or a bundle
        kernel "KERNEL": Name or null = found.finding.kernel.as_deref();
        /// The name of the [rule](rules.md)
        rule "RULE": Word = found.finding.rule;
        /// `error`, `warning` or `note`
        severity "SEVERITY": Word = found.finding.severity.name();
        /// What is wrong, for people
        message "MESSAGE": Text = found.finding.message.as_str();
        /// The object's target ID. Null for a finding about a bundle or a file
        target: Word or null = found.target.as_deref();
        /// The member of the archive or wheel that holds the object
        member "MEMBER": Path or null = found.member.as_deref();
        /// Whether `hsaco fix` repairs it
        fixable: Flag = found.finding.is_fixable();
        /// Where either of two copies may be right: a `KEY=VALUE` for each. The second changes how the code runs
        choices: Any or null = found.finding.choices.as_deref().map(|both| Value::Array(both.clone().map(Value::from).into()));
    }
}
