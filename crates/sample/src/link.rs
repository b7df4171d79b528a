//! What the ELF writer is given for a sample or a reduced object: notes, and kernels with their descriptors and code.

use hsaco::descriptor::{Descriptor, Layout};
use hsaco_elf::abi::*;
use hsaco_elf::link::{CODE_ALIGNMENT, Form, Image, NOTE, PAGE, S_NOP, Section, Symbol, TEXT};

/// The section that an empty kernel at the end of the code runs into.
pub(crate) const FINI: &str = ".fini";

#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) name: Vec<u8>,
    pub(crate) descriptor: Descriptor,
    pub(crate) code: Vec<u8>,
}

#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) form: Form,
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

impl Object {
    pub(crate) fn write(&self) -> hsaco_elf::Result<Vec<u8>> {
        let mut image = Image::new(self.form, self.abi_version, self.e_flags, self.notes.clone());
        self.add_to(&mut image)?;
        image.write()
    }

    /// Adds the kernels, and returns the position of each one's function among the symbols.
    pub(crate) fn add_to(&self, image: &mut Image) -> hsaco_elf::Result<Vec<usize>> {
        let mut symbols = Vec::new();
        for Function { name, descriptor, code } in &self.functions {
            if descriptor.layout() == Layout::AmdKernelCode {
                let bytes = [descriptor.pack(), code].concat();
                let place = image.append(TEXT, &bytes, CODE_ALIGNMENT)?;
                symbols.push(image.define(Symbol::new(&name[..], STT_AMDGPU_HSA_KERNEL, place, bytes.len() as u64)));
            } else {
                symbols.push(image.add_kernel(name, descriptor.pack(), code)?.symbol);
            }
        }
        // An empty kernel runs into what follows it. After the last one that must end the wave too.
        let last = self.functions.last().filter(|function| function.code.is_empty());
        if let Some(code) = last.and_then(|function| end_of_program(&function.descriptor)) {
            let section = Section::new(FINI, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, code);
            image.insert_after(TEXT, Section { align: 4, ..section })?;
        }
        self.habits.apply(image)?;
        Ok(symbols)
    }
}

impl Habits {
    fn apply(self, image: &mut Image) -> hsaco_elf::Result<()> {
        if self.late_notes {
            let read_only = image.position(NOTE)?..image.position(TEXT)?;
            image.sections[read_only].rotate_left(1);
        }
        if self.no_gnu_hash {
            image.sections.retain(|section| section.kind != SHT_GNU_HASH);
        }
        if self.long_relro {
            image.relro_size = Some(PAGE);
        }
        if self.local_symbols {
            image.symbols.iter_mut().for_each(|symbol| symbol.binding = STB_LOCAL);
            image.has_unused_names = true;
        }
        Ok(())
    }
}

/// The shortest code that a descriptor can lead to. Firmware that preloads arguments starts 256 bytes in.
pub(crate) fn end_of_program(descriptor: &Descriptor) -> Option<Vec<u8>> {
    let count = if descriptor.kernarg_preload().is_empty() { 1 } else { 1 + CODE_ALIGNMENT as usize / 4 };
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
    code.all(|section| elf.section_data(section).is_ok_and(|bytes| bytes.chunks(CODE_ALIGNMENT as usize).all(is_empty)))
}
