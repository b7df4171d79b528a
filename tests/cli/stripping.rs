//! `prune --strip-debug`, `--compress` and `--rocm`.

use goblin::elf::Elf;
use hsaco::{Files, Patch};
use hsaco_container::{Compression, Method, compress, decompress, plain_bundle};
use hsaco_test_support::real;
use serde_json::json;

use crate::harness::Shell;

/// The object, with a section from its middle under a debug section's name.
fn with_debug_section(shell: &Shell, object: &str) -> Vec<u8> {
    let (mut bytes, name) = (shell.read(object), if object.ends_with(".o") { ".AMDGPU.gpr_max" } else { ".comment\0" });
    let at = bytes.windows(name.len()).position(|window| window == name.as_bytes()).unwrap();
    bytes[at..at + 8].copy_from_slice(b".debug_x");
    bytes
}

/// Each section's name and address, the names of those that it links to, and each symbol with its section's name.
fn outline(bytes: &[u8]) -> Vec<String> {
    let elf = Elf::parse(bytes).unwrap();
    let name = |index: usize| elf.section_headers.get(index).map_or("", |it| &elf.shdr_strtab[it.sh_name]);
    let sections = elf.section_headers.iter().enumerate().filter(|(index, _)| !name(*index).starts_with(".debug_"));
    let sections = sections.map(|(index, it)| {
        let relocated =
            if it.sh_type == goblin::elf::section_header::SHT_RELA { name(it.sh_info as usize) } else { "" };
        format!("{} {} {} {} {relocated}", name(index), it.sh_addr, it.sh_size, name(it.sh_link as usize))
    });
    let symbols =
        elf.syms.iter().map(|it| format!("{} {} {}", &elf.strtab[it.st_name], it.st_value, name(it.st_shndx)));
    let segments =
        elf.program_headers.iter().filter(|it| it.p_type == goblin::elf::program_header::PT_LOAD).map(|it| {
            assert_eq!(it.p_offset % it.p_align, it.p_vaddr % it.p_align);
            // The first has the ELF header, which must change.
            format!(
                "{} {:?}",
                it.p_vaddr,
                (it.p_offset > 0).then(|| &bytes[it.file_range()]).filter(|_| it.is_executable())
            )
        });
    sections.chain(symbols).chain(segments).collect()
}

#[test]
fn only_the_debug_sections_go() {
    let shell = Shell::new();
    shell.write("linked", with_debug_section(&shell, "v5-gfx90a.hsaco"));
    shell.write("unlinked", with_debug_section(&shell, "v5-gfx90a.o"));
    // Its note moves to a segment behind the debug section.
    shell.ok("hsaco set linked --create .padding=$(seq -s x 3000) -o grown");
    for file in ["linked", "unlinked", "grown"] {
        shell.ok(&format!("hsaco prune {file} --strip-debug -o out && hsaco check out"));
        assert!(!shell.ok("hsaco size out").contains(".debug_x"), "{file}");
        assert!(shell.read("out").len() < shell.read(file).len(), "{file}");
        assert_eq!(outline(&shell.read("out")), outline(&shell.read(file)), "{file}");
        assert_eq!(shell.ok("hsaco show - < out"), shell.ok(&format!("hsaco show - < {file}")), "{file}");
        assert_eq!(shell.exits(0, "hsaco prune out --strip-debug -i").1, "Nothing changes.\n");
        shell.ok("hsaco rename out -i gather a_name_that_needs_more_room && hsaco check out");
    }
}

#[test]
fn no_damage_to_the_headers_makes_stripping_panic() {
    let sound = with_debug_section(&Shell::new(), "v5-gfx90a.hsaco");
    let table = Elf::parse(&sound).unwrap().header.e_shoff as usize;
    for (at, value) in
        (16..512).chain(table..sound.len()).flat_map(|at| [(at, 0), (at, 0xff)]).filter(|&(at, it)| sound[at] != it)
    {
        let mut damaged = sound.clone();
        damaged[at] = value;
        if let Ok(stripped) = Files::from_bytes(damaged).patch(&Patch::prune([]).strip_debug(true)) {
            assert!(stripped.bytes().unwrap().len() < 2 * sound.len(), "byte {at} set to {value}");
        }
    }
}

