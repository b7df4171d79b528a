//! The one comparison of an object before and after an edit.
//!
//! The tables of keys and fields say what each change does to existing code. A change that its row does not allow is
//! refused, unless something about this very kernel shows it to be right.

mod arguments;
mod callers;
mod fields;
mod keys;
mod registers;

use foldhash::{HashMap, HashSet};
use hsaco_note::{Path, Value};

pub(crate) use self::callers::differences_for_callers;
pub(crate) use self::registers::RegisterUse;
pub(super) use self::registers::{Usages, identity};
use super::changes::{Pair, Versions};
use crate::object::alteration::Alteration;
use crate::object::findings::Finding;
use crate::object::rules::{Rule, Severity};
use crate::support::error::Result;
use crate::support::names;
use crate::{CodeObject, Format, Kernel};

/// One kernel before and after an edit, and what else is known of it.
struct Review<'r, 'a> {
    old: &'r Kernel<'a>,
    new: &'r Kernel<'a>,
    /// The object after the edit.
    object: &'r CodeObject<'a>,
    usage: Option<&'r dyn RegisterUse>,
    /// Whether host code finds the kernel by its name, and passes its arguments.
    is_registered: bool,
}

/// Why the edit could break a program. `is_registered`: whether host code finds the kernels by their names.
pub(super) fn objections(versions: &Versions, is_registered: bool, usages: &Usages) -> Result<Vec<String>> {
    let [old, new] = versions.objects;
    // Under another instruction set every value reads differently, and saying so would only hide this.
    if let Some(reason) = other_target(old, new) {
        return Ok(vec![reason]);
    }
    let has_common_keys = match old.format() {
        Format::Hsa | Format::Mesa => true,
        Format::Pal | Format::Zebin | Format::Amdil => false,
        Format::Bitcode | Format::SpirV | Format::PatchTokens | Format::AmdOpenCl2 | Format::AmdCpu => false,
    };
    let mut native = if has_common_keys { HashMap::default() } else { native_alterations(old, new)? };
    let mut reasons = if has_common_keys { keys::of_roots(versions) } else { Vec::new() };
    for pair @ Pair { old: before, new: after, .. } in &versions.kernels {
        let usage = if usages.is_empty() { None } else { usages.get(&identity(before)) };
        let review = Review { old: before, new: after, object: new, usage: usage.map(|it| &**it), is_registered };
        let altered = match has_common_keys {
            true => review.altered_keys(),
            false => native.remove(&Some(pair.old_number())).unwrap_or_default(),
        };
        let mut of_kernel = Vec::from_iter(old.backend.other_code(before, after));
        of_kernel.extend(review.of_values(&altered));
        if has_common_keys {
            of_kernel.extend(review.of_listing());
            of_kernel.extend(review.of_arguments());
        }
        of_kernel.extend(review.agprs_without_room());
        of_kernel.extend(review.renamed_under_host());
        reasons.extend(of_kernel.iter().map(|reason| about(before.name(), reason)));
    }
    if has_common_keys {
        reasons.extend(versions.added.iter().filter_map(|it| Some(about(it.name(), &keys::listed(it)?))));
        reasons.extend(versions.removed.iter().filter_map(|it| Some(about(it.name(), &keys::unlisted(it)?))));
    }
    // What is left belongs to the root, or to a kernel that has gone.
    let mut rest: Vec<_> = native.into_iter().collect();
    rest.sort_by_key(|(number, _)| *number);
    reasons.extend(rest.iter().flat_map(|(_, altered)| altered).filter_map(Alteration::objection));
    reasons.extend(new_errors(old, new).iter().map(describe));
    Ok(reasons)
}

impl Review<'_, '_> {
    /// The objections to these keys, and to the fields. A fact that has two copies is reported once, by its key.
    fn of_values(&self, keys: &[Alteration]) -> Vec<String> {
        let mut reasons = Vec::new();
        let mut reported = Vec::new();
        for key in keys {
            if let Some(reason) = self.of_registers(key) {
                reasons.push(reason);
                reported.extend(keys::twin(key));
            }
        }
        reasons.extend(self.of_fields(&reported));
        reasons.dedup();
        reasons
    }

    fn renamed_under_host(&self) -> Option<String> {
        let is_lost = self.is_registered && self.old.name() != self.new.name();
        is_lost.then(|| "the host code registers it by this name, and would no longer find it".into())
    }
}

fn other_target(old: &CodeObject, new: &CodeObject) -> Option<String> {
    let before = old.target()?;
    match new.target() {
        None => Some(format!("the code is built for {before}, and the object would no longer say so")),
        Some(after) if after == before => None,
        Some(after) => before.check_relabel(after).err().map(|reason| reason.to_string()),
    }
}

/// What differs in a format's own document, by the number of the kernel that it belongs to.
fn native_alterations(old: &CodeObject, new: &CodeObject) -> Result<HashMap<Option<usize>, Vec<Alteration>>> {
    let before = native_document(old)?;
    let after = native_document(new)?;
    let homes: HashMap<Path, usize> = old.backend.homes(&before).into_iter().zip(0..).collect();
    let mut by_kernel = HashMap::<_, Vec<_>>::default();
    for mut alteration in old.backend.alterations(&before, &after) {
        let steps = alteration.path.steps().to_vec();
        let mut owner = None;
        for depth in 1..steps.len() {
            if let Some(&number) = homes.get(&steps[..depth].iter().cloned().collect::<Path>()) {
                owner = Some(number);
                alteration.path = steps[depth..].iter().cloned().collect();
            }
        }
        by_kernel.entry(owner).or_default().push(alteration);
    }
    Ok(by_kernel)
}

fn native_document(object: &CodeObject) -> Result<Value> {
    match object.metadata()? {
        Some(document) => Ok(document.to_value()?),
        None => Ok(Value::Map(Vec::new())),
    }
}

fn about(kernel: &str, reason: &str) -> String {
    format!("{}: {reason}", names::short(kernel))
}

fn describe(finding: &Finding) -> String {
    let message = format!("{} [{}]", finding.message, finding.rule);
    match &finding.kernel {
        Some(kernel) => about(kernel, &message),
        None => message,
    }
}

/// The errors of rules that fire more often than before. An old error may stay, also under a kernel's new name.
fn new_errors(old: &CodeObject, new: &CodeObject) -> Vec<Finding> {
    // By the rule, since a fault that only some releases mind is a mere warning, and no edit should add it either.
    let is_error = |finding: &Finding| Rule::from_name(finding.rule).is_some_and(|it| it.severity() == Severity::Error);
    let errors = |object| crate::object::check::object(object).into_iter().filter(is_error);
    let mut after: Vec<_> = errors(new).collect();
    if after.is_empty() {
        return after;
    }
    let before: Vec<_> = errors(old).collect();
    let mut growth = HashMap::<_, isize>::default();
    after.iter().for_each(|finding| *growth.entry(finding.rule).or_default() += 1);
    before.iter().for_each(|finding| *growth.entry(finding.rule).or_default() -= 1);
    let before: HashSet<_> = before.iter().collect();
    after.retain(|finding| growth[finding.rule] > 0 && !before.contains(finding));
    after
}
