//! Rows as a table, JSON, JSON lines or CSV. Any thread renders them, and one prints them.

use std::convert::identity;
use std::io::{self, Write};

use hsaco::names;
use hsaco::rows::{Cell, Field, Kind, Row, Schema, SchemaField};

use super::Stdout;
use super::table::Table;

const DEMANGLED: &str = "demangled";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Table,
    Json,
    Jsonl,
    Csv,
}

/// The formats of the commands that a CI job runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum GateFormat {
    #[default]
    Table,
    Json,
    Jsonl,
    Csv,
    Github,
    Markdown,
}

impl GateFormat {
    /// `None` for those that are more than rows.
    pub(crate) fn rows(self) -> Option<Format> {
        match self {
            Self::Table => Some(Format::Table),
            Self::Json => Some(Format::Json),
            Self::Jsonl => Some(Format::Jsonl),
            Self::Csv => Some(Format::Csv),
            Self::Github | Self::Markdown => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Column {
    /// The field of JSON and CSV.
    pub(crate) name: &'static str,
    pub(crate) heading: &'static str,
    pub(crate) kind: Kind,
    /// A narrow terminal drops the columns with the highest of these first, and never those with 0. It keeps
    /// a file or an object that is not the same in every row.
    pub(super) expendable: u8,
    /// Its rank instead, if it is the same in every row. With one, it goes first if it holds only 0 or nothing.
    pub(super) expendable_if_constant: Option<u8>,
    /// Whether a narrow terminal continues its text on further lines. Only for the last column.
    pub(super) is_wrapped: bool,
}

impl Column {
    pub(crate) const fn new(name: &'static str, heading: &'static str, kind: Kind) -> Self {
        Self { name, heading, kind, expendable: 0, expendable_if_constant: None, is_wrapped: false }
    }

    /// The column of a field that the schema has.
    pub(crate) fn of(schema: &Schema, name: &str) -> Self {
        schema.field(name).expect("a table shows only fields of its rows").into()
    }

    /// The columns of a table, from each field's name and its [rank](Self::expendable).
    pub(crate) fn ranked(schema: &Schema, ranks: &[(&str, u8)]) -> Vec<Self> {
        ranks.iter().map(|&(name, rank)| Self::of(schema, name).expendable(rank)).collect()
    }

    pub(crate) const fn wrapped(self) -> Self {
        Self { is_wrapped: true, ..self }
    }

    pub(crate) const fn expendable(self, rank: u8) -> Self {
        Self { expendable: rank, ..self }
    }

    pub(crate) const fn expendable_if_constant(self, rank: Option<u8>) -> Self {
        Self { expendable_if_constant: rank, ..self }
    }
}

impl From<SchemaField> for Column {
    fn from(field: SchemaField) -> Self {
        // Tables know fewer kinds. A narrow terminal cuts the start of a path, the end of a text, the namespaces of a
        // name, and a word only when nothing else helps.
        let kind = match field.kind {
            Kind::Number | Kind::Fraction => Kind::Number,
            Kind::Flag | Kind::Word | Kind::Path | Kind::Name => field.kind,
            Kind::Size | Kind::Step => Kind::Word,
            _ => Kind::Text,
        };
        Self::new(field.name, field.heading, kind)
    }
}

impl From<Field> for Column {
    fn from(field: Field) -> Self {
        SchemaField::from(field).into()
    }
}

/// Rendered rows.
#[derive(Debug, Default)]
pub(crate) struct Chunk(Vec<u8>);

impl Chunk {
    /// After the first of so many rows, makes room for the others. Growing step by step would copy them all again.
    pub(crate) fn expect_rows(&mut self, count: usize) {
        /// The first row may be far longer than the others.
        const MOST: usize = 4 << 20;
        self.0.reserve((count - 1).saturating_mul(self.0.len() + self.0.len() / 4).min(MOST));
    }
}

/// A format and its columns.
#[derive(Debug)]
pub(crate) struct Rows {
    format: Format,
    columns: Vec<Column>,
    /// What comes before each value in JSON.
    keys: Vec<Key>,
    /// The field that the column `demangled` is made from.
    mangled: Option<&'static str>,
}

/// A short text, padded to whole blocks. Copying a block and taking some back is faster than a copy of any length.
#[derive(Debug)]
struct Key {
    blocks: Vec<[u8; 32]>,
    length: usize,
}

impl Key {
    fn new(text: &str) -> Self {
        let block = |part: &[u8]| std::array::from_fn(|index| part.get(index).copied().unwrap_or(0));
        Self { blocks: text.as_bytes().chunks(32).map(block).collect(), length: text.len() }
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        let end = out.len() + self.length;
        self.blocks.iter().for_each(|block| out.extend_from_slice(block));
        out.truncate(end);
    }
}

impl Rows {
    pub(crate) fn new(format: Format, columns: Vec<Column>) -> Self {
        let opening = if format == Format::Json { ",\n{" } else { "{" };
        let key =
            |(index, column): (_, &Column)| format!("{}\"{}\":", if index == 0 { opening } else { "," }, column.name);
        Self { format, keys: columns.iter().enumerate().map(|it| Key::new(&key(it))).collect(), columns, mangled: None }
    }

    /// A table has the `table` columns, with their ranks. The other formats have every field.
    pub(crate) fn of_schema(format: Format, schema: &Schema, table: &[(&str, u8)]) -> Self {
        match format {
            Format::Table => Self::new(format, Column::ranked(schema, table)),
            _ => Self::of_fields(format, schema, false),
        }
    }

    /// Every field, and `demangled` if it is asked for.
    pub(crate) fn of_fields(format: Format, schema: &Schema, demangle: bool) -> Self {
        let mangled = schema.mangled.filter(|_| demangle);
        let demangled = mangled.map(|_| Column::new(DEMANGLED, DEMANGLED, Kind::Name));
        let columns = schema.fields.iter().map(|&field| field.into()).chain(demangled);
        Self { mangled, ..Self::new(format, columns.collect()) }
    }

    pub(crate) fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Renders a row, which has a cell for each column.
    pub(crate) fn push<'a>(&self, chunk: &mut Chunk, cells: impl IntoIterator<Item = Cell<'a>>) {
        self.push_from(chunk, cells, identity);
    }

    /// As [`push`](Self::push), with each cell made where it is used. An iterator would copy it first, which takes
    /// longer than to render it.
    pub(crate) fn push_from<'a, T>(
        &self,
        chunk: &mut Chunk,
        fields: impl IntoIterator<Item = T>,
        cell_of: impl Fn(T) -> Cell<'a>,
    ) {
        let out = &mut chunk.0;
        match self.format {
            Format::Json | Format::Jsonl => self.push_json(chunk, fields, cell_of, |_| {}),
            Format::Csv => write_csv(out, fields.into_iter().map(|field| csv_field(&cell_of(field)))),
            // Cells hold no tabs or line breaks once they are printable.
            Format::Table => {
                for field in fields {
                    let cell = cell_of(field);
                    match &cell {
                        Cell::Number(_) => cell.write_json(out),
                        Cell::Text(text) => out.extend_from_slice(names::printable(text).as_bytes()),
                        Cell::Null => out.push(b'-'),
                        _ => write!(out, "{cell}").expect("a Vec takes any write"),
                    }
                    out.push(b'\t');
                }
                out.push(b'\n');
            }
        }
    }

    /// Renders a row of JSON from the cells of its first columns. `rest` appends the others.
    pub(crate) fn push_json<'a, T>(
        &self,
        chunk: &mut Chunk,
        fields: impl IntoIterator<Item = T>,
        cell_of: impl Fn(T) -> Cell<'a>,
        rest: impl FnOnce(&mut Vec<u8>),
    ) {
        let out = &mut chunk.0;
        for (key, field) in self.keys.iter().zip(fields) {
            key.write(out);
            cell_of(field).write_json(out);
        }
        rest(out);
        out.extend_from_slice(if self.format == Format::Json { b"}" } else { b"}\n" });
    }

