//! Finding payloads in every kind of file.

use hsaco_container::{Batch, Compression, Method, Scan, bundle, compress, decompress, plain_bundle};

use crate::*;

pub(crate) const ZSTD: Compression = Compression { version: 2, method: Method::Zstd };

/// The machine in the header of a code object and the name of its kernel, as goblin reads them.
fn processor_and_kernel(payload: &[u8]) -> (&'static str, String) {
    let elf = goblin::elf::Elf::parse(payload).unwrap();
    let kernel = elf.dynsyms.iter().find_map(|symbol| elf.dynstrtab[symbol.st_name].strip_suffix(".kd"));
    let processor = match elf.header.e_flags & 0xff {
        0x2f => "gfx906",
        0x36 => "gfx1030",
        other => panic!("machine {other:#x}"),
    };
    (processor, kernel.unwrap().to_owned())
}

#[test]
fn every_payload_is_the_object_that_its_label_promises() {
    let files: [(&str, &[&str]); 8] = [
        ("plain.bundle", &["first"]),
        ("compressed-v2.co", &["first"]),
        ("compressed-v3.co", &["first"]),
        ("plain.o", &["first"]),
        ("mixed.so", &["first", "second", "third", "fourth"]),
        ("objects.a", &["first", "second"]),
        ("windows.obj", &["first"]),
        ("windows.dll", &["first"]),
    ];
    for (name, kernels) in files {
        let file = fixture(name);
        let contents = contents(&file);
        assert_eq!(contents.len(), 2 * kernels.len(), "{name}");
        for (index, (entry, payload)) in contents.iter().enumerate() {
            let (processor, kernel) = processor_and_kernel(payload);
            assert_eq!((entry.index, target(entry).as_str()), (index, processor), "{name}");
            assert_eq!(entry.id.as_deref(), Some([GFX1030, GFX906][index % 2]), "{name}");
            assert_eq!((entry.size, kernel.as_str()), (payload.len() as u64, kernels[index / 2]), "{name}");
            assert_eq!(entry.in_host, !name.ends_with(".co") && !name.ends_with(".bundle"), "{name}");
            assert_eq!(entry.compressed, entry.offset.is_none());
            assert!(entry.offset.is_none_or(|offset| file[offset as usize..].starts_with(payload)), "{name}");
        }
    }
}

#[test]
fn a_co_file_that_is_a_compressed_bundle_opens() {
    for version in [2, 3] {
        let file = fixture(&format!("compressed-v{version}.co"));
        let batch = scan(&file, OPTIONS).next().unwrap().unwrap();
        assert_eq!(batch.bundle().unwrap().compression, Some(Compression { version, method: Method::Zstd }));
        assert_eq!(batch.load(|_| false).unwrap().hash_matches().unwrap(), Some(true));
        assert_eq!(decompress(&file, 1 << 20).unwrap().0, fixture("plain.bundle"));
    }
    let stale = patched(&fixture("compressed-v2.co"), 16, b"12345678");
    assert_eq!(
        scan(&stale, OPTIONS).next().unwrap().unwrap().load(|_| false).unwrap().hash_matches().unwrap(),
        Some(false)
    );
}

#[test]
fn plain_and_compressed_bundles_mix_in_one_section() {
    let file = fixture("mixed.so");
    let batches: Vec<_> = scan(&file, OPTIONS).map(Result::unwrap).collect();
    let bundles: Vec<_> = batches.iter().map(|batch| batch.bundle().unwrap()).collect();
    let forms: Vec<_> = bundles.iter().map(|bundle| (bundle.ordinal, bundle.compression.is_some())).collect();
    assert_eq!(forms, [(0, false), (1, true), (2, false), (3, true)]);
    assert_eq!(bundles[0].offset, section(&file, ".hip_fatbin").sh_offset);
    assert_eq!(bundles[0].table_size as usize, find(&fixture("plain.bundle"), b"gfx906").unwrap() + 6);
    assert_eq!(batches[3].entries()[0].place(), format!("bundle 3 at {:#x}, compressed", bundles[3].offset));
    assert_eq!(batches[0].load(|_| false).unwrap().hash_matches().unwrap(), None);
    assert_eq!(batches[0].load(|_| true).unwrap().bytes(&batches[1].entries()[0]), None);
}

#[test]
fn a_magic_inside_a_compressed_payload_starts_no_bundle() {
    // Incompressible bytes are stored as they are, so the inner bundle shows in the outer one.
    let inner = compress(&plain_bundle(&[(GFX1030, b"inner")], 8), ZSTD).unwrap();
    let payload = [noise(200_000), inner.clone(), noise(200_001)].concat();
    for method in [Method::Zstd, Method::Zlib] {
        for version in 1..=3 {
            let compression = Compression { version, method };
            let outer = compress(&plain_bundle(&[(GFX906, &payload)], 8), compression).unwrap();
            assert!(find(&outer, &inner).is_some());
            let twice = [&outer[..], &[0; 3], &outer].concat();
            assert!(labelled(&twice) == vec![("gfx906".into(), payload.clone()); 2], "{compression:?}");
        }
    }
}

