//! Opening containers, and `extract`, `bundle`, `replace` and `prune`.

use hsaco::note::Value;
use serde_json::json;

use crate::harness::Shell;

/// In `testdata/containers/`, with the kernel of each bundle. Every bundle has gfx1030 and gfx906.
const WRITABLE: [(&str, &[&str]); 6] = [
    ("plain.bundle", &["first"]),
    ("compressed-v2.co", &["first"]),
    ("compressed-v3.co", &["first"]),
    ("plain.o", &["first"]),
    ("mixed.so", &["first", "second", "third", "fourth"]),
    ("objects.a", &["first", "second"]),
];

/// The bytes of each object of a file, as `extract` writes them.
pub(crate) fn extracted(shell: &Shell, arguments: &str) -> Vec<Vec<u8>> {
    let paths = shell.column(&format!("hsaco extract {arguments} -o extracted"), "path");
    paths.as_array().unwrap().iter().map(|path| shell.read(path.as_str().unwrap())).collect()
}

/// Arguments for `set` that grow a note by 12 KB which do not compress to nothing.
pub(crate) fn growth() -> (String, String) {
    let text: String =
        (0..1536_u32).map(|step| format!("x{:07x}", step.pow(2).wrapping_mul(0x9e37_79b9) >> 4)).collect();
    (format!("--create .filler={text}"), text)
}

#[test]
fn kernels_are_found_in_every_container_whatever_its_name() {
    let shell = Shell::new();
    for (file, kernels) in WRITABLE.into_iter().chain([("windows.dll", &["first"][..]), ("windows.obj", &["first"])]) {
        let twice: Vec<_> = kernels.iter().flat_map(|kernel| [kernel; 2]).collect();
        assert_eq!(shell.column(&format!("cp containers/{file} x.hsaco; hsaco kernels x.hsaco"), "name"), json!(twice));
        assert_eq!(shell.column(&format!("cat containers/{file} | hsaco kernels - -t gfx906"), "name"), json!(kernels));
    }
    let compressed = [false, false, true, true, false, false, true, true];
    assert_eq!(shell.column("hsaco ls containers/mixed.so", "compressed"), json!(compressed));
    for file in ["rdc-sections.o", "rdc-offload.o"] {
        assert_eq!(shell.column(&format!("hsaco ls containers/{file}"), "format"), json!(["bitcode", "bitcode"]));
    }
}

#[test]
fn a_uri_from_ls_leads_back_to_its_object() {
    let shell = Shell::new();
    let uris = shell.column("hsaco ls containers/mixed.so", "uri");
    let uri = uris[5].as_str().unwrap();
    assert!(uris[2].is_null());
    assert_eq!(extracted(&shell, &format!("'{uri}'")), extracted(&shell, "containers/mixed.so --object 5"));
    shell.ok("hsaco set extracted/mixed.so.5.gfx906.hsaco .max_flat_workgroup_size=64 -o new");
    shell.ok(&format!("hsaco replace '{uri}' new -o out"));
    assert_eq!(shell.column("hsaco kernels out --where max_flat_workgroup_size==64", "object"), json!([5]));
    shell.fails(&format!("hsaco prune '{uri}' --keep gfx906 -o out"), &["takes a whole file"]);
}

#[test]
fn the_bytes_of_a_bundle_inside_a_compressed_one_start_no_bundle() {
    let shell = Shell::new();
    let noise = std::iter::successors(Some(1_u64), |it| Some(it.wrapping_mul(6364136223846793005).wrapping_add(1)));
    let noise: Vec<u8> = noise.map(|state| (state >> 56) as u8).take(600_000).collect();
    let inner = shell.read("containers/compressed-v2.co");
    shell.write("data", [&noise[..300_000], &inner, &noise[300_000..]].concat());
    shell.ok("hsaco notes v5-gfx90a.hsaco --add ACME:1=data -o big && hsaco bundle big --compress -o outer");
    assert!(shell.read("outer").windows(inner.len()).any(|window| window == inner));
    assert_eq!(extracted(&shell, "outer"), [shell.read("big")]);
}

#[test]
fn a_debug_file_and_a_split_library_say_where_the_code_is() {
    let shell = Shell::new();
    shell.fails("hsaco ls containers/mixed.debug", &["no GPU code", "NOBITS", "debug file"]);
    shell.fails("hsaco ls containers/split.so", &["kpack", "../.kpack/blas_@GFXARCH@.kpack", "lib/split.so"]);
    assert_eq!(shell.exits(0, "hsaco ls containers").1, "");
}

