//! Runs programs under ROCm's own HIP runtimes, on the simulated GPU in `tests/gpu/`. See `docs/testing.md`.
//!
//! Needs what `scripts/install-reference-tools` installs.

mod rocblas;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

pub use self::rocblas::{Rocblas, Sgemm};
use crate::{Scratch, repository, run};

/// What `program.hip` prints when its own kernels compute the right numbers.
pub const ALL_RIGHT: &str = "scale: right\nreverse: right\nlookup: right\nwide: right\n";
/// What it prints when a kernel from a module does.
pub const MODULE_RIGHT: &str = "scale: right\n";

const WARNINGS: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];
/// The status with which the simulation ends when it cannot go on, through no fault of the program.
const SIMULATION_FAILED: i32 = 70;
/// The version of conda-forge's HIP, against which programs are linked.
const HIP_6: &str = "6.3.3";
/// Where Debian keeps its libraries, below any root.
const DEBIAN_LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

/// How a run ended.
#[derive(Debug)]
pub struct Outcome {
    /// A line for each kernel, `NAME: right` or `NAME: wrong`, up to any `refused: HIP_ERROR` or `fault: REASON`.
    /// The last line is `crashed` if a signal ended the program.
    pub results: String,
    /// The runtime's messages, and a line such as `dispatch: 1024 bytes of LDS, 8 VGPRs` for each launch.
    pub log: String,
}

impl Outcome {
    /// Whether the runtime launched every kernel that it was asked to, whatever came of that.
    pub fn loaded(&self) -> bool {
        !self.results.lines().any(|line| line.starts_with("refused") || line == "crashed")
    }

    /// What the GPU was asked for at each launch, such as `1024 bytes of LDS, 8 VGPRs`.
    pub fn dispatches(&self) -> Vec<&str> {
        self.log.lines().filter_map(|line| line.strip_prefix("dispatch: ")).collect()
    }
}

/// Builds `program.hip` for targets such as `gfx900,gfx1030`: as a library if `output` ends in `.so`, as a bundle of
/// the kernels alone if it ends in `.co`, and else as an executable. `options` are for clang.
///
/// The same file runs under every runtime.
pub fn build(targets: &str, options: &str, output: &Path) {
    build_from("program.hip", targets, options, output);
}

/// As [`build`], for another source in `tests/gpu/`.
pub fn build_from(source: &str, targets: &str, options: &str, output: &Path) {
    compile(source, targets, options, output, |_| ());
}

/// As [`build`], but `edit` gets the host's object file before that is linked.
pub fn build_with(targets: &str, options: &str, output: &Path, edit: impl FnOnce(&Path)) {
    compile("program.hip", targets, options, output, edit);
}

fn compile(source: &str, targets: &str, options: &str, output: &Path, edit: impl FnOnce(&Path)) {
    let mut clang = compiler("clang-22");
    clang.args("-x hip -O2 -fPIC -fno-exceptions -nogpulib -nogpuinc -mcode-object-version=5".split(' '));
    clang.arg(format!("--offload-arch={targets}")).args(options.split_whitespace()).args(["-c", source]);
    if has_extension(output, "co") {
        run(clang.args(["--cuda-device-only", "-o"]).arg(output));
        return;
    }
    let scratch = Scratch::default();
    let object = scratch.path("program.o");
    let mut linker = Command::new("cc");
    if has_extension(output, "so") {
        clang.arg("-DLIBRARY");
        linker.arg("-shared");
    }
    run(clang.arg("-o").arg(&object));
    edit(&object);
    link(linker.arg(object), output);
}

fn link(linker: &mut Command, output: &Path) {
    let libraries = installed(&format!("hip-{HIP_6}/lib"));
    linker.arg(libraries.join("libamdhip64.so"));
    // Unlike the older DT_RPATH, a DT_RUNPATH yields to the path that leads to another runtime.
    linker.arg(format!("-Wl,--enable-new-dtags,-rpath,{}", libraries.display()));
    run(linker.arg("-o").arg(output));
}

/// Every runtime that the tests have, with the stand-in driver built.
///
/// ```no_run
/// use hsaco_test_support::runtime::{MODULE_RIGHT, Runtimes};
///
/// let modules: Vec<(String, Vec<u8>)> = Vec::new();
/// Runtimes::default().sweep(&modules, |runtime, (name, module)| {
///     let outcome = runtime.run_module("gfx1030", module, "scale");
///     if outcome.results == MODULE_RIGHT { Ok(()) } else { Err(format!("{name}: {outcome:?}")) }
/// });
/// ```
pub struct Runtimes {
    /// conda-forge's ROCm 6.3.3.
    pub rocm_6: Runtime,
    /// Whichever ROCm 7 Debian had when it was installed.
    pub rocm_7: Runtime,
}

