//! A kernel of `.ze_info` under the keys of HSA metadata.

use std::collections::BTreeMap;

use hsaco_note::Value;

use super::{ATTRIBUTES, ENVIRONMENT, PAYLOAD};
use crate::object::format::translate::{Fact, items, path, present};

/// The runtime rounds the data that all threads share up to whole registers.
const PAYLOAD_ALIGNMENT: u64 = 32;

/// The runtime acts on `execution_env`. `user_attributes` is what it reports to the application.
pub(super) fn facts() -> Vec<Fact> {
    let (environment, attribute) = (|key| path([ENVIRONMENT, key]), |key| path([ATTRIBUTES, key]));
    vec![
        Fact::new(".reqd_workgroup_size", environment("required_work_group_size"))
            .and(Some(attribute("reqd_work_group_size")))
            .optional(),
        Fact::new(".workgroup_size_hint", attribute("work_group_size_hint")),
        Fact::new(".vec_type_hint", attribute("vec_type_hint")),
        Fact::new(".wavefront_size", environment("simd_size"))
            .and(Some(attribute("intel_reqd_sub_group_size")))
            .and(Some(environment("required_sub_group_size"))),
        Fact::new(".group_segment_fixed_size", environment("slm_size")),
        Fact::new(".vgpr_count", environment("grf_count")),
    ]
}

fn number(map: &Value, key: &str) -> Option<u64> {
    map.get(key)?.as_u64()
}

fn text<'v>(map: &'v Value, key: &str) -> Option<&'v str> {
    map.get(key)?.as_str()
}

/// The entries of a map, each key with a dot before it, as HSA spells them.
fn dotted<'v>(map: &'v Value, skip: &'v [&str]) -> impl Iterator<Item = (Value, Value)> + 'v {
    let kept = |(key, value): &(Value, Value)| {
        key.as_str().filter(|key| !skip.contains(key)).map(|key| (format!(".{key}").into(), value.clone()))
    };
    map.entries().iter().filter_map(kept)
}

/// `infos` is the kernel's `args_info`.
pub(super) fn kernel(name: &str, kernel: &Value, infos: &[Value]) -> Value {
    let end = |entry: &Value| number(entry, "offset")?.checked_add(number(entry, "size")?);
    let payload_size = items(kernel, PAYLOAD).iter().filter_map(end).max().unwrap_or(0);
    let derived = [
        (".name", name.into()),
        (".kernarg_segment_size", payload_size.checked_next_multiple_of(PAYLOAD_ALIGNMENT).into()),
        (".private_segment_fixed_size", private_size(kernel).into()),
        (".args", arguments(items(kernel, PAYLOAD), infos)),
    ];
    let mut keys = present(derived.into_iter().chain(facts().iter().map(|fact| fact.entry(kernel))));
    if keys.get(".group_segment_fixed_size").is_none() {
        // The specification's default, which the compiler leaves out.
        keys.insert(".group_segment_fixed_size", 0u32);
    }
    let group = |name| {
        let entries = kernel.get(name).into_iter().flat_map(|group| dotted(group, &[]));
        entries.filter_map(move |(key, value)| Some((format!(".{name}{}", key.as_str()?).into(), value)))
    };
    let others = dotted(kernel, &["name", ATTRIBUTES, ENVIRONMENT, PAYLOAD]);
    Value::Map(
        keys.entries().iter().cloned().chain(group(ATTRIBUTES)).chain(group(ENVIRONMENT)).chain(others).collect(),
    )
}

/// Bytes for each work-item. Most buffers are sized for a hardware thread, which runs a whole sub-group.
fn private_size(kernel: &Value) -> Option<u64> {
    let lanes = kernel.get(ENVIRONMENT).and_then(|it| number(it, "simd_size")).filter(|&lanes| lanes != 0)?;
    items(kernel, "per_thread_memory_buffers").iter().try_fold(0u64, |sum, buffer| {
        let is_per_lane = buffer.get("is_simt_thread").and_then(Value::as_bool) == Some(true);
        sum.checked_add(number(buffer, "size")?.div_ceil(if is_per_lane { 1 } else { lanes }))
    })
}

