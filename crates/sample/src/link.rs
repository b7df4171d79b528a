//! Writes an HSA code object from its notes, descriptors and code, laid out as clang and lld do it.

use hsaco::descriptor::fields::kd;
use hsaco::descriptor::{Descriptor, Layout};
use hsaco_elf::HashTables;
use hsaco_elf::abi::*;
use object::LittleEndian as LE;
use object::elf;
use object::pod::bytes_of;

const HEADER_SIZE: u64 = size_of::<elf::FileHeader64<LE>>() as u64;
const SEGMENT_SIZE: u64 = size_of::<elf::ProgramHeader64<LE>>() as u64;
const SECTION_SIZE: u64 = size_of::<elf::SectionHeader64<LE>>() as u64;
const SYMBOL_SIZE: u64 = size_of::<elf::Sym64<LE>>() as u64;
const RELOCATION_SIZE: u64 = size_of::<elf::Rela64<LE>>() as u64;
const DYNAMIC_SIZE: u64 = size_of::<elf::Dyn64<LE>>() as u64;
const PAGE: u64 = 0x1000;
const CODE_ALIGN: u64 = 256;
const S_NOP: u32 = 0xbf80_0000;

#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) name: Vec<u8>,
    pub(crate) descriptor: Descriptor,
    pub(crate) code: Vec<u8>,
}

#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) is_linked: bool,
    pub(crate) abi_version: u8,
    pub(crate) e_flags: u32,
    pub(crate) notes: Vec<u8>,
    pub(crate) functions: Vec<Function>,
    pub(crate) habits: Habits,
}

/// What older compilers and linkers did otherwise.
#[derive(Clone, Copy, Default)]
pub(crate) struct Habits {
    /// The notes follow the read-only data.
    pub(crate) late_notes: bool,
    pub(crate) no_gnu_hash: bool,
    /// The size of GNU_RELRO is rounded up to a page, so that it overlaps what follows in the file.
    pub(crate) long_relro: bool,
    pub(crate) local_symbols: bool,
}

struct Symbol {
    name: Vec<u8>,
    kind: u8,
    section: &'static str,
    offset: u64,
    size: u64,
}

#[derive(Default)]
struct Section {
    name: &'static str,
    kind: u32,
    flags: u64,
    align: u64,
    entry_size: u64,
    link: &'static str,
    data: Vec<u8>,
    offset: u64,
    address: u64,
}

/// A string table, and where each name lies in it.
fn strings<'a>(names: impl Iterator<Item = &'a [u8]>) -> (Vec<u8>, Vec<u64>) {
    let mut table = vec![0];
    let add = |name: &[u8]| {
        let offset = table.len() as u64;
        table.extend([name, &[0]].concat());
        offset
    };
    let offsets = names.map(add).collect();
    (table, offsets)
}

impl Object {
    pub(crate) fn write(&self) -> Vec<u8> {
        let mut symbols = Vec::new();
        let (mut text, mut rodata) = (Vec::new(), Vec::new());
        for Function { name, descriptor, code } in &self.functions {
            text.resize(text.len().next_multiple_of(4), 0);
            while !(text.len() as u64).is_multiple_of(CODE_ALIGN) {
                text.extend(S_NOP.to_le_bytes());
            }
            let mut define = |name: &[u8], kind, section, contents: &mut Vec<u8>, bytes: &[u8]| {
                let (offset, size) = (contents.len() as u64, bytes.len() as u64);
                symbols.push(Symbol { name: name.to_vec(), kind, section, offset, size });
                contents.extend(bytes);
            };
            if descriptor.layout() == Layout::AmdKernelCode {
                define(name, STT_AMDGPU_HSA_KERNEL, ".text", &mut text, &[descriptor.pack(), code].concat());
            } else {
                define(name, STT_FUNC, ".text", &mut text, code);
                define(&[name, &b".kd"[..]].concat(), STT_OBJECT, ".rodata", &mut rodata, descriptor.pack());
            }
        }
        let mut image = Image { object: self, symbols, sections: Vec::new() };
        // No size depends on an address, so the second round has the final ones.
        for _ in 0..2 {
            image.sections = image.contents(&text, &rodata);
            image.place();
        }
        image.write()
    }
}

struct Image<'a> {
    object: &'a Object,
    symbols: Vec<Symbol>,
    /// Without the null section.
    sections: Vec<Section>,
}

