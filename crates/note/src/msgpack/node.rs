use std::borrow::Cow;
use std::fmt;

use super::{Reader, Token, text};
use crate::{Error, Value};

/// A value that still lies in its document. Asked for the wrong type, it answers `None`.
#[derive(Clone, Copy)]
pub struct Node<'a>(pub(crate) &'a [u8]);

impl<'a> Node<'a> {
    /// The MessagePack value at the start of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    #[inline]
    pub(crate) fn token(self) -> Option<Token<'a>> {
        Reader::new(self.0).token().ok()
    }

    /// The value, if it is an integer that is not negative.
    #[inline]
    pub fn as_u64(self) -> Option<u64> {
        // Most numbers are so small that they are their own encoding.
        if let [small @ 0..=127, ..] = *self.0 {
            return Some(small.into());
        }
        match self.token()? {
            Token::Unsigned(number) => Some(number),
            Token::Signed(number) => number.try_into().ok(),
            _ => None,
        }
    }

    /// The value, if it is true or false.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        if let Token::Bool(flag) = self.token()? { Some(flag) } else { None }
    }

    pub(crate) fn as_flag(self) -> Option<bool> {
        self.as_bool().or_else(|| self.as_u64().filter(|&number| number <= 1).map(|number| number == 1))
    }

    /// The value, if it is text. Bytes that are not UTF-8 show as U+FFFD.
    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.as_text_bytes().map(text)
    }

    /// The value as it is stored, if it is text.
    #[inline]
    pub fn as_text_bytes(self) -> Option<&'a [u8]> {
        if let Token::Text(bytes) = self.token()? { Some(bytes) } else { None }
    }

    /// The value, if it is binary.
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        if let Token::Bytes(bytes) = self.token()? { Some(bytes) } else { None }
    }

    /// Whether the value is an array.
    pub fn is_array(self) -> bool {
        matches!(self.token(), Some(Token::Array(_)))
    }

    /// Whether the value is a map.
    pub fn is_map(self) -> bool {
        matches!(self.token(), Some(Token::Map(_)))
    }

    /// The value, if it is an array of exactly `N` integers that are not negative.
    pub(crate) fn as_u64_array<const N: usize>(self) -> Option<[u64; N]> {
        let (mut items, mut numbers) = (self.items(), [0; N]);
        for number in &mut numbers {
            *number = items.next()?.as_u64()?;
        }
        items.next().is_none().then_some(numbers)
    }

    /// The items of an array. Other values have none.
    pub fn items(self) -> impl Iterator<Item = Node<'a>> {
        self.read_items(|reader| {
            let item = Node(reader.rest());
            reader.skip().map(|()| item)
        })
    }

    /// The keys and values of a map. Other values have none.
    pub fn entries(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        self.entries_around(&[])
    }

    /// As [`entries`](Self::entries), given one long value of the map, which is then passed over unread.
    pub(crate) fn entries_around(self, known: &'a [u8]) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        let mut reader = Reader::new(self.0);
        let length = if let Ok(Token::Map(length)) = reader.token() { length } else { 0 };
        let mut next = move || {
            let node = Node(reader.rest());
            reader.skip_or_jump(known).ok().map(|()| node)
        };
        (0..length).map_while(move |_| Some((next()?, next()?)))
    }

    pub(crate) fn read_items<T>(self, read: fn(&mut Reader<'a>) -> Result<T, Error>) -> impl Iterator<Item = T> {
        let mut reader = Reader::new(self.0);
        let length = if let Ok(Token::Array(length)) = reader.token() { length } else { 0 };
        (0..length).map_while(move |_| read(&mut reader).ok())
    }

    /// The value's bytes in MessagePack.
    #[inline]
    pub fn as_msgpack(self) -> &'a [u8] {
        let mut reader = Reader::new(self.0);
        reader.skip().map_or(self.0, |()| reader.since(0))
    }

    /// An owned copy.
    pub fn to_value(self) -> Result<Value, Error> {
        Value::from_msgpack(self.0)
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_value() {
            Ok(value) => write!(f, "{value}"),
            Err(error) => write!(f, "({error})"),
        }
    }
}
