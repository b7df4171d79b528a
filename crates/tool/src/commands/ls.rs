use std::collections::BTreeMap;

use anyhow::Result;
use hsaco::target::TargetId;

use super::Status;
use crate::input::{Input, Inputs, Object, Settings};
use crate::output::Kind::{Flag, Number, Path, Text, Word};
use crate::output::{Cell, Column, Format, Rows};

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

const COLUMNS: [Column; 10] = [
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
];
/// A table has no room for the URI, and shows the member as part of the file.
const TABLE_COLUMNS: usize = 8;

const SUMMARY_COLUMNS: [Column; 4] = [
    Column::new("target", "TARGET", Word),
    Column::new("object_count", "OBJECTS", Number),
    Column::new("kernel_count", "KERNELS", Number),
    Column::new("size", "SIZE", Number),
];

/// What the object's own bytes say. One that cannot be read is still listed.
#[derive(Default)]
struct Facts {
    target: Option<TargetId>,
    version: Option<u8>,
    kernel_count: Option<usize>,
}

impl Facts {
    fn of(object: &Object) -> Self {
        let unread = || Self { target: object.entry.target.clone(), ..Self::default() };
        match hsaco::Format::of(object.bytes).map(|_| object.code()) {
            Some(Ok(code)) => Self {
                target: object.target(&code).cloned(),
                version: code.version(),
                kernel_count: code.format().is_compiled().then(|| object.kernels(&code).len()),
            },
            Some(Err(error)) => {
                object.fault(error);
                unread()
            }
            None => unread(),
        }
    }
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let input = self.inputs.open(settings)?;
        if self.summary { self.summarise(&input) } else { self.list(&input) }.map(|()| Status::Fine)
    }

    fn list(&self, input: &Input) -> Result<()> {
        let is_table = self.format == Format::Table;
        let rows = Rows::new(self.format, COLUMNS[..if is_table { TABLE_COLUMNS } else { COLUMNS.len() }].to_vec());
        let row = |object: &Object| {
            let (Object { source, entry, .. }, facts) = (object, Facts::of(object));
            let cells: [Cell; COLUMNS.len()] = [
                if is_table { object.file_and_member().into() } else { source.name.as_str().into() },
                entry.index.into(),
                hsaco::Format::of(object.bytes).map_or("unknown", hsaco::Format::name).into(),
                facts.target.map(|target| target.to_string()).into(),
                facts.version.into(),
                facts.kernel_count.into(),
                entry.size.into(),
                entry.compressed.into(),
                entry.offset.and_then(|offset| source.uri(offset, entry.size)).into(),
                entry.member.as_deref().into(),
            ];
            Ok(rows.one(cells))
        };
        let mut printer = rows.printer();
        let work = input.each_object(row, |chunk| Ok(printer.print(&chunk)?));
        printer.finish(work)
    }

    fn summarise(&self, input: &Input) -> Result<()> {
        let mut totals = BTreeMap::<_, [u64; 3]>::new();
        input.each_object(
            |object| Ok((Facts::of(object), object.entry.size)),
            |(facts, size)| {
                let figures = [1, facts.kernel_count.unwrap_or(0) as u64, size];
                totals
                    .entry(facts.target)
                    .or_default()
                    .iter_mut()
                    .zip(figures)
                    .for_each(|(sum, figure)| *sum += figure);
                Ok(())
            },
        )?;
        let rows = Rows::new(self.format, SUMMARY_COLUMNS.to_vec());
        let row = |name: Option<String>, figures: [u64; 3]| {
            rows.one([name.into()].into_iter().chain(figures.map(Cell::from)))
        };
        let mut printer = rows.printer();
        for (target, &figures) in &totals {
            printer.print(&row(target.as_ref().map(TargetId::to_string), figures))?;
        }
        if self.format == Format::Table && totals.len() > 1 {
            let sums = [0, 1, 2].map(|column| totals.values().map(|figures| figures[column]).sum());
            printer.print(&row(Some("total".into()), sums))?;
        }
        printer.finish(Ok(()))
    }
}
