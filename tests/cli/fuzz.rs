//! `fuzz`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::Shell;

mod compare;

/// Reads an ELF header. With `-DFAULTS` it trusts five of its fields.
const PARSER: &str = r#"
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static unsigned char file[1 << 16];
static unsigned half(int at) { return file[at] | file[at + 1] << 8; }
#ifdef FAULTS
static void overflow(void) { volatile char copy[64]; for (unsigned i = 0; i < 160; i++) copy[i] = file[i] | 1; }
static void null(void) { volatile int *volatile nowhere = 0; *nowhere = 1; }
static void hang(void) { for (;;) sleep(1); }
static void memory(void) { for (;;) { memset(malloc(1 << 20), 1, 1 << 20); usleep(500); } }
static void fail(void) { assert(half(60) < 60); }
#else
#define overflow() return 1
#define null() return 1
#define hang() return 1
#define memory() return 1
#define fail() return 1
#endif
int main(int count, char **words) {
    FILE *input = count > 1 ? fopen(words[1], "rb") : stdin;
    size_t size = fread(file, 1, sizeof file, input);
    if (size < 64 || memcmp(file, "\177ELF", 4)) return fprintf(stderr, "%zu bytes are no ELF file\n", size), 1;
    if (half(52) != 64) overflow();
    if (half(60) >= 60) fail();
    if (half(62) >= 60) null();
    if (half(58) < 64) hang();
    if (half(56) > 16) memory();
    return 0;
}
"#;
const SEARCH: &str = "--count 900 --kind lengths,counts,offsets --wrap bare --timeout 4 --memory 48M";

fn with_parser(flags: &str) -> Shell {
    let shell = Shell::new();
    shell.write("parser.c", PARSER);
    shell.ok(&format!("cc {flags} parser.c -o parser"));
    shell
}

fn findings(shell: &Shell, folder: &str) -> Vec<Value> {
    serde_json::from_slice(&shell.read(&format!("{folder}/findings.json"))).unwrap()
}

fn text<'a>(finding: &'a Value, field: &str) -> &'a str {
    finding[field].as_str().unwrap()
}

/// There must be one finding for each outcome and part of a cause, and no other.
#[track_caller]
fn expect_one_each(found: &[Value], planted: &[(&str, &str)]) {
    for (outcome, cause) in planted {
        let is_it = |it: &&Value| it["outcome"] == *outcome && text(it, "cause").contains(cause);
        assert_eq!(found.iter().filter(is_it).count(), 1, "{outcome} {cause}: {found:#?}");
    }
    assert_eq!(found.len(), planted.len(), "{found:#?}");
}

#[test]
fn five_planted_faults_are_five_findings_with_any_number_of_threads() {
    let shell = with_parser("-DFAULTS -fstack-protector-all");
    let line = |jobs| {
        format!("ulimit -c \"$(ulimit -Hc)\"; hsaco fuzz -o found {SEARCH} -j {jobs} --format json -- ./parser {{}}")
    };
    let before = shell.ok("ls");
    let (printed, _) = shell.exits(1, &line(7));
    let found = findings(&shell, "found");
    let signals = [("signal", "stack smashing"), ("signal", "SIGSEGV"), ("signal", "half(60) < 60")];
    expect_one_each(&found, &[&signals[..], &[("timeout", ""), ("memory", "")]].concat());
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), json!(found));
    assert_eq!(shell.ok("ls | grep -vx found"), before, "no core file and no temporary folder");

    for finding in found.iter().filter(|it| it["outcome"] == "signal") {
        let file = format!("found/{}", text(finding, "file"));
        assert!(shell.read(&file).len() < 500, "{finding}");
        assert!(!shell.sh(&format!("ulimit -c 0; {}", text(finding, "command"))).status.success());
        let told = String::from_utf8(shell.read(&format!("{file}.txt"))).unwrap();
        assert!(["command", "description", "cause"].iter().all(|field| told.contains(text(finding, field))), "{told}");
    }
    let again =
        format!("hsaco fuzz -o again --kind lengths,counts,offsets --wrap bare --count 1 --seed {}", found[0]["seed"]);
    shell.exits(1, &format!("{again} -- ./parser {{}}"));
    assert_eq!(findings(&shell, "again")[0]["description"], found[0]["description"]);

    shell.ok("mv found first");
    shell.exits(1, &line(2));
    shell.ok("diff -r first found");
}

