//! JSON, written straight from MessagePack.

use std::io::Write;

use crate::msgpack::{Reader, Token, text};
use crate::{Error, Node, Value};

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

impl Node<'_> {
    /// Appends the value as JSON on one line, with `name` for each key `.name`, and without its first key `except`.
    ///
    /// It gives up half way at a key that is no text, and at a value that could not lie within another.
    #[doc(hidden)]
    pub fn write_json_without_dots(self, out: &mut Vec<u8>, except: Option<&str>) -> Option<()> {
        write_without_dots(out, &mut Reader::new(self.0), except.map(str::as_bytes), 1)
    }
}

fn write_without_dots(
    out: &mut Vec<u8>,
    reader: &mut Reader<'_>,
    mut except: Option<&[u8]>,
    depth: usize,
) -> Option<()> {
    let (length, is_map) = match reader.token().ok()? {
        Token::Array(length) => (length, false),
        Token::Map(length) => (length, true),
        scalar => {
            write_scalar(out, scalar);
            return Some(());
        }
    };
    let inner = reader.descend(depth).ok()?;
    out.push(if is_map { b'{' } else { b'[' });
    let start = out.len();
    for _ in 0..length {
        let key =
            if is_map { Some(Node(reader.rest()).as_text_bytes().filter(|_| reader.token().is_ok())?) } else { None };
        if except.take_if(|except| key == Some(*except)).is_some() {
            reader.skip().ok()?;
            continue;
        }
        if out.len() > start {
            out.push(b',');
        }
        if let Some(key) = key {
            write_stored_text(out, &key[key.iter().take_while(|&&byte| byte == b'.').count()..]);
            out.push(b':');
        }
        write_without_dots(out, reader, None, inner)?;
    }
    out.push(if is_map { b'}' } else { b']' });
    Some(())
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
        Token::Text(bytes) => write_stored_text(out, bytes),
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

/// Whether the bytes are ASCII that needs no escape. Without a branch, the test of a block is a few instructions.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    fn all<const N: usize>(block: &[u8; N]) -> bool {
        block.iter().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~') & (*byte != b'"') & (*byte != b'\\'))
    }
    fn in_blocks<const N: usize>(bytes: &[u8]) -> Option<bool> {
        Some(all::<N>(bytes.last_chunk()?) && bytes.as_chunks::<N>().0.iter().all(all))
    }
    in_blocks::<16>(bytes).or_else(|| in_blocks::<4>(bytes)).or_else(|| in_blocks::<1>(bytes)).unwrap_or(true)
}

/// A quoted string that JSON and YAML read alike.
pub(crate) fn write_text(out: &mut Vec<u8>, text: &str) {
    write_stored_text(out, text.as_bytes());
}

/// As [`write_text`], of bytes that need not be UTF-8.
fn write_stored_text(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    if is_plain(bytes) {
        out.extend_from_slice(bytes);
    } else {
        for character in text(bytes).chars() {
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
