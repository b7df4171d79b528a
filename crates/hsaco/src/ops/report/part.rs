//! What one code object adds to a report. Any thread makes it.

use hsaco_container::Batch;
use hsaco_note::{Node, Value};
use hsaco_target::TargetId;

use super::shell;
use crate::rows::{self, Cell, Field, KernelRow, Parts, SizeBy};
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
    /// For each kernel, the value of each column. `None` if we cannot tell what kernels it has, as in bitcode.
    pub(super) rows: Option<Vec<Vec<Value>>>,
    pub(super) sizes: [Parts; SIZE_VIEWS.len()],
    pub(super) has_failed: bool,
}

impl Part {
    pub(super) fn of(object: &Object, batch: &Batch, fields: &[Field]) -> Self {
        let read = |_| {
            let kernels = object.kernels()?;
            object.usages(&kernels).map(|usages| (kernels, usages))
        };
        let outcome = object.format().filter(|format| format.is_compiled()).map(read);
        let has_failed = matches!(outcome, Some(Err(_)));
        let (kernels, usages) = outcome.and_then(|read| read.map_err(|fault| object.fault(fault)).ok()).unzip();
        // An object whose only note is damaged has not been shown to have no kernels.
        let is_damaged = || object.code().is_ok_and(|code| code.kernels().any(|kernel| kernel.is_err()));
        let kernels = kernels.filter(|kernels| !kernels.is_empty() || !is_damaged());
        let rows = |kernels: &Vec<Kernel>| {
            rows::with_rows(object, kernels, usages.as_deref().unwrap_or_default(), |rows| {
                rows::fault_impossible_launches(object, &rows);
                rows.iter().map(|row| values(object, row, fields)).collect()
            })
        };
        Self {
            target: object.target().cloned(),
            size: object.entry().size,
            rows: kernels.as_ref().map(rows),
            sizes: SIZE_VIEWS
                .map(|(_, by)| rows::sizes::parts(object, by, batch, kernels.as_deref().unwrap_or_default())),
            has_failed,
        }
    }
}

fn values(object: &Object, row: &KernelRow, fields: &[Field]) -> Vec<Value> {
    // Intel's registers belong to a whole thread, and are 8 or 16 times as wide as a VGPR: they are another figure.
    let is_intel = object.format() == Some(Format::Zebin);
    let value = |&field: &Field| match field.name() {
        // A name repeats for each target, so it is demangled later, and once.
        "name" => row.kernel().name().into(),
        "vgpr_count" if is_intel => Value::Nil,
        _ => to_value(row.get_for_people(field)),
    };
    let grf_count = to_value(row.kernel().vgpr_count().filter(|_| is_intel).into());
    let own = [grf_count, packed_args(row.kernel()), bounds(row, fields), shell::path(object.file()).into()];
    fields.iter().map(value).chain(own).collect()
}

/// The fields that are only bounds, each with its mark around a `#`. The values stay numbers, so that they sort.
fn bounds(row: &KernelRow, fields: &[Field]) -> Value {
    Value::map(fields.iter().filter_map(|&field| Some((field.name(), row.bound(field)?.mark('#').into()))))
}

/// The arguments as the metadata has them. Most kernels share theirs with others, so they are decoded later.
fn packed_args(kernel: &Kernel) -> Value {
    kernel
        .metadata()
        .map_or(Value::Nil, |_| Value::Bytes(kernel.stored_args().map_or(&[][..], Node::as_msgpack).into()))
}

/// Numbers stay numbers, so that they sort. The rest reads as in a table on the terminal.
pub(super) fn to_value(cell: Cell) -> Value {
    match cell {
        Cell::Null => Value::Nil,
        Cell::Number(number) => number.into(),
        other => other.to_string().into(),
    }
}
