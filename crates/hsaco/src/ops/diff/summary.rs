//! A comparison in short: totals for each field, and what got worse.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::comparison::Differing;
use super::figures::CODE_HASH;
use super::{Comparison, Snapshot};
use crate::rows::{Field, Row};
use crate::schema;

/// The figures that can get worse, the gravest first. All but occupancy do so by rising.
const COSTS: [&str; 11] = [
    "occupancy",
    "vgpr_spill_count",
    "private_segment_fixed_size",
    "sgpr_spill_count",
    "group_segment_fixed_size",
    "dynamic_lds",
    "vgpr_count",
    "allocated_vgprs",
    "agpr_count",
    "sgpr_count",
    "code_size",
];

/// The count of kernels whose code differs while none of their figures does.
const CODE_ALONE: &str = "code_hash_alone";

#[derive(Clone, Copy)]
struct Cost {
    name: &'static str,
    /// Its position among the figures.
    figure: usize,
}

impl Cost {
    fn all() -> impl Iterator<Item = Self> {
        COSTS
            .into_iter()
            .filter_map(|name| Some(Self { name, figure: Field::figures().position(|it| it.name() == name)? }))
    }

    fn amounts(self, (old, new): (&Snapshot, &Snapshot)) -> Option<(u64, u64)> {
        Some((old.amount(self.figure)?.value, new.amount(self.figure)?.value))
    }

    /// Above 0 if it got worse. A wave counts for more where there are few, so occupancy goes by the share lost.
    fn harm(self, (old, new): (u64, u64)) -> i128 {
        let rise = i128::from(new) - i128::from(old);
        if self.name == "occupancy" { -rise * 1000 / i128::from(old.max(1)) } else { rise }
    }
}

/// Counts of kernels.
#[derive(Clone, Copy, Default)]
struct KernelCounts {
    changed: usize,
    failures: usize,
}

schema! {
    /// How the kernels of two builds differ in one field. There is a row for `kernel_count`, one for each metric that
    /// can get worse, and one for each other field that differs.
    pub const FIELD_TOTALS = FieldTotals, "diff --summary";
    fn totals_row(field: &str, counts: KernelCounts, moved: Option<(usize, usize)>, sums: Option<(u64, u64)>) {
        /// As in `diff`, without the numbers of arguments. With `--code` also [`code_hash_alone`](comparing.md#the-code)
        field "FIELD": Text = field;
        /// The kernels in which it differs. For `kernel_count`, those that were added or removed
        changed "KERNELS": Number = counts.changed;
        /// Those in which a metric got worse
        worse "WORSE": Number or null = moved.map(|(worse, _)| worse);
        /// Those in which it got better
        better "BETTER": Number or null = moved.map(|(_, better)| better);
        /// Its sum in OLD, over the kernels that have it in both builds. For `kernel_count`, the kernels of that build
        old "OLD SUM": Number or null = sums.map(|(old, _)| old);
        /// The same in NEW
        new "NEW SUM": Number or null = sums.map(|(_, new)| new);
        /// The kernels that fail by it
        failures "FAIL": Number = counts.failures;
    }
}

/// `.args[].size` for `.args[2].size`.
fn without_indices(key: &str) -> String {
    let parts = key.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest));
    parts.collect::<Vec<_>>().join("[]")
}

