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
    assert!(remarks.contains("1 object with the target ID gfx1031 but built for gfx1100"), "{remarks}");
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

fn field(file: &[u8], offset: usize) -> usize {
    u64::from_le_bytes(file[offset..][..8].try_into().unwrap()) as usize
}

fn set_fields(file: &mut [u8], offset: usize, values: &[usize]) {
    let bytes: Vec<_> = values.iter().flat_map(|&value| (value as u64).to_le_bytes()).collect();
    file[offset..][..bytes.len()].copy_from_slice(&bytes);
}

/// A shell with `mb`, a megabyte that does not compress, and `large.so`, whose first object has that as a note.
fn with_large_library() -> Shell {
    let shell = Shell::new();
    shell.ok("head -c 1000000 /dev/urandom >mb && hsaco notes containers/mixed.so --object 0 --add A:1=mb -o large.so");
    shell
}

#[test]
fn undoing_an_edit_of_an_object_or_a_bundle_undoes_its_growth() {
    let (shell, long) = (with_large_library(), "k".repeat(5000));
    shell.ok("hsaco bundle v4-gfx906.hsaco v5-gfx1030.hsaco -o bundle");
    for file in ["v4-gfx906.hsaco", "bundle"] {
        shell.ok(&format!("hsaco notes {file} --add A:1=mb -o out && hsaco notes out --remove A -i && cmp out {file}"));
        let mut sizes = Vec::new();
        for _ in 0..3 {
            shell.ok(&format!("hsaco rename out reverse {long} -i && hsaco rename out {long} reverse -i"));
            sizes.push(shell.read("out").len());
        }
        // MessagePack keeps the wider length field of the long name, so the note may no longer fit its first place.
        assert!(sizes == [sizes[0]; 3] && sizes[0] < shell.read(file).len() + 4096, "{file}: {sizes:?}");
    }
}

#[test]
fn a_host_file_uses_freed_space_again_and_prune_gives_it_back() {
    let shell = with_large_library();
    shell.ok("hsaco extract containers/mixed.so --object 0 -o small");
    for file in ["containers/mixed.so", "containers/plain.o", "containers/objects.a"] {
        let objects = shell.column(&format!("hsaco ls {file}"), "size");
        for undo in ["notes out --remove A", "replace out small/*"] {
            shell.ok(&format!("cp {file} out"));
            let mut sizes = Vec::new();
            for _ in 0..2 {
                shell.ok(&format!("hsaco notes out --object 0 --add A:1=mb -i && hsaco {undo} --object 0 -i"));
                sizes.push(shell.read("out").len());
            }
            assert!(sizes[0] == sizes[1] && sizes[0] > 1_000_000, "{file}: {sizes:?}");
            assert!(shell.ok("hsaco prune out --keep gfx906,gfx1030 -i").contains("size: "));
            assert!(shell.read("out").len() < shell.read(file).len() + 12_000, "{file}");
            assert_eq!(shell.column("hsaco ls out", "size"), objects);
            assert!(shell.exits(0, "hsaco prune out --keep gfx906,gfx1030 -i").1.contains("Nothing changes"));
        }
    }
}

#[test]
fn an_empty_section_with_a_stray_offset_ends_up_inside_the_file() {
    let shell = with_large_library();
    let mut file = shell.read("large.so");
    let elf = goblin::elf::Elf::parse(&file).unwrap();
    let position = |name| elf.section_headers.iter().position(|it| &elf.shdr_strtab[it.sh_name] == name).unwrap();
    let (index, data) = (position(".comment"), elf.section_headers[position(".hipFatBinSegment")].clone());
    let stray = elf.section_headers[position(".hip_fatbin")].sh_offset as usize + 900_000;
    let header = elf.header.e_shoff as usize + 64 * index;
    set_fields(&mut file, header + 8, &[data.sh_flags as usize, data.sh_addr as usize, stray, 0]);
    shell.write("in", file);
    shell.ok("hsaco prune in --keep gfx906 -o out && strip out -o stripped");
    let pruned = shell.read("out");
    assert!(pruned.len() < 100_000);
    assert_eq!(goblin::elf::Elf::parse(&pruned).unwrap().section_headers[index].sh_offset, data.sh_offset);
}

