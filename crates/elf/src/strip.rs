//! Taking the debug sections out of a file.
//!
//! Nothing moves in memory. In the file, what follows a debug section slides forward as far as its alignment allows.
//! The other sections get new numbers, and so does every field that holds one. Symbols keep theirs.

use std::ops::Range;

use byteorder::{ByteOrder, LE};

use crate::abi::*;
use crate::{Elf, Error, Result, Rope, Section};

const SHT_GROUP: u32 = 17;
/// Says that `sh_info` is the number of a section.
const SHF_INFO_LINK: u64 = 0x40;

impl Section<'_> {
    /// Whether it holds DWARF for a debugger.
    pub fn is_debug(&self) -> bool {
        self.flags & SHF_ALLOC == 0 && (self.name.starts_with(b".debug_") || self.name.starts_with(b".zdebug_"))
    }
}

impl<'a> Elf<'a> {
    /// The file without its DWARF sections and their relocations. `None` if it has none.
    pub fn without_debug_sections(&self) -> Result<Option<Rope<'a>>> {
        let goes = |section: &Section| {
            let is_relocation_table = matches!(section.kind, SHT_REL | SHT_RELA);
            section.is_debug()
                || is_relocation_table && self.section(section.info as usize).is_ok_and(Section::is_debug)
        };
        let (mut numbers, mut kept) = (Vec::new(), Vec::new());
        for section in self.sections() {
            let stays = section.index == 0 || !goes(section);
            numbers.push(stays.then_some(kept.len() as u32));
            kept.extend(stays.then_some(*section));
        }
        if kept.len() == numbers.len() {
            return Ok(None);
        }
        let mut stripping = Stripping { elf: self, numbers, file: self.bytes().into() };
        // Sections may overlap, but honest ones fit in the file together.
        if kept.iter().map(Section::file_size).fold(0, u64::saturating_add) > self.bytes().len() as u64 {
            return Err(Error::new("the sections overlap, or claim more bytes than the file has"));
        }
        kept[1..].iter_mut().try_for_each(|section| stripping.renumber(section))?;
        stripping.lay_out(kept).map(Some)
    }
}

struct Stripping<'e, 'a> {
    elf: &'e Elf<'a>,
    /// The new number of each section, unless it goes.
    numbers: Vec<Option<u32>>,
    /// Still laid out as the old file.
    file: Rope<'a>,
}

