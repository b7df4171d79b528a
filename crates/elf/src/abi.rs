//! Constants of the ELF specification and its supplements, under their own names.
#![expect(missing_docs, reason = "the specification documents these names")]

pub use object::elf::{PN_XNUM, SHN_LORESERVE};

pub const MAGIC: &[u8; 4] = &object::elf::ELFMAG;

/// Takes constants from `object` as plain numbers, so that its types stay out of our signatures.
macro_rules! from_object {
    ($($number:ty: $($name:ident),+;)*) => {
        $($(pub const $name: $number = object::elf::$name.0 as $number;)+)*
    };
}

from_object! {
    // e_type
    u16: ET_REL, ET_EXEC, ET_DYN, ET_CORE;
    // e_machine
    u16: EM_PPC64, EM_X86_64, EM_AARCH64, EM_CUDA, EM_AMDGPU;
    // sh_type
    u32: SHT_NULL, SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_HASH, SHT_DYNAMIC, SHT_NOTE, SHT_NOBITS, SHT_REL,
        SHT_DYNSYM, SHT_SYMTAB_SHNDX, SHT_RELR, SHT_GNU_HASH, SHT_GNU_VERDEF, SHT_GNU_VERNEED, SHT_GNU_VERSYM,
        SHT_INIT_ARRAY, SHT_FINI_ARRAY;
    // sh_flags
    u64: SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_COMPRESSED, SHF_INFO_LINK, SHF_MERGE, SHF_STRINGS;
    // ch_type
    u32: ELFCOMPRESS_ZLIB, ELFCOMPRESS_ZSTD;
    // st_shndx and e_shstrndx
    u16: SHN_UNDEF, SHN_ABS, SHN_XINDEX;
    // p_type
    u32: PT_NULL, PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE, PT_PHDR, PT_TLS, PT_GNU_STACK, PT_GNU_RELRO;
    // p_flags
    u32: PF_X, PF_W, PF_R;
    // Symbol types
    u8: STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_SECTION, STT_FILE, STT_COMMON;
    // Symbol bindings
    u8: STB_LOCAL, STB_GLOBAL, STB_WEAK;
    // Symbol visibilities
    u8: STV_DEFAULT, STV_HIDDEN, STV_PROTECTED;
    // d_tag
    u64: DT_NULL, DT_NEEDED, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SONAME, DT_RPATH, DT_RUNPATH, DT_RELRENT,
        DT_GNU_HASH, DT_VERSYM, DT_VERDEF, DT_VERNEED, DT_VERNEEDNUM, DT_SYMENT, DT_RELA, DT_RELASZ, DT_RELAENT,
        DT_INIT_ARRAY, DT_INIT_ARRAYSZ, DT_FINI_ARRAY, DT_FINI_ARRAYSZ;
    // Relocation types
    u32: R_X86_64_64, R_X86_64_RELATIVE, R_AARCH64_ABS64, R_AARCH64_RELATIVE;
}

// `object` lacks those of the GPUs.
pub const ELFOSABI_AMDGPU_HSA: u8 = 64;
pub const ELFOSABI_AMDGPU_PAL: u8 = 65;
pub const ELFOSABI_AMDGPU_MESA3D: u8 = 66;
pub const EM_INTELGT: u16 = 205;
pub const STT_AMDGPU_HSA_KERNEL: u8 = 10;
pub const R_NONE: u32 = 0;
pub const R_ZE_SYM_ADDR: u32 = 1;
pub const R_ZE_SYM_ADDR_32: u32 = 2;
pub const R_AMDGPU_ABS32_LO: u32 = 1;
pub const R_AMDGPU_ABS32_HI: u32 = 2;
pub const R_AMDGPU_ABS64: u32 = 3;
pub const R_AMDGPU_REL64: u32 = 5;
pub const R_AMDGPU_ABS32: u32 = 6;
pub const R_AMDGPU_REL32_LO: u32 = 10;
pub const R_AMDGPU_REL32_HI: u32 = 11;
pub const R_AMDGPU_RELATIVE64: u32 = 13;
pub const R_AMDGPU_REL16: u32 = 14;
