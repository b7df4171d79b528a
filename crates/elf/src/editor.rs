//! The editor's operations.

use crate::abi::{SHT_DYNSYM, SHT_STRTAB, SHT_SYMTAB};
use crate::layout::Layout;
use crate::rename::{self, Names};
use crate::{Elf, Error, Result, Rope, Section};

/// Collects changes to a file. Without any, [`finish`](Self::finish) gives the same bytes back.
///
/// Offsets and indices are always those of the original file. Operations take effect in the order of the calls,
/// except that symbols are renamed last. Once an operation has failed, so does every later one.
#[derive(Debug)]
pub struct Editor<'a> {
    elf: Elf<'a>,
    layout: Result<Layout<'a>>,
    names: Names,
}

impl<'a> Editor<'a> {
    /// Starts an edit.
    pub fn new(elf: &Elf<'a>) -> Self {
        Self { elf: elf.clone(), layout: Ok(Layout::new(elf)), names: Names::new() }
    }

    /// Overwrites bytes. The patch stays with them if their section later moves.
    ///
    /// It may not touch the headers, bytes that two sections share, or a section that has been resized.
    pub fn patch(&mut self, offset: u64, bytes: impl Into<Rope<'a>>) -> Result<()> {
        self.attempt(|layout, _| layout.patch(offset, bytes.into()))
    }

    /// Sets `e_flags`.
    pub fn set_flags(&mut self, flags: u32) {
        if let Ok(layout) = &mut self.layout {
            layout.set_flags(flags);
        }
    }

    /// Sets `e_ident[EI_ABIVERSION]`.
    pub fn set_abi_version(&mut self, version: u8) {
        if let Ok(layout) = &mut self.layout {
            layout.set_abi_version(version);
        }
    }

    /// Sets `sh_addralign`. The section stays where it is.
    pub fn set_section_alignment(&mut self, index: usize, align: u64) -> Result<()> {
        self.attempt(|layout, elf| layout.set_section_alignment(elf.section(index)?.index, align))
    }

    /// Sets `p_align`. The segment stays where it is.
    pub fn set_segment_alignment(&mut self, index: usize, align: u64) -> Result<()> {
        self.attempt(|layout, _| layout.set_segment_alignment(index, align))
    }

    /// Adds a copy of a string table under another name, which no loader maps. Returns its index.
    pub fn copy_string_table(&mut self, index: usize, name: &str) -> Result<usize> {
        self.attempt(|layout, elf| {
            let header = Section { kind: SHT_STRTAB, align: 1, ..Section::default() };
            layout.add_unmapped(name, header, elf.section_data(elf.section(index)?)?.into())
        })
    }

    /// Adds a `.symtab` and a `.strtab` that say what `.dynsym` does.
    pub fn copy_dynamic_symbols(&mut self) -> Result<()> {
        let dynamic = self.elf.sections().iter().find(|section| section.kind == SHT_DYNSYM);
        let dynamic = *dynamic.ok_or_else(|| Error::new("the file has no .dynsym"))?;
        let link = self.copy_string_table(dynamic.link as usize, ".strtab")? as u32;
        self.attempt(|layout, elf| {
            let (align, entry_size) = (layout.class().word_size(), layout.class().symbol_size());
            let header =
                Section { kind: SHT_SYMTAB, link, info: dynamic.info, align, entry_size, ..Section::default() };
            layout.add_unmapped(".symtab", header, elf.section_data(&dynamic)?.into()).map(drop)
        })
    }

    /// Leaves the pages that the edit empties in the file, as zeros. By default a host file loses them.
    pub fn keep_freed_pages(&mut self) {
        if let Ok(layout) = &mut self.layout {
            layout.keeps_freed_pages = true;
        }
    }

    /// Sets the value and size of a symbol. `table` is the index of its section.
    pub fn set_symbol(&mut self, table: usize, symbol: usize, value: u64, size: u64) -> Result<()> {
        self.attempt(|layout, elf| {
            let (class, symbol) = (elf.header().class(), elf.unnamed_symbols(elf.section(table)?)?.get(symbol)?);
            layout.patch(symbol.entry_offset + class.symbol_value_offset(), class.words(&[value, size])?.into())
        })
    }

    /// Gives a section new contents of any size, and returns its address.
    ///
    /// A loaded section that outgrows its place gets a new address. Its symbols, its `DT_*` entry and the segments
    /// that describe it follow; other pointers to it are the caller's to patch. The address is final, except for
    /// notes and loader tables, which a later operation or [`finish`](Self::finish) may move again.
    ///
    /// Afterwards a note section and its PT_NOTE agree, even if they did not before.
    pub fn replace_section(&mut self, index: usize, bytes: impl Into<Rope<'a>>) -> Result<u64> {
        self.attempt(|layout, elf| layout.replace(elf.section(index)?.index, bytes.into()))
    }

    /// Promises that nothing writes to a section at run time. It may then move, and loses `SHF_WRITE` if it does.
    pub fn treat_as_read_only(&mut self, index: usize) -> Result<()> {
        self.attempt(|layout, elf| {
            layout.treat_as_read_only(elf.section(index)?.index);
            Ok(())
        })
    }

    /// Gives a PT_NOTE new contents, and returns its address. If a section stands for it, that is replaced too.
    pub fn replace_segment(&mut self, index: usize, bytes: impl Into<Rope<'a>>) -> Result<u64> {
        self.attempt(|layout, _| {
            let region = layout.region_of_note_segment(index)?;
            layout.replace(region, bytes.into())
        })
    }

    /// Adds a 4-aligned note section after the others, and in a linked file a PT_NOTE. Returns its address.
    pub fn add_note_section(&mut self, name: &str, bytes: impl Into<Rope<'a>>) -> Result<u64> {
        self.attempt(|layout, _| {
            let region = layout.add_note(name)?;
            layout.replace(region, bytes.into())
        })
    }

    /// Renames symbols from the first name of each pair to the second, in `.symtab`, `.dynsym` and the hash tables.
    ///
    /// All pairs of an edit apply at once, so two names can be swapped. A name that no symbol has is passed over.
    /// [`finish`](Self::finish) fails if two global symbols would get the same name.
    pub fn rename_symbols(&mut self, pairs: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)]) -> Result<()> {
        let pairs = pairs.iter().map(|(old, new)| (old.as_ref(), new.as_ref()));
        let unusable =
            pairs.clone().flat_map(|(old, new)| [old, new]).find(|name| name.is_empty() || name.contains(&0));
        self.attempt(|_, _| match unusable {
            Some(name) => Err(Error::new(format!("\"{}\" cannot be the name of a symbol", name.escape_ascii()))),
            None => Ok(()),
        })?;
        self.names.extend(pairs.map(|(old, new)| (old.to_vec(), new.to_vec())));
        Ok(())
    }

    /// The edited file.
    pub fn finish(self) -> Result<Rope<'a>> {
        Ok(self.finish_with_remark()?.0)
    }

    /// The edited file, and a clause that says why, if pages that the edit has emptied could not leave it.
    pub fn finish_with_remark(self) -> Result<(Rope<'a>, Option<String>)> {
        let mut layout = self.layout?;
        rename::apply(&mut layout, &self.names)?;
        layout.finish()
    }

    /// Runs an operation. A failed one may be half done, so the layout is given up.
    fn attempt<T>(&mut self, operation: impl FnOnce(&mut Layout<'a>, &Elf<'a>) -> Result<T>) -> Result<T> {
        let layout = self.layout.as_mut().map_err(|error| error.clone())?;
        operation(layout, &self.elf).inspect_err(|error| self.layout = Err(error.clone()))
    }
}
