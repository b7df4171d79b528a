//! `symbols`, `locate`, and the producer in `ls`.

use hsaco_test_support::real;
use serde_json::{Value, json};

use crate::harness::Shell;

/// Two levels of inlining, a call, a variable, and a function that is left undefined.
const SOURCE: &str = r#"
global int counter = 3;
__attribute__((visibility("default"))) int elsewhere(int);
static inline int inner(volatile global int *p) { return p[1] * p[2]; }
static inline int outer(volatile global int *p) { return inner(p) + inner(p + 9); }
__attribute__((noinline)) int called(volatile global int *p) { return outer(p) + counter; }
kernel void first(global int *p) { p[0] = outer(p); }
kernel void second(global int *p) { p[0] = called(p) + elsewhere(p[7]); }
"#;

fn rows(shell: &Shell, line: &str) -> Vec<Value> {
    serde_json::from_value(shell.json(line)).unwrap()
}

fn pick(rows: &[Value], fields: &[&str]) -> Value {
    rows.iter().map(|row| fields.iter().map(|&field| row[field].clone()).collect::<Value>()).collect()
}

fn compile(shell: &Shell, options: &str) {
    shell.write("unit.cl", SOURCE);
    shell.ok(&format!(
        "clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 -cl-std=CL2.0 {options} -c unit.cl -o unit.o \
         && ld.lld-22 -shared unit.o -o unit.hsaco"
    ));
}

/// The address and size of each function, by goblin.
fn functions(bytes: &[u8]) -> Vec<(String, u64, u64)> {
    let elf = goblin::elf::Elf::parse(bytes).unwrap();
    let functions = elf.syms.iter().filter(|symbol| symbol.is_function() && symbol.st_size > 0);
    functions.map(|symbol| (elf.strtab[symbol.st_name].to_owned(), symbol.st_value, symbol.st_size)).collect()
}

/// The end of the last segment, by goblin.
fn size_in_memory(bytes: &[u8]) -> u64 {
    let segments = goblin::elf::Elf::parse(bytes).unwrap().program_headers;
    segments.iter().filter(|it| it.p_type == 1).map(|it| it.p_vaddr + it.p_memsz).max().unwrap()
}

fn words(addresses: impl IntoIterator<Item = u64>) -> String {
    addresses.into_iter().map(|address| format!(" {address:#x}")).collect()
}

/// The frames of each address by llvm-symbolizer, in our spelling.
fn llvm_frames(shell: &Shell, file: &str, addresses: &[u64]) -> Vec<Value> {
    let line = format!("llvm-symbolizer-22 --output-style=JSON --no-demangle -e {file}{}", words(addresses.to_vec()));
    let known = |value: &Value| if *value == "" || *value == 0 { Value::Null } else { value.clone() };
    let frame = |it: &Value| json!({"function": known(&it["FunctionName"]), "file": known(&it["FileName"]), "line": known(&it["Line"])});
    let answers: Vec<Value> = serde_json::from_str(&shell.ok(&line)).unwrap();
    answers.iter().map(|answer| answer["Symbol"].as_array().unwrap().iter().map(frame).collect()).collect()
}

#[test]
fn symbols_have_their_kinds() {
    let shell = Shell::new();
    let all = rows(&shell, "hsaco symbols v5-gfx90a.hsaco");
    for (name, address, size) in functions(&shell.read("v5-gfx90a.hsaco")) {
        let kind = if name.starts_with("__clang") { "function" } else { "kernel" };
        let found: Vec<_> = all.iter().filter(|row| row["name"] == name).cloned().collect();
        assert_eq!(pick(&found, &["kind", "address", "size", "section"]), json!([[kind, address, size, ".text"]]));
    }
    assert!(all.is_sorted_by_key(|row| row["address"].as_u64()) && all.len() == 9, "{all:?}");

    let kinds = |arguments: &str| pick(&rows(&shell, &format!("hsaco symbols {arguments}")), &["name", "kind"]);
    assert_eq!(kinds("stripped.hsaco -k gather"), json!([["gather.kd", "descriptor"], ["gather", "kernel"]]));
    assert_eq!(kinds("handwritten.hsaco -k copy"), json!([["copy_v2.kd", "descriptor"], ["copy_v2", "kernel"]]));
    assert_eq!(kinds("v2-gfx803.hsaco -k names"), json!([["names", "kernel"]]));
    assert_eq!(kinds("intel/dg2.zebin -k tiled"), json!([["tiled", "kernel"]]));
    assert_eq!(shell.column("hsaco symbols handwritten.hsaco", "size"), json!([64, null]));
}

