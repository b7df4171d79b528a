//! New code objects: a module is refused, or its file passes `check` and holds what went in.

use std::collections::HashMap;

use arbitrary::{Result, Unstructured};
use hsaco::check::Severity;
use hsaco::emit::{
    AddressSpace, Argument, Contents, EntryValue, Function, Hidden, Kernel, Module, Reference, ReferenceKind, Variable,
};
use hsaco::target::Processor;
use hsaco::{CodeObject, ErrorKind};
use hsaco_elf::Elf;
use hsaco_elf::abi::*;

const ODD_NAMES: [&str; 7] = ["", "a\0", "k0", "k0.kd", "v0", "é ü\n", "true"];
/// Code and data have this many slots of 8 bytes for references.
const SLOTS: usize = 4;

/// The input is a list of choices.
pub fn emit(input: &[u8]) {
    is_linked(input);
}

/// Whether the module of these choices was taken.
pub fn is_linked(input: &[u8]) -> bool {
    let mut choices = Choices { input: Unstructured::new(input), symbols: Vec::new() };
    let Ok(module) = choices.module() else { return false };
    match module.link() {
        Ok(file) => verify(&module, &file),
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
            return false;
        }
    }
    true
}

struct Choices<'a> {
    input: Unstructured<'a>,
    symbols: Vec<String>,
}

impl Choices<'_> {
    /// Seldom, so that most modules have nothing wrong. Never once the input has run out.
    fn is_odd(&mut self) -> Result<bool> {
        Ok(self.input.arbitrary::<u8>()? == 0xa5)
    }

    fn number(&mut self, usual_limit: u32) -> Result<u32> {
        if self.is_odd()? { self.input.arbitrary() } else { self.input.int_in_range(0..=usual_limit) }
    }

    fn name(&mut self, usual: &str) -> Result<String> {
        Ok(if self.is_odd()? { self.input.choose(&ODD_NAMES)? } else { usual }.into())
    }

    fn names(&mut self, prefix: char, least: u32) -> Result<Vec<String>> {
        let count = self.input.int_in_range(least..=3)?;
        (0..count).map(|number| self.name(&format!("{prefix}{number}"))).collect()
    }

    /// Blank slots, and then these bytes.
    fn bytes(&mut self, tail: &[u8]) -> Result<Vec<u8>> {
        if self.is_odd()? { self.input.arbitrary() } else { Ok([&[0; 8 * SLOTS], tail].concat()) }
    }

    fn references(&mut self, usual_kinds: &[ReferenceKind]) -> Result<Vec<Reference>> {
        let mut references = Vec::new();
        for slot in 0..self.input.int_in_range(0..=SLOTS)? {
            let symbol = self.input.choose(&self.symbols)?.clone();
            let mut reference = Reference::new(8 * slot, *self.input.choose(usual_kinds)?, self.name(&symbol)?, 0);
            if symbol.starts_with('f') && self.input.ratio(1, 4)? {
                reference.kind = ReferenceKind::Rel16;
            } else {
                reference.addend = self.input.arbitrary::<i8>()?.into();
            }
            if self.is_odd()? {
                reference.offset = self.number(64)? as usize;
                reference.addend = self.input.arbitrary()?;
            }
            references.push(reference);
        }
        Ok(references)
    }

    fn module(&mut self) -> Result<Module> {
        use ReferenceKind::*;
        let processor = self.input.choose(Processor::all())?;
        let version = if self.is_odd()? { self.input.arbitrary()? } else { 6 - self.input.int_in_range(0..=2)? };
        let mut module = Module::new(processor.into(), version);
        let end = processor.s_endpgm().unwrap_or_default().to_le_bytes();
        let kernels = self.names('k', 1)?;
        let functions = self.names('f', 0)?;
        let variables = self.names('v', 0)?;
        self.symbols = [&kernels[..], &functions, &variables, &[format!("{}.kd", kernels[0])]].concat();

        for name in kernels {
            let mut kernel = Kernel::new(name);
            kernel.code = self.bytes(&end)?;
            kernel.references = self.references(&[Rel32Lo, Rel32Hi, Rel64])?;
            self.describe(&mut kernel, processor)?;
            module.kernels.push(kernel);
        }
        for name in functions {
            let mut function = Function::new(name, self.bytes(b"code")?);
            function.references = self.references(&[Rel32Lo, Rel32Hi, Rel64])?;
            function.vgprs = self.number(256)?;
            function.sgprs = self.number(90)?;
            function.private_segment_size = 16 * self.number(2)?.min(u32::MAX / 16);
            module.functions.push(function);
        }
        for name in variables {
            let contents = match self.input.int_in_range(0..=2)? {
                0 => Contents::Mutable(self.bytes(b"mutable")?),
                1 => Contents::Constant(self.bytes(b"constant")?),
                _ => Contents::Zeroed((u64::from(self.number(255)?) + 1).rotate_left(self.number(28)?)),
            };
            let mut variable = Variable::new(name, contents);
            variable.alignment = 1_u32.rotate_left(self.number(12)?);
            if !matches!(variable.contents, Contents::Zeroed(_)) || self.is_odd()? {
                variable.references = self.references(&[Abs64, Rel32Lo, Rel64])?;
            }
            module.variables.push(variable);
        }
        Ok(module)
    }

    fn describe(&mut self, kernel: &mut Kernel, processor: &Processor) -> Result<()> {
        kernel.arguments.push(Argument::buffer(AddressSpace::Global));
        for _ in 0..self.input.int_in_range(0..=3)? {
            kernel.arguments.push(Argument::value(self.number(40)?, 1_u32.rotate_left(self.number(4)?)));
        }
        if self.input.ratio(1, 8)? {
            kernel.hidden.push(*self.input.choose(Hidden::ALL)?);
        }
        let program = &mut kernel.program;
        program.vgprs = self.number(256)?;
        program.sgprs = self.number(90)?;
        program.group_segment_size = self.number(32 << 10)?;
        program.private_segment_size = self.number(1000)?;
        program.uses_dynamic_stack = self.input.ratio(3, 4)?;
        program.prefetch_size = self.number(1000)?;
        program.entry_values.push(EntryValue::KernargSegmentPtr);
        if !processor.has_architected_flat_scratch() {
            program.entry_values.push(EntryValue::PrivateSegmentBuffer);
        }
        if self.input.ratio(1, 8)? {
            program.entry_values.push(self.input.choose_iter(EntryValue::all().collect::<Vec<_>>())?);
        }
        if processor.has_kernarg_preload() || self.is_odd()? {
            program.kernarg_preload = self.number(1)?..self.number(2)?;
        }
        Ok(())
    }
}

