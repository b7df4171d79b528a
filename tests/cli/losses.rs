//! Ways in which work on a folder could lose a file, open one to others, or misreport what it did.

use hsaco::rows::Query;
use hsaco::{Destination, ErrorKind, Patch};
use hsaco_test_support::archives;
use serde_json::json;

use crate::harness::Shell;

/// With `a` for gfx1030, `b` for gfx906, and the bundle `both`.
fn desk() -> Shell {
    let shell = Shell::new();
    shell.ok("cp v5-gfx1030.hsaco a; cp v4-gfx906.hsaco b; hsaco bundle a b -o both");
    shell
}

/// Runs a line that must be refused, also as a dry run, and leave every file as it was.
#[track_caller]
fn refused(shell: &Shell, line: &str, phrases: &[&str]) {
    let snapshot = || shell.ok("find . -printf '%p %y %m %i %l\\n' -type f -exec cksum {} + | sort");
    let before = snapshot();
    shell.fails(&format!("{line} --dry-run"), phrases);
    shell.fails(line, phrases);
    assert_eq!(snapshot(), before, "{line}");
}

#[test]
fn nothing_that_an_input_leads_to_is_written() {
    let shell = desk();
    shell.ok("mkdir real; cp both real/lib.co; echo only > real/weights.txt; cp -rs $PWD/real view");
    refused(&shell, "hsaco prune view --keep gfx1030 --copy-rest -o real", &["real/lib.co", "real/weights.txt"]);
    refused(&shell, "hsaco prune view --keep gfx1030 -o real", &["an input leads to it"]);
    refused(&shell, "hsaco prune real/lib.co --keep gfx1030 -o view/lib.co", &["is an input"]);
    shell.ok("ln -s real alias");
    refused(&shell, "hsaco prune real --keep gfx1030 -o alias", &["is an input"]);
    shell.ok("mkdir -p top/lib/lib; cp both top/lib/x.co; cp both top/lib/lib/x.co");
    refused(&shell, "hsaco prune top/lib --keep gfx1030 -o top", &["top/lib/x.co is an input"]);

    // The links in an output are replaced, and not written through.
    shell.ok("hsaco prune real --keep gfx1030 -o view; cmp real/lib.co both; test ! -L view/lib.co");
    // To name the input as the output is to ask for it to change.
    shell.ok("hsaco prune real --keep gfx1030 -o ./real/; cmp real/lib.co view/lib.co");
}

#[test]
fn in_place_stays_within_the_folder() {
    let shell = desk();
    shell.ok("mkdir sys venv; cp both sys/lib.co; cp both venv/own.co; ln -s ../sys/lib.co venv/lib.co");
    shell
        .fails("hsaco prune venv --keep gfx1030 -i", &["sys/lib.co, which lies outside", "1 file changed", "1 failed"]);
    shell.ok("cmp sys/lib.co both; test -L venv/lib.co; ! cmp -s venv/own.co both");

    shell.ok("mkdir -p hsa/gfx1030 far; cp a hsa/gfx1030/k.co; ln -s ../far hsa/gfx1031");
    refused(&shell, "hsaco retarget hsa --to gfx1031 --add -i", &["far/k.co, which lies outside"]);
}

#[test]
fn the_library_does_not_save_over_what_a_patch_was_read_from() {
    let shell = desk();
    shell.ok("hsaco metadata a > dump");
    let dump = shell.read("dump");
    let patch = Patch::apply(&hsaco::open(shell.path("dump")).unwrap()).unwrap();
    let applied = hsaco::open(shell.path("a")).unwrap().patch(&patch).unwrap();
    let later = applied.patch(&Patch::set(".group_segment_fixed_size", 4096)).unwrap();
    for result in [applied, later.bundle(false).unwrap(), later] {
        assert!(result.save(shell.path("dump")).unwrap_err().message().contains("is an input"));
    }
    assert_eq!(shell.read("dump"), dump);
}

