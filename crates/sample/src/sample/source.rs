//! What a program's source decides: names, arguments, attributes and calls of printf.

use std::collections::HashSet;

use hsaco::emit::{Access, AddressSpace, Argument, ArgumentKind, Hidden, Kernel, KernelKind, Printf};

use crate::rng::Rng;
use crate::traits::{Trait, Traits};

const PLAIN_NAMES: [&str; 10] =
    ["add", "scale", "gemm", "count", "input", "output", "reduce_f32", "x", "vector_add", "_ZN2ns4copyIfEEvPT_PKS1_m"];
/// Text that YAML takes for a number, a truth value or nothing.
const SCALAR_NAMES: [&str; 11] = ["n", "y", "on", "null", "true", "inf", ".nan", "12", "0x1f", "1e3", "~"];
/// Text that means something to YAML, JSON, CSV, HTML, a shell, a glob or a demangler.
const ODD_NAMES: [&str; 22] = [
    "a.kd.b",
    "-",
    "---",
    "key: value",
    "#hash",
    "two words",
    "it's",
    "\"quoted\"",
    "back\\slash",
    "a,b",
    "[0]",
    "{}",
    "*",
    "&anchor",
    "<b>&amp;",
    "%s%n",
    "$HOME",
    "größe",
    "核函数",
    "_Z",
    "_Z6kernelIfLi256EEvPT_S1_i",
    "__omp_offloading_fd00_1a2b_main_l12",
];
const VALUE_TYPES: [(&str, u32, u32); 10] = [
    ("int", 4, 4),
    ("char", 1, 1),
    ("half", 2, 2),
    ("double", 8, 8),
    ("uchar3", 4, 4),
    ("float4", 16, 16),
    ("double16", 128, 128),
    ("struct rgb", 3, 1),
    ("struct shape", 44, 4),
    ("pair<int, long>", 16, 8),
];

/// One translation unit.
pub(super) struct Source {
    pub(super) kernels: Vec<Drawn>,
    pub(super) printf: Vec<Printf>,
}

pub(super) struct Drawn {
    pub(super) kernel: Kernel,
    /// What sets its choices apart from those of every other kernel in the file.
    pub(super) place: u64,
}

/// Draws the units of a file.
pub(super) struct Author<'a> {
    pub(super) version: u8,
    pub(super) traits: &'a mut Traits,
    /// No two kernels of a file have the same.
    pub(super) names: HashSet<String>,
}

impl Author<'_> {
    /// `count` kernels, and `extra` small ones. Only the positions that `keeps` go into the file.
    pub(super) fn unit(
        &mut self,
        rng: &mut Rng,
        unit: u64,
        count: u32,
        extra: u32,
        keeps: impl Fn(usize) -> bool,
    ) -> Source {
        let mut printf = Vec::new();
        if count > 0
            && let Some(mut rng) = self.traits.take_at(Trait::Printf, unit, 1)
        {
            printf = (1..=rng.within(1..=4)).map(|id| self::printf(&mut rng, id)).collect();
        }
        let mut kernels = Vec::new();
        for position in 0..count + extra {
            let place = unit << 32 | u64::from(position);
            let mut kernel = if position < count { kernel(rng, self.version) } else { small_kernel(place) };
            // A dropped kernel still claims its name, so that the others keep theirs, but adds no trait to the file.
            let mut unused = (!keeps(position as usize)).then(|| self.traits.clone());
            let traits = unused.as_mut().unwrap_or(self.traits);
            if position < count {
                vary(&mut kernel, place, self.version, traits);
            }
            if !printf.is_empty() && position % 2 == 0 && kernel.kind == KernelKind::Normal {
                let shared = Hidden::PrintfBuffer.offset(self.version);
                kernel.hidden.retain(|hidden| hidden.offset(self.version) != shared);
                kernel.hidden.push(Hidden::PrintfBuffer);
            }
            // comgr reads such a name in v2 as a number or a truth value, quoted or not, and then finds no symbol.
            while self.version == 2 && SCALAR_NAMES.contains(&kernel.name.as_str())
                || !self.names.insert(kernel.name.clone())
            {
                kernel.name += &format!("_{position}");
            }
            if unused.is_none() {
                kernels.push(Drawn { kernel, place });
            }
        }
        Source { kernels, printf }
    }
}

/// Gives the kernel the traits that concern its source.
fn vary(kernel: &mut Kernel, place: u64, version: u8, traits: &mut Traits) {
    if version >= 3
        && let Some(mut rng) = traits.take_at(Trait::InitKernels, place, 4)
    {
        // The runtime launches these with one work-item and no arguments.
        *kernel = Kernel::new(kernel.name.clone());
        kernel.kind = rng.pick([KernelKind::Init, KernelKind::Fini]);
        kernel.max_flat_workgroup_size = Some(1);
        return;
    }
    if let Some(mut rng) = traits.take_at(Trait::OddNames, place, 2) {
        rename(kernel, &mut rng, |rng| if rng.one_in(3) { rng.pick(SCALAR_NAMES) } else { rng.pick(ODD_NAMES) }.into());
    }
    if let Some(mut rng) = traits.take_at(Trait::LongNames, place, 3) {
        // At the lengths where MessagePack takes a wider header, and past the buffers that parsers like.
        let long = |length| "long_".chars().cycle().take(length).collect::<String>();
        rename(kernel, &mut rng, |rng| long(rng.pick([31, 32, 64, 128, 255, 256, 300, 1024, 1100, 4200])));
        if rng.one_in(10) {
            kernel.name = long(70_000);
        }
    }
    if let Some(mut rng) = traits.take_at(Trait::ManyArguments, place, 3) {
        let count = rng.pick([64, 130, 260, 400]);
        kernel.arguments.extend((0..count).map(|_| argument(&mut rng, false)));
    }
    if let Some(mut rng) = traits.take_at(Trait::LargeSizes, place, 3) {
        let position = rng.up_to(kernel.arguments.len() as u64) as usize;
        kernel.arguments.insert(position, Argument::value(rng.pick([65_536, 70_000]), 8));
    }
}