impl<'a> Stripping<'_, 'a> {
    fn goes(&self, section: usize) -> bool {
        self.numbers.get(section).is_some_and(Option::is_none)
    }

    /// The new number of a section that `user` cannot do without.
    fn number(&self, section: u32, user: &Section) -> Result<u32> {
        let number = self.numbers.get(section as usize).copied().flatten();
        number.ok_or_else(|| user.error(format!("needs section {section}, which is missing or for debugging")))
    }

    fn renumber(&mut self, section: &mut Section) -> Result<()> {
        let is_relocation_table = matches!(section.kind, SHT_REL | SHT_RELA);
        match section.kind {
            SHT_SYMTAB | SHT_DYNSYM => self.renumber_symbols(section)?,
            SHT_GROUP => section.size = self.renumber_group(section)?,
            SHT_SYMTAB_SHNDX => return Err(section.error("numbers too many sections for the file to be stripped")),
            _ if is_relocation_table && section.link != 0 => self.expect_no_debug_symbol(section)?,
            _ => {}
        }
        section.link = self.number(section.link, section)?;
        if is_relocation_table || section.flags & SHF_INFO_LINK != 0 {
            section.info = self.number(section.info, section)?;
        }
        Ok(())
    }

    /// A symbol within a debug section is blanked, since taking it out would change the numbers of the others.
    fn renumber_symbols(&mut self, table: &Section) -> Result<()> {
        let class = self.elf.header().class();
        let (entry_size, section_field) = if class.is_64 { (24, 6) } else { (16, 14) };
        let mut entries = self.elf.section_data(table)?.to_vec();
        for (symbol, entry) in self.elf.unnamed_symbols(table)?.iter().zip(entries.chunks_mut(entry_size)) {
            match symbol.section {
                SHN_LORESERVE.. => {}
                home if self.goes(home.into()) && symbol.binding == STB_LOCAL => entry.fill(0),
                home => {
                    let number = self.number(home.into(), table)? as u16;
                    entry[section_field..][..2].copy_from_slice(&number.to_le_bytes());
                }
            }
        }
        self.overwrite(table, entries);
        Ok(())
    }

    /// A group is a word of flags, and then the numbers of its members. Returns its new size.
    fn renumber_group(&mut self, group: &Section) -> Result<u64> {
        let (words, _) = self.elf.section_data(group)?.as_chunks::<4>();
        let mut contents = words.first().map_or(Vec::new(), |flags| flags.to_vec());
        for member in words.iter().skip(1).map(|word| LE::read_u32(word)) {
            if !self.goes(member as usize) {
                contents.extend(self.number(member, group)?.to_le_bytes());
            }
        }
        let size = contents.len() as u64;
        self.overwrite(group, contents);
        Ok(size)
    }

    fn overwrite(&mut self, section: &Section, contents: Vec<u8>) {
        if !contents.is_empty() {
            self.file.overwrite(section.offset, contents.into());
        }
    }

    fn expect_no_debug_symbol(&self, table: &Section) -> Result<()> {
        let symbols = self.elf.unnamed_symbols(self.elf.linked_section(table)?)?;
        for relocation in self.elf.relocations(table)? {
            if self.goes(symbols.get(relocation.symbol)?.section.into()) {
                return Err(table.error("points into a debug section"));
            }
        }
        Ok(())
    }

    /// Closes the gaps, and writes the section header table anew at the end.
    fn lay_out(self, mut sections: Vec<Section>) -> Result<Rope<'a>> {
        let (elf, mut header) = (self.elf, *self.elf.header());
        let mut stretches = self.stretches(&sections)?;
        let appended = self.appended_data(&sections)?;
        stretches.pop_if(|last| Some(last.old.start) == appended);
        let moved = |offset: u64| {
            let stretch = &stretches[stretches.partition_point(|it| it.old.start <= offset).saturating_sub(1)];
            stretch.new_start + (offset.min(stretch.old.end) - stretch.old.start)
        };
        let mut file = Rope::new();
        for stretch in &stretches {
            file.push_zeros(stretch.new_start - file.len());
            file.append(self.file.slice(stretch.old.clone()));
        }

        let names = self.number(elf.names_index() as u32, &sections[0])?;
        let (Ok(count @ ..SHN_LORESERVE), Ok(names)) = (u16::try_from(sections.len()), u16::try_from(names)) else {
            return Err(Error::new("the file has too many sections to be stripped"));
        };
        // These two hold the count and the names' number where the ELF header has no room for them.
        (sections[0].size, sections[0].link) = (0, 0);
        file.pad_to(if header.is_64 { 8 } else { 4 });
        (header.section_table_offset, header.section_count) = (file.len(), count);
        header.segment_table_offset = moved(header.segment_table_offset);
        for section in &mut sections {
            section.offset = moved(section.offset);
            let mut entry = section.encode(header.class())?;
            entry.resize(header.section_entry_size.into(), 0);
            file.append(entry.into());
        }
        for mut segment in elf.segments().iter().copied() {
            segment.offset = moved(segment.offset);
            // Old linkers round the size of PT_GNU_RELRO up to a page, which the file may no longer have.
            segment.file_size = segment.file_size.min(file.len() - segment.offset);
            file.overwrite(moved(segment.header_offset), segment.encode(header.class())?.into());
        }
        if let Some(start) = appended {
            file.append(self.file.slice(start..));
        }
        header.names_index = names;
        file.overwrite(0, header.encode_tables(elf.bytes())?.into());
        Ok(file)
    }

    /// Where the data starts that follows all that the headers describe. It is looked for at the end, so it stays there.
    fn appended_data(&self, kept: &[Section]) -> Result<Option<u64>> {
        let occupied = self.occupants(kept)?.into_iter().map(|(range, _)| range);
        let end = occupied.chain(self.gaps()?).map(|range| range.end).max().unwrap_or(0);
        let rest = self.elf.bytes().get(end as usize..).unwrap_or_default();
        Ok(rest.iter().any(|&byte| byte != 0).then_some(end))
    }

    /// What lies between the debug sections and the old section header table, with its new place.
    fn stretches(&self, kept: &[Section]) -> Result<Vec<Stretch>> {
        let (bytes, length) = (self.elf.bytes(), self.elf.bytes().len() as u64);
        let mut occupants = self.occupants(kept)?.into_iter().peekable();
        let (mut stretches, mut start, mut new_end) = (Vec::new(), 0, 0);
        // How far the occupants so far reach, and the strictest alignment among those of the current stretch.
        let (mut reach, mut align) = (0, None);
        for gap in self.gaps()?.into_iter().chain(std::iter::once(length..length)) {
            while let Some((range, its_align)) = occupants.next_if(|(range, _)| range.start < gap.end) {
                (reach, align) = (reach.max(range.end), align.max(Some(its_align.max(1))));
            }
            // Bytes that something else lays claim to stay.
            if reach > gap.start {
                continue;
            }
            let old = start.min(gap.start)..gap.start;
            start = start.max(gap.end);
            let is_padding = || bytes[old.start as usize..old.end as usize].iter().all(|&byte| byte == 0);
            if let Some(align) = align.take().or_else(|| (!is_padding()).then_some(1)) {
                let new_start = new_end + (old.start - new_end) % align;
                new_end = new_start + (old.end - old.start);
                stretches.push(Stretch { old, new_start });
            }
        }
        Ok(stretches)
    }

    /// The bytes that are no longer needed, in order.
    fn gaps(&self) -> Result<Vec<Range<u64>>> {
        let (header, sections) = (self.elf.header(), self.elf.sections());
        let table_size = sections.len() as u64 * u64::from(header.section_entry_size);
        let mut gaps = Vec::new();
        gaps.push(header.section_table_offset..header.section_table_offset + table_size);
        for section in sections.iter().filter(|section| self.goes(section.index)) {
            gaps.push(section.offset..section.offset + self.elf.section_data(section)?.len() as u64);
        }
        gaps.retain(|gap| !gap.is_empty());
        gaps.sort_by_key(|gap| gap.start);
        Ok(gaps)
    }

    /// The bytes that must stay, in order, each with its alignment.
    fn occupants(&self, kept: &[Section]) -> Result<Vec<(Range<u64>, u64)>> {
        let (elf, header) = (self.elf, self.elf.header());
        let table_size = elf.segments().len() as u64 * u64::from(header.segment_entry_size);
        let mut all = vec![(0, if header.is_64 { 64 } else { 52 }, 1), (header.segment_table_offset, table_size, 8)];
        for section in kept {
            all.push((section.offset, elf.section_data(section)?.len() as u64, section.align));
        }
        for segment in elf.segments().iter().filter(|segment| segment.kind != PT_GNU_RELRO) {
            all.push((segment.offset, elf.segment_data(segment)?.len() as u64, segment.align));
        }
        // A segment without bytes, such as that of `.bss`, must still have an offset that goes with its address.
        let empty_loads = elf.segments().iter().filter(|it| it.kind == PT_LOAD && it.file_size == 0);
        let length = elf.bytes().len() as u64;
        all.extend(empty_loads.filter(|it| it.offset < length).map(|it| (it.offset.saturating_sub(1), 1, it.align)));
        all.retain(|&(_, size, _)| size > 0);
        all.sort_unstable();
        Ok(all.into_iter().map(|(offset, size, align)| (offset..offset + size, align)).collect())
    }
}

struct Stretch {
    old: Range<u64>,
    new_start: u64,
}
