//! The metadata against the table of keys: what is missing, mistyped or not known.

use std::fmt;

use foldhash::HashSet;
use hsaco_note::{Argument, Fields, Key, Node, Printf, Root, Scope, Type, Value};
use hsaco_target::TargetId;

use super::LATEST_VERSION;
use crate::Kernel;
use crate::object::findings::{Findings, report};
use crate::object::format::Backend;
use crate::object::format::hsa::Hsa;
use crate::object::release::FIRST_TO_TRUST_V2_METADATA;
use crate::object::rules::{self, Rule};

const MAX_WORKGROUP_SIZE: u64 = 1024;

/// The keys without which the runtime refuses a module or cannot pass the arguments.
fn is_vital(key: &Key, scope: Scope) -> bool {
    match scope {
        Scope::Root => key.name() == "amdhsa.version",
        Scope::Kernel => {
            matches!(key.name(), ".name" | ".symbol" | ".kernarg_segment_size" | ".max_flat_workgroup_size")
        }
        _ => key.is_required(),
    }
}

/// A map of the metadata, as messages name it.
#[derive(Clone, Copy)]
struct Map<'a> {
    scope: Scope,
    version: u8,
    kernel: Option<&'a str>,
    argument: usize,
}

/// The start of the path of the map's keys.
impl fmt::Display for Map<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.scope == Scope::Argument { write!(f, ".args[{}]", self.argument) } else { Ok(()) }
    }
}

impl Map<'_> {
    #[inline]
    fn check<'a>(self, map: &impl Fields<'a>, findings: &mut Findings) {
        for (key, value) in map.fields() {
            match (value, key.value_type()) {
                (None, _) if key.is_required() && key.versions().contains(&self.version) => self.missing(key, findings),
                (None, _) => {}
                (Some(value), Type::Choice(choices))
                    if value.as_text_bytes().is_some_and(|word| choices.iter().any(|it| it.as_bytes() == word)) => {}
                (Some(value), value_type) if matches!(value_type, Type::Choice(_)) || !value_type.accepts(value) => {
                    self.wrong(key, value, findings);
                }
                (Some(_), _) => {}
            }
        }
        if !map.is_regular() {
            self.irregular(map.node(), findings);
        }
    }

    fn report(self, rule: &Rule, message: fmt::Arguments, findings: &mut Findings) {
        findings.add(rule, self.kernel, format_args!("{self}{message}"));
    }

    #[cold]
    fn missing(self, key: &Key, findings: &mut Findings) {
        let rule = match key.name() {
            "amdhsa.target" => &rules::NO_TARGET_KEY,
            // v2 leaves out what is 0 or empty, and its runtime has a default for the workgroup size.
            ".sgpr_count" | ".vgpr_count" | ".max_flat_workgroup_size" | "amdhsa.kernels" if self.version <= 2 => {
                return;
            }
            ".group_segment_fixed_size" | ".private_segment_fixed_size" if self.version <= 2 => return,
            // The runtime finds a kernel of v2 by its name, but came to insist on this key all the same.
            ".symbol" if self.version <= 2 => {
                let message =
                    format_args!("SymbolName is missing, which ROCm needs from {FIRST_TO_TRUST_V2_METADATA} on");
                return findings.add_under(FIRST_TO_TRUST_V2_METADATA.., &rules::MISSING_KEY, self.kernel, message);
            }
            // The runtime then passes the argument's bytes as they are, which suits all but the hidden ones.
            ".value_kind" => {
                return findings.add_warning(
                    &rules::MISSING_KEY,
                    self.kernel,
                    format_args!("{self}.value_kind is missing"),
                );
            }
            _ if is_vital(key, self.scope) => &rules::MISSING_KEY,
            _ => &rules::INCOMPLETE_METADATA,
        };
        self.report(rule, format_args!("{} is missing", key.name()), findings);
    }

    #[cold]
    fn wrong(self, key: &Key, value: Node, findings: &mut Findings) {
        let (name, expected) = (key.name(), key.value_type());
        let Some(value) = self.decode(name, value, findings) else { return };
        let reads_as_text = match (expected, &value) {
            // Nothing reads it, and libraries write what they like.
            (_, Value::Text(_)) if name == ".value_type" => return,
            (Type::Choice(_), Value::Text(_)) => {
                return self.report(
                    &rules::UNKNOWN_CHOICE,
                    format_args!("{name} has the unknown value {value}"),
                    findings,
                );
            }
            (Type::Text, Value::Int(_) | Value::Bool(_)) => true,
            (Type::Integer, Value::Text(digits)) => digits.parse::<u64>().is_ok(),
            (Type::Maps(_), Value::Nil) => true,
            _ => false,
        };
        let is_needed = is_vital(key, self.scope) || matches!(expected, Type::Maps(_)) || name.ends_with("_fixed_size");
        let rule = if is_needed && !reads_as_text { &rules::KEY_TYPE } else { &rules::LOOSE_TYPE };
        self.report(
            rule,
            format_args!("{name} must be {expected}, not {}", crate::support::message::brief(&value)),
            findings,
        );
    }

    /// A map with keys that are repeated or not in the table, or no map at all.
    #[cold]
    fn irregular(self, map: Node, findings: &mut Findings) {
        let mut seen = HashSet::default();
        for (key, value) in map.entries() {
            let name = key.as_str().unwrap_or_else(|| format!("{key:?}").into());
            if !seen.insert(key.as_text_bytes().unwrap_or_else(|| key.as_msgpack())) {
                self.report(&rules::METADATA_ENCODING, format_args!("{name} is there twice"), findings);
            } else if self.scope.key(&name).is_none() && self.decode(&name, key, findings).is_some() {
                self.decode(&name, value, findings);
                self.report(&rules::UNKNOWN_KEY, format_args!("{name} is not in the specification"), findings);
            }
        }
    }

    /// The value, unless comgr cannot read it.
    fn decode(self, name: &str, value: Node, findings: &mut Findings) -> Option<Value> {
        let value = value.to_value();
        let fault = value.as_ref().map_or(Some("lists or maps that lie too deep"), unreadable_part);
        if let Some(fault) = fault {
            self.report(&rules::METADATA_ENCODING, format_args!("{name} holds {fault}"), findings);
        }
        value.ok().filter(|_| fault.is_none())
    }
}

