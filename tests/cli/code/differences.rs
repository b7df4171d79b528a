//! `diff --disasm`.

use serde_json::json;

use super::kernel;
use crate::harness::Shell;

/// Two files with a kernel each. Both call functions, and read variables and constants.
fn compile_parts(shell: &Shell, gpu: &str, planted: &str) {
    for (name, extra) in [("one", planted), ("two", "")] {
        let source = format!(
            "constant int table_{name}[5] = {{2, 3, 5, 7, 11}};\n\
             __attribute__((visibility(\"default\"))) global int shared_{name} = 5;\n\
             __attribute__((noinline)) int leaf_{name}(int x) {{ {extra} return table_{name}[x]; }}\n\
             kernel void {name}(global int *out) {{ while (out[1]) *out = leaf_{name}(*out) + shared_{name}; }}"
        );
        shell.write(&format!("{name}.cl"), source);
        shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib -cl-std=CL2.0 -O2 -c {name}.cl"));
    }
}

fn link(shell: &Shell, inputs: &str, output: &str) {
    shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa {inputs} -o {output}"));
}

/// The lines that a diff adds and removes.
fn changed_lines(shell: &Shell, arguments: &str) -> Vec<String> {
    let (text, _) = shell.exits(1, &format!("hsaco diff --disasm {arguments}"));
    let is_change = |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---");
    text.lines().filter(is_change).map(String::from).collect()
}

#[test]
#[ignore = "needs LLVM"]
fn kernels_that_are_linked_in_another_order_have_only_moved() {
    let shell = Shell::new();
    for gpu in ["gfx900", "gfx1201", "gfx1250"] {
        compile_parts(&shell, gpu, "");
        link(&shell, "one.o two.o", "old.co");
        link(&shell, "two.o one.o", "new.co");
        shell.exits(1, "hsaco diff old.co new.co --code");
        let (text, totals) = shell.exits(0, "hsaco diff old.co new.co --disasm");
        assert!(text.is_empty() && totals.contains("0 the same, 2 only moved"), "{gpu}: {text}{totals}");
        assert_eq!(shell.column("hsaco diff old.co old.co --disasm", "change"), json!(["same", "same"]));
    }
    shell.ok("hsaco set old.co .vgpr_spill_count=3 -o edited.co");
    assert_eq!(shell.column("hsaco diff old.co edited.co --disasm", "change"), json!(["same", "same"]));
}

