//! Files from `emit::Module::link`, under HIP and under LLVM's tools.

use goblin::elf::Elf;
use hsaco::emit::{
    AddressSpace, Argument, Contents, EntryValue, Function, Kernel, Module, Reference, ReferenceKind, Variable,
};
use hsaco_sample::Sampler;
use hsaco_test_support::runtime::{self, Runtimes};
use hsaco_test_support::{read, repository};

use crate::harness::Shell;

const GPUS: [&str; 2] = ["gfx90a", "gfx1030"];
/// For a = 20 and b = 22, `mix` adds 2 × 20² + 22 + 5 + 3 + bias to its total. The bias is 1,000, and then 42.
const MIX_RESULTS: &str = "1830\n3660\n4532\n";

/// `code.s`, as LLVM assembles it for one processor.
struct Assembled {
    gpu: &'static str,
    object: Vec<u8>,
}

impl Assembled {
    fn new(shell: &Shell, gpu: &'static str) -> Self {
        shell.write("code.s", read(repository("tests/cli/emit/code.s")));
        shell.ok(&format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={gpu} -filetype=obj code.s -o code.o"));
        Self { gpu, object: shell.read("code.o") }
    }

    /// The bytes of a section, with LLVM's relocations as they are.
    fn function(&self, name: &str) -> Function {
        let elf = Elf::parse(&self.object).unwrap();
        let sections = &elf.section_headers;
        let index = sections.iter().position(|it| elf.shdr_strtab[it.sh_name] == format!(".text.{name}")).unwrap();
        let mut function = Function::new(name, &self.object[sections[index].file_range().unwrap()]);
        let own = elf.shdr_relocs.iter().filter(|(table, _)| sections[*table].sh_info as usize == index);
        for relocation in own.flat_map(|(_, table)| table.iter()) {
            let kind = match relocation.r_type {
                10 => ReferenceKind::Rel32Lo,
                11 => ReferenceKind::Rel32Hi,
                14 => ReferenceKind::Rel16,
                other => panic!("relocation type {other}"),
            };
            let symbol = &elf.strtab[elf.syms.get(relocation.r_sym).unwrap().st_name];
            let reference = Reference::new(relocation.r_offset as usize, kind, symbol, relocation.r_addend.unwrap());
            function.references.push(reference);
        }
        function
    }

    fn kernel(&self, name: &str) -> Kernel {
        let function = self.function(name);
        let mut kernel = Kernel::new(name);
        kernel.code = function.code;
        kernel.references = function.references;
        kernel.program.vgprs = 2;
        kernel.program.sgprs = 10;
        kernel.program.entry_values = vec![EntryValue::KernargSegmentPtr];
        let out = Argument::buffer(AddressSpace::Global).named("out");
        kernel.arguments = vec![out, Argument::value(4, 4).named("a"), Argument::value(4, 4).named("b")];
        kernel
    }

    fn add(&self, version: u8) -> Module {
        let mut module = Module::new(self.gpu.parse().unwrap(), version);
        module.kernels.push(self.kernel("add"));
        module
    }

    fn mix(&self, version: u8) -> Module {
        let mut module = self.add(version);
        let mut mix = self.kernel("mix");
        mix.program.vgprs = 3;
        mix.program.sgprs = 32;
        module.kernels.push(mix);
        for (name, vgprs) in [("square", 41), ("twice", 1)] {
            let mut function = self.function(name);
            function.vgprs = vgprs;
            function.sgprs = 34;
            module.functions.push(function);
        }
        let primes = Variable::new("primes", Contents::Constant([2, 3, 5, 7].map(u32::to_le_bytes).concat()));
        let mut cursor = Variable::new("cursor", Contents::Constant(vec![0; 8]));
        cursor.references.push(Reference::new(0, ReferenceKind::Abs64, "primes", 8));
        let mut total = Variable::new("total", Contents::Zeroed(4));
        total.alignment = 4096;
        module.variables = vec![primes, cursor, bias(), total];
        module
    }

    /// Writes both modules, and returns their names.
    fn write(&self, shell: &Shell, version: u8) -> [String; 2] {
        [("add", self.add(version)), ("mix", self.mix(version))].map(|(name, module)| {
            let file = format!("{name}-{}.hsaco", self.gpu);
            shell.write(&file, module.link().unwrap());
            file
        })
    }
}

fn bias() -> Variable {
    Variable::new("bias", Contents::Mutable(1000_u32.to_le_bytes().into()))
}

/// One run of `host.hip`.
struct Run {
    gpu: &'static str,
    arguments: String,
    results: &'static str,
}

fn expect_results(shell: &Shell, runs: &[Run]) {
    let host = shell.path("host");
    runtime::build_from("../cli/emit/host.hip", "gfx900", "-I.", &host);
    Runtimes::default().sweep(runs, |runtime, Run { gpu, arguments, results }| {
        let outcome = runtime.run(gpu, &host, &arguments.split(' ').collect::<Vec<_>>());
        if outcome.results == *results { Ok(()) } else { Err(format!("{arguments}: {outcome:?}")) }
    });
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn modules_compute_the_right_numbers_also_when_stripped() {
    let shell = Shell::new();
    let mut runs = Vec::new();
    for gpu in GPUS {
        let [add, mix] = Assembled::new(&shell, gpu).write(&shell, 5);
        shell.ok(&format!("for file in {add} {mix}; do llvm-strip-22 --strip-debug $file -o stripped-$file; done"));
        for prefix in ["", "stripped-"] {
            runs.push(Run { gpu, arguments: format!("{prefix}{add} add"), results: "42\n42\n" });
            runs.push(Run { gpu, arguments: format!("{prefix}{mix} mix bias"), results: MIX_RESULTS });
        }
    }
    expect_results(&shell, &runs);

    // The Python tests make files with the same digests, so those have run too.
    let digests = shell.ok("sha256sum add-gfx*.hsaco mix-gfx*.hsaco");
    let path = repository("tests/cli/emit/sha256");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &digests).unwrap();
    }
    assert_eq!(digests, String::from_utf8(read(path)).unwrap(), "UPDATE_DOCS=1 rewrites them");
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn other_versions_preloaded_arguments_and_modules_without_kernels_run() {
    let shell = Shell::new();
    let gpu = "gfx942";
    let code = Assembled::new(&shell, gpu);
    let mut without_kernels = Module::new(gpu.parse().unwrap(), 5);
    let empty = without_kernels.clone();
    without_kernels.variables.push(bias());
    let mut preloading = without_kernels.clone();
    preloading.kernels.push(code.kernel("preloaded"));
    preloading.kernels[0].program.kernarg_preload = 0..4;

    let cases = [
        (code.mix(4), "v4 mix bias", MIX_RESULTS),
        (code.mix(6), "v6 mix bias", MIX_RESULTS),
        (preloading, "preloading preloaded", "1042\n1042\n"),
        (without_kernels, "variables", ""),
        (empty, "empty", ""),
    ];
    let runs = cases.map(|(module, arguments, results)| {
        let file = arguments.split(' ').next().unwrap();
        shell.write(file, module.link().unwrap());
        Run { gpu, arguments: arguments.into(), results }
    });
    assert!(shell.exits(0, "hsaco check --code v4 v6 preloading").1.contains("0 errors, 0 warnings"));
    expect_results(&shell, &runs);
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn hip_loads_kernels_of_every_description() {
    let shell = Shell::new();
    let runtimes = Runtimes::default();
    for gpu in GPUS {
        let target = if gpu == "gfx90a" { "gfx90a:sramecc-:xnack-" } else { gpu };
        let sampler = Sampler::new().targets([target.parse().unwrap()]).versions(4..=6).kernels(1..=4);
        let mut files = Vec::new();
        for seed in 0..32 {
            let mut module = sampler.sample(seed).unwrap().objects.remove(0);
            for kernel in &mut module.kernels {
                kernel.code = 0xbf81_0000_u32.to_le_bytes().into(); // s_endpgm
                let handles = kernel.device_enqueue_symbol.iter();
                module.variables.extend(handles.map(|name| Variable::new(name, Contents::Zeroed(16))));
            }
            files.extend(module.link().map(|file| shell.write(&format!("{gpu}-{seed}"), file)));
        }
        assert!(files.len() > 24, "{}", files.len());
        for runtime in runtimes.all() {
            let outcome = runtime.load_modules(gpu, &files);
            assert_eq!(outcome.results, "loaded\n".repeat(files.len()), "{}", outcome.log);
        }
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn hip_would_not_load_the_name_that_is_refused_as_managed() {
    let shell = Shell::new();
    let mut module = Module::new("gfx1030".parse().unwrap(), 5);
    module.variables.push(Variable::new("a_managed", Contents::Zeroed(8)));
    shell.write("sound", module.link().unwrap());
    shell.ok("sed s/a_managed/a.managed/g sound > managed");
    for runtime in Runtimes::default().all() {
        let outcome = runtime.load_modules("gfx1030", &[shell.path("sound"), shell.path("managed")]);
        assert!(outcome.results.starts_with("loaded\n") && !outcome.loaded(), "{outcome:?}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_reads_modules_without_a_warning() {
    let shell = Shell::new();
    for (gpu, version) in GPUS.into_iter().flat_map(|gpu| [4, 5, 6].map(|version| (gpu, version))) {
        for file in Assembled::new(&shell, gpu).write(&shell, version) {
            for tool in [
                "llvm-readelf-22 --all --hash-symbols --dyn-relocations",
                "llvm-objdump-22 --all-headers --disassemble --dynamic-reloc --dynamic-syms",
                "llvm-objdump-22 --disassemble-all --section=.rodata --disassemble-symbols=add.kd",
                "llvm-strip-22 --strip-debug -o stripped",
            ] {
                let (output, warnings) = shell.exits(0, &format!("{tool} {file}"));
                assert_eq!(warnings, "", "{tool} {file}");
                assert!(!["Invalid", "error", "<unknown>", ".long"].iter().any(|it| output.contains(it)), "{output}");
            }
            let (_, verdict) = shell.exits(0, &format!("hsaco check --code --gpu {gpu} --rocm 7.2 {file} stripped"));
            assert!(verdict.contains("0 errors, 0 warnings"), "{verdict}");
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn code_is_padded_as_clang_pads_it() {
    let shell = Shell::new();
    shell.write("empty.cl", "kernel void empty() {}");
    let section = |file: &[u8]| {
        let elf = Elf::parse(file).unwrap();
        let text = elf.section_headers.iter().find(|it| &elf.shdr_strtab[it.sh_name] == ".text").unwrap();
        let end = elf.syms.iter().filter(|it| it.is_function()).map(|it| it.st_value + it.st_size).max().unwrap();
        (file[text.file_range().unwrap()].to_vec(), (end - text.sh_addr) as usize)
    };
    for gpu in ["gfx803", "gfx908", "gfx90a", "gfx950", "gfx1010", "gfx1100", "gfx1201", "gfx1250"] {
        shell.ok(&format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib -O2 -c empty.cl"));
        let (theirs, code_size) = section(&shell.read("empty.o"));
        let mut module = Module::new(gpu.parse().unwrap(), 6);
        module.kernels.push(Kernel::new("empty"));
        module.kernels[0].code = theirs[..code_size].into();
        assert_eq!(section(&module.link().unwrap()).0, theirs, "{gpu}");
    }
}
