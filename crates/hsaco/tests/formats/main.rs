//! PAL, zebin and AMDIL through the library.

mod amdil;
mod damage;
mod pal;
mod rules;
mod zebin;

use hsaco::note::{Dump, Fields, Value};
use hsaco::{CodeObject, Edit, Error};

fn object(name: &str) -> Vec<u8> {
    hsaco_test_support::read(hsaco_test_support::testdata(name))
}

fn yaml(text: &str) -> Value {
    Value::from_yaml(text).unwrap()
}

fn with_kernel<T>(bytes: &[u8], name: &str, read: impl FnOnce(&hsaco::Kernel) -> T) -> T {
    let object = CodeObject::parse(bytes).unwrap();
    read(&object.kernels().map(Result::unwrap).find(|kernel| kernel.name() == name).unwrap())
}

/// A kernel's common keys.
fn keys(bytes: &[u8], name: &str) -> Value {
    with_kernel(bytes, name, |kernel| kernel.metadata().unwrap().node().to_value().unwrap())
}

fn field(bytes: &[u8], name: &str, key: &str) -> Option<i128> {
    with_kernel(bytes, name, |kernel| kernel.descriptor_fields().iter().find(|it| it.0.key() == key).map(|it| it.1))
}

/// Asserts that a map has the entries of another, written in YAML. `null` stands for an absent key.
#[track_caller]
fn assert_has(map: &Value, expected: &str) {
    for (key, value) in yaml(expected).entries() {
        assert_eq!(map.get(key.as_str().unwrap()).unwrap_or(&Value::Nil), value, "{key} of {map}");
    }
}

fn save(bytes: &[u8], change: impl FnOnce(&mut Edit)) -> Result<Vec<u8>, Error> {
    let mut edit = Edit::new(bytes);
    change(&mut edit);
    edit.save()?;
    edit.finish()
}

/// Carries out `KEY=VALUE` on a kernel. A key alone is removed.
fn assign(edit: &mut Edit, kernel: &str, assignments: &[&str]) {
    for assignment in assignments {
        match assignment.split_once('=') {
            Some((key, value)) => edit.set_text(kernel, key, value),
            None => edit.unset(kernel, assignment),
        };
    }
}

#[track_caller]
fn set(bytes: &[u8], kernel: &str, assignments: &[&str]) -> Vec<u8> {
    save(bytes, |edit| assign(edit, kernel, assignments)).unwrap()
}

#[track_caller]
fn force(bytes: &[u8], kernel: &str, assignments: &[&str]) -> Vec<u8> {
    save(bytes, |edit| assign(edit.force(true).create(true), kernel, assignments)).unwrap()
}

#[track_caller]
fn assert_refused(bytes: &[u8], kernel: &str, assignment: &str, reason: &str) {
    let message = save(bytes, |edit| assign(edit, kernel, &[assignment])).map(drop).unwrap_err().to_string();
    assert!(message.contains(reason), "{assignment}: {message}");
}

/// The metadata as JSON on one line.
fn dump(bytes: &[u8]) -> String {
    CodeObject::parse(bytes).unwrap().metadata().unwrap().unwrap().to_value().unwrap().to_string()
}

/// Applies the dump with the first occurrence of some text replaced.
#[track_caller]
fn apply(bytes: &[u8], old: &str, new: &str) -> Result<Vec<u8>, Error> {
    save(bytes, |edit| _ = edit.apply(edited_dump(bytes, old, new)))
}

#[track_caller]
fn force_apply(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    save(bytes, |edit| _ = edit.force(true).apply(edited_dump(bytes, old, new))).unwrap()
}

#[track_caller]
fn edited_dump(bytes: &[u8], old: &str, new: &str) -> Vec<Dump> {
    let text = dump(bytes);
    assert!(text.contains(old), "{text}");
    Dump::from_text(&text.replacen(old, new, 1)).unwrap()
}
