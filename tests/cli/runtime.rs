//! Programs are built, edited and then run under ROCm's HIP runtimes, on a simulated GPU. See `docs/testing.md`.

mod repairs;
mod sweep;

use hsaco_container::{Compression, Method, compress, plain_bundle};
use hsaco_test_support::runtime::{self, ALL_RIGHT, MODULE_RIGHT, Outcome, Runtime, Runtimes};

use crate::harness::Shell;

const TARGETS: &str = "gfx900,gfx942,gfx1030";
const PROGRAMS: [&str; 2] = ["program", "library.so"];
/// A gfx9 and a gfx10, each with a processor that runs its code unchanged and that [`TARGETS`] lacks.
const GPUS: [(&str, &str); 2] = [("gfx900", "gfx902"), ("gfx1030", "gfx1031")];

/// Makes the metadata far too large for its place, and the bundle for its own.
const GROW_NOTE: &str = "hsaco set $FILE -i --create .padding=$(seq -s x 3000)";
const MORE_LDS: &str = "hsaco set $FILE -i -k reverse .group_segment_fixed_size=4096";
const MORE_REGISTERS: &str = "hsaco set $FILE -i -k wide .vgpr_count=96 .sgpr_count=80";

/// Puts in the object from `right.co`.
fn replace(gpu: &str) -> String {
    format!("hsaco extract right.co -t {gpu} -o for-$FILE-{gpu} && hsaco replace $FILE -i -t {gpu} for-$FILE-{gpu}/*")
}

struct Bench {
    shell: Shell,
    runtimes: Runtimes,
}

impl Bench {
    /// A folder with these files built for these targets.
    fn new(targets: &str, files: &[&str]) -> Self {
        let bench = Self { shell: Shell::new(), runtimes: Runtimes::default() };
        files.iter().for_each(|file| bench.build(targets, "", file));
        bench
    }

    fn build(&self, targets: &str, options: &str, file: &str) {
        runtime::build(targets, options, &self.shell.path(file));
    }

    /// Runs shell lines on a copy of a file, which they know as `$FILE`, and returns the copy's name.
    #[track_caller]
    fn edit(&self, file: &str, lines: &[&str]) -> String {
        let copy = format!("edited-{file}");
        self.shell.ok(&format!("cp {file} {copy}"));
        for line in lines {
            let before = self.shell.read(&copy);
            self.shell.ok(&format!("FILE={copy}; {line}"));
            assert!(self.shell.read(&copy) != before, "{line} changed nothing in {file}");
        }
        copy
    }

    /// The outcome that all runtimes must agree on.
    #[track_caller]
    fn under_each(&self, run: impl Fn(&Runtime) -> Outcome) -> Outcome {
        let [old, new] = self.runtimes.all().map(run);
        let agree = old.results == new.results && old.dispatches() == new.dispatches();
        assert!(agree, "the runtimes differ:\n{old:?}\n{new:?}");
        new
    }

    /// Runs a program under each runtime. `check` must pass it for that release exactly if the runtime loads it.
    #[track_caller]
    fn run(&self, gpu: &str, program: &str) -> Outcome {
        self.under_each(|runtime| self.run_under(runtime, gpu, program))
    }

    /// The same for a module, whose kernel is launched as `scale`.
    #[track_caller]
    fn run_module(&self, gpu: &str, module: &str, kernel: &str) -> Outcome {
        self.under_each(|runtime| self.run_module_under(runtime, gpu, module, kernel))
    }

    #[track_caller]
    fn run_under(&self, runtime: &Runtime, gpu: &str, program: &str) -> Outcome {
        let outcome = runtime.run(gpu, &self.shell.path(program), &[]);
        self.compare_with_check(runtime, gpu, program, &outcome);
        outcome
    }

    #[track_caller]
    fn run_module_under(&self, runtime: &Runtime, gpu: &str, module: &str, kernel: &str) -> Outcome {
        let outcome = runtime.run_module(gpu, &self.shell.read(module), kernel);
        self.compare_with_check(runtime, gpu, module, &outcome);
        outcome
    }