/// The form of each bundle in a file that is nothing but bundles of one page or less.
fn forms(shell: &Shell, file: &str) -> Vec<Option<Compression>> {
    shell.read(file).chunks(4096).map(|bundle| decompress(bundle, 1 << 20).ok().map(|it| it.1)).collect()
}

#[test]
fn compress_gives_one_form_and_rocm_one_that_it_reads() {
    let shell = Shell::new();
    let plain = plain_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx942", &shell.read("handwritten.hsaco"))], 8);
    assert!(plain.len() <= 4096);
    let form = |version, method| Some(Compression { version, method });
    let (v2, v3, zlib) = (form(2, Method::Zstd), form(3, Method::Zstd), form(2, Method::Zlib));
    let page = |form: Option<Compression>| {
        let mut bundle = form.map_or(plain.clone(), |form| compress(&plain, form).unwrap());
        bundle.resize(4096, 0);
        bundle
    };
    shell.write("in", [None, v2, v3, zlib].map(page).concat());
    let cases = [
        ("--compress", [v2; 4]),
        ("--compress --rocm 6.3", [v2; 4]),
        ("--compress --rocm 7.0", [v2; 4]),
        ("--compress --rocm 6.0", [None; 4]),
        ("--rocm 6.1", [None; 4]),
        ("--rocm 6.3", [None, v2, v2, zlib]),
        ("--rocm 7.0", [None, v2, v3, zlib]),
    ];
    for (options, expected) in cases {
        shell.ok(&format!("hsaco prune in {options} -o out"));
        assert_eq!(forms(&shell, "out"), expected, "{options}");
        assert_eq!(shell.ok("hsaco metadata out"), shell.ok("hsaco metadata in"), "{options}");
        assert_eq!(shell.ok(&format!("hsaco prune out {options} -i")), "", "{options}");
    }
}

#[test]
fn a_new_form_must_not_hide_an_entry_from_hip() {
    let shell = Shell::new();
    shell.write("in", plain_bundle(&[("hcc-amdgcn-amd-amdhsa--gfx906", &shell.read("v4-gfx906.hsaco"))], 4096));
    shell.fails("hsaco prune in --compress -o out", &["hcc-amdgcn", "--force"]);
}

#[test]
#[ignore = "needs LLVM"]
fn stripped_objects_are_what_llvm_strip_leaves() {
    let shell = Shell::new();
    let compile =
        "clang-22 -x cl -cl-std=CL2.0 --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 -g src/kernels.cl";
    let link = |name: &str| shell.ok(&format!("ld.lld-22 -shared {name}.o -o {name}.co"));
    for options in ["", "-gdwarf-4 -gz", "-ffunction-sections -fdata-sections"] {
        shell.ok(&format!("{compile} {options} -c -o full.o"));
        link("full");
        shell.ok("hsaco prune full.o --strip-debug -o ours.o && llvm-strip-22 --strip-debug full.o -o theirs.o");
        link("ours");
        link("theirs");
        shell
            .ok("hsaco prune full.co --strip-debug -o late.co && llvm-strip-22 --strip-debug full.co -o their-late.co");
        for (ours, theirs) in [("ours.o", "theirs.o"), ("ours.co", "theirs.co"), ("late.co", "their-late.co")] {
            let described = |file| {
                let (names, complaints) =
                    shell.exits(0, &format!("llvm-readelf-22 -a {file} > /dev/null; llvm-size-22 -A {file}"));
                assert_eq!(complaints, "", "{file} {options}");
                let code = shell.ok(&format!("llvm-objdump-22 -dr {file} | tail -n +3; llvm-nm-22 -g {file}"));
                (Vec::from_iter(names.lines().filter(|it| it.starts_with('.')).map(String::from)), code)
            };
            assert_eq!(described(ours), described(theirs), "{ours} {options}");
        }
    }
}

#[test]
#[ignore = "needs the real files"]
fn rocsparse_shrinks_to_21_mb_with_all_its_kernels() {
    let shell = Shell::new();
    shell.link("librocsparse.so", real("librocsparse.so"));
    shell.ok("hsaco prune librocsparse.so --keep gfx1030 --strip-debug --compress --rocm 6.3 -o small.so");
    assert!(shell.read("small.so").len() <= 21_000_000);
    assert_eq!(shell.column("hsaco ls small.so --summary", "kernel_count"), json!([12_591]));
    shell.ok("hsaco check small.so --gpu gfx1030 --rocm 6.3 && hsaco diff librocsparse.so small.so -t gfx1030");
}
