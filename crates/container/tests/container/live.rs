//! Against LLVM's tools, the linkers and the dynamic loader, and on shipped libraries.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use hsaco_container::{Compression, Method, bundle, compress};
use hsaco_test_support::hip::{Hip, KERNELS, patchelf, strip};
use hsaco_test_support::{Scratch, real};

use crate::*;

type Labelled = Vec<(String, Vec<u8>)>;

/// The file after each kind of change, with what it should then hold.
fn variants(file: &[u8]) -> Vec<(&'static str, Vec<u8>, Labelled)> {
    let before = labelled(file);
    let with = |index: usize, growth| {
        let mut after = before.clone();
        after[index].1 = grown(&after[index].1, growth);
        (replace(file, index, &after[index].1).unwrap(), after)
    };
    let only = |from: &Labelled| from.iter().filter(|(target, _)| target == "gfx1030").cloned().collect::<Labelled>();
    let (fitting, large) = (with(1, 100), with(0, 70_000));
    let pruned = prune(file, "gfx1030", false).unwrap();
    vec![
        ("grown-pruned", prune(&large.0, "gfx1030", false).unwrap(), only(&large.1)),
        ("pruned-grown", replace(&pruned, 0, &large.1[0].1).unwrap(), only(&large.1)),
        ("fitting", fitting.0, fitting.1),
        ("grown", large.0, large.1),
        ("pruned", pruned, only(&before)),
        ("compressed", prune(file, "gfx1030", true).unwrap(), only(&before)),
    ]
}

#[track_caller]
fn assert_loads(hip: &Hip, binary: &Path, expected: &Labelled) {
    let registered = hip.load(binary);
    assert_eq!(registered.kernels, KERNELS, "{binary:?}");
    assert!(registered.bundles.iter().flat_map(|bundle| labelled(bundle)).eq(expected.clone()), "{binary:?}");
}

