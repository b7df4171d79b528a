//! Changed keys of HSA metadata.

use foldhash::HashSet;
use hsaco_descriptor::fields::kd;
use hsaco_note::{Fields, Key, Node, Path, Printf, Root, Scope, Type, Value};
use hsaco_target::{Effect, TargetId};

use super::Review;
use crate::object::alteration::Alteration;
use crate::object::edit::changes::Versions;
use crate::{CodeObject, Kernel};

/// The documented keys that differ between two maps, except the lists of maps. `path` leads to the maps.
///
/// Runtimes skip the keys that are not documented.
pub(super) fn altered<'a>(path: &Path, old: &impl Fields<'a>, new: &impl Fields<'a>) -> Vec<Alteration> {
    let mut found = Vec::new();
    for ((key, before), (_, after)) in old.fields().zip(new.fields()) {
        if matches!(key.value_type(), Type::Maps(_)) || before.map(Node::as_msgpack) == after.map(Node::as_msgpack) {
            continue;
        }
        // No working program rests on a value that is missing or cannot be read.
        let was_broken = before.map_or(key.is_required(), |node| !key.value_type().accepts(node));
        if !was_broken {
            found.push(alteration(path, key, before, after));
        }
    }
    found
}

fn alteration(path: &Path, key: &Key, old: Option<Node>, new: Option<Node>) -> Alteration {
    Alteration { path: path.join(key.name()), effect: key.effect(), old: meaning(key, old), new: meaning(key, new) }
}

/// A value as the runtime takes it: a flag is true or false, and a default is the same as none.
fn meaning(key: &Key, stored: Option<Node>) -> Option<Value> {
    let value = stored?.to_value().ok()?;
    match (key.value_type(), key.effect(), &value) {
        (Type::Flag, _, &Value::Int(number)) => Some((number != 0).into()),
        (Type::Integer, Effect::MayFall(_), Value::Int(0)) => None,
        (Type::Choice(_), _, Value::Text(kind)) if key.name() == ".kind" && kind == "normal" => None,
        _ => Some(value),
    }
}

/// The descriptor field that holds the same fact as a kernel's key.
pub(super) fn twin(alteration: &Alteration) -> Option<&'static str> {
    Scope::Kernel.key(&alteration.path.to_string())?.twin()
}

impl Review<'_, '_> {
    /// The keys of the kernel's own map that have changed.
    pub(super) fn altered_keys(&self) -> Vec<Alteration> {
        let Some((old, new)) = self.old.metadata().zip(self.new.metadata()) else { return Vec::new() };
        let mut found = altered(&Path::default(), old, new);
        found.retain(|alteration| !self.repeats_descriptor(alteration));
        found
    }

    /// The objection to metadata that comes or goes as a whole.
    pub(super) fn of_listing(&self) -> Option<String> {
        match (self.old.metadata(), self.new.metadata()) {
            (None, Some(_)) => listed(self.new),
            (Some(_), None) => unlisted(self.old),
            (None, None) | (Some(_), Some(_)) => None,
        }
    }

    /// Whether a key only comes to say what the hardware is told already.
    fn repeats_descriptor(&self, alteration: &Alteration) -> bool {
        let Some((before, after)) = self.old.descriptor().zip(self.new.descriptor()) else { return false };
        let flag = alteration.new.as_ref().and_then(Value::as_bool);
        match alteration.path.to_string().as_str() {
            ".wavefront_size" => {
                let lanes = before.wavefront_size();
                alteration.new == Some(lanes.into())
                    && self.usage.and_then(|it| it.lanes()).is_none_or(|it| it == lanes)
            }
            ".workgroup_processor_mode" => flag == Some(before.wgp_mode()),
            ".is_xnack_enabled" => {
                let field = kd::IS_XNACK_ENABLED.first_form();
                flag.map(i128::from) == after.get(field.key()) && self.repeats_target(&after, field)
            }
            _ => false,
        }
    }
}

/// The objection to metadata for a kernel that had none. Only its `.kind` acts without a caller.
pub(super) fn listed(kernel: &Kernel) -> Option<String> {
    altered_kind(None, kernel).objection()
}

pub(super) fn altered_kind(old: Option<&Kernel>, new: &Kernel) -> Alteration {
    let key = Scope::Kernel.key(".kind").expect("the table has this key");
    let [before, after] = [old, Some(new)].map(|kernel| kernel?.metadata()?.fields().find(|it| it.0 == key)?.1);
    alteration(&Path::default(), key, before, after)
}

/// The objection to removing a kernel's metadata. One without a descriptor could never be launched.
pub(super) fn unlisted(kernel: &Kernel) -> Option<String> {
    if kernel.metadata().is_none() || kernel.descriptor.is_none() {
        return None;
    }
    let effect = Scope::Root.key("amdhsa.kernels").expect("the table has this key").effect();
    Alteration { path: Path::default().join("its metadata"), effect, old: Some(kernel.name().into()), new: None }
        .objection()
}

/// The objections to the root of each document that a kernel stands in.
pub(super) fn of_roots(versions: &Versions) -> Vec<String> {
    let mut reasons = Vec::new();
    let mut seen = HashSet::default();
    for pair in &versions.kernels {
        let Some((old, new)) = pair.old.root.zip(pair.new.root) else { continue };
        if seen.insert([old, new].map(|root| root.document().as_ptr())) {
            reasons.extend(of_root(&old, &new, versions.objects[1]));
        }
    }
    reasons
}

fn of_root<'a>(old: &Root<'a>, new: &Root<'a>, object: &CodeObject) -> Vec<String> {
    let mut reasons = Vec::new();
    for alteration in altered(&Path::default(), old, new) {
        // The ELF header has the target and the version too, and a new target there has been judged already.
        let is_right = match alteration.path.to_string().as_str() {
            "amdhsa.target" => new.target().is_some_and(|it| it.parse::<TargetId>().ok().as_ref() == object.target()),
            "amdhsa.version" => object.version().is_some_and(|it| new.version() == Some(metadata_version(it))),
            "amdhsa.printf" => {
                reasons.extend(lost_calls(old, new, &alteration));
                continue;
            }
            _ => false,
        };
        reasons.extend(alteration.objection().filter(|_| !is_right));
    }
    reasons
}

fn metadata_version(code_object_version: u8) -> [u64; 2] {
    [1, u64::from(code_object_version.clamp(3, 5) - 3)]
}

/// Each printf record must stay, anywhere in the list and with any text.
fn lost_calls(old: &Root, new: &Root, list: &Alteration) -> Vec<String> {
    let kept: HashSet<_> = new.printf_formats().map(call).collect();
    let mut reasons = Vec::new();
    for (index, record) in old.printf().enumerate() {
        if Printf::parse(&record).is_some_and(|it| !kept.contains(&call(it))) {
            let old = Some(record.as_ref().into());
            reasons.extend(Alteration { path: list.path.join(index), effect: list.effect, old, new: None }.objection());
        }
    }
    reasons
}

/// What the code holds of a record. HIP gives every record the id 0, and puts a hash before the format.
fn call(record: Printf) -> (u32, Vec<u32>, Option<String>) {
    let hash = record.format.split_once(',').filter(|_| record.id == 0).map(|(hash, _)| hash.to_owned());
    (record.id, record.operand_sizes, hash)
}
