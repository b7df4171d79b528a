//! Symbols, relocations and entry points.

use crate::damage::*;
use crate::{errors, fires, object, rules, sound, tells_apart};

#[test]
fn stripped() {
    assert_eq!(rules(&object("stripped.hsaco")), ["stripped"]);
    assert_eq!(hsaco::CodeObject::parse(&object("stripped.hsaco")).unwrap().kernels().flatten().count(), 3);
    fires("stripped", &patched(&sound(), find(&sound(), b"\0.strtab"), b"\0.strtax"), "named .strtab");
}

#[test]
fn names() {
    let (good, (entry, _)) = (sound(), symbol(&sound(), "reverse.kd"));
    fires("missing-descriptor", &with_key(&good, ".symbol", "other.kd"), "other.kd");
    fires("missing-descriptor", &patched(&good, entry + 4, &[0x01]), "no global symbol");
    fires("undescribed-kernel", &with_root(&good, |root| drop(list(root, "amdhsa.kernels").pop())), "does not have");
    fires("undescribed-kernel", &with_root(&good, |root| list(root, "amdhsa.kernels").clear()), "does not have");
    fires("missing-function", &with_key(&good, ".name", "other"), ".dynsym");

    let function = symbol(&good, "__clang_ocl_kern_imp_names").0;
    fires("duplicate-symbol", &patched(&good, function, &good[entry..][..24]), "reverse.kd is defined twice");
    fires("undefined-symbol", &patched(&good, function + 4, &[0x11, 0, 0, 0]), "__clang_ocl_kern_imp_names");
}

/// The object with one dynamic relocation, in place of its `.comment`.
pub(crate) fn relocated(bytes: &[u8], address: u64, symbol: u64, kind: u64) -> Vec<u8> {
    let bytes = with_section(bytes, ".comment", [address, symbol << 32 | kind, 0x100].map(u64::to_le_bytes).concat());
    let (header, symbols) = (section(&bytes, ".comment").header, section(&bytes, ".dynsym").index);
    with_u64(
        &with_u32(&with_u64(&with_u32(&bytes, header + 4, 4), header + 8, 0), header + 40, symbols as u32),
        header + 56,
        24,
    )
}

#[test]
fn relocations() {
    const DATA: u64 = 0x3af0;
    let good = relocated(&sound(), DATA, 0, 13);
    assert_eq!(rules(&good), [""; 0]);
    tells_apart("relocation", &relocated(&sound(), DATA, 1, 3), &relocated(&sound(), DATA, 1, 4), "has type 4");
    tells_apart("relocation", &good, &relocated(&sound(), 1 << 20, 0, 13), "in no PT_LOAD");
    tells_apart("relocation", &good, &relocated(&sound(), DATA, 99, 3), "no symbol 99");
    let undefined = patched(&sound(), section(&sound(), ".dynsym").offset + 2 * 24 + 4, &[0x10, 0, 0, 0]);
    tells_apart("undefined-symbol", &undefined, &relocated(&undefined, DATA, 2, 3), "is not defined");
}

#[test]
fn addresses() {
    let (good, (entry, address)) = (sound(), symbol(&sound(), "reverse.kd"));
    fires("descriptor-address", &with_u64(&good, entry + 8, address + 16), "no multiple of 64");
    fires("descriptor-address", &with_u64(&good, segments(&good, 1)[0] + 32, address), "no PT_LOAD");

    let entry_at = |at: u64| with_u64(&good, address as usize + 16, at.wrapping_sub(address));
    let code = symbol(&good, "gather").1;
    assert_eq!(rules(&entry_at(code)), [""; 0]);
    fires("entry-point", &entry_at(code + 4), "no multiple of 256");
    fires("entry-point", &entry_at(0x200), "outside the code");
    fires("entry-point", &entry_at(1 << 40), "outside the code");
    fires("entry-point", &entry_at(u64::MAX), "wraps around");
    fires("entry-symbol", &entry_at(code + 256), "no function starts");
}

#[test]
fn section_headers_that_the_loader_follows() {
    let good = sound();
    fires("section-table", &with_u32(&good, section(&good, ".comment").header + 4, 0), "SHT_NULL");
    fires("section-table", &with_u32(&good, section(&good, ".dynsym").header + 40, 1), "names no string table");
    fires("section-table", &with_u64(&good, section(&good, ".comment").header + 32, 1 << 20), "past the end");
    let relocated = relocated(&good, 0x3af0, 0, 13);
    let header = section(&relocated, ".comment").header;
    tells_apart("section-table", &relocated, &with_u32(&relocated, header + 40, 1), "names no symbol table");
    tells_apart("section-table", &relocated, &with_u32(&relocated, header + 44, 99), "names no section");
}

#[test]
fn variables_and_the_two_symbol_tables() {
    const GLOBAL_OBJECT: u8 = 0x11;
    let good = sound();
    let function = symbol(&good, "__clang_ocl_kern_imp_names").0;
    let variable = patched(&good, function + 4, &[GLOBAL_OBJECT]);
    fires("unexported-symbol", &variable, "the variable __clang_ocl_kern_imp_names is not in .dynsym");
    tells_apart("variable-address", &variable, &patched(&variable, function + 6, &[0xf1, 0xff]), "no section");
    tells_apart("variable-address", &variable, &with_u64(&variable, function + 8, 16), "outside section");

    let dynamic = section(&good, ".dynsym");
    fires("unexported-symbol", &with_u32(&good, dynamic.header + 4, 1), "its function is not in .dynsym");
    fires("unexported-symbol", &with_u32(&good, dynamic.offset + 24, 1 << 20), "cannot be read");
    fires("unexported-symbol", &with_u64(&good, dynamic.header + 56, 0), "sh_entsize is 0");
    let elf = goblin::elf::Elf::parse(&good).unwrap();
    let exported = elf.dynsyms.iter().position(|symbol| symbol.is_function()).unwrap();
    let only_dynamic = patched(&good, dynamic.offset + 24 * exported + 4, &[GLOBAL_OBJECT]);
    fires("unregistered-variable", &only_dynamic, "no global variable of .symtab");
    assert_eq!(errors(&only_dynamic, None), [""; 0]);
    assert_eq!(errors(&only_dynamic, Some("6.3")), ["unregistered-variable"]);
}

#[test]
fn rarer_faults_that_hip_refuses() {
    let good = sound();
    fires("section-table", &with_u32(&good, section(&good, ".shstrtab").header + 4, 14), "names of the sections");
    fires("load-segments", &with_u64(&good, segments(&good, 1).last().unwrap() + 40, 1 << 62), "memory of any GPU");
    fires("unexported-symbol", &with_u64(&good, section(&good, ".symtab").header + 56, 0), "of .symtab is 0");
    let relocated = relocated(&good, 0x3af0, 0, 13);
    let null_symbol = section(&relocated, ".dynsym").offset;
    tells_apart("relocation", &relocated, &patched(&relocated, null_symbol + 4, &[0x7f]), "symbol of type 15");
    let nameless = |object: &[u8]| with_u32(object, section(object, ".dynsym").offset, u32::MAX);
    tells_apart("relocation", &nameless(&good), &nameless(&relocated), "past its strings");
    let rows = [("host-x86_64-unknown-linux-gnu-", &[][..]), ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", &good)];
    let plain = hsaco_container::plain_bundle(&rows, 8);
    let [sound, at_zero] = [&plain, &with_u64(&plain, 32, 0)].map(|bundle| crate::bundles::compressed(bundle));
    tells_apart("bundle-offset", &sound, &at_zero, "at 0x0");
}
