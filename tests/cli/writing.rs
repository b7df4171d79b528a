//! Whatever goes wrong while writing, the original stays whole.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::json;

use crate::elf;
use crate::harness::Shell;

const SET: &str = "set handwritten.hsaco .group_segment_fixed_size=2048";

fn lds(shell: &Shell, file: &str) -> u32 {
    elf::word(&shell.read(file), "copy_v2.kd", 0)
}

#[test]
fn modes_are_kept_and_links_are_followed() {
    let shell = Shell::new();
    let mode = |name| fs::metadata(shell.path(name)).unwrap().permissions().mode() & 0o7777;
    shell.ok(&format!("chmod 751 handwritten.hsaco; hsaco {SET} -o new; ln -s made dangling; hsaco {SET} -o dangling"));
    shell.ok("ln -s handwritten.hsaco link; hsaco set link .group_segment_fixed_size=4096 --in-place");
    assert_eq!([mode("new"), mode("handwritten.hsaco")], [0o751; 2]);
    assert!(shell.path("link").is_symlink() && shell.path("dangling").is_symlink());
    assert_eq!([lds(&shell, "made"), lds(&shell, "handwritten.hsaco")], [2048, 4096]);
}

#[test]
fn the_output_may_be_the_input_a_pipe_or_nothing() {
    let shell = Shell::new();
    assert!(shell.ok(&format!("hsaco {SET} --dry-run -o out")).contains("1024 → 2048"));
    assert!(!shell.path("out").exists() && lds(&shell, "handwritten.hsaco") == 1024);
    shell.ok("hsaco set - .group_segment_fixed_size=2048 -o - < handwritten.hsaco > piped");
    shell.ok(&format!("mkfifo fifo; cat fifo > through-fifo & hsaco {SET} -o fifo; wait"));
    shell.ok(&format!("hsaco {SET} -o handwritten.hsaco"));
    assert_eq!(["piped", "through-fifo", "handwritten.hsaco"].map(|file| lds(&shell, file)), [2048; 3]);

    let inode = || fs::metadata(shell.path("handwritten.hsaco")).unwrap().ino();
    let before = inode();
    shell.ok(&format!("hsaco {SET} --in-place"));
    assert_eq!(inode(), before);
}

#[test]
fn a_uri_edits_its_object_inside_the_whole_file() {
    let shell = Shell::new();
    let uri = shell.column("hsaco ls containers/mixed.so --object 5", "uri")[0].as_str().unwrap().to_owned();
    assert_eq!(shell.column(&format!("hsaco kernels '{uri}'"), "name"), json!(["third"]));
    shell.ok(&format!("hsaco set '{uri}' .group_segment_fixed_size=64 -o out"));
    assert_eq!(shell.column("hsaco kernels out", "group_segment_fixed_size"), json!([0, 0, 0, 0, 0, 64, 0, 0]));
    shell.ok(&format!("hsaco set '{uri}' --object 0 .group_segment_fixed_size=64 -o again && cmp out again"));
}

/// A limit on the size of files stands in for the disk: the write fails half-way, or the signal kills the process.
#[test]
fn a_full_disk_or_a_kill_leaves_the_original() {
    let shell = Shell::new();
    let original = shell.read("handwritten.hsaco");
    shell.fails(&format!("trap '' XFSZ; ulimit -f 2; hsaco {SET} --in-place"), &["cannot write handwritten.hsaco"]);
    assert_eq!(shell.ok("ls -A | grep -c '^.hsaco-' || true"), "0\n");
    assert_eq!(shell.ok(&format!("(ulimit -c 0; ulimit -f 2; hsaco {SET} --in-place); kill -l $?")), "XFSZ\n");
    assert_eq!(shell.read("handwritten.hsaco"), original);
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let shell = Shell::new();
    shell.ok("mkdir locked; cp handwritten.hsaco locked/a; chmod 555 locked");
    // Root may write anywhere, unless it gives that right up.
    let is_root = fs::metadata(shell.path("locked")).unwrap().uid() == 0;
    let as_user = if is_root { "setpriv --bounding-set -dac_override" } else { "" };
    shell.fails(
        &format!("{as_user} hsaco set locked/a .group_segment_fixed_size=2048 -i"),
        &["cannot write locked/a", "denied"],
    );
    assert_eq!(shell.read("locked/a"), shell.read("handwritten.hsaco"));
    shell.fails(&format!("hsaco {SET} -o nowhere/out"), &["cannot write nowhere/out"]);
    shell.ok("chmod 755 locked");
}
