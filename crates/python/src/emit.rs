//! What `hsaco/emit.py` calls. Each struct here reads the attributes of the class of the same name there.

use hsaco::emit::{self, Access, AddressSpace, ArgumentKind, Contents, EntryValue, Hidden, KernelKind, ReferenceKind};
use hsaco::target::TargetId;
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{Data, choice};
use crate::errors::{Failure, Result};
use crate::file::File;
use crate::work::detached;

const DEFAULT_VERSION: u8 = 5;

/// They are private, so they stay out of `__all__`.
pub(crate) fn add_functions(module: &Bound<PyModule>) -> PyResult<()> {
    module.setattr("_link", wrap_pyfunction!(link, module)?)?;
    module.setattr("_layout", wrap_pyfunction!(layout, module)?)?;
    module.setattr("_entry_registers", wrap_pyfunction!(entry_registers, module)?)
}

#[pyfunction]
fn link(
    py: Python,
    target: &str,
    kernels: Vec<Bound<PyAny>>,
    functions: Vec<Function>,
    variables: Vec<Variable>,
    printf: Vec<Printf>,
    version: Option<u8>,
) -> Result<File> {
    let mut module = empty_module(target, version)?;
    module.kernels = kernels.iter().map(kernel).collect::<Result<_>>()?;
    module.functions = functions.into_iter().map(Function::convert).collect::<Result<_>>()?;
    module.variables = variables.into_iter().map(Variable::convert).collect::<Result<_>>()?;
    module.printf = printf.into_iter().map(|it| emit::Printf::new(it.id, it.operand_sizes, it.format)).collect();
    detached(py, || module.link()).map(File::of_bytes)
}

/// The fields of `Layout`.
#[pyfunction]
fn layout<'py>(described: &Bound<'py, PyAny>, version: u8) -> Result<(Vec<u32>, Bound<'py, PyDict>, u32, u32)> {
    let layout = kernel(described)?.layout(version)?;
    let hidden_offsets = PyDict::new(described.py());
    for &hidden in Hidden::ALL {
        if let Some(offset) = layout.hidden_offset(hidden) {
            hidden_offsets.set_item(hidden.name(), offset)?;
        }
    }
    Ok((layout.offsets, hidden_offsets, layout.size, layout.alignment))
}

#[pyfunction]
fn entry_registers(described: &Bound<PyAny>, target: &str) -> Result<Vec<(String, String)>> {
    let mut module = empty_module(target, None)?;
    module.kernels.push(kernel(described)?);
    let output = module.emit()?;
    let registers = output.kernels[0].entry_registers(&module.kernels[0]);
    Ok(registers.into_iter().map(|entry| (entry.name, entry.register.to_string())).collect())
}

fn empty_module(target: &str, version: Option<u8>) -> Result<emit::Module> {
    let target: TargetId = target.parse()?;
    let least = target.processor().map_or(0, |processor| processor.min_code_object_version());
    Ok(emit::Module::new(target, version.unwrap_or(DEFAULT_VERSION.max(least))))
}

/// Sets each of these fields to the attribute of its name.
macro_rules! copy {
    ($source:expr => $target:expr; $($field:ident),+) => {
        $($target.$field = attribute($source, stringify!($field))?;)+
    };
}

fn attribute<'py, T: FromPyObjectOwned<'py>>(kernel: &Bound<'py, PyAny>, name: &str) -> PyResult<T> {
    kernel.getattr(name)?.extract::<T>().map_err(|cause| {
        let error = PyTypeError::new_err(format!("Kernel.{name} has a wrong type or is out of range"));
        error.set_cause(kernel.py(), Some(cause.into()));
        error
    })
}

fn kernel(source: &Bound<PyAny>) -> Result<emit::Kernel> {
    let mut kernel = emit::Kernel::default();
    copy!(source => kernel;
        name, max_flat_workgroup_size, reqd_workgroup_size, workgroup_size_hint, max_num_workgroups,
        uniform_work_group_size, cluster_dims, language, language_version, vec_type_hint, device_enqueue_symbol);
    copy!(source => kernel.program;
        vgprs, sgprs, agprs, uses_vcc, uses_flat_scratch, group_segment_size, private_segment_size, uses_dynamic_stack,
        kernarg_size, kernarg_alignment, user_sgpr_count, wavefront_size, float_mode, ieee_mode, dx10_clamp,
        fp16_overflow, exceptions, wgp_mode, memory_ordered, forward_progress, tg_split, prefetch_size, vgpr_spills,
        sgpr_spills);
    kernel.code = attribute::<Data>(source, "code")?.0.to_vec();
    kernel.references = references(attribute(source, "references")?)?;
    let arguments: Vec<Argument> = attribute(source, "arguments")?;
    kernel.arguments = arguments.into_iter().map(Argument::convert).collect::<Result<_>>()?;

    let kinds = [("normal", KernelKind::Normal), ("init", KernelKind::Init), ("fini", KernelKind::Fini)];
    kernel.kind = choice("kind", &attribute::<String>(source, "kind")?, &kinds)?;
    let all: Vec<_> = Hidden::ALL.iter().map(|&hidden| (hidden.name(), hidden)).collect();
    for word in attribute::<Vec<String>>(source, "hidden")? {
        kernel.hidden.push(choice("a hidden argument", &word, &all)?);
    }
    let all: Vec<_> = EntryValue::all().map(|value| (value.name(), value)).collect();
    for word in attribute::<Vec<String>>(source, "entry_values")? {
        kernel.program.entry_values.push(choice("an entry value", &word, &all)?);
    }
    let Range { start, stop, step: 1 } = attribute(source, "kernarg_preload")? else {
        return Err(Failure::invalid("kernarg_preload must be a range with a step of 1"));
    };
    kernel.program.kernarg_preload = start..stop;
    Ok(kernel)
}

