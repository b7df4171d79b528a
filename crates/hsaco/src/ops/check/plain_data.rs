//! Objects that a program keeps as plain data. It chooses among them itself, so one for the GPU is enough.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use hsaco_container::Batch;
use hsaco_target::TargetId;

use super::device::{is_intel, on_device};
use super::platform::Platform;
use crate::object::findings::{Finding, Findings};
use crate::{Format, Object};

/// Whether the program keeps this object for another maker's GPUs than those to be served.
pub(super) fn is_for_other_maker(object: &Object, batch: &Batch, platform: &Platform) -> bool {
    let is_intels = matches!(object.format(), Some(Format::Zebin | Format::PatchTokens));
    batch.is_plain_data() && !platform.gpus.is_empty() && platform.gpus.iter().all(|gpu| is_intel(gpu) != is_intels)
}

/// The names of a file and its member.
type Place = (String, Option<String>);

/// The targets of such objects in each file or member.
#[derive(Default)]
pub(super) struct PlainData(Mutex<BTreeMap<Place, BTreeSet<TargetId>>>);

impl PlainData {
    pub(super) fn note(&self, object: &Object, target: &TargetId) {
        let mut places = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        places.entry((object.file().into(), object.member().map(String::from))).or_default().insert(target.clone());
    }

    pub(super) fn judge(&self, platform: &Platform) -> Vec<(Place, Vec<Finding>)> {
        let judge = |(place, targets): (&Place, &BTreeSet<_>)| {
            let (targets, mut findings) = (Vec::from_iter(targets), Findings::default());
            platform.gpus.iter().for_each(|gpu| on_device("its plain data", &targets, gpu, &mut findings));
            (place.clone(), findings.into_vec())
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().map(judge).collect()
    }
}
