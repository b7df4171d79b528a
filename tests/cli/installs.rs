//! Whole folders: `--copy-rest`, `prune --delete`, `retarget --add` without a selection, and `check` on sets of files.

mod accounts;
mod rocblas;
mod tensile;

use hsaco::check::{self, Checks};
use hsaco::{Destination, Patch};
use hsaco_test_support::{archives, real};
use serde_json::json;

use crate::harness::Shell;

/// Every name below a folder, with its kind, mode, link and contents.
fn snapshot(shell: &Shell, folder: &str) -> String {
    shell.ok(&format!("cd {folder} && find . -printf '%p %y %m %l\\n' -type f -exec cksum {{}} + | sort"))
}

/// A library with its links, a bundle that serves gfx1031 already, files as Tensile names them, and others.
fn install() -> Shell {
    let shell = Shell::new();
    shell.ok("mkdir -p in/lib/library in/share/empty && cd in/lib \
         && cp ../../containers/mixed.so libx.so.1.0 && ln -s libx.so.1.0 libx.so.1 && ln -s libx.so.1 libx.so \
         && hsaco bundle ../../v5-gfx1030.hsaco ../../v5-gfx1031.hsaco -o served.co && cd library \
         && cp ../../../v5-gfx1030.hsaco Kernels-gfx1030.hsaco && cp ../../../v4-gfx906.hsaco Kernels-gfx906.hsaco \
         && hsaco bundle Kernels-gfx1030.hsaco --compress -o Gemm_gfx1030.co \
         && hsaco bundle Kernels-gfx906.hsaco --compress -o Gemm_gfx906.co \
         && echo gfx1030 > Index_gfx1030.dat && cd ../../share \
         && echo 'echo hello' > tool && chmod 750 tool empty && touch -d 2020-01-01 tool");
    shell
}

#[test]
fn an_install_is_made_to_serve_a_gpu_once() {
    let shell = install();
    shell.exits(1, "hsaco check in --gpu gfx1031");
    let before = snapshot(&shell, "in");
    shell.ok("hsaco retarget in --to gfx1031 --add --dry-run");
    let (_, remarks) = shell.exits(0, "hsaco retarget in --to gfx1031 --add --copy-rest -o out");
    assert_eq!(snapshot(&shell, "in"), before);
    assert!(remarks.contains("1 other file, such as in/lib/library/Index_gfx1030.dat"), "{remarks}");
    assert!(remarks.contains("1 file changed, 2 copied, 5 passed over, 0 failed."), "{remarks}");
    shell.ok("hsaco check out --gpu gfx1031,gfx1030 && hsaco check out/lib/libx.so --gpu gfx1031,gfx906");
    // This is what clang builds for gfx1031.
    shell.ok("cmp out/lib/library/Kernels-gfx1031.hsaco v5-gfx1031.hsaco && cmp in/lib/served.co out/lib/served.co");
    assert_eq!(shell.column("hsaco ls out/lib/library/Gemm_gfx1031.co", "target"), json!(["gfx1031"]));

    let first = snapshot(&shell, "out");
    assert_eq!(
        shell.exits(0, "hsaco retarget out --to gfx1031 --add -i"),
        (String::new(), "Nothing changes.\n".into())
    );
    shell.ok("hsaco retarget in --to gfx1031 --add --copy-rest -o out");
    assert_eq!(snapshot(&shell, "out"), first);
    shell
        .ok("hsaco retarget in -t gfx1030 --to gfx1031 --add -i && hsaco retarget in -t gfx1030 --to gfx1031 --add -i");
    assert_eq!(snapshot(&shell, "in"), first);
}

#[test]
fn the_library_does_the_same() {
    let shell = install();
    shell.ok("hsaco retarget in --to gfx1031 --add --copy-rest -o served");
    shell.ok("hsaco prune served --keep gfx1031 --delete --strip-debug --copy-rest -o theirs");
    let gpu = check::gpu("gfx1031").unwrap();
    let served = hsaco::open(shell.path("in")).unwrap().patch(&Patch::add_target(gpu.clone())).unwrap();
    let pruned = served.patch(&Patch::prune([gpu.clone()]).delete(true).strip_debug(true)).unwrap();
    let verdicts = pruned.verdicts(&Checks::new().gpus([gpu])).unwrap();
    assert_eq!(Vec::from_iter(verdicts.iter().filter_map(|row| row["verdict"].as_str())), ["served"; 4]);
    pruned.save_to(&Destination::StandIn(shell.path("ours"))).unwrap();
    assert_eq!(snapshot(&shell, "ours"), snapshot(&shell, "theirs"));
}

