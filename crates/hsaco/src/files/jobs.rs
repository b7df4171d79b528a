//! The pieces of work that a walk hands to its threads.

use std::ops::Range;
use std::sync::Arc;

use hsaco_container::{Batch, Entry, Scan};

use super::split::key_of;
use super::{Selector, Source};
use crate::{Error, Result};

/// Small objects go to the threads in groups of this weight, since one is less work than handing it over.
pub(super) const WEIGHT_OF_A_GROUP: u64 = 512 << 10;

/// Entries that are read together: one, or all of a compressed bundle.
pub(super) struct Job<'a> {
    pub(super) batch: Arc<Batch<'a>>,
    pub(super) entries: Range<usize>,
    pub(super) starts_batch: bool,
}

impl Job<'_> {
    /// About how many bytes' worth of work it is. What is compressed may keep much more than its own bytes in memory.
    fn weight(&self) -> u64 {
        const OVERHEAD: u64 = 4 << 10;
        let weight = |entry: &Entry| if entry.compressed { WEIGHT_OF_A_GROUP } else { entry.size + OVERHEAD };
        self.batch.entries()[self.entries.clone()].iter().map(weight).fold(OVERHEAD, u64::saturating_add)
    }
}

/// Small files go to the threads in groups too. The results of a group wait together, so a large file is alone.
pub(super) fn groups_of_files(files: &[Arc<Source>], threads: usize) -> impl Iterator<Item = &[Arc<Source>]> + Send {
    const MOST_FILES: usize = 32;
    const GROUPS_FOR_A_THREAD: usize = 32;
    let most = (files.len() / (threads * GROUPS_FOR_A_THREAD)).clamp(1, MOST_FILES);
    let mut rest = files;
    std::iter::from_fn(move || {
        let mut weight = 0u64;
        let fits = |file: &&Arc<Source>| {
            weight = weight.saturating_add(file.size());
            weight <= WEIGHT_OF_A_GROUP
        };
        rest.split_off(..rest.iter().take(most).take_while(fits).count().max(1))
    })
}

/// Joins jobs until they weigh `enough`.
pub(super) fn grouped<'a>(
    jobs: impl Iterator<Item = Result<Job<'a>>> + Send,
    enough: u64,
) -> impl Iterator<Item = Vec<Result<Job<'a>>>> + Send {
    let mut jobs = jobs.fuse();
    std::iter::from_fn(move || {
        let mut group = Vec::new();
        let mut weight = 0;
        for job in jobs.by_ref() {
            weight = job.as_ref().map_or(enough, Job::weight).saturating_add(weight);
            group.push(job);
            if weight >= enough {
                break;
            }
        }
        (!group.is_empty()).then_some(group)
    })
}

pub(super) fn jobs<'a>(
    selector: &Selector,
    source: &Source,
    scan: &mut Scan<'a>,
) -> impl Iterator<Item = Result<Job<'a>>> + Send {
    scan.flat_map(move |batch| match batch.map(Arc::new) {
        Ok(batch) if source.kpack_key.as_deref().is_some_and(|key| batch.kpack_name().map(key_of) != Some(key)) => {
            Vec::new()
        }
        Ok(batch) => {
            let entries = batch.entries();
            let wanted = (0..entries.len()).filter(|&place| selector.may_select(&entries[place]));
            let first = wanted.clone().next();
            let job = |entries, starts_batch| Ok(Job { batch: batch.clone(), entries, starts_batch });
            if first.is_none() || entries.iter().any(|entry| entry.compressed) {
                vec![job(0..entries.len(), true)]
            } else {
                wanted.map(|place| job(place..place + 1, Some(place) == first)).collect()
            }
        }
        Err(error) if source.passes_over(&error) && !error.is_split_by_kpack() => Vec::new(),
        Err(error) => vec![Err(Error::from(error).in_file(&source.name))],
    })
}
