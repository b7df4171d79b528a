use std::io;

use byteorder::{BE, WriteBytesExt};
use rmp::{Marker, encode};

use super::{Reader, Token};
use crate::compare::{have_same_keys, pair_entries, pair_items};
use crate::{Error, Value};

/// Appends the shortest encoding of a value.
pub(crate) fn write(out: &mut Vec<u8>, value: &Value) {
    write_head(out, value, None);
    value.items().iter().for_each(|item| write(out, item));
    for (key, value) in value.entries() {
        write(out, key);
        write(out, value);
    }
}

/// Appends `new` in place of `old`, which the reader is about to read: what is equal is copied, and what is not keeps
/// its width if it fits.
pub(crate) fn rewrite(out: &mut Vec<u8>, reader: &mut Reader<'_>, old: &Value, new: &Value) -> Result<(), Error> {
    if old == new {
        return copy(out, reader);
    }
    let marker = reader.rest().first().copied().map(Marker::from_u8);
    write_head(out, new, marker);
    // Mostly only values change, and then each child is simply the next.
    match (old, new) {
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            reader.token()?;
            return old.iter().zip(new).try_for_each(|(old, new)| rewrite(out, reader, old, new));
        }
        (Value::Map(old), Value::Map(new)) if have_same_keys(old, new) => {
            reader.token()?;
            return old.iter().zip(new).try_for_each(|((_, old), (_, new))| {
                copy(out, reader)?;
                rewrite(out, reader, old, new)
            });
        }
        _ => {}
    }
    let mut children = Vec::new();
    let count = match reader.token()? {
        Token::Array(length) => length as usize,
        Token::Map(length) => 2 * length as usize,
        _ => 0,
    };
    for _ in 0..count {
        children.push(*reader);
        reader.skip()?;
    }
    for (item, pair) in new.items().iter().zip(pair_items(old.items(), new.items(), Value::eq)) {
        match pair {
            Some(index) => rewrite(out, &mut children[index], &old.items()[index], item)?,
            None => write(out, item),
        }
    }
    for ((key, value), pair) in new.entries().iter().zip(pair_entries(old.entries(), new.entries())) {
        if let Some(index) = pair {
            copy(out, &mut children[2 * index])?;
            rewrite(out, &mut children[2 * index + 1], &old.entries()[index].1, value)?;
        } else {
            write(out, key);
            write(out, value);
        }
    }
    Ok(())
}

fn copy(out: &mut Vec<u8>, reader: &mut Reader<'_>) -> Result<(), Error> {
    let start = reader.position();
    reader.skip().map(|()| out.extend_from_slice(reader.since(start)))
}

/// Appends a scalar, or the head of a collection, with the `former` marker if that can hold it.
fn write_head(out: &mut Vec<u8>, value: &Value, former: Option<Marker>) {
    let mut write = || -> io::Result<()> {
        match value {
            Value::Nil => encode::write_nil(out)?,
            Value::Bool(flag) => encode::write_bool(out, *flag)?,
            Value::Int(number) => write_integer(out, *number, former)?,
            &Value::Float(number) if former == Some(Marker::F32) && f64::from(number as f32) == number => {
                encode::write_f32(out, number as f32)?
            }
            Value::Float(number) => encode::write_f64(out, *number)?,
            _ if let Some((marker, length, width)) = kept_length(value, former) => {
                out.push(marker.to_u8());
                out.write_uint::<BE>(length, width)?;
                if let Value::Ext(kind, _) = value {
                    out.write_i8(*kind)?;
                }
            }
            Value::Text(text) => _ = encode::write_str_len(out, text.len() as u32)?,
            Value::Bytes(bytes) => _ = encode::write_bin_len(out, bytes.len() as u32)?,
            Value::Ext(kind, bytes) => _ = encode::write_ext_meta(out, bytes.len() as u32, *kind)?,
            Value::Array(items) => _ = encode::write_array_len(out, items.len() as u32)?,
            Value::Map(entries) => _ = encode::write_map_len(out, entries.len() as u32)?,
        }
        Ok(())
    };
    write().expect("a vector takes any bytes");
    match value {
        Value::Text(text) => out.extend_from_slice(text.as_bytes()),
        Value::Bytes(bytes) | Value::Ext(_, bytes) => out.extend_from_slice(bytes),
        _ => {}
    }
}

/// A signed integer that outgrows its width stays signed, as long as any signed form holds it.
fn write_integer(out: &mut Vec<u8>, number: i128, former: Option<Marker>) -> Result<(), encode::ValueWriteError> {
    use Marker::*;
    let number = number.clamp(i64::MIN.into(), u64::MAX.into());
    match former {
        Some(U8) if let Ok(number) = number.try_into() => encode::write_u8(out, number),
        Some(U16) if let Ok(number) = number.try_into() => encode::write_u16(out, number),
        Some(U32) if let Ok(number) = number.try_into() => encode::write_u32(out, number),
        Some(U64) if let Ok(number) = number.try_into() => encode::write_u64(out, number),
        Some(I8) if let Ok(number) = number.try_into() => encode::write_i8(out, number),
        Some(I8 | I16) if let Ok(number) = number.try_into() => encode::write_i16(out, number),
        Some(I8 | I16 | I32) if let Ok(number) = number.try_into() => encode::write_i32(out, number),
        Some(I8 | I16 | I32 | I64) if let Ok(number) = number.try_into() => encode::write_i64(out, number),
        _ if number < 0 => encode::write_sint(out, number as i64).map(drop),
        _ => encode::write_uint(out, number as u64).map(drop),
    }
}

/// The `former` marker, the value's length, and the bytes that the marker has for it, if those are enough.
/// `rmp` writes only the shortest form of a length.
fn kept_length(value: &Value, former: Option<Marker>) -> Option<(Marker, u64, usize)> {
    use Marker::*;
    let marker = former?;
    let length = match (value, marker) {
        (Value::Text(text), Str8 | Str16 | Str32) => text.len(),
        (Value::Bytes(bytes), Bin8 | Bin16 | Bin32) | (Value::Ext(_, bytes), Ext8 | Ext16 | Ext32) => bytes.len(),
        (Value::Array(items), Array16 | Array32) => items.len(),
        (Value::Map(entries), Map16 | Map32) => entries.len(),
        _ => return None,
    } as u64;
    let width = match marker {
        Str8 | Bin8 | Ext8 => 1,
        Str16 | Bin16 | Ext16 | Array16 | Map16 => 2,
        _ => 4,
    };
    (length >> (8 * width) == 0).then_some((marker, length, width))
}
