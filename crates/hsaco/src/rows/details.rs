//! A kernel in full.

use hsaco_descriptor::EntryRegister;
use hsaco_note::{Fields, Printf, Value};

use super::{Row, row};
use crate::error::{Result, error};
use crate::{Kernel, Object};

impl Kernel<'_> {
    /// The names in [`details`](Self::details).
    #[doc(hidden)]
    pub fn detail_names() -> impl Iterator<Item = &'static str> {
        Kernel::new("".into(), None).details().into_iter().map(|(name, _)| name)
    }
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
        row! {
            args: args.map(without_dots),
            descriptor: groups,
            entry_registers: self.descriptor().map(|_| self.entry_registers().into_iter().map(register).collect::<Value>()),
            printf: self.printf().map(call).collect::<Value>(),
            metadata: metadata.map(without_dots),
        }
    }
}

impl Object<'_> {
    /// The assembler's block for the descriptor of each selected kernel.
    pub fn descriptors_as_assembly(&self) -> Result<String> {
        let code = self.code()?;
        let block = |kernel: &Kernel| {
            let ((descriptor, target), version) = (kernel.descriptor().zip(code.target()).zip(code.version()))
                .ok_or_else(|| error!(Unsupported, "{} has no descriptor to write as assembly", kernel.name()))?;
            Ok(descriptor.to_assembly(kernel.name(), target, version))
        };
        self.kernels()?.iter().map(block).collect()
    }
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
