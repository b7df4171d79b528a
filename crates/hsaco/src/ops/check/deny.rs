//! The user's own conditions. Each denies a kernel, passes it, or cannot judge it.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Finding;
use super::coverage::Coverage;
use crate::object::rules;
use crate::rows::{Condition, Doubt, KernelRow};
use crate::support::message::list;

pub(super) struct Denials<'a> {
    /// Each with its count of the kernels whose format has its fields, and of the others.
    pub(super) conditions: Vec<(&'a Condition, Coverage)>,
    /// The kernels that some condition could not judge, for whatever reason.
    not_judged: AtomicUsize,
}

impl<'a> Denials<'a> {
    pub(super) fn new(conditions: &'a [Condition]) -> Self {
        let conditions = conditions.iter().map(|condition| (condition, Coverage::default())).collect();
        Self { conditions, not_judged: AtomicUsize::new(0) }
    }

    pub(super) fn not_judged(&self) -> usize {
        self.not_judged.load(Relaxed)
    }

    pub(super) fn judge(&self, row: &KernelRow, findings: &mut Vec<Finding>) {
        let mut is_judged = true;
        for (condition, coverage) in &self.conditions {
            let worse = row.at_worse_launch(condition);
            let row = worse.as_ref().unwrap_or(row);
            let decision = condition.decision(row);
            let finding = match decision {
                Some(false) => None,
                Some(true) => Some((&rules::DENIED, values(condition, row))),
                None => doubts(condition, row).map(|doubts| (&rules::NOT_JUDGED, doubts)),
            };
            is_judged &= decision.is_some();
            coverage.count(decision.is_some() || finding.is_some());
            if let Some((rule, reason)) = finding {
                findings.push(Finding::new(rule, Some(row.kernel().name()), format!("{condition}: {reason}")));
            }
        }
        if !is_judged {
            self.not_judged.fetch_add(1, Relaxed);
        }
    }
}

fn values(condition: &Condition, row: &KernelRow) -> String {
    let value = |field| match row.bound(field) {
        Some(bound) => format!("{field} is {}", bound.mark(row.get(field))),
        None => format!("{field} is {}", row.get(field)),
    };
    list(BTreeSet::from_iter(condition.fields()).into_iter().map(value))
}

/// `None` if all that the kernel lacks is what its format never has.
fn doubts(condition: &Condition, row: &KernelRow) -> Option<String> {
    let explain = |field| {
        let value = row.get(field);
        let doubt = row.doubt(field, &value).filter(|&doubt| doubt != Doubt::NotInFormat)?;
        Some(doubt.explain(field, value.as_u64()))
    };
    let doubts: Vec<_> = BTreeSet::from_iter(condition.fields()).into_iter().filter_map(explain).collect();
    (!doubts.is_empty()).then(|| doubts.join("; "))
}
