//! The texts that people and other tools hand in.

use std::sync::LazyLock;

use hsaco::check::Checks;
use hsaco::diff::Gates;
use hsaco::rows::{Address, Base, Condition, Query};
use hsaco_sample::{Linkage, Sampler};
use serde_json::Value;

use crate::reading::{open, strict};
use crate::wheels;
use crate::writing::Request;

/// A small, valid code object.
pub(crate) static OBJECT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let sampler = Sampler::new().targets(["gfx942".parse().unwrap()]).versions([5]).linkage(Linkage::Linked);
    sampler.kernels(1..=1).sample(0).unwrap().bytes
});

/// The input as a baseline, as Triton's JSON file, as a wheel's RECORD, as an address and as a condition.
pub fn texts(input: &[u8]) {
    baseline(input);
    let wheel = |name| wheels::pack(&[("a/k.hsaco", &OBJECT), (name, input)]);
    // Both are costly, so each gets only what looks like its own kind.
    if input.trim_ascii_start().starts_with(b"{") || input.starts_with(b"\xef\xbb\xbf") {
        triton(input, &wheel("a/k.json"));
    } else if input.contains(&b'/') && !input.starts_with(b"[") {
        record(&wheel("a-1.dist-info/RECORD"));
    }
    if let Ok(text) = str::from_utf8(input) {
        address(text);
        condition(text);
    }
}

fn baseline(input: &[u8]) {
    let saved = strict().open_bytes(input.to_vec());
    let values: Result<Vec<Value>, _> = serde_json::Deserializer::from_slice(input).into_iter().collect();
    let comparison = match saved.diff(&saved, &Gates::new()) {
        Err(error) => {
            let is_json = values.is_ok() && !error.message().contains("cannot be");
            return assert!(!is_json || !error.message().contains("not valid JSON"), "JSON is read as such: {error}");
        }
        Ok(comparison) => comparison,
    };
    assert_eq!(comparison.rows().collect::<Vec<_>>(), [], "a baseline does not differ from itself");
    if let Ok(values) = values {
        let count: usize = values.iter().map(|value| value.as_array().map_or(1, Vec::len)).sum();
        assert_eq!(comparison.totals().compared, count, "each row is a kernel");
    }
    let gates = Gates::new().increase(["vgpr_count".parse().unwrap()]).added(true);
    let other = strict().open_bytes(r#"{"name":"k","target":"gfx942","vgpr_count":8,"occupancy":4,"code_size":9}"#);
    if let (Ok(there), Ok(back)) = (saved.diff(&other, &gates), other.diff(&saved, &gates)) {
        let (one, other) = (there.totals(), back.totals());
        assert_eq!((one.added, one.removed), (other.removed, other.added), "what one way adds, the other removes");
        _ = (there.summary(), back.summary(), there.regressions(3), back.regressions(3), there.passes());
    }
}

fn triton(input: &[u8], wheel: &[u8]) {
    let (files, faults) = open(wheel);
    let rows = files.kernels(&Query::new()).expect("a bad JSON file costs no kernel");
    let (lds, has_failed) = (rows[0]["dynamic_lds"].as_u64(), faults.take());
    assert_eq!(rows[0]["occupancy"].as_u64().is_none(), has_failed, "occupancy is known, unless a fault says why not");
    _ = files.check(&Checks::new());
    let Ok(Value::Object(map)) = serde_json::from_slice(input) else { return };
    let Some(shared) = map.get("shared").and_then(Value::as_u64) else { return };
    // Parsers differ in which of two keys of one name they take.
    if String::from_utf8_lossy(input).matches("\"shared\"").count() == 1 && !input.contains(&b'\\') {
        assert!(has_failed || lds == Some(shared), "Triton's LDS is never passed over");
    }
}

fn record(wheel: &[u8]) {
    let longer = Request::replace(0, &[&OBJECT[..], b"more"].concat()).unwrap();
    // The text may itself be a damaged container.
    if let Ok(new) = longer.apply(&strict(), wheel) {
        wheels::expect_one_change(wheel, &new);
    }
}

fn address(text: &str) {
    let Ok(address) = text.parse::<Address>() else { return };
    if let Ok(number) = text.parse::<u64>() {
        let hexadecimal = u64::from_str_radix(text, 16).ok().filter(|_| text.trim_start_matches('+').len() == 16);
        assert!([Some(number), hexadecimal].contains(&address_as_number(&address)), "a number is itself");
    }
    _ = open(&OBJECT).0.locate(&[address], text.parse::<Base>().ok());
}

fn address_as_number(address: &Address) -> Option<u64> {
    u64::from_str_radix(address.to_string().strip_prefix("0x")?, 16).ok()
}

fn condition(text: &str) {
    let Ok(condition) = text.parse::<Condition>() else { return };
    // That would start LLVM.
    if condition.fields().iter().any(|field| field.needs_code()) {
        return;
    }
    let again: Condition = condition.to_string().parse().expect("a condition reads back");
    let files = strict().open_bytes(OBJECT.clone());
    let count = |condition| files.kernels(&Query::new().conditions([condition])).unwrap().len();
    assert_eq!(count(condition), count(again), "a condition means the same when it is read back");
}