fn unreadable_part(value: &Value) -> Option<&'static str> {
    match value {
        Value::Bytes(_) => Some("a binary value"),
        Value::Ext(..) => Some("an extension value"),
        Value::Array(items) => items.iter().find_map(unreadable_part),
        Value::Map(entries) => {
            let mut seen = HashSet::default();
            let repeats = entries.iter().any(|(key, _)| !seen.insert(key.to_msgpack()));
            let inner = || entries.iter().flat_map(|(key, value)| [key, value]).find_map(unreadable_part);
            repeats.then_some("a repeated key").or_else(inner)
        }
        _ => None,
    }
}

pub(super) fn check(hsa: &Hsa, version: u8, kernels: &[Kernel], findings: &mut Findings) {
    let map = Map { scope: Scope::Root, version: dialect(hsa), kernel: None, argument: 0 };
    let mut check_root = |root: &Root, kernel_count: usize| {
        map.check(root, findings);
        kernel_list(root, kernel_count, findings);
        root_values(root, &hsa.target, version, findings);
    };
    match (hsa.documents(), kernels.first().and_then(|kernel| kernel.root)) {
        // A view costs a pass over the whole document, and the kernels have taken it already.
        ([_], Some(root)) => check_root(&root, kernels.iter().filter(|it| it.metadata.is_some()).count()),
        (documents, _) => {
            documents.iter().flat_map(|it| it.view()).for_each(|view| check_root(view.root(), view.kernels().len()))
        }
    }
    for kernel in kernels {
        let Some(metadata) = kernel.metadata() else { continue };
        Map { scope: Scope::Kernel, kernel: Some(kernel.name()), ..map }.check(metadata, findings);
        if let Some(align) = metadata.kernarg_segment_align().filter(|align| !align.is_power_of_two()) {
            report!(findings, KERNARG_ALIGNMENT in kernel, ".kernarg_segment_align is {align}, no power of two");
        }
        match metadata.max_flat_workgroup_size() {
            Some(0) => report!(findings, MAX_WORKGROUP_SIZE in kernel, ".max_flat_workgroup_size is 0"),
            Some(size) if size > MAX_WORKGROUP_SIZE => {
                let message =
                    format_args!(".max_flat_workgroup_size is {size}, but no launch can exceed {MAX_WORKGROUP_SIZE}");
                findings.add_warning(&rules::MAX_WORKGROUP_SIZE, Some(kernel.name()), message);
            }
            _ => {}
        }
    }
}

pub(crate) fn argument(hsa: &Hsa, kernel: &Kernel, index: usize, argument: &Argument, findings: &mut Findings) {
    Map { scope: Scope::Argument, version: dialect(hsa), kernel: Some(kernel.name()), argument: index }
        .check(argument, findings);
}

/// The version whose keys the metadata must have. The runtime goes by the kind of note, not by the header.
fn dialect(hsa: &Hsa) -> u8 {
    if hsa.documents().first().is_some_and(|it| it.is_yaml()) { 2 } else { hsa.version().unwrap_or(0).max(3) }
}

/// Items of `amdhsa.kernels` that reading has passed over.
fn kernel_list(root: &Root, kernel_count: usize, findings: &mut Findings) {
    let items = super::root_value(root, "amdhsa.kernels").map(Node::items);
    // The stated length tells whether there are any, without another pass over the list.
    let items = items.filter(|items| items.size_hint().1 != Some(kernel_count)).into_iter().flatten();
    let mut strays = items.enumerate().filter(|(_, item)| item.entries().next().is_none());
    // One wrong length in the MessagePack spills thousands of values into the list.
    if let Some((index, _)) = strays.next() {
        let more = Some(strays.count()).filter(|&count| count > 0).map(|count| format!(", and so must {count} more"));
        report!(
            findings,
            KEY_TYPE,
            "amdhsa.kernels[{index}] must be a map of a kernel's keys{}",
            more.unwrap_or_default()
        );
    }
}

fn root_values(root: &Root, target: &TargetId, version: u8, findings: &mut Findings) {
    let expected = u64::from(version.clamp(3, 5) - 3);
    match root.version().filter(|_| (3..=LATEST_VERSION).contains(&version)) {
        Some([1, minor @ 0..=2]) if minor != expected => {
            report!(
                findings,
                VERSION_MISMATCH,
                "amdhsa.version is 1.{minor}, but code object v{version} has 1.{expected}"
            );
        }
        None | Some([1, 0..=2]) => {}
        Some([major, minor]) => report!(findings, METADATA_VERSION, "amdhsa.version is {major}.{minor}"),
    }
    if let Some(stated) = root.target().filter(|_| target.processor().is_some() && version >= 4)
        && stated.parse::<TargetId>().ok().as_ref() != Some(target)
    {
        report!(findings, TARGET_MISMATCH, "amdhsa.target is {stated}, but the ELF header says {target}");
    }
    for (index, record) in root.printf().enumerate().filter(|(_, record)| Printf::parse(record).is_none()) {
        report!(findings, PRINTF_RECORD, "amdhsa.printf[{index}] is {record:?}, not id:count:size:...:format");
    }
}
