//! The methods that make a changed file, and those that save it.

use std::path::PathBuf;

use hsaco::check::Rule;
use hsaco::rows::NoteChoice;
use hsaco::save::Step;
use hsaco::schemas;
use hsaco::{Assignment, Changed, Destination, Files, NoteChange, Patch, Patched};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyMapping};

use super::{File, State};
use crate::arguments::{self, Data, Keywords, Many, NumberOrText, Source, items, listed};
use crate::errors::{Failure, Result};
use crate::values::{self, Any};
use crate::work::detached;

impl File {
    /// A new file with one more patch.
    fn patch(&self, py: Python, patch: Patch, selection: Option<Keywords>) -> Result<Self> {
        let selection = arguments::selection(selection)?;
        let patched = detached(py, || match &self.state {
            State::Opened(files) => files.select(&selection)?.patch(&patch),
            State::Edited(patched) => patched.select(&selection)?.patch(&patch),
        })?;
        Ok(self.followed_by(patched))
    }

    fn followed_by(&self, patched: Patched) -> Self {
        Self { state: State::Edited(patched.into()), options: self.options.clone() }
    }

    fn edited(&self) -> Result<&Patched> {
        match &self.state {
            State::Edited(patched) => Ok(patched),
            State::Opened(_) => {
                Err(Failure::invalid("this file has not been edited: an edit returns a new one, which is to be saved"))
            }
        }
    }
}

#[pymethods]
impl File {
    /// A new file with each finding of `check` repaired that has one right repair. `check` on it gives the rest.
    ///
    /// With `rocm`, such as "7.2", it also converts what that release would refuse, and with `gpu` only the code for those
    /// devices. `code` takes register counts and the wave size from the instructions, with LLVM. `rule` names the only rules
    /// to repair.
    #[pyo3(signature = (*, rocm = None, gpu = None, code = false, rule = None, **selection))]
    fn fix(
        &self,
        py: Python,
        rocm: Option<&str>,
        gpu: Option<Many<String>>,
        code: bool,
        rule: Option<Many<String>>,
        selection: Option<Keywords>,
    ) -> Result<Self> {
        let checks = super::gates::checks(gpu, rocm, None, None)?;
        self.patch(py, Patch::fix(checks, listed(rule, Rule::find)?).code(code), selection)
    }

    /// A new file with metadata keys and descriptor fields changed, in every copy.
    ///
    /// `values` maps keys such as ".vgpr_count", ".args[2].name" or "rsrc1.enable_ieee_mode" to their values. `unset`
    /// names keys or items to remove afterwards. `create` allows a key that is not known. An edit that would contradict
    /// the code raises RefusedError, unless `force` is set. With `code`, which needs LLVM, a register count may fall to
    /// what the instructions use.
    #[pyo3(signature = (values = None, *, unset = None, create = false, code = false, force = false, **selection))]
    fn set(
        &self,
        py: Python,
        values: Option<&Bound<PyMapping>>,
        unset: Option<Many<String>>,
        create: bool,
        code: bool,
        force: bool,
        selection: Option<Keywords>,
    ) -> Result<Self> {
        let mut assignments = Vec::new();
        for pair in values.map(|values| values.items()).transpose()?.into_iter().flatten() {
            let (key, value): (String, Any) = pair.extract()?;
            assignments.push(Assignment::Set(key, values::from_python(&value)?));
        }
        assignments.extend(items(unset).into_iter().map(Assignment::Unset));
        self.patch(py, Patch::assign(assignments).create(create).code(code).force(force), selection)
    }

    /// A new file with edited metadata taken back. Only what differs is changed, and the descriptors follow.
    ///
    /// `document` is what `metadata` or `dump_metadata` gave, one dict of the former, lines of YAML or JSON, or a path.
    /// Several documents go to as many objects, in order.
    #[pyo3(signature = (document, *, create = false, force = false, **selection))]
    fn apply(
        &self,
        py: Python,
        document: &Any,
        create: bool,
        force: bool,
        selection: Option<Keywords>,
    ) -> Result<Self> {
        let dump = if document.is_instance_of::<PyDict>() {
            Files::from_bytes(values::from_python(document)?.to_msgpack())
        } else if let Ok(list) = document.cast::<PyList>() {
            let each = list.iter().map(|document| Ok(values::from_python(&document)?.to_msgpack()));
            Files::from_bytes(each.collect::<Result<Vec<_>>>()?.concat())
        } else if let Some(text) = document.extract::<String>().ok().filter(|text| text.contains('\n')) {
            Files::from_bytes(text)
        } else {
            let source: Source = document.extract()?;
            detached(py, || source.open(&hsaco::Options::new()))?
        };
        let patch = detached(py, || Patch::apply(&dump))?;
        self.patch(py, patch.create(create).force(force), selection)
    }

    /// A new file in which a kernel, given by its mangled or demangled name, has another name.
    ///
    /// In a host binary this is refused, since the host code registers the kernel under its old name.
    #[pyo3(signature = (old, new, *, force = false, **selection))]
    fn rename(&self, py: Python, old: &str, new: &str, force: bool, selection: Option<Keywords>) -> Result<Self> {
        self.patch(py, Patch::rename(old, new).force(force), selection)
    }

