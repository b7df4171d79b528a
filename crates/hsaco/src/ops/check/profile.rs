//! The order of findings under a profile.

use std::cmp::Reverse;

use super::Found;
use crate::Result;
use crate::files::profile::Profiled;

/// Holds back the findings of some `work`, and then hands them over: those about no kernel, and then by kernels' time.
pub(super) fn hottest_first<T>(
    profiled: &Profiled,
    work: impl FnOnce(&mut dyn FnMut(Found) -> Result<()>) -> Result<T>,
    take: impl FnMut(Found) -> Result<()>,
) -> Result<T> {
    let mut all = Vec::new();
    let outcome = work(&mut |found| {
        all.push(found);
        Ok(())
    });
    let timing = |found: &Found| profiled.timing(&found.file, found.object?, found.finding.kernel.as_ref()?);
    all.sort_by_cached_key(|found| timing(found).map(|timing| Reverse((timing.time_ns, timing.calls))));
    all.into_iter().try_for_each(take)?;
    outcome
}
