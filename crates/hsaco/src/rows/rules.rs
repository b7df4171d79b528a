//! The rules of `check` as rows.

use super::Row;
use crate::object::rules::Rule;
use crate::schema;

schema! {
    /// A rule of `check`.
    pub const RULE = Rule, "check --list-rules";
    fn rule_row(rule: &Rule) {
        /// The name of the [rule](rules.md)
        rule "RULE": Word = rule.name();
        /// `error`, `warning` or `note`
        severity "SEVERITY": Word = rule.severity().name();
        /// What goes wrong
        problem "PROBLEM": Text = rule.problem();
        /// What to do about it
        fix: Text = rule.fix();
        /// The heading that it stands under
        group: Word = rule.group();
        /// What `hsaco fix` does about it. Null if it has no repair
        repair: Text or null = rule.repair();
    } extra {
        /// How we know
        evidence: Text or null = rule.evidence();
    }
}

impl Rule {
    /// The row of `hsaco check --list-rules`, and the evidence that `--explain` adds.
    pub fn row(&self) -> Row {
        rule_row(self)
    }
}
