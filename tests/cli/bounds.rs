//! A small file causes little work, and too little memory is an error like any other.

use hsaco::limits::{MAX_KERNELS, MAX_NOTE_RECORDS, MAX_VALUES};
use hsaco::note::NoteKind;
use hsaco_test_support::archives::wheel;
use serde_json::json;

use crate::harness::Shell;

/// Ten seconds of processor time, however busy the machine is. Each input here would take hours without its bound.
const BRIEFLY: &str = "ulimit -t 10";

#[test]
fn a_name_that_makes_a_demangler_backtrack_stays_mangled() {
    let shell = Shell::new();
    let conversions = format!("_ZN1a{}i{}v", "cvT_I".repeat(30), "E".repeat(30));
    let cut_short = format!("_Z1fI{}", "IS_".repeat(22));
    let deep = format!("_Z1fI{}i{}Evv", "N1aI".repeat(8), "EE".repeat(8));
    for slow in [conversions, cut_short] {
        shell.ok(&format!("hsaco rename v5-gfx90a.hsaco reverse {slow} -o slow; hsaco rename slow gather {deep} -i"));
        let names = shell.column(&format!("{BRIEFLY}; hsaco kernels slow slow -j1 -C"), "demangled");
        let readable = format!("void f<{}int{}()", "a<".repeat(8), ">".to_owned() + &" >".repeat(8));
        assert_eq!(names, json!([slow, readable, "names", slow, readable, "names"]));
    }
}

#[test]
fn nested_zip_files_share_one_bound() {
    let shell = Shell::new();
    let names: Vec<_> = (0..100).map(|number| format!("{number}.zip")).collect();
    let mut file = b"PK\x03\x04".to_vec();
    for count in [40, 40, 20] {
        file = wheel(&names[..count].iter().map(|name| (name.as_str(), &file[..])).collect::<Vec<_>>());
    }
    shell.write("nested.zip", file);
    shell.fails(&format!("{BRIEFLY}; hsaco check nested.zip 2>&1 | tail -1 >&2; exit 2"), &["unpack it first"]);
    // A wheel in a zip file is nothing unusual.
    shell.write("plain.zip", wheel(&[("inner.whl", &wheel(&[("lib.so", &shell.read("containers/mixed.so"))]))]));
    shell.ok("hsaco check plain.zip");
}

/// A few kilobytes that decompress to an object of 64 MB.
fn write_inflating_bundle(shell: &Shell) {
    shell.ok("cp v5-gfx90a.hsaco large; truncate -s 64M large; hsaco bundle large --compress -o small.co");
}

#[test]
fn the_bundles_of_a_file_share_one_bound() {
    let shell = Shell::new();
    write_inflating_bundle(&shell);
    shell.ok("cat small.co small.co > twice.co; hsaco ls twice.co --max-decompressed 200M");
    shell.fails("hsaco ls twice.co --max-decompressed 100M", &["together decompress", "--max-decompressed"]);
}

#[test]
fn too_little_memory_ends_with_status_2() {
    let shell = Shell::new();
    write_inflating_bundle(&shell);
    shell.fails("ulimit -d 100000; hsaco set small.co .vgpr_spill_count=1 -o out", &["memory"]);
    assert!(!shell.path("out").exists());
}

#[test]
fn a_pipe_and_many_threads_need_little_memory() {
    let shell = Shell::new();
    shell.ok("cp containers/mixed.so large.so; truncate -s 100M large.so");
    shell.ok("hsaco set large.so .vgpr_spill_count=1 -o expected.so");
    shell.ok("ulimit -d 65536; hsaco set large.so .vgpr_spill_count=1 -o - | cmp - expected.so");
    for limit in ["-d 65536", "-v 400000"] {
        assert_eq!(shell.ok(&format!("ulimit {limit}; hsaco kernels large.so -j 1000 --format jsonl | wc -l")), "8\n");
    }
}

#[test]
fn memory_follows_the_largest_object_and_not_the_file() {
    let shell = Shell::new();
    // A copy of this name for each of the 256 objects would be more than the heap.
    let long = "x".repeat(80_000);
    shell.ok(&format!("hsaco rename v5-gfx90a.hsaco names {long} -o one; ar qcS old.a $(yes one | head -n 256)"));
    let small = |command: &str| format!("ulimit -d 16384; hsaco {command}");
    shell.ok(&small("set old.a .vgpr_spill_count=1 -o new.a >/dev/null"));
    shell.ok(&small("kernels old.a --format json >baseline.json"));
    for old in ["old.a", "baseline.json"] {
        let (_, remarks) = shell.exits(1, &small(&format!("diff {old} new.a --summary")));
        assert!(remarks.contains("Compared 768 kernels: 768 changed"), "{remarks}");
    }
    shell.exits(1, &small("diff old.a new.a --format jsonl >/dev/null"));
    shell.ok(&small("report new.a -o page.html"));
}

