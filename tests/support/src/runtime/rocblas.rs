//! Debian's rocBLAS, as far as the dispatch of its kernels.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::{DEBIAN_LIBRARIES, Outcome, Runtime, Tools, compiler, debian_version, installed, release_of, simulate};
use crate::run;

/// The bit of `TENSILE_DB` that prints the name of the chosen kernel.
const PRINT_KERNEL: &str = "0x8000";

/// The program `sgemm.c`, and the HIP that rocBLAS was built for.
pub struct Rocblas {
    runtime: Runtime,
    program: PathBuf,
}

/// How a product of two matrices has gone.
#[derive(Debug)]
pub struct Sgemm {
    /// The kernel that rocBLAS has chosen, if that has reached the GPU.
    pub kernel: Option<String>,
    /// All that was printed.
    pub outcome: Outcome,
}

fn libraries() -> PathBuf {
    installed("rocblas").join(DEBIAN_LIBRARIES)
}

impl Default for Rocblas {
    fn default() -> Self {
        let tools = Arc::new(Tools::build());
        let program = tools.scratch.path("sgemm");
        let mut cc = compiler("cc");
        cc.arg("sgemm.c").args(["librocblas.so.5", "libamdhip64.so.7"].map(|name| libraries().join(name)));
        // They need a newer C library than the linker sees.
        run(cc.args(["-Wl,--allow-shlib-undefined", "-o"]).arg(&program));
        let release = release_of(&debian_version(&installed("rocblas"), "libamdhip64-7"));
        Self { runtime: Runtime { release, own_libraries: Some(libraries()), has_atomics: true, tools }, program }
    }
}

impl Rocblas {
    /// A line for the shell that puts the host library and Tensile's files in a new folder. They may be hard links to
    /// the installed ones, so replace them, and never write into them.
    pub fn copy_to(folder: &str) -> String {
        let files = format!("'{0}'/rocblas '{0}'/librocblas.so.5*", libraries().display());
        format!("mkdir {folder} && (cp -al {files} {folder} 2>/dev/null || cp -a {files} {folder})")
    }

    /// Runs it with the files of such a folder. If that has no host library, the installed one serves.
    #[track_caller]
    pub fn sgemm(&self, gpu: &str, install: &Path) -> Sgemm {
        let catalogues = run(Command::new("find").arg(install).args(["-type", "d", "-name", "library"]));
        let mut command = self.runtime.command_preferring(Some(install), &self.program);
        command.env("ROCBLAS_TENSILE_LIBPATH", catalogues.trim()).env("TENSILE_DB", PRINT_KERNEL);
        let outcome = simulate(gpu, self.runtime.link_flags(), command.env("SIMULATED_ONLY_DISPATCHES", "1"));
        let has_dispatched = outcome.results.ends_with("sgemm: dispatched\n") && !outcome.dispatches().is_empty();
        let kernel = outcome.results.lines().find_map(|line| line.strip_prefix("Running kernel: "));
        Sgemm { kernel: kernel.filter(|_| has_dispatched).map(String::from), outcome }
    }
}