impl Default for Runtimes {
    fn default() -> Self {
        let tools = Arc::new(Tools::build());
        let debian = installed("hip-7");
        Self {
            rocm_6: Runtime {
                release: release_of(HIP_6),
                own_libraries: None,
                has_atomics: true,
                tools: tools.clone(),
            },
            rocm_7: Runtime {
                release: release_of(&debian_version(&debian, "libamdhip64-7")),
                own_libraries: Some(debian.join(DEBIAN_LIBRARIES)),
                has_atomics: true,
                tools,
            },
        }
    }
}

impl Runtimes {
    /// The same runtimes on a machine whose PCIe link to the GPU has no atomics.
    #[must_use]
    pub fn without_atomics(mut self) -> Self {
        self.rocm_6.has_atomics = false;
        self.rocm_7.has_atomics = false;
        self
    }

    /// From the oldest to the newest.
    pub fn all(&self) -> [&Runtime; 2] {
        [&self.rocm_6, &self.rocm_7]
    }

    /// Puts every case to every runtime, on all cores. Fails at the end, with each complaint and its release.
    #[track_caller]
    pub fn sweep<T: Sync>(&self, cases: &[T], test: impl Fn(&Runtime, &T) -> Result<(), String> + Sync) {
        assert!(!cases.is_empty(), "a sweep of no cases shows nothing");
        let runs: Vec<_> = cases.iter().flat_map(|case| self.all().map(|runtime| (runtime, case))).collect();
        let next = AtomicUsize::new(0);
        let complaints = Mutex::new(Vec::new());
        let work = || {
            while let Some(&(runtime, case)) = runs.get(next.fetch_add(1, Ordering::Relaxed)) {
                if let Err(complaint) = test(runtime, case) {
                    complaints.lock().expect("no panic").push(format!("ROCm {}: {complaint}", runtime.release));
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
                scope.spawn(work);
            }
        });
        let mut complaints = complaints.into_inner().expect("no panic");
        complaints.sort();
        assert!(
            complaints.is_empty(),
            "{} of {} runs failed:\n{}",
            complaints.len(),
            runs.len(),
            complaints.join("\n")
        );
    }
}

/// One release of HIP, comgr and the HSA runtime. Several threads may use it at once.
///
/// Wherever it takes a `gpu`, that is a gfx9 or gfx10 target id. Its `xnack` and `sramecc` are off unless it turns
/// them on.
pub struct Runtime {
    release: String,
    /// The folder of a runtime that brings its own C library and dynamic loader.
    own_libraries: Option<PathBuf>,
    has_atomics: bool,
    tools: Arc<Tools>,
}

impl Runtime {
    /// The release of ROCm, such as `6.3`, as `check --rocm` takes it.
    pub fn release(&self) -> &str {
        &self.release
    }

    /// Runs an executable, or a library whose name ends in `.so`, in its own folder.
    #[track_caller]
    pub fn run(&self, gpu: &str, program: &Path, arguments: &[&str]) -> Outcome {
        let mut command = if has_extension(program, "so") {
            let mut command = self.command(&self.tools.scratch.path("launcher"));
            command.arg(program);
            command
        } else {
            fs::set_permissions(program, fs::Permissions::from_mode(0o755)).expect("the program exists");
            self.command(program)
        };
        command.args(arguments).current_dir(program.parent().expect("a folder"));
        simulate(gpu, self.link_flags(), &mut command)
    }

    /// Runs a library of [`build`], given as bytes.
    #[track_caller]
    pub fn run_library(&self, gpu: &str, library: &[u8]) -> Outcome {
        let scratch = Scratch::default();
        self.run(gpu, &scratch.write("library.so", library), &[])
    }

    /// Loads a bundle or an object as a module, and launches one of its kernels with the arguments of `scale`.
    #[track_caller]
    pub fn run_module(&self, gpu: &str, module: &[u8], kernel: &str) -> Outcome {
        let scratch = Scratch::default();
        let module = scratch.write("module.co", module);
        simulate(gpu, self.link_flags(), self.command(self.tools.module_host()).arg(module).arg(kernel))
    }

    /// Loads any bundles or objects as modules, in one process, and launches nothing. The results have a line `loaded`
    /// for each, up to the first that fails.
    #[track_caller]
    pub fn load_modules(&self, gpu: &str, modules: &[PathBuf]) -> Outcome {
        simulate(gpu, self.link_flags(), self.command(self.tools.module_host()).arg("--load").args(modules))
    }

