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
    notes::check(&hsa.file, version, findings);
    schema::check(hsa, version, kernels, findings);
    if !elf.sections().is_empty() {
        symbols::check(hsa, is_loadable, kernels, findings);
    }
    // The kernels of v2 are no functions.
    if is_loadable && version > 2 {
        exports::check(elf, kernels, findings);
    }
    descriptor::check(kernels, findings);
}

/// A root key's value, whatever its type.
fn root_value<'a>(root: &Root<'a>, name: &str) -> Option<Node<'a>> {
    root.fields().find(|(key, _)| key.name() == name)?.1
}
