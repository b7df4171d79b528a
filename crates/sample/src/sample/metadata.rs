//! The notes of a sample.

use hsaco::emit::{Module, Output};
use hsaco::note::{Note, Value};

use super::Error;
use super::producer::{Producer, Spelling};
use crate::preserve::{notes, unknown};
use crate::traits::{Trait, Traits};

/// What assembly libraries leave out.
const OPTIONAL_KEYS: [&str; 6] = [
    ".sgpr_spill_count",
    ".vgpr_spill_count",
    ".agpr_count",
    ".language",
    ".language_version",
    ".workgroup_processor_mode",
];

/// The contents of `.note`. Each kernel's map and symbol in `output` become what the notes say.
///
/// `places` has a number for each kernel that stays the same when others are dropped.
pub(super) fn notes(
    module: &Module,
    output: &mut Output,
    places: &[u64],
    producer: &Producer,
    traits: &mut Traits,
) -> Result<Vec<u8>, Error> {
    let mut root = output.metadata.clone();
    producer.respell(&mut root, &module.target);
    if module.version == 2 {
        for kernel in output.kernels.iter_mut().filter(|_| producer.spelling == Spelling::Early) {
            kernel.metadata.remove(".symbol");
        }
        let others = Note::all(&output.notes, 0).flatten().filter(|note| note.document().is_none());
        let mut records: Vec<_> = others.map(|note| note.bytes().to_vec()).collect();
        records.push(notes::yaml_record(root, traits).map_err(Error::of)?);
        return Ok(notes::join(records, traits));
    }

    for (kernel, &place) in output.kernels.iter_mut().zip(places) {
        if traits.take_at(Trait::RenamedDescriptors, place, 2).is_some() {
            kernel.symbol = format!("descriptor{place:x}.kd");
            kernel.metadata.insert(".symbol", kernel.symbol.as_str());
        }
        if traits.take_at(Trait::SparseMetadata, place, 2).is_some() {
            make_sparse(&mut kernel.metadata);
        }
        if let Some(mut rng) = traits.take_at(Trait::UnknownKeys, place, 2) {
            unknown::add_to_kernel(&mut rng, &mut kernel.metadata);
        }
    }
    root.insert("amdhsa.kernels", output.kernels.iter().map(|kernel| kernel.metadata.clone()).collect::<Value>());
    if module.version > 3 && traits.take_at(Trait::SparseMetadata, u64::MAX, 2).is_some() {
        root.insert("amdhsa.version", Value::from_iter([1u32, 0]));
        if producer.spelling == Spelling::Usual {
            root.remove("amdhsa.target");
        }
    }
    if let Some(mut rng) = traits.take(Trait::UnknownKeys) {
        unknown::add_to_root(&mut rng, &mut root);
    }
    let documents = notes::documents(root, traits);
    let records = notes::msgpack_records(documents, traits);
    Ok(notes::join(records, traits))
}

fn make_sparse(kernel: &mut Value) {
    for key in OPTIONAL_KEYS {
        kernel.remove(key);
    }
    for (key, default) in [(".uses_dynamic_stack", Value::Bool(false)), (".args", Value::Array(Vec::new()))] {
        if kernel.get(key) == Some(&default) {
            kernel.remove(key);
        }
    }
    for argument in kernel.get_mut(".args").and_then(Value::as_array_mut).into_iter().flatten() {
        if argument.get(".value_kind").and_then(Value::as_str) == Some("by_value") {
            argument.insert(".value_type", "struct");
        }
    }
}
