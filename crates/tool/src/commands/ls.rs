use anyhow::Result;
use hsaco::rows::Cell;
use hsaco::{Files, Object};

use super::Status;
use crate::input::{Inputs, Settings};
use crate::output::Kind::{Flag, Number, Path, Text, Word};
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

const COLUMNS: [Column; 11] = [
    Column::new("file", "FILE", Path),
    Column::new("object", "OBJ", Number),
    Column::new("format", "FORMAT", Word).expendable(2),
    Column::new("target", "TARGET", Word),
    Column::new("version", "VERSION", Number).expendable(1),
    Column::new("kernel_count", "KERNELS", Number),
    Column::new("size", "SIZE", Number),
    Column::new("compressed", "COMPRESSED", Flag).expendable(3),
    Column::new("uri", "URI", Text),
    Column::new("member", "MEMBER", Path),
    Column::new("producer", "PRODUCER", Text),
];
/// A table has no room for the URI and the producer, and shows the member as part of the file.
const TABLE_COLUMNS: usize = 8;

const SUMMARY_COLUMNS: [Column; 4] = [
    Column::new("target", "TARGET", Word),
    Column::new("object_count", "OBJECTS", Number),
    Column::new("kernel_count", "KERNELS", Number),
    Column::new("size", "SIZE", Number),
];

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let files = self.inputs.open(settings)?;
        if self.summary { self.summarise(&files) } else { self.list(&files) }.map(|()| Status::Fine)
    }

    fn list(&self, files: &Files) -> Result<()> {
        let is_table = self.format == Format::Table;
        let columns = &COLUMNS[..if is_table { TABLE_COLUMNS } else { COLUMNS.len() }];
        let rows = Rows::new(self.format, columns.to_vec());
        let render = |object: &Object| {
            let row = object.row();
            let cell = |it: &Column| {
                if is_table && it.name == "file" { object.file_and_member().into() } else { row[it.name].clone() }
            };
            Ok(rows.one(columns.iter().map(cell)))
        };
        let mut printer = rows.printer();
        let work = files.walk(render, |chunk| Ok(printer.print(&chunk)?));
        printer.finish(work)
    }

    fn summarise(&self, files: &Files) -> Result<()> {
        let (targets, rows) = (files.targets()?, Rows::new(self.format, SUMMARY_COLUMNS.to_vec()));
        let sum = |column: &Column| Cell::from(targets.iter().filter_map(|row| row[column.name].as_u64()).sum::<u64>());
        let total = rows.one(["total".into()].into_iter().chain(SUMMARY_COLUMNS[1..].iter().map(sum)));
        let total = (self.format == Format::Table && targets.len() > 1).then_some(total);
        rows.print_all(targets.iter().map(|row| rows.of(row)).chain(total))
    }
}
