//! Lays out rows in columns: whole and as they come in a pipe, and page by page to fit a terminal.

use std::fmt::Write;
use std::io;

use clap::builder::styling::Style;
use unicode_width::UnicodeWidthStr;

use super::cut::{self, LEAST_ROOM};
use super::{Column, Kind, Stdout};

/// In a pipe the widths are taken from so many rows. A later cell that needs more widens its column from there on.
const ROWS_TO_MEASURE: usize = 500;
/// On a terminal, what may be dropped or cut depends on the other rows, so this many are fitted together.
const ROWS_IN_A_PAGE: usize = 10_000;
const GAP: usize = 2;
/// A longer cell sticks out of its column, so that one of them does not pad every row.
const WIDEST_COLUMN: usize = 400;
/// Columns are dropped before a name gets less than this.
const USEFUL_WIDTH: usize = 26;
const USEFUL_PATH_WIDTH: usize = 20;
/// The columns that say where a row comes from.
const PLACES: [&str; 3] = ["file", "member", "object"];

pub(super) struct Table<'a> {
    columns: &'a [Column],
    /// Rows that wait to be measured: cells end in a tab, rows in a line break.
    waiting: String,
    waiting_count: usize,
    /// 0 for a dropped column. Empty until the first rows are measured.
    widths: Vec<usize>,
    terminal: Option<usize>,
    /// Kept to save an allocation for each row.
    line: Vec<u8>,
}

impl<'a> Table<'a> {
    pub(super) fn new(columns: &'a [Column]) -> Self {
        Self {
            columns,
            waiting: String::new(),
            waiting_count: 0,
            widths: Vec::new(),
            terminal: super::terminal_width(),
            line: Vec::new(),
        }
    }

    /// Takes rows, and prints the lines that are ready.
    pub(super) fn add(&mut self, rows: &[u8], stdout: &mut Stdout) -> io::Result<()> {
        if self.terminal.is_none() && !self.widths.is_empty() {
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', rows) {
                self.line.clear();
                push_line(&mut self.line, split(&rows[start..end], self.columns.len()), self.columns, &mut self.widths);
                stdout.print(&self.line)?;
                start = end + 1;
            }
            return Ok(());
        }
        let rows = str::from_utf8(rows).expect("cells are text");
        self.waiting += rows;
        self.waiting_count += rows.lines().count();
        let enough = if self.terminal.is_some() { ROWS_IN_A_PAGE } else { ROWS_TO_MEASURE };
        if self.waiting_count < enough { Ok(()) } else { stdout.print(self.finish().as_bytes()) }
    }

    /// The lines that were still waiting, under their headings.
    pub(super) fn finish(&mut self) -> String {
        let (text, _) = (std::mem::take(&mut self.waiting), std::mem::take(&mut self.waiting_count));
        if text.is_empty() {
            return text;
        }
        let rows: Vec<Vec<_>> = text.lines().map(|row| row.split('\t').take(self.columns.len()).collect()).collect();
        let widest = |index| cells(&rows, index).map(|cell| cell.width().min(WIDEST_COLUMN)).fold(1, usize::max);
        self.widths =
            self.columns.iter().enumerate().map(|(index, it)| widest(index).max(it.heading.width())).collect();
        let mut labels = Vec::new();
        if let Some(terminal) = self.terminal {
            self.drop_columns(&rows, terminal);
            if !self.narrow_columns(terminal) {
                return self.records(&rows, terminal);
            }
            let of = |(index, &width): (usize, &usize)| {
                if self.columns[index].is_wrapped {
                    let options = textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
                    let next_line = format!("\n{}", " ".repeat(total(&self.widths) - width));
                    return cells(&rows, index).map(|it| (it, textwrap::wrap(it, &options).join(&next_line))).collect();
                }
                cut::labels(cells(&rows, index).filter(|_| width > 0), width, self.columns[index].kind)
            };
            labels = self.widths.iter().enumerate().map(of).collect();
        }
        let shown = rows.iter().map(|row| {
            row.iter()
                .enumerate()
                .map(|(index, &cell)| labels.get(index).and_then(|it| it.get(cell)).map_or(cell, |it| it))
        });
        let bold = super::style(Style::new().bold());
        let headings = self.lines([self.columns.iter().map(|column| column.heading)]);
        format!("{bold}{}{bold:#}\n{}", headings.trim_end(), self.lines(shown))
    }

    /// The widths, if a column of a kind gets no more than `most` says.
    fn capped(&self, most: impl Fn(Kind) -> usize) -> Vec<usize> {
        let width = |(&width, column): (&usize, &Column)| width.min(most(column.kind).max(column.heading.width()));
        self.widths.iter().zip(self.columns).map(width).collect()
    }

    fn drop_columns(&mut self, rows: &[Vec<&str>], terminal: usize) {
        let rank = |index: usize| {
            let column = &self.columns[index];
            let is_constant = cells(rows, index).all(|cell| Some(&cell) == rows[0].get(index));
            match column.expendable_if_constant {
                _ if !is_constant && PLACES.contains(&column.name) => 0,
                Some(_) if cells(rows, index).all(|cell| ["0", "-", "false"].contains(&cell)) => u8::MAX,
                Some(rank) if is_constant => rank,
                _ => column.expendable,
            }
        };
        let mut expendable: Vec<_> = (0..self.columns.len()).filter(|&index| rank(index) > 0).collect();
        expendable.sort_by_cached_key(|&index| (rank(index), self.columns[index].expendable));
        let useful = |kind| match kind {
            Kind::Path => USEFUL_PATH_WIDTH,
            Kind::Text | Kind::Name => USEFUL_WIDTH,
            _ => usize::MAX,
        };
        while total(&self.capped(useful)) > terminal
            && let Some(index) = expendable.pop()
        {
            self.widths[index] = 0;
        }
    }

    /// Takes from the widest texts, and from words only if that is not enough. Returns whether the columns then fit.
    fn narrow_columns(&mut self, terminal: usize) -> bool {
        let tries = [false, true]
            .into_iter()
            .flat_map(|cuts_words| (LEAST_ROOM..=terminal).rev().map(move |it| (it, cuts_words)));
        let mut tries = tries.map(|(most, cuts_words)| {
            self.capped(|kind| match kind {
                Kind::Path | Kind::Text | Kind::Name => most,
                Kind::Word if cuts_words => most,
                _ => usize::MAX,
            })
        });
        let Some(mut widths) = tries.find(|widths| total(widths) <= terminal) else { return false };
        // What is left over goes to the last column.
        let spare = terminal - total(&widths);
        widths
            .iter_mut()
            .zip(&self.widths)
            .rfind(|it| *it.1 > 0)
            .into_iter()
            .for_each(|(it, &all)| *it = all.min(*it + spare));
        self.widths = widths;
        true
    }

    /// For more columns than can stand side by side: a line for each cell.
    fn records(&self, rows: &[Vec<&str>], terminal: usize) -> String {
        let indent = self.columns.iter().map(|column| column.heading.width()).max().unwrap_or(0) + GAP;
        let mut out = String::new();
        for row in rows {
            for (column, cell) in self.columns.iter().zip(row) {
                let (first, others) = (format!("{:indent$}", column.heading), " ".repeat(indent));
                let options = textwrap::Options::new(terminal).initial_indent(&first).subsequent_indent(&others);
                writeln!(out, "{}", textwrap::fill(cell, options)).expect("a String takes any write");
            }
            out.push('\n');
        }
        out
    }

    fn lines<'c>(&mut self, rows: impl IntoIterator<Item: IntoIterator<Item = &'c str>>) -> String {
        let mut out = Vec::new();
        for row in rows {
            push_line(&mut out, row.into_iter().map(str::as_bytes), self.columns, &mut self.widths);
        }
        String::from_utf8(out).expect("cells are text")
    }
}

