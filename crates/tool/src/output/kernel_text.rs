//! A kernel in full, for people.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::LazyLock;

use clap::builder::styling::Style;
use foldhash::HashMap;
use hsaco::Kernel;
use hsaco::names::{demangled, printable};
use hsaco::note::{Argument, Fields, Node};
use hsaco::rows::{Cell, Field, KernelRow};
use hsaco::target::Limit;

const LABEL_WIDTH: usize = 30;
const FIELD_WIDTH: usize = 46;

static OCCUPANCY: LazyLock<Field> = LazyLock::new(|| field("occupancy"));
static DYNAMIC_LDS: LazyLock<Field> = LazyLock::new(|| field("dynamic_lds"));

fn field(name: &str) -> Field {
    name.parse().expect("a field")
}

/// The kernels of one object, which lies at `place`.
pub(crate) fn of(rows: &[KernelRow], place: &str) -> String {
    let bold = super::style(Style::new().bold());
    let mut page = Page { text: String::new(), bold, title: None };
    // Most kernels have the arguments of an earlier one, and those are the slowest part to write.
    let mut written_arguments = HashMap::<_, Range<usize>>::default();
    for row in rows {
        let kernel = row.kernel();
        _ = writeln!(page.text, "{bold}{}{bold:#}\n  {}", printable(&demangled(kernel.name())), printable(place));
        metadata(page.section("Metadata"), kernel);
        code(page.section("Code"), row);
        instructions(page.section("Instructions"), row);
        let list = kernel.metadata().and_then(|metadata| metadata.args_msgpack());
        if let Some(earlier) = written_arguments.get(&list) {
            page.text.extend_from_within(earlier.clone());
        } else {
            let start = page.text.len();
            arguments(page.section("Arguments"), kernel);
            written_arguments.insert(list, start..page.text.len());
        }
        entry_registers(page.section("Registers at entry"), kernel);
        descriptor(page.section("Descriptor (fields that are 0 are left out)"), kernel);
        printf(page.section("Printf"), kernel);
        page.text.push('\n');
    }
    page.text
}

/// Sections of indented lines.
struct Page {
    text: String,
    bold: Style,
    /// That of a section which has no line yet. An empty section is left out.
    title: Option<&'static str>,
}

impl Page {
    fn section(&mut self, title: &'static str) -> &mut Self {
        self.title = Some(title);
        self
    }

    /// A line of whatever `write` appends, made printable.
    fn line(&mut self, write: impl FnOnce(&mut String)) {
        let Self { text, bold, title } = self;
        if let Some(title) = title.take() {
            _ = writeln!(text, "\n  {bold}{title}{bold:#}");
        }
        text.push_str("    ");
        let start = text.len();
        write(text);
        text.truncate(start + text[start..].trim_end().len());
        if let Cow::Owned(escaped) = printable(&text[start..]) {
            text.replace_range(start.., &escaped);
        }
        text.push('\n');
    }

    fn labelled(&mut self, label: &str, value: impl fmt::Display) {
        self.line(|out| {
            push_padded(out, label, LABEL_WIDTH);
            _ = write!(out, "{value}");
        });
    }
}

/// With one more space after it. The padding of `format!` would take half of all the time.
fn push_padded(out: &mut String, text: &str, width: usize) {
    const SPACES: &str = "                                                ";
    let taken = if text.is_ascii() { text.len() } else { text.chars().count() };
    out.push_str(text);
    out.push_str(&SPACES[..1 + width.saturating_sub(taken)]);
}

/// Text as it stands, and any other value as JSON.
fn push_plain(out: &mut String, node: Node) {
    if let Some(number) = node.as_u64() {
        out.push_str(itoa::Buffer::new().format(number));
    } else if let Some(flag) = node.as_bool() {
        out.push_str(if flag { "true" } else { "false" });
    } else {
        out.push_str(&plain(node));
    }
}

