//! What today's compilers write: new processors, the `amdgpu` triple, and gfx1250's `xnack`.

use hsaco_test_support::real;
use serde_json::json;

use crate::harness::Shell;

const COMPILE: &str = "clang-24 -nogpulib -O2 src/kernels.cl";

/// Every GCN processor and generic target that the installed clang lists, under its own name.
fn processors_of_clang(shell: &Shell) -> Vec<String> {
    let list = shell.exits(0, "clang-24 -target amdgcn-amd-amdhsa --print-supported-cpus").1;
    list.split_whitespace().filter(|word| word.starts_with("gfx")).map(String::from).collect()
}

/// The waves per SIMD that the compiler reports for each kernel.
fn occupancies(assembly: &str) -> Vec<u32> {
    assembly.lines().filter_map(|line| line.strip_prefix("; Occupancy: ")?.parse().ok()).collect()
}

/// The descriptors in an unlinked object, by the name of the kernel.
fn descriptors(shell: &Shell, object: &str) -> Vec<u8> {
    let bytes = shell.read(object);
    let elf = goblin::elf::Elf::parse(&bytes).unwrap();
    let mut symbols: Vec<_> = elf.syms.iter().filter(|it| elf.strtab[it.st_name].ends_with(".kd")).collect();
    symbols.sort_by_key(|symbol| &elf.strtab[symbol.st_name]);
    let start = |symbol: &goblin::elf::Sym| (elf.section_headers[symbol.st_shndx].sh_offset + symbol.st_value) as usize;
    symbols.iter().flat_map(|symbol| &bytes[start(symbol)..][..64]).copied().collect()
}

#[test]
#[ignore = "needs LLVM"]
fn every_processor_of_clang_reads_checks_clean_and_reassembles() {
    let shell = Shell::new();
    let processors = processors_of_clang(&shell);
    assert!(processors.iter().any(|name| name == "gfx1310"), "{processors:?}");
    for name in processors {
        let target = format!("-target amdgcn-amd-amdhsa -mcpu={name}");
        shell.ok(&format!(
            "{COMPILE} {target} -S -o k.s && {COMPILE} {target} -c -o k.o && ld.lld-22 -shared k.o -o k.co"
        ));
        assert_eq!(shell.column("hsaco ls k.co", "target"), json!([name]));
        let gpu = if name.ends_with("-generic") { String::new() } else { format!("--gpu {name}") };
        assert_eq!(shell.json(&format!("hsaco check k.co {gpu}")), json!([]), "{name}");

        let assembly = String::from_utf8(shell.read("k.s")).unwrap();
        assert_eq!(shell.column("hsaco kernels k.co", "occupancy"), json!(occupancies(&assembly)), "{name}");

        shell.ok(&format!("hsaco show k.co --format asm >again.s && clang-24 {target} -c again.s"));
        assert_eq!(descriptors(&shell, "k.o").len(), 3 * 64);
        assert_eq!(descriptors(&shell, "again.o"), descriptors(&shell, "k.o"), "{name}");
    }
}

/// The sweep in `hsaco-target` starts from the compiler's counts. This one starts from the finished object.
#[test]
#[ignore = "needs LLVM"]
fn occupancy_read_from_an_object_equals_clangs() {
    let shell = Shell::new();
    let mut source = String::new();
    for (index, size) in (0..24).flat_map(|index| [64, 256, 448, 768].map(|size| (index, size))) {
        let (vgpr, sgpr, lds) = ([0, 40, 96][index % 3], [0, 60, 86, 95][index % 4], [4, 32 << 10][index / 12]);
        source += &format!(
            "kernel __attribute__((reqd_work_group_size({size}, 1, 1))) void k{index}_{size}() {{
               local char lds[{lds}];
               __asm volatile(\"\" :: \"s\"(lds) : \"v{vgpr}\", \"s{sgpr}\");
             }}\n"
        );
    }
    shell.write("grid.cl", source);
    for name in
        ["gfx700", "gfx803", "gfx906", "gfx942", "gfx950", "gfx1030", "gfx1170", "gfx1201", "gfx1250", "gfx1310"]
    {
        let clang = format!("clang-24 -target amdgcn-amd-amdhsa -nogpulib -O1 -w -mcpu={name} grid.cl");
        let assembly = shell.ok(&format!("{clang} -c && {clang} -S -o -"));
        assert_eq!(occupancies(&assembly).len(), 96);
        assert_eq!(shell.column("hsaco kernels grid.o", "occupancy"), json!(occupancies(&assembly)), "{name}");
    }
}