/// A cell that is too wide widens its column.
fn push_line<'c>(out: &mut Vec<u8>, cells: impl Iterator<Item = &'c [u8]>, columns: &[Column], widths: &mut [usize]) {
    let last = widths.iter().rposition(|&width| width > 0).unwrap_or(0);
    for (index, ((cell, column), width)) in cells.zip(columns).zip(widths).enumerate() {
        if *width == 0 {
            continue;
        }
        // It is often a long name, and needs no measuring.
        if index == last && column.kind != Kind::Number {
            out.extend_from_slice(cell);
            break;
        }
        let taken = if cell.is_ascii() { cell.len() } else { String::from_utf8_lossy(cell).width() };
        *width = taken.min(WIDEST_COLUMN).max(*width);
        let free = width.saturating_sub(taken);
        let before = if column.kind == Kind::Number { free } else { 0 };
        pad(out, before);
        out.extend_from_slice(cell);
        pad(out, if index == last { 0 } else { free - before + GAP });
    }
    out.push(b'\n');
}

/// Most gaps are short. Adding too many blanks and taking some back is faster than a copy of any length.
#[inline]
fn pad(out: &mut Vec<u8>, count: usize) {
    let end = out.len() + count;
    while out.len() < end {
        out.extend_from_slice(&[b' '; 16]);
    }
    out.truncate(end);
}

/// The cells of a row. The last is often a long name, and its end need not be looked for.
fn split(mut row: &[u8], count: usize) -> impl Iterator<Item = &[u8]> {
    (1..=count).map_while(move |number| {
        let end = if number == count { row.len().checked_sub(1) } else { row.iter().position(|&byte| byte == b'\t') }?;
        let cell = &row[..end];
        row = &row[end + 1..];
        Some(cell)
    })
}

fn cells<'c>(rows: &[Vec<&'c str>], column: usize) -> impl Iterator<Item = &'c str> {
    rows.iter().filter_map(move |row| row.get(column).copied())
}

fn total(widths: &[usize]) -> usize {
    widths.iter().filter(|&&width| width > 0).map(|width| width + GAP).sum::<usize>().saturating_sub(GAP)
}
