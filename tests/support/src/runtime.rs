//! Runs programs under ROCm's own HIP runtime, on the simulated GPU in `tests/gpu/`. See `docs/testing.md`.
//!
//! Needs what `scripts/install-reference-tools` installs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Scratch, repository, run};

/// The release of ROCm, as `check --rocm` takes it.
pub const RELEASE: &str = "6.3";
/// What `program.hip` prints when its own kernels compute the right numbers.
pub const ALL_RIGHT: &str = "scale: right\nreverse: right\nlookup: right\nwide: right\n";
/// What it prints when a kernel from a module does.
pub const MODULE_RIGHT: &str = "scale: right\n";

const WARNINGS: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];
/// The status with which the simulation ends when it cannot go on, through no fault of the program.
const SIMULATION_FAILED: i32 = 70;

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
}

/// The runtime, with the stand-in driver built.
pub struct Runtime {
    scratch: Scratch,
    libraries: PathBuf,
}

impl Default for Runtime {
    fn default() -> Self {
        let reference = std::env::var_os("HSACO_REFERENCE").unwrap_or("/opt/hsaco-reference".into());
        let libraries = Path::new(&reference).join("hip-6.3.3/lib");
        assert!(libraries.exists(), "{} is missing: run scripts/install-reference-tools", libraries.display());
        let scratch = Scratch::default();
        for (line, output) in [("-shared -fPIC -Iinclude driver.c", "driver.so"), ("launcher.c", "launcher")] {
            run(compiler("cc").arg("-std=gnu2x").args(line.split(' ')).arg("-o").arg(scratch.path(output)));
        }
        Self { scratch, libraries }
    }
}

impl Runtime {
    /// Builds `program.hip` for targets such as `gfx900,gfx1030`: as a library if `output` ends in `.so`, as a bundle
    /// of the kernels alone if it ends in `.co`, and else as an executable. `options` are for clang.
    pub fn build(&self, targets: &str, options: &str, output: &Path) {
        let mut clang = compiler("clang-22");
        clang.args("-x hip -O2 -fPIC -fno-exceptions -nogpulib -nogpuinc -mcode-object-version=5".split(' '));
        clang.arg(format!("--offload-arch={targets}")).args(options.split_whitespace()).args(["-c", "program.hip"]);
        if has_extension(output, "co") {
            run(clang.args(["--cuda-device-only", "-o"]).arg(output));
            return;
        }
        let (object, is_library) = (self.scratch.path("program.o"), has_extension(output, "so"));
        run(clang.args(is_library.then_some("-DLIBRARY")).arg("-o").arg(&object));
        let mut linker = Command::new("cc");
        linker.arg(object).args(is_library.then_some("-shared")).arg(self.libraries.join("libamdhip64.so"));
        run(linker.arg(format!("-Wl,-rpath,{}", self.libraries.display())).arg("-o").arg(output));
    }

    /// Runs an executable, or a library whose name ends in `.so`, in its own folder.
    ///
    /// `gpu` is a gfx9 or gfx10 target id. Its `xnack` and `sramecc` are off unless it turns them on.
    #[track_caller]
    pub fn run(&self, gpu: &str, program: &Path, arguments: &[&str]) -> Outcome {
        let mut command = if has_extension(program, "so") {
            let mut command = Command::new(self.scratch.path("launcher"));
            command.arg(program);
            command
        } else {
            fs::set_permissions(program, fs::Permissions::from_mode(0o755)).expect("the program exists");
            Command::new(program)
        };
        let processor = gpu.split(':').next().unwrap_or(gpu);
        let topology = topology(processor, gpu.contains("sramecc+"));
        command.args(arguments).current_dir(program.parent().expect("a folder")).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("TMPDIR", topology.path(""));
        command.env("LD_PRELOAD", self.scratch.path("driver.so"));
        command.env("SIMULATED_TOPOLOGY", topology.path("")).env("SIMULATED_PROCESSOR", processor);
        command
            .env("PYTHONHOME", "/usr")
            .env("PYTHONPATH", repository("tests/gpu"))
            .env("PYTHONDONTWRITEBYTECODE", "1");
        // The GPU has no copy engine and no images.
        command.env("HSA_ENABLE_SDMA", "0").env("HSA_DISABLE_IMAGE", "1");
        command.env("HSA_XNACK", if gpu.contains("xnack+") { "1" } else { "0" }).env("AMD_LOG_LEVEL", "1");

        let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let [mut results, log] = [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        assert_ne!(output.status.code(), Some(SIMULATION_FAILED), "{command:?}\n{results}{log}");
        if output.status.code().is_none() {
            results.push_str("crashed\n");
        }
        Outcome { results, log }
    }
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
fn topology(processor: &str, has_sramecc: bool) -> Scratch {
    const MEMORY: u64 = 4 << 30;
    const DOORBELLS_OF_64_BITS: u32 = 2 << 12;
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
         device_id 1, drm_render_minor 128, fw_version 1000, max_engine_clk_fcompute 1000"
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
        let link = format!("type 2, node_from {node}, node_to {}, weight 20, flags 1", 1 - node);
        write(&format!("nodes/{node}/gpu_id"), &node.to_string());
        write(&format!("nodes/{node}/properties"), &format!("{properties}, mem_banks_count 1, io_links_count 1"));
        write(&format!("nodes/{node}/mem_banks/0/properties"), &bank);
        write(&format!("nodes/{node}/io_links/0/properties"), &link);
    }
    folder
}
