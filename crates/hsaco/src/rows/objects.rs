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

pub(crate) fn object_row(object: &Object) -> Row {
    row! {
                file: object.file(),
                object: object.number(),
                format: object.format().map_or("unknown", Format::name),
                target: object.target().map(TargetId::to_string),
                version: object.code().ok().and_then(CodeObject::version),
                kernel_count: kernel_count(object),
                size: object.entry().size,
                compressed: object.entry().compressed,
                uri: object.entry().offset.and_then(|offset| object.source().uri(offset, object.entry().size)),
                member: object.member(),
    producer: super::symbols::producer(object),
            }
}

fn kernel_count(object: &Object) -> Option<usize> {
    object.format().filter(|format| format.is_compiled())?;
    object.kernels().map(|kernels| kernels.len()).map_err(|fault| object.fault(fault)).ok()
}

pub(crate) fn dump(object: &Object, format: DumpFormat) -> Result<Option<Vec<u8>>> {
    let (code, mut out) = (object.code()?, Vec::new());
    code.faults().iter().for_each(|fault| object.fault(fault.clone()));
    let Some(document) = code.metadata()? else { return Ok(None) };
    match format {
        DumpFormat::Yaml => document.write_yaml(&mut out),
        DumpFormat::Json => document.write_json(&mut out),
        DumpFormat::Msgpack => document.to_msgpack().map(|bytes| out = bytes.into_owned()),
    }
    .map_err(|error| Error::from(error).at("metadata"))?;
    Ok(Some(out))
}

pub(crate) fn objects(files: &Files) -> Result<Vec<Row>> {
    Ok(files.gather(|object| Ok([object_row(object)]))?.0)
}

pub(crate) fn targets(files: &Files) -> Result<Vec<Row>> {
    let mut totals = BTreeMap::<_, (usize, usize, u64)>::new();
    let figures = |object: &Object| Ok([(object.target().cloned(), kernel_count(object), object.entry().size)]);
    for (target, kernels, size) in files.gather(figures)?.0 {
        let total = totals.entry(target).or_default();
        *total = (total.0 + 1, total.1 + kernels.unwrap_or(0), total.2 + size);
    }
    let row = |(target, (objects, kernels, size)): (Option<TargetId>, (usize, usize, u64))| {
        row! { target: target.map(|it| it.to_string()), object_count: objects, kernel_count: kernels, size: size }
    };
    Ok(totals.into_iter().map(row).collect())
}
