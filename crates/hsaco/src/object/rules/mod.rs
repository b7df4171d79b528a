//! The table of rules, one file for each group. `docs/rules.md` is generated from it.

use std::fmt;

use crate::support::error::{Result, error};
use crate::support::message::suggestion;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// A departure from the specification that no known consumer minds, or that only some uses run into.
    Warning,
    /// A real consumer refuses the file or misbehaves.
    Error,
}

impl Severity {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One kind of fault.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    name: &'static str,
    group: &'static str,
    severity: Severity,
    problem: &'static str,
    fix: &'static str,
    repair: Option<&'static str>,
    evidence: Option<&'static str>,
}

impl Rule {
    /// Every rule, group by group.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        GROUPS.iter().copied().flatten().copied()
    }

    /// The rule with this name.
    pub fn from_name(name: &str) -> Option<&'static Self> {
        Self::all().find(|rule| rule.name == name)
    }

    /// As [`from_name`](Self::from_name), with an error that suggests the nearest name.
    pub fn find(name: &str) -> Result<&'static Self> {
        Self::from_name(name.trim()).ok_or_else(|| {
            let hint = suggestion(name, Self::all().map(|rule| -> &str { rule.name }));
            error!(Invalid + ListRules, "there is no such rule{hint}")
        })
    }

    /// The stable name, such as `argument-overlap`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The heading that it stands under in the reference.
    pub fn group(&self) -> &'static str {
        self.group
    }

    /// How much its findings matter.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What goes wrong, in Markdown.
    pub fn problem(&self) -> &'static str {
        self.problem
    }

    /// How to put it right, in Markdown.
    pub fn fix(&self) -> &'static str {
        self.fix
    }

    /// What [`Patch::fix`](crate::Patch::fix) does about it, in Markdown. `None` if it has no repair.
    pub fn repair(&self) -> Option<&'static str> {
        self.repair
    }

    /// For an error, in Markdown: the consumer that refuses the file or misbehaves, and how that is known.
    pub fn evidence(&self) -> Option<&'static str> {
        self.evidence
    }
}

/// A group's heading, then a row for each rule: constant, name, severity, `NoRepair` or `Repair("what it does")`, what
/// goes wrong, how to fix it by hand, and for an error its evidence.
macro_rules! rules {
    (@evidence) => { None };
    (@evidence $evidence:literal) => { Some($evidence) };
    (@repair NoRepair) => { None };
    (@repair Repair $text:literal) => { Some($text) };
    (
        $group:literal;
        $(
            $constant:ident $name:literal $severity:ident $repair:ident $(($how:literal))?
            $problem:literal $fix:literal $(evidence $evidence:literal)?;
        )*
    ) => {
        $(pub(crate) const $constant: super::Rule = super::Rule {
            name: $name,
            group: $group,
            severity: super::Severity::$severity,
            problem: $problem,
            fix: $fix,
            repair: super::rules!(@repair $repair $($how)?),
            evidence: super::rules!(@evidence $($evidence)?),
        };)*
        pub(super) const GROUP: &[&super::Rule] = &[$(&$constant),*];
    };
}
use rules;

// A new group is a file, and a line in each of these three lists.
mod bundles;
mod code;
mod common;
mod formats;
mod hsa;
mod kernels;
mod notes;
mod platform;

pub(crate) use bundles::*;
pub(crate) use code::*;
pub(crate) use common::*;
pub(crate) use formats::*;
pub(crate) use hsa::*;
pub(crate) use kernels::*;
pub(crate) use notes::*;
pub(crate) use platform::*;

#[rustfmt::skip]
const GROUPS: &[&[&Rule]] = &[
    common::GROUP,
    bundles::GROUP,
    platform::GROUP,
    hsa::GROUP,
    notes::GROUP,
    kernels::GROUP,
    code::GROUP,
    formats::GROUP,
];
