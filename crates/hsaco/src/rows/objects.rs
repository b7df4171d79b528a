//! Objects as rows, and their metadata as documents.

use std::collections::BTreeMap;

use hsaco_target::TargetId;

use super::{Row, row};
use crate::{CodeObject, Error, Files, Format, Object, Result};

/// How metadata is written out. [`Patch::apply`](crate::Patch::apply) takes each form back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DumpFormat {
    /// As `llvm-readelf --notes` prints it.
    #[default]
    Yaml,
    /// With the same keys.
    Json,
    /// As the note holds it.
    Msgpack,
}

impl Object<'_> {
    /// The row of `hsaco ls`. An object that cannot be read has one too, and is a fault of the walk.
    pub fn row(&self) -> Row {
        row! {
                    file: self.file(),
                    object: self.number(),
                    format: self.format().map_or("unknown", Format::name),
                    target: self.target().map(TargetId::to_string),
                    version: self.code().ok().and_then(CodeObject::version),
                    kernel_count: self.kernel_count(),
                    size: self.entry.size,
                    compressed: self.entry.compressed,
                    uri: self.entry.offset.and_then(|offset| self.source.uri(offset, self.entry.size)),
                    member: self.member(),
        producer: self.producer(),
                }
    }

    fn kernel_count(&self) -> Option<usize> {
        self.format().filter(|format| format.is_compiled())?;
        self.kernels().map(|kernels| kernels.len()).map_err(|fault| self.fault(fault)).ok()
    }

    /// The metadata as one document. `None` if the object has none.
    pub fn dump(&self, format: DumpFormat) -> Result<Option<Vec<u8>>> {
        let (code, mut out) = (self.code()?, Vec::new());
        code.faults().iter().for_each(|fault| self.fault(fault.clone()));
        let Some(document) = code.metadata()? else { return Ok(None) };
        match format {
            DumpFormat::Yaml => document.write_yaml(&mut out),
            DumpFormat::Json => document.write_json(&mut out),
            DumpFormat::Msgpack => document.to_msgpack().map(|bytes| out = bytes.into_owned()),
        }
        .map_err(|error| Error::from(error).at("metadata"))?;
        Ok(Some(out))
    }
}

impl Files {
    /// The [row](Object::row) of each selected object.
    pub fn objects(&self) -> Result<Vec<Row>> {
        Ok(self.gather(|object| Ok([object.row()]))?.0)
    }

    /// A row for each target, with its `object_count`, `kernel_count` and `size`.
    pub fn targets(&self) -> Result<Vec<Row>> {
        let mut totals = BTreeMap::<_, (usize, usize, u64)>::new();
        let figures = |object: &Object| Ok([(object.target().cloned(), object.kernel_count(), object.entry.size)]);
        for (target, kernels, size) in self.gather(figures)?.0 {
            let total = totals.entry(target).or_default();
            *total = (total.0 + 1, total.1 + kernels.unwrap_or(0), total.2 + size);
        }
        let row = |(target, (objects, kernels, size)): (Option<TargetId>, (usize, usize, u64))| {
            row! { target: target.map(|it| it.to_string()), object_count: objects, kernel_count: kernels, size: size }
        };
        Ok(totals.into_iter().map(row).collect())
    }
}
