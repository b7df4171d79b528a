//! A program's JSON lines, held against the truth about its file.

use std::collections::{BTreeMap, BTreeSet};

use hsaco::limits::MAX_NESTING;
use hsaco::note::Value;
use hsaco::rows::Row;
use jiter::{Jiter, Peek};

use crate::program::Cause;

const NAME: &str = "name";
/// Of a value in a message.
const LONGEST: usize = 48;

#[derive(Default)]
pub(super) struct Comparison {
    /// One for each field that is wrong in some kernel.
    pub(super) causes: Vec<Cause>,
    pub(super) fields: Fields,
}

/// The names of a program's fields.
#[derive(Default)]
pub(super) struct Fields {
    printed: BTreeSet<String>,
    compared: BTreeSet<String>,
}

impl Fields {
    pub(super) fn add(&mut self, other: Self) {
        self.printed.extend(other.printed);
        self.compared.extend(other.compared);
    }

    /// A misspelt field must not pass for a right one.
    pub(super) fn doubt(&self) -> Option<String> {
        if self.compared.is_empty() {
            return Some("no kernel was compared".into());
        }
        let names: Vec<_> = self.printed.difference(&self.compared).take(16).map(|name| brief(name)).collect();
        (!names.is_empty()).then(|| format!("not compared, since their true value is unknown: {}", names.join(", ")))
    }
}

/// The order of the kernels is free. Lines that do not start with a brace are no answers.
pub(super) fn compare(output: &[u8], truth: &[Row]) -> Comparison {
    let mut comparison = Comparison::default();
    let mut answers: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for line in output.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| line.starts_with(b"{")) {
        // So the rows of an array count too.
        let line = line.strip_suffix(b",").unwrap_or(line);
        let answer = parse(line).and_then(|answer| Some((answer.get(NAME)?.as_str()?.to_owned(), answer)));
        let Some((name, answer)) = answer else {
            let text = format!("a line is no JSON object with a name: {}", brief(&String::from_utf8_lossy(line)));
            comparison.causes = vec![Cause::wrong(NAME, "unreadable", text)];
            return comparison;
        };
        comparison.fields.printed.extend(answer.entries().iter().filter_map(|(key, _)| key.as_str().map(String::from)));
        answers.entry(name).or_default().push(answer);
    }

    // A name stands once for each object. Right answers find their kernels first, so that no wrong one takes those.
    let mut unanswered = Vec::new();
    for kernel in truth {
        let candidates = answers.entry(name_of(kernel).into()).or_default();
        match candidates.iter().position(|answer| differences(answer, kernel).next().is_none()) {
            Some(position) => comparison.hold(&candidates.remove(position), kernel),
            None => unanswered.push(kernel),
        }
    }
    let mut missing = None;
    for kernel in unanswered {
        let candidates = answers.entry(name_of(kernel).into()).or_default();
        match (0..candidates.len()).min_by_key(|&position| differences(&candidates[position], kernel).count()) {
            Some(position) => comparison.hold(&candidates.remove(position), kernel),
            None => missing = missing.or(Some(quoted(name_of(kernel)))),
        }
    }
    let extra = answers.iter().find(|(_, left)| !left.is_empty()).map(|(name, _)| quoted(name));
    comparison.causes.extend(match (missing, extra) {
        (Some(missing), Some(extra)) => Some(Cause::wrong(NAME, "", format!("name is {extra}, not {missing}"))),
        (Some(missing), None) => Some(Cause::wrong(NAME, "missing", format!("the kernel {missing} is missing"))),
        (None, Some(extra)) => Some(Cause::wrong(NAME, "extra", format!("the kernel {extra} is one too many"))),
        (None, None) => None,
    });
    comparison
}

impl Comparison {
    fn hold(&mut self, answer: &Value, kernel: &Row) {
        let known = kernel.iter().map(|(field, _)| field).filter(|field| answer.get(field).is_some());
        self.fields.compared.extend(known.map(String::from));
        for Difference { field, given, right } in differences(answer, kernel) {
            if self.causes.iter().all(|cause| cause.field != Some(field)) {
                let [given, right] = [given, &right].map(|value| brief(&value.to_string()));
                let text = format!("{field} is {given}, not {right}, for {}", quoted(name_of(kernel)));
                self.causes.push(Cause::wrong(field, "", text));
            }
        }
    }
}

struct Difference<'a> {
    field: &'static str,
    given: &'a Value,
    right: Value,
}

/// Only in the fields that both have.
fn differences<'a>(answer: &'a Value, kernel: &'a Row) -> impl Iterator<Item = Difference<'a>> {
    kernel.iter().filter_map(|(field, cell)| {
        let given = answer.get(field)?;
        let right = cell.to_value();
        (!agrees(given, &right)).then_some(Difference { field, given, right })
    })
}

fn agrees(given: &Value, right: &Value) -> bool {
    match (given, right) {
        (Value::Array(given), Value::Array(right)) => {
            given.len() == right.len() && given.iter().zip(right).all(|(given, right)| agrees(given, right))
        }
        (Value::Map(entries), Value::Map(_)) => entries
            .iter()
            .all(|(key, given)| key.as_str().and_then(|key| right.get(key)).is_none_or(|right| agrees(given, right))),
        // Some languages have only one type of number.
        (&Value::Float(given), &Value::Int(right)) => given.fract() == 0.0 && given as i128 == right,
        _ => given == right,
    }
}

fn name_of(kernel: &Row) -> &str {
    kernel[NAME].as_str().unwrap_or_default()
}

fn quoted(name: &str) -> String {
    format!("{:?}", brief(name))
}

fn brief(text: &str) -> String {
    text.char_indices().nth(LONGEST).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

fn parse(line: &[u8]) -> Option<Value> {
    let mut reader = Jiter::new(line);
    let first = reader.peek().ok()?;
    read(&mut reader, first, 0).filter(|_| reader.finish().is_ok())
}

/// jiter's own tree has no room for an address above `i64::MAX`.
fn read(reader: &mut Jiter, next: Peek, depth: usize) -> Option<Value> {
    if depth > MAX_NESTING {
        return None;
    }
    Some(match next {
        Peek::Null => reader.known_null().map(|()| Value::Nil).ok()?,
        Peek::True | Peek::False => reader.known_bool(next).ok()?.into(),
        Peek::String => reader.known_str().ok()?.into(),
        Peek::Array => {
            let mut items = Vec::new();
            let mut item = reader.known_array().ok()?;
            while let Some(next) = item {
                items.push(read(reader, next, depth + 1)?);
                item = reader.array_step().ok()?;
            }
            Value::Array(items)
        }
        Peek::Object => {
            let mut entries = Vec::new();
            let mut key = reader.known_object().ok()?.map(Value::from);
            while let Some(name) = key {
                let next = reader.peek().ok()?;
                entries.push((name, read(reader, next, depth + 1)?));
                key = reader.next_key().ok()?.map(Value::from);
            }
            Value::Map(entries)
        }
        _ => {
            let digits = str::from_utf8(reader.next_number_bytes().ok()?).ok()?;
            digits.parse().map(Value::Int).or_else(|_| digits.parse().map(Value::Float)).ok()?
        }
    })
}