/// A kpack archive in which each of the names has a copy of the object.
fn kpack(names: &[&str], object: &[u8]) -> Vec<u8> {
    let blob = |ordinal| json!({"offset": 64 + ordinal * object.len(), "size": object.len()});
    let record = |(ordinal, name): (usize, &&str)| (name.to_string(), json!({"gfx90a": {"ordinal": ordinal}}));
    let toc: serde_json::Map<_, _> = names.iter().enumerate().map(record).collect();
    let contents = json!({"blobs": (0..names.len()).map(blob).collect::<Vec<_>>(), "toc": toc});
    let (payloads, contents) = (object.repeat(names.len()), Value::from_yaml(&contents.to_string()).unwrap());
    let offset = (64 + payloads.len() as u64).to_le_bytes();
    [b"KPAK\x01\0\0\0", &offset[..], &[0; 48], &payloads, &contents.to_msgpack()].concat()
}

#[test]
fn extracted_names_neither_collide_nor_leave_the_folder() {
    let shell = Shell::new();
    let object = shell.read("v5-gfx90a.hsaco");
    shell.write("a.kpack", kpack(&["../../up#0", "/root\u{1b}", &"long".repeat(100)], &object));
    shell.ok("mkdir out other && cp a.kpack other/A.kpack && echo kept >victim");
    shell.link("out/a.kpack..._.._up_0.0.gfx90a_xnack-.hsaco", "../victim");
    let paths = shell.column("hsaco extract a.kpack other/A.kpack -o out", "path");
    assert_eq!(paths[0], "out/a.kpack..._.._up_0.0.gfx90a_xnack-.hsaco");
    assert_eq!(paths[4], "out/A.kpack._root_.1.gfx90a_xnack-~2.hsaco");
    let files: Vec<_> = std::fs::read_dir(shell.path("out")).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(files.len() == 6 && files.iter().all(|file| std::fs::read(file).unwrap() == object));
    assert_eq!(shell.read("victim"), b"kept\n");

    let paths = shell.column("hsaco extract - -t gfx906 -o out <containers/rdc-offload.o", "path");
    assert_eq!(paths, json!(["out/stdin.1.gfx906.bc"]));
    shell.fails("hsaco extract a.kpack -t gfx942 -o none", &["nothing matches"]);
    shell.fails("hsaco extract a.kpack -o victim", &["cannot write to victim"]);
}

#[test]
fn extracting_and_bundling_gives_back_what_clang_wrote() {
    let shell = Shell::new();
    shell.ok("hsaco extract containers/compressed-v3.co -o parts && hsaco bundle parts -o - >again");
    assert!(shell.read("again") == shell.read("containers/plain.bundle"));
    shell.ok("hsaco bundle again v5-gfx90a.hsaco --compress -o more");
    assert_eq!(shell.column("hsaco ls more", "target"), json!(["gfx1030", "gfx906", "gfx90a:xnack-"]));
    assert!(shell.read("more").starts_with(b"CCOB\x02\0\x01\0"));
}

#[test]
fn a_bundle_with_an_entry_that_hip_would_never_load_is_refused() {
    let shell = Shell::new();
    shell.ok("cp v5-gfx90a.hsaco off && hsaco retarget off --to gfx90a --force -o any");
    shell.fails("hsaco bundle off off -o out", &["never load", "leave one out"]);
    shell.fails("hsaco bundle any off -o out", &["never load", "swap them"]);
    shell.fails("hsaco bundle off src/kernels.cl -o out", &["kernels.cl", "no GPU code"]);
    assert!(!shell.path("out").exists());
    shell.ok("hsaco bundle off any -o out");
}

#[test]
fn set_and_replace_reach_through_every_layer_and_touch_no_other_object() {
    let shell = Shell::new();
    let (grow, filler) = growth();
    for (file, _) in WRITABLE {
        let mut expected = extracted(&shell, &format!("containers/{file}"));
        shell.write("old", &expected[1]);
        shell.ok(&format!("hsaco set old {grow} -o new && hsaco set containers/{file} --object 1 {grow} -o set"));
        expected[1] = shell.read("new");
        assert!(extracted(&shell, "set") == expected, "{file}");
        assert!(shell.ok("hsaco metadata set --object 1").contains(&filler));

        let printed = shell.ok(&format!("hsaco replace containers/{file} new -k first -o replaced"));
        assert!(printed.contains("object 1 (gfx906)") && printed.contains(&format!(" → {}\n", expected[1].len())));
        assert!(shell.read("replaced") == shell.read("set"), "{file}");
        shell.ok(&format!("hsaco replace containers/{file} old --object 1 -o same && cmp same containers/{file}"));
    }
}

