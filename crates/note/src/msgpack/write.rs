use super::{Reader, Token};
use crate::compare::{pair_entries, pair_items};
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
        let start = reader.position();
        reader.skip()?;
        out.extend_from_slice(reader.since(start));
        return Ok(());
    }
    let marker = reader.rest().first().copied();
    write_head(out, new, marker);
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
            rewrite(out, &mut children[2 * index], key, key)?;
            rewrite(out, &mut children[2 * index + 1], &old.entries()[index].1, value)?;
        } else {
            write(out, key);
            write(out, value);
        }
    }
    Ok(())
}

/// The ways to write a number or a length, shortest first: a marker, and the bytes that follow it.
type Forms = &'static [(u8, usize)];
const UNSIGNED: Forms = &[(0xcc, 1), (0xcd, 2), (0xce, 4), (0xcf, 8)];
const SIGNED: Forms = &[(0xd0, 1), (0xd1, 2), (0xd2, 4), (0xd3, 8)];
const TEXT: Forms = &[(0xd9, 1), (0xda, 2), (0xdb, 4)];
const BYTES: Forms = &[(0xc4, 1), (0xc5, 2), (0xc6, 4)];
const EXT: Forms = &[(0xc7, 1), (0xc8, 2), (0xc9, 4)];
const ARRAY: Forms = &[(0xdc, 2), (0xdd, 4)];
const MAP: Forms = &[(0xde, 2), (0xdf, 4)];

/// Appends a scalar, or the head of a collection, with the `former` marker if that can hold it.
fn write_head(out: &mut Vec<u8>, value: &Value, former: Option<u8>) {
    let mut length = |forms, length: usize, fixed: Option<u8>| write_number(out, forms, length as i128, fixed, former);
    let fixed = |marker: u8, length: usize, limit: usize| (length < limit).then_some(marker | length as u8);
    match value {
        Value::Nil => out.push(0xc0),
        Value::Bool(flag) => out.push(0xc2 | u8::from(*flag)),
        Value::Int(number) => {
            let number = (*number).clamp(i64::MIN.into(), u64::MAX.into());
            let was_signed = matches!(former, Some(0xd0..=0xd3)) && number <= i64::MAX.into();
            let forms = if number < 0 || was_signed { SIGNED } else { UNSIGNED };
            write_number(out, forms, number, (-32..128).contains(&number).then_some(number as u8), former);
        }
        Value::Float(number) if former == Some(0xca) && f64::from(*number as f32) == *number => {
            out.push(0xca);
            out.extend((*number as f32).to_be_bytes());
        }
        Value::Float(number) => {
            out.push(0xcb);
            out.extend(number.to_be_bytes());
        }
        Value::Text(text) => {
            length(TEXT, text.len(), fixed(0xa0, text.len(), 32));
            out.extend_from_slice(text.as_bytes());
        }
        Value::Bytes(bytes) => {
            length(BYTES, bytes.len(), None);
            out.extend_from_slice(bytes);
        }
        Value::Ext(kind, bytes) => {
            let fixed = matches!(bytes.len(), 1 | 2 | 4 | 8 | 16).then(|| 0xd4 + bytes.len().ilog2() as u8);
            length(EXT, bytes.len(), fixed);
            out.push(*kind as u8);
            out.extend_from_slice(bytes);
        }
        Value::Array(items) => length(ARRAY, items.len(), fixed(0x90, items.len(), 16)),
        Value::Map(entries) => length(MAP, entries.len(), fixed(0x80, entries.len(), 16)),
    }
}

/// `fixed` is the one-byte form, where the number is small enough to have one.
fn write_number(out: &mut Vec<u8>, forms: Forms, number: i128, fixed: Option<u8>, former: Option<u8>) {
    let fits = |&&(_, width): &&(u8, usize)| matches!(number >> (8 * width - usize::from(forms == SIGNED)), 0 | -1);
    let kept = forms.iter().filter(fits).find(|form| Some(form.0) == former);
    if let (None, Some(byte)) = (kept, fixed) {
        return out.push(byte);
    }
    let &(marker, width) = kept.or_else(|| forms.iter().find(fits)).unwrap_or(&forms[forms.len() - 1]);
    out.push(marker);
    out.extend_from_slice(&number.to_be_bytes()[16 - width..]);
}
