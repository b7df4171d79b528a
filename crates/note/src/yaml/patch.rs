//! Writes a changed value into the text that it came from, keeping the rest of that text.

use super::emit::{Emitter, Quoting, write};
use super::parse::{Extent, parse_one};
use crate::compare::{pair_entries, pair_items};
use crate::{Error, Value};

pub(crate) fn patch(text: &str, new: &Value) -> Result<Vec<u8>, Error> {
    let old = parse_one(text)?;
    if old.value == *new {
        return Ok(text.into());
    }
    let mut patcher = Patcher { text, out: Vec::new() };
    let patched = patcher
        .copy(0, old.extent.start)
        .and_then(|()| patcher.value(&old.value, &old.extent, new))
        .and_then(|()| patcher.copy(old.extent.end, text.len()));
    let reads_back = |out: &[u8]| parse_one(&String::from_utf8_lossy(out)).is_ok_and(|parsed| parsed.value == *new);
    if patched.is_none() || !reads_back(&patcher.out) {
        // Aliases and explicit keys, which no compiler writes, cannot be patched part by part.
        patcher.out.clear();
        write(&mut patcher.out, &new.to_msgpack(), Quoting::Llvm)?;
    }
    Ok(patcher.out)
}

struct Patcher<'a> {
    text: &'a str,
    out: Vec<u8>,
}

/// An entry of a block map or an item of a block array, in the old text.
struct Child<'a> {
    /// Of its key or its dash.
    start: usize,
    value: &'a Value,
    extent: &'a Extent,
}

impl Patcher<'_> {
    fn copy(&mut self, start: usize, end: usize) -> Option<()> {
        self.out.extend_from_slice(self.text.get(start..end)?.as_bytes());
        Some(())
    }

    /// Writes what replaces the text of `extent`, or nothing if the new value needs another layout.
    fn value(&mut self, old: &Value, extent: &Extent, new: &Value) -> Option<()> {
        match (old, new) {
            _ if old == new => self.copy(extent.start, extent.end),
            (Value::Map(old), Value::Map(new)) if extent.is_block && !new.is_empty() => {
                let places = extent.children.chunks(2);
                let children = old.iter().zip(places).map(|((_, value), place)| Child {
                    start: place[0].start,
                    value,
                    extent: &place[1],
                });
                let fresh = |index: usize| Value::Map(vec![new[index].clone()]);
                self.block(
                    extent,
                    &children.collect::<Vec<_>>(),
                    new.iter().map(|entry| &entry.1).zip(pair_entries(old, new)),
                    fresh,
                )
            }
            (Value::Array(old), Value::Array(new)) if extent.is_block && !new.is_empty() => {
                let child =
                    |(value, extent): (_, &'_ Extent)| Some((self.text.get(..extent.start)?.rfind('-')?, value));
                let starts = old.iter().zip(&extent.children).map(child).collect::<Option<Vec<_>>>()?;
                let children = starts.into_iter().zip(&extent.children).map(|((start, value), extent)| Child {
                    start,
                    value,
                    extent,
                });
                let fresh = |index: usize| Value::Array(vec![new[index].clone()]);
                self.block(
                    extent,
                    &children.collect::<Vec<_>>(),
                    new.iter().zip(pair_items(old, new, Value::eq)),
                    fresh,
                )
            }
            _ if extent.is_block || extent.start == extent.end => None,
            (_, Value::Map(entries)) if old.entries().is_empty() && !entries.is_empty() => None,
            (_, Value::Array(items)) if items.iter().any(|item| !item.entries().is_empty()) => None,
            _ => Emitter::new(&mut self.out, &new.to_msgpack(), Quoting::Llvm).flow(0).ok(),
        }
    }

    /// `fresh` gives a collection that holds only the new child with that index.
    fn block<'v>(
        &mut self,
        extent: &Extent,
        old: &[Child<'_>],
        new: impl Iterator<Item = (&'v Value, Option<usize>)>,
        fresh: impl Fn(usize) -> Value,
    ) -> Option<()> {
        let first = old.first()?.start;
        let column = first - self.text.get(..first)?.rfind('\n').map_or(0, |line_end| line_end + 1);
        // The parser starts an array that is not indented below its key after the dash.
        self.out.truncate(self.out.len().checked_sub(extent.start.saturating_sub(first))?);
        for (index, (value, pair)) in new.enumerate() {
            match pair {
                _ if index == 0 => {}
                Some(paired @ 1..) => self.copy(old[paired - 1].extent.end, old[paired].start)?,
                _ => self.out.extend(format!("\n{:column$}", "").bytes()),
            }
            let length = self.out.len();
            let kept = pair.map(|paired| &old[paired]).and_then(|child| {
                self.copy(child.start, child.extent.start)?;
                self.value(child.value, child.extent, value)
            });
            if kept.is_none() {
                self.out.truncate(length);
                Emitter::new(&mut self.out, &fresh(index).to_msgpack(), Quoting::Llvm).block(column, 0).ok()?;
            }
        }
        Some(())
    }
}
