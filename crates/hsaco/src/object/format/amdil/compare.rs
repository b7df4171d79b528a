//! What a change of each record, header word and PROGINFO word does to existing code.

use foldhash::HashSet;
use hsaco_note::{Path, Step, Value};
use hsaco_target::Effect::{self, Fixed, Free, MayAdd, MayFall, MayRise};
use hsaco_target::Processor;

use super::lines::{self, LINES};
use super::{FUNCTIONS, KERNELS, KEYS, PROGINFO, cal, facts};
use crate::object::alteration::Alteration;
use crate::object::format::NativeKeys;
use crate::object::format::translate::{self, items, path};

pub(super) const MEMORY: Effect = MayRise("the code may use all of this memory");

/// The records of arguments, which form one list.
const ARGUMENTS: &[&str] = &["value", "pointer", "image", "counter", "sema"];
const PRINTF: &[&str] = &["printf_fmt"];
const REQUIRED_SIZE: &str = "cws";

/// Every record that the runtime reads. It skips any other.
#[rustfmt::skip]
const RECORDS: [(Effect, &[&str]); 8] = [
    (MayAdd("the code reads its arguments there, and callers pass them in this order"), ARGUMENTS),
    (MayAdd("the code prints by the id and the operand sizes of a record"), PRINTF),
    (MayAdd("the code may hold it as a constant"), &[REQUIRED_SIZE, "crs"]),
    (MayFall("the code may lack the barriers or the LDS that a larger workgroup needs"), &["lws"]),
    (MEMORY, &[
        "memory:uavprivate", "memory:hwprivate", "memory:private", "memory:hwlocal", "memory:local", "memory:hwregion",
        "memory:region",
    ]),
    (Fixed("the runtime passes arguments and binds resources by it"), &[
        "version", "device", "uniqueid", "sampler", "function", "intrinsic", "uavid", "privateid", "cbid", "printfid",
        "memory:64bitABI", "memory:datareqd", "memory:compilerwrite", "limitgroupsize",
    ]),
    (Free("the runtime only reports it"), &["wsh", "vth", "reflection", "constarg", "error", "warning"]),
    (Free("it affects only speed"), &["WavesPerSimdHint"]),
];

/// The words of PROGINFO, beside the fields of RSRC2.
const WORDS: [(Effect, &[u32]); 5] = [
    (MEMORY, &[cal::LDS_USED, cal::SCRATCH_WORDS]),
    (MayRise("the code may use all of these registers"), &[cal::VGPRS, cal::SGPRS]),
    (Effect::Intended("floating-point results follow the new mode"), &[cal::FLOAT_MODE, cal::IEEE_MODE]),
    (Fixed("the code is built for waves of this size"), &[cal::WAVEFRONT_SIZE]),
    (Fixed("it is a copy of the record cws, and is added only with that"), &THREADS),
];
const THREADS: [u32; 3] = [cal::THREADS_X, cal::THREADS_X + 1, cal::THREADS_X + 2];

/// The rows of all three tables, for the manual.
pub(in crate::object::format) fn listed() -> Vec<NativeKeys> {
    let mut all = translate::listed(KEYS);
    for (effect, names) in RECORDS {
        all.push(NativeKeys { place: LINES, names: names.iter().map(|name| format!(";{name}")).collect(), effect });
    }
    for (effect, words) in WORDS {
        all.push(NativeKeys { place: PROGINFO, names: words.iter().map(|it| format!("{it:#x}")).collect(), effect });
    }
    all
}

/// Kernels and functions can neither come, go nor move, so each is compared with the one in its place.
pub(super) fn alterations(old: &Value, new: &Value, processor: Option<&Processor>) -> Vec<Alteration> {
    let mut found = Vec::new();
    for list in [KERNELS, FUNCTIONS] {
        for (index, (old, new)) in items(old, list).iter().zip(items(new, list)).enumerate() {
            if old == new {
                continue;
            }
            for mut alteration in of_records(old, new).into_iter().chain(of_words(old, new, processor)) {
                alteration.path =
                    path([list]).join(index).steps().iter().chain(alteration.path.steps()).cloned().collect();
                found.push(alteration);
            }
        }
    }
    found
}

fn of_words(old: &Value, new: &Value, processor: Option<&Processor>) -> Vec<Alteration> {
    let fields = facts::fields(old, processor);
    let has_size = |map| lines::named(map, REQUIRED_SIZE).next().is_some();
    let gains_size = !has_size(old) && has_size(new);
    let mut found = Vec::new();
    for mut alteration in translate::alterations(KEYS, old, new) {
        match alteration.path.steps() {
            [first, ..] if *first == LINES.into() => continue,
            steps if translate::is_within_fields(&alteration, steps, &fields) => continue,
            [first, Step::Key(word)] if *first == PROGINFO.into() => {
                let is_among = |words: &[u32]| words.iter().any(|&it| *word == it.into());
                if gains_size && is_among(&THREADS) {
                    continue;
                }
                if let Some(&(effect, _)) = WORDS.iter().find(|(_, words)| is_among(words)) {
                    alteration.effect = effect;
                }
            }
            _ => {}
        }
        found.push(alteration);
    }
    found
}

fn of_records(old: &Value, new: &Value) -> Vec<Alteration> {
    let mut found = Vec::new();
    for (effect, names) in RECORDS {
        if names == ARGUMENTS || names == PRINTF {
            let mut after = significant(new, names).into_iter();
            for record in significant(old, names) {
                found.push(Alteration { path: path([LINES]), effect, old: Some(record), new: after.next() });
            }
            continue;
        }
        for name in names {
            let before = values(old, name);
            let after = values(new, name);
            // The runtime may let a repeated record overrule the one before it.
            for index in 0..before.len().max(after.len()) {
                let path = Path::default().join(format!(";{name}").as_str());
                let old = before.get(index).or(before.last()).cloned();
                found.push(Alteration { path, effect, old, new: after.get(index).cloned() });
            }
        }
    }
    found
}

/// What follows the name in each record of that name: a number, or else text.
fn values(map: &Value, name: &str) -> Vec<Value> {
    let bare = lines::records(map).filter(|record| *record == name).map(|_| Value::Bool(true));
    let value = |fields: &str| fields.parse::<u64>().map_or_else(|_| fields.into(), Value::from);
    lines::named(map, name).map(value).chain(bare).collect()
}

/// The records of these names, without what only people read: the name of an argument and the text of a format.
fn significant(map: &Value, names: &[&str]) -> Vec<Value> {
    // A sampler argument is found by its name.
    let samplers: HashSet<_> = lines::named(map, "sampler").filter_map(|fields| fields.split(':').next()).collect();
    let mut found = Vec::new();
    for record in lines::records(map) {
        let mut fields: Vec<_> = record.split(':').collect();
        match fields[..] {
            [kind, ..] if !names.contains(&kind) => continue,
            [kind, _, count, ..] if PRINTF.contains(&kind) => {
                fields.truncate(count.parse::<usize>().unwrap_or(0).saturating_add(3));
            }
            [_, name, ..] if !samplers.contains(name) => fields[1] = "*",
            _ => {}
        }
        found.push(format!(";{}", fields.join(":")).into());
    }
    found
}
