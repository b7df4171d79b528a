//! A code object's separate debug file, which has its headers and notes, and none of its code.

use hsaco_elf::abi::{SHF_ALLOC, SHF_EXECINSTR, SHT_NOBITS, SHT_NOTE};
use hsaco_elf::{Elf, Section};

use crate::error::{Error, Result};

/// Fails for what `objcopy --only-keep-debug` leaves of an object.
pub(crate) fn expect_contents(object: &[u8]) -> Result<()> {
    let Ok(elf) = Elf::parse(object) else { return Ok(()) };
    let is_loaded = |section: &&Section| section.flags & SHF_ALLOC != 0 && section.kind != SHT_NOTE;
    let mut loaded = elf.sections().iter().filter(is_loaded);
    if loaded.clone().all(|section| section.kind == SHT_NOBITS) && loaded.any(|it| it.flags & SHF_EXECINSTR != 0) {
        return Err(Error::no_gpu_code(
            "its code has no contents (NOBITS), as in a debug file: open the object that it belongs to",
        ));
    }
    Ok(())
}
