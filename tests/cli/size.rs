//! `size` accounts for every byte that `ls` counts.

use std::collections::BTreeMap;

use hsaco_test_support::real;
use serde_json::{Value, json};

use crate::harness::Shell;

const VIEWS: [&str; 5] = ["section", "target", "kernel", "template", "file"];

fn sum(shell: &Shell, line: &str, field: &str) -> u64 {
    shell.column(line, field).as_array().unwrap().iter().map(|value| value.as_u64().unwrap()).sum()
}

/// The size of each row but the rest.
fn sizes(shell: &Shell, line: &str) -> BTreeMap<String, u64> {
    let pair = |row: &Value| (row["name"].as_str().unwrap().to_owned(), row["size"].as_u64().unwrap());
    shell.json(line).as_array().unwrap().iter().filter(|row| !row["count"].is_null()).map(pair).collect()
}

fn expect_sums_of_ls(shell: &Shell, input: &str) {
    let total = sum(shell, &format!("hsaco ls {input}"), "size");
    for by in VIEWS {
        assert_eq!(sum(shell, &format!("hsaco size {input} --by {by}"), "size"), total, "{input} by {by}");
    }
}

#[test]
fn every_view_adds_up_to_ls() {
    let shell = Shell::new();
    shell.ok("rm intel/patch-tokens.bin");
    for input in [".", "containers/mixed.so -t gfx906", "v5-gfx90a.hsaco -k gather", "containers/rdc-offload.o"] {
        expect_sums_of_ls(&shell, input);
    }
    assert_eq!(shell.column("hsaco size v5-gfx90a.hsaco --by kernel -k gather", "name"), json!(["gather", "(rest)"]));
    assert_eq!(sum(&shell, "hsaco size v5-gfx90a.hsaco --top 2", "size"), shell.read("v5-gfx90a.hsaco").len() as u64);
    let shares = shell.column("hsaco size v5-gfx90a.hsaco --top 2", "share");
    let shares: Vec<_> = shares.as_array().unwrap().iter().map(|share| share.as_f64().unwrap()).collect();
    assert!(shares.len() == 3 && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-9, "{shares:?}");
}

#[test]
fn sections_have_the_sizes_that_goblin_reads() {
    let shell = Shell::new();
    let bytes = shell.read("v5-gfx90a.hsaco");
    let elf = goblin::elf::Elf::parse(&bytes).unwrap();
    let stored = elf.section_headers.iter().filter(|section| section.file_range().is_some_and(|it| !it.is_empty()));
    let expected = stored.map(|section| (elf.shdr_strtab[section.sh_name].to_owned(), section.sh_size)).collect();
    assert_eq!(sizes(&shell, "hsaco size v5-gfx90a.hsaco"), expected);
}

#[test]
fn instances_of_a_template_are_folded() {
    let shell = Shell::new();
    let code = sizes(&shell, "hsaco size v5-gfx90a.hsaco --by kernel");
    shell.ok("hsaco rename v5-gfx90a.hsaco -i gather _ZN3lib4sortIiEEvv");
    shell.ok("hsaco rename v5-gfx90a.hsaco -i reverse _ZN3lib4sortIfEEvv");
    let expected = [("lib::sort".into(), code["gather"] + code["reverse"]), ("names".into(), code["names"])];
    assert_eq!(sizes(&shell, "hsaco size v5-gfx90a.hsaco --by template"), expected.into());
    assert_eq!(shell.column("hsaco size v5-gfx90a.hsaco --by template", "count"), json!([2, 1, null]));
}

#[test]
fn stored_sizes_add_up_to_the_compressed_bundle() {
    let shell = Shell::new();
    let file = "containers/compressed-v2.co";
    for by in VIEWS {
        assert_eq!(sum(&shell, &format!("hsaco size {file} --by {by}"), "stored_size"), shell.read(file).len() as u64);
    }
    assert!(shell.ok(&format!("hsaco size {file}")).contains("STORED"));
    assert!(!shell.ok("hsaco size containers/plain.bundle").contains("STORED"));
}

#[test]
fn the_bytes_of_a_damaged_object_count_among_the_rest() {
    let shell = Shell::new();
    shell.write("cut", &shell.read("v5-gfx90a.hsaco")[..5000]);
    let (rows, _) = shell.exits(2, "hsaco size cut --format csv");
    assert_eq!(rows.lines().nth(1), Some("(rest),5000,1.0,,5000"));
}

#[test]
#[ignore = "needs LLVM and the real files"]
fn shipped_files_agree_with_llvm_readelf() {
    let shell = Shell::new();
    ["librocrand.so", "jax.whl"].into_iter().for_each(|name| shell.link(name, real(name)));
    for input in ["librocrand.so", "jax.whl -t gfx942"] {
        expect_sums_of_ls(&shell, input);
        let listing = shell.ok(&format!(
            "rm -rf objects; hsaco extract {input} -o objects > /dev/null; llvm-readelf-22 -S --elf-output-style=JSON objects/*"
        ));
        let files: Value = serde_json::from_str(&listing).unwrap();
        let mut expected = BTreeMap::new();
        for section in files.as_array().unwrap().iter().flat_map(|file| file["Sections"].as_array().unwrap()) {
            let section = &section["Section"];
            if section["Type"]["Name"] != "SHT_NOBITS" && section["Size"] != 0 {
                let name = section["Name"]["Name"].as_str().unwrap().to_owned();
                *expected.entry(name).or_default() += section["Size"].as_u64().unwrap();
            }
        }
        assert_eq!(sizes(&shell, &format!("hsaco size {input}")), expected);
    }
    assert!(sum(&shell, "hsaco size jax.whl", "stored_size") < shell.read("jax.whl").len() as u64);
}