    /// A new file in which code has the target ID of another GPU that runs it. With `add`, the old entry stays too.
    ///
    /// With `add` and no selection, it chooses the source target in each bundle, and passes over what already serves the target.
    /// In a folder, a file that is named after its GPU gets a copy under the new name.
    /// With `code`, which needs LLVM, not even `force` moves code to a processor that lacks one of its instructions.
    #[pyo3(signature = (to, *, add = false, code = false, force = false, **selection))]
    fn retarget(
        &self,
        py: Python,
        to: &str,
        add: bool,
        code: bool,
        force: bool,
        selection: Option<Keywords>,
    ) -> Result<Self> {
        let patch = if add { Patch::add_target(to.parse()?) } else { Patch::retarget(to.parse()?) };
        self.patch(py, patch.code(code).force(force), selection)
    }

    /// A new file with raw note records removed, added or merged, in this order.
    ///
    /// `remove` takes a note's number, "OWNER" or "OWNER:TYPE". `add` takes (owner, type, data). `merge` folds several
    /// metadata notes into one.
    #[pyo3(signature = (*, remove = None, add = None, merge = false, force = false, **selection))]
    fn edit_notes(
        &self,
        py: Python,
        remove: Option<Many<NumberOrText<usize>>>,
        add: Option<Many<(String, u32, Data)>>,
        merge: bool,
        force: bool,
        selection: Option<Keywords>,
    ) -> Result<Self> {
        let removals = items(remove).into_iter().map(|note| note.read(NoteChoice::Number).map(NoteChange::Remove));
        let mut changes = removals.collect::<Result<Vec<_>>>()?;
        changes.extend(items(add).into_iter().map(|(owner, kind, data)| NoteChange::Add(owner, kind, data.0.to_vec())));
        changes.extend(merge.then_some(NoteChange::Merge));
        self.patch(py, Patch::notes(changes).force(force), selection)
    }

    /// A new file with a code object in the place of the only selected one, or else of the only one for its target.
    #[pyo3(signature = (replacement, *, force = false, **selection))]
    fn replace(&self, py: Python, replacement: Source, force: bool, selection: Option<Keywords>) -> Result<Self> {
        let object = detached(py, || replacement.open(&hsaco::Options::new()))?;
        let patch = detached(py, || Patch::replace(&object))?;
        self.patch(py, patch.force(force), selection)
    }

    /// A new file without the code that none of the GPUs in `keep` can load.
    ///
    /// `strip_debug` drops the debug sections of the rest. `compress` gives all bundles one compressed form, and `rocm`,
    /// such as "6.3", one that this release reads. `delete` drops whole files that are only for other GPUs.
    #[pyo3(signature = (keep = None, *, compress = false, rocm = None, strip_debug = false, delete = false, force = false))]
    fn prune(
        &self,
        py: Python,
        keep: Option<Many<String>>,
        compress: bool,
        rocm: Option<&str>,
        strip_debug: bool,
        delete: bool,
        force: bool,
    ) -> Result<Self> {
        let (keep, rocm) = (listed(keep, str::parse)?, rocm.map(str::parse).transpose()?);
        let patch = Patch::prune(keep).compress(compress).rocm(rocm).strip_debug(strip_debug).delete(delete);
        self.patch(py, patch.force(force), None)
    }

    /// A new file with the selected objects in one bundle, as clang makes it for HIP. `open` takes a list of objects.
    #[pyo3(signature = (*, compress = false, **selection))]
    fn bundle(&self, py: Python, compress: bool, selection: Option<Keywords>) -> Result<Self> {
        Ok(self.followed_by(self.read(py, selection, |files| files.bundle(compress))?))
    }

    /// What all edits so far have changed, as read back from their results.
    #[getter]
    fn changes<'py>(&self, py: Python<'py>) -> Result<Vec<Any<'py>>> {
        let State::Edited(patched) = &self.state else { return Ok(Vec::new()) };
        values::rows(py, &schemas::CHANGE, patched.changes().iter().flat_map(Changed::rows))
    }

    /// Writes the file, or for a folder those of its files in which an edit selected something. With `copy_rest`, the
    /// folder's other files and links go along, so that `output` can stand in for it.
    ///
    /// The result is read back before it replaces anything, and a failure leaves the old file whole. Saving over the
    /// original raises ConflictError if something else has changed that in the meantime.
    #[pyo3(signature = (output, *, copy_rest = false))]
    fn save(&self, py: Python, output: PathBuf, copy_rest: bool) -> Result<()> {
        if let (State::Opened(files), false) = (&self.state, copy_rest) {
            return detached(py, || files.output(output)?.write(files.bytes()?));
        }
        let patched = self.edited()?;
        detached(py, || patched.save_to(&destination(output, copy_rest)))
    }

    /// Saves each changed file over its original.
    fn save_in_place(&self, py: Python) -> Result<()> {
        let patched = self.edited()?;
        detached(py, || patched.save_in_place())
    }

    /// Each path that `save` would write, link or delete, or without an `output` `save_in_place`. Nothing is written.
    ///
    /// It refuses what saving would refuse.
    #[pyo3(signature = (output = None, *, copy_rest = false))]
    fn plan<'py>(&self, py: Python<'py>, output: Option<PathBuf>, copy_rest: bool) -> Result<Vec<Any<'py>>> {
        if copy_rest && output.is_none() {
            return Err(Failure::invalid("copy_rest needs an output"));
        }
        let patched = self.edited()?;
        let destination = output.map_or(Destination::InPlace, |output| destination(output, copy_rest));
        let steps = detached(py, || {
            let plan = patched.plan_saving(&destination)?;
            let steps = plan.steps();
            plan.dry_run(|_| ()).map(|()| steps)
        })?;
        values::rows(py, &schemas::STEP, steps.iter().map(Step::row))
    }
}

fn destination(output: PathBuf, copy_rest: bool) -> Destination {
    if copy_rest { Destination::StandIn(output) } else { Destination::Path(output) }
}
