//! An HSA object taken apart, to be linked again from some of its kernels.
//!
//! An edit moves nothing in memory, so only a new link makes a linked object smaller.

use std::collections::{HashMap, HashSet};

use hsaco::CodeObject;
use hsaco::descriptor::{Descriptor, Layout};
use hsaco::note::{Note, Value};
use hsaco::target::TargetId;
use hsaco_elf::Elf;
use hsaco_elf::abi::{ELFOSABI_AMDGPU_HSA, EM_AMDGPU, ET_REL};
use hsaco_elf::link::Form;

use crate::link::{self, Function, Habits, Object};
use crate::parts::Defined;

pub(super) struct Relinked(Object);

impl Relinked {
    pub(super) fn read(bytes: &[u8]) -> Option<Self> {
        let (elf, object) = (Elf::parse(bytes).ok()?, CodeObject::parse(bytes).ok()?);
        let header = Some(elf.header()).filter(|it| (it.machine, it.os_abi) == (EM_AMDGPU, ELFOSABI_AMDGPU_HSA))?;
        let processor = object.target().and_then(TargetId::processor);
        let symbols = Defined::all(&elf);
        let code: HashMap<_, _> =
            symbols.iter().map(|it| (it.name, it.bytes(it.symbol.size).unwrap_or_default())).collect();
        // Symbols may overlap, but honest ones fit in the file together.
        let mut allowance = bytes.len();
        let mut functions = Vec::new();
        for (symbol, (layout, descriptor)) in symbols.iter().filter_map(|symbol| Some((symbol, symbol.descriptor()?))) {
            let (name, skipped) = match layout {
                Layout::AmdKernelCode => (symbol.name, layout.size()),
                _ => (symbol.name.strip_suffix(b".kd")?, 0),
            };
            let code = code.get(name).and_then(|code| code.get(skipped..)).unwrap_or_default();
            allowance = allowance.checked_sub(name.len() + code.len())?;
            let descriptor = Descriptor::unpack(descriptor, layout, processor).ok()?;
            functions.push(Function { name: name.into(), descriptor, code: code.into() });
        }
        let notes = object.notes().ok()?.into_iter().flatten().flat_map(|note| note.bytes()).copied().collect();
        let form = if header.kind == ET_REL { Form::Relocatable } else { Form::Linked };
        let habits = Habits::default();
        Some(Self(Object { form, abi_version: header.abi_version, e_flags: header.flags, notes, functions, habits }))
    }

    pub(super) fn len(&self) -> usize {
        self.0.functions.len()
    }

    /// The object with the flagged kernels and nothing else. Without their code, each is an `s_endpgm`.
    pub(super) fn write(&self, stays: &[bool], keeps_code: bool) -> Option<Vec<u8>> {
        let flagged = |wanted| self.0.functions.iter().zip(stays).filter(move |(_, stays)| **stays == wanted);
        let gone = flagged(false).map(|(function, _)| &function.name[..]).collect();
        let notes = Note::all(&self.0.notes, 0).flatten();
        let notes = notes.flat_map(|note| without(&note, &gone).unwrap_or_else(|| note.bytes().into())).collect();
        let mut functions: Vec<_> = flagged(true).map(|(function, _)| function.clone()).collect();
        for function in functions.iter_mut().filter(|_| !keeps_code) {
            function.code = link::end_of_program(&function.descriptor)?;
        }
        Object { notes, functions, ..self.0 }.write().ok()
    }
}

/// A metadata record without the kernels of these names.
fn without(note: &Note, names: &HashSet<&[u8]>) -> Option<Vec<u8>> {
    let document = note.document()?.ok()?;
    let mut root = document.to_value().ok()?;
    let (list, key) = if document.is_yaml() { ("Kernels", "Name") } else { ("amdhsa.kernels", ".symbol") };
    root.get_mut(list)?.as_array_mut()?.retain(|kernel| {
        let symbol = kernel.get(key).and_then(Value::as_str).unwrap_or_default();
        !names.contains(symbol.strip_suffix(".kd").unwrap_or(symbol).as_bytes())
    });
    Some(note.with_data(&document.encode(&root).ok()?))
}