#[test]
fn deleting_leaves_something_for_a_kept_gpu() {
    let shell = desk();
    shell.ok(
        "mkdir -p in/library; cp both in/main.co; cp b in/library/Kernels-gfx906.hsaco; hsaco bundle b -o in/module.co",
    );
    let emptied = ["in/library, whose files are named after gfx906", "in/module.co, which has gfx906"];
    refused(&shell, "hsaco prune in --keep gfx1030 --delete -i", &emptied);
    shell.ok("hsaco prune in --keep gfx1030 --delete --force -i");
    assert_eq!(shell.ok("find in -type f"), "in/main.co\n");

    shell.ok("mkdir set; cp a set/x-gfx1030.hsaco; cp b set/x-gfx906.hsaco");
    refused(
        &shell,
        "hsaco prune set --keep gfx1031 --delete -i",
        &["runs as gfx1030 through HSA_OVERRIDE_GFX_VERSION"],
    );
    let [a, b] = ["a", "b"].map(|name| shell.read(name));
    shell.write("x.whl", archives::wheel(&[("x/gfx906/k.co", &b), ("x/gfx1030/k.co", &a)]));
    refused(&shell, "hsaco prune x.whl --keep gfx942 --delete -i", &["x.whl/x, whose files"]);
}

#[test]
fn only_a_file_whose_every_byte_is_known_is_deleted() {
    let shell = desk();
    let [a, b] = ["a", "b"].map(|name| shell.read(name));
    let mut bundle = hsaco_container::plain_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx906", &b)], 4096);
    bundle[2000..2004].copy_from_slice(b"mine");
    let mut archive = archives::kpack(&[("x#0", "gfx906", &b)], false);
    archive[40..44].copy_from_slice(b"mine");
    let files = [[&b[..], b"the user's data"].concat(), bundle, archive];
    for (number, file) in files.iter().enumerate() {
        shell.ok(&format!(
            "mkdir d{number}; cd d{number}; cp ../a k-gfx1030; (cat ../b; head -c 99 /dev/zero) > k-gfx906"
        ));
        shell.write(&format!("d{number}/more-gfx906"), file);
        let (_, remarks) = shell.exits(0, &format!("hsaco prune d{number} --keep gfx1030 --delete --force -i"));
        assert!(remarks.contains("beside other data"), "{remarks}");
        assert_eq!(shell.ok(&format!("ls d{number}")), "k-gfx1030\nmore-gfx906\n");
        assert_eq!(&shell.read(&format!("d{number}/more-gfx906")), file);

        shell.write("x.whl", archives::wheel(&[("x/k-gfx1030", &a), ("x/more-gfx906", file)]));
        assert_eq!(shell.ok("hsaco prune x.whl --keep gfx1030 --delete --force -i"), "");
    }
}

#[test]
fn the_kept_gpus_code_behind_another_object_stays_in_its_place() {
    let shell = desk();
    let [a, b] = ["a", "b"].map(|name| shell.read(name));
    shell.ok("mkdir d; cat b a > d/more-gfx906; hsaco prune d --keep gfx1030 --delete -i");
    assert!(shell.read("d/more-gfx906") == [vec![0; b.len()], a].concat());
}

#[test]
fn what_is_deleted_leaves_the_output_too() {
    let shell = desk();
    shell.ok("mkdir in; cp a b in; cp -r in out; hsaco prune in --keep gfx1030 --delete -o out");
    assert_eq!(shell.ok("ls out"), "a\n");
    shell.ok("echo mine > out/b");
    shell.fails("hsaco prune in --keep gfx1030 --delete --copy-rest -o out", &["cannot delete out/b"]);
    assert_eq!(shell.ok("cat out/b"), "mine\n");
}

#[test]
fn hard_links_and_holes_stay_and_the_totals_are_those_of_du() {
    let shell = desk();
    shell.ok("mkdir d; cp both d/lib.co; ln d/lib.co d/lib.co.1; echo x > d/x; ln d/x d/y; truncate -s 50M d/sparse");
    shell.ok("cp containers/mixed.so d/holes.so; truncate -s 50M d/holes.so");
    let du = |options: &str| shell.ok(&format!("du -s {options} | cut -f1")).trim().parse::<u64>().unwrap();
    let before = du("-b d");
    for destination in ["--copy-rest -o out", "-i"] {
        let (_, remarks) = shell.exits(0, &format!("hsaco prune d --keep gfx1030 {destination}"));
        let folder = if destination == "-i" { "d" } else { "out" };
        assert!(remarks.ends_with(&format!(" {} bytes saved.\n", before - du(&format!("-b {folder}")))), "{remarks}");
        shell.ok(&format!("cd {folder}; test lib.co -ef lib.co.1 -a x -ef y; cmp sparse ../d/sparse"));
        assert!(du(&format!("-k {folder}")) < 1000);
    }
    shell.ok("cmp d/holes.so out/holes.so");
}

