//! `check` and `diff`.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use hsaco::check::{self, Checks, Found, Rule};
use hsaco::diff::Gates;
use hsaco::schemas;
use pyo3::prelude::*;

use super::File;
use super::code::with_code;
use crate::arguments::{self, Keywords, Many, Source, launch, listed, parsed};
use crate::comparison::Comparison;
use crate::errors::{Failure, Result};
use crate::values::{self, Any};
use crate::work::detached;

#[pymethods]
impl File {
    /// What would keep the code from loading or running: the rows of `hsaco check`.
    ///
    /// The command fails if the `severity` of one is "error". Every bundle must load on each `gpu`, and the release
    /// `rocm`, such as "6.2", must be able to read it. A kernel that meets a condition of `deny` is an error. `allow`
    /// names rules to leave out. `code` checks the instructions too, with LLVM. It raises UnsupportedError if there was
    /// nothing that it could judge, or if it finds no error and something is "not-judged".
    #[pyo3(signature = (
        *, gpu = None, rocm = None, deny = None, allow = None, dynamic_lds = None, workgroup_size = None, code = false,
        profile = None, **selection
    ))]
    fn check<'py>(
        &self,
        py: Python<'py>,
        gpu: Option<Many<String>>,
        rocm: Option<&str>,
        deny: Option<Many<String>>,
        allow: Option<Many<String>>,
        dynamic_lds: Option<u32>,
        workgroup_size: Option<NonZero<u32>>,
        code: bool,
        profile: Option<PathBuf>,
        selection: Option<Keywords>,
    ) -> Result<Vec<Any<'py>>> {
        let (checks, launch) = (checks(gpu, rocm, deny, allow)?, launch(dynamic_lds, workgroup_size));
        let found =
            self.read_profiled(py, selection, profile, |files| with_code(files.launch(launch), code)?.check(&checks))?;
        values::rows(py, &schemas::FINDING, found.iter().map(Found::row))
    }

    /// One verdict for each file: the rows of `hsaco check --summary`. It takes what `check` does.
    #[pyo3(signature = (
        *, gpu = None, rocm = None, deny = None, allow = None, dynamic_lds = None, workgroup_size = None, code = false,
        profile = None, **selection
    ))]
    fn verdicts<'py>(
        &self,
        py: Python<'py>,
        gpu: Option<Many<String>>,
        rocm: Option<&str>,
        deny: Option<Many<String>>,
        allow: Option<Many<String>>,
        dynamic_lds: Option<u32>,
        workgroup_size: Option<NonZero<u32>>,
        code: bool,
        profile: Option<PathBuf>,
        selection: Option<Keywords>,
    ) -> Result<Vec<Any<'py>>> {
        let (checks, launch) = (checks(gpu, rocm, deny, allow)?, launch(dynamic_lds, workgroup_size));
        let verdicts = self
            .read_profiled(py, selection, profile, |files| with_code(files.launch(launch), code)?.verdicts(&checks))?;
        values::rows(py, &schemas::VERDICT, verdicts)
    }

    /// How many files are "with_code", "without_code" or "not_searched": the last line of `hsaco check`.
    ///
    /// A wheel counts as its members do. `check` has a finding "not-searched" for each of the last kind.
    fn file_counts(&self, py: Python) -> Result<BTreeMap<&'static str, usize>> {
        let counts = self.read(py, None, |files| files.file_counts())?;
        let named = [
            ("with_code", counts.with_code),
            ("without_code", counts.without_code),
            ("not_searched", counts.not_searched),
        ];
        Ok(named.into())
    }

    /// Compares the kernels with those of a newer build. Either may be a saved `hsaco kernels --format json`.
    ///
    /// Every difference fails, unless `fail_on_increase` or `fail_on_decrease` names the fields that count, or
    /// `fail_on_added` or `fail_on_removed` is set. With `code`, the bytes of the kernels, functions and variables are
    /// compared too. With `allow="not-judged"`, what a gate cannot judge passes.
    #[pyo3(signature = (
        new, *, fail_on_increase = None, fail_on_decrease = None, fail_on_added = false, fail_on_removed = false,
        code = false, allow = None, dynamic_lds = None, workgroup_size = None, **selection
    ))]
    fn diff(
        &self,
        py: Python,
        new: Source,
        fail_on_increase: Option<Many<String>>,
        fail_on_decrease: Option<Many<String>>,
        fail_on_added: bool,
        fail_on_removed: bool,
        code: bool,
        allow: Option<Many<String>>,
        dynamic_lds: Option<u32>,
        workgroup_size: Option<NonZero<u32>>,
        selection: Option<Keywords>,
    ) -> Result<Comparison> {
        let gates = Gates::new()
            .increase(listed(fail_on_increase, str::parse)?)
            .decrease(listed(fail_on_decrease, str::parse)?)
            .added(fail_on_added)
            .removed(fail_on_removed)
            .code(code)
            .allow(listed(allow, Rule::find)?);
        let new = arguments::select(&detached(py, || new.open(&self.options))?, selection)?;
        let launch = launch(dynamic_lds, workgroup_size);
        self.read(py, selection, |old| old.launch(launch).diff(&new.launch(launch), &gates)).map(Comparison)
    }
}

pub(super) fn checks(
    gpu: Option<Many<String>>,
    rocm: Option<&str>,
    deny: Option<Many<String>>,
    allow: Option<Many<String>>,
) -> Result<Checks> {
    let names_gpus = gpu.is_some();
    let gpus = listed(gpu, check::gpu)?;
    // A list that a filter has left empty must not pass for a check that every GPU is served.
    if names_gpus && gpus.is_empty() {
        return Err(Failure::invalid("gpu is empty, so no GPU would be checked: None checks without one"));
    }
    let checks = Checks::new().gpus(gpus).rocm(rocm.map(str::parse).transpose()?);
    Ok(checks.deny(parsed(deny)?).allow(listed(allow, Rule::find)?))
}

/// The rules of `check`, or only those with these names: what `--list-rules` and `--explain` print.
#[pyfunction]
#[pyo3(signature = (name = None))]
pub(crate) fn rules(py: Python<'_>, name: Option<Many<String>>) -> Result<Vec<Any<'_>>> {
    let rules = if name.is_some() { listed(name, Rule::find)? } else { Rule::all().collect() };
    values::rows(py, &schemas::RULE, rules.into_iter().map(Rule::row))
}
