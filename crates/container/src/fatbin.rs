//! A run of bundles, plain or compressed, with zeros between: a `.hip_fatbin` section or a bundle file.

use hsaco_elf::Rope;

use crate::batch::{Batch, BundleInfo, Form};
use crate::bundle::{self, ALIGN, MAX_READ_TABLE_SIZE, Table};
use crate::ccob::{self, Compression, Header};
use crate::edits::Part;
use crate::error::{Error, Result, bail};
use crate::fields::skip_zeros;
use crate::source::Source;

/// How often the walk looks for another bundle after losing its way. Each try may read to the end of the run.
const MAX_SEARCHES: usize = 16;

pub(crate) fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(bundle::MAGIC) || bytes.starts_with(ccob::MAGIC)
}

/// Goes from bundle to bundle by their sizes, since the magic may also occur inside one.
pub(crate) struct Walk<'a> {
    source: Source<'a>,
    position: usize,
    searches: usize,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(source: Source<'a>) -> Self {
        Self { source, position: 0, searches: 0 }
    }

    /// Reads the bundle at `start`, and moves past it as soon as its size is known.
    fn read(&mut self, start: usize) -> Result<Batch<'a>> {
        let bytes = &self.source.bytes()[start..];
        if !is_bundle(bytes) {
            bail!("the bytes here are neither a bundle nor padding");
        }
        if bytes.starts_with(bundle::MAGIC) {
            let table = Table::parse(bytes, bytes.len())?;
            self.position = start + table.extent();
            return Ok(batch(self.source.slice(start..self.position), Form::Bundle, &table, None));
        }
        let header = Header::parse(bytes)?;
        self.position = start + header.extent(bytes, self.source.options.limits.decompressed_size)?;
        self.source.admit_bundle(header.raw_size)?;
        let source = self.source.slice(start..self.position);
        let mut front = Vec::new();
        header.stream(source.bytes()).decompress(MAX_READ_TABLE_SIZE as u64, &mut front)?;
        let table = Table::parse(&front, usize::try_from(header.raw_size).unwrap_or(usize::MAX));
        let table = table.map_err(|error| error.at("decompressed"))?;
        let is_padded = self.position < bytes.len() && skip_zeros(self.source.bytes(), self.position).is_none();
        let mut batch = batch(source, Form::CompressedBundle(header), &table, Some(header.compression));
        if let Some(bundle) = batch.bundle.as_mut().filter(|_| start == 0 && !self.source.in_host && is_padded) {
            bundle.size_before_padding = Some(self.position as u64);
        }
        Ok(batch)
    }

    /// After a bundle of unknown size, goes on at the next place where a linker would have put one.
    fn search(&mut self, damaged: usize) {
        let bytes = self.source.bytes();
        self.searches += 1;
        let mut places = ((damaged + 1).next_multiple_of(ALIGN as usize)..bytes.len()).step_by(ALIGN as usize);
        let next = places.find(|&place| is_bundle(&bytes[place..])).filter(|_| self.searches <= MAX_SEARCHES);
        self.position = next.unwrap_or(bytes.len());
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = Result<Batch<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let start = skip_zeros(self.source.bytes(), self.position)?;
        let batch = self.read(start);
        if self.position <= start {
            self.search(start);
        }
        Some(batch.map_err(|error| error.at_offset("bundle", (self.source.range.start + start) as u64)))
    }
}

fn batch<'a>(source: Source<'a>, form: Form, table: &Table<'_>, compression: Option<Compression>) -> Batch<'a> {
    let info = BundleInfo {
        ordinal: 0,
        offset: source.range.start as u64,
        table_size: table.size as u64,
        compression,
        size_before_padding: None,
    };
    let mut batch = Batch { bundle: Some(info), ..Batch::new(source, form) };
    for (slot, row) in table.rows.iter().enumerate() {
        batch.push_labelled(slot, row.range.clone(), row.id);
    }
    batch
}

/// The run with every bundle at its old offset, if each fits before the next. What a bundle frees becomes zeros.
pub(crate) fn keep_places<'a>(old: &'a [u8], bundles: &[Part<'a>]) -> Option<Rope<'a>> {
    let mut run = Rope::from(old);
    for (index, bundle) in bundles.iter().enumerate() {
        let Some(mut new) = bundle.new.clone() else { continue };
        let room = bundles.get(index + 1).map_or(old.len(), |next| next.range.start) - bundle.range.start;
        new.push_zeros((room as u64).checked_sub(new.len())?);
        run.overwrite(bundle.range.start as u64, new);
    }
    Some(run)
}

/// The bundles one after another, and where each starts.
pub(crate) fn pack<'a>(old: &'a [u8], bundles: &[Part<'a>], align: u64) -> (Rope<'a>, Vec<u64>) {
    let mut run = Rope::new();
    let mut starts = Vec::new();
    for bundle in bundles {
        run.pad_to(align);
        starts.push(run.len());
        run.append(bundle.new.clone().unwrap_or_else(|| old[bundle.range.clone()].into()));
    }
    (run, starts)
}

/// A bundle file. It gets no new padding at its end, which readers of compressed bundles take for damage.
pub(crate) fn assemble<'a>(old: &'a [u8], bundles: &[Part<'a>]) -> Rope<'a> {
    let in_place = bundles.iter().all(Part::keeps_size).then(|| keep_places(old, bundles)).flatten();
    in_place.unwrap_or_else(|| pack(old, bundles, ALIGN).0)
}
