//! `apply` and `edit`.

use serde_json::json;

use crate::elf;
use crate::harness::Shell;

const OBJECTS: [&str; 12] = [
    "v2-gfx803.hsaco",
    "v2-printf.o",
    "v3-gfx900.hsaco",
    "v4-gfx906.hsaco",
    "v5-gfx90a.o",
    "v5-printf.o",
    "v6-gfx12-generic.hsaco",
    "handwritten.hsaco",
    "two-notes.hsaco",
    "mixed-versions.hsaco",
    "pal.o",
    "pal-pairs.o",
];

#[test]
fn an_unedited_dump_in_any_form_changes_nothing() {
    let shell = Shell::new();
    for file in OBJECTS {
        for format in ["yaml", "json", "msgpack"] {
            shell.ok(&format!(
                "hsaco metadata {file} --format {format} | hsaco apply {file} - -o out && cmp {file} out"
            ));
        }
        shell.ok(&format!("hsaco apply {file} llvm/{file}.txt -o out && cmp {file} out"));
    }
}

#[test]
fn an_edited_dump_does_what_set_does_however_it_is_saved() {
    let shell = Shell::new();
    for file in ["v2-gfx803.hsaco", "v5-gfx90a.hsaco", "two-notes.hsaco"] {
        shell.ok(&format!("hsaco set {file} -k gather .private_segment_fixed_size=70000 -o expected"));
        for dump in [
            format!("hsaco metadata {file}"),
            format!("hsaco metadata {file} --format json"),
            format!("cat llvm/{file}.txt"),
        ] {
            let text = shell.ok(&dump).replace(": 164", ": 70000");
            let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            let utf16 = |encode: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(encode).collect::<Vec<_>>();
            let texts = [text.clone(), windows.clone(), text.replace('\n', "\r")].map(String::into_bytes);
            for saved in texts.into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
                shell.write("dump", saved);
                shell.ok(&format!("hsaco apply {file} dump -o out && cmp expected out"));
            }
        }
    }
}

#[test]
fn names_that_look_like_other_things_stay_text() {
    let shell = Shell::new();
    shell.ok("hsaco metadata v5-gfx90a.hsaco | sed \"s/'//g; s/: 164/: 168/\" | hsaco apply v5-gfx90a.hsaco - -o out");
    let document = &elf::documents(&shell.read("out"))[0];
    let names: Vec<_> =
        (0..7).map(|index| document["amdhsa.kernels"][2][".args"][index][".name"].as_str().unwrap()).collect();
    assert_eq!(names, ["n", "y", "on", "null", "inf", "no", "yes"]);
    shell.ok("hsaco metadata handwritten.hsaco | sed 's/: 1024/: 2048/' | hsaco apply handwritten.hsaco - -o out");
    assert_eq!(elf::documents(&shell.read("out"))[0]["amdhsa.kernels"][0][".args"][2][".name"].as_str(), Some("12"));
}

#[test]
fn descriptors_follow_their_kernels_when_the_list_is_reordered() {
    let shell = Shell::new();
    let mut document = shell.json("hsaco metadata v4-gfx906.hsaco");
    document["amdhsa.kernels"].as_array_mut().unwrap().reverse();
    document["amdhsa.kernels"][0][".group_segment_fixed_size"] = json!(64);
    shell.write("dump", document.to_string());
    shell.ok("hsaco apply v4-gfx906.hsaco dump -o out");
    assert_eq!(
        ["reverse.kd", "gather.kd", "names.kd"].map(|name| elf::word(&shell.read("out"), name, 0)),
        [256, 0, 64]
    );
}

#[test]
fn kernels_keep_their_notes_and_their_changes_when_others_go_or_move() {
    let shell = Shell::new();
    let apply = |change: fn(&mut Vec<serde_json::Value>)| {
        let mut document = shell.json("hsaco metadata two-notes.hsaco");
        change(document["amdhsa.kernels"].as_array_mut().unwrap());
        shell.write("dump", document.to_string());
        let printed = shell.ok("hsaco apply two-notes.hsaco dump --force -o out");
        let second = elf::documents(&shell.read("out"))[1]["amdhsa.kernels"].as_array().unwrap().clone();
        assert_eq!(second.iter().map(|it| it[".name"].as_str().unwrap()).collect::<Vec<_>>(), ["lookup"]);
        printed
    };
    let printed = apply(|kernels| {
        kernels.remove(0);
        kernels[2][".max_flat_workgroup_size"] = json!(64);
    });
    assert!(
        printed.lines().count() == 3 && printed.ends_with("lookup: .max_flat_workgroup_size: 256 → 64\n"),
        "{printed}"
    );
    let printed = apply(|kernels| {
        kernels[0][".name"] = json!("flip");
        kernels.swap(0, 1);
    });
    assert!(printed.contains("reverse: .name: \"reverse\" → \"flip\"") && !printed.contains("args"), "{printed}");
    apply(|kernels| kernels.reverse());
}

