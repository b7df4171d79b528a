//! Libraries that kpack has split, with one archive for each target.

use hsaco::{ErrorKind, Patch};
use hsaco_test_support::archives::{kpack, wheel};
use serde_json::json;

use crate::harness::Shell;

const LIBRARY: &str = "rocm/lib/split.so";

fn archive(shell: &Shell, name: &str, entries: &[(&str, &str)]) {
    let object =
        |target: &str| shell.read(if target == "gfx90a:xnack-" { "v5-gfx90a.hsaco" } else { "v5-gfx1030.hsaco" });
    let objects: Vec<_> = entries.iter().map(|(_, target)| object(target)).collect();
    let entries: Vec<_> =
        entries.iter().zip(&objects).map(|(&(key, target), bytes)| (key, target, &bytes[..])).collect();
    shell.write(&format!("rocm/.kpack/blas_{name}.kpack"), kpack(&entries, true));
}

/// The library asks for `lib/split.so#0` in `../.kpack/blas_@GFXARCH@.kpack`.
fn install() -> Shell {
    let shell = Shell::new();
    shell.ok("mkdir -p rocm/lib rocm/.kpack && cp containers/split.so rocm/lib");
    archive(&shell, "gfx90a", &[("lib/split.so#0", "gfx90a:xnack-")]);
    archive(&shell, "gfx1030", &[("lib/split.so#0", "gfx1030")]);
    shell
}

fn pack(shell: &Shell, name: &str, paths: &[&str]) {
    let contents: Vec<_> = paths.iter().map(|path| shell.read(path)).collect();
    shell.write(name, wheel(&paths.iter().zip(&contents).map(|(&path, bytes)| (path, &bytes[..])).collect::<Vec<_>>()));
}

#[track_caller]
fn assert_lacks_code(shell: &Shell, arguments: &str, phrase: &str) {
    let (findings, _) = shell.exits(1, &format!("hsaco check {arguments}"));
    let is_about_library = |line: &str| line.contains(&format!("{LIBRARY}: ")) && line.contains(phrase);
    assert!(findings.contains("gpu-no-code") && findings.lines().any(is_about_library), "{arguments}\n{findings}");
}

#[test]
fn a_named_library_is_read_through_its_archives() {
    let shell = install();
    archive(&shell, "gfx1030", &[("lib/other.so#0", "gfx1030"), ("lib/split.so#0", "gfx1030")]);
    shell.link("link.so", LIBRARY);
    for path in [LIBRARY, "link.so"] {
        assert_eq!(shell.column(&format!("hsaco ls {path}"), "target"), json!(["gfx1030", "gfx90a:xnack-"]));
    }
    assert_eq!(shell.ok("cd rocm/lib && hsaco ls split.so --format jsonl | wc -l"), "2\n");
    assert_eq!(shell.column("hsaco ls rocm", "object"), json!([0, 1, 0]), "nothing is listed twice");
    shell.fails(&format!("hsaco set {LIBRARY} rsrc1.enable_ieee_mode=0 -o out"), &["kpack has moved its GPU code"]);
}

#[test]
fn a_gpu_needs_only_its_own_archive() {
    let shell = install();
    let archives = ["rocm/.kpack/blas_gfx1030.kpack", "rocm/.kpack/blas_gfx90a.kpack"];
    pack(&shell, "all.whl", &[archives[0], LIBRARY, archives[1]]);
    pack(&shell, "host.whl", &[LIBRARY]);
    pack(&shell, "device.whl", &archives);
    for paths in ["rocm", "rocm/lib", LIBRARY, "all.whl", "host.whl device.whl"] {
        let (findings, _) = shell.exits(0, &format!("hsaco check {paths} --gpu gfx90a:sramecc+:xnack- --gpu gfx1030"));
        assert!(!findings.contains("kpack"), "{findings}");
        assert_lacks_code(&shell, &format!("{paths} --gpu gfx942"), "no archive for gfx942, only for gfx90a, gfx1030");
        assert!(shell.exits(1, &format!("hsaco check {paths} --gpu gfx90a:xnack+")).0.contains("gpu-feature"));
    }
    shell.exits(1, "hsaco check device.whl --gpu gfx942");
}

#[test]
fn a_missing_archive_is_an_error_that_names_the_library() {
    let shell = install();
    shell.ok("rm -r rocm/.kpack && cp v5-gfx1030.hsaco rocm");
    pack(&shell, "host.whl", &[LIBRARY]);
    for path in ["rocm", LIBRARY, "host.whl"] {
        assert_lacks_code(&shell, &format!("{path} --gpu gfx1030"), "no archive for gfx1030, nor any other");
    }
    assert!(shell.column("hsaco check rocm", "rule").as_array().unwrap().contains(&json!("kpack-missing")));
    shell.fails("hsaco ls host.whl", &["member rocm/lib/split.so: kpack has moved"]);
}

#[test]
fn a_split_install_is_served_and_pruned_as_a_whole() {
    let shell = install();
    assert_eq!(
        shell.column("hsaco check rocm --gpu gfx1030 --summary", "verdict"),
        json!(["served", "spare", "served"])
    );
    shell.ok("hsaco retarget rocm --to gfx1031 --add -i && hsaco prune rocm --keep gfx1031 --delete --strip-debug -i");
    assert_eq!(shell.ok("hsaco check rocm/lib --gpu gfx1031 && ls rocm/.kpack"), "blas_gfx1031.kpack\n");
}

