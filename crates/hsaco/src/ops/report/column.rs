//! One field of every kernel.

use std::io::Write;

use foldhash::HashMap;
use hsaco_note::Value;

use super::part::Run;
use crate::Result;
use crate::rows::Cell;
use crate::support::ordered;

/// So many values go to a thread at a time.
const VALUES_IN_A_JOB: usize = 128;

/// Each distinct value is stored once.
#[derive(Default)]
pub(super) struct Column {
    positions: HashMap<Value, u32>,
    /// For each kernel, the position of its value.
    rows: Vec<u32>,
}

impl Column {
    pub(super) fn take(&mut self, runs: &mut impl Iterator<Item = Run>, kernel_count: usize) {
        let end = self.rows.len() + kernel_count;
        while self.rows.len() < end
            && let Some(Run { value, length }) = runs.next()
        {
            let next = self.positions.len() as u32;
            let position = *self.positions.entry(value).or_insert(next);
            self.rows.resize(self.rows.len() + length, position);
        }
    }

    pub(super) fn position(&self, value: &Value) -> Option<u32> {
        self.positions.get(value).copied()
    }

    /// Writes a list of what `convert` makes of each distinct value, by position. Few are trees at a time.
    pub(super) fn write_values(&self, out: &mut dyn Write, threads: usize, convert: &Convert) -> Result<()> {
        let mut values = vec![&Value::Nil; self.positions.len()];
        self.positions.iter().for_each(|(value, &position)| values[position as usize] = value);
        write_list(out, threads, values.chunks(VALUES_IN_A_JOB), |value| convert(value).into())
    }

    pub(super) fn write_json(&self, out: &mut dyn Write, threads: usize, convert: &Convert) -> Result<()> {
        write!(out, r#"{{"values":"#)?;
        self.write_values(out, threads, convert)?;
        write!(out, r#","rows":"#)?;
        write_list(out, 1, self.rows.chunks(VALUES_IN_A_JOB * 64), |&position| position.into())?;
        Ok(write!(out, "}}")?)
    }
}

type Convert = dyn Fn(&Value) -> Value + Sync;

fn write_list<'a, T: Sync + 'a>(
    out: &mut dyn Write,
    threads: usize,
    jobs: impl Iterator<Item = &'a [T]> + Send,
    cell_of: impl Fn(&T) -> Cell<'static> + Sync,
) -> Result<()> {
    let as_json = |(number, items): (usize, &[T])| {
        let mut json = Vec::new();
        for (index, item) in items.iter().enumerate() {
            if number > 0 || index > 0 {
                json.push(b',');
            }
            cell_of(item).write_json(&mut json);
        }
        json
    };
    write!(out, "[")?;
    ordered::run(|| threads, jobs.enumerate(), as_json, |json| Ok(out.write_all(&json)?))?;
    Ok(write!(out, "]")?)
}
