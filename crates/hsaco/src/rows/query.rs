//! Filtering and sorting kernels.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};

use super::launched::of_kernels;
use super::{Cell, Condition, Field, KernelRow, Row};
use crate::files::survey;
use crate::isa::Analyses;
use crate::support::error::ensure;
use crate::{Error, Files, Kernel, Object, Result};

/// Which kernels to list, and in what order. The default is all: in the order of the input, or with a
/// profile the hottest first.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Query {
    conditions: Vec<Condition>,
    sort: Vec<Field>,
    is_reversed: bool,
    top: Option<usize>,
    fields: Vec<Field>,
}

impl Query {
    /// Every kernel.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only kernels that meet all of these.
    pub fn conditions(mut self, conditions: impl IntoIterator<Item = Condition>) -> Self {
        self.conditions.extend(conditions);
        self
    }

    /// Sorts by these fields: numbers from the largest, text from A, and absent values last.
    pub fn sort(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.sort.extend(fields);
        self
    }

    /// Whether to sort the other way round. Absent values still come last.
    pub fn reverse(self, is_reversed: bool) -> Self {
        Self { is_reversed, ..self }
    }

    /// Only so many kernels from the start.
    pub fn top(self, count: impl Into<Option<usize>>) -> Self {
        Self { top: count.into(), ..self }
    }

    /// The fields that [`Files::kernels`] copies, in place of the [usual](Field::usual) ones.
    ///
    /// Live registers and loops are slow to work out. With such a list, rows have them only if the query names one.
    pub fn fields(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.fields.extend(fields);
        self
    }

    /// The same, with the hottest first among kernels that it would leave in the order of the input.
    fn by_time(&self) -> Self {
        self.clone().sort(["time_ns", "calls"].map(Field::named))
    }

    fn with_rows<T>(&self, object: &Object, kernels: Vec<Kernel>, look: impl FnOnce(Vec<KernelRow>) -> T) -> Result<T> {
        let kernels = if object.reads_code() { self.worth_decoding(object, kernels) } else { kernels };
        let mut named = self.choosing_fields().chain(self.fields.iter().copied());
        let loops_and_live = self.fields.is_empty() || named.any(Field::needs_loops_or_live);
        of_kernels(object, &kernels, Analyses { entry: false, loops_and_live }, |row| self.holds(row), look)
    }

    fn holds(&self, row: &KernelRow) -> bool {
        self.conditions.iter().all(|condition| condition.holds(row))
    }

