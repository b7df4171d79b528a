//! Metadata as people hand it back: our dumps, and what llvm-readelf prints.

use crate::msgpack::Reader;
use crate::yaml::{self, Parsed};
use crate::{Error, Path, Value};

/// One document of a dump.
#[derive(Clone, Debug)]
pub struct Dump(Parsed);

impl Dump {
    /// Reads a stream of YAML or JSON documents, or all that llvm-readelf or llvm-readobj prints for `--notes`.
    pub fn from_text(text: &str) -> Result<Vec<Self>, Error> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let starts_notes = |line: &str| line.starts_with("Displaying notes found") || line.starts_with("AddressSize: ");
        let is_readelf = text.lines().any(starts_notes);
        let text = if is_readelf { documents_of_readelf(&text) } else { separate_json_documents(&text) };
        Ok(yaml::parse(&text)?.into_iter().filter(|parsed| parsed.value != Value::Nil).map(Self).collect())
    }

    /// Reads MessagePack documents that follow each other. Zeros may pad them.
    pub fn from_msgpack(bytes: &[u8]) -> Result<Vec<Self>, Error> {
        let (mut reader, mut documents) = (Reader::new(bytes), Vec::new());
        while let Some(&marker) = reader.rest().first() {
            match marker {
                0 => reader.skip()?,
                _ => documents.push(reader.value(0)?.into()),
            }
        }
        Ok(documents)
    }

    /// The document's contents.
    pub fn value(&self) -> &Value {
        &self.0.value
    }

    /// The line of the value at a path, or of the nearest enclosing value. `None` if the dump was not text.
    pub fn line(&self, path: &Path) -> Option<usize> {
        Some(self.0.line(path)).filter(|&line| line > 0)
    }
}

impl From<Value> for Dump {
    fn from(value: Value) -> Self {
        Self(Parsed { value, ..Parsed::default() })
    }
}

/// Blanks the lines around the documents, so that line numbers stay.
fn documents_of_readelf(text: &str) -> String {
    let (mut out, mut previous, mut inside) = (String::new(), "", false);
    for line in text.lines() {
        // llvm-readobj starts a note's contents on the line of its heading, and llvm-readelf on the next.
        let (heading, contents) = match line.split_once("Metadata: ") {
            Some((heading, contents)) => (Some(heading.trim_start()), contents.trim()),
            None => (previous.strip_suffix("Metadata:"), line.trim()),
        };
        if inside {
            out += line;
            inside = line.trim_end() != "...";
        } else if heading.is_some() && contents == "---" {
            out += "---";
            inside = true;
        } else if heading == Some("AMD PAL ") {
            let registers = contents.trim_matches(['[', ']']).replace("][", ", ");
            out += &format!("--- {{amdpal.pipelines: [{{.registers: {{{registers}}}}}]}}");
        }
        out.push('\n');
        previous = line.trim();
    }
    out
}

/// JSON documents simply follow each other, where YAML wants a marker.
fn separate_json_documents(text: &str) -> String {
    let (mut out, mut previous) = (String::new(), "");
    for line in text.split_inclusive('\n') {
        if line.starts_with('{') && previous.ends_with('}') {
            out += "--- ";
        }
        out += line;
        previous = Some(line.trim_end()).filter(|line| !line.is_empty()).unwrap_or(previous);
    }
    out
}
