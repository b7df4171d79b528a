//! MessagePack against rmpv, and the promise that only what changes is rewritten.

use hsaco_note::{Document, Dump, Node, Place, Value};
use proptest::prelude::*;

fn any_value() -> impl Strategy<Value = Value> {
    let awkward = ["n", "null", "~", "12", "1e3", "0x1f", ".inf", "", " a", "a, b", "a: b", "- a", "...", "it's", "#"];
    let scalar = prop_oneof![
        Just(Value::Nil),
        any::<bool>().prop_map(Value::Bool),
        (any::<i64>(), 0..64).prop_map(|(number, shift)| Value::from(number >> shift)),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::Float),
        prop::collection::vec(any::<char>(), 0..40).prop_map(|text| Value::Text(text.into_iter().collect())),
        prop::sample::select(awkward.to_vec()).prop_map(Value::from),
        prop::collection::vec(any::<u8>(), 0..20).prop_map(Value::Bytes),
        (0..100i8, prop::collection::vec(any::<u8>(), 0..20)).prop_map(|(kind, bytes)| Value::Ext(kind, bytes)),
    ];
    scalar.prop_recursive(4, 60, 18, |child| {
        prop_oneof![
            prop::collection::vec(child.clone(), 0..18).prop_map(Value::Array),
            prop::collection::vec((child.clone(), child), 0..5).prop_map(Value::Map),
        ]
    })
}

fn in_rmpv(value: &Value) -> rmpv::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => u64::try_from(*number).map_or_else(|_| (*number as i64).into(), Into::into),
        Value::Float(number) => (*number).into(),
        Value::Text(text) => text.as_str().into(),
        Value::Bytes(bytes) => bytes.clone().into(),
        Value::Ext(kind, bytes) => rmpv::Value::Ext(*kind, bytes.clone()),
        Value::Array(items) => rmpv::Value::Array(items.iter().map(in_rmpv).collect()),
        Value::Map(entries) => rmpv::Value::Map(entries.iter().map(|(k, v)| (in_rmpv(k), in_rmpv(v))).collect()),
        _ => rmpv::Value::Nil,
    }
}

proptest! {
    #[test]
    fn encoding_equals_rmpv(value in any_value()) {
        let mut expected = Vec::new();
        rmpv::encode::write_value(&mut expected, &in_rmpv(&value)).unwrap();
        prop_assert_eq!(&value.to_msgpack(), &expected);
        prop_assert_eq!(Value::from_msgpack(&expected).unwrap(), value);
    }

    #[test]
    fn any_value_can_replace_any_other(old in any_value(), new in any_value()) {
        let bytes = Document::from_msgpack(&old.to_msgpack()).encode(&new).unwrap();
        prop_assert_eq!(rmpv::decode::read_value(&mut &bytes[..]).unwrap(), in_rmpv(&new));
    }

    #[test]
    fn dumps_come_back_unchanged(value in any_value()) {
        let value = Value::map([("root", value)]);
        let (bytes, mut yaml, mut json) = (value.to_msgpack(), Vec::new(), Vec::new());
        Document::from_msgpack(&bytes).write_yaml(&mut yaml).unwrap();
        Document::from_msgpack(&bytes).write_json(&mut json).unwrap();
        serde_json::from_slice::<serde_json::Value>(&json).unwrap();
        prop_assert_eq!(Dump::from_text(str::from_utf8(&yaml).unwrap()).unwrap()[0].value().clone(), value.clone());
        prop_assert_eq!(Dump::from_text(str::from_utf8(&json).unwrap()).unwrap()[0].value().restored_from(&value), value);
    }
}

#[test]
fn a_list_as_a_key_survives_json_however_it_was_encoded() {
    let document = Document::from_msgpack(b"\x81\x92\xcc\x01\xa1\xff\x07");
    let (value, mut json) = (document.to_value().unwrap(), Vec::new());
    document.write_json(&mut json).unwrap();
    assert_eq!(Dump::from_text(str::from_utf8(&json).unwrap()).unwrap()[0].value().restored_from(&value), value);
}

#[test]
fn an_edit_keeps_widths_padding_and_bytes_that_are_not_utf8() {
    let document =
        |size: &[u8]| [b"\xde\x00\x03\xd9\x01a", size, b"\xa1b\xa2\xff\xfe\xa1c\xca\x3f\x80\0\0\0\0"].concat();
    let old = document(b"\xd1\x00\x01");
    let edited = |size: Value| {
        let mut value = Value::from_msgpack(&old).unwrap();
        value.insert("a", size);
        Document::from_msgpack(&old).encode(&value).unwrap()
    };
    assert_eq!(edited(2u32.into()), document(b"\xd1\x00\x02"));
    assert_eq!(edited(40_000u32.into()), document(b"\xd2\x00\x00\x9c\x40"));
}

#[test]
fn removing_an_item_keeps_the_bytes_of_those_after_it() {
    let old = b"\x93\xcc\x01\xcd\x00\x02\xce\x00\x00\x00\x03";
    let new = Document::from_msgpack(old).encode(&[2u32, 3].into_iter().collect()).unwrap();
    assert_eq!(new, b"\x92\xcd\x00\x02\xce\x00\x00\x00\x03");
}

#[test]
fn broken_data_is_reported_with_its_offset() {
    let place = |bytes: &[u8]| Document::from_msgpack(bytes).view().unwrap_err().place();
    assert_eq!(place(b"\xab\xcd\xef"), Place::Offset(0));
    assert_eq!(place(b"\x81\xa1a\xc1"), Place::Offset(3));
    assert_eq!(place(b"\x81\xa1a\xdd\xff\xff\xff\xff\x01"), Place::Offset(9));
}

#[test]
fn deep_nesting_and_exploding_aliases_are_refused() {
    assert!(Value::from_msgpack(&[0x91; 100_000]).unwrap_err().to_string().contains("64 levels"));
    assert!(Value::from_yaml(&"- ".repeat(100)).unwrap_err().to_string().contains("64 levels"));
    let levels = (1..30).map(|level| format!("k{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
    let bomb = format!("k0: &a0 x\n{}", levels.collect::<String>());
    assert!(Value::from_yaml(&bomb).unwrap_err().to_string().contains("aliases expand"));
}

proptest! {
    #[test]
    fn a_map_that_is_taken_apart_comes_together_again(values in prop::collection::vec(any_value(), 0..6), name in "k{0,40}") {
        let texts = ["", ".kd", "@kd", "x"].map(|end| Value::from(format!("{name}{end}")));
        let map = Value::map(values.into_iter().chain(texts).map(|value| (".key", value))).to_msgpack();
        let (mut frame, mut filling) = (Vec::new(), Vec::new());
        Node::new(&map).take_apart(&name, &[], &mut frame, &mut filling).unwrap();
        prop_assert_eq!(Node::new(&frame).put_together(&name, &filling), Some(map));
    }

    #[test]
    fn an_outline_is_written_back_as_the_whole_tree_is(args in any_value(), old in any_value(), new in any_value()) {
        let kernel = |size: &Value| Value::map([(".args", args.clone()), (".size", size.clone())]);
        let bytes = kernel(&old).to_msgpack();
        let document = Document::from_msgpack(&bytes);
        let outline = document.to_outline().unwrap();
        prop_assert_eq!(outline.get(".args"), Some(&Value::Bytes(args.to_msgpack())));
        let mut changed = outline.clone();
        changed.insert(".size", new.clone());
        prop_assert_eq!(document.encode_over(&outline, &changed).unwrap(), document.encode(&kernel(&new)).unwrap());
    }
}
