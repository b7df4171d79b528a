//! The findings of `check` for a CI job: as annotations, or as Markdown.

use std::io;

use hsaco::check::{Finding, Found, Severity};
use hsaco::names;
use hsaco::rows::{Cell, Row};

use super::findings::{advised, counted};
use super::github::{Annotation, Annotations, kernel_name};
use super::markdown::{MOST_ROWS, Page};
use super::{Column, GateFormat, Kind};

const COLUMNS: [Column; 5] = [
    Column::new("severity", "SEVERITY", Kind::Word),
    Column::new("rule", "RULE", Kind::Word),
    Column::new("place", "PLACE", Kind::Path),
    Column::new("kernel", "KERNEL", Kind::Name),
    Column::new("message", "MESSAGE", Kind::Text),
];

/// As many findings of each severity as either format has room for.
#[derive(Debug, Default)]
pub(crate) struct Kept {
    annotations: Annotations,
    by_severity: [Vec<Found>; 3],
    count: usize,
}

impl Kept {
    pub(crate) fn add(&mut self, mut found: Found) {
        found.finding.message = advised(&found.finding);
        let Finding { rule, severity, kernel, message, .. } = &found.finding;
        self.annotations.add(*severity, || {
            let kernel = kernel.as_ref().map_or(String::new(), |name| format!("{}: ", kernel_name(name)));
            let message = format!("{}: {kernel}{message}", found.title);
            Annotation { file: Some(found.file.clone()), title: format!("hsaco {rule}"), message }
        });
        self.count += 1;
        let kept = &mut self.by_severity[*severity as usize];
        if kept.len() < MOST_ROWS {
            kept.push(found);
        }
    }

    pub(crate) fn print(self, format: GateFormat, verdict: &hsaco::Result<bool>, totals: &str) -> io::Result<()> {
        if format == GateFormat::Github {
            return self.annotations.print();
        }
        let gravest_first =
            [Severity::Error, Severity::Warning, Severity::Note].map(|it| &self.by_severity[it as usize]);
        let rows: Vec<_> = gravest_first.into_iter().flatten().take(MOST_ROWS).map(cells).collect();
        let mut page = Page::new("check", verdict, totals);
        page.table(&COLUMNS, &rows, self.count);
        page.print()
    }
}

/// For a row of `check --summary`.
pub(crate) fn is_failure(verdict: &Row) -> bool {
    verdict["verdict"].as_str() == Some("fails")
}

/// The rows of `check --summary`: an error for each file that fails, or a table with those first.
pub(crate) fn print_verdicts(format: GateFormat, columns: &[Column], verdicts: &[Row]) -> io::Result<()> {
    let (failures, others): (Vec<_>, Vec<_>) = verdicts.iter().partition(|row| is_failure(row));
    if format == GateFormat::Github {
        let mut annotations = Annotations::default();
        for row in failures {
            let (file, message) =
                (row["file"].as_str().map(String::from), format!("{}: {}", row["file"], row["reason"]));
            annotations.add(Severity::Error, || Annotation { file, title: "hsaco check".into(), message });
        }
        return annotations.print();
    }
    let totals = format!("Checked {}: {}.", counted(verdicts.len(), "file"), counted(failures.len(), "failure"));
    let mut page = Page::new("check", &Ok(failures.is_empty()), &totals);
    let cells = |row: &Row| columns.iter().map(|column| row[column.name].clone()).collect();
    let rows: Vec<_> = failures.into_iter().chain(others).take(MOST_ROWS).map(cells).collect();
    page.table(columns, &rows, verdicts.len());
    page.print()
}

fn cells(found: &Found) -> Vec<Cell<'_>> {
    let Finding { rule, severity, kernel, message, .. } = &found.finding;
    let kernel = kernel.as_deref().map(names::short);
    vec![severity.name().into(), (*rule).into(), found.title.as_str().into(), kernel.into(), message.as_str().into()]
}
