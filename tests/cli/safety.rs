//! A write loses nothing: not another writer's work, not a file's rights, not an input, not disk space.

use serde_json::json;

use crate::harness::Shell;

const MORE_LDS: &str = ".group_segment_fixed_size=2048";
/// A value of `EF_AMDGPU_MACH` that no processor has.
const UNKNOWN_MACH: u8 = 0xf7;

/// `v5-gfx1030.hsaco` as a compiler of next year would write it for a gfx1999.
pub(crate) fn future_object(shell: &Shell) -> Vec<u8> {
    let mut object = shell.read("v5-gfx1030.hsaco");
    let name = object.windows(9).position(|window| window == b"--gfx1030").unwrap();
    object[name..][..9].copy_from_slice(b"--gfx1999");
    object[48] = UNKNOWN_MACH;
    object
}

#[test]
fn an_unknown_processor_is_bundled_under_its_name_or_not_at_all() {
    let shell = Shell::new();
    shell.write("future", future_object(&shell));
    shell.ok("hsaco bundle future v5-gfx90a.hsaco -o both; grep -q hipv4-amdgcn-amd-amdhsa--gfx1999 both");
    for selection in ["future -t gfx1999", "both -t gfx1999", "both -t unknown-0xf7"] {
        assert_eq!(shell.column(&format!("hsaco ls {selection}"), "object"), json!([0]), "{selection}");
    }
    shell.ok("hsaco set future --unset amdhsa.target --force -o nameless");
    shell.fails("hsaco bundle nameless -o out", &["unknown-0xf7", "amdhsa.target"]);
    // The metadata names a processor that has another number.
    let mut liar = shell.read("v5-gfx1030.hsaco");
    liar[48] = UNKNOWN_MACH;
    shell.write("liar", liar);
    shell.fails("hsaco bundle liar -o out", &["unknown-0xf7"]);
}

#[test]
fn edits_at_the_same_time_all_stay() {
    let shell = Shell::new();
    let edit = "hsaco set containers/mixed.so --create .writer_$n=1 --in-place >/dev/null || echo failed";
    assert_eq!(shell.ok(&format!("for n in 1 2 3 4 5 6; do ({edit}) & done; wait")), "");
    assert_eq!(shell.ok("hsaco metadata containers/mixed.so --object 0 | grep -c writer_"), "6\n");
}

#[test]
fn a_file_that_changes_meanwhile_is_not_overwritten() {
    for (meddle, destination) in
        [("cp other new; mv new it", "-i"), ("cat other > it", "-i"), ("cp other new; mv new it", "-o ./it")]
    {
        let shell = Shell::new();
        shell.write("editor", format!("#!/bin/sh\nsed -i 's/ data$/ values/' \"$1\"; {meddle}\n"));
        shell.ok("chmod +x editor; cp v5-gfx90a.hsaco it; cp v4-gfx906.hsaco other");
        shell.fails(
            &format!("EDITOR=./editor hsaco edit it {destination}"),
            &["has changed it since", "Your text is kept"],
        );
        assert_eq!(shell.read("it"), shell.read("other"));
    }
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    let shell = Shell::new();
    shell.ok("mkdir work; cp containers/mixed.so work/large.so; truncate -s 4G work/large.so");
    // `timeout` hands a signal on, and gives its command the default for SIGINT, which a background job lacks.
    let end = |command: &str, is_under_way: &str, signal: &str| {
        shell.ok(&format!(
            "timeout 60 sh -c 'echo $$ > pid; exec {command}' >/dev/null &
             until [ -s pid ] && {is_under_way}; do kill -0 $! || exit 1; sleep 0.01; done
             kill -{signal} $(cat pid); wait $!; kill -l $?; rm pid; ls -A work | grep -c '^[.]' || true"
        ))
    };
    let is_writing = "ls -l /proc/$(cat pid)/fd | grep -q 'work/[#.]'";
    for signal in ["INT", "TERM", "HUP", "KILL"] {
        let set = format!("hsaco set work/large.so {MORE_LDS} -i");
        assert_eq!(end(&set, is_writing, signal), format!("{signal}\n0\n"));
    }
    // Extracted objects wait under hidden names, here for a reader that never comes.
    shell.ok("mkfifo stuck");
    let extract = "hsaco extract $(yes containers/mixed.so | head -400) -j2 --format jsonl -o work 1<>stuck";
    for signal in ["INT", "TERM", "HUP"] {
        assert_eq!(end(extract, "ls -A work | grep -q '^[.]'", signal), format!("{signal}\n0\n"));
    }
}

#[test]
fn a_signal_that_is_ignored_stays_ignored() {
    let shell = Shell::new();
    shell.write("editor", "#!/bin/sh\nkill -HUP $(cat pid); sleep 0.2; sed -i 's/ data$/ values/' \"$1\"\n");
    shell.ok("chmod +x editor; EDITOR=./editor nohup sh -c 'echo $$ > pid; exec hsaco edit v5-gfx90a.hsaco -o out'");
    assert!(shell.path("out").exists());
}

