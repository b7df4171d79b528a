//! How a finding names the place of its subject.

use hsaco_container::Batch;

/// A batch, as the subject of a message.
pub(super) fn place(batch: &Batch) -> String {
    let member = batch.member().map_or(String::new(), |member| format!(" of {member}"));
    match batch.bundle() {
        Some(bundle) => format!("bundle {} at {:#x}{member}", bundle.ordinal, bundle.offset),
        None => format!("the device code{member}"),
    }
}
