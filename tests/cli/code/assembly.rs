//! `disasm --format asm`: clang assembles the file, and goblin and rmpv read both objects.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use goblin::elf::Elf;
use hsaco_test_support::{real, run};

use super::{assemble, compile, kernel};
use crate::harness::Shell;

/// 200 of AITER's objects, always the same.
pub(super) fn aiter_sample() -> Vec<PathBuf> {
    let names = ["-name", "*.co", "-o", "-name", "*.hsaco"];
    let listed = run(Command::new("find").arg("-L").arg(real("aiter")).args(names));
    let mut paths: Vec<_> = listed.lines().map(PathBuf::from).collect();
    paths.sort();
    let mut state = 16u64;
    let mut draw = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        paths.swap_remove((state >> 33) as usize % paths.len())
    };
    (0..200).map(|_| draw()).collect()
}

/// Writes `new.s`, edits it with `sed`, and assembles `new.co` with the command that the file gives.
#[track_caller]
fn reassemble(shell: &Shell, file: &str, edit: &str) {
    shell.ok(&format!("hsaco disasm {file} --format asm > new.s && sed -i '{edit}' new.s"));
    shell.ok("$(sed -n 's/^; *clang /clang-22 /; s/FILE.s -o FILE.hsaco/new.s -o new.co/p' new.s)");
}

struct Parts {
    code: Vec<u32>,
    /// Without their distance to the code.
    descriptors: BTreeMap<String, Vec<u8>>,
    metadata: Vec<rmpv::Value>,
    /// The name, type and binding, and size of each function and variable.
    symbols: Vec<(String, u8, u64)>,
}

fn sorted(value: rmpv::Value) -> rmpv::Value {
    match value {
        rmpv::Value::Array(items) => rmpv::Value::Array(items.into_iter().map(sorted).collect()),
        rmpv::Value::Map(entries) => {
            let mut entries: Vec<_> = entries.into_iter().map(|(key, value)| (key, sorted(value))).collect();
            entries.sort_by_key(|entry| entry.0.to_string());
            rmpv::Value::Map(entries)
        }
        other => other,
    }
}

fn parts(bytes: &[u8]) -> Parts {
    let elf = Elf::parse(bytes).unwrap();
    let text = elf.section_headers.iter().find(|it| &elf.shdr_strtab[it.sh_name] == ".text");
    let code = text.map_or(&[][..], |text| &bytes[text.file_range().unwrap()]);
    let table = if elf.syms.is_empty() { (&elf.dynsyms, &elf.dynstrtab) } else { (&elf.syms, &elf.strtab) };
    let named = || table.0.iter().map(|symbol| (table.1[symbol.st_name].to_owned(), symbol));
    let descriptor = |(name, symbol): (String, goblin::elf::Sym)| {
        let section = &elf.section_headers[symbol.st_shndx];
        let bytes = &bytes[(section.sh_offset + symbol.st_value - section.sh_addr) as usize..][..64];
        (name, [&bytes[..16], &bytes[24..]].concat())
    };
    let mut symbols: Vec<_> = named()
        .filter(|(_, it)| matches!(it.st_type(), 1 | 2))
        .map(|(name, it)| (name, it.st_info, it.st_size))
        .collect();
    // Local symbols that share a name have got a number.
    symbols.iter_mut().filter(|it| it.1 >> 4 == 0).for_each(|it| it.0 = it.0.split('.').next().unwrap().into());
    symbols.sort();
    let notes = elf.iter_note_headers(bytes).unwrap().map(Result::unwrap).filter(|note| note.n_type == 32);
    Parts {
        code: code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect(),
        descriptors: named().filter(|it| it.0.ends_with(".kd")).map(descriptor).collect(),
        metadata: notes.map(|mut note| sorted(rmpv::decode::read_value(&mut note.desc).unwrap())).collect(),
        symbols,
    }
}

