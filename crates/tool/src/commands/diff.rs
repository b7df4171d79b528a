use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hsaco::Change;
use hsaco::diff::{Difference, Snapshot, diff};
use hsaco::note::Value;

use super::Status;
use crate::baseline;
use crate::input::{Input, Object, Selection, Settings};
use crate::kernel_row::{self, FIELDS};
use crate::output::findings::counted;
use crate::output::{Cell, Column, Format, Kind, Rows, messages, names, to_json};

/// Compare two builds, kernel by kernel
///
/// Kernels are matched by target and name, whatever file holds them. Their resources, arguments and descriptors are
/// compared, and of their machine code only the size. The exit status is 1 if anything differs; with a --fail-on option,
/// only if that change occurs in a kernel that both builds have, and 2 if they have none in common.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco kernels librocrand.so --format json > baseline.json\n  \
    hsaco diff baseline.json librocrand.so --fail-on-increase vgpr_count,vgpr_spill_count")]
pub(crate) struct Args {
    /// A file, a folder, `-`, a ROCm URI, or saved output of `hsaco kernels --format json` or `jsonl`
    old: PathBuf,
    /// The same, for the newer build
    new: PathBuf,
    /// Fail only if one of these fields of `hsaco kernels` rises. An absent value counts as 0
    #[arg(long, value_name = "FIELD", value_delimiter = ',', value_parser = parse_gate)]
    fail_on_increase: Vec<&'static str>,
    /// Fail only if one of these falls, such as occupancy
    #[arg(long, value_name = "FIELD", value_delimiter = ',', value_parser = parse_gate)]
    fail_on_decrease: Vec<&'static str>,
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print the rows
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

const COLUMNS: [Column; 10] = [
    Column::new("change", "CHANGE", Kind::Word),
    Column::new("target", "TARGET", Kind::Word),
    Column::new("field", "FIELD", Kind::Word),
    Column::new("old", "OLD", Kind::Text),
    Column::new("new", "NEW", Kind::Text),
    Column::new("name", "NAME", Kind::Name),
    Column::new("file", "", Kind::Path),
    Column::new("object", "", Kind::Number),
    Column::new("fails", "", Kind::Flag),
    Column::new("demangled", "", Kind::Text),
];
const TABLE_COLUMNS: usize = 6;

/// The selected kernels of one build.
#[derive(Default)]
struct Side {
    snapshots: Vec<Snapshot>,
    /// The file and the object of each.
    places: Vec<(String, Option<usize>)>,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        ensure!(self.old != Path::new("-") || self.new != self.old, "only one of OLD and NEW can be standard input");
        let [old, new] =
            [&self.old, &self.new].map(std::slice::from_ref).map(|it| Input::open(it, &self.selection, settings));
        let (old, new) = (old?, new?);
        let sides = [self.read(&old)?, self.read(&new)?];
        // Kernels that could not be read would pass for removed or added ones.
        ensure!(!messages::has_failed(), messages::Reported);
        if self.selects() && sides.iter().all(|side| side.snapshots.is_empty()) {
            return Err(new.selector.nothing_matches());
        }
        let differences = diff(&sides[0].snapshots, &sides[1].snapshots);
        let compared = sides[1].snapshots.len() - differences.iter().filter(|it| it.old.is_none()).count();
        ensure!(compared > 0 || self.gates().next().is_none(), "nothing can be compared. {}", no_match(&sides));
        let failures = differences.iter().flat_map(changes).filter(|&change| self.fails(change)).count();
        let printing = self.print(&sides, &differences);
        if self.format == Format::Table && printing.is_ok() {
            self.summarise(compared, &differences, failures);
            if compared == 0 && !differences.is_empty() {
                messages::remark(no_match(&sides));
            }
        }
        Status::of_gate(failures > 0, printing)
    }

    fn selects(&self) -> bool {
        let Selection { kernel, target, object } = &self.selection;
        !(kernel.is_empty() && target.is_empty() && object.is_empty())
    }

