//! Lays out rows in columns that fit the terminal, without waiting for all of them.

use clap::builder::styling::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Column, Kind};

/// The widths are taken from so many rows. A later cell that needs more widens its column from there on.
const ROWS_TO_MEASURE: usize = 500;
const GAP: usize = 2;
/// A longer cell sticks out of its column, so that one of them does not pad every row.
const WIDEST_COLUMN: usize = 400;
/// Columns are dropped before a name or a path gets less than this.
const USEFUL_WIDTH: usize = 26;

pub(super) struct Table<'a> {
    columns: &'a [Column],
    /// Rows that wait to be measured: cells end in a tab, rows in a line break.
    waiting: String,
    /// 0 for a dropped column. Empty until the first rows are measured.
    widths: Vec<usize>,
    terminal: Option<usize>,
}

impl<'a> Table<'a> {
    pub(super) fn new(columns: &'a [Column]) -> Self {
        Self { columns, waiting: String::new(), widths: Vec::new(), terminal: super::terminal_width() }
    }

    /// Takes rows, and returns the lines that are ready.
    pub(super) fn add(&mut self, rows: &str) -> String {
        if !self.widths.is_empty() {
            return self.lines(rows);
        }
        self.waiting += rows;
        if self.waiting.lines().count() < ROWS_TO_MEASURE { String::new() } else { self.finish() }
    }

    /// The lines that were still waiting.
    pub(super) fn finish(&mut self) -> String {
        let rows = std::mem::take(&mut self.waiting);
        if rows.is_empty() {
            return rows;
        }
        self.measure(&rows);
        let headings: String = self.columns.iter().flat_map(|column| [column.heading, "\t"]).collect();
        let bold = super::style(Style::new().bold());
        format!("{bold}{}{bold:#}\n{}", self.lines(&headings).trim_end(), self.lines(&rows))
    }

    fn measure(&mut self, rows: &str) {
        self.widths = self.columns.iter().map(|column| column.heading.width().max(1)).collect();
        for row in rows.lines() {
            self.widths
                .iter_mut()
                .zip(row.split('\t'))
                .for_each(|(width, cell)| *width = cell.width().min(WIDEST_COLUMN).max(*width));
        }
        let Some(terminal) = self.terminal else { return };
        let columns = self.columns;
        let can_be_cut = |index: &usize| matches!(columns[*index].kind, Kind::Path | Kind::Text | Kind::Name);
        let total = |widths: &[usize], most: usize| {
            let width = |index| if can_be_cut(&index) { widths[index].min(most) } else { widths[index] };
            (0..widths.len()).map(width).filter(|&width| width > 0).map(|width| width + GAP).sum::<usize>() - GAP
        };
        let mut expendable: Vec<_> = (0..columns.len()).filter(|&index| columns[index].expendable > 0).collect();
        expendable.sort_by_key(|&index| columns[index].expendable);
        while total(&self.widths, USEFUL_WIDTH) > terminal
            && let Some(index) = expendable.pop()
        {
            self.widths[index] = 0;
        }
        let most = (8..=terminal).rev().find(|&most| total(&self.widths, most) <= terminal).unwrap_or(8);
        (0..columns.len()).filter(can_be_cut).for_each(|index| self.widths[index] = self.widths[index].min(most));
    }

    fn lines(&mut self, rows: &str) -> String {
        let last = self.widths.iter().rposition(|&width| width > 0).unwrap_or(0);
        let mut out = String::with_capacity(rows.len() * 2);
        for row in rows.lines() {
            let mut used = 0;
            for (index, (cell, column)) in row.split('\t').zip(self.columns).enumerate().take(last + 1) {
                let width = &mut self.widths[index];
                if *width == 0 {
                    continue;
                }
                let room = match (self.terminal, column.kind) {
                    (None, _) | (_, Kind::Number | Kind::Flag | Kind::Word) => usize::MAX,
                    (Some(terminal), _) if index == last => terminal.saturating_sub(used).max(8),
                    (Some(_), _) => *width,
                };
                let taken = cell.width().min(room);
                *width = taken.min(WIDEST_COLUMN).max(*width);
                let before = if column.kind == Kind::Number { width.saturating_sub(taken) } else { 0 };
                out.extend(std::iter::repeat_n(' ', before));
                let written = push_cut(&mut out, cell, room, column.kind);
                out.extend(std::iter::repeat_n(
                    ' ',
                    if index == last { 0 } else { width.saturating_sub(before + written) + GAP },
                ));
                used += *width + GAP;
            }
            out.push('\n');
        }
        out
    }
}

/// Appends as much of a cell as fits, and returns its width.
pub(super) fn push_cut(out: &mut String, cell: &str, room: usize, kind: Kind) -> usize {
    if cell.width() <= room {
        out.push_str(cell);
        return cell.width();
    }
    if let Some(own) = without_namespaces(cell).filter(|_| kind == Kind::Name) {
        out.push('…');
        return 1 + push_cut(out, own, room - 1, Kind::Text);
    }
    let mut used = 1;
    let fits = |character: &char| {
        let width = character.width().unwrap_or(0);
        (used + width <= room).then(|| used += width).is_some()
    };
    if kind == Kind::Path {
        let tail: Vec<_> = cell.chars().rev().take_while(fits).collect();
        out.extend(['…'].into_iter().chain(tail.into_iter().rev()));
    } else {
        out.extend(cell.chars().take_while(fits).chain(['…']));
    }
    used
}

/// What follows the namespaces and classes of a demangled name, if it has any.
fn without_namespaces(name: &str) -> Option<&str> {
    let mut rest = name;
    loop {
        let scope = rest.strip_prefix("(anonymous namespace)::").map(|rest| ("", rest)).or(rest.split_once("::"));
        match scope.filter(|(scope, _)| !scope.contains(['<', '('])) {
            Some((_, inner)) => rest = inner,
            None => return (rest.len() < name.len()).then_some(rest),
        }
    }
}