/// What describes one argument of the source.
#[derive(Default)]
struct Explicit<'v> {
    info: Option<&'v Value>,
    /// The entry that says what the argument is.
    declaration: Option<&'v Value>,
    /// The first that takes room. A buffer or image that is reached through the binding table may have none.
    storage: Option<&'v Value>,
}

/// The arguments of the source in their order, then the further pieces of structs and the implicit arguments.
fn arguments(entries: &[Value], infos: &[Value]) -> Value {
    let (mut explicit, mut rest) = (BTreeMap::<u64, Explicit>::new(), Vec::new());
    for (index, info) in infos.iter().filter_map(|info| Some((number(info, "index")?, info))) {
        explicit.entry(index).or_default().info = Some(info);
    }
    for entry in entries {
        let kind = text(entry, "arg_type").unwrap_or_default();
        let is_declaration = matches!(kind, "arg_byvalue" | "arg_bypointer");
        let index = number(entry, "arg_index").filter(|_| is_declaration || kind == "buffer_address");
        let Some(argument) = index.map(|index| explicit.entry(index).or_default()) else {
            rest.push(entry);
            continue;
        };
        let takes_room = number(entry, "size") != Some(0);
        if takes_room && argument.storage.is_some() {
            rest.push(entry);
            continue;
        }
        argument.storage = argument.storage.or(takes_room.then_some(entry));
        argument.declaration = argument.declaration.or(is_declaration.then_some(entry));
    }
    let further = |entry: &Value| {
        let kind = ".value_kind";
        Value::Map([(kind.into(), value_kind(entry).into())].into_iter().chain(dotted(entry, &["arg_type"])).collect())
    };
    explicit.iter().map(|(&index, argument)| argument.describe(index)).chain(rest.into_iter().map(further)).collect()
}

fn value_kind(entry: &Value) -> String {
    match (text(entry, "arg_type").unwrap_or("none"), text(entry, "addrspace")) {
        ("arg_byvalue", _) => "by_value".into(),
        ("arg_bypointer", _) if entry.get("is_pipe").and_then(Value::as_bool) == Some(true) => "pipe".into(),
        ("arg_bypointer", Some(space @ ("image" | "sampler"))) => space.into(),
        ("arg_bypointer", Some("local")) => "dynamic_shared_pointer".into(),
        ("arg_bypointer", _) => "global_buffer".into(),
        (implicit, _) => format!("hidden_{implicit}"),
    }
}

impl Explicit<'_> {
    fn describe(&self, index: u64) -> Value {
        let [info, declaration, storage] =
            [self.info, self.declaration, self.storage].map(|it| it.unwrap_or(&Value::Nil));
        // A type is written with its size: `float4;16`.
        let spelled = text(info, "type_name").map(|name| name.rsplit_once(';').unwrap_or((name, "")));
        let declared_size = spelled.and_then(|(_, size)| size.parse().ok());
        let qualifiers = text(info, "type_qualifiers").unwrap_or_default();
        let qualifier = |word| qualifiers.split(' ').any(|it| it == word).then_some(true).into();
        let space = text(declaration, "addrspace");
        let access = match text(declaration, "access_type").filter(|_| space != Some("sampler")) {
            Some("readonly") => Some("read_only"),
            Some("writeonly") => Some("write_only"),
            Some("readwrite") => Some("read_write"),
            _ => None,
        };
        let common = present([
            (".name", text(info, "name").into()),
            (".type_name", spelled.map(|(name, _)| name).into()),
            (".offset", number(storage, "offset").into()),
            (".size", number(storage, "size").or(declared_size).into()),
            // The compiler lists no entry for a value that the code never reads.
            (".value_kind", self.declaration.map_or("by_value".into(), value_kind).into()),
            (".address_space", space.filter(|&space| !matches!(space, "image" | "sampler")).into()),
            (".pointee_align", number(declaration, "slm_alignment").into()),
            (if space == Some("image") { ".access" } else { ".actual_access" }, access.into()),
            (".is_const", qualifier("const")),
            (".is_restrict", qualifier("restrict")),
            (".is_volatile", qualifier("volatile")),
            (".arg_index", index.into()),
        ]);
        let translated = ["arg_type", "offset", "size", "arg_index", "addrspace", "access_type", "slm_alignment"];
        Value::Map(common.entries().iter().cloned().chain(dotted(declaration, &translated)).collect())
    }
}