    /// What the driver reports of the link between the CPU and the GPU, by the bits of `HSA_LINKPROPERTY`.
    fn link_flags(&self) -> u32 {
        const ENABLED: u32 = 1;
        const NO_ATOMICS_OF_32_AND_64_BITS: u32 = 0b11 << 2;
        if self.has_atomics { ENABLED } else { ENABLED | NO_ATOMICS_OF_32_AND_64_BITS }
    }

    /// Whether HIP takes each of these modules and libraries, which are made from `program.hip` with `-DVARIABLES`:
    /// `taken`, `refused: HIP_ERROR`, `crashed` or `hung`. The runtime starts once, on a `sound` module. No kernel runs.
    #[track_caller]
    pub fn probe(&self, gpu: &str, sound: &Path, files: &[PathBuf]) -> Vec<String> {
        let outcome = simulate(gpu, self.link_flags(), self.command(self.tools.probe()).arg(sound).args(files));
        let answers: Vec<_> = outcome.results.lines().map(String::from).collect();
        assert_eq!(answers.len(), files.len(), "{outcome:?}");
        answers
    }

    /// A command that starts the program with this runtime's libraries, and the stand-in driver before them.
    fn command(&self, program: &Path) -> Command {
        self.command_preferring(None, program)
    }

    /// A runtime with its own loader takes the libraries in the `first` folder before its own.
    fn command_preferring(&self, first: Option<&Path>, program: &Path) -> Command {
        let driver = self.tools.scratch.path("driver.so");
        let Some(libraries) = &self.own_libraries else {
            let mut command = Command::new(program);
            command.env_clear().env("LD_PRELOAD", driver);
            return command;
        };
        // Options of the loader, unlike variables, do not reach the disassembler, which needs the system's C library.
        // The system's folder comes second, for Python.
        let mut command = Command::new(libraries.join("ld-linux-x86-64.so.2"));
        let first = first.map_or(String::new(), |folder| format!("{}:", folder.display()));
        command.env_clear().arg("--library-path").arg(format!("{first}{}:/{DEBIAN_LIBRARIES}", libraries.display()));
        command.arg("--preload").arg(driver).arg(program);
        command
    }
}

/// What is built once for all runtimes.
struct Tools {
    scratch: Scratch,
    module_host: OnceLock<PathBuf>,
    probe: OnceLock<PathBuf>,
}

impl Tools {
    fn build() -> Self {
        let scratch = Scratch::default();
        for (line, output) in [("-shared -fPIC -Iinclude driver.c", "driver.so"), ("launcher.c", "launcher")] {
            run(compiler("cc").arg("-std=gnu2x").args(line.split(' ')).arg("-o").arg(scratch.path(output)));
        }
        Self { scratch, module_host: OnceLock::new(), probe: OnceLock::new() }
    }

    fn probe(&self) -> &Path {
        self.probe.get_or_init(|| {
            let program = self.scratch.path("probe");
            link(compiler("cc").args(["-std=gnu2x", "-rdynamic", "probe.c"]), &program);
            program
        })
    }

    /// The program that loads modules. It serves every GPU, since HIP looks at its own code only to launch that.
    fn module_host(&self) -> &Path {
        self.module_host.get_or_init(|| {
            let program = self.scratch.path("module-host");
            build("gfx900", "", &program);
            program
        })
    }
}

#[track_caller]
fn simulate(gpu: &str, link_flags: u32, command: &mut Command) -> Outcome {
    let processor = gpu.split(':').next().unwrap_or(gpu);
    let topology = topology(processor, gpu.contains("sramecc+"), link_flags);
    command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("TMPDIR", topology.path(""));
    command.env("SIMULATED_TOPOLOGY", topology.path("")).env("SIMULATED_PROCESSOR", processor);
    command.env("PYTHONHOME", "/usr").env("PYTHONPATH", repository("tests/gpu")).env("PYTHONDONTWRITEBYTECODE", "1");
    // The GPU has no copy engine and no images.
    command.env("HSA_ENABLE_SDMA", "0").env("HSA_DISABLE_IMAGE", "1");
    command.env("HSA_XNACK", if gpu.contains("xnack+") { "1" } else { "0" }).env("AMD_LOG_LEVEL", "1");
    // With its cache, comgr could answer from an earlier run.
    command.env("AMD_COMGR_CACHE", "0");

    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let mut results = String::from_utf8_lossy(&output.stdout).into_owned();
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_ne!(output.status.code(), Some(SIMULATION_FAILED), "{command:?}\n{results}{log}");
    if output.status.code().is_none() {
        results.push_str("crashed\n");
    }
    Outcome { results, log }
}

