//! The runs of bytes in an ELF file that a parser of their own reads, and how one is replaced.

use hsaco::descriptor::Layout;
use hsaco::note::{Document, Note, NoteKind};
use hsaco_elf::abi::*;
use hsaco_elf::{Editor, Elf, Section, Symbol};

/// Tables may overlap, so a hostile file could have any number of parts. Those past this many are left alone.
const MOST_TABLES: usize = 16;

/// How a part is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    MessagePack,
    Yaml,
    /// The `;key:field` lines of AMDIL.
    Lines,
    Other,
}

#[derive(Clone, Copy)]
pub(crate) enum Home<'a> {
    Section,
    /// The data of a record.
    Note(Note<'a>),
    /// What a symbol covers, with the index of its table.
    Symbol(usize, Symbol),
}

#[derive(Clone, Copy)]
pub(crate) struct Payload<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) syntax: Syntax,
    pub(crate) section: Section<'a>,
    pub(crate) home: Home<'a>,
}

impl<'a> Payload<'a> {
    pub(crate) fn all(elf: &Elf<'a>) -> Vec<Self> {
        let whole = |section: &Section<'a>| {
            let syntax = if section.name == b".ze_info" { Syntax::Yaml } else { Syntax::Other };
            let bytes = elf.section_data(section).ok().filter(|bytes| !bytes.is_empty())?;
            Some(Self { bytes, syntax, section: *section, home: Home::Section })
        };
        let mut parts: Vec<_> = elf.sections().iter().filter_map(whole).collect();
        for &section in tables(elf, &[SHT_NOTE]) {
            for note in Note::all(elf.section_data(&section).unwrap_or_default(), section.offset).flatten() {
                let syntax = match note.kind() {
                    Some(NoteKind::Metadata) => Syntax::MessagePack,
                    Some(NoteKind::MetadataV2) => Syntax::Yaml,
                    _ => Syntax::Other,
                };
                parts.push(Self { bytes: note.data(), syntax, section, home: Home::Note(note) });
            }
        }
        for defined in Defined::all(elf) {
            if let Some(bytes) = defined.bytes(defined.symbol.size).filter(|bytes| bytes.starts_with(b";ARGSTART")) {
                let home = Home::Symbol(defined.table, defined.symbol);
                parts.push(Self { bytes, syntax: Syntax::Lines, section: defined.section, home });
            }
        }
        parts
    }

    pub(crate) fn has_document(&self) -> bool {
        matches!(self.syntax, Syntax::MessagePack | Syntax::Yaml)
    }

    pub(crate) fn document(&self) -> Option<Document<'a>> {
        match self.syntax {
            Syntax::MessagePack => Some(Document::from_msgpack(self.bytes)),
            Syntax::Yaml => Document::from_yaml(self.bytes).ok(),
            Syntax::Lines | Syntax::Other => None,
        }
    }

    pub(crate) fn name(&self) -> String {
        match self.home {
            Home::Section => format!("section {} ({})", self.section.index, self.section.name.escape_ascii()),
            Home::Note(note) => format!("note at {:#x}", note.offset()),
            Home::Symbol(_, symbol) => format!("the text of symbol {}", symbol.index),
        }
    }

    /// The file with other bytes in this part. The sizes around it follow.
    pub(crate) fn replace(&self, elf: &Elf<'a>, bytes: &[u8]) -> Option<Vec<u8>> {
        let old = elf.section_data(&self.section).ok()?;
        let mut editor = Editor::new(elf);
        let contents = match self.home {
            Home::Section => bytes.to_vec(),
            Home::Note(note) => return self.replace_record(elf, &note.with_data(bytes)),
            Home::Symbol(table, symbol) => {
                // At the end of the section it moves no other symbol.
                editor.set_symbol(table, symbol.index, old.len() as u64, bytes.len() as u64).ok()?;
                [old, bytes].concat()
            }
        };
        self.finish(elf, editor, contents)
    }

    /// The file with any number of records in place of this note.
    pub(crate) fn replace_record(&self, elf: &Elf<'a>, records: &[u8]) -> Option<Vec<u8>> {
        let Home::Note(note) = self.home else { return None };
        let (before, rest) =
            elf.section_data(&self.section).ok()?.split_at((note.offset() - self.section.offset) as usize);
        self.finish(elf, Editor::new(elf), [before, records, &rest[note.bytes().len()..]].concat())
    }

    fn finish(&self, elf: &Elf<'a>, mut editor: Editor<'a>, contents: Vec<u8>) -> Option<Vec<u8>> {
        if contents.len() as u64 == self.section.size {
            return overwrite(elf.bytes(), self.section.offset as usize, &contents);
        }
        editor.replace_section(self.section.index, contents).ok()?;
        Some(editor.finish().ok()?.to_vec())
    }
}

pub(crate) fn tables<'e, 'a>(elf: &'e Elf<'a>, kinds: &'e [u32]) -> impl Iterator<Item = &'e Section<'a>> {
    elf.sections().iter().filter(|section| kinds.contains(&section.kind)).take(MOST_TABLES)
}

pub(crate) fn overwrite(file: &[u8], offset: usize, bytes: &[u8]) -> Option<Vec<u8>> {
    Some([file.get(..offset)?, bytes, file.get(offset.checked_add(bytes.len())?..)?].concat())
}

/// A symbol that points into the file.
pub(crate) struct Defined<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) symbol: Symbol,
    pub(crate) table: usize,
    pub(crate) section: Section<'a>,
    /// Of what it points to.
    pub(crate) offset: usize,
    /// From there to the end of the section.
    rest: &'a [u8],
}

impl<'a> Defined<'a> {
    /// Those of `.symtab`, or else of `.dynsym`.
    pub(crate) fn all(elf: &Elf<'a>) -> Vec<Self> {
        let Some(table) = tables(elf, &[SHT_SYMTAB]).chain(tables(elf, &[SHT_DYNSYM])).next() else {
            return Vec::new();
        };
        let Ok(symbols) = elf.symbols(table) else { return Vec::new() };
        let define = |symbol: Symbol| {
            let section = *elf.section_of(&symbols, &symbol).ok()??;
            let base = if elf.header().kind == ET_DYN { section.address } else { 0 };
            let start = usize::try_from(symbol.value.checked_sub(base)?).ok()?;
            let rest = elf.section_data(&section).ok()?.get(start..).filter(|rest| !rest.is_empty())?;
            let (name, offset) = (symbols.name(&symbol).ok()?, section.offset as usize + start);
            Some(Self { name, symbol, table: table.index, section, offset, rest })
        };
        symbols.iter().filter_map(define).collect()
    }

    pub(crate) fn bytes(&self, size: u64) -> Option<&'a [u8]> {
        self.rest.get(..usize::try_from(size).ok()?)
    }

    /// The descriptor that it points to, if it is a kernel's.
    pub(crate) fn descriptor(&self) -> Option<(Layout, &'a [u8])> {
        let layout = match self.symbol.kind {
            STT_AMDGPU_HSA_KERNEL => Layout::AmdKernelCode,
            STT_OBJECT if self.name.ends_with(b".kd") => Layout::KernelDescriptor,
            _ => return None,
        };
        Some((layout, self.bytes(layout.size() as u64)?))
    }
}
