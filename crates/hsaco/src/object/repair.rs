//! The repairs that a finding can carry. `ops/patch/fix.rs` makes them.

use foldhash::HashSet;
use hsaco_note::Value;

use crate::object::findings::Finding;
use crate::object::rules::{self, Severity};

/// The one right way to make a finding go away. The rule that reports it has seen that it applies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Repair {
    /// These keys of the finding's kernel get these values, in every copy.
    Set(Vec<(&'static str, Value)>),
    Structure(Structure),
    /// The entry gets the standard id of its object's target.
    BundleId,
    /// The bundle is written anew. If it is compressed, then at most in this format, where 0 stands for a plain one.
    Bundle {
        newest_format: u16,
    },
}

/// A repair of an HSA object's ELF file or its notes. They are made in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Structure {
    NoteRecords,
    NoteAlignment,
    MergedNotes,
    SymbolTable,
    /// The object gets this code object version.
    Version(u8),
    TargetKey,
}

impl Repair {
    /// For a bundle that may keep its form.
    pub(crate) const BUNDLE: Self = Self::Bundle { newest_format: u16::MAX };

    pub(crate) fn set(key: &'static str, value: impl Into<Value>) -> Self {
        Self::Set(vec![(key, value.into())])
    }

    /// Whether the object is sure to keep its size.
    pub(crate) fn keeps_size(&self) -> bool {
        matches!(self, Self::Structure(Structure::NoteAlignment | Structure::Version(5)))
    }
}

impl From<Structure> for Repair {
    fn from(structure: Structure) -> Self {
        Self::Structure(structure)
    }
}

/// The parts of an object that no repair can make sound. What a rule has read there may be nonsense, so it is no ground
/// for a change.
pub(crate) struct BeyondRepair {
    is_whole_object: bool,
    kernels: HashSet<String>,
}

impl BeyondRepair {
    /// `findings` are those about the object itself, whatever the GPU and the release.
    pub(crate) fn of(findings: &[Finding]) -> Self {
        let is_lasting = |finding: &&Finding| {
            finding.severity == Severity::Error && !finding.is_fixable()
                || finding.rule == rules::UNKNOWN_VERSION.name()
        };
        let lasting = findings.iter().filter(is_lasting);
        Self {
            is_whole_object: lasting.clone().any(|finding| finding.kernel.is_none()),
            kernels: lasting.filter_map(|finding| finding.kernel.clone()).collect(),
        }
    }

    /// Takes back the repairs that concern those parts.
    pub(crate) fn withdraw(&self, findings: &mut [Finding]) {
        for finding in findings {
            if self.is_whole_object || finding.kernel.as_ref().is_some_and(|name| self.kernels.contains(name)) {
                finding.repair = None;
            }
        }
    }
}
