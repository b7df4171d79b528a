//! Reading the instructions of an object after the walk that found it.

use hsaco_target::TargetId;

use super::{Listing, ListingOptions};
use crate::isa::{self, Code, Llvm};
use crate::rows::OwnedKernel;
use crate::rows::kernel::Home;
use crate::support::error::{ensure, error};
use crate::support::limits::MAX_DECOMPRESSED_SIZE;
use crate::{Bytes, CodeObject, Format, Kernel, Object, Result};

/// An object that may still lie in its file.
#[derive(Debug)]
pub(crate) struct Held {
    pub(crate) bytes: Bytes,
    target: Option<TargetId>,
}

impl Held {
    pub(crate) fn of(object: &Object) -> Self {
        let bytes = object.source().share(object.bytes()).unwrap_or_else(|| Bytes::joined(&object.bytes().into()));
        Self { bytes, target: object.named_target() }
    }

    /// Calls `work` with the code, and with the kernel of each name and address.
    pub(crate) fn read<'n, T>(
        &self,
        llvm: &Llvm,
        wanted: impl IntoIterator<Item = (&'n str, Option<u64>)>,
        work: impl FnOnce(&Code, &[Kernel]) -> Result<T>,
    ) -> Result<T> {
        self.bytes.guarded(|| {
            let object = &CodeObject::parse(&self.bytes)?;
            let format = object.format();
            let is_decodable = matches!(format, Format::Hsa | Format::Pal | Format::Mesa);
            ensure!(is_decodable, Unsupported, "it is {format}, which has no instructions that LLVM decodes");
            let target = self.target.clone().ok_or_else(|| error!(Unsupported, "it does not name its processor"))?;
            let all = object.readable_kernels();
            let by_place: foldhash::HashMap<_, _> = all.iter().map(|it| ((it.name(), it.address()), it)).collect();
            let find = |(name, address): (&str, _)| {
                let kernel =
                    by_place.get(&(name, address)).ok_or_else(|| error!(Malformed, "{name} cannot be read"))?;
                Ok(Kernel::clone(kernel))
            };
            let kernels = wanted.into_iter().map(find).collect::<Result<Vec<_>>>()?;
            work(&Code { object, target, llvm, progress: None }, &kernels)
        })?
    }
}

impl OwnedKernel {
    /// Its instructions, and then those of each function that it calls. It needs LLVM.
    ///
    /// It fails if something has overwritten the kernel's file since it was opened.
    pub fn listings(&self, options: &ListingOptions) -> Result<Vec<Listing>> {
        let row = self.row();
        let Home::Kept(kept) = row.home else { unreachable!("an owned kernel has its own copy") };
        let held = Held { bytes: kept.object.clone(), target: kept.target.as_deref().and_then(|it| it.parse().ok()) };
        let kernel = row.kernel();
        let list = |code: &Code, kernels: &[Kernel]| {
            let functions = options.function_selector(|see| {
                isa::function_names(code.object)?.iter().for_each(|name| see(name));
                Ok(())
            })?;
            let lost = std::cell::Cell::new(None);
            let routines = options.with_request(functions.as_ref(), MAX_DECOMPRESSED_SIZE, |request| {
                isa::routines(code, kernels, request, |error| lost.set(Some(error)))
            })?;
            let listing = |routine| Listing::new(&kept.file, kept.member.as_deref(), kept.number, code, routine);
            lost.take().map_or_else(|| Ok(routines.into_iter().map(listing).collect()), Err)
        };
        held.read(&Llvm::find(1)?, [(kernel.name(), kernel.address())], list).map_err(|it| it.in_file(&kept.file))
    }
}
