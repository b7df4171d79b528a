//! The reader, against goblin.

use crate::*;

#[test]
fn reads_what_goblin_reads_at_any_alignment() {
    for file in [object("v4-gfx906.hsaco"), object("v5-gfx90a.o"), object("v2-gfx803.hsaco"), unlinked::grouped()] {
        let shifted = [&[0], &file[..]].concat();
        let (ours, theirs) = (Elf::parse(&shifted[1..]).unwrap(), Goblin::parse(&file).unwrap());
        let (a, b) = (ours.header(), theirs.header);
        assert_eq!((a.is_64, a.kind, a.machine, a.flags), (theirs.is_64, b.e_type, b.e_machine, b.e_flags));
        assert_eq!([a.os_abi, a.abi_version], b.e_ident[7..9]);
        assert_eq!((ours.sections().len(), ours.segments().len()), (b.e_shnum.into(), b.e_phnum.into()));
        for (a, b) in ours.sections().iter().zip(&theirs.section_headers) {
            assert_eq!(a.name, theirs.shdr_strtab[b.sh_name].as_bytes());
            assert_eq!((a.kind, a.flags, a.address, a.offset), (b.sh_type, b.sh_flags, b.sh_addr, b.sh_offset));
            assert_eq!((a.size, a.link, a.info, a.align), (b.sh_size, b.sh_link, b.sh_info, b.sh_addralign));
        }
        for (a, b) in ours.segments().iter().zip(&theirs.program_headers) {
            assert_eq!((a.kind, a.flags, a.offset, a.address), (b.p_type, b.p_flags, b.p_offset, b.p_vaddr));
            assert_eq!((a.file_size, a.memory_size, a.align), (b.p_filesz, b.p_memsz, b.p_align));
        }
        let symbols = ours.symbols(ours.section_by_name(".symtab").unwrap()).unwrap();
        assert_eq!(symbols.len(), theirs.syms.len());
        for (a, b) in symbols.iter().zip(&theirs.syms) {
            let name = theirs.strtab[b.st_name].as_bytes();
            assert_eq!((symbols.name(&a).unwrap(), a.value, a.size), (name, b.st_value, b.st_size));
            assert_eq!((a.kind, a.binding, a.section.into()), (b.st_type(), b.st_bind(), b.st_shndx));
            assert!(symbols.name_is(&a, name) && !symbols.name_is(&a, &[name, b"x"].concat()));
        }
        for (index, table) in &theirs.shdr_relocs {
            let ours = ours.relocations(ours.section(*index).unwrap()).unwrap();
            let ours = ours.map(|a| (a.offset, a.symbol, a.kind, a.addend));
            assert!(ours.eq(table.iter().map(|b| (b.r_offset, b.r_sym, b.r_type, b.r_addend))));
        }
    }
}

#[test]
fn addresses_map_to_offsets() {
    let file = object("v4-gfx906.hsaco");
    let (elf, text) = (Elf::parse(&file).unwrap(), section(&file, ".text"));
    assert_eq!(elf.offset_of(text.sh_addr + 4, text.sh_size - 4), Some(text.sh_offset + 4));
    assert_eq!(elf.offset_of(text.sh_addr, text.sh_size + 1), None);
    assert_eq!(elf.offset_of(u64::MAX - 10, 64), None);
}
