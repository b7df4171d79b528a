//! Whether a release of ROCm takes an object.

use hsaco_container::{Batch, Entry};
use hsaco_note::Fields;
use hsaco_target::{Processor, TargetId};

use crate::object::capabilities::{self, Capability};
use crate::object::findings::{Findings, report};
use crate::object::release::Release;
use crate::object::repair::Structure;
use crate::{CodeObject, Kernel};

/// What older releases give a kernel with a dynamic stack, at most.
const CLAMPED_STACK: u32 = 16 << 10;

/// How HIP comes by an object's kernels and variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loading {
    /// A host binary registers their names.
    Registered,
    /// It looks them up in `.dynsym`.
    AsModule,
}

impl Loading {
    pub(super) fn of(batch: &Batch, entry: &Entry) -> Self {
        if entry.in_host && batch.bundle().is_some() && !batch.is_plain_data() {
            Self::Registered
        } else {
            Self::AsModule
        }
    }
}

pub(super) fn check(object: &CodeObject, loading: Loading, rocm: Release, findings: &mut Findings) {
    let Some((target, version)) = object.target().zip(object.version()) else { return };
    version_and_family(object, target, version, loading, rocm, findings);
    if !capabilities::DYNAMIC_LDS_SIZE.is_in(rocm) || !capabilities::LARGE_STACK.is_in(rocm) {
        object.kernels().flatten().for_each(|kernel| check_kernel(&kernel, rocm, findings));
    }
}

/// Whether the release has the processor that code for `target` is to run on, with the features that the code asks for.
pub(super) fn check_processor(target: &TargetId, processor: &str, rocm: Release, findings: &mut Findings) {
    if let Some(lack) = Capability::of_processor(processor).and_then(|row| row.lack(rocm)) {
        report!(findings, ROCM_VERSION, "{processor} {lack}");
    }
    if matches!(processor, "gfx902" | "gfx909" | "gfx90c")
        && target.xnack().is_stated()
        && let Some(lack) = capabilities::XNACK_ON_GFX9_APUS.lack(rocm)
    {
        report!(findings, ROCM_VERSION, "{target} on {processor} {lack}: build for it without xnack");
    }
}

fn version_and_family(
    object: &CodeObject,
    target: &TargetId,
    version: u8,
    loading: Loading,
    rocm: Release,
    findings: &mut Findings,
) {
    // v1 has no row, and went no later than v2.
    let row = match (version, loading) {
        (..=2, Loading::AsModule) => &capabilities::V2_MODULE,
        _ => Capability::of_version(version.max(2)).unwrap_or(&capabilities::LATER_VERSIONS),
    };
    let version_lack = row.lack(rocm);
    let option = || {
        let is_taken = |version: &u8| Capability::of_version(*version).is_some_and(|row| row.is_in(rocm));
        format!("with -mcode-object-version={}", (3..=5).rfind(is_taken).unwrap_or(3))
    };
    if target.processor().is_some_and(Processor::is_generic)
        && let Some(lack) = capabilities::GENERIC.lack(rocm)
    {
        let option = version_lack.map_or(String::new(), |_| format!(", {}", option()));
        report!(findings, ROCM_VERSION, "{target} {lack}: build for the processor itself{option}");
    } else if let Some(lack) = version_lack {
        let has_other_arguments = matches!(version, 5 | 6) && !capabilities::V5.is_in(rocm);
        let reason = if has_other_arguments { ", and its code has the hidden arguments of v5 built in" } else { "" };
        report!(findings, ROCM_VERSION, "code object v{version} {lack}{reason}: build {}", option());
        findings.repaired_by(conversion(object, target, version, rocm).map(|new| Structure::Version(new).into()));
    }
}

/// The version that the release takes, and that asks the same of the code.
fn conversion(object: &CodeObject, target: &TargetId, version: u8, rocm: Release) -> Option<u8> {
    let new = match version {
        3 => 4,
        6 => 5,
        _ => return None,
    };
    let has_later_key = |kernel: Kernel| {
        let is_later = |key: &hsaco_note::Key| *key.versions().start() > new;
        kernel.metadata().is_some_and(|keys| keys.fields().any(|(key, value)| value.is_some() && is_later(key)))
    };
    let is_taken = Capability::of_version(new).is_some_and(|row| row.is_in(rocm));
    let can_say_target = target.processor().is_some() && target.to_e_flags(new).is_ok();
    let needs_own_version = new < version && object.kernels().flatten().any(has_later_key);
    (is_taken && can_say_target && !needs_own_version).then_some(new)
}

fn check_kernel(kernel: &Kernel, rocm: Release, findings: &mut Findings) {
    const ARGUMENT: &str = "hidden_dynamic_lds_size";
    if let Some(lack) = capabilities::DYNAMIC_LDS_SIZE.lack(rocm)
        && kernel.args().any(|argument| argument.value_kind().is_some_and(|kind| kind == ARGUMENT))
    {
        report!(findings, ROCM_VERSION in kernel, "{ARGUMENT} {lack}: build with the compiler of that release");
    }
    if let Some(lack) = capabilities::LARGE_STACK.lack(rocm)
        && kernel.descriptor().is_some_and(|descriptor| descriptor.uses_dynamic_stack())
        && let Some(frame) = kernel.private_segment_fixed_size().filter(|&frame| frame > CLAMPED_STACK.into())
    {
        report!(
            findings, ROCM_VERSION in kernel,
            "a dynamic stack beside {frame} bytes of fixed scratch {lack}, which gives the kernel {CLAMPED_STACK}: \
             make the frame smaller, or avoid recursion and calls through pointers"
        );
    }
}