/// What each address that the code works out stands for. The table of addresses has lost its name, but not its slots.
fn references(shell: &Shell, file: &str) -> Vec<String> {
    let column = shell.column(&format!("hsaco disasm {file}"), "refers_to");
    let names = column.as_array().unwrap().iter().filter_map(|it| it.as_str());
    names.map(|name| if name.starts_with("0x") { "unnamed".into() } else { name.into() }).collect()
}

/// Returns whether the code is the same in every byte.
#[track_caller]
fn expect_round_trip(shell: &Shell, file: &str) -> bool {
    reassemble(shell, file, "");
    let (old, new) = (parts(&shell.read(file)), parts(&shell.read("new.co")));
    assert!(old.descriptors == new.descriptors && old.metadata == new.metadata, "{file}");
    assert_eq!((old.code.len(), old.symbols), (new.code.len(), new.symbols), "{file}");
    for at in (0..old.code.len()).filter(|&at| old.code[at] != new.code[at]) {
        // A scalar operation with two sources, the second of which is the constant that follows it.
        let takes_constant = |back: usize, code: u32| old.code[at - back] & 0xc000_ff00 == 0x8000_0000 | code << 8;
        assert!(takes_constant(1, 0xff) || takes_constant(1, 0xfe) || takes_constant(2, 0xfe), "{file}: word {at}");
    }
    assert!(old.code == new.code || references(shell, file) == references(shell, "new.co"), "{file}");
    old.code == new.code
}

#[test]
#[ignore = "needs LLVM"]
fn references_follow_their_targets_when_the_code_grows() {
    let shell = Shell::new();
    let builds = [
        ("gfx803", "-mcode-object-version=4"),
        ("gfx90a:xnack+", "-g"),
        ("gfx942", "-mllvm -amdgpu-kernarg-preload-count=2"),
        // Makes every branch a long one.
        ("gfx1030", "-mwavefrontsize64 -mllvm -amdgpu-s-branch-bits=4"),
        ("gfx12-generic", ""),
        ("gfx1250", "-mllvm -amdgpu-s-branch-bits=4"),
    ];
    for (gpu, options) in builds {
        compile(&shell, gpu, options, "old.co");
        expect_round_trip(&shell, "old.co");
        let text = shell.ok("cat new.s");
        assert!(text.contains(".amdhsa_kernel calls") && text.contains(".amdgpu_metadata"), "{text}");

        let old = references(&shell, "old.co");
        assert!(old.contains(&"primes".into()) && old.contains(&"leaf".into()), "{gpu}: {old:?}");
        reassemble(
            &shell,
            "old.co",
            r"s/^  s_get_\?pc.*/  .fill 300, 4, 0xbf800001\n&\n  s_nop 2/; s/^  s_add.*@rel/  s_nop 1\n&/",
        );
        assert!(parts(&shell.read("new.co")).code.len() > parts(&shell.read("old.co")).code.len() + 1000);
        assert_eq!(references(&shell, "new.co"), old, "{gpu}");
        shell.ok("hsaco check --code new.co");
        // The loader's pointers lead to the second and the fourth prime.
        let pointers = |file: &str| {
            let bytes = shell.read(file);
            let elf = Elf::parse(&bytes).unwrap();
            let value = |index| elf.dynsyms.get(index).unwrap().st_value as i64;
            let primes = elf.syms.iter().find(|it| &elf.strtab[it.st_name] == "primes").unwrap().st_value as i64;
            let distances = elf.dynrelas.iter().map(|it| value(it.r_sym) + it.r_addend.unwrap() - primes);
            distances.filter(|distance| (0..16).contains(distance)).collect::<Vec<_>>()
        };
        assert_eq!(pointers("new.co"), [4, 12], "{gpu}");
    }
}

const FEW_REGISTERS: &str = ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8";

