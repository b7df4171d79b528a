//! Finding LLVM, and doing without it. Shell scripts stand in for it, so these tests need none.

use crate::harness::Shell;

/// Makes `FOLDER/NAME` an objdump that knows these processors, and runs `body` when it is to decode.
fn pretend(shell: &Shell, path: &str, version: u32, processors: &str, body: &str) {
    shell.ok(&format!("mkdir -p $(dirname {path})"));
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in\n--version) echo 'LLVM version {version}.0.1';;\n\
         *mcpu=help*) for it in {processors}; do echo \"  $it - Select the $it processor.\" >&2; done;;\n*) {body};;\nesac\n"
    );
    shell.write("script", script);
    shell.ok(&format!("install script {path}"));
}

#[test]
fn without_llvm_only_what_reads_instructions_fails_and_says_how_to_get_it() {
    let shell = Shell::new();
    let without = |line: &str| format!("mkdir -p empty; HSACO_LLVM=empty hsaco {line}");
    let lines = ["kernels", "show", "check", "report -o page.html", "retarget -n --to gfx1031"]
        .map(|it| format!("{it} v5-gfx1030.hsaco"));
    for line in lines.iter().map(String::as_str).chain(["set v5-gfx1030.hsaco -n .vgpr_count=99"]) {
        shell.ok(&without(line));
        shell.fails(&without(&format!("{line} --code")), &["needs LLVM", "empty", "apt install llvm", "HSACO_LLVM"]);
    }
    let implied = ["kernels --sort used_vgprs", "kernels --columns lds_count", "check --deny 'scratch_count>0'"];
    let diff = "diff --fail-on-increase instruction_count v5-gfx1030.hsaco";
    for line in implied.into_iter().chain([diff, "disasm", "disasm --format asm"]) {
        shell.fails(&without(&format!("{line} v5-gfx1030.hsaco")), &["needs LLVM", "apt install llvm"]);
    }
}

#[test]
fn a_crash_a_hang_and_nonsense_are_errors_that_name_the_program() {
    let shell = Shell::new();
    let cases = [
        ("echo 'LLVM ERROR: oops' >&2; kill -ABRT $$", "SIGABRT"),
        ("echo 'no can do' >&2; exit 1", "no can do"),
        ("exec sleep 600", "HSACO_LLVM_TIMEOUT"),
        ("exec yes", "prints without end"),
        ("true", "something else than the instructions"),
        (
            r"printf 'Disassembly of section .text:\n\ts_endpgm // 0: BF810000\n'",
            "something else than the instructions",
        ),
    ];
    for (body, phrase) in cases {
        pretend(&shell, "llvm/llvm-objdump", 22, "gfx90a", body);
        let timeout = if body.contains("sleep") { 3 } else { 600 };
        let line =
            format!("ulimit -c 0; HSACO_LLVM=llvm HSACO_LLVM_TIMEOUT={timeout} hsaco check --code v5-gfx90a.hsaco");
        shell.fails(&line, &["llvm/llvm-objdump", phrase]);
    }
    shell.fails("HSACO_LLVM=llvm HSACO_LLVM_TIMEOUT=soon hsaco disasm v5-gfx90a.hsaco", &["a number of seconds"]);
}

#[test]
fn the_newest_llvm_that_knows_the_processor_is_taken() {
    let shell = Shell::new();
    pretend(&shell, "rocm/llvm/bin/llvm-objdump", 98, "gfx90a gfx1030", "exit 1");
    pretend(&shell, "bin/llvm-objdump-99", 99, "gfx90a", "exit 1");
    pretend(&shell, "bin/llvm-objdump-9", 9, "gfx90a", "exit 1");
    let line = |file| format!("unset HSACO_LLVM; ROCM_PATH=$PWD/rocm PATH=$PWD/bin:$PATH hsaco disasm {file}");
    shell.fails(&line("v5-gfx90a.hsaco"), &["bin/llvm-objdump-99 has failed"]);
    shell.fails(&line("v5-gfx1030.hsaco"), &["rocm/llvm/bin/llvm-objdump has failed"]);
    shell.fails(
        "HSACO_LLVM=bin hsaco disasm v5-gfx1030.hsaco",
        &["no LLVM here knows gfx1030", "LLVM 99 at", "Install"],
    );
}