/// The library with its program headers at the end, in a PT_LOAD of their own that leaves `room` bytes of its page.
fn with_moved_headers(mut file: Vec<u8>, room: usize) -> Vec<u8> {
    const ENTRY: usize = 56;
    let mut table = file[field(&file, 32)..][..usize::from(file[56]) * ENTRY].to_vec();
    let size = table.len() + ENTRY;
    let offset = file.len().next_multiple_of(4096) + 4096 - room - size;
    let (address, read_only_load) = (offset + (16 << 20), 4 << 32 | 1);
    table.resize(size, 0);
    set_fields(&mut table, size - ENTRY, &[read_only_load, offset, address, address, size, size, 4096]);
    for entry in
        table.chunks_mut(ENTRY).filter(|entry| entry[..4] == goblin::elf::program_header::PT_PHDR.to_le_bytes())
    {
        set_fields(entry, 8, &[offset, address, address, size, size]);
    }
    set_fields(&mut file, 32, &[offset]);
    file[56] += 1;
    file.resize(offset, 0);
    [file, table].concat()
}

#[test]
fn a_host_with_moved_program_headers_shrinks_or_says_why_not() {
    let shell = with_large_library();
    // The bundles now lie before other sections of their PT_LOAD, so cutting them takes another entry.
    let large = shell.read("large.so");
    shell.write("roomy", with_moved_headers(large.clone(), 1000));
    shell.write("full", with_moved_headers(large, 0));
    assert_eq!(shell.exits(0, "hsaco prune roomy --keep gfx906 -o out").1, "");
    assert!(shell.read("out").len() < 100_000);
    assert_eq!(shell.column("hsaco ls out", "target"), json!(["gfx906"; 4].to_vec()));
    shell.ok("hsaco notes roomy --object 1 --add A:1=mb -o out");
    let (_, remarks) = shell.exits(0, "hsaco prune full --keep gfx906 -o out");
    assert!(remarks.contains("stay in the file as zeros, because its program header table has no room"), "{remarks}");
}

#[test]
fn a_refusal_names_each_target_once() {
    let shell = Shell::new();
    let object = shell.read("v5-gfx90a.o");
    shell.write("lib.a", hsaco_test_support::archives::ar(&[("a.o", &object), ("b.o", &object), ("c.o", &object)]));
    let (_, message) = shell.exits(2, "hsaco prune lib.a --keep gfx1030 -n");
    assert_eq!(message.matches("gfx90a").count(), 1, "{message}");
}

/// Compressed bundles came with ROCm 6.2, whose HIP is `libamdhip64.so.6`.
#[test]
#[ignore = "needs patchelf"]
fn a_library_that_is_linked_to_hip_5_is_not_compressed_unasked() {
    let shell = Shell::new();
    shell.ok("hsaco prune containers/mixed.so --rocm 5.7 -o plain.so");
    for major in [5, 6] {
        shell.ok(&format!("patchelf --add-needed libamdhip64.so.{major} plain.so --output hip{major}.so"));
    }
    assert!(!shell.ok("hsaco prune hip6.so --compress -o six.so && hsaco check six.so").contains("libamdhip64"));
    shell.ok("patchelf --add-needed libamdhip64-1a2b.so.5.7.50700 plain.so --output copied.so");
    shell.fails("hsaco prune copied.so --compress -o out", &["libamdhip64-1a2b.so.5.7.50700"]);
    shell.ok("python3 -m zipfile -c old.whl hip5.so");
    for file in ["hip5.so", "old.whl"] {
        shell.fails(&format!("hsaco prune {file} --compress -o out"), &["libamdhip64.so.5", "--force"]);
        for way in ["--force", "--rocm 6.3"] {
            shell.ok(&format!("hsaco prune {file} --compress {way} -o out && hsaco check out --rocm 6.3"));
            assert!(shell.ok("hsaco check out").contains("libamdhip64.so.5"));
        }
        assert!(!shell.ok("hsaco prune out --rocm 5.7 -i && hsaco check out").contains("libamdhip64"));
    }
}