fn has_text(shell: &Shell, file: &str, text: &str) -> bool {
    shell.read(file).windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn the_subarchitecture_in_the_metadata_follows_a_retarget() {
    let shell = Shell::new();
    shell.ok("hsaco set v5-gfx1030.hsaco amdhsa.target=amdgpu10.30-amd-amdhsa-unknown-gfx1030 -o old.co");
    assert_eq!(shell.json("hsaco check old.co --gpu amdgpu10.30-amd-amdhsa--gfx1030"), json!([]));
    shell.ok("hsaco retarget old.co --to gfx1031 -o new.co && hsaco retarget new.co --to gfx1030 -o back.co");
    assert!(has_text(&shell, "new.co", "amdgpu10.31-amd-amdhsa-unknown-gfx1031"));
    assert_eq!(shell.json("hsaco check new.co --gpu gfx1031"), json!([]));
    assert!(shell.read("back.co") == shell.read("old.co"));
    let contradiction = "amdhsa.target=amdgpu10.30-amd-amdhsa--gfx1031";
    shell.fails(&format!("hsaco set old.co {contradiction} -o bad.co"), &["amdgpu10.30 does not include gfx1031"]);
}

#[test]
#[ignore = "needs LLVM"]
fn a_retargeted_object_equals_what_clang_builds_for_the_new_triple() {
    let shell = Shell::new();
    for (old, new, to) in [("10.30", "10.31", "gfx1031"), ("11.70", "11.72", "gfx1172"), ("11.53", "11.54", "gfx1154")]
    {
        for (version, file) in [(old, "old"), (new, "new")] {
            let target = format!("-target amdgpu{version}-amd-amdhsa");
            shell.ok(&format!("{COMPILE} {target} -c -o {file}.o && ld.lld-22 -shared {file}.o -o {file}.co"));
        }
        assert_eq!(shell.json("hsaco check old.co"), json!([]));
        shell.ok(&format!("hsaco retarget old.co --to {to} -o ours.co"));
        assert!(shell.read("ours.co") == shell.read("new.co"), "{to}");

        // The assembler holds the triple against the processor.
        let stated = shell.json("hsaco metadata ours.co")["amdhsa.target"].clone();
        shell.write("again.s", format!(".amdgcn_target {stated}\n{}", shell.ok("hsaco show ours.co --format asm")));
        shell.ok(&format!("clang-24 -target amdgpu{new}-amd-amdhsa -c again.s"));
        shell.exits(1, &format!("clang-24 -target amdgpu{old}-amd-amdhsa -c again.s"));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn the_subarchitecture_follows_in_bundle_ids_offload_binaries_and_isa_notes() {
    let shell = Shell::new();
    let triple = "amdgpu10.30-amd-amdhsa";
    shell.ok(&format!("{COMPILE} -target {triple} -c -o k.o && ld.lld-22 -shared k.o -o k.co"));
    let id = format!("hipv4-{triple}--gfx1030");
    shell.write("bundle", hsaco_container::plain_bundle(&[(id.as_str(), &shell.read("k.co")[..])], 4096));
    assert_eq!(shell.json("hsaco check bundle --gpu gfx1030"), json!([]));
    shell.ok(&format!("llvm-offload-binary-22 -o offload --image=file=k.co,triple={triple},arch=gfx1030,kind=hip"));
    shell.write("pal.ll", "define amdgpu_cs void @main() { ret void }");
    shell.ok("clang-24 -target amdgpu10.30-amd-amdpal -nogpulib -c pal.ll -o pal");

    for (file, expected) in [
        ("bundle", "hipv4-amdgpu10.31-amd-amdhsa--gfx1031"),
        ("offload", "triple\0amdgpu10.31-amd-amdhsa\0"),
        ("pal", "amdgpu10.31-amd-amdpal-unknown-gfx1031"),
    ] {
        assert!(has_text(&shell, file, "amdgpu10.30"), "{file}");
        shell.ok(&format!("hsaco retarget {file} --to gfx1031 -o new"));
        assert!(has_text(&shell, "new", expected) && !has_text(&shell, "new", "amdgpu10.30"), "{file}");
        assert_eq!(shell.json("hsaco check new --gpu gfx1031"), json!([]), "{file}");
    }
}

#[test]
fn xnack_is_no_part_of_the_generic_target_of_gfx1250() {
    const XNACK_BITS: usize = 49;
    let shell = Shell::new();
    shell.ok("hsaco retarget v6-gfx12-generic.hsaco --to gfx12-5-generic --force -o open.co");
    let mut object = shell.read("open.co");
    object[XNACK_BITS] |= 3;
    shell.write("on.co", object);

    shell.ok("hsaco bundle on.co -o bundle");
    assert!(!has_text(&shell, "bundle", "xnack"));
    assert_eq!(shell.column("hsaco ls bundle", "target"), json!(["gfx12-5-generic"]));
    let rules = |file: &str| shell.column(&format!("hsaco check {file} --gpu gfx1250:sramecc+:xnack+"), "rule");
    assert_eq!((rules("open.co"), rules("bundle")), (json!([]), json!(["fixed-xnack"])));
}

#[test]
#[ignore = "needs LLVM"]
fn gfx1250_has_two_settings_of_xnack_and_no_prologue_for_preloading() {
    let shell = Shell::new();
    shell.write("k.cl", "kernel void k(global int *p, int a) { *p = a; }");
    for (file, target) in [("off", "gfx1250:xnack-"), ("on", "gfx1250:xnack+")] {
        let options = format!("-target amdgcn-amd-amdhsa -mcpu={target} -mllvm -amdgpu-kernarg-preload-count=2");
        shell.ok(&format!("clang-24 -nogpulib -O2 {options} -c k.cl && ld.lld-22 -shared k.o -o {file}"));
    }
    shell.ok("hsaco bundle off on v5-gfx90a.hsaco -o all && hsaco prune all --keep gfx1250 -o kept");
    assert_eq!(shell.column("hsaco ls kept", "target"), json!(["gfx1250:xnack-", "gfx1250:xnack+"]));
    assert_eq!(shell.json("hsaco check kept --gpu gfx1250"), json!([]));
    shell.exits(1, "hsaco check off --gpu gfx1250:xnack+");
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_24_reads_its_offload_binaries_after_an_edit() {
    let shell = Shell::new();
    let image = |file: &str, gpu: &str| format!("--image=file={file},triple=amdgcn-amd-amdhsa,arch={gpu},kind=hip");
    let first = [image("v4-gfx906.hsaco", "gfx906"), image("v5-gfx1030.hsaco", "gfx1030")].join(" ");
    let second = image("v6-gfx1100.hsaco", "gfx1100");
    let long_name = format!(".args[0].name={}", "x".repeat(3000));
    shell.ok(&format!("hsaco set v5-gfx1030.hsaco -k gather '{long_name}' -o expected"));
    for options in ["", "--compress", "--compress --compression-format=zlib"] {
        shell.ok(&format!("llvm-offload-binary-24 -o first {options} {first}"));
        shell.ok(&format!("llvm-offload-binary-24 -o second {options} {second} && cat first second > run"));
        assert_eq!(shell.column("hsaco ls run", "target"), json!(["gfx906", "gfx1030", "gfx1100"]), "{options}");
        assert_eq!(shell.column("hsaco ls run", "compressed"), json!(vec![!options.is_empty(); 3]));

        shell.ok(&format!("hsaco set run -t gfx1030 -k gather '{long_name}' -o edited"));
        shell.ok("hsaco prune edited --keep gfx1030,gfx1100 -o pruned");
        assert!(shell.read("pruned").ends_with(&shell.read("second")), "{options}");
        assert!(shell.read("pruned").len() < shell.read("run").len(), "{options}");
        shell.ok("llvm-offload-binary-24 pruned --image=file=a,arch=gfx1030 --image=file=b,arch=gfx1100");
        shell.ok("cmp a expected && cmp b v6-gfx1100.hsaco && rm a b");
        assert_eq!(shell.column("hsaco ls pruned", "target"), json!(["gfx1030", "gfx1100"]));
    }
}

#[test]
#[ignore = "needs the real files"]
fn the_jax_plugin_for_rocm_10_has_nothing_above_a_note() {
    let shell = Shell::new();
    shell.link("jax.whl", real("jax10.whl"));
    let count = |command: &str| shell.json(&format!("hsaco {command} jax.whl")).as_array().unwrap().len();
    assert_eq!((count("ls"), count("kernels")), (162, 729));
    let findings = shell.json("hsaco check jax.whl --gpu gfx942,gfx1250");
    assert!(findings.as_array().unwrap().iter().all(|finding| finding["severity"] == "note"), "{findings:#}");
}