#[test]
fn hip_finds_code_only_under_the_right_names() {
    let shell = install();
    shell.ok("hsaco retarget rocm/.kpack/blas_gfx1030.kpack --to gfx1031 -i --force");
    assert_lacks_code(&shell, "rocm --gpu gfx1031", "no archive for gfx1031");
    shell.ok("mv rocm/.kpack/blas_gfx1030.kpack rocm/.kpack/blas_gfx1031.kpack && hsaco check rocm --gpu gfx1031");
    archive(&shell, "gfx1030", &[("lib/split.so#1", "gfx1030")]);
    assert_lacks_code(&shell, "rocm --gpu gfx1030", "lib/split.so#0");
}

#[test]
fn an_archive_has_the_guards_of_the_library_that_it_was_split_from() {
    const ARCHIVE: &str = "rocm/.kpack/blas_gfx1030.kpack";
    let shell = install();
    pack(&shell, "device.whl", &[ARCHIVE]);
    shell.ok("hsaco rename v5-gfx1030.hsaco reverse other -o renamed.hsaco");
    for path in ["rocm", ARCHIVE, "device.whl"] {
        shell.fails(&format!("hsaco rename {path} reverse other -i"), &["the host code registers it", "--force"]);
        shell.fails(&format!("hsaco notes {path} --remove AMDGPU -i"), &["its metadata must not be removed"]);
    }
    shell.fails(&format!("hsaco replace {ARCHIVE} renamed.hsaco -i"), &["it lacks the kernel reverse"]);
    shell.ok("hsaco rename rocm reverse other -i --force");
}

#[test]
fn retargeted_code_goes_only_into_an_archive_that_hip_would_open() {
    const ARCHIVE: &str = "rocm/.kpack/blas_gfx1030.kpack";
    let shell = install();
    pack(&shell, "device.whl", &[ARCHIVE]);
    let before = shell.read(ARCHIVE);
    let refused = [
        "retarget rocm -t gfx1030 --to gfx1031 -i".into(),
        "retarget rocm -t gfx1030 --to gfx1031 -n".into(),
        "retarget rocm -t gfx1030 --to gfx1031 -o out".into(),
        "retarget device.whl --to gfx1031 -i".into(),
        format!("retarget {ARCHIVE} --to gfx1031 -i"),
        format!("retarget {ARCHIVE} --to gfx1031 --add -i"),
        format!("retarget {ARCHIVE} --to gfx1031 -o blas.kpack"),
    ];
    for line in refused {
        shell.fails(&format!("hsaco {line}"), &["a kpack archive named after gfx1031", "--force"]);
    }
    let retargeted = hsaco::open(shell.path(ARCHIVE)).unwrap().patch(&Patch::retarget("gfx1031".parse().unwrap()));
    let edited = retargeted.unwrap().patch(&Patch::set(".group_segment_fixed_size", 4096)).unwrap();
    assert_eq!(edited.save_in_place().unwrap_err().kind(), ErrorKind::Refused);
    assert!(shell.read(ARCHIVE) == before);

    shell.ok(&format!("hsaco retarget {ARCHIVE} --to gfx1031 -o rocm/.kpack/blas_gfx1031.kpack"));
    shell.ok("hsaco check rocm --gpu gfx1030 --gpu gfx1031");
    // Every GPU opens an archive whose name has no target ID.
    shell.ok(&format!("cp {ARCHIVE} all.kpack && hsaco retarget all.kpack --to gfx1031 -i"));
}

#[test]
fn a_more_specific_archive_hides_the_others_up_to_some_release() {
    let shell = install();
    let check = "rocm/lib --gpu gfx90a:sramecc+:xnack-";
    const ANY_XNACK_AND_SRAMECC: u8 = 5;
    let mut any = shell.read("v5-gfx90a.hsaco");
    any[49] = ANY_XNACK_AND_SRAMECC;
    shell.write("rocm/.kpack/blas_gfx90a.kpack", kpack(&[("lib/split.so#0", "gfx90a", &any)], true));
    shell.ok(&format!("hsaco check {check} --rocm 7.14"));
    archive(&shell, "gfx90a:xnack-", &[("lib/other.so#0", "gfx90a:xnack-")]);
    assert_lacks_code(&shell, &format!("{check} --rocm 7.14"), "the archive for gfx90a:xnack- lacks lib/split.so#0");
    assert!(shell.ok(&format!("hsaco check {check}")).contains("warning gpu-no-code"));
    shell.ok(&format!("hsaco check {check} --rocm 8.0"));
}

#[test]
fn later_releases_go_on_to_generic_code() {
    let shell = install();
    let generic = shell.read("v6-gfx12-generic.hsaco");
    shell.write("rocm/.kpack/blas_gfx12-generic.kpack", kpack(&[("lib/split.so#0", "gfx12-generic", &generic)], true));
    shell.write("rocm/.kpack/blas_gfx1200.kpack", kpack(&[("lib/other.so#0", "gfx1200", &generic)], true));
    assert_lacks_code(&shell, "rocm/lib --gpu gfx1200 --rocm 7.14", "the archive for gfx1200 lacks");
    shell.ok("hsaco check rocm/lib --gpu gfx1200 --rocm 8.0");
}