    /// A chunk of one row.
    pub(crate) fn one<'a>(&self, cells: impl IntoIterator<Item = Cell<'a>>) -> Chunk {
        /// Enough for most rows, which saves growing step by step.
        const ROOM: usize = 512;
        let mut chunk = Chunk(Vec::with_capacity(ROOM));
        self.push(&mut chunk, cells);
        chunk
    }

    /// A chunk of the row's values for our columns.
    pub(crate) fn of(&self, row: &Row) -> Chunk {
        self.one(self.columns.iter().map(|column| match self.mangled {
            Some(mangled) if column.name == DEMANGLED => row[mangled].as_str().map(names::demangled).into(),
            _ => row[column.name].clone(),
        }))
    }

    pub(crate) fn print_all(&self, chunks: impl IntoIterator<Item = Chunk>) -> anyhow::Result<()> {
        let mut printer = self.printer();
        let work = chunks.into_iter().try_for_each(|chunk| printer.print(&chunk));
        printer.finish(work.map_err(Into::into))
    }

    pub(crate) fn printer(&self) -> Printer<'_> {
        Printer { rows: self, stdout: Stdout::new(), table: Table::new(&self.columns), has_begun: false }
    }
}

fn write_csv(out: &mut Vec<u8>, fields: impl Iterator<Item = String>) {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(1024).from_writer(out);
    writer.write_record(fields).expect("a Vec takes any write");
}

fn csv_field(cell: &Cell) -> String {
    match cell {
        Cell::Null => String::new(),
        // A spreadsheet would run this as a formula. A lone `-` is standard input.
        Cell::Text(text) if text != "-" && text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{}", names::printable(text))
        }
        other => other.to_string(),
    }
}

/// Prints chunks as they come.
pub(crate) struct Printer<'a> {
    rows: &'a Rows,
    stdout: Stdout,
    table: Table<'a>,
    has_begun: bool,
}

impl Printer<'_> {
    pub(crate) fn print(&mut self, chunk: &Chunk) -> io::Result<()> {
        let mut bytes = &chunk.0[..];
        if bytes.is_empty() {
            return Ok(());
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.begin()?;
            bytes = bytes.strip_prefix(b",").filter(|_| self.rows.format == Format::Json).unwrap_or(bytes);
        }
        match self.rows.format {
            Format::Table => self.table.add(bytes, &mut self.stdout),
            _ => self.stdout.print(bytes),
        }
    }

    fn begin(&mut self) -> io::Result<()> {
        let mut opening = Vec::new();
        match self.rows.format {
            Format::Json => opening.push(b'['),
            Format::Csv => write_csv(&mut opening, self.rows.columns.iter().map(|column| column.name.into())),
            Format::Table | Format::Jsonl => {}
        }
        self.stdout.print(&opening)
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.has_begun
    }

    /// Ends the output, and then passes on how the work that made the rows has ended.
    pub(crate) fn finish(mut self, work: hsaco::Result<()>) -> anyhow::Result<()> {
        if !self.has_begun && work.is_ok() {
            self.begin()?;
        }
        match self.rows.format {
            Format::Json if self.has_begun => self.stdout.print(b"\n]\n")?,
            Format::Json if work.is_ok() => self.stdout.print(b"]\n")?,
            Format::Table => self.stdout.print(self.table.finish().as_bytes())?,
            _ => {}
        }
        self.stdout.finish()?;
        Ok(work?)
    }
}
