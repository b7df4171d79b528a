//! The rules that hold in every format, on the common kernel model.

use foldhash::{HashMap, HashMapExt, HashSet};
use hsaco_note::Fields;

use crate::Kernel;
use crate::object::findings::{Findings, report};
use crate::object::format::Backend;
use crate::object::release::Release;
use crate::object::repair::Repair;

/// The bytes of the argument block that an argument takes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    start: u64,
    index: usize,
    end: u64,
    /// Whether `.kernarg_segment_size` must cover it.
    is_counted: bool,
}

pub(super) fn check(backend: &dyn Backend, kernels: &[Kernel], findings: &mut Findings) {
    let mut names = HashMap::with_capacity(kernels.len());
    // The instances of a template mostly have the same arguments, and one look at those is enough.
    let mut sound_lists = HashSet::default();
    for kernel in kernels.iter().filter(|kernel| kernel.metadata().is_some()) {
        match names.insert(kernel.name(), kernel) {
            Some(earlier) if is_repeat(earlier, kernel) => report!(
                findings, DUPLICATE_KERNEL in kernel, under Release::NONE,
                "an earlier kernel has the same name, and is the same"
            ),
            Some(_) => report!(findings, DUPLICATE_KERNEL in kernel, "an earlier kernel has the same name"),
            None => {}
        }
        workgroup_size(kernel, findings);
        let list = (kernel.stored_args(), kernel.kernarg_segment_size(), kernel.is_v2());
        if !sound_lists.contains(&list) {
            let earlier_findings = findings.count();
            arguments(backend, kernel, findings);
            if findings.count() == earlier_findings {
                sound_lists.insert(list);
            }
        }
    }
}

fn arguments(backend: &dyn Backend, kernel: &Kernel, findings: &mut Findings) {
    let mut spans = Vec::with_capacity(32);
    for (index, argument) in kernel.args().enumerate() {
        backend.check_argument(kernel, index, &argument, findings);
        if let (Some(start), Some(size @ 1..)) = (argument.offset(), argument.size()) {
            // Compilers of v2 listed hidden arguments that the code does not read, and gave them no room.
            let is_counted = !kernel.is_v2() || !argument.value_kind().is_some_and(|it| it.starts_with("hidden_"));
            spans.push(Span { start, index, end: start.saturating_add(size), is_counted });
        }
    }
    placement(kernel, &mut spans, findings);
}

/// Whether it is all the same to the runtime which of the two it keeps.
fn is_repeat(earlier: &Kernel, later: &Kernel) -> bool {
    let both = earlier.metadata().zip(later.metadata());
    later.descriptor.is_some() && both.is_some_and(|(a, b)| a.node().as_msgpack() == b.node().as_msgpack())
}

fn workgroup_size(kernel: &Kernel, findings: &mut Findings) {
    let Some(required) = kernel.reqd_workgroup_size().filter(|&size| size != [0; 3]) else { return };
    match (required.into_iter().fold(1, u64::saturating_mul), kernel.max_flat_workgroup_size()) {
        (0, _) if required[0] == 0 => report!(
            findings, REQUIRED_WORKGROUP_SIZE in kernel, under Release::NONE,
            ".reqd_workgroup_size {required:?} has a 0 first, so the runtime ignores it"
        ),
        (0, _) => report!(findings, REQUIRED_WORKGROUP_SIZE in kernel, ".reqd_workgroup_size {required:?} has a 0"),
        (size, Some(most @ 1..)) if size > most => report!(
            findings, REQUIRED_WORKGROUP_SIZE in kernel,
            ".reqd_workgroup_size {required:?} is {size} work-items, but .max_flat_workgroup_size is {most}"
        ),
        _ => {}
    }
}

fn placement(kernel: &Kernel, spans: &mut [Span], findings: &mut Findings) {
    spans.sort_unstable();
    let segment = kernel.kernarg_segment_size().unwrap_or(u64::MAX);
    let mut furthest = Span { start: 0, index: 0, end: 0, is_counted: false };
    for &span in &*spans {
        let Span { start, index, end, is_counted } = span;
        if start < furthest.end {
            report!(
                findings, ARGUMENT_OVERLAP in kernel,
                ".args[{index}] (bytes {start}..{end}) overlaps .args[{}] (bytes {}..{})",
                furthest.index, furthest.start, furthest.end
            );
        }
        if end > segment && is_counted {
            report!(
                findings, ARGUMENT_OUTSIDE_SEGMENT in kernel,
                ".args[{index}] ends at byte {end}, but .kernarg_segment_size is {segment}"
            );
            let stored = kernel.descriptor().map(|descriptor| descriptor.kernarg_size()).filter(|&size| end <= size);
            findings.repaired_by(stored.map(|size| Repair::set(".kernarg_segment_size", size)));
        }
        if end > furthest.end {
            furthest = span;
        }
    }
}
