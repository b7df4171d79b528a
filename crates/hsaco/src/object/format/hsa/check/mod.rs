//! The rules for HSA code objects, layer by layer.

mod descriptor;
mod exports;
mod header;
mod layout;
mod notes;
mod schema;
mod sections;
mod symbols;

use hsaco_elf::abi::ET_REL;
use hsaco_note::{Fields, Node, Root};
pub(crate) use schema::argument;

use crate::Kernel;
use crate::object::findings::Findings;
use crate::object::format::hsa::Hsa;

/// The highest code object version that these rules know.
const LATEST_VERSION: u8 = 6;

pub(crate) fn check(hsa: &Hsa, kernels: &[Kernel], findings: &mut Findings) {
    let Some(version) = header::check(hsa, findings) else { return };
    let elf = &hsa.file.elf;
    // Linkers and the HSAIL finalizer's loader have other needs.
    let is_loadable = elf.header().kind != ET_REL && version >= 2;
    if is_loadable {
        layout::check(elf, findings);
        sections::check(elf, findings);
    }
    let tops = tops(hsa, kernels);
    notes::check(&hsa.file, version, &tops, findings);
    schema::check(hsa, version, &tops, kernels, findings);
    if !elf.sections().is_empty() {
        symbols::check(hsa, is_loadable, kernels, findings);
    }
    // The kernels of v2 are no functions.
    if is_loadable && version > 2 {
        exports::check(elf, kernels, findings);
    }
    descriptor::check(kernels, findings);
}

/// The top of one document.
struct Top<'a> {
    root: Root<'a>,
    kernel_count: usize,
}

/// For each document, unless it cannot be read.
fn tops<'a>(hsa: &'a Hsa, kernels: &[Kernel<'a>]) -> Vec<Option<Top<'a>>> {
    let document = |kernel: &Kernel| kernel.root.map(|root| root.document().as_ptr());
    let runs = kernels.chunk_by(|a, b| document(a) == document(b));
    let known: Vec<_> = runs.filter_map(|run| Some(Top { root: run[0].root?, kernel_count: run.len() })).collect();
    // A view costs a pass over its document, and the kernels have taken that, unless a document has none.
    if known.len() == hsa.file.documents.len() {
        return known.into_iter().map(Some).collect();
    }
    let views = hsa.file.documents.iter().map(|document| document.view().ok());
    views.map(|view| view.map(|view| Top { root: *view.root(), kernel_count: view.kernels().len() })).collect()
}

/// A root key's value, whatever its type.
fn root_value<'a>(root: &Root<'a>, name: &str) -> Option<Node<'a>> {
    root.fields().find(|(key, _)| key.name() == name)?.1
}
