//! Two versions of one function, and the unified diff between them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::CodeChange;
use crate::isa::{Comparable, Statement};

/// Lines around each change, as `diff -u` has them.
const CONTEXT: usize = 3;

pub(super) struct FunctionDiff {
    pub(super) change: CodeChange,
    /// Without the two lines that name the sides.
    pub(super) hunks: String,
    /// Instructions, and no labels.
    pub(super) added: usize,
    pub(super) removed: usize,
}

impl FunctionDiff {
    pub(super) fn empty(change: CodeChange) -> Self {
        Self { change, hunks: String::new(), added: 0, removed: 0 }
    }

    /// A function that one side lacks is `None` there.
    pub(super) fn of(functions: [Option<&Comparable>; 2]) -> Self {
        let sides = functions.map(|function| function.map_or(&[][..], |function| &function.statements));
        let [old, new] = sides;
        let all_pairs = |holds: fn(&Statement, &Statement) -> bool| {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| old.target == new.target && holds(old, new))
        };
        let has_same_text = all_pairs(|old, new| old.text == new.text && old.symbol == new.symbol);
        if has_same_text && all_pairs(|old, new| !is_encoded_otherwise(old, new)) {
            let [old_address, new_address] = functions.map(|function| function.map(|function| function.address));
            let is_same = old_address == new_address && all_pairs(|old, new| old.bytes == new.bytes);
            let change = if is_same { CodeChange::Same } else { CodeChange::Moved };
            return Self::empty(change);
        }
        let is_renumbered = !has_same_text && all_pairs(Statement::has_shape_of);
        let change = if is_renumbered { CodeChange::Registers } else { CodeChange::Changed };
        let labels = labels(sides);
        let shows_bytes = |index: usize| has_same_text && is_encoded_otherwise(&old[index], &new[index]);
        let [old_lines, new_lines] = [0, 1].map(|side| lines(sides[side], &labels[side], shows_bytes));
        Self::between(change, &old_lines, &new_lines)
    }

    fn between(change: CodeChange, old: &[String], new: &[String]) -> Self {
        let mut diff = Self::empty(change);
        let instructions = |lines: &[String]| lines.iter().filter(|line| line.starts_with(' ')).count();
        for hunk in similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Myers, old, new), CONTEXT) {
            let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
            let old_span = span(first.old_range().start..last.old_range().end);
            let new_span = span(first.new_range().start..last.new_range().end);
            _ = writeln!(diff.hunks, "@@ -{old_span} +{new_span} @@");
            for operation in hunk {
                let old_lines = &old[operation.old_range()];
                let new_lines = &new[operation.new_range()];
                if operation.tag() == DiffTag::Equal {
                    diff.push(' ', old_lines);
                } else {
                    diff.push('-', old_lines);
                    diff.push('+', new_lines);
                    diff.removed += instructions(old_lines);
                    diff.added += instructions(new_lines);
                }
            }
        }
        diff
    }

    fn push(&mut self, sign: char, lines: &[String]) {
        for line in lines {
            _ = writeln!(self.hunks, "{sign}{line}");
        }
    }
}

/// Lines count from 1, and an empty range names the line before it.
fn span(lines: Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}

fn is_encoded_otherwise(old: &Statement, new: &Statement) -> bool {
    !old.holds_address() && old.bytes != new.bytes
}

/// For each side, the number of the label at each instruction that has one.
///
/// A branch that both sides have gives both its targets one number. So a new label does not renumber those after it.
fn labels(sides: [&[Statement]; 2]) -> [BTreeMap<usize, usize>; 2] {
    let [old, new] = sides;
    let [old_targets, new_targets] =
        sides.map(|statements| statements.iter().filter_map(|it| it.target).collect::<BTreeSet<_>>());
    let old_labels: BTreeMap<_, _> = old_targets.into_iter().zip(0..).collect();
    let [old_texts, new_texts] = sides.map(|statements| statements.iter().map(|it| &it.text).collect::<Vec<_>>());
    let mut aligned = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts) {
        if operation.tag() == DiffTag::Equal {
            aligned.extend(operation.old_range().zip(operation.new_range()));
        }
    }
    let by_branch = aligned.iter().filter_map(|&(in_old, in_new)| old[in_old].target.zip(new[in_new].target));
    // A branch that now leads elsewhere must not take the label along, so labels that have stayed come first.
    let (stayed, others): (Vec<_>, Vec<_>) = by_branch.partition(|pair| aligned.binary_search(pair).is_ok());
    let mut new_labels = BTreeMap::new();
    let mut taken = BTreeSet::new();
    for (in_old, in_new) in stayed.into_iter().chain(others).chain(aligned.iter().copied()) {
        if let Some(&number) = old_labels.get(&in_old)
            && new_targets.contains(&in_new)
            && !new_labels.contains_key(&in_new)
            && taken.insert(number)
        {
            new_labels.insert(in_new, number);
        }
    }
    let mut next = old_labels.len();
    for target in new_targets {
        new_labels.entry(target).or_insert_with(|| {
            next += 1;
            next - 1
        });
    }
    [old_labels, new_labels]
}

fn lines(
    statements: &[Statement],
    labels: &BTreeMap<usize, usize>,
    shows_bytes: impl Fn(usize) -> bool,
) -> Vec<String> {
    let mut lines = Vec::with_capacity(statements.len() + labels.len());
    for (index, statement) in statements.iter().enumerate() {
        lines.extend(labels.get(&index).map(|number| format!(".L{number}:")));
        let mut line = format!("  {}{}", statement.text, statement.symbol);
        if let Some(target) = statement.target {
            _ = write!(line, ".L{}", labels[&target]);
        }
        if shows_bytes(index) {
            line += "  ; ";
            line.extend(statement.bytes.iter().map(|byte| format!("{byte:02x}")));
        }
        lines.push(line);
    }
    lines
}
