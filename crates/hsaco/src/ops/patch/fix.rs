//! Making the repairs that the findings of `check` carry.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hsaco_container::{Action, Change, Entry, Forms, Renewal};
use hsaco_elf::Rope;
use hsaco_note::Value;

use super::log::Logged;
use super::outcome::Fate;
use super::rewritten::{Opened, Rewritten};
use super::{Changed, keys};
use crate::files::{Contents, Source};
use crate::object::edit::restructure;
use crate::object::findings::Finding;
use crate::object::repair::{Repair, Structure};
use crate::ops::check::{self, Checks, Found, Rule, Severity};
use crate::support::error::{Result, error};
use crate::{Bytes, Edit, Files, Object};

/// What to repair.
#[derive(Clone, Debug)]
pub(super) struct Fix {
    pub(super) checks: Checks,
    /// If there are any, only their findings are repaired.
    pub(super) rules: Vec<&'static Rule>,
}

/// The findings to repair, by the number of their object.
type Tasks = BTreeMap<usize, Vec<Finding>>;

impl Fix {
    fn tasks(&self, findings: &[Found]) -> Tasks {
        let is_chosen =
            |finding: &Finding| self.rules.is_empty() || self.rules.iter().any(|it| it.name() == finding.rule);
        let mut tasks = Tasks::new();
        for Found { object, finding, .. } in findings {
            if let Some(number) = object.filter(|_| finding.is_fixable() && is_chosen(finding)) {
                tasks.entry(number).or_default().push(finding.clone());
            }
        }
        tasks
    }
}

/// A file after its repairs.
pub(super) struct Fixed {
    pub(super) rewritten: Rewritten,
    /// The same file for reading, if it has changed.
    pub(super) result: Option<Source>,
}

impl Opened<'_> {
    /// Checks and repairs in turn, since one repair can bring up the next: a bundle that is unpacked for an old release
    /// may need other ids.
    pub(super) fn fix(&self, fix: &Fix) -> Result<Fixed> {
        /// For a bundle's form, its ids, an object's structure and its kernels' keys.
        const MOST_ROUNDS: usize = 4;
        let mut fixed = Fixed { rewritten: self.unchanged()?, result: None };
        let mut contents = self.contents.clone();
        let mut findings = check::of_file(self.files, self.source, &fix.checks)?;
        let was_sound = first_error(&findings).is_none();
        for _ in 0..MOST_ROUNDS {
            let tasks = fix.tasks(&findings);
            if tasks.is_empty() {
                break;
            }
            let source = fixed.result.as_ref().unwrap_or(self.source);
            let round = Opened { files: self.files, source, contents: contents.clone() }.repair(&tasks)?;
            if round.file.fate != Fate::Changed {
                break;
            }
            contents = Contents { bytes: Bytes::joined(&round.file.bytes), stamp: contents.stamp };
            let result = fixed.result.insert(self.source.edited(contents.clone()));
            findings = check::of_file(self.files, result, &fix.checks)?;
            fixed.rewritten.file = round.file;
            fixed.rewritten.file.bytes = Rope::from(&*contents.bytes).anchored(&contents.bytes.owner);
            fixed.rewritten.changes.extend(round.changes);
        }
        // In a file that had errors, a repair may bring more to light. Those stay to be reported.
        match first_error(&findings).filter(|_| was_sound) {
            Some(error) => Err(error!(Unsupported, "its repairs would give it an error: {}", error.message)),
            None => Ok(fixed),
        }
    }

    fn repair(&self, tasks: &Tasks) -> Result<Rewritten> {
        let mut changes = Vec::<Logged>::new();
        let select = |entry: &Entry| tasks.get(&entry.index).map_or(Action::Keep, |findings| action(findings));
        let rewritten = self.rewrite(Forms::default(), select, |entry, bytes| {
            let object = Object::new(self.source, entry, bytes, self.files);
            let findings = tasks.get(&entry.index).map_or(&[][..], Vec::as_slice);
            changes.extend(bundle_changes(&object, findings).map(Logged::from));
            let (change, changed) = repair_object(&object, findings).map_err(|error| object.locate(error))?;
            changes.extend((!changed.changes.is_empty()).then(|| changed.into()));
            Ok(change)
        })?;
        Ok(rewritten.with(changes))
    }
}

