//! What depends on the age of the compiler and the linker.

use hsaco::emit::Output;
use hsaco::note::{Note, NoteKind, Value, v2};
use hsaco::target::TargetId;
use hsaco::target::triple::retarget_triple;

use super::Error;
use crate::link::Habits;
use crate::rng::Rng;

/// The keys of v2's `CodeProps`, and their names up to LLVM 5.
const EARLY_KEYS: [(&str, &str); 4] = [
    ("GroupSegmentFixedSize", "WorkgroupGroupSegmentSize"),
    ("PrivateSegmentFixedSize", "WorkitemPrivateSegmentSize"),
    ("NumSGPRs", "WavefrontNumSGPRs"),
    ("NumVGPRs", "WorkitemNumVGPRs"),
];

pub(super) struct Producer {
    pub(super) habits: Habits,
    spelling: Spelling,
}

enum Spelling {
    Usual,
    /// The metadata of v2 up to LLVM 5.
    Early,
    /// The triple from LLVM 23 on, with this environment.
    Subarchitecture(&'static str),
}

impl Producer {
    pub(super) fn draw(rng: &mut Rng, version: u8) -> Self {
        let spelling = match version {
            2 if rng.one_in(4) => Spelling::Early,
            5.. if rng.one_in(4) => Spelling::Subarchitecture(rng.pick(["unknown", ""])),
            _ => Spelling::Usual,
        };
        let is_old = version <= 4 && rng.flag();
        let [late_notes, no_gnu_hash, long_relro] = [(); 3].map(|()| is_old && rng.flag());
        let local_symbols = matches!(spelling, Spelling::Early) && rng.flag();
        Self { habits: Habits { late_notes, no_gnu_hash, long_relro, local_symbols }, spelling }
    }

    /// The note records, as it would have written them.
    pub(super) fn notes(&self, output: &Output, target: &TargetId) -> Result<Vec<u8>, Error> {
        let mut root = output.metadata.clone();
        let (kind, data) = match self.spelling {
            Spelling::Usual => return Ok(output.notes.clone()),
            Spelling::Early => {
                root.get_mut("Kernels").and_then(Value::as_array_mut).into_iter().flatten().for_each(make_early);
                (NoteKind::MetadataV2, v2::to_yaml(&root).map_err(Error::of)?)
            }
            Spelling::Subarchitecture(environment) => {
                let triple = retarget_triple(&format!("amdgpu9-amd-amdhsa-{environment}-"), target.name());
                root.insert("amdhsa.target", format!("{triple}{target}"));
                (NoteKind::Metadata, root.to_msgpack())
            }
        };
        let others = Note::all(&output.notes, 0).flatten().filter(|note| note.kind() != Some(kind));
        Ok(others.flat_map(|note| note.bytes().to_vec()).chain(kind.record(&data)).collect())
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
