//! Kernels that outlive the walk that found them, and are still decoded on demand.

use std::fmt;
use std::sync::Arc;

use hsaco_note::Root;
use self_cell::self_cell;

use super::kernel::Home;
use super::query::Cost;
use super::{Cell, Field, KernelRow, Query};
use crate::files::profile::Timing;
use crate::isa::Usage;
use crate::object::hashes::CodeHashes;
use crate::object::kernel::Placed;
use crate::object::shared::SharedHashes;
use crate::{Bytes, CodeObject, Files, Format, Kernel, Launch, Object, Result};

/// A copy of what some kernels of one object are read from.
pub(super) struct Kept {
    pub(super) file: String,
    pub(super) number: usize,
    pub(super) member: Option<String>,
    pub(super) format: Option<Format>,
    pub(super) target: Option<String>,
    /// Each with the address of its original.
    documents: Vec<(usize, Vec<u8>)>,
    /// One after another.
    descriptors: Vec<u8>,
    /// Only hashing and disassembling read it. Copying it too would take longer than all the rest, so it may still lie in its file.
    pub(super) object: Bytes,
    hashes: CodeHashes,
}

struct KeptKernel<'a> {
    kernel: Kernel<'a>,
    launch: Option<Launch>,
    usage: Option<Arc<Usage>>,
    timing: Option<Arc<Timing>>,
}

type Kernels<'a> = Vec<KeptKernel<'a>>;

self_cell! {
    struct KeptKernels {
        owner: Kept,
        #[covariant]
        dependent: Kernels,
    }
}

pub(crate) fn owned_kernels(files: &Files, query: &Query) -> Result<Vec<OwnedKernel>> {
    let mut all = Vec::new();
    let take = |kernel| {
        all.push(kernel);
        Ok(())
    };
    // A kernel keeps its object, which must be copied if it was compressed.
    super::query::run(files, query, Cost::Large, &OwnedKernel::all_of, &OwnedKernel::all_of, take)?;
    Ok(all)
}

impl Kept {
    fn of(object: &Object, rows: &[KernelRow]) -> Self {
        let mut roots: Vec<_> = rows.iter().filter_map(|row| row.kernel().root.as_ref().map(Root::document)).collect();
        roots.sort_by_key(|document| document.as_ptr());
        roots.dedup_by_key(|document| document.as_ptr());
        let descriptors: Vec<_> = rows.iter().filter_map(|row| Some(row.kernel().descriptor?.bytes)).collect();
        Self {
            file: object.file().into(),
            number: object.number(),
            member: object.member().map(String::from),
            format: object.format(),
            target: object.target().map(ToString::to_string),
            documents: roots.into_iter().map(|document| (document.as_ptr().addr(), document.to_vec())).collect(),
            descriptors: descriptors.concat(),
            object: object.source().share(object.bytes()).unwrap_or_else(|| Bytes::joined(&object.bytes().into())),
            // The caller asks kernel by kernel, and so decides how much work is done.
            hashes: CodeHashes::without_limit(),
        }
    }

    /// The kernels of the rows that it was made from, now reading from the copy.
    fn kernels(&self, rows: &[KernelRow]) -> Kernels<'_> {
        let mut descriptors = &self.descriptors[..];
        let copy = |row: &KernelRow| {
            let old = row.kernel();
            let document = old.root.and_then(|root| {
                let position = self.documents.binary_search_by_key(&root.document().as_ptr().addr(), |it| it.0);
                Some(&self.documents[position.ok()?].1[..])
            });
            let descriptor = old.descriptor.and_then(|placed| {
                let bytes = descriptors.split_off(..placed.bytes.len())?;
                Some(Placed { symbol: &[], offset: placed.offset, bytes, layout: placed.layout })
            });
            let kernel = Kernel {
                name: old.name().to_owned().into(),
                processor: old.processor,
                metadata: old.metadata.zip(document).map(|(metadata, document)| metadata.in_copy(document)),
                root: old.root.zip(document).map(|(root, document)| root.in_copy(document)),
                descriptor,
                fields: old.fields.clone(),
                code_size: old.code_size,
                code_start: old.code_start,
            };
            KeptKernel { kernel, launch: row.launch, usage: row.usage.cloned(), timing: row.timing.cloned() }
        };
        rows.iter().map(copy).collect()
    }

    pub(super) fn code_hash(&self, kernel: &Kernel) -> Result<Option<String>> {
        let hash = || kernel.code_in(&self.object).map_or(Ok(None), |code| self.hashes.of(code));
        self.object.guarded(hash).map_err(|error| error.in_file(&self.file))?
    }

    pub(super) fn shared_hashes(&self) -> Option<&SharedHashes> {
        let hash = || SharedHashes::of(&CodeObject::parse(&self.object).ok()?);
        self.hashes.shared(|| self.object.guarded(hash).ok()?)
    }
}

/// A kernel that borrows nothing. A clone shares its bytes.
#[derive(Clone)]
pub struct OwnedKernel {
    kernels: Arc<KeptKernels>,
    position: usize,
}

impl OwnedKernel {
    /// The rows are of one object.
    fn all_of(rows: &[KernelRow]) -> Vec<Self> {
        let Some(Home::Walked(object)) = rows.first().map(|row| row.home) else { return Vec::new() };
        let kernels = Arc::new(KeptKernels::new(Kept::of(object, rows), |kept| kept.kernels(rows)));
        (0..rows.len()).map(|position| Self { kernels: kernels.clone(), position }).collect()
    }

    /// Its fields, and the kernel itself.
    ///
    /// The machine code is not copied. Once something has overwritten its file, the hashes are absent here, and an error
    /// in [`get`](Self::get).
    pub fn row(&self) -> KernelRow<'_> {
        let kept = self.kernels.borrow_owner();
        let KeptKernel { kernel, launch, usage, timing } = &self.kernels.borrow_dependent()[self.position];
        let mut row = KernelRow::new(Home::Kept(kept), kept.target.as_deref(), kernel, *launch);
        row.usage = usage.as_ref();
        row.timing = timing.as_ref();
        row
    }

    /// The value of a field.
    pub fn get(&self, field: Field) -> Result<Cell<'_>> {
        let row = self.row();
        let cell = row.get(field);
        if cell == Cell::Null && field.reads_code_bytes() {
            self.kernels.borrow_owner().code_hash(row.kernel())?;
        }
        Ok(cell)
    }
}

impl fmt::Debug for OwnedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OwnedKernel").field(&self.row().kernel().name()).finish()
    }
}