    /// Those kernels that meet the conditions which need no instructions.
    fn worth_decoding<'a>(&self, object: &Object, mut kernels: Vec<Kernel<'a>>) -> Vec<Kernel<'a>> {
        let is_plain = |condition: &&Condition| !condition.fields().into_iter().any(Field::changes_with_code);
        let plain: Vec<_> = self.conditions.iter().filter(is_plain).collect();
        let holds = |row: &KernelRow| plain.iter().all(|condition| condition.holds(row));
        let mut verdicts =
            super::with_rows(object, &kernels, &[], |rows| Vec::from_iter(rows.iter().map(holds))).into_iter();
        kernels.retain(|_| verdicts.next() == Some(true));
        kernels
    }

    fn choosing_fields(&self) -> impl Iterator<Item = Field> {
        self.conditions.iter().flat_map(Condition::fields).chain(self.sort.iter().copied())
    }

    fn keys(&self, row: &KernelRow) -> Vec<Cell<'static>> {
        self.sort.iter().map(|&field| row.get(field).into_owned()).collect()
    }

    fn order(&self, a: &[Cell], b: &[Cell]) -> Ordering {
        let order = |(a, b): (&Cell, &Cell)| match a.compare(b) {
            Some(order) if matches!(a, Cell::Text(_) | Cell::Step(_)) != self.is_reversed => order,
            Some(order) => order.reverse(),
            None => (*a == Cell::Null).cmp(&(*b == Cell::Null)),
        };
        a.iter().zip(b).map(order).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

pub(crate) fn kernels(files: &Files, query: &Query) -> Result<Vec<Row>> {
    let fields = if query.fields.is_empty() { super::default_fields(files) } else { query.fields.clone() };
    let copy = |rows: &[KernelRow]| rows.iter().map(|row| row.to_row(fields.clone())).collect::<Vec<_>>();
    let mut all = Vec::new();
    walk_kernels(files, query, copy, |rows| {
        all.extend(rows);
        Ok(())
    })?;
    Ok(all)
}

pub(crate) fn walk_kernels<T: Send>(
    files: &Files,
    query: &Query,
    work: impl Fn(&[KernelRow<'_>]) -> T + Sync,
    take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let one_by_one = |rows: &[KernelRow]| rows.chunks(1).map(&work).collect();
    run(files, query, Cost::Small, &|rows| vec![work(rows)], &one_by_one, take)
}

/// What the work on a kernel costs, beside reading it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cost {
    Small,
    /// Enough to look through the input once more, and find out first which kernels make the top.
    Large,
}

/// Both kinds of work get rows of one object. `on_each` is for kernels that are yet to be sorted or cut off among
/// those of other objects, and must give one result for each row.
pub(super) fn run<T: Send>(
    files: &Files,
    query: &Query,
    cost: Cost,
    on_run: &(dyn Fn(&[KernelRow<'_>]) -> Vec<T> + Sync),
    on_each: &(dyn Fn(&[KernelRow<'_>]) -> Vec<T> + Sync),
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let query = &if files.profiled().is_some() { query.by_time() } else { query.clone() };
    ensure!(!query.is_reversed || !query.sort.is_empty(), Invalid, "reversing needs a field to sort by");
    let files = super::ready_for(files, query.choosing_fields().chain(query.fields.iter().copied()))?;
    Condition::remark_on_names(&query.conditions, &files)?;
    if query.sort.is_empty() && query.top.is_none() {
        let take_all = |results: Vec<T>| results.into_iter().try_for_each(&mut take);
        return files.walk(|object| query.with_rows(object, object.kernels()?, |rows| on_run(&rows)), take_all);
    }
    let top = query.top.unwrap_or(usize::MAX);
    // Only the best of each object can be among the best of all, so only they are worked on.
    let best = |rows: Vec<KernelRow>| {
        let mut rows: Vec<_> = rows.into_iter().map(|row| (query.keys(&row), row)).collect();
        rows.sort_by(|a, b| query.order(&a.0, &b.0));
        let (keys, rows): (Vec<_>, Vec<_>) = rows.into_iter().take(top).unzip();
        keys.into_iter().zip(on_each(&rows)).collect::<Vec<_>>()
    };
    let shortlist = Shortlist::of(&files, query, cost)?;
    let of_object = |object: &Object| {
        let kernels = object.kernels()?;
        match &shortlist {
            Some(shortlist) if files.llvm().is_some() => {
                query.with_rows(object, shortlist.filter(object, kernels), best)
            }
            // Its rows are made all the same, since that is what finds an error in their launch.
            Some(shortlist) if shortlist.positions(object).is_none() => {
                query.with_rows(object, kernels, |_| Vec::new())
            }
            _ => query.with_rows(object, kernels, best),
        }
    };
    let mut all = Vec::new();
    let mut has_enough = false;
    let gather = |rows| {
        all.extend(rows);
        has_enough = query.sort.is_empty() && all.len() >= top;
        if has_enough { Err(Error::incomplete()) } else { Ok(()) }
    };
    files.walk(of_object, gather).or_else(|error| has_enough.then_some(()).ok_or(error))?;
    all.sort_by(|a, b| query.order(&a.0, &b.0));
    all.into_iter().take(top).try_for_each(|(_, result)| take(result))
}

/// The kernels that make the top of a query, where that can be told before any instruction is decoded.
///
/// For each file and number of an object, it has their positions among the selected kernels.
struct Shortlist(HashMap<(String, usize), HashSet<usize>>);

impl Shortlist {
    fn of(files: &Files, query: &Query, cost: Cost) -> Result<Option<Self>> {
        let is_of_use = match files.llvm() {
            Some(_) => !query.choosing_fields().any(Field::changes_with_code),
            None => cost == Cost::Large && !query.sort.is_empty(),
        };
        let Some(top) = query.top.filter(|_| is_of_use) else { return Ok(None) };
        let of_object = |object: &Object| {
            let mut best: Vec<_> = super::with_rows(object, &object.kernels()?, &[], |rows| {
                let wanted = rows.iter().enumerate().filter(|(_, row)| query.holds(row));
                wanted.map(|(position, row)| (query.keys(row), position)).collect()
            });
            best.sort_by(|a, b| query.order(&a.0, &b.0));
            let placed = |(keys, position)| (keys, (object.file().to_owned(), object.number()), position);
            Ok(best.into_iter().take(top).map(placed).collect::<Vec<_>>())
        };
        let mut all = Vec::new();
        survey(files, of_object, |best| {
            all.extend(best);
            Ok(())
        })?;
        all.sort_by(|a, b| query.order(&a.0, &b.0));
        let mut shortlist = Self(HashMap::default());
        for (_, place, position) in all.into_iter().take(top) {
            shortlist.0.entry(place).or_default().insert(position);
        }
        Ok(Some(shortlist))
    }

    fn positions(&self, object: &Object) -> Option<&HashSet<usize>> {
        self.0.get(&(object.file().to_owned(), object.number()))
    }

    fn filter<'a>(&self, object: &Object, kernels: Vec<Kernel<'a>>) -> Vec<Kernel<'a>> {
        let Some(positions) = self.positions(object) else { return Vec::new() };
        let listed = kernels.into_iter().enumerate().filter(|(position, _)| positions.contains(position));
        listed.map(|(_, kernel)| kernel).collect()
    }
}
