//! A page of GitHub's Markdown, for the summary of a job or a comment on a pull request.

use std::io;

use hsaco::names::printable;
use hsaco::rows::Cell;

use super::findings::counted;
use super::{Column, Kind, cut, messages};

/// A comment may have 65,536 characters, and a step's summary 1 MiB. The rest is for the lines that say what is missing.
const MOST_BYTES: usize = 60_000;
/// No more rows than this can fit, so a caller need keep no more.
pub(crate) const MOST_ROWS: usize = 1000;
const WIDEST_CELL: usize = 200;
const WIDEST_PROSE: usize = 1000;

#[derive(Debug)]
pub(crate) struct Page(String);

impl Page {
    /// Starts with a verdict, a line of totals, and what the work had to leave out.
    pub(crate) fn new(command: &str, verdict: &hsaco::Result<bool>, totals: &str) -> Self {
        let word = match verdict {
            Ok(false) => "fails",
            Ok(true) if !messages::has_failed() => "passes",
            _ => "could not judge everything",
        };
        let mut page = Self(format!("### hsaco {command} {word}\n\n{totals}\n\n"));
        if messages::has_failed() {
            page.0 += "Some of the input could not be read. The log says why.\n\n";
        }
        let doubt = verdict.as_ref().err().map(|error| error.message().to_owned());
        for remark in doubt.into_iter().chain(messages::held_remarks()).take(20) {
            page.0 += &format!("{}\n\n", code(&cut::cut(&printable(&remark), WIDEST_PROSE / 2, Kind::Text)));
        }
        page
    }

    /// For our own words.
    pub(crate) fn heading(&mut self, text: &str) {
        self.0 += &format!("#### {text}\n\n");
    }

    /// As many of the rows as fit. They are the first of `count`.
    pub(crate) fn table(&mut self, columns: &[Column], rows: &[Vec<Cell>], count: usize) {
        if rows.is_empty() {
            return;
        }
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        self.0 += &line(columns.iter().map(|column| column.heading.into()).collect());
        self.0 += &line(columns.iter().map(|it| if it.kind == Kind::Number { "--:" } else { "---" }.into()).collect());
        let texts: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(Cell::to_string).collect()).collect();
        let labels = columns.iter().enumerate().map(|(index, column)| {
            let room = if column.kind == Kind::Text { WIDEST_PROSE } else { WIDEST_CELL };
            cut::labels(texts.iter().map(|row| row[index].as_str()), room, column.kind)
        });
        let (labels, mut shown): (Vec<_>, _) = (labels.collect(), 0);
        for (row, texts) in rows.iter().zip(&texts) {
            let cell = |index: usize| {
                let text = labels[index].get(texts[index].as_str()).unwrap_or(&texts[index]);
                match (&row[index], columns[index].kind) {
                    (Cell::Null | Cell::Number(_), _) | (_, Kind::Number) => text.clone(),
                    (_, Kind::Word) if text.bytes().all(|byte| byte.is_ascii_alphabetic()) => text.clone(),
                    // A table is split into cells first, even within a code span.
                    _ => code(text).replace('|', "\\|"),
                }
            };
            let line = line((0..columns.len()).map(cell).collect());
            if self.0.len() + line.len() > MOST_BYTES {
                break;
            }
            self.0 += &line;
            shown += 1;
        }
        if shown < count {
            self.0 += &format!("\nAnd {}. `--format jsonl` lists all.\n", counted(count - shown, "more row"));
        }
        self.0 += "\n";
    }

    pub(crate) fn print(&self) -> io::Result<()> {
        super::print(self.0.as_bytes())
    }
}

/// Printable text as a code span, within which nothing is markup, a link or a mention.
fn code(text: &str) -> String {
    let fence = "`".repeat(text.split(|character| character != '`').map(str::len).max().unwrap_or(0) + 1);
    // A reader takes one space off each end.
    let pad = if text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}
