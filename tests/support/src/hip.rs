//! Builds HIP host binaries and really loads them, against a stand-in for the HIP runtime.
//!
//! Needs clang-22, lld-22, GNU ld and patchelf on x86-64 Linux.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Scratch, read, run, testdata};

/// The targets of every translation unit, in the order of its bundle.
pub const TARGETS: [&str; 2] = ["gfx1030", "gfx906"];
/// The kernels of [`Hip::objects`], one in each.
pub const KERNELS: [&str; 3] = ["first", "second", "third"];

/// The ways in which a linker stores a wrapper's pointer, as a file name and the options that give it.
const LAYOUTS: [(&str, &str); 5] = [
    ("rela.so", "-shared"),
    ("relr.so", "-shared -Wl,-z,pack-relative-relocs"),
    ("pie", "-pie main.o"),
    ("relr-pie", "-pie -Wl,-z,pack-relative-relocs main.o"),
    ("fixed", "-no-pie main.o"),
];

/// Given a library, loads it. Otherwise only the constructors that were linked in run.
const MAIN: &str = r#"
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **words) {
  if (count < 2 || dlopen(words[1], RTLD_LAZY)) return 0;
  fprintf(stderr, "%s\n", dlerror());
  return 1;
}
"#;

/// What a binary handed to the runtime while it started.
#[derive(Debug, PartialEq, Eq)]
pub struct Registered {
    /// The bytes of each bundle, as they lay in memory.
    pub bundles: Vec<Vec<u8>>,
    /// The names of the kernels.
    pub kernels: Vec<String>,
}

/// A folder with the stand-in runtime, in which to build and load.
pub struct Hip {
    /// Where the files are.
    pub scratch: Scratch,
}

impl Default for Hip {
    fn default() -> Self {
        let scratch = Scratch::default();
        scratch.write("unit.hip", read(testdata("src/unit.hip")));
        scratch.write("runtime.c", read(testdata("src/hip-runtime.c")));
        scratch.write("main.c", MAIN);
        // The name and version that Debian's ROCm libraries ask for.
        scratch.write("versions", "hip_4.2 { global: *; };");
        scratch.run(
            "cc -shared -fPIC runtime.c -Wl,--version-script=versions,-soname=libamdhip64.so.5 -o libamdhip64.so.5",
        );
        scratch.run("cc -fPIC -c main.c");
        scratch.run("cc main.o -ldl -o load");
        Self { scratch }
    }
}

impl Hip {
    /// Compiles a translation unit with one kernel for [`TARGETS`], with further options for clang.
    pub fn compile(&self, kernel: &str, options: &str) -> PathBuf {
        let targets = TARGETS.join(",");
        self.scratch.run(&format!(
            "clang-22 -x hip -O2 -fPIC -nogpulib -nogpuinc --offload-arch={targets} {options} \
             -DKERNEL={kernel} -c unit.hip -o {kernel}.o"
        ));
        self.scratch.path(&format!("{kernel}.o"))
    }

    /// An object for each of [`KERNELS`]. The second has a compressed bundle, and the others large ones.
    pub fn objects(&self) -> Vec<PathBuf> {
        KERNELS
            .iter()
            .zip(["-DBALLAST", "--offload-compress", "-DBALLAST"])
            .map(|(kernel, options)| self.compile(kernel, options))
            .collect()
    }

    /// Links objects and whole archives. `linker` is `bfd` or `lld`; `options` include `-shared` or `main.o`.
    pub fn link(&self, linker: &str, options: &str, inputs: &[PathBuf], name: &str) -> PathBuf {
        let mut clang = Command::new("clang-22");
        clang.current_dir(self.scratch.path("")).arg(format!("-fuse-ld={linker}")).args(options.split_whitespace());
        clang.arg("-Wl,--whole-archive").args(inputs).args(["-Wl,--no-whole-archive", "libamdhip64.so.5", "-ldl"]);
        run(clang.args(["-o", name]));
        self.scratch.path(name)
    }

    /// Links the inputs in every way: GNU ld and lld; library, PIE and fixed address; RELA and RELR.
    pub fn link_every_way(&self, inputs: &[PathBuf]) -> Vec<PathBuf> {
        let ways = ["bfd", "lld"].into_iter().flat_map(|linker| LAYOUTS.map(|layout| (linker, layout)));
        ways.map(|(linker, (name, options))| self.link(linker, options, inputs, &format!("{linker}-{name}"))).collect()
    }

    /// Loads a library, whose name must end in `.so`, or runs a program.
    #[track_caller]
    pub fn load(&self, binary: &Path) -> Registered {
        let mut command = if binary.extension().is_some_and(|extension| extension == "so") {
            let mut command = Command::new(self.scratch.path("load"));
            command.arg(binary);
            command
        } else {
            run(Command::new("chmod").arg("+x").arg(binary));
            Command::new(binary)
        };
        let out = Scratch::default();
        let kernels = run(command.current_dir(out.path("")).env("LD_LIBRARY_PATH", self.scratch.path("")));
        let files = (0..).map(|number| out.path(&format!("{number}.bundle"))).take_while(|path| path.exists());
        Registered { bundles: files.map(read).collect(), kernels: kernels.lines().map(str::to_owned).collect() }
    }
}

fn beside(binary: &Path, prefix: &str) -> PathBuf {
    binary.with_file_name(format!("{prefix}-{}", binary.file_name().expect("a file").display()))
}

/// A copy that `tool` has stripped without a warning.
#[track_caller]
pub fn strip(tool: &str, binary: &Path) -> PathBuf {
    let stripped = beside(binary, tool);
    let output = Command::new(tool).arg(binary).arg("-o").arg(&stripped).output().expect("the tool is installed");
    assert!(output.status.success() && output.stderr.is_empty(), "{tool} {binary:?}: {output:?}");
    stripped
}

/// A copy with a longer search path, for which patchelf must add a segment of its own.
#[track_caller]
pub fn patchelf(binary: &Path) -> PathBuf {
    let patched = beside(binary, "patchelf");
    run(Command::new("patchelf").args(["--set-rpath", &"/nowhere".repeat(40), "--output"]).arg(&patched).arg(binary));
    patched
}