fn verify(module: &Module, file: &[u8]) {
    let object = CodeObject::parse(file).unwrap();
    let findings = hsaco::check::object(&object);
    assert!(findings.iter().all(|finding| finding.severity != Severity::Error), "{findings:?}");
    assert_eq!((object.target(), object.version()), (Some(&module.target), Some(module.version)));
    assert_eq!(object.kernels().count(), module.kernels.len());

    let loaded = Loaded::new(file);
    for (read, kernel) in object.kernels().map(Result::unwrap).zip(&module.kernels) {
        assert_eq!(read.name(), kernel.name);
        assert_eq!(read.kernarg_segment_size(), Some(kernel.layout(module.version).unwrap().size.into()));
        let callees = module.functions.iter().filter(|it| kernel.references.iter().any(|to| to.symbol == it.name));
        for callee in callees {
            let stack = u64::from(kernel.program.private_segment_size) + u64::from(callee.private_segment_size);
            assert!(read.vgpr_count() >= Some(callee.vgprs.into()) && read.private_segment_fixed_size() >= Some(stack));
        }
        loaded.expect(&kernel.name, &kernel.code, &kernel.references);
    }
    for function in &module.functions {
        loaded.expect(&function.name, &function.code, &function.references);
    }
    for variable in &module.variables {
        let symbol = loaded.symbols[variable.name.as_bytes()];
        assert!(symbol.value.is_multiple_of(variable.alignment.into()));
        match &variable.contents {
            Contents::Mutable(bytes) | Contents::Constant(bytes) => {
                loaded.expect(&variable.name, bytes, &variable.references);
            }
            Contents::Zeroed(size) => {
                assert_eq!((symbol.size, loaded.elf.sections()[usize::from(symbol.section)].kind), (*size, SHT_NOBITS));
            }
            _ => unreachable!("no other contents are chosen"),
        }
    }
}

/// A file as a loader would leave it at address 0.
struct Loaded<'a> {
    elf: Elf<'a>,
    bytes: Vec<u8>,
    symbols: HashMap<&'a [u8], hsaco_elf::Symbol>,
}

impl<'a> Loaded<'a> {
    fn new(file: &'a [u8]) -> Self {
        let elf = Elf::parse(file).unwrap();
        let table = elf.symbols(elf.section_by_name(".symtab").unwrap()).unwrap();
        let symbols = table.iter().map(|symbol| (table.name(&symbol).unwrap(), symbol)).collect();
        let mut bytes = file.to_vec();
        for relocation in elf.section_by_name(".rela.dyn").into_iter().flat_map(|it| elf.relocations(it).unwrap()) {
            assert_eq!(relocation.kind, R_AMDGPU_RELATIVE64);
            let offset = elf.offset_of(relocation.offset, 8).unwrap() as usize;
            bytes[offset..][..8].copy_from_slice(&relocation.addend.unwrap().to_le_bytes());
        }
        Self { elf, bytes, symbols }
    }

    /// The symbol ends with these bytes, in which the references are filled in. A kernel may have a prologue.
    fn expect(&self, name: &str, bytes: &[u8], references: &[Reference]) {
        let symbol = self.symbols[name.as_bytes()];
        let start = symbol.value + symbol.size - bytes.len() as u64;
        let mut expected = bytes.to_vec();
        for reference in references {
            let target = i128::from(self.symbols[reference.symbol.as_bytes()].value) + i128::from(reference.addend);
            let distance = target - i128::from(start) - reference.offset as i128;
            let (value, size) = match reference.kind {
                ReferenceKind::Abs64 => (target, 8),
                ReferenceKind::Rel64 => (distance, 8),
                ReferenceKind::Rel32Lo => (distance, 4),
                ReferenceKind::Rel32Hi => (distance >> 32, 4),
                ReferenceKind::Rel16 => ((distance - 4) / 4, 2),
                _ => unreachable!("no other kind is chosen"),
            };
            expected[reference.offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        let offset = self.elf.offset_of(start, bytes.len() as u64).unwrap() as usize;
        assert_eq!(self.bytes[offset..][..bytes.len()], expected, "{name:?}");
    }
}