impl Image<'_> {
    fn index(&self, name: &str) -> u16 {
        self.sections.iter().position(|section| section.name == name).map_or(0, |position| position as u16 + 1)
    }

    fn address(&self, name: &str) -> u64 {
        self.sections.iter().find(|section| section.name == name).map_or(0, |section| section.address)
    }

    fn value(&self, symbol: &Symbol) -> u64 {
        self.address(symbol.section) + symbol.offset
    }

    /// The symbols with these numbers, and their names. Number 0 is the null symbol.
    fn symbol_table(&self, order: impl Iterator<Item = usize>) -> (Vec<u8>, Vec<u8>) {
        let (names, offsets) = strings(self.symbols.iter().map(|symbol| &symbol.name[..]));
        let binding = if self.object.habits.local_symbols { elf::STB_LOCAL } else { elf::STB_GLOBAL };
        let entry = |number: usize| {
            let Some(index) = number.checked_sub(1) else { return vec![0; SYMBOL_SIZE as usize] };
            let symbol = &self.symbols[index];
            let entry = elf::Sym64::<LE> {
                st_name: (offsets[index] as u32).into(),
                st_info: binding | elf::SymbolType(symbol.kind),
                st_other: elf::STV_PROTECTED.into(),
                st_shndx: elf::SymbolSection(self.index(symbol.section)).into(),
                st_value: self.value(symbol).into(),
                st_size: symbol.size.into(),
            };
            bytes_of(&entry).to_vec()
        };
        (order.flat_map(entry).collect(), names)
    }

    /// Points each descriptor at its code, whose symbol comes just before its own. Returns the relocations.
    fn connect(&self, rodata: &mut [u8]) -> Vec<u8> {
        let entry_field = kd::KERNEL_CODE_ENTRY_BYTE_OFFSET.first_form().bits().start as u64 / 8;
        let mut relocations = Vec::new();
        for (index, symbol) in self.symbols.iter().enumerate().filter(|(_, symbol)| symbol.kind == STT_OBJECT) {
            let field = symbol.offset + entry_field;
            let distance = self.value(&self.symbols[index - 1]).wrapping_sub(self.value(symbol));
            let stated = if self.object.is_linked { distance } else { 0 };
            rodata[field as usize..][..8].copy_from_slice(&stated.to_le_bytes());
            relocations.extend(bytes_of(&elf::Rela64 {
                r_offset: field.into(),
                r_info: elf::Rela64::r_info(LE, false, index as u32, elf::RelocationType(R_AMDGPU_REL64)),
                r_addend: (entry_field as i64).into(),
            }));
        }
        relocations
    }

    fn contents(&self, text: &[u8], rodata: &[u8]) -> Vec<Section> {
        let plain = |name, kind, flags, align, data| Section { name, kind, flags, align, data, ..Section::default() };
        let table = |name, kind, flags, entry_size, link, data| Section {
            entry_size,
            link,
            ..plain(name, kind, flags, 8, data)
        };
        let (habits, mut rodata) = (self.object.habits, rodata.to_vec());
        let relocations = self.connect(&mut rodata);
        let (symtab, names) = self.symbol_table(0..=self.symbols.len());

        let mut sections = vec![plain(".note", SHT_NOTE, SHF_ALLOC, 4, self.object.notes.clone())];
        if self.object.is_linked {
            let exported = self.symbols.iter().filter(|_| !habits.local_symbols);
            let all = [&[][..]].into_iter().chain(exported.map(|symbol| &symbol.name[..]));
            let HashTables { order, gnu, sysv } = HashTables::new(&all.collect::<Vec<_>>());
            sections.extend([
                table(".dynsym", SHT_DYNSYM, SHF_ALLOC, SYMBOL_SIZE, ".dynstr", self.symbol_table(order.into_iter()).0),
                table(".gnu.hash", SHT_GNU_HASH, SHF_ALLOC, 0, ".dynsym", gnu),
                table(".hash", SHT_HASH, SHF_ALLOC, 4, ".dynsym", sysv),
                plain(".dynstr", SHT_STRTAB, SHF_ALLOC, 1, names.clone()),
            ]);
        }
        sections.extend((!rodata.is_empty()).then(|| plain(".rodata", SHT_PROGBITS, SHF_ALLOC, 64, rodata)));
        sections.retain(|section| !(habits.no_gnu_hash && section.kind == SHT_GNU_HASH));
        sections.rotate_left(habits.late_notes.into());
        sections.push(plain(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, CODE_ALIGN, text.to_vec()));
        // An empty kernel runs into what follows it. After the last one that must end the wave too.
        let last = self.object.functions.last().filter(|function| function.code.is_empty());
        let stop = last.and_then(|function| end_of_program(&function.descriptor));
        sections.extend(stop.map(|code| plain(".fini", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 4, code)));
        if self.object.is_linked {
            let entries = [
                [DT_SYMTAB, self.address(".dynsym")],
                [DT_SYMENT, SYMBOL_SIZE],
                [DT_STRTAB, self.address(".dynstr")],
                [DT_STRSZ, names.len() as u64],
                [DT_GNU_HASH, self.address(".gnu.hash")],
                [DT_HASH, self.address(".hash")],
                [DT_NULL, 0],
            ];
            let entries = entries.iter().filter(|[tag, _]| !(habits.no_gnu_hash && *tag == DT_GNU_HASH));
            let entries = entries.flatten().flat_map(|word| word.to_le_bytes()).collect();
            sections.push(table(".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, DYNAMIC_SIZE, ".dynstr", entries));
        } else if !relocations.is_empty() {
            sections.push(table(".rela.rodata", SHT_RELA, SHF_INFO_LINK, RELOCATION_SIZE, ".symtab", relocations));
        }
        sections.push(table(".symtab", SHT_SYMTAB, 0, SYMBOL_SIZE, ".strtab", symtab));
        sections.push(plain(".strtab", SHT_STRTAB, 0, 1, names));
        let all = sections.iter().map(|section| section.name).chain([".shstrtab"]);
        let section_names = strings(all.map(str::as_bytes)).0;
        sections.push(plain(".shstrtab", SHT_STRTAB, 0, 1, section_names));
        sections
    }

    fn segment_count(&self) -> u64 {
        if self.object.is_linked { self.segments().len() as u64 / SEGMENT_SIZE } else { 0 }
    }

    /// Read-only data, code and writable data follow each other in the file, and lie a page apart in memory.
    fn place(&mut self) {
        let mut end = HEADER_SIZE + self.segment_count() * SEGMENT_SIZE;
        for section in &mut self.sections {
            section.offset = end.next_multiple_of(section.align);
            end = section.offset + section.data.len() as u64;
            if self.object.is_linked && section.flags & SHF_ALLOC != 0 {
                let pages = u64::from(section.flags & SHF_EXECINSTR != 0) + 2 * (section.flags & SHF_WRITE);
                section.address = section.offset + pages * PAGE;
            }
        }
    }

    fn segments(&self) -> Vec<u8> {
        let segment = |kind, flags, align: u64, [offset, address, size]: [u64; 3]| elf::ProgramHeader64::<LE> {
            p_type: elf::ProgramType(kind).into(),
            p_flags: elf::ProgramFlags(flags).into(),
            p_offset: offset.into(),
            p_vaddr: address.into(),
            p_paddr: address.into(),
            p_filesz: size.into(),
            p_memsz: size.into(),
            p_align: align.into(),
        };
        let extent = |section: &Section| [section.offset, section.address, section.data.len() as u64];
        let [note, text, dynamic] = [".note", ".text", ".dynamic"].map(|name| self.index(name) as usize - 1);
        let end_before =
            |position: usize| self.sections[position - 1].offset + self.sections[position - 1].data.len() as u64;
        let (data_end, code_end) = (end_before(text), end_before(dynamic));
        let [note, text, dynamic] = [note, text, dynamic].map(|position| extent(&self.sections[position]));
        let mut segments = vec![
            segment(PT_LOAD, PF_R, PAGE, [0, 0, data_end]),
            segment(PT_LOAD, PF_R | PF_X, PAGE, [text[0], text[1], code_end - text[0]]),
            segment(PT_LOAD, PF_R | PF_W, PAGE, dynamic),
            segment(PT_DYNAMIC, PF_R | PF_W, 8, dynamic),
            segment(PT_GNU_STACK, PF_R | PF_W, 0, [0; 3]),
            segment(PT_NOTE, PF_R, 4, note),
        ];
        if self.object.habits.long_relro {
            segments.insert(4, segment(PT_GNU_RELRO, PF_R, 1, [dynamic[0], dynamic[1], PAGE]));
        }
        let table_size = (segments.len() as u64 + 1) * SEGMENT_SIZE;
        segments.insert(0, segment(PT_PHDR, PF_R, 8, [HEADER_SIZE, HEADER_SIZE, table_size]));
        object::pod::bytes_of_slice(&segments).to_vec()
    }

    fn header(&self, section_table: u64) -> Vec<u8> {
        let Object { is_linked, abi_version, e_flags, .. } = *self.object;
        let header = elf::FileHeader64::<LE> {
            e_ident: elf::Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: elf::OsAbi(ELFOSABI_AMDGPU_HSA),
                abi_version,
                padding: [0; _],
            },
            e_type: if is_linked { elf::ET_DYN } else { elf::ET_REL }.into(),
            e_machine: elf::EM_AMDGPU.into(),
            e_version: u32::from(elf::EV_CURRENT.0).into(),
            e_entry: 0.into(),
            e_phoff: if is_linked { HEADER_SIZE } else { 0 }.into(),
            e_shoff: section_table.into(),
            e_flags: elf::FileFlags(e_flags).into(),
            e_ehsize: (HEADER_SIZE as u16).into(),
            e_phentsize: if is_linked { SEGMENT_SIZE as u16 } else { 0 }.into(),
            e_phnum: (self.segment_count() as u16).into(),
            e_shentsize: (SECTION_SIZE as u16).into(),
            e_shnum: (self.sections.len() as u16 + 1).into(),
            e_shstrndx: elf::SymbolSection(self.index(".shstrtab")).into(),
        };
        bytes_of(&header).to_vec()
    }

    fn write(&self) -> Vec<u8> {
        let mut file = vec![0; HEADER_SIZE as usize];
        if self.object.is_linked {
            file.extend(self.segments());
        }
        let mut table = vec![0; SECTION_SIZE as usize];
        let (_, names) = strings(self.sections.iter().map(|section| section.name.as_bytes()));
        for (section, name) in self.sections.iter().zip(names) {
            file.resize(section.offset as usize, 0);
            file.extend(&section.data);
            let info = match section.kind {
                // The number of the first symbol that is not local.
                SHT_SYMTAB if self.object.habits.local_symbols => self.symbols.len() as u32 + 1,
                SHT_SYMTAB | SHT_DYNSYM => 1,
                SHT_RELA => self.index(".rodata").into(),
                _ => 0,
            };
            table.extend(bytes_of(&elf::SectionHeader64::<LE> {
                sh_name: (name as u32).into(),
                sh_type: elf::SectionType(section.kind).into(),
                sh_flags: elf::SectionFlags(section.flags).into(),
                sh_addr: section.address.into(),
                sh_offset: section.offset.into(),
                sh_size: (section.data.len() as u64).into(),
                sh_link: u32::from(self.index(section.link)).into(),
                sh_info: info.into(),
                sh_addralign: section.align.into(),
                sh_entsize: section.entry_size.into(),
            }));
        }
        file.resize(file.len().next_multiple_of(8), 0);
        let header = self.header(file.len() as u64);
        file[..header.len()].copy_from_slice(&header);
        [file, table].concat()
    }
}

