//! Objects and bundles that lie in a file as plain data.

use hsaco_test_support::archives::{tar, wheel, zstd};
use serde_json::json;

use crate::harness::Shell;

const OBJECT: &str = "v5-gfx90a.hsaco";

/// C source with a file as an array, as `xxd -i` writes it.
fn array(shell: &Shell, file: &str) -> String {
    let bytes: Vec<_> = shell.read(file).iter().map(|byte| format!("{byte:#04x}")).collect();
    format!("unsigned char code[] = {{{}}};\nunsigned int code_len = {};\n", bytes.join(", "), bytes.len())
}

/// A program that prints its array.
fn program(shell: &Shell, file: &str, name: &str) {
    let main = "#include <stdio.h>\nint main(void) { return fwrite(code, code_len, 1, stdout) != 1; }\n";
    shell.write("array.c", array(shell, file) + main);
    shell.ok(&format!("cc array.c -o {name}"));
}

#[test]
fn a_program_gets_the_edited_array() {
    let shell = Shell::new();
    for file in [OBJECT, "containers/plain.bundle"] {
        program(&shell, file, "program");
        assert_eq!(shell.column("hsaco ls program", "size"), shell.column(&format!("hsaco ls {file}"), "size"));
        shell.ok("hsaco check program");
        let set = "rsrc1.enable_ieee_mode=0";
        shell.ok(&format!("hsaco set program {set} -o edited && hsaco set {file} {set} -o expected"));
        shell.ok(&format!("./edited | cmp - expected && ! cmp -s expected {file}"));
    }
}

#[test]
fn another_size_is_refused() {
    let shell = Shell::new();
    shell.write("data", [1; 5000]);
    program(&shell, OBJECT, "object");
    program(&shell, "containers/plain.bundle", "bundle");
    let size = format!("must keep its {} bytes", shell.read(OBJECT).len());
    shell.fails("hsaco notes object --add ACME:1=data --force -o out", &["the object at 0x", "plain data", &size]);
    shell.fails("hsaco retarget bundle --to gfx1031 --add -o out", &["bundle: the bundle at 0x", "plain data"]);
    assert!(!shell.path("out").exists());
}

#[test]
fn prune_blanks_what_it_drops() {
    let shell = Shell::new();
    program(&shell, "containers/plain.bundle", "bundle");
    shell.ok("hsaco prune bundle --keep gfx906 -o out && ./out > array");
    shell.ok("hsaco prune containers/plain.bundle --keep gfx906 -o expected");
    let mut expected = shell.read("expected");
    expected.resize(shell.read("containers/plain.bundle").len(), 0);
    assert!(shell.read("array") == expected);

    let kept = shell.read("v5-gfx1030.hsaco");
    let dropped = shell.read(OBJECT);
    shell.write("objects", [b"x", &dropped[..], &kept].concat());
    program(&shell, "objects", "two");
    shell.fails("hsaco prune two --keep gfx942 -o none", &["would be left with no code for gfx942"]);
    shell.ok("hsaco prune two --keep gfx1030 -o one && ./one > array");
    assert!(shell.read("array") == [b"x", &vec![0; dropped.len()][..], &kept].concat());
}

#[test]
fn retarget_fails_on_an_array_unless_that_serves_already() {
    let shell = Shell::new();
    shell.write("objects", [b"x", &shell.read(OBJECT)[..], &shell.read("v5-gfx1030.hsaco")].concat());
    shell.write("array.c", array(&shell, "objects"));
    shell.ok("cc -shared -fPIC array.c containers/plain.o -o both.so");
    shell.fails("hsaco retarget both.so --to gfx1031 --add -o out", &["both.so: the object at 0x", "no room"]);
    assert!(!shell.path("out").exists());
    shell.ok("hsaco retarget both.so --to gfx1030 --add -o out && cmp both.so out");
}

#[test]
fn a_file_gives_the_same_objects_however_it_is_reached() {
    let shell = Shell::new();
    shell.write("array.c", array(&shell, OBJECT));
    shell.ok("mkdir folder && cc -shared -fPIC array.c containers/plain.o -o folder/both.so");
    shell.write("folder/dump", [b"anything", &shell.read("v5-gfx1030.hsaco")[..]].concat());
    shell.write("a.whl", wheel(&[("both.so", &shell.read("folder/both.so")), ("dump", &shell.read("folder/dump"))]));
    let all = json!(["gfx1030", "gfx906", "gfx90a:xnack-", "gfx1030"]);
    for input in ["folder", "folder --scan", "folder/both.so folder/dump", "a.whl"] {
        assert_eq!(shell.column(&format!("hsaco ls {input}"), "target"), all, "{input}");
    }
    shell.fails("hsaco ls array.c", &["no GPU code: not a known format"]);
    let (findings, _) = shell.exits(1, "hsaco check folder/both.so --gpu gfx1030");
    assert!(findings.contains("its plain data has no code for gfx1030"), "{findings}");

    shell.ok("hsaco set folder/both.so rsrc1.enable_ieee_mode=0 -o out");
    assert_eq!(shell.ok("hsaco show out --format asm | grep -c 'ieee_mode 0'"), "5\n");
    assert_eq!(hsaco::open(shell.path("folder")).unwrap().objects().unwrap().len(), 4);
}

