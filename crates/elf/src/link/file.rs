//! The bytes of the file: its headers, and the sections between them.

use object::LittleEndian as LE;
use object::elf;
use object::pod::bytes_of;

use super::layout::{CLASS, Layout};
use super::tables::Links;
use super::{Contents, Form, Image, Machine, Table};
use crate::Result;
use crate::abi::*;

impl Image {
    /// The file. Its section header table comes last, since runtimes take the size of an object from it.
    pub fn write(self) -> Result<Vec<u8>> {
        Ok(self.write_with_values()?.0)
    }

    /// The file, and the value that each of [`symbols`](Self::symbols) has got.
    pub fn write_with_values(mut self) -> Result<(Vec<u8>, Vec<u64>)> {
        self.settle_sections()?;
        let layout = Layout::new(&self)?;
        let section_table = layout.end.next_multiple_of(CLASS.word_size());

        let mut file = layout.header(section_table)?;
        for segment in &layout.segments {
            file.extend(segment.encode(CLASS)?);
        }
        for (section, extent) in layout.sections() {
            file.resize(extent.offset as usize, 0);
            match &section.contents {
                Contents::Bytes(bytes) => file.extend(bytes),
                Contents::Zeros(_) => {}
                Contents::Table(table) => file.extend(layout.table(table)?),
            }
        }
        layout.relocate(&mut file)?;
        file.resize(section_table as usize, 0);
        file.extend(layout.section_headers()?);
        Ok((file, self.symbols.iter().map(|symbol| layout.value(symbol)).collect::<Result<_>>()?))
    }
}

impl Layout<'_> {
    fn header(&self, section_table: u64) -> Result<Vec<u8>> {
        let image = self.image;
        let (kind, segment_table, segment_size) = match image.form {
            Form::Linked => (elf::ET_DYN, CLASS.file_header_size(), CLASS.program_header_size()),
            Form::Relocatable => (elf::ET_REL, 0, 0),
        };
        let (machine, os_abi) = match image.machine {
            Machine::Gpu => (elf::EM_AMDGPU, elf::OsAbi(ELFOSABI_AMDGPU_HSA)),
            Machine::X86_64 => (elf::EM_X86_64, elf::ELFOSABI_SYSV),
        };
        let header = elf::FileHeader64::<LE> {
            e_ident: elf::Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi,
                abi_version: image.abi_version,
                padding: [0; _],
            },
            e_type: kind.into(),
            e_machine: machine.into(),
            e_version: u32::from(elf::EV_CURRENT.0).into(),
            e_entry: 0.into(),
            e_phoff: segment_table.into(),
            e_shoff: section_table.into(),
            e_flags: elf::FileFlags(image.flags).into(),
            e_ehsize: (CLASS.file_header_size() as u16).into(),
            e_phentsize: (segment_size as u16).into(),
            e_phnum: crate::class::field(self.segments.len() as u64)?,
            e_shentsize: (CLASS.section_header_size() as u16).into(),
            e_shnum: (image.sections.len() as u16 + 1).into(),
            e_shstrndx: elf::SymbolSection(self.index_of(&Table::SectionNames)?).into(),
        };
        Ok(bytes_of(&header).to_vec())
    }

    fn section_headers(&self) -> Result<Vec<u8>> {
        let mut table = crate::Section::default().encode(CLASS)?;
        for ((section, extent), name_offset) in self.sections().zip(self.section_names()?.offsets) {
            let Links { link, info } = match &section.contents {
                Contents::Table(table) => self.links(table)?,
                Contents::Bytes(_) | Contents::Zeros(_) => Links::default(),
            };
            let header = crate::Section {
                name_offset,
                kind: section.kind,
                flags: section.flags,
                address: extent.address,
                offset: extent.offset,
                size: extent.size,
                link,
                info,
                align: section.align,
                entry_size: section.entry_size,
                ..crate::Section::default()
            };
            table.extend(header.encode(CLASS)?);
        }
        Ok(table)
    }
}
