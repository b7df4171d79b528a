//! A kernel's map in two parts, so that many of them take little memory.
//!
//! The frame has the keys, the arguments and the texts, which many kernels share. It is the map with nil in the place
//! of each other value. The filling has those values, one after another. Neither holds the kernel's name.

use rmp::Marker;

use super::{Node, Reader, Token};
use crate::Error;

const HOLE: u8 = Marker::Null.to_u8();
/// No value starts with this. It is followed by what comes before and after the name in a text, each with its length.
const NAME: u8 = Marker::Reserved.to_u8();

impl<'a> Node<'a> {
    /// Appends the two parts of a map that has been read through before. `args` may be its value of `.args`.
    #[doc(hidden)]
    pub fn take_apart(self, name: &str, args: &[u8], frame: &mut Vec<u8>, filling: &mut Vec<u8>) -> Result<(), Error> {
        let mut reader = Reader::new(self.0);
        let length = if let Token::Map(length) = reader.token()? { length } else { 0 };
        let mut copied = 0;
        for _ in 0..length {
            reader.skip()?;
            let (start, mut ahead) = (reader.position(), reader);
            let token = ahead.token()?;
            reader.skip_or_jump(args)?;
            let value = reader.since(start);
            match token {
                Token::Nil | Token::Bool(_) | Token::Unsigned(_) | Token::Signed(_) => filling.extend_from_slice(value),
                Token::Text(text) if let Some(end @ ([] | b".kd" | b"@kd")) = text.strip_prefix(name.as_bytes()) => {
                    filling.push(NAME);
                    for part in [&value[..value.len() - text.len()], end] {
                        filling.push(part.len() as u8);
                        filling.extend_from_slice(part);
                    }
                }
                _ => continue,
            }
            frame.extend_from_slice(&self.0[copied..start]);
            frame.push(HOLE);
            copied = reader.position();
        }
        frame.extend_from_slice(reader.since(copied));
        Ok(())
    }

    /// The very bytes that [`take_apart`](Self::take_apart) has made this frame of.
    #[doc(hidden)]
    pub fn put_together(self, name: &str, mut filling: &[u8]) -> Option<Vec<u8>> {
        let mut whole = Vec::with_capacity(self.0.len() + filling.len() + 2 * name.len());
        let mut copied = 0;
        for (_, hole) in self.holes() {
            let start = self.0.len() - hole.0.len();
            whole.extend_from_slice(&self.0[copied..start]);
            copied = start + 1;
            match Filler::take(&mut filling)? {
                Filler::Value(value) => whole.extend_from_slice(value),
                Filler::Name([before, after]) => {
                    [before, name.as_bytes(), after].iter().for_each(|part| whole.extend_from_slice(part));
                }
            }
        }
        whole.extend_from_slice(&self.0[copied..]);
        Some(whole)
    }

    /// The keys of this frame to which two fillings give other bytes.
    #[doc(hidden)]
    pub fn keys_that_differ(self, mut old: &[u8], mut new: &[u8]) -> impl Iterator<Item = Node<'a>> {
        self.holes().filter(move |_| Filler::take(&mut old) != Filler::take(&mut new)).map(|(key, _)| key)
    }

    fn holes(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        self.entries().filter(|(_, value)| value.0[0] == HOLE)
    }
}

/// What goes into one hole.
#[derive(PartialEq)]
enum Filler<'a> {
    Value(&'a [u8]),
    /// What comes before the name, and what after it.
    Name([&'a [u8]; 2]),
}

impl<'a> Filler<'a> {
    fn take(filling: &mut &'a [u8]) -> Option<Self> {
        let Some(rest) = filling.strip_prefix(&[NAME]) else {
            return filling.split_off(..Node(filling).as_msgpack().len()).map(Self::Value);
        };
        *filling = rest;
        let mut part = || {
            let length = usize::from(*filling.split_off_first()?);
            filling.split_off(..length)
        };
        Some(Self::Name([part()?, part()?]))
    }
}
