//! Judging files that each hold one GPU's code as a set, of which a GPU needs only its own.

use std::collections::BTreeMap;

use hsaco_container::Batch;
use hsaco_target::TargetId;

use super::Finding;
use super::device::{is_about_gpu, on_device};
use super::platform::Platform;
use crate::files::Source;
use crate::files::per_gpu::PerGpu;
use crate::object::findings::{Findings, Retargeting, report};
use crate::object::rules;
use crate::support::message::{counted, list};

impl Platform {
    /// Drops the findings about one file of a set that only the whole set can answer for.
    pub(super) fn leave_to_set(&self, source: &Source, batch: &Batch, findings: &mut Vec<Finding>) {
        let Some(piece) = findings.first().and_then(|_| self.piece(source, batch)) else { return };
        let is_used = self.gpus.iter().any(|gpu| serves(&piece, gpu));
        findings.retain(|it| !is_about_gpu(it) && (is_used || it.rule != rules::ROCM_VERSION.name()));
    }

    pub(super) fn check_set(&self, set: &[&PerGpu]) -> Vec<Finding> {
        let mut findings = Findings::default();
        let mut labels: Vec<_> = set.iter().flat_map(|piece| &piece.labels).collect();
        labels.sort();
        labels.dedup();
        let named_after = if set.len() == 1 { "its GPU" } else { "their GPUs" };
        let place = format!("the set of {} named after {named_after}", counted(set.len(), "file"));
        for gpu in &self.gpus {
            let name = gpu.name();
            if labels.iter().any(|label| label.name() == name || label.runs_on(gpu).is_ok()) {
                on_device(&place, &labels, gpu, &mut findings);
                check_counterparts(set, gpu, &mut findings);
                continue;
            }
            let source = labels.iter().find(|label| label.check_relabel(&label.fitted_to(gpu)).is_ok());
            let remedy = match source {
                Some(source) => format!("those for {source} run on it, so add retargeted copies"),
                None => format!("build them for {name}"),
            };
            report!(findings, GPU_NO_CODE, "{place} has no code for {name}, only for {}: {remedy}", list(&labels));
            findings.mended_by(source.map(|_| Retargeting::Add(gpu.clone())));
        }
        findings.into_vec()
    }
}

fn serves(piece: &PerGpu, gpu: &TargetId) -> bool {
    piece.labels.iter().any(|label| label.runs_on(gpu).is_ok())
}

/// No error: libraries do ship more files for one GPU than for another.
fn check_counterparts(set: &[&PerGpu], gpu: &TargetId, findings: &mut Findings) {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    set.iter().for_each(|&piece| families.entry(piece.family()).or_default().push(piece));
    let lacking: Vec<_> = families.values().filter(|family| !family.iter().any(|piece| serves(piece, gpu))).collect();
    if let Some(first) = lacking.first().filter(|_| lacking.len() < families.len()) {
        let (count, all, example) = (lacking.len(), families.len(), first[0].name());
        report!(
            findings,
            GPU_MISSING_FILE,
            "{gpu} lacks {count} of the {all} files that any GPU has, such as {example}"
        );
    }
}
