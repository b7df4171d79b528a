//! Reading and editing, against LLVM, comgr and shipped binaries.

use hsaco::CodeObject;
use hsaco::note::Dump;
use hsaco_test_support::{read, real};

use crate::elf;
use crate::harness::Shell;

fn with_comgr() -> Shell {
    let shell = Shell::new();
    shell.write("comgr.c", include_str!("comgr.c"));
    shell.ok("cc -Wall -Werror comgr.c -lamd_comgr -o comgr");
    shell
}

/// A shell with the AITER objects in `aiter/`, and their names in `list`.
fn with_aiter() -> Shell {
    let shell = Shell::new();
    shell.link("aiter", real("aiter"));
    shell.ok("hsaco ls aiter/ --format json | jq -r '.[].file' > list");
    shell
}

#[test]
#[ignore = "needs LLVM and comgr"]
fn llvm_and_comgr_see_a_new_lds_size_in_every_version() {
    let shell = with_comgr();
    for file in ["v2-gfx803", "v3-gfx900", "v4-gfx906", "v5-gfx90a", "v6-gfx1100"] {
        shell.ok(&format!("hsaco set {file}.hsaco .group_segment_fixed_size=4096 -o out"));
        let (path, key) = match file {
            "v2-gfx803" => ("Kernels 2 CodeProps GroupSegmentFixedSize", "GroupSegmentFixedSize"),
            _ => ("amdhsa.kernels 2 .group_segment_fixed_size", ".group_segment_fixed_size"),
        };
        assert_eq!(shell.ok(&format!("./comgr out {path}")), "4096", "{file}");
        let (notes, warnings) = shell.exits(0, "llvm-readelf-22 --all out");
        assert_eq!((notes.matches(&format!("{key}: 4096\n")).count(), &*warnings), (3, ""), "{file}");
        if file != "v2-gfx803" {
            let listing = shell.ok("llvm-objdump-22 -D --disassemble-symbols=names.kd out");
            assert!(listing.contains(".amdhsa_group_segment_fixed_size 4096\n"), "{file}: {listing}");
        }
    }
}

#[test]
#[ignore = "needs LLVM and comgr"]
fn a_grown_or_merged_note_is_what_comgr_reads_also_after_strip() {
    let (shell, text) = (with_comgr(), "x".repeat(20_000));
    shell.ok(&format!(
        "hsaco set two-notes.hsaco -k lookup --create .comment={text} -o out; llvm-strip-22 --strip-debug out -o thin"
    ));
    for file in ["out", "thin"] {
        assert_eq!(shell.ok(&format!("./comgr {file} amdhsa.kernels 3 .comment")), text);
    }
    shell.exits(1, "./comgr mixed-versions.hsaco amdhsa.kernels 3 .name");
    assert_eq!(
        shell.ok("hsaco notes mixed-versions.hsaco --merge -o out >&2; ./comgr out amdhsa.kernels 3 .name"),
        "lookup"
    );
}

#[test]
#[ignore = "needs LLVM"]
fn shown_assembly_gives_the_same_descriptor() {
    let shell = Shell::new();
    for (file, options) in
        [("v4-gfx906", "-mcpu=gfx906"), ("v5-gfx90a", "-mcpu=gfx90a -mattr=-xnack"), ("v6-gfx1100", "-mcpu=gfx1100")]
    {
        shell.ok(&format!("hsaco show {file}.hsaco -k gather --format asm | llvm-mc-22 -triple=amdgcn-amd-amdhsa {options} -filetype=obj -o out"));
        let (ours, theirs) = (shell.read(&format!("{file}.hsaco")), shell.read("out"));
        for offset in (0..64).step_by(4).filter(|offset| !(16..24).contains(offset)) {
            assert_eq!(
                elf::word(&ours, "gather.kd", offset),
                elf::word(&theirs, "gather.kd", offset),
                "{file}: {offset}"
            );
        }
    }
}

#[test]
#[ignore = "needs LLVM and the real files"]
fn aiter_reads_as_llvm_reads_it() {
    let shell = with_aiter();
    assert_eq!(shell.ok("hsaco kernels aiter/ --format jsonl").lines().count(), 2613);
    let [ours, theirs] = ["hsaco metadata aiter/", "xargs llvm-readelf-22 --notes < list"]
        .map(|line| Dump::from_text(&shell.ok(line)).unwrap());
    assert_eq!((ours.len(), theirs.len()), (2613, 2613));
    for ((ours, theirs), file) in ours.iter().zip(&theirs).zip(shell.ok("cat list").lines()) {
        assert_eq!(ours.value().differences(theirs.value()), [], "{file}");
    }
}

#[test]
#[ignore = "needs the real files"]
fn aiter_notes_and_descriptors_encode_to_their_own_bytes() {
    let shell = with_aiter();
    for file in shell.ok("cat list").lines() {
        let bytes = read(shell.path(file));
        let object = CodeObject::parse(&bytes).unwrap();
        let document = object.metadata().unwrap().unwrap();
        let value = document.to_value().unwrap();
        assert_eq!(elf::notes(&bytes, 32), [document.encode(&value).unwrap()], "{file}");
        assert_eq!(elf::notes(&bytes, 32), [value.to_msgpack()], "{file}");

        let kernel = object.kernels().next().unwrap().unwrap();
        let read = kernel.descriptor().unwrap();
        let mut rebuilt = hsaco::descriptor::Descriptor::new(read.layout(), read.processor());
        read.fields().for_each(|(field, value)| rebuilt.set(field.key(), value).unwrap());
        let offset = elf::symbol_offset(&bytes, &kernel.metadata().unwrap().symbol().unwrap());
        assert_eq!(rebuilt.pack(), &bytes[offset..][..64], "{file}");
    }
}

#[test]
#[ignore = "needs LLVM and the real files"]
fn aiter_takes_its_unedited_dumps_back() {
    let shell = with_aiter();
    let ours = ["yaml", "json", "msgpack"].map(|format| format!("hsaco metadata aiter/ --format {format}"));
    for dump in ours.iter().map(String::as_str).chain(["xargs llvm-readelf-22 --notes < list"]) {
        assert_eq!(
            shell.exits(0, &format!("{dump} | hsaco apply aiter/ - --dry-run")),
            (String::new(), "Nothing changes.\n".into())
        );
    }
}
