//! Compressed files, tar files, AOTriton's archives, SYCL's sections and bare bitcode.

use hsaco_test_support::archives::{aks2, ar, decompressed, gzip, tar, wheel, xz, zstd};
use serde_json::json;

use crate::harness::Shell;

const OBJECT: &str = "v5-gfx90a.hsaco";
const OTHER: &str = "v5-gfx1030.hsaco";
const BUNDLE: &str = "containers/plain.bundle";
const SET: &str = "rsrc1.enable_ieee_mode=0";
const ZEBIN: &str = "intel/dg2.zebin";

/// A library with these images in the section that SYCL's offload wrapper gives them.
fn sycl_library(shell: &Shell, name: &str, images: &[&[u8]], more: &str) {
    let mut source = String::from(".section \"__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen\",\"a\"\n");
    for (number, image) in images.iter().enumerate() {
        shell.write(&format!("image{number}"), image);
        source += &format!(".p2align 4\n.incbin \"image{number}\"\n");
    }
    shell.write("images.s", source + ".section .note.GNU-stack,\"\",@progbits\n");
    shell.ok(&format!("cc -shared images.s {more} -o {name}"));
}

/// A header, and so many instructions `OpCapability Kernel`.
fn spirv(instructions: usize) -> Vec<u8> {
    let words = [vec![0x0723_0203_u32, 0x1_0000, 0, 1, 0], [2 << 16 | 17, 6].repeat(instructions)];
    words.concat().into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn a_compressed_file_is_edited_as_its_contents_would_be() {
    let shell = Shell::new();
    for (file, edit) in [(OBJECT, format!("set @ {SET}")), (BUNDLE, "prune @ --keep gfx906".into())] {
        shell.ok(&format!("hsaco {} -o expected", edit.replace('@', file)));
        for pack in [zstd, gzip, xz] {
            let old = pack(&shell.read(file));
            shell.write("packed", &old);
            assert_eq!(shell.column("hsaco ls packed", "size"), shell.column(&format!("hsaco ls {file}"), "size"));
            shell.ok(&format!("hsaco {} -o edited", edit.replace('@', "packed")));
            let new = shell.read("edited");
            assert!(decompressed(&new) == shell.read("expected") && new[..4] == old[..4]);
        }
    }
}

#[test]
fn compressed_files_that_are_named_after_their_gpus_are_a_set() {
    let shell = Shell::new();
    shell.ok("mkdir install");
    shell.write("install/k_gfx90a.hsaco.zst", zstd(&shell.read(OBJECT)));
    shell.write("install/k_gfx1030.hsaco.zst", zstd(&shell.read(OTHER)));
    shell.write("install/notes.gz", gzip(b"text"));
    shell.write("install/cut.gz", &gzip(b"text")[..18]);
    shell.ok("hsaco check install --gpu gfx1030");
    shell.exits(1, "hsaco check install --gpu gfx1031");
    shell.ok("hsaco retarget install --to gfx1031 --add --in-place && hsaco check install --gpu gfx1031");
    shell.ok("hsaco prune install --keep gfx1031 --delete --in-place");
    assert_eq!(shell.ok("ls install"), "cut.gz\nk_gfx1031.hsaco.zst\nnotes.gz\n");
}

#[test]
fn data_in_a_skippable_frame_is_not_lost() {
    let shell = Shell::new();
    shell.ok(&format!("mkdir install && cp {OTHER} install"));
    shell.write("install/k.zst", [&zstd(&shell.read(OBJECT))[..], b"\x50\x2a\x4d\x18\x04\0\0\0mine"].concat());
    shell.fails(&format!("hsaco set install/k.zst {SET} -o out"), &["carries other data"]);
    shell.sh("hsaco prune install --keep gfx1030 --delete --force --in-place");
    assert!(shell.read("install/k.zst").ends_with(b"mine"));
}

#[test]
fn packages_are_read_and_an_edit_of_them_is_refused() {
    let shell = Shell::new();
    let path = format!("usr/{}k.hsaco", "long/".repeat(30));
    let files = tar(&[("README", b"text"), (&path, &shell.read(OBJECT)), ("b.co", &shell.read(BUNDLE))]);
    let packages = [
        ("a.tar.gz", "", gzip(&files)),
        ("a.deb", "data.tar.xz/", ar(&[("debian-binary", b"2.0\n"), ("data.tar.xz", &xz(&files))])),
        ("a.conda", "pkg.tar.zst/", wheel(&[("pkg.tar.zst", &zstd(&files))])),
    ];
    for (name, outer, package) in packages {
        shell.write(name, package);
        let members = [&path, "b.co", "b.co"].map(|member| format!("{outer}{member}"));
        assert_eq!(shell.column(&format!("hsaco ls {name}"), "member"), json!(members));
        shell.ok(&format!("hsaco extract {name} --object 0 -o {name}.out && cmp {name}.out/* {OBJECT}"));
        shell.fails(&format!("hsaco set {name} --object 2 {SET} -o out"), &[name, "b.co", "a tar file"]);
        shell.fails(&format!("hsaco prune {name} --keep gfx906 -o out"), &[name, "b.co", "a tar file"]);
        shell.fails(&format!("hsaco prune {name} --keep gfx906,gfx1030 --delete --force -o out"), &["k.hsaco"]);
        assert!(!shell.path("out").exists());
    }
}

#[test]
fn a_plain_tar_file_takes_an_edit_that_keeps_sizes() {
    let shell = Shell::new();
    shell.ok(&format!("tar --format=pax -cf a.tar {OBJECT} {BUNDLE} && hsaco set {OBJECT} {SET} -o expected"));
    shell.ok(&format!("hsaco set a.tar --object 0 {SET} -o b.tar && tar -xOf b.tar {OBJECT} | cmp - expected"));
    shell.fails("hsaco prune a.tar --keep gfx906 -o out", &["plain.bundle", "a tar file"]);
}

#[test]
fn tritons_json_file_counts_in_a_tar_file() {
    let shell = Shell::new();
    shell.write("a.tgz", gzip(&tar(&[("k.hsaco", &shell.read(OBJECT)), ("k.json", br#"{"shared": 512}"#)])));
    assert_eq!(shell.column("hsaco kernels a.tgz", "dynamic_lds")[0], 512);
}

#[test]
fn aotritons_directory_gives_the_launch_and_follows_an_edit() {
    let shell = Shell::new();
    let object = shell.read(OBJECT);
    let other = shell.read(OTHER);
    shell.write("a.aks2", aks2(&[("one", &object), ("failed", b""), ("two", &other)], 512, 64));
    assert_eq!(shell.column("hsaco ls a.aks2", "member"), json!(["one", "two"]));
    assert_eq!(shell.column("hsaco kernels a.aks2", "dynamic_lds")[0], 512);
    shell.write("large.aks2", aks2(&[("one", &object)], 70_000, 2048));
    let (findings, _) = shell.exits(1, "hsaco check large.aks2");
    assert!(findings.contains("adds 70000 bytes of LDS") && findings.contains("has 2048 work-items"), "{findings}");

    shell.write("note", [1; 5000]);
    shell.ok(&format!("hsaco notes {OBJECT} --add ACME:1=note --force -o grown"));
    shell.ok("hsaco notes a.aks2 --object 0 --add ACME:1=note --force -o edited");
    shell.ok("hsaco prune a.aks2 --keep gfx1030 -o pruned");
    let edited = aks2(&[("one", &shell.read("grown")), ("failed", b""), ("two", &other)], 512, 64);
    let pruned = aks2(&[("failed", b""), ("two", &other)], 512, 64);
    for (name, expected) in [("edited", edited), ("pruned", pruned)] {
        let written = shell.read(name);
        assert!(written[..16] == expected[..16] && decompressed(&written[16..]) == decompressed(&expected[16..]));
    }
    shell.fails("hsaco retarget a.aks2 --object 1 --to gfx1031 --add -o out", &["a.aks2", "AOTriton"]);
}

#[test]
fn aotritons_folders_for_families_are_one_set() {
    let shell = Shell::new();
    shell.ok("mkdir -p images/amd-gfx90a images/amd-gfx103x");
    shell.write("images/amd-gfx90a/a.aks2", aks2(&[("k--Arch_gfx90a", &shell.read(OBJECT))], 0, 0));
    shell.write("images/amd-gfx103x/a.aks2", aks2(&[("k--Arch_gfx1030", &shell.read(OTHER))], 0, 0));
    shell.ok("hsaco check images --gpu gfx90a:xnack- && hsaco check images --gpu gfx1030");
    shell.exits(1, "hsaco check images --gpu gfx1031");
    shell.fails("hsaco retarget images --to gfx1031 --add -o out", &["amd-gfx103x/a.aks2"]);
    shell.ok("hsaco prune images --keep gfx1030 --delete --in-place");
    assert_eq!(shell.ok("find images -type f"), "images/amd-gfx103x/a.aks2\n");
}

#[test]
fn zstd_frames_in_a_host_are_read_and_not_written() {
    let shell = Shell::new();
    shell.write("data", [&zstd(&shell.read(BUNDLE))[..], &zstd(b"text"), &zstd(&shell.read(OBJECT))].concat());
    shell.write("data.s", ".section .rodata\n.incbin \"data\"\n.section .note.GNU-stack,\"\",@progbits\n");
    shell.ok("cc -shared data.s -o lib.so");
    assert_eq!(shell.column("hsaco ls lib.so", "target"), json!(["gfx1030", "gfx906", "gfx90a:xnack-"]));
    shell.ok(&format!("hsaco extract lib.so --object 2 -o objects && cmp objects/* {OBJECT}"));
    shell.fails(&format!("hsaco set lib.so --object 2 {SET} -o out"), &["lib.so", "zstd frame"]);
    shell.fails("hsaco prune lib.so --keep gfx906,gfx90a -o out", &["lib.so", "zstd frame"]);
}

#[test]
fn each_image_of_a_sycl_section_is_an_object() {
    let shell = Shell::new();
    let zebin = shell.read(ZEBIN);
    let archive = ar(&[("64.12.55.8", &zebin), ("64.12.60.7", &zebin)]);
    let images: [&[u8]; 7] = [&zstd(&archive), &zebin, &spirv(1), &spirv(2), &archive, &zstd(&spirv(3)), b"other"];
    sycl_library(&shell, "lib.so", &images, "");
    let mut sizes: Vec<usize> = serde_json::from_value(shell.column("hsaco ls lib.so", "size")).unwrap();
    sizes.sort_unstable();
    assert_eq!(sizes, [&[5, 28, 36, 44][..], &[zebin.len(); 5]].concat());
    let count = |file: &str| shell.json(&format!("hsaco kernels {file}")).as_array().unwrap().len();
    assert_eq!(count("lib.so"), 5 * count(ZEBIN));
    shell.ok("hsaco check lib.so && hsaco diff lib.so lib.so && hsaco report lib.so -o report.html");
}

#[test]
fn another_makers_code_neither_serves_nor_fails_an_amd_gpu() {
    let shell = Shell::new();
    let images: [&[u8]; 3] = [&shell.read(ZEBIN), &spirv(1), b"other"];
    shell.ok(&format!("mkdir install && cp {BUNDLE} install/a.co"));
    sycl_library(&shell, "install/both.so", &images, "containers/plain.o");
    sycl_library(&shell, "install/intel.so", &images, "");
    let verdicts = shell.column("hsaco check install --gpu gfx906 --summary", "verdict");
    assert_eq!(verdicts, json!(["served", "served", "unjudged"]));
    shell.ok("hsaco prune install --keep gfx906 -o pruned && cmp install/intel.so pruned/intel.so");
    shell.ok("hsaco retarget install --to gfx1031 --add -o added && cmp install/intel.so added/intel.so");
}

#[test]
fn what_was_not_unpacked_is_not_said_to_hold_none() {
    let shell = Shell::new();
    let database = b"SQLite format 3\0 CREATE TABLE kern_db(kernel_blob blob)";
    shell.ok(&format!("mkdir install && cp {BUNDLE} install/a.co"));
    shell.write("install/gfx1030.kdb", database);
    shell.write("install/a.bz2", b"BZh91AY&SY");
    shell.write("a.whl", wheel(&[("README", b"text"), ("a.kdb.gz", &gzip(database))]));
    shell.fails("hsaco ls install/gfx1030.kdb", &["not searched", "MIOpen"]);
    shell.fails("hsaco ls install/a.bz2", &["not searched", "bzip2"]);
    shell.fails("hsaco ls a.whl", &["member a.kdb.gz: not searched", "MIOpen"]);
    shell.fails("hsaco retarget install --to gfx1031 --add -o out", &["install/gfx1030.kdb", "MIOpen"]);
    shell.write("b.whl", wheel(&[("a.co", &shell.read(BUNDLE)), ("gfx1030.kdb", database)]));
    shell.fails("hsaco retarget b.whl --to gfx1031 --add -o out.whl", &["b.whl: member gfx1030.kdb", "MIOpen"]);
    shell.ok("hsaco retarget b.whl --to gfx1030 --add -o out.whl");
    shell.ok("hsaco prune install --keep gfx906 --delete --in-place");
    assert_eq!(shell.ok("ls install"), "a.bz2\na.co\ngfx1030.kdb\n");
}

#[test]
#[ignore = "needs clang"]
fn bare_bitcode_is_listed_if_it_is_a_gpus() {
    let shell = Shell::new();
    shell.write("k.cl", "kernel void k(global int *p) { *p = 1; }");
    shell.write("host.c", "const char *name = \"amdgcn-amd-amdhsa\";");
    shell.ok("mkdir folder && clang -emit-llvm -c host.c -o folder/host.bc");
    shell.ok("clang -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -emit-llvm -c k.cl -o folder/k.bc");
    assert_eq!(shell.column("hsaco ls folder/k.bc", "format"), json!(["bitcode"]));
    assert_eq!(shell.column("hsaco ls folder", "file"), json!(["folder/k.bc"]));
    shell.fails("hsaco ls folder/host.bc", &["no GPU code: LLVM bitcode for "]);
}
