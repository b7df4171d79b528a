//! `sample`.

use serde_json::json;

use crate::harness::Shell;

#[test]
fn a_seed_gives_the_same_file_alone_or_among_others() {
    let shell = Shell::new();
    shell.ok("hsaco sample -o a --seed 5 --count 8 --linked && hsaco sample -o b --seed 9 --count 1 --linked");
    assert_eq!(shell.ok("ls a").lines().count(), 8);
    assert!(shell.read("a/sample-000009.hsaco") == shell.read("b/sample-000009.hsaco"));
    assert!(shell.read("a/sample-000009.hsaco") != shell.read("a/sample-000010.hsaco"));
}

#[test]
fn options_restrict_the_samples() {
    let shell = Shell::new();
    shell.ok(
        "hsaco sample -o a --count 3 -t gfx906:sramecc+:xnack- --code-object-version 4 --kernels 7 --wrap compressed",
    );
    for (field, value) in [
        ("target", json!("gfx906:sramecc+:xnack-")),
        ("version", json!(4)),
        ("kernel_count", json!(7)),
        ("compressed", json!(true)),
    ] {
        assert_eq!(shell.column("hsaco ls a", field), json!([value, value, value]));
    }
    shell.ok("hsaco sample -o b --count 2 -t 'gfx103[01]' --relocatable");
    assert_eq!(shell.ok("ls b"), "sample-000000.o\nsample-000001.o\n");
}

#[test]
fn impossible_options_write_nothing() {
    let shell = Shell::new();
    shell.fails("hsaco sample -o a -t gfx1100 --code-object-version 2", &["gfx1100", "v2"]);
    shell.fails("hsaco sample -o a -t gfx9999", &["gfx9999", "no known processor"]);
    shell.fails("hsaco sample -o a -t gfx1030:xnack+", &["xnack"]);
    shell.fails("hsaco sample -o a --kernels 5-2", &["range"]);
    assert!(!shell.path("a").exists());
}

#[test]
fn only_samples_are_replaced() {
    let shell = Shell::new();
    let sample = "hsaco sample -o a --count 40 --wrap bare,bundle,compressed";
    shell.ok(&format!("{sample} && {sample} --kernels 3 && {sample} -t gfx906 && {sample}"));
    shell.ok("hsaco bundle v5-gfx90a.hsaco -o bundle.co; mkdir b");
    for make in
        ["echo mine >", "cp v5-gfx90a.hsaco", "cp v5-gfx90a.o", "cp v2-gfx803.hsaco", "cp bundle.co", "ln -s gone"]
    {
        shell.ok(&format!("rm -f b/*; {make} b/sample-000002.hsaco"));
        shell.fails("hsaco sample -o b --count 3 --linked", &["b/sample-000002.hsaco would be replaced"]);
        assert_eq!(shell.ok("ls -A b"), "sample-000002.hsaco\n");
        shell.ok("hsaco sample -o b --count 2 --linked");
    }
}
