//! The variables that an x86-64 host registers with HIP.
//!
//! clang writes the calls itself, in one straight line of a few kinds of instruction. A name counts only if those lead
//! from its address to the call without a gap. Any other code yields nothing.

use std::collections::BTreeSet;

use hsaco_elf::Elf;
use hsaco_elf::abi::{SHT_DYNSYM, SHT_RELA};

const REGISTER_VARIABLE: &[u8] = b"__hipRegisterVar";
const EM_X86_64: u16 = 62;

// The bytes before a displacement from the next instruction.
const LEA_RCX: &[u8] = b"\x48\x8d\x0d";
const CALL: &[u8] = b"\xe8";
const CALL_THROUGH: &[u8] = b"\xff\x15";
/// A stub of the PLT: plain, after `endbr64`, and with `bnd` too.
const JUMPS_THROUGH: [&[u8]; 3] = [b"\xff\x25", b"\xf3\x0f\x1e\xfa\xff\x25", b"\xf3\x0f\x1e\xfa\xf2\xff\x25"];

/// How the instructions start that set the other arguments, and their lengths. None changes `rcx`, which has the name.
/// The one for `r8d` says that the variable is not `extern`.
const OTHER_ARGUMENTS: [(&[u8], usize); 12] = [
    (b"\x48\x89\xca", 3),     // mov rdx, rcx
    (b"\x45\x31\xc0", 3),     // xor r8d, r8d
    (b"\x41\xb9", 6),         // mov r9d, SIZE
    (b"\x48\x89\xdf", 3),     // mov rdi, rbx
    (b"\x48\x89\xc7", 3),     // mov rdi, rax
    (b"\x48\x8b\x7c\x24", 5), // mov rdi, [rsp + N]
    (b"\x48\x8d\x35", 7),     // lea rsi, [rip + N]
    (b"\x48\x8b\x35", 7),     // mov rsi, [rip + N]
    (b"\x6a", 2),             // push N
    (b"\xc7\x04\x24", 7),     // mov dword [rsp], N
    (b"\xc7\x44\x24", 8),     // mov dword [rsp + N], N
    (b"\x48\x83\xec", 4),     // sub rsp, N
];
/// More than the call has arguments.
const MOST_INSTRUCTIONS: usize = 12;

/// Code, and the address of its first byte.
#[derive(Clone, Copy)]
struct Code<'a> {
    bytes: &'a [u8],
    address: u64,
}

pub(super) fn registered_variables(host: &Elf) -> BTreeSet<String> {
    let slots = slots(host);
    let text = host.section_by_name(".text").filter(|_| !slots.is_empty() && host.header().machine == EM_X86_64);
    let Some(text) = text else { return BTreeSet::new() };
    let code = Code { bytes: host.section_data(text).unwrap_or_default(), address: text.address };
    let starts = memchr::memmem::find_iter(code.bytes, LEA_RCX);
    starts.filter_map(|start| registered_at(host, code.after(start)?, &slots)).collect()
}

/// The addresses at which the dynamic linker puts that of the function.
fn slots(host: &Elf) -> Vec<u64> {
    let Some(table) = host.sections().iter().find(|section| section.kind == SHT_DYNSYM) else { return Vec::new() };
    let Ok(symbols) = host.symbols(table) else { return Vec::new() };
    let Some(function) = symbols.iter().find(|symbol| symbols.name_is(symbol, REGISTER_VARIABLE)) else {
        return Vec::new();
    };
    let tables = [".rela.plt", ".rela.dyn"].into_iter().filter_map(|name| host.section_by_name(name));
    let relocations = tables.filter(|it| it.kind == SHT_RELA).filter_map(|it| host.relocations(it).ok()).flatten();
    relocations.filter(|it| it.symbol == function.index).map(|it| it.offset).collect()
}

fn registered_at(host: &Elf, start: Code, slots: &[u64]) -> Option<String> {
    let name = start.destination(LEA_RCX)?;
    let mut code = start.after(LEA_RCX.len() + 4)?;
    for _ in 0..MOST_INSTRUCTIONS {
        let Some((_, length)) = OTHER_ARGUMENTS.iter().find(|(front, _)| code.bytes.starts_with(front)) else { break };
        code = code.after(*length)?;
    }
    let slot = code.destination(CALL_THROUGH).or_else(|| {
        let stub = Code::at(host, code.destination(CALL)?)?;
        JUMPS_THROUGH.iter().find_map(|front| stub.destination(front))
    })?;
    if !slots.contains(&slot) {
        return None;
    }
    let name = std::ffi::CStr::from_bytes_until_nul(Code::at(host, name)?.bytes).ok()?;
    name.to_str().ok().map(String::from)
}

impl<'a> Code<'a> {
    fn at(host: &Elf<'a>, address: u64) -> Option<Self> {
        /// No name is longer.
        const WINDOW: usize = 64 << 10;
        let rest = host.bytes().get(usize::try_from(host.offset_of(address, 1)?).ok()?..)?;
        Some(Self { bytes: &rest[..rest.len().min(WINDOW)], address })
    }

    fn after(self, count: usize) -> Option<Self> {
        Some(Self { bytes: self.bytes.get(count..)?, address: self.address.wrapping_add(count as u64) })
    }

    /// The address that the first instruction refers to, if it starts so.
    fn destination(self, front: &[u8]) -> Option<u64> {
        let displacement = i32::from_le_bytes(*self.bytes.strip_prefix(front)?.first_chunk()?);
        Some(self.after(front.len() + 4)?.address.wrapping_add_signed(displacement.into()))
    }
}
