//! Tensile's catalogues, as the tests build them.

use std::io::{Read, Write};

use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use hsaco::check::{self, Checks};
use hsaco::{Destination, Patch};
use hsaco_test_support::archives;
use hsaco_test_support::tensile::{self, KERNELS, always, on_processor, typed};
use rmpv::Value;
use serde_json::json;

use super::snapshot;
use crate::harness::Shell;

const GPUS: [(&str, &str); 2] = [("gfx906", "v4-gfx906.hsaco"), ("gfx1030", "v5-gfx1030.hsaco")];
const FALLBACK: &str = "TensileLibrary_Type_SS_fallback";

fn asks_for(gpu: &str) -> Value {
    on_processor(typed("Processor", gpu))
}

fn master(test: Value, gpu: &str) -> Vec<u8> {
    tensile::master(vec![(test, &format!("TensileLibrary_Type_SS_{gpu}")), (always(), FALLBACK)])
}

/// As rocBLAS has it, in the folder that `folder` gives for each GPU. Its helper kernels have other names than ours.
fn rocblas_in(folder: fn(&str) -> String) -> Shell {
    let shell = Shell::new();
    for (gpu, object) in GPUS {
        let folder = folder(gpu);
        let helpers = format!("{folder}/Kernels.so-000-{gpu}.hsaco");
        shell.ok(&format!(
            "mkdir -p {folder} && cp {object} {folder}/{FALLBACK}_{gpu}.hsaco && cp {object} {helpers} \
             && hsaco bundle {object} --compress -o {folder}/TensileLibrary_Type_SS_{gpu}.co"
        ));
        for kernel in KERNELS {
            shell.ok(&format!("hsaco rename {helpers} {kernel} helper_{kernel} -i"));
        }
        shell.write(&format!("{folder}/TensileLibrary_lazy_{gpu}.dat"), master(asks_for(gpu), gpu));
        shell.write(&format!("{folder}/TensileLibrary_Type_SS_{gpu}.dat"), tensile::solutions(&KERNELS, false));
        shell.write(&format!("{folder}/{FALLBACK}.dat"), tensile::solutions(&KERNELS, true));
    }
    shell
}

fn rocblas() -> Shell {
    rocblas_in(|_| "in".into())
}

