//! What depends on the age of the compiler and the linker.

use hsaco::note::Value;
use hsaco::target::TargetId;
use hsaco::target::triple::retarget_triple;
use hsaco_elf::link::Form;

use crate::link::Habits;
use crate::traits::{Trait, Traits};

/// The keys of v2's `CodeProps`, and their names up to LLVM 5.
const EARLY_KEYS: [(&str, &str); 4] = [
    ("GroupSegmentFixedSize", "WorkgroupGroupSegmentSize"),
    ("PrivateSegmentFixedSize", "WorkitemPrivateSegmentSize"),
    ("NumSGPRs", "WavefrontNumSGPRs"),
    ("NumVGPRs", "WorkitemNumVGPRs"),
];

pub(super) struct Producer {
    pub(super) habits: Habits,
    pub(super) spelling: Spelling,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    Usual,
    /// The metadata of v2 up to LLVM 5.
    Early,
    /// The triple from LLVM 23 on, with this environment.
    Subarchitecture(&'static str),
}

impl Producer {
    pub(super) fn draw(traits: &mut Traits, version: u8, form: Form) -> Self {
        let mut producer = Self { habits: Habits::default(), spelling: Spelling::Usual };
        if version >= 5 {
            if let Some(mut rng) = traits.take(Trait::NewTriple) {
                producer.spelling = Spelling::Subarchitecture(rng.pick(["unknown", ""]));
            }
        } else if (version == 2 || form == Form::Linked)
            && let Some(mut rng) = traits.take(Trait::OldProducer)
        {
            let habits = &mut producer.habits;
            habits.late_notes = rng.flag();
            habits.long_relro = rng.flag();
            habits.no_gnu_hash = rng.flag() || !habits.long_relro;
            // The other habits are those of a linker.
            if version == 2 && (rng.flag() || form == Form::Relocatable) {
                producer.spelling = Spelling::Early;
                habits.local_symbols = rng.flag();
            }
        }
        producer
    }

    /// Makes the document what it would have written.
    pub(super) fn respell(&self, root: &mut Value, target: &TargetId) {
        match self.spelling {
            Spelling::Usual => {}
            Spelling::Early => {
                root.get_mut("Kernels").and_then(Value::as_array_mut).into_iter().flatten().for_each(make_early);
            }
            Spelling::Subarchitecture(environment) => {
                let triple = retarget_triple(&format!("amdgpu9-amd-amdhsa-{environment}-"), target.name());
                root.insert("amdhsa.target", format!("{triple}{target}"));
            }
        }
    }
}

fn make_early(kernel: &mut Value) {
    kernel.remove("SymbolName");
    let Some(properties) = kernel.get_mut("CodeProps") else { return };
    for (later, early) in EARLY_KEYS {
        properties.remove(later).into_iter().for_each(|value| properties.insert(early, value));
    }
    for key in ["KernargSegmentAlign", "WavefrontSize"] {
        let exponent = properties.get(key).and_then(Value::as_u64).and_then(u64::checked_ilog2);
        exponent.into_iter().for_each(|exponent| properties.insert(key, exponent));
    }
}
