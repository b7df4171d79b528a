//! The rules for zebin. Overlapping arguments are found on the common kernel model.

use foldhash::HashSet;
use hsaco_note::{Node, Type, Value};

use super::{CARRIER, ENVIRONMENT, KERNELS, MISC_INFO, PAYLOAD, Zebin, describe, keys, listed, name_of};
use crate::Kernel;
use crate::object::findings::{Findings, report};
use crate::object::format::translate::{self, items, path};

/// The version of `.ze_info` whose keys and choices the table has is 1 and this.
const NEWEST_MINOR_VERSION: u32 = 73;
const BUFFERS: &str = "per_thread_memory_buffers";

/// The most local memory and registers that a product family has. Later ones get the most of any.
fn limits(product: Option<u32>) -> (u64, u64) {
    const DG1: u32 = 1210;
    const DG2: u32 = 1270;
    match product {
        Some(..=DG1) => (64 << 10, 128),
        Some(..=DG2) => (64 << 10, 256),
        _ => (384 << 10, 512),
    }
}

pub(super) fn check(zebin: &Zebin, kernels: &[Kernel], findings: &mut Findings) {
    let (Some(_), Ok(code)) = (&zebin.document, zebin.code()) else { return };
    // Unquoted, as people write it, the version reads as a number.
    let version = zebin.root.get("version").map(|it| it.as_str().map_or_else(|| it.to_string(), String::from));
    let minor = version.as_deref().and_then(|version| version.strip_prefix("1.")?.parse::<u32>().ok());
    let is_newer = minor.is_some_and(|minor| minor > NEWEST_MINOR_VERSION);
    if let Some(version) = version.filter(|version| version.split('.').next() != Some("1")) {
        report!(findings, ZE_INFO_INVALID, "version {version:?} is not 1.x");
    }
    unknown_keys("", &zebin.root, None, findings);
    let described: HashSet<_> = items(&zebin.root, KERNELS).iter().map(|it| name_of(it).as_bytes()).collect();
    let mut strays: Vec<_> =
        code.keys().filter(|&name| !described.contains(name) && *name != CARRIER.as_bytes()).collect();
    strays.sort_unstable();
    for name in strays {
        report!(
            findings,
            ZEBIN_UNDESCRIBED_CODE,
            "no kernel in .ze_info owns the section .text.{}",
            name.escape_ascii()
        );
    }

    let (max_slm, max_grfs) = limits(zebin.target.as_ref().and_then(|target| target.intel_product()));
    let facts = describe::facts();
    for ((_, map), kernel) in listed(&zebin.root).zip(kernels) {
        if !code.contains_key(kernel.name().as_bytes()) {
            report!(findings, ZEBIN_MISSING_CODE in kernel, "there is no section .text.{}", kernel.name());
        }
        required_keys(map, kernel, findings);
        types(map, kernel, findings);
        choices(map, kernel, is_newer, findings);
        bindings(map, kernel, findings);
        translate::check(&facts, map, kernel, Some(max_slm), findings);
        if let Some(lanes) = kernel.wavefront_size().filter(|lanes| ![1, 8, 16, 32].contains(lanes)) {
            report!(findings, IMPOSSIBLE_SIZE in kernel, "simd_size is {lanes}, not 1, 8, 16 or 32");
        }
        if let Some(count) = kernel.vgpr_count().filter(|count| !(1..=max_grfs).contains(count)) {
            report!(findings, IMPOSSIBLE_SIZE in kernel, "grf_count is {count}, but a thread has 1 to {max_grfs}");
        }
    }
}

/// Goes through a map, or a list of maps, that stands under the key `owner`.
fn unknown_keys(owner: &str, contents: &Value, kernel: Option<&str>, findings: &mut Findings) {
    for map in [contents].into_iter().chain(contents.items()) {
        let kernel = if owner == KERNELS { Some(name_of(map)) } else { kernel };
        for (key, value) in map.entries().iter().filter_map(|(key, value)| Some((key.as_str()?, value))) {
            if !keys::runtime_knows(owner, key) {
                let place = if owner.is_empty() { ".ze_info" } else { owner };
                let message = format_args!("Intel's runtime knows no key {key:?} in {place}");
                findings.add(&crate::object::rules::ZE_INFO_UNKNOWN_KEY, kernel, message);
            } else if key != MISC_INFO {
                // In that one list the runtime passes over what it does not know.
                unknown_keys(key, value, kernel, findings);
            }
        }
    }
}

