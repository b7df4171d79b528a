//! `fix`. `runtime/repairs.rs` puts each repair to HIP.

use goblin::elf::Elf;
use goblin::elf::program_header::PT_NOTE;
use hsaco_container::plain_bundle;
use hsaco_test_support::real;
use serde_json::json;

use crate::harness::Shell;

/// The bytes with the first `old` made `new`.
pub(crate) fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
    [&bytes[..at], new, &bytes[at + old.len()..]].concat()
}

/// Where the first note record starts.
pub(crate) fn note_header(object: &[u8]) -> usize {
    Elf::parse(object).unwrap().program_headers.iter().find(|it| it.p_type == PT_NOTE).unwrap().p_offset as usize
}

pub(crate) fn with_note_alignment(object: &[u8], align: u8) -> Vec<u8> {
    const P_ALIGN: usize = 48;
    let elf = Elf::parse(object).unwrap();
    let index = elf.program_headers.iter().position(|it| it.p_type == PT_NOTE).unwrap();
    let mut bytes = object.to_vec();
    bytes[elf.header.e_phoff as usize + index * usize::from(elf.header.e_phentsize) + P_ALIGN] = align;
    bytes
}

#[test]
fn a_rebuilt_symbol_table_has_the_global_symbols_of_the_old_one() {
    let shell = Shell::new();
    assert!(shell.exits(1, "hsaco check stripped.hsaco").1.contains("`hsaco fix` repairs 1 finding"));
    assert!(shell.ok("hsaco check --explain stripped").contains("Rebuilds"));
    shell.ok("hsaco fix stripped.hsaco -o fixed.hsaco && hsaco check fixed.hsaco");
    let globals = |name: &str| {
        let bytes = shell.read(name);
        let elf = Elf::parse(&bytes).unwrap();
        let symbols = elf.syms.iter().filter(|symbol| symbol.st_bind() != 0);
        let mut symbols: Vec<_> =
            symbols.map(|it| (elf.strtab[it.st_name].to_owned(), it.st_value, it.st_size, it.st_info)).collect();
        symbols.sort();
        symbols
    };
    assert!(globals("stripped.hsaco").is_empty());
    assert_eq!(globals("fixed.hsaco"), globals("v4-gfx906.hsaco"));
}

#[test]
fn a_repair_gives_back_what_the_compiler_wrote() {
    let shell = Shell::new();
    let sound = shell.read("v5-gfx90a.hsaco");
    let mut owner = sound.clone();
    owner[note_header(&sound)] = 8;
    shell.write("owner", owner);
    shell.write("alignment", with_note_alignment(&sound, 16));
    shell.write("odd-alignment", with_note_alignment(&sound, 3));
    shell.ok("hsaco set v5-gfx90a.hsaco --unset amdhsa.target --force -o target");
    shell.ok(
        "hsaco set v5-gfx90a.hsaco -k reverse .group_segment_fixed_size=4 kd.group_segment_fixed_size=256 -f -o lds",
    );
    for file in ["owner", "alignment", "odd-alignment"] {
        shell.ok(&format!("hsaco fix {file} --in-place && cmp {file} v5-gfx90a.hsaco"));
    }
    for file in ["target", "lds"] {
        shell.ok(&format!("hsaco fix {file} -i && hsaco check {file}"));
        assert_eq!(shell.json(&format!("hsaco metadata {file}")), shell.json("hsaco metadata v5-gfx90a.hsaco"));
    }
}