#[test]
#[ignore = "needs LLVM"]
fn what_llvm_readobj_prints_is_taken_too() {
    let shell = Shell::new();
    for file in OBJECTS {
        shell.ok(&format!("llvm-readobj-22 --notes {file} | hsaco apply {file} - -o out && cmp {file} out"));
    }
}

#[test]
fn a_stream_goes_to_as_many_objects() {
    let shell = Shell::new();
    shell.ok("hsaco metadata containers/mixed.so > all; hsaco apply containers/mixed.so all -o out; cmp containers/mixed.so out");
    shell
        .ok("hsaco metadata containers/mixed.so --format json | tr '\\n' '\\r' | hsaco apply containers/mixed.so - -n");
    shell.ok("sed 's/group_segment_fixed_size: 0/group_segment_fixed_size: 64/' all | hsaco apply containers/mixed.so - -o out");
    assert_eq!(shell.column("hsaco kernels out", "group_segment_fixed_size"), json!(vec![64; 8]));
    shell
        .fails("hsaco apply containers/mixed.so all -t gfx906 -n", &["8 documents for 4 objects", "object 7 (gfx906)"]);
}

#[test]
fn a_mistake_is_reported_with_its_line_and_key() {
    let shell = Shell::new();
    for dump in ["hsaco metadata two-notes.hsaco", "cat llvm/two-notes.hsaco.txt"] {
        let text = shell.ok(dump);
        let lines: Vec<_> = text.lines().collect();
        let index = lines.iter().rposition(|line| line.contains(".vgpr_count:")).unwrap();
        for (typed, phrase) in [
            (".vgpr_cuont: 2", "amdhsa.kernels[3].vgpr_cuont: unknown key"),
            (".vgpr_count: two", "amdhsa.kernels[3].vgpr_count: expected a whole number"),
            (".vgpr_count: 9999", "amdhsa.kernels[3].vgpr_count"),
            (".vgpr_count: [2}", "dump"),
        ] {
            shell.write("dump", [&lines[..index], &[&format!("    {typed}")], &lines[index + 1..]].concat().join("\n"));
            shell.fails("hsaco apply two-notes.hsaco dump -o out", &[&format!("line {}", index + 1), phrase]);
        }
    }
    shell.fails(": | hsaco apply two-notes.hsaco - -o out", &["no document"]);
    shell.fails("echo hello | hsaco apply two-notes.hsaco - -o out", &["must be a map"]);
    assert!(!shell.path("out").exists());
}

#[test]
fn a_key_typed_twice_is_a_mistake() {
    let shell = Shell::new();
    shell.fails(
        "hsaco metadata handwritten.hsaco | sed 's/^\\( *\\).sgpr_count.*/&\\n\\1.vgpr_count: 200/' | hsaco apply handwritten.hsaco - -n",
        &["line", ".vgpr_count", "twice"],
    );
}

#[test]
fn edit_runs_the_editor_and_never_loses_what_was_typed() {
    let shell = Shell::new();
    shell.ok("EDITOR=\"sed -i 's/: 1024/: 2048/'\" hsaco edit handwritten.hsaco -o out");
    assert_eq!(elf::word(&shell.read("out"), "copy_v2.kd", 0), 2048);
    assert_eq!(shell.ok("ls | grep -c yaml || true"), "0\n");

    shell.fails(
        "EDITOR=\"sed -i 's/: 1024/: 512/'\" hsaco edit handwritten.hsaco -o out </dev/null",
        &["must not fall from 1024 to 512", "kept in"],
    );
    shell.ok("hsaco apply handwritten.hsaco hsaco-*.yaml --force -o out");
    assert_eq!(elf::word(&shell.read("out"), "copy_v2.kd", 0), 512);
    shell.fails("EDITOR=false hsaco edit containers/plain.bundle -n", &["one object", "object 1 (gfx906)"]);
}
