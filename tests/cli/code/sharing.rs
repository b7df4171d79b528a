//! Kernels that share their code share the work on it.

use std::collections::BTreeSet;

use crate::harness::Shell;

const KERNELS: usize = 2000;

/// Assembles `shared.co`, whose kernels all run to one end. `between` follows the label of each, and `code` the last.
fn assemble_overlapping(shell: &Shell, between: &str, code: &str) {
    let mut source = String::from(".text\n");
    for number in 0..KERNELS {
        source +=
            &format!(".p2align 8\n.type k{number},@function\n.size k{number},.Lend-k{number}\nk{number}:\n{between}\n");
    }
    source += &format!("{code}\ns_endpgm\n.Lend:\n.rodata\n");
    for number in 0..KERNELS {
        source += &format!(
            ".p2align 6\n.amdhsa_kernel k{number}\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel\n"
        );
    }
    shell.write("shared.s", source);
    shell.ok("clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx906 shared.s -o shared.co");
}

#[test]
#[ignore = "needs LLVM"]
fn the_same_code_is_hashed_once() {
    let shell = Shell::new();
    assemble_overlapping(&shell, "", ".fill 2000000,4,0xbf800000");
    let hashes = shell.column("ulimit -t 10; hsaco kernels shared.co --code-hash", "code_hash");
    let hashes: Vec<_> = hashes.as_array().unwrap().iter().map(|hash| hash.as_str().unwrap()).collect();
    assert_eq!((hashes.len(), BTreeSet::from_iter(&hashes).len()), (KERNELS, 1));
}

#[test]
#[ignore = "needs LLVM"]
fn the_same_functions_are_followed_once() {
    let shell = Shell::new();
    let functions: String =
        (0..20_000).map(|number| format!(".type f{number},@function\nf{number}: s_mov_b32 s0, 0\n")).collect();
    assemble_overlapping(&shell, "", &format!("s_mov_b32 s0, 0\n{functions}"));
    let counts = shell.column("ulimit -t 20; hsaco kernels shared.co --code", "instruction_count");
    assert_eq!(counts, serde_json::json!(vec![20_002; KERNELS]));
}

#[test]
#[ignore = "needs LLVM"]
fn overlapping_code_meets_a_limit() {
    let shell = Shell::new();
    assemble_overlapping(&shell, "s_nop 0", "");
    for command in ["kernels shared.co --code-hash", "diff shared.co shared.co --code"] {
        shell.fails(&format!("hsaco {command}"), &["they overlap"]);
    }
    shell.ok("hsaco kernels shared.co --code-hash -k k7");
}
