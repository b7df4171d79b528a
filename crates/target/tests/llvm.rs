//! The table of processors against LLVM.

use std::collections::BTreeSet;
use std::process::Command;

use hsaco_target::{Feature, Generation, Processor, TargetId};
use hsaco_test_support::{NOT_IN_CLANG_24, Scratch, read, testdata};

const CLANG: &str = "clang-24 -target amdgcn-amd-amdhsa -nogpulib";

/// The GCN processors that clang 24 has.
fn current() -> impl Iterator<Item = &'static Processor> {
    Processor::all().iter().filter(|it| it.generation() != Generation::R600 && !NOT_IN_CLANG_24.contains(&it.name()))
}

/// Clang's own assembler, which unlike its driver takes any feature of the back end.
fn assembler(id: &TargetId) -> String {
    let options = options(id).replace("-mcpu=", "-target-cpu ").replace("-mattr=", "-target-feature ");
    format!("clang-24 -cc1as -triple amdgcn-amd-amdhsa {options}")
}

/// Whether a command line succeeds in the folder, and what it wrote to standard error.
fn attempt(scratch: &Scratch, line: &str) -> (bool, String) {
    let words: Vec<_> = line.split_whitespace().collect();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(scratch.path("")).output().expect(line);
    (output.status.success(), String::from_utf8_lossy(&output.stderr).into())
}

fn e_flags(scratch: &Scratch, at: usize) -> u32 {
    u32::from_le_bytes(*read(scratch.path("out.o"))[at..].first_chunk().unwrap())
}

fn options(id: &TargetId) -> String {
    let features = [("xnack", id.xnack()), ("sramecc", id.sramecc())].into_iter().filter(|it| it.1.is_stated());
    let features = features.map(|(name, it)| format!(" -mattr={}{name}", if it == Feature::On { '+' } else { '-' }));
    format!("-mcpu={}{}", id.name(), features.collect::<String>())
}

fn with_each_setting(processor: &'static Processor) -> BTreeSet<TargetId> {
    let settings = [(Feature::Any, Feature::Any), (Feature::On, Feature::Off), (Feature::Off, Feature::On)];
    let ids = settings.map(|(xnack, sramecc)| {
        let id = TargetId::from(processor);
        let id = if processor.has_xnack() { id.with_xnack(xnack) } else { id };
        if processor.has_sramecc() { id.with_sramecc(sramecc) } else { id }
    });
    ids.into()
}

#[test]
#[ignore = "needs LLVM"]
fn every_name_of_llvm_has_its_mach() {
    let scratch = Scratch::default();
    scratch.write("empty.ll", "");
    let mut seen = BTreeSet::new();
    for (triple, flags_at) in [("amdgcn-amd-amdhsa", 48), ("r600", 36)] {
        let clang = format!("clang-24 -target {triple} -nogpulib");
        let list = attempt(&scratch, &format!("{clang} --print-supported-cpus")).1;
        let names = list.lines().filter_map(|line| line.strip_prefix('\t'));
        for name in names.filter(|name| !name.starts_with("generic")) {
            let processor = Processor::from_name(name).unwrap_or_else(|| panic!("the table lacks {name}"));
            scratch.run(&format!("clang-24 -cc1 -triple {triple} -target-cpu {name} -emit-obj empty.ll -o out.o"));
            assert_eq!(e_flags(&scratch, flags_at) as u8, processor.mach(), "{name}");
            seen.insert(processor);
        }
    }
    assert_eq!(seen.len() + NOT_IN_CLANG_24.len(), Processor::all().len());
}

