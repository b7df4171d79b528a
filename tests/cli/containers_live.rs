//! Containers against LLVM's tools, the linkers and the dynamic loader, and on shipped libraries.

use std::path::Path;

use hsaco_test_support::hip::{Hip, KERNELS, patchelf, strip};
use hsaco_test_support::real;
use serde_json::json;

use crate::containers::{extracted, growth};
use crate::harness::Shell;

const ID: &str = "hipv4-amdgcn-amd-amdhsa--";
const HEAP_CAP: &str = "ulimit -d 262144";

/// The targets and objects of a bundle, as clang-offload-bundler reads it, in the order of the targets' names.
fn unbundled(shell: &Shell, bundle: &[u8]) -> Vec<(String, Vec<u8>)> {
    shell.write("bundle", bundle);
    let bundler = "clang-offload-bundler-22 --type=o --input=bundle";
    let ids = shell.run(&format!("{bundler} --list"));
    let mut targets: Vec<_> = ids.lines().filter_map(|id| id.strip_prefix(ID)).collect();
    targets.sort_unstable();
    let object = |target: &str| {
        shell.run(&format!("{bundler} --unbundle --targets={ID}{target} --output=object"));
        (target.to_owned(), shell.read("object"))
    };
    targets.into_iter().map(object).collect()
}