#[test]
fn listed_objects_come_first_and_an_edit_means_the_same_number() {
    let shell = Shell::new();
    let object = shell.read(OBJECT);
    let members: [(&str, &[u8]); 5] = [
        ("packed.zst", &zstd(&object)),
        ("data", &[b"x", &object[..], &object].concat()),
        ("first.hsaco", &object),
        ("more.data", &[b"x", &object[..]].concat()),
        ("second.hsaco", &[&object[..], &object].concat()),
    ];
    shell.write("a.whl", wheel(&members));
    let order = ["first.hsaco", "second.hsaco", "data", "data", "more.data", "second.hsaco", "packed.zst"];
    assert_eq!(shell.column("hsaco ls a.whl", "member"), json!(order));
    assert_eq!(shell.column("hsaco ls a.whl", "object"), json!([0, 1, 2, 3, 4, 5, 6]));
    for edited in 0..order.len() {
        shell.ok(&format!("hsaco set a.whl --object {edited} rsrc1.enable_ieee_mode=0 -o out.whl"));
        let mut changed = Vec::new();
        let visit = |entry: hsaco::Entry| {
            changed.extend((entry.bytes != object).then_some(entry.number));
            Ok::<_, hsaco::Error>(())
        };
        hsaco::File::new(&shell.read("out.whl")).for_each(visit).unwrap();
        assert_eq!(changed, [edited]);
    }
}

#[test]
fn a_large_file_is_searched_only_on_request_and_renumbers_nothing() {
    let shell = Shell::new();
    let mut large = [b"x", &shell.read(OBJECT)[..]].concat();
    large.resize(hsaco::limits::MAX_SEARCHED_SIZE as usize + 1, 0);
    shell.ok("mkdir folder");
    shell.write("folder/weights", &large);
    shell.fails("hsaco ls folder/weights", &["not searched", "too large", "--scan"]);
    shell.fails("hsaco ls folder", &["folder/weights may have GPU code", "too large"]);
    shell.write(
        "both.tar",
        tar(&[("weights", &large), ("small", &[b"x", &shell.read("v5-gfx1030.hsaco")[..]].concat())]),
    );
    assert_eq!(shell.column("hsaco ls both.tar", "member"), json!(["small"]));
    assert_eq!(shell.column("hsaco ls both.tar --scan", "member"), json!(["small", "weights"]));
}

#[test]
fn an_object_is_found_across_any_boundary() {
    let shell = Shell::new();
    let mut data = vec![1];
    for shift in 0..5 {
        data.resize(data.len().next_multiple_of(64 << 10) - shift, 1);
        data.extend(shell.read(OBJECT));
    }
    shell.write("data", data);
    assert_eq!(shell.column("hsaco ls data", "object"), json!([0, 1, 2, 3, 4]));
}

#[test]
fn a_dump_gives_what_is_whole_wherever_it_lies() {
    let shell = Shell::new();
    let [object, compressed] = [OBJECT, "containers/compressed-v3.co"].map(|name| shell.read(name));
    let loaded = [&object[..4096], &vec![0; object.len()]].concat();
    let decoys = b"\x7fELF CCOB __CLANG_OFFLOAD_BUNDLE__ and other strings\0";
    let parts = [&object[..], decoys, &loaded, b"x", &compressed, decoys, &object, &object[..object.len() - 1]];
    shell.write("dump", parts.concat());
    let last = parts[..6].concat().len();
    let targets = json!(["gfx90a:xnack-", "gfx1030", "gfx906", "gfx90a:xnack-"]);
    assert_eq!(shell.column("hsaco ls dump", "target"), targets);
    assert!(shell.column("hsaco ls dump", "uri")[3].as_str().unwrap().contains(&format!("offset={last}&")));
    shell.ok(&format!("hsaco extract dump --object 3 -o out && cmp out/* {OBJECT}"));

    shell.write("headers", [b"x", &object[..64].repeat(2000)[..]].concat());
    shell.fails("hsaco ls headers", &["the search has stopped", "led nowhere"]);
}

#[test]
fn one_object_for_the_gpu_is_enough() {
    let shell = Shell::new();
    shell.write("data", [b"x", &shell.read(OBJECT)[..], &shell.read("v5-gfx1030.hsaco")].concat());
    shell.ok("hsaco check data --gpu gfx1030 --gpu gfx90a:xnack-");
    let (findings, _) = shell.exits(1, "hsaco check data --gpu gfx942");
    assert!(findings.contains("has no code for gfx942, only for gfx90a:xnack-, gfx1030"), "{findings}");
}

#[test]
#[ignore = "needs gcc-12-offload-amdgcn"]
fn the_kernels_of_gcc_offloading_are_found() {
    let shell = Shell::new();
    shell.write(
        "a.c",
        "int main(void) {\n int x = 1;\n#pragma omp target map(tofrom: x)\n x *= 2;\n return x != 2;\n}\n",
    );
    shell.ok("gcc-12 -O2 -fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=gfx906 a.c -o program");
    assert!(shell.ok("hsaco kernels program -t gfx906").contains("main._omp_fn.0"));
    shell.ok("hsaco set program -k 'main*' rsrc1.enable_ieee_mode=0 -o edited && ./edited");
    assert_eq!(shell.ok("cmp -l program edited | wc -l"), "1\n");
}

#[test]
fn kernels_that_only_other_gpus_have_are_named() {
    let shell = Shell::new();
    shell.ok("{ echo data; cat v5-gfx90a.hsaco v5-gfx1030.hsaco; } > same && cat same handwritten.hsaco > more");
    assert!(!shell.ok("hsaco check same --gpu gfx1030").contains("gpu-missing-kernel"));
    assert!(shell.ok("hsaco check more --gpu gfx1030").contains("only for other GPUs than gfx1030"));
}
