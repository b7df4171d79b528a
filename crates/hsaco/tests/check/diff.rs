//! Matching kernels, and what is compared of them.

use hsaco::File;
use hsaco::diff::{Snapshot, diff};

use crate::bundles::bundle;
use crate::damage::*;
use crate::{object, sound};

fn lines(old: &[u8], new: &[u8]) -> Vec<String> {
    let [old, new] = [old, new].map(|bytes| Snapshot::all(&File::new(bytes)).unwrap());
    let describe = |it: hsaco::diff::Difference| match (it.old, it.new) {
        (Some(index), None) => vec![format!("-{}", old[index].name())],
        (None, Some(index)) => vec![format!("+{}", new[index].name())],
        _ => it.changes.iter().map(ToString::to_string).collect(),
    };
    diff(&old, &new).into_iter().flat_map(describe).collect()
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
    let kernels = |counts: &[u32]| -> Vec<_> {
        let one = |&count: &u32| Snapshot::from_figures(None, "k", |name| (name == "vgpr_count").then(|| count.into()));
        counts.iter().map(one).collect()
    };
    let pairs = |old, new| diff(&kernels(old), &kernels(new)).iter().map(|it| (it.old, it.new)).collect::<Vec<_>>();
    assert_eq!(pairs(&[8, 16, 8], &[16, 8, 8]), []);
    assert_eq!(pairs(&[8, 16, 24], &[16, 24]), [(Some(0), None)]);
    assert_eq!(pairs(&[8, 16], &[16, 9, 32]), [(Some(0), Some(1)), (None, Some(2))]);
}
