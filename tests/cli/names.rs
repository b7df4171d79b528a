//! Finding a kernel by what people and other tools call it.

use std::collections::BTreeSet;

use hsaco_test_support::real;
use serde_json::{Value, json};

use crate::harness::Shell;
use crate::report_page::write_kernels;

pub(crate) const KERNELS: [&str; 12] = [
    "_ZN3lib6detail5scaleILj256EfEEvPT0_NS_3boxINS4_IiEEEE",
    "_ZN3lib6detail5scaleILj512EfEEvPT0_NS_3boxINS4_IiEEEE",
    "_Z3addPfi",
    "_Z3addPfii",
    "gemm",
    "_ZN3lib4gemmIfEEvv",
    "_ZN3lib4eachIZNS_4sortIiEEbT_EUliE_EEvS2_",
    "_ZN3lib4eachIZNS_4sortIiEEbT_EUliE0_EEvS2_",
    "_ZTSZ4mainE6VecAdd",
    "_ZN12_GLOBAL__N_13padILi4EEENSt9enable_ifIXltT_Li8EEvE4typeE3DimIXmiT_Li2EEE",
    "_Z4packIJEEviDpT_",
    "_Z5lanesDv4_fDn",
];

/// A text, and the kernels that it means. The page is held to the same table.
pub(crate) const SPELLINGS: [(&str, &[usize]); 21] = [
    ("gemm.kd", &[4]),
    ("\"_Z3addPfi.kd\"", &[2]),
    ("add(float*, int)", &[2]),
    ("__global__ void add(float *, int)", &[2]),
    ("add(float*,int) [clone .kd]", &[2]),
    ("lib::detail::scale<(unsigned int)256, float>(float*, lib::box<lib::box<int> >)", &[0]),
    ("voidlib::detail::scale<512u,float>(float*,lib::box<lib::box<int>>)", &[1]),
    ("void lib::detail::scale<512u, fl...", &[1]),
    ("…scale<256u, float>(fl…", &[0]),
    ("scale<...", &[0, 1]),
    ("scale<256, float>", &[0]),
    ("lib::scale<512u, float>(float*, box<box<int>>)", &[1]),
    ("detail::scale(float*, box<box<int>>)", &[0, 1]),
    ("gemm<float>", &[5]),
    ("pack<>(int, )", &[10]),
    ("typeinfo name for main::VecAdd", &[8]),
    ("VecAdd", &[8]),
    ("scale<*", &[0, 1]),
    // All that is typed must agree.
    ("other::scale<256u, float>", &[]),
    ("scale<256u, double>", &[]),
    ("add(double*, int)", &[]),
];

/// What the demanglers make of each kernel's name and of its descriptor's.
pub(crate) fn demanglings(shell: &Shell) -> Vec<(String, usize)> {
    let mut all = Vec::new();
    for demangler in ["c++filt", "llvm-cxxfilt-22"] {
        for suffix in ["", ".kd"] {
            let printed = shell.ok(&format!("{demangler} {}{suffix}", KERNELS.join(&format!("{suffix} "))));
            all.extend(printed.lines().map(String::from).zip(0..));
        }
    }
    all
}

fn with_kernels() -> Shell {
    let shell = Shell::new();
    write_kernels(&shell, "names.o", &KERNELS);
    shell
}

fn names(positions: &[usize]) -> Value {
    positions.iter().map(|&at| KERNELS[at]).collect()
}

#[track_caller]
fn assert_means(shell: &Shell, text: &str, expected: &[usize]) {
    shell.write("typed", text);
    let by_option = "hsaco kernels names.o -k \"$(cat typed)\"";
    if expected.is_empty() {
        return shell.fails(by_option, &["nothing matches"]);
    }
    assert_eq!(shell.column(by_option, "name"), names(expected), "{text}");
    let quote = if text.contains('"') { "'" } else { "\\\"" };
    let by_condition = format!("hsaco kernels names.o --where \"name~{quote}$(cat typed){quote}\"");
    assert_eq!(shell.column(&by_condition, "name"), names(expected), "name~{text}");
}

#[test]
fn the_closest_reading_of_a_name_selects() {
    let shell = with_kernels();
    let whole_words: [(&str, &[usize]); 5] =
        [("gemm", &[4]), ("lib::gemm", &[5]), ("add", &[2, 3]), ("scale", &[0, 1]), ("scal", &[])];
    for (text, expected) in SPELLINGS.into_iter().chain(whole_words) {
        assert_means(&shell, text, expected);
    }
}

#[test]
#[ignore = "needs LLVM and binutils"]
fn both_demanglers_spell_a_name_that_selects() {
    let shell = with_kernels();
    for (text, kernel) in demanglings(&shell) {
        assert_means(&shell, &text, &[kernel]);
        let equal = shell.column("hsaco kernels names.o --where \"name==\\\"$(cat typed)\\\"\"", "name");
        assert_eq!(equal, names(&[kernel]), "name=={text}");
    }
}