#[test]
fn a_small_bundle_may_inflate_to_170_megabytes() {
    let mut payload = vec![0; 170_000_000];
    payload[..4_000_000].copy_from_slice(&noise(4_000_000));
    let plain = plain_bundle(&[(GFX906, &payload)], 4096);
    let frame = zstd::bulk::compress(&plain, 1).unwrap();
    let sizes = [frame.len() as u32 + 24, plain.len() as u32].map(u32::to_le_bytes);
    let file = [b"CCOB\x02\0\x01\0", sizes.as_flattened(), &[0; 8], &frame].concat();
    drop(plain);
    assert!(file.len() < 4_100_000);
    let batch = scan(&file, OPTIONS).next().unwrap().unwrap();
    assert!(batch.load(|_| true).unwrap().bytes(&batch.entries()[0]) == Some(&payload));

    let tight = Options { limits: Limits { decompressed_size: 100_000_000, ..OPTIONS.limits }, ..OPTIONS };
    assert!(scan(&file, tight).next().unwrap().unwrap_err().is_limit());
}

#[test]
fn loading_stops_after_the_last_wanted_entry() {
    let (early, late) = (noise(300_000), noise(900_000));
    for method in [Method::Zstd, Method::Zlib] {
        let plain = plain_bundle(&[(GFX906, &early), (GFX1030, &late)], 4096);
        let file = compress(&plain, Compression { method, ..ZSTD }).unwrap();
        let batch = scan(&file, OPTIONS).next().unwrap().unwrap();
        let loaded = batch.load(|entry| entry.index == 0).unwrap();
        assert!(loaded.bytes(&batch.entries()[0]) == Some(&early));
        assert!(loaded.bytes(&batch.entries()[1]).is_none());
        assert!(batch.load(|_| false).unwrap().bytes(&batch.entries()[0]).is_none());
        assert!(batch.load(|entry| entry.index == 1).unwrap().bytes(&batch.entries()[1]) == Some(&late));
    }
}

#[test]
fn zstd_streams_may_have_several_frames_and_padding() {
    let payload = noise(600_000);
    let plain = plain_bundle(&[(GFX906, &payload)], 8);
    let frames = [&plain[..50], &plain[50..]].map(|part| zstd::encode_all(part, 1).unwrap()).concat();
    let skippable = b"\x50\x2a\x4d\x18\x02\0\0\0\0\0";
    let sizes = [(24 + frames.len() + skippable.len()) as u32, plain.len() as u32].map(u32::to_le_bytes);
    let file = [b"CCOB\x02\0\x01\0", sizes.as_flattened(), &[0; 8], &frames, skippable].concat();
    assert!(labelled(&file) == [("gfx906".into(), payload)]);
}

#[test]
fn ids_of_every_age_give_their_target() {
    let ids = [
        ("hip-amdgcn-amd-amdhsa-gfx906", "gfx906"),
        ("hcc-amdgcn-amd-amdhsa--gfx803", "gfx803"),
        ("hipv4-amdgcn-amd-amdhsa-unknown-gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack-"),
        ("hipv4-amdgcn-amd-amdhsa--gfx10-3-generic", "gfx10-3-generic"),
        (SPIRV, ""),
    ];
    for (id, expected) in ids {
        let file = plain_bundle(&[("host-x86_64-unknown-linux", b"\0"), (id, b"code")], 1);
        assert_eq!(labelled(&file), [(expected.into(), b"code".into())]);
    }
}

#[test]
fn bitcode_and_spirv_entries_are_payloads_like_any_other() {
    let (bitcode, spirv) = (&contents(&fixture("rdc-sections.o"))[0].1, b"\x03\x02\x23\x07\0\0\x01\0");
    let file = plain_bundle(&[("hip-amdgcn-amd-amdhsa--gfx1030", bitcode), (SPIRV, spirv)], 8);
    assert!(labelled(&file) == [("gfx1030".into(), bitcode.clone()), (String::new(), spirv.into())]);
    assert_eq!(contents(&file)[1].0.id.as_deref(), Some(SPIRV));
}

