//! Changing payloads through every layer.

use hsaco_container::{
    Compression, Forms, Method, bundle, compress, decompress, enclose, plain_bundle, rewrite_spilling,
};

use zip::CompressionMethod;

use crate::*;

const WRITABLE: [&str; 8] = [
    "plain.bundle",
    "compressed-v2.co",
    "compressed-v3.co",
    "plain.o",
    "mixed.so",
    "objects.a",
    "rdc-sections.o",
    "rdc-offload.o",
];

const KPACK_ENTRIES: [(&str, &str, &[u8]); 2] = [("a#0", "gfx906", b"one"), ("a#0", "gfx1030", b"two")];

fn writable() -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    WRITABLE.into_iter().map(|name| (name, fixture(name))).chain([
        ("OffloadBinary v2", offload_v2()),
        ("compressed OffloadBinary v3", compressed_offload_v3()),
        ("wheel", wheel(&[("a.txt", b"text"), ("a.so", &fixture("mixed.so")), ("b.txt", b"more")])),
        (
            "zip in a zip",
            wheel(&[("a.zip", &zip(&[("a.co", &fixture("compressed-v2.co"))], CompressionMethod::Stored))]),
        ),
        ("plain kpack", kpack(&KPACK_ENTRIES, false)),
        ("compressed kpack", kpack(&KPACK_ENTRIES, true)),
    ])
}

fn bundle_offsets(file: &[u8]) -> Vec<u64> {
    scan(file, OPTIONS).map(|batch| batch.unwrap().bundle().unwrap().offset).collect()
}

pub(crate) fn add(file: &[u8], target: &str) -> Result<Vec<u8>, Error> {
    edit(file, 0, |_| Change::Add { bytes: b"added".into(), target: target.parse().unwrap() })
}

fn relabel(file: &[u8], target: &str) -> Result<Vec<u8>, Error> {
    edit(file, 0, |old| Change::Replace { bytes: old.into(), target: target.parse().ok() })
}