#[test]
fn a_stand_in_has_the_rest_and_its_links_lead_to_the_new_files() {
    let shell = install();
    shell.ok("hsaco prune in --keep gfx906,gfx1030,gfx1031 --copy-rest -o same");
    assert_eq!(snapshot(&shell, "same"), snapshot(&shell, "in"));
    shell.ok("test same/share/tool -ot in/lib/served.co");

    shell.ok("ln -s $PWD/in/lib/libx.so in/share/absolute && ln -s ../../nowhere in/share/dangling \
         && ln -s ../lib in/share/folder && echo text > outside \
         && ln -s ../outside in/escaping && ln -s ../containers/plain.bundle in/a && ln -s ../containers/plain.bundle in/b");
    let outside = shell.read("containers/plain.bundle");
    for _ in 0..2 {
        shell.ok("hsaco prune in --keep gfx1030 --copy-rest -o deep/out");
    }
    assert_eq!(shell.read("containers/plain.bundle"), outside);
    for link in ["lib/libx.so", "share/absolute", "share/folder/libx.so", "a", "b"] {
        let targets = shell.column(&format!("hsaco ls deep/out/{link} --summary"), "target");
        assert_eq!(targets, json!(["gfx1030"]), "{link}");
    }
    shell.ok("cmp deep/out/escaping outside && test -L deep/out/share/dangling -a -L deep/out/b");
    // Now the link's own file changes no more, and then again: the old link must not be written through.
    shell.ok("hsaco prune in --keep gfx906,gfx1030,gfx1031 --copy-rest -o deep/out && test -L deep/out/a");
    shell.ok("hsaco prune in --keep gfx1030 --copy-rest -o deep/out");
    assert_eq!(shell.read("containers/plain.bundle"), outside);

    shell.fails("hsaco prune in --keep gfx906 --copy-rest -o in/out", &["must lie apart"]);
    shell.fails("hsaco prune in/lib/served.co --keep gfx1030 --copy-rest -o out", &["is no folder"]);
}

#[test]
fn one_bad_file_stops_nothing() {
    let shell = install();
    shell.write("in/lib/broken.so", &shell.read("containers/plain.bundle")[..5000]);
    shell.ok("cp v5-gfx1030.hsaco in/lib/nameless.hsaco");
    let phrases =
        ["broken.so", "nameless.hsaco", "put it in a bundle", "1 file changed, 2 copied, 5 passed over, 2 failed."];
    shell.fails("hsaco retarget in --to gfx1031 --add --copy-rest -o out", &phrases);
    shell.ok("cmp in/lib/broken.so out/lib/broken.so && hsaco check out/lib/libx.so --gpu gfx1031");
    shell.fails("hsaco retarget in -t gfx1030 --to gfx1032 -n --force", &["broken.so", "5 files changed"]);
}

#[test]
fn a_copy_replaces_nothing() {
    let shell = install();
    shell.ok("ln -s Kernels-gfx1030.hsaco in/lib/library/Kernels-gfx1031.hsaco");
    shell.fails("hsaco retarget in --to gfx1031 --add -i", &["Kernels-gfx1031.hsaco is in the way"]);
    shell.ok("cmp in/lib/library/Kernels-gfx1030.hsaco v5-gfx1030.hsaco");
}

#[test]
fn a_folder_that_is_named_after_a_gpu_gets_a_twin() {
    let shell = Shell::new();
    shell.ok("mkdir -p in/hsa/gfx1030/moe && cp v5-gfx1030.hsaco in/hsa/gfx1030/moe/a.co");
    shell.ok("hsaco retarget in --to gfx1031 --add -i && cmp in/hsa/gfx1031/moe/a.co v5-gfx1031.hsaco");
}

#[test]
fn kpack_archives_get_a_copy_or_another_entry() {
    let shell = Shell::new();
    let [gfx906, gfx1030] = ["v4-gfx906.hsaco", "v5-gfx1030.hsaco"].map(|name| shell.read(name));
    shell.ok("mkdir in");
    shell.write(
        "in/blas_gfx1030.kpack",
        archives::kpack(&[("a#0", "gfx1030", &gfx1030), ("a#1", "gfx1030", &gfx1030)], true),
    );
    shell.write("in/all.kpack", archives::kpack(&[("b#0", "gfx906", &gfx906), ("b#0", "gfx1030", &gfx1030)], true));
    shell.ok("hsaco retarget in --to gfx1031 --add -i && hsaco check in --gpu gfx1030,gfx1031");
    assert_eq!(shell.column("hsaco ls in/blas_gfx1031.kpack", "target"), json!(["gfx1031", "gfx1031"]));
    assert_eq!(shell.column("hsaco ls in/all.kpack -t gfx1031", "member"), json!(["b#0"]));
    assert_eq!(shell.exits(0, "hsaco retarget in --to gfx1031 --add -i").1, "Nothing changes.\n");
}

