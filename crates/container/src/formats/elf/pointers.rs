//! Making a host ELF file's symbols, relocations and wrappers follow its bundles.
//!
//! Host code never names a bundle. At start-up it hands HIP a wrapper, a small record that holds the bundle's address.
//! Where that address is stored depends on the linker: in the wrapper itself, in the addend of a relocation by which
//! the loader fills the wrapper in, or as a symbol plus an addend. So all three are searched, and each value that
//! points into the old section is mapped to the same byte of the same bundle in the new one. A bundle that moves must
//! be reached by one of them: otherwise something that we cannot see points to it, and the edit is refused.
//!
//! Addresses wrap, as they do for a linker. In an object file a section's address is 0.

use std::collections::HashSet;

use hsaco_elf::{Editor, Elf, Relocation, Section, Symbol, Symbols, abi};

use crate::error::{Result, bail};
use crate::fields::disjoint;
use crate::formats::fatbin::NewBundle;
use crate::formats::host::Role;

/// A wrapper is a magic, a version, the bundle's address and an unused word.
pub(crate) const WRAPPER_FRONT: &[u8] = b"FPIH\x01\0\0\0";
/// Android's packed relocations and LLVM's compact ones, which hide their addends.
const ENCODED_RELOCATIONS: [u32; 2] = [0x6000_0002, 0x4000_0014];

/// The types of relocation that store a 64-bit address.
#[derive(Clone, Copy)]
pub(crate) struct RelocationKinds {
    /// The symbol's value plus the addend.
    absolute: u32,
    /// The load address plus the addend.
    pub(crate) relative: u32,
}

impl RelocationKinds {
    pub(crate) fn of(elf: &Elf<'_>) -> Option<Self> {
        let (absolute, relative) = match elf.header().machine {
            abi::EM_X86_64 => (abi::R_X86_64_64, abi::R_X86_64_RELATIVE),
            abi::EM_AARCH64 => (abi::R_AARCH64_ABS64, abi::R_AARCH64_RELATIVE),
            abi::EM_PPC64 => (38, 22),
            _ => return None,
        };
        elf.header().is_64.then_some(Self { absolute, relative })
    }
}

/// The new layout of a section of bundles.
pub(crate) struct Moves<'a> {
    pub(crate) bundles: &'a [NewBundle<'a>],
    /// The new offset of each bundle in the section.
    pub(crate) starts: Vec<u64>,
    pub(crate) address: u64,
    pub(crate) size: u64,
}

pub(crate) fn repoint<'a>(
    elf: &Elf<'a>,
    editor: &mut Editor<'a>,
    section: &Section<'_>,
    moves: &Moves<'_>,
) -> Result<()> {
    let ends_before = |other: &Section<'_>| other.size > 0 && other.address.wrapping_add(other.size) == section.address;
    let (wrappers, has_neighbour) = (wrapper_sections(elf).next(), elf.sections().iter().any(ends_before));
    let mut pointers = Pointers { elf, editor, section, moves, wrappers, has_neighbour, reached: HashSet::new() };
    let of_kind = |kinds: &'static [u32]| elf.sections().iter().filter(|table| kinds.contains(&table.kind));
    let read = of_kind(&[abi::SHT_SYMTAB, abi::SHT_DYNSYM, abi::SHT_RELA]);
    disjoint(read.map(|table| table.offset as usize..table.offset.saturating_add(table.size) as usize), "tables")?;
    let mut tables = Vec::new();
    for table in of_kind(&[abi::SHT_SYMTAB, abi::SHT_DYNSYM]) {
        if tables.len() == 2 {
            bail!("the file has more than two symbol tables");
        }
        let symbols = elf.symbols(table)?;
        pointers.move_symbols(table.index, &symbols)?;
        tables.push((table.index, symbols));
    }

    let mut moved = (0..moves.bundles.len())
        .filter(|&bundle| pointers.old_address(bundle) != pointers.new_address(bundle))
        .collect::<Vec<_>>();
    if moved.is_empty() {
        return Ok(());
    }
    let Some(kinds) = RelocationKinds::of(elf) else {
        bail!("bundles would have to move, which works only for 64-bit x86, Arm and PowerPC hosts");
    };
    if of_kind(&ENCODED_RELOCATIONS).next().is_some() {
        bail!("bundles would have to move, but the relocations are in a packed form that cannot be patched");
    }
    for table in of_kind(&[abi::SHT_RELA]) {
        let symbols = tables.iter().find(|(index, _)| *index == table.link as usize).map(|(_, symbols)| symbols);
        for relocation in elf.relocations(table)? {
            pointers.move_relocation(&relocation, kinds, symbols)?;
        }
    }
    pointers.move_wrappers()?;
    moved.retain(|bundle| !pointers.reached.contains(bundle));
    if let Some(&bundle) = moved.first() {
        let address = pointers.old_address(bundle);
        bail!("the bundle at address {address:#x} would have to move, but no wrapper that points to it was found");
    }
    Ok(())
}

