//! What a program's source decides: names, arguments, attributes and calls of printf.

use std::collections::HashSet;

use hsaco::emit::{Access, AddressSpace, Argument, ArgumentKind, Hidden, Kernel, KernelKind, Printf};

use crate::rng::Rng;

const PLAIN_NAMES: [&str; 8] = ["add", "scale", "gemm", "count", "input", "output", "reduce_f32", "x"];
/// Text that YAML takes for a number, a truth value or nothing.
const SCALAR_NAMES: [&str; 11] = ["n", "y", "on", "null", "true", "inf", ".nan", "12", "0x1f", "1e3", "~"];
/// Text that means something to YAML, JSON, CSV, HTML, a shell, a glob or a demangler.
const ODD_NAMES: [&str; 21] = [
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

pub(super) fn draw(rng: &mut Rng, version: u8, count: u32) -> (Vec<Kernel>, Vec<Printf>) {
    let calls = rng.maybe(4, |rng| rng.within(1..=4)).filter(|_| count > 0).unwrap_or(0);
    let printf: Vec<_> = (1..=calls).map(|id| printf(rng, id)).collect();
    let mut names = HashSet::new();
    let kernels = (0..count).map(|number| {
        let mut name = name(rng);
        // comgr reads such a name in v2 as a number or a truth value, quoted or not, and then finds no symbol.
        while version == 2 && SCALAR_NAMES.contains(&name.as_str()) || !names.insert(name.clone()) {
            name += &format!("_{number}");
        }
        let prints = calls > 0 && (number == 0 || rng.flag());
        kernel(rng, name, version, prints)
    });
    (kernels.collect(), printf)
}

fn name(rng: &mut Rng) -> String {
    match rng.within(0..=39) {
        0..30 => rng.pick(PLAIN_NAMES).into(),
        30..33 => rng.pick(SCALAR_NAMES).into(),
        33..39 => rng.pick(ODD_NAMES).into(),
        // At the lengths where MessagePack takes a wider header.
        _ => "long_".chars().cycle().take(rng.pick([31, 32, 255, 256, 1000])).collect(),
    }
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

fn kernel(rng: &mut Rng, name: String, version: u8, prints: bool) -> Kernel {
    let mut kernel = Kernel::new(name);
    if version >= 3 && !prints && rng.one_in(24) {
        // The runtime launches these with one work-item and no arguments.
        kernel.kind = rng.pick([KernelKind::Init, KernelKind::Fini]);
        kernel.max_flat_workgroup_size = Some(1);
        return kernel;
    }
    let is_described = rng.flag();
    kernel.arguments = (0..rng.skewed(0..=20)).map(|_| argument(rng, is_described)).collect();
    if prints || rng.flag() {
        kernel.hidden = hidden(rng, version, prints);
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

fn hidden(rng: &mut Rng, version: u8, prints: bool) -> Vec<Hidden> {
    let mut wanted = vec![if prints { Hidden::PrintfBuffer } else { Hidden::GlobalOffsetX }];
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
    if is_described { argument.named(name(rng)).typed(type_name) } else { argument }
}
