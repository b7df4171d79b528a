//! Loops, the summaries of `disasm`, and what it says beside instructions.

use serde_json::{Value, json};

use super::{compile, kernel};
use crate::harness::Shell;

const NESTED: &str = r#"
static __attribute__((noinline)) int spills(int x) { volatile int kept[2]; kept[0] = x; return kept[0]; }
kernel void nested(global int *data, int rows, int columns) {
  volatile int outside = rows;
  for (int row = 0; row < rows; row++) {
    for (int column = 0; column < data[row]; column++) {
      if (data[column] > 3) while (data[column + 9] > row) data[column + 9] >>= 1;
      data[column] += row;
    }
    for (int step = 0; step < columns; step++) data[step] ^= data[step + 1];
  }
  while (data[0] > 7) data[data[0]] = 0;
}
kernel void once(global int *data) { *data = spills(*data); }
kernel void often(global int *data) { while (data[1]) *data = spills(*data); }
"#;

fn compile_nested(shell: &Shell, gpu: &str, options: &str) {
    shell.write("nested.cl", NESTED);
    shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib -O2 {options} nested.cl"));
}

/// The depth of each instruction of the kernel `nested`, from the comments that LLVM gives its blocks.
///
/// It leaves out `s_branch`: one that leaves a loop still lies in the loop's last block, though it runs only once.
fn depths_in_comments(assembly: &str) -> Vec<u64> {
    let body = assembly.split_once("\nnested:").unwrap().1.split_once(".Lfunc_end").unwrap().0;
    let mut depth = 0;
    let mut depths = Vec::new();
    for line in body.split("\t.section").next().unwrap().lines() {
        if line.starts_with(".LBB") || line.starts_with("; %bb.") {
            depth = 0;
        }
        if line.contains("in Loop: Header=") || line.contains("Loop Header:") {
            depth = line.rsplit_once("Depth=").unwrap().1.parse().unwrap();
        } else if let Some(text) = line.strip_prefix('\t')
            && text.starts_with(|c: char| c.is_ascii_lowercase())
            && !text.starts_with("s_branch")
        {
            depths.push(depth);
        }
    }
    depths
}

