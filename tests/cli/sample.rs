//! `sample`.

use serde_json::{Value, json};

use crate::harness::Shell;

#[test]
fn a_seed_gives_the_same_file_alone_or_among_others() {
    let shell = Shell::new();
    shell.ok("hsaco sample -o a --seed 5 --count 8 --linked && hsaco sample -o b --seed 9 --count 1 --linked");
    assert_eq!(shell.ok("ls a").lines().count(), 8 + 1);
    assert!(shell.read("a/sample-000009.hsaco") == shell.read("b/sample-000009.hsaco"));
    assert!(shell.read("a/sample-000009.hsaco") != shell.read("a/sample-000010.hsaco"));
}

#[test]
fn options_restrict_the_samples() {
    let shell = Shell::new();
    shell.ok(
        "hsaco sample -o a --count 3 -t gfx906:sramecc+:xnack- --code-object-version 4 --kernels 7 --wrap compressed \
         --without several-bundles",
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
    assert_eq!(shell.ok("ls b"), "manifest.json\nsample-000000.o\nsample-000001.o\n");
}

#[test]
fn impossible_options_write_nothing() {
    let shell = Shell::new();
    shell.fails("hsaco sample -o a -t gfx1100 --code-object-version 2", &["gfx1100", "v2"]);
    shell.fails("hsaco sample -o a -t gfx9999", &["gfx9999", "no known processor"]);
    shell.fails("hsaco sample -o a -t gfx1030:xnack+", &["xnack"]);
    shell.fails("hsaco sample -o a --kernels 5-2", &["range"]);
    shell.fails("hsaco sample -o a --without debug", &["debug-info"]);
    assert!(!shell.path("a").exists());
}

#[test]
fn only_samples_are_replaced() {
    let shell = Shell::new();
    let sample = "hsaco sample -o a --count 40 --wrap bare,bundle,compressed,library";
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

fn manifest(shell: &Shell, folder: &str) -> Vec<Value> {
    serde_json::from_slice(&shell.read(&format!("{folder}/manifest.json"))).unwrap()
}

#[test]
fn show_finds_what_the_manifest_says() {
    let shell = Shell::new();
    shell.ok("hsaco sample -o a --count 120 --wrap bare,bare,bundle,compressed,library");
    let shown = shell.json("hsaco show a");
    let mut shown = shown.as_array().unwrap().iter();
    for row in manifest(&shell, "a") {
        for truth in row["kernels"].as_array().unwrap() {
            let kernel = shown.next().unwrap();
            assert!(kernel["file"].as_str().unwrap().ends_with(row["file"].as_str().unwrap()));
            // `show` prints these only on request.
            let fields = truth.as_object().unwrap().iter();
            for (field, value) in
                fields.filter(|(field, _)| !["hidden_args", "uses_hostcall"].contains(&field.as_str()))
            {
                assert_eq!(&kernel[field], value, "{field} in {}", row["file"]);
            }
        }
    }
    assert_eq!(shown.next(), None);
}

#[test]
fn the_manifest_keeps_the_rows_that_are_still_true() {
    let shell = Shell::new();
    shell.ok("hsaco sample -o a --count 3 --linked && rm a/sample-000000.hsaco && echo mine >> a/sample-000001.hsaco");
    shell.ok("hsaco sample -o a --seed 3 --count 1 --linked --without comment,variables");
    let rows = manifest(&shell, "a");
    assert_eq!(rows.iter().map(|row| &row["seed"]).collect::<Vec<_>>(), [2, 3]);
    assert!(!rows[1]["traits"].as_array().unwrap().contains(&json!("comment")));

    shell.ok("mkdir b; echo '[{\"file\": \"mine\"}]' > b/manifest.json");
    shell.fails("hsaco sample -o b", &["b/manifest.json would be replaced"]);
    assert_eq!(shell.ok("ls b"), "manifest.json\n");
}

#[test]
fn preserve_gives_other_bytes_for_the_same_kernels() {
    let shell = Shell::new();
    let preserve = "hsaco mutate containers/mixed.so --preserve --without image-base,unknown-keys -o a --count 4";
    shell.ok(&format!("{preserve} --seed 2 && {preserve} && hsaco check a"));
    let rows = manifest(&shell, "a");
    assert_eq!(rows.len(), 6);
    for row in rows {
        let file = format!("a/{}", row["file"].as_str().unwrap());
        assert!(row["kind"] == "preserve" && shell.read(&file) != shell.read("containers/mixed.so"));
        for field in ["name", "args", "metadata", "descriptor", "address"] {
            let column = |file: &str| shell.column(&format!("hsaco show {file}"), field);
            assert_eq!(column(&file), column("containers/mixed.so"));
        }
    }
    shell.fails("hsaco mutate a/mutant-000000.so --preserve -o a", &["one of the inputs"]);
    shell.fails("hsaco mutate pal.o --preserve --without padding -o b", &["nothing to rewrite"]);
    shell.fails("hsaco mutate pal.o --without padding -o b", &["--preserve"]);
    assert!(!shell.path("b").exists());
}
