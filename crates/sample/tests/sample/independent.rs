//! A reader of code objects from v3 on that shares no code with ours: goblin and rmpv.

use goblin::elf::{Elf, Sym, header, section_header};
use hsaco::note::Value;

/// What it finds of a kernel.
#[derive(Debug, PartialEq)]
pub(crate) struct Kernel {
    /// Its map, with the keys sorted and without their dots.
    pub(crate) map: Value,
    pub(crate) descriptor: Vec<u8>,
    pub(crate) code: Vec<u8>,
    /// In a linked object, where the descriptor leads.
    pub(crate) address: u64,
}

/// With the keys of each map sorted, and without their dots.
pub(crate) fn normal(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(normal).collect(),
        Value::Map(entries) => {
            let name = |key: &Value| key.as_str().unwrap().trim_start_matches('.').to_owned();
            let mut entries: Vec<_> = entries.iter().map(|(key, value)| (name(key), normal(value))).collect();
            entries.sort_by(|one, other| one.0.cmp(&other.0));
            Value::map(entries)
        }
        other => other.clone(),
    }
}

fn convert(value: &rmpv::Value) -> Value {
    match value {
        rmpv::Value::Nil => Value::Nil,
        rmpv::Value::Boolean(flag) => Value::Bool(*flag),
        rmpv::Value::Integer(it) => Value::Int(it.as_u64().map_or_else(|| it.as_i64().unwrap().into(), i128::from)),
        rmpv::Value::F64(number) => Value::Float(*number),
        rmpv::Value::String(text) => text.as_str().unwrap().into(),
        rmpv::Value::Array(items) => items.iter().map(convert).collect(),
        rmpv::Value::Map(entries) => Value::map(entries.iter().map(|(key, value)| (convert(key), convert(value)))),
        other => panic!("comgr refuses {other:?}"),
    }
}

fn documents(elf: &Elf, object: &[u8]) -> Vec<Value> {
    let notes = elf.iter_note_headers(object).or_else(|| elf.iter_note_sections(object, None)).unwrap();
    let notes = notes.map(Result::unwrap).filter(|note| note.name == "AMDGPU" && note.n_type == 32);
    notes.map(|mut note| normal(&convert(&rmpv::decode::read_value(&mut note.desc).unwrap()))).collect()
}

pub(crate) fn kernels(object: &[u8]) -> Vec<Kernel> {
    let elf = Elf::parse(object).unwrap();
    let symbols: std::collections::HashMap<_, _> = elf.syms.iter().map(|it| (&elf.strtab[it.st_name], it)).collect();
    let bytes_of = |symbol: &Sym| {
        let section = &elf.section_headers[symbol.st_shndx];
        assert_eq!(section.sh_type, section_header::SHT_PROGBITS);
        object[(section.sh_offset + symbol.st_value - section.sh_addr) as usize..][..symbol.st_size as usize].to_vec()
    };
    let kernel = |map: &Value| {
        let symbol = |key| symbols[map.get(key).unwrap().as_str().unwrap()];
        let function = symbol("name");
        let descriptor = bytes_of(&symbol("symbol"));
        if elf.header.e_type == header::ET_DYN {
            let distance = i64::from_le_bytes(descriptor[16..24].try_into().unwrap());
            assert_eq!(symbol("symbol").st_value.wrapping_add_signed(distance), function.st_value);
        }
        Kernel { map: map.clone(), descriptor, code: bytes_of(&function), address: function.st_value }
    };
    documents(&elf, object).iter().flat_map(|root| root.get("amdhsa.kernels").unwrap().items()).map(kernel).collect()
}

/// Whether `new` has all that `old` has. Its maps may have more keys.
pub(crate) fn includes(new: &Value, old: &Value) -> bool {
    match old {
        Value::Map(entries) => {
            entries.iter().all(|(key, old)| new.get(key.as_str().unwrap()).is_some_and(|new| includes(new, old)))
        }
        Value::Array(items) => {
            new.items().len() == items.len() && new.items().iter().zip(items).all(|(new, old)| includes(new, old))
        }
        _ => new == old,
    }
}
