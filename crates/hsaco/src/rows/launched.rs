//! Kernels' rows, with what their launch adds.

use hsaco_target::{Limit, Occupancy, OccupancyStep};

use super::KernelRow;
use crate::error::{Result, error};
use crate::files::Triton;
use crate::launch::{Given, Obstacle, Origin};
use crate::message::counted;
use crate::{Kernel, Launch, Object, names};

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

    pub(crate) fn obstacles(&self) -> impl Iterator<Item = Obstacle> {
        self.launch.iter().filter(|launch| **launch != Launch::new()).flat_map(|launch| launch.obstacles(self.kernel()))
    }
}

impl Object<'_> {
    /// Shows `look` the rows of the selected kernels.
    ///
    /// A kernel that cannot take the caller's [`Launch`] is a fault of the walk, which comes after this object's result.
    pub fn rows<T>(&self, look: impl FnOnce(&[KernelRow<'_>]) -> T) -> Result<T> {
        Ok(self.with_rows(&self.kernels()?, |rows| {
            self.fault_impossible_launches(&rows);
            look(&rows)
        }))
    }

    /// Whether anything may be known of the launch of its kernels.
    pub(crate) fn has_launch(&self) -> bool {
        self.launch != Launch::new() || !matches!(self.triton(), Ok(None))
    }

    /// `None` if the LDS is not known, because Triton's file cannot be read.
    pub(crate) fn launch_of(&self, kernel: &Kernel) -> Option<Launch> {
        match self.triton() {
            Ok(Some(triton)) => Some(self.launch.or(triton.launch(kernel))),
            Err(_) if self.launch.dynamic_lds.is_none() => None,
            _ => Some(self.launch),
        }
    }

    fn triton(&self) -> &Result<Option<Triton>> {
        self.triton.get_or_init(|| {
            let triton = Triton::beside(self);
            if let (Err(error), None) = (&triton, self.launch.dynamic_lds) {
                self.fault(error.clone());
            }
            triton
        })
    }

    /// Triton's cache also holds kernels that it has found too large. Listing those is no fault: `check` judges them.
    pub(crate) fn fault_impossible_launches(&self, rows: &[KernelRow]) {
        let obstacle = |row: &KernelRow| row.obstacles().find(|obstacle| obstacle.by == Origin::Caller);
        let mut refused = rows.iter().filter_map(|row| Some((row.kernel().name(), obstacle(row)?)));
        if let Some((name, first)) = refused.next() {
            let others = match refused.count() {
                0 => String::new(),
                count => format!(". Nor can {} be launched so", counted(count, "other kernel")),
            };
            self.fault(error!(Invalid, "{}: {}{others}", names::short(name), first.message));
        }
    }
}
