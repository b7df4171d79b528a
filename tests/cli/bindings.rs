//! `hsaco bindings`. Compilers and Python judge what it writes.

use hsaco::note::Document;
use hsaco_test_support::{amdil, real};
use serde_json::{Value, json};

use crate::harness::Shell;

const STRICT: &str = "-Wall -Wextra -Wpedantic -Werror";

/// Writes `args.h`, `args.rs` and `args.py`, compiles the first two, and returns the header.
#[track_caller]
fn compile(shell: &Shell, input: &str) -> String {
    for (language, file) in [("c", "args.h"), ("rust", "args.rs"), ("python", "args.py")] {
        let source = shell.ok(&format!("hsaco bindings {input} --lang {language}"));
        assert!(source.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n')), "{source}");
        shell.write(file, source);
    }
    shell.write("main.c", "#include <errno.h>\n#include <stdio.h>\n#include \"args.h\"\n");
    shell.ok(&format!("cc -std=gnu11 -trigraphs {STRICT} -fsyntax-only main.c"));
    shell.ok("rustc --edition 2024 --crate-type lib --emit metadata -D warnings args.rs");
    String::from_utf8(shell.read("args.h")).unwrap()
}

/// The rest of the languages, after [`compile`].
#[track_caller]
fn compile_as_cpp_and_import(shell: &Shell) {
    shell.ok(&format!("c++ -x c++ -std=c++20 {STRICT} -fsyntax-only main.c"));
    shell.ok("c++ -x c++ -std=c++11 -trigraphs -pedantic-errors -fsyntax-only main.c");
    shell.ok("python3 -B -W error -c 'import args'");
}

/// The declarations of a struct's fields.
#[track_caller]
fn fields<'a>(header: &'a str, name: &str) -> Vec<&'a str> {
    let (_, body) = header.split_once(&format!("typedef struct {name} {{\n")).expect(header);
    body.lines().map_while(|line| Some(line.strip_prefix("    ")?.split_once(';')?.0)).collect()
}

/// An object with any metadata, sound or not. Each kernel is a name, a segment size and arguments.
pub(crate) fn write_object(shell: &Shell, file: &str, kernels: &[(&str, u64, Value)]) {
    let dotted = |argument: &Value| -> Value {
        argument.as_object().unwrap().iter().map(|(key, value)| (format!(".{key}"), value.clone())).collect()
    };
    let kernel = |(name, size, arguments): &(&str, u64, Value)| {
        let arguments: Value = arguments.as_array().unwrap().iter().map(dotted).collect();
        json!({".name": name, ".symbol": "greet.kd", ".kernarg_segment_size": size, ".args": arguments})
    };
    let document = json!({"amdhsa.version": [1, 2], "amdhsa.kernels": kernels.iter().map(kernel).collect::<Value>()});
    shell.write("note", Document::from_yaml(document.to_string().as_bytes()).unwrap().to_msgpack().unwrap());
    shell.ok(&format!("hsaco notes v5-printf.o --remove AMDGPU --add AMDGPU:32=note --force -o '{file}'"));
}

fn value(name: &str, offset: u64, size: u64) -> Value {
    json!({"name": name, "offset": offset, "size": size, "value_kind": "by_value"})
}

fn words(names: &[&str]) -> Value {
    names.iter().zip(0..).map(|(name, index)| value(name, 4 * index, 4)).collect()
}

const COMPILED: &str = "v?-*.hsaco *printf.o handwritten.hsaco two-notes.hsaco containers/mixed.so intel/*.zebin";

#[test]
fn the_test_objects_compile() {
    let header = compile(&Shell::new(), COMPILED);
    // From testdata/src/handwritten.s.
    assert_eq!(
        fields(&header, "copy_args"),
        [
            "uint64_t out",
            "uint64_t pad",
            "uint32_t arg_12",
            "uint32_t pad_2",
            "uint8_t _pad24[8]",
            "uint8_t struct_[40]"
        ]
    );
}

#[test]
fn a_program_fills_a_block_with_the_declared_types() {
    let shell = Shell::new();
    compile(&shell, "v5-gfx90a.hsaco -k gather");
    shell.write(
        "fill.c",
        r#"#include <stdio.h>
        #include "args.h"
        int main(void) {
            gather_args args = {.out = 1ull << 40, .index = 2, .shared = 3, .tag = -1, .scale = {0, 0, 0, 0.5f}};
            fwrite(&args, gather_args_EXPLICIT_SIZE, 1, stdout);
            fputs(gather_args_KERNEL_NAME, stdout);
        }"#,
    );
    // The offsets are those in testdata/llvm/v5-gfx90a.hsaco.txt.
    let mut expected = [0; 48];
    (expected[5], expected[8], expected[16], expected[20]) = (1, 2, 3, 0xff);
    expected[44..].copy_from_slice(&0.5f32.to_le_bytes());
    assert_eq!(shell.sh("cc fill.c -o fill && ./fill").stdout, [&expected[..], b"gather"].concat());
    let rust = String::from_utf8(shell.read("args.rs")).unwrap();
    assert!(rust.contains("pub tag: i8,") && rust.contains("pub scale: [f32; 4],"), "{rust}");
}