#[test]
fn ls_names_the_producer() {
    let producers = Shell::new().column("hsaco ls v2-gfx803.hsaco stripped.hsaco", "producer");
    assert_eq!(producers, json!(["Linker: Debian LLD 14.0.6", null]));
}

#[test]
fn addresses_are_taken_as_rocm_prints_them() {
    let shell = Shell::new();
    let bytes = shell.read("v5-gfx90a.hsaco");
    let (base, start) = (0x7fd4_f100_c000_u64, functions(&bytes).iter().find(|it| it.0 == "gather").unwrap().1);
    let (pc, end) = (base + start + 196, base + size_in_memory(&bytes));
    let spellings = [
        format!("{pc}"),
        format!("{pc:x}"),
        format!("global#{pc:#x}"),
        format!("#0  {pc:#018x} in gather () at kernels.cl:12"),
        format!("$1 = (void (*)()) {pc:#x} <gather+196>"),
        format!(" => {pc:#x} <+196>:    s_trap 2"),
        format!("wave_4: pc={pc:#x} (kernel_code_entry={:#x} <gather>) (stopped, reason: ASSERT_TRAP)", base + start),
        format!("pc: {pc:016x}          exec: ffffffffffffffff"),
        format!("Memory access fault by GPU node-1 (Agent handle: 0x1e6d670) on address {pc:#x}. Reason: Unknown."),
        "<gather+196>".into(),
        "gather+0xc4".into(),
        format!("{:#x}+196", base + start),
    ];
    let quoted: String = spellings.iter().map(|text| format!(" '{text}'")).collect();
    let uri = format!("file:///{}#offset=0&size={:#x}", shell.path("v5-gfx90a.hsaco").display(), bytes.len());
    for base in [format!("{base:#x}"), format!("loaded at: [{base:#x}-{end:#x}]")] {
        let found = rows(&shell, &format!("hsaco locate '{uri}' --base '{base}'{quoted}"));
        let expected = vec![json!([pc, "gather", 196, [], 1]); spellings.len()];
        assert_eq!(pick(&found, &["address", "name", "offset", "frames", "fit_count"]), json!(expected));
    }
}

#[test]
fn symbols_without_a_size_and_data_are_found() {
    let shell = Shell::new();
    let places =
        |arguments: &str| pick(&rows(&shell, &format!("hsaco locate {arguments}")), &["name", "offset", "section"]);
    let addresses = shell.column("hsaco symbols handwritten.hsaco", "address");
    let inside = words([0, 1].map(|index| addresses[index].as_u64().unwrap() + 8));
    assert_eq!(
        places(&format!("handwritten.hsaco {inside}")),
        json!([["copy_v2.kd", 8, ".rodata"], ["copy_v2", 8, ".text"]])
    );
    assert_eq!(places("handwritten.hsaco copy+8"), json!([["copy_v2", 8, ".text"]]));
    // The padding between two functions belongs to neither.
    assert_eq!(places("v5-gfx90a.hsaco 0x1efc"), json!([[null, null, ".text"]]));
    assert_eq!(places("v5-gfx90a.o 4"), json!([["reverse", 4, ".text"]]));
}

#[test]
fn an_address_that_fits_several_objects_says_so() {
    let shell = Shell::new();
    shell.ok("mkdir two && cp v5-gfx90a.hsaco v2-gfx803.hsaco two");
    let (_, remark) = shell.exits(0, "hsaco locate two 0x2410");
    assert!(remark.contains("0x2410 fits 2 places"), "{remark}");
    let fits =
        |options: &str| pick(&rows(&shell, &format!("hsaco locate two 0x2410 {options}")), &["target", "fit_count"]);
    assert_eq!(fits(""), json!([["gfx803", 2], ["gfx90a:xnack-", 2]]));
    assert_eq!(fits("-t gfx803"), json!([["gfx803", 1]]));
    let end = size_in_memory(&shell.read("v5-gfx90a.hsaco"));
    assert_eq!(fits(&format!("--base 0x0-{end:#x}")), json!([["gfx90a:xnack-", 1]]));
}

