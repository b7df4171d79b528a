//! Comparisons with LLVM's compiler and assembler.

mod assembly;
mod entry;
mod program_info;

use std::collections::BTreeMap;

use goblin::elf::Elf;
use hsaco_descriptor::{Descriptor, Layout};
use hsaco_target::{Feature, Generation, Processor, TargetId};
use hsaco_test_support::{NOT_IN_CLANG_23, Scratch, read};

/// A processor, a wavefront size and a code object version, with the LLVM that writes them.
#[derive(Clone, Debug)]
struct Setup {
    target: TargetId,
    lanes: u32,
    version: u8,
}

impl Setup {
    /// Every processor of clang 23 at v6, and every one that v2 can name at v2, in each wavefront size.
    fn all() -> impl Iterator<Item = Self> {
        let processors = Processor::all().iter().filter(|processor| {
            processor.generation() != Generation::R600 && !NOT_IN_CLANG_23.contains(&processor.name())
        });
        processors.flat_map(|processor| {
            let v2 = processor.min_code_object_version() == 2 && processor.name() != "gfx90c";
            let wanted = [(64, 6, processor.supports_wave64()), (32, 6, processor.supports_wave32()), (64, 2, v2)];
            let wanted = wanted.into_iter().filter(|it| it.2);
            wanted.map(move |(lanes, version, _)| Self { target: processor.into(), lanes, version })
        })
    }

    fn processor(&self) -> &'static Processor {
        self.target.processor().unwrap()
    }

    fn llvm(&self) -> u32 {
        if self.version < 4 { 14 } else { 23 }
    }

    fn xnack(&self) -> Option<&'static str> {
        match self.target.xnack() {
            Feature::On => Some("+xnack"),
            Feature::Off => Some("-xnack"),
            Feature::Any | Feature::Unsupported => None,
        }
    }

    /// One of clang's inner tools, which unlike its driver take any feature of the back end.
    fn clang(&self, tool: &str) -> String {
        let Self { target, lanes, version } = self;
        let xnack = self.xnack().map_or(String::new(), |feature| format!("-target-feature {feature}"));
        // For code from IR it is each function that says so, since clang 23 refuses the option on gfx13.
        let lanes = if tool == "-cc1as" { format!("-target-feature +wavefrontsize{lanes}") } else { String::new() };
        let target = format!("-triple amdgcn-amd-amdhsa -target-cpu {} {xnack} {lanes}", target.name());
        format!("clang-{} {tool} {target} -mllvm --amdhsa-code-object-version={version}", self.llvm())
    }

    /// Compiles IR whose kernels have the attributes `#0`.
    fn compile(&self, scratch: &Scratch, ir: &str, arguments: &str) -> String {
        let features = format!("-wavefrontsize{},+wavefrontsize{}", 32 + 64 - self.lanes, self.lanes);
        let xnack = self.xnack().map_or(String::new(), |feature| format!(",{feature}"));
        scratch.write("in.ll", format!("{ir}\nattributes #0 = {{ \"target-features\"=\"{features}{xnack}\" }}"));
        scratch.run(&format!("{} -O2 -disable-llvm-passes {arguments} in.ll", self.clang("-cc1")))
    }

    fn assemble(&self, scratch: &Scratch, source: &str) -> BTreeMap<String, Descriptor> {
        scratch.write("in.s", source);
        scratch.run(&format!("{} -filetype obj in.s -o out.o", self.clang("-cc1as")));
        self.descriptors(&read(scratch.path("out.o")))
    }

    /// The descriptors in an object, by kernel name.
    fn descriptors(&self, object: &[u8]) -> BTreeMap<String, Descriptor> {
        const STT_AMDGPU_HSA_KERNEL: u8 = 10;
        let elf = Elf::parse(object).unwrap();
        let found = elf.syms.iter().filter_map(|symbol| {
            let name = &elf.strtab[symbol.st_name];
            let name = if symbol.st_type() == STT_AMDGPU_HSA_KERNEL { name } else { name.strip_suffix(".kd")? };
            let section = &elf.section_headers[symbol.st_shndx];
            let bytes = &object[(section.sh_offset + symbol.st_value - section.sh_addr) as usize..];
            let descriptor = Descriptor::unpack(bytes, Layout::of_version(self.version), self.target.processor());
            Some((name.into(), descriptor.unwrap()))
        });
        found.collect()
    }
}

/// The same numbers on every run.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 32) as u32 % limit
    }

    fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    /// Up to `most`, and often at either end.
    fn up_to(&mut self, most: u32) -> u32 {
        [0, most, self.below(most + 1), self.below(most + 1)][self.below(4) as usize]
    }
}
