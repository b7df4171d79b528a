//! What one code object adds to a report. Any thread makes it.

use hsaco_container::Batch;
use hsaco_note::Value;
use hsaco_target::TargetId;

use super::shell;
use crate::isa::Analyses;
use crate::rows::{self, Bound, Cell, Field, KernelRow, Parts, SizeBy};
use crate::support::names::printable;
use crate::{Format, Kernel, Object};

/// The columns that follow the fields of `hsaco kernels`.
pub(super) const OWN_COLUMNS: [&str; 4] = ["grf_count", "args", "bounds", "path"];

/// The views of `hsaco size`, by their names on the command line.
pub(super) const SIZE_VIEWS: [(&str, SizeBy); 5] = [
    ("section", SizeBy::Section),
    ("template", SizeBy::Template),
    ("kernel", SizeBy::Kernel),
    ("file", SizeBy::File),
    ("target", SizeBy::Target),
];

pub(super) struct Part {
    pub(super) target: Option<TargetId>,
    pub(super) size: u64,
    /// `None` if we cannot tell what kernels it has, as in bitcode.
    pub(super) kernel_count: Option<usize>,
    /// Column after column, each with a value for every kernel.
    pub(super) runs: Vec<Run>,
    pub(super) sizes: [Parts; SIZE_VIEWS.len()],
    pub(super) has_failed: bool,
}

/// A value that so many kernels in a row have.
pub(super) struct Run {
    pub(super) value: Value,
    pub(super) length: usize,
}

impl Part {
    pub(super) fn of(object: &Object, batch: &Batch, fields: &[Field]) -> Self {
        let read = |_| {
            let kernels = object.kernels()?;
            object.usages(&kernels, Analyses::FOR_ALL_FIELDS).map(|usages| (kernels, usages))
        };
        let outcome = object.format().filter(|format| format.is_compiled()).map(read);
        let has_failed = matches!(outcome, Some(Err(_)));
        let (kernels, usages) = outcome.and_then(|read| read.map_err(|fault| object.fault(fault)).ok()).unzip();
        // An object whose only note is damaged has not been shown to have no kernels.
        let is_damaged = || object.code().is_ok_and(|code| code.kernels().any(|kernel| kernel.is_err()));
        let kernels = kernels.filter(|kernels| !kernels.is_empty() || !is_damaged());
        let runs = |kernels: &Vec<Kernel>| {
            rows::with_rows(object, kernels, usages.as_deref().unwrap_or_default(), |rows| {
                rows::fault_impossible_launches(object, &rows);
                runs(object, &rows, fields)
            })
        };
        Self {
            target: object.target().cloned(),
            size: object.entry().size,
            kernel_count: kernels.as_ref().map(Vec::len),
            runs: kernels.as_ref().map(runs).unwrap_or_default(),
            sizes: SIZE_VIEWS
                .map(|(_, by)| rows::sizes::parts(object, by, batch, kernels.as_deref().unwrap_or_default())),
            has_failed,
        }
    }
}

fn runs(object: &Object, rows: &[KernelRow], fields: &[Field]) -> Vec<Run> {
    const NAME: Field = Field::named("name");
    const VGPR_COUNT: Field = Field::named("vgpr_count");
    const FILE: Field = Field::named("file");
    // Intel's registers belong to a whole thread, and are 8 or 16 times as wide as a VGPR: they are another figure.
    let is_intel = object.format() == Some(Format::Zebin);
    let mut columns = Columns { rows, runs: Vec::with_capacity(fields.len() + OWN_COLUMNS.len() + 8 * rows.len()) };
    for &field in fields {
        match field {
            // A name repeats for each target, so it is demangled later, and once.
            NAME => columns.add(|row| row.kernel().name(), Value::from),
            VGPR_COUNT if is_intel => columns.add(|_| (), |()| Value::Nil),
            FILE => columns.add(|_| (), |()| to_value(object.file_and_member().into())),
            _ => columns.add(|row| row.get_for_people(field), to_value),
        }
    }
    columns.add(|row| Cell::from(row.kernel().vgpr_count().filter(|_| is_intel)), to_value);
    // Most kernels share their arguments with others, so they are decoded later.
    columns.add(
        |row| row.kernel().metadata().map(|metadata| metadata.args_msgpack().unwrap_or_default()),
        |args| args.map_or(Value::Nil, |args| Value::Bytes(args.into())),
    );
    let open_fields: Vec<_> = fields.iter().copied().filter(|field| field.open_if().is_some()).collect();
    columns.add(|row| Vec::from_iter(open_fields.iter().filter_map(|&field| Some((field, row.bound(field)?)))), marks);
    columns.add(|_| (), |()| shell::path(object.file()).into());
    columns.runs
}

struct Columns<'r, 'a> {
    rows: &'r [KernelRow<'a>],
    runs: Vec<Run>,
}

impl<'a> Columns<'_, 'a> {
    /// `read` should be cheap. What it gives becomes a value only once for each run.
    fn add<T: PartialEq>(&mut self, read: impl Fn(&KernelRow<'a>) -> T, convert: impl Fn(T) -> Value) {
        let mut items = self.rows.iter().map(read).peekable();
        while let Some(first) = items.next() {
            let length = 1 + std::iter::from_fn(|| items.next_if_eq(&first)).count();
            self.runs.push(Run { value: convert(first), length });
        }
    }
}

/// The fields that are only bounds, each with its mark around a `#`. The values stay numbers, so that they sort.
fn marks(bounds: Vec<(Field, Bound)>) -> Value {
    Value::map(bounds.into_iter().map(|(field, bound)| (field.name(), bound.mark('#').into())))
}

/// Numbers stay numbers, so that they sort. The rest reads as in a table on the terminal.
pub(super) fn to_value(cell: Cell) -> Value {
    match cell {
        Cell::Null => Value::Nil,
        Cell::Number(number) => number.into(),
        Cell::Text(text) => (*printable(&text)).into(),
        other => other.to_string().into(),
    }
}
