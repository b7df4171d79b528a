//! The output of `hsaco kernels --format json` or `jsonl`, read back for `diff`.

use hsaco_note::Value;

use super::Snapshot;
use super::figures::CODE_HASH;
use super::snapshot::Pools;
use crate::Bytes;
use crate::rows::{Field, Kind};
use crate::support::error::{Result, bail, ensure, error};
use crate::support::json;
use crate::support::json::whole;

/// A saved row.
#[derive(Debug)]
pub(super) struct Row {
    /// Where the kernel was when it was saved.
    pub(super) path: String,
    pub(super) object: Option<usize>,
    pub(super) snapshot: Snapshot,
}

/// Whether a file starts as text, which of all GPU code and containers only an `ar` archive may.
pub(super) fn is_baseline(bytes: &[u8]) -> bool {
    const ENOUGH: usize = 4096;
    let start = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(ENOUGH)]).0;
    let is_text = !start.is_empty() && !start.contains('\0') && !start.starts_with("!<");
    is_text || starts_as_json(&start)
}

fn starts_as_json(text: &str) -> bool {
    text.trim_start().starts_with(['[', '{'])
}

/// Hands over one row after another. The hash of the code is kept only if `compares_code`.
pub(super) fn read(bytes: &Bytes, pools: &Pools, compares_code: bool, mut take: impl FnMut(Row)) -> Result<()> {
    let (text, mut number) = (bytes.text()?, 0);
    ensure!(starts_as_json(&text), Malformed + SaveBaseline, "this is text, but does not start as JSON");
    json::each_item(&text, |item| {
        number += 1;
        row(&item, pools, compares_code).map(&mut take).map_err(|error| error.at(format_args!("row {number}")))
    })
}

fn row(json: &Value, pools: &Pools, compares_code: bool) -> Result<Row> {
    let (Some(Value::Text(name)), Some(target @ (Value::Text(_) | Value::Nil))) =
        (json.get("name"), json.get("target"))
    else {
        bail!(Malformed + SaveBaseline, "it needs the fields name and target");
    };
    ensure!(json.get("change").is_none(), Malformed, "it comes from `hsaco diff`, and a baseline from `hsaco kernels`");
    let code_hash = json.get(CODE_HASH).map(|hash| figure(CODE_HASH, Kind::Word, hash)).transpose()?;
    let mut fault = None;
    let saved =
        |field: Field| figure(field.name(), field.kind(), json.get(field.name())?).map_err(|it| fault = Some(it)).ok();
    let snapshot = Snapshot::saved(pools, target.as_str(), name, saved, code_hash.as_ref().filter(|_| compares_code));
    let object = json.get("object").and_then(whole).map(|number| number as usize);
    let parts = ["file", "member"].into_iter().filter_map(|key| json.get(key)?.as_str());
    fault.map_or(Ok(Row { path: parts.collect::<Vec<_>>().join("/"), object, snapshot }), Err)
}

fn figure(field: &str, kind: Kind, json: &Value) -> Result<Value> {
    let value = match (kind, json) {
        (_, Value::Nil) => Some(Value::Nil),
        (Kind::Number, _) => whole(json).map(Value::from),
        (Kind::Flag, _) => json.as_bool().map(Value::from),
        (_, Value::Array(items)) => items.iter().map(|item| whole(item).map(Value::from)).collect(),
        _ => json.as_str().map(Value::from),
    };
    value.ok_or_else(|| error!(Malformed, "{field} cannot be {json}"))
}