/// The shortest code that a descriptor can lead to. Firmware that preloads arguments starts 256 bytes in.
pub(crate) fn end_of_program(descriptor: &Descriptor) -> Option<Vec<u8>> {
    let count = if descriptor.kernarg_preload().is_empty() { 1 } else { 1 + CODE_ALIGN as usize / 4 };
    Some(descriptor.processor()?.s_endpgm()?.to_le_bytes().repeat(count))
}

/// Whether [`Object::write`] has linked this object, and its kernels do nothing but end.
pub(crate) fn is_empty_and_ours(object: &hsaco::CodeObject) -> bool {
    let Ok(elf) = hsaco_elf::Elf::parse(object.bytes()) else { return false };
    let Some(end) = object.target().and_then(|target| target.processor()?.s_endpgm()) else { return false };
    // Linkers leave a `.comment`, and LLVM's assembler keeps the names of sections in `.strtab`.
    let has = |name: &[u8]| elf.sections().iter().any(|section| section.name == name);
    if has(b".comment") || !has(b".shstrtab") || !has(b".text") {
        return false;
    }
    let is_empty = |block: &[u8]| {
        // An `amd_kernel_code_t` fills a block, and starts with its version.
        let is_header = object.version() == Some(2) && block.starts_with(&1u32.to_le_bytes());
        is_header || block.chunks(4).all(|word| word == S_NOP.to_le_bytes() || word == end.to_le_bytes())
    };
    let mut code = elf.sections().iter().filter(|section| section.flags & SHF_EXECINSTR != 0);
    code.all(|section| elf.section_data(section).is_ok_and(|bytes| bytes.chunks(CODE_ALIGN as usize).all(is_empty)))
}
