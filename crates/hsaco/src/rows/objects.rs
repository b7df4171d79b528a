//! Objects as rows, and their metadata as documents.

use std::collections::BTreeMap;

use hsaco_target::TargetId;

use super::Row;
use crate::{CodeObject, Error, Files, Format, Object, Result, schema};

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

schema! {
    /// A code object.
    pub const OBJECT = Object, "ls";
    pub(crate) fn object_row(object: &Object) {
        /// The file, as it was named
        file "FILE": Path = object.file();
        /// The number of the object in it
        object "OBJ": Number = object.number();
        /// One of the [formats](usage.md#input), or `unknown`
        format "FORMAT": Word = object.format().map_or("unknown", Format::name);
        /// The target ID, such as `gfx90a:xnack-`
        target "TARGET": Word or null = object.target().map(TargetId::to_string);
        /// The code object version
        version "VERSION": Number or null = object.code().ok().and_then(CodeObject::version);
        /// Its kernels
        kernel_count "KERNELS": Number or null = kernel_count(object);
        /// Its bytes, uncompressed
        size "SIZE": Number = object.entry().size;
        /// Whether it is stored compressed
        compressed "COMPRESSED": Flag = object.entry().compressed;
        /// Its ROCm URI. Null if it is compressed or came through a pipe
        uri: Text or null = object.entry().offset.and_then(|offset| object.source().uri(offset, object.entry().size));
        /// The member of the archive or wheel that holds the object
        member "MEMBER": Path or null = object.member();
        /// The compilers and the linker that its `.comment` section names, with `; ` between them
        producer: Text or null = super::symbols::producer(object);
    }
}

#[derive(Default)]
struct TargetSums {
    objects: usize,
    kernels: usize,
    size: u64,
}

schema! {
    /// The sums over the objects for one target.
    pub const TARGET = Target, "ls --summary";
    fn target_row(target: Option<TargetId>, sums: &TargetSums) {
        /// The target ID
        target "TARGET": Word or null = target.map(|target| target.to_string());
        /// Its objects
        object_count "OBJECTS": Number = sums.objects;
        /// Their kernels
        kernel_count "KERNELS": Number = sums.kernels;
        /// Their bytes, uncompressed
        size "SIZE": Number = sums.size;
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
    let mut by_target = BTreeMap::<_, TargetSums>::new();
    let measure = |object: &Object| Ok([(object.target().cloned(), kernel_count(object), object.entry().size)]);
    for (target, kernels, size) in files.gather(measure)?.0 {
        let sums = by_target.entry(target).or_default();
        sums.objects += 1;
        sums.kernels += kernels.unwrap_or(0);
        sums.size += size;
    }
    Ok(by_target.into_iter().map(|(target, sums)| target_row(target, &sums)).collect())
}
