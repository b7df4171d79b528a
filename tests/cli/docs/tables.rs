//! The reference pages that are made from the code's own tables.

use std::fmt::Display;
use std::ops::Range;

use hsaco::capabilities::{CAPABILITIES, Capability, NEWEST_RELEASE};
use hsaco::check::{Release, Rule};
use hsaco::descriptor::{Field, Group, Layout};
use hsaco::note::{Key, Scope, Type};
use hsaco::target::{Effect, Generation, Processor};
use hsaco::{Format, limits};
use hsaco_sample::Damage;

use super::expect_generated;

pub(super) fn table<const N: usize>(
    title: &str,
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    let rows: String = rows.into_iter().map(line).collect();
    format!("\n## {title}\n\n{}|{}\n{rows}", line(headings.map(String::from)), "---|".repeat(N))
}

/// `a`, `b`, in backticks.
pub(super) fn code(words: impl IntoIterator<Item = impl Display>) -> String {
    words.into_iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

fn span<T: Display + PartialEq>(first: T, last: Option<T>) -> String {
    match last {
        None => format!("{first} on"),
        Some(last) if last == first => first.to_string(),
        Some(last) => format!("{first} to {last}"),
    }
}

/// The reason is left to the refusal, which prints it.
fn change(effect: Effect) -> String {
    let verdict = match effect {
        Effect::Free(_) => "Free",
        Effect::MayRise(_) => "May rise",
        Effect::MayFall(_) => "May fall",
        Effect::MayAdd(_) => "May be added",
        Effect::Intended(_) => "As asked",
        Effect::Fixed(_) => "Fixed",
    };
    verdict.into()
}

/// Joins the rows that differ only in one column, whose cells become a list.
fn joined<const N: usize>(column: usize, rows: impl IntoIterator<Item = [String; N]>) -> Vec<[String; N]> {
    let mut joined: Vec<[String; N]> = Vec::new();
    for row in rows {
        match joined.iter_mut().find(|other| (0..N).all(|at| at == column || other[at] == row[at])) {
            Some(other) => other[column] += &format!(", {}", row[column]),
            None => joined.push(row),
        }
    }
    joined
}

#[test]
fn the_tables_of_native_keys_are_fresh() {
    let formats = [("PAL", Format::Pal), ("zebin", Format::Zebin), ("AMDIL", Format::Amdil)];
    let tables = formats.map(|(name, format)| {
        let keys = format.native_keys().into_iter();
        let rows = keys.map(|it| [code(it.place.split_whitespace()), code(it.names), change(it.effect)]);
        table(&format!("Keys of {name}"), ["Under", "Keys", "A change"], joined(1, rows))
    });
    expect_generated("docs/formats.md", &tables.concat());
}

#[test]
fn the_page_of_keys_is_fresh() {
    let row = |key: &Key| {
        let (first, last) = key.versions().into_inner();
        let kind = match key.value_type() {
            Type::Integer => "number".into(),
            Type::Choice(_) => "[choice](#choices)".into(),
            other => {
                other.to_string().replace("a list of ", "").replace("whole ", "").replace("true or false", "boolean")
            }
        };
        let versions = match (first, last) {
            (2, u8::MAX) => "all".into(),
            _ => span(first, (last != u8::MAX).then_some(last)),
        };
        let copy = key.twin().map(|twin| format!(" Copy: `{twin}`")).unwrap_or_default();
        [
            code([key.name()]) + if key.is_required() { "\\*" } else { "" },
            kind,
            versions,
            code(Some(key.v2_path().join(".")).filter(|path| !path.is_empty())),
            format!("{}{copy}", key.description()),
            change(key.effect()),
        ]
    };
    let choices = |key: &Key| match key.value_type() {
        Type::Choice(choices) => Some([code([key.name()]), code(choices)]),
        _ => None,
    };
    let scopes = [("Root", Scope::Root), ("Kernel", Scope::Kernel), ("Argument", Scope::Argument)];
    let headings = ["Key", "Type", "Versions", "In v2", "Meaning", "A change"];
    let keys = scopes.map(|(title, scope)| table(title, headings, scope.keys().iter().map(row))).concat();
    let choices = scopes.iter().flat_map(|(_, scope)| scope.keys()).filter_map(choices);
    expect_generated("docs/keys.md", &(keys + &table("Choices", ["Key", "Values"], joined(0, choices))));
}

#[test]
fn the_page_of_descriptor_fields_is_fresh() {
    let meaning = |field: &Field| {
        let mut text = field.description().to_owned();
        if field.must_be_zero() {
            text += ". Must be 0";
        }
        // The assembler of v2 mostly calls a field by its own name.
        let old = field.directive(Layout::AmdKernelCode).filter(|directive| *directive != field.name());
        let directives: Vec<_> = field.directive(Layout::KernelDescriptor).into_iter().chain(old).collect();
        if !directives.is_empty() {
            text += &format!(" ({})", code(directives));
        }
        text
    };
    let row = |field: &Field| {
        let name = if field.is_in(Layout::AmdKernelCode) { code([field.key()]) } else { code([field.key()]) + "†" };
        let Range { start, end } = field.bits();
        let bits = if start + 1 == end { start.to_string() } else { format!("{start}–{}", end - 1) };
        let is_everywhere = field.since() == Generation::Gfx6 && field.until().is_none();
        let generations =
            if is_everywhere { String::new() } else { format!(", {}", span(field.since(), field.until())) };
        [name, bits + &generations, meaning(field), change(field.effect())]
    };
    let headings = ["Field", "Bits", "Meaning", "A change"];
    let (current, old): (Vec<_>, Vec<_>) = Field::all().iter().partition(|it| it.is_in(Layout::KernelDescriptor));
    let group =
        |group: Group| table(group.name(), headings, current.iter().copied().filter(|it| it.group() == group).map(row));
    let groups = [Group::Kd, Group::Rsrc1, Group::Rsrc2, Group::Rsrc3].map(group).concat();
    expect_generated("docs/descriptor.md", &(groups + &table("Only in v2", headings, old.into_iter().map(row))));
}

#[test]
fn the_page_of_processors_is_fresh() {
    let present = |all: [(bool, &str); 2]| all.iter().filter(|it| it.0).map(|it| it.1).collect::<Vec<_>>().join(", ");
    let name = |it: &Processor| format!("`{}` ({:#04x})", it.name(), it.mach());
    let row = |it: &Processor| {
        [
            name(it),
            it.generation().to_string(),
            present([(it.has_sramecc(), "sramecc"), (it.has_xnack(), "xnack")]),
            present([(it.supports_wave32(), "32"), (it.supports_wave64(), "64")]),
            it.max_total_vgprs().to_string(),
            it.max_total_sgprs().to_string(),
            (it.max_lds() >> 10).to_string(),
            it.min_code_object_version().to_string(),
        ]
    };
    let (old, current): (Vec<_>, Vec<_>) = Processor::all().iter().partition(|it| it.generation() == Generation::R600);
    let headings = ["Name (mach)", "Generation", "Features", "Lanes", "VGPRs", "SGPRs", "LDS, KiB", "From version"];
    let current = table("GCN, CDNA and RDNA", headings, joined(0, current.into_iter().map(row)));
    let old = old.into_iter().map(name).collect::<Vec<_>>().join(", ");
    let old = textwrap::fill(&format!("Known only by name: {old}."), 120);
    expect_generated("docs/processors.md", &format!("{current}\n{old}\n"));
}

#[test]
fn the_page_of_rules_is_fresh() {
    let name = |it: &Rule| code([it.name()]) + if it.repair().is_some() { "\\*" } else { "" };
    // Later sentences give the exceptions, which are left to `check --explain`.
    let problem = |it: &Rule| it.problem().split_inclusive(". ").take(2).collect::<String>().trim_end().to_owned();
    let row = |it: &&Rule| [name(it), it.severity().to_string(), problem(it)];
    let group = |all: &[&Rule]| table(all[0].group(), ["Rule", "Severity", "Problem"], all.iter().map(row));
    let rules: Vec<_> = Rule::all().collect();
    let groups: String = rules.chunk_by(|a, b| a.group() == b.group()).map(group).collect();
    expect_generated("docs/rules.md", &groups);
}

#[test]
fn the_page_of_releases_is_fresh() {
    let release = |release: Option<Release>| match release {
        Some(release) if release > NEWEST_RELEASE => format!("After {NEWEST_RELEASE}"),
        Some(release) => release.to_string(),
        None => String::new(),
    };
    let row = |it: &&Capability| {
        let name =
            if it.processors.is_empty() { it.name.into() } else { format!("{}: {}", it.name, code(it.processors)) };
        [name, release(it.first), release(it.end), format!("{:?}: {}", it.basis, it.evidence)]
    };
    let headings = ["What", "Taken from", "Refused from", "Evidence"];
    let tables = CAPABILITIES.iter().map(|(title, rows)| table(title, headings, rows.iter().map(row)));
    expect_generated("docs/releases.md", &tables.collect::<String>());
}

#[test]
fn the_table_of_limits_is_fresh() {
    let rows = [
        (
            "What one bundle, kpack entry or zip member may decompress to, without `--max-decompressed`",
            format!("{} GiB", limits::MAX_DECOMPRESSED_SIZE >> 30),
        ),
        ("Zip files and archives within one another", limits::MAX_CONTAINER_DEPTH.to_string()),
        ("Note sections and note segments in one object", limits::MAX_NOTE_AREAS.to_string()),
        ("Note records in one object", limits::MAX_NOTE_RECORDS.to_string()),
        (
            "Values in the metadata of one object, or in one document of a dump or JSON file",
            limits::MAX_VALUES.to_string(),
        ),
        ("Kernels in the metadata of one object", limits::MAX_KERNELS.to_string()),
        (
            "Code that is hashed for an object's overlapping kernels",
            format!("{} times its size", limits::MAX_CODE_EXPANSION),
        ),
        (
            "Functions that an object's kernels reach together, under `--code`",
            format!("{} for each of its bytes", limits::MAX_CODE_EXPANSION),
        ),
        ("All symbol names of an object together", format!("{} times its size", limits::MAX_NAME_EXPANSION)),
        (
            "Scopes and inlined functions within one another, in debug information",
            limits::MAX_DEBUG_NESTING.to_string(),
        ),
        ("One run of LLVM, for each MiB that it is given", format!("{} s", limits::LLVM_TIMEOUT_SECONDS)),
        ("Maps and lists within one another, in metadata", limits::MAX_NESTING.to_string()),
        ("What the aliases of a YAML text may expand to", format!("{} MiB", limits::MAX_ALIAS_BYTES >> 20)),
    ];
    let rows = rows.map(|(limit, value)| [limit.into(), value]);
    expect_generated("docs/usage.md", &table("Limits", ["Limit", "Value"], rows));
}

#[test]
fn the_table_of_damage_is_fresh() {
    let rows = Damage::ALL.iter().map(|kind| [code([kind]), kind.description().into()]);
    expect_generated("docs/fuzzing.md", &table("Kinds of damage", ["Kind", "Damage"], rows));
}
