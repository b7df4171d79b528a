//! The output of `hsaco kernels --format json` or `jsonl`, read back for `diff`.

use anyhow::{Context, Result, bail, ensure};
use hsaco::diff::Snapshot;
use hsaco::note::Value;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::input;
use crate::kernel_row::FIELDS;
use crate::output::Kind;

/// A saved row.
#[derive(Debug)]
pub(crate) struct Row {
    pub(crate) object: Option<usize>,
    pub(crate) snapshot: Snapshot,
}

/// Whether a file starts as text, which of all GPU code and containers only an `ar` archive may.
pub(crate) fn is_baseline(bytes: &[u8]) -> bool {
    const ENOUGH: usize = 4096;
    let start = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(ENOUGH)]).0;
    let is_text = !start.is_empty() && !start.contains('\0') && !start.starts_with("!<");
    is_text || starts_as_json(&start)
}

fn starts_as_json(text: &str) -> bool {
    text.trim_start().starts_with(['[', '{'])
}

pub(crate) fn read(bytes: &[u8]) -> Result<Vec<Row>> {
    let (text, mut rows) = (input::decode(bytes)?, Vec::new());
    ensure!(
        starts_as_json(&text),
        "this is text, but does not start as JSON: save a baseline with `hsaco kernels PATH --format json`"
    );
    // One row at a time becomes a tree: all of them would take ten times the file's size.
    for value in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let value = value.context("not valid JSON")?;
        let items = if value.get().starts_with('[') { serde_json::from_str(value.get())? } else { vec![value] };
        for item in items {
            let read = || row(&item.get().parse()?);
            rows.push(read().with_context(|| format!("row {}", rows.len() + 1))?);
        }
    }
    Ok(rows)
}

fn row(json: &Json) -> Result<Row> {
    let (Some(Json::String(name)), Some(target @ (Json::String(_) | Json::Null))) =
        (json.get("name"), json.get("target"))
    else {
        bail!("it needs the fields name and target, as `hsaco kernels --format json` writes them");
    };
    ensure!(json.get("change").is_none(), "it comes from `hsaco diff`, and a baseline from `hsaco kernels`");
    let mut fault = None;
    let snapshot = Snapshot::from_figures(target.as_str(), name, |field| {
        figure(field, json.get(field)?).map_err(|error| fault = Some(error)).ok()
    });
    let object = json.get("object").and_then(whole).map(|number| number as usize);
    fault.map_or(Ok(Row { object, snapshot }), Err)
}

/// Data frames write 64 as 64.0, and converters from CSV as "64".
fn whole(json: &Json) -> Option<u64> {
    if let Json::String(text) = json {
        return text.parse().ok();
    }
    json.as_u64().or_else(|| json.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|it| it as u64))
}

fn figure(field: &str, json: &Json) -> Result<Value> {
    let kind = FIELDS.iter().map(|it| it.column).find(|column| column.name == field).map(|column| column.kind);
    let value = match (kind, json) {
        (_, Json::Null) => Some(Value::Nil),
        (Some(Kind::Number), _) => whole(json).map(Value::from),
        (Some(Kind::Flag), _) => json.as_bool().map(Value::from),
        (_, Json::Array(items)) => items.iter().map(|item| whole(item).map(Value::from)).collect(),
        _ => json.as_str().map(Value::from),
    };
    value.with_context(|| format!("{field} cannot be {json}"))
}
