//! Symbols, relocations and entry points.

use crate::damage::*;
use crate::{fires, object, rules, sound, tells_apart};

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