#[test]
fn targets_share_a_struct_only_if_their_layouts_agree() {
    let shell = Shell::new();
    let hidden = "{offset: 16, size: 8, value_kind: hidden_global_offset_x}";
    shell.ok(&format!("hsaco set v3-gfx900.hsaco -k reverse 'args[+]={hidden}' --force --in-place"));
    let header = compile(&shell, "v5-gfx1030.hsaco v3-gfx900.hsaco v5-gfx1031.hsaco -k reverse");
    assert_eq!(header.matches("typedef").count(), 2, "{header}");
    assert!(header.contains("// Targets: gfx1030, gfx1031\n"), "{header}");
    assert_eq!(fields(&header, "reverse_gfx1030_args"), ["uint64_t data", "uint32_t count"]);
    assert!(fields(&header, "reverse_gfx900_args").contains(&"uint64_t hidden_global_offset_x"), "{header}");
    assert!(header.contains("#define reverse_gfx900_args_EXPLICIT_SIZE 12\n"), "{header}");
}

#[test]
fn a_zebin_has_values_in_pieces_and_arguments_without_a_place() {
    let header = compile(&Shell::new(), "intel/dg2.zebin");
    assert!(fields(&header, "tiled_args").contains(&"uint64_t settings_at40"), "{header}");
    assert!(header.contains("// args[0] \"volume\" takes no room in the block.\n"), "{header}");
}

#[test]
fn amdil_spreads_a_long_vector_of_small_elements_over_slots() {
    let shell = Shell::new();
    shell.write("amdil.bin", amdil::Binary::sample(false).build());
    let header = compile(&shell, "amdil.bin");
    // `mask` is a uchar8 at offset 32, and `options` follows at 64.
    assert_eq!(
        fields(&header, "filter_args")[2..6],
        ["uint32_t taps", "uint8_t _pad20[12]", "uint8_t mask[32]", "uint8_t options[20]"]
    );
    assert!(header.contains("uchar8 (four elements at the start of each 16 bytes)\n"), "{header}");
}

/// Would end a comment or a string in some language, and then fail to compile.
const BREAKOUT: &str = "*/ \"\"\" ' \\\" \r\n#error\ncompile_error!(); \0\u{202e}\u{2028}é7 ??/";

fn write_awkward_object(shell: &Shell) {
    let reserved = [
        "class",
        "Self",
        "self",
        "crate",
        "_",
        "None",
        "lambda",
        "gen",
        "NULL",
        "errno",
        "linux",
        "uint32_t",
        "INT_MAX",
        "__x",
        "_X",
        "_fields_",
        "from_param",
        "KERNEL_NAME",
        "reserved_args",
        "reserved_args_KERNEL_NAME",
        "_pad0",
    ];
    let typed = |name, offset, size, kind, key: &str, declared| json!({"name": name, "offset": offset, "size": size, "value_kind": kind, key: declared});
    let types = json!([
        typed("three", 0, 16, "by_value", "type_name", "float3"),
        typed("pointer", 16, 8, "global_buffer", "value_type", "f64"),
        typed("wide", 24, 8, "by_value", "value_type", "i32"),
        typed("real", 32, 8, "by_value", "value_type", "f64"),
        typed("h", 40, 4, "by_value", "type_name", "half2"),
        typed("custom", 44, 3, "by_value", "type_name", "rgb"),
    ]);
    let hostile = json!([typed(BREAKOUT, 0, 4, BREAKOUT, "type_name", "\\"), value("last", 4, 4)]);
    let kernels = [
        ("reserved", 84, words(&reserved)),
        ("repeats", 28, words(&["pad", "pad", "pad_2", "", "größe", "名", "arg3"])),
        ("types", 48, types),
        ("disorder", 16, json!([value("c", 11, 2), value("nothing", 4, 0), value("b", 1, 8), value("a", 0, 1)])),
        ("past", 4, json!([value("a", 0, 8)])),
        ("empty", 0, json!([])),
        (BREAKOUT, 8, hostile),
    ];
    let alike = ["a.b", "a_b", "aB", "1", "", "名", "\\", "_Z1fi", "_Z1ff"].map(|name| (name, 4, words(&["x"])));
    write_object(shell, "awkward.o", &[&kernels[..], &alike].concat());
}

