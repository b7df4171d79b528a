//! Reading YAML, and editing it in place.

use hsaco_note::{Document, Dump, Path, Place, Step, Value};

const TEXT: &str = "---
# kept
Version:   [1,0]
Kernels:
- Name: \"one\"   # also kept
  Size: 0x10
  Args:
    - Name: a
    - Name: b
- Name: two
...
\0";

fn edited(path: &[Step], change: impl Fn(&mut Value)) -> String {
    let document = Document::from_yaml(TEXT.as_bytes()).unwrap();
    let mut value = document.to_value().unwrap();
    change(value.at_mut(&path.iter().cloned().collect()).unwrap());
    String::from_utf8(document.encode(&value).unwrap()).unwrap()
}

#[test]
fn an_edit_leaves_the_rest_of_the_text() {
    let first = ["Kernels".into(), 0.into()];
    assert_eq!(edited(&[], |_| ()), TEXT);
    assert_eq!(edited(&first, |kernel| kernel.insert("Size", 4096u32)), TEXT.replace("0x10", "4096"));
    assert_eq!(edited(&first, |kernel| kernel.insert("Name", "a*")), TEXT.replace("\"one\"", "'a*'"));
    assert_eq!(
        edited(&first, |kernel| drop(kernel.remove("Args"))),
        TEXT.replace("  Args:\n    - Name: a\n    - Name: b\n", "")
    );
    assert_eq!(
        edited(&first, |kernel| kernel.insert("Attrs", Value::from_yaml("{Reqd: [8, 4, 2]}").unwrap())),
        TEXT.replace("Name: b\n", "Name: b\n  Attrs:\n    Reqd:            [ 8, 4, 2 ]\n")
    );
    let arguments = ["Kernels".into(), 0.into(), "Args".into()];
    assert_eq!(
        edited(&arguments, |list| drop(list.as_array_mut().unwrap().remove(0))),
        TEXT.replace("    - Name: a\n", "")
    );
    assert_eq!(
        edited(&arguments, |list| list.as_array_mut().unwrap().insert(1, Value::map([("Name", "c".into())]))),
        TEXT.replace("Name: a\n", "Name: a\n    - Name:            c\n")
    );
}

#[test]
fn a_change_to_an_anchored_value_does_not_reach_its_aliases() {
    let document = Document::from_yaml(b"a: &x 1\nb: *x\n").unwrap();
    let new = Value::from_yaml("{a: 2, b: 1}").unwrap();
    assert_eq!(Document::from_yaml(&document.encode(&new).unwrap()).unwrap().to_value().unwrap(), new);
}

#[test]
fn names_stay_text_whether_quoted_or_not() {
    for name in ["n", "y", "on", "null", "inf", "12", "true"] {
        for text in [format!(".name: {name}"), format!("Name: {name}"), format!(".name: !str {name}")] {
            assert_eq!(Value::from_yaml(&text).unwrap().entries()[0].1, Value::from(name), "{text}");
        }
    }
    assert_eq!(Value::from_yaml(r#"{".name": null}"#).unwrap().get(".name"), Some(&Value::Nil));
}

#[test]
fn mistakes_and_values_have_lines() {
    assert_eq!(Dump::from_text("a: 1\nb: [1, 2}\nc: 3\n").unwrap_err().place(), Place::Line(2));
    assert_eq!(Dump::from_text("a: 1\nb: 99999999999999999999\n").unwrap_err().place(), Place::Line(2));
    let dumps = Dump::from_text("{\"a\": 1}\n{\n\t\"a\": [\n1,\n\"\\ud83d\\ude00\"]\n}\n").unwrap();
    let path: Path = [Step::from("a"), 1.into()].into_iter().collect();
    assert_eq!((dumps[1].line(&path), dumps[1].value().at(&path)), (Some(5), Some(&"😀".into())));
}

#[test]
fn sorted_keys_and_integer_keys_as_text_are_restored() {
    let original = Value::from_yaml("{z: 1.0, registers: {11794: 1, 9: 2}}").unwrap();
    let from_jq = Value::from_yaml(r#"{"registers": {"10": 5, "11794": 3.0, "9": "2"}, "z": 1}"#).unwrap();
    let expected = Value::from_yaml("{z: 1.0, registers: {11794: 3, 9: 2, 10: 5}}").unwrap();
    assert_eq!(from_jq.restored_from(&original), expected);
    let paths: Vec<_> = original.differences(&expected).iter().map(|found| found.path.to_string()).collect();
    assert_eq!(paths, ["registers[11794]", "registers[10]"]);
}

#[test]
fn the_bits_of_a_nan_are_restored_in_values_and_keys() {
    let nan = || Value::Float(f64::from_bits(u64::MAX));
    let keys = [nan(), Value::from_iter([nan()]), Value::map([(nan(), nan())])];
    let original = Value::map(keys.map(|key| (key, nan())));
    let (bytes, mut yaml, mut json) = (original.to_msgpack(), Vec::new(), Vec::new());
    Document::from_msgpack(&bytes).write_yaml(&mut yaml).unwrap();
    Document::from_msgpack(&bytes).write_json(&mut json).unwrap();
    for dump in [yaml, json] {
        assert_eq!(Value::from_yaml(str::from_utf8(&dump).unwrap()).unwrap().restored_from(&original), original);
    }
}

#[test]
fn an_edit_between_values_that_json_spells_alike_is_kept() {
    let original = Value::from_yaml("[.inf, .nan, -.inf, !bin '0102', !ext '0102']").unwrap();
    let edited = Value::from_yaml("[-.inf, .inf, .nan, !ext '0102', !bin '0102']").unwrap();
    assert_eq!(edited.restored_from(&original), edited);
}

#[test]
fn a_tab_in_a_printf_record_stays_as_llvm_writes_it() {
    let document = Value::map([("Printf", Value::from_iter(["1:0:a\tb"]))]);
    let yaml = hsaco_note::v2::to_yaml(&document).unwrap();
    assert_eq!(yaml, b"---\nPrintf:\n  - '1:0:a\tb'\n...\n");
    assert_eq!(Document::from_yaml(&yaml).unwrap().to_value().unwrap(), document);
}

#[test]
fn a_value_that_is_not_text_keeps_its_type_under_a_key_that_holds_text() {
    for value in [Value::Int(12), Value::Bool(true), Value::Float(1.5), Value::Nil] {
        let map = Value::map([(".name", value.clone())]);
        assert_dump_reads_back(&Value::map([("Name".into(), value), (map, Value::Nil)]));
    }
}

#[test]
fn a_long_key_within_a_key_reads_back() {
    let inner = Value::map([("long".repeat(300), Value::Nil)]);
    assert_dump_reads_back(&Value::map([(inner, Value::Nil)]));
}

#[track_caller]
fn assert_dump_reads_back(value: &Value) {
    let mut text = Vec::new();
    Document::from_value(value).write_yaml(&mut text).unwrap();
    assert_eq!(Value::from_yaml(str::from_utf8(&text).unwrap()).unwrap(), *value);
}
