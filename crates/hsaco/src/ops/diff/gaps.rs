//! What a comparison has left out, or could not judge.

use super::side::Side;
use super::{Gates, Snapshot};
use crate::Files;
use crate::ops::not_judged::NotJudged;
use crate::support::error::{Error, error};
use crate::support::message::counted;
use crate::support::names;

#[derive(Default)]
pub(super) struct Gaps {
    pub(super) remarks: Vec<String>,
    pub(super) not_judged: NotJudged,
    /// The kernels of both builds that some gate could not judge, for whatever reason.
    pub(super) kernels: usize,
    /// For a gate on a field that the format of every kernel lacks.
    pub(super) idle_gate: Option<Error>,
}

impl Gaps {
    /// `old_of` has, for each new kernel, the old one.
    pub(super) fn of(builds: [&Files; 2], sides: &[Side; 2], old_of: &[Option<usize>], gates: &Gates) -> Self {
        let mut gaps = Self { remarks: partly_compared(sides, gates), ..Self::default() };
        for link in builds.iter().flat_map(|files| files.lost_links()) {
            gaps.not_judged.add(|| format!("{}: {}", link.name, link.reason));
        }
        for file in sides.iter().flat_map(|side| &side.unread) {
            gaps.not_judged.add(|| format!("{}: {}", file.place.name(), file.holding.reason().unwrap_or_default()));
        }
        let mut lacking = vec![0; gates.on_figures.len()];
        for (index, old) in old_of.iter().enumerate() {
            let Some(old) = old.map(|old| &sides[0].snapshots[old]) else { continue };
            let new = &sides[1].snapshots[index];
            let mut add = |reason: &str| {
                let path = &sides[1].places[index].path;
                let target = new.target().unwrap_or("no target");
                gaps.not_judged.add(|| format!("{path} ({target}): {}: {reason}", names::short(new.name())));
            };
            // Without a gate every difference fails, and one may lie in the code.
            let mut has_gap = gates.compares_code && gates.is_empty() && (old.lacks_code() || new.lacks_code());
            if has_gap {
                add("the bytes of its code cannot be found");
            }
            for (gate, lacking) in gates.on_figures.iter().zip(&mut lacking) {
                if gate.judge(old, new).is_none() {
                    has_gap = true;
                    match gate.explain(old, new) {
                        Some(reason) => add(&reason),
                        None => *lacking += 1,
                    }
                }
            }
            gaps.kernels += usize::from(has_gap);
        }
        for (gate, count) in gates.on_figures.iter().zip(lacking).filter(|(_, count)| *count > 0) {
            let field = gate.field;
            if count == old_of.iter().flatten().count() && !gates.allows_gaps {
                gaps.idle_gate =
                    Some(error!(Unsupported, "nothing could be judged by {field}: no kernel has a value for it"));
            } else {
                gaps.remarks.push(format!("Cannot check {} whose format has no {field}", counted(count, "kernel")));
            }
        }
        gaps
    }
}

/// Remarks on what is compared of some kernels only.
fn partly_compared(sides: &[Side; 2], gates: &Gates) -> Vec<String> {
    let in_code = |lacks: fn(&Snapshot) -> bool| {
        let count = |side: &Side| side.snapshots.iter().filter(|kernel| gates.compares_code && lacks(kernel)).count();
        count(&sides[0]).max(count(&sides[1]))
    };
    let gaps = [
        ("Code not compared, since its bytes cannot be found", in_code(Snapshot::lacks_code)),
        (
            "Compared without functions and variables, until the baseline is saved again",
            in_code(|kernel| !kernel.has_figure("function_hash") || !kernel.has_figure("variable_hash")),
        ),
        ("Compared without Triton's LDS, until the baseline is saved again", sides[0].unlaunched + sides[1].unlaunched),
    ];
    gaps.into_iter()
        .filter(|gap| gap.1 > 0)
        .map(|(gap, count)| format!("{gap}: {}", counted(count, "kernel")))
        .collect()
}
