//! Objects and bundles that lie in a file as plain data.

use hsaco_test_support::archives::wheel;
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
    shell.fails("hsaco prune object --keep gfx1030 --force -o out", &["plain data"]);
    shell.fails("hsaco prune bundle --keep gfx906 -o out", &["the bundle at 0x", "plain data", "hsaco extract"]);
    assert!(!shell.path("out").exists());
}

#[test]
fn only_a_named_file_with_nothing_else_is_searched_unasked() {
    let shell = Shell::new();
    shell.write("array.c", array(&shell, OBJECT));
    shell.ok("mkdir folder && cc -shared -fPIC array.c containers/plain.o -o folder/both.so");
    shell.write("folder/dump", [b"anything", &shell.read("v5-gfx1030.hsaco")[..]].concat());
    shell.write("dump.zip", wheel(&[("dump", &shell.read("folder/dump"))]));
    let targets = |arguments: &str| shell.column(&format!("hsaco ls {arguments}"), "target");
    assert_eq!(targets("folder"), json!(["gfx1030", "gfx906"]));
    assert_eq!(targets("folder/both.so"), json!(["gfx1030", "gfx906"]));
    assert_eq!(targets("folder --scan"), json!(["gfx1030", "gfx906", "gfx90a:xnack-", "gfx1030"]));
    assert_eq!((targets("folder/dump"), targets("dump.zip")), (json!(["gfx1030"]), json!(["gfx1030"])));
    shell.fails("hsaco ls array.c", &["no GPU code: not a known format"]);
    shell.fails("hsaco ls array.c --scan", &["not even as plain data"]);

    shell.ok("hsaco set folder/both.so --scan rsrc1.enable_ieee_mode=0 -o out");
    assert_eq!(shell.ok("hsaco show out --scan --format asm | grep -c 'ieee_mode 0'"), "5\n");
    let files = hsaco::Options::new().scan(true).open([shell.path("folder")]).unwrap();
    assert_eq!(files.objects().unwrap().len(), 4);
}

#[test]
fn a_dump_gives_what_is_whole_wherever_it_lies() {
    let shell = Shell::new();
    let [object, compressed] = [OBJECT, "containers/compressed-v3.co"].map(|name| shell.read(name));
    let loaded = [&object[..4096], &vec![0; object.len()]].concat();
    let decoys = b"\x7fELF CCOB __CLANG_OFFLOAD_BUNDLE__ and other strings\0";
    let parts = [&object[..], decoys, &loaded, b"x", &compressed, decoys, &object, &object[..object.len() - 1]];
    shell.write("dump", parts.concat());
    assert_eq!(shell.column("hsaco ls dump", "target"), json!(["gfx90a:xnack-"]));
    let last = parts[..6].concat().len();
    let targets = json!(["gfx90a:xnack-", "gfx1030", "gfx906", "gfx90a:xnack-"]);
    assert_eq!(shell.column("hsaco ls dump --scan", "target"), targets);
    assert!(shell.column("hsaco ls dump --scan", "uri")[3].as_str().unwrap().contains(&format!("offset={last}&")));
    shell.ok(&format!("hsaco extract dump --scan --object 3 -o out && cmp out/* {OBJECT}"));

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
