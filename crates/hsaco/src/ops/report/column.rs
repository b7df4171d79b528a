//! One field of every kernel.

use std::io::{self, Write};

use foldhash::HashMap;
use hsaco_note::Value;

/// Each distinct value is stored once.
#[derive(Default)]
pub(super) struct Column {
    positions: HashMap<Value, u32>,
    /// For each kernel, the position of its value.
    rows: Vec<u32>,
}

impl Column {
    pub(super) fn push(&mut self, value: Value) {
        let next = self.positions.len() as u32;
        self.rows.push(*self.positions.entry(value).or_insert(next));
    }

    pub(super) fn position(&self, value: &Value) -> Option<u32> {
        self.positions.get(value).copied()
    }

    /// Writes a list of what `convert` makes of each distinct value, by position. Only one is a tree at a time.
    pub(super) fn write_values(&self, out: &mut dyn Write, convert: impl Fn(&Value) -> Value) -> io::Result<()> {
        let mut values = vec![&Value::Nil; self.positions.len()];
        self.positions.iter().for_each(|(value, &position)| values[position as usize] = value);
        write!(out, "[")?;
        for (position, value) in values.into_iter().enumerate() {
            write!(out, "{}{}", if position > 0 { "," } else { "" }, convert(value))?;
        }
        write!(out, "]")
    }

    pub(super) fn write_json(&self, out: &mut dyn Write, convert: impl Fn(&Value) -> Value) -> io::Result<()> {
        write!(out, r#"{{"values":"#)?;
        self.write_values(out, convert)?;
        write!(out, r#","rows":{:?}}}"#, self.rows)
    }
}