    fn gates(&self) -> impl Iterator<Item = &'static str> {
        self.fail_on_increase.iter().chain(&self.fail_on_decrease).copied()
    }

    fn read(&self, input: &Input) -> Result<Side> {
        if let [source] = &input.sources[..]
            && source.in_folder.is_none()
            && let Some(bytes) = Some(source.read()?).filter(|bytes| baseline::is_baseline(bytes))
        {
            return self.read_saved(input, &source.name, &bytes).with_context(|| source.name.clone());
        }
        let snapshots = |object: &Object| {
            let code = object.code()?;
            let snapshots: Vec<_> =
                object.kernels(&code).iter().map(|it| Snapshot::of(object.target(&code), it)).collect();
            Ok(((object.source.name.clone(), Some(object.entry.index)), snapshots))
        };
        let mut side = Side::default();
        let outcome = input.each_object(snapshots, |(place, snapshots)| {
            side.places.extend(std::iter::repeat_n(place, snapshots.len()));
            side.snapshots.extend(snapshots);
            Ok(())
        });
        // The one error is that nothing was found, and a selected kernel may well be on one side only.
        if self.selects() { Ok(side) } else { outcome.map(|()| side) }
    }

    fn read_saved(&self, input: &Input, name: &str, bytes: &[u8]) -> Result<Side> {
        let (mut side, numbers) = (Side::default(), &self.selection.object);
        for baseline::Row { object, snapshot } in baseline::read(bytes)? {
            for field in self.gates() {
                ensure!(
                    snapshot.has_figure(field),
                    "{field} was not saved for {}, so it cannot be compared",
                    snapshot.name()
                );
            }
            if (numbers.is_empty() || object.is_some_and(|number| numbers.contains(&number)))
                && input.selector.selects_target(snapshot.target().and_then(|target| target.parse().ok()).as_ref())
                && input.selector.selects_kernel(snapshot.name())
            {
                side.places.push((name.into(), object));
                side.snapshots.push(snapshot);
            }
        }
        Ok(side)
    }

    fn fails(&self, change: Option<&Change>) -> bool {
        let amount = |value: &Option<Value>| value.as_ref().and_then(|it| it.as_u64().or(it.as_bool().map(u64::from)));
        let is_gated = |change: &Change| match amount(&change.new).unwrap_or(0).cmp(&amount(&change.old).unwrap_or(0)) {
            Ordering::Greater => self.fail_on_increase.contains(&&*change.key),
            Ordering::Less => self.fail_on_decrease.contains(&&*change.key),
            Ordering::Equal => false,
        };
        self.gates().next().is_none() || change.is_some_and(is_gated)
    }

    fn print(&self, [old, new]: &[Side; 2], differences: &[Difference]) -> Result<()> {
        let is_table = self.format == Format::Table;
        let count = if is_table { TABLE_COLUMNS } else { COLUMNS.len() - usize::from(!self.demangle) };
        let rows = Rows::new(self.format, COLUMNS[..count].to_vec());
        let mut printer = rows.printer();
        let work = differences.iter().try_for_each(|difference| {
            let (kind, side, index) = match (difference.old, difference.new) {
                (Some(_), Some(index)) => ("changed", new, index),
                (None, Some(index)) => ("added", new, index),
                (index, None) => ("removed", old, index.unwrap_or_default()),
            };
            let (kernel, (file, object)) = (&side.snapshots[index], &side.places[index]);
            let name = if is_table { names::short(kernel.name()) } else { kernel.name().into() };
            let demangled = (self.demangle && !is_table).then(|| names::demangled(kernel.name()));
            changes(difference).try_for_each(|change| {
                let fails = self.fails(change);
                let stands_out = is_table && fails && self.gates().next().is_some();
                let cells: [Cell; COLUMNS.len()] = [
                    if stands_out { "FAILS" } else { kind }.into(),
                    kernel.target().into(),
                    change.map(|change| change.key.as_str()).into(),
                    change.and_then(|change| change.old.as_ref()).map(cell).into(),
                    change.and_then(|change| change.new.as_ref()).map(cell).into(),
                    (*name).into(),
                    file.as_str().into(),
                    (*object).into(),
                    fails.into(),
                    demangled.as_deref().into(),
                ];
                printer.print(&rows.one(cells.into_iter().take(count)))
            })
        });
        printer.finish(work.map_err(Into::into))
    }

    fn summarise(&self, compared: usize, differences: &[Difference], failures: usize) {
        let added = differences.iter().filter(|it| it.old.is_none()).count();
        let removed = differences.iter().filter(|it| it.new.is_none()).count();
        let (compared, changed) = (counted(compared, "kernel"), differences.len() - added - removed);
        let verdict = self.gates().next().map_or(String::new(), |_| format!(" {}.", counted(failures, "failure")));
        messages::remark(format_args!(
            "Compared {compared}: {changed} changed. {added} added, {removed} removed.{verdict}"
        ));
    }
}

/// What each row of a difference shows: a change, or `None` for a kernel that only one side has.
fn changes(difference: &Difference) -> impl Iterator<Item = Option<&Change>> {
    difference.changes.iter().map(Some).chain(difference.changes.is_empty().then_some(None))
}

/// Why two builds have no kernel in common.
fn no_match(sides: &[Side; 2]) -> String {
    let [old, new] = sides.each_ref().map(|side| {
        let targets: BTreeSet<_> = side.snapshots.iter().map(|it| it.target().unwrap_or("no target")).collect();
        if targets.is_empty() { "none".into() } else { format!("kernels for {}", Vec::from_iter(targets).join(", ")) }
    });
    format!("No kernel has the same target and name in both builds: OLD has {old}; NEW has {new}.")
}

fn cell(value: &Value) -> Cell<'_> {
    value.as_str().map_or_else(|| to_json(value).into(), Cell::from)
}

/// A field that can rise and fall.
fn parse_gate(name: &str) -> Result<&'static str> {
    let column = FIELDS[kernel_row::find(name)?].column;
    let is_figure = matches!(column.kind, Kind::Number | Kind::Flag) && column.name != "object";
    ensure!(is_figure, "{} is not a kernel's number, such as vgpr_count", column.name);
    Ok(column.name)
}
