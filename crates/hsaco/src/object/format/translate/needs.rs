//! The keys of a format's own that describe the machine code.

use hsaco_note::{Fields, Value};

use crate::Kernel;
use crate::support::message::brief;

/// What the code needs of a translated key.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    Same,
    /// An absent key is 0.
    AtLeast,
}

/// In words, each need that a kernel would no longer get.
pub(crate) fn unmet(needs: &[(&str, Need)], old: &Kernel, new: &Kernel) -> Vec<String> {
    let [Some(old), Some(new)] = [old, new].map(|kernel| kernel.metadata()?.node().to_value().ok()) else {
        return Vec::new();
    };
    let reason = |&(key, need): &(&str, Need)| {
        let (before, after) = (old.get(key), new.get(key));
        let amount = |value: Option<&Value>| value.and_then(Value::as_u64).unwrap_or(0);
        let is_met = match need {
            Need::Same => before.zip(after).map_or(before == after, |(old, new)| old.differences(new).is_empty()),
            Need::AtLeast => amount(after) >= amount(before),
        };
        let said = |value: Option<&Value>| value.map_or("(absent)".into(), brief);
        (!is_met).then(|| format!("the code is built for {key} = {}, not {}", said(before), said(after)))
    };
    needs.iter().filter_map(reason).collect()
}