#[test]
fn replace_asks_which_object_and_refuses_one_that_does_not_fit() {
    let shell = Shell::new();
    shell.ok("hsaco extract containers/mixed.so -o . && mv mixed.so.3.gfx906.hsaco second");
    let replace = |arguments: &str| format!("hsaco replace containers/mixed.so {arguments} -o out");
    shell.fails(&replace("second"), &["Choose with --object", "object 1 (gfx906)", "object 7 (gfx906)"]);
    shell.fails(&replace("second --object 1"), &["--force", "it lacks the kernel first"]);
    shell.fails(&replace("second --object 2"), &["it is for gfx906, and the old object for gfx1030"]);
    shell.fails(&replace("second --object 2 --force"), &["two entries would have the id"]);
    shell.fails(&replace("second --object 8"), &["nothing matches"]);
    shell.fails(&replace("containers/plain.bundle"), &["is no code object"]);
    shell.ok("hsaco set second .kernarg_segment_size=1 --force -o broken");
    shell.fails(&replace("broken --object 3"), &["--force", "kernarg"]);
    assert!(!shell.path("out").exists());

    assert!(shell.ok(&replace("v5-gfx90a.hsaco --object 1 --force")).contains("target: gfx906 → gfx90a:xnack-\n"));
    assert_eq!(shell.column("hsaco ls out -t gfx90a", "object"), json!([1]));
}

#[test]
fn kpack_archives_and_windows_binaries_are_written() {
    let shell = Shell::new();
    shell.write("a.kpack", kpack(&["lib/a.so#0"], &shell.read("v5-gfx90a.hsaco")));
    shell.ok("hsaco set a.kpack .max_flat_workgroup_size=64 -o out");
    assert_eq!(shell.column("hsaco kernels out", "max_flat_workgroup_size"), json!([64, 64, 64]));
    let (_, remarks) = shell.exits(0, "hsaco prune containers/windows.dll --keep gfx906 -o out");
    assert!(remarks.contains("a Windows binary keeps its size"), "{remarks}");
    assert_eq!(shell.column("hsaco ls out", "target"), json!(["gfx906"]));
}

#[test]
fn prune_keeps_the_wanted_objects_as_they_are() {
    let shell = Shell::new();
    for file in WRITABLE.map(|(file, _)| file).into_iter().chain(["rdc-sections.o", "rdc-offload.o"]) {
        let wanted = extracted(&shell, &format!("containers/{file} -t gfx906"));
        for options in ["", "--compress"] {
            let printed = shell.ok(&format!("hsaco prune containers/{file} --keep gfx906 {options} -o out"));
            assert!(printed.contains(&format!("gfx1030 objects: {} → 0\n", wanted.len())), "{printed}");
            assert!(extracted(&shell, "out") == wanted, "{file}");
        }
        shell.ok(&format!("hsaco prune containers/{file} --keep gfx906,gfx1030 -o out && cmp out containers/{file}"));
    }
    shell.ok("hsaco prune containers/mixed.so --compress -o out");
    assert_eq!(shell.column("hsaco ls out", "compressed"), json!([true; 8].to_vec()));
}

#[test]
fn prune_follows_the_rules_of_hip() {
    let shell = Shell::new();
    shell.ok("hsaco retarget v5-gfx90a.hsaco --to gfx90a --force -o any");
    shell.ok("hsaco bundle any v5-gfx1030.hsaco v6-gfx12-generic.hsaco -o all");
    for (gpu, kept) in [("gfx90a:sramecc+:xnack-", "gfx90a"), ("gfx1201", "gfx12-generic")] {
        shell.ok(&format!("hsaco prune all --keep {gpu} -o out"));
        assert_eq!(shell.column("hsaco ls out", "target"), json!([kept]));
    }
    assert!(shell.exits(0, "hsaco prune all --keep gfx1030,gfx1100 -o out").1.contains("no code for gfx1100"));
    shell.fails("hsaco prune all --keep gfx1030:xnack+ -o out", &["xnack"]);
}

#[test]
fn prune_empties_a_bundle_only_by_force() {
    let shell = Shell::new();
    shell.ok("hsaco retarget containers/mixed.so --object 4 --to gfx1031 -o uneven");
    shell.fails("hsaco prune uneven --keep gfx1030 -o out", &["--force", "bundle 2 at", "has gfx1031, gfx906"]);
    assert!(!shell.path("out").exists());
    shell.ok("hsaco prune uneven --keep gfx1030 --force -o out");
    assert_eq!(shell.column("hsaco kernels out", "name"), json!(["first", "second", "fourth"]));
    shell.fails("hsaco prune v5-gfx90a.hsaco --keep gfx1030 --force -o out", &["is one object, for gfx90a"]);
}

#[test]
fn prune_goes_through_a_folder() {
    let shell = Shell::new();
    shell.ok("mkdir lib && cp containers/mixed.* containers/objects.a v5-gfx90a.hsaco src/kernels.cl lib");
    let (_, remarks) = shell.exits(0, "hsaco prune lib --keep gfx906 --in-place");
    assert!(remarks.contains("v5-gfx90a.hsaco is one object"));
    assert_eq!(shell.column("hsaco ls lib --summary", "target"), json!(["gfx906", "gfx90a:xnack-"]));
}