#[test]
#[ignore = "needs the compiler's address sanitizer"]
fn a_sanitizer_names_the_functions() {
    let shell = with_parser("-DFAULTS -g -fsanitize=address");
    shell.exits(1, &format!("hsaco fuzz -o found {} -- ./parser", SEARCH.replace("48M", "96M")));
    let reports = [("sanitizer", "stack-buffer-overflow in overflow ← main"), ("sanitizer", "SEGV in null ← main")];
    let others = [("signal", "half(60) < 60"), ("timeout", ""), ("memory", "")];
    expect_one_each(&findings(&shell, "found"), &[&reports[..], &others].concat());
}

#[test]
fn a_sound_parser_gives_none() {
    let shell = with_parser("");
    // The parser does not know SHN_XINDEX.
    let options = format!("{SEARCH} --without extended-numbering");
    let (stdout, stderr) = shell.exits(0, &format!("hsaco fuzz v5-gfx90a.hsaco pal.o -o found {options} -- ./parser"));
    assert!(stdout.is_empty() && stderr.starts_with("runs: 902 ") && stderr.lines().count() == 1, "{stdout}{stderr}");
    assert_eq!((shell.ok("ls found"), findings(&shell, "found")), ("findings.json\n".into(), vec![]));
}

#[test]
fn the_command_must_accept_a_sound_file() {
    let shell = Shell::new();
    shell.fails("hsaco fuzz -o found -- ./absent {}", &["cannot start ./absent"]);
    shell.fails(
        "hsaco fuzz -o found -- sh -c 'echo no such option >&2; exit 3'",
        &["sound file", "3", "no such option"],
    );
    shell.fails("hsaco fuzz -o found -- sh -c 'kill -s SEGV $$'", &["sound file", "SIGSEGV"]);
    shell.fails("hsaco fuzz -o found --timeout 0.1 -- sleep 100", &["sound file", "timeout"]);
    shell.fails("hsaco fuzz -o found -k add -- true", &["none is given"]);
    shell.fails("hsaco fuzz -o - -- true", &["standard output"]);
    assert!(!shell.path("found").exists());
    shell.fails("hsaco fuzz containers -o containers -- true", &["is an input"]);
    assert!(shell.exits(0, "hsaco fuzz -o found --count 150 -- true").1.contains("does it read the file"));
}

#[test]
fn a_parser_of_another_format_gets_only_the_given_files() {
    let shell = Shell::new();
    shell.write("parser", "grep -q amdpal $1 || exit 1; cmp -s $1 pal.o || echo damaged");
    let (_, stderr) = shell.exits(1, "hsaco fuzz pal.o -o found --count 10 --match damaged -- sh parser {}");
    assert!(stderr.contains("accepts no sample") && !shell.path("found/refused").exists(), "{stderr}");
    let found = findings(&shell, "found");
    expect_one_each(&found, &[("match", "damaged")]);
    assert!(found[0]["source"] == "pal.o" && text(&found[0], "file").ends_with(".o"));
}

#[test]
fn a_crash_on_every_sample_is_a_finding() {
    let shell = Shell::new();
    shell.write("parser", "grep -q amdpal $1 || kill -s SEGV $$");
    shell.exits(1, "hsaco fuzz pal.o -o found --count 0 -- sh parser {}");
    expect_one_each(&findings(&shell, "found"), &[("signal", "SIGSEGV")]);
}

#[test]
fn a_selection_makes_each_object_an_input() {
    let shell = Shell::new();
    shell.write("parser", "grep -q third $1 && kill -s ILL $$; exit 0");
    shell.exits(1, "hsaco fuzz containers/mixed.so -t gfx906 -k third -o found --count 0 -- sh parser {}");
    let found = findings(&shell, "found");
    assert!(found[0]["seed"].is_null() && text(&found[0], "source").starts_with("containers/mixed.so, object "));
}

