//! The metadata against the table of keys: what is missing, mistyped or not known.

use std::fmt;

use foldhash::HashSet;
use hsaco_note::{Argument, Fields, Key, Node, Printf, Root, Scope, Type, Value};
use hsaco_target::TargetId;

use super::{LATEST_VERSION, Top};
use crate::Kernel;
use crate::object::capabilities::{LATER_HIDDEN_ARGUMENTS, V2_SIZES_FROM_DESCRIPTOR};
use crate::object::findings::{Findings, report};
use crate::object::format::Backend;
use crate::object::format::hsa::Hsa;
use crate::object::repair::{Repair, Structure};
use crate::object::rules::{self, Rule};

const MAX_WORKGROUP_SIZE: u64 = 1024;
const TOO_DEEP: &str = "lists or maps that lie too deep";
/// More than real kernels have.
const MOST_ARGUMENTS: usize = 256;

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
    is_target_known: bool,
}

/// The start of the path of the map's keys.
impl fmt::Display for Map<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.scope == Scope::Argument { write!(f, ".args[{}]", self.argument) } else { Ok(()) }
    }
}

impl Map<'_> {
    fn root(hsa: &Hsa) -> Self {
        let is_target_known = hsa.target.processor().is_some();
        Self { scope: Scope::Root, version: dialect(hsa), kernel: None, argument: 0, is_target_known }
    }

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
            "amdhsa.target" => {
                report!(findings, NO_TARGET_KEY, "amdhsa.target is missing");
                return findings.repaired_by(self.is_target_known.then_some(Repair::from(Structure::TargetKey)));
            }
            // v2 leaves out what is 0 or empty, and its runtime has a default for the workgroup size.
            ".sgpr_count" | ".vgpr_count" | ".max_flat_workgroup_size" | "amdhsa.kernels" if self.version <= 2 => {
                return;
            }
            ".group_segment_fixed_size" | ".private_segment_fixed_size" if self.version <= 2 => return,
            // The runtime finds a kernel of v2 by its name, but came to insist on this key all the same.
            ".symbol" if self.version <= 2 => {
                let message =
                    format_args!("SymbolName is missing, which ROCm needs from {} on", V2_SIZES_FROM_DESCRIPTOR.end());
                return findings.add_under(
                    V2_SIZES_FROM_DESCRIPTOR.too_late(),
                    &rules::MISSING_KEY,
                    self.kernel,
                    message,
                );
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
        // Without a kind an argument is passed as it is. The hidden ones have their own rule.
        let is_needed = is_vital(key, self.scope) && name != ".value_kind"
            || matches!(expected, Type::Maps(_))
            || name.ends_with("_fixed_size");
        if is_needed && value.to_value().is_err() {
            return self.report(&rules::KEY_TYPE, format_args!("{name} must be {expected}, not {TOO_DEEP}"), findings);
        }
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
            // As text, a number is the name of no symbol.
            (Type::Text, _) if is_needed && self.version > 2 => false,
            (Type::Text, Value::Int(_) | Value::Bool(_)) => true,
            (Type::Integer, Value::Text(digits)) => digits.parse::<u64>().is_ok(),
            (Type::Maps(_), Value::Nil) => true,
            // The runtime takes it for a very large size.
            (Type::Integer, Value::Int(number)) if name == ".max_flat_workgroup_size" => as_c_int(*number) != 0,
            // The runtime reads the first two items.
            (_, Value::Array(items)) if name == "amdhsa.version" => {
                matches!(items[..], [Value::Int(1) | Value::Bool(true), Value::Int(0..=2) | Value::Bool(_), ..])
            }
            _ => false,
        };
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
            } else if key.items().next().is_some() || key.entries().next().is_some() {
                self.report(
                    &rules::METADATA_ENCODING,
                    format_args!("{name} is a list or a map, and stands as a key"),
                    findings,
                );
            } else if self.scope.key(&name).is_none() && self.decode(&name, key, findings).is_some() {
                self.decode(&name, value, findings);
                self.report(&rules::UNKNOWN_KEY, format_args!("{name} is not in the specification"), findings);
            }
        }
    }

    /// The value, unless comgr cannot read it.
    fn decode(self, name: &str, value: Node, findings: &mut Findings) -> Option<Value> {
        let Ok(value) = value.to_value() else {
            // comgr has no such limit.
            findings.add_warning(&rules::METADATA_ENCODING, self.kernel, format_args!("{self}{name} holds {TOO_DEEP}"));
            return None;
        };
        if let Some(fault) = unreadable_part(&value) {
            self.report(&rules::METADATA_ENCODING, format_args!("{name} holds {fault}"), findings);
            return None;
        }
        Some(value)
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

pub(super) fn check(hsa: &Hsa, version: u8, tops: &[Option<Top>], kernels: &[Kernel], findings: &mut Findings) {
    let map = Map::root(hsa);
    for Top { root, kernel_count } in tops.iter().flatten() {
        map.check(root, findings);
        kernel_list(root, *kernel_count, findings);
        root_values(root, &hsa.target, version, findings);
    }
    for kernel in kernels {
        let Some(metadata) = kernel.metadata() else { continue };
        Map { scope: Scope::Kernel, kernel: Some(kernel.name()), ..map }.check(metadata, findings);
        kernarg_alignment(kernel, metadata, findings);
        match metadata.max_flat_workgroup_size() {
            Some(0) => report!(findings, MAX_WORKGROUP_SIZE in kernel, ".max_flat_workgroup_size is 0"),
            Some(size) if as_c_int(size.into()) == 0 => {
                report!(findings, MAX_WORKGROUP_SIZE in kernel, ".max_flat_workgroup_size is {size}, which HIP reads as 0");
            }
            Some(size) if size > MAX_WORKGROUP_SIZE => {
                let message =
                    format_args!(".max_flat_workgroup_size is {size}, but no launch can exceed {MAX_WORKGROUP_SIZE}");
                findings.add_warning(&rules::MAX_WORKGROUP_SIZE, Some(kernel.name()), message);
            }
            _ => {}
        }
    }
}

/// What `atoi` makes of a number, which is how the runtime reads each.
fn as_c_int(number: i128) -> u32 {
    number.clamp(i64::MIN.into(), i64::MAX.into()) as u32
}

fn kernarg_alignment<'a>(kernel: &Kernel, metadata: &impl Fields<'a>, findings: &mut Findings) {
    /// The pool from which HIP takes argument blocks.
    const POOL_SIZE: u32 = 1 << 20;
    let stated = metadata.fields().find(|(key, _)| key.name() == ".kernarg_segment_align").and_then(|(_, value)| value);
    let Some(Ok(Value::Int(align))) = stated.map(Node::to_value) else { return };
    if as_c_int(align) >= POOL_SIZE {
        report!(findings, KERNARG_ALIGNMENT in kernel, ".kernarg_segment_align is {align}, more than HIP can meet");
    } else if u64::try_from(align).is_ok_and(|align| !align.is_power_of_two()) {
        let message = format_args!(".kernarg_segment_align is {align}, no power of two");
        findings.add_warning(&rules::KERNARG_ALIGNMENT, Some(kernel.name()), message);
    }
}

