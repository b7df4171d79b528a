//! `prune` deletes nothing on a guess, and gives back the space that edits have freed.

use hsaco_container::plain_bundle;
use serde_json::json;

use crate::harness::Shell;

const MACH_OFFSET: usize = 48;

fn bundle_of(objects: &[(&str, &[u8])]) -> Vec<u8> {
    let ids: Vec<_> = objects.iter().map(|(target, _)| format!("hipv4-amdgcn-amd-amdhsa--{target}")).collect();
    let rows: Vec<_> = ids.iter().zip(objects).map(|(id, (_, bytes))| (id.as_str(), *bytes)).collect();
    let mut bundle = plain_bundle(&rows, 4096);
    bundle.resize(bundle.len().next_multiple_of(4096), 0);
    bundle
}

#[test]
fn every_bundle_still_serves_the_gpus_that_it_may_have_served() {
    let shell = Shell::new();
    let [gfx906, gfx1030, gfx1100, mut newer] =
        ["v4-gfx906", "v5-gfx1030", "v6-gfx1100", "v6-gfx12-generic"].map(|name| shell.read(&format!("{name}.hsaco")));
    newer[MACH_OFFSET] = 0xf0;
    let bundles = [
        bundle_of(&[("gfx906", &gfx906), ("gfx1030", &gfx1030), ("gfx1100", &gfx1100)]),
        bundle_of(&[("gfx906", &gfx906), ("gfx1030", &gfx1030), ("gfx11-9-generic", &newer)]),
        bundle_of(&[("gfx906", &gfx906), ("gfx1030", &gfx1030), ("gfx1031", &gfx1100)]),
    ];
    shell.write("in", bundles.concat());
    let (_, remarks) = shell.exits(0, "hsaco prune in --keep gfx906,gfx1100 -o out");
    assert!(remarks.contains("1 object for gfx11-9-generic, an unknown target"), "{remarks}");
    assert!(remarks.contains("1 object labelled gfx1031 but built for gfx1100"), "{remarks}");
    let sizes = [&gfx906, &gfx1100, &gfx906, &newer, &gfx906, &gfx1100].map(Vec::len);
    assert_eq!(shell.column("hsaco ls out", "size"), json!(sizes));
}

#[test]
fn a_misspelt_gpu_is_refused() {
    let shell = Shell::new();
    shell.ok("hsaco bundle v5-gfx90a.hsaco v5-gfx1030.hsaco -o in");
    shell.fails("hsaco prune in --keep gfx1030,gfx90b -o out", &["gfx90b is neither", "did you mean gfx90a?"]);
    assert!(!shell.path("out").exists());
    shell.ok("hsaco prune in --keep gfx1030,gfx90b --force -o out");
    assert_eq!(shell.column("hsaco ls out", "target"), json!(["gfx1030"]));
}

#[test]
fn a_file_with_a_damaged_bundle_is_not_pruned() {
    let shell = Shell::new();
    let sound = bundle_of(&[("gfx906", &shell.read("v4-gfx906.hsaco")), ("gfx1030", &shell.read("v5-gfx1030.hsaco"))]);
    shell.write("in", [&sound[..], &sound[..5000]].concat());
    shell.fails("hsaco prune in --keep gfx906 --force -o out", &["bundle at"]);
    assert!(!shell.path("out").exists());
}