    #[track_caller]
    fn compare_with_check(&self, runtime: &Runtime, gpu: &str, file: &str, outcome: &Outcome) {
        let line = format!("hsaco check {file} --gpu {gpu} --rocm {}", runtime.release());
        let check = self.shell.sh(&line);
        let findings = String::from_utf8_lossy(&check.stdout);
        assert_eq!(check.status.code(), Some(i32::from(!outcome.loaded())), "{line}\n{findings}\n{outcome:?}");
    }

    #[track_caller]
    fn expect_right(&self, gpu: &str, program: &str) -> Outcome {
        let outcome = self.run(gpu, program);
        assert_eq!(outcome.results, ALL_RIGHT, "{program} on {gpu}\n{}", outcome.log);
        outcome
    }

    #[track_caller]
    fn expect_no_code(&self, gpu: &str, program: &str) {
        let Runtimes { rocm_6, rocm_7 } = &self.runtimes;
        let old = self.run_under(rocm_6, gpu, program);
        assert_eq!(old.results, "refused: hipErrorInvalidDeviceFunction\n", "{program} on {gpu}");
        // HIP 7.2 crashes after this message.
        let new = self.run_under(rocm_7, gpu, program);
        assert!(!new.loaded() && new.log.contains("No compatible code objects"), "{program} on {gpu}: {new:?}");
    }
}

/// Tests the executable and the library on each of [`GPUS`]. `test` gets the file, the GPU and its relative.
fn on_each(test: impl Fn(&Bench, &str, &str, &str)) {
    let bench = Bench::new(TARGETS, &PROGRAMS);
    for program in PROGRAMS {
        GPUS.iter().for_each(|(gpu, relative)| test(&bench, program, gpu, relative));
    }
}

