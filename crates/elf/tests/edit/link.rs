//! New files, with what real objects hold.

use goblin::elf::Elf as Goblin;
use hsaco_elf::abi::*;
use hsaco_elf::link::{BSS, DATA, Form, Image, Relocation, RelocationKind, Section, Symbol, TEXT, Value};
use hsaco_test_support::Scratch;

const GFX900: u32 = 0x12c;

/// A kernel, an array of constructors, debug information, and a symbol of each sort.
fn rich(form: Form) -> Image {
    let mut image = Image::new(form, 3, GFX900, Vec::new());
    let kernel = image.add_kernel(b"k", &[0; 64], &0xbf81_0000_u32.to_le_bytes()).unwrap();
    let array = Section::new(".init_array", SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE, Vec::new());
    image.insert_after(TEXT, array).unwrap();
    image.insert_after(BSS, Section { gap: 100, ..Section::new(".debug_addr", SHT_PROGBITS, 0, Vec::new()) }).unwrap();

    let zeros = image.reserve(BSS, 10_000, 8).unwrap();
    let plain = Symbol::new("zeros", STT_OBJECT, zeros, 10_000);
    let named = |name: &str| Symbol { name: name.into(), visibility: STV_DEFAULT, ..plain.clone() };
    let undefined = image.define(Symbol { value: Value::Undefined, size: 0, ..named("undefined") });
    let absolute = image.define(Symbol { value: Value::Absolute(77), binding: STB_LOCAL, ..named("absolute") });
    image.define(Symbol { visibility: STV_HIDDEN, ..named("hidden") });
    image.define(plain);
    for (section, symbol) in
        [(".init_array", kernel.symbol), (DATA, undefined), (DATA, absolute), (".debug_addr", kernel.symbol)]
    {
        let place = image.append(section, &[0; 8], 8).unwrap();
        image.relocations.push(Relocation { place, kind: RelocationKind::Abs64, symbol, addend: 0 });
    }
    image
}

/// The same at another base, with zeros before the code and before other data.
fn shuffled() -> Image {
    let mut image = rich(Form::Linked);
    image.base = 0x20_0000;
    image.sections.reverse();
    image
}

#[test]
fn every_order_of_sections_gives_ascending_segments_and_the_same_values() {
    let mut unloaded_among_data = rich(Form::Linked);
    let zeros = unloaded_among_data.position(BSS).unwrap();
    unloaded_among_data.sections.swap(zeros, zeros + 1);
    for image in [rich(Form::Linked), shuffled(), unloaded_among_data] {
        let base = image.base;
        let file = image.write().unwrap();
        let elf = Goblin::parse(&file).unwrap();
        let loads: Vec<_> = elf.program_headers.iter().filter(|it| it.p_type == PT_LOAD).collect();
        assert_eq!(loads[0].p_vaddr, base);
        assert!(loads.windows(2).all(|pair| pair[0].vm_range().end <= pair[1].vm_range().start));
        assert!(loads.iter().all(|it| it.p_vaddr % it.p_align == it.p_offset % it.p_align));
        for section in elf.section_headers.iter().filter(|it| it.is_alloc() && it.sh_size > 0) {
            let load = loads.iter().find(|it| it.vm_range().contains(&(section.sh_addr as usize))).unwrap();
            if section.sh_type != SHT_NOBITS {
                assert_eq!(section.sh_addr - load.p_vaddr, section.sh_offset - load.p_offset);
            }
            assert!(section.vm_range().end <= load.vm_range().end);
        }

        let section = |name| elf.section_headers.iter().find(|it| &elf.shdr_strtab[it.sh_name] == name).unwrap();
        let bytes = |name| &file[section(name).file_range().unwrap()];
        let entry = section(".text").sh_addr;
        assert_eq!(bytes(".debug_addr"), entry.to_le_bytes());
        assert_eq!(bytes(".data")[8..], 77_u64.to_le_bytes());
        assert_eq!(bytes(".rodata")[16..24], entry.wrapping_sub(section(".rodata").sh_addr).to_le_bytes());
        let array = elf.dynamic.as_ref().unwrap().dyns.iter().find(|it| it.d_tag == DT_INIT_ARRAY).unwrap();
        assert_eq!(array.d_val, section(".init_array").sh_addr);
        let name = |index| &elf.dynstrtab[elf.dynsyms.get(index).unwrap().st_name];
        let dynamic: Vec<_> = elf.dynrelas.iter().map(|it| (it.r_type, name(it.r_sym), it.r_addend.unwrap())).collect();
        assert_eq!(dynamic, [(R_AMDGPU_RELATIVE64, "", entry as i64), (R_AMDGPU_ABS64, "undefined", 0)]);
        let mut exported: Vec<_> = (1..elf.dynsyms.len()).map(name).collect();
        exported.sort_unstable();
        assert_eq!(exported, ["k", "k.kd", "undefined", "zeros"]);
        assert_eq!((section(".symtab").sh_info, elf.syms.get(1).unwrap().st_value), (2, 77));
    }
}

#[test]
fn what_elf_cannot_express_is_refused() {
    let refusal = |change: fn(&mut Image)| {
        let mut image = rich(Form::Linked);
        change(&mut image);
        image.write().unwrap_err().to_string()
    };
    assert!(refusal(|it| it.base = 1).contains("cannot start at 0x1"));
    assert!(refusal(|it| it.sections[0].name = TEXT.into()).contains("two sections are named .text"));
    assert!(refusal(|it| it.sections.retain(|it| it.name != BSS)).contains("no section .bss"));
    assert!(refusal(|it| it.sections.retain(|it| it.kind != SHT_RELA)).contains("no section for them"));
    assert!(refusal(|it| it.relocations[0].place.offset = 60).contains("outside the bytes"));
    assert!(refusal(|it| it.relocations[2].kind = RelocationKind::Rel64).contains("cannot be resolved"));
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_reads_each_form_and_links_the_relocatable_one() {
    let scratch = Scratch::default();
    scratch.write("linked", rich(Form::Linked).write().unwrap());
    scratch.write("shuffled", shuffled().write().unwrap());
    scratch.write("in.o", rich(Form::Relocatable).write().unwrap());
    scratch.run("ld.lld-22 -shared --fatal-warnings in.o -o by-lld");
    for name in ["linked", "shuffled", "in.o", "by-lld"] {
        let mut readelf = std::process::Command::new("llvm-readelf-22");
        let output = readelf.args(["--all", "--hash-symbols"]).arg(scratch.path(name)).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{name}");
    }
    let kinds = |name| {
        let file = std::fs::read(scratch.path(name)).unwrap();
        Goblin::parse(&file).unwrap().dynrelas.iter().map(|it| it.r_type).collect::<Vec<_>>()
    };
    assert_eq!(kinds("linked"), kinds("by-lld"));
}
