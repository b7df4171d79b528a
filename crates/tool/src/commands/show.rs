use anyhow::{Context, Result};
use hsaco::Kernel;
use hsaco::note::Fields;
use serde_json::{Map, Value, json};

use super::Status;
use crate::input::{Input, Inputs, Object, Settings};
use crate::kernel_row::{self, FIELDS, KernelRow};
use crate::output::{self, Cell, Chunk, Column, Kind, Rows, Stdout, kernel_text, messages, to_json};

/// Show kernels in full: arguments, descriptor, entry registers, printf
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco show kernels.hsaco -k gather --format asm")]
pub(crate) struct Args {
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print the kernels; `asm` gives the assembler's block for each descriptor
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Jsonl,
    Csv,
    Asm,
}

const DETAILS: [&str; 5] = ["args", "descriptor", "entry_registers", "printf", "metadata"];

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let input = self.inputs.open(settings)?;
        match self.format {
            Format::Table => print_text(&input, describe),
            Format::Asm => print_text(&input, assemble),
            Format::Json => self.print_rows(&input, output::Format::Json),
            Format::Jsonl => self.print_rows(&input, output::Format::Jsonl),
            Format::Csv => self.print_rows(&input, output::Format::Csv),
        }
        .map(|()| Status::Fine)
    }

    fn print_rows(&self, input: &Input, format: output::Format) -> Result<()> {
        let fields = kernel_row::usual_fields(self.demangle);
        let columns = fields.iter().map(|&field| FIELDS[field].column);
        let rows = Rows::new(format, columns.chain(DETAILS.map(|name| Column::new(name, name, Kind::Text))).collect());
        let chunk = |object: &Object| {
            let (code, mut chunk) = (object.code()?, Chunk::default());
            let target = object.target(&code).map(ToString::to_string);
            for kernel in &object.kernels(&code) {
                let row = KernelRow::new(object, target.as_deref(), kernel);
                rows.push(
                    &mut chunk,
                    fields.iter().map(|&field| row.get(field)).chain(details(kernel).map(Cell::from)),
                );
            }
            Ok(chunk)
        };
        let mut printer = rows.printer();
        let work = input.each_object(chunk, |chunk| Ok(printer.print(&chunk)?));
        printer.finish(work)
    }
}

fn print_text(input: &Input, text: fn(&Object) -> Result<String>) -> Result<()> {
    let (mut stdout, mut is_blank) = (Stdout::new(), true);
    input.each_object(text, |text| {
        is_blank &= text.is_empty();
        Ok(stdout.print(text.as_bytes())?)
    })?;
    if is_blank && !messages::has_failed() {
        messages::remark(super::kernels::NO_KERNELS);
    }
    Ok(stdout.finish()?)
}

fn describe(object: &Object) -> Result<String> {
    let (code, mut text) = (object.code()?, String::new());
    let kind = code.version().map_or(code.format().to_string(), |version| format!("code object v{version}"));
    let target = object.target(&code).map_or(String::new(), |target| format!("{target}, "));
    let place = format!("{}, object {}: {target}{kind}", object.file_and_member(), object.entry.index);
    object.kernels(&code).iter().try_for_each(|kernel| kernel_text::write(&mut text, kernel, &place))?;
    Ok(text)
}

fn assemble(object: &Object) -> Result<String> {
    let code = object.code()?;
    let block = |kernel: &Kernel| {
        let ((descriptor, target), version) = (kernel.descriptor().zip(code.target()).zip(code.version()))
            .with_context(|| format!("{} has no descriptor to write as assembly", kernel.name()))?;
        Ok(descriptor.to_assembly(kernel.name(), target, version))
    };
    object.kernels(&code).iter().map(block).collect()
}

/// The values of [`DETAILS`].
fn details(kernel: &Kernel) -> [Value; DETAILS.len()] {
    let mut metadata = kernel.metadata().and_then(|metadata| metadata.node().to_value().ok());
    let args = metadata.as_mut().map(|metadata| metadata.remove(".args").map_or(json!([]), |args| to_json(&args)));
    let mut groups = Map::new();
    for (field, value) in kernel.descriptor_fields() {
        let value = u64::try_from(value).map_or_else(|_| json!(value as i64), |value| json!(value));
        groups.entry(field.group().name()).or_insert(json!({}))[field.name()] = value;
    }
    let register = |entry: hsaco::descriptor::EntryRegister| {
        let mut value = json!({"name": entry.name, "register": entry.register.to_string()});
        if let Some(bits) = entry.bits {
            value["bits"] = json!([bits.start, bits.end - 1]);
        }
        value
    };
    let call =
        |call: hsaco::note::Printf| json!({"id": call.id, "operand_sizes": call.operand_sizes, "format": call.format});
    [
        args.into(),
        Some(groups).filter(|groups| !groups.is_empty()).into(),
        kernel.descriptor().map(|_| kernel.entry_registers().into_iter().map(register).collect::<Value>()).into(),
        kernel.printf().map(call).collect(),
        metadata.as_ref().map(to_json).into(),
    ]
}
