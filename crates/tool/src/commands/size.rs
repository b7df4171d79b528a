use anyhow::Result;
use hsaco::rows::{Cell, Kind, Row, SizeBy};
use hsaco::{names, schemas};

use super::Status;
use crate::input::{Inputs, Settings};
use crate::output::{Column, Format, Rows};

/// Show where the bytes of GPU code go
///
/// The sizes add up to those of `ls`, with a row for the rest. Where code is compressed, STORED is the row's share of
/// the compressed bytes.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco size librocrand.so -t gfx1030 --by template --top 10")]
pub(crate) struct Args {
    /// What to make a row for
    #[arg(long, value_enum, default_value_t)]
    by: By,
    /// Only the N largest rows; the others count among the rest
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print the rows
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum By {
    /// Each name of an ELF section
    #[default]
    Section,
    /// Each target
    Target,
    /// The machine code of each kernel
    Kernel,
    /// The machine code of all instances of each C++ template
    Template,
    /// Each file, and each member of an archive
    File,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let by = match self.by {
            By::Section => SizeBy::Section,
            By::Target => SizeBy::Target,
            By::Kernel => SizeBy::Kernel,
            By::Template => SizeBy::Template,
            By::File => SizeBy::File,
        };
        let sizes = self.inputs.open(settings)?.sizes(by, self.top)?;
        if self.format == Format::Table {
            self.print_table(&sizes)?;
        } else {
            let rows = Rows::of_fields(self.format, &schemas::SIZE, self.demangle);
            rows.print_all(sizes.iter().map(|row| rows.of(row)))?;
        }
        Ok(Status::Fine)
    }

    fn print_table(&self, sizes: &[Row]) -> Result<()> {
        let sum = |field| sizes.iter().filter_map(|row| row[field].as_u64()).sum::<u64>();
        let (total, total_stored) = (sum("size"), sum("stored_size"));
        let is_compressed = total != total_stored;
        let column = |name| Column::of(&schemas::SIZE, name);
        let mut columns = vec![column("size")];
        columns.extend(is_compressed.then(|| column("stored_size")));
        let mut name = column("name");
        if self.by == By::File {
            name.kind = Kind::Path;
        }
        columns.extend([column("share"), column("count"), name]);
        let rows = Rows::new(Format::Table, columns);
        let line = |size: u64, stored: Cell<'static>, count: Cell<'static>, name: &str| {
            let share = format!("{:.1}%", 100.0 * size as f64 / total.max(1) as f64);
            let sizes = [size.into()].into_iter().chain(is_compressed.then_some(stored));
            rows.one(sizes.chain([share.into(), count, names::short(name).into_owned().into()]))
        };
        let of_row = |row: &Row| {
            let (size, name) = (row["size"].as_u64().unwrap_or_default(), row["name"].as_str().unwrap_or_default());
            line(size, row["stored_size"].clone(), row["count"].clone(), name)
        };
        let last = (sizes.len() > 1).then(|| line(total, total_stored.into(), Cell::Null, "total"));
        rows.print_all(sizes.iter().map(of_row).chain(last))
    }
}
