//! The result of `diff` for people: in a terminal, as annotations, or as Markdown.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashMap;
use hsaco::check::Severity;
use hsaco::diff::{Comparison, Totals};
use hsaco::rows::{Bound, Cell, Row};
use hsaco::{names, schemas};

use super::Kind::{Name, Number, Text, Word};
use super::findings::{counted, grouped};
use super::github::{Annotation, Annotations, kernel_name};
use super::markdown::{MOST_ROWS, Page};
use super::{Chunk, Column, Format, Rows, cut};

const CHANGES: [&str; 8] = ["change", "file", "object", "target", "field", "old", "new", "name"];

const ONE_SIDED: [Column; 4] = [
    Column::new("change", "CHANGE", Word),
    Column::new("count", "KERNELS", Number),
    Column::new("targets", "TARGETS", Text),
    Column::new("name", "SUCH AS", Name),
];

/// A table cuts a longer value. JSON has it whole.
const LONGEST_VALUE: usize = 80;
/// With these, a summary has at most 50 lines.
const MOST_TOTALS: usize = 22;
const MOST_REGRESSIONS: usize = 14;

/// A table before it is laid out.
struct Section {
    title: &'static str,
    columns: Vec<Column>,
    rows: Vec<Vec<Cell<'static>>>,
}

pub(crate) struct Differences<'a> {
    pub(crate) comparison: &'a Comparison,
    pub(crate) has_gates: bool,
    pub(crate) has_many_files: bool,
    pub(crate) is_summary: bool,
}

