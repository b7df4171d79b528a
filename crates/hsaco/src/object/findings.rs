//! What the rules have found.

use std::fmt;
use std::ops::{Bound, RangeBounds};

use hsaco_target::TargetId;

use crate::object::release::Release;
use crate::object::repair::Repair;
use crate::object::rules::{Rule, Severity};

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
    /// The change of target ID that would mend it, if one would.
    pub retargeting: Option<Box<Retargeting>>,
    /// Where either of two copies may be the right one, a `KEY=VALUE` for each. The first keeps how the code runs. The
    /// second changes that, and takes [`force`](crate::Patch::force).
    pub choices: Option<Box<[String; 2]>>,
    pub(crate) repair: Option<Repair>,
    /// The releases that refuse it, if only some do.
    refused_by: Option<(Bound<Release>, Bound<Release>)>,
}

/// A change of target ID that lets a GPU load code which it runs unchanged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Retargeting {
    /// [`Patch::retarget`](crate::Patch::retarget) to the second target, with the first one selected.
    Change(TargetId, TargetId),
    /// [`Patch::add_target`](crate::Patch::add_target).
    Add(TargetId),
}

impl Finding {
    pub(crate) fn new(rule: &Rule, kernel: Option<&str>, message: String) -> Self {
        Self {
            rule: rule.name(),
            severity: rule.severity(),
            kernel: kernel.map(String::from),
            message,
            retargeting: None,
            choices: None,
            repair: None,
            refused_by: None,
        }
    }

    /// Whether [`Patch::fix`](crate::Patch::fix) repairs it.
    pub fn is_fixable(&self) -> bool {
        self.repair.is_some()
    }
}

/// Makes errors of the warnings that hold for this release.
pub(crate) fn under(rocm: Option<Release>, mut findings: Vec<Finding>) -> Vec<Finding> {
    for finding in &mut findings {
        if finding.refused_by.zip(rocm).is_some_and(|(releases, rocm)| releases.contains(&rocm)) {
            finding.severity = Severity::Error;
        }
        // The releases that an old id is meant for may not know the standard one.
        finding.repair.take_if(|repair| *repair == Repair::BundleId && finding.severity != Severity::Error);
    }
    findings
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

    /// A fault that only some releases of ROCm mind: a warning, until [`under`] is told of one of them.
    #[cold]
    pub(crate) fn add_under(
        &mut self,
        releases: impl RangeBounds<Release>,
        rule: &Rule,
        kernel: Option<&str>,
        message: fmt::Arguments,
    ) {
        let (count, refused_by) = (self.found.len(), (releases.start_bound().cloned(), releases.end_bound().cloned()));
        self.add(rule, kernel, message);
        if let Some(finding) = self.found.get_mut(count) {
            (finding.severity, finding.refused_by) = (Severity::Warning, Some(refused_by));
        }
    }

    /// A form of a rule's fault that no runtime minds.
    pub(crate) fn add_warning(&mut self, rule: &Rule, kernel: Option<&str>, message: fmt::Arguments) {
        self.add_under(Release::NONE, rule, kernel, message);
    }

    /// Says what would mend the last finding.
    pub(crate) fn mended_by(&mut self, retargeting: Option<Retargeting>) {
        if let Some(finding) = self.found.last_mut() {
            finding.retargeting = retargeting.map(Box::new);
        }
    }

    /// Gives the last finding its repair, if it has one. Its rule must not be one that a format is exempt from.
    #[cold]
    pub(crate) fn repaired_by(&mut self, repair: impl Into<Option<Repair>>) {
        let Some(finding) = self.found.last_mut() else { return };
        debug_assert!(Rule::from_name(finding.rule).is_some_and(|rule| rule.repair().is_some()), "{}", finding.rule);
        finding.repair = repair.into();
    }

    /// Gives the last finding its [`choices`](Finding::choices).
    #[cold]
    pub(crate) fn either(&mut self, key: &str, running: impl fmt::Display, stated: impl fmt::Display) {
        if let Some(finding) = self.found.last_mut() {
            finding.choices = Some([format!("{key}={running}"), format!("{key}={stated}")].into());
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.found.len()
    }

    pub(crate) fn into_vec(self) -> Vec<Finding> {
        self.found
    }
}

/// `report!(findings, RULE, "…")` is about the object, and `report!(findings, RULE in kernel, "…")` about a kernel.
/// `report!(findings, RULE, under ..Release(7, 0), "…")` is a warning, and an error under those releases.
macro_rules! report {
    ($findings:expr, $rule:ident, under $releases:expr, $($message:tt)*) => {
        $findings.add_under($releases, &$crate::object::rules::$rule, None, format_args!($($message)*))
    };
    ($findings:expr, $rule:ident in $kernel:expr, under $releases:expr, $($message:tt)*) => {
        $findings.add_under($releases, &$crate::object::rules::$rule, Some($kernel.name()), format_args!($($message)*))
    };
    ($findings:expr, $rule:ident in $kernel:expr, $($message:tt)*) => {
        $findings.add(&$crate::object::rules::$rule, Some($kernel.name()), format_args!($($message)*))
    };
    ($findings:expr, $rule:ident, $($message:tt)*) => {
        $findings.add(&$crate::object::rules::$rule, None, format_args!($($message)*))
    };
}
pub(crate) use report;
