//! Libraries such as rocPRIM put their version into an inline namespace, so each release renames all their kernels.
//!
//! A mangled name does not say which namespaces are inline. They are known by their looks.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::support::message::list;
use crate::support::names;

/// `ROCPRIM_400600_NS`, `lts_20240116`, `__cxx11`, `__1`, `v2_1`.
fn is_version(name: &str) -> bool {
    let is_number = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_digit()) && text.bytes().all(|it| it.is_ascii_digit() || it == b'_')
    };
    let is_tagged = name.ends_with("_NS") && name.contains(|c: char| c.is_ascii_digit());
    is_tagged || ["lts_", "__cxx", "__", "_V", "v"].iter().any(|start| name.strip_prefix(start).is_some_and(is_number))
}

/// Where a mangled name has such namespaces: the whole, which starts with its length, and the name alone.
fn find(mangled: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let is_digit = |index: usize| mangled.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    let starts = (1..mangled.len()).filter(move |&index| is_digit(index) && !is_digit(index - 1));
    starts.filter(|_| mangled.starts_with("_Z")).filter_map(move |start| {
        let digits_end = (start..).find(|&index| !is_digit(index))?;
        // No version is longer, and a hostile name must not make us look at its whole length again and again.
        let end = digits_end + usize::from(mangled[start..digits_end].parse::<u8>().ok()?);
        // The length of a further name follows a namespace.
        mangled.get(digits_end..end).filter(|name| is_digit(end) && is_version(name)).map(|name| (start..end, name))
    })
}

/// Equal for two names that differ only in their versions.
pub(super) fn mangled_without(mangled: &str) -> String {
    let (mut rest, mut from) = (String::new(), 0);
    for (place, _) in find(mangled) {
        rest += mangled.get(from..place.start).unwrap_or_default();
        from = from.max(place.end);
    }
    rest + &mangled[from..]
}

/// The same, also if only one of them has versions: that renumbers the back references in a mangled name.
pub(super) fn demangled_without(mangled: &str) -> String {
    let whole = names::demangled(mangled).into_owned();
    in_name(mangled).into_iter().fold(whole, |name, version| name.replace(&format!("::{version}::"), "::"))
}

fn in_name(mangled: &str) -> BTreeSet<&str> {
    find(mangled).map(|(_, name)| name).collect()
}

/// The versions in a name, for people.
pub(super) fn listed(mangled: &str) -> Option<String> {
    Some(list(in_name(mangled))).filter(|text| !text.is_empty())
}
