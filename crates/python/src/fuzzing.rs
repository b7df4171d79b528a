//! Fuzzing a program, and reducing a file.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use hsaco::Options;
use hsaco_sample::{Finding, Fuzzer, Program, Reduction};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::arguments::{self, Keywords, Many, Source, items};
use crate::errors::{self, Failure, Result};
use crate::generating::{Count, mutator, read, sampler, traits};
use crate::values::{self, Any};
use crate::work::{attached, detached};

/// Runs a command on samples, on `source` and on their mutants, and writes a small file for each finding into the
/// folder `output`, as `hsaco fuzz` does.
///
/// `command` is a list of words, in which "{}" is the file. Without it, the file goes to standard input. `count` files are
/// made, or as many as fit into `time` seconds. A run may take `timeout` seconds and `memory` bytes, and must not print
/// `match`. With `compare`, it prints a JSON line for each kernel, which is held against the truth. The other keywords are
/// those of `sample` and `mutate`. Ctrl-C leaves what was found in the folder.
#[pyfunction]
#[pyo3(signature = (
    command, output, source = None, *, seed = 0, count = None, time = None, timeout = 10.0, memory = 2147483648,
    r#match = None, compare = false, kind = None, code_object_version = None, kernels = None, linked = None, wrap = None,
    without = None, jobs = None, **selection
))]
pub(crate) fn fuzz<'py>(
    py: Python<'py>,
    command: Vec<PathBuf>,
    output: PathBuf,
    source: Option<Source>,
    seed: u64,
    count: Option<u64>,
    time: Option<f64>,
    timeout: f64,
    memory: u64,
    r#match: Option<Many<String>>,
    compare: bool,
    kind: Option<Many<String>>,
    code_object_version: Option<Many<u8>>,
    kernels: Option<Count>,
    linked: Option<bool>,
    wrap: Option<Many<String>>,
    without: Option<Many<String>>,
    jobs: Option<NonZero<usize>>,
    selection: Option<Keywords>,
) -> Result<Any<'py>> {
    let program = Program::new(command).timeout(seconds(timeout)?).memory(memory).matching(items(r#match));
    let target = selection.map(|it| it.get_item("target")).transpose()?.flatten();
    let target = target.map_or(Ok(None), |target| target.extract())?;
    let has_wrap = wrap.is_some();
    let mut sampler = sampler(target, code_object_version, kernels, linked, wrap)?.without(traits(without)?);
    if !has_wrap {
        sampler = sampler.wrappings(Fuzzer::WRAPPINGS.iter().copied());
    }
    let mut fuzzer = Fuzzer::new(program).sampler(sampler).mutator(mutator(kind)?).seed(seed).compare(compare);
    let chosen = arguments::selection(selection)?;
    match source {
        Some(source) => {
            let files = detached(py, || source.open(&Options::new())?.select(&chosen))?;
            fuzzer = fuzzer.inputs(files);
        }
        None if selection.into_iter().flatten().any(|(name, it)| name.to_string() != "target" && !it.is_none()) => {
            return Err(Failure::invalid("kernel and object select in files, and none is given"));
        }
        None => {}
    }
    fuzzer = time.map(seconds).transpose()?.into_iter().fold(fuzzer, Fuzzer::time);
    fuzzer = jobs.into_iter().fold(count.into_iter().fold(fuzzer, Fuzzer::count), Fuzzer::threads);

    let report = detached(py, || fuzzer.run(output, |_| is_uninterrupted()))?;
    for remark in &report.remarks {
        py.import("warnings")?.call_method1("warn", (remark, errors::class(py, "Remark")?))?;
    }
    let fields = PyDict::new(py);
    for (name, list) in
        [("findings", report.findings), ("refused", report.refused), ("unconfirmed", report.unconfirmed)]
    {
        fields.set_item(name, values::rows(py, &Finding::SCHEMA, list.iter().map(Finding::row))?)?;
    }
    fields.set_item("runs", report.runs)?;
    Ok(values::class(py, "Faults")?.call((), Some(&fields))?)
}

/// Shrinks a file while `still_fails(bytes)` is true, which it must be for the file itself.
///
/// Containers go first, then objects, kernels, code, sections, notes, arguments and keys, and then runs of bytes. The
/// result shows the crash, and is not meant to run on a GPU. An exception from `still_fails` ends the work.
///
/// In place of a function, a list of words with "{}" for the file is a command, which must go on failing as it does on
/// the whole. `match`, `timeout` (else 60 seconds) and `memory` are only for that, as in `hsaco reduce`.
#[pyfunction]
#[pyo3(signature = (source, still_fails, *, r#match = None, timeout = None, memory = None))]
pub(crate) fn reduce<'py>(
    source: Source,
    still_fails: Any<'py>,
    r#match: Option<String>,
    timeout: Option<f64>,
    memory: Option<u64>,
) -> Result<Any<'py>> {
    let py = still_fails.py();
    let small = if still_fails.is_callable() {
        if r#match.is_some() || timeout.is_some() || memory.is_some() {
            return Err(Failure::invalid("match, timeout and memory are for a command, and not for a function"));
        }
        reduce_by_function(py, source, &still_fails.unbind())?
    } else {
        let program = Program::new(still_fails.extract::<Vec<PathBuf>>()?);
        let program = program.timeout(seconds(timeout.unwrap_or(60.0))?).memory(memory.unwrap_or(0)).matching(r#match);
        detached(py, || program.reduce(&source.open(&Options::new())?, is_uninterrupted))?
    };
    let instance = values::class(py, "Reduced")?.call1((PyBytes::new(py, &small.bytes),))?;
    instance.setattr("runs", small.runs)?;
    instance.setattr("reason", small.reason)?;
    Ok(instance)
}

fn reduce_by_function(py: Python, source: Source, still_fails: &Py<PyAny>) -> Result<Reduction> {
    let ask = |bytes: &[u8]| {
        attached(|py| {
            py.check_signals().and_then(|()| still_fails.call1(py, (PyBytes::new(py, bytes),))?.is_truthy(py))
        })
    };
    let small = detached(py, || {
        let file = read(source)?;
        ask(&file)?.then(|| Reduction::of(&file, ask)).transpose()
    })?;
    small.ok_or_else(|| Failure::invalid("still_fails is false for the file itself, so there is nothing to keep"))
}

fn is_uninterrupted() -> bool {
    attached(|py| py.check_signals()).is_ok()
}

fn seconds(number: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(number).map_err(|_| Failure::invalid(format_args!("{number} is no number of seconds")))
}
