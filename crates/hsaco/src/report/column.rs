//! One field of every kernel.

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

    /// What `convert` makes of each distinct value, by position.
    pub(super) fn values(&self, convert: impl Fn(&Value) -> Value) -> Value {
        let mut values = vec![Value::Nil; self.positions.len()];
        self.positions.iter().for_each(|(value, &position)| values[position as usize] = convert(value));
        Value::Array(values)
    }

    /// Written as text, since a tree of every kernel's positions would be eight times their size.
    pub(super) fn to_json(&self, convert: impl Fn(&Value) -> Value) -> String {
        format!(r#"{{"values":{},"rows":{:?}}}"#, self.values(convert), self.rows)
    }
}