fn repairs(findings: &[Finding]) -> impl Iterator<Item = &Repair> {
    findings.iter().flat_map(|finding| &finding.repair)
}

fn action(findings: &[Finding]) -> Action {
    let has_standard_id = repairs(findings).any(|repair| *repair == Repair::BundleId);
    let format = |repair: &Repair| match repair {
        Repair::Bundle { newest_format } => Some(*newest_format),
        Repair::BundleId => Some(u16::MAX),
        Repair::Set(_) | Repair::Structure(_) => None,
    };
    match repairs(findings).filter_map(format).min() {
        Some(newest_version) => Action::Renew(Renewal { newest_version, has_standard_id }),
        None => Action::Open,
    }
}

/// A bundle has no values to list, so each line says what was wrong.
fn bundle_changes(object: &Object, findings: &[Finding]) -> Option<Changed> {
    let mut changed = Changed::in_file(object.file());
    changed.title = object.file_and_member();
    for finding in findings.iter().filter(|finding| matches!(finding.repair, Some(Repair::Bundle { .. }))) {
        let problem = finding.message.split(": ").next().unwrap_or_default();
        changed.add(finding.rule, problem, Value::Nil, Some(format!("written anew, since {problem}")));
    }
    (!changed.changes.is_empty()).then_some(changed)
}

/// Keys wait for the round after the structure, when their findings rest on a sound object.
fn repair_object(object: &Object, findings: &[Finding]) -> Result<(Change, Changed)> {
    let of_structure = |repair: &Repair| if let Repair::Structure(it) = repair { Some(*it) } else { None };
    let mut structure: Vec<_> = repairs(findings).filter_map(of_structure).collect();
    structure.sort_unstable();
    structure.dedup();
    let (bytes, changes) = match structure[..] {
        [] => set_keys(object, findings)?,
        _ => restructure(object.code()?, &structure)?,
    };
    let mut changed = Changed::in_object(object, changes);

    // Up to v3 an id may leave a feature open that its object states. From v4 on it must say the same.
    let has_standard_id = repairs(findings).any(|repair| *repair == Repair::BundleId);
    let entry = object.entry();
    let mut target = None;
    if let Some(id) = entry.id.as_deref().filter(|_| has_standard_id || structure.contains(&Structure::Version(4)))
        && let Some(own) = object.code()?.target()
    {
        if has_standard_id {
            changed.add("id", id, hsaco_container::standard_id(own), None);
        } else if let Some(old) = entry.target.as_ref().filter(|old| *old != own) {
            changed.add("target ID", old.to_string(), own.to_string(), None);
        }
        target = Some(own.clone());
    }
    Ok((Change::Replace { bytes, target }, changed))
}

/// An ordinary edit, which is refused as any other would be.
fn set_keys(object: &Object, findings: &[Finding]) -> Result<(Vec<u8>, Vec<crate::Change>)> {
    let mut settings = Vec::new();
    for finding in findings {
        if let (Some(Repair::Set(keys)), Some(kernel)) = (&finding.repair, &finding.kernel) {
            settings.extend(keys.iter().map(|(key, value)| (kernel.as_str(), *key, value)));
        }
    }
    let mut edit = Edit::new(object.bytes());
    if !settings.is_empty() {
        keys::judge_by_code(object, &mut edit)?;
    }
    // Of two values for one key, the larger comes last and stays.
    settings.sort_by_key(|(.., value)| value.as_u64());
    for (kernel, key, value) in settings {
        edit.set(kernel, key, value.clone());
    }
    let changes = edit.save()?;
    Ok((edit.finish()?, changes))
}

fn first_error(findings: &[Found]) -> Option<&Finding> {
    findings.iter().map(|found| &found.finding).find(|finding| finding.severity == Severity::Error)
}

/// What a user must still see to, once these files have taken the place of the old ones.
pub(super) fn remaining(files: &Files, results: &[Source], fix: &Fix) -> Result<Vec<Found>> {
    let results: HashMap<_, _> = results.iter().map(|source| (&source.name, source)).collect();
    let mut fixed = files.clone();
    for (position, source) in files.sources().iter().enumerate() {
        if let Some(&result) = results.get(&source.name) {
            fixed.set_source(Some(position), result.clone());
        }
    }
    let mut findings = check::check(&fixed, &fix.checks)?;
    findings.retain(|found| found.finding.severity == Severity::Error || found.finding.choices.is_some());
    Ok(findings)
}