#[test]
fn an_address_that_fits_nothing_says_why() {
    let shell = Shell::new();
    let fails = |arguments: &str, phrase| shell.fails(&format!("hsaco locate v5-gfx90a.hsaco {arguments}"), &[phrase]);
    fails("0x7fd4f100d0e8", "Give --base");
    fails("0x10 --base 0x1000", "below the base");
    fails("'Memory access fault by GPU node-2 (Agent handle: 0x1f40) on address (nil). Reason'", "not the instruction");
    fails("gather+100000", "none has a symbol gather that reaches so far");
    fails("0x1f40 --base 0x0-0x10", "is this the build that ran?");
    fails("0x1f40 --base 0x10-0x0", "does not end after its start");
    fails("0x10000000000000000", "not an address of 64 bits");
    fails("gather", "holds no address");
    let (found, _) = shell.exits(2, "hsaco locate v5-gfx90a.hsaco 1 gather+4");
    assert!(found.contains("kernel gather+4") && found.contains("no line numbers"), "{found}");
}

#[test]
#[ignore = "needs LLVM"]
fn frames_agree_with_llvm_for_every_instruction() {
    let shell = Shell::new();
    for options in ["-g", "-gdwarf-4", "-gline-tables-only", "-g -gz=zlib", "-g -gz=zstd"] {
        compile(&shell, options);
        let instructions = |file| {
            let mut functions = functions(&shell.read(file));
            functions.sort();
            functions.iter().flat_map(|(_, start, size)| (*start..start + size).step_by(4)).collect::<Vec<_>>()
        };
        // In an unlinked object, llvm-symbolizer takes a descriptor for the function at the same address.
        let expected = llvm_frames(&shell, "unit.hsaco", &instructions("unit.hsaco"));
        assert!(expected.iter().any(|frames| frames[2].is_object()), "{options}: nothing was inlined");
        for file in ["unit.o", "unit.hsaco"] {
            let frames = shell.column(&format!("hsaco locate {file}{}", words(instructions(file))), "frames");
            assert_eq!(frames, json!(expected), "{file}, {options}");
        }
    }
    let symbols = pick(&rows(&shell, "hsaco symbols unit.hsaco"), &["name", "kind", "section"]);
    for symbol in [json!(["counter", "variable", ".data"]), json!(["elsewhere", "undefined", null])] {
        assert!(symbols.as_array().unwrap().contains(&symbol), "{symbols}");
    }
    let producer = shell.column("hsaco ls unit.hsaco", "producer");
    let comment = shell.ok("llvm-readelf-22 -p .comment unit.hsaco");
    let tools: Vec<_> = producer[0].as_str().unwrap().split("; ").collect();
    assert!(
        tools.len() == 2 && tools[0].contains("clang") && tools.iter().all(|it| comment.contains(it)),
        "{producer}"
    );
}

