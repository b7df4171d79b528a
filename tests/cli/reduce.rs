//! `reduce`.

use serde_json::json;

use crate::harness::Shell;

#[test]
fn a_library_shrinks_to_the_kernel_that_matters() {
    let shell = Shell::new();
    shell.ok("hsaco reduce containers/mixed.so -o small -- sh -c '! hsaco kernels {} -k third -t gfx906'");
    assert_eq!(shell.column("hsaco kernels small", "name"), json!(["third"]));
    assert_eq!(shell.column("hsaco ls small", "target"), json!(["gfx906"]));
    assert!(shell.read("small").len() < 2000);
}

#[test]
fn another_failure_does_not_count() {
    let shell = Shell::new();
    shell.write("by-status", "hsaco kernels $1 -k gather && kill -s TERM $$; exit 1");
    shell.write("by-text", "hsaco kernels $1 -k gather && echo found it >&2; exit 1");
    for line in ["-- sh by-status {}", "--match 'found it' -- sh by-text {}"] {
        shell.ok(&format!("hsaco reduce v5-gfx90a.o -o small {line}"));
        assert_eq!(shell.column("hsaco kernels small", "name"), json!(["gather"]));
    }
}

#[test]
fn a_command_that_does_not_fail_is_refused() {
    let shell = Shell::new();
    shell.fails("hsaco reduce pal.o -o small -- true {}", &["does not fail"]);
    shell.fails("hsaco reduce pal.o -o small --match x -- false {}", &["does not print"]);
    shell.fails("hsaco reduce pal.o -o small -- false", &["{}"]);
    shell.fails("hsaco reduce pal.o -o small -- ./absent {}", &["cannot start ./absent"]);
    assert!(!shell.path("small").exists());
}

#[test]
fn a_hang_is_a_failure() {
    let (_, stderr) = Shell::new().exits(0, "hsaco reduce pal.o -o small --timeout 0.01 -- tail -f {}");
    assert!(stderr.contains("ends with a timeout"), "{stderr}");
}

#[test]
fn it_says_why_it_stops() {
    let shell = Shell::new();
    let (_, stderr) = shell.exits(0, "hsaco reduce v5-gfx90a.hsaco -o small -- sh -c '! grep -q image2d_t {}'");
    assert!(stderr.contains("nothing more can go") && stderr.contains("bytes of .note"), "{stderr}");
    let (_, stderr) = shell.exits(0, "hsaco reduce v5-gfx90a.hsaco -o small -- sh -c '! mkdir first' {}");
    assert!(stderr.contains("only now and then"), "{stderr}");
}

#[test]
fn a_report_of_a_sanitizer_does_not_turn_into_a_refusal() {
    let shell = Shell::new();
    shell.write("parser", "grep -q gather.kd $1 && echo 'a.c:1:2: runtime error: shift' >&2; exit 1");
    shell.ok("hsaco reduce v5-gfx90a.o -o small -- sh parser {} && grep -q gather.kd small");
}

#[test]
fn an_interruption_keeps_the_smallest_file_so_far() {
    let shell = Shell::new();
    shell.write("parser", "echo >> runs; [ $(wc -l < runs) -lt 3 ] && exit 1; kill -s TERM $PPID; sleep 1000");
    let (_, stderr) = shell.exits(0, "hsaco reduce v5-gfx90a.hsaco -o small -- sh parser {}; [ $? = 143 ]");
    assert!(
        stderr.contains("interrupted") && shell.read("small").len() < shell.read("v5-gfx90a.hsaco").len(),
        "{stderr}"
    );
}
