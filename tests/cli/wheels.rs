//! Edited wheels, as Python's own tools see them.

use hsaco_test_support::archives::{ar, kpack, wheel};
use hsaco_test_support::real;
use serde_json::json;

use crate::harness::Shell;

/// `wheel unpack` holds every member against RECORD.
const WHEEL: &str = "/usr/bin/python3 -m wheel";

#[test]
#[ignore = "needs the real files, pip and python3-wheel"]
fn the_jax_wheel_pruned_to_one_gpu_installs() {
    const NAME: &str = "jax_rocm7_plugin-0.12.1-cp312-cp312-manylinux_2_27_x86_64.whl";
    let shell = Shell::new();
    shell.link("jax.whl", real("jax.whl"));
    shell.ok(&format!("hsaco prune jax.whl --keep gfx942 -o {NAME}"));
    assert!(shell.read(NAME).len() < shell.read("jax.whl").len());
    shell.ok(&format!("hsaco prune jax.whl --keep gfx942 -o again.whl && cmp {NAME} again.whl"));
    let listing = |name| shell.ok(&format!("unzip -Z {name} | awk '/^-/ {{ print $1, $6, $7, $8, $9 }}'"));
    assert_eq!(listing(NAME), listing("jax.whl"));

    shell.ok(&format!("{WHEEL} unpack {NAME}"));
    let platform = "--ignore-requires-python --python-version 3.12 --platform manylinux_2_27_x86_64";
    shell.ok(&format!("python3 -m pip install --no-index --no-deps --no-compile {platform} --target site {NAME}"));
    for path in [NAME, "site"] {
        shell.ok(&format!("hsaco check {path} --gpu gfx942"));
        assert_eq!(shell.column(&format!("hsaco ls {path}"), "target"), json!(vec!["gfx942"; 6]));
    }
    let kernels = |arguments| shell.column(&format!("hsaco kernels {arguments}"), "name");
    assert_eq!(kernels("site"), kernels("jax.whl -t gfx942"));
}

#[test]
fn delete_drops_only_members_with_nothing_else_in_them() {
    let shell = Shell::new();
    let [own, other] = ["v5-gfx1030.hsaco", "v5-gfx90a.hsaco"].map(|name| shell.read(name));
    shell.ok("hsaco bundle v5-gfx90a.hsaco -o bundle");
    let members: [(&str, &[u8]); _] = [
        ("a/other.hsaco", &other),
        ("a/own.hsaco", &own),
        ("a/other.co", &shell.read("bundle")),
        ("a/both.co", &shell.read("containers/plain.bundle")),
        ("a/other.kpack", &kpack(&[("a#0", "gfx90a:xnack-", &other)], true)),
        ("a/both.a", &ar(&[("other", &other), ("own", &own)])),
    ];
    shell.write("a.whl", wheel(&members));
    let (_, remarks) = shell.exits(0, "hsaco prune a.whl --keep gfx1030 -o kept.whl");
    assert!(remarks.contains("keeps 3 members that are only for other GPUs"), "{remarks}");
    assert_eq!(
        shell.column("hsaco ls kept.whl -t gfx90a", "member"),
        json!(["a/other.hsaco", "a/other.co", "a/other.kpack/a#0"])
    );

    // The bundle and the archive have no counterpart for the GPU.
    shell.fails(
        "hsaco prune a.whl --keep gfx1030 --delete -o small.whl",
        &["a/other.co, which", "a/other.kpack, which"],
    );
    let listed = shell.ok("hsaco prune a.whl --keep gfx1030 --delete --compress --force -o small.whl");
    assert!(listed.contains("deleted: a/other.kpack, only for gfx90a:xnack-"), "{listed}");
    assert_eq!(shell.column("hsaco ls small.whl", "member"), json!(["a/own.hsaco", "a/both.co", "a/both.a/own"]));
    assert!(!shell.read("small.whl").windows(7).any(|name| name == b"a/other"));

    shell.write("b.whl", wheel(&[("own.hsaco", &own), ("other.a", &ar(&[("other", &other), ("text", b"text")]))]));
    shell.fails("hsaco prune b.whl --keep gfx1030 --delete -o out", &["--force", "other.a"]);
}

