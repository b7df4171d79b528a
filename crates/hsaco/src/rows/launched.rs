//! Kernels' rows, with what their launch adds.

use hsaco_target::{Limit, Occupancy, OccupancyStep};

use super::kernel::Home;
use super::{Condition, KernelRow};
use crate::isa::Analyses;
use crate::object::launch::{Given, Obstacle, Origin};
use crate::support::error::{Result, error};
use crate::support::message::counted;
use crate::support::names;
use crate::{Kernel, Launch, Object};

impl KernelRow<'_> {
    /// How many waves fit on a SIMD, with what the [`Launch`] adds. None fit if the launch would be refused.
    pub fn occupancy(&self) -> Option<Occupancy> {
        *self.occupancy.get_or_init(|| {
            let occupancy = self.kernel().occupancy_at(self.launch.as_ref()?)?;
            Some(self.obstacles().next().map_or(occupancy, |obstacle| obstacle.occupancy()))
        })
    }

    /// The least to give up for more waves.
    pub fn occupancy_step(&self) -> Option<OccupancyStep> {
        // Most kernels are at the hardware's limit, where there is no step to look for.
        self.occupancy().filter(|occupancy| occupancy.limit != Limit::Hardware && self.obstacles().next().is_none())?;
        self.kernel().next_occupancy_step_at(self.launch.as_ref()?)
    }

    pub(crate) fn dynamic_lds(&self) -> Option<Given> {
        self.launch?.dynamic_lds
    }

    /// Whether its arguments, a profile, Triton's file or its instructions show that. `None` if Triton's file cannot be read.
    pub(super) fn uses_dynamic_lds(&self) -> Option<bool> {
        let kernel = self.kernel();
        let has_argument = kernel.metadata().is_some_and(|metadata| metadata.has_lds_argument());
        let launches = self.launch.iter().chain(self.timing.into_iter().flat_map(|timing| &timing.launches));
        let mut amounts = launches.filter_map(|launch| launch.dynamic_lds);
        let is_seen = amounts.any(|given| given.by != Origin::Caller && given.amount > 0);
        let has_only_instructions =
            self.usage().is_some_and(|usage| usage.lds_count() > 0 && kernel.group_segment_fixed_size() == Some(0));
        if has_argument || is_seen || has_only_instructions {
            return Some(true);
        }
        self.launch.filter(|launch| !launch.has_lost_lds).map(|_| false)
    }

    pub(crate) fn obstacles(&self) -> impl Iterator<Item = Obstacle> {
        self.launch.iter().filter(|launch| **launch != Launch::new()).flat_map(|launch| launch.obstacles(self.kernel()))
    }

    /// How many different launches of it the profile has. Its row is about the one that took the most time.
    pub fn launch_count(&self) -> usize {
        self.timing.map_or(0, |timing| timing.launches.len())
    }

    /// The row under each launch of the profile but the hottest, which is its own.
    fn at_other_launches(&self) -> Vec<Self> {
        let (Home::Walked(object), Some(timing)) = (self.home, self.timing) else { return Vec::new() };
        let others = timing.launches.iter().skip(1);
        others.map(|&seen| self.with_launch(object.launch_as_seen(self.kernel(), seen))).collect()
    }

    /// For each rule, the first obstacle to any of its launches.
    pub(crate) fn obstacles_to_any_launch(&self) -> Vec<Obstacle> {
        let mut all: Vec<_> = self.obstacles().collect();
        for obstacle in self.at_other_launches().iter().flat_map(Self::obstacles) {
            if all.iter().all(|earlier| earlier.rule.name() != obstacle.rule.name()) {
                all.push(obstacle);
            }
        }
        all
    }

    /// The row under another of its launches, if a gate that denies `condition` has more against that one.
    pub(crate) fn at_worse_launch(&self, condition: &Condition) -> Option<Self> {
        let badness = |row: &Self| match condition.decision(row) {
            Some(false) => 0,
            None => 1,
            Some(true) => 2,
        };
        // Of several that are as bad, the hottest.
        let worst = self.at_other_launches().into_iter().rev().max_by_key(badness)?;
        (badness(&worst) > badness(self)).then_some(worst)
    }
}

/// Shows `look` the rows of those selected kernels that are `wanted`.
pub(crate) fn of_selected<T>(
    object: &Object,
    wanted: impl FnMut(&KernelRow) -> bool,
    look: impl FnOnce(Vec<KernelRow>) -> T,
) -> Result<T> {
    of_kernels(object, &object.kernels()?, Analyses::FOR_ALL_FIELDS, wanted, look)
}

/// As [`of_selected`], for some of those kernels. Only their instructions are read.
pub(super) fn of_kernels<T>(
    object: &Object,
    kernels: &[Kernel],
    analyses: Analyses,
    wanted: impl FnMut(&KernelRow) -> bool,
    look: impl FnOnce(Vec<KernelRow>) -> T,
) -> Result<T> {
    Ok(super::with_rows(object, kernels, &object.usages(kernels, analyses)?, |mut rows| {
        rows.retain(wanted);
        fault_impossible_launches(object, &rows);
        look(rows)
    }))
}

/// Triton's cache also holds kernels that it has found too large. Listing those is no fault: `check` judges them.
pub(crate) fn fault_impossible_launches(object: &Object, rows: &[KernelRow]) {
    let obstacle = |row: &KernelRow| row.obstacles().find(|obstacle| obstacle.by == Origin::Caller);
    let mut refused = rows.iter().filter_map(|row| Some((row.kernel().name(), obstacle(row)?)));
    if let Some((name, first)) = refused.next() {
        let others = match refused.count() {
            0 => String::new(),
            count => format!(". The launch also fails for {}", counted(count, "more kernel")),
        };
        object.fault(error!(Invalid, "{}: {}{others}", names::short(name), first.message));
    }
}
