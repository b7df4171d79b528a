use anyhow::Result;
use hsaco::rows::{Cell, Row};
use hsaco::{Object, names, schemas};

use super::Status;
use crate::input::{Inputs, Settings};
use crate::output::{Chunk, Column, Format, Rows};

/// List what objects define and need
///
/// These are kernels, descriptors, functions and variables. With --kernel, only the code and the descriptors of those
/// kernels.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco symbols kernels.hsaco")]
pub(crate) struct Args {
    /// Add the field `demangled` to JSON and CSV
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print the rows
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
}

const TABLE: &[(&str, u8)] = &[
    ("file", 0),
    ("object", 0),
    ("target", 1),
    ("kind", 0),
    ("address", 0),
    ("size", 2),
    ("section", 3),
    ("is_exported", 2),
    ("name", 0),
];

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let files = self.inputs.open(settings)?;
        let table = &TABLE[usize::from(!files.are_many())..];
        let rows = match self.format {
            Format::Table => Rows::new(Format::Table, Column::ranked(&schemas::SYMBOL, table)),
            format => Rows::of_fields(format, &schemas::SYMBOL, self.demangle),
        };
        let render = |object: &Object| {
            let chunk = |row: &Row| match self.format {
                Format::Table => rows.one(rows.columns().iter().map(|column| for_people(object, row, column.name))),
                _ => rows.of(row),
            };
            Ok(object.symbol_rows()?.iter().map(chunk).collect())
        };
        let mut printer = rows.printer();
        let work = files.walk(render, |chunks: Vec<Chunk>| Ok(chunks.iter().try_for_each(|it| printer.print(it))?));
        printer.finish(work).map(|()| Status::Fine)
    }
}

fn for_people<'a>(object: &Object, row: &'a Row, field: &str) -> Cell<'a> {
    match (field, &row[field]) {
        ("file", _) => object.file_and_member().into(),
        ("address", Cell::Number(address)) => format!("{address:#x}").into(),
        ("name", Cell::Text(name)) => match name.strip_suffix(".kd") {
            Some(kernel) => format!("{}.kd", names::short(kernel)).into(),
            None => names::short(name).into(),
        },
        (_, cell) => cell.clone(),
    }
}
