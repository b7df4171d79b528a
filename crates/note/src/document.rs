use std::borrow::Cow;

use crate::msgpack::{self, Reader};
use crate::yaml::{self, Quoting};
use crate::{Error, Kernel, Metadata, Place, Value, json, v2};

/// Metadata as it is stored: MessagePack, or the YAML of code object v2.
#[derive(Clone, Debug)]
pub struct Document<'a> {
    source: Cow<'a, [u8]>,
    /// Of `source` in its file.
    offset: u64,
    yaml: Option<Box<Yaml<'a>>>,
}

#[derive(Clone, Debug)]
struct Yaml<'a> {
    /// The source without the NULs that may end it.
    text: &'a str,
    value: Value,
    dialect: v2::Dialect,
    /// The same under the keys of later versions, in MessagePack, for the views.
    translated: Vec<u8>,
}

impl<'a> Document<'a> {
    /// A document in MessagePack. Nothing is read until it is asked for.
    pub fn from_msgpack(bytes: &'a [u8]) -> Self {
        Self { source: bytes.into(), offset: 0, yaml: None }
    }

    /// A document that owns the MessagePack of a value.
    pub fn from_value(value: &Value) -> Self {
        Self { source: value.to_msgpack().into(), offset: 0, yaml: None }
    }

    /// A document in YAML.
    pub fn from_yaml(bytes: &'a [u8]) -> Result<Self, Error> {
        let text =
            str::from_utf8(bytes).map_err(|error| Error::at(error.valid_up_to(), "the YAML text is not UTF-8"))?;
        let text = text.trim_end_matches('\0');
        let value = yaml::parse_one(text)?.value;
        let dialect = v2::Dialect::of(&value);
        let translated = v2::to_v3(dialect, &value).to_msgpack();
        Ok(Self { source: bytes.into(), offset: 0, yaml: Some(Box::new(Yaml { text, value, dialect, translated })) })
    }

    pub(crate) fn within(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// Where the document starts in its file.
    pub(crate) fn place(&self) -> Place {
        Place::Offset(self.offset)
    }

    /// The document under its own keys in MessagePack, which may be damaged or padded.
    pub(crate) fn unchecked_msgpack(&self) -> Cow<'_, [u8]> {
        match &self.yaml {
            Some(yaml) => yaml.value.to_msgpack().into(),
            None => Cow::Borrowed(&self.source),
        }
    }

    /// Whether the document is stored as YAML.
    pub fn is_yaml(&self) -> bool {
        self.yaml.is_some()
    }

    /// How a document in YAML spells its keys.
    #[doc(hidden)]
    pub fn v2_dialect(&self) -> Option<v2::Dialect> {
        self.yaml.as_ref().map(|yaml| yaml.dialect)
    }

    /// Typed views of the root and the kernels. They show a v2 document under the keys of later versions.
    pub fn view(&self) -> Result<Metadata<'_>, Error> {
        self.view_after(None)
    }

    /// As [`view`](Self::view), and faster if the first kernel has the arguments of this one from an earlier document.
    /// Tensile's objects have a document for each kernel.
    pub fn view_after<'d>(&'d self, earlier: Option<&Kernel<'d>>) -> Result<Metadata<'d>, Error> {
        Metadata::read(self.yaml.as_ref().map_or(&self.source[..], |yaml| &yaml.translated), earlier)
            .map_err(|error| error.within(self.offset))
    }

    /// An owned copy, under the document's own keys.
    pub fn to_value(&self) -> Result<Value, Error> {
        match &self.yaml {
            Some(yaml) => Ok(yaml.value.clone()),
            None => Value::from_msgpack(&self.source).map_err(|error| error.within(self.offset)),
        }
    }

    /// As [`to_value`](Self::to_value), and in MessagePack as [`Value::outline_from_msgpack`].
    #[doc(hidden)]
    pub fn to_outline(&self) -> Result<Value, Error> {
        match &self.yaml {
            Some(_) => self.to_value(),
            None => Value::outline_from_msgpack(&self.source).map_err(|error| error.within(self.offset)),
        }
    }

    /// The stored form of a changed copy. What is unchanged keeps its bytes: order, widths, layout and padding.
    pub fn encode(&self, value: &Value) -> Result<Vec<u8>, Error> {
        self.encode_over(&if self.is_yaml() { Value::Nil } else { self.to_value()? }, value)
    }

    /// As [`encode`](Self::encode), given the copy as it was. Both may be outlines, if no `.args` has changed or moved.
    #[doc(hidden)]
    pub fn encode_over(&self, old: &Value, value: &Value) -> Result<Vec<u8>, Error> {
        let (mut out, padding) = match &self.yaml {
            Some(yaml) => (yaml::patch(yaml.text, value)?, &self.source[yaml.text.len()..]),
            None => {
                let (mut out, mut reader) = (Vec::with_capacity(self.source.len()), Reader::new(&self.source));
                msgpack::rewrite(&mut out, &mut reader, old, value)?;
                (out, reader.rest())
            }
        };
        out.extend_from_slice(padding);
        Ok(out)
    }

    /// The document in MessagePack, without padding.
    pub fn to_msgpack(&self) -> Result<Cow<'_, [u8]>, Error> {
        if let Some(yaml) = &self.yaml {
            return Ok(yaml.value.to_msgpack().into());
        }
        let mut reader = Reader::new(&self.source);
        reader.skip().map_err(|error| error.within(self.offset))?;
        Ok(reader.since(0).into())
    }

    /// Appends the document as YAML that any reader takes the same way, between `---` and `...`.
    pub fn write_yaml(&self, out: &mut Vec<u8>) -> Result<(), Error> {
        self.write(out, |out, msgpack| yaml::write(out, msgpack, Quoting::Portable))
    }

    /// Appends the document as indented JSON. Keys become text, and binary values hexadecimal text.
    pub fn write_json(&self, out: &mut Vec<u8>) -> Result<(), Error> {
        self.write(out, |out, msgpack| json::write(out, msgpack, json::Layout::Indented).map(|()| out.push(b'\n')))
    }

    fn write(&self, out: &mut Vec<u8>, write: fn(&mut Vec<u8>, &[u8]) -> Result<(), Error>) -> Result<(), Error> {
        let length = out.len();
        let msgpack = self.unchecked_msgpack();
        Reader::new(&msgpack).expect_few_values().and_then(|()| write(out, &msgpack)).map_err(|error| {
            out.truncate(length);
            error.within(self.offset)
        })
    }
}
