//! The text between `;ARGSTART` and `;ARGEND`: one record on each line, its fields split by colons.

use std::collections::VecDeque;
use std::fmt;

use foldhash::HashMap;
use hsaco_note::Value;

use crate::object::format::translate::{Place, items};
use crate::support::error::{Result, error};

pub(super) const LINES: &str = "lines";

/// A block of metadata as it is stored.
#[derive(Debug)]
pub(super) struct Block<'a> {
    /// Up to the end of the `;ARGSTART` line.
    head: &'a [u8],
    /// Whole lines.
    body: &'a [u8],
    /// From `;ARGEND` on.
    tail: &'a [u8],
}

impl<'a> Block<'a> {
    pub(super) fn parse(text: &'a [u8]) -> Result<Self> {
        let find = |from: usize, marker: &str| {
            let mut start = from;
            for line in text[from..].split_inclusive(|&byte| byte == b'\n') {
                if line.starts_with(marker.as_bytes()) {
                    return Ok(start..start + line.len());
                }
                start += line.len();
            }
            Err(error!(Malformed, "the line {marker} is missing"))
        };
        let start = find(0, ";ARGSTART")?.end;
        let end = find(start, ";ARGEND")?.start;
        Ok(Self { head: &text[..start], body: &text[start..end], tail: &text[end..] })
    }

    fn stored_lines(&self) -> impl Iterator<Item = &'a [u8]> {
        self.body.split_inclusive(|&byte| byte == b'\n').map(|line| &line[..line.len() - 1])
    }

    pub(super) fn line_count(&self) -> usize {
        self.stored_lines().count()
    }

    pub(super) fn lines(&self) -> Value {
        self.stored_lines().map(|line| String::from_utf8_lossy(line).into_owned()).collect()
    }

    /// The block with other lines. Those that it had keep their bytes, UTF-8 or not.
    pub(super) fn encode(&self, lines: &[Value]) -> Result<Vec<u8>> {
        // Lines that differ only in bytes that are not UTF-8 read alike, so those take turns.
        let mut stored = HashMap::<_, VecDeque<_>>::default();
        self.stored_lines().for_each(|line| stored.entry(String::from_utf8_lossy(line)).or_default().push_back(line));
        let mut text = self.head.to_vec();
        for line in lines {
            let is_record =
                |line: &&str| line.starts_with(';') && !line.contains(['\n', '\0']) && !line.starts_with(";ARG");
            let kept = line.as_str().and_then(|line| stored.get_mut(line)).and_then(|alike| {
                alike.rotate_left(1);
                alike.back().copied()
            });
            let bytes = kept.or(line.as_str().filter(is_record).map(str::as_bytes));
            text.extend(bytes.ok_or_else(|| error!(Invalid, "{line} is not one record such as \";cws:64:1:1\""))?);
            text.push(b'\n');
        }
        text.extend(self.tail);
        Ok(text)
    }
}

/// The lines of a kernel's or a function's map that are records, without their semicolons.
pub(super) fn records(map: &Value) -> impl Iterator<Item = &str> {
    items(map, LINES).iter().filter_map(record)
}

fn record(line: &Value) -> Option<&str> {
    Some(line.as_str()?.strip_prefix(';')?.trim_end_matches('\r'))
}

/// What follows the name in each record of that name.
pub(super) fn named<'v>(map: &'v Value, name: &'v str) -> impl Iterator<Item = &'v str> {
    records(map).filter_map(move |record| after(record, name))
}

fn after<'v>(record: &'v str, name: &str) -> Option<&'v str> {
    record.strip_prefix(name)?.strip_prefix(':')
}

/// The first record with this name, such as `cws` or `memory:hwlocal`. Several fields read as a list.
pub(super) struct Line(pub(super) &'static str);

impl Line {
    fn position(&self, lines: &[Value]) -> Option<usize> {
        lines.iter().position(|line| record(line).and_then(|record| after(record, self.0)).is_some())
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the line ;{}", self.0)
    }
}

impl Place for Line {
    fn read(&self, map: &Value) -> Option<Value> {
        let fields = named(map, self.0).next()?;
        let field = |text: &str| text.parse::<u64>().map_or_else(|_| text.into(), Value::from);
        Some(if fields.contains(':') { fields.split(':').map(field).collect() } else { field(fields) })
    }

    fn write(&self, map: &mut Value, value: &Value) -> Result<()> {
        let field = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let fields: Vec<_> =
            if let Value::Array(items) = value { items.iter().map(field).collect() } else { vec![field(value)] };
        let line = format!(";{}:{}", self.0, fields.join(":")).into();
        let lines = map.get_mut(LINES).and_then(Value::as_array_mut);
        let lines = lines.ok_or_else(|| error!(Invalid, "{LINES} must be a list"))?;
        match self.position(lines) {
            Some(index) => lines[index] = line,
            None => {
                // The compiler writes the attributes after these records, and before the arguments.
                let leads = |record: &str| {
                    ["version", "device", "uniqueid", "memory"].iter().any(|it| after(record, it).is_some())
                };
                lines.insert(lines.iter().take_while(|line| record(line).is_some_and(leads)).count(), line);
            }
        }
        Ok(())
    }

    fn clear(&self, map: &mut Value) -> Result<()> {
        let Some(lines) = map.get_mut(LINES).and_then(Value::as_array_mut) else { return Ok(()) };
        self.position(lines).map(|index| lines.remove(index));
        Ok(())
    }
}

/// The fields that a record must start with: `n` is a number, and `t` any text.
const SHAPES: [(&str, &str); 22] = [
    ("version", "nnn"),
    ("uniqueid", "n"),
    ("memory:uavprivate", "n"),
    ("memory:hwprivate", "n"),
    ("memory:private", "n"),
    ("memory:hwlocal", "n"),
    ("memory:local", "n"),
    ("memory:hwregion", "n"),
    ("memory:region", "n"),
    ("cws", "nnn"),
    ("wsh", "nnn"),
    ("crs", "nnn"),
    ("lws", "n"),
    ("value", "ttnnn"),
    ("pointer", "ttnnntnn"),
    ("image", "tttnnn"),
    ("sampler", "tnnn"),
    ("counter", "tnnnn"),
    ("sema", "tnnn"),
    ("constarg", "nt"),
    ("reflection", "nt"),
    ("printf_fmt", "nnn"),
];

/// Whether a record has the fields of its kind. One of an unknown kind does, as the runtime skips it.
pub(super) fn is_well_formed(record: &str) -> bool {
    let Some((fields, shape)) = SHAPES.iter().find_map(|(name, shape)| Some((after(record, name)?, shape))) else {
        return true;
    };
    let mut fields = fields.split(':');
    shape.chars().all(|kind| fields.next().is_some_and(|field| kind == 't' || field.parse::<u32>().is_ok()))
}
