//! The output of `hsaco kernels --format json` or `jsonl`, read back for `diff`.

use hsaco_note::Value;
use hsaco_target::TargetId;

use super::Snapshot;
use super::figures::Recorder;
use super::snapshot::Pools;
use crate::rows::{Doubt, Field, Kind};
use crate::support::error::{Result, bail, ensure, error};
use crate::support::json;
use crate::support::json::whole;
use crate::{Bytes, Format};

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

/// Hands over one row after another. The hashes are kept only if `compares_code`.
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
    let mut figures = Recorder::new();
    let target_id = target.as_str().and_then(|target| target.parse().ok());
    for field in Field::figures().chain(Field::hashes().filter(|_| compares_code)) {
        match json.get(field.name()) {
            Some(value) => {
                let value = figure(field.name(), field.kind(), value)?;
                figures.push(&value, doubt(field, &value, json, target_id.as_ref()));
            }
            None => figures.skip(),
        }
    }
    let mut snapshot = Snapshot::saved(pools, target.as_str(), name, figures.finish());
    snapshot.is_from_earlier_release = json.get("uses_dynamic_lds").is_none();
    let object = json.get("object").and_then(whole).map(|number| number as usize);
    let parts = ["file", "member"].into_iter().filter_map(|key| json.get(key)?.as_str());
    Ok(Row { path: parts.collect::<Vec<_>>().join("/"), object, snapshot })
}

/// What the other fields of a row say of a value.
fn doubt(field: Field, value: &Value, row: &Value, target: Option<&TargetId>) -> Option<Doubt> {
    if *value == Value::Nil {
        let has_no_agprs = target.and_then(TargetId::processor).is_some_and(|it| it.max_agprs() == 0);
        // A row does not name its format, but Intel's GPUs have only one.
        let format = target.and_then(TargetId::intel_product).map(|_| Format::Zebin);
        return (field.name() != "agpr_count" || !has_no_agprs).then(|| field.absence_in(format));
    }
    let is_set = |name: &str| row.get(name).and_then(Value::as_bool) == Some(true);
    field.open_if().filter(|doubt| match doubt {
        Doubt::NotInFormat | Doubt::Missing | Doubt::SharedName => false,
        Doubt::DynamicStack => is_set("uses_dynamic_stack"),
        Doubt::AddedLds | Doubt::RestsOnLds => {
            let may_use = row.get("uses_dynamic_lds").is_some_and(|it| it.as_bool() != Some(false));
            may_use && row.get("dynamic_lds").and_then(whole).is_none()
        }
        Doubt::UnseenCode | Doubt::UnseenRegisters => is_set("is_lower_bound"),
        Doubt::UnseenScratch => row.get("is_loop_lower_bound").and_then(Value::as_bool) != Some(false),
    })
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
