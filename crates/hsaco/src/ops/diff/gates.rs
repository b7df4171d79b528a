//! Which changes make a comparison fail.

use super::Snapshot;
use super::figures::Amount;
use crate::object::rules::{self, Rule};
use crate::rows::{Doubt, Field, Kind, possible};
use crate::support::error::{Result, bail, ensure};

const LDS: Field = Field::named("group_segment_fixed_size");
const DYNAMIC_LDS: Field = Field::named("dynamic_lds");
const WORKGROUP_SHAPE: [Field; 3] =
    [Field::named("wavefront_size"), Field::named("max_flat_workgroup_size"), Field::named("reqd_workgroup_size")];

/// The changes that fail. Without any, every difference does.
///
/// A kernel whose figure has gone missing fails the gates on that figure. One whose figure is only a bound may be
/// neither passed nor failed: see [`Comparison::passes`](super::Comparison::passes).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Gates {
    pub(super) on_figures: Vec<Gate>,
    pub(super) on_added: bool,
    pub(super) on_removed: bool,
    pub(super) compares_code: bool,
    pub(super) allows_gaps: bool,
    /// The first rule that was allowed, and is not about a comparison.
    foreign_rule: Option<&'static Rule>,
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

    /// Whether the bytes of the kernels, functions and variables are compared too. This is no gate: it only finds more differences.
    pub fn code(self, compares_code: bool) -> Self {
        Self { compares_code, ..self }
    }

    /// With the rule `not-judged`, what cannot be judged passes. No other rule is about a comparison.
    pub fn allow(mut self, rules: impl IntoIterator<Item = &'static Rule>) -> Self {
        for rule in rules {
            if rule.name() == rules::NOT_JUDGED.name() {
                self.allows_gaps = true;
            } else {
                self.foreign_rule.get_or_insert(rule);
            }
        }
        self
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
            let is_undocumented = field.key().is_some_and(|key| !key.is_documented());
            let is_compared = figure.is_some() || field.key().is_some();
            let can_rise = is_undocumented || is_compared && matches!(field.kind(), Kind::Number | Kind::Flag);
            ensure!(can_rise, Invalid, "{field} is not a kernel's number, such as vgpr_count");
        }
        if let Some(rule) = self.foreign_rule {
            bail!(Invalid, "a comparison has no rule {}, only not-judged", rule.name());
        }
        Ok(())
    }
}

impl Gate {
    fn amount(&self, kernel: &Snapshot) -> Option<Amount> {
        match self.field.key() {
            Some(key) => Some(Amount { value: key.amount_in(&kernel.stored_metadata()?)?, bound: None }),
            None => kernel.amount(self.figure?),
        }
    }

    /// Whether a kernel's change fails. `None` if that cannot be told.
    pub(super) fn judge(&self, old: &Snapshot, new: &Snapshot) -> Option<bool> {
        match (self.amount(old), self.amount(new)) {
            (Some(before), Some(after))
                if before.bound.or(after.bound).is_some() && self.is_launch_beside_the_point(old, new) =>
            {
                Some(if self.fails_on_rise { after.value > before.value } else { after.value < before.value })
            }
            (Some(old), Some(new)) if self.fails_on_rise => exceeds(new, old),
            (Some(old), Some(new)) => exceeds(old, new),
            // Nothing falls from 0, and nothing has risen to it.
            (Some(old), None) => Some(self.fails_on_rise || old.value > 0),
            (None, Some(new)) if self.fails_on_rise => exceeds(new, Amount { value: 0, bound: None }),
            (None, _) => None,
        }
    }

    /// Both builds get the same launch. So unknown LDS that it adds to both cannot make the gate fail by itself, unless
    /// the kernel's own LDS has moved that way, or is shared among other waves.
    fn is_launch_beside_the_point(&self, old: &Snapshot, new: &Snapshot) -> bool {
        // A baseline from an earlier release does not say whether a launch adds LDS, so the other build speaks for it.
        let doubt = |kernel: &Snapshot, other: &Snapshot| {
            let has_amount = kernel.figures.get(DYNAMIC_LDS).is_some_and(|lds| lds.as_u64().is_some());
            let witness = if has_amount || !kernel.is_from_earlier_release { kernel } else { other };
            witness.figures.doubt(self.figure?)
        };
        match [doubt(old, new), doubt(new, old)] {
            [Some(Doubt::AddedLds), Some(Doubt::AddedLds)] => true,
            [Some(Doubt::RestsOnLds), Some(Doubt::RestsOnLds)] => {
                let values = |field| [old, new].map(|kernel| kernel.figures.get(field));
                let [old_lds, new_lds] = values(LDS).map(|lds| lds?.as_u64());
                let is_lds_harmless = if self.fails_on_rise { new_lds >= old_lds } else { new_lds <= old_lds };
                // In WGP mode, twice the waves share twice the LDS. A baseline does not have the mode.
                let modes = old.descriptor().zip(new.descriptor());
                let keeps_mode = modes.is_none_or(|(old, new)| old.wgp_mode() == new.wgp_mode());
                is_lds_harmless && keeps_mode && WORKGROUP_SHAPE.map(values).iter().all(|[old, new]| old == new)
            }
            _ => false,
        }
    }

    /// Why a kernel's change cannot be judged. `None` if its format has no such field.
    pub(super) fn explain(&self, old: &Snapshot, new: &Snapshot) -> Option<String> {
        let Some(figure) = self.figure else { return Some(Doubt::Missing.explain(self.field, None)) };
        // The instructions of a format that LLVM does not decode are not recorded at all.
        let doubt = |kernel: &Snapshot| {
            if kernel.has_figure(self.field.name()) { kernel.figures.doubt(figure) } else { Some(Doubt::NotInFormat) }
        };
        if [old, new].map(doubt).contains(&Some(Doubt::NotInFormat)) {
            return None;
        }
        let explain = |(side, kernel): (&str, &Snapshot)| {
            let value = self.amount(kernel).map(|amount| amount.value);
            Some(format!("in {side}, {}", doubt(kernel)?.explain(self.field, value)))
        };
        [("NEW", new), ("OLD", old)].into_iter().find_map(explain)
    }

    /// Whether some way of pairing these kernels would fail. The extremes of both sides are enough to try.
    pub(super) fn could_fail(&self, old: &[&Snapshot], new: &[&Snapshot]) -> bool {
        let extremes = |kernels: &[&'_ Snapshot]| {
            let amounts = || kernels.iter().map(|kernel| self.amount(kernel)).enumerate();
            let known = || amounts().filter(|it| it.1.is_some());
            let value = |it: &(usize, Option<Amount>)| it.1.map(|amount| amount.value);
            let found = [known().min_by_key(value), known().max_by_key(value), amounts().find(|it| it.1.is_none())];
            found.into_iter().flatten().map(|it| it.0).collect::<Vec<_>>()
        };
        let ends = extremes(new);
        extremes(old).into_iter().any(|a| ends.iter().any(|&b| self.judge(old[a], new[b]) == Some(true)))
    }
}

/// Whether the first is more than the second. `None` if their bounds leave that open.
fn exceeds(first: Amount, second: Amount) -> Option<bool> {
    let [firsts, seconds] = [first, second].map(|amount| possible(amount.value, amount.bound));
    // Between two bounds of one kind, a change of the part that is known is certain.
    if firsts.start() > seconds.end() || first.bound == second.bound && first.value > second.value {
        return Some(true);
    }
    (firsts.end() <= seconds.start()).then_some(false)
}
