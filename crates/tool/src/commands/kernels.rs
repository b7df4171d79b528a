use std::sync::OnceLock;

use anyhow::Result;
use hsaco::Files;
use hsaco::rows::{Cell, ColumnChoice, Condition, Field, KernelRow, Query};

use super::Status;
use crate::input::{Inputs, Launch, Profile, Settings};
use crate::output::kernel_text::DynamicLds;
use crate::output::{Chunk, Column, Format, Rows, messages};

pub(super) const NO_KERNELS: &str = "No kernels. `hsaco ls` says what the objects are.";
const BOUNDS: &str = "+? and <= mark bounds: the launch adds LDS, the stack is dynamic, or code cannot be followed.";
const SHARED_TIME: &str = "<= before a time marks a kernel whose name in the profile fits others too.";
const SEVERAL_LAUNCHES: &str = "Where a kernel was launched in several ways, its row is for the hottest launch.";
const EXAMPLE: &str = "Example:\n  hsaco kernels librocrand.so --where 'occupancy<8' --sort vgpr_count --top 10";

/// List kernels with their registers, memory and occupancy
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLE, after_long_help = format!("Fields:
{}
A heading such as lds works as a field too, and so does any key of the metadata, such as .language.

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
    /// The fields to print, in this order; +FIELD adds one to the default ones
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    columns: Vec<ColumnChoice>,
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
    #[command(flatten)]
    profile: Profile,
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

/// What `--profile` puts in front.
const PROFILE_TABLE: [(&str, u8); 3] = [("time_share", 0), ("time_ns", 9), ("calls", 7)];

/// The rank of a column that is the same in every row. It goes before LIMIT, which says more.
fn rank_if_constant(name: &str, rank: u8) -> Option<u8> {
    const BEFORE_LIMIT: u8 = 6;
    match name {
        "target" => Some(BEFORE_LIMIT + 1),
        "object" => Some(u8::MAX),
        "occupancy_limit" => None,
        // That every kernel spills is news, unlike that none does.
        "vgpr_spill_count" | "private_segment_fixed_size" => Some(rank),
        _ => (rank > 0).then_some(rank.max(BEFORE_LIMIT)),
    }
}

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
        let files = self.code.apply(self.profile.apply(files, settings)?)?;
        let (fields, columns): (Vec<_>, Vec<_>) = self.fields(&files)?.into_iter().unzip();
        let query = Query::new()
            .fields(fields.clone())
            .conditions(self.conditions.clone())
            .sort(self.sort.clone())
            .reverse(self.reverse)
            .top(self.top);
        let rows = Rows::new(self.format, columns);
        let lds_with_launch = Some("lds".parse()?).filter(|_| ColumnChoice::keeps_defaults(&self.columns));
        let lds_source = OnceLock::new();
        let has_bound = OnceLock::new();
        let has_shared_time = OnceLock::new();
        let has_several_launches = OnceLock::new();
        let for_table = |kernel: &KernelRow, field: Field| {
            if let Some(bound) = kernel.bound(field) {
                if field.needs_profile() { &has_shared_time } else { &has_bound }.get_or_init(|| ());
                return Some(Cell::from(bound.mark(kernel.get_for_people(field))));
            }
            let added = (Some(field) == lds_with_launch).then(|| DynamicLds::of(kernel)).flatten()?;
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
                if kernel.launch_count() > 1 {
                    has_several_launches.get_or_init(|| ());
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
        let legends = [(has_bound, BOUNDS), (has_shared_time, SHARED_TIME), (has_several_launches, SEVERAL_LAUNCHES)];
        legends.iter().filter(|(is_due, _)| is_due.get().is_some()).for_each(|(_, legend)| messages::remark(legend));
        if is_blank && !messages::has_failed() {
            messages::remark(if self.conditions.is_empty() { NO_KERNELS } else { "No kernel meets the condition." });
        }
        Ok(Status::Fine)
    }

    fn fields(&self, files: &Files) -> Result<Vec<(Field, Column)>> {
        let demangled: Field = "demangled".parse()?;
        let hashes = Field::hashes().filter(|_| self.code_hash);
        let mut fields: Vec<(Field, Column)> = Vec::new();
        if self.format != Format::Table || !ColumnChoice::keeps_defaults(&self.columns) {
            let chosen = ColumnChoice::fields(&self.columns, files.fields());
            let demangled = (self.demangle && self.format != Format::Table).then_some(demangled);
            for field in chosen.into_iter().chain(hashes).chain(demangled) {
                if fields.iter().all(|shown| shown.0 != field) {
                    fields.push((field, field.into()));
                }
            }
            return Ok(fields);
        }
        // Whatever was sorted or filtered by is what the user came to see.
        let chosen_by = self.sort.iter().copied().chain(self.conditions.iter().flat_map(Condition::fields));
        let added = self.columns.iter().map(|column| column.field);
        let asked: Vec<_> = chosen_by.filter(|&field| field != demangled).chain(hashes).chain(added).collect();
        let of_profile = PROFILE_TABLE.into_iter().filter(|_| self.profile.is_given());
        let usual = TABLE.into_iter().filter(|&(name, _)| name != "file" || files.are_many());
        let of_code = CODE_TABLE.into_iter().filter(|_| self.code.code);
        for (name, rank) in of_profile.chain(usual).chain(of_code) {
            let field: Field = name.parse()?;
            let ranked = Column::from(field).expendable(rank).expendable_if_constant(rank_if_constant(name, rank));
            fields.push((field, if asked.contains(&field) { field.into() } else { ranked }));
        }
        for field in asked {
            if fields.iter().all(|shown| shown.0 != field) {
                fields.push((field, field.into()));
            }
        }
        // The name is the longest, so it comes last.
        fields.sort_by_key(|(field, _)| field.name() == "name");
        Ok(fields)
    }
}