#[test]
#[ignore = "needs root, acl and attr"]
fn rights_and_attributes_are_kept_and_never_grow() {
    let shell = Shell::new();
    let rights = |file: &str| {
        shell.ok(&format!("stat -c '%u:%g %a' {file}; getfacl -cnp {file}; getfattr -d {file} | tail -n +2"))
    };
    shell.ok("mkdir d; cp handwritten.hsaco d/a; cp d/a d/plain; chown 1001:1002 d/a; chmod 600 d/a");
    shell.ok("setfacl -m u:1003:rw d/a; setfattr -n user.origin -v build-7 d/a; setfacl -dm u:1004:rwx d");
    let before = ["d/a", "d/plain"].map(rights);
    assert!(before[0].contains("user:1003:rw-") && before[0].contains("group::---") && before[0].contains("build-7"));
    shell.ok(&format!("hsaco set d/a {MORE_LDS} -o copy; hsaco set d {MORE_LDS} -i"));
    assert_eq!(["d/a", "d/plain"].map(rights), before);
    assert_eq!(rights("copy"), before[0].replacen("1001:", "0:", 1));

    let mode = |file: &str| shell.ok(&format!("stat -c '%u:%g %a' {file}"));
    shell.ok("cp handwritten.hsaco program; chown 1001:1002 program; chmod 6755 program");
    shell.ok(&format!("hsaco set program {MORE_LDS} -o program-copy; hsaco set program {MORE_LDS} -i"));
    assert_eq!([mode("program"), mode("program-copy")], ["1001:1002 6755\n", "0:1002 755\n"]);

    // Without the right to give files away, root is like any user who edits another's file.
    shell.ok("cp handwritten.hsaco theirs; chown 1001:1002 theirs; chmod 6764 theirs");
    let (_, remarks) = shell.exits(0, &format!("setpriv --bounding-set -chown hsaco set theirs {MORE_LDS} -i"));
    assert_eq!(mode("theirs"), "0:0 744\n");
    assert!(remarks.contains("no longer has group 1002"), "{remarks}");
}

#[test]
fn no_input_is_replaced_by_something_else() {
    let shell = Shell::new();
    shell.ok("cp containers/mixed.so lib.so; ln -s lib.so alias; hsaco metadata v5-gfx90a.hsaco > dump; hsaco extract lib.so --object 0 -o - > one");
    let before = shell.ok("cksum lib.so dump one containers/*");
    for line in [
        "bundle lib.so --object 0 -o lib.so",
        "bundle lib.so --object 0 -o alias",
        "report containers -o containers/plain.o",
        "reduce lib.so -o lib.so -- false {}",
        "apply v5-gfx90a.hsaco dump -o dump",
        "notes v5-gfx90a.hsaco --add ACME:1=dump -o dump",
        "replace lib.so one --object 0 -o one",
    ] {
        shell.fails(&format!("hsaco {line}"), &["is an input"]);
    }
    assert_eq!(shell.ok("cksum lib.so dump one containers/*"), before);
}

#[test]
fn standard_output_takes_the_binary_alone() {
    let shell = Shell::new();
    shell.ok(&format!("hsaco set handwritten.hsaco {MORE_LDS} -o expected"));
    for output in ["/dev/stdout | cat", "/dev/stdout", "/dev/fd/1 | cat", "- | cat"] {
        shell.ok(&format!("hsaco set handwritten.hsaco {MORE_LDS} -o {output} > out; cmp out expected"));
    }
    shell.ok("hsaco bundle v5-gfx90a.hsaco v5-gfx1030.hsaco -o both");
    shell.ok("hsaco extract both -t gfx1030 -o - --format json | cmp - v5-gfx1030.hsaco");
    shell.fails("hsaco extract both -o -", &["takes one object"]);
    for command in ["sample", "mutate both", "man"] {
        shell.fails(&format!("hsaco {command} -o -"), &["cannot go to standard output"]);
    }
    assert!(!shell.path("-").exists());
}

#[test]
fn a_file_with_several_names_is_edited_once() {
    let shell = Shell::new();
    shell.ok("mkdir d; cp v5-gfx90a.hsaco d/k; ln -s k d/a; ln d/k d/b; echo x > data");
    shell.ok("ln -s ../v4-gfx906.hsaco d/far; ln -s far d/farther");
    shell.ok("hsaco notes d --add ACME:1=data --copy-rest -o out");
    for name in ["k", "a", "b", "far", "farther"] {
        assert_eq!(shell.column(&format!("hsaco notes out/{name}"), "owner"), json!(["AMDGPU", "ACME"]));
    }
    shell.ok("test out/k -ef out/b -a out/far -ef out/farther");
}
