//! `rename`, `retarget` and `notes`.

use serde_json::json;

use crate::elf;
use crate::harness::Shell;

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// The address of a dynamic symbol, found as a loader would: once through `.hash`, once through `.gnu.hash`.
fn look_up(bytes: &[u8], name: &str) -> [Option<u64>; 2] {
    let elf = goblin::elf::Elf::parse(bytes).unwrap();
    let address = |index: u32| {
        let symbol = elf.dynsyms.get(index as usize)?;
        (elf.dynstrtab.get_at(symbol.st_name) == Some(name)).then_some(symbol.st_value)
    };

    let table = words(elf::section(bytes, ".hash"));
    let (buckets, chains) = table[2..].split_at(table[0] as usize);
    let hash = name.bytes().fold(0u32, |hash, byte| {
        let sum = (hash << 4).wrapping_add(byte.into());
        (sum ^ (sum & 0xf000_0000) >> 24) & 0x0fff_ffff
    });
    let chain =
        std::iter::successors(Some(buckets[hash as usize % buckets.len()]), |&index| Some(chains[index as usize]));
    let by_hash = chain.take_while(|&index| index != 0).find_map(address);

    let table = words(elf::section(bytes, ".gnu.hash"));
    let (bloom, rest) = table[4..].split_at(2 * table[2] as usize);
    let (buckets, hashes) = rest.split_at(table[0] as usize);
    let hash = name.bytes().fold(5381u32, |hash, byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
    let has_bit = |bit: u32| bloom[(hash / 64 % table[2] * 2 + bit % 64 / 32) as usize] >> (bit % 32) & 1 == 1;
    let first = Some(buckets[hash as usize % buckets.len()])
        .filter(|&first| first != 0 && has_bit(hash) && has_bit(hash >> table[3]));
    let stored = |index: u32| hashes[(index - table[1]) as usize];
    let chain = std::iter::successors(first, |&index| (stored(index) & 1 == 0).then_some(index + 1));
    [by_hash, chain.filter(|&index| stored(index) | 1 == hash | 1).find_map(address)]
}

#[test]
fn a_much_longer_name_is_found_at_the_same_address_everywhere() {
    let (shell, name) = (Shell::new(), format!("gather{}", "_long".repeat(32)));
    for (file, suffixes) in [("v5-gfx90a.hsaco", &["", ".kd"][..]), ("v2-gfx803.hsaco", &[""])] {
        shell.ok(&format!("hsaco rename {file} gather {name} -o out"));
        let (old, new) = (shell.read(file), shell.read("out"));
        elf::assert_nothing_moved(&old, &new);
        for suffix in suffixes {
            let address = elf::symbol(&old, &format!("gather{suffix}")).0.st_value;
            assert_eq!(elf::symbol(&new, &format!("{name}{suffix}")).0.st_value, address);
            assert_eq!(look_up(&new, &format!("{name}{suffix}")), [Some(address); 2]);
            assert_eq!(look_up(&new, &format!("gather{suffix}")), [None; 2]);
        }
        let kernel = &shell.json(&format!("hsaco show out -k {name}"))[0];
        assert!(kernel["metadata"]["symbol"].as_str().unwrap().starts_with(&name) && kernel["descriptor"].is_object());
        shell.ok(&format!("hsaco set {file} -k gather .name={name} -o by-set && cmp out by-set"));
    }
}

#[test]
fn code_that_has_another_name_than_its_kernel_is_renamed_too() {
    let shell = Shell::new();
    shell.ok("hsaco rename handwritten.hsaco copy move -o out");
    let (old, new) = (shell.read("handwritten.hsaco"), shell.read("out"));
    for (before, after) in [("copy_v2", "move"), ("copy_v2.kd", "move.kd")] {
        assert_eq!(look_up(&new, after), [Some(elf::symbol(&old, before).0.st_value); 2]);
    }
}

#[test]
fn renaming_is_refused_where_it_would_break_something() {
    let shell = Shell::new();
    shell.fails("hsaco rename v4-gfx906.hsaco gather names -n", &["already a kernel named names"]);
    shell.fails("hsaco rename v4-gfx906.hsaco nobody other -n", &["nothing matches"]);
    shell.fails("hsaco rename two-notes.hsaco gather __clang_ocl_kern_imp_names -n", &["__clang_ocl_kern_imp_names"]);
    shell.fails("hsaco rename containers/mixed.so second other -n", &["the host code registers it"]);
    shell.ok("hsaco rename containers/compressed-v3.co first other -o out");
    assert_eq!(shell.column("hsaco kernels out", "name"), json!(["other", "other"]));
}

#[test]
fn retargeting_gives_what_clang_writes() {
    let shell = Shell::new();
    shell.ok("hsaco retarget v5-gfx1030.hsaco --to gfx1031 -o out && cmp out v5-gfx1031.hsaco");
    shell.fails("hsaco retarget v5-gfx1030.hsaco --to gfx942 -o refused", &["not known to run on gfx942", "--force"]);
    shell.fails("hsaco retarget v5-gfx90a.hsaco --to gfx90a -o refused", &["built for xnack- only"]);
    shell.fails("hsaco retarget v5-gfx1030.hsaco --to gfx10-3-generic -o refused", &["v5 cannot name gfx10-3-generic"]);
    assert!(!shell.path("refused").exists());

    shell.ok("hsaco retarget two-notes.hsaco --to gfx942:xnack- -o out");
    let out = shell.read("out");
    assert_eq!(words(&out[48..52]), [0x64c]);
    for document in elf::documents(&out) {
        assert_eq!(document["amdhsa.target"].as_str(), Some("amdgcn-amd-amdhsa--gfx942:xnack-"));
    }
}

#[test]
fn v2_is_retargeted_in_its_notes_and_its_kernels() {
    let shell = Shell::new();
    shell.ok("hsaco retarget v2-printf.o --to gfx902:xnack+ -o out");
    let out = shell.read("out");
    assert_eq!(words(&elf::notes(&out, 3)[0][4..16]), [9, 0, 3]);
    assert_eq!(elf::notes(&out, 11), [b"amdgcn-amd-amdhsa--gfx903"]);
    assert_eq!((words(&out[48..52])[0], elf::word(&out, "greet", 12) >> 16), (0x12d, 2));
}

#[test]
fn the_bundle_id_follows_and_add_keeps_the_original() {
    let shell = Shell::new();
    shell.ok("hsaco retarget containers/plain.bundle -t gfx1030 --to gfx1031 -o out");
    assert_eq!(shell.ok("grep -ac hipv4-amdgcn-amd-amdhsa--gfx1031 out; grep -ac gfx1030 out || true"), "1\n0\n");
    shell.ok("hsaco retarget containers/mixed.so -t gfx1030 --to gfx1031 --add -o out");
    assert_eq!(shell.column("hsaco ls out", "target"), json!(["gfx1030", "gfx906", "gfx1031"].repeat(4)));
    shell.fails("hsaco retarget out -t gfx1030 --to gfx1031 -n", &["already has an entry for gfx1031"]);
    shell.fails("hsaco retarget v5-gfx1030.hsaco --to gfx1031 --add -n", &["put it in a bundle"]);
}

#[test]
fn notes_are_added_where_loaders_look_and_removed_again() {
    let shell = Shell::new();
    shell.write("data", "12345");
    for file in ["v2-gfx803.hsaco", "v5-gfx90a.hsaco", "v5-gfx90a.o"] {
        shell.ok(&format!("hsaco notes {file} --add ACME:0x77=data -o out"));
        let out = shell.read("out");
        assert_eq!(elf::notes(&out, 0x77), [b"12345"]);
        assert!(elf::section(&out, ".note").starts_with(elf::section(&shell.read(file), ".note")));
        assert!(elf::section(&out, ".note").ends_with(b"12345\0\0\0"));
        assert_eq!(shell.ok("hsaco notes out --dump ACME"), "12345");
        shell.ok("hsaco notes out --remove ACME:0x77 -i");
        assert_eq!(elf::section(&shell.read("out"), ".note"), elf::section(&shell.read(file), ".note"));
    }
    assert_eq!(
        shell.column("hsaco notes v2-gfx803.hsaco", "contents"),
        json!(["2.1", "AMD:AMDGPU:8:0:3", "amdgcn-amd-amdhsa--gfx803", "3 kernels"])
    );
    shell.fails("hsaco notes v2-gfx803.hsaco --remove 9 -n", &["no such note"]);
    shell.fails(
        "hsaco notes v2-gfx803.hsaco --add A:1=- --add B:1=- -n <data",
        &["only one file can be standard input"],
    );
}

#[test]
fn merging_leaves_one_note_with_every_kernel() {
    let shell = Shell::new();
    shell.ok("hsaco notes mixed-versions.hsaco --merge -o out");
    let [document] = &elf::documents(&shell.read("out"))[..] else { panic!("more than one note") };
    assert_eq!(document["amdhsa.kernels"].as_array().unwrap().len(), 4);
}

#[test]
fn merging_does_not_drop_a_note_that_is_no_map() {
    let shell = Shell::new();
    shell.ok(r"printf '\244text' | hsaco notes v5-gfx90a.hsaco --add AMDGPU:32=- --force -o odd");
    shell.fails("hsaco notes odd --merge -n", &["note 1 holds no map"]);
}