#[test]
fn the_record_of_an_unpacked_wheel_follows() {
    let shell = desk();
    shell.ok(
        "mkdir -p u/p u/p-1.dist-info; cd u/p; cp ../../both l.co; cp ../../a k-gfx1030.co; cp ../../b k-gfx906.co",
    );
    let rows = "p\\l.co,sha256=OLD,1\r\n./p/k-gfx1030.co,sha256=SAME,2\r\np/k-gfx906.co,sha256=OLD,3\r\np-1.dist-info/RECORD,,\r\n";
    shell.write("u/p-1.dist-info/RECORD", rows);
    shell.ok("hsaco prune u --keep gfx1030 --delete -i; hsaco retarget u --to gfx1031 --add --copy-rest -o out");
    let columns = |name: &str| {
        let digest =
            format!("sha256sum out/p/{name} | cut -c-64 | tr a-f A-F | basenc -d --base16 | basenc --base64url");
        format!(
            "sha256={},{}",
            shell.ok(&digest).trim().trim_end_matches('='),
            shell.read(&format!("out/p/{name}")).len()
        )
    };
    let expected = format!(
        "p\\l.co,{}\r\n./p/k-gfx1030.co,sha256=SAME,2\r\np-1.dist-info/RECORD,,\r\np/k-gfx1031.co,{}\r\n",
        columns("l.co"),
        columns("k-gfx1031.co")
    );
    assert_eq!(shell.ok("cat out/p-1.dist-info/RECORD"), expected);
}

#[test]
fn an_unfinished_file_is_never_input() {
    let shell = desk();
    shell.ok("mkdir d; cp a d/k; cp both d/.hsaco-Ab3dE9.partial; cp a d/.hsaco-config");
    assert_eq!(shell.column("hsaco ls d", "file"), json!(["d/.hsaco-config", "d/k"]));
    assert_eq!(shell.ok("hsaco prune d --keep gfx1030 --copy-rest -o out; LC_ALL=C ls -A out"), ".hsaco-config\nk\n");
}

/// An object that is large enough to be mapped.
fn large(shell: &Shell, name: &str) -> Vec<u8> {
    [shell.read(name), vec![0; 1 << 20]].concat()
}