impl Differences<'_> {
    pub(crate) fn totals(&self) -> String {
        let Totals { compared, changed, added, removed, failures, not_judged, .. } = self.comparison.totals();
        let [changed, added, removed] = [changed, added, removed].map(grouped);
        let verdict = if self.has_gates { format!(" {}.", counted(failures, "failure")) } else { String::new() };
        let gaps =
            if not_judged > 0 { format!(" Not judged: {}.", counted(not_judged, "kernel")) } else { String::new() };
        format!(
            "Compared {}: {changed} changed. {added} added, {removed} removed.{verdict}{gaps}",
            counted(compared, "kernel")
        )
    }

    pub(crate) fn print_table(&self) -> Result<()> {
        if !self.is_summary {
            let columns = self.columns(self.comparison.namesakes());
            let rows = Rows::new(Format::Table, columns.clone());
            return self.print_rows(&rows, |row| rows.one(columns.iter().map(|column| self.cell(&row, column.name))));
        }
        for (index, Section { title, columns, rows }) in self.sections().into_iter().enumerate() {
            super::print(format!("{}{title}\n", if index > 0 { "\n" } else { "" }).as_bytes())?;
            let table = Rows::new(Format::Table, columns);
            table.print_all(rows.into_iter().map(|row| table.one(row)))?;
        }
        Ok(())
    }

    pub(crate) fn print_rows(&self, rows: &Rows, render: impl Fn(Row) -> Chunk + Sync) -> Result<()> {
        let mut printer = rows.printer();
        let work = self.comparison.walk_rows(render, |chunk| Ok(printer.print(&chunk)?));
        printer.finish(work)
    }

    pub(crate) fn print_markdown(&self) -> Result<()> {
        let mut page = Page::new("diff", &self.comparison.passes(), &self.totals());
        if self.is_summary {
            for Section { title, columns, rows } in self.sections() {
                page.heading(title);
                page.table(&columns, &rows, rows.len());
            }
        } else {
            let those = |wanted| self.comparison.rows().filter(move |row| fails(row) == wanted);
            let rows: Vec<_> = those(true).chain(those(false)).take(MOST_ROWS).collect();
            let Section { columns, rows, .. } = self.changes("", rows);
            page.table(&columns, &rows, self.comparison.rows().count());
        }
        Ok(page.print()?)
    }

    /// What fails is an error, and another regression a warning. There is room for few, so the worst come first.
    pub(crate) fn print_annotations(&self) -> Result<()> {
        let (mut annotations, worst) = (Annotations::default(), self.comparison.regressions(MOST_REGRESSIONS));
        for row in &worst {
            annotations.add(if fails(row) { Severity::Error } else { Severity::Warning }, || annotation(row));
        }
        for row in self.comparison.rows().filter(|row| (fails(row) || !self.is_summary) && !worst.contains(row)) {
            annotations.add(if fails(&row) { Severity::Error } else { Severity::Note }, || annotation(&row));
        }
        if self.is_summary {
            let line = |row: &Row| {
                let verdicts = row["worse"].as_u64().map(|worse| format!(", {worse} worse, {} better", row["better"]));
                format!("{}: {} changed{}", row["field"], row["changed"], verdicts.unwrap_or_default())
            };
            let lines = self.changed_fields().iter().map(line).collect::<Vec<_>>();
            let message = format!("{}\n{}", self.totals(), lines.join("\n"));
            annotations.add(Severity::Note, || Annotation { file: None, title: "hsaco diff".into(), message });
        }
        Ok(annotations.print()?)
    }

    fn sections(&self) -> Vec<Section> {
        let worst = self.changes("What got worse most", self.comparison.regressions(MOST_REGRESSIONS));
        [self.totals_by_field(), worst, self.one_sided()].into_iter().filter(|it| !it.rows.is_empty()).collect()
    }

    fn changed_fields(&self) -> Vec<Row> {
        self.comparison.summary().into_iter().filter(|row| row["changed"] != Cell::Number(0)).collect()
    }

    fn totals_by_field(&self) -> Section {
        let ranks = [("field", 0), ("changed", 0), ("worse", 0), ("better", 0), ("old", 2), ("new", 2)];
        let mut columns = Column::ranked(&schemas::FIELD_TOTALS, &ranks);
        columns.push(Column::new("percent", "BY", Number).expendable(1));
        columns.extend(self.has_gates.then(|| Column::of(&schemas::FIELD_TOTALS, "failures")));
        let cell = |row: &Row, name| match (name, row["old"].as_u64().zip(row["new"].as_u64())) {
            ("percent", Some((old @ 1.., new))) => format!("{:+.1}%", (new as f64 / old as f64 - 1.0) * 100.0).into(),
            _ => row[name].clone(),
        };
        let fields = self.changed_fields();
        let of = |row: &Row| columns.iter().map(|column| cell(row, column.name)).collect();
        let mut rows: Vec<Vec<_>> = fields.iter().take(MOST_TOTALS).map(of).collect();
        if fields.len() > MOST_TOTALS {
            let mut rest = vec![Cell::Null; columns.len()];
            rest[0] = format!("and {}", counted(fields.len() - MOST_TOTALS, "more field")).into();
            rows.push(rest);
        }
        Section { title: "Kernels that changed, by field", columns, rows }
    }

    /// A line for the added kernels, and one for the removed.
    fn one_sided(&self) -> Section {
        let mut kinds = BTreeMap::<_, (usize, BTreeSet<_>, Row)>::new();
        for row in self.comparison.rows().filter(|row| row["field"] == Cell::Null) {
            let kind = kinds.entry(row["change"].to_string()).or_insert_with(|| (0, BTreeSet::new(), row.clone()));
            kind.0 += 1;
            kind.1.insert(row["target"].to_string());
        }
        let line = |(count, targets, first): (usize, BTreeSet<String>, Row)| {
            let targets = Vec::from_iter(targets).join(", ");
            vec![self.cell(&first, "change"), grouped(count).into(), targets.into(), self.cell(&first, "name")]
        };
        Section { title: "In one build only", columns: ONE_SIDED.into(), rows: kinds.into_values().map(line).collect() }
    }

    fn changes(&self, title: &'static str, rows: Vec<Row>) -> Section {
        let mut columns = self.columns(rows.iter().cloned());
        // Every regression is a change, so the column says something only where one can fail.
        columns.retain(|column| column.name != "change" || self.has_gates || !self.is_summary);
        Section { title, rows: rows.iter().map(|row| self.cells(row, &columns)).collect(), columns }
    }

    /// The file and the object are shown where kernels of one name and target need them to be told apart.
    fn columns(&self, rows: impl Iterator<Item = Row>) -> Vec<Column> {
        // Each text gets a number, since a name recurs for every target and every change.
        let (mut numbers, mut places) = (HashMap::default(), BTreeSet::new());
        for row in rows {
            let [target, name, file] =
                [row["target"].to_string(), row["name"].to_string(), file_and_member(&row)].map(|text| {
                    let next = numbers.len() as u32;
                    *numbers.entry(text).or_insert(next)
                });
            places.insert(((target, name), file, row["object"].as_u64().map(|number| number as u32)));
        }
        let namesakes = || places.iter().zip(places.iter().skip(1)).filter(|(a, b)| a.0 == b.0);
        let is_needed = |column: &Column| match column.name {
            "file" => self.has_many_files || namesakes().any(|(a, b)| a.1 != b.1),
            "object" => namesakes().any(|(a, b)| a.1 == b.1),
            _ => true,
        };
        CHANGES.into_iter().map(|name| Column::of(&schemas::DIFFERENCE, name)).filter(is_needed).collect()
    }

    fn cells(&self, row: &Row, columns: &[Column]) -> Vec<Cell<'static>> {
        columns.iter().map(|column| self.cell(row, column.name)).collect()
    }

    fn cell(&self, row: &Row, field: &str) -> Cell<'static> {
        match (field, &row[field]) {
            ("change", _) if self.has_gates && fails(row) => {
                if row["field"] == Cell::Null { format!("FAILS: {}", row["change"]) } else { "FAILS".into() }.into()
            }
            ("file", _) => file_and_member(row).into(),
            ("name", Cell::Text(name)) => names::short(name).into_owned().into(),
            ("old" | "new", Cell::Text(_) | Cell::Tree(_)) => value(row, field).into(),
            ("old", cell) => marked(cell, &row["old_bound"]),
            ("new", cell) => marked(cell, &row["new_bound"]),
            (_, cell) => cell.clone(),
        }
    }
}

fn marked(cell: &Cell<'static>, bound: &Cell) -> Cell<'static> {
    bound.as_str().and_then(Bound::from_name).map_or_else(|| cell.clone(), |bound| bound.mark(cell).into())
}

fn fails(row: &Row) -> bool {
    row["fails"] == Cell::Bool(true)
}

fn file_and_member(row: &Row) -> String {
    [&row["file"], &row["member"]].into_iter().filter_map(Cell::as_str).collect::<Vec<_>>().join("/")
}

fn value(row: &Row, side: &str) -> String {
    let room = if row["field"].as_str() == Some("code_hash") { 13 } else { LONGEST_VALUE + 1 };
    cut::cut(&row[side].to_string(), room, Text)
}

fn annotation(row: &Row) -> Annotation {
    let title = match row["field"].as_str() {
        Some(field) => format!("{field}: {} → {}", value(row, "old"), value(row, "new")),
        None => format!("kernel {}", row["change"]),
    };
    let name = kernel_name(row["name"].as_str().unwrap_or_default());
    let message = format!("{title}, for {} in {}: {name}", row["target"], file_and_member(row));
    Annotation { file: row["file"].as_str().map(String::from), title, message }
}
