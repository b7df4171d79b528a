//! Which entries a set of GPUs needs.

use hsaco_container::{Pruning, plain_bundle};

use crate::*;

fn bundle_of(targets: &[&str]) -> Vec<u8> {
    let id =
        |target: &&str| if target.starts_with("gfx") { GFX906.replace("gfx906", target) } else { (*target).into() };
    let ids: Vec<String> = targets.iter().map(id).collect();
    plain_bundle(&ids.iter().map(|id| (id.as_str(), &b"code"[..])).collect::<Vec<_>>(), 8)
}

/// Bare payloads here are the bitcode magic and a target.
fn plan(file: &[u8], gpus: &str) -> Pruning {
    let gpus: Vec<_> = gpus.split(',').map(|gpu| gpu.parse().unwrap()).collect();
    Pruning::plan(file, OPTIONS, &gpus, |bytes| str::from_utf8(bytes.get(4..)?).ok()?.parse().ok()).unwrap()
}

fn targets(entries: &[Entry]) -> String {
    entries.iter().map(target).collect::<Vec<_>>().join(",")
}

#[test]
fn what_hip_would_accept_stays() {
    let file = bundle_of(&["gfx90a", "gfx906:xnack+", "gfx906:xnack-", "gfx1030", "gfx10-3-generic", "gfx11-generic"]);
    let cases = [
        ("gfx90a:sramecc+:xnack-", "gfx90a"),
        ("gfx906", "gfx906:xnack+,gfx906:xnack-"),
        ("gfx906:sramecc-:xnack-", "gfx906:xnack-"),
        ("gfx1030", "gfx1030,gfx10-3-generic"),
        ("gfx1035,gfx1151", "gfx10-3-generic,gfx11-generic"),
        ("gfx10-3-generic", "gfx10-3-generic"),
    ];
    for (gpus, kept) in cases {
        let pruning = plan(&file, gpus);
        assert_eq!(targets(&pruning.kept), kept);
        assert!(pruning.emptied.is_empty() && pruning.unserved.is_empty(), "{gpus}");
        let pruned = rewrite::<Error>(&file, OPTIONS, false, |entry| pruning.action(entry), |_, _| unreachable!());
        assert_eq!(pruned.unwrap().to_vec(), bundle_of(&kept.split(',').collect::<Vec<_>>()));
    }
}

#[test]
fn bundles_left_without_code_and_gpus_without_code_are_named() {
    let file = [bundle_of(&["gfx906", "gfx1030"]), bundle_of(&["gfx906", "gfx908"]), bundle_of(&[])].concat();
    let pruning = plan(&file, "gfx1030,gfx1100");
    assert_eq!(pruning.emptied.iter().map(|lost| targets(lost)).collect::<Vec<_>>(), ["gfx906,gfx908"]);
    assert_eq!(pruning.unserved, ["gfx1100".parse().unwrap()]);
}

#[test]
fn entries_for_no_amd_processor_stay_but_only_spirv_serves() {
    for (id, serves) in [(SPIRV, true), ("openmp-nvptx64-nvidia-cuda--sm_80", false)] {
        let pruning = plan(&bundle_of(&["gfx906", id]), "gfx1030");
        assert_eq!((pruning.kept[0].id.as_deref(), targets(&pruning.removed).as_str()), (Some(id), "gfx906"));
        assert_eq!((pruning.emptied.is_empty(), pruning.unserved.is_empty()), (serves, serves));
    }
}

#[test]
fn bare_objects_in_an_archive_are_one_choice() {
    let file =
        ar(&[("a", b"BC\xc0\xdegfx906"), ("b", &bundle_of(&["gfx908", "gfx1030"])), ("c", b"BC\xc0\xdegfx1030")]);
    let pruning = plan(&file, "gfx1030");
    assert_eq!((targets(&pruning.removed).as_str(), pruning.emptied.len()), ("gfx906,gfx908", 0));
    assert_eq!(targets(&plan(&file, "gfx908").emptied[0]), "gfx906,gfx1030");
}