#[derive(FromPyObject)]
struct Range {
    start: u32,
    stop: u32,
    step: i64,
}

#[derive(FromPyObject)]
struct Argument {
    kind: String,
    size: u32,
    alignment: u32,
    address_space: String,
    name: Option<String>,
    type_name: Option<String>,
    access: Option<String>,
    actual_access: Option<String>,
    is_const: bool,
    is_restrict: bool,
    is_volatile: bool,
}

impl Argument {
    fn convert(self) -> Result<emit::Argument> {
        let spaces = [
            ("global", AddressSpace::Global),
            ("constant", AddressSpace::Constant),
            ("generic", AddressSpace::Generic),
        ];
        let kinds = [
            ("by_value", ArgumentKind::Value { size: self.size, alignment: self.alignment }),
            ("global_buffer", ArgumentKind::Buffer(choice("address_space", &self.address_space, &spaces)?)),
            ("dynamic_shared_pointer", ArgumentKind::DynamicShared { pointee_alignment: self.alignment }),
            ("image", ArgumentKind::Image),
            ("sampler", ArgumentKind::Sampler),
            ("pipe", ArgumentKind::Pipe),
            ("queue", ArgumentKind::Queue),
        ];
        let accesses =
            [("read_only", Access::ReadOnly), ("write_only", Access::WriteOnly), ("read_write", Access::ReadWrite)];
        let access = |word: Option<String>| word.map(|word| choice("an access", &word, &accesses)).transpose();

        let mut argument = emit::Argument::new(choice("an argument's kind", &self.kind, &kinds)?);
        argument.name = self.name;
        argument.type_name = self.type_name;
        argument.access = access(self.access)?;
        argument.actual_access = access(self.actual_access)?;
        argument.is_const = self.is_const;
        argument.is_restrict = self.is_restrict;
        argument.is_volatile = self.is_volatile;
        Ok(argument)
    }
}

#[derive(FromPyObject)]
struct Reference {
    offset: usize,
    kind: String,
    symbol: String,
    addend: i64,
}

fn references(all: Vec<Reference>) -> Result<Vec<emit::Reference>> {
    use ReferenceKind::*;
    let kinds = [("rel32_lo", Rel32Lo), ("rel32_hi", Rel32Hi), ("rel64", Rel64), ("rel16", Rel16), ("abs64", Abs64)];
    let convert = |Reference { offset, kind, symbol, addend }| {
        Ok(emit::Reference::new(offset, choice("a reference's kind", &kind, &kinds)?, symbol, addend))
    };
    all.into_iter().map(convert).collect()
}

#[derive(FromPyObject)]
struct Function {
    name: String,
    code: Data,
    vgprs: u32,
    sgprs: u32,
    agprs: u32,
    uses_vcc: bool,
    uses_flat_scratch: bool,
    private_segment_size: u32,
    references: Vec<Reference>,
}

impl Function {
    fn convert(self) -> Result<emit::Function> {
        let mut function = emit::Function::new(self.name, &*self.code.0);
        function.vgprs = self.vgprs;
        function.sgprs = self.sgprs;
        function.agprs = self.agprs;
        function.uses_vcc = self.uses_vcc;
        function.uses_flat_scratch = self.uses_flat_scratch;
        function.private_segment_size = self.private_segment_size;
        function.references = references(self.references)?;
        Ok(function)
    }
}

/// A size comes first, since NumPy's integers are bytes-like too.
#[derive(FromPyObject)]
enum SizeOrData {
    #[pyo3(annotation = "int")]
    Size(u64),
    #[pyo3(annotation = "Buffer")]
    Data(Data),
}

#[derive(FromPyObject)]
struct Variable {
    name: String,
    contents: SizeOrData,
    is_constant: bool,
    alignment: u32,
    references: Vec<Reference>,
}

impl Variable {
    fn convert(self) -> Result<emit::Variable> {
        let contents = match self.contents {
            SizeOrData::Size(size) => Contents::Zeroed(size),
            SizeOrData::Data(Data(bytes)) if self.is_constant => Contents::Constant(bytes.to_vec()),
            SizeOrData::Data(Data(bytes)) => Contents::Mutable(bytes.to_vec()),
        };
        let mut variable = emit::Variable::new(self.name, contents);
        variable.alignment = self.alignment;
        variable.references = references(self.references)?;
        Ok(variable)
    }
}

#[derive(FromPyObject)]
struct Printf {
    id: u32,
    operand_sizes: Vec<u32>,
    format: String,
}
