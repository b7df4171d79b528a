//! JSON, written straight from MessagePack.

use std::io::Write;

use crate::msgpack::{Reader, Token, text};
use crate::{Error, Value};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Layout {
    OneLine,
    Indented,
}

pub(crate) fn write(out: &mut Vec<u8>, msgpack: &[u8], layout: Layout) -> Result<(), Error> {
    write_value(out, &mut Reader::new(msgpack), layout, 0)
}

/// How a map key is spelt in JSON, where every key is text.
pub(crate) fn key(key: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    // A key too deep to write matches no other, which is right.
    let _ = write_key(&mut out, &mut Reader::new(&key.to_msgpack()));
    out
}

fn write_value(out: &mut Vec<u8>, reader: &mut Reader<'_>, layout: Layout, depth: usize) -> Result<(), Error> {
    let (length, is_map) = match reader.token()? {
        Token::Array(length) => (length, false),
        Token::Map(length) => (length, true),
        scalar => {
            write_scalar(out, scalar);
            return Ok(());
        }
    };
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        if layout == Layout::Indented && length > 0 {
            out.push(b'\n');
            out.resize(out.len() + 2 * depth, b' ');
        }
    };
    let inner = reader.descend(depth)?;
    out.push(if is_map { b'{' } else { b'[' });
    for index in 0..length {
        if index > 0 {
            out.push(b',');
        }
        new_line(out, inner);
        if is_map {
            write_key(out, reader)?;
            out.extend_from_slice(if layout == Layout::Indented { b": " } else { b":" });
        }
        write_value(out, reader, layout, inner)?;
    }
    new_line(out, depth);
    out.push(if is_map { b'}' } else { b']' });
    Ok(())
}

fn write_key(out: &mut Vec<u8>, reader: &mut Reader<'_>) -> Result<(), Error> {
    let (mut whole, mut ahead) = (*reader, *reader);
    let token = ahead.token()?;
    reader.skip()?;
    match token {
        Token::Text(_) | Token::Bytes(_) | Token::Ext(..) => write_scalar(out, token),
        // As text inside text, collections would double in length with each level of nesting. They are encoded
        // afresh, so that `key` spells them alike.
        Token::Array(_) | Token::Map(_) => write_hex(out, &[], &with_plain_nans(whole.value(0)?).to_msgpack()),
        _ => {
            out.push(b'"');
            write_scalar(out, token);
            out.push(b'"');
        }
    }
    Ok(())
}

/// YAML drops the sign and payload of a NaN, so they must not tell keys apart.
fn with_plain_nans(value: Value) -> Value {
    match value {
        Value::Float(number) if number.is_nan() => Value::Float(f64::NAN),
        Value::Array(items) => items.into_iter().map(with_plain_nans).collect(),
        Value::Map(entries) => {
            Value::map(entries.into_iter().map(|(key, value)| (with_plain_nans(key), with_plain_nans(value))))
        }
        other => other,
    }
}

pub(crate) fn write_scalar(out: &mut Vec<u8>, token: Token<'_>) {
    match token {
        Token::Bool(flag) => out.extend_from_slice(if flag { b"true" } else { b"false" }),
        Token::Unsigned(number) => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
        Token::Signed(number) => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
        Token::Float(number) if number.is_finite() => out.extend(format!("{number:?}").bytes()),
        Token::Text(bytes) => write_text(out, &text(bytes)),
        Token::Bytes(bytes) => write_hex(out, &[], bytes),
        Token::Ext(kind, bytes) => write_hex(out, &[kind as u8], bytes),
        Token::Nil | Token::Float(_) | Token::Array(_) | Token::Map(_) => out.extend_from_slice(b"null"),
    }
}

fn write_hex(out: &mut Vec<u8>, prefix: &[u8], bytes: &[u8]) {
    out.push(b'"');
    for byte in prefix.iter().chain(bytes) {
        let _ = write!(out, "{byte:02x}");
    }
    out.push(b'"');
}

/// Whether a terminal or a YAML reader could take the character for something other than text.
pub(crate) fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// A quoted string that JSON and YAML read alike.
pub(crate) fn write_text(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    if text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~') & !matches!(byte, b'"' | b'\\')) {
        out.extend_from_slice(text.as_bytes());
    } else {
        for character in text.chars() {
            let _ = match character {
                '"' | '\\' => write!(out, "\\{character}"),
                '\n' => write!(out, "\\n"),
                _ if needs_escape(character) => write!(out, "\\u{:04x}", u32::from(character)),
                _ => write!(out, "{character}"),
            };
        }
    }
    out.push(b'"');
}