#[test]
fn versions_change_only_where_the_code_can_stay() {
    let shell = Shell::new();
    for (file, rocm, version) in [("v3-gfx900", "7.2", 4), ("v3-gfx900", "6.3", 3), ("v6-gfx1100", "6.1", 5)] {
        shell.ok(&format!("hsaco fix {file}.hsaco --rocm {rocm} -o out && hsaco check out --rocm {rocm}"));
        assert_eq!(shell.column("hsaco ls out", "version"), json!([version]));
        shell.ok(&format!(
            "hsaco diff {file}.hsaco out --code --fail-on-increase vgpr_count,code_size --fail-on-removed"
        ));
    }
    shell.ok("hsaco set v6-gfx1100.hsaco '.cluster_dims=[2,1,1]' --force -o clusters.hsaco");
    let refusals = [
        ("v5-gfx90a", "5.2", "hidden arguments of v5 built in"),
        ("v6-gfx1100", "5.2", "hidden arguments of v5 built in"),
        ("v6-gfx12-generic", "6.1", "build for the processor itself"),
        ("clusters", "6.1", "v6 needs ROCm 6.3"),
        ("v2-gfx803", "7.2", "v2 is refused"),
    ];
    for (file, rocm, reason) in refusals {
        let (_, remarks) = shell.exits(1, &format!("hsaco fix {file}.hsaco --rocm {rocm} -o out"));
        assert!(remarks.contains(reason) && remarks.contains("Not repaired"), "{remarks}");
        shell.ok(&format!("cmp {file}.hsaco out"));
    }
}

#[test]
fn an_old_id_changes_only_for_a_release_that_refuses_it() {
    let shell = Shell::new();
    let object = shell.read("v3-gfx900.hsaco");
    shell.write(
        "old",
        plain_bundle(&[("host-x86_64-unknown-linux", &[]), ("hip-amdgcn-amd-amdhsa-gfx900", &object)], 8),
    );
    for options in ["", "--rocm 5.7"] {
        shell.ok(&format!("hsaco fix old {options} -o new && cmp old new"));
    }
    shell.ok("hsaco fix old --rocm 7.2 -o new && hsaco check new --rocm 7.2 --gpu gfx900:xnack+");
    shell.ok("grep -c hipv4-amdgcn-amd-amdhsa--gfx900:xnack+ new");
    shell.exits(1, "hsaco fix old --rocm 7.2 --rule bundle-id -o new");
    assert_eq!(shell.column("hsaco ls new", "version"), json!([3]));
}

#[test]
fn prune_points_to_fix() {
    let shell = Shell::new();
    let (_, remarks) = shell.exits(0, "hsaco prune v6-gfx1100.hsaco --rocm 6.1 -n");
    assert!(remarks.contains("1 object that ROCm 6.1 does not load") && remarks.contains("`hsaco fix`"), "{remarks}");
    assert!(!shell.exits(0, "hsaco prune v6-gfx1100.hsaco --rocm 6.3 -n").1.contains("does not load"));
}

#[test]
fn of_two_repairs_it_makes_none_and_names_both() {
    let shell = Shell::new();
    shell.ok("hsaco set v5-gfx1030.hsaco -k reverse .wavefront_size=64 kd.enable_wavefront_size32=1 -f -o waves");
    shell.ok("hsaco set v5-gfx1030.hsaco -k reverse .workgroup_processor_mode=0 rsrc1.wgp_mode=1 -f -o mode");
    shell.write("target", replaced(&shell.read("v5-gfx1030.hsaco"), b"--gfx1030", b"--gfx1031"));
    for file in ["waves", "mode", "target"] {
        let (_, remarks) = shell.exits(0, &format!("hsaco fix {file} -o out && cmp {file} out"));
        let commands: Vec<_> = remarks.split('`').filter(|part| part.starts_with("hsaco set")).collect();
        assert_eq!(commands.len(), 2, "{remarks}");
        for command in commands {
            shell.ok(&format!("{} -o out", command.replace("hsaco set", &format!("hsaco set {file}"))));
            assert_eq!(shell.json("hsaco check out"), json!([]), "{command}");
        }
    }
}

