use std::borrow::Cow;

use byteorder::{BE, ByteOrder};
use rmp::Marker;

use crate::limits::{MAX_NESTING, MAX_VALUES};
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
        Some(match Marker::from_u8(marker) {
            Marker::FixStr(length) => Token::Text(self.take(length.into())?),
            Marker::FixPos(number) => Token::Unsigned(number.into()),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::False => Token::Bool(false),
            Marker::U16 => Token::Unsigned(self.number(2)?),
            Marker::Str8 => Token::Text(self.sized(1)?),
            _ => {
                // A copy, so that the caller's reader can stay in registers.
                let mut reader = *self;
                let token = reader.after_rare_marker(marker)?;
                self.position = reader.position;
                token
            }
        })
    }

    fn after_rare_marker(&mut self, marker: u8) -> Option<Token<'a>> {
        use Marker::*;
        Some(match Marker::from_u8(marker) {
            Null => Token::Nil,
            True => Token::Bool(true),
            U8 => Token::Unsigned(self.number(1)?),
            U32 => Token::Unsigned(self.number(4)?),
            U64 => Token::Unsigned(self.number(8)?),
            FixNeg(number) => Token::Signed(number.into()),
            I8 => self.signed(1)?,
            I16 => self.signed(2)?,
            I32 => self.signed(4)?,
            I64 => self.signed(8)?,
            F32 => Token::Float(BE::read_f32(self.take(4)?).into()),
            F64 => Token::Float(BE::read_f64(self.take(8)?)),
            Str16 => Token::Text(self.sized(2)?),
            Str32 => Token::Text(self.sized(4)?),
            Bin8 => Token::Bytes(self.sized(1)?),
            Bin16 => Token::Bytes(self.sized(2)?),
            Bin32 => Token::Bytes(self.sized(4)?),
            Array16 => Token::Array(self.number(2)? as u32),
            Array32 => Token::Array(self.number(4)? as u32),
            Map16 => Token::Map(self.number(2)? as u32),
            Map32 => Token::Map(self.number(4)? as u32),
            FixExt1 => self.ext(1)?,
            FixExt2 => self.ext(2)?,
            FixExt4 => self.ext(4)?,
            FixExt8 => self.ext(8)?,
            FixExt16 => self.ext(16)?,
            Ext8 => self.number(1).and_then(|length| self.ext(length))?,
            Ext16 => self.number(2).and_then(|length| self.ext(length))?,
            Ext32 => self.number(4).and_then(|length| self.ext(length))?,
            _ => return None,
        })
    }

    #[inline(always)]
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.position..)?.get(..length)?;
        self.position += length;
        Some(taken)
    }

    #[inline(always)]
    fn number(&mut self, width: usize) -> Option<u64> {
        self.take(width).map(|bytes| BE::read_uint(bytes, width))
    }

    #[inline(always)]
    fn signed(&mut self, width: usize) -> Option<Token<'a>> {
        self.take(width).map(|bytes| Token::Signed(BE::read_int(bytes, width)))
    }

    fn ext(&mut self, length: u64) -> Option<Token<'a>> {
        Some(Token::Ext(self.number(1)? as i8, self.take(length as usize)?))
    }

    #[inline(always)]
    fn sized(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.number(width)?;
        self.take(length as usize)
    }

    /// Passes over one value. It counts instead of recursing, so nesting costs nothing.
    #[inline(always)]
    pub(crate) fn skip(&mut self) -> Result<(), Error> {
        match self.bytes.get(self.position).copied().map(Marker::from_u8) {
            Some(Marker::FixPos(_) | Marker::Null | Marker::False | Marker::True) => self.position += 1,
            Some(Marker::FixStr(length)) if usize::from(length) < self.rest().len() => {
                self.position += 1 + usize::from(length);
            }
            _ => self.skip_any()?,
        }
        Ok(())
    }

    fn skip_any(&mut self) -> Result<(), Error> {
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

    /// How many values the next one consists of, as far as it can be read. It stops counting once it is past `most`.
    pub(crate) fn count_values(mut self, most: usize) -> usize {
        let mut count = 0;
        let mut pending = 1usize;
        while pending > 0 && count <= most {
            let children = match self.next() {
                Some(Token::Array(length)) => length as usize,
                Some(Token::Map(length)) => (length as usize).saturating_mul(2),
                Some(_) => 0,
                None => break,
            };
            count += 1;
            pending = (pending - 1).saturating_add(children);
            // A length that the data has room for is taken at its word.
            if pending <= self.rest().len() && count + pending > most {
                return count + pending;
            }
        }
        count
    }

    /// Fails if the next value consists of more than [`MAX_VALUES`].
    pub(crate) fn expect_few_values(&self) -> Result<(), Error> {
        // Each value takes a byte, so most documents need no counting.
        if self.rest().len() > MAX_VALUES && self.count_values(MAX_VALUES) > MAX_VALUES {
            return Err(Error::too_many(Place::Offset(self.position as u64), MAX_VALUES, "values"));
        }
        Ok(())
    }

    /// Passes over the next value if it has the bytes of this whole one.
    #[inline]
    pub(crate) fn skip_same(&mut self, value: &[u8]) -> bool {
        let is_same = !value.is_empty() && self.rest().starts_with(value);
        self.position += if is_same { value.len() } else { 0 };
        is_same
    }

    /// As [`skip`](Self::skip), and at once if the next value is this very one.
    #[inline(always)]
    pub(crate) fn skip_or_jump(&mut self, known: &[u8]) -> Result<(), Error> {
        if known.is_empty() || known.as_ptr() != self.rest().as_ptr() {
            return self.skip();
        }
        self.position += known.len();
        Ok(())
    }

    /// The depth of the children of a collection at `depth`.
    pub(crate) fn descend(&self, depth: usize) -> Result<usize, Error> {
        if depth < MAX_NESTING { Ok(depth + 1) } else { Err(Error::too_deep(Place::Offset(self.position as u64))) }
    }

    /// As [`skip`](Self::skip), but it fails wherever [`value`](Self::value) would.
    fn skip_within_limit(&mut self, depth: usize) -> Result<(), Error> {
        let count = match self.token()? {
            Token::Array(length) => u64::from(length),
            Token::Map(length) => 2 * u64::from(length),
            _ => return Ok(()),
        };
        let depth = self.descend(depth)?;
        let mut reader = *self;
        for _ in 0..count {
            let mut before = reader;
            if let Token::Array(_) | Token::Map(_) = reader.token()? {
                before.skip_within_limit(depth)?;
                reader = before;
            }
        }
        *self = reader;
        Ok(())
    }

    pub(crate) fn value(&mut self, depth: usize) -> Result<Value, Error> {
        self.expect_few_values()?;
        self.tree::<false>(depth)
    }

    /// As [`value`](Self::value), but the value of each `.args` is left as its bytes.
    pub(crate) fn outline(&mut self) -> Result<Value, Error> {
        self.expect_few_values()?;
        self.tree::<true>(0)
    }

    fn tree<const IS_OUTLINE: bool>(&mut self, depth: usize) -> Result<Value, Error> {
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
                    items.push(self.tree::<IS_OUTLINE>(depth)?);
                }
                Value::Array(items)
            }
            Token::Map(length) => {
                let (depth, mut entries) = (self.descend(depth)?, Vec::with_capacity(capacity(length)));
                for _ in 0..length {
                    let key = self.tree::<false>(depth)?;
                    let start = self.position;
                    let value = if IS_OUTLINE && key.as_str() == Some(".args") {
                        self.skip_within_limit(depth)?;
                        Value::Bytes(self.since(start).into())
                    } else {
                        self.tree::<IS_OUTLINE>(depth)?
                    };
                    entries.push((key, value));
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
        Some(&marker) if Marker::from_u8(marker) == Marker::Reserved => "byte 0xc1 starts no MessagePack value".into(),
        Some(marker) => format!("the MessagePack value that starts with {marker:#04x} runs past the end of the data"),
    };
    Error::at(start, cause)
}