/// The value of a symbol, by `llvm-nm`.
fn address_of(shell: &Shell, file: &str, symbol: &str) -> i64 {
    let line = shell.ok(&format!("llvm-nm-22 {file} | grep ' {symbol}$'"));
    i64::from_str_radix(line.split(' ').next().unwrap(), 16).unwrap()
}

#[test]
#[ignore = "needs LLVM"]
fn a_line_after_a_long_jump_leaves_its_target_alone() {
    let shell = Shell::new();
    let back =
        "s_getpc_b64 s[0:1]\n.Lpc: s_sub_u32 s0, s0, (.Lpc-goal)&0xffffffff\ns_subb_u32 s1, s1, 0\ns_setpc_b64 s[0:1]";
    let jumps = [
        ("gfx900", format!("s_nop 0\ngoal: .fill 40, 4, 0xbf800001\n{back}"), "s_getpc", "s_sub_u32"),
        (
            "gfx1250",
            "s_add_pc_i64 goal-.Lpc\n.Lpc: .fill 40, 4, 0xbf800001\ngoal: s_endpgm".into(),
            "s_add_pc",
            "s_add_pc",
        ),
    ];
    for (gpu, code, origin, sum) in jumps {
        assemble(&shell, "k", gpu, &code, FEW_REGISTERS, ".sgpr_count: 8, .vgpr_count: 4");
        assert_eq!(references(&shell, "k.co")[0], "goal");
        reassemble(&shell, "k.co", &format!(r"s/^  {origin}.*/&\n  s_nop 7/"));
        let listing = shell.ok("llvm-objdump-22 -d new.co");
        assert!(listing.contains("s_nop 7") && listing.contains(sum), "{listing}");
        assert_eq!(references(&shell, "new.co")[0], "goal", "{gpu}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn an_address_beside_a_variable_keeps_its_distance_from_it() {
    const DATA: &str = ".rodata\n.p2align 6\n.type first,@object\nfirst: .fill 16, 4, 1\n.size first, 64\n\
                        .subsection 1\n.type last,@object\nlast: .long 1, 2\n.size last, 8\n\
                        .data\n.p2align 3\n.type pointer,@object\npointer: .quad TARGET\n.size pointer, 8\n\
                        .type word,@object\nword: .long 5\n.size word, 4\n\
                        .bss\n.p2align 6\n.type zeros,@object\nzeros: .zero 64\n.size zeros, 64";
    let shell = Shell::new();
    // In a descriptor, in a pointer, before a section, before the file, past a section, and in the section before.
    let places = [("last", -8), ("word", -4), ("pointer", -16), ("first", -2000), ("zeros", 100), ("zeros", -64)];
    for (variable, offset) in places {
        let code = format!(
            "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, {variable}@rel32@lo+4{offset:+}\n\
             s_addc_u32 s1, s1, {variable}@rel32@hi+12{offset:+}\ns_endpgm\n{}",
            DATA.replace("TARGET", &format!("{variable}{offset:+}"))
        );
        assemble(&shell, "k", "gfx900", &code, FEW_REGISTERS, ".sgpr_count: 8, .vgpr_count: 4");
        for words in [0, 2, 1030] {
            reassemble(&shell, "k.co", &format!(r"s/^  s_endpgm/  .fill {words}, 4, 0xbf800001\n&/"));
            let bytes = shell.read("new.co");
            let code = parts(&bytes).code;
            let distance = i64::from(code[4]) << 32 | i64::from(code[2]);
            let from_code = address_of(&shell, "new.co", "k") + 4 + distance;
            let from_data = Elf::parse(&bytes).unwrap().dynrelas.get(0).unwrap().r_addend.unwrap();
            let expected = address_of(&shell, "new.co", variable) + offset;
            assert_eq!((from_code, from_data), (expected, expected), "{variable}{offset:+}, {words} more words");
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn what_has_no_faithful_text_is_written_as_numbers() {
    let shell = Shell::new();
    for file in ["handwritten", "two-notes", "stripped", "v5-gfx90a", "v6-gfx1100"] {
        expect_round_trip(&shell, &format!("{file}.hsaco"));
    }
    // Its arguments have names such as `n` and `inf`.
    assert!(shell.ok("cat new.s").contains(".amdgpu_metadata"));

    // The assembler would drop the unused bits of the first.
    kernel(&shell, "k", ".long 0xd1010001, 0x02020501\n.long 0xffffffff\ns_endpgm");
    shell.ok("hsaco set k.co -i --force rsrc1.priority=1 ");
    shell.ok("hsaco set k.co -i --force --unset .max_flat_workgroup_size");
    assert!(expect_round_trip(&shell, "k.co"));
    let text = shell.ok("cat new.s");
    for part in [".long 0xd1010001, 0x02020501 ; v_add_f32_e64 v1, v1, v2", "; rsrc1", ".section .note"] {
        assert!(text.contains(part), "{part}\n{text}");
    }
    shell.ok("hsaco check --code new.co --format json > found; ! grep -q entry-point found");
}

#[test]
#[ignore = "needs LLVM"]
fn what_cannot_be_expressed_is_refused_with_the_reason() {
    let shell = Shell::new();
    let refused = |file: &str, phrases: &[&str]| shell.fails(&format!("hsaco disasm {file} --format asm"), phrases);
    refused("v2-gfx803.hsaco", &["v2 cannot be written"]);
    refused("v3-gfx900.hsaco", &["v3 cannot be written", "HSACO_LLVM"]);
    refused("v5-gfx90a.o", &["not linked"]);
    refused("pal.o", &["only HSA"]);
    refused("containers/mixed.so", &["takes one object"]);
    let cases = [
        ("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, s2\ns_setpc_b64 s[0:1]", "cannot follow"),
        ("s_branch 1\nv_mov_b32 v0, 0x12345\ns_endpgm", "start of an instruction"),
        ("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 0x7654321\ns_addc_u32 s1, s1, 0\ns_endpgm", "outside every section"),
    ];
    for (code, reason) in cases {
        assemble(&shell, "k", "gfx900", code, FEW_REGISTERS, ".sgpr_count: 8, .vgpr_count: 4");
        refused("k.co", &[reason]);
    }
    shell.ok("HSACO_LLVM=/usr/lib/llvm-14/bin hsaco disasm v3-gfx900.hsaco --format asm > old.s");
    shell.ok("$(sed -n 's/^; *clang /clang-14 /; s/FILE.s -o FILE.hsaco/old.s -o old.co/p' old.s)");
    assert!(parts(&shell.read("old.co")).code == parts(&shell.read("v3-gfx900.hsaco")).code);
}

#[test]
#[ignore = "needs LLVM and the real files"]
fn a_sample_of_aiter_assembles_to_the_same_bytes() {
    let sample = aiter_sample();
    std::thread::scope(|scope| {
        for half in sample.chunks(sample.len() / 2) {
            scope.spawn(move || {
                let shell = Shell::new();
                half.iter().for_each(|path| assert!(expect_round_trip(&shell, path.to_str().unwrap()), "{path:?}"));
            });
        }
    });
}

#[test]
#[ignore = "needs LLVM and the real files"]
fn shipped_hip_objects_assemble_to_the_same_code() {
    let shell = Shell::new();
    let packages = [
        ("librocrand.so", "-t gfx803 -t gfx1030"),
        ("librocsparse.so", "--object 0,100,200,300"),
        ("jax.whl", "-t gfx942 -t gfx1201"),
        ("jax10.whl", "-t gfx1100"),
    ];
    for (package, selection) in packages {
        shell.ok(&format!("hsaco extract {} {selection} -o {package}", real(package).display()));
        let files = shell.ok(&format!("find {package} -type f"));
        let same = files.lines().filter(|file| expect_round_trip(&shell, file)).count();
        println!("{package}: {} objects, {same} of them without any changed distance", files.lines().count());
    }
}
