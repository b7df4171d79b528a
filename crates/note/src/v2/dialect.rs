//! The two spellings of a v2 kernel's `CodeProps`.

use crate::{Key, Value};

const GROUP: &str = "CodeProps";

/// The early paths of the keys that were renamed.
const EARLY_PATHS: [(&str, &[&str]); 4] = [
    (".group_segment_fixed_size", &[GROUP, "WorkgroupGroupSegmentSize"]),
    (".private_segment_fixed_size", &[GROUP, "WorkitemPrivateSegmentSize"]),
    (".sgpr_count", &[GROUP, "WavefrontNumSGPRs"]),
    (".vgpr_count", &[GROUP, "WorkitemNumVGPRs"]),
];
/// Early keys without a successor. They repeat fields of the descriptor.
const RETIRED: [&str; 2] = ["GroupSegmentAlign", "PrivateSegmentAlign"];
/// The keys that at first held an exponent of 2.
const EXPONENTS: [&str; 2] = [".kernarg_segment_align", ".wavefront_size"];

/// Both call themselves version 1.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Up to LLVM 5, `CodeProps` had the names and the units of `amd_kernel_code_t`, and left out what is 0.
    Early,
    /// That of the specification.
    Final,
}

impl Dialect {
    pub(crate) fn of(document: &Value) -> Self {
        let is_early = |(name, value): &(Value, Value)| match name.as_str().unwrap_or_default() {
            "WavefrontSize" => value.as_u64() == Some(6),
            name => RETIRED.contains(&name) || EARLY_PATHS.iter().any(|(_, path)| path[1] == name),
        };
        let kernels = document.get("Kernels").map_or(&[][..], Value::items);
        let mut properties = kernels.iter().filter_map(|kernel| kernel.get(GROUP)).flat_map(Value::entries);
        if properties.any(is_early) { Self::Early } else { Self::Final }
    }

    /// The keys that lead to a key's value. Empty if v2 lacks it.
    pub fn path(self, key: &Key) -> &'static [&'static str] {
        let early = EARLY_PATHS.iter().find(|(name, _)| self == Self::Early && *name == key.name());
        early.map_or(key.v2_path(), |(_, path)| path)
    }

    pub(super) fn is_retired(self, path: &[&str]) -> bool {
        self == Self::Early && matches!(path, [GROUP, name] if RETIRED.contains(name))
    }

    fn holds_exponent(self, key: &Key) -> bool {
        self == Self::Early && EXPONENTS.contains(&key.name())
    }

    /// What a number that is stored under a key stands for.
    pub fn decode(self, key: &Key, stored: u64) -> u64 {
        if self.holds_exponent(key) && stored < u64::BITS.into() { 1 << stored } else { stored }
    }

    /// How a number is stored under a key. `None` if that takes a power of two, and the number is none.
    pub fn encode(self, key: &Key, number: u64) -> Option<u64> {
        if self.holds_exponent(key) { number.is_power_of_two().then(|| number.ilog2().into()) } else { Some(number) }
    }
}