fn pack(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Each catalogue of one GPU, as a new hipBLASLt has them before they are packed.
fn lite_catalogues(gpu: &str, test: &Value) -> [(String, Vec<u8>); 3] {
    let stem = format!("TensileLibrary_BB_{gpu}");
    [
        (format!("TensileLibrary_lazy_{gpu}"), tensile::master(vec![(test.clone(), &stem)])),
        (format!("TensileLiteLibrary_lazy_{gpu}_Mapping"), tensile::mapping(&stem)),
        (stem, tensile::indexed_solutions(&KERNELS, test)),
    ]
    .map(|(stem, bytes)| (format!("hipblaslt/library/{gpu}/{stem}.dat.zlib"), bytes))
}

fn hipblaslt() -> Shell {
    let shell = Shell::new();
    for (gpu, object) in GPUS {
        let folder = format!("in/hipblaslt/library/{gpu}");
        shell.ok(&format!(
            "mkdir -p {folder} && cp {object} {folder}/Kernels.so-000-{gpu}.hsaco \
             && cp {object} {folder}/TensileLibrary_BB_{gpu}.co"
        ));
        for (path, bytes) in lite_catalogues(gpu, &asks_for(gpu)) {
            shell.write(&format!("in/{path}"), pack(&bytes));
        }
    }
    shell
}

/// The rules of the findings that are no notes.
#[track_caller]
fn rules(shell: &Shell, status: i32, line: &str) -> Vec<String> {
    let (rows, _) = shell.exits(status, &format!("hsaco check {line} --allow not-searched --format json"));
    let rows: Vec<serde_json::Value> = serde_json::from_str(&rows).unwrap();
    rows.iter().map(|row| row["rule"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_file_that_the_master_leads_to_must_exist() {
    for shell in [rocblas(), rocblas_in(|gpu| format!("in/{gpu}"))] {
        assert_eq!(shell.json("hsaco check in --gpu gfx1030,gfx906"), json!([]));
        let needed = shell.ok("find in -type f ! -path '*gfx906*'");
        assert_eq!(needed.lines().count(), 6);
        for file in needed.lines() {
            shell.ok(&format!("mv {file} aside"));
            let (findings, _) = shell.exits(1, "hsaco check in --gpu gfx1030");
            let name = file.rsplit('/').next().unwrap();
            assert!(
                findings.contains("tensile-missing-file") && findings.contains(&format!("lacks {name}")),
                "{findings}"
            );
            assert!(!shell.exits(1, "hsaco check in --gpu gfx1030 --summary").0.contains("served"));
            // A link serves as well as the file.
            shell.ok(&format!("mv aside in/moved && ln -s $PWD/in/moved {file}"));
            if name.ends_with(".dat") {
                shell.ok("hsaco check in --gpu gfx1030");
            }
            shell.ok(&format!("mv in/moved {file}"));
        }
    }
}

#[test]
fn a_catalogue_names_only_kernels_that_are_loaded() {
    let shell = rocblas();
    shell.write("in/TensileLibrary_Type_SS_gfx1030.dat", tensile::solutions(&["gather", "helper_names"], false));
    shell.ok("hsaco check in --gpu gfx1030");
    shell.write("in/TensileLibrary_Type_SS_gfx1030.dat", tensile::solutions(&["gather", "lost", "missed"], false));
    assert_eq!(rules(&shell, 1, "in --gpu gfx1030"), ["tensile-missing-kernel"]);
    assert!(
        shell.exits(1, "hsaco check in --gpu gfx1030").0.contains("lost: TensileLibrary_Type_SS_gfx1030.co lacks 2")
    );
    shell.ok("hsaco check in --gpu gfx906");
}

#[test]
fn a_row_for_another_gpu_is_not_followed() {
    let shell = rocblas();
    let rows = vec![(asks_for("gfx942"), "TensileLibrary_absent"), (always(), FALLBACK)];
    shell.write("in/TensileLibrary_lazy_gfx1030.dat", tensile::master(rows));
    shell.ok("hsaco check in --gpu gfx1030");
    let rows = vec![(typed("Not", asks_for("gfx942")), "TensileLibrary_absent")];
    shell.write("in/TensileLibrary_lazy_gfx1030.dat", tensile::master(rows));
    assert_eq!(rules(&shell, 1, "in --gpu gfx1030"), ["tensile-missing-file"]);
}

#[test]
fn a_master_may_hold_its_solutions_itself() {
    let shell = Shell::new();
    shell.ok("mkdir in && cp v5-gfx1030.hsaco in/Kernels.so-000-gfx1030.hsaco");
    shell.write("in/TensileLibrary_gfx1030.dat", tensile::solutions(&["gather", "tuned"], false));
    assert_eq!(rules(&shell, 1, "in --gpu gfx1030"), ["tensile-missing-kernel"]);
    shell.ok("hsaco rename v5-gfx1030.hsaco names tuned -o in/TensileLibrary_gfx1030.co");
    shell.ok("hsaco retarget in --to gfx1031 --add -i && hsaco check in --gpu gfx1030,gfx1031");
}

#[test]
fn catalogues_in_a_wheel_are_judged_too() {
    let shell = rocblas();
    let names = shell.ok("ls in");
    let files: Vec<_> =
        names.lines().map(|name| (format!("a/library/{name}"), shell.read(&format!("in/{name}")))).collect();
    let wheel = |without: &str| {
        let members = files.iter().filter(|(name, _)| !name.ends_with(without));
        shell.write("a.whl", archives::wheel(&Vec::from_iter(members.map(|(name, bytes)| (&**name, &**bytes)))));
    };
    wheel("nothing");
    shell.ok("hsaco check a.whl --gpu gfx1030");
    wheel("SS_gfx1030.dat");
    assert_eq!(rules(&shell, 1, "a.whl --gpu gfx1030"), ["tensile-missing-file"]);
    assert!(shell.exits(1, "hsaco check a.whl --gpu gfx1030 --summary").0.contains("fails"));
}

#[test]
fn a_new_gpu_gets_the_catalogues_without_the_test_for_the_old_one() {
    for (shell, folder) in [(rocblas(), "out"), (rocblas_in(|gpu| format!("in/{gpu}")), "out/gfx1031")] {
        let before = snapshot(&shell, "in");
        assert!(
            shell.ok("hsaco retarget in --to gfx1031 --add -i --dry-run").contains("TensileLibrary_lazy_gfx1031.dat")
        );
        let (_, remarks) = shell.exits(0, "hsaco retarget in --to gfx1031 --add --copy-rest -o out");
        assert_eq!((snapshot(&shell, "in"), remarks.lines().count()), (before, 1), "{remarks}");
        let written = shell.read(&format!("{folder}/TensileLibrary_lazy_gfx1031.dat"));
        assert_eq!(written, master(on_processor(always()), "gfx1031"));
        assert_eq!(shell.json("hsaco check out --gpu gfx1031,gfx1030"), json!([]));
        assert_eq!(shell.exits(0, "hsaco retarget out --to gfx1031 --add -i").1, "Nothing changes.\n");

        // The code has been copied before.
        let whole = snapshot(&shell, "out");
        shell.ok("rm $(find out -name '*gfx1031.dat') && hsaco retarget out --to gfx1031 --add -i");
        assert_eq!(snapshot(&shell, "out"), whole);
    }
}

#[test]
fn no_catalogue_is_written_that_would_lead_nowhere() {
    for lost in ["TensileLibrary_Type_SS_gfx1030.co", "TensileLibrary_Type_SS_gfx1030.dat"] {
        let shell = rocblas();
        shell.ok(&format!("rm in/{lost}"));
        shell.fails(
            "hsaco retarget in --to gfx1031 --add -i",
            &["cannot write the catalogues for gfx1031", "Type_SS_gfx103"],
        );
        assert_eq!(shell.ok("find in -name '*gfx1031.dat'"), "");
    }
}

#[test]
fn tensilelite_is_packed_indexed_and_mapped() {
    let shell = hipblaslt();
    assert!(rules(&shell, 0, "in --gpu gfx1030,gfx906").is_empty());
    shell.ok("hsaco retarget in --to gfx1031 --add -i && hsaco check in --gpu gfx1031");
    for (path, expected) in lite_catalogues("gfx1031", &on_processor(always())) {
        let mut written = Vec::new();
        ZlibDecoder::new(&*shell.read(&format!("in/{path}"))).read_to_end(&mut written).unwrap();
        assert_eq!(written, expected, "{path}");
    }
    shell.ok("hsaco prune in --keep gfx1031 --delete -i && hsaco check in --gpu gfx1031");
    assert_eq!(shell.ok("find in -type f ! -path '*/gfx1031/*'"), "");

    let catalogue = "in/hipblaslt/library/gfx1031/TensileLibrary_BB_gfx1031.dat.zlib";
    shell.write(catalogue, pack(&tensile::indexed_solutions(&["lost"], &always())));
    assert_eq!(rules(&shell, 1, "in --gpu gfx1031"), ["tensile-missing-kernel"]);
    shell.ok(&format!("truncate -s 30 {catalogue}"));
    assert_eq!(rules(&shell, 1, "in --gpu gfx1031"), ["tensile-damaged"]);
}

#[test]
fn hipblaslt_must_know_the_gpu() {
    let shell = hipblaslt();
    shell.write("in/libhipblaslt.so.1", "\0TensileLibrary_*_gfx1030\0TensileLibrary_*_gfx1032\0");
    shell.fails(
        "hsaco retarget in --to gfx1031 --add -i",
        &["in/libhipblaslt.so.1 has a list of GPUs, and gfx1031 is not"],
    );
    assert_eq!(shell.ok("find in -name '*gfx1031*.zlib'"), "");
    shell.ok("hsaco retarget in --to gfx1032 --add -i && hsaco check in --gpu gfx1032");

    shell.ok("cd in/hipblaslt/library/gfx1030 && mv *_Mapping.dat.zlib TensileLiteLibrary_lazy_Mapping.dat.zlib");
    shell.ok("rm in/libhipblaslt.so.1");
    shell.fails("hsaco retarget in --to gfx1034 --add -i", &["has one file for each solution's number"]);
}

const EXT_OPS: &str = "in/hipblasltExtOpLibrary.dat";
const MAPPING: &str = "in/TensileLiteLibrary_lazy_Mapping.dat";

/// With the extension operations of hipBLASLt 7.1, where the GPUs share one folder and one catalogue.
fn with_ext_ops() -> Shell {
    let shell = rocblas();
    for (gpu, object) in GPUS {
        shell.ok(&format!("cp {object} in/extop_{gpu}.co"));
    }
    shell.write(EXT_OPS, tensile::ext_ops(&["gfx906", "gfx1030"], "gather"));
    shell
}

#[test]
fn extension_operations_need_their_entry_code_and_kernels() {
    let shell = with_ext_ops();
    assert!(rules(&shell, 0, "in --gpu gfx1030,gfx906").is_empty());
    shell.ok("mv in/extop_gfx1030.co aside");
    assert!(shell.exits(1, "hsaco check in --gpu gfx1030").0.contains("lacks extop_gfx1030.co, which"));
    shell.ok("mv aside in/extop_gfx1030.co");
    for (catalogue, rule) in [
        (tensile::ext_ops(&["gfx1030"], "lost"), "tensile-missing-kernel"),
        (tensile::ext_ops(&["gfx906"], "gather"), "tensile-missing-file"),
        (Vec::new(), "tensile-damaged"),
    ] {
        shell.write(EXT_OPS, catalogue);
        assert_eq!(rules(&shell, 1, "in --gpu gfx1030"), [rule]);
    }
    shell.ok(&format!("rm {EXT_OPS}"));
    assert_eq!(rules(&shell, 1, "in --gpu gfx1030"), ["tensile-missing-file"]);
    shell.fails("hsaco retarget in --to gfx1031 --add --force -i", &["hipblasltExtOpLibrary.dat"]);
    shell.exits(1, "hsaco check in --gpu gfx1031");
}

#[test]
fn a_new_gpu_gets_its_entry_for_extension_operations() {
    let shell = with_ext_ops();
    let before = shell.read(EXT_OPS);
    // The second time, the GPU has all but the entry.
    for _ in 0..2 {
        shell.write(EXT_OPS, &before);
        shell.ok("hsaco retarget in --to gfx1031 --add -i && hsaco check in --gpu gfx1031");
        assert_eq!(shell.read(EXT_OPS), tensile::ext_ops(&["gfx906", "gfx1030", "gfx1031"], "gather"));
    }
    assert_eq!(shell.exits(0, "hsaco retarget in --to gfx1031 --add -i").1, "Nothing changes.\n");
    shell
        .ok(&format!("hsaco prune in --keep gfx1031 --delete -i && hsaco check in --gpu gfx1031 && test -s {EXT_OPS}"));
}

#[test]
fn each_gpu_may_have_its_own_extension_operations() {
    let shell = hipblaslt();
    let path = |gpu: &str| format!("in/hipblaslt/library/{gpu}/hipblasltExtOpLibrary_{gpu}.dat");
    shell.ok("cp v5-gfx1030.hsaco in/hipblaslt/library/gfx1030/extop_gfx1030.co");
    shell.write(&path("gfx1030"), tensile::ext_ops(&["gfx1030"], "gather"));
    shell.ok("hsaco retarget in --to gfx1031 --add -i && hsaco prune in --keep gfx1031 --delete -i");
    assert_eq!(shell.read(&path("gfx1031")), tensile::ext_ops(&["gfx1031"], "gather"));
    assert_eq!(shell.ok("hsaco check in --gpu gfx1031 >&2 && find in -type f ! -path '*/gfx1031/*'"), "");
    shell.ok("rm in/hipblaslt/library/gfx1031/*_Mapping*");
    assert_eq!(rules(&shell, 1, "in --gpu gfx1031"), ["tensile-missing-file"]);
}

#[test]
fn a_mapping_is_needed_by_the_releases_that_read_one() {
    let shell = rocblas();
    let stem = "TensileLibrary_Type_SS_gfx1030";
    shell.write(&format!("in/{stem}.dat"), tensile::lite_solutions(&KERNELS, "depthU"));
    assert!(rules(&shell, 0, "in --gpu gfx1030").is_empty());
    shell.write(&format!("in/{stem}.dat"), tensile::lite_solutions(&KERNELS, "synchronizerSizePerWG"));
    assert_eq!(rules(&shell, 1, "in --gpu gfx1030"), ["tensile-missing-file"]);
    shell.write(MAPPING, "");
    assert_eq!(rules(&shell, 1, "in --gpu gfx1030"), ["tensile-damaged"]);
    shell.write(MAPPING, tensile::mapping("TensileLibrary_Type_SS_gfx906"));
    assert!(shell.exits(1, "hsaco check in --gpu gfx1030").0.contains("Mapping.dat has no entry for gfx1030"));
    shell.write(MAPPING, tensile::mapping(stem));
    shell.ok("hsaco prune in --keep gfx1030 --delete -i");
    assert!(rules(&shell, 0, "in --gpu gfx1030").is_empty());
}

#[test]
fn pruning_keeps_the_fallbacks_and_what_a_kept_gpu_leads_to() {
    let shell = rocblas();
    shell.ok("cp -R in out");
    shell.ok("hsaco prune in --keep gfx1030 --copy-rest -o out && test -e out/TensileLibrary_lazy_gfx906.dat");
    shell.ok("hsaco prune in --keep gfx1030 --delete --copy-rest -o out && hsaco check out --gpu gfx1030");
    assert_eq!(shell.ok("ls out"), shell.ok("ls in | grep -v gfx906"));

    // A misspelt name must not cost a GPU its catalogues.
    shell.exits(2, "hsaco prune in --keep gfx1030,gfx960 --delete -i");
    shell.ok("ln -sf TensileLibrary_Type_SS_gfx906.dat in/TensileLibrary_Type_SS_gfx1030.dat");
    shell.ok("hsaco prune in --keep gfx1030 --delete -i && hsaco check in --gpu gfx1030");
    assert_eq!(shell.ok("ls in | grep gfx906"), "TensileLibrary_Type_SS_gfx906.dat\n");
}

#[test]
fn what_is_not_understood_is_left_alone_and_not_judged() {
    let no_solutions = || ("solutions", Value::Array(Vec::new()));
    let unknown_forms = [
        b"index\n".to_vec(),
        tensile::encode(&tensile::map([no_solutions(), ("library", typed("Oracle", "TensileLibrary_x"))])),
        tensile::encode(&tensile::map([no_solutions(), ("library", typed("Single", 0)), ("includes", "x".into())])),
    ];
    for form in unknown_forms {
        let shell = rocblas();
        shell.write("in/TensileLibrary_Type_SS_gfx1030.dat", &form);
        assert_eq!(rules(&shell, 2, "in --gpu gfx1030"), ["not-judged"]);
        assert!(!shell.exits(2, "hsaco check in --gpu gfx1030 --summary").0.contains("served"));
        shell.ok("hsaco check in --gpu gfx1030 --allow not-judged && hsaco check in --gpu gfx906");
        shell
            .fails("hsaco retarget in --to gfx1031 --add -n", &["cannot follow in/TensileLibrary_Type_SS_gfx1030.dat"]);

        let (_, remarks) = shell.exits(0, "hsaco prune in --keep gfx1030 --delete --copy-rest -o kept");
        assert!(remarks.contains("in keeps all its catalogues"), "{remarks}");
        assert_eq!(shell.ok("ls kept | grep dat"), shell.ok("ls in | grep dat"));
        let (_, remarks) = shell.exits(0, "hsaco prune in --keep gfx906 --delete -i");
        assert!(remarks.contains("SS_gfx1030.dat is left alone"), "{remarks}");
        assert_eq!(shell.ok("ls in | grep gfx1030"), "TensileLibrary_Type_SS_gfx1030.dat\n");
    }
}

#[test]
fn the_library_chains_the_edits_of_catalogues() {
    let shell = rocblas();
    shell.ok("hsaco retarget in --to gfx1031 --add --copy-rest -o served");
    shell.ok("hsaco prune served --keep gfx1031 --delete --copy-rest -o theirs");
    let gpu = check::gpu("gfx1031").unwrap();
    let served = hsaco::open(shell.path("in")).unwrap().patch(&Patch::add_target(gpu.clone())).unwrap();
    let pruned = served.patch(&Patch::prune([gpu.clone()]).delete(true)).unwrap();
    assert_eq!(pruned.check(&Checks::new().gpus([gpu])).unwrap(), []);
    assert_eq!(pruned.file_counts().unwrap().total(), 6);
    pruned.save_to(&Destination::StandIn(shell.path("ours"))).unwrap();
    assert_eq!(snapshot(&shell, "ours"), snapshot(&shell, "theirs"));
}