/// Renames the kernel, and some of its arguments.
fn rename(kernel: &mut Kernel, rng: &mut Rng, name: impl Fn(&mut Rng) -> String) {
    kernel.name = name(rng);
    for argument in &mut kernel.arguments {
        if argument.name.is_some() && rng.one_in(3) {
            argument.name = Some(name(rng));
        }
    }
}

fn small_kernel(place: u64) -> Kernel {
    let mut kernel = Kernel::new(format!("tile{place:x}"));
    kernel.arguments = vec![Argument::buffer(AddressSpace::Global); place as usize % 3];
    kernel
}

fn printf(rng: &mut Rng, id: u32) -> Printf {
    let operands = [("%d", 4), ("%c", 4), ("%lu", 8), ("%f", 4), ("%v4hlf", 16), ("%p", 8)];
    let (mut format, mut sizes) = (String::from(rng.pick(["at", "a:b", "100%%", "tab\t", "'q'", "é"])), Vec::new());
    for _ in 0..rng.within(0..=4) {
        let (conversion, size) = rng.pick(operands);
        format += &format!(" {conversion}");
        sizes.push(size);
    }
    Printf::new(id, sizes, format + rng.pick(["\n", "", "\r\n"]))
}

fn kernel(rng: &mut Rng, version: u8) -> Kernel {
    let mut kernel = Kernel::new(rng.pick(PLAIN_NAMES));
    let is_described = rng.flag();
    kernel.arguments = (0..rng.skewed(0..=20)).map(|_| argument(rng, is_described)).collect();
    if rng.flag() {
        kernel.hidden = hidden(rng, version);
    }
    if let Some((language, language_version)) =
        rng.pick([None, Some(("OpenCL C", [1, 2])), Some(("OpenCL C", [2, 0])), Some(("HIP", [6, 3]))])
    {
        (kernel.language, kernel.language_version) = (Some(language.into()), Some(language_version));
    }
    let shape = |rng: &mut Rng| rng.pick([[64, 1, 1], [1, 1, 1], [16, 16, 1], [8, 4, 2], [3, 5, 7], [1, 1, 1024]]);
    kernel.reqd_workgroup_size = rng.maybe(4, shape);
    kernel.max_flat_workgroup_size = Some(match kernel.reqd_workgroup_size {
        Some(size) => size.iter().product(),
        None => rng.pick([256, 1024, 64, 128, 512, 768, 100]),
    });
    kernel.workgroup_size_hint = rng.maybe(8, shape);
    kernel.vec_type_hint = rng.maybe(8, |rng| rng.pick(["int", "float4", "uchar16"]).into());
    kernel.max_num_workgroups = [(); 3].map(|()| rng.maybe(16, |rng| rng.skewed(1..=u32::MAX - 1)));
    kernel.uniform_work_group_size = rng.flag();
    kernel.cluster_dims = rng.maybe(2, |rng| rng.pick([[2, 1, 1], [2, 2, 2]])).filter(|_| version >= 6);
    kernel
}

fn hidden(rng: &mut Rng, version: u8) -> Vec<Hidden> {
    let mut wanted = vec![Hidden::GlobalOffsetX];
    for &hidden in Hidden::ALL {
        let is_free = |offset| wanted.iter().all(|other| other.offset(version) != Some(offset));
        if hidden != Hidden::PrintfBuffer && hidden.offset(version).is_some_and(is_free) && rng.one_in(4) {
            wanted.push(hidden);
        }
    }
    wanted
}

fn argument(rng: &mut Rng, is_described: bool) -> Argument {
    let access = |rng: &mut Rng| rng.pick([Access::ReadOnly, Access::WriteOnly, Access::ReadWrite]);
    let (kind, type_name) = match rng.within(0..=15) {
        0..5 => {
            let (name, size, alignment) = rng.pick(VALUE_TYPES);
            (ArgumentKind::Value { size, alignment }, name)
        }
        5..9 => (ArgumentKind::Buffer(AddressSpace::Global), "float*"),
        9 => (ArgumentKind::Buffer(AddressSpace::Constant), "int*"),
        10 => (ArgumentKind::Buffer(AddressSpace::Generic), "void*"),
        11 => (ArgumentKind::DynamicShared { pointee_alignment: 1 << rng.within(0..=7) }, "char*"),
        12 => (ArgumentKind::Image, rng.pick(["image2d_t", "image3d_t", "image1d_buffer_t"])),
        13 => (ArgumentKind::Sampler, "sampler_t"),
        14 => (ArgumentKind::Pipe, "int"),
        _ => (ArgumentKind::Queue, "queue_t"),
    };
    let mut argument = Argument::new(kind);
    match kind {
        ArgumentKind::Image => argument.access = Some(access(rng)),
        ArgumentKind::Pipe => argument.access = Some(rng.pick([Access::ReadOnly, Access::WriteOnly])),
        ArgumentKind::Buffer(_) => {
            argument.actual_access = rng.maybe(3, access);
            argument.is_const = argument.actual_access == Some(Access::ReadOnly);
            (argument.is_restrict, argument.is_volatile) = (rng.one_in(4), rng.one_in(8));
        }
        _ => {}
    }
    if is_described { argument.named(rng.pick(PLAIN_NAMES)).typed(type_name) } else { argument }
}
