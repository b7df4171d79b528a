//! The page of fields and Python's classes, which are made from the schemas of the rows.

use hsaco::rows::{Field, Kind, Schema, SchemaField};
use hsaco::schemas;
use hsaco_sample::Finding;

use super::tables::{code, table};
use super::{expect_fresh, expect_generated, text_of};
use crate::harness::Shell;

fn all_schemas() -> impl Iterator<Item = &'static Schema> {
    schemas::ALL.iter().chain([&Finding::SCHEMA])
}

/// The fields that several kinds of row have with one meaning.
fn common_fields() -> Vec<&'static SchemaField> {
    let all: Vec<_> = all_schemas().flat_map(|schema| schema.fields.iter()).collect();
    let mut common: Vec<&SchemaField> = Vec::new();
    for field in &all {
        let count = all.iter().filter(|other| is_same(field, other)).count();
        if count >= 3 && !common.iter().any(|other| other.name == field.name) {
            common.push(field);
        }
    }
    common
}

fn is_same(a: &SchemaField, b: &SchemaField) -> bool {
    a.name == b.name && a.meaning == b.meaning
}

fn section(schema: &Schema) -> String {
    let common = common_fields();
    let is_common = |field: &SchemaField| common.iter().any(|other| is_same(field, other));
    let row = |run: &[SchemaField]| {
        let meaning = if is_common(&run[0]) { "[Common](#common-fields)" } else { run[0].meaning };
        [code(run.iter().map(|field| field.name)), meaning.into()]
    };
    let fields = schema.fields.chunk_by(|a, b| is_common(a) && is_common(b)).map(row);
    let demangled = schema.mangled.map(|name| [code(["demangled"]), format!("`{name}`, with `-C`")]);
    let title = format!("{}\n\n{}", schema.command, textwrap::fill(schema.meaning, 120));
    table(&title, ["Field", "Meaning"], fields.chain(demangled))
}

#[test]
fn the_page_of_fields_is_fresh() {
    let kernel_fields = Field::all().map(|field| [code([field]), field.heading().into(), field.meaning().into()]);
    let mut page = table("kernels", ["Field", "In a table", "Meaning"], kernel_fields);
    let common = common_fields().into_iter().map(|field| [code([field.name]), field.meaning.into()]);
    page += &table("Common fields", ["Field", "Meaning"], common);
    page.extend(all_schemas().filter(|schema| !schema.command.is_empty()).map(section));
    expect_generated("docs/fields.md", &page);
}

fn python_type(field: &SchemaField) -> String {
    let plain = match field.kind {
        Kind::Number => "int",
        Kind::Fraction => "float",
        Kind::Flag => "bool",
        Kind::Word | Kind::Text | Kind::Path | Kind::Name => "str",
        Kind::List => "list[dict[str, _Any]]",
        _ => return "_Any".into(),
    };
    if field.is_optional { format!("{plain} | None") } else { plain.into() }
}

fn python_class(schema: &Schema) -> String {
    let first_sentence = schema.meaning.split('.').next().unwrap();
    let command =
        if schema.command.is_empty() { String::new() } else { format!(": a row of `hsaco {}`", schema.command) };
    let mut class = format!("\n\nclass {}(Row):\n    \"\"\"{first_sentence}{command}.\"\"\"\n\n", schema.name);
    class.extend(schema.fields.iter().map(|field| format!("    {}: {}\n", field.name, python_type(field))));
    class
        .extend(schema.extra_fields.iter().map(|field| format!("    {}: {} = None\n", field.name, python_type(field))));
    if let Some(mangled) = schema.mangled.and_then(|name| schema.field(name)) {
        let name = mangled.name;
        class += &format!("\n    @property\n    def demangled(self) -> {}:\n", python_type(&mangled));
        class += &format!(
            "        \"\"\"`{name}`, demangled.\"\"\"\n        return self.{name} and _native.demangle(self.{name})\n"
        );
    }
    if schema.name == schemas::CHANGE.name {
        class += "\n    def __str__(self) -> str:\n        return self.message\n";
    }
    class
}

#[test]
fn the_classes_of_python_are_fresh() {
    const MARKER: &str = "# The rest of this file is generated: see docs/contributing.md.\n";
    // The details are attributes of `Kernel`.
    let classes: String =
        all_schemas().filter(|schema| schema.name != schemas::DETAILS.name).map(python_class).collect();
    let revise = |text: &str| format!("{}{MARKER}{classes}", text.split_once(MARKER).expect(MARKER).0);
    expect_fresh("crates/python/hsaco/_rows.py", revise);
}

#[test]
fn every_field_of_json_is_documented() {
    let (shell, page) = (Shell::new(), text_of("docs/fields.md"));
    let documented = |heading: &str| {
        let section = page.split("\n## ").find(|section| section.starts_with(&format!("{heading}\n"))).expect(heading);
        let first_cells = section.lines().filter_map(|line| line.strip_prefix("| ")?.split(" | ").next());
        first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect::<Vec<_>>()
    };
    let lines = [
        ("ls", "v5-gfx90a.hsaco"),
        ("ls --summary", "v5-gfx90a.hsaco"),
        ("show", "v5-gfx90a.hsaco"),
        ("size", "v5-gfx90a.hsaco -C"),
        ("notes", "v5-gfx90a.hsaco"),
        ("symbols", "v5-gfx90a.hsaco -C"),
        ("locate", "v5-gfx90a.hsaco gather+0 -C"),
        ("check", "v5-gfx90a.hsaco -C"),
        ("check --summary", "v5-gfx90a.hsaco"),
        ("check --list-rules", ""),
        ("diff", "v5-gfx90a.hsaco v5-gfx90a.hsaco -C"),
        ("diff --summary", "v5-gfx90a.hsaco v5-gfx90a.hsaco"),
        ("extract", "v5-gfx90a.hsaco -o objects"),
        ("fuzz", "-o found --count 1 -- true"),
    ];
    for (command, arguments) in lines {
        let csv = shell.ok(&format!("hsaco {command} --format csv {arguments}"));
        let mut fields: Vec<_> = csv.lines().next().unwrap().split(',').collect();
        fields.retain(|field| command != "show" || !documented("kernels").contains(field));
        assert_eq!(documented(command), fields, "{command}");
    }
}