#[test]
fn what_cannot_be_made_sound_is_left_alone() {
    let shell = Shell::new();
    shell.ok(
        "hsaco set v5-gfx90a.hsaco -k reverse .group_segment_fixed_size=99999 kd.group_segment_fixed_size=4 -f -o vast",
    );
    shell.write("no-descriptor", replaced(&shell.read("stripped.hsaco"), b"\0reverse.kd\0", b"\0reverse.xx\0"));
    for file in ["vast", "no-descriptor"] {
        assert!(!shell.exits(1, &format!("hsaco check {file}")).1.contains("`hsaco fix`"));
        shell.exits(1, &format!("hsaco fix {file} -o out"));
        shell.ok(&format!("cmp {file} out"));
    }
    shell.fails("hsaco fix vast --rule entry-point -n", &["entry-point has no repair"]);
}

#[test]
fn it_reaches_into_folders_wheels_and_archives_and_a_second_run_changes_nothing() {
    let shell = Shell::new();
    shell.ok("mkdir in && cp stripped.hsaco mixed-versions.hsaco v5-gfx90a.hsaco in && echo text > in/notes.txt");
    shell.ok("ar rc in/objects.a stripped.hsaco && python3 -m zipfile -c in/some.whl stripped.hsaco");
    let (planned, _) = shell.exits(0, "hsaco fix in --dry-run");
    shell.exits(1, "hsaco check in");
    let (changes, totals) = shell.exits(0, "hsaco fix in --in-place");
    assert_eq!(changes, planned);
    assert!(totals.contains("4 files changed"), "{totals}");
    shell.ok("hsaco check in && cmp in/v5-gfx90a.hsaco v5-gfx90a.hsaco");
    assert!(shell.exits(0, "hsaco fix in --in-place").1.contains("Nothing changes"));
}

#[test]
fn check_promises_no_repair_inside_a_tar_file() {
    let shell = Shell::new();
    shell.ok("tar czf some.tgz stripped.hsaco");
    assert!(!shell.exits(1, "hsaco check some.tgz").1.contains("`hsaco fix`"));
    shell.exits(1, "hsaco fix some.tgz -o out");
}

#[test]
fn lds_that_only_the_metadata_states_is_a_warning_with_a_repair() {
    let shell = Shell::new();
    shell.ok(
        "hsaco set v5-gfx90a.hsaco -k reverse .group_segment_fixed_size=256 kd.group_segment_fixed_size=0 -f -o lds",
    );
    assert!(shell.ok("hsaco check lds").contains("warning segment-size-mismatch"));
    shell.ok("hsaco fix lds -i && cmp lds v5-gfx90a.hsaco");
}

#[test]
fn a_key_that_only_a_later_note_gains_is_listed() {
    let shell = Shell::new();
    let mut object = shell.read("two-notes.hsaco");
    let last = object.windows(13).rposition(|window| window == b"amdhsa.target").unwrap();
    object[last] = b'x';
    shell.write("later", object);
    assert!(shell.ok("hsaco fix later -n").contains("later notes without amdhsa.target: 1 → 0"));
}

#[test]
fn other_formats_get_the_larger_copy() {
    let shell = Shell::new();
    let vgprs = shell.column("hsaco kernels pal.o", "vgpr_count");
    let raised = replaced(
        &shell.read("pal.o"),
        &[&b".vgpr_count"[..], &[vgprs[0].as_u64().unwrap() as u8]].concat(),
        b".vgpr_count\x64",
    );
    shell.write("raised.o", raised);
    assert!(shell.exits(1, "hsaco check raised.o").0.contains("copies-disagree"));
    shell.ok("hsaco fix raised.o -i && hsaco check raised.o");
    assert!(shell.column("hsaco kernels raised.o", "vgpr_count").as_array().unwrap().contains(&json!(100)));
}

#[test]
#[ignore = "needs scripts/fetch-real-files"]
fn sound_packages_keep_every_byte() {
    let shell = Shell::new();
    for name in ["cupy.whl", "jax.whl", "librocrand.so"] {
        let (_, remarks) = shell.exits(0, &format!("hsaco fix {} --dry-run", real(name).display()));
        assert!(remarks.contains("Nothing changes"), "{name}: {remarks}");
    }
}