#[test]
fn refusals_of_valid_samples_and_faults_that_do_not_repeat_stand_apart() {
    let shell = Shell::new();
    shell.write("parser", "grep -q amdhsa.kernels $1 || { echo \"$1: no note at $$\" >&2; exit 1; }");
    let (_, stderr) = shell.exits(0, "hsaco fuzz -o found --count 200 -- sh parser {}");
    let refused = findings(&shell, "found/refused");
    expect_one_each(&refused, &[("refusal", "no note at")]);
    assert!(stderr.contains("sound files that were refused") && findings(&shell, "found").is_empty(), "{stderr}");
    let file = format!("found/{}", text(&refused[0], "file"));
    assert_eq!(shell.column(&format!("hsaco ls {file}"), "version"), json!([2]));
    shell.fails(&format!("hsaco fuzz {file} -o found -- sh parser {{}}"), &["is an input"]);

    shell.write("parser", "echo >> runs; [ $(wc -l < runs) != 5 ] || kill -s BUS $$");
    shell.exits(0, "hsaco fuzz -o found --count 9 -j 1 -- sh parser {}");
    expect_one_each(&findings(&shell, "found/unconfirmed"), &[("signal", "SIGBUS")]);
    assert_eq!(findings(&shell, "found/refused"), [""; 0].map(Value::from));
}

/// Fuzzes a script that does something for each file of an odd size, which no sample has.
fn on_odd_sizes(shell: &Shell, fault: &str) -> Vec<Value> {
    shell.write("parser", format!("size=$(wc -c < $1); [ $((size % 2)) = 0 ] && exit; {fault}"));
    shell.exits(1, "hsaco fuzz -o found --count 60 --kind truncation -- sh parser {}");
    findings(shell, "found")
}

#[test]
fn reports_are_grouped_by_their_place() {
    let shell = Shell::new();
    let llvm = r"Stack dump:\n0  libLLVM.so 0x7f${size}123 llvm::sys::PrintStackTrace(int) + 61\n1  libLLVM.so 0x7f${size}456
2  libc.so.6  0x7f${size}050\n3  libLLVM.so 0x7f${size}abc llvm::Note::read(int) + 9\n4  tool 0x55${size}def\n";
    let asan = |frames| format!(r"==1==ERROR: AddressSanitizer: SEGV on unknown address 0x$size\n{frames}\n");
    let smashed =
        asan(r"#0 0x55d0 in read_note a.c:12\n#1 0x41${size}00 (<unknown module>)\n#2 0x55e0 in f$size a.c:1");
    let wild_jump = asan(r"#0 0x41${size}00 (<unknown module>)\n#1 0x55d0 in dispatch a.c:30");
    for (report, status, outcome, cause) in [
        (r"thread 'main' ($$) panicked at src/a.rs:3:9:\nindex $size\n", 101, "panic", "src/a.rs:3:9: index"),
        (r"Traceback (most recent call last):\n  File a.py, line 3\n    x\nKeyError: $size\n", 1, "panic", "KeyError"),
        (r"panic: index [$size]\n\ngoroutine 1:\n", 2, "panic", "index"),
        (r"a.c:3:9: runtime error: shift by $size\n", 0, "sanitizer", "a.c:3:9"),
        (r"memory allocation of $size bytes failed\n", 134, "memory", "too much memory"),
        (r"bad size 0x$size in 'x$size'\nwarning: $size\n", 134, "signal", "SIGABRT: bad size"),
        (llvm, 139, "signal", "SIGSEGV in llvm::Note::read ← tool+…def"),
        (&llvm.replace("tool 0x55${size}def", "(error) 0x7ffe$size"), 139, "signal", "SIGSEGV in llvm::Note::read"),
        (&smashed, 1, "sanitizer", "SEGV in read_note"),
        (&wild_jump, 1, "sanitizer", "SEGV in <unknown module> ← dispatch"),
    ] {
        let found = on_odd_sizes(&shell, &format!("printf \"{report}\" >&2; exit {status}"));
        expect_one_each(&found, &[(outcome, cause)]);
        assert!(found[0]["count"].as_u64() > Some(1), "{found:?}");
    }
}

