//! Damaged and hostile files.

use hsaco_container::{Compression, Method, compress, plain_bundle};
use hsaco_test_support::archives::{aks2, gzip, tar, xz, zstd};

use crate::reading::ZSTD;
use crate::*;

#[track_caller]
fn assert_refused(file: &[u8], cause: &str) {
    let error = first_error(file);
    assert!(error.to_string().contains(cause) && !error.is_no_gpu_code(), "{error}");
}

#[test]
fn counts_sizes_and_overlaps_in_a_bundle_are_checked() {
    let file = plain_bundle(&[(GFX906, b"one"), (GFX1030, b"two")], 256);
    let second_row = 32 + 24 + GFX906.len();
    assert_refused(&patched(&file[..32], 24, &u64::MAX.to_le_bytes()), "the entry table is cut short at offset 0x20");
    assert_refused(&patched(&file, 40, &u64::MAX.to_le_bytes()), "row 0: 18446744073709551615 bytes at offset 0x100");
    assert_refused(&patched(&file, second_row, &257_u64.to_le_bytes()), "entries overlap at offset 0x101");
    assert_refused(&patched(&file, 32, &0_u64.to_le_bytes()), "entries overlap");
    assert_refused(&[&file[..], b"junk"].concat(), "neither a bundle nor padding");
    let endless = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &[0xff; 8], &vec![0; 1 << 20]].concat();
    assert_refused(&compress(&endless, ZSTD).unwrap(), "64 KiB");
}

#[test]
fn claims_of_a_compressed_bundle_are_checked() {
    let plain = plain_bundle(&[(GFX906, b"one")], 256);
    for method in [Method::Zstd, Method::Zlib] {
        let file = compress(&plain, Compression { method, ..ZSTD }).unwrap();
        assert_refused(&patched(&file, 4, &[9]), "version 9");
        assert_refused(&patched(&file, 6, &[2]), "method 2");
        assert_refused(&patched(&file, 8, &0_u32.to_le_bytes()), "total size is 0");
        assert_refused(&file[..file.len() - 1], "total size");
        assert_refused(&patched(&file, 12, &(1_u32 << 29).to_le_bytes()), "cannot hold the 536870912 bytes");
        assert_refused(&patched(&file, 12, &258_u32.to_le_bytes()), "header claims");
        assert_refused(&patched(&file, 12, &260_u32.to_le_bytes()), "header claims");
        assert!(first_error(&patched(&file, 12, &u32::MAX.to_le_bytes())).is_limit());
    }
    assert_refused(&compress(&compress(&plain, ZSTD).unwrap(), ZSTD).unwrap(), "does not start with");
}

#[test]
fn the_scan_goes_on_after_a_damaged_bundle_but_a_rewrite_does_not() {
    let file = fixture("mixed.so");
    let starts: Vec<_> = scan(&file, OPTIONS).map(|batch| batch.unwrap().bundle().unwrap().offset as usize).collect();
    for (damaged, offset) in [(0, 0), (0, 40), (1, 8), (1, 32)] {
        let file = patched(&file, starts[damaged] + offset, &[0xff; 8]);
        let results: Vec<_> = scan(&file, OPTIONS).collect();
        assert!(results.iter().map(Result::is_err).eq((0..4).map(|index| index == damaged)), "{results:?}");
        assert!(first_error(&file).to_string().starts_with(&format!("bundle at {:#x}: ", starts[damaged])));
        assert!(prune(&file, "gfx906", false).is_err());
    }
}

#[test]
fn nesting_is_limited() {
    let mut file = fixture("plain.bundle");
    for depth in 1..=3 {
        file = if depth % 2 == 0 { ar(&[("in", &file)]) } else { wheel(&[("in", &file)]) };
        assert_eq!(contents(&file).len(), 2);
    }
    assert_refused(&ar(&[("out", &file)]), "member out/in/in: archives are nested more than 3 deep");
}

#[test]
fn zip_files_within_a_member_share_its_limit() {
    let bundle = fixture("plain.bundle");
    let options = Options { limits: Limits { decompressed_size: 20_000, depth: 3 }, ..OPTIONS };
    let limited =
        |file| scan(file, options).map(|batch| batch.is_err_and(|error| error.is_limit())).collect::<Vec<_>>();
    let inner = wheel(&[("a", &bundle), ("b", &bundle), ("large.txt", &[b'x'; 30_000])]);
    let outer = wheel(&[("inner.zip", &inner)]);
    assert_eq!(limited(&inner), [false, false]);
    assert_eq!(limited(&outer), [false, true]);
}

