//! Matching kernels, and what is compared of them.

use hsaco::Files;
use hsaco::diff::Gates;
use hsaco::rows::{Cell, Row};

use crate::bundles::bundle;
use crate::damage::*;
use crate::{object, sound};

fn rows(old: &[u8], new: &[u8]) -> Vec<Row> {
    let old = Files::from_bytes(old.to_vec());
    let new = Files::from_bytes(new.to_vec());
    old.diff(&new, &Gates::new()).unwrap().rows().collect()
}

fn lines(old: &[u8], new: &[u8]) -> Vec<String> {
    let value = |cell: &Cell| match cell {
        Cell::Null => "(absent)".to_owned(),
        cell => cell.to_value().to_string(),
    };
    let describe = |row: &Row| match row["change"].as_str() {
        Some("removed") => format!("-{}", row["name"]),
        Some("added") => format!("+{}", row["name"]),
        _ => format!("{}: {}: {} → {}", row["name"], row["field"], value(&row["old"]), value(&row["new"])),
    };
    rows(old, new).iter().map(describe).collect()
}

#[test]
fn container_and_order_do_not_count() {
    let reordered = with_root(&sound(), |root| list(root, "amdhsa.kernels").reverse());
    assert_eq!(lines(&sound(), &bundle(&[("gfx90a:xnack-", &reordered)])), [""; 0]);
    assert_eq!(lines(&object("containers/plain.bundle"), &object("containers/compressed-v3.co")), [""; 0]);
}

#[test]
fn targets_count() {
    let expected = ["-reverse", "-gather", "-names", "+reverse", "+gather", "+names"];
    assert_eq!(lines(&object("v5-gfx1030.hsaco"), &object("v5-gfx1031.hsaco")), expected);
}

#[test]
fn figures_arguments_and_descriptor_fields() {
    let new = with_kernel(&sound(), |kernel| {
        kernel.insert(".vgpr_spill_count", 3u32);
        kernel.remove(".sgpr_spill_count");
        list(kernel, ".args")[1].insert(".size", 2u32);
    });
    let at = descriptor(&new, "reverse");
    let expected = [
        "reverse: vgpr_spill_count: 0 → 3",
        "reverse: sgpr_spill_count: 0 → (absent)",
        "reverse: .args[1].size: 4 → 2",
        "reverse: rsrc1.enable_ieee_mode: 1 → 0",
        "reverse: reserved_bits: (absent) → \"0x00000001 at byte 12\"",
    ];
    assert_eq!(lines(&sound(), &with_u32(&with_bits(&new, at + 48, (23, 1), 0), at + 12, 1)), expected);
}

#[test]
fn the_distance_to_the_code_does_not_count() {
    let at = descriptor(&sound(), "reverse");
    let moved = with_u64(&sound(), at + 16, symbol(&sound(), "gather").1 - at as u64);
    assert_eq!(lines(&sound(), &moved), ["reverse: code_size: 80 → 956"]);
}

#[test]
fn repeated_names_match_their_equals_first() {
    // No path is in both builds, so the paths do not say which kernels belong together.
    let baseline = |build: &str, counts: &[u32]| {
        let row = |(index, count)| {
            format!(r#"{{"file":"{build}{index}","object":{index},"name":"k","target":null,"vgpr_count":{count}}}"#)
        };
        counts.iter().enumerate().map(row).collect::<Vec<_>>().join("\n").into_bytes()
    };
    let differences = |old, new| lines(&baseline("old", old), &baseline("new", new));
    assert_eq!(differences(&[8, 16, 8], &[16, 8, 8]), [""; 0]);
    assert_eq!(differences(&[8, 16, 24], &[16, 24]), ["-k"]);
    assert_eq!(rows(&baseline("old", &[8, 16, 24]), &baseline("new", &[16, 24]))[0]["object"].as_u64(), Some(0));
    assert_eq!(differences(&[8, 16], &[16, 9, 32]), ["k: vgpr_count: 8 → 9", "+k"]);
}