impl Comparison {
    /// The rows of `hsaco diff --summary`: the number of kernels, each figure that can get worse, and then whatever
    /// else differs, the commonest first.
    pub fn summary(&self) -> Vec<Row> {
        let mut counts_by_field = self.counts_by_field();
        let whole = self.differing.iter().filter(|it| it.old.is_none() || it.new.is_none());
        let kernels = KernelCounts {
            changed: whole.clone().count(),
            failures: whole.filter(|&&it| self.fails(it, None)).count(),
        };
        let [old, new] = self.sides.each_ref().map(|side| side.snapshots.len() as u64);
        let mut rows = vec![totals_row("kernel_count", kernels, None, Some((old, new)))];

        for cost in Cost::all() {
            let amounts: Vec<_> = self.pairs().filter_map(|pair| cost.amounts(pair)).collect();
            if amounts.is_empty() {
                continue;
            }
            let count = |sign| amounts.iter().filter(|&&it| cost.harm(it).signum() == sign).count();
            let add = |sum: (u64, u64), it: &(u64, u64)| (sum.0.saturating_add(it.0), sum.1.saturating_add(it.1));
            let (counts, totals) =
                (counts_by_field.remove(cost.name).unwrap_or_default(), amounts.iter().fold((0, 0), add));
            rows.push(totals_row(cost.name, counts, Some((count(1), count(-1))), Some(totals)));
        }
        for field in [CODE_HASH, CODE_ALONE].into_iter().filter(|_| self.gates.compares_code) {
            rows.push(totals_row(field, counts_by_field.remove(field).unwrap_or_default(), None, None));
        }
        let mut rest = Vec::from_iter(counts_by_field);
        rest.sort_by_key(|(_, counts)| Reverse((counts.failures, counts.changed)));
        rows.extend(rest.iter().map(|(field, counts)| totals_row(field, *counts, None, None)));
        rows
    }

    fn counts_by_field(&self) -> BTreeMap<String, KernelCounts> {
        let mut counts_by_field = BTreeMap::<_, KernelCounts>::new();
        for &difference in &self.differing {
            // A kernel counts once for a field, however many of its arguments differ in it.
            let mut fails = BTreeMap::<_, bool>::new();
            for change in &self.changes(difference) {
                *fails.entry(without_indices(&change.key)).or_default() |= self.fails(difference, Some(change));
            }
            let keeps_figures = Field::figures().all(|field| !fails.contains_key(field.name()));
            fails.extend(fails.get(CODE_HASH).filter(|_| keeps_figures).map(|&fails| (CODE_ALONE.into(), fails)));
            for (field, fails) in fails {
                let counts = counts_by_field.entry(field).or_default();
                (counts.changed, counts.failures) = (counts.changed + 1, counts.failures + usize::from(fails));
            }
        }
        counts_by_field
    }

    /// Up to `count` of the [`rows`](Self::rows) in which a figure got worse.
    ///
    /// What fails a gate is chosen first. Then each figure gives its worst kernel in turn, from occupancy and spills to
    /// the size of the code. A kernel stands once for a figure, with its worst target.
    pub fn regressions(&self, count: usize) -> Vec<Row> {
        let mut chosen = Vec::new();
        for (gravity, cost) in Cost::all().enumerate() {
            let mut worse: Vec<_> = self.differing.iter().filter_map(|&it| self.regression(it, cost)).collect();
            worse.sort_by_key(|&(harm, ..)| Reverse(harm));
            let mut names = HashSet::default();
            worse.retain(|&(_, name, ..)| names.insert(name));
            let with_change = |(_, _, it)| Some((it, self.changes(it).into_iter().find(|it| it.key == cost.name)?));
            for (turn, (difference, change)) in worse.into_iter().filter_map(with_change).take(count).enumerate() {
                chosen.push((!self.fails(difference, Some(&change)), turn, gravity, difference, change));
            }
        }
        chosen.sort_by_key(|&(passes, turn, gravity, ..)| (passes, turn, gravity));
        chosen.truncate(count);
        chosen.sort_by_key(|&(passes, turn, gravity, ..)| (passes, gravity, turn));
        chosen.into_iter().map(|(.., difference, change)| self.row(difference, Some(&change))).collect()
    }

    fn regression(&self, it: Differing, cost: Cost) -> Option<(i128, &str, Differing)> {
        let (old, new) = (&self.sides[0].snapshots[it.old?], &self.sides[1].snapshots[it.new?]);
        let harm = Some(cost.harm(cost.amounts((old, new))?)).filter(|&harm| harm > 0)?;
        Some((harm, new.name(), it))
    }
}