pub(crate) fn argument(hsa: &Hsa, kernel: &Kernel, index: usize, argument: &Argument, findings: &mut Findings) {
    let earlier_findings = findings.count();
    Map { scope: Scope::Argument, kernel: Some(kernel.name()), argument: index, ..Map::root(hsa) }
        .check(argument, findings);
    if findings.count() > earlier_findings {
        hidden_kind(kernel, index, argument, findings);
    }
}

/// The runtime takes an argument of no known kind from the caller's list, which ends before the hidden ones.
#[cold]
fn hidden_kind(kernel: &Kernel, index: usize, argument: &Argument, findings: &mut Findings) {
    /// Each follows the first hidden argument of some code object version.
    const SECOND: [&str; 2] = ["hidden_block_count_y", "hidden_global_offset_y"];
    let kind = argument.value_kind();
    let is_known = |kind: &str| match Scope::Argument.key(".value_kind").map(Key::value_type) {
        Some(Type::Choice(kinds)) => kinds.contains(&kind),
        _ => false,
    };
    // Of an argument without a size nothing is read.
    if kind.as_deref().is_some_and(is_known) || argument.size().is_none() {
        return;
    }
    // The search is bounded, so that a list of many bad arguments takes linear time.
    let kind_at = |index: usize| kernel.args().take(MOST_ARGUMENTS).nth(index)?.value_kind();
    let is_hidden = |kind: Option<&str>| kind.is_some_and(|kind| kind.starts_with("hidden_"));
    if is_hidden(kind.as_deref())
        || index < MOST_ARGUMENTS
            && (is_hidden(index.checked_sub(1).and_then(kind_at).as_deref())
                || kind_at(index + 1).is_some_and(|next| SECOND.contains(&&*next)))
    {
        report!(
            findings, HIDDEN_ARGUMENT in kernel, under LATER_HIDDEN_ARGUMENTS.too_early(),
            ".args[{index}] is a hidden argument of no known .value_kind, so HIP expects the caller to pass it"
        );
    }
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
        if let Some(stated) = stated.parse::<TargetId>().ok().filter(|it| it.to_e_flags(version).is_ok()) {
            findings.either("amdhsa.target", target, stated);
        }
    }
    for (index, record) in root.printf().enumerate().filter(|(_, record)| Printf::parse(record).is_none()) {
        report!(findings, PRINTF_RECORD, "amdhsa.printf[{index}] is {record:?}, not id:count:size:...:format");
    }
}
