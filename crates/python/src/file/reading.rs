//! The methods that list and copy out.

use std::num::NonZero;
use std::path::PathBuf;

use hsaco::Language;
use hsaco::rows::{DumpFormat, NoteChoice, Query, SizeBy};
use hsaco::schemas;
use pyo3::prelude::*;

use super::File;
use super::code::with_code;
use crate::arguments::{Keywords, Many, NumberOrText, choice, launch, listed, parsed};
use crate::errors::Result;
use crate::kernel::Kernel;
use crate::values::{self, Any, collect, gather};

#[pymethods]
impl File {
    /// The code objects: the rows of `hsaco ls`.
    #[pyo3(signature = (**selection))]
    fn objects<'py>(&self, py: Python<'py>, selection: Option<Keywords>) -> Result<Vec<Any<'py>>> {
        values::rows(py, &schemas::OBJECT, self.read(py, selection, |files| files.objects())?)
    }

    /// Each target with its objects, kernels and bytes: the rows of `hsaco ls --summary`.
    #[pyo3(signature = (**selection))]
    fn targets<'py>(&self, py: Python<'py>, selection: Option<Keywords>) -> Result<Vec<Any<'py>>> {
        values::rows(py, &schemas::TARGET, self.read(py, selection, |files| files.targets())?)
    }

    /// The kernels, with all that `hsaco kernels` and `hsaco show` say of them.
    ///
    /// `where` is a condition such as "occupancy<4 && wavefront_size==64". `sort` names fields: numbers go from the
    /// largest and text from A, unless `reverse` is set. `top` keeps only so many. Occupancy takes in what a launch adds:
    /// `dynamic_lds` in bytes, and `workgroup_size` in work-items. `code` reads the instructions too, with LLVM, for
    /// fields such as `used_vgprs`. `profile` is the path of a CSV file of rocprofv3 or rocprof, or of PyTorch's trace:
    /// it keeps the kernels that ran, hottest first and as they were launched.
    #[pyo3(signature = (
        *, r#where = None, sort = None, reverse = false, top = None, dynamic_lds = None, workgroup_size = None,
        code = false, profile = None, **selection
    ))]
    fn kernels(
        &self,
        py: Python,
        r#where: Option<Many<String>>,
        sort: Option<Many<String>>,
        reverse: bool,
        top: Option<usize>,
        dynamic_lds: Option<u32>,
        workgroup_size: Option<NonZero<u32>>,
        code: bool,
        profile: Option<PathBuf>,
        selection: Option<Keywords>,
    ) -> Result<Vec<Kernel>> {
        let query = Query::new().conditions(parsed(r#where)?).sort(listed(sort, str::parse)?).reverse(reverse).top(top);
        let launch = launch(dynamic_lds, workgroup_size);
        let kernels = self.read_profiled(py, selection, profile, |files| {
            with_code(files.launch(launch), code)?.owned_kernels(&query)
        })?;
        Ok(kernels.into_iter().map(Kernel).collect())
    }

    /// Where the bytes of GPU code go: the rows of `hsaco size`, the largest first.
    ///
    /// `by` is "section", "target", "kernel", "template" or "file". Rows beyond the `top` ones count among the rest.
    #[pyo3(signature = (by = "section", *, top = None, **selection))]
    fn size<'py>(
        &self,
        py: Python<'py>,
        by: &str,
        top: Option<usize>,
        selection: Option<Keywords>,
    ) -> Result<Vec<Any<'py>>> {
        use SizeBy::*;
        let choices =
            [("section", Section), ("target", Target), ("kernel", Kernel), ("template", Template), ("file", File)];
        let by = choice("by", by, &choices)?;
        values::rows(py, &schemas::SIZE, self.read(py, selection, |files| files.sizes(by, top))?)
    }

    /// The assembler's block for the descriptor of each kernel, as `hsaco show --format asm` prints them.
    #[pyo3(signature = (**selection))]
    fn descriptor_assembly(&self, py: Python, selection: Option<Keywords>) -> Result<String> {
        self.read(py, selection, |files| Ok(gather(files, |it| Ok([it.descriptors_as_assembly()?]))?.concat()))
    }

    /// The metadata of each object that has some, as plain dicts and lists under its own keys. `apply` takes it back.
    #[pyo3(signature = (**selection))]
    fn metadata<'py>(&self, py: Python<'py>, selection: Option<Keywords>) -> Result<Vec<Any<'py>>> {
        // As trees, all documents together would take ten times the memory.
        let documents = self.read(py, selection, |files| gather(files, |object| object.dump(DumpFormat::Msgpack)))?;
        let convert = |document: Vec<u8>| {
            py.check_signals()?;
            Ok(values::to_python(py, &py.detach(|| hsaco::note::Value::from_msgpack(&document))?)?)
        };
        documents.into_iter().map(convert).collect()
    }

    /// What `hsaco metadata` prints, as "yaml", "json" or "msgpack". `apply` takes it back.
    #[pyo3(signature = (format = "yaml", **selection))]
    fn dump_metadata(&self, py: Python, format: &str, selection: Option<Keywords>) -> Result<Vec<u8>> {
        let formats = [("yaml", DumpFormat::Yaml), ("json", DumpFormat::Json), ("msgpack", DumpFormat::Msgpack)];
        let format = choice("format", format, &formats)?;
        self.read(py, selection, |files| Ok(gather(files, |object| object.dump(format))?.concat()))
    }

    /// The raw note records: the rows of `hsaco notes`.
    #[pyo3(signature = (**selection))]
    fn notes<'py>(&self, py: Python<'py>, selection: Option<Keywords>) -> Result<Vec<Any<'py>>> {
        values::rows(py, &schemas::NOTE, self.read(py, selection, |files| gather(files, |object| object.note_rows()))?)
    }

    /// The data of one record of the only selected object. `note` is its number, "OWNER" or "OWNER:TYPE".
    #[pyo3(signature = (note, **selection))]
    fn dump_note(&self, py: Python, note: NumberOrText<usize>, selection: Option<Keywords>) -> Result<Vec<u8>> {
        let note = note.read(NoteChoice::Number)?;
        self.read(py, selection, |files| files.note_data(&note))
    }

    /// The only selected object, decompressed.
    #[pyo3(signature = (**selection))]
    fn dump_object(&self, py: Python, selection: Option<Keywords>) -> Result<Vec<u8>> {
        self.read(py, selection, |files| files.walk_one(|object| Ok(Some(object.bytes().to_vec()))))
    }

    /// Copies each object into a file of its own in a folder, which is made if need be, and says where each went.
    #[pyo3(signature = (output, **selection))]
    fn extract<'py>(&self, py: Python<'py>, output: PathBuf, selection: Option<Keywords>) -> Result<Vec<Any<'py>>> {
        values::rows(
            py,
            &schemas::EXTRACTED,
            self.read(py, selection, |files| collect(|take| files.extract(output, take)))?,
        )
    }

    /// Source code with a struct for the argument block of each kernel. `lang` is "c", "rust" or "python".
    #[pyo3(signature = (lang, **selection))]
    fn bindings(&self, py: Python, lang: &str, selection: Option<Keywords>) -> Result<String> {
        let language =
            choice("lang", lang, &[("c", Language::C), ("rust", Language::Rust), ("python", Language::Python)])?;
        self.read(py, selection, |files| files.bindings(language))
    }

    /// One HTML page with charts and a searchable table of kernels. Its heading is `title`, or else the paths.
    #[pyo3(signature = (
        *, title = None, dynamic_lds = None, workgroup_size = None, code = false, profile = None, **selection
    ))]
    fn report(
        &self,
        py: Python,
        title: Option<&str>,
        dynamic_lds: Option<u32>,
        workgroup_size: Option<NonZero<u32>>,
        code: bool,
        profile: Option<PathBuf>,
        selection: Option<Keywords>,
    ) -> Result<String> {
        let launch = launch(dynamic_lds, workgroup_size);
        self.read_profiled(py, selection, profile, |files| {
            with_code(files.launch(launch), code)?.report(title.unwrap_or(files.name()))
        })
    }
}