#[test]
fn relocatable_device_code_is_one_batch_of_bitcode() {
    for name in ["rdc-sections.o", "rdc-offload.o"] {
        let file = fixture(name);
        assert_eq!(scan(&file, OPTIONS).count(), 1);
        let labelled = labelled(&file);
        assert_eq!(labelled.iter().map(|(target, _)| target).collect::<Vec<_>>(), ["gfx1030", "gfx906"]);
        assert!(labelled.iter().all(|(_, payload)| payload.starts_with(b"BC\xc0\xde")));
    }
    let file = fixture("rdc-sections.o");
    assert_eq!(labelled(&file)[1].1, section_bytes(&file, "__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--gfx906"));
    let file = fixture("rdc-offload.o");
    assert_eq!(labelled(section_bytes(&file, ".llvm.offloading")), labelled(&file));
    assert_eq!(labelled(&offload_v2()), [("gfx906".into(), b"one".into()), ("gfx1030".into(), b"two".into())]);
    assert_eq!(labelled(&compressed_offload_v3()), labelled(&offload_v2()));
}

#[test]
fn a_wheel_numbers_through_its_members_and_passes_over_the_rest() {
    let object = &contents(&fixture("plain.bundle"))[0].1;
    let members: [(&str, &[u8]); 7] = [
        ("p/__init__.py", b"MZ is how this text starts"),
        ("p/empty", b""),
        ("p/kernel.co", object),
        ("p/mixed.debug", &fixture("mixed.debug")),
        ("p/objects.a", &fixture("objects.a")),
        ("p/windows.obj", &fixture("windows.obj")),
        ("p/windows.dll", &fixture("windows.dll")),
    ];
    for method in [zip::CompressionMethod::Deflated, zip::CompressionMethod::Stored] {
        let file = zip(&members, method);
        let contents = contents(&file);
        let mut paths: Vec<_> = contents.iter().map(|(entry, _)| entry.member.as_deref().unwrap()).collect();
        paths.dedup();
        let inner = ["p/objects.a/plain.o", "p/objects.a/compressed.o"];
        assert_eq!(paths, ["p/kernel.co", inner[0], inner[1], "p/windows.obj", "p/windows.dll"]);
        assert!(contents.iter().map(|(entry, _)| entry.index).eq(0..9));
        assert_eq!(&contents[0].1, object);
        let stored_at = find(&file, object).map(|offset| offset as u64);
        assert_eq!((contents[0].0.offset, contents[0].0.compressed), (stored_at, stored_at.is_none()));
    }
}

#[test]
fn kpack_archives_list_their_entries_in_file_order() {
    for compress in [false, true] {
        let file = kpack(&[("lib/a.so#0", "gfx942:xnack-", b"one"), ("lib/a.so#1", "gfx1030", b"two")], compress);
        assert_eq!(labelled(&file), [("gfx942:xnack-".into(), b"one".into()), ("gfx1030".into(), b"two".into())]);
        let entry = &contents(&file)[1].0;
        assert_eq!((entry.member.as_deref(), entry.compressed), (Some("lib/a.so#1"), compress));
    }
}

#[test]
fn a_library_split_by_kpack_names_its_archive() {
    let split = fixture("split.so");
    let error = first_error(&split);
    assert!(error.is_split_by_kpack() && !error.is_no_gpu_code());
    assert!(error.to_string().contains("../.kpack/blas_@GFXARCH@.kpack") && error.to_string().contains("lib/split.so"));
    assert_eq!(first_error(&wheel(&[("lib/mixed.so", &split)])).member(), Some("lib/mixed.so"));
    let unmarked = patched(&split, find(&split, b".rocm_kpack_ref").unwrap(), b"_");
    assert!(first_error(&unmarked).to_string().contains(".rocm_kpack_ref"));
}

#[test]
fn a_file_without_gpu_code_says_why() {
    let archive = fixture("objects.a");
    let host_only =
        goblin::archive::Archive::parse(&archive).unwrap().extract("host-only-with-a-long-name.o", &archive);
    let files: [(&[u8], &str); 7] = [
        (b"", "empty"),
        (b"text", "not a known format"),
        (host_only.unwrap(), "x86-64 with no GPU section"),
        (&fixture("mixed.debug"), "NOBITS"),
        (b"!<thin>\n", "thin archive"),
        (&ar(&[("a.txt", b"text")]), "none of its members"),
        (&wheel(&[("a.txt", b"text")]), "none of its members"),
    ];
    for (file, reason) in files {
        let error = first_error(file);
        assert!(error.is_no_gpu_code() && error.to_string().contains(reason), "{error}");
        assert_eq!(scan(file, OPTIONS).count(), 1);
    }
}

#[test]
fn batches_can_go_to_other_threads() {
    fn sendable<T: Send>() {}
    sendable::<(Scan<'_>, Error, &Batch<'_>)>();
    let file = bundle(&[("gfx906".parse().unwrap(), b"code")], true).unwrap();
    let batch = scan(&file, OPTIONS).next().unwrap().unwrap();
    let load = move || batch.load(|_| true).unwrap().bytes(&batch.entries()[0]).unwrap().to_vec();
    assert_eq!(std::thread::scope(|scope| scope.spawn(load).join().unwrap()), b"code");
}
