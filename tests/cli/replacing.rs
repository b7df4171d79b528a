//! `replace` holds the new object to what the callers of the old one rely on.

use hsaco::{ErrorKind, Patch};
use hsaco_container::plain_bundle;
use hsaco_test_support::archives::{kpack, wheel};

use crate::containers::extracted;
use crate::harness::Shell;

const SOURCE: &str = r#"#define KERNEL extern "C" __attribute__((global)) void
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
__attribute__((device)) int table[4] = {1};
KERNEL fill(int *out, int count) { out[count] = table[count]; }
KERNEL idle() {}
"#;
const CLANG: &str = "clang-22 -x hip -nogpulib -nogpuinc -O2 -w --offload-arch=gfx1030";
/// The object by itself, and in everything that can hold it.
const HOLDERS: [&str; 5] = ["old.hsaco", "old.co", "old.so", "old.kpack", "old.whl"];

/// Builds [`SOURCE`] as a bare object, after `sed` has edited it.
#[track_caller]
fn build(shell: &Shell, name: &str, edit: &str, options: &str) {
    shell.ok(&format!("sed '{edit}' source > {name}.hip"));
    shell.ok(&format!("{CLANG} --cuda-device-only --no-gpu-bundle-output {options} {name}.hip -o {name}.hsaco"));
}

fn holders() -> Shell {
    let shell = Shell::new();
    shell.write("source", SOURCE);
    build(&shell, "old", "", "");
    shell.ok(&format!("{CLANG} -fPIC -c old.hip -o old.o && cc -shared old.o -o old.so"));
    let object = shell.read("old.hsaco");
    shell.write("old.co", plain_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx1030", &object)], 4096));
    shell.write("old.kpack", kpack(&[("lib/old.so#0", "gfx1030", &object)], true));
    shell.write("old.whl", wheel(&[("old.kpack", &shell.read("old.kpack"))]));
    shell
}

#[test]
#[ignore = "needs LLVM"]
fn what_would_break_a_caller_is_refused_and_named() {
    let shell = holders();
    let cases = [
        ("s/idle/busy/", "it lacks the kernel idle"),
        (
            r"s/int \*out, int count/int count, int *out/",
            r#"fill: .args[0] is not what callers pass: .size 8 → 4, .value_kind "global_buffer" → "by_value""#,
        ),
        ("s/int count/long count/", ".args[1] is not what callers pass: .size 4 → 8"),
        (r"s/int \*out/long out/; s/out\[/((int *)out)[/", r#"pass: .value_kind "global_buffer" → "by_value""#),
        ("s/int count/int count, int more/", "it takes 3 explicit arguments, and callers pass 2"),
        ("s/, int count//; s/count/1/g", "it takes 1 explicit argument, and callers pass 2"),
        ("s/table/other/g", "it does not export the variable table"),
        (r"s/^__attribute__((device))/static &/", "it does not export the variable table"),
        (r"s/table\[4\]/table[2]/", "the variable table has 8 bytes, and had 16"),
    ];
    for (edit, reason) in cases {
        build(&shell, "new", edit, "");
        for holder in HOLDERS {
            shell.fails(&format!("hsaco replace {holder} new.hsaco -o out"), &[reason, "--force"]);
        }
        let patch = Patch::replace(&hsaco::open(shell.path("new.hsaco")).unwrap()).unwrap();
        let library = hsaco::open(shell.path("old.so")).unwrap();
        assert_eq!(library.patch(&patch).unwrap_err().kind(), ErrorKind::Refused);
        shell.ok("hsaco replace old.so new.hsaco --force -o out");
        assert!(extracted(&shell, "out") == [shell.read("new.hsaco")]);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn new_code_may_differ_in_all_that_callers_do_not_see() {
    let shell = holders();
    let cases = [
        // It gets hidden arguments, more registers and LDS.
        (
            r"s/out\[count\] =/__attribute__((shared)) volatile int n; n = __builtin_amdgcn_workgroup_size_x(); out[n] =/",
            "",
        ),
        // It gets an `.actual_access`.
        (r"s/\*out/*__restrict__ out/", ""),
        ("s/count/n/g", "-O0 -mcode-object-version=4"),
        ("$a KERNEL more() {} __attribute__((device)) int extra;", ""),
    ];
    for (edit, options) in cases {
        build(&shell, "new", edit, options);
        for holder in HOLDERS {
            let (_, warnings) = shell.exits(0, &format!("hsaco replace {holder} new.hsaco -o out"));
            assert_eq!(warnings, "", "{edit}");
            assert!(extracted(&shell, "out") == [shell.read("new.hsaco")]);
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn an_unlinked_object_keeps_the_functions_that_others_link_to() {
    let shell = Shell::new();
    for name in ["f", "g"] {
        shell.write("a.c", format!("int {name}(int x) {{ return x; }}"));
        shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib -c a.c -o {name}.o"));
    }
    shell.fails("hsaco replace f.o g.o -o out", &["it does not export the function f"]);
}

#[test]
#[ignore = "needs LLVM"]
fn lost_debug_information_and_smaller_workgroups_get_a_warning() {
    let shell = holders();
    build(&shell, "debug", "", "-g");
    build(&shell, "small", "", "--gpu-max-threads-per-block=64");
    let warnings = |old, new| shell.exits(0, &format!("hsaco replace {old}.hsaco {new}.hsaco -o out")).1;
    assert!(warnings("debug", "old").contains("its debug information is lost, since old.hsaco has none"));
    assert!(warnings("old", "small").contains("fill took workgroups of up to 1024 work-items, and now takes only 64"));
    assert_eq!(warnings("old", "debug") + &warnings("small", "old"), "");
}

#[test]
fn without_a_list_of_arguments_the_size_of_their_block_counts() {
    let shell = Shell::new();
    shell.ok("hsaco set v5-gfx1030.hsaco --unset .args --force -o old");
    shell.ok("hsaco set old .kernarg_segment_size=512 --force -o new");
    shell.fails("hsaco replace old new -o out", &["it takes 512 bytes of arguments"]);
    shell.ok("hsaco set old -k names .kind=init --force -o new");
    shell.fails("hsaco replace old new -o out", &[r#"names: .kind none → "init""#]);
}

#[test]
fn data_after_a_bare_object_stays() {
    const GROW: &str = "--create .padding=$(seq -s x 300)";
    let shell = Shell::new();
    shell.ok(&format!("cp v5-gfx1030.hsaco old && echo data >> old && hsaco set v5-gfx1030.hsaco {GROW} -o new"));
    shell.ok("hsaco replace old new -o out && echo data | cat new - | cmp - out");
    // An edited copy has the data already.
    shell.ok(&format!("hsaco set old {GROW} -o copy && hsaco replace old copy -o out && cmp copy out"));
}
