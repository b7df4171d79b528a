//! Profiles, and the names of kernels that they and people spell.

use hsaco::rows::Query;
use hsaco::{Edit, Selection, names};

use crate::reading::strict;
use crate::texts::OBJECT;

/// The input as a profile of an object whose kernel is called `k`.
pub fn profile(input: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let Ok(profile) = strict().open_profile(&file) else { return };
    let files = strict().open_bytes(with_name("k").expect("k is a name"));
    let Ok(rows) = files.with_profile(&profile).and_then(|files| files.kernels(&Query::new())) else { return };
    assert!(rows.len() <= 1, "a profile adds no kernel");
}

/// The input as the name of a kernel.
pub fn name(input: &[u8]) {
    let Ok(name) = str::from_utf8(input) else { return };
    let spellings = [name.into(), names::demangled(name), names::short(name)];
    let Some(object) = with_name(name) else { return };
    let files = strict().open_bytes(object);
    let count = |text: &str| Ok::<_, hsaco::Error>(files.select(&Selection::new().kernels([text]))?.objects()?.len());
    let counts = spellings.map(|text| count(&text).ok());
    let is_symbol = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    assert!(!is_symbol || counts[0] == Some(1), "a kernel is found by its own name");
}

fn with_name(name: &str) -> Option<Vec<u8>> {
    let object = hsaco::CodeObject::parse(&OBJECT).unwrap();
    let old = object.kernels().flatten().next().unwrap();
    let mut edit = Edit::new(&OBJECT);
    edit.rename(old.name(), name);
    edit.finish().ok()
}
