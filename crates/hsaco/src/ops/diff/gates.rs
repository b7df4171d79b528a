//! Which changes make a comparison fail.

use super::Snapshot;
use crate::rows::{Field, Kind};
use crate::support::error::{Result, ensure};

/// The changes that fail. Without any, every difference does.
///
/// A kernel whose figure has gone missing fails the gates on that figure.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Gates {
    pub(super) on_figures: Vec<Gate>,
    pub(super) on_added: bool,
    pub(super) on_removed: bool,
    pub(super) compares_code: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Gate {
    pub(super) field: Field,
    /// The field's position among the figures.
    figure: Option<usize>,
    fails_on_rise: bool,
}

impl Gates {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// A rise of one of these figures fails.
    pub fn increase(self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.with(fields, true)
    }

    /// A fall of one of these figures fails.
    pub fn decrease(self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.with(fields, false)
    }

    /// Whether a kernel that only the new build has fails.
    pub fn added(self, fails: bool) -> Self {
        Self { on_added: fails, ..self }
    }

    /// Whether a kernel that only the old build has fails.
    pub fn removed(self, fails: bool) -> Self {
        Self { on_removed: fails, ..self }
    }

    /// Whether the bytes of the machine code are compared too. This is no gate: it only finds more differences.
    pub fn code(self, compares_code: bool) -> Self {
        Self { compares_code, ..self }
    }

    /// Whether there is no gate, so that every difference fails.
    pub fn is_empty(&self) -> bool {
        self.on_figures.is_empty() && !self.on_added && !self.on_removed
    }

    fn with(mut self, fields: impl IntoIterator<Item = Field>, fails_on_rise: bool) -> Self {
        let figure = |field: Field| Field::figures().position(|it| it == field);
        self.on_figures.extend(fields.into_iter().map(|field| Gate { field, figure: figure(field), fails_on_rise }));
        self
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = Field> {
        self.on_figures.iter().map(|gate| gate.field)
    }

    pub(super) fn validate(&self) -> Result<()> {
        for Gate { field, figure, .. } in &self.on_figures {
            let can_rise = figure.is_some() && matches!(field.kind(), Kind::Number | Kind::Flag);
            ensure!(can_rise, Invalid, "{field} is not a kernel's number, such as vgpr_count");
        }
        Ok(())
    }
}

impl Gate {
    fn amount(&self, kernel: &Snapshot) -> Option<u64> {
        kernel.amount(self.figure?)
    }

    /// Whether a kernel's change fails. `None` if that cannot be told.
    pub(super) fn judge(&self, old: &Snapshot, new: &Snapshot) -> Option<bool> {
        match (self.amount(old), self.amount(new)) {
            (Some(old), Some(new)) => Some(if self.fails_on_rise { new > old } else { new < old }),
            // Nothing falls from 0, and nothing has risen to it.
            (Some(old), None) => Some(self.fails_on_rise || old > 0),
            (None, Some(new)) if self.fails_on_rise => Some(new > 0),
            (None, _) => None,
        }
    }

    /// Whether some way of pairing these kernels would fail. The extremes of both sides are enough to try.
    pub(super) fn could_fail(&self, old: &[&Snapshot], new: &[&Snapshot]) -> bool {
        let extremes = |kernels: &[&'_ Snapshot]| {
            let amounts = || kernels.iter().map(|kernel| self.amount(kernel)).enumerate();
            let known = || amounts().filter(|it| it.1.is_some());
            let found =
                [known().min_by_key(|it| it.1), known().max_by_key(|it| it.1), amounts().find(|it| it.1.is_none())];
            found.into_iter().flatten().map(|it| it.0).collect::<Vec<_>>()
        };
        let ends = extremes(new);
        extremes(old).into_iter().any(|a| ends.iter().any(|&b| self.judge(old[a], new[b]) == Some(true)))
    }
}