/// Which processors a subarchitecture includes also shows the members of each generic target.
#[test]
#[ignore = "needs LLVM"]
fn subarchitectures_include_the_processors_that_clang_takes() {
    let scratch = Scratch::default();
    scratch.write("empty.cl", "");
    let own = current().map(|it| hsaco_target::triple::retarget_triple("amdgpu6-amd-amdhsa", it.name()));
    for triple in own.chain([6, 7, 8].map(|major| format!("amdgpu{major}-amd-amdhsa"))) {
        let refusal = attempt(&scratch, &format!("clang-24 -cc1 -triple {triple} -target-cpu none empty.cl")).1;
        let names = refusal.split_once("values are: ").expect(&refusal).1.trim().split(", ");
        let expected: BTreeSet<_> = names.map(|name| Processor::from_name(name).expect(name)).collect();
        let ours = current().filter(|it| format!("{triple}--{it}").parse::<TargetId>().is_ok());
        assert_eq!(ours.collect::<BTreeSet<_>>(), expected, "{triple}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn e_flags_equal_the_assemblers() {
    let scratch = Scratch::default();
    scratch.write("empty.s", "");
    for id in current().flat_map(with_each_setting) {
        // On gfx125x clang 24 has dropped features that clang 23 writes. We keep them, and write them as left open.
        let is_gfx125 = id.processor().unwrap().generation() == Generation::Gfx125;
        let id = if is_gfx125 { id.with_sramecc(Feature::Any) } else { id };
        let dropped = u32::from(is_gfx125) << 10 | u32::from(id.processor().unwrap().has_fixed_xnack()) << 8;
        let old = id.processor().unwrap().version() < (10, 3, 6) && id.processor().unwrap().version().1 < 4;
        let versions: &[_] = match () {
            () if id.processor().unwrap().is_generic() => &[(24, 6)],
            () if old => &[(14, 3), (22, 4), (24, 6)],
            () => &[(24, 5), (24, 6)],
        };
        for &(llvm, version) in versions {
            let option = format!("--amdhsa-code-object-version={version}");
            scratch.run(&match llvm {
                24 => format!("{} -mllvm {option} -filetype obj empty.s -o out.o", assembler(&id)),
                _ => format!(
                    "llvm-mc-{llvm} -triple=amdgcn-amd-amdhsa {option} {} -filetype=obj empty.s -o out.o",
                    options(&id)
                ),
            });
            let flags = e_flags(&scratch, 48);
            assert_eq!(id.to_e_flags(version), Ok(flags | dropped), "{id} v{version}");
            assert!(version < 4 || TargetId::from_e_flags(flags, version) == id, "{id} v{version}");
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn v2_targets_equal_the_compilers() {
    let scratch = Scratch::default();
    scratch.write("k.ll", "define amdgpu_kernel void @k() { ret void }");
    for id in current().filter(|it| it.min_code_object_version() == 2).flat_map(with_each_setting) {
        let Ok((major, minor, stepping)) = id.to_isa_version() else { continue };
        // LLVM refuses to choose the only setting that v2 has for gfx90c.
        let id = if id.name() == "gfx90c" { id.with_xnack(Feature::Off) } else { id };
        let llc = format!("llc-14 -mtriple=amdgcn-amd-amdhsa --amdhsa-code-object-version=2 {} k.ll", options(&id));
        scratch.run(&format!("{llc} -filetype=obj -o out.o"));
        assert_eq!(id.to_e_flags(2), Ok(e_flags(&scratch, 48)), "{id}");
        let notes = scratch.run("llvm-readelf-14 --notes out.o");
        assert!(notes.contains(&format!("Major: {major}, Minor: {minor}, Stepping: {stepping}]")), "{id}: {notes}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn limits_equal_the_assemblers() {
    let scratch = Scratch::default();
    for processor in current() {
        let vgprs = processor.max_vgprs();
        let agprs = processor.max_agprs();
        let lines = [
            ("s_endpgm".into(), true),
            (format!("v_mov_b32 v{}, 0", vgprs.min(256) - 1), true),
            (format!("v_mov_b32 v{vgprs}, 0"), false),
            (format!("v_accvgpr_write_b32 a{}, 0", agprs.saturating_sub(1)), agprs > 0),
            (format!("s_mov_b32 s{}, 0", processor.max_sgprs() - 1), true),
            (format!("s_mov_b32 s{}, 0", processor.max_sgprs()), processor.fixed_sgprs().is_some()),
        ];
        scratch.write("in.s", lines.iter().map(|(line, _)| format!("{line}\n")).collect::<String>());
        let tool = format!("{} -filetype asm", assembler(&processor.into()));
        let errors = attempt(&scratch, &format!("{tool} in.s")).1;
        for (index, (line, accepted)) in lines.iter().enumerate() {
            assert_eq!(!errors.contains(&format!("in.s:{}:", index + 1)), *accepted, "{processor}: {line}");
        }

        let symbols = ["number", "minor", "stepping"].map(|name| format!(".byte .amdgcn.gfx_generation_{name}\n"));
        scratch.write("in.s", symbols.concat() + "s_endpgm");
        let printed = scratch.run(&format!("{tool} -show-encoding in.s"));
        let bytes = processor.s_endpgm().unwrap().to_le_bytes().map(|byte| format!("{byte:#04x}")).join(",");
        assert!(printed.contains(&bytes), "{processor}");
        let version = printed.lines().filter_map(|line| line.trim().strip_prefix(".byte")?.trim().parse().ok());
        assert_eq!(version.collect::<Vec<u32>>(), <[u32; 3]>::from(processor.version()), "{processor}");

        let lds = "@lds = addrspace(3) global [999999 x i8] poison
                   define amdgpu_kernel void @k() { store i8 0, ptr addrspace(3) @lds ret void }
                   define amdgpu_kernel void @stack() {
                     %array = alloca [99999999 x i8], addrspace(5)
                     store volatile i8 0, ptr addrspace(5) %array
                     ret void
                   }";
        scratch.write("lds.ll", lds);
        let errors = attempt(&scratch, &format!("{CLANG} -mcpu={processor} -S lds.ll")).1;
        let lanes = if processor.supports_wave32() { 32 } else { 64 };
        for limit in [processor.max_lds(), processor.facts().max_wave_scratch / lanes] {
            assert!(errors.contains(&format!("exceeds limit ({limit})")), "{processor}: {errors}");
        }
    }
}

/// Code whose form depends on the processor's features: fused and mixed arithmetic, transcendentals, interpolation,
/// atomics, division, and the hazards between them.
const VARIED: &str = r#"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void varied(global float *f, global half2 *h, global double *d, global ulong *l, local float *s, float x) {
  uint i = __builtin_amdgcn_workitem_id_x();
  half2 a = h[i], b = h[i + 1];
  f[i] = __builtin_amdgcn_rsqf(f[i]) * (x * x + 1.0f) + (float)a.x * (float)b.x + (float)a.y * (float)b.y;
  h[i] = a * b + a;
  d[i] = d[i] * d[i + 1] + 1.0 / d[i + 2];
  l[i] = (ulong)(uint)l[i] * i + l[i + 1] / l[i + 2] + ~(i ^ (uint)l[i + 3]);
  for (uint j = 0; j < i; j++) s[j] = __builtin_fmaf(s[j + 1], f[j], x) / f[j + 1];
  __atomic_fetch_add(f, s[i], __ATOMIC_SEQ_CST);
}"#;

#[test]
#[ignore = "needs LLVM"]
fn clang_compiles_interchangeable_processors_alike() {
    let scratch = Scratch::default();
    scratch.write("in.cl", [read(testdata("src/kernels.cl")), VARIED.into()].concat());
    let compile = |processor: &'static Processor| {
        let clang = format!("{CLANG} -O2 -cl-std=CL1.2 -S in.cl -o -");
        let assembly = scratch.run(&format!("{clang} -mcpu={processor}"));
        // These lines name the processor and its triple.
        let lines = assembly.lines().filter(|line| !line.contains("-amd-amdhsa-")).map(String::from);
        (TargetId::from(processor), Vec::from_iter(lines))
    };
    let compiled: Vec<_> = current().map(compile).collect();
    let pairs = compiled.iter().flat_map(|left| compiled.iter().map(move |right| (left, right)));
    let mut alike = 0;
    for ((from, before), (to, after)) in pairs.clone().filter(|(left, right)| left.0 < right.0) {
        if from.check_relabel(to).is_ok() && to.check_relabel(from).is_ok() {
            assert!(before == after, "{from} and {to} are compiled differently");
            alike += 1;
        }
    }
    assert_eq!(alike, 52);
    let differ = |names: [&str; 2]| pairs.clone().any(|(l, r)| [l.0.name(), r.0.name()] == names && l.1 != r.1);
    assert!([["gfx900", "gfx904"], ["gfx1010", "gfx1030"], ["gfx1100", "gfx1150"]].into_iter().all(differ));
}