#[test]
fn one_bug_is_one_finding_wherever_the_c_library_notices_it() {
    let shell = Shell::new();
    let own = r"#8 0x55d0 in read_name a.c:12\n#9 0x55e0 in main a.c:40\n";
    let inner = [
        r"#0 0x7f10 in __strlen_avx2 string/../sysdeps/x86_64/multiarch/strlen-avx2.S:76\n#1 0x5510 in strlen (/a+0x10)",
        r"#0 0x5520 in printf_common(void*, char const*) interceptors.cpp.o\n#1 0x5530 in printf (/a+0x30)",
    ];
    let reports =
        inner.map(|frames| format!(r"==1==ERROR: AddressSanitizer: SEGV on unknown address\n{frames}\n{own}"));
    let messages = ["free(): invalid pointer", "malloc(): corrupted top size"].map(String::from);
    for ([first, second], outcome, cause) in
        [(reports, "sanitizer", "in read_name ← main"), (messages, "signal", "(): ")]
    {
        let either = format!("if [ $((size % 4)) = 1 ]; then printf '{first}'; else printf '{second}'; fi");
        let found = on_odd_sizes(&shell, &format!("{either} | tee -a seen >&2; exit 134"));
        expect_one_each(&found, &[(outcome, cause)]);
    }
    assert!(["__strlen", "printf_common", "free()", "malloc()"].iter().all(|it| shell.ok("cat seen").contains(it)));
}

#[test]
fn undefined_behaviour_does_not_hide_a_later_crash() {
    let shell = Shell::new();
    let report = "echo a.c:3:9: runtime error: shift >&2";
    let crash = format!("cmp -s $1 pal.o && {report} && kill -s SEGV $$");
    shell.write("parser", format!("{crash}; cmp -s $1 v5-gfx90a.hsaco && {report}; exit 0"));
    shell.exits(1, "hsaco fuzz pal.o v5-gfx90a.hsaco -o found --count 0 -- sh parser {}");
    let causes: BTreeSet<_> = findings(&shell, "found").iter().map(|it| text(it, "cause").to_owned()).collect();
    assert_eq!(causes, ["", ", then SIGSEGV"].map(|end| format!("a.c:3:9: runtime error: shift{end}")).into());
}

#[test]
fn a_slow_finding_is_reduced_only_so_far() {
    let shell = Shell::new();
    shell.write("parser", "grep -q amdpal $1 || exit 1; echo >> runs; [ $(wc -l < runs) = 1 ] || sleep 100");
    shell.exits(1, "hsaco fuzz pal.o -o found --count 0 --timeout 0.7 -- sh parser {}");
    expect_one_each(&findings(&shell, "found"), &[("timeout", "")]);
    // The trial, the search, its confirmation, four smaller files, and the result.
    assert_eq!(shell.ok("wc -l < runs").trim(), "8");
    assert!(shell.ok("cat found/*.txt").contains("its runs are slow"));
}

#[test]
fn endless_output_is_ended() {
    let shell = Shell::new();
    shell.write("parser", "cmp -s $1 pal.o && exec yes; exit 0");
    shell.exits(1, "hsaco fuzz pal.o -o found --count 0 -- sh parser {}");
    let found = findings(&shell, "found");
    expect_one_each(&found, &[("output", "too much output")]);
    assert!(shell.read(&format!("found/{}.txt", text(&found[0], "file"))).len() < 300_000);
}

fn expect_all_ended(shell: &Shell) {
    let pids = String::from_utf8(shell.read("pids")).unwrap();
    // Nobody may have reaped them yet.
    let is_alive =
        |pid: &&str| std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| it.contains("(sleep) S"));
    assert_eq!(pids.lines().filter(is_alive).collect::<BTreeSet<_>>(), BTreeSet::new());
}

#[test]
fn what_a_run_has_started_ends_with_it() {
    let shell = Shell::new();
    shell.ok("hsaco fuzz -o found --count 5 -- sh -c 'sleep 1000 & echo $! >> pids'");
    expect_all_ended(&shell);
}