#[test]
fn an_exact_name_in_any_file_rules_out_the_loose_ones() {
    let shell = Shell::new();
    shell.ok("hsaco rename v5-gfx90a.hsaco gather _ZN3lib6gatherIfEEvv -o loose");
    assert_eq!(shell.column("hsaco kernels loose -k gather", "name"), json!(["_ZN3lib6gatherIfEEvv"]));
    let before = shell.read("loose");
    shell
        .ok("mkdir both; cp loose both/1; cp v5-gfx1030.hsaco both/2; hsaco set both -k gather .vgpr_spill_count=7 -i");
    assert_eq!(shell.read("both/1"), before);
    assert_eq!(shell.column("hsaco kernels both --where vgpr_spill_count==7", "name"), json!(["gather"]));
    assert_eq!(shell.column("hsaco kernels loose v5-gfx1030.hsaco --where name~gather", "name"), json!(["gather"]));
}

#[test]
fn a_part_of_several_names_is_said_to_be_so_and_edits_none() {
    let shell = Shell::new();
    shell.ok("hsaco rename v5-gfx90a.hsaco gather _Z1kIfEvv -o two; hsaco rename two reverse _Z1kIdEvv -i");
    assert!(shell.exits(0, "hsaco kernels two -k k").1.contains("It matches 2 kernels"));
    for edit in ["set two -k k .vgpr_spill_count=7 -i", "rename two k other -i"] {
        shell.fails(&format!("hsaco {edit}"), &["k matches several kernels", "k<float>()", "k<double>()"]);
    }
    shell.ok("hsaco set two -k 'k<*' .vgpr_spill_count=7 -i");
    assert_eq!(shell.column("hsaco kernels two", "vgpr_spill_count"), json!([7, 7, 0]));
}

#[test]
fn an_edit_takes_no_pointer_for_a_glob_and_announces_overloads() {
    let shell = Shell::new();
    shell.ok("hsaco rename v5-gfx90a.hsaco gather _Z1wPfPi -o two; hsaco rename two reverse _Z1wPi -i");
    let set = |text: &str| format!("hsaco set two -k '{text}' .vgpr_spill_count=7 --dry-run");
    for edit in [set("w(float*)"), "hsaco rename two 'w(float*)' other -i".into()] {
        shell.fails(&edit, &["no kernel is called w(float*)", "w(float*, int*)"]);
    }
    for (text, count) in [("w(int*)", 1), ("w(float*)*", 1), ("w(float*, *)", 1), ("w(*)", 2), ("w", 2)] {
        let (changes, warnings) = shell.exits(0, &set(text));
        assert_eq!(changes.matches(".vgpr_spill_count").count(), count, "{text}");
        assert_eq!(warnings.matches("matches several kernels").count(), usize::from(text == "w"), "{text}");
    }
}

#[test]
fn a_truncated_name_in_a_profile_means_all_that_it_fits() {
    let shell = Shell::new();
    let kernels = ["_Z3redPi", "_Z3redILi4EEvPi", "_ZN1b3redEPi", "gemm", "_ZN3lib4gemmIfEEvv"];
    write_kernels(&shell, "k.o", &kernels);
    for (text, expected) in [("red", &kernels[..3]), ("red(int*)", &kernels[..1]), ("gemm", &kernels[3..4])] {
        shell.write("stats.csv", format!("Name,Calls,TotalDurationNs\n{text},10,5000\n"));
        let (listed, warnings) = shell.exits(0, "hsaco kernels k.o --profile stats.csv --columns name --format csv");
        assert_eq!(BTreeSet::from_iter(listed.lines().skip(1)), expected.iter().copied().collect(), "{text}");
        assert_eq!(warnings.contains("match different kernels"), expected.len() > 1, "{text}");
    }
    shell.write("stats.csv", "Name,Calls,TotalDurationNs\nred,10,5000\n");
    assert!(shell.exits(1, "hsaco check k.o --profile stats.csv --deny name==_Z3redILi4EEvPi").0.contains("denied"));
}

#[test]
fn equality_takes_a_whole_name_in_any_spelling() {
    let shell = with_kernels();
    let cases: [(&str, &[usize]); 6] = [
        ("_Z3addPfi", &[2]),
        ("add(float*, int)", &[2]),
        ("void add(float *,int) [clone .kd]", &[2]),
        ("add", &[]),
        ("add(float*)", &[]),
        ("gemm<float>()", &[]),
    ];
    for (text, equal) in cases {
        let others: Vec<_> = (0..KERNELS.len()).filter(|at| !equal.contains(at)).collect();
        for (operator, expected) in [("==", equal), ("!=", &others)] {
            let command = format!("hsaco kernels names.o --where 'name{operator}\"{text}\"'");
            assert_eq!(shell.column(&command, "name"), names(expected), "{command}");
        }
    }
}

