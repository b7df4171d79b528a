//! Filtering and sorting kernels.

use std::cmp::Ordering;

use super::{Cell, Condition, Field, KernelRow, Row};
use crate::support::error::ensure;
use crate::{Error, Files, Object, Result};

/// Which kernels to list, and in what order. The default is all, in the order of the input.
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
    pub fn fields(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.fields.extend(fields);
        self
    }

    fn with_rows<T>(&self, object: &Object, look: impl FnOnce(Vec<KernelRow>) -> T) -> Result<T> {
        super::of_selected(object, |row| self.conditions.iter().all(|condition| condition.holds(row)), look)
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
    run(files, query, &|rows| vec![work(rows)], &one_by_one, take)
}

/// Both kinds of work get rows of one object. `on_each` is for kernels that are yet to be sorted or cut off among
/// those of other objects, and must give one result for each row.
pub(super) fn run<T: Send>(
    files: &Files,
    query: &Query,
    on_run: &(dyn Fn(&[KernelRow<'_>]) -> Vec<T> + Sync),
    on_each: &(dyn Fn(&[KernelRow<'_>]) -> Vec<T> + Sync),
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    ensure!(!query.is_reversed || !query.sort.is_empty(), Invalid, "reversing needs a field to sort by");
    let conditions = query.conditions.iter().flat_map(Condition::fields);
    let files = super::ready_for(files, conditions.chain(query.sort.iter().chain(&query.fields).copied()))?;
    if query.sort.is_empty() && query.top.is_none() {
        let take_all = |results: Vec<T>| results.into_iter().try_for_each(&mut take);
        return files.walk(|object| query.with_rows(object, |rows| on_run(&rows)), take_all);
    }
    let top = query.top.unwrap_or(usize::MAX);
    // Only the best of each object can be among the best of all, so only they are worked on.
    let best = |rows: Vec<KernelRow>| {
        let keys = |row: &KernelRow| query.sort.iter().map(|&it| row.get(it).into_owned()).collect::<Vec<_>>();
        let mut rows: Vec<_> = rows.into_iter().map(|row| (keys(&row), row)).collect();
        rows.sort_by(|a, b| query.order(&a.0, &b.0));
        let (keys, rows): (Vec<_>, Vec<_>) = rows.into_iter().take(top).unzip();
        keys.into_iter().zip(on_each(&rows)).collect::<Vec<_>>()
    };
    let (mut all, mut has_enough) = (Vec::new(), false);
    let gather = |rows| {
        all.extend(rows);
        has_enough = query.sort.is_empty() && all.len() >= top;
        if has_enough { Err(Error::incomplete()) } else { Ok(()) }
    };
    files
        .walk(|object| query.with_rows(object, best), gather)
        .or_else(|error| has_enough.then_some(()).ok_or(error))?;
    all.sort_by(|a, b| query.order(&a.0, &b.0));
    all.into_iter().take(top).try_for_each(|(_, result)| take(result))
}