fn plain(node: Node<'_>) -> Cow<'_, str> {
    let as_json = || node.to_value().map_or("(too deep or too large)".into(), |value| value.to_string().into());
    node.as_str().unwrap_or_else(as_json)
}

fn metadata(page: &mut Page, kernel: &Kernel) {
    for (key, value) in kernel.metadata().into_iter().flat_map(|metadata| metadata.entries()) {
        let key = plain(key);
        if key != ".args" {
            page.line(|out| {
                push_padded(out, &key, LABEL_WIDTH);
                push_plain(out, value);
            });
        }
    }
}

fn code(page: &mut Page, row: &KernelRow) {
    let kernel = row.kernel();
    if let Some(address) = kernel.address() {
        page.labelled("address", format_args!("{address:#x}"));
    }
    if let Some(size) = kernel.code_size() {
        page.labelled("size", format_args!("{size} bytes"));
    }
    if let Some(count) = kernel.allocated_vgprs() {
        page.labelled("allocated VGPRs", count);
    }
    if let Some(cause) = kernel.spill_cause() {
        page.labelled("spills", cause);
    }
    if let Some(DynamicLds { bytes, source }) = DynamicLds::of(row) {
        page.labelled("LDS at launch", format_args!("{bytes} bytes, from {source}"));
    }
    if let Some(occupancy) = row.occupancy() {
        let limit: Cow<str> = match occupancy.limit {
            Limit::Hardware => "the most there can be".into(),
            Limit::Workgroup => "limited by the workgroup size".into(),
            Limit::Lds => "limited by LDS".into(),
            registers => format!("limited by {}s", registers.name().to_uppercase()).into(),
        };
        page.labelled("waves per SIMD", format_args!("{}, {limit}", marked(row, *OCCUPANCY)));
    }
    if let Some(step) = row.occupancy_step() {
        page.labelled("next step", step);
    }
}

/// Empty unless they have been read.
fn instructions(page: &mut Page, row: &KernelRow) {
    for field in Field::all().filter(|&field| field.needs_code() && row.get(field) != Cell::Null) {
        page.labelled(field.name(), marked(row, field));
    }
}

fn marked(row: &KernelRow, field: Field) -> String {
    row.bound(field).map_or_else(|| row.get(field).to_string(), |bound| bound.mark(row.get(field)))
}

/// The LDS that a launch adds.
pub(crate) struct DynamicLds {
    pub(crate) bytes: u64,
    /// Where the figure comes from, in words.
    pub(crate) source: &'static str,
}

impl DynamicLds {
    pub(crate) fn of(row: &KernelRow) -> Option<Self> {
        let bytes = row.get(*DYNAMIC_LDS).as_u64()?;
        let source = match row.get(field("dynamic_lds_source")).as_str() {
            Some("triton") => "Triton's JSON file beside the object, or from AOTriton's archive",
            Some("profile") => "the profile",
            _ => "--dynamic-lds",
        };
        Some(Self { bytes, source })
    }
}

fn arguments(page: &mut Page, kernel: &Kernel) {
    let all: Vec<_> = kernel.args().collect();
    let explicit = all.iter().filter(|argument| argument.name().or(argument.type_name()).is_some());
    let widest = explicit.map(|argument| argument.value_kind().unwrap_or_default().len()).max();
    let width = widest.unwrap_or(0).clamp("kind".len(), LABEL_WIDTH);
    if !all.is_empty() {
        page.line(|out| out.push_str(" # offset size  kind"));
    }
    for (index, argument) in all.iter().enumerate() {
        let [offset, size] = [argument.offset(), argument.size()].map(Cell::from);
        page.line(|out| {
            _ = write!(out, "{index:>2} {:>6} {:>4}  ", offset.to_string(), size.to_string());
            push_padded(out, &argument.value_kind().unwrap_or_default(), width);
            out.push(' ');
            out.push_str(declaration(argument).trim_start());
        });
    }
}

/// Such as `float* out (global, is_const)`.
fn declaration(argument: &Argument) -> String {
    let detail = |(key, value): (Node, Node)| match plain(key).trim_start_matches('.') {
        "offset" | "size" | "value_kind" | "name" | "type_name" => None,
        key if value.as_bool() == Some(true) => Some(key.to_owned()),
        "address_space" | "access" => Some(plain(value).into_owned()),
        key => Some(format!("{key}={}", plain(value))),
    };
    let words: Vec<_> = [argument.type_name(), argument.name()].into_iter().flatten().collect();
    let details: Vec<_> = argument.node().entries().filter_map(detail).collect();
    if details.is_empty() { words.join(" ") } else { format!("{} ({})", words.join(" "), details.join(", ")) }
}

fn entry_registers(page: &mut Page, kernel: &Kernel) {
    for entry in kernel.entry_registers() {
        page.line(|out| {
            push_padded(out, &entry.register.to_string(), 10);
            out.push_str(&entry.name);
            if let Some(bits) = entry.bits {
                _ = write!(out, " (bits {} to {})", bits.start, bits.end - 1);
            }
        });
    }
}

fn descriptor(page: &mut Page, kernel: &Kernel) {
    for (field, value) in kernel.descriptor_fields().into_iter().filter(|&(_, value)| value != 0) {
        page.line(|out| {
            push_padded(out, field.key(), FIELD_WIDTH);
            out.push_str(itoa::Buffer::new().format(value));
        });
    }
    for bits in kernel.descriptor().into_iter().flat_map(|descriptor| descriptor.reserved_bits()) {
        page.line(|out| _ = write!(out, "{:FIELD_WIDTH$} {bits}", "reserved bits"));
    }
}

fn printf(page: &mut Page, kernel: &Kernel) {
    for call in kernel.printf() {
        page.line(|out| _ = write!(out, "{}: {:?}, operand sizes {:?}", call.id, call.format, call.operand_sizes));
    }
}
