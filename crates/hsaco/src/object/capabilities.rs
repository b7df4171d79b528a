//! What each release of ROCm takes. `docs/releases.md` is generated from this table.
//!
//! Where the evidence leaves a range of releases open, they count as taking it, since an error must be a fact.

use std::fmt;
use std::ops::{RangeFrom, RangeTo};

use crate::object::release::Release;

/// The newest release of which the table knows anything.
pub const NEWEST_RELEASE: Release = Release(7, 14);
/// Stands for whichever release has the changes that were made after the newest.
const AFTER_NEWEST: Release = Release(7, 15);

/// How a row is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// A runtime that refuses it was run.
    Run,
    /// It was read in sources or documents.
    Read,
}

/// Something that only some releases of ROCm take.
#[derive(Debug, PartialEq, Eq)]
pub struct Capability {
    /// What it is, in Markdown.
    pub name: &'static str,
    /// The first release that may take it.
    pub first: Option<Release>,
    /// The first release that is known to take it no longer.
    pub end: Option<Release>,
    /// How the limits are known.
    pub basis: Basis,
    /// What they rest on, in Markdown.
    pub evidence: &'static str,
    /// The processors that it is about, if it is that a release knows them.
    pub processors: &'static [&'static str],
}

impl Capability {
    /// Whether a release takes it.
    pub fn is_in(&self, rocm: Release) -> bool {
        self.first.is_none_or(|first| first <= rocm) && self.end.is_none_or(|end| rocm < end)
    }

    pub(crate) const fn first(&self) -> Release {
        self.first.expect("the row has a first release")
    }

    pub(crate) const fn end(&self) -> Release {
        self.end.expect("the row has an end")
    }

    /// The releases that do not take it yet.
    pub(crate) const fn too_early(&self) -> RangeTo<Release> {
        ..self.first()
    }

    /// The releases that take it no longer.
    pub(crate) const fn too_late(&self) -> RangeFrom<Release> {
        self.end()..
    }

    /// If a release lacks it, what to say: `needs ROCm 6.2, not 6.1`.
    pub(crate) fn lack(&self, rocm: Release) -> Option<impl fmt::Display> {
        match (self.first, self.end) {
            (Some(AFTER_NEWEST), _) if rocm < AFTER_NEWEST => {
                Some(format!("needs a ROCm after {NEWEST_RELEASE}, not {rocm}"))
            }
            (Some(first), _) if rocm < first => Some(format!("needs ROCm {first}, not {rocm}")),
            (_, Some(AFTER_NEWEST)) if rocm >= AFTER_NEWEST => Some(format!("is refused after ROCm {NEWEST_RELEASE}")),
            (_, Some(end)) if rocm >= end => Some(format!("is refused from ROCm {end} on")),
            _ => None,
        }
    }

    /// The row of a processor or a generic target. Those that every release since 5.6 knows have none.
    pub(crate) fn of_processor(name: &str) -> Option<&'static Self> {
        CAPABILITIES.iter().flat_map(|(_, rows)| *rows).copied().find(|row| row.processors.contains(&name))
    }

    /// The row of a code object version, from v2 to the latest that the table knows.
    pub(crate) fn of_version(version: u8) -> Option<&'static Self> {
        [&V2, &V3, &V4, &V5, &V6].get(usize::from(version).checked_sub(2)?).copied()
    }
}

/// Headings, each with its rows: constant, name, any processors, first release, end, basis and evidence.
macro_rules! capabilities {
    (@release _) => { None };
    (@release next) => { Some(AFTER_NEWEST) };
    (@release ($major:literal, $minor:literal)) => { Some(Release($major, $minor)) };
    ($($heading:literal {$(
        $constant:ident $name:literal $([$($processor:literal),*])? from $first:tt until $end:tt
        $basis:ident $evidence:literal;
    )*})*) => {
        $($(pub(crate) const $constant: Capability = Capability {
            name: $name,
            first: capabilities!(@release $first),
            end: capabilities!(@release $end),
            basis: Basis::$basis,
            evidence: $evidence,
            processors: &[$($($processor),*)?],
        };)*)*

        /// Every row, under its heading.
        pub const CAPABILITIES: &[(&str, &[&Capability])] = &[$(($heading, &[$(&$constant),*])),*];
    };
}