#[test]
fn a_killed_search_leaves_its_findings_beside_the_reduced_ones() {
    let shell = Shell::new();
    let crash = "grep -q amdpal $1 && kill -s SEGV $$";
    shell.write("parser", format!("{crash}; exit 0"));
    shell.exits(1, "hsaco fuzz pal.o -o found --count 0 -- sh parser {}");
    assert!(!shell.ok("ls found").contains("unreduced"));
    let reduced = format!("found/{}", text(&findings(&shell, "found")[0], "file"));
    let small = shell.read(&reduced);

    shell.write("parser", format!("{crash}; grep -q unreduced found/findings.json && kill -s KILL $PPID; exit 0"));
    shell.ok("TMPDIR=. hsaco fuzz pal.o -o found --time 5m -j 1 -- sh parser {}; [ $? = 137 ]");
    let found = findings(&shell, "found");
    expect_one_each(&found, &[("signal", "SIGSEGV")]);
    assert!(shell.read(&format!("found/{}", text(&found[0], "file"))).len() > small.len());
    assert_eq!(shell.read(&reduced), small);
}

#[test]
fn an_interruption_keeps_what_was_found() {
    let shell = Shell::new();
    // The parser crashes on the given file. Later it starts a child, and interrupts us.
    let interrupt = "sleep 1000 & echo $! >> pids; kill -s TERM $(cat fuzzer); wait";
    let fuzz = |inputs: &str| {
        let options = "-o found --time 1h --timeout 1000 -j 1";
        format!("sh -c 'echo $$ > fuzzer; exec hsaco fuzz {inputs} {options} -- sh parser {{}}'")
    };
    shell.write(
        "parser",
        format!("cmp -s $1 pal.o && kill -s SEGV $$; echo >> runs; [ $(wc -l < runs) -lt 5 ] && exit; {interrupt}"),
    );
    let (_, stderr) = shell.exits(1, &fuzz("pal.o"));
    expect_one_each(&findings(&shell, "found"), &[("signal", "SIGSEGV")]);
    assert!(stderr.contains("interrupted"), "{stderr}");
    expect_all_ended(&shell);

    shell.ok(&format!("rm runs; {}; [ $? = 143 ]", fuzz("")));
    expect_all_ended(&shell);
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_readelf_crashes_on_a_small_file() {
    let shell = Shell::new();
    shell.exits(1, "hsaco fuzz -o found --count 1500 --seed 7 -- llvm-readelf-22 --notes {}");
    let found = findings(&shell, "found");
    let crashes: Vec<_> = found.iter().filter(|it| it["outcome"] == "signal").collect();
    // It takes more than 16,000 nested maps to overflow LLVM's stack, and so long that it may be a timeout instead.
    let is_shallow = |finding: &Value| !text(finding, "cause").contains("recursion");
    assert!(found.len() <= 20 && crashes.iter().filter(|it| is_shallow(it)).count() >= 3, "{found:#?}");
    for finding in crashes {
        let size = shell.read(&format!("found/{}", text(finding, "file"))).len();
        assert!(size < 4096 || !is_shallow(finding), "{finding}");
        shell.ok(&format!("ulimit -c 0; LLVM_DISABLE_SYMBOLIZATION=1 {}; [ $? -gt 128 ]", text(finding, "command")));
    }
}

#[test]
fn a_users_file_is_refused_before_the_first_run() {
    let shell = Shell::new();
    for name in ["findings.json", "refused/findings.json", "signal-0123abcd.o", "unconfirmed/timeout-0123abcd.co.txt"] {
        shell.ok(&format!("rm -rf found; mkdir -p found/refused found/unconfirmed; echo '[1]' > found/{name}"));
        shell.fails("hsaco fuzz -o found --count 1 -- touch ran", &[name, "would be replaced"]);
        assert!(shell.read(&format!("found/{name}")) == b"[1]\n" && !shell.path("ran").exists());
    }
    shell.ok("mkdir other; touch other/signal-notes.o other/signal-0123abcd.md; hsaco fuzz -o other --count 1 -- true");
}
