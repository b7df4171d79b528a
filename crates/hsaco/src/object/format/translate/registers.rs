//! Registers that stand in a document as a map from their numbers to their values.

use byteorder::{ByteOrder, LE};
use hsaco_descriptor::Field;
use hsaco_note::Value;

use super::{Bits, Place};
use crate::object::draft::Setting;
use crate::support::error::{Result, error};

/// The values of the descriptor fields that a map holds.
pub(crate) fn read_fields(map: &Value, held: &[(&'static Field, Bits)]) -> Vec<(&'static Field, i128)> {
    held.iter().filter_map(|(field, bits)| Some((*field, bits.get(map)?.into()))).collect()
}

/// Sets the descriptor fields that an edit names, among those that a map holds.
pub(crate) fn set_fields(map: &mut Value, held: &[(&Field, Bits)], named: Vec<(Setting, i128)>) -> Result<()> {
    named.into_iter().try_for_each(|(key, value)| {
        match held.iter().find(|(field, _)| Setting::Field(field.id()) == key) {
            Some((_, bits)) => bits.write(map, &Value::Int(value)).map_err(|error| error.at(key)),
            None => {
                Err(error!(Unsupported, "{key} is not among the registers of this kernel, which has no descriptor"))
            }
        }
    })
}

/// The numbers of the registers in a map, and their values. Both must be words.
pub(crate) fn register_pairs(registers: &Value) -> Result<Vec<[u32; 2]>> {
    let word = |value: &Value| u32::try_from(value.as_u64()?).ok();
    let pair = |(key, value): &(Value, Value)| {
        let wrong = || error!(Invalid, "a register and its value must be numbers of 32 bits, not {key} and {value}");
        word(key).zip(word(value)).map(<[u32; 2]>::from).ok_or_else(wrong)
    };
    registers.entries().iter().map(pair).collect()
}

/// The little-endian words that some bytes hold whole.
pub(crate) fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks_exact(4).map(LE::read_u32).collect()
}

/// Pairs of words as a map.
pub(crate) fn register_map(bytes: &[u8]) -> Value {
    Value::map(words(bytes).as_chunks().0.iter().map(|&[key, value]| (key, value.into())))
}
