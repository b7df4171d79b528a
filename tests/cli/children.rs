//! Nothing that we start outlives us, whichever signal ends us.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::harness::Shell;

/// Starts a grandchild, and waits for it. As `llvm-objdump`, it first answers what that is asked.
const HANG: &str = r#"#!/bin/sh
case "$*" in
--version) echo 'LLVM version 22.0.1';;
*mcpu=help*) echo '  gfx90a - Select the gfx90a processor.';;
*) sleep 0.2; sleep 100 & echo $$ $! > started; mv started pids; wait;;
esac
"#;

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "{what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Nobody may have reaped it yet.
fn has_ended(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z"))
}

fn expect_nothing_left(arguments: &str) {
    let shell = Shell::new();
    shell.write("script", HANG);
    shell.ok("mkdir llvm tmp; install script llvm/llvm-objdump");
    for signal in ["INT", "TERM", "HUP", "QUIT", "KILL"] {
        // A test that runs in the background inherits some signals as ignored.
        let line = format!(r#"ulimit -c 0; exec env --default-signal "$0" {arguments}"#);
        let mut command = Command::new("sh");
        command.args(["-c", &line, env!("CARGO_BIN_EXE_hsaco")]).current_dir(shell.path("")).process_group(0);
        command.env("TMPDIR", shell.path("tmp")).env("HSACO_LLVM", "llvm").stderr(Stdio::null());
        let mut hsaco = command.spawn().unwrap();
        wait_until("the child starts", || shell.path("pids").exists());
        let pids = shell.ok("cat pids; rm pids");
        assert!(!pids.split_whitespace().any(has_ended));

        shell.ok(&format!("kill -s {signal} {}", hsaco.id()));
        assert_eq!(hsaco.wait().unwrap().code(), None, "SIG{signal} ends it");
        wait_until(&format!("the children end after SIG{signal}"), || pids.split_whitespace().all(has_ended));
        wait_until(&format!("TMPDIR is empty after SIG{signal}"), || shell.ok("ls -A tmp").is_empty());
    }
}

#[test]
fn llvm_ends_with_us() {
    expect_nothing_left("disasm v5-gfx90a.hsaco");
}

#[test]
fn a_fuzzed_program_ends_with_us() {
    expect_nothing_left("fuzz -o found --timeout 100 -- llvm/llvm-objdump {}");
}

#[test]
fn the_program_of_a_reduction_ends_with_us() {
    expect_nothing_left("reduce pal.o -o small -- llvm/llvm-objdump {}");
}
