//! The parts of all objects put together, and written as the JSON that `script/data.js` describes.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::io::Write;
use std::sync::Arc;

use hsaco_note::{Node, Value};
use hsaco_target::TargetId;

use super::column::Column;
use super::part::{OWN_COLUMNS, Part, SIZE_VIEWS, to_value};
use super::shell;
use crate::rows::{Field, Kind, Row, SizeBy, SizeSums};
use crate::support::names;
use crate::support::pool::Pool;
use crate::{Files, Result};

/// The rows of a view of sizes. Smaller ones count among the rest.
const MOST_SIZES: usize = 50;

/// A name from the pool. Its address says which it is, so that its long text need not be hashed again.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct SharedName(Arc<str>);

impl Hash for SharedName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().hash(state);
    }
}

impl fmt::Display for SharedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The sums over one target, or over all.
#[derive(Default)]
struct Totals {
    objects: u64,
    /// Of those, the ones whose kernels could be counted.
    counted: u64,
    kernels: u64,
    size: u64,
    sizes: [SizeSums<SharedName>; SIZE_VIEWS.len()],
}

pub(super) struct Data<'a> {
    files: &'a Files,
    fields: Vec<Field>,
    columns: Vec<(&'static str, Column)>,
    all: Totals,
    targets: BTreeMap<Option<TargetId>, Totals>,
    /// The names in `sizes`, which are long, and much the same for every target.
    names: Pool<str>,
}

impl<'a> Data<'a> {
    pub(super) fn new(files: &'a Files) -> Self {
        let mut fields = crate::rows::default_fields(files);
        fields.sort_by_key(|field| !field.needs_profile());
        let names = fields.iter().map(|field| field.name()).chain(OWN_COLUMNS);
        let columns = names.map(|name| (name, Column::default())).collect();
        Self { files, fields, columns, all: Totals::default(), targets: BTreeMap::new(), names: Pool::default() }
    }

    pub(super) fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub(super) fn add(&mut self, part: Part) {
        let sizes = part.sizes.map(|parts| parts.renamed(|name| SharedName(self.names.share(&name))));
        for totals in [&mut self.all, self.targets.entry(part.target).or_default()] {
            totals.objects += 1;
            totals.counted += u64::from(part.kernel_count.is_some());
            totals.kernels += part.kernel_count.unwrap_or(0) as u64;
            totals.size += part.size;
            totals.sizes.iter_mut().zip(&sizes).for_each(|(sums, parts)| sums.add(parts.clone()));
        }
        let mut runs = part.runs.into_iter();
        for (_, column) in &mut self.columns {
            column.take(&mut runs, part.kernel_count.unwrap_or(0));
        }
    }