#[test]
#[ignore = "needs python3-wheel"]
fn every_edit_leaves_a_wheel_that_unpacks() {
    const NAME: &str = "demo-1-py3-none-any.whl";
    let shell = Shell::new();
    shell.ok("mkdir -p tree/demo tree/demo-1.dist-info out && cp containers/mixed.so v5-gfx90a.hsaco tree/demo");
    shell.write("tree/demo-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n");
    shell.ok(&format!("{WHEEL} pack tree"));
    for edit in [
        "set -k reverse .group_segment_fixed_size=4096",
        "rename gather a_much_longer_name_than_before",
        "notes --add ACME:1=src/unit.hip",
        "retarget -t gfx1030 --to gfx1031 --add",
        "prune --keep gfx906 --compress",
        "prune --keep gfx906 --delete --force --strip-debug",
    ] {
        let (command, arguments) = edit.split_once(' ').unwrap();
        shell.ok(&format!("hsaco {command} {NAME} {arguments} -o out/{NAME} && {WHEEL} unpack out/{NAME}"));
        shell.ok(&format!("rm -rf copy && cp -R tree copy && hsaco {command} copy {arguments} -i"));
        shell.ok("diff -r copy/demo demo-1/demo && ! diff -r tree/demo demo-1/demo && rm -r demo-1");
    }
}

#[test]
#[ignore = "needs Python and unzip"]
fn a_row_with_a_backslash_and_bytes_after_the_wheel_survive_an_edit() {
    const VERIFY: &str = r#"
import base64, hashlib, zipfile
wheel = zipfile.ZipFile("a.whl")
data = wheel.read("p/a.co")
digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
assert wheel.read("p-1.dist-info/RECORD").decode() == f"p\\a.co,sha256={digest},{len(data)}\r\n"
"#;
    let shell = Shell::new();
    let bundle = shell.read("containers/plain.bundle");
    let old = wheel(&[("p/a.co", &bundle), ("p-1.dist-info/RECORD", b"p\\a.co,sha256=old,1\r\n")]);
    shell.write("a.whl", [&old[..], b"signature"].concat());
    shell.write("verify.py", VERIFY);
    shell.ok("hsaco prune a.whl --keep gfx1030 -i && unzip -tq a.whl && python3 verify.py");
    assert!(shell.read("a.whl").ends_with(b"signature"));
}

#[test]
fn stored_members_keep_their_alignment() {
    const WRITE: &str = r#"
import struct, zipfile
with zipfile.ZipFile("a.zip", "w") as archive:
    for name, alignment in [("bundle", 1), ("v5-gfx1030.hsaco", 32768), ("v5-gfx90a.o", 64)]:
        member = zipfile.ZipInfo(name)
        zeros = -(archive.fp.tell() + 30 + len(name) + 4) % alignment
        member.extra = struct.pack("<HH", 0x4246, zeros) + bytes(zeros)
        archive.writestr(member, open(name, "rb").read())
"#;
    const READ: &str = r#"
import struct, zipfile
archive, data = zipfile.ZipFile("a.zip"), open("a.zip", "rb").read()
assert archive.testzip() is None
for member, alignment in zip(archive.infolist(), [1, 32768, 64]):
    lengths = struct.unpack_from("<HH", data, member.header_offset + 26)
    print((member.header_offset + 30 + sum(lengths)) % alignment)
"#;
    let shell = Shell::new();
    shell.write("write.py", WRITE);
    shell.write("read.py", READ);
    shell.ok("hsaco bundle v5-gfx90a.hsaco v5-gfx1030.hsaco --compress -o bundle && python3 write.py");
    let first_size = || shell.ok("python3 -m zipfile -l a.zip | grep ^bundle");
    for edit in ["set a.zip -t gfx1030 .language=a-much-longer-name", "prune a.zip --keep gfx1030"] {
        let before = first_size();
        shell.ok(&format!("hsaco {edit} -i"));
        assert_ne!(first_size(), before, "{edit}");
        assert_eq!(shell.ok("python3 read.py"), "0\n0\n0\n", "{edit}");
    }
}
