//! What a reader must find in a sample, under the names of `show`. It comes from what the writer was given, and no byte
//! of the file is read for it.

use hsaco::emit::{Kernel, KernelOutput, Module, Printf};
use hsaco::note::Value;
use hsaco::rows::{Cell, Row};

/// The fields that are keys of the metadata too.
const KEYS: [&str; 12] = [
    "vgpr_count",
    "agpr_count",
    "sgpr_count",
    "vgpr_spill_count",
    "sgpr_spill_count",
    "group_segment_fixed_size",
    "private_segment_fixed_size",
    "kernarg_segment_size",
    "max_flat_workgroup_size",
    "reqd_workgroup_size",
    "wavefront_size",
    "uses_dynamic_stack",
];
/// v2 leaves out a count of 0, and readers differ in what they take instead.
const COUNTS: [&str; 2] = ["vgpr_count", "sgpr_count"];

/// Where the writer has put a kernel.
pub(super) struct Placement {
    pub(super) object: usize,
    pub(super) address: u64,
    /// From the descriptor to the code, unless a linker has yet to fill that in.
    pub(super) entry_offset: Option<i64>,
    /// `None` if its symbol gives none.
    pub(super) code_size: Option<u64>,
    pub(super) has_split_notes: bool,
}

pub(super) fn row(module: &Module, kernel: &Kernel, output: &KernelOutput, placement: &Placement) -> Row {
    let mut metadata = without_dots(&output.metadata);
    let arguments = arguments(metadata.remove("args").unwrap_or_default().items(), output);
    let kinds = arguments.iter().filter_map(|argument| argument.get("value_kind")?.as_str());
    let hidden: Vec<_> = kinds.filter(|kind| kind.starts_with("hidden_") && *kind != "hidden_none").collect();

    let mut cells = vec![
        ("object", Cell::Number(placement.object as u64)),
        ("target", module.target.to_string().into()),
        ("name", kernel.name.as_str().into()),
    ];
    for key in KEYS.into_iter().filter(|key| metadata.get(key).is_some() || !COUNTS.contains(key)) {
        let cell = match metadata.get(key) {
            None => Cell::Null,
            Some(Value::Bool(flag)) => Cell::Bool(*flag),
            Some(Value::Array(_)) => kernel.reqd_workgroup_size.map_or(Cell::Null, |it| Cell::Size(it.map(u64::from))),
            Some(number) => number.as_u64().into(),
        };
        cells.push((key, cell));
    }
    cells.extend(placement.code_size.map(|size| ("code_size", Cell::Number(size))));
    cells.extend([
        ("address", Cell::Number(placement.address)),
        ("uses_hostcall", Cell::Bool(hidden.contains(&"hidden_hostcall_buffer"))),
        ("hidden_args", Cell::Tree(hidden.into_iter().collect())),
        ("descriptor", Cell::Tree(descriptor(output, placement))),
        ("metadata", Cell::Tree(metadata)),
        ("args", Cell::Tree(Value::Array(arguments.clone()))),
    ]);
    // Readers differ in whether a kernel gets the records of another note.
    if module.printf.is_empty() || !placement.has_split_notes {
        cells.push(("printf", Cell::Tree(module.printf.iter().map(printf).collect())));
    }
    Row::from_iter(cells)
}

fn without_dots(value: &Value) -> Value {
    let entry = |(key, value): &(Value, Value)| {
        let key = key.as_str().unwrap_or_default();
        (key.strip_prefix('.').unwrap_or(key).to_owned(), without_dots(value))
    };
    match value {
        Value::Map(entries) => Value::map(entries.iter().map(entry)),
        Value::Array(items) => items.iter().map(without_dots).collect(),
        other => other.clone(),
    }
}

/// v2 states no offsets, and has a word for an access that is not declared.
fn arguments(maps: &[Value], output: &KernelOutput) -> Vec<Value> {
    const V2_HIDDEN_SIZE: usize = 8;
    let hidden = (output.layout.hidden_block.unwrap_or(0)..).step_by(V2_HIDDEN_SIZE);
    let offsets = output.layout.offsets.iter().copied().chain(hidden);
    let argument = |(map, offset): (&Value, u32)| {
        let mut argument = map.clone();
        if argument.get("offset").is_none() {
            argument.insert("offset", offset);
        }
        if argument.get("access").and_then(Value::as_str) == Some("default") {
            argument.remove("access");
        }
        argument
    };
    maps.iter().zip(offsets).map(argument).collect()
}

fn descriptor(output: &KernelOutput, placement: &Placement) -> Value {
    let mut groups = Value::Map(Vec::new());
    for (field, number) in output.descriptor.fields() {
        let (group, name) = field.key().split_once('.').unwrap_or_default();
        let number = match placement.entry_offset {
            Some(offset) if name == "kernel_code_entry_byte_offset" => offset.into(),
            _ => number,
        };
        match groups.get_mut(group) {
            Some(members) => members.insert(name, Value::Int(number)),
            None => groups.insert(group, Value::map([(name, Value::Int(number))])),
        }
    }
    groups
}

fn printf(call: &Printf) -> Value {
    Value::map([
        ("id", call.id.into()),
        ("operand_sizes", call.operand_sizes.iter().copied().collect()),
        ("format", call.format.as_str().into()),
    ])
}
