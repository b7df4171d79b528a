use anyhow::{Result, ensure};
use hsaco::rows::{Cell, Listing, ListingOptions, RegionBy, Row};
use hsaco::{Files, names, schemas};

use super::Status;
use crate::input::{Inputs, Settings};
use crate::output::{self, Chunk, Column, Rows, Stdout, listing, messages};

/// Print the instructions of kernels (needs LLVM)
///
/// The functions that the kernels call come after them. Loops are marked, and loads of arguments have their names.
/// LLVM is looked for in the folder that HSACO_LLVM names, or else in ROCm and on PATH.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  hsaco disasm kernels.hsaco -k gather\n  hsaco disasm kernels.hsaco -k gather --summary"
)]
pub(crate) struct Args {
    /// Say which file and line each instruction comes from
    #[arg(long)]
    source: bool,
    /// Say how many VGPRs and AGPRs are live at each instruction
    #[arg(long)]
    live: bool,
    /// Print these device functions in place of the kernels
    #[arg(long, value_name = "GLOB")]
    function: Vec<String>,
    /// Count instructions, spills and live registers for each loop
    #[arg(long, conflicts_with_all = ["source", "live"])]
    summary: bool,
    /// What --summary makes a row for
    #[arg(long, value_enum, default_value_t, requires = "summary")]
    by: By,
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print them; `asm` gives one whole object as a file that clang assembles again
    #[arg(long, value_enum, default_value_t)]
    format: super::show::Format,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum By {
    /// Each loop, without the loops within it
    #[default]
    Loop,
    /// Each line of source
    Line,
    /// Each name of an instruction
    Opcode,
    /// Each kernel and function
    Function,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        use super::show::Format;
        let files = self.inputs.open(settings)?;
        messages::remarks_last(|| match self.format {
            Format::Table => self.print(&files, output::Format::Table),
            Format::Asm => {
                ensure!(!self.source, "--source does not go with --format asm, which leaves debug information out");
                let is_plain = !self.live && !self.summary && self.function.is_empty();
                ensure!(
                    is_plain,
                    "--live, --summary and --function do not go with --format asm, which is a whole object"
                );
                Ok(output::print(files.assembly()?.as_bytes())?)
            }
            Format::Json => self.print(&files, output::Format::Json),
            Format::Jsonl => self.print(&files, output::Format::Jsonl),
            Format::Csv => self.print(&files, output::Format::Csv),
        })
        .map(|()| Status::Fine)
    }

    fn options(&self) -> ListingOptions {
        ListingOptions::new().source(self.source).live(self.live).functions(&self.function)
    }

    fn print(&self, files: &Files, format: output::Format) -> Result<()> {
        match format {
            _ if self.summary => self.print_summary(files, format),
            output::Format::Table => self.print_text(files),
            _ => self.print_rows(files, format),
        }
    }

    fn print_summary(&self, files: &Files, format: output::Format) -> Result<()> {
        let by = match self.by {
            By::Loop => RegionBy::Loop,
            By::Line => RegionBy::Line,
            By::Opcode => RegionBy::Opcode,
            By::Function => RegionBy::Function,
        };
        let is_table = format == output::Format::Table;
        let rows = if is_table {
            Rows::new(format, self.summary_columns(files))
        } else {
            Rows::of_fields(format, &schemas::REGION, self.demangle)
        };
        let for_people = |row: &Row, column: &Column| match &row[column.name] {
            Cell::Text(name) if column.name == "name" => names::short(name).into_owned().into(),
            // The folders are the same in most rows. The other formats have them.
            Cell::Text(line) if column.name == "region" => line.rsplit(['/', '\\']).next().map(String::from).into(),
            cell => cell.clone(),
        };
        let render = |row: &Row| {
            if is_table { rows.one(rows.columns().iter().map(|column| for_people(row, column))) } else { rows.of(row) }
        };
        let mut printer = rows.printer();
        let work = files.walk_regions(by, &self.options(), |regions| {
            Ok(regions.iter().try_for_each(|row| printer.print(&render(row)))?)
        });
        if is_table && printer.is_empty() && work.is_ok() && !messages::has_failed() {
            messages::remark(super::kernels::NO_KERNELS);
        }
        printer.finish(work)
    }

    fn summary_columns(&self, files: &Files) -> Vec<Column> {
        let ranks = [
            ("file", 5),
            ("target", 4),
            ("region", 0),
            ("depth", 0),
            ("instruction_count", 0),
            ("matrix_count", 1),
            ("scratch_count", 0),
            ("loop_scratch_count", 0),
            ("lds_count", 2),
            ("peak_live_vgprs", 0),
            ("peak_live_agprs", 3),
            ("name", 0),
        ];
        let mut columns = Column::ranked(&schemas::REGION, &ranks);
        columns.retain(|column| match column.name {
            "file" => files.are_many(),
            "region" => self.by != By::Function,
            _ => true,
        });
        columns
    }

    fn print_text(&self, files: &Files) -> Result<()> {
        let (mut stdout, mut is_blank) = (Stdout::new(), true);
        files.walk_listings(
            self.options(),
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
        let rows = Rows::of_fields(format, &schemas::INSTRUCTION, self.demangle);
        let render = |listing: Listing| {
            let (mut chunk, demangled) = (Chunk::default(), self.demangle.then(|| names::demangled(&listing.name)));
            for row in listing.rows() {
                rows.push(
                    &mut chunk,
                    row.into_iter().map(|(_, cell)| cell).chain(demangled.as_deref().map(Into::into)),
                );
            }
            chunk
        };
        let mut printer = rows.printer();
        let work = files.walk_listings(self.options(), render, |chunk| Ok(printer.print(&chunk)?));
        printer.finish(work)
    }
}