#[test]
fn a_name_in_a_condition_that_matches_nothing_gets_a_warning() {
    let shell = Shell::new();
    for command in ["check --deny", "kernels --where"] {
        let warnings = |rest: &str| shell.exits(0, &format!("hsaco {command} {rest} v5-gfx90a.hsaco")).1;
        for test in ["name~gathr", "name==gathr", "name!~gathr*"] {
            let warnings = warnings(&format!("'vgpr_count>999 && {test}'"));
            assert_eq!(warnings.matches("No selected kernel matches the name gathr").count(), 1, "{warnings}");
            assert!(warnings.contains("The nearest name is gather."), "{warnings}");
        }
        assert!(warnings("name~gather -k reverse").contains("No selected kernel matches"));
        assert!(!warnings("'vgpr_count>999 && name~gather'").contains("No selected kernel matches"));
    }
}

#[test]
fn a_miss_offers_only_what_matches() {
    let shell = with_kernels();
    let error = |text: &str| shell.exits(2, &format!("hsaco kernels names.o -k '{text}'")).1;
    for (text, nearest) in [("sclae", "scale<256u"), ("*Scael*", "scale<256u"), ("scale<512u, double>", "scale<512u")] {
        let error = error(text);
        assert!(error.lines().nth(1).unwrap().contains(nearest) && !error.contains("part of a name"), "{error}");
    }
    assert!(error("cal").contains("'*cal*' matches part of a name"));
    assert_eq!(error("nobody").trim(), "error: nothing matches the kernel nobody: `hsaco kernels` lists what there is");
    assert!(shell.exits(0, "hsaco kernels names.o -k gemm -k lanse").1.contains("The nearest name is lanes("));
}

#[test]
fn a_baseline_holds_however_it_spells_a_name() {
    let shell = Shell::new();
    shell.ok("hsaco rename v5-gfx90a.hsaco gather _ZN3lib1kILj3EEEvv -o new");
    let saved = shell.ok("hsaco kernels new -C --format json");
    assert!(saved.contains("k<3u>"));
    shell.write("old.json", saved.replace("k<3u>", "k<(unsigned int)3>"));
    for selection in ["", "-k k", "-k 'lib::k<(unsigned int)3>'", "-k '*<(unsigned int)3*'"] {
        let diff = format!("hsaco diff old.json new --fail-on-added --fail-on-removed {selection}");
        assert_eq!(shell.json(&diff), json!([]), "{selection}");
    }
}

/// The distinct names in a file.
pub(crate) fn names_in(shell: &Shell, file: &str) -> Vec<String> {
    let listed = shell.ok(&format!("hsaco kernels {file} --columns name --format csv"));
    BTreeSet::from_iter(listed.lines().skip(1).map(String::from)).into_iter().collect()
}

pub(crate) fn demangled_by(shell: &Shell, demangler: &str, names: &[String]) -> Vec<String> {
    shell.write("mangled", names.join("\n") + "\n");
    shell.ok(&format!("{demangler} < mangled")).lines().map(String::from).collect()
}

#[test]
#[ignore = "needs LLVM, binutils and the real files"]
fn real_names_are_spelt_as_by_gnu_and_found_from_both_demanglers() {
    let shell = Shell::new();
    let mut rng = fastrand::Rng::with_seed(1);
    for (file, selection) in [("librocsparse.so", "-t gfx90a"), ("cupy.whl", ""), ("jax10-pjrt.whl", "-t gfx942")] {
        shell.link(file, real(file));
        let all = names_in(&shell, &format!("{file} {selection}"));
        let squeezed = |name: &str| name.replace("> ", ">");
        for (name, expected) in all.iter().zip(demangled_by(&shell, "c++filt", &all)) {
            assert_eq!(squeezed(&hsaco::names::demangled(name)), squeezed(&expected), "{name}");
        }
        // Neighbours in this order are the names that are easiest to confuse.
        let start = rng.usize(..all.len() - 40);
        let slice = &all[start..start + 40];
        write_kernels(&shell, "slice.o", slice);
        let files = hsaco::open(shell.path("slice.o")).unwrap();
        for demangler in ["c++filt", "llvm-cxxfilt-22"] {
            for (name, text) in slice.iter().zip(demangled_by(&shell, demangler, slice)).step_by(4) {
                let chosen = files.select(&hsaco::Selection::new().kernels([&text])).unwrap();
                let found = chosen.walk_one(|object| {
                    Ok(Some(Vec::from_iter(object.kernels()?.iter().map(|kernel| kernel.name().to_owned()))))
                });
                assert_eq!(found.unwrap(), [name.as_str()], "{text}");
            }
        }
    }
}