#[test]
#[ignore = "needs LLVM"]
fn one_planted_instruction_is_one_line_even_in_a_function() {
    let shell = Shell::new();
    // An empty statement keeps the compiler's choices the same.
    compile_parts(&shell, "gfx90a", r#"__asm volatile("");"#);
    link(&shell, "one.o two.o", "old.co");
    compile_parts(&shell, "gfx90a", r#"__asm volatile("s_sleep 7");"#);
    link(&shell, "two.o one.o", "new.co");
    assert_eq!(changed_lines(&shell, "old.co new.co"), ["+  s_sleep 7"]);
    let (text, totals) = shell.exits(1, "hsaco diff old.co new.co --disasm");
    assert!(
        text.starts_with("changed: one for gfx90a\n--- old.co gfx90a: leaf_one\n+++ new.co gfx90a: leaf_one\n@@ -"),
        "{text}"
    );
    assert!(totals.contains("1 only moved, 0 different only in register numbers, 1 changed"), "{totals}");
    let (table, _) = shell.exits(1, "hsaco diff old.co new.co --disasm --summary | tr -s ' '; exit 1");
    assert!(table.contains("changed gfx90a 1 0 one") && table.contains("moved gfx90a 0 0 two"), "{table}");

    link(&shell, "two.o", "fewer.co");
    let (rows, _) = shell.exits(1, "hsaco diff old.co fewer.co --disasm --format csv");
    assert!(rows.contains("\nremoved,gfx90a,one,") && rows.contains("\nmoved,gfx90a,two,"), "{rows}");
}

#[test]
#[ignore = "needs LLVM"]
fn labels_do_not_renumber_and_a_branch_that_leads_elsewhere_shows() {
    let shell = Shell::new();
    let code = "s_sleep 1\nx: s_sleep 2\ns_cbranch_scc0 b\na: s_sleep 3\ns_cbranch_scc1 a\nb: s_sleep 4\ns_cbranch_vccz b\ns_endpgm";
    kernel(&shell, "old", code);
    kernel(&shell, "more", &code.replace("s_sleep 1", "s_sleep 1\ns_cbranch_execz x"));
    assert_eq!(changed_lines(&shell, "old.co more.co"), ["+  s_cbranch_execz .L2", "+.L2:"]);
    kernel(&shell, "other", &code.replace("scc0 b", "scc0 a"));
    assert_eq!(changed_lines(&shell, "old.co other.co"), ["-  s_cbranch_scc0 .L1", "+  s_cbranch_scc0 .L0"]);
}

#[test]
#[ignore = "needs LLVM"]
fn register_numbers_are_told_from_other_changes() {
    let shell = Shell::new();
    kernel(&shell, "old", "v_add_f64 v[2:3], -|v[4:5]|, s[0:1]\nv_mov_b32 v1, 1\ns_endpgm");
    let cases = [
        ("v_add_f64 v[12:13], -|v[10:11]|, s[4:5]\nv_mov_b32 v0, 1", "registers"),
        ("v_add_f64 v[2:3], |v[4:5]|, s[0:1]\nv_mov_b32 v1, 1", "changed"),
        ("v_add_f64 v[2:3], -|v[4:5]|, v[0:1]\nv_mov_b32 v1, 1", "changed"),
        ("v_add_f64 v[2:3], -|v[4:5]|, s[0:1]\nv_mov_b32 v1, 2", "changed"),
        // The same text, with the 1 as a literal.
        ("v_add_f64 v[2:3], -|v[4:5]|, s[0:1]\n.long 0x7e0202ff, 1", "changed"),
    ];
    for (code, change) in cases {
        kernel(&shell, "new", &format!("{code}\ns_endpgm"));
        let (rows, _) = shell.exits(1, "hsaco diff old.co new.co --disasm --format csv");
        assert!(rows.contains(&format!("\n{change},")), "{code}: {rows}");
        assert!(!changed_lines(&shell, "old.co new.co").is_empty(), "{code}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_call_through_a_pointer_may_reach_any_function() {
    let shell = Shell::new();
    let code = "s_swappc_b64 s[30:31], s[4:5]\ns_endpgm\n.type f,@function\nf: s_sleep 1\ns_setpc_b64 s[30:31]";
    kernel(&shell, "old", code);
    kernel(&shell, "new", &code.replace("s_sleep 1", "s_sleep 2"));
    assert_eq!(changed_lines(&shell, "old.co new.co"), ["-  s_sleep 1", "+  s_sleep 2"]);
}

#[test]
#[ignore = "needs LLVM"]
fn two_single_kernels_are_compared_whatever_they_are() {
    let shell = Shell::new();
    compile_parts(&shell, "gfx90a", "");
    link(&shell, "one.o two.o", "both.co");
    let lines = changed_lines(&shell, "both.co both.co -k one --new-kernel two");
    assert!(lines.iter().any(|line| line.starts_with('+') && line.contains("leaf_two@lo")), "{lines:?}");
    let (text, remarks) = shell.exits(1, "hsaco diff v5-gfx90a.hsaco v5-gfx1030.hsaco --disasm -k reverse");
    assert!(
        text.contains("--- v5-gfx90a.hsaco gfx90a:xnack-: reverse\n+++ v5-gfx1030.hsaco gfx1030: reverse"),
        "{text}"
    );
    assert!(remarks.starts_with("Compared 1 kernel"), "{remarks}");
    let library = "containers/mixed.so";
    shell.exits(
        1,
        &format!(
            "hsaco diff {library} {library} --disasm -k second -t gfx906 --new-target gfx1030 | grep '^@@' && exit 1"
        ),
    );

    shell.ok("hsaco kernels both.co --format json > saved.json");
    shell.fails("hsaco diff saved.json both.co --disasm", &["a baseline has no instructions"]);
    shell.fails("hsaco diff intel/dg2.zebin both.co --disasm -k nothing", &["nothing matches"]);
    shell.fails("hsaco diff both.co both.co --disasm --fail-on-added", &["cannot be used with"]);
}

#[test]
#[ignore = "needs LLVM"]
fn a_reference_to_something_else_is_a_change() {
    let shell = Shell::new();
    let source = r#"global int a[8], b[8];
constant int named[4] = {1, 2, 3, 4 + V};
kernel void offset(global int *p) { *p = a[1 + V]; }
kernel void other(global int *p) { *p = (V ? a : b)[1]; }
kernel void table(global int *p) { const int t[8] = {1, 20, 3, 44, 5, 6 + V, 7, 81}; *p = t[*p & 7]; }
kernel void symbol(global int *p) { *p = named[*p]; }
kernel void string(constant char *global *p) { *p = V ? "error: one" : "error: two"; }
kernel void kept(global int *p) { const int t[8] = {9, 2, 31, 4, 57, 6, 70, 8}; *p = t[*p & 7]; }
"#;
    shell.write("k.cl", source);
    for version in [0, 1] {
        let options = format!("-mcpu=gfx90a -nogpulib -cl-std=CL2.0 -O2 -DV={version}");
        shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa {options} -c k.cl -o {version}.o"));
        link(&shell, &format!("{version}.o"), &format!("{version}.co"));
        link(&shell, &format!("{version}.o -Wl,-s"), &format!("{version}.stripped"));
    }
    for form in ["o", "co", "stripped"] {
        for name in ["offset", "other", "table", "symbol", "string"] {
            assert!(!changed_lines(&shell, &format!("0.{form} 1.{form} -k {name}")).is_empty(), "{name} {form}");
        }
        shell.ok(&format!("hsaco diff 0.{form} 1.{form} --disasm -k kept"));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn constants_without_symbols_may_move() {
    let shell = Shell::new();
    for gpu in ["gfx900", "gfx1030", "gfx1250"] {
        compile_parts(&shell, gpu, "");
        link(&shell, "one.o two.o -Wl,-s", "old.co");
        link(&shell, "two.o one.o -Wl,-s", "new.co");
        assert_eq!(shell.column("hsaco diff old.co new.co --disasm", "change"), json!(["moved", "moved"]), "{gpu}");
    }
}
