//! The data of the HTML report. Charts and table are drawn from it by `page.js`.

mod page;

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use hsaco::target::TargetId;
use serde_json::{Map, Value, json};

use crate::input::Object;
use crate::kernel_row::{self, FIELDS, KernelRow};
use crate::output::{Cell, names};

/// What one code object adds to a report.
pub(crate) struct Part {
    target: Option<TargetId>,
    size: u64,
    /// For each kernel, the usual fields of its row.
    rows: Vec<Vec<Value>>,
}

impl Part {
    pub(crate) fn of(object: &Object) -> Result<Self> {
        let size = object.entry.size;
        if hsaco::Format::of(object.bytes).is_none() {
            return Ok(Self { target: object.entry.target.clone(), size, rows: Vec::new() });
        }
        let (code, fields) = (object.code()?, kernel_row::usual_fields(false));
        let target = object.target(&code).cloned();
        let target_name = target.as_ref().map(TargetId::to_string);
        let values = |kernel| {
            let row = KernelRow::new(object, target_name.as_deref(), kernel);
            // A name repeats for each target, so it is demangled later, and once.
            let cell = |field: usize| match FIELDS[field].column.name {
                "name" => row.get(field),
                _ => row.get_for_table(field),
            };
            fields.iter().map(|&field| to_value(cell(field))).collect()
        };
        let kernels = object.kernels(&code);
        Ok(Self { rows: kernels.iter().map(values).collect(), target, size })
    }
}

/// Numbers stay numbers, so that they sort. The rest reads as in a table on the terminal.
fn to_value(cell: Cell) -> Value {
    match cell {
        Cell::Null => Value::Null,
        Cell::Number(number) => number.into(),
        other => other.to_string().into(),
    }
}

/// One field of every kernel. Each distinct value is stored once.
#[derive(Default)]
struct Column {
    positions: HashMap<Value, usize>,
    /// For each kernel, the position of its value.
    rows: Vec<usize>,
}

impl Column {
    fn push(&mut self, value: Value) {
        let next = self.positions.len();
        self.rows.push(*self.positions.entry(value).or_insert(next));
    }

    fn into_json(self) -> Value {
        let mut values = vec![Value::Null; self.positions.len()];
        self.positions.into_iter().for_each(|(value, position)| values[position] = value);
        json!({"values": values, "rows": self.rows})
    }
}

#[derive(Default)]
struct Totals {
    objects: u64,
    kernels: usize,
    size: u64,
}

pub(crate) struct Report {
    targets: BTreeMap<Option<TargetId>, Totals>,
    columns: Vec<(&'static str, Column)>,
}

impl Default for Report {
    fn default() -> Self {
        let column = |field: usize| (FIELDS[field].column.name, Column::default());
        Self { targets: BTreeMap::new(), columns: kernel_row::usual_fields(false).into_iter().map(column).collect() }
    }
}

impl Report {
    pub(crate) fn add(&mut self, part: Part) {
        let totals = self.targets.entry(part.target).or_default();
        totals.objects += 1;
        totals.kernels += part.rows.len();
        totals.size += part.size;
        for row in part.rows {
            self.columns.iter_mut().zip(row).for_each(|((_, column), value)| column.push(value));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// Unless it `is_complete`, the page says that some of the input could not be read.
    pub(crate) fn into_html(self, title: &str, is_complete: bool) -> Result<String> {
        let columns: Map<_, _> = self.columns.into_iter().map(|(name, it)| (name.into(), it.into_json())).collect();
        let symbols = columns["name"]["values"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let demangle = |symbol| Some(names::short(symbol)).filter(|name| name != symbol);
        let target = |(target, Totals { objects, kernels, size }): (Option<TargetId>, Totals)| {
            let name = to_value(target.map(|target| target.to_string()).into());
            json!({"name": name, "objects": objects, "kernels": kernels, "size": size})
        };
        let mut data = json!({
            "title": names::printable(title),
            "version": env!("CARGO_PKG_VERSION"),
            "isComplete": is_complete,
            "targets": self.targets.into_iter().map(target).collect::<Value>(),
            "demangled": symbols.map(demangle).collect::<Value>(),
        });
        data["columns"] = columns.into();
        page::assemble(&data)
    }
}
