//! The result of `diff --disasm`, printed as it comes.

use std::collections::HashMap;
use std::io;

use anyhow::Result;
use hsaco::diff::{CodeChange, CodeDifference};
use hsaco::rows::{Cell, Row};
use hsaco::{Files, names, schemas};

use super::findings::{counted, grouped};
use super::{Column, Format, Rows, Stdout, listing};

pub(crate) struct CodeDifferences<'a> {
    old: &'a Files,
    new: &'a Files,
    /// The kernels so far.
    counts: HashMap<CodeChange, usize>,
}

impl<'a> CodeDifferences<'a> {
    pub(crate) fn new(old: &'a Files, new: &'a Files) -> Self {
        Self { old, new, counts: HashMap::new() }
    }

    pub(crate) fn has_failures(&self) -> bool {
        self.counts.keys().any(|change| change.fails())
    }

    pub(crate) fn totals(&self) -> String {
        use CodeChange::*;
        let count = |change| self.counts.get(&change).copied().unwrap_or(0);
        let compared = counted([Same, Moved, Registers, Changed].into_iter().map(count).sum(), "kernel");
        let [same, moved, registers, changed, added, removed] =
            [Same, Moved, Registers, Changed, Added, Removed].map(count).map(grouped);
        format!(
            "Compared {compared}: {same} the same, {moved} only moved, {registers} different only in register numbers, \
             {changed} changed. {added} added, {removed} removed."
        )
    }

    /// A line for each kernel that differs, and its diff.
    pub(crate) fn print_diffs(&mut self) -> Result<()> {
        let mut stdout = Stdout::new();
        let work = self.walk(|CodeDifference { change, row, .. }| {
            if !change.fails() {
                return Ok(());
            }
            let verdict = if change == CodeChange::Registers { "other register numbers" } else { change.name() };
            let title = format!("{verdict}: {} for {}", short_name(&row), row["target"]);
            let diff = listing::coloured_diff(row["diff"].as_str().unwrap_or_default());
            stdout.print(format!("{}\n{diff}", names::printable(&title)).as_bytes())
        });
        stdout.finish()?;
        Ok(work?)
    }

    /// A row for each kernel that is not the same.
    pub(crate) fn print_table(&mut self) -> Result<()> {
        let ranks = [("change", 0), ("file", 2), ("target", 0), ("added_count", 1), ("removed_count", 1), ("name", 0)];
        let mut columns = Column::ranked(&schemas::CODE_DIFFERENCE, &ranks);
        columns.retain(|column| column.name != "file" || self.old.are_many() || self.new.are_many());
        let rows = Rows::new(Format::Table, columns);
        let mut printer = rows.printer();
        let work = self.walk(|CodeDifference { change, row, .. }| {
            if change == CodeChange::Same {
                return Ok(());
            }
            let cell =
                |column: &Column| if column.name == "name" { short_name(&row) } else { row[column.name].clone() };
            printer.print(&rows.one(rows.columns().iter().map(cell)))
        });
        printer.finish(work)
    }

    /// A row for every kernel.
    pub(crate) fn print_rows(&mut self, format: Format, demangle: bool) -> Result<()> {
        let rows = Rows::of_fields(format, &schemas::CODE_DIFFERENCE, demangle);
        let mut printer = rows.printer();
        let work = self.walk(|difference| printer.print(&rows.of(&difference.row)));
        printer.finish(work)
    }

    fn walk(&mut self, mut print: impl FnMut(CodeDifference) -> io::Result<()>) -> hsaco::Result<()> {
        let mut printing = Ok(());
        let Self { old, new, .. } = *self;
        old.walk_code_differences(new, |difference| {
            *self.counts.entry(difference.change).or_default() += 1;
            if printing.is_ok() {
                printing = print(difference);
            }
            // When the reader has left, as `head` does, the work goes on until the exit status is known.
            if self.has_failures() { Ok(std::mem::replace(&mut printing, Ok(()))?) } else { Ok(()) }
        })?;
        Ok(printing?)
    }
}

fn short_name(row: &Row) -> Cell<'static> {
    row["name"].as_str().map(|name| names::short(name).into_owned()).into()
}
