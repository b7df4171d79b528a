//! The only module that knows the YAML parser.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

use super::scalar;
use crate::limits::{MAX_ALIAS_BYTES, MAX_NESTING, MAX_VALUES};
use crate::{Error, Key, Path, Place, Step, Value};

/// A value, and where each of its parts stands in the text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parsed {
    pub(crate) value: Value,
    pub(crate) extent: Extent,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Extent {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) line: usize,
    pub(super) is_block: bool,
    /// An array's items, or a map's keys and values in turn.
    pub(super) children: Vec<Extent>,
}

impl Parsed {
    /// The line of the value at a path, or of as much of the path as exists.
    pub(crate) fn line(&self, path: &Path) -> usize {
        let (mut value, mut extent, mut line) = (&self.value, &self.extent, self.extent.line);
        for step in path.steps() {
            let found = match step {
                Step::Index(index) => value.items().get(*index).map(|item| (item, *index, *index)),
                Step::Key(key) => (value.entries().iter().enumerate())
                    .find(|(_, entry)| entry.0 == *key)
                    .map(|(index, entry)| (&entry.1, 2 * index, 2 * index + 1)),
            };
            // What an alias brought in has no places of its own.
            let Some((child, first, last)) = found.filter(|found| found.2 < extent.children.len()) else { break };
            (value, line, extent) = (child, extent.children[first].line, &extent.children[last]);
        }
        line
    }
}

/// What the limit on values holds for.
#[derive(Clone, Copy, PartialEq)]
enum Counted {
    /// The dump of a whole library has a document for each object, and as many values as they all have.
    EachDocument,
    WholeText,
}

/// Every document of a text.
pub(crate) fn parse(text: &str) -> Result<Vec<Parsed>, Error> {
    parse_within(text, MAX_VALUES, Counted::EachDocument)
}

fn parse_within(text: &str, most_values: usize, counted: Counted) -> Result<Vec<Parsed>, Error> {
    let mut builder = Builder { text, open: Vec::new(), anchors: HashMap::new(), copied: 0, documents: Vec::new() };
    let mut values = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| Error::new(Place::Line(error.marker().line()), error.info()))?;
        match event {
            Event::DocumentStart { .. } if counted == Counted::EachDocument => values = 0,
            Event::Scalar { .. } | Event::Alias { .. } | Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                values += 1
            }
            _ => {}
        }
        if values > most_values {
            return Err(Error::too_many(Place::Line(span.start.line()), most_values, "values"));
        }
        builder.take(event, span)?;
    }
    Ok(builder.documents)
}

/// The only document of a text. An empty text is nil.
pub(crate) fn parse_one(text: &str) -> Result<Parsed, Error> {
    let mut documents = parse_within(text, MAX_VALUES, Counted::WholeText)?.into_iter();
    let first = documents.next().unwrap_or_default();
    match documents.find(|document| document.value != Value::Nil) {
        Some(second) => Err(Error::new(Place::Line(second.extent.line), "a second YAML document starts here")),
        None => Ok(first),
    }
}

struct Collection {
    is_map: bool,
    anchor: usize,
    children: Vec<Value>,
    extent: Extent,
}