/// Whether the GPU was told to give a kernel the resources of [`MORE_LDS`], and one those of [`MORE_REGISTERS`].
fn got_more(outcome: &Outcome) -> (bool, bool) {
    (outcome.log.contains("dispatch: 4096 bytes of LDS"), outcome.log.contains(", 96 VGPRs"))
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn each_runtime_is_the_release_that_check_is_told() {
    let bench = Bench::new("gfx900", &PROGRAMS);
    bench.runtimes.sweep(&PROGRAMS, |runtime, program| {
        let version = runtime.run("gfx900", &bench.shell.path(program), &["--version"]).results;
        if version.trim_end() == runtime.release() { Ok(()) } else { Err(format!("{program} runs under {version}")) }
    });
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn unedited_programs_run_only_where_they_have_code() {
    on_each(|bench, program, gpu, relative| {
        assert_eq!(got_more(&bench.expect_right(gpu, program)), (false, false));
        bench.expect_no_code(relative, program);
    });
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_grown_note_runs() {
    on_each(|bench, program, gpu, _| drop(bench.expect_right(gpu, &bench.edit(program, &[GROW_NOTE]))));
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn more_lds_and_more_registers_reach_the_gpu() {
    on_each(|bench, program, gpu, _| {
        assert_eq!(got_more(&bench.expect_right(gpu, &bench.edit(program, &[MORE_LDS]))), (true, false));
        assert_eq!(got_more(&bench.expect_right(gpu, &bench.edit(program, &[MORE_REGISTERS]))), (false, true));
    });
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn too_little_lds_and_too_few_registers_are_refused_for_a_reason() {
    let too_little_lds = "hsaco set $FILE -i -k reverse .group_segment_fixed_size=512";
    let too_few_vgprs = "hsaco set $FILE -i -k wide .vgpr_count=16";
    on_each(|bench, program, gpu, _| {
        let forced = |line| {
            let line = format!("{line} -t {gpu}");
            bench.shell.fails(&format!("FILE={program}; {line}"), &["--force"]);
            bench.run(gpu, &bench.edit(program, &[&format!("{line} --force")])).results
        };
        assert_eq!(forced(too_little_lds), ALL_RIGHT.replace("reverse: right", "reverse: wrong"));
        let fault = "fault: v40 is beyond the 16 allocated registers";
        assert_eq!(forced(too_few_vgprs), ALL_RIGHT.replace("wide: right", fault));
    });
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_renamed_kernel_is_found_in_a_module_by_its_new_name_alone() {
    let bench = Bench::new(TARGETS, &["bundle.co"]);
    let long_name = "scale_".repeat(100);
    for (gpu, _) in GPUS {
        bench.shell.ok(&format!("hsaco extract bundle.co -t {gpu} -o {gpu} && mv {gpu}/* bare.hsaco"));
        for (module, name) in [("bundle.co", "s"), ("bundle.co", &long_name), ("bare.hsaco", &long_name)] {
            let renamed = bench.edit(module, &[&format!("hsaco rename $FILE -i scale {name}")]);
            assert_eq!(bench.run_module(gpu, &renamed, name).results, MODULE_RIGHT);
            let by_old_name = bench.under_each(|runtime| runtime.run_module(gpu, &bench.shell.read(&renamed), "scale"));
            assert_eq!(by_old_name.results, "refused: hipErrorNotFound\n");
        }
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn an_added_target_runs_beside_the_old_one() {
    on_each(|bench, program, gpu, relative| {
        let added = bench.edit(program, &[&format!("hsaco retarget $FILE -i -t {gpu} --to {relative} --add")]);
        bench.expect_right(relative, &added);
        bench.expect_right(gpu, &added);
    });
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_pruned_program_runs_only_on_the_gpu_that_was_kept() {
    on_each(|bench, program, gpu, _| {
        let pruned = bench.edit(program, &[&format!("hsaco prune $FILE -i --keep {gpu}")]);
        bench.expect_right(gpu, &pruned);
        bench.expect_no_code("gfx942", &pruned);
    });
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_compressed_program_runs() {
    on_each(|bench, program, gpu, _| {
        bench.expect_right(gpu, &bench.edit(program, &["hsaco prune $FILE -i --compress"]));
    });
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_bundle_with_the_host_id_of_rocm_5_runs_once_it_is_compressed() {
    const GPU: &str = "gfx1030";
    let bench = Bench::new(GPU, &["kernels.co"]);
    bench.shell.ok("hsaco extract kernels.co -o objects && mv objects/* object");
    let object = bench.shell.read("object");
    let plain =
        plain_bundle(&[("host-x86_64-unknown-linux", &[]), ("hipv4-amdgcn-amd-amdhsa--gfx1030", &object)], 4096);
    let build_around = |bundle: &[u8], program| {
        let bundle = bench.shell.write("bundle", bundle);
        let options = format!("--offload-host-only -Xclang -fcuda-include-gpubinary -Xclang {}", bundle.display());
        bench.build(GPU, &options, program);
    };
    build_around(&plain, "plain");
    bench.expect_right(GPU, "plain");
    bench.expect_right(GPU, &bench.edit("plain", &["hsaco prune $FILE -i --compress"]));

    // With that id in a compressed bundle, the program runs only under ROCm 6. Any edit of the bundle repairs it.
    build_around(&compress(&plain, Compression { version: 2, method: Method::Zstd }).unwrap(), "compressed");
    assert_eq!(bench.run_under(&bench.runtimes.rocm_6, GPU, "compressed").results, ALL_RIGHT);
    assert!(!bench.run_under(&bench.runtimes.rocm_7, GPU, "compressed").loaded());
    for line in ["hsaco prune $FILE -i --compress", MORE_LDS] {
        bench.expect_right(GPU, &bench.edit("compressed", &[line]));
    }
}

#[test]
#[ignore = "needs HIP, LLVM and unzip"]
fn a_program_with_appended_data_runs_and_keeps_it() {
    let bench = Bench::new(TARGETS, &["program"]);
    let shell = &bench.shell;
    let zipfile = |mode: &str, file: &str, call: &str| {
        shell
            .ok(&format!("python3 -c 'import zipfile; z = zipfile.ZipFile(\"{file}\", \"{mode}\"); {call}; z.close()'"))
    };
    let prune = "hsaco prune $FILE -i --keep gfx1030";

    // Python counts the offsets from the start of the program, and unzip fails on any others.
    shell.ok("cp program with-zip");
    zipfile("a", "with-zip", r#"z.writestr("a.txt", "text")"#);
    for line in [prune, GROW_NOTE] {
        let edited = bench.edit("with-zip", &[line]);
        assert_ne!(shell.read(&edited).len(), shell.read("with-zip").len());
        assert_eq!(shell.ok(&format!("unzip -p {edited} a.txt")), "text");
        assert_eq!(zipfile("r", &edited, r#"print(z.read("a.txt").decode())"#), "text\n");
        bench.expect_right("gfx1030", &edited);
    }

    shell.ok("cp program with-data && echo data >> with-data");
    shell.fails(&format!("FILE=with-data; {GROW_NOTE}"), &["the 5 bytes that were appended", "would move"]);
    let (_, remarks) = shell.exits(0, "hsaco prune with-data --keep gfx1030 -o pruned");
    assert!(remarks.contains("must not move"), "{remarks}");
    assert_eq!(&shell.read("pruned")[shell.read("program").len()..], b"data\n");
    bench.expect_right("gfx1030", "pruned");
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_module_in_format_3_runs_once_it_has_another() {
    let bench = Bench::new(TARGETS, &[]);
    bench.build(TARGETS, "--offload-compress", "new.co");
    let Runtimes { rocm_6, rocm_7 } = &bench.runtimes;
    assert!(!bench.run_module_under(rocm_6, "gfx1030", "new.co", "scale").loaded());
    assert_eq!(bench.run_module_under(rocm_7, "gfx1030", "new.co", "scale").results, MODULE_RIGHT);
    for options in ["--compress", "--rocm 6.3", "--rocm 6.0"] {
        let converted = bench.edit("new.co", &[&format!("hsaco prune $FILE -i {options}")]);
        assert_eq!(bench.run_module("gfx1030", &converted, "scale").results, MODULE_RIGHT, "{options}");
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_program_without_its_debug_sections_runs() {
    let bench = Bench::new(TARGETS, &[]);
    for program in PROGRAMS {
        bench.build(TARGETS, "-g", program);
        let has_debug_sections = |file: &str| bench.shell.ok(&format!("hsaco size {file}")).contains(".debug_");
        for (gpu, _) in GPUS {
            let all = format!("hsaco prune $FILE -i --keep {gpu} --strip-debug --compress");
            for lines in [&["hsaco prune $FILE -i --strip-debug"][..], &[GROW_NOTE, &all]] {
                let stripped = bench.edit(program, lines);
                assert!(has_debug_sections(program) && !has_debug_sections(&stripped));
                assert!(bench.shell.read(&stripped).len() < bench.shell.read(program).len(), "{lines:?}");
                bench.expect_right(gpu, &stripped);
            }
        }
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn an_install_runs_on_the_gpu_that_it_was_made_to_serve() {
    let bench = Bench::new(TARGETS, &PROGRAMS);
    bench.shell.ok("mkdir in && cp program in && cp library.so in/library.so.1 && ln -s library.so.1 in/library.so");
    for (_, relative) in GPUS {
        bench.shell.ok(&format!("hsaco retarget in --to {relative} --add --copy-rest -o {relative}"));
        PROGRAMS.iter().for_each(|program| drop(bench.expect_right(relative, &format!("{relative}/{program}"))));
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_replaced_object_is_the_one_that_runs() {
    let bench = Bench::new(TARGETS, &["right.co"]);
    for program in PROGRAMS {
        bench.build(TARGETS, "-DWRONG", program);
        for (gpu, _) in GPUS {
            let mended = bench.edit(program, &[&replace(gpu)]);
            bench.expect_right(gpu, &mended);
            assert_eq!(bench.run("gfx942", &mended).results, ALL_RIGHT.replace("scale: right", "scale: wrong"));
        }
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn an_object_with_other_hidden_arguments_runs() {
    let bench = Bench::new(TARGETS, &["right.co"]);
    bench.build(TARGETS, "-DWRONG -D__builtin_amdgcn_workgroup_size_x()=256", "program");
    let has_hidden = |file: &str| bench.shell.ok(&format!("hsaco metadata {file} -t gfx900")).contains("hidden_");
    assert!(has_hidden("right.co") && !has_hidden("program"));
    for (gpu, _) in GPUS {
        bench.expect_right(gpu, &bench.edit("program", &[&replace(gpu)]));
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_writable_fatbin_can_grow_and_shrink() {
    let bench = Bench::new(TARGETS, &[]);
    for program in PROGRAMS {
        // As the compiler of ROCm 3 flagged it.
        runtime::build_with(TARGETS, "", &bench.shell.path(program), |object| {
            bench
                .shell
                .ok(&format!("llvm-objcopy-22 --set-section-flags .hip_fatbin=alloc,load,data {}", object.display()));
        });
        let is_writable =
            |file: &str| bench.shell.ok(&format!("readelf -SW {file} | grep -F .hip_fatbin")).contains(" WA ");
        assert!(is_writable(program));
        let add = "hsaco retarget $FILE -i --to gfx1031 --add";
        let prune = |gpu| format!("hsaco prune $FILE -i --keep {gpu}");
        let added = bench.edit(program, &[add]);
        assert!(!is_writable(&added));
        bench.expect_right("gfx900", &added);
        bench.expect_right("gfx1031", &added);
        bench.expect_right("gfx1031", &bench.edit(program, &[add, &prune("gfx1031"), "strip $FILE"]));
        bench.expect_right("gfx1030", &bench.edit(program, &[&prune("gfx1030"), GROW_NOTE, add, "strip $FILE"]));
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_kernel_that_was_edited_as_assembly_computes_the_new_result() {
    // `lookup` now flips bits of the prime that it has read. It moves 4 KiB away from the primes, and waits
    // come between the instruction that takes its own address and those that add to that.
    let edit = r"sed -i 's/^.globl lookup$/.fill 1024, 4, 0xbf800000\n&/
        /^lookup:/,/^.size lookup/ {
        s/^  s_getpc_b64.*/&\n  s_nop 0/
        s/^  s_add_u32.*@rel32@lo.*/  s_nop 0\n&/
        s/^  global_store_dword [^,]*, \([^,]*\),.*/  v_xor_b32 \1, 100, \1\n&/
    }' mended.s";
    let bench = Bench::new(TARGETS, &[]);
    for program in PROGRAMS {
        bench.build(TARGETS, "-DMASK=100", program);
        for (gpu, _) in GPUS {
            let not_yet = ALL_RIGHT.replace("lookup: right", "lookup: wrong");
            assert_eq!(bench.run(gpu, program).results, not_yet);
            let recipe = [
                &format!("hsaco disasm $FILE -t {gpu} --format asm > mended.s"),
                edit,
                &format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu={gpu} mended.s -o mended.hsaco"),
                "hsaco check --code mended.hsaco",
                "hsaco replace $FILE -i mended.hsaco",
            ];
            let mended = bench.edit(program, &[&recipe.join(" && ")]);
            bench.expect_right(gpu, &mended);
            assert_eq!(bench.run("gfx942", &mended).results, not_yet);
        }
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn registers_that_the_code_does_not_name_can_be_taken_away() {
    on_each(|bench, program, gpu, _| {
        let set = |count| format!("hsaco set $FILE -i -t {gpu} -k wide .vgpr_count={count} --code");
        let trimmed = bench.edit(program, &[MORE_REGISTERS, &set(41)]);
        assert_eq!(got_more(&bench.expect_right(gpu, &trimmed)), (false, false));
        bench.shell.fails(&format!("FILE={trimmed}; {}", set(40)), &["needs 41 VGPRs", "v40"]);

        // The simulated GPU faults where `check --code` says that it would.
        let starved = bench.edit(program, &[&format!("{} --force", set(16))]);
        assert!(bench.run(gpu, &starved).results.contains("fault: v40 is beyond"));
        assert!(bench.shell.exits(1, &format!("hsaco check --code {starved}")).0.contains("uses v40"));
    });
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_chain_of_every_edit_runs() {
    let bench = Bench::new(TARGETS, &["right.co"]);
    for program in PROGRAMS {
        bench.build(TARGETS, "-DWRONG", program);
        for (gpu, relative) in GPUS {
            let chain = [
                &replace(gpu),
                GROW_NOTE,
                MORE_LDS,
                "hsaco prune $FILE -i --compress",
                "hsaco rename $FILE -i --force scale a_name_that_is_longer_than_the_old_one",
                "hsaco rename $FILE -i --force a_name_that_is_longer_than_the_old_one scale",
                &format!("hsaco retarget $FILE -i -t {gpu} --to {relative} --add"),
                MORE_REGISTERS,
                &format!("hsaco prune $FILE -i --keep {relative}"),
                "strip $FILE",
            ];
            let edited = bench.edit(program, &chain);
            assert_eq!(got_more(&bench.expect_right(relative, &edited)), (true, true));
            bench.expect_no_code(gpu, &edited);
        }
    }
}

#[test]
#[ignore = "needs the reference tools"]
fn without_its_hostcall_buffer_a_kernel_starts_on_a_link_without_atomics() {
    let mut bench = Bench::new("gfx90a", &[]);
    bench.build("gfx90a", "-DHOSTCALL", "library.so");
    bench.expect_right("gfx90a", "library.so");
    let users =
        |bench: &Bench, file| bench.shell.column(&format!("hsaco kernels {file} --where uses_hostcall"), "name");
    assert_eq!(users(&bench, "library.so"), serde_json::json!(["scale"]));

    bench.runtimes = bench.runtimes.without_atomics();
    for runtime in bench.runtimes.all() {
        let outcome = runtime.run("gfx90a", &bench.shell.path("library.so"), &[]);
        assert!(outcome.results.starts_with("refused: ") && outcome.log.contains("atomics"), "{outcome:?}");
    }
    let line = "hsaco set $FILE -i '.args[value_kind=hidden_hostcall_buffer].value_kind=hidden_none'";
    bench.shell.fails(&format!("FILE=library.so; {line}"), &["value_kind must not change", "--force"]);
    let edited = bench.edit("library.so", &[&format!("{line} --force")]);
    assert_eq!(
        bench
            .shell
            .ok(&format!("hsaco kernels {edited} --columns uses_hostcall --format csv"))
            .matches("false")
            .count(),
        4
    );
    bench.expect_right("gfx90a", &edited);
}

#[test]
#[ignore = "needs the reference tools"]
fn what_is_refused_in_a_host_binary_does_break_it() {
    let bench = Bench::new("gfx90a", &["program"]);
    let edits = [
        "-k scale --unset '.args[0]'",
        "-k scale --unset .args",
        "-k scale --unset '.args[value_kind=hidden_group_size_x]'",
        "-k scale '.args[value_kind=hidden_group_size_x].value_kind=hidden_none'",
        "-k scale '.args[1].address_space=local'",
        "-k scale .kind=init",
        "--unset 'amdhsa.kernels[0]'",
        "-k scale .device_enqueue_symbol=handle",
        "-k reverse '.reqd_workgroup_size=[64,1,1]'",
        "-k lookup '.args[+]={size: 4096, value_kind: by_value}'",
    ];
    let cases: Vec<_> = edits.iter().enumerate().map(|(number, edit)| (edit, format!("forced-{number}"))).collect();
    for (edit, file) in &cases {
        bench.shell.fails(&format!("hsaco set program {edit} -o {file}"), &["must not", "--force"]);
        bench.shell.ok(&format!("hsaco set program {edit} -o {file} --force"));
    }
    bench.runtimes.sweep(&cases, |runtime, (edit, file)| {
        let outcome = runtime.run("gfx90a", &bench.shell.path(file), &[]);
        if outcome.results == ALL_RIGHT { Err(format!("{edit} does no harm")) } else { Ok(()) }
    });
}
