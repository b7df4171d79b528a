//! What the rules have found.

use std::fmt;

use crate::rules::{Rule, Severity};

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

impl Finding {
    fn new(rule: &Rule, kernel: Option<&str>, message: String) -> Self {
        Self { rule: rule.name(), severity: rule.severity(), kernel: kernel.map(String::from), message }
    }
}

/// The finding for a kernel that meets a condition of `hsaco check --deny`.
pub fn denied(kernel: &str, message: String) -> Finding {
    Finding::new(&crate::rules::DENIED, Some(kernel), message)
}

/// Gathers findings. It costs nothing until a rule fires.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    found: Vec<Finding>,
    exempt: &'static [&'static Rule],
}

impl Findings {
    pub(crate) fn without(exempt: &'static [&'static Rule]) -> Self {
        Self { found: Vec::new(), exempt }
    }

    /// [`report`] is the short way to call it.
    #[cold]
    pub(crate) fn add(&mut self, rule: &Rule, kernel: Option<&str>, message: fmt::Arguments) {
        if !self.exempt.iter().any(|exempt| exempt.name() == rule.name()) {
            self.found.push(Finding::new(rule, kernel, message.to_string()));
        }
    }

    pub(crate) fn into_vec(self) -> Vec<Finding> {
        self.found
    }
}

/// `report!(findings, RULE, "…")` is about the object, and `report!(findings, RULE in kernel, "…")` about a kernel.
macro_rules! report {
    ($findings:expr, $rule:ident in $kernel:expr, $($message:tt)*) => {
        $findings.add(&$crate::rules::$rule, Some($kernel.name()), format_args!($($message)*))
    };
    ($findings:expr, $rule:ident, $($message:tt)*) => {
        $findings.add(&$crate::rules::$rule, None, format_args!($($message)*))
    };
}
pub(crate) use report;