#[test]
#[ignore = "needs LLVM"]
fn changed_libraries_and_programs_load_also_after_strip_and_patchelf() {
    let hip = Hip::default();
    let objects = hip.objects();
    let mut binaries = hip.link_every_way(&objects);
    binaries.push(hip.link("lld", "-shared -Wl,--emit-relocs", &objects, "relocations.so"));
    binaries.push(strip("strip", &binaries[0]));
    // Wheels hold libraries that auditwheel has run patchelf on.
    binaries.extend([patchelf(&binaries[0]), patchelf(&binaries[5])]);
    for binary in binaries {
        let original = read(&binary);
        for (change, file, expected) in variants(&original) {
            let name = format!("{change}-{}", binary.file_name().unwrap().display());
            let table_offset = |file| goblin::elf::Elf::parse(file).unwrap().header.e_phoff;
            assert_eq!(table_offset(&file), table_offset(&original), "{name}");
            assert_eq!(section(&file, ".text").sh_addr, section(&original, ".text").sh_addr, "{name}");
            assert!(!matches!(change, "pruned" | "compressed") || file.len() + 250_000 < original.len(), "{name}");
            let changed = hip.scratch.write(&name, file);
            for binary in [strip("strip", &changed), strip("llvm-strip-22", &changed), patchelf(&changed), changed] {
                assert_loads(&hip, &binary, &expected);
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn changed_objects_and_archives_link_and_load() {
    let hip = Hip::default();
    hip.objects();
    hip.scratch.run("ar rcs all.a first.o second.o third.o");
    hip.scratch.run("ld -r first.o second.o third.o -o all.o");
    for input in ["all.a", "all.o"] {
        for (change, file, expected) in variants(&read(hip.scratch.path(input))) {
            hip.scratch.write(&format!("{change}-{input}"), file);
            for linker in ["bfd", "lld"] {
                // Members are pulled in by name, which goes through the symbol index.
                let options = format!("-shared -Wl,-u,first,-u,second,-u,third {change}-{input}");
                assert_loads(&hip, &hip.link(linker, &options, &[], "linked.so"), &expected);
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn wrappers_of_other_hosts_are_repointed() {
    for triple in ["aarch64-linux-gnu", "powerpc64le-linux-gnu"] {
        let hip = Hip::default();
        KERNELS.iter().for_each(|kernel| drop(hip.compile(kernel, &format!("--target={triple}"))));
        hip.scratch.run("ld.lld-22 -shared first.o second.o third.o -o all.so");
        for (change, file, expected) in variants(&read(hip.scratch.path("all.so"))) {
            let elf = goblin::elf::Elf::parse(&file).unwrap();
            let wrappers = section(&file, ".hipFatBinSegment").vm_range();
            let relocations =
                elf.dynrelas.iter().filter(|relocation| wrappers.contains(&(relocation.r_offset as usize)));
            let pointers = relocations.map(|relocation| relocation.r_addend.unwrap() as u64);
            let fatbin = section(&file, ".hip_fatbin");
            let starts = scan(&file, OPTIONS).map(|batch| batch.unwrap().bundle().unwrap().offset);
            assert!(pointers.eq(starts.map(|start| start - fatbin.sh_offset + fatbin.sh_addr)), "{triple} {change}");
            assert!(labelled(&file) == expected);
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn changed_relocatable_device_code_links() {
    for driver in ["--no-offload-new-driver", "--offload-new-driver"] {
        let hip = Hip::default();
        let object = hip.compile("first", &format!("-fgpu-rdc {driver}"));
        let other = read(hip.compile("other_and_longer", &format!("-fgpu-rdc {driver}")));
        let pruned = prune(&read(&object), "gfx906", false).unwrap();
        hip.scratch.write("first.o", replace(&pruned, 0, &contents(&other)[1].1).unwrap());
        hip.scratch.run(&format!(
            "clang-22 --hip-link -fgpu-rdc {driver} --offload-arch=gfx906 -nogpulib -no-hip-rt -shared first.o \
             libamdhip64.so.5 -o linked.so"
        ));
        let linked = read(hip.scratch.path("linked.so"));
        let [(target, payload)] = &labelled(&linked)[..] else { panic!("{driver}: not one object") };
        assert!(target == "gfx906" && find(payload, b"other_and_longer.kd").is_some());

        let larger = grown(payload, 70_000);
        let registered = hip.load(&hip.scratch.write("grown.so", replace(&linked, 0, &larger).unwrap()));
        assert!(labelled(&registered.bundles[0]) == [(target.clone(), larger)]);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn clang_offload_bundler_unbundles_what_we_bundle() {
    let (one, two) = (noise(5000), noise(300_000));
    let objects = [("gfx906".parse().unwrap(), &one[..]), ("gfx1030".parse().unwrap(), &two[..])];
    let plain = bundle(&objects, false).unwrap();
    let mut files = vec![bundle(&objects, true).unwrap()];
    for method in [Method::Zstd, Method::Zlib] {
        files.extend((1..=3).map(|version| compress(&plain, Compression { version, method }).unwrap()));
    }
    files.push(replace(&replace(&fixture("compressed-v3.co"), 0, &two).unwrap(), 1, &one).unwrap());
    for file in files.into_iter().chain([plain]) {
        let scratch = Scratch::default();
        scratch.write("in", file);
        scratch.run(&format!(
            "clang-offload-bundler-22 --unbundle --type=o --input=in --targets={GFX906},{GFX1030} --output=1 --output=2"
        ));
        assert!(read(scratch.path("1")) == one && read(scratch.path("2")) == two);
    }
}

#[test]
#[ignore = "needs the real files"]
fn shipped_files_have_the_known_numbers_of_objects() {
    let count = |path: PathBuf| contents(&read(path)).iter().filter(|(_, payload)| is_payload(payload)).count();
    assert_eq!(count(real("librocrand.so")), 7);
    assert_eq!(count(real("jax.whl")), 162);
    assert_eq!(count(real("aiter.whl")), 2613);
    let plugin = std::fs::read_dir(real("jax/jax_rocm7_plugin")).unwrap().map(|file| read(file.unwrap().path()));
    assert_eq!(
        plugin
            .map(|file| scan(&file, OPTIONS).flatten().map(|batch| batch.entries().len()).sum::<usize>())
            .sum::<usize>(),
        162
    );
}

#[test]
#[ignore = "needs the real files"]
fn objects_in_the_jax_plugin_grow() {
    for path in std::fs::read_dir(real("jax/jax_rocm7_plugin")).unwrap() {
        let file = read(path.unwrap().path());
        if scan(&file, OPTIONS).all(|batch| batch.is_ok()) {
            let mut expected = labelled(&file);
            expected[3].1 = grown(&expected[3].1, 12_000);
            assert!(labelled(&replace(&file, 3, &expected[3].1).unwrap()) == expected);
        }
    }
}

/// The payloads of a file with plain bundles, by target.
fn by_target(file: &[u8]) -> BTreeMap<String, Vec<&[u8]>> {
    let mut payloads = BTreeMap::<_, Vec<_>>::new();
    for batch in scan(file, OPTIONS) {
        for entry in batch.unwrap().entries() {
            payloads
                .entry(target(entry))
                .or_default()
                .push(&file[entry.offset.unwrap() as usize..][..entry.size as usize]);
        }
    }
    payloads
}

#[test]
#[ignore = "needs the real files"]
fn rocsparse_pruned_to_one_target_is_small_and_loads() {
    let file = read(real("librocsparse.so"));
    let payloads = by_target(&file);
    assert_eq!(payloads.values().map(Vec::len).collect::<Vec<_>>(), [111; 7]);

    let hip = Hip::default();
    let path = hip.scratch.path("pruned.so");
    let pruned = rewrite::<Error>(&file, OPTIONS, false, keep_only("gfx1030"), |_, _| unreachable!()).unwrap();
    assert!(pruned.len() * 100 <= file.len() as u64 * 17, "{} bytes", pruned.len());
    pruned.write_to(File::create(&path).unwrap()).unwrap();
    for path in [strip("strip", &path), patchelf(&path), path] {
        let registered = hip.load(&path);
        assert_eq!(registered.bundles.len(), 111);
        for (bundle, &expected) in registered.bundles.iter().zip(&payloads["gfx1030"]) {
            assert!(by_target(bundle) == [("gfx1030".into(), vec![expected])].into());
        }
    }
}
