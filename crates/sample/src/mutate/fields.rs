//! The fixed fields of a file's headers and tables, and damage to them.

use std::collections::BTreeMap;

use byteorder::{LE, ReadBytesExt};

use super::damage::{Damage, Outcome};
use super::values::wrong;
use crate::parts::overwrite;
use crate::rng::Rng;

/// A name, a width in bytes, and the kind of damage that another value is.
pub(super) type Field = (&'static str, usize, Damage);

/// Wrong texts for the decimal fields of `ar`.
pub(super) const DECIMALS: [&str; 6] = ["0", "1", "-1", "9999999999", "0x10", ""];

/// A kind of record.
pub(super) struct Shape {
    pub(super) name: &'static str,
    pub(super) fields: &'static [Field],
}

macro_rules! shapes {
    ($($shape:ident $name:literal: $($field:literal $width:literal $kind:ident),*;)*) => {$(
        static $shape: Shape = Shape { name: $name, fields: &[$(($field, $width, $kind)),*] };
    )*};
}
pub(super) use shapes;

#[derive(Clone, Copy)]
struct Record {
    shape: &'static Shape,
    offset: usize,
}

impl Record {
    fn fields(self) -> impl Iterator<Item = (usize, &'static Field)> {
        self.shape
            .fields
            .iter()
            .scan(self.offset, |next, field| Some((std::mem::replace(next, *next + field.1), field)))
    }
}

/// One field of one record.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub(super) shape: &'static str,
    /// Where the record starts.
    pub(super) record: usize,
    pub(super) name: &'static str,
    pub(super) offset: usize,
    pub(super) width: usize,
    pub(super) kind: Damage,
}

#[derive(Clone, Copy)]
pub(super) struct Boundary {
    pub(super) offset: usize,
    /// What starts there.
    next: &'static str,
}

/// Where the records of a file lie.
pub(super) struct Survey<'a> {
    pub(super) file: &'a [u8],
    /// By the name of their shape, so that a thousand symbols are not damaged more often than the one header.
    records: BTreeMap<&'static str, Vec<Record>>,
    marks: Vec<Boundary>,
    /// How many more records are taken. Honest ones do not overlap, so the size of the file bounds them.
    allowance: usize,
}

impl<'a> Survey<'a> {
    /// Without any records yet.
    pub(super) fn new(file: &'a [u8]) -> Self {
        Self { file, records: BTreeMap::new(), marks: Vec::new(), allowance: file.len() / 4 }
    }

    /// Notes a record, and returns its end. `None` if it leaves the file.
    pub(super) fn add(&mut self, shape: &'static Shape, offset: usize) -> Option<usize> {
        let end = offset.checked_add(shape.fields.iter().map(|field| field.1).sum())?;
        self.allowance = self.allowance.checked_sub(1).filter(|_| end <= self.file.len())?;
        self.records.entry(shape.name).or_default().push(Record { shape, offset });
        Some(end)
    }

    /// Notes a boundary that is no field's.
    pub(super) fn mark(&mut self, offset: usize, next: &'static str) {
        self.marks.push(Boundary { offset, next });
    }

    /// The little-endian number at an offset.
    pub(super) fn number(&self, offset: usize, width: usize) -> Option<u64> {
        self.file.get(offset..)?.read_uint::<LE>(width).ok()
    }

    /// The fields of all records, for each shape.
    pub(super) fn spots(&self) -> impl Iterator<Item = Vec<Spot>> {
        let of_record = |&record: &Record| {
            record.fields().map(move |(offset, &(name, width, kind))| Spot {
                shape: record.shape.name,
                record: record.offset,
                name,
                offset,
                width,
                kind,
            })
        };
        self.records.values().map(move |records| records.iter().flat_map(of_record).collect())
    }

    pub(super) fn boundaries(&self) -> Vec<Boundary> {
        let fields = self.records.values().flatten().flat_map(|record| record.fields());
        let all = fields.map(|(offset, field)| Boundary { offset, next: field.0 }).chain(self.marks.iter().copied());
        all.filter(|boundary| (1..self.file.len()).contains(&boundary.offset)).collect()
    }

    pub(super) fn describe(&self, Boundary { offset, next }: Boundary) -> String {
        format!("cut at {offset:#x} of {:#x} bytes, before {next}", self.file.len())
    }

    pub(super) fn damage(&self, kind: Damage, rng: &mut Rng) -> Outcome {
        if kind == Damage::Truncation {
            let boundary = rng.choose(self.boundaries())?;
            return Some((self.file[..boundary.offset].to_vec(), self.describe(boundary)));
        }
        let has_kind = |record: &&Record| record.shape.fields.iter().any(|field| field.2 == kind);
        let group = rng.choose(self.records.values().filter(|records| records.iter().any(|it| has_kind(&it))))?;
        let record = rng.choose(group.iter().filter(has_kind))?;
        let (offset, &(name, width, _)) = rng.choose(record.fields().filter(|(_, field)| field.2 == kind))?;
        let place = format!("{} at {:#x}: {name}", record.shape.name, record.offset);
        if width > 8 {
            // Only the decimal fields of `ar` are this wide.
            let text = format!("{:<width$}", rng.pick(DECIMALS));
            return Some((overwrite(self.file, offset, text.as_bytes())?, format!("{place} is {:?}", text.trim())));
        }
        let old = self.number(offset, width)?;
        // The same field of another record makes two things overlap.
        let sibling = rng.choose(group).and_then(|other| self.number(other.offset + offset - record.offset, width));
        let landmarks = [self.file.len() as u64, (self.file.len() - offset) as u64, sibling.unwrap_or(0)];
        let new = wrong(rng, kind, old, 8 * width as u32, landmarks);
        Some((overwrite(self.file, offset, &new.to_le_bytes()[..width])?, format!("{place} {old:#x} → {new:#x}")))
    }
}