#[test]
fn what_may_serve_a_gpu_stays_with_a_remark() {
    let file = bundle_of(&["gfx906", "gfx9990", "gfx9991:xnack+", "gfx11-generic", "gfx99-generic", "gfx906-odd"]);
    let cases = [
        ("gfx906", "gfx906,gfx99-generic,gfx906-odd", 2),
        ("gfx1100", "gfx11-generic,gfx99-generic,gfx906-odd", 2),
        ("gfx9990", "gfx9990,gfx11-generic,gfx99-generic,gfx906-odd", 3),
        ("gfx9991:xnack-", "gfx11-generic,gfx99-generic,gfx906-odd", 3),
        ("unknown-0xf0", "gfx9990,gfx9991:xnack+,gfx11-generic,gfx99-generic,gfx906-odd", 5),
    ];
    for (gpu, kept, remarks) in cases {
        let pruning = plan(&file, gpu);
        assert_eq!((targets(&pruning.kept).as_str(), pruning.remarks("a").len()), (kept, remarks), "{gpu}");
        assert!(pruning.emptied.is_empty() && pruning.unserved.is_empty(), "{gpu}");
    }
}

#[test]
fn a_bare_object_stays_if_its_processor_is_only_a_number_or_cannot_be_read() {
    let file = ar(&[("a", b"BC\xc0\xdeunknown-0xf0"), ("b", b"BC\xc0\xde?"), ("c", b"BC\xc0\xdegfx906")]);
    let pruning = plan(&file, "gfx1030");
    assert_eq!(targets(&pruning.removed), "gfx906");
    let remarks = [
        "a keeps 1 object for unknown-0xf0, an unknown target that may serve a kept GPU.",
        "a keeps 1 object whose target cannot be told.",
    ];
    assert_eq!(pruning.remarks("a"), remarks);
}

#[test]
fn an_object_stays_if_its_contents_may_serve_though_its_label_does_not() {
    let cases = [
        ("gfx906", "gfx1030", true),
        ("gfx906", "gfx10-3-generic", true),
        ("gfx906", "unknown-0xf0", true),
        ("gfx9990", "gfx1030", true),
        ("gfx9990", "unknown-0xf0", false),
        ("gfx906", "gfx908", false),
    ];
    for (label, own, stays) in cases {
        let payload = [b"BC\xc0\xde", own.as_bytes()].concat();
        for compress in [false, true] {
            let file = hsaco_container::bundle(&[(label.parse().unwrap(), &payload)], compress).unwrap();
            let pruning = plan(&file, "gfx1030");
            let remark = format!("a keeps 1 object with the target ID {label} but built for {own}.");
            assert_eq!((pruning.removed.is_empty(), pruning.remarks("a") == [remark]), (stays, stays), "{label} {own}");
        }
    }
}

#[test]
fn a_gpu_is_unknown_unless_the_tables_or_the_file_name_it() {
    let pruning = plan(&bundle_of(&["gfx90a", "gfx9990"]), "gfx90b,gfx1030,gfx9990:xnack-,dg2");
    assert_eq!(pruning.unknown, ["gfx90b".parse().unwrap()]);
}

#[test]
fn a_row_without_a_label_is_judged_by_its_object() {
    let words: [&[u64]; 3] = [&[0x2_ad10_ff10, 144, 32, 2], &[0x4_0001, 0, 0, 112, 10], &[0x4_0001, 0, 0, 128, 11]];
    let tables = words.concat().into_iter().flat_map(u64::to_le_bytes);
    let offload: Vec<_> = tables.chain(*b"BC\xc0\xdegfx906\0\0\0\0\0\0BC\xc0\xdegfx1030\0\0\0\0\0").collect();
    let pruning = plan(&offload, "gfx1030");
    assert_eq!([targets(&pruning.kept), targets(&pruning.removed)], ["gfx1030", "gfx906"]);
}
