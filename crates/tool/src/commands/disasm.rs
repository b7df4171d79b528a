use anyhow::{Result, ensure};
use hsaco::Files;
use hsaco::rows::Listing;

use super::Status;
use crate::input::{Inputs, Settings};
use crate::output::{self, Chunk, Rows, Stdout, listing, messages};

/// Print the instructions of kernels (needs LLVM)
///
/// The functions that the kernels call come after them. LLVM is looked for in the folder that HSACO_LLVM names, or else
/// in ROCm and on PATH.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco disasm kernels.hsaco -k gather")]
pub(crate) struct Args {
    /// Say which file and line each instruction comes from
    #[arg(long)]
    source: bool,
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print them; `asm` gives one whole object as a file that clang assembles again
    #[arg(long, value_enum, default_value_t)]
    format: super::show::Format,
    #[command(flatten)]
    inputs: Inputs,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        use super::show::Format;
        let files = self.inputs.open(settings)?;
        messages::remarks_last(|| match self.format {
            Format::Table => self.print_text(&files),
            Format::Asm => {
                ensure!(!self.source, "--source does not go with --format asm, which leaves debug information out");
                Ok(output::print(files.assembly()?.as_bytes())?)
            }
            Format::Json => self.print_rows(&files, output::Format::Json),
            Format::Jsonl => self.print_rows(&files, output::Format::Jsonl),
            Format::Csv => self.print_rows(&files, output::Format::Csv),
        })
        .map(|()| Status::Fine)
    }

    fn print_text(&self, files: &Files) -> Result<()> {
        let (mut stdout, mut is_blank) = (Stdout::new(), true);
        files.walk_listings(
            self.source,
            |it| listing::text(&it),
            |text| {
                is_blank = false;
                Ok(stdout.print(text.as_bytes())?)
            },
        )?;
        if is_blank && !messages::has_failed() {
            messages::remark(super::kernels::NO_KERNELS);
        }
        Ok(stdout.finish()?)
    }

    fn print_rows(&self, files: &Files, format: output::Format) -> Result<()> {
        let rows = Rows::of_fields(format, &hsaco::schemas::INSTRUCTION, self.demangle);
        let render = |listing: Listing| {
            let (mut chunk, demangled) =
                (Chunk::default(), self.demangle.then(|| hsaco::names::demangled(&listing.name)));
            for row in listing.rows() {
                rows.push(
                    &mut chunk,
                    row.into_iter().map(|(_, cell)| cell).chain(demangled.as_deref().map(Into::into)),
                );
            }
            chunk
        };
        let mut printer = rows.printer();
        let work = files.walk_listings(self.source, render, |chunk| Ok(printer.print(&chunk)?));
        printer.finish(work)
    }
}
