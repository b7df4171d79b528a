//! Reads JSON that people hand in, one value at a time.

use hsaco_note::Value;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use crate::support::error::{Result, error};
use crate::support::limits::MAX_VALUES;

const MOST_NESTING: usize = 200;

/// Hands over each value of JSON lines, or each item of a list. Only one is a tree at a time: all of them would take
/// ten times the size of the text.
pub(crate) fn each_item(text: &str, mut take: impl FnMut(Value) -> Result<()>) -> Result<()> {
    let mut reader = Jiter::new(text.as_bytes());
    let not_json =
        |cause: JiterError| error!(Malformed, "not valid JSON: {}", cause.description(&Jiter::new(text.as_bytes())));
    let item = |reader: &mut Jiter, start: Peek, depth: usize| {
        let mut count = 0;
        match tree(reader, start, depth, &mut count) {
            Err(_) if count > MAX_VALUES => {
                Err(error!(Limit, "there are more than {MAX_VALUES} values, which is the limit"))
            }
            outcome => outcome.map_err(not_json),
        }
    };
    while reader.finish().is_err() {
        let start = reader.peek().map_err(not_json)?;
        if start != Peek::Array {
            take(item(&mut reader, start, 0)?)?;
            continue;
        }
        let mut next = reader.known_array().map_err(not_json)?;
        while let Some(start) = next {
            take(item(&mut reader, start, 1)?)?;
            next = reader.array_step().map_err(not_json)?;
        }
    }
    Ok(())
}

/// Data frames write 64 as 64.0, and converters from CSV as "64".
pub(crate) fn whole(json: &Value) -> Option<u64> {
    match json {
        Value::Text(text) => text.parse().ok(),
        Value::Float(number) => {
            ((0.0..u64::MAX as f64).contains(number) && number.fract() == 0.0).then_some(*number as u64)
        }
        other => other.as_u64(),
    }
}

/// The value that starts here. jiter's own trees have no room for an integer beyond `i64`, and our rows hold those.
///
/// It adds its values to `count`, and fails once that is past the limit.
fn tree(reader: &mut Jiter, start: Peek, depth: usize, count: &mut usize) -> Result<Value, JiterError> {
    *count += 1;
    if depth > MOST_NESTING || *count > MAX_VALUES {
        let error_type = JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded);
        return Err(JiterError { error_type, index: reader.current_index() });
    }
    Ok(match start {
        Peek::Null => reader.known_null().map(|()| Value::Nil)?,
        Peek::True | Peek::False => reader.known_bool(start)?.into(),
        Peek::String => reader.known_str()?.into(),
        Peek::Array => {
            let (mut items, mut next) = (Vec::new(), reader.known_array()?);
            while let Some(start) = next {
                items.push(tree(reader, start, depth + 1, count)?);
                next = reader.array_step()?;
            }
            Value::Array(items)
        }
        Peek::Object => {
            let (mut entries, mut next) = (Vec::new(), reader.known_object()?.map(Value::from));
            while let Some(key) = next {
                let start = reader.peek()?;
                *count += 1;
                entries.push((key, tree(reader, start, depth + 1, count)?));
                next = reader.next_key()?.map(Value::from);
            }
            Value::Map(entries)
        }
        _ => {
            let digits = String::from_utf8_lossy(reader.known_number_bytes(start)?);
            digits.parse().map_or_else(|_| Value::Float(digits.parse().unwrap_or(f64::NAN)), Value::Int)
        }
    })
}
