//! The files of an install that give no objects.

use serde_json::json;

use crate::harness::Shell;

fn install() -> Shell {
    let shell = Shell::new();
    shell.ok("mkdir in && cp v5-gfx90a.hsaco in/Gemm_gfx90a.co && echo text > in/README && touch in/__init__.py");
    shell
}

#[test]
fn check_counts_every_file() {
    let shell = install();
    shell.write("in/more.bz2", "BZh91AY&SY");
    let line = "Files: 1 with GPU code, 2 without, 1 not searched.\n";
    for options in ["", "--format json", "--format csv", "--format github", "--summary"] {
        let (_, remarks) = shell.exits(0, &format!("hsaco check in {options}"));
        assert!(remarks.ends_with(line), "{options}: {remarks}");
    }
    assert!(shell.ok("hsaco check in --format markdown").contains(line.trim()));
    assert_eq!(shell.column("hsaco check in", "file"), json!(["in/more.bz2"]));
    assert_eq!(shell.column("hsaco check in", "rule"), json!(["not-searched"]));
    let counts = hsaco::open(shell.path("in")).unwrap().file_counts().unwrap();
    assert_eq!([counts.with_code, counts.without_code, counts.not_searched], [1, 2, 1]);
}

#[test]
fn a_file_that_is_named_as_code_and_cannot_be_unpacked_passes_no_gate() {
    for (name, bytes) in [("b.hsaco.bz2", &b"BZh91AY&SY"[..]), ("c.co.Z", b"\x1f\x9d")] {
        let shell = Shell::new();
        shell.ok("mkdir in && cp v5-gfx1030.hsaco in/k-gfx1030.hsaco");
        shell.write(&format!("in/{name}"), bytes);
        assert_eq!(shell.column("hsaco check in", "rule"), json!(["unread-code"]));
        shell.fails("hsaco check in --gpu gfx1030", &["not judged", name]);
        shell.fails("hsaco check in --deny 'vgpr_count>100'", &["not judged", name]);
        shell.ok("hsaco check in --gpu gfx1030 --allow unread-code");
        shell.fails("hsaco retarget in --to gfx1031 --add --dry-run", &[name, "cannot be given to gfx1031"]);
        shell.fails("hsaco diff in in --fail-on-added", &["not judged", name]);
        shell.ok("hsaco diff in in --fail-on-added --allow not-judged");
        shell.ok(&format!("mv in/{name} in/k-gfx90a-{name} && hsaco check in --gpu gfx1030"));
    }
}

#[test]
fn a_blank_code_object_is_an_error() {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 4096\n", 0);
    for (contents, reason) in [(Vec::new(), "is empty"), (vec![0; 4096], "only zeros"), (pointer.into(), "Git LFS")] {
        let shell = install();
        shell.write("in/data_gfx90a.txt", &contents);
        shell.ok("hsaco check in --gpu gfx90a");
        shell.write("in/Helpers-gfx90a.hsaco", &contents);
        for options in ["", "--gpu gfx90a", "--gpu gfx90a --summary"] {
            let (findings, _) = shell.exits(1, &format!("hsaco check in {options}"));
            assert!(["blank-file", "Helpers-gfx90a", reason].iter().all(|it| findings.contains(it)), "{findings}");
        }
    }
}

#[test]
fn no_gate_passes_code_that_was_not_read() {
    let shell = install();
    let database = b"SQLite format 3\0 CREATE TABLE kern_db";
    shell.write("in/gfx1030.kdb", database);
    assert_eq!(shell.column("hsaco check in --gpu gfx90a --allow gpu-mode", "rule"), json!(["unread-code"]));
    shell.write("in/gfx90a68.kdb", database);
    shell.ok("hsaco check in && hsaco check in --gpu gfx90a --allow unread-code");
    shell.fails("hsaco check in --gpu gfx90a", &["gfx90a68.kdb"]);
    shell.fails("hsaco check in --deny 'vgpr_count>200'", &[".kdb"]);
    assert_eq!(shell.column("hsaco check in --summary", "verdict"), json!(["sound", "unjudged", "unjudged"]));
}

#[test]
#[ignore = "needs LLVM"]
fn the_missing_instances_of_a_template_are_one_finding() {
    let shell = Shell::new();
    let source = "#include \"hip.h\"\n\
        template <int N> __attribute__((global)) void fill(int *out) { *out = N; }\n\
        template <int N> __attribute__((global)) void clear(int *out) { *out = N; }\n\
        __attribute__((global)) void plain() {}\n\
        #ifndef __gfx906__\n\
        template __attribute__((global)) void fill<1>(int *);\n\
        template __attribute__((global)) void fill<2>(int *);\n\
        template __attribute__((global)) void fill<3>(int *);\n\
        template __attribute__((global)) void clear<1>(int *);\n\
        #endif\n";
    let source = shell.write("templates.hip", source);
    hsaco_test_support::runtime::build_from(source.to_str().unwrap(), "gfx906,gfx1030", "-I.", &shell.path("a.so"));
    let messages = shell.column("hsaco check a.so --gpu gfx906", "message");
    let ends: Vec<_> =
        messages.as_array().unwrap().iter().map(|it| it.as_str().unwrap().split_once("gfx906").unwrap().1).collect();
    assert_eq!(ends, ["", ". The same holds for 2 more instances of fill"]);
}

#[test]
#[ignore = "needs LLVM"]
fn a_registered_variable_that_no_target_has() {
    let shell = Shell::new();
    let source = "#include \"hip.h\"\n\
        __attribute__((device)) int kept;\n\
        #ifndef __HIP_DEVICE_COMPILE__\n\
        __attribute__((device)) int lost;\n\
        #endif\n\
        KERNEL read(int *out) { *out = kept; }\n";
    let source = shell.write("variables.hip", source);
    for (targets, options) in [("gfx906", "-O0"), ("gfx906,gfx1030", "-O2"), ("gfx906", "-Os -fno-plt")] {
        let options = format!("-I. {options}");
        hsaco_test_support::runtime::build_from(source.to_str().unwrap(), targets, &options, &shell.path("a.so"));
        let messages = shell.column("hsaco check a.so --gpu gfx906", "message");
        assert_eq!(messages, json!(["the host registers the variable lost, but no code object has it"]), "{options}");
    }
}

#[test]
fn a_thin_archive_is_not_said_to_hold_no_code() {
    let shell = install();
    shell.ok("ar crT in/thin.a v5-gfx90a.o");
    assert_eq!(shell.column("hsaco check in", "rule"), json!(["not-searched"]));
}

#[test]
fn a_host_is_judged_inside_a_wheel_and_a_compressed_file_too() {
    let shell = Shell::new();
    shell.write("bad.so", crate::fixing::replaced(&shell.read("containers/mixed.so"), b"FPIH", b"\0PIH"));
    shell.ok("cp containers/mixed.so good.so && python3 -m zipfile -c bad.whl good.so bad.so && gzip -k bad.so");
    for file in ["bad.so", "bad.whl", "bad.so.gz"] {
        let (findings, _) = shell.exits(1, &format!("hsaco check {file} --gpu gfx1030 --format csv"));
        assert_eq!(findings.matches("host-wrapper").count(), 1, "{findings}");
    }
}