#[test]
#[ignore = "needs LLVM"]
fn clang_offload_bundler_unbundles_what_we_bundle() {
    let shell = Shell::new();
    let objects = [("gfx1030", "v5-gfx1030.hsaco"), ("gfx12-generic", "v6-gfx12-generic.hsaco")];
    for options in ["", "--compress"] {
        shell.ok(&format!("hsaco bundle {} {} {options} -o out", objects[0].1, objects[1].1));
        let expected = objects.map(|(target, file)| (target.to_owned(), shell.read(file)));
        assert!(unbundled(&shell, &shell.read("out")) == expected, "{options}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn clang_offload_bundler_unbundles_old_ids_once_we_have_compressed_them() {
    let shell = Shell::new();
    let object = shell.read("v5-gfx1030.hsaco");
    let rows = [("host-x86_64-unknown-linux", &[][..]), ("hip-amdgcn-amd-amdhsa-gfx1030", &object)];
    shell.write("old", hsaco_container::plain_bundle(&rows, 4096));
    shell.ok("hsaco prune old --compress -o new");
    let unbundle = |input| {
        format!(
            "clang-offload-bundler-22 --type=o --unbundle --input={input} --output=host --output=object \
             --targets=host-x86_64-unknown-linux--,{ID}gfx1030"
        )
    };
    assert!(shell.exits(1, &unbundle("old")).1.contains("invalid bundle id"));
    shell.ok(&unbundle("new"));
    assert!(shell.read("object") == object);
}

#[test]
#[ignore = "needs LLVM"]
fn pruning_does_not_move_tables_that_are_larger_than_the_gain() {
    let shell = Shell::new();
    let hip = Hip::default();
    // lld puts `.dynsym` right behind the program headers, so it must move if those are to grow.
    let variables: String = (0..7000).map(|number| format!("int v{number} = 1;\n")).collect();
    hip.scratch.write("variables.c", variables);
    hip.scratch.run("cc -fPIC -c variables.c");
    let inputs = [hip.compile("first", "--offload-arch=gfx942,gfx950"), hip.scratch.path("variables.o")];
    let library = hip.link("lld", "-shared -Wl,--build-id=none", &inputs, "library.so");
    shell.link("library.so", &library);

    let (_, remarks) = shell.exits(0, "hsaco prune library.so --keep gfx906 -o small.so");
    assert!(remarks.contains("would add more bytes than that saves"), "{remarks}");
    assert_eq!(shell.read("small.so").len(), shell.read("library.so").len());
    let mut expected = unbundled(&shell, &hip.load(&library).bundles[0]);
    expected.retain(|(target, _)| target == "gfx906");
    assert!(expected.len() == 1 && unbundled(&shell, &hip.load(&shell.path("small.so")).bundles[0]) == expected);
}

#[test]
#[ignore = "needs LLVM"]
fn data_after_an_object_stays_last_when_the_debug_sections_go() {
    let shell = Shell::new();
    shell.write("k.cl", "kernel void k(global int *p) { *p = 1; }");
    shell.run("clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib -g k.cl -o k.hsaco");
    shell.ok("hsaco prune k.hsaco --strip-debug -o alone && echo data | tee -a k.hsaco >> alone");
    shell.ok("hsaco prune k.hsaco --strip-debug -o small && cmp small alone");
}

#[test]
#[ignore = "needs LLVM"]
fn a_bundle_of_4_megabytes_may_inflate_to_170() {
    let shell = Shell::new();
    shell.ok("(cat v5-gfx90a.hsaco; head -c 4000000 /dev/urandom; head -c 166000000 /dev/zero) >large");
    shell.run(&format!(
        "clang-offload-bundler-22 --type=o --compress --targets=host-x86_64-unknown-linux-gnu-,{ID}gfx90a \
         --input=/dev/null --input=large --output=small"
    ));
    assert!(shell.read("small").len() < 4_100_000);
    assert_eq!(shell.column("hsaco kernels small", "name"), shell.column("hsaco kernels large", "name"));
    shell.fails("hsaco ls small --max-decompressed 100M", &["above the limit", "--max-decompressed"]);
}

#[test]
#[ignore = "needs LLVM"]
fn edited_and_pruned_binaries_hand_the_runtime_the_right_bundles() {
    let (shell, hip) = (Shell::new(), Hip::default());
    let (grow, _) = growth();
    for binary in hip.link_every_way(&hip.objects()) {
        let name = binary.file_name().unwrap().display();
        let mut expected: Vec<_> = hip.load(&binary).bundles.iter().map(|bundle| unbundled(&shell, bundle)).collect();
        // The first bundle is plain and the second compressed. Both outgrow their places.
        for objects in &mut expected[..2] {
            shell.write("old", &objects[1].1);
            shell.ok(&format!("hsaco set old {grow} -o new"));
            objects[1].1 = shell.read("new");
        }
        shell.ok(&format!("hsaco set '{}' -t gfx906 -k first -k second {grow} -o edited-{name}", binary.display()));
        shell.ok(&format!("hsaco prune edited-{name} --keep gfx906 -o pruned-{name}"));
        assert!(shell.read(&format!("pruned-{name}")).len() + 245_000 < hsaco_test_support::read(&binary).len());

        for (change, first_kept) in [("edited", 0), ("pruned", 1)] {
            let changed = shell.path(&format!("{change}-{name}"));
            let registered = hip.load(&changed);
            assert_eq!(registered.kernels, KERNELS);
            let found = registered.bundles.iter().map(|bundle| unbundled(&shell, bundle));
            assert!(found.eq(expected.iter().map(|objects| &objects[first_kept..])), "{changed:?}");
            for copy in [strip("strip", &changed), strip("llvm-strip-22", &changed), patchelf(&changed)] {
                assert!(hip.load(&copy) == registered, "{copy:?}");
            }
        }
    }
}

/// The numbers of objects and of kernels.
fn counts(shell: &Shell, path: &Path) -> [u64; 2] {
    let rows = shell.json(&format!("{HEAP_CAP}; hsaco ls '{}' --summary", path.display()));
    let sum = |field| rows.as_array().unwrap().iter().map(|row| row[field].as_u64().unwrap()).sum();
    ["object_count", "kernel_count"].map(sum)
}

#[test]
#[ignore = "needs the real files"]
fn shipped_files_have_the_known_numbers_of_objects_and_kernels() {
    let shell = Shell::new();
    assert_eq!(counts(&shell, &real("librocrand.so")), [7, 560]);
    assert_eq!(counts(&shell, &real("librocsparse.so")), [777, 88_137]);
    assert_eq!(counts(&shell, &real("jax")), [162, 729]);
    assert_eq!(counts(&shell, &real("jax.whl")), [162, 729]);
}

/// A hash of each object of a file.
fn fingerprints(file: &[u8]) -> Vec<u64> {
    use std::hash::BuildHasher;
    let mut hashes = Vec::new();
    let hash = |entry: hsaco::Entry| {
        hashes.push(foldhash::quality::FixedState::default().hash_one(entry.bytes));
        Ok::<_, hsaco::Error>(())
    };
    hsaco::File::new(file).for_each(hash).unwrap();
    hashes
}

/// Grows the note of one object, from `file` into `grown.so`.
fn assert_note_grows(shell: &Shell, file: &str, object: usize) {
    let (grow, filler) = growth();
    let kernel = &shell.column(&format!("hsaco kernels {file} --object {object}"), "name")[0];
    shell.ok(&format!("{HEAP_CAP}; hsaco set {file} --object {object} -k {kernel} {grow} -o grown.so"));
    shell.write("object", &extracted(shell, &format!("grown.so --object {object}"))[0]);
    assert!(shell.run("llvm-readelf-22 --notes object").contains(&filler));
    let [before, after] = [file, "grown.so"].map(|file| fingerprints(&shell.read(file)));
    assert_eq!(before.len(), after.len());
    assert!((0..before.len()).filter(|&index| before[index] != after[index]).eq([object]));
}

#[test]
#[ignore = "needs the real files"]
fn a_note_grows_inside_the_jax_plugin() {
    let shell = Shell::new();
    shell.link("linalg.so", real("jax/jax_rocm7_plugin/_linalg.so"));
    assert_note_grows(&shell, "linalg.so", 3);
}

/// Loads a library, and checks the objects that the runtime is handed against those of `expected`.
fn assert_loads(hip: &Hip, library: &Path, expected: &[u64]) {
    let registered = hip.load(library);
    assert_eq!(registered.bundles.len(), 111);
    assert!(registered.bundles.iter().flat_map(|bundle| fingerprints(bundle)).eq(expected.iter().copied()));
}

#[test]
#[ignore = "needs the real files"]
fn rocsparse_is_edited_pruned_and_compressed_in_a_small_heap() {
    let (shell, hip) = (Shell::new(), Hip::default());
    shell.link("whole.so", real("librocsparse.so"));
    // Object 308 is for gfx1030, in the largest bundle.
    assert_note_grows(&shell, "whole.so", 308);
    let all = fingerprints(&shell.read("grown.so"));
    assert_loads(&hip, &shell.path("grown.so"), &all);

    assert_eq!(shell.column("hsaco ls whole.so --object 0,7,770", "target"), json!(["gfx1030"; 3].to_vec()));
    let kept: Vec<_> = all.iter().copied().step_by(7).collect();
    shell.ok(&format!("{HEAP_CAP}; hsaco prune grown.so --keep gfx1030 -o pruned.so"));
    let [whole, pruned] = ["whole.so", "pruned.so"].map(|file| shell.path(file));
    assert!(pruned.metadata().unwrap().len() * 100 <= whole.metadata().unwrap().len() * 17);
    for library in [strip("strip", &pruned), patchelf(&pruned), pruned] {
        assert_loads(&hip, &library, &kept);
    }

    shell.ok(&format!("{HEAP_CAP}; hsaco prune grown.so --compress --rocm 6.2 -o compressed.so"));
    assert_eq!(counts(&shell, &shell.path("compressed.so")), [777, 88_137]);
    shell.ok(&format!("{HEAP_CAP}; hsaco prune compressed.so --keep gfx1030 -o both.so"));
    assert_loads(&hip, &shell.path("both.so"), &kept);
    assert_note_grows(&shell, "compressed.so", 309);
    // Every object of the plain file changes, and then every bundle of the compressed one.
    shell.ok(&format!("{HEAP_CAP}; hsaco set whole.so --create .filler=1 --dry-run >/dev/null"));
    shell.ok(&format!("{HEAP_CAP}; hsaco set compressed.so -t gfx1030 --create .filler=1 --dry-run >/dev/null"));
}