#[test]
fn donors_keep_their_features() {
    let shell = Shell::new();
    shell.ok("for to in gfx900:xnack+ gfx900:xnack-; do hsaco retarget v4-gfx906.hsaco --to $to -f -o $to; done");
    shell.ok("hsaco bundle gfx900:xnack+ gfx900:xnack- v5-gfx1030.hsaco -o in");
    shell.ok("hsaco retarget in --to gfx902 --add -o both && hsaco retarget in --to gfx902:xnack- --add -o one");
    let added = |file| shell.column(&format!("hsaco ls {file} -t gfx902"), "target");
    assert_eq!((added("both"), added("one")), (json!(["gfx902:xnack+", "gfx902:xnack-"]), json!(["gfx902:xnack-"])));
}

#[test]
fn without_a_safe_donor_the_nearest_is_named() {
    let shell = Shell::new();
    shell.ok("hsaco retarget v6-gfx1100.hsaco --to gfx1102 -f -o gfx1102");
    shell.ok("hsaco bundle v5-gfx1030.hsaco v6-gfx1100.hsaco gfx1102 -o in");
    shell.fails(
        "hsaco retarget in --to gfx1103 --add -o out",
        &["that for gfx1102", "only gfx1102 has a bug", "--force"],
    );
    shell.fails("hsaco retarget in --to gfx1151 --add -o out", &["that for gfx1100", "gfx11.0 and gfx11.5 differ"]);
    shell.fails("hsaco retarget in --to gfx942 --add --force -o out", &["other generations"]);
    assert!(!shell.path("out").exists());
    let changes = shell.ok("hsaco retarget in --to gfx1103 --add --force -o out");
    assert!(changes.contains(r#"target: "gfx1102" → "gfx1103""#), "{changes}");
    // Generic code serves its members as it is.
    shell.ok("hsaco bundle v6-gfx12-generic.hsaco -o generic && hsaco retarget generic --to gfx1201 --add -o same");
    shell.ok("cmp generic same");

    shell.ok("mkdir set && cp v6-gfx1100.hsaco v5-gfx1030.hsaco set");
    shell.fails("hsaco retarget set --to gfx1103 --add -i", &["set: no code is known to run on gfx1103", "1 failed"]);
    shell.ok("cp gfx1102 set/only-gfx1102.hsaco && hsaco retarget set --to gfx1103 --add --force -i");
    assert_eq!(shell.ok("ls set/*gfx1103*"), "set/only-gfx1103.hsaco\n");
}

#[test]
fn delete_drops_only_files_with_nothing_else_in_them() {
    let shell = install();
    let gfx906 = shell.read("v4-gfx906.hsaco");
    shell.write("in/lib/library/x_gfx906.kpack", archives::kpack(&[("libx.so#0", "gfx906", &gfx906)], true));
    shell.ok("ln -s library/Kernels-gfx906.hsaco in/lib/link");
    let before = snapshot(&shell, "in");
    let listed = shell.ok("hsaco prune in --keep gfx1030 --delete --dry-run");
    assert_eq!((listed.matches("only for gfx906").count(), snapshot(&shell, "in")), (3, before), "{listed}");
    assert!(listed.contains("deleted: the link lib/link"), "{listed}");

    shell.ok("hsaco prune in --keep gfx1030 --delete --copy-rest -o out");
    let bytes = || shell.ok("find in -type f -exec cat {} + | wc -c").trim().parse::<u64>().unwrap();
    let (before, (_, totals)) = (bytes(), shell.exits(0, "hsaco prune in --keep gfx1030 --delete -i"));
    let expected = format!("2 files changed, 3 deleted, 4 passed over, 0 failed. {} bytes saved.\n", before - bytes());
    assert_eq!(totals, expected);
    assert_eq!(snapshot(&shell, "in"), snapshot(&shell, "out"));
    assert_eq!(shell.ok("find in -name '*gfx906*' -o -name '*.kpack' -o -name link"), "");
    shell.ok("hsaco check in --gpu gfx1030");

    // A library, an archive, and a bundle with code for the host.
    shell.ok("mkdir more && cp containers/mixed.so containers/objects.a more");
    let rows: [(_, &[u8]); 2] =
        [("host-x86_64-unknown-linux-gnu-", b"code"), ("hipv4-amdgcn-amd-amdhsa--gfx906", &gfx906)];
    shell.write("more/host_gfx906.co", hsaco_container::plain_bundle(&rows, 8));
    let before = snapshot(&shell, "more");
    shell.fails("hsaco prune more --keep gfx942 --delete -i", &["3 failed"]);
    assert_eq!(snapshot(&shell, "more"), before);
}

#[test]
fn files_for_each_gpu_are_judged_as_a_set() {
    let shell = install();
    assert_eq!(shell.json("hsaco check in/lib/library --gpu gfx1030,gfx906"), json!([]));
    let (findings, _) = shell.exits(1, "hsaco check in/lib/library --gpu gfx1031");
    assert_eq!(findings.lines().count(), 2, "{findings}");
    assert!(findings.contains("in/lib/library: the set of 4 files") && findings.contains("--add"), "{findings}");
    // What is in another GPU's files does not matter to this one's release.
    shell.ok("cp v6-gfx1100.hsaco in/lib/library/Kernels-gfx1100.hsaco");
    shell.ok("hsaco check in/lib/library --gpu gfx1030 --rocm 6.2");
    shell.exits(1, "hsaco check in/lib/library --gpu gfx1100 --rocm 6.2");
    assert_eq!(shell.column("hsaco check in/lib/library --gpu gfx1100", "rule"), json!(["gpu-missing-file"]));
    shell.ok("cp v5-gfx90a.hsaco in/lib/library/Kernels-gfx90a-xnack-.hsaco");
    assert!(shell.exits(1, "hsaco check in/lib/library --gpu gfx90a:xnack+").0.contains("gpu-feature"));

    let [gfx906, gfx1030] = ["v4-gfx906.hsaco", "v5-gfx1030.hsaco"].map(|name| shell.read(name));
    shell.write("a.whl", archives::wheel(&[("a/gfx906/k.co", &gfx906), ("a/gfx1030/k.co", &gfx1030)]));
    shell.ok("hsaco check a.whl --gpu gfx906");
    shell.exits(1, "hsaco check a.whl --gpu gfx1031 --summary");
    shell.fails("hsaco retarget a.whl --to gfx1031 --add -n", &["a.whl/a/gfx1030/k.co is found by its name"]);
}

#[test]
fn the_summary_has_a_verdict_for_each_file() {
    let shell = install();
    shell.ok("cp containers/rdc-offload.o v5-gfx90a.hsaco in/share && mv in/share/v5-gfx90a.hsaco in/share/other.co");
    shell.write("in/share/cut.co", &shell.read("containers/plain.bundle")[..5000]);
    let (rows, _) = shell.exits(0, "hsaco check in --gpu gfx1030 --summary --format csv | cut -d, -f1-3");
    let expected = "file,verdict,target\nin/lib/library/Gemm_gfx1030.co,served,gfx1030\nin/lib/library/Gemm_gfx906.co,spare,\n\
        in/lib/library/Kernels-gfx1030.hsaco,served,gfx1030\nin/lib/library/Kernels-gfx906.hsaco,spare,\n\
        in/lib/libx.so.1.0,served,gfx1030\nin/lib/served.co,served,gfx1030\nin/share/cut.co,unreadable,\n\
        in/share/other.co,fails,\nin/share/rdc-offload.o,unjudged,\n";
    assert_eq!(rows, expected);
    shell.exits(2, "hsaco check in --gpu gfx1030 --summary");
    assert_eq!(shell.column("hsaco check in/lib/served.co --summary", "verdict"), json!(["sound"]));
    let (rows, _) = shell.exits(1, "hsaco check in/lib --gpu gfx1031 --summary");
    assert_eq!((rows.matches("fails").count(), rows.matches("has no code for gfx1031").count()), (5, 5), "{rows}");
}

#[test]
#[ignore = "needs the real files"]
fn a_folder_with_rocrand_is_made_to_serve_gfx1031() {
    let shell = install();
    std::fs::copy(real("librocrand.so"), shell.path("in/lib/librocrand.so.1.1")).unwrap();
    shell.ok("cd in/lib && ln -s librocrand.so.1.1 librocrand.so.1 && ln -s librocrand.so.1 librocrand.so");
    shell.ok("hsaco retarget containers/mixed.so --to gfx1031 --add -o in/lib/libserved.so");
    shell.ok("hsaco retarget in --to gfx1031 --add --copy-rest -o out && hsaco check out --gpu gfx1031");
    assert_eq!(shell.column("hsaco ls out/lib/librocrand.so -t gfx1031", "kernel_count"), json!([80]));
    let first = snapshot(&shell, "out");
    shell.ok("cmp in/lib/libserved.so out/lib/libserved.so && hsaco retarget out --to gfx1031 --add -i");
    assert_eq!(snapshot(&shell, "out"), first);
}

#[test]
fn a_file_keeps_the_target_that_its_name_promises() {
    let shell = Shell::new();
    shell.ok("mkdir in; cp v5-gfx1030.hsaco in/k-gfx1030.hsaco; cp v5-gfx1030.hsaco in/plain.hsaco");
    shell.fails(
        "hsaco retarget in --to gfx1032 -i",
        &["in/k-gfx1030.hsaco is found by the name gfx1030", "1 file changed"],
    );
    shell.ok("cmp in/k-gfx1030.hsaco v5-gfx1030.hsaco && hsaco retarget in --to gfx1032 -i --force");
}
