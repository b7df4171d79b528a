//! Block YAML in LLVM's layout, written straight from MessagePack.

use super::scalar;
use crate::msgpack::{Reader, Token, text};
use crate::{Error, Key, json};

/// LLVM starts a value this many columns after the start of its key.
const VALUE_COLUMN: usize = 17;

/// YAML allows 1,024 characters in a key that has no `?` before it.
const LONGEST_SIMPLE_KEY: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quoting {
    /// As LLVM quotes, for text that goes into a binary.
    Llvm,
    /// Also `n`, `on` and the like, which YAML 1.1 readers take for booleans.
    Portable,
}

/// Appends a whole document, with its markers.
pub(crate) fn write(out: &mut Vec<u8>, msgpack: &[u8], quoting: Quoting) -> Result<(), Error> {
    out.extend_from_slice(b"---\n");
    Emitter::new(out, msgpack, quoting).value(0, 0)?;
    out.extend_from_slice(b"\n...\n");
    Ok(())
}

pub(super) struct Emitter<'a> {
    out: &'a mut Vec<u8>,
    reader: Reader<'a>,
    quoting: Quoting,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(out: &'a mut Vec<u8>, msgpack: &'a [u8], quoting: Quoting) -> Self {
        Self { out, reader: Reader::new(msgpack), quoting }
    }

    /// Writes the next value, with the output already at `column`. No line break follows.
    fn value(&mut self, column: usize, depth: usize) -> Result<(), Error> {
        if self.next_is_block()? { self.block(column, depth) } else { self.flow(depth) }
    }

    /// Writes the next value, a collection, with one child to a line.
    pub(super) fn block(&mut self, column: usize, depth: usize) -> Result<(), Error> {
        let depth = self.reader.descend(depth)?;
        let (length, is_map) = match self.reader.token()? {
            Token::Map(length) => (length, true),
            Token::Array(length) => (length, false),
            _ => (0, false),
        };
        for index in 0..length {
            if index > 0 {
                self.new_line(column);
            }
            if is_map {
                self.entry(column, depth)?;
            } else {
                self.out.extend_from_slice(b"- ");
                self.value(column + 2, depth)?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, column: usize, depth: usize) -> Result<(), Error> {
        let (start, key) = (self.out.len(), self.reader);
        self.flow(depth)?;
        if self.out.len() - start > LONGEST_SIMPLE_KEY {
            self.out.splice(start..start, *b"? ");
            self.new_line(column);
        }
        self.out.push(b':');
        if self.next_is_block()? {
            self.new_line(column + 2);
            self.block(column + 2, depth)
        } else {
            self.pad((start + VALUE_COLUMN).saturating_sub(self.out.len()).max(1));
            self.tag_if_mistaken(key);
            self.flow(depth)
        }
    }

    /// Under a key that holds text, a plain `12` or `true` is read as text. A tag keeps the type of the next value.
    #[inline(always)]
    fn tag_if_mistaken(&mut self, mut key: Reader<'a>) {
        let tag: &[u8] = match { self.reader }.token() {
            Ok(Token::Unsigned(_) | Token::Signed(_)) => b"!!int ",
            Ok(Token::Bool(_)) => b"!!bool ",
            Ok(Token::Float(_)) => b"!!float ",
            Ok(Token::Nil) => b"!!null ",
            _ => return,
        };
        if matches!(key.token(), Ok(Token::Text(name)) if Key::holds_text(name)) {
            self.out.extend_from_slice(tag);
        }
    }

    /// Scalars, empty collections and short lists of numbers stay on their line.
    #[inline(always)]
    fn next_is_block(&self) -> Result<bool, Error> {
        let mut ahead = self.reader;
        Ok(match ahead.token()? {
            Token::Map(length) => length > 0,
            Token::Array(length) => {
                length > 8 || !(0..length).all(|_| matches!(ahead.token(), Ok(Token::Unsigned(_) | Token::Signed(_))))
            }
            _ => false,
        })
    }

    /// Writes the next value on one line.
    pub(super) fn flow(&mut self, depth: usize) -> Result<(), Error> {
        match self.reader.token()? {
            Token::Text(bytes) => self.text(bytes),
            Token::Array(length) => self.flow_collection(b"[]", length.into(), depth)?,
            Token::Map(length) => self.flow_collection(b"{}", 2 * u64::from(length), depth)?,
            Token::Float(number) if number.is_nan() => self.out.extend_from_slice(b".nan"),
            Token::Float(f64::INFINITY) => self.out.extend_from_slice(b".inf"),
            Token::Float(f64::NEG_INFINITY) => self.out.extend_from_slice(b"-.inf"),
            token => {
                match token {
                    Token::Bytes(_) => self.out.extend_from_slice(b"!bin "),
                    Token::Ext(..) => self.out.extend_from_slice(b"!ext "),
                    _ => {}
                }
                json::write_scalar(self.out, token);
            }
        }
        Ok(())
    }

    fn flow_collection(&mut self, brackets: &[u8; 2], children: u64, depth: usize) -> Result<(), Error> {
        let depth = self.reader.descend(depth)?;
        self.out.push(brackets[0]);
        let mut previous = self.reader;
        for index in 0..children {
            let is_value = brackets == b"{}" && index % 2 == 1;
            self.out.extend_from_slice(match index {
                0 => b" ",
                _ if is_value => b": ",
                _ => b", ",
            });
            if is_value {
                self.tag_if_mistaken(previous);
            }
            previous = self.reader;
            let start = self.out.len();
            match { self.reader }.token()? {
                // A comma is plain text on its own line, but here it would end the value.
                Token::Text(bytes) if bytes.contains(&b',') => json::write_scalar(self.out, self.reader.token()?),
                _ => self.flow(depth)?,
            }
            if brackets == b"{}" && !is_value && self.out.len() - start > LONGEST_SIMPLE_KEY {
                self.out.splice(start..start, *b"? ");
            }
        }
        self.pad(usize::from(children > 0));
        self.out.push(brackets[1]);
        Ok(())
    }

    #[inline(always)]
    fn text(&mut self, bytes: &[u8]) {
        if self.is_plain(bytes) {
            return self.out.extend_from_slice(bytes);
        }
        let text = text(bytes);
        // LLVM leaves a tab as it is, and printf formats often hold one.
        let keeps = |character| character == '\t' && self.quoting == Quoting::Llvm;
        if text.chars().any(|character| !character.is_ascii() || json::needs_escape(character) && !keeps(character)) {
            json::write_text(self.out, &text);
        } else {
            self.out.extend(format!("'{}'", text.replace('\'', "''")).bytes());
        }
    }

    #[inline(always)]
    fn is_plain(&self, bytes: &[u8]) -> bool {
        static HARMLESS: [bool; 256] = {
            let (mut table, mut byte) = ([false; 256], 0u8);
            while byte < 128 {
                table[byte as usize] =
                    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'^' | b'.' | b',' | b' ');
                byte += 1;
            }
            table
        };
        if matches!(bytes, [] | [b' ' | b'-' | b',', ..] | [b'.', b'.', ..] | [.., b' '])
            || !bytes.iter().fold(true, |harmless, &byte| harmless & HARMLESS[usize::from(byte)])
        {
            return false;
        }
        // Every word with a meaning is short, and most text is longer.
        let is_numeric = scalar::starts_like_a_number(bytes);
        if !is_numeric && (bytes.len() > 5 || matches!(bytes, b".name" | b".size")) {
            return true;
        }
        let is_old_boolean =
            || ["y", "n", "yes", "no", "on", "off"].iter().any(|word| bytes.eq_ignore_ascii_case(word.as_bytes()));
        scalar::resolve(&text(bytes)).is_none() && (self.quoting == Quoting::Llvm || !(is_numeric || is_old_boolean()))
    }

    #[inline(always)]
    fn new_line(&mut self, column: usize) {
        self.out.push(b'\n');
        self.pad(column);
    }

    #[inline(always)]
    fn pad(&mut self, spaces: usize) {
        self.out.resize(self.out.len() + spaces, b' ');
    }
}
