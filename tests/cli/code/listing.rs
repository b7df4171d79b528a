//! `disasm`, held against `llvm-objdump` on the original file.

use std::collections::BTreeMap;

use serde_json::json;

use super::{compile, kernel};
use crate::harness::Shell;

#[test]
#[ignore = "needs LLVM"]
fn instructions_are_those_that_objdump_finds_at_the_same_addresses() {
    let shell = Shell::new();
    compile(&shell, "gfx1100", "-mwavefrontsize64", "wide.co");
    let files = [
        ("v5-gfx90a.hsaco", ""),
        ("v5-gfx90a.o", ""),
        ("v5-gfx1030.hsaco", ""),
        ("v6-gfx12-generic.hsaco", ""),
        ("v2-gfx803.hsaco", "--mcpu=gfx803"),
        ("pal.o", ""),
        ("wide.co", "--mattr=+wavefrontsize64"),
    ];
    for (file, options) in files {
        let dump = shell.ok(&format!("llvm-objdump-22 -d {options} {file}"));
        let entry = |line: &str| {
            let (text, rest) = line.split_once("// ")?;
            Some((u64::from_str_radix(rest.split(':').next()?, 16).ok()?, text.trim().to_owned()))
        };
        let expected: BTreeMap<_, _> = dump.lines().filter_map(entry).collect();
        let rows = shell.json(&format!("hsaco disasm {file}"));
        let rows = rows.as_array().unwrap();
        assert!(rows.len() > 3, "{file}");
        for row in rows {
            let (address, text) = (row["address"].as_u64().unwrap(), row["text"].as_str().unwrap());
            match text.split_once(" .L") {
                None => assert_eq!(text, expected[&address], "{file} at {address:#x}"),
                Some((name, label)) => {
                    let words = expected[&address].strip_prefix(name).unwrap().trim().parse::<u16>().unwrap() as i16;
                    let target = (address + 4).wrapping_add_signed(i64::from(words) * 4);
                    assert!(rows.iter().any(|it| it["address"] == target && it["label"] == format!(".L{label}")));
                }
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_kernel_comes_with_what_it_calls_and_its_lines_of_source() {
    let shell = Shell::new();
    for (file, options) in [("linked.co", "-g"), ("unlinked.o", "-g -c")] {
        compile(&shell, "gfx90a", options, file);
        let rows = shell.json(&format!("hsaco disasm {file} -k calls --source"));
        let rows = rows.as_array().unwrap();
        let mut names: Vec<_> = rows.iter().map(|row| row["name"].as_str().unwrap()).collect();
        names.dedup();
        assert_eq!(names, ["calls", "middle", "leaf"], "{file}");
        let marked = rows.iter().find(|row| row["text"] == "v_mov_b32_e32 v77, 0").unwrap();
        assert!(
            marked["source_file"].as_str().unwrap().ends_with("calls.cl") && marked["source_line"] == 6,
            "{marked}"
        );
        assert!(rows.iter().any(|row| row["refers_to"] == "primes"), "{file}");
    }
    let documented = std::fs::read_to_string(hsaco_test_support::repository("docs/fields.md")).unwrap();
    let section = documented.split("\n## ").find(|section| section.starts_with("disasm\n")).unwrap();
    let csv = shell.ok("hsaco disasm linked.co -C --format csv");
    csv.lines()
        .next()
        .unwrap()
        .split(',')
        .for_each(|field| assert!(section.contains(&format!("`{field}`")), "{field}"));
    assert!(shell.exits(0, "hsaco disasm v5-gfx90a.hsaco --source").1.contains("Without lines of source"));
    assert!(!shell.ok("hsaco disasm linked.co").contains('\x1b'));
    assert!(shell.ok("NO_COLOR= CLICOLOR_FORCE=1 hsaco disasm linked.co").contains('\x1b'));
}

#[test]
#[ignore = "needs LLVM"]
fn what_cannot_be_decoded_is_shown_as_data_and_counted() {
    let shell = Shell::new();
    kernel(&shell, "odd", ".long 0xffffffff\ns_endpgm\n.byte 1, 2");
    let (text, remarks) = shell.exits(0, "hsaco disasm odd.co");
    assert!(text.contains(".long 0xffffffff") && text.contains(".byte 0x01, 0x02"), "{text}");
    assert!(remarks.contains("cannot decode them: 2 words"), "{remarks}");
    assert_eq!(shell.column("hsaco kernels --code odd.co", "undecoded_count"), json!([2]));

    shell.fails("hsaco disasm intel/dg2.zebin", &["zebin", "no instructions that LLVM decodes"]);
    shell.fails("hsaco check --code intel/dg2.zebin", &["nothing could be judged"]);
    assert!(shell.exits(0, "hsaco disasm intel/dg2.zebin odd.co").1.contains("Left out"));
    assert!(shell.ok("hsaco disasm containers/compressed-v3.co -t gfx906").contains("object 1: gfx906"));
    compile(&shell, "gfx700", "", "old.co");
    shell.fails("hsaco disasm old.co", &["before gfx8"]);
}

#[test]
#[ignore = "needs LLVM"]
fn damaged_objects_give_errors_and_no_panic() {
    let shell = Shell::new();
    compile(&shell, "gfx90a", "", "sound.co");
    shell.ok("hsaco mutate sound.co -o damaged --seed 1 --count 40");
    let each = "for file in damaged/*; do hsaco disasm $file --format asm; done; hsaco check --code damaged";
    let output = shell.sh(&format!("exec > /dev/null; {each}"));
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(messages.contains("error:") && !messages.contains("panicked"), "{messages}");
}