capabilities! {
    "Code object versions" {
        V2 "v2, in a host binary" from _ until (7, 2)
            Run "HIP 6.3.3 launches it, and 7.2.4 refuses it.";
        V2_MODULE "v2, as a module" from _ until (6, 3)
            Run "`hipModuleGetFunction` of HIP 6.3.3 finds none of its kernels.";
        V3 "v3" from _ until (7, 2)
            Run "HIP 6.3.3 runs it, and 7.2.4 refuses it.";
        V4 "v4" from (4, 1) until _
            Read "LLVM [made it the default](https://reviews.llvm.org/D99235) \"to match ROCm 4.1\".";
        V5 "v5" from (5, 3) until _
            Run "`amd_comgr_get_data_isa_name` refuses it in comgr 5.2.3, and takes it in 6.1.0.";
        V6 "v6" from (6, 3) until _
            Run "comgr 6.1.0 refuses it, and HIP 6.3.3 runs it, as \
                 [LLVM says](https://github.com/llvm/llvm-project/pull/130963).";
        LATER_VERSIONS "Any later version" from next until _
            Run "HIP 6.3.3 and 7.2.4 refuse it. ROCr's `amd_hsa_code.cpp` knows none.";
    }
    "Processors" {
        EARLY_MI300 "Early MI300" ["gfx940", "gfx941"] from (5, 7) until (7, 2)
            Run "CLR's `device.cpp` has them from 5.7 on. HIP 6.3.3 finds such a device, and 7.2.4 does not.";
        MI300 "MI300" ["gfx942"] from (5, 7) until _
            Read "CLR's `device.cpp` has it in 5.7, and not in 5.6.";
        STRIX "RDNA 3.5" ["gfx1150", "gfx1151"] from (6, 0) until _
            Read "CLR's `device.cpp` has them in 6.0, and not in 5.7.";
        RDNA_4 "RDNA 4" ["gfx1200", "gfx1201"] from (6, 2) until _
            Read "CLR's `device.cpp` has them in 6.2, and not in 6.1.";
        LATE_GFX11 "Later RDNA 3.5" ["gfx1152", "gfx1153"] from (6, 4) until _
            Run "HIP 6.3.3 finds no such device, and 6.4.3 does.";
        MI350 "MI350" ["gfx950"] from (7, 0) until _
            Run "HIP 6.3.3 and 6.4.3 find no such device, and 7.2.4 does.";
        AFTER_7_2 "Later processors"
            ["gfx1154", "gfx1170", "gfx1171", "gfx1172", "gfx1250", "gfx1251", "gfx1310"] from (7, 3) until _
            Run "Neither HIP 6.3.3 nor 7.2.4 finds such a device.";
        XNACK_ON_GFX9_APUS "Code that states `xnack`, on gfx902, gfx909 or gfx90c" from _ until next
            Read "[Since July 2026](https://github.com/ROCm/rocm-systems/pull/8237) ROCr gives them no `xnack`, and \
                  [MIOpen found](https://github.com/ROCm/rocm-libraries/pull/11211) that only code which leaves it \
                  open then loads.";
    }
    "Generic targets" {
        GENERIC "Any generic target" from (6, 4) until _
            Run "HIP 6.3.3 refuses them, and 6.4.3 loads them.";
        LATER_GENERIC "Later families" ["gfx11-7-generic", "gfx12-5-generic", "gfx13-generic"] from (7, 3) until _
            Read "The libraries of HIP 7.2.4 have none of these names.";
        GENERIC_WITHOUT_SRAMECC "A bundle's `gfx9-generic`, on gfx906" from _ until (7, 2)
            Run "HIP 6.4.3 loads it. 7.2.4 does not: it asks for `gfx9-generic:sramecc+`, which is no valid id.";
        GENERIC_FOR_LATE_GFX11 "A bundle's `gfx11-generic`, on gfx1152 or gfx1153" from (7, 0) until _
            Run "HIP 6.4.3 does not find it, and 7.2.4 does.";
    }
    "Kernels" {
        DYNAMIC_LDS_SIZE "The argument `hidden_dynamic_lds_size`" from (6, 1) until _
            Read "CLR's `devkernel.hpp` has it in 6.1, and not in 6.0. It has all other hidden arguments in 5.6.";
        LATER_HIDDEN_ARGUMENTS "A hidden argument that hsaco does not know" from next until _
            Run "HIP 6.3.3 and 7.2.4 take it from the caller, and crash.";
        LARGE_STACK "A dynamic stack, in a kernel with more than 16 KiB of fixed scratch" from (6, 4) until _
            Run "HIP 6.3.3 dispatches it with 16 KiB, as CLR's `rocvirtual.cpp` does in 5.6. 6.4.3 gives it all.";
    }
    "Layout" {
        IMAGE_BASE "A first segment at another address than 0" from _ until (7, 2)
            Run "HIP 6.3.3 loads it. Debian's 7.2.4 stops at an assertion in the loader.";
        OVERALIGNED_VARIABLES "Zeroed variables in a section that is aligned to 4 GiB" from _ until (7, 2)
            Run "HIP 6.3.3 loads them, and 7.2.4 crashes.";
    }
    "Metadata" {
        V2_SIZES_FROM_DESCRIPTOR "v2 with absent or incomplete metadata" from _ until (3, 1)
            Read "CLR's history: at first it asked the loader, which reads the descriptor.";
        OVERALIGNED_NOTES "Notes that are aligned to more than 4 bytes" from _ until (6, 3)
            Run "comgr 5.2.3 takes them, and HIP 6.3.3 refuses them.";
        REPEATED_PRINTF "Two notes with the same `amdhsa.printf`" from (7, 3) until _
            Run "HIP 6.3.3 and 7.2.4 drop the second. A later `comgr-metadata.cpp` merges it.";
    }
    "Bundles" {
        COMPRESSION "Compression" from (6, 2) until _
            Read "CLR's `hip_code_object.cpp` knows it in 6.2, and not in 6.1.";
        COMPRESSION_V3 "Compression in format 3" from (7, 0) until _
            Run "HIP 6.3.3 refuses it, and 7.2.4 runs it. ROCm 6.4 is built on LLVM 19, and the format \
                 [is later](https://github.com/llvm/llvm-project/pull/122307).";
        SPIRV "SPIR-V" from (6, 4) until _
            Read "[AMD says so](https://rocm.docs.amd.com/projects/llvm-project/en/docs-6.4.0/conceptual/spirv.html), \
                  and CLR's `hipamd/src` has no word of it in 6.3.";
        LONG_TABLE "A table of more than 4,096 bytes" from _ until (6, 0)
            Run "HIP 6.3.3 finds no entry past that size. Up to 5.7, CLR's `hip_fatbin.cpp` read the table itself.";
    }
    "Bundle ids" {
        LOOSE_IDS "Any spelling after `hip-` or `hcc-`, in a plain bundle" from _ until (6, 0)
            Run "HIP 6.3.3 and 7.2.4 refuse it. Up to 5.7, CLR's `hip_code_object.cpp` took the target from the object.";
        SHORT_IDS "Fewer than five parts, in a compressed bundle" from _ until (7, 2)
            Run "HIP 6.3.3 takes it. 7.2.4 is built on LLVM 22, whose bundler does not.";
        UNKNOWN_ENVIRONMENT "`amdhsa-unknown-`, in a plain bundle" from (7, 3) until _
            Run "HIP 6.3.3 and 7.2.4 refuse it. A later `comgr-metadata.cpp` takes it.";
        AMDGPU_TRIPLE "The `amdgpu` triple" from (7, 3) until _
            Run "HIP 6.3.3 and 7.2.4 refuse it. It came with LLVM 23.";
    }
    "kpack" {
        KPACK "Archives" from (7, 2) until _
            Read "HIP's support [was proposed in January 2026](https://github.com/ROCm/rocm-systems/pull/2622), \
                  after 7.1, and is an option of its build.";
        KPACK_SEARCH "Code that the most specific archive for the GPU lacks, and another has" from next until _
            Read "The loader of 7.14 stops at that archive. \
                  [Since August 2026](https://github.com/ROCm/rocm-systems/pull/9953), `loader.cpp` goes on to the \
                  others, and then to generic code.";
    }
}
