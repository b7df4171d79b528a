//! Keys and notes that a reader must pass over. Many look like those that it wants.

use hsaco::note::{Note, Value};

use crate::rng::Rng;

const ROOT_KEYS: [&str; 4] = ["vendor.info", "amdhsa.kernels_extra", "amdhsa.version_note", "x"];
const KERNEL_KEYS: [&str; 6] = [".vendor", ".vgpr_count_hint", ".sgpr", ".name_hint", ".args_info", ".symbol_id"];
const ARGUMENT_KEYS: [&str; 4] = [".vendor", ".size_hint", ".offset_of", ".value"];

pub(crate) fn add_to_root(rng: &mut Rng, root: &mut Value) {
    add(rng, root, ROOT_KEYS);
}

/// Adds keys to a kernel's map, and to those of some of its arguments.
pub(crate) fn add_to_kernel(rng: &mut Rng, kernel: &mut Value) {
    add(rng, kernel, KERNEL_KEYS);
    for argument in kernel.get_mut(".args").and_then(Value::as_array_mut).into_iter().flatten() {
        if rng.one_in(6) {
            add(rng, argument, ARGUMENT_KEYS);
        }
    }
}

fn add<const N: usize>(rng: &mut Rng, map: &mut Value, names: [&str; N]) {
    for _ in 0..rng.within(1..=2) {
        let name = rng.pick(names);
        if map.get(name).is_none()
            && let Some(entries) = map.as_map_mut()
        {
            let position = rng.up_to(entries.len() as u64) as usize;
            entries.insert(position, (name.into(), value(rng, 2)));
        }
    }
}

/// Of any type but bin and ext, which comgr refuses.
fn value(rng: &mut Rng, depth: u32) -> Value {
    match rng.within(0..=if depth == 0 { 5 } else { 8 }) {
        0 => Value::Nil,
        1 => rng.flag().into(),
        2 => Value::Int(rng.pick([7, 200, 70_000, 1 << 40, u64::MAX.into()])),
        3 => Value::Int(rng.pick([-1, -100, -40_000, i64::MIN.into()])),
        4 => Value::Float(rng.pick([0.5, -1234.25])),
        5 => rng.pick(["", "B0", ".vgpr_count", "a text that is too long for the shortest form"]).into(),
        6 => (0..rng.pick([0, 1, 3, 17])).map(|_| value(rng, 0)).collect(),
        7 => Value::Array(vec![value(rng, depth - 1)]),
        _ => Value::map([(".name", "decoy".into()), (".size", 3u32.into()), (".vgpr_count", value(rng, depth - 1))]),
    }
}

/// A record whose owner and type, taken together, mean nothing to comgr and the loader.
pub(super) fn note(rng: &mut Rng) -> Vec<u8> {
    const METADATA: u32 = 32;
    let (owner, note_type) = match rng.within(0..=3) {
        0 => ("AMDGPU", rng.pick([0x1234, 0x100 + METADATA, 0x1_0000 + METADATA])),
        1 => rng.pick([("x", 0x1234), ("Tool", 10), ("", 0x1234), ("a vendor of tools", 1)]),
        _ => (rng.pick(["vendor", "AMDGPUX", "AMDGPV", "AMDGP", "AMD", "amdgpu", ""]), METADATA),
    };
    let size = rng.within(0..=21);
    let mut record = Note::record(owner, note_type, &rng.bytes(size));
    if owner.is_empty() {
        // ELF gives a note without an owner a name of size 0.
        record.drain(12..record.len() - size.next_multiple_of(4) as usize);
        record[..4].fill(0);
    }
    record
}