#[test]
fn claims_of_a_zip_file_are_checked() {
    let file = wheel(&[("a\x1b[0m", &fixture("plain.bundle"))]);
    let directory = find(&file, b"PK\x01\x02").unwrap();
    assert_refused(&patched(&file, directory + 24, &(1_u32 << 29).to_le_bytes()), "cannot hold");
    assert_refused(&patched(&file, directory + 20, &(1_u32 << 29).to_le_bytes()), "overlap");
    assert_refused(&patched(&file, directory + 16, b"crc!"), "member a\\u{1b}[0m: ");
    assert_refused(&file[..directory], "cannot read the zip file");
}

#[test]
fn kpack_entries_cannot_share_a_payload() {
    let file = kpack(&[("a#0", "gfx906", b"one"), ("a#1", "gfx906", b"two")], true);
    let ordinal = find(&file, b"ordinal").unwrap() + 7;
    assert_refused(&patched(&file, ordinal, &[0]), "kpack entries overlap");
    assert_refused(&patched(&file, ordinal, &[7]), "member a#1: there is no payload 7");
}

#[test]
fn an_image_among_the_tables_is_moved_out_of_them() {
    // The header, an entry, a row of strings, a key and a value.
    for offset in [5_u64, 73, 112, 161, 175] {
        let file = patched(&offload_v2(), 56, &offset.to_le_bytes());
        // Left in its old place, the image would be unknown data.
        let file = patched(&file, find(&file, b"one").unwrap(), &[0; 3]);
        let mut expected = labelled(&file);
        expected[0].1 = b"new".to_vec();
        assert_eq!(labelled(&replace(&file, 0, b"new").unwrap()), expected, "{offset}");
    }
}

#[test]
fn a_payload_is_not_written_over_the_tables() {
    let archive = kpack(&[("a#0", "gfx906", b"one")], false);
    let in_header = patched(&archive, find(&archive, b"\xa6offset").unwrap() + 7, &[5]);
    crate::writing::assert_refused(replace(&in_header, 0, b"new"), "kpack payloads overlap");

    for name in ["windows.dll", "windows.obj"] {
        let file = fixture(name);
        let bundle = contents(&file)[0].0.bundle_offset().unwrap() as u32;
        // SizeOfRawData and PointerToRawData.
        let fields = [8, bundle].map(u32::to_le_bytes).concat();
        let shared = patched(&file, find(&file, b".text\0").unwrap() + 16, &fields);
        crate::writing::assert_refused(prune(&shared, "gfx1030", false), "overlap");
    }
}

#[test]
fn claims_of_an_aotriton_archive_are_checked() {
    let file = aks2(&[("a", b"one"), ("b", b"two")], 0, 64);
    assert_eq!(contents(&file).len(), 2);
    assert_refused(&file[..10], "cut short");
    assert_refused(&file[..file.len() - 20], "the xz stream is damaged");
    assert_refused(&patched(&file, 4, &[49]), "does not hold the 49 bytes");
    assert!(first_error(&patched(&file, 4, &[0xff; 4])).is_limit());
    assert_refused(&patched(&file, 8, &[3]), "the directory of the AOTriton archive is cut short");
    assert_refused(&patched(&file, 8, &[0xff; 4]), "above the limit");
    assert_refused(&patched(&file, 12, &[47]), "row 1: 3 bytes");
}

#[test]
fn a_stream_stops_at_the_limit_and_at_the_depth() {
    let large = [fixture("plain.bundle"), vec![0; 1 << 20]].concat();
    let options = Options { limits: Limits { decompressed_size: 100_000, depth: 3 }, ..OPTIONS };
    for pack in [zstd, gzip, xz] {
        for file in [pack(&large), pack(&tar(&[("a", &large)]))] {
            assert_eq!(contents(&file).len(), 2);
            assert!(scan(&file, options).next().unwrap().unwrap_err().is_limit());
        }
        assert_refused(&pack(&pack(&pack(&pack(&fixture("plain.bundle"))))), "nested more than 3 deep");
    }
}

#[test]
fn a_damaged_stream_is_an_error_only_if_it_starts_like_gpu_code() {
    let cut = |file: Vec<u8>| file[..file.len() - 5].to_vec();
    let bundle = fixture("plain.bundle");
    assert_refused(&cut(gzip(&bundle)), "the gzip stream is damaged");
    assert_refused(&cut(xz(&tar(&[("a", &bundle)]))), "the xz stream is damaged");
    assert_refused(&tar(&[("a", &bundle)])[..6000], "member a: ");
    for file in [cut(gzip(b"text")), cut(gzip(&tar(&[("a", b"text")])))] {
        let error = first_error(&file);
        assert!(error.is_no_gpu_code() && error.to_string().contains("not searched"), "{error}");
    }
}