struct Builder<'a> {
    text: &'a str,
    open: Vec<Collection>,
    anchors: HashMap<usize, Value>,
    /// Bytes copied for anchors and aliases so far.
    copied: usize,
    documents: Vec<Parsed>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), Error> {
        let range = span.byte_range().unwrap_or_default();
        let mut extent = Extent { start: range.start, end: range.end, line: span.start.line(), ..Extent::default() };
        let place = Place::Line(extent.line);
        let is_map = matches!(event, Event::MappingStart { .. });
        match event {
            Event::Scalar { value: text, style, anchor_id, tag, .. } => {
                let value = match tag {
                    Some(tag) => scalar::tagged(tag.suffix(), &text).ok_or_else(|| {
                        Error::new(place, format!("{text:?} is not a value of type !{}", tag.suffix()))
                    })?,
                    None if !matches!(style, ScalarStyle::Plain { .. }) || self.expects_text(&text) => {
                        Value::Text(text.into_owned())
                    }
                    None => scalar::resolve(&text).unwrap_or_else(|| Value::Text(text.into_owned())),
                };
                if matches!(value, Value::Int(number) if number < i64::MIN.into() || number > u64::MAX.into()) {
                    return Err(Error::new(place, "the number does not fit in 64 bits"));
                }
                extent.start = span.tag_start().and_then(|start| start.byte_offset()).unwrap_or(extent.start);
                self.add(value, extent, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let value =
                    self.anchors.get(&anchor_id).ok_or_else(|| Error::new(place, "an alias refers to itself"))?;
                let value = copy(value, self.open.len(), &mut self.copied, place)?;
                self.add(value, extent, 0)
            }
            Event::MappingStart { style, anchor_id, .. } | Event::SequenceStart { style, anchor_id, .. } => {
                if self.open.len() >= MAX_NESTING {
                    return Err(Error::too_deep(place));
                }
                extent.is_block = style == StructureStyle::Block;
                self.open.push(Collection { is_map, anchor: anchor_id, children: Vec::new(), extent });
                Ok(())
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.close(extent.end),
            _ => Ok(()),
        }
    }

    /// A kernel or an argument named `null` or `12` keeps its name, quoted or not.
    fn expects_text(&self, plain: &str) -> bool {
        let parent = self.open.last().filter(|parent| parent.is_map && parent.children.len() % 2 == 1);
        let key = parent.and_then(|parent| parent.children.last()?.as_str());
        // In JSON, text is always quoted and `null` is meant as it stands.
        let key_is_quoted = || {
            parent
                .and_then(|parent| parent.extent.children.last())
                .is_some_and(|key| self.text[key.start..].starts_with('"'))
        };
        scalar::resolve(plain).is_some()
            && !matches!(plain, "" | "~")
            && key.is_some_and(|key| Key::holds_text(key.as_bytes()))
            && !key_is_quoted()
    }

    fn close(&mut self, end: usize) -> Result<(), Error> {
        let Some(Collection { is_map, anchor, children, mut extent }) = self.open.pop() else { return Ok(()) };
        extent.end = extent.children.last().filter(|_| extent.is_block).map_or(end, |last| last.end);
        let value = if is_map {
            let mut children = children.into_iter();
            Value::map(std::iter::from_fn(|| children.next().zip(children.next())))
        } else {
            Value::Array(children)
        };
        self.add(value, extent, anchor)
    }

    fn add(&mut self, value: Value, extent: Extent, anchor: usize) -> Result<(), Error> {
        if anchor != 0 {
            self.anchors.insert(anchor, copy(&value, 0, &mut self.copied, Place::Line(extent.line))?);
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.children.push(value);
                parent.extent.children.push(extent);
            }
            None => self.documents.push(Parsed { value, extent }),
        }
        Ok(())
    }
}

/// Copies an anchored value to a given depth, within the limits.
fn copy(value: &Value, depth: usize, copied: &mut usize, place: Place) -> Result<Value, Error> {
    *copied += size_of::<Value>()
        + match value {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) | Value::Ext(_, bytes) => bytes.len(),
            _ => 0,
        };
    if *copied > MAX_ALIAS_BYTES {
        return Err(Error::new(place, format!("anchors and aliases expand to more than {MAX_ALIAS_BYTES} bytes")));
    }
    let mut child = |value| copy(value, depth + 1, copied, place);
    match value {
        Value::Array(_) | Value::Map(_) if depth >= MAX_NESTING => Err(Error::too_deep(place)),
        Value::Array(items) => items.iter().map(child).collect(),
        Value::Map(entries) => entries
            .iter()
            .map(|(key, value)| Ok((child(key)?, child(value)?)))
            .collect::<Result<_, _>>()
            .map(Value::Map),
        scalar => Ok(scalar.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_counted_for_each_document_or_for_the_whole_text() {
        let text = "a: [1, 2]\n---\nb: [3, 4]\n";
        assert!(parse_within(text, 5, Counted::EachDocument).is_ok());
        assert!(parse_within(text, 4, Counted::EachDocument).unwrap_err().is_limit());
        assert!(parse_within(text, 10, Counted::WholeText).is_ok());
        assert!(parse_within(text, 9, Counted::WholeText).unwrap_err().is_limit());
    }
}
