//! Where the bytes of GPU code go.

use std::borrow::Cow;
use std::hash::Hash;

use foldhash::HashMap;
use hsaco_container::Batch;
use hsaco_elf::{Elf, abi};
use hsaco_note::Value;

use super::Row;
use crate::files::Work;
use crate::support::names;
use crate::{Files, Kernel, Object, Result, schema};

/// The name of the row that makes the others add up.
const REST: &str = "(rest)";

/// What [`Files::sizes`] makes a row for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SizeBy {
    /// Each name of an ELF section. The rest is headers, padding, and code that is no ELF file.
    #[default]
    Section,
    /// Each target.
    Target,
    /// The machine code of each kernel, over all targets.
    Kernel,
    /// The machine code of all instances of each C++ template.
    Template,
    /// Each file, and each member of an archive.
    File,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    size: u64,
    /// Fractions of a byte, so that a million small parts still add up.
    stored: f64,
    count: u64,
}

impl Sum {
    fn add(&mut self, size: u64, stored_per_byte: f64) {
        self.size += size;
        self.stored += size as f64 * stored_per_byte;
        self.count += 1;
    }
}

/// One object, taken apart.
#[derive(Clone)]
pub(crate) struct Parts<Name = String> {
    named: Vec<(Name, u64)>,
    size: u64,
    stored_per_byte: f64,
}

impl Parts {
    pub(crate) fn renamed<Name>(self, mut rename: impl FnMut(String) -> Name) -> Parts<Name> {
        let named = self.named.into_iter().map(|(name, size)| (rename(name), size)).collect();
        Parts { named, size: self.size, stored_per_byte: self.stored_per_byte }
    }
}

/// The parts of many objects, summed by their names.
#[derive(Default)]
pub(crate) struct SizeSums<Name> {
    sums: HashMap<Name, Sum>,
    total: Sum,
}

impl<Name: Hash + Ord + ToString> SizeSums<Name> {
    pub(crate) fn add(&mut self, Parts { named, size, stored_per_byte }: Parts<Name>) {
        self.total.add(size, stored_per_byte);
        // Two kernels may share their code, and a damaged object may claim anything.
        let mut unclaimed = size;
        for (name, claimed) in named {
            let size = claimed.min(unclaimed);
            unclaimed -= size;
            self.sums.entry(name).or_default().add(size, stored_per_byte);
        }
    }

    pub(crate) fn into_rows(self, top: Option<usize>) -> Vec<Row> {
        let mut sums = Vec::from_iter(self.sums);
        sums.sort_unstable_by(|(a_name, a), (b_name, b)| b.size.cmp(&a.size).then_with(|| a_name.cmp(b_name)));
        sums.truncate(top.unwrap_or(usize::MAX));
        rows(sums.into_iter().map(|(name, sum)| (name.to_string(), sum)).collect(), self.total)
    }
}

pub(crate) fn sizes(files: &Files, by: SizeBy, top: Option<usize>) -> Result<Vec<Row>> {
    let on_object = &|object: &Object, batch: &Batch| {
        let needs_kernels = matches!(by, SizeBy::Kernel | SizeBy::Template) && is_compiled(object);
        let kernels = if needs_kernels { object.kernels() } else { Ok(Vec::new()) };
        Ok(parts(object, by, batch, &kernels.map_err(|fault| object.fault(fault)).unwrap_or_default()))
    };
    let mut sums = SizeSums::default();
    let mut take = |parts| {
        sums.add(parts);
        Ok(())
    };
    files.expect_selected(files.walk_batches(&Work::on_objects(on_object), &mut take)?)?;
    Ok(sums.into_rows(top))
}

schema! {
    /// The bytes of a section, a target, a kernel, a template or a file.
    pub const SIZE = Size, "size", mangled name;
    fn size_row(name: String, size: u64, count: Option<u64>, stored: f64, total: Sum) {
        /// What it is. The last row, `(rest)`, has the bytes that belong to no other
        name "NAME": Name = name;
        /// Its bytes, uncompressed. For a kernel or a template, those of the machine code
        size "SIZE": Number = size;
        /// Its part of all rows' bytes, from 0 to 1
        share "SHARE": Fraction = Value::Float(size as f64 / total.size.max(1) as f64);
        /// How many sections, objects or kernels it stands for. Null for the rest
        count "COUNT": Number or null = count;
        /// What it takes in the file. The compressed bytes of a bundle or a zip member are shared out in proportion to
        /// `size`, so for a part of one this is an estimate
        stored_size "STORED": Number = stored as u64;
    }
}

fn rows(sums: Vec<(String, Sum)>, total: Sum) -> Vec<Row> {
    let (mut rows, mut before) = (Vec::new(), Sum::default());
    for (name, sum) in sums {
        // Rounding the running total, and not each row, keeps the column's sum exact.
        let stored = (before.stored + sum.stored).round() - before.stored.round();
        rows.push(size_row(name, sum.size, Some(sum.count), stored, total));
        (before.size, before.stored) = (before.size + sum.size, before.stored + sum.stored);
    }
    if before.size < total.size {
        let stored = total.stored.round() - before.stored.round();
        rows.push(size_row(REST.into(), total.size - before.size, None, stored, total));
    }
    rows
}

/// What cannot be read is a fault of the walk, and its bytes count among the rest.
pub(crate) fn parts(object: &Object, by: SizeBy, batch: &Batch, kernels: &[Kernel]) -> Parts {
    let size = object.entry().size;
    let named = match by {
        SizeBy::Target => Vec::from_iter(object.target().map(|target| (target.to_string(), size))),
        SizeBy::File => vec![(object.file_and_member(), size)],
        _ if !is_compiled(object) => Vec::new(),
        SizeBy::Section => sections(object.bytes()).map_err(|fault| object.fault(fault)).unwrap_or_default(),
        SizeBy::Kernel => machine_code(kernels, |name| name.into()),
        SizeBy::Template => machine_code(kernels, names::template),
    };
    Parts { named, size, stored_per_byte: batch.stored_per_byte() }
}

fn is_compiled(object: &Object) -> bool {
    object.format().is_some_and(|format| format.is_compiled())
}

fn machine_code(kernels: &[Kernel], group: fn(&str) -> Cow<'_, str>) -> Vec<(String, u64)> {
    kernels.iter().filter_map(|kernel| Some((group(kernel.name()).into(), kernel.code_size()?))).collect()
}

/// The sections that take room in the file, which `.bss` does not.
fn sections(bytes: &[u8]) -> Result<Vec<(String, u64)>> {
    const LONGEST_NAME: usize = 4096;
    if !bytes.starts_with(abi::MAGIC) {
        return Ok(Vec::new());
    }
    let (elf, mut parts) = (Elf::parse(bytes)?, Vec::new());
    for section in elf.sections() {
        let name = &section.name[..section.name.len().min(LONGEST_NAME)];
        if let size @ 1.. = elf.section_data(section)?.len() {
            parts.push((String::from_utf8_lossy(name).into(), size as u64));
        }
    }
    Ok(parts)
}
