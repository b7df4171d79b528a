use anyhow::Result;
use hsaco::rows::Cell;
use hsaco::{Files, Object, schemas};

use super::Status;
use crate::input::{Inputs, Settings};
use crate::output::{Column, Format, Rows};

/// List the code objects in files
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco ls librocrand.so --summary")]
pub(crate) struct Args {
    /// One row for each target, with its objects, kernels and bytes
    #[arg(long)]
    summary: bool,
    /// How to print the rows
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
}

/// A table has no room for the URI and the producer, and shows the member as part of the file.
const TABLE: &[(&str, u8)] = &[
    ("file", 0),
    ("object", 0),
    ("format", 2),
    ("target", 0),
    ("version", 1),
    ("kernel_count", 0),
    ("size", 0),
    ("compressed", 3),
];

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let files = self.inputs.open(settings)?;
        if self.summary { self.summarise(&files) } else { self.list(&files) }.map(|()| Status::Fine)
    }

    fn list(&self, files: &Files) -> Result<()> {
        let is_table = self.format == Format::Table;
        let rows = Rows::of_schema(self.format, &schemas::OBJECT, TABLE);
        let render = |object: &Object| {
            let row = object.row();
            let cell = |it: &Column| {
                if is_table && it.name == "file" { object.file_and_member().into() } else { row[it.name].clone() }
            };
            Ok(rows.one(rows.columns().iter().map(cell)))
        };
        let mut printer = rows.printer();
        let work = files.walk(render, |chunk| Ok(printer.print(&chunk)?));
        printer.finish(work)
    }

    fn summarise(&self, files: &Files) -> Result<()> {
        let targets = files.targets()?;
        let rows = Rows::of_fields(self.format, &schemas::TARGET, false);
        let sum = |column: &Column| Cell::from(targets.iter().filter_map(|row| row[column.name].as_u64()).sum::<u64>());
        let total = rows.one(["total".into()].into_iter().chain(rows.columns()[1..].iter().map(sum)));
        let total = (self.format == Format::Table && targets.len() > 1).then_some(total);
        rows.print_all(targets.iter().map(|row| rows.of(row)).chain(total))
    }
}
