//! What differs between two versions of PAL metadata.

use hsaco_note::{Path, Step, Value};

use super::keys::KEYS;
use super::stage::Stage;
use super::{PIPELINES, Pal};
use crate::object::alteration::Alteration;
use crate::object::format::translate::{self, items};

pub(super) fn alterations(pal: &Pal, old: &Value, new: &Value) -> Vec<Alteration> {
    let mut found = Vec::new();
    for alteration in translate::alterations(KEYS, old, new) {
        let pipeline = match alteration.path.steps() {
            [list, Step::Index(number), ..] if *list == PIPELINES.into() => items(old, PIPELINES).get(*number),
            _ => None,
        };
        match pipeline {
            Some(pipeline) => found.extend(in_pipeline(pal, pipeline, alteration)),
            None => found.push(alteration),
        }
    }
    found
}

/// `None` if the change is judged as one of fields, or changes no fact.
fn in_pipeline(pal: &Pal, pipeline: &Value, alteration: Alteration) -> Option<Alteration> {
    let (start, steps) = alteration.path.steps().split_at(2);
    for stage in Stage::all_in(pipeline, pal.target.processor(), pal.is_pairs) {
        if translate::is_within_fields(&alteration, steps, &stage.fields(pipeline)) {
            return None;
        }
        if let Some(key) = stage.key_of_pair(steps) {
            let path: Path = start.iter().chain(stage.home().join(key).steps()).cloned().collect();
            return Some(Alteration { effect: translate::effect_at(KEYS, &path), path, ..alteration });
        }
        // A key may be added that says what the registers do.
        for (key, common) in
            [(".wavefront_size", ".wavefront_size"), (".threadgroup_dimensions", ".reqd_workgroup_size")]
        {
            if alteration.old.is_none() && stage.home().join(key).steps() == steps {
                let shown =
                    stage.facts(pipeline).iter().find(|fact| fact.key == common).and_then(|it| it.read(pipeline));
                return (shown != alteration.new).then_some(alteration);
            }
        }
    }
    Some(alteration)
}
