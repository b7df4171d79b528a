//! From a module to a file that loads.

use std::collections::{HashMap, HashSet};

use hsaco_descriptor::Descriptor;
use hsaco_elf::abi::*;
use hsaco_elf::link::{BSS, DATA, DATA_REL_RO, Form, Image, Place, RODATA, Relocation, Section, Symbol, TEXT};
use hsaco_target::Processor;

use super::calls::CallGraph;
use super::{Contents, Function, Kernel, Module, Reference, ReferenceKind, Variable, code, dispatch, ensure};
use crate::object::rules::{STACK_UNKNOWN, Severity};
use crate::support::error::error;
use crate::{CodeObject, Error};

/// The contents of `.comment`.
const PRODUCER: &[u8] = b"Linker: hsaco\0";

impl Module {
    /// The whole code object, ready for `hipModuleLoadData`, in v4 to v6.
    ///
    /// Each kernel gets the registers and the stack that its calls need. Fails on whatever would not load or could
    /// not run, as far as that shows without decoding the instructions. [`check`](crate::check) has passed the result.
    pub fn link(&self) -> Result<Vec<u8>, Error> {
        ensure!((4..=6).contains(&self.version), "code object v{} cannot be linked: choose 4 to 6", self.version);
        let processor = self.processor()?;
        self.check_names()?;
        for function in &self.functions {
            function.check().map_err(|error| function.blame(error))?;
        }
        for variable in &self.variables {
            variable.check().map_err(|error| variable.blame(error))?;
        }
        let described = self.with_prepared_kernels(processor)?;
        let output = described.emit()?;

        let image = Image::new(Form::Linked, self.version - 2, output.e_flags, output.notes);
        let mut linker = Linker { image, processor, holders: Vec::new() };
        for (kernel, emitted) in self.kernels.iter().zip(&output.kernels) {
            linker.add_kernel(kernel, &emitted.descriptor).map_err(|error| kernel.blame(error))?;
        }
        for function in &self.functions {
            linker.add_function(function)?;
        }
        for variable in &self.variables {
            linker.add_variable(variable).map_err(|error| variable.blame(error))?;
        }
        let file = linker.finish()?;
        expect_sound(&file)?;
        Ok(file)
    }

    /// Kernels, functions and variables share one space of names.
    fn check_names(&self) -> Result<(), Error> {
        let kernels = self.kernels.iter().map(|it| &it.name);
        let functions = self.functions.iter().map(|it| &it.name);
        let variables = self.variables.iter().map(|it| &it.name);
        let mut seen = HashSet::new();
        for name in kernels.chain(functions).chain(variables) {
            ensure!(!name.is_empty() && !name.contains('\0'), "the name {name:?} is empty or holds a NUL");
            ensure!(!name.ends_with(".kd"), "the name {name:?} ends in .kd, which marks a kernel's descriptor");
            ensure!(seen.insert(name), "{name:?} is defined twice");
        }
        Ok(())
    }

    /// What the descriptors and the metadata are to say.
    fn with_prepared_kernels(&self, processor: &Processor) -> Result<Self, Error> {
        let calls = CallGraph::new(self);
        let mut described = Self::new(self.target.clone(), self.version);
        described.printf.clone_from(&self.printf);
        for kernel in &self.kernels {
            let mut prepared = kernel.clone();
            calls.provide_for(&mut prepared).map_err(|error| kernel.blame(error))?;
            dispatch::prepare(&mut prepared, self, processor).map_err(|error| kernel.blame(error))?;
            described.kernels.push(prepared);
        }
        Ok(described)
    }
}

struct Linker<'a> {
    image: Image,
    processor: &'a Processor,
    holders: Vec<Holder<'a>>,
}

/// Code or data with references, which wait until every symbol is there.
struct Holder<'a> {
    /// Such as `kernel`.
    role: &'static str,
    name: &'a str,
    /// What the offsets count from.
    start: Place,
    references: &'a [Reference],
}

impl<'a> Linker<'a> {
    fn add_kernel(&mut self, kernel: &'a Kernel, descriptor: &Descriptor) -> Result<(), Error> {
        let prologue = code::prologue(descriptor, self.processor)?;
        let code = [&prologue[..], &kernel.code].concat();
        let added = self.image.add_kernel(kernel.name.as_bytes(), descriptor.pack(), &code).map_err(invalid)?;
        let start = added.entry.plus(prologue.len() as u64);
        self.holders.push(Holder { role: "kernel", name: &kernel.name, start, references: &kernel.references });
        Ok(())
    }