struct Pointers<'a, 'b> {
    elf: &'b Elf<'a>,
    editor: &'b mut Editor<'a>,
    section: &'b Section<'b>,
    moves: &'b Moves<'b>,
    /// A linker merges all wrappers into one section.
    wrappers: Option<&'b Section<'a>>,
    /// Whether another section ends where this one starts.
    has_neighbour: bool,
    /// The bundles to which a pointer was found.
    reached: HashSet<usize>,
}

impl Pointers<'_, '_> {
    fn old_address(&self, bundle: usize) -> u64 {
        self.section.address.wrapping_add(self.moves.bundles[bundle].range.start as u64)
    }

    fn new_address(&self, bundle: usize) -> u64 {
        self.moves.address.wrapping_add(self.moves.starts[bundle])
    }

    fn is_inside(&self, address: u64) -> bool {
        address.wrapping_sub(self.section.address) < self.section.size
    }

    fn is_object_file(&self) -> bool {
        self.elf.header().kind == abi::ET_REL
    }

    /// The bundle that holds an address, and the address's offset in it.
    fn bundle_at(&self, address: u64) -> Option<(usize, u64)> {
        let (bundles, offset) = (self.moves.bundles, address.wrapping_sub(self.section.address));
        let bundle = bundles.partition_point(|bundle| bundle.range.start as u64 <= offset).checked_sub(1)?;
        (offset < bundles[bundle].range.end as u64).then(|| (bundle, address.wrapping_sub(self.old_address(bundle))))
    }

    /// The new value of a pointer into the section.
    fn follow(&mut self, address: u64) -> Result<u64> {
        match self.bundle_at(address) {
            Some((bundle, 0)) => {
                self.reached.insert(bundle);
                Ok(self.new_address(bundle))
            }
            Some((bundle, offset)) if self.moves.bundles[bundle].keeps_size() => {
                Ok(self.new_address(bundle).wrapping_add(offset))
            }
            _ => bail!("something points to address {address:#x}, which has no counterpart after the change"),
        }
    }

    fn defines(&self, symbols: &Symbols<'_>, symbol: &Symbol) -> Result<bool> {
        Ok(self.elf.section_of(symbols, symbol)?.is_some_and(|section| section.index == self.section.index))
    }

    /// The new value and size of a symbol of the section. One that marks the end of a bundle goes on doing so.
    fn moved(&self, symbol: &Symbol) -> (u64, u64) {
        let offset = symbol.value.wrapping_sub(self.section.address);
        let bundles = self.moves.bundles;
        let before = bundles.partition_point(|bundle| bundle.range.start as u64 <= offset).checked_sub(1);
        let Some(index) = before.filter(|_| symbol.kind != abi::STT_SECTION) else {
            return (self.moves.address, symbol.size);
        };
        if offset >= self.section.size {
            return (self.moves.address.wrapping_add(self.moves.size), symbol.size);
        }
        let (bundle, offset) = (&bundles[index], offset - bundles[index].range.start as u64);
        let old_size = bundle.range.len() as u64;
        let new_size = bundle.new.as_ref().map_or(old_size, |new| new.len());
        let offset = if offset >= old_size { new_size } else { offset.min(new_size) };
        let covers_bundle = offset == 0 && symbol.size >= old_size && bundle.new.is_some();
        (self.new_address(index).wrapping_add(offset), if covers_bundle { new_size } else { symbol.size })
    }