#[test]
#[ignore = "needs LLVM"]
fn every_instruction_has_the_depth_that_the_compiler_gives_it() {
    let shell = Shell::new();
    for gpu in ["gfx803", "gfx942", "gfx1201"] {
        compile_nested(&shell, gpu, "-S -o nested.s");
        compile_nested(&shell, gpu, "-o nested.co");
        let expected = depths_in_comments(&shell.ok("cat nested.s"));
        assert_eq!(expected.iter().max(), Some(&3), "{gpu}");
        let rows = shell.json("hsaco disasm nested.co -k nested");
        let rows = rows.as_array().unwrap().iter().filter(|row| !row["text"].as_str().unwrap().starts_with("s_branch"));
        assert_eq!(rows.map(|row| row["loop_depth"].as_u64().unwrap()).collect::<Vec<_>>(), expected, "{gpu}");
        let headers = shell.ok("sed -n '/^nested:/,/^.Lfunc_end/p' nested.s | grep -c 'Loop Header:'");
        assert_eq!(shell.ok("hsaco disasm nested.co -k nested | grep -c '; loop of depth'"), headers, "{gpu}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_branch_back_is_no_loop_and_a_cycle_with_two_ways_in_is_one() {
    let shell = Shell::new();
    kernel(&shell, "back", "s_branch far\nnear: s_endpgm\nfar: s_nop 1\ns_branch near");
    assert_eq!(shell.column("hsaco disasm back.co", "loop_depth"), json!([0, 0, 0, 0]));
    let code = "s_cbranch_scc0 second\nfirst: scratch_load_dword v1, off, off\nsecond: s_cbranch_scc1 first\ns_endpgm";
    kernel(&shell, "cycle", code);
    assert_eq!(shell.column("hsaco disasm cycle.co", "loop_depth"), json!([0, 1, 1, 0]));
    assert!(shell.ok("hsaco disasm cycle.co").contains("  | scratch_load_dword"));
    shell.exits(1, "hsaco check cycle.co --deny 'loop_scratch_count>0'");
}

#[test]
#[ignore = "needs LLVM"]
fn scratch_counts_as_in_a_loop_wherever_a_loop_leads_to_it() {
    let shell = Shell::new();
    // The first reaches scratch by buffer instructions.
    for gpu in ["gfx900", "gfx942"] {
        compile_nested(&shell, gpu, "-o nested.co");
        assert_eq!(shell.column("hsaco kernels --code nested.co", "scratch_count"), json!([1, 2, 2]), "{gpu}");
        assert_eq!(shell.column("hsaco kernels --code nested.co", "loop_scratch_count"), json!([0, 0, 2]), "{gpu}");
        let by_function = |name| format!("hsaco disasm nested.co -k {name} --summary --by function");
        assert_eq!(shell.column(&by_function("often"), "loop_scratch_count"), json!([0, 2]), "{gpu}");
        assert_eq!(shell.column(&by_function("once"), "loop_scratch_count"), json!([0, 0]), "{gpu}");
    }
    assert!(shell.ok("hsaco disasm nested.co -k often").contains("called in a loop"));
    shell.ok("hsaco check nested.co -k once --deny 'loop_scratch_count>0'");

    let spill = "scratch_store_dword off, v0, off";
    let cases = [
        format!("again: s_call_b64 s[30:31], f\ns_cbranch_scc1 again\ns_endpgm\nf: {spill}\ns_setpc_b64 s[30:31]"),
        format!(
            "s_call_b64 s[30:31], f\ns_endpgm\n.type f,@function\nf: {spill}\ns_call_b64 s[30:31], f\ns_setpc_b64 s[30:31]"
        ),
    ];
    for code in cases {
        kernel(&shell, "k", &code);
        assert_eq!(shell.column("hsaco kernels --code k.co", "loop_scratch_count"), json!([1]), "{code}");
    }
    for unknown in ["s_swappc_b64 s[6:7], s[4:5]", ".long 0xffffffff"] {
        kernel(&shell, "k", &format!("again: {unknown}\ns_cbranch_scc1 again\ns_endpgm"));
        shell.fails(
            "hsaco check k.co --deny 'loop_scratch_count>0' --allow code-instruction",
            &["loop_scratch_count is at least 0"],
        );
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_summary_counts_each_instruction_once() {
    let shell = Shell::new();
    let code = "v_mov_b32 v1, 0\nouter: ds_read_b32 v2, v0\n\
                inner: scratch_load_dword v3, off, off\nv_mfma_f32_4x4x1_16b_f32 a[0:3], v2, v3, 0\ns_cbranch_scc1 inner\n\
                s_cbranch_scc0 outer\nscratch_store_dword off, v1, off\ns_endpgm";
    kernel(&shell, "k", code);
    let fields = "hsaco disasm k.co --summary --format csv | cut -d, -f5-13";
    let expected = "region,depth,instruction_count,matrix_count,scratch_count,loop_scratch_count,lds_count,peak_live_vgprs,\
                    peak_live_agprs\n(no loop),0,3,0,1,0,0,2,0\nouter,1,2,0,0,0,1,3,0\ninner,2,3,1,1,1,0,4,4\n";
    assert_eq!(shell.ok(fields), expected);
    assert!(shell.ok("hsaco disasm k.co --summary").contains("LIVE VGPR"));

    compile_nested(&shell, "gfx942", "-g -o nested.co");
    let total = shell.column("hsaco kernels --code nested.co -k often", "instruction_count")[0].as_u64();
    for by in ["loop", "line", "opcode", "function"] {
        let counts = shell.column(&format!("hsaco disasm nested.co -k often --summary --by {by}"), "instruction_count");
        assert_eq!(counts.as_array().unwrap().iter().map(Value::as_u64).sum::<Option<u64>>(), total, "{by}");
    }
    let rows = shell.json("hsaco disasm nested.co -k often --summary --by line");
    let spilling: Vec<_> = rows.as_array().unwrap().iter().filter(|row| row["loop_scratch_count"] != 0).collect();
    assert!(spilling.len() == 1 && spilling[0]["region"].as_str().unwrap().ends_with("nested.cl:2"), "{rows}");
    assert!(shell.ok("hsaco disasm nested.co --source").contains("; no source line"));
    shell.fails("hsaco disasm nested.co --summary --format asm", &["whole object"]);
}

#[test]
#[ignore = "needs LLVM"]
fn loads_from_the_argument_block_name_what_they_load() {
    let shell = Shell::new();
    let source = "typedef struct { int pad[40], last; } Big;\n\
                  kernel void k(global int *out, int count, Big big, short small) {\n\
                  out[count] = big.last + big.pad[count] + small + __builtin_amdgcn_workgroup_size_x(); }";
    shell.write("k.cl", source);
    for gpu in ["gfx900", "gfx1201"] {
        shell.ok(&format!(
            "clang-22 --target=amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib -O2 -cl-kernel-arg-info k.cl -o k.co"
        ));
        let named = shell.column("hsaco disasm k.co", "arguments").to_string();
        for name in ["out", "count", "big+160", "small", "hidden_group_size_x"] {
            assert!(named.contains(name), "{gpu}: {name} in {named}");
        }
    }
    // The pointer is copied, moved on by 8 and then overwritten.
    let code = "s_mov_b64 s[2:3], s[0:1]\ns_add_u32 s2, s2, 8\ns_addc_u32 s3, s3, 0\ns_load_dword s4, s[2:3], 4\n\
                s_load_dword s4, s[0:1], s5\ns_load_dwordx2 s[0:1], s[0:1], 0\ns_load_dword s4, s[0:1], 0\ns_endpgm";
    let directives = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n\
                      .amdhsa_accum_offset 4";
    let keys = ".sgpr_count: 14, .vgpr_count: 4, .args: [{.offset: 0, .size: 8, .value_kind: global_buffer, .name: data}, \
                {.offset: 8, .size: 8, .value_kind: by_value}]";
    super::assemble(&shell, "k", "gfx942", code, directives, keys);
    let expected = json!([null, null, null, "arg1+4", "arguments at a variable offset", "data", null, null]);
    assert_eq!(shell.column("hsaco disasm k.co", "arguments"), expected);
}

#[test]
#[ignore = "needs LLVM"]
fn a_device_function_is_listed_with_what_it_calls() {
    let shell = Shell::new();
    compile(&shell, "gfx90a", "", "calls.co");
    let names =
        |glob| shell.column(&format!("hsaco disasm calls.co --function '{glob}' --summary --by function"), "name");
    assert_eq!(names("leaf"), json!(["leaf"]));
    assert_eq!(names("mid*"), json!(["middle", "leaf"]));
    shell.fails("hsaco disasm calls.co --function reads", &["nothing matches the function reads"]);
    assert!(shell.exits(0, "hsaco disasm calls.co --function leaf --function lea").1.contains("the function lea."));
}

#[test]
#[ignore = "needs LLVM"]
fn loops_are_judged_without_symbols_and_through_pointers() {
    let shell = Shell::new();
    let source = r#"#define APART static __attribute__((noinline))
APART int first(int x) { volatile int kept[2]; kept[0] = x; return kept[0]; }
APART int second(int x) { volatile int kept[2]; kept[1] = x; return kept[1] + 1; }
APART void fill(volatile int *to, int count) { for (int i = 0; i < count; i++) to[i & 15] = i; }
kernel void two(global int *p) { *p = first(*p); while (p[1]) *p = second(*p); }
kernel void pointer(global int *p) { int own[16]; fill(own, *p); fill(p, p[2]); *p = own[p[1]]; }
kernel void outside(global int *p) { fill(p, first(*p)); }
"#;
    shell.write("k.cl", source);
    for gpu in ["gfx803", "gfx90a", "gfx1100", "gfx1250"] {
        let options = format!("-mcpu={gpu} -nogpulib -cl-std=CL2.0 -O2");
        shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa {options} k.cl -o k.co"));
        shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa {options} -Wl,-s k.cl -o bare.co"));
        assert_eq!(shell.column("hsaco kernels --code bare.co -k two", "loop_scratch_count"), json!([2]), "{gpu}");
        shell.fails("hsaco check k.co -k pointer --deny 'loop_scratch_count>0'", &["is at least 0"]);
    }
    shell.ok("hsaco check k.co -k outside --deny 'loop_scratch_count>0'");
    // A saved row keeps the bound.
    shell.write("k.json", shell.ok("hsaco kernels --code k.co --format json"));
    for sides in ["k.co k.co", "k.json k.json"] {
        shell
            .fails(&format!("hsaco diff {sides} -k pointer --fail-on-increase loop_scratch_count"), &["is at least 0"]);
        shell.ok(&format!("hsaco diff {sides} -k outside --fail-on-increase loop_scratch_count"));
    }
}
