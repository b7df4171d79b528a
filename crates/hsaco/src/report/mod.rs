//! The data of the HTML report. Charts and table are drawn from it by `page.js`.

mod page;

use std::collections::BTreeMap;

use foldhash::HashMap;
use hsaco_note::Value;
use hsaco_target::TargetId;

use crate::rows::{Cell, Field, KernelRow};
use crate::{Files, Object, Result, names};

impl Files {
    /// One HTML page with charts and a searchable table of the selected kernels. It never uses the network.
    pub fn report(&self, title: &str) -> Result<String> {
        let mut report = Report::default();
        let walked = self.walk_objects(Part::of, |part| {
            report.add(part);
            Ok(())
        })?;
        if report.targets.is_empty() {
            walked.expect_whole()?;
        }
        report.into_html(title, !walked.has_failed)
    }
}

/// What one code object adds to a report.
struct Part {
    target: Option<TargetId>,
    size: u64,
    /// For each kernel, the usual fields of its row.
    rows: Vec<Vec<Value>>,
}

impl Part {
    fn of(object: &Object) -> Result<Self> {
        let kernels = if object.format().is_some() { object.kernels()? } else { Vec::new() };
        let values = |row: &KernelRow| {
            // A name repeats for each target, so it is demangled later, and once.
            let cell = |field: Field| if field.name() == "name" { row.get(field) } else { row.get_for_people(field) };
            Field::usual().map(cell).map(to_value).collect()
        };
        let rows = object.with_rows(&kernels, |rows| {
            object.fault_impossible_launches(&rows);
            rows.iter().map(values).collect()
        });
        Ok(Self { target: object.target().cloned(), size: object.entry.size, rows })
    }
}

/// Numbers stay numbers, so that they sort. The rest reads as in a table on the terminal.
fn to_value(cell: Cell) -> Value {
    match cell {
        Cell::Null => Value::Nil,
        Cell::Number(number) => number.into(),
        other => other.to_string().into(),
    }
}

/// One field of every kernel. Each distinct value is stored once.
#[derive(Default)]
struct Column {
    positions: HashMap<Value, u32>,
    /// For each kernel, the position of its value.
    rows: Vec<u32>,
}

impl Column {
    fn push(&mut self, value: Value) {
        let next = self.positions.len() as u32;
        self.rows.push(*self.positions.entry(value).or_insert(next));
    }

    /// The distinct values, by position.
    fn values(&self) -> Vec<Value> {
        let mut values = vec![Value::Nil; self.positions.len()];
        self.positions.iter().for_each(|(value, &position)| values[position as usize] = value.clone());
        values
    }
}

#[derive(Default)]
struct Totals {
    objects: u64,
    kernels: u64,
    size: u64,
}

struct Report {
    targets: BTreeMap<Option<TargetId>, Totals>,
    columns: Vec<(&'static str, Column)>,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            targets: BTreeMap::new(),
            columns: Field::usual().map(|field| (field.name(), Column::default())).collect(),
        }
    }
}

impl Report {
    fn add(&mut self, part: Part) {
        let totals = self.targets.entry(part.target).or_default();
        totals.objects += 1;
        totals.kernels += part.rows.len() as u64;
        totals.size += part.size;
        for row in part.rows {
            self.columns.iter_mut().zip(row).for_each(|((_, column), value)| column.push(value));
        }
    }

    /// Unless it `is_complete`, the page says that some of the input could not be read.
    fn into_html(self, title: &str, is_complete: bool) -> Result<String> {
        let symbols = self.columns.iter().filter(|(name, _)| *name == "name").flat_map(|(_, column)| column.values());
        let demangle = |symbol: Value| {
            symbol.as_str().and_then(|symbol| Some(names::short(symbol).to_string()).filter(|name| name != symbol))
        };
        let target = |(target, Totals { objects, kernels, size }): (Option<TargetId>, Totals)| {
            let name = to_value(target.map(|target| target.to_string()).into());
            Value::map([
                ("name", name),
                ("objects", objects.into()),
                ("kernels", kernels.into()),
                ("size", size.into()),
            ])
        };
        let about = Value::map([
            ("title", Value::from(&*names::printable(title))),
            ("version", env!("CARGO_PKG_VERSION").into()),
            ("isComplete", is_complete.into()),
            ("targets", self.targets.into_iter().map(target).collect()),
            ("demangled", symbols.map(demangle).collect()),
        ]);
        // Written as text, since a tree of every kernel's positions would be eight times their size.
        let column = |(name, column): &(&str, Column)| {
            format!(r#""{name}":{{"values":{},"rows":{:?}}}"#, Value::Array(column.values()), column.rows)
        };
        let (about, columns) = (about.to_string(), self.columns.iter().map(column).collect::<Vec<_>>().join(","));
        page::assemble(&format!(r#"{{"columns":{{{columns}}},{}"#, &about[1..]))
    }
}
