//! Taking bytes out of a file that may be damaged, with the offsets, sizes and addresses around them made right.
//!
//! Nothing here needs the file to be sound. A value that leads outside the file may be the fault itself, and is left.

use std::collections::BTreeMap;
use std::ops::Range;

use byteorder::{LE, ReadBytesExt};
use hsaco::note::Note;
use hsaco_elf::abi::*;

use crate::mutate::BUNDLE_MAGIC;

/// Cuts of this many bytes keep the tables after them aligned.
const ALIGNMENT: usize = 8;

#[derive(Clone, Copy)]
struct Field {
    at: usize,
    width: usize,
}

#[derive(Clone, Copy)]
enum Meaning {
    Offset,
    /// Of what starts at this offset.
    Size(u64),
    Address,
}

/// The program headers or the section headers.
#[derive(Clone)]
pub(super) struct Table {
    pub(super) rows: Vec<Range<usize>>,
    /// `None` if it promises more rows than the file has.
    count: Option<Field>,
    /// The fields that hold the number of a row.
    links: Vec<Field>,
}

/// A run of bytes between two boundaries, and the size of the records in it.
pub(super) struct Piece {
    pub(super) range: Range<usize>,
    pub(super) unit: usize,
}

pub(super) struct Outline<'a> {
    file: &'a [u8],
    fields: Vec<(Field, Meaning)>,
    /// The address of each loaded segment, and its place in the file.
    loads: Vec<(u64, Range<u64>)>,
    /// With the size of the records that start there.
    boundaries: BTreeMap<usize, usize>,
    pub(super) tables: Vec<Table>,
}

impl<'a> Outline<'a> {
    pub(super) fn of(file: &'a [u8]) -> Self {
        let boundaries = [(0, ALIGNMENT), (file.len(), ALIGNMENT)].into();
        let mut outline = Self { file, fields: Vec::new(), loads: Vec::new(), boundaries, tables: Vec::new() };
        if file.starts_with(BUNDLE_MAGIC) {
            outline.read_bundle();
        } else if file.get(1..4) == Some(b"ELF") {
            outline.read_elf(if file.get(4) == Some(&1) { 4 } else { 8 });
        }
        outline
    }

    fn number(&self, Field { at, width }: Field) -> Option<u64> {
        self.file.get(at..)?.read_uint::<LE>(width).ok()
    }

    fn mark(&mut self, offset: u64, unit: usize) {
        let offset = usize::try_from(offset).unwrap_or(usize::MAX).min(self.file.len());
        self.boundaries.entry(offset).and_modify(|old| *old = unit.max(*old)).or_insert(unit);
    }

    /// Notes an offset with its size. Returns as much of that range as the file has.
    fn extent(&mut self, offset: Field, size: Field, unit: usize) -> Option<Range<u64>> {
        let start = self.number(offset).filter(|&start| start <= self.file.len() as u64)?;
        let end = start.saturating_add(self.number(size)?).min(self.file.len() as u64);
        self.fields.extend([(offset, Meaning::Offset), (size, Meaning::Size(start))]);
        self.mark(start, unit);
        self.mark(end, ALIGNMENT);
        Some(start..end)
    }

    fn read_bundle(&mut self) -> Option<()> {
        let word = |at| Field { at, width: 8 };
        let mut row = BUNDLE_MAGIC.len() + 8;
        for _ in 0..self.number(word(BUNDLE_MAGIC.len()))? {
            let id_size = usize::try_from(self.number(word(row.checked_add(16)?))?).ok()?;
            self.extent(word(row), word(row + 8), ALIGNMENT);
            row = (row + 24).checked_add(id_size)?;
            self.mark(row as u64, ALIGNMENT);
        }
        Some(())
    }

    /// The places of the fields follow from the size of a word: 4 or 8 bytes.
    fn read_elf(&mut self, word: usize) -> Option<()> {
        let [half, full, wide] = [2, 4, word].map(|width| move |at| Field { at, width });
        let [e_phoff, e_shoff] = [wide(24 + word), wide(24 + 2 * word)];
        let [e_phnum, e_shnum, e_shstrndx] = [32, 36, 38].map(|at| half(at + 3 * word));
        self.mark(40 + 3 * word as u64, ALIGNMENT);

        let segments = self.table(e_phoff, e_phnum, 8 + 6 * word)?;
        for row in &segments.rows {
            let [p_offset, p_vaddr, p_filesz, p_memsz] = [1, 2, 4, 5].map(|words| wide(row.start + words * word));
            let Some(range) = self.extent(p_offset, p_filesz, ALIGNMENT) else { continue };
            self.fields.extend([(p_vaddr, Meaning::Address), (p_memsz, Meaning::Size(range.start))]);
            match self.number(full(row.start))? as u32 {
                PT_LOAD => self.loads.push((self.number(p_vaddr)?, range)),
                PT_NOTE => self.read_notes(range),
                PT_DYNAMIC => self.read_dynamic(range, word),
                _ => {}
            }
        }
        self.tables.push(segments);

        let mut sections = self.table(e_shoff, e_shnum, 16 + 6 * word)?;
        sections.links.push(e_shstrndx);
        for row in &sections.rows {
            let [sh_addr, sh_offset, sh_size] = [1, 2, 3].map(|words| wide(row.start + 8 + words * word));
            sections.links.push(full(row.start + 8 + 4 * word));
            let kind = self.number(full(row.start + 4))? as u32;
            let unit = match kind {
                SHT_SYMTAB | SHT_DYNSYM => 8 + 2 * word,
                SHT_RELA => 3 * word,
                SHT_REL | SHT_DYNAMIC => 2 * word,
                _ => ALIGNMENT,
            };
            let Some(range) = self.extent(sh_offset, sh_size, unit) else { continue };
            self.fields.push((sh_addr, Meaning::Address));
            match kind {
                SHT_NOTE => self.read_notes(range),
                SHT_DYNAMIC => self.read_dynamic(range, word),
                _ => {}
            }
        }
        self.tables.push(sections);
        Some(())
    }

