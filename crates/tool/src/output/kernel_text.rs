//! A kernel in full, for people.

use std::fmt::{self, Write};

use clap::builder::styling::Style;
use hsaco::Kernel;
use hsaco::names::{demangled, printable};
use hsaco::note::{Argument, Fields, Value};
use hsaco::rows::{Cell, Field, KernelRow};
use hsaco::target::Limit;

const LABEL_WIDTH: usize = 30;

pub(crate) fn write(out: &mut String, row: &KernelRow, place: &str) -> fmt::Result {
    let kernel = row.kernel();
    let bold = super::style(Style::new().bold());
    writeln!(out, "{bold}{}{bold:#}", printable(&demangled(kernel.name())))?;
    writeln!(out, "  {}", printable(place))?;
    let mut section = |title: &str, lines: Vec<String>| match &lines[..] {
        [] => Ok(()),
        _ => writeln!(out, "\n  {bold}{title}{bold:#}")
            .and_then(|()| lines.iter().try_for_each(|line| writeln!(out, "    {}", printable(line.trim_end())))),
    };
    section("Metadata", metadata(kernel))?;
    section("Code", code(row))?;
    section("Instructions", instructions(row))?;
    section("Arguments", arguments(kernel))?;
    section("Registers at entry", entry_registers(kernel))?;
    section("Descriptor (fields that are 0 are left out)", descriptor(kernel))?;
    let call =
        |call: hsaco::note::Printf| format!("{}: {:?}, operand sizes {:?}", call.id, call.format, call.operand_sizes);
    section("Printf", kernel.printf().map(call).collect())?;
    writeln!(out)
}

fn labelled(label: &str, value: impl fmt::Display) -> String {
    format!("{label:LABEL_WIDTH$} {value}")
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn metadata(kernel: &Kernel) -> Vec<String> {
    let map = kernel.metadata().and_then(|metadata| metadata.node().to_value().ok()).unwrap_or_default();
    let entries = map.entries().iter().filter(|(key, _)| key.as_str() != Some(".args"));
    entries.map(|(key, value)| labelled(&plain(key), plain(value))).collect()
}

fn code(row: &KernelRow) -> Vec<String> {
    let kernel = row.kernel();
    let address = kernel.address().map(|address| labelled("address", format_args!("{address:#x}")));
    let vgprs = kernel.allocated_vgprs().map(|count| labelled("allocated VGPRs", count));
    let lds =
        DynamicLds::of(row).map(|it| labelled("LDS at launch", format_args!("{} bytes, from {}", it.bytes, it.source)));
    let size = kernel.code_size().map(|size| labelled("size", format_args!("{size} bytes")));
    let occupancy = row.occupancy().map(|occupancy| {
        let limit = match occupancy.limit {
            Limit::Hardware => "the most there can be".into(),
            Limit::Workgroup => "limited by the workgroup size".into(),
            Limit::Lds => "limited by LDS".into(),
            registers => format!("limited by {}s", registers.name().to_uppercase()),
        };
        labelled("waves per SIMD", format_args!("{}, {limit}", marked(row, "occupancy".parse().expect("a field"))))
    });
    let step = row.occupancy_step().map(|step| labelled("next step", step));
    let spills = kernel.spill_cause().map(|cause| labelled("spills", cause));
    [address, size, vgprs, spills, lds, occupancy, step].into_iter().flatten().collect()
}

/// Empty unless they have been read.
fn instructions(row: &KernelRow) -> Vec<String> {
    let fields = Field::all().filter(|&field| field.needs_code() && row.get(field) != Cell::Null);
    fields.map(|field| labelled(field.name(), marked(row, field))).collect()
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
        let get = |name: &str| row.get(name.parse().expect("a field"));
        let bytes = get("dynamic_lds").as_u64()?;
        let source = match get("dynamic_lds_source").as_str() {
            Some("triton") => "Triton's JSON file beside the object, or from AOTriton's archive",
            Some("profile") => "the profile",
            _ => "--dynamic-lds",
        };
        Some(Self { bytes, source })
    }
}

fn arguments(kernel: &Kernel) -> Vec<String> {
    let number = |number: Option<u64>| number.map_or("-".into(), |number| number.to_string());
    let details = |argument: &Argument| {
        let map = argument.node().to_value().unwrap_or_default();
        let detail = |(key, value): &(Value, Value)| match (plain(key).trim_start_matches('.'), value) {
            ("offset" | "size" | "value_kind" | "name" | "type_name", _) => None,
            (key, Value::Bool(true)) => Some(key.to_owned()),
            ("address_space" | "access", value) => Some(plain(value)),
            (key, value) => Some(format!("{key}={}", plain(value))),
        };
        let declaration: Vec<_> = [argument.type_name(), argument.name()].into_iter().flatten().collect();
        let details: Vec<_> = map.entries().iter().filter_map(detail).collect();
        let details = (!details.is_empty()).then(|| format!(" ({})", details.join(", ")));
        (declaration.join(" ") + &details.unwrap_or_default()).trim_start().to_owned()
    };
    let kind = |argument: &Argument| argument.value_kind().unwrap_or_default().into_owned();
    let explicit = kernel.args().filter(|argument| argument.name().or(argument.type_name()).is_some());
    let width = explicit.map(|argument| kind(&argument).len().min(LABEL_WIDTH)).max().unwrap_or(0).max(4);
    let line = |(index, argument): (usize, Argument)| {
        let (offset, size) = (number(argument.offset()), number(argument.size()));
        format!("{index:>2} {offset:>6} {size:>4}  {:width$}  {}", kind(&argument), details(&argument))
    };
    let mut lines: Vec<_> = kernel.args().enumerate().map(line).collect();
    if !lines.is_empty() {
        lines.insert(0, " # offset size  kind".into());
    }
    lines
}

fn entry_registers(kernel: &Kernel) -> Vec<String> {
    let line = |entry: hsaco::descriptor::EntryRegister| {
        let bits = entry.bits.map_or(String::new(), |bits| format!(" (bits {} to {})", bits.start, bits.end - 1));
        format!("{:10} {}{bits}", entry.register.to_string(), entry.name)
    };
    kernel.entry_registers().into_iter().map(line).collect()
}

fn descriptor(kernel: &Kernel) -> Vec<String> {
    let fields = kernel.descriptor_fields().into_iter().filter(|&(_, value)| value != 0);
    let reserved = kernel.descriptor().into_iter().flat_map(|descriptor| descriptor.reserved_bits());
    let fields = fields.map(|(field, value)| format!("{:46} {value}", field.key()));
    fields.chain(reserved.map(|bits| format!("{:46} {bits}", "reserved bits"))).collect()
}
