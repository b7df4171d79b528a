//! Whatever reads instructions: `disasm` and `--code`. See `docs/instructions.md`.

mod abi;
mod assembly;
mod differences;
mod faults;
mod figures;
mod listing;
mod live;
mod llvm;
mod loops;
mod sharing;
mod vgpr_msb;

use crate::harness::Shell;

/// Assembles a kernel `k` into `FILE.co`. `directives` go into its descriptor, and `keys` into its metadata.
#[track_caller]
fn assemble(shell: &Shell, file: &str, gpu: &str, code: &str, directives: &str, keys: &str) {
    let source = format!(
        ".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{code}\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n{directives}\n.end_amdhsa_kernel\n\
         .amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.target: amdgcn-amd-amdhsa--{gpu}\namdhsa.kernels:\n\
         - {{.name: k, .symbol: k.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 8, .wavefront_size: 64,\n   \
         .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .max_flat_workgroup_size: 256, {keys}}}\n\
         .end_amdgpu_metadata\n"
    );
    shell.write(&format!("{file}.s"), source);
    shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu={gpu} {file}.s -o {file}.co"));
}

/// A kernel for gfx942 with 64 VGPRs, of which AGPRs take the upper half, and 16 SGPRs. It has its arguments in s[0:1].
#[track_caller]
fn kernel(shell: &Shell, file: &str, code: &str) {
    let directives = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 8\n\
                      .amdhsa_accum_offset 32";
    assemble(shell, file, "gfx942", code, directives, ".sgpr_count: 14, .vgpr_count: 64, .agpr_count: 32");
}

/// Kernels that call, read tables and pointers, and spill. `options` are for clang.
#[track_caller]
fn compile(shell: &Shell, gpu: &str, options: &str, file: &str) {
    const SOURCE: &str = r#"__attribute__((visibility("default"))) global int exported = 5;
constant int primes[4] = {2, 3, 5, 7};
global int counter;
constant int *global pointers[2] = {&primes[1], &primes[3]};
static __attribute__((noinline)) int leaf(int x) {
  __asm volatile("v_mov_b32 v77, 0" ::: "v77");
  return primes[x & 3];
}
static __attribute__((noinline)) int middle(int x) { return leaf(x) + leaf(x + counter++); }
kernel void calls(global int *out) { for (int i = 0; i < out[1]; i++) out[i] = middle(out[i]); }
kernel void reads(global int *out) { *out = exported + *pointers[*out & 1]; }
"#;
    shell.write("calls.cl", SOURCE);
    shell.ok(&format!(
        "clang-22 --target=amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib -cl-std=CL2.0 -O2 {options} calls.cl -o {file}"
    ));
}
