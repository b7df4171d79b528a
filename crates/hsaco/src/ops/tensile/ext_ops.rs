//! hipBLASLt's catalogue of its extension operations, such as softmax. No master leads to it.
//!
//! It is a map by processor, then by operation, then by data type. Each list in there has kernels with their code object.

use std::collections::{BTreeMap, BTreeSet};

use hsaco_note::{Node, Value};

use super::catalogue::{file_name, get, root};
use super::rewrite::Renaming;
use crate::support::error::{Result, ensure, error};

/// The key that names a kernel's code object.
const CODE_OBJECT: &str = "co_path";

pub(crate) struct ExtOps<'a>(Node<'a>);

impl<'a> ExtOps<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let root = root(bytes)?;
        root.entries().try_for_each(|(_, entry)| kernels_of(entry).map(drop))?;
        Ok(Self(root))
    }

    /// The processor's kernels, by the names of their code objects.
    pub(super) fn kernels(&self, processor: &str) -> Result<BTreeMap<String, BTreeSet<String>>> {
        get(self.0, processor).map_or_else(|| Ok(BTreeMap::new()), kernels_of)
    }

    /// A catalogue for the new processor alone.
    pub(crate) fn renamed(&self, renaming: &Renaming) -> Result<Vec<u8>> {
        Ok(encode(vec![self.new_entry(renaming)?]))
    }

    /// This catalogue with an entry for the new processor too.
    pub(crate) fn extended(&self, renaming: &Renaming) -> Result<Vec<u8>> {
        let new_entry = self.new_entry(renaming)?;
        let mut entries = self.0.to_value()?.entries().to_vec();
        entries.retain(|(processor, _)| *processor != new_entry.0);
        entries.push(new_entry);
        Ok(encode(entries))
    }

    fn new_entry(&self, renaming: &Renaming) -> Result<(Value, Value)> {
        let old = &renaming.old;
        let mut entry = get(self.0, old).ok_or_else(|| error!(Malformed, "it has no entry for {old}"))?.to_value()?;
        rename_code_objects(&mut entry, renaming);
        Ok((Value::Text(renaming.new.clone()), entry))
    }
}

fn kernels_of(entry: Node) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let mut kernels = BTreeMap::<_, BTreeSet<_>>::new();
    ensure!(entry.is_map(), Unsupported, "a GPU's entry is no map");
    for (_, operation) in entry.entries() {
        ensure!(operation.is_map(), Unsupported, "an operation is no map");
        for (_, list) in operation.entries() {
            ensure!(list.is_array(), Unsupported, "the kernels of an operation are no list");
            for kernel in list.items() {
                let name = get(kernel, "func_name").and_then(Node::as_str);
                let name = name.ok_or_else(|| error!(Unsupported, "a kernel has no name"))?;
                let file = get(kernel, CODE_OBJECT).ok_or_else(|| error!(Unsupported, "a kernel names no file"))?;
                kernels.entry(file_name(file)?.to_owned()).or_default().insert(name.into_owned());
            }
        }
    }
    Ok(kernels)
}

fn rename_code_objects(value: &mut Value, renaming: &Renaming) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| rename_code_objects(item, renaming)),
        Value::Map(entries) => {
            for entry in entries {
                match entry {
                    (Value::Text(key), Value::Text(file)) if key == CODE_OBJECT => *file = renaming.of_name(file),
                    (_, inner) => rename_code_objects(inner, renaming),
                }
            }
        }
        _ => {}
    }
}

fn encode(entries: Vec<(Value, Value)>) -> Vec<u8> {
    let mut bytes = Vec::new();
    Value::Map(entries).append_msgpack(&mut bytes);
    bytes
}
