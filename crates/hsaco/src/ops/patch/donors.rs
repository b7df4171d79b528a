//! Which code is to serve a GPU that has none.

use hsaco_target::TargetId;

use crate::ops::check::modes;
use crate::support::error::{Result, error};
use crate::support::message::list;

/// Code among which the runtime or the program chooses, such as a bundle's entries, each with its target.
pub(super) struct Candidates<'a, T>(pub(super) &'a [(T, TargetId)]);

impl<'a, T> Candidates<'a, T> {
    /// Whether some of it loads in this mode of a GPU, going by the targets alone.
    pub(super) fn serve(&self, mode: &TargetId) -> bool {
        self.0.iter().any(|(_, label)| label.runs_on(mode).is_ok())
    }

    /// What runs unchanged in the modes that are not served yet, each with its new label.
    ///
    /// It fails if the GPU would be left with nothing, unless `force` makes do with the nearest processor's code.
    pub(super) fn donors(
        &self,
        gpu: &TargetId,
        is_served: impl Fn(&TargetId) -> bool,
        force: bool,
    ) -> Result<Vec<(&'a T, TargetId)>> {
        let unserved: Vec<_> = modes(gpu).filter(|mode| !is_served(mode)).collect();
        let safe = self.cover(gpu, &unserved, |label| label.check_relabel(&label.fitted_to(gpu)).is_ok());
        if !safe.is_empty() || unserved.len() < modes(gpu).count() {
            return Ok(safe);
        }
        let distance = |label: &TargetId| gpu.processor()?.distance_to(label.processor()?);
        let labels = self.0.iter().map(|(_, label)| label);
        let Some((_, nearest)) = labels.clone().filter_map(|label| Some((distance(label)?, label))).min() else {
            let labels = list(std::collections::BTreeSet::from_iter(labels));
            return Err(error!(
                Unsupported,
                "no code is near to {gpu}, since {labels} are of other generations: build for it"
            ));
        };
        let forced = self.cover(gpu, &unserved, |label| label.name() == nearest.name());
        if force && !forced.is_empty() {
            return Ok(forced);
        }
        let differences = match nearest.processor().zip(gpu.processor()).filter(|(old, new)| old != new) {
            Some((old, new)) if TargetId::from(old).check_relabel(&new.into()).is_err() => {
                old.differences(new).join("; ")
            }
            _ => list(nearest.check_relabel(&nearest.fitted_to(gpu)).err()),
        };
        let message = format!("no code is known to run on {gpu}. The nearest is that for {nearest}, but {differences}");
        Err(if forced.is_empty() { error!(Unsupported, "{message}") } else { error!(Refused, "{message}") })
    }

    /// For each mode, the usable code with the lowest target: the first of a family is the one that gets tested.
    fn cover(
        &self,
        gpu: &TargetId,
        modes: &[TargetId],
        is_usable: impl Fn(&TargetId) -> bool,
    ) -> Vec<(&'a T, TargetId)> {
        let mut donors: Vec<(_, TargetId)> = Vec::new();
        for mode in modes {
            if donors.iter().all(|(_, label)| label.runs_on(mode).is_err()) {
                let fits = |(_, label): &&(T, TargetId)| is_usable(label) && label.fitted_to(gpu).runs_on(mode).is_ok();
                let best = self.0.iter().filter(fits).min_by_key(|(_, label)| label);
                donors.extend(best.map(|(code, label)| (code, label.fitted_to(gpu))));
            }
        }
        donors
    }
}
