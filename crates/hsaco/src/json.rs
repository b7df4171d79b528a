//! Reads JSON that people hand in, one value at a time.

use hsaco_note::Value;
use jiter::{Jiter, JiterError, JsonValue, Peek};

use crate::error::{Result, error};

/// Hands over each value of JSON lines, or each item of a list. Only one is a tree at a time: all of them would take
/// ten times the size of the text.
pub(crate) fn each_item(text: &str, mut take: impl FnMut(Value) -> Result<()>) -> Result<()> {
    let mut reader = Jiter::new(text.as_bytes());
    let not_json =
        |cause: JiterError| error!(Malformed, "not valid JSON: {}", cause.description(&Jiter::new(text.as_bytes())));
    while reader.finish().is_err() {
        if reader.peek().map_err(not_json)? != Peek::Array {
            take(tree(&reader.next_value().map_err(not_json)?))?;
            continue;
        }
        let mut next = reader.known_array().map_err(not_json)?;
        while let Some(start) = next {
            take(tree(&reader.known_value(start).map_err(not_json)?))?;
            next = reader.array_step().map_err(not_json)?;
        }
    }
    Ok(())
}

/// Data frames write 64 as 64.0, and converters from CSV as "64".
pub(crate) fn whole(json: &Value) -> Option<u64> {
    match json {
        Value::Text(text) => text.parse().ok(),
        Value::Float(number) => (*number >= 0.0 && number.fract() == 0.0).then_some(*number as u64),
        other => other.as_u64(),
    }
}

fn tree(json: &JsonValue) -> Value {
    match json {
        JsonValue::Null => Value::Nil,
        JsonValue::Bool(flag) => (*flag).into(),
        JsonValue::Int(number) => (*number).into(),
        JsonValue::Float(number) => Value::Float(*number),
        JsonValue::Str(text) => (**text).into(),
        JsonValue::Array(items) => items.iter().map(tree).collect(),
        JsonValue::Object(entries) => Value::map(entries.iter().map(|(key, value)| (&**key, tree(value)))),
    }
}
