//! Whether a code object is sound.

use crate::CodeObject;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// A departure from the specification that no known consumer minds.
    Warning,
    /// A real consumer refuses the file or misbehaves.
    Error,
}

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Finding {
    /// The stable name of the rule.
    pub rule: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// The kernel that it is about.
    pub kernel: Option<String>,
    /// What is wrong, and where.
    pub message: String,
}

/// Runs every rule that needs only the object.
pub fn object(object: &CodeObject<'_>) -> Vec<Finding> {
    let unreadable = |fault: crate::Error| Finding {
        rule: "unreadable",
        severity: Severity::Error,
        kernel: None,
        message: fault.to_string(),
    };
    object.kernels().filter_map(Result::err).map(unreadable).collect()
}