#[test]
#[ignore = "needs LLVM"]
fn the_sections_of_an_unlinked_object_are_told_apart() {
    let shell = Shell::new();
    compile(&shell, "-g -ffunction-sections");
    let starts = functions(&shell.read("unit.hsaco"));
    let found = rows(&shell, "hsaco locate unit.o 16");
    assert_eq!(found.len(), starts.len());
    for (name, start, _) in starts {
        let row = found.iter().find(|row| row["name"] == name).unwrap();
        assert_eq!(row["frames"], llvm_frames(&shell, "unit.hsaco", &[start + 16])[0], "{name}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn bad_debug_information_costs_only_the_lines() {
    let shell = Shell::new();
    compile(&shell, "-g");
    // A unit, a function, and calls that are inlined into one another, each of them at every address.
    let range = |tag: u8| [tag, 1, 0x11, 1, 0x12, 1, 0, 0];
    shell.write("abbrev", [&[1][..], &range(0x11), &[2], &range(0x2e), &[3], &range(0x1d), &[0]].concat());
    let with_depth = |depth: usize| {
        let entry = |code: u8| [&[code][..], &1_u64.to_le_bytes(), &(1_u64 << 20).to_le_bytes()].concat();
        let body = [vec![4, 0, 0, 0, 0, 0, 8], entry(1), entry(2), entry(3).repeat(depth - 2), vec![0; depth]].concat();
        shell.write("info", [&(body.len() as u32).to_le_bytes()[..], &body].concat());
        shell.ok("llvm-objcopy-22 --strip-debug unit.hsaco bare.hsaco && \
            llvm-objcopy-22 --add-section .debug_info=info --add-section .debug_abbrev=abbrev bare.hsaco deep.hsaco");
    };
    with_depth(hsaco::limits::MAX_DEBUG_NESTING);
    // Two files, so that the work is done on the small stack of another thread.
    let frames = shell.column("mkdir d && cp deep.hsaco d/a && cp deep.hsaco d/b && hsaco locate d first+4", "frames");
    assert_eq!(frames[1].as_array().unwrap().len(), hsaco::limits::MAX_DEBUG_NESTING - 1);
    with_depth(200_000);
    shell.ok("head -c 99 info > cut && llvm-objcopy-22 --update-section .debug_info=cut deep.hsaco cut.hsaco");
    for (file, cause) in [("deep.hsaco", "nests more than"), ("cut.hsaco", "is damaged")] {
        let (found, error) = shell.exits(2, &format!("hsaco locate {file} first+4 --format jsonl"));
        assert!(
            found.contains(r#""name":"first","offset":4,"frames":null"#) && error.contains(cause),
            "{found}{error}"
        );
    }
}

#[test]
#[ignore = "needs LLVM and the real files"]
fn locate_agrees_with_llvm_on_rocsparse() {
    const BASE: u64 = 0x7f20_f5e0_0000;
    let shell = Shell::new();
    shell.link("librocsparse.so", real("librocsparse.so"));
    let mut objects = rows(&shell, "hsaco ls librocsparse.so");
    objects.retain(|object| object["kernel_count"] != 0);
    let (mut compared, mut inlined) = (0, 0);
    // The step is no multiple of the 7 targets, so each of them takes its turn.
    for object in objects.iter().step_by(27).take(25) {
        let uri = object["uri"].as_str().unwrap();
        shell.ok(&format!("rm -rf out && hsaco extract '{uri}' -o out && mv out/* one.hsaco"));
        let functions = functions(&shell.read("one.hsaco"));
        let scattered = |turn: u64| {
            let mixed = (turn + compared).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
            let (name, start, size) = &functions[mixed as usize % functions.len()];
            let offset = (mixed >> 20) % size / 4 * 4;
            (start + offset, json!([name, offset]))
        };
        let (addresses, places): (Vec<_>, Vec<_>) = (0..40).map(scattered).unzip();
        let found = rows(
            &shell,
            &format!("hsaco locate '{uri}' --base {BASE:#x}{}", words(addresses.iter().map(|it| it + BASE))),
        );
        assert_eq!(pick(&found, &["name", "offset"]), json!(places), "{uri}");
        for ((row, expected), address) in found.iter().zip(llvm_frames(&shell, "one.hsaco", &addresses)).zip(&addresses)
        {
            assert_eq!(row["frames"], expected, "{address:#x} of {uri}");
            (compared, inlined) = (compared + 1, inlined + u64::from(expected[1].is_object()));
        }
    }
    println!("{inlined} of {compared} addresses lie in inlined functions");
    assert!(compared == 1000 && inlined > 500, "{inlined} of {compared}");

    let (found, remark) =
        shell.exits(0, "hsaco locate librocsparse.so --object 0,1,2,3,4,5,6,7,8,9,10,11,12,13 0x6000 --format jsonl");
    let count = found.lines().count();
    assert!(count > 1 && remark.contains(&format!("0x6000 fits {count} places")), "{count}: {remark}");
}