#[test]
fn awkward_names_and_layouts_compile() {
    let shell = Shell::new();
    write_awkward_object(&shell);
    let header = compile(&shell, "awkward.o");
    let repeats = ["pad", "pad_3", "pad_2", "arg3_2", "gr_e", "arg5", "arg3"].map(|name| format!("uint32_t {name}"));
    assert_eq!(fields(&header, "repeats_args"), repeats);
    assert_eq!(
        fields(&header, "types_args")[..6],
        ["float three[4]", "uint64_t pointer", "uint64_t wide", "double real", "uint16_t h[2]", "uint8_t custom[3]"]
    );
    assert_eq!(
        fields(&header, "disorder_args"),
        ["uint8_t a", "uint64_t b", "uint8_t _pad9[2]", "uint16_t c", "uint8_t _pad13[3]"]
    );
    assert!(
        header.contains("args[1] \"nothing\" takes no room") && header.contains("end past the kernarg_segment_size")
    );
    assert_eq!(header.lines().filter(|line| line.starts_with("typedef")).count(), 15, "all but the empty one");

    shell.write(
        "name.c",
        "#include <stdio.h>\n#include \"args.h\"\nint main(void) { fwrite(NAME, sizeof NAME - 1, 1, stdout); }",
    );
    assert_eq!(
        shell.ok("cc -trigraphs -DNAME=error_compile_error_7_args_KERNEL_NAME name.c -o name && ./name"),
        BREAKOUT
    );
    shell.write("name.rs", r#"include!("args.rs"); fn main() { print!("{}", ErrorCompileError7Args::KERNEL_NAME) }"#);
    assert_eq!(shell.ok("rustc --edition 2021 name.rs && ./name"), BREAKOUT);
}

#[test]
fn a_block_that_is_no_struct_is_an_error_and_the_rest_go_on() {
    let shell = Shell::new();
    let kernels = [
        ("overlap", 8, json!([value("a", 0, 8), value("b", 4, 4)])),
        ("huge", 8, json!([value("a", u64::MAX, 8)])),
        ("nowhere", 8, json!([{"size": 8}])),
        ("sizeless", 8, json!([{"offset": 0}])),
        ("fine", 4, words(&["x"])),
    ];
    write_object(&shell, "bad.o", &kernels);
    let (header, errors) = shell.exits(2, "hsaco bindings bad.o --lang c");
    assert_eq!((header.matches("typedef").count(), fields(&header, "fine_args")), (1, vec!["uint32_t x"]));
    for error in [
        "bad.o: no struct for kernel overlap: args[1] at offset 4 overlaps args[0], which ends at 8",
        "huge: an argument block of 18446744073709551615 bytes is too large",
        "nowhere: args[0] has no offset",
        "sizeless: args[0] has no size",
    ] {
        assert!(errors.contains(error), "{errors}");
    }
    shell.fails("hsaco bindings pal.o --lang rust", &["vertex: no metadata describes its arguments"]);
    shell.fails("hsaco bindings bad.o -k absent --lang c", &["nothing matches the kernel absent"]);
}

#[test]
#[ignore = "needs Python, a C++ compiler and LLVM"]
fn python_cpp_and_hip_take_them_too() {
    let shell = Shell::new();
    write_awkward_object(&shell);
    compile(&shell, &format!("awkward.o {COMPILED}"));
    compile_as_cpp_and_import(&shell);
    shell.ok("clang-22 -x hip --offload-arch=gfx90a -nogpulib -nogpuinc -Wall -Werror -fsyntax-only main.c");
    let print = "import args, sys; sys.stdout.buffer.write(args.ErrorCompileError7Args.KERNEL_NAME)";
    assert_eq!(shell.ok(&format!("python3 -c '{print}'")), BREAKOUT);
}

/// Each kernel in `kernels.jsonl` must have a struct with a field at the place of each of its arguments.
const COMPARE: &str = r#"
import ctypes, json, args
layouts = {}
for struct in vars(args).values():
    if hasattr(struct, "KERNEL_NAME"):
        fields = [getattr(struct, name) for name, _ in struct._fields_ if not name.startswith("_")]
        layout = ctypes.sizeof(struct), [(field.offset, field.size) for field in fields]
        layouts.setdefault(struct.KERNEL_NAME.decode(), []).append(layout)
kernels = [json.loads(line) for line in open("kernels.jsonl")]
for kernel in kernels:
    layout = kernel["kernarg_segment_size"], [(arg["offset"], arg["size"]) for arg in kernel["args"]]
    assert layout in layouts[kernel["name"]], kernel["name"]
print(len(kernels))
"#;

#[test]
#[ignore = "needs the real files, Python and a C++ compiler"]
fn every_aiter_kernel_compiles_and_imports() {
    let shell = Shell::new();
    shell.link("aiter", real("aiter"));
    compile(&shell, "aiter/");
    compile_as_cpp_and_import(&shell);
    shell.write("compare.py", COMPARE);
    assert_eq!(shell.ok("hsaco show aiter/ --format jsonl > kernels.jsonl && python3 compare.py"), "2613\n");
}