#[track_caller]
pub(crate) fn assert_refused(result: Result<Vec<u8>, Error>, cause: &str) {
    let error = result.map(drop).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn we_bundle_as_clang_does() {
    let clang = fixture("plain.bundle");
    let contents = contents(&clang);
    let objects: Vec<_> = contents.iter().map(|(entry, bytes)| (entry.target.clone().unwrap(), &bytes[..])).collect();
    assert!(bundle(&objects, false).unwrap() == clang);
    let (ours, clang) = (bundle(&objects, true).unwrap(), fixture("compressed-v2.co"));
    assert_eq!((&ours[..8], &ours[12..24]), (&clang[..8], &clang[12..24]));
    assert_eq!(ours[8..12], (ours.len() as u32).to_le_bytes());
}

#[test]
fn every_compressed_bundle_that_is_written_has_whole_ids() {
    let rows = |host, device| [(host, &b""[..]), (device, b"one"), (GFX1030, b"two")];
    let old = plain_bundle(&rows("host-x86_64-unknown-linux", "hip-amdgcn-amd-amdhsa-gfx906"), 4096);
    let new_rows = rows("host-x86_64-unknown-linux--", "hip-amdgcn-amd-amdhsa--gfx906");
    let new = plain_bundle(&new_rows, 4096);
    let packed = |version| compress(&old, Compression { version, method: Method::Zstd }).unwrap();
    let unpacked = |file: Vec<u8>| decompress(&file, 1 << 20).unwrap().0;
    let in_form = |file: &[u8], forms: Forms| {
        let keep = |_: &Entry, _: &[u8]| Ok::<_, Error>(Change::Keep);
        rewrite_spilling(file, OPTIONS, forms, |_| None, |_| Action::Keep, keep).unwrap().bytes.to_vec()
    };
    let for_rocm_6 = Forms { newest_version: Some(2), ..Forms::default() };

    assert!(unpacked(in_form(&old, true.into())) == new);
    assert!(unpacked(in_form(&packed(2), true.into())) == new);
    assert!(unpacked(in_form(&packed(3), for_rocm_6)) == new);
    assert!(unpacked(replace(&packed(2), 1, b"TWO").unwrap()) == patched(&new, 8192, b"TWO"));
    assert!(unpacked(prune(&packed(2), "gfx906", false).unwrap()) == plain_bundle(&new_rows[..2], 4096));

    // A bundle that stays plain keeps its ids, and so does one that no edit touches.
    assert!(find(&replace(&old, 1, b"longer").unwrap(), b"linux--").is_none());
    assert!(in_form(&packed(2), Forms::default()) == packed(2));

    let twins = plain_bundle(&[("hipv4-amdgcn-amd-amdhsa-gfx906", b"one"), (GFX906, b"two")], 8);
    assert_refused(prune(&twins, "gfx906", true), "two entries would have the id");
}

#[test]
fn pruning_what_was_packed_tightly_does_not_make_it_larger() {
    // Random words, which the higher levels of zstd pack much better than the usual one.
    let words = noise(2000);
    let text: Vec<u8> = noise(20_000).iter().flat_map(|&it| &words[usize::from(it) * 3..][..9]).copied().collect();
    let plain = plain_bundle(&[(GFX906, &text), (GFX1030, &noise(200))], 8);
    let form = Compression { version: 2, method: Method::Zstd };
    let tight = enclose(&plain, form, &zstd::bulk::compress(&plain, 19).unwrap()).unwrap();
    assert!(compress(&prune(&plain, "gfx906", false).unwrap(), form).unwrap().len() > tight.len());

    let small = plain_bundle(&[(GFX906, b"8 bytes."), (GFX1030, b"8 bytes.")], 8);
    for file in [tight, small.repeat(3)] {
        let pruned = prune(&file, "gfx906", false).unwrap();
        assert!(pruned.len() < file.len(), "{} bytes became {}", file.len(), pruned.len());
    }
}

#[test]
fn no_change_gives_the_same_bytes() {
    for (name, file) in
        writable().chain([("dll", fixture("windows.dll")), ("zip", wheel(&[("a", &fixture("mixed.so"))]))])
    {
        let same = |entry: &Entry, old: &[u8]| Ok(Change::Replace { bytes: old.into(), target: entry.target.clone() });
        assert!(rewrite::<Error>(&file, OPTIONS, false, |_| Action::Open, same).unwrap().to_vec() == file, "{name}");
    }
}

#[test]
fn any_entry_can_take_any_size() {
    for (name, file) in writable() {
        let before = labelled(&file);
        for (index, (_, old)) in before.iter().enumerate() {
            for new in [patched(old, old.len() - 1, b"!"), old[..old.len() - 1].to_vec(), grown(old, 12_001)] {
                let mut expected = before.clone();
                expected[index].1 = new.clone();
                let written = replace(&file, index, &new).unwrap();
                assert!(labelled(&written) == expected, "{name}, entry {index}, {} bytes", new.len());
            }
        }
    }
}

#[test]
fn an_edit_of_the_same_size_changes_only_its_bytes() {
    for (name, file) in writable() {
        for (entry, old) in contents(&file).into_iter().filter(|(entry, _)| !entry.compressed) {
            let written = replace(&file, entry.index, &patched(&old, 1, b"!")).unwrap();
            assert!(written == patched(&file, entry.offset.unwrap() as usize + 1, b"!"), "{name}");
        }
    }
}

#[test]
fn a_bundle_that_fits_keeps_its_place_and_its_neighbours_their_bytes() {
    let file = fixture("mixed.so");
    let starts = bundle_offsets(&file);
    let written = replace(&file, 2, &grown(&contents(&file)[2].1, 500)).unwrap();
    let (start, end) = (starts[1] as usize, starts[2] as usize);
    assert!(written[..start] == file[..start] && written[end..] == file[end..]);
    assert_eq!(bundle_offsets(&written), starts);
}

#[test]
fn a_compressed_bundle_keeps_its_form_and_gets_a_fresh_hash() {
    for method in [Method::Zstd, Method::Zlib] {
        for version in 1..=3 {
            let compression = Compression { version, method };
            let file = compress(&plain_bundle(&[(GFX906, b"old")], 4096), compression).unwrap();
            let written = replace(&file, 0, b"newer").unwrap();
            let plain = plain_bundle(&[(GFX906, b"newer")], 4096);
            assert_eq!(decompress(&written, 1 << 20).unwrap(), (plain, compression));
            assert_eq!(
                scan(&written, OPTIONS).next().unwrap().unwrap().load(|_| false).unwrap().hash_matches().unwrap(),
                Some(true)
            );
        }
    }
}

#[test]
fn compression_finds_matches_megabytes_apart() {
    let object = noise(3 << 20);
    let objects = ["gfx1030", "gfx1031"].map(|target| (target.parse().unwrap(), &object[..]));
    assert!(bundle(&objects, true).unwrap().len() < object.len() + (1 << 16));
}

#[test]
fn pruning_leaves_one_target_in_a_smaller_file() {
    for (name, file) in writable() {
        // An ELF file keeps a gap of a few pages.
        let file = replace(&replace(&file, 0, &noise(100_000)).unwrap(), 1, &noise(100_001)).unwrap();
        for (kept, compress) in [("gfx906", false), ("gfx1030", false), ("gfx1030", true)] {
            let mut expected = labelled(&file);
            expected.retain(|(target, _)| target == kept);
            let written = prune(&file, kept, compress).unwrap();
            assert!(labelled(&written) == expected, "{name}");
            assert!(written.len() + 90_000 < file.len(), "{name}: {} bytes from {}", written.len(), file.len());
        }
    }
}

#[test]
fn compressing_touches_only_plain_bundles() {
    let file = fixture("mixed.so");
    let written = rewrite::<Error>(&file, OPTIONS, true, |_| Action::Keep, |_, _| unreachable!()).unwrap().to_vec();
    let versions = scan(&written, OPTIONS).map(|batch| batch.unwrap().bundle().unwrap().compression.unwrap().version);
    assert_eq!(versions.collect::<Vec<_>>(), [2, 3, 2, 3]);
    assert!(labelled(&written) == labelled(&file));
}

#[test]
fn entries_can_be_relabelled_and_added_but_not_twice() {
    for (name, file) in writable().filter(|(name, _)| *name != "rdc-sections.o") {
        let mut expected = labelled(&file);
        let taken = expected[1].0.clone();
        expected.insert(2, ("gfx90a:xnack-".into(), b"added".into()));
        assert!(labelled(&add(&file, "gfx90a:xnack-").unwrap()) == expected, "{name}");
        expected.remove(2);
        expected[0].0 = "gfx10-3-generic".into();
        assert!(labelled(&relabel(&file, "gfx10-3-generic").unwrap()) == expected, "{name}");
        assert_refused(add(&file, &taken), &taken);
        assert_refused(relabel(&file, &taken), &taken);
    }
    let old_style = plain_bundle(&[("hip-amdgcn-amd-amdhsa-gfx906", b"code")], 8);
    assert_eq!(
        contents(&relabel(&old_style, "gfx908").unwrap())[0].0.id.as_deref(),
        Some("hip-amdgcn-amd-amdhsa-gfx908")
    );
    assert_refused(relabel(&fixture("rdc-sections.o"), "gfx1031"), "link it");
}

#[test]
fn a_table_that_hip_cannot_read_is_refused() {
    let objects: Vec<_> = (0..72).map(|n| (format!("gfx{}", 2000 + n).parse().unwrap(), &b"code"[..])).collect();
    assert_refused(bundle(&objects, false), "would take 4118 bytes");
    assert_refused(add(&bundle(&objects[..71], false).unwrap(), "gfx1030"), "would take 4118 bytes");
    assert_refused(bundle(&[objects[0].clone(), objects[0].clone()], false), "two entries");
}

#[test]
fn a_bare_object_can_only_be_replaced() {
    let object = &contents(&fixture("plain.bundle"))[0].1;
    assert_eq!(replace(object, 0, b"other").unwrap(), b"other");
    assert_refused(replace(object, 0, b""), "cannot be empty");
    assert_refused(add(object, "gfx1031"), "put it in a bundle");
    assert_refused(prune(object, "gfx906", false), "nothing would be left");
}

#[test]
fn the_symbol_index_follows_the_members() {
    let file = fixture("objects.a");
    let owners = |file| {
        let archive = goblin::archive::Archive::parse(file).unwrap();
        ["first", "host_only", "second"].map(|symbol| archive.member_of_symbol(symbol).unwrap().to_owned())
    };
    let (larger, smaller) = (replace(&file, 0, &noise(20_001)).unwrap(), prune(&file, "gfx906", true).unwrap());
    assert_eq!(owners(&larger), ["plain.o", "host-only-with-a-long-name.o", "compressed.o"]);
    assert_eq!(owners(&smaller), owners(&larger));
}

#[test]
fn a_removed_member_leaves_the_symbol_index() {
    let index = |words: &[u32], names: &[u8]| {
        words.iter().flat_map(|word| word.to_be_bytes()).chain(names.to_vec()).collect::<Vec<_>>()
    };
    let members: [(&str, &[u8]); 2] = [("a.bc", b"BC\xc0\xde"), ("b.bc", b"BC\xc0\xdeb")];
    let file = ar(&[("", &index(&[2, 84, 148], b"a\0b\0")), members[0], members[1]]);
    let select = |entry: &Entry| if entry.index == 0 { Action::Remove } else { Action::Keep };
    let written = rewrite::<Error>(&file, OPTIONS, false, select, |_, _| unreachable!()).unwrap().to_vec();
    assert_eq!(written, ar(&[("", &index(&[1, 84], b"b\0\0\0\0\0\0\0")), members[1]]));
}

#[test]
fn ocloc_archives_keep_their_binaries_aligned() {
    let binary = b"BC\xc0\xde1234";
    let file = ar(&[("pad_0", &[b' '; 8]), ("64.12.0.0", binary), ("pad_1", &[b' '; 8]), ("64.12.55.8", binary)]);
    for growth in 1..=8 {
        let contents = contents(&replace(&file, 0, &grown(binary, growth)).unwrap());
        assert_eq!(contents.iter().map(|(entry, _)| entry.offset.unwrap() % 8).collect::<Vec<_>>(), [0, 0]);
        assert_eq!((contents[1].0.member.as_deref(), &contents[1].1[..]), (Some("64.12.55.8"), &binary[..]));
    }
}

#[test]
fn a_bundle_without_a_wrapper_is_not_moved() {
    let file = fixture("mixed.so");
    let third = section(&file, ".hip_fatbin").sh_addr + bundle_offsets(&file)[2] - bundle_offsets(&file)[0];
    let addend = find(section_bytes(&file, ".rela.dyn"), &third.to_le_bytes()).unwrap();
    let file = patched(&file, section(&file, ".rela.dyn").sh_offset as usize + addend, &[0; 8]);
    assert_refused(prune(&file, "gfx906", false), "no wrapper");
    assert!(replace(&file, 0, b"small").is_ok());
}

/// As patchelf 0.18 and later leave it.
#[test]
fn the_section_header_table_may_lie_in_a_loaded_segment() {
    let file = fixture("mixed.so");
    let segments = goblin::elf::Elf::parse(&file).unwrap().program_headers;
    let last = segments.iter().rposition(|segment| segment.p_type == goblin::elf::program_header::PT_LOAD).unwrap();
    let size = (file.len() as u64 - segments[last].p_offset).to_le_bytes();
    let file = patched(&file, 64 + 56 * last + 32, [size, size].as_flattened());
    let mut expected = labelled(&file);
    expected[0].1 = noise(70_000);
    assert!(labelled(&replace(&file, 0, &expected[0].1).unwrap()) == expected);
}
