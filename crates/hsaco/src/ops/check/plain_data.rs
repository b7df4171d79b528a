//! Objects that a program keeps as plain data. It chooses among them itself, so one for the GPU is enough.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use hsaco_target::TargetId;

use super::device::on_device;
use super::platform::Platform;
use crate::Object;
use crate::object::findings::{Finding, Findings};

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