/// A DLL whose section of bundles has become one of SYCL's images.
fn sycl_host(images: &[&[u8]]) -> Vec<u8> {
    let file = fixture("windows.dll");
    let header = find(&file, b".hip_fat").unwrap();
    let mut section = Vec::new();
    for image in images {
        section.extend(*image);
        section.resize(section.len().next_multiple_of(16), 0);
    }
    // The name, the size in memory, the address, the size in the file and the offset.
    let size = (section.len() as u32).to_le_bytes();
    let fields = [b"__CLANG_", &size[..], &file[header + 12..][..4], &size, &(file.len() as u32).to_le_bytes()];
    [patched(&file, header, &fields.concat()), section].concat()
}

#[test]
fn the_images_of_a_dll_are_told_apart_even_if_one_is_not_understood() {
    let object = read(testdata("v5-gfx90a.hsaco"));
    let file = sycl_host(&[b"sixteen bytes...", &zstd(b"one"), &object]);
    let images: Vec<_> = contents(&file).into_iter().map(|(_, bytes)| bytes).collect();
    assert_eq!(images, [&object[..], b"sixteen bytes...", b"one"]);
}

/// Whatever is damaged, nothing panics, a rewrite that changes nothing is exact, and what is written can be read.
#[test]
fn mutants_are_read_and_written_without_a_panic() {
    let names =
        ["compressed-v3.co", "plain.o", "mixed.so", "objects.a", "rdc-sections.o", "rdc-offload.o", "windows.dll"];
    let mut files = names.map(fixture).to_vec();
    files.extend([
        offload_v2(),
        compressed_offload_v3(),
        kpack(&[("a#0", "gfx906", b"one")], true),
        wheel(&[("a", &files[0])]),
        zstd(&files[0]),
        gzip(&files[0]),
        xz(&files[0]),
        tar(&[(&"long/".repeat(30), b""), ("a", &files[0])]),
        gzip(&tar(&[("a", &files[0])])),
        aks2(&[("a", b"one"), ("b", b"two")], 0, 64),
        [b"data", &zstd(&files[0])[..], &files[0]].concat(),
        sycl_host(&[&zstd(b"one"), &ar(&[("a", &read(testdata("v5-gfx90a.hsaco")))]), b"\x03\x02\x23\x07two"]),
    ]);
    let rounds = std::env::var("HSACO_MUTANTS").map_or(300, |rounds| rounds.parse().unwrap());
    for (number, file) in files.iter().enumerate() {
        let places: Vec<_> = (0..file.len()).filter(|&place| file[place] != 0).collect();
        for random in noise(8 * rounds + number).as_chunks::<8>().0 {
            let [low, high, shift, value, width, ..] = random.map(usize::from);
            let place = (places[(high << 8 | low) % places.len()] + shift % 4).min(file.len() - 8);
            let bytes = [[0, 0xff, value as u8][value % 3]; 8];
            exercise(&patched(file, place, &bytes[..[1, 1, 2, 8][width % 4]]));
        }
    }
}

fn exercise(file: &[u8]) {
    for batch in scan(file, Options { search: Search::Usual, ..OPTIONS }).flatten() {
        if let Ok(loaded) = batch.load(|_| true) {
            assert!(batch.entries().iter().all(|entry| loaded.bytes(entry).unwrap().len() as u64 == entry.size));
        }
    }
    if let Ok(same) = edit(file, 0, |_| Change::Keep) {
        assert!(same == file);
    }
    let growing = edit(file, 0, |old| Change::Replace { bytes: grown(old, 5000), target: None });
    for written in [growing, prune(file, "gfx906", false)].into_iter().flatten() {
        let error = scan(&written, OPTIONS).filter_map(Result::err).find(|error| !error.is_no_gpu_code());
        assert!(error.is_none(), "{error:?}");
    }
}

#[test]
fn the_number_of_gpu_sections_is_limited_when_writing() {
    let mut file = fixture("rdc-sections.o");
    let elf = goblin::elf::Elf::parse(&file).unwrap();
    let (table, count) = (elf.header.e_shoff as usize, elf.section_headers.len());
    let model = elf.section_headers.iter().position(|section| elf.shdr_strtab[section.sh_name].ends_with("gfx906"));
    let model = file[table + 64 * model.unwrap()..][..64].to_vec();
    assert_eq!(file.len(), table + 64 * count);
    for byte in 0..300 {
        let range = [(table + 64 * (count + 300) + byte) as u64, 1].map(u64::to_le_bytes);
        file.extend(patched(&model, 24, range.as_flattened()));
    }
    file.extend([1; 300]);
    let file = patched(&file, 60, &(count as u16 + 300).to_le_bytes());
    assert_eq!(contents(&file).len(), 302);
    assert!(prune(&file, "gfx1030", false).unwrap_err().to_string().contains("more than 256 sections"));
}
