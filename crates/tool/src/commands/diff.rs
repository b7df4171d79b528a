use std::path::PathBuf;

use anyhow::Result;
use hsaco::diff::{Comparison, Gates, Totals};
use hsaco::names;
use hsaco::rows::{Cell, Field, Row};

use super::Status;
use crate::input::{Launch, Selection, Settings, expect_one_pipe};
use crate::output::findings::counted;
use crate::output::{Column, Format, Kind, Rows, messages};

/// Compare two builds, kernel by kernel
///
/// Kernels are matched by target and name, and namesakes by their paths. Their resources, arguments and descriptors are
/// compared, and of their machine code only the size. The exit status is 1 if anything differs; with a --fail-on option,
/// only if that change occurs in a kernel that both builds have, and 2 if that cannot be judged.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco kernels librocrand.so --format json > baseline.json\n  \
    hsaco diff baseline.json librocrand.so --fail-on-increase vgpr_count,vgpr_spill_count")]
pub(crate) struct Args {
    /// A file, a folder, `-`, a ROCm URI, or saved output of `hsaco kernels --format json` or `jsonl`
    old: PathBuf,
    /// The same, for the newer build
    new: PathBuf,
    /// Fail only if one of these fields of `hsaco kernels` rises, or goes missing
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    fail_on_increase: Vec<Field>,
    /// Fail only if one of these falls, such as occupancy
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    fail_on_decrease: Vec<Field>,
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print the rows
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    launch: Launch,
}

const FIELDS: [&str; 9] = ["change", "target", "field", "old", "new", "name", "file", "object", "fails"];

const TABLE: [Column; 7] = [
    Column::new("change", "CHANGE", Kind::Word),
    Column::new("file", "FILE", Kind::Path),
    Column::new("target", "TARGET", Kind::Word),
    Column::new("field", "FIELD", Kind::Word),
    Column::new("old", "OLD", Kind::Text),
    Column::new("new", "NEW", Kind::Text),
    Column::new("name", "NAME", Kind::Name),
];

/// A table cuts a longer value. JSON has it whole.
const LONGEST_VALUE: usize = 80;

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        expect_one_pipe([&self.old, &self.new])?;
        let [old, new] = [&self.old, &self.new].map(|path| settings.open([path], &self.selection));
        let (old, new) = (self.launch.of(old?), self.launch.of(new?));
        let gates = Gates::new().increase(self.fail_on_increase.clone()).decrease(self.fail_on_decrease.clone());
        let (comparison, printing) = messages::remarks_last(|| {
            let comparison = old.diff(&new, &gates)?;
            let printing = self.print(&comparison, old.are_many() || new.are_many());
            anyhow::Ok((comparison, printing))
        })?;
        if self.format == Format::Table && printing.is_ok() {
            let Totals { compared, changed, added, removed, failures, .. } = comparison.totals();
            let verdict = if self.has_gates() { format!(" {}.", counted(failures, "failure")) } else { String::new() };
            let compared = counted(compared, "kernel");
            messages::remark(format_args!(
                "Compared {compared}: {changed} changed. {added} added, {removed} removed.{verdict}"
            ));
        }
        Status::of_gate(!comparison.passes()?, printing)
    }

    fn has_gates(&self) -> bool {
        !self.fail_on_increase.is_empty() || !self.fail_on_decrease.is_empty()
    }

    fn print(&self, comparison: &Comparison, shows_files: bool) -> Result<()> {
        if self.format != Format::Table {
            let rows = Rows::of_fields(self.format, FIELDS.into_iter().chain(self.demangle.then_some("demangled")));
            return rows.print_all(comparison.rows().map(|row| rows.picked(&row, "name")));
        }
        let columns: Vec<_> = TABLE.into_iter().filter(|column| column.name != "file" || shows_files).collect();
        let rows = Rows::new(self.format, columns.clone());
        rows.print_all(comparison.rows().map(|row| rows.one(columns.iter().map(|it| self.table_cell(&row, it.name)))))
    }

    fn table_cell<'a>(&self, row: &'a Row, field: &str) -> Cell<'a> {
        match field {
            "change" if self.has_gates() && row["fails"] == Cell::Bool(true) => "FAILS".into(),
            "name" => row[field].as_str().map(names::short).into(),
            "old" | "new" => {
                let text = row[field].to_string();
                text.char_indices()
                    .nth(LONGEST_VALUE)
                    .map(|(end, _)| format!("{}…", &text[..end]))
                    .unwrap_or(text)
                    .into()
            }
            _ => row[field].clone(),
        }
    }
}
