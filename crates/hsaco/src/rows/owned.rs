//! Kernels that outlive the walk that found them, and are still decoded on demand.

use std::fmt;
use std::sync::Arc;

use hsaco_container::Entry;
use self_cell::self_cell;

use super::{KernelRow, Query};
use crate::files::Source;
use crate::{Bytes, Error, Files, Kernel, Launch, Object, Result};

/// All that an [`Object`] borrows.
struct Parts {
    source: Source,
    entry: Entry,
    bytes: Bytes,
    files: Arc<Files>,
    target: Option<String>,
}

type Kernels<'a> = Vec<Kernel<'a>>;

self_cell! {
    struct Parsed {
        owner: Parts,
        #[covariant]
        dependent: Object,
    }
}

self_cell! {
    /// An object and its selected kernels.
    struct OwnedObject {
        owner: Parsed,
        #[covariant]
        dependent: Kernels,
    }
}

/// Where an [`Object`] keeps its owned twin, which all its kernels share.
#[derive(Default)]
pub(crate) struct Twin(std::sync::OnceLock<Arc<OwnedObject>>);

impl Files {
    /// As [`kernels`](Self::kernels), but no field is decoded until it is asked for.
    ///
    /// The kernels keep their objects alive. Those share the bytes of the file, unless they had to be decompressed.
    pub fn owned_kernels(&self, query: &Query) -> Result<Vec<OwnedKernel>> {
        let files = &Arc::new(self.clone());
        if query.is_plain() && self.options.launch == Launch::new() && self.options.llvm.is_none() {
            // Nothing has to look at the kernels first, so they need to be found only once.
            let own_all = |object: &Object| {
                object.code()?;
                let twin = files.own(object, |fault| object.fault(fault));
                Ok((0..twin.borrow_dependent().len()).map(move |position| OwnedKernel { twin: twin.clone(), position }))
            };
            return Ok(self.gather(own_all)?.0);
        }
        let own = |row: &KernelRow| {
            let (object, position) = row.place()?;
            // The walk has met the faults already.
            let twin = object.twin.0.get_or_init(|| files.own(object, drop)).clone();
            (position < twin.borrow_dependent().len()).then_some(OwnedKernel { twin, position })
        };
        let mut all = Vec::new();
        let take = |kernels: Vec<_>| {
            all.extend(kernels);
            Ok(())
        };
        self.walk_kernels(query, |rows| rows.iter().filter_map(own).collect(), take).map(|()| all)
    }

    fn own(self: &Arc<Self>, object: &Object, on_fault: impl Fn(Error)) -> Arc<OwnedObject> {
        let parts = Parts {
            source: object.source.clone(),
            entry: object.entry.clone(),
            bytes: object.source.share(object.bytes()).unwrap_or_else(|| Bytes::joined(&object.bytes().into())),
            files: self.clone(),
            target: object.target().map(ToString::to_string),
        };
        let parsed = Parsed::new(parts, |it| {
            let mut twin = Object::new(&it.source, &it.entry, &it.bytes, &it.files);
            // What comes from outside the object is settled now, while a fault in it can still be reported.
            (twin.launch, twin.triton) = (object.launch, object.triton().clone().into());
            // No walk would report that the limit is reached, and a missing hash would pass for an answer.
            if let Ok(code) = twin.code() {
                code.hashes.lift_limit();
            }
            twin
        });
        Arc::new(OwnedObject::new(parsed, |parsed| {
            let kernels = parsed.borrow_dependent().code().into_iter().flat_map(|code| code.kernels());
            let readable = kernels.filter_map(|kernel| kernel.map_err(&on_fault).ok());
            let mut kernels: Vec<_> = readable.filter(|kernel| self.selector.selects_kernel(kernel.name())).collect();
            object.recall_code(&mut kernels);
            kernels
        }))
    }
}

/// A kernel that borrows nothing. A clone shares its object.
#[derive(Clone)]
pub struct OwnedKernel {
    twin: Arc<OwnedObject>,
    position: usize,
}

impl OwnedKernel {
    /// Its fields, and the kernel itself.
    pub fn row(&self) -> KernelRow<'_> {
        let parsed = self.twin.borrow_owner();
        let kernel = &self.twin.borrow_dependent()[self.position];
        parsed.borrow_dependent().kernel_row(kernel, self.position, parsed.borrow_owner().target.as_deref())
    }
}

impl fmt::Debug for OwnedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OwnedKernel").field(&self.row().kernel().name()).finish()
    }
}