    fn table(&mut self, offset: Field, count: Field, row_size: usize) -> Option<Table> {
        let (start, stated) = (self.number(offset)?, self.number(count)? as usize);
        let start = usize::try_from(start).unwrap_or(usize::MAX).min(self.file.len());
        let present = stated.min((self.file.len() - start) / row_size);
        self.fields.push((offset, Meaning::Offset));
        self.mark(start as u64, row_size);
        self.mark((start + present * row_size) as u64, ALIGNMENT);
        let rows = (0..present).map(|index| start + index * row_size).map(|row| row..row + row_size).collect();
        Some(Table { rows, count: (present == stated).then_some(count), links: Vec::new() })
    }

    fn read_notes(&mut self, range: Range<u64>) {
        for note in Note::all(&self.file[range.start as usize..range.end as usize], range.start).flatten() {
            let end = note.offset() + note.bytes().len() as u64;
            let data = end.saturating_sub(note.data().len().next_multiple_of(4) as u64);
            self.fields.push((Field { at: note.offset() as usize + 4, width: 4 }, Meaning::Size(data)));
            [data, end].into_iter().for_each(|offset| self.mark(offset, ALIGNMENT));
        }
    }

    fn read_dynamic(&mut self, range: Range<u64>, word: usize) {
        for at in (range.start as usize..range.end as usize).step_by(2 * word) {
            if let Some(DT_HASH | DT_GNU_HASH | DT_STRTAB | DT_SYMTAB) = self.number(Field { at, width: word }) {
                self.fields.push((Field { at: at + word, width: word }, Meaning::Address));
            }
        }
    }

    /// In the order of the file, without the rows of the tables.
    pub(super) fn pieces(&self) -> Vec<Piece> {
        let is_in_table = |offset: usize| {
            let spans = self.tables.iter().filter_map(|table| Some(table.rows.first()?.start..table.rows.last()?.end));
            spans.into_iter().any(|span| span.contains(&offset))
        };
        let pairs = self.boundaries.iter().zip(self.boundaries.keys().skip(1));
        // Nothing follows the last piece, so it can lose any number of bytes.
        let piece =
            |((&start, &unit), &end)| Piece { range: start..end, unit: if end == self.file.len() { 1 } else { unit } };
        pairs.map(piece).filter(|piece| !is_in_table(piece.range.start)).collect()
    }

    /// The file without some ranges, which are in order and do not overlap.
    pub(super) fn without(&self, cuts: &[Range<usize>]) -> Vec<u8> {
        self.cut(self.file.to_vec(), cuts)
    }

    /// The file with only the flagged rows of a table.
    pub(super) fn with_rows(&self, table: &Table, stays: &[bool]) -> Vec<u8> {
        let mut file = self.file.to_vec();
        let staying_before = |row: usize| stays[..row].iter().filter(|&&stays| stays).count() as u64;
        if let Some(count) = table.count {
            put(&mut file, count, staying_before(stays.len()));
        }
        for &link in &table.links {
            if let Some(row) = self.number(link).map(|row| row as usize).filter(|&row| row < stays.len()) {
                put(&mut file, link, if stays[row] { staying_before(row) } else { 0 });
            }
        }
        let gone: Vec<_> =
            table.rows.iter().zip(stays).filter(|(_, stays)| !**stays).map(|row| row.0.clone()).collect();
        self.cut(file, &gone)
    }

    fn cut(&self, mut file: Vec<u8>, cuts: &[Range<usize>]) -> Vec<u8> {
        let moved = |offset: u64| {
            let offset = usize::try_from(offset).ok().filter(|&offset| offset <= self.file.len())?;
            let gone = cuts.iter().take_while(|cut| cut.start < offset).map(|cut| cut.end.min(offset) - cut.start);
            Some((offset - gone.sum::<usize>()) as u64)
        };
        let size = |start: u64, size: u64| Some(moved(start.checked_add(size)?)? - moved(start)?);
        // A segment stays at its address, and what lies in it closes up.
        let address = |address: u64| {
            self.loads.iter().find_map(|(base, range)| {
                let distance = address.checked_sub(*base).filter(|&distance| distance < range.end - range.start)?;
                Some(base + size(range.start, distance)?)
            })
        };
        for &(field, meaning) in &self.fields {
            let new = self.number(field).and_then(|old| match meaning {
                Meaning::Offset => moved(old),
                Meaning::Size(start) => size(start, old),
                Meaning::Address => address(old),
            });
            new.into_iter().for_each(|new| put(&mut file, field, new));
        }
        let starts = [0].into_iter().chain(cuts.iter().map(|cut| cut.end));
        let ends = cuts.iter().map(|cut| cut.start).chain([file.len()]);
        starts.zip(ends).map(|(start, end)| &file[start..end]).collect::<Vec<_>>().concat()
    }
}

fn put(file: &mut [u8], Field { at, width }: Field, value: u64) {
    file[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
}