#[test]
fn threads_change_nothing_about_an_edit() {
    let shell = Shell::new();
    // The objects of a bundle are shared out only if they are large.
    shell.ok("cp v5-gfx90a.hsaco a; cp v5-gfx1030.hsaco b; truncate -s 1M a b; hsaco bundle a b -o large.co");
    let set = |jobs| shell.ok(&format!("hsaco set large.co .group_segment_fixed_size=65536 -j {jobs} -o by-{jobs}"));
    assert_eq!((set(1), shell.read("by-1")), (set(4), shell.read("by-4")));
    assert_eq!(shell.column("hsaco kernels by-4", "group_segment_fixed_size"), json!(vec![65536; 6]));
}

#[test]
fn one_long_value_pads_no_other_row() {
    let shell = Shell::new();
    let long = "x".repeat(100_000);
    shell.ok(&format!("hsaco set v5-gfx90a.hsaco -k names --create .filler={long} .vgpr_spill_count=1 -o new"));
    let (table, _) = shell.exits(1, "hsaco diff v5-gfx90a.hsaco new");
    assert!(table.contains("xxx…") && table.len() < 1000, "{}", table.len());
    assert!(shell.exits(1, "hsaco diff v5-gfx90a.hsaco new --format json").0.contains(&long));
    shell.ok(&format!("hsaco rename v5-gfx90a.hsaco names {long} -o new"));
    assert!(shell.ok("hsaco kernels new --columns name,vgpr_count").len() < 102_000);
}

#[test]
fn a_uri_leads_back_to_its_object() {
    let shell = Shell::new();
    shell.ok("mkdir d; cp containers/mixed.so \"d/$(printf 'caf\\351 #1').so\"");
    let row = &shell.json("hsaco ls d --object 0")[0];
    let uri = row["uri"].as_str().unwrap();
    let without_size = uri.split_once("&size").unwrap().0;
    for uri in [uri, without_size] {
        assert_eq!(shell.column(&format!("hsaco ls '{uri}'"), "size"), json!([row["size"]]));
    }
    shell.ok(&format!("hsaco set '{without_size}' .group_segment_fixed_size=64 -o out"));
    assert_eq!(shell.column("hsaco kernels out", "group_segment_fixed_size"), json!([64, 0, 0, 0, 0, 0, 0, 0]));
}

/// Writes `bomb.o`, an object with these note records.
fn write_with_notes(shell: &Shell, notes: &[u8]) {
    let mut file = shell.read("v5-gfx90a.o");
    let elf = goblin::elf::Elf::parse(&file).unwrap();
    let index = elf.section_headers.iter().position(|it| it.sh_type == goblin::elf::section_header::SHT_NOTE).unwrap();
    let offset_field = elf.header.e_shoff as usize + 64 * index + 24;
    file.resize(file.len().next_multiple_of(8), 0);
    let offset_and_size = [file.len() as u64, notes.len() as u64].map(u64::to_le_bytes);
    file[offset_field..][..16].copy_from_slice(offset_and_size.as_flattened());
    file.extend(notes);
    shell.write("bomb.o", file);
}

/// A metadata record of `{key: [item] * count}`.
fn long_list(key: &str, item: &[u8], count: usize) -> Vec<u8> {
    let head = [&[0x81, 0xa0 + key.len() as u8], key.as_bytes(), &[0xdd], &(count as u32).to_be_bytes()].concat();
    NoteKind::Metadata.record(&[head, item.repeat(count)].concat())
}

#[test]
fn metadata_beyond_a_limit_is_refused_before_it_is_built() {
    let shell = Shell::new();
    for (notes, things) in [
        (long_list("x", b"\xc0", MAX_VALUES), "values"),
        (long_list("x", b"\xc0", MAX_VALUES / 2).repeat(2), "values"),
        (long_list("amdhsa.kernels", b"\x81\0\0", MAX_KERNELS + 1), "kernels"),
        (vec![0; 12 * (MAX_NOTE_RECORDS + 1)], "note records"),
    ] {
        write_with_notes(&shell, &notes);
        for command in ["kernels bomb.o", "check bomb.o", "metadata bomb.o", "set bomb.o amdhsa.printf=[] -n"] {
            let (_, stderr) = shell.exits(2, &format!("{BRIEFLY}; ulimit -d 250000; hsaco {command}"));
            assert!(stderr.contains(&format!("{things}, which is the limit")), "{command}: {stderr}");
            assert!(!stderr.contains("--max-decompressed"), "{stderr}");
        }
        let error = hsaco::open(shell.path("bomb.o")).unwrap().check(&hsaco::check::Checks::new()).unwrap_err();
        assert_eq!(error.kind(), hsaco::ErrorKind::Limit);
    }
    write_with_notes(&shell, &long_list("x", b"\xc0", MAX_VALUES - 3));
    shell.ok("hsaco kernels bomb.o");
}

#[test]
fn a_dump_and_a_baseline_have_the_same_limit() {
    let shell = Shell::new();
    shell.write("dump", [&b"\x81\xa1x\xdd"[..], &(MAX_VALUES as u32).to_be_bytes(), &vec![0xc0; MAX_VALUES]].concat());
    shell.fails("hsaco apply v5-gfx90a.hsaco dump -n", &["values, which is the limit"]);
    shell.write("baseline.json", format!(r#"{{"name": [{}0]}}"#, r#""","#.repeat(MAX_VALUES)));
    shell.fails("hsaco diff baseline.json v5-gfx90a.hsaco", &["values, which is the limit"]);
}
