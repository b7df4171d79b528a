use anyhow::Result;
use hsaco::rows::{KernelRow, Query};
use hsaco::{Files, Object, schemas};

use super::Status;
use crate::input::{Inputs, Launch, Settings};
use crate::output::{self, Chunk, Column, Rows, Stdout, kernel_text, messages};

/// Show kernels in full: arguments, descriptor, registers
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco show kernels.hsaco -k gather --format asm")]
pub(crate) struct Args {
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    #[command(flatten)]
    code: crate::input::Code,
    /// How to print the kernels; `asm` gives the assembler's block for each descriptor
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    launch: Launch,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Table,
    Json,
    Jsonl,
    Csv,
    Asm,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let files = self.launch.of(self.inputs.open(settings)?);
        let files = self.code.apply(files)?;
        match self.format {
            Format::Table => print_text(&files, describe),
            Format::Asm => print_text(&files, |object| object.descriptors_as_assembly()),
            Format::Json => self.print_rows(&files, output::Format::Json),
            Format::Jsonl => self.print_rows(&files, output::Format::Jsonl),
            Format::Csv => self.print_rows(&files, output::Format::Csv),
        }
        .map(|()| Status::Fine)
    }

    fn print_rows(&self, files: &Files, format: output::Format) -> Result<()> {
        let fields: Vec<_> = files.fields().into_iter().chain(self.demangle.then_some("demangled".parse()?)).collect();
        let details = schemas::DETAILS.fields.iter().map(|&field| Column::from(field));
        let rows = Rows::new(format, fields.iter().map(|&field| field.into()).chain(details).collect());
        let render = |kernels: &[KernelRow]| {
            let mut chunk = Chunk::default();
            for (index, row) in kernels.iter().enumerate() {
                let cell_of = |&field| row.get(field);
                if format == output::Format::Csv {
                    let details = row.kernel().details().into_iter().map(|(_, cell)| cell);
                    rows.push(&mut chunk, fields.iter().map(cell_of).chain(details));
                } else {
                    rows.push_json(&mut chunk, &fields, cell_of, |out| row.kernel().write_details_json(out));
                }
                if index == 0 {
                    chunk.expect_rows(kernels.len());
                }
            }
            chunk
        };
        let mut printer = rows.printer();
        let work = files.walk_kernels(&Query::new(), render, |chunk| Ok(printer.print(&chunk)?));
        printer.finish(work)
    }
}

fn print_text(files: &Files, text: fn(&Object) -> hsaco::Result<String>) -> Result<()> {
    let (mut stdout, mut is_blank) = (Stdout::new(), true);
    files.walk(text, |text| {
        is_blank &= text.is_empty();
        Ok(stdout.print(text.as_bytes())?)
    })?;
    if is_blank && !messages::has_failed() {
        messages::remark(super::kernels::NO_KERNELS);
    }
    Ok(stdout.finish()?)
}

fn describe(object: &Object) -> hsaco::Result<String> {
    let code = object.code()?;
    let kind = code.version().map_or(code.format().to_string(), |version| format!("code object v{version}"));
    let target = object.target().map_or(String::new(), |target| format!("{target}, "));
    let place = format!("{}, object {}: {target}{kind}", object.file_and_member(), object.number());
    object.rows(|rows| kernel_text::of(rows, &place))
}
