//! Whether a code object is sound.
//!
//! ```
//! # let bytes = hsaco_test_support::read(hsaco_test_support::testdata("v5-gfx90a.hsaco"));
//! let findings = hsaco::check::object(&hsaco::CodeObject::parse(&bytes)?);
//! assert_eq!(findings, []);
//! # Ok::<(), hsaco::Error>(())
//! ```

mod findings;
mod kernels;
pub(crate) mod rules;

pub use findings::Finding;
pub(crate) use findings::{Findings, report};
pub use rules::{Rule, Severity};

use crate::CodeObject;

/// Runs every rule that needs only the object.
pub fn object(object: &CodeObject<'_>) -> Vec<Finding> {
    let backend = &*object.backend;
    let mut findings = Findings::without(backend.exempt_rules());
    let mut kernels = Vec::new();
    for kernel in object.kernels() {
        match kernel {
            Ok(kernel) => kernels.push(kernel),
            Err(fault) => report!(findings, UNREADABLE, "{fault}"),
        }
    }
    backend.check(&kernels, &mut findings);
    kernels::check(backend, &kernels, &mut findings);
    findings.into_vec()
}