fn required_keys(map: &Value, kernel: &Kernel, findings: &mut Findings) {
    let mut all = vec![path(["name"]), path([ENVIRONMENT, "simd_size"])];
    for (index, argument) in items(map, PAYLOAD).iter().enumerate() {
        all.extend(argument_keys(argument).map(|key| path([PAYLOAD]).join(index).join(key)));
    }
    for index in 0..items(map, BUFFERS).len() {
        all.extend(["type", "usage"].map(|key| path([BUFFERS]).join(index).join(key)));
    }
    for required in all {
        if map.at(&required).is_none() {
            report!(findings, ZE_INFO_INVALID in kernel, "{required} is missing");
        }
    }
    // The specification requires it, but Intel's runtime does without.
    let grf_count = path([ENVIRONMENT, "grf_count"]);
    if map.at(&grf_count).is_none() {
        findings.add_warning(
            &crate::object::rules::ZE_INFO_INVALID,
            Some(kernel.name()),
            format_args!("{grf_count} is missing"),
        );
    }
}

/// The keys that Intel's runtime needs of this payload argument.
fn argument_keys(argument: &Value) -> impl Iterator<Item = &'static str> {
    /// The types that are an argument of the source, or tell something about one.
    const INDEXED: [&str; 6] = ["arg_by", "buffer_address", "buffer_offset", "flat_image_", "image_", "sampler_"];
    let kind = argument.get("arg_type").and_then(Value::as_str).unwrap_or_default();
    let is_pointer = kind == "arg_bypointer";
    let is_image_or_sampler = argument.get("image_type").or(argument.get("sampler_type")).is_some();
    let optional = [
        INDEXED.iter().any(|start| kind.starts_with(start)).then_some("arg_index"),
        is_pointer.then_some("addrmode"),
        (is_pointer && is_image_or_sampler).then_some("addrspace"),
    ];
    ["arg_type", "offset", "size"].into_iter().chain(optional.into_iter().flatten())
}

/// The runtime refuses a word that it does not know. A file that is newer than our table may need a newer runtime.
fn choices(map: &Value, kernel: &Kernel, is_newer: bool, findings: &mut Findings) {
    for (group, key, value) in grouped(map) {
        if let (Some(Type::Choice(known)), Some(word)) = (translate::type_of(keys::KEYS, group, key), value.as_str())
            && !known.contains(&word)
        {
            let message = format_args!("{key} in {group} has the unknown value {value}");
            if is_newer {
                findings.add_warning(&crate::object::rules::ZE_INFO_INVALID, Some(kernel.name()), message);
            } else {
                report!(findings, ZE_INFO_INVALID in kernel, "{message}");
            }
        }
    }
}

/// Each key of a kernel's groups, after its group and before its value. A group is a map, or a list of maps.
fn grouped(kernel: &Value) -> impl Iterator<Item = (&str, &str, &Value)> {
    let groups = kernel.entries().iter().filter_map(|(key, value)| Some((key.as_str()?, value)));
    groups.flat_map(|(group, contents)| {
        let entries = [contents].into_iter().chain(contents.items()).flat_map(Value::entries);
        entries.filter_map(move |(key, value)| Some((group, key.as_str()?, value)))
    })
}

fn types(map: &Value, kernel: &Kernel, findings: &mut Findings) {
    for (group, key, value) in grouped(map) {
        // The specification writes an absent index as -1.
        let is_absent = *value == Value::Int(-1) && group == PAYLOAD && key != "size";
        let is_wrong = |expected: &Type| !is_absent && !expected.accepts(Node::new(&value.to_msgpack()));
        if let Some(expected) = translate::type_of(keys::KEYS, group, key).filter(is_wrong) {
            report!(findings, ZE_INFO_INVALID in kernel, "{key} in {group} is {value}, not {expected}");
        }
        let is_too_large = |number: &Value| number.as_u64().is_some_and(|number| i32::try_from(number).is_err());
        if [value].into_iter().chain(value.items()).any(is_too_large)
            && translate::type_of(keys::KEYS, group, key).is_some()
        {
            report!(findings, ZE_INFO_INVALID in kernel, "{key} in {group} is {value}, too large for an int32");
        }
    }
}

/// The binding table holds only buffers and images.
fn bindings(map: &Value, kernel: &Kernel, findings: &mut Findings) {
    let index = |entry: &Value| entry.get("arg_index")?.as_u64();
    let is_pointer = |entry: &&Value| entry.get("arg_type").and_then(Value::as_str) == Some("arg_bypointer");
    let pointers: HashSet<_> = items(map, PAYLOAD).iter().filter(is_pointer).filter_map(index).collect();
    for index in items(map, "binding_table_indices").iter().filter_map(index).filter(|it| !pointers.contains(it)) {
        report!(findings, ZE_INFO_INVALID in kernel, "the binding table has argument {index}, which is no pointer");
    }
}
