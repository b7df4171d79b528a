//! Samples and mutants.

use hsaco::note::Value;
use hsaco::rows::Row;
use hsaco::{Bytes, Options};
use hsaco_sample::{Damage, Linkage, Mutant, Mutator, Preserver, Sampler, Trait, Wrapping};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use self_cell::self_cell;

use crate::arguments::{Many, Source, choice, items, listed};
use crate::errors::{Failure, Result};
use crate::values::{self, Any};
use crate::work::detached;

#[derive(FromPyObject)]
pub(crate) enum Count {
    #[pyo3(annotation = "int")]
    Exactly(u32),
    #[pyo3(annotation = "tuple[int, int]")]
    Between(u32, u32),
}

/// A valid code object, made from a seed with no compiler: what `hsaco sample` writes for that seed.
///
/// `target` takes globs or target ids. `kernels` is a count, or the least and the most. `linked` is True for linked
/// objects and False for relocatable ones. `wrap` is "bare", "bundle", "compressed" or "library". `without` names traits
/// to leave out, such as "debug-info". Whatever is left open varies. The result has the `traits` and the `kernels` of
/// its row in the manifest.
#[pyfunction]
#[pyo3(signature = (seed = 0, *, target = None, code_object_version = None, kernels = None, linked = None, wrap = None, without = None))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub(crate) fn sample(
    py: Python<'_>,
    seed: u64,
    target: Option<Many<String>>,
    code_object_version: Option<Many<u8>>,
    kernels: Option<Count>,
    linked: Option<bool>,
    wrap: Option<Many<String>>,
    without: Option<Many<String>>,
) -> Result<Any<'_>> {
    let sampler = sampler(target, code_object_version, kernels, linked, wrap)?.without(traits(without)?);
    let sample = py.detach(|| sampler.sample(seed))?;
    let instance = py.import("hsaco._sample")?.getattr("Sample")?.call1((PyBytes::new(py, &sample.bytes),))?;
    instance.setattr("seed", seed)?;
    instance.setattr("traits", sample.traits.iter().map(|it| it.name()).collect::<Vec<_>>())?;
    // As JSON has them, so that they equal the manifest's.
    let kernel = |row: &Row| values::to_python(py, &Value::map(row.iter().map(|(name, it)| (name, it.to_value()))));
    instance.setattr("kernels", sample.kernels.iter().map(kernel).collect::<PyResult<Vec<_>>>()?)?;
    Ok(instance)
}

pub(crate) fn traits(without: Option<Many<String>>) -> Result<Vec<Trait>> {
    let names: Vec<_> = Trait::ALL.iter().map(|&it| (it.name(), it)).collect();
    listed(without, |word| choice("without", word, &names))
}

pub(crate) fn sampler(
    target: Option<Many<String>>,
    code_object_version: Option<Many<u8>>,
    kernels: Option<Count>,
    linked: Option<bool>,
    wrap: Option<Many<String>>,
) -> Result<Sampler> {
    const WRAPPINGS: [(&str, Wrapping); 4] = [
        ("bare", Wrapping::Bare),
        ("bundle", Wrapping::Bundle),
        ("compressed", Wrapping::Compressed),
        ("library", Wrapping::Library),
    ];
    let mut sampler = Sampler::new().targets_matching(listed(target, |glob| Ok::<_, Failure>(glob.to_owned()))?)?;
    if code_object_version.is_some() {
        sampler = sampler.versions(items(code_object_version));
    }
    if wrap.is_some() {
        sampler = sampler.wrappings(listed(wrap, |word| choice("wrap", word, &WRAPPINGS))?);
    }
    if let Some(linked) = linked {
        sampler = sampler.linkage(if linked { Linkage::Linked } else { Linkage::Relocatable });
    }
    Ok(match kernels {
        Some(Count::Exactly(count)) => sampler.kernels(count..=count),
        Some(Count::Between(least, most)) => sampler.kernels(least..=most),
        None => sampler,
    })
}