    fn move_symbols(&mut self, table: usize, symbols: &Symbols<'_>) -> Result<()> {
        for symbol in symbols.iter() {
            if !self.defines(symbols, &symbol)? {
                continue;
            }
            let (value, size) = self.moved(&symbol);
            self.editor.set_symbol(table, symbol.index, value, size)?;
            // With relocatable device code, the wrappers are in other objects, and the linker goes by this name.
            if self.is_object_file()
                && symbol.binding != abi::STB_LOCAL
                && let Some((bundle, 0)) = self.bundle_at(symbol.value)
            {
                self.reached.insert(bundle);
            }
        }
        Ok(())
    }

    fn move_relocation(
        &mut self,
        relocation: &Relocation,
        kinds: RelocationKinds,
        symbols: Option<&Symbols<'_>>,
    ) -> Result<()> {
        const ADDEND_OFFSET: u64 = 16;
        let addend = relocation.addend.unwrap_or(0).cast_unsigned();
        let new = if relocation.kind == kinds.relative {
            if !self.is_inside(addend) {
                return Ok(());
            }
            self.check_meaning(relocation.offset, addend)?;
            self.follow(addend)?
        } else {
            let Some(symbols) = symbols else { return Ok(()) };
            let symbol = symbols.get(relocation.symbol)?;
            if !self.defines(symbols, &symbol)? {
                return Ok(());
            }
            if relocation.kind == kinds.absolute {
                self.follow(symbol.value.wrapping_add(addend))?.wrapping_sub(self.moved(&symbol).0)
            } else if symbol.kind != abi::STT_SECTION {
                addend
            } else {
                bail!("bundles would have to move, but a relocation of type {} refers to them", relocation.kind);
            }
        };
        self.store(relocation.entry_offset + ADDEND_OFFSET, new)
    }

    /// Outside a wrapper, the address of the first bundle may as well mean the end of the section before it.
    fn check_meaning(&self, slot: u64, address: u64) -> Result<()> {
        let is_wrapper = self.wrappers.is_some_and(|wrappers| slot.wrapping_sub(wrappers.address) < wrappers.size);
        if address == self.section.address && address != self.moves.address && self.has_neighbour && !is_wrapper {
            bail!("the pointer at address {slot:#x} may mean the first bundle, or the end of the section before it");
        }
        Ok(())
    }

    /// Without RELA the address lies in the wrapper itself, and GNU ld puts it there in any case.
    fn move_wrappers(&mut self) -> Result<()> {
        if self.is_object_file() {
            return Ok(());
        }
        for wrappers in wrapper_sections(self.elf) {
            let words = self.elf.section_data(wrappers)?.as_chunks::<8>().0;
            for (index, [front, address]) in words.array_windows().enumerate() {
                let address = u64::from_le_bytes(*address);
                if front == WRAPPER_FRONT && self.is_inside(address) {
                    let new = self.follow(address)?;
                    self.store(wrappers.offset + 8 * (index as u64 + 1), new)?;
                }
            }
        }
        Ok(())
    }

    fn store(&mut self, offset: u64, value: u64) -> Result<()> {
        Ok(self.editor.patch(offset, value.to_le_bytes().to_vec())?)
    }
}

pub(crate) fn wrapper_sections<'b, 'a>(elf: &'b Elf<'a>) -> impl Iterator<Item = &'b Section<'a>> {
    elf.sections().iter().filter(|section| Role::of(section.name) == Some(Role::Wrappers))
}
