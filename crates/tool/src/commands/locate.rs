use std::path::PathBuf;

use anyhow::Result;
use clap::builder::styling::Style;
use hsaco::names::{printable, short};
use hsaco::note::Value;
use hsaco::rows::{Address, Base, Cell, Row};

use super::Status;
use crate::input::{Selection, Settings};
use crate::output::{self, Format, Rows, messages, terminal_width, wrap};

/// Say which kernel and line of source lie at an address
///
/// An ADDRESS is a number, NAME+OFFSET, or a line with an address from rocgdb or the ROCr Debug Agent. Files and lines
/// need an object that was built with -g or -gline-tables-only.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco locate kernels.hsaco 0x7fd4f100df40 --base 0x7fd4f100c000")]
pub(crate) struct Args {
    /// A file, a folder, `-` or a ROCm URI
    path: PathBuf,
    /// What to look for
    #[arg(required = true, value_name = "ADDRESS")]
    addresses: Vec<Address>,
    /// Where the object was loaded. A range START-END also picks the object, by its size in memory
    #[arg(long, value_name = "ADDRESS")]
    base: Option<Base>,
    /// Add the field `demangled` to JSON and CSV
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print the rows
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let files = settings.open([&self.path], &self.selection)?;
        messages::remarks_last(|| {
            let found = files.locate(&self.addresses, self.base)?;
            if self.format == Format::Table {
                return Ok(output::print(found.iter().map(describe).collect::<String>().as_bytes())?);
            }
            let rows = Rows::of_fields(self.format, &hsaco::schemas::LOCATION, self.demangle);
            rows.print_all(found.iter().map(|row| rows.of(row)))
        })
        .map(|()| Status::Fine)
    }
}

/// The symbol, the object, and then the frames as a debugger numbers them.
fn describe(row: &Row) -> String {
    let (address, bold) = (row["address"].as_u64().unwrap_or_default(), output::style(Style::new().bold()));
    let what = match row["name"].as_str() {
        Some(name) => format!("{} {}+{}", row["kind"], printable(&short(name)), row["offset"]),
        None => format!("{}, outside any symbol", row["section"]),
    };
    let member = row["member"].as_str().map_or(String::new(), |_| format!("/{}", row["member"]));
    let mut text = wrap(&format!("{bold}{address:#x}{bold:#}: {what}"), terminal_width(), "", "    ");
    text += &format!("  in {}{member}: object {} ({})\n", row["file"], row["object"], row["target"]);
    match &row["frames"] {
        Cell::Tree(Value::Array(frames)) if !frames.is_empty() => text.extend(frames.iter().enumerate().map(frame)),
        Cell::Tree(_) if matches!(row["kind"].as_str(), Some("kernel" | "function")) => {
            text += "  It has no line numbers here. A build with -gline-tables-only adds them.\n";
        }
        _ => {}
    }
    text
}

fn frame((depth, frame): (usize, &Value)) -> String {
    let text = |key| frame.get(key).and_then(Value::as_str).unwrap_or("??");
    let line = frame.get("line").and_then(Value::as_u64).map_or(String::new(), |line| format!(":{line}"));
    let function = wrap(&format!("#{depth} {}", printable(&short(text("function")))), terminal_width(), "  ", "     ");
    format!("{function}       at {}{line}\n", printable(text("file")))
}
