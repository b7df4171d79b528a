//! A kernel in full.

use std::io::Write;

use hsaco_descriptor::EntryRegister;
use hsaco_note::{Fields, Node, Printf, Value};

use super::Row;
use crate::support::error::{Result, error};
use crate::{Kernel, Object, schema};

schema! {
    /// What follows the fields of `kernels`.
    pub const DETAILS = Details, "show";
    fn details_row(kernel: &Kernel, args: Option<Value>, groups: Value, metadata: Option<Value>) {
        /// A list of the arguments, each with its [keys](keys.md#argument) without the dot
        args: Any or null = args.map(without_dots);
        /// The [fields](descriptor.md) by group: `{"kd": {…}, "rsrc1": {…}, …}`
        descriptor: Any or null = groups;
        /// A list such as `[{"name": "kernarg_segment_ptr", "register": "s[4:5]"}]`. Where values share a register,
        /// `bits` gives the first and the last
        entry_registers: List or null =
            kernel.descriptor().map(|_| kernel.entry_registers().into_iter().map(register).collect::<Value>());
        /// A list of the module's calls, each with `id`, `operand_sizes` and `format`
        printf: List = kernel.printf().map(call).collect::<Value>();
        /// Every other key of the kernel, without the dot
        metadata: Any or null = metadata.map(without_dots);
    }
}

impl Kernel<'_> {
    /// What `hsaco show` adds to a kernel's row: `args`, `descriptor`, `entry_registers`, `printf` and `metadata`.
    pub fn details(&self) -> Row {
        let mut metadata = self.metadata().and_then(|metadata| metadata.node().to_value().ok());
        let args = metadata.as_mut().map(|metadata| metadata.remove(".args").unwrap_or(Value::Array(Vec::new())));
        let mut groups = Value::Nil;
        for (field, value) in self.descriptor_fields() {
            match groups.get_mut(field.group().name()) {
                Some(group) => group.insert(field.name(), Value::Int(value)),
                None => groups.insert(field.group().name(), Value::map([(field.name(), Value::Int(value))])),
            }
        }
        details_row(self, args, groups, metadata)
    }

    /// Appends `,"name":value` for each of the [`details`](Self::details), as [`Cell::write_json`](super::Cell) would.
    pub fn write_details_json(&self, out: &mut Vec<u8>) {
        let start = out.len();
        if self.write_usual_details(out).is_none() {
            out.truncate(start);
            for (name, cell) in self.details() {
                append(out, [",\"", name, "\":"]);
                cell.write_json(out);
            }
        }
    }

    /// Straight from the file, without a tree. It gives up on whatever a compiler would not have written.
    fn write_usual_details(&self, out: &mut Vec<u8>) -> Option<()> {
        let (metadata, descriptor) = (self.metadata()?, self.descriptor()?);
        append(out, [",\"args\":"]);
        match self.stored_args().map(Node::new) {
            Some(args) if args.as_text_bytes().is_some() => return None,
            Some(args) => args.write_json_without_dots(out, None)?,
            None => append(out, ["[]"]),
        }

        let (mut group, mut digits) = (None, itoa::Buffer::new());
        for (field, value) in descriptor.fields() {
            match group.replace(field.group()) {
                None => append(out, [",\"descriptor\":{\"", field.group().name(), "\":{\""]),
                Some(last) if last != field.group() => append(out, ["},\"", field.group().name(), "\":{\""]),
                Some(_) => append(out, [",\""]),
            }
            append(out, [field.name(), "\":"]);
            match value {
                0..=9 => out.push(b'0' + value as u8),
                _ => append(out, [digits.format(value)]),
            }
        }
        group?;

        append(out, ["}},\"entry_registers\":["]);
        for (index, entry) in self.entry_registers().into_iter().enumerate() {
            append(out, [if index > 0 { "," } else { "" }]);
            // The name of an argument may need escapes.
            if entry.value.is_none() {
                write!(out, "{}", register(entry)).ok()?;
                continue;
            }
            append(out, ["{\"name\":\"", &entry.name, "\",\"register\":\""]);
            write!(out, "{}\"", entry.register).ok()?;
            entry.bits.iter().try_for_each(|bits| write!(out, ",\"bits\":[{},{}]", bits.start, bits.end - 1)).ok()?;
            out.push(b'}');
        }
        append(out, ["],\"printf\":["]);
        for (index, it) in self.printf().enumerate() {
            write!(out, "{}{}", if index > 0 { "," } else { "" }, call(it)).ok()?;
        }
        append(out, ["],\"metadata\":"]);
        metadata.node().write_json_without_dots(out, Some(".args"))
    }
}

pub(crate) fn descriptors_as_assembly(object: &Object) -> Result<String> {
    let code = object.code()?;
    let block = |kernel: &Kernel| {
        let ((descriptor, target), version) = (kernel.descriptor().zip(code.target()).zip(code.version()))
            .ok_or_else(|| error!(Unsupported, "{} has no descriptor to write as assembly", kernel.name()))?;
        Ok(descriptor.to_assembly(kernel.name(), target, version))
    };
    object.kernels()?.iter().map(block).collect()
}

#[inline(always)]
fn append<const N: usize>(out: &mut Vec<u8>, texts: [&str; N]) {
    texts.into_iter().for_each(|text| out.extend_from_slice(text.as_bytes()));
}

fn register(entry: EntryRegister) -> Value {
    let bits = entry.bits.map(|bits| ("bits", [bits.start, bits.end - 1].into_iter().collect()));
    Value::map(
        [("name", (*entry.name).into()), ("register", entry.register.to_string().into())].into_iter().chain(bits),
    )
}

fn call(call: Printf) -> Value {
    let sizes = call.operand_sizes.into_iter().collect();
    Value::map([("id", call.id.into()), ("operand_sizes", sizes), ("format", call.format.into())])
}

/// A value of the metadata as rows have it, where `.name` is `name`.
pub(crate) fn without_dots(value: Value) -> Value {
    let key = |key: Value| key.as_str().map(|key| key.trim_start_matches('.').into()).unwrap_or(key);
    match value {
        Value::Map(entries) => Value::map(entries.into_iter().map(|(name, value)| (key(name), without_dots(value)))),
        Value::Array(items) => items.into_iter().map(without_dots).collect(),
        other => other,
    }
}
