//! The rules that need nothing but the object.

mod kernels;

use crate::object::findings::{Finding, Findings, report};
use crate::{CodeObject, Error};

/// Runs every rule that needs only the object.
pub fn object(object: &CodeObject<'_>) -> Vec<Finding> {
    let backend = &*object.backend;
    let mut findings = Findings::without(backend.exempt_rules());
    object.faults().iter().for_each(|fault| report!(findings, UNREADABLE, "{fault}"));
    let readable = |kernel: Result<_, Error>| kernel.map_err(|fault| report!(findings, UNREADABLE, "{fault}")).ok();
    let kernels: Vec<_> = backend.kernels().into_iter().filter_map(readable).collect();
    backend.check(&kernels, &mut findings);
    kernels::check(backend, &kernels, &mut findings);
    findings.into_vec()
}