    fn add_function(&mut self, Function { name, code, references, .. }: &'a Function) -> Result<(), Error> {
        let start = self.image.append(TEXT, code, code::WORD as u64).map_err(invalid)?;
        let symbol = Symbol::new(name.as_str(), STT_FUNC, start.clone(), code.len() as u64);
        // HIP takes every exported function for a kernel.
        self.image.define(Symbol { binding: STB_LOCAL, visibility: STV_HIDDEN, ..symbol });
        self.holders.push(Holder { role: "function", name, start, references });
        Ok(())
    }

    fn add_variable(&mut self, variable: &'a Variable) -> Result<(), Error> {
        let Variable { name, contents, references, .. } = variable;
        let alignment = variable.alignment.into();
        let has_pointers = references.iter().any(|reference| reference.kind == ReferenceKind::Abs64);
        let start = match contents {
            Contents::Mutable(bytes) => self.image.append(DATA, bytes, alignment),
            Contents::Constant(bytes) if has_pointers => self.image.append(DATA_REL_RO, bytes, alignment),
            Contents::Constant(bytes) => self.image.append(RODATA, bytes, alignment),
            Contents::Zeroed(size) => self.image.reserve(BSS, *size, alignment),
        };
        let start = start.map_err(invalid)?;
        self.image.define(Symbol::new(name.as_str(), STT_OBJECT, start.clone(), variable.size()));
        self.holders.push(Holder { role: "variable", name, start, references });
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<u8>, Error> {
        let relocations = self.relocations()?;
        self.image.relocations.extend(relocations);
        let end = self.image.append(TEXT, &[], 1).map_err(invalid)?;
        self.image.append(TEXT, &code::padding(end.offset, self.processor), 1).map_err(invalid)?;
        let comment = Section::new(".comment", SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, PRODUCER.into());
        self.image.insert_after(BSS, Section { entry_size: 1, ..comment }).map_err(invalid)?;
        self.image.write().map_err(invalid)
    }

    fn relocations(&self) -> Result<Vec<Relocation>, Error> {
        let symbols: HashMap<_, _> = self.image.symbols.iter().map(|symbol| &symbol.name[..]).zip(0..).collect();
        let mut relocations = Vec::new();
        for Holder { role, name, start, references } in &self.holders {
            for reference in *references {
                let resolved = self.resolve(reference, start, symbols.get(reference.symbol.as_bytes()).copied());
                relocations.push(resolved.map_err(|error| error.at(format_args!("{role} {name:?}")))?);
            }
        }
        Ok(relocations)
    }

    fn resolve(&self, reference: &Reference, start: &Place, symbol: Option<usize>) -> Result<Relocation, Error> {
        let symbol = symbol.ok_or_else(|| error!(Invalid, "{} names nothing in this module", reference.subject()))?;
        if reference.kind == ReferenceKind::Rel16 {
            // Of the symbols in the code, only those of functions are local.
            let target = &self.image.symbols[symbol];
            let is_function = target.kind == STT_FUNC && target.binding == STB_LOCAL;
            let is_inside = u64::try_from(reference.addend).is_ok_and(|offset| offset < target.size);
            ensure!(is_function && is_inside, "{} is a branch, and does not lead into a function", reference.subject());
        }
        let place = start.plus(reference.offset as u64);
        Ok(Relocation { place, kind: reference.kind.relocation(), symbol, addend: reference.addend })
    }
}

/// The writer's errors are about the request, since no file was read.
fn invalid(error: hsaco_elf::Error) -> Error {
    error!(Invalid, "{error}")
}

/// Warnings count too: a new file has no reason to earn one, except for the dynamic stack that its author asked for.
fn expect_sound(file: &[u8]) -> Result<(), Error> {
    let mut problems = Vec::new();
    for finding in crate::object::check::object(&CodeObject::parse(file)?) {
        if finding.severity == Severity::Note || finding.rule == STACK_UNKNOWN.name() {
            continue;
        }
        let place = finding.kernel.map(|name| format!("kernel {name:?}: ")).unwrap_or_default();
        problems.push(format!("{place}{} ({})", finding.message, finding.rule));
    }
    let mut problems = problems.into_iter();
    match problems.next() {
        Some(first) => Err(error!(Invalid, "{first}").listing(problems)),
        None => Ok(()),
    }
}
