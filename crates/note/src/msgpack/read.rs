use std::borrow::Cow;

use crate::limits::MAX_NESTING;
use crate::{Error, Place, Value};

/// A scalar, or the head of a collection with its length.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Token<'a> {
    Nil,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Ext(i8, &'a [u8]),
    Array(u32),
    Map(u32),
}

pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    // `from_utf8` is many times faster than the lossy conversion.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub(crate) fn position(&self) -> usize {
        self.position
    }

    pub(crate) fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.position..).unwrap_or_default()
    }

    /// What has been read since the reader was at `start`.
    pub(crate) fn since(&self, start: usize) -> &'a [u8] {
        &self.bytes[start..self.position]
    }

    #[inline(always)]
    pub(crate) fn token(&mut self) -> Result<Token<'a>, Error> {
        let start = self.position;
        self.next().ok_or_else(|| fault(self.bytes, start))
    }

    #[inline(always)]
    fn next(&mut self) -> Option<Token<'a>> {
        let marker = *self.bytes.get(self.position)?;
        self.position += 1;
        Some(match marker {
            0xa0..=0xbf => Token::Text(self.take(usize::from(marker & 0x1f))?),
            0x00..=0x7f => Token::Unsigned(marker.into()),
            0x80..=0x8f => Token::Map((marker & 0xf).into()),
            0x90..=0x9f => Token::Array((marker & 0xf).into()),
            _ => {
                // A copy, so that the caller's reader can stay in registers.
                let mut reader = *self;
                let token = reader.after_long_marker(marker)?;
                self.position = reader.position;
                token
            }
        })
    }

    fn after_long_marker(&mut self, marker: u8) -> Option<Token<'a>> {
        Some(match marker {
            0xc0 => Token::Nil,
            0xc2 | 0xc3 => Token::Bool(marker == 0xc3),
            0xc4..=0xc6 => Token::Bytes(self.sized(1 << (marker - 0xc4))?),
            0xc7..=0xc9 => {
                let length = self.number(1 << (marker - 0xc7))?;
                Token::Ext(self.number(1)? as i8, self.take(length as usize)?)
            }
            0xca => Token::Float(f32::from_bits(self.number(4)? as u32).into()),
            0xcb => Token::Float(f64::from_bits(self.number(8)?)),
            0xcc..=0xcf => Token::Unsigned(self.number(1 << (marker - 0xcc))?),
            0xd0..=0xd3 => {
                let width = 1 << (marker - 0xd0);
                let spare = 64 - 8 * width;
                Token::Signed((self.number(width)? << spare) as i64 >> spare)
            }
            0xd4..=0xd8 => Token::Ext(self.number(1)? as i8, self.take(1 << (marker - 0xd4))?),
            0xd9..=0xdb => Token::Text(self.sized(1 << (marker - 0xd9))?),
            0xdc | 0xdd => Token::Array(self.number(2 << (marker - 0xdc))? as u32),
            0xde | 0xdf => Token::Map(self.number(2 << (marker - 0xde))? as u32),
            0xe0..=0xff => Token::Signed((marker as i8).into()),
            _ => return None,
        })
    }

    #[inline(always)]
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.position..)?.get(..length)?;
        self.position += length;
        Some(taken)
    }

    fn number(&mut self, width: usize) -> Option<u64> {
        Some(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn sized(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.number(width)?;
        self.take(length as usize)
    }

    /// Passes over one value. It counts instead of recursing, so nesting costs nothing.
    #[inline]
    pub(crate) fn skip(&mut self) -> Result<(), Error> {
        let mut reader = *self;
        let mut pending = 1u64;
        while pending > 0 {
            pending -= 1;
            match reader.token()? {
                Token::Array(length) => pending = pending.saturating_add(length.into()),
                Token::Map(length) => pending = pending.saturating_add(2 * u64::from(length)),
                _ => {}
            }
        }
        self.position = reader.position;
        Ok(())
    }

    /// The depth of the children of a collection at `depth`.
    pub(crate) fn descend(&self, depth: usize) -> Result<usize, Error> {
        if depth < MAX_NESTING { Ok(depth + 1) } else { Err(Error::too_deep(Place::Offset(self.position as u64))) }
    }

    pub(crate) fn value(&mut self, depth: usize) -> Result<Value, Error> {
        // Enough for a kernel's keys, and too little for a false length to do harm.
        let capacity = |length: u32| length.min(32) as usize;
        Ok(match self.token()? {
            Token::Nil => Value::Nil,
            Token::Bool(flag) => Value::Bool(flag),
            Token::Unsigned(number) => number.into(),
            Token::Signed(number) => number.into(),
            Token::Float(number) => Value::Float(number),
            Token::Text(bytes) => Value::Text(text(bytes).into_owned()),
            Token::Bytes(bytes) => Value::Bytes(bytes.to_vec()),
            Token::Ext(kind, bytes) => Value::Ext(kind, bytes.to_vec()),
            Token::Array(length) => {
                let (depth, mut items) = (self.descend(depth)?, Vec::with_capacity(capacity(length)));
                for _ in 0..length {
                    items.push(self.value(depth)?);
                }
                Value::Array(items)
            }
            Token::Map(length) => {
                let (depth, mut entries) = (self.descend(depth)?, Vec::with_capacity(capacity(length)));
                for _ in 0..length {
                    entries.push((self.value(depth)?, self.value(depth)?));
                }
                Value::Map(entries)
            }
        })
    }
}

#[cold]
fn fault(bytes: &[u8], start: usize) -> Error {
    let cause = match bytes.get(start) {
        None => "the MessagePack data ends where a value should start".into(),
        Some(0xc1) => "byte 0xc1 starts no MessagePack value".into(),
        Some(marker) => format!("the MessagePack value that starts with {marker:#04x} runs past the end of the data"),
    };
    Error::at(start, cause)
}
