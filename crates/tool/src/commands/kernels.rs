use std::sync::OnceLock;

use anyhow::Result;
use hsaco::Files;
use hsaco::rows::{Cell, Condition, Field, KernelRow, Query};

use super::Status;
use crate::input::{Inputs, Launch, Settings};
use crate::output::kernel_text::DynamicLds;
use crate::output::{Chunk, Column, Format, Rows, messages};

pub(super) const NO_KERNELS: &str = "No kernels. `hsaco ls` says what the objects are.";
const BOUNDS: &str = "+? and <= mark bounds: the launch adds LDS, the stack is dynamic, or code cannot be followed.";
const EXAMPLE: &str = "Example:\n  hsaco kernels librocrand.so --where 'occupancy<8' --sort vgpr_count --top 10";

/// List kernels with their registers, memory and occupancy
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLE, after_long_help = format!("Fields:
{}
{EXAMPLE}", help()))]
pub(crate) struct Args {
    /// Only rows for which this holds, such as 'occupancy<4 && wavefront_size==64'
    #[arg(long = "where", value_name = "EXPR")]
    conditions: Vec<Condition>,
    /// Sort by these fields: numbers from the largest, text from A
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    sort: Vec<Field>,
    /// Sort the other way round
    #[arg(short, long)]
    reverse: bool,
    /// Only the first N rows
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// The fields to print, in this order
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    columns: Vec<Field>,
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    /// Add the fields `code_hash`, `function_hash` and `variable_hash`, which `diff --code` needs in a baseline
    #[arg(long)]
    code_hash: bool,
    #[command(flatten)]
    code: crate::input::Code,
    /// How to print the rows
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    launch: Launch,
}

/// A table's fields, each with how readily a narrow terminal gives it up.
const TABLE: [(&str, u8); 15] = [
    ("file", 6),
    ("object", 8),
    ("target", 0),
    ("vgpr_count", 0),
    ("allocated_vgprs", 8),
    ("agpr_count", 7),
    ("sgpr_count", 2),
    ("vgpr_spill_count", 3),
    ("sgpr_spill_count", 9),
    ("group_segment_fixed_size", 1),
    ("private_segment_fixed_size", 4),
    ("occupancy", 0),
    ("occupancy_limit", 5),
    ("occupancy_step", 10),
    ("name", 0),
];

/// What `--code` adds.
const CODE_TABLE: [(&str, u8); 8] = [
    ("used_vgprs", 0),
    ("used_agprs", 2),
    ("used_sgprs", 0),
    ("instruction_count", 0),
    ("matrix_count", 1),
    ("scratch_count", 1),
    ("lds_count", 1),
    ("is_lower_bound", 0),
];

/// A line for each field: its name, its heading in a table, and what it means.
fn help() -> String {
    Field::all().map(|field| format!("  {field:26}  {:13}  {}\n", field.heading(), field.meaning())).collect()
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let files = self.launch.of(self.inputs.open(settings)?);
        let files = self.code.apply(files)?;
        let query = Query::new()
            .fields(self.columns.clone())
            .conditions(self.conditions.clone())
            .sort(self.sort.clone())
            .reverse(self.reverse)
            .top(self.top);
        let (fields, columns): (Vec<_>, Vec<_>) = self.fields(&files)?.into_iter().unzip();
        let rows = Rows::new(self.format, columns);
        let lds_source = OnceLock::new();
        let has_bound = OnceLock::new();
        let for_table = |kernel: &KernelRow, field: Field| {
            if let Some(bound) = kernel.bound(field) {
                has_bound.get_or_init(|| ());
                return Some(Cell::from(bound.mark(kernel.get(field))));
            }
            let is_lds = self.columns.is_empty() && field.name() == "group_segment_fixed_size";
            let added = is_lds.then(|| DynamicLds::of(kernel)).flatten()?;
            lds_source.get_or_init(|| added.source);
            Some(Cell::from(format!("{}+{}", kernel.get(field), added.bytes)))
        };
        let render = |kernels: &[KernelRow]| {
            let mut chunk = Chunk::default();
            for (index, kernel) in kernels.iter().enumerate() {
                let shown = |&field: &Field| for_table(kernel, field).unwrap_or_else(|| kernel.get_for_people(field));
                match self.format {
                    Format::Table => rows.push_from(&mut chunk, &fields, shown),
                    _ => rows.push_from(&mut chunk, &fields, |&field| kernel.get(field)),
                }
                if index == 0 {
                    chunk.expect_rows(kernels.len());
                }
            }
            chunk
        };
        let mut printer = rows.printer();
        let work = files.walk_kernels(&query, render, |chunk| Ok(printer.print(&chunk)?));
        let is_blank = self.format == Format::Table && printer.is_empty() && self.top != Some(0);
        printer.finish(work)?;
        if let Some(source) = lds_source.get() {
            messages::remark(format_args!("LDS after a + is added at launch. It comes from {source}."));
        }
        if has_bound.get().is_some() {
            messages::remark(BOUNDS);
        }
        if is_blank && !messages::has_failed() {
            messages::remark(if self.conditions.is_empty() { NO_KERNELS } else { "No kernel meets the condition." });
        }
        Ok(Status::Fine)
    }

    fn fields(&self, files: &Files) -> Result<Vec<(Field, Column)>> {
        let (mut fields, demangled) = (Vec::<(Field, Column)>::new(), "demangled".parse()?);
        let hashes = Field::hashes().filter(|_| self.code_hash);
        if self.format != Format::Table || !self.columns.is_empty() {
            let chosen = if self.columns.is_empty() { files.fields() } else { self.columns.clone() };
            let demangled = (self.demangle && self.format != Format::Table).then_some(demangled);
            for field in chosen.into_iter().chain(hashes).chain(demangled) {
                if fields.iter().all(|shown| shown.0 != field) {
                    fields.push((field, field.into()));
                }
            }
            return Ok(fields);
        }
        // Whatever was sorted or filtered by is what the user came to see.
        let asked: Vec<_> =
            self.sort.iter().copied().chain(self.conditions.iter().flat_map(Condition::fields)).chain(hashes).collect();
        for (name, rank) in TABLE.into_iter().filter(|&(name, _)| name != "file" || files.are_many()) {
            let field: Field = name.parse()?;
            fields.push((field, Column::from(field).expendable(if asked.contains(&field) { 0 } else { rank })));
        }
        for (name, rank) in CODE_TABLE.into_iter().filter(|_| self.code.code) {
            let field: Field = name.parse()?;
            let column = Column::from(field).expendable(if asked.contains(&field) { 0 } else { rank });
            fields.insert(fields.len() - 1, (field, column));
        }
        for field in asked {
            if field != demangled && fields.iter().all(|shown| shown.0 != field) {
                fields.insert(fields.len() - 1, (field, field.into()));
            }
        }
        Ok(fields)
    }
}