    pub(super) fn write_json(self, out: &mut dyn Write, title: &str, unread: &[String]) -> Result<()> {
        let threads = self.files.thread_count();
        let (_, symbols) = self.columns.iter().find(|(name, _)| *name == "name").expect("every row has a name");
        let target = |(target, totals): (Option<TargetId>, Totals)| {
            let mut value = totals.into_value(symbols);
            value.insert("name", to_value(target.map(|target| target.to_string()).into()));
            value
        };
        let selection = self.files.selector().criteria().map(|it| format!("--{} {}", it.noun, shell::word(&it.text)));
        let profile = self.files.profiled().map(|profiled| format!("--profile {}", shell::word(&profiled.name)));
        let about = Value::map([
            ("title", text(title)),
            ("paths", text(self.files.name())),
            ("selection", selection.chain(profile).map(Value::from).collect()),
            ("readingOptions", reading_options(self.files).map(Value::from).collect()),
            ("version", env!("CARGO_PKG_VERSION").into()),
            ("isComplete", unread.is_empty().into()),
            ("unread", unread.iter().map(|message| text(message)).collect()),
            ("fields", self.fields.iter().copied().map(describe).collect()),
            ("all", self.all.into_value(symbols)),
            ("targets", self.targets.into_iter().map(target).collect()),
        ]);
        drop(self.names);
        for (index, (name, column)) in self.columns.iter().enumerate() {
            write!(out, r#"{}"{name}":"#, if index == 0 { r#"{"columns":{"# } else { "," })?;
            match *name {
                "name" => column.write_json(out, threads, &|symbol| text(symbol.as_str().unwrap_or_default())),
                "args" => column.write_json(out, threads, &arguments),
                _ => column.write_json(out, threads, &Value::clone),
            }?;
        }
        let about = about.to_string();
        write!(out, "}},{}", &about[1..about.len() - 1])?;
        let mut where_it_differs = |key: &str, spell: fn(&str) -> String| {
            write!(out, r#","{key}":"#)?;
            symbols.write_values(out, threads, &move |symbol| {
                let symbol = symbol.as_str().unwrap_or_default();
                Some(spell(symbol)).filter(|spelt| spelt != symbol).map_or(Value::Nil, Value::from)
            })
        };
        // Most names need neither of these, and null is short.
        where_it_differs("demangled", |symbol| names::printable(&names::short(symbol)).into())?;
        where_it_differs("quoted", shell::word)?;
        Ok(write!(out, "}}")?)
    }
}

impl Totals {
    fn into_value(self, symbols: &Column) -> Value {
        let line = |by: SizeBy, row: Row| {
            let name = row["name"].as_str().unwrap_or_default();
            // A kernel goes by the position of its name, which the page has already.
            let position = symbols.position(&name.into()).filter(|_| matches!(by, SizeBy::Kernel | SizeBy::Template));
            Value::map([
                ("name", position.map_or_else(|| text(name), Value::from)),
                ("size", row["size"].to_value()),
                ("stored", row["stored_size"].to_value()),
                ("count", row["count"].to_value()),
            ])
        };
        let view = |((name, by), sums): ((&'static str, SizeBy), SizeSums<SharedName>)| {
            (name, sums.into_rows(Some(MOST_SIZES)).into_iter().map(|row| line(by, row)).collect())
        };
        Value::map([
            ("objects", self.objects.into()),
            ("counted", self.counted.into()),
            ("kernels", self.kernels.into()),
            ("size", self.size.into()),
            ("sizes", Value::map(SIZE_VIEWS.into_iter().zip(self.sizes).map(view))),
        ])
    }
}

/// The options that change what is found, or its figures, which `hsaco show` needs too.
fn reading_options(files: &Files) -> impl Iterator<Item = String> {
    let launch = files.stated_launch();
    let options = [("--dynamic-lds", launch.dynamic_lds), ("--workgroup-size", launch.workgroup_size)];
    let options = options.into_iter().filter_map(|(option, given)| Some(format!("{option} {}", given?.amount)));
    let flags = [("--scan", files.scans()), ("--code", files.llvm().is_some())];
    options.chain(flags.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag.into()))
}

fn text(text: &str) -> Value {
    (*names::printable(text)).into()
}

fn describe(field: Field) -> Value {
    Value::map([
        ("name", field.name().into()),
        ("heading", field.heading().into()),
        ("meaning", field.meaning().into()),
        ("isText", (!matches!(field.kind(), Kind::Number | Kind::Fraction)).into()),
        ("isFigure", (field.needs_profile() || Field::figures().any(|figure| figure == field)).into()),
    ])
}

/// A list of maps with the keys of `hsaco show`, or null for a kernel without metadata.
fn arguments(packed: &Value) -> Value {
    let Value::Bytes(bytes) = packed else { return Value::Nil };
    let entry = |(key, value): (Node, Node)| {
        Some((text(key.as_str()?.trim_start_matches('.')), to_value(value.to_value().ok()?.into())))
    };
    Node::new(bytes).items().map(|argument| Value::map(argument.entries().filter_map(entry))).collect()
}
