//! Symbols, addresses and DWARF.

use hsaco::rows::{Address, Base, Row};
use hsaco_elf::Elf;
use hsaco_elf::abi::{ET_REL, SHF_ALLOC, SHF_EXECINSTR, SHT_PROGBITS};

use crate::reading::{objects, open};

/// Each costs a pass over the symbols, and one through the debug information.
const MOST_SYMBOLS: usize = 8;

/// `locate` against `symbols`, for one object.
pub(crate) fn locate(object: &[u8], choice: usize) {
    let (files, _) = open(object);
    let (Ok(symbols), Ok(elf)) = (files.symbols(), Elf::parse(object)) else { return };
    if objects(&files).ok().is_none_or(|all| all.len() != 1 || Elf::parse(&all[0]).is_err() || all[0] != object) {
        return;
    }
    let base = [0, 0x7fd4_f100_0000][choice % 2];
    let placed = symbols.iter().filter_map(|row| Some((row["address"].as_u64()?, row["size"].as_u64()?, row)));
    let (mut asked, mut expected) = (Vec::new(), Vec::new());
    for (start, size, symbol) in placed.take(MOST_SYMBOLS) {
        for address in [0, size / 2, size - 1].into_iter().filter_map(|offset| start.checked_add(offset)) {
            let Some(loaded) = address.checked_add(base) else { continue };
            asked.push(Address::from(loaded));
            expected.extend(is_in_code(&elf, symbol, address).then_some(loaded));
        }
        asked.extend(format!("{}+{}", symbol["name"].as_str().unwrap(), size / 2).parse::<Address>());
    }
    let rows = files.locate(&asked, Base::from(base)).expect("an object with symbols can be searched");
    for address in expected {
        let is_named = |row: &Row| row["address"].as_u64() == Some(address) && row["name"].as_str().is_some();
        assert!(rows.iter().any(is_named), "{address:#x} lies in a symbol, so it has a name");
    }
    for row in &rows {
        let Some(offset) = row["offset"].as_u64() else { continue };
        let start = row["address"].as_u64().unwrap().wrapping_sub(base) - offset;
        let is_it = |symbol: &Row| {
            ["name", "kind", "section"].iter().all(|&field| symbol[field] == row[field])
                && symbol["address"].as_u64() == Some(start)
                && symbol["size"].as_u64().is_none_or(|size| offset < size)
        };
        assert!(symbols.iter().any(is_it), "`symbols` lists what `locate` names: {row:?}");
    }
}

/// Whether the symbol's section is beyond doubt, and holds code at this address.
fn is_in_code(elf: &Elf, symbol: &Row, address: u64) -> bool {
    let is_named = |it: &&hsaco_elf::Section| symbol["section"].as_str() == Some(&String::from_utf8_lossy(it.name));
    let flags = if elf.header().kind == ET_REL { SHF_EXECINSTR } else { SHF_ALLOC | SHF_EXECINSTR };
    elf.sections().iter().filter(is_named).all(|section| {
        let offset = address.checked_sub(section.address);
        section.kind == SHT_PROGBITS && section.flags & flags == flags && offset.is_some_and(|it| it < section.size)
    })
}