/// A folder of the reference tools.
fn installed(name: &str) -> PathBuf {
    let reference = std::env::var_os("HSACO_REFERENCE").unwrap_or("/opt/hsaco-reference".into());
    let folder = Path::new(&reference).join(name);
    assert!(folder.exists(), "{} is missing: run scripts/install-reference-tools", folder.display());
    folder
}

/// The version of a package that `scripts/install-hip-7` has unpacked, without its epoch.
fn debian_version(root: &Path, package: &str) -> String {
    let versions = fs::read_to_string(root.join("versions")).expect("the list of packages");
    let mut rows = versions.lines().filter_map(|line| line.split_once('\t'));
    let (_, version) = rows.find(|(name, _)| *name == package).expect("the package is listed");
    version.split_once(':').map_or(version, |(_, rest)| rest).to_owned()
}

/// `7.2` for `7.2.4-1~exp2`.
fn release_of(version: &str) -> String {
    let numbers: Vec<_> = version.split(|c: char| !c.is_ascii_digit()).take(2).collect();
    numbers.join(".")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it == extension)
}

fn compiler(name: &str) -> Command {
    let mut command = Command::new(name);
    command.current_dir(repository("tests/gpu")).args(WARNINGS);
    command
}

/// What amdkfd would show in sysfs of a machine with one CPU, node 0, and one GPU, node 1.
fn topology(processor: &str, has_sramecc: bool, link_flags: u32) -> Scratch {
    const MEMORY: u64 = 4 << 30;
    const DOORBELLS_OF_64_BITS: u32 = 2 << 12;
    const GPU_DATA_CACHE: u32 = 9;
    const SRAMECC: u32 = 1 << 26;
    // The last two digits of a name are hexadecimal: gfx90c is version 9.0.12.
    let (major, rest) = processor["gfx".len()..].split_at(processor.len() - "gfx".len() - 2);
    let (major, rest) =
        (major.parse::<u32>().expect("a processor"), u32::from_str_radix(rest, 16).expect("a processor"));
    let version = major * 10_000 + rest / 16 * 100 + rest % 16;
    let lanes = if major >= 10 { 32 } else { 64 };
    let capability = DOORBELLS_OF_64_BITS | if has_sramecc { SRAMECC } else { 0 };

    let cpu = "cpu_cores_count 1, max_engine_clk_ccompute 1000".to_owned();
    let gpu = format!(
        "gfx_target_version {version}, wave_front_size {lanes}, capability {capability}, local_mem_size {MEMORY}, \
         simd_count 8, simd_per_cu 4, array_count 1, simd_arrays_per_engine 1, cu_per_simd_array 2, \
         max_waves_per_simd 8, lds_size_in_kb 64, max_slots_scratch_cu 32, num_cp_queues 24, vendor_id 4098, \
         device_id 1, drm_render_minor 128, fw_version 1000, max_engine_clk_fcompute 1000, caches_count 2"
    );

    let folder = Scratch::default();
    let write = |name: &str, lines: &str| {
        fs::create_dir_all(folder.path(name).parent().expect("a folder")).expect("the scratch folder is writable");
        folder.write(name, lines.replace(", ", "\n") + "\n");
    };
    write("generation_id", "1");
    write("system_properties", "platform_oem 0");
    for (node, properties) in [cpu, gpu].iter().enumerate() {
        let bank = format!("heap_type {node}, size_in_bytes {MEMORY}, flags 0, width 64, mem_clk_max 1000");
        let link = format!("type 2, node_from {node}, node_to {}, weight 20, flags {link_flags}", 1 - node);
        write(&format!("nodes/{node}/gpu_id"), &node.to_string());
        write(&format!("nodes/{node}/properties"), &format!("{properties}, mem_banks_count 1, io_links_count 1"));
        write(&format!("nodes/{node}/mem_banks/0/properties"), &bank);
        write(&format!("nodes/{node}/io_links/0/properties"), &link);
    }
    // ROCm 7 aborts on a GPU without caches.
    for (index, level) in [1, 2].into_iter().enumerate() {
        let cache = format!(
            "processor_id_low 0, level {level}, type {GPU_DATA_CACHE}, size 1024, cache_line_size 64, \
             cache_lines_per_tag 1, association 4, latency 1, sibling_map 1,1"
        );
        write(&format!("nodes/1/caches/{index}/properties"), &cache);
    }
    folder
}
