use std::cmp::Ordering;
use std::collections::HashSet;

use anyhow::Result;

use super::Status;
use crate::expression::Expression;
use crate::input::{Input, Inputs, Object, Settings, Stop};
use crate::kernel_row::{self, FIELDS, KernelRow};
use crate::output::{Cell, Chunk, Column, Format, Rows, messages};

pub(super) const NO_KERNELS: &str = "No kernels. `hsaco ls` says what the objects are.";
const EXAMPLE: &str = "Example:\n  hsaco kernels librocrand.so --where 'occupancy<8' --sort vgpr_count --top 10";

/// List kernels with their registers, memory and occupancy
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLE, after_long_help = format!("Fields:
{}
{EXAMPLE}", kernel_row::help()))]
pub(crate) struct Args {
    /// Only rows for which this holds, such as 'occupancy<4 && wavefront_size==64'
    #[arg(long = "where", value_name = "EXPR")]
    conditions: Vec<Expression>,
    /// Sort by these fields: numbers from the largest, text from A
    #[arg(long, value_name = "FIELD", value_delimiter = ',', value_parser = kernel_row::find)]
    sort: Vec<usize>,
    /// Sort the other way round
    #[arg(short, long, requires = "sort")]
    reverse: bool,
    /// Only the first N rows
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// The fields to print, in this order
    #[arg(long, value_name = "FIELD", value_delimiter = ',', value_parser = kernel_row::find)]
    columns: Vec<usize>,
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print the rows
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
}

/// A table's fields, each with how readily a narrow terminal gives it up.
const TABLE: [(&str, u8); 14] = [
    ("file", 6),
    ("object", 8),
    ("target", 0),
    ("vgpr_count", 0),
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

/// A rendered row, and the values that it is sorted by.
type Ranked = (Vec<Cell<'static>>, Chunk);

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let input = self.inputs.open(settings)?;
        let (fields, columns): (Vec<_>, Vec<_>) = self.fields(&input)?.into_iter().unzip();
        let rows = Rows::new(self.format, columns);
        let render = |chunk: &mut Chunk, row: &KernelRow| match self.format {
            Format::Table => rows.push(chunk, fields.iter().map(|&field| row.get_for_table(field))),
            _ => rows.push(chunk, fields.iter().map(|&field| row.get(field))),
        };
        let mut printer = rows.printer();
        let work = if self.sort.is_empty() && self.top.is_none() {
            let chunk = |object: &Object| {
                let mut chunk = Chunk::default();
                self.with_rows(object, |rows| rows.iter().for_each(|row| render(&mut chunk, row)))?;
                Ok(chunk)
            };
            input.each_object(chunk, |chunk| Ok(printer.print(&chunk)?))
        } else {
            self.ranked(&input, render)
                .and_then(|ranked| Ok(ranked.iter().try_for_each(|row| printer.print(&row.1))?))
        };
        let is_blank = self.format == Format::Table && printer.is_empty() && self.top != Some(0);
        printer.finish(work)?;
        if is_blank && !messages::has_failed() {
            messages::remark(match self.conditions[..] {
                [] => NO_KERNELS,
                _ => "No kernel meets the condition.",
            });
        }
        Ok(Status::Fine)
    }

    fn fields(&self, input: &Input) -> Result<Vec<(usize, Column)>> {
        let plain = |field: usize| (field, FIELDS[field].column);
        if self.format != Format::Table || !self.columns.is_empty() {
            let mut fields =
                if self.columns.is_empty() { kernel_row::usual_fields(false) } else { self.columns.clone() };
            let mut seen = HashSet::new();
            fields.retain(|&field| seen.insert(field));
            let demangled = kernel_row::find("demangled")?;
            fields.extend(
                (self.demangle && self.format != Format::Table && !fields.contains(&demangled)).then_some(demangled),
            );
            return Ok(fields.into_iter().map(plain).collect());
        }
        // Whatever was sorted or filtered by is what the user came to see.
        let asked: Vec<_> =
            self.sort.iter().copied().chain(self.conditions.iter().flat_map(Expression::fields)).collect();
        let mut fields = Vec::new();
        for (name, rank) in TABLE.into_iter().filter(|&(name, _)| name != "file" || input.has_many_files()) {
            let field = kernel_row::find(name)?;
            fields.push((field, FIELDS[field].column.expendable(if asked.contains(&field) { 0 } else { rank })));
        }
        for field in asked {
            if fields.iter().all(|shown| shown.0 != field) && FIELDS[field].column.name != "demangled" {
                fields.insert(fields.len() - 1, plain(field));
            }
        }
        Ok(fields)
    }

    fn with_rows<T>(&self, object: &Object, take: impl FnOnce(Vec<KernelRow>) -> T) -> Result<T> {
        let code = object.code()?;
        let (kernels, target) = (object.kernels(&code), object.target(&code).map(ToString::to_string));
        let rows = kernels.iter().map(|kernel| KernelRow::new(object, target.as_deref(), kernel));
        Ok(take(rows.filter(|row| self.conditions.iter().all(|it| it.holds(&|field| row.get(field)))).collect()))
    }

    fn ranked(&self, input: &Input, render: impl Fn(&mut Chunk, &KernelRow) + Sync) -> Result<Vec<Ranked>> {
        let top = self.top.unwrap_or(usize::MAX);
        // Only the best of each object can be among the best of all, so only they are rendered.
        let best = |rows: Vec<KernelRow>| -> Vec<Ranked> {
            let keys = |row: &KernelRow| self.sort.iter().map(|&field| row.get(field).into_owned()).collect::<Vec<_>>();
            let mut rows: Vec<_> = rows.iter().map(|row| (keys(row), row)).collect();
            rows.sort_by(|a, b| self.order(&a.0, &b.0));
            let rendered = |(keys, row)| {
                let mut chunk = Chunk::default();
                render(&mut chunk, row);
                (keys, chunk)
            };
            rows.into_iter().take(top).map(rendered).collect()
        };
        let mut all = Vec::new();
        input.each_object(
            |object| self.with_rows(object, best),
            |rows| {
                all.extend(rows);
                if self.sort.is_empty() && all.len() >= top { Err(Stop.into()) } else { Ok(()) }
            },
        )?;
        all.sort_by(|a, b| self.order(&a.0, &b.0));
        all.truncate(top);
        Ok(all)
    }

    /// Absent values come last either way.
    fn order(&self, a: &[Cell], b: &[Cell]) -> Ordering {
        let order = |(a, b): (&Cell, &Cell)| match a.compare(b) {
            Some(order) if matches!(a, Cell::Text(_) | Cell::Step(_)) != self.reverse => order,
            Some(order) => order.reverse(),
            None => (*a == Cell::Null).cmp(&(*b == Cell::Null)),
        };
        a.iter().zip(b).map(order).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}
