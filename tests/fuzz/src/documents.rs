//! Note records, MessagePack and YAML.

use hsaco::note::{Document, Dump, Fields, Note, Printf, Value, v2};
use hsaco::target::TargetId;

use crate::choice;

/// The input as a run of note records, and as MessagePack.
pub fn notes(input: &[u8]) {
    let mut end = 0;
    for note in Note::all(input, 0).flatten() {
        assert_eq!(note.offset(), end, "records follow each other");
        end += note.bytes().len() as u64;
        assert_eq!(note.with_data(note.data()), note.bytes(), "no edit, same bytes");
        let data = [note.data(), b"!"].concat();
        let longer = note.with_data(&data);
        let again = Note::all(&longer, 0).next().unwrap().unwrap();
        assert_eq!((again.owner(), again.note_type(), again.data()), (note.owner(), note.note_type(), &data[..]));

        _ = (v2::Version::parse(note.data()), v2::Hsail::parse(note.data()), v2::Isa::parse(note.data()));
        if let Some(Ok(found)) = note.document() {
            _ = found.view();
        }
    }
    _ = Dump::from_msgpack(input);
    document(input, |bytes| Some(Document::from_msgpack(bytes)));
}

/// The input as the YAML of an object, and as a dump that a user hands back.
pub fn yaml(input: &[u8]) {
    _ = str::from_utf8(input).map(Dump::from_text);
    document(input, |bytes| Document::from_yaml(bytes).ok());
}

fn document(input: &[u8], open: fn(&[u8]) -> Option<Document<'_>>) {
    let Some(document) = open(input) else { return };
    views(&document);
    let Ok(value) = document.to_value() else { return };
    assert_eq!(document.encode(&value).unwrap(), input, "no edit, same bytes");
    assert_same(&value, &Value::from_msgpack(&value.to_msgpack()).unwrap(), "MessagePack");

    let mut edited = value.clone();
    edit(&mut edited, choice(input));
    if let Ok(bytes) = document.encode(&edited) {
        assert_same(&edited, &open(&bytes).unwrap().to_value().unwrap(), "an edit");
    }
    _ = value.differences(&edited);

    let mut text = Vec::new();
    if document.write_yaml(&mut text).is_ok() {
        let read = Value::from_yaml(str::from_utf8(&text).unwrap()).unwrap();
        assert_same(&value, &read.restored_from(&value), "a YAML dump");
    }
    _ = document.write_json(&mut text);
}

#[track_caller]
fn assert_same(written: &Value, read: &Value, what: &str) {
    assert!(written == read, "{what} does not read back: {:?}", written.differences(read));
}

fn views(document: &Document) {
    let Ok(view) = document.view() else { return };
    fields(view.root());
    for kernel in view.kernels() {
        fields(kernel);
        kernel.args().for_each(|argument| fields(&argument));
    }
}

fn fields<'a>(map: &impl Fields<'a>) {
    for (key, node) in map.fields().filter_map(|(key, node)| Some((key, node?))) {
        key.value_type().accepts(node);
        for text in node.items().chain([node]).filter_map(|item| item.as_str()) {
            _ = Printf::parse(&text);
            if let Ok(target) = text.parse::<TargetId>() {
                assert_eq!(target.to_string().parse(), Ok(target), "a target id reads back");
            }
        }
    }
}

/// Replaces, removes or adds one value somewhere.
fn edit(value: &mut Value, choice: usize) {
    let new = match choice % 7 {
        0 => Value::from(70_000u32),
        1 => "n".into(),
        2 => "two\nlines: #".into(),
        3 => [1u32, 2].into_iter().collect(),
        4 => Value::map([("key", Value::Array(Vec::new()))]),
        5 => Value::Nil,
        _ => true.into(),
    };
    let (position, action) = (choice / 7 % (value.items().len() + value.entries().len()).max(1), choice / 3 % 8);
    let further = choice.wrapping_mul(31) / 5 % 1_000_003;
    match value {
        Value::Array(items) if action == 0 || items.is_empty() => items.insert(position, new),
        Value::Map(entries) if action == 0 || entries.is_empty() => entries.push(("added".into(), new)),
        Value::Array(items) if action == 1 => drop(items.remove(position)),
        Value::Map(entries) if action == 1 => drop(entries.remove(position)),
        Value::Array(items) if action > 2 => edit(&mut items[position], further),
        Value::Map(entries) if action > 2 => edit(&mut entries[position].1, further),
        _ => *value = new,
    }
}