/// A copy of a file, damaged in one place: what `hsaco mutate` writes for that seed.
///
/// The sizes and hashes around the place are made right, so that the damage reaches the inner parser. `kind` limits the
/// kinds of damage, such as "lengths". A mutant can be mutated again.
///
/// With `preserve` it does no damage, and gives other bytes with the same meaning. `without` names traits to leave out.
#[pyfunction]
#[pyo3(signature = (source, seed = 0, *, kind = None, preserve = false, without = None))]
pub(crate) fn mutate(
    py: Python<'_>,
    source: Source,
    seed: u64,
    kind: Option<Many<String>>,
    preserve: bool,
    without: Option<Many<String>>,
) -> Result<Any<'_>> {
    match (preserve, &kind, &without) {
        (true, Some(_), _) => return Err(Failure::invalid("preserve does no damage, so it takes no kind")),
        (false, _, Some(_)) => return Err(Failure::invalid("without needs preserve")),
        (true, None, _) => return variant(py, source, seed, &Preserver::new().without(traits(without)?)),
        (false, _, None) => {}
    }
    let mutator = mutator(kind)?;
    let mutant = detached(py, || Ok(mutator.in_turn(&read(source)?, seed)))?;
    Ok(to_python(py, &mutant.ok_or_else(|| Failure::invalid("the file has no place for this kind of damage"))?)?)
}

fn variant<'py>(py: Python<'py>, source: Source, seed: u64, preserver: &Preserver) -> Result<Any<'py>> {
    let variant = detached(py, || Ok(preserver.rewrite(&read(source)?, seed)))?;
    let variant = variant.ok_or_else(|| Failure::invalid(Preserver::NO_VARIANT))?;
    let instance = values::class(py, "Mutant")?.call1((PyBytes::new(py, &variant.bytes),))?;
    instance.setattr("kind", "preserve")?;
    instance.setattr("object", py.None())?;
    instance.setattr("description", variant.description())?;
    Ok(instance)
}

pub(crate) fn mutator(kind: Option<Many<String>>) -> Result<Mutator> {
    let names: Vec<_> = Damage::ALL.iter().map(|&kind| (kind.name(), kind)).collect();
    Ok(match kind {
        Some(_) => Mutator::new().kinds(listed(kind, |word| choice("kind", word, &names))?),
        None => Mutator::new(),
    })
}

type Cuts<'a> = Box<dyn Iterator<Item = Mutant> + Send + Sync + 'a>;

self_cell! {
    struct OwnedCuts {
        owner: Bytes,
        #[not_covariant]
        dependent: Cuts,
    }
}

/// The iterator that `truncations` returns.
#[pyclass(module = "hsaco._native")]
pub(crate) struct Truncations(OwnedCuts);

#[pymethods]
impl Truncations {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        py.detach(|| self.0.with_dependent_mut(|_, cuts| cuts.next())).map(|cut| to_python(py, &cut)).transpose()
    }
}

/// Yields a file cut at every boundary of its headers, tables and sections, as `hsaco mutate --each-boundary` does.
#[pyfunction]
pub(crate) fn truncations(py: Python, source: Source) -> Result<Truncations> {
    detached(py, || Ok(Truncations(OwnedCuts::new(read(source)?, |file| Box::new(hsaco_sample::truncations(file))))))
}

pub(crate) fn read(source: Source) -> hsaco::Result<Bytes> {
    source.open(&Options::new())?.bytes()
}

fn to_python<'py>(py: Python<'py>, mutant: &Mutant) -> PyResult<Any<'py>> {
    let instance = values::class(py, "Mutant")?.call1((PyBytes::new(py, &mutant.bytes),))?;
    instance.setattr("kind", mutant.kind.name())?;
    instance.setattr("object", mutant.object)?;
    instance.setattr("description", &mutant.description)?;
    Ok(instance)
}