#[test]
fn files_answer_as_they_were_opened_or_fail() {
    let shell = desk();
    let old = large(&shell, "a");
    let mut other = large(&shell, "b");
    other.resize(old.len(), 0);
    let write_keeping_time = |path: &std::path::Path, bytes: &[u8]| {
        let time = path.metadata().unwrap().modified().unwrap();
        std::fs::write(path, bytes).unwrap();
        std::fs::File::open(path).unwrap().set_modified(time).unwrap();
    };
    shell.ok("mkdir d");
    for (opened, new) in [("d/k", &other[..]), ("d/k", &[]), ("d", &other), ("d", b"no code")] {
        let path = shell.write("d/k", &old);
        let files = hsaco::open(shell.path(opened)).unwrap();
        let rows = files.kernels(&Query::new()).unwrap();
        let kernels = files.owned_kernels(&Query::new()).unwrap();
        let details = kernels[0].row().kernel().details();
        let edited = files.patch(&Patch::set(".group_segment_fixed_size", 4096)).unwrap();
        write_keeping_time(&path, new);

        assert_eq!(files.kernels(&Query::new()).unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!(kernels[0].row().to_row(hsaco::rows::Field::usual()), rows[0]);
        assert_eq!(kernels[0].row().kernel().details(), details);
        assert_eq!(kernels[0].get("code_hash".parse().unwrap()).unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!(edited.save_to(&Destination::InPlace).unwrap_err().kind(), ErrorKind::Conflict);
        edited.save(shell.path("out")).unwrap();
        let sizes = shell.column("hsaco kernels out -t gfx1030 --top 1", "group_segment_fixed_size");
        assert_eq!(sizes, json!([4096]));
        shell.ok("rm -r out");
    }
}

#[test]
fn a_file_that_is_moved_or_replaced_still_answers() {
    let shell = desk();
    for meddle in ["mv k moved", "cp b new; mv new k", "rm k", "chmod 600 k"] {
        let files = hsaco::open(shell.write("k", large(&shell, "a"))).unwrap();
        let rows = files.kernels(&Query::new()).unwrap();
        shell.ok(meddle);
        assert_eq!(files.kernels(&Query::new()).unwrap(), rows, "{meddle}");
    }
}

#[test]
fn a_file_that_is_cut_short_while_it_is_read_is_an_error() {
    let shell = desk();
    let path = shell.write("k", large(&shell, "a"));
    let cut_and_read = |object: &hsaco::Object| {
        std::fs::write(&path, "")?;
        Ok(object.bytes().iter().map(|&byte| u64::from(byte)).sum::<u64>())
    };
    let outcome = hsaco::open(&path).unwrap().walk(cut_and_read, |_| panic!("nonsense is not handed on"));
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Conflict);

    shell.write("k", large(&shell, "a"));
    shell.write("editor", "#!/bin/sh\nsed -i 's/ data$/ values/' \"$1\"; : > k\n");
    shell.fails("chmod +x editor; EDITOR=./editor hsaco edit k -o out", &["k: something else has changed it"]);
}

#[test]
fn more_files_can_be_open_than_mapped() {
    let shell = desk();
    let path = shell.write("k", [shell.read("a"), vec![0; 70_000]].concat());
    let all: Vec<_> = (0..300).map(|_| hsaco::open(&path).unwrap()).collect();
    assert!(all.iter().all(|files| files.kernels(&Query::new()).unwrap().len() == 3));
}

#[test]
fn a_slip_in_the_output_replaces_nothing() {
    let shell = desk();
    shell.fails("hsaco report -o a b", &["a is no text file"]);
    shell.ok("cmp a v5-gfx1030.hsaco && hsaco report b -o page.html && hsaco report a -o page.html");
    refused(&shell, "hsaco prune both --keep gfx1030 -o new/", &["names a folder"]);

    shell.ok("mkdir -p in/lib out other; cp both in/lib/x.co; cp both in/y.co; ln -s ../other out/lib");
    let (_, said) = shell.exits(2, "hsaco prune in --keep gfx1030 -o a");
    assert_eq!(said.lines().count(), 1, "{said}");
    shell.ok("echo mine > other/x.co");
    shell.fails("hsaco prune in --keep gfx1030 -o out", &["other/x.co, which lies outside the output"]);
    assert_eq!(shell.ok("cat other/x.co"), "mine\n");
    let plan = shell.ok("rm other/x.co; hsaco prune in --keep gfx1030 -o out --dry-run");
    assert_eq!(plan.lines().filter(|line| line.ends_with("in place of the old one")).count(), 1, "{plan}");
}

#[test]
fn what_is_made_of_a_private_file_is_private() {
    let shell = desk();
    shell.ok("umask 022; cp a secret; chmod 600 secret; mkdir -m 700 closed; cp both closed/x; ln -s closed/x link");
    let lines = [
        "mutate secret --count 2 -o out",
        "mutate closed --count 2 -o out",
        "extract closed -o out",
        "prune link --keep gfx1030 -o out",
        // It refuses the sound file, which is then saved, if the candidate lies in a closed folder.
        "fuzz secret --count 0 -o out -- sh -c '! cmp -s $1 secret || test $(stat -c %a ${1%/*}) != 700' sh {}",
    ];
    for line in lines {
        shell.sh(&format!("rm -rf out; umask 022; timeout 60 hsaco {line}"));
        let modes = shell.ok("find out -type f ! -name '*.json' -printf '%m\\n' | sort -u");
        assert_eq!(modes, "600\n", "{line}");
    }
    assert_eq!(shell.ok("umask 022; chmod 644 a; hsaco mutate a --count 1 -o open; stat -c %a open/mutant-*"), "644\n");
}

#[test]
#[ignore = "needs root"]
fn what_cannot_be_read_or_renewed_is_named() {
    let shell = desk();
    let as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ./hsaco prune w --keep gfx1030 -i";
    shell.ok("cp $(command -v hsaco) .; chmod 755 .; mkdir -p w/p-1.dist-info w/closed; cp both w/x.co");
    shell.ok("echo x.co,sha256=0,1 > w/p-1.dist-info/RECORD; chown 65534 w w/x.co; chmod 700 w/closed");
    shell.fails(as_nobody, &["w/closed: Permission denied", "cannot write w/p-1.dist-info/RECORD"]);
    shell.ok("cmp both w/x.co; chown -R 65534 w/p-1.dist-info");
    shell.fails(as_nobody, &["2 files changed, 0 passed over, 1 failed"]);
}
