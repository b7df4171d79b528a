//! One verdict for each file.

use std::collections::{BTreeSet, HashMap};

use super::ledger::{self, FileFacts};
use super::run::Run;
use super::{Checks, Found, Severity};
use crate::object::rules;
use crate::rows::{self, Row};
use crate::support::message::list;
use crate::support::names;
use crate::{Files, Result, schema};

/// The findings about one file or set.
#[derive(Default)]
struct Counts {
    errors: usize,
    warnings: usize,
    first_error: Option<String>,
    first_not_judged: Option<String>,
}

impl Counts {
    fn add(&mut self, Found { finding, .. }: &Found) {
        self.errors += usize::from(finding.severity == Severity::Error);
        self.warnings += usize::from(finding.severity == Severity::Warning);
        if finding.severity == Severity::Error {
            self.first_error.get_or_insert_with(|| format!("{}: {}", finding.rule, finding.message));
        }
        if [&rules::NOT_JUDGED, &rules::UNREAD_CODE].iter().any(|rule| rule.name() == finding.rule) {
            let kernel = finding.kernel.as_ref().map_or(String::new(), |name| format!("{}: ", names::short(name)));
            self.first_not_judged.get_or_insert_with(|| kernel + &finding.message);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Served,
    Sound,
    Spare,
    Fails,
    Unjudged,
    Unreadable,
}

impl Verdict {
    fn name(self) -> &'static str {
        match self {
            Self::Served => "served",
            Self::Sound => "sound",
            Self::Spare => "spare",
            Self::Fails => "fails",
            Self::Unjudged => "unjudged",
            Self::Unreadable => "unreadable",
        }
    }
}

pub(crate) fn verdicts(files: &Files, checks: &Checks) -> Result<Vec<Row>> {
    let fields = checks.deny.iter().flat_map(|condition| condition.fields());
    let (files, recorder) = rows::ready_for(files, fields)?.recording_faults();
    let (run, mut counts) = (Run::new(&files, checks), HashMap::<_, Counts>::new());
    let (checked, refusal) = run.complete(|found| {
        // Only a file with GPU code has a row.
        if found.finding.rule != rules::NOT_SEARCHED.name() {
            counts.entry(found.file.clone()).or_default().add(&found);
        }
        Ok(())
    })?;
    if checked.files.not_searched > 0 {
        files.observer().remark(&checked.files.to_string());
    }
    // An observer that lets faults pass still gets the rows, which say where the gaps are.
    refusal.map_or(Ok(()), |refusal| files.observer().fault(refusal))?;

    let errors = recorder.errors();
    // The first of each file.
    let faults: HashMap<_, _> =
        errors.iter().rev().filter_map(|error| Some((error.file()?, error.within_file()))).collect();
    let (no_facts, has_gpus) = (FileFacts::default(), !checks.platform.gpus.is_empty());
    Ok(run.ledger.read(|facts| {
        let row = |file: &String| {
            let (fault, own) = (faults.get(file.as_str()), counts.get(file));
            let facts = facts.get(file).or((fault.is_some() || own.is_some()).then_some(&no_facts))?;
            let sets = BTreeSet::from_iter(facts.pieces.iter().map(ledger::owner));
            let with_sets = || own.into_iter().chain(sets.iter().filter_map(|set| counts.get(set)));
            let error = with_sets().find_map(|counts| counts.first_error.clone());
            let gap = with_sets().find_map(|counts| counts.first_not_judged.clone());
            let (verdict, reason) = match fault {
                Some(fault) => (Verdict::Unreadable, Some((*fault).to_owned())),
                None if error.is_some() => (Verdict::Fails, error),
                None if gap.is_some() => (Verdict::Unjudged, gap),
                None => without_errors(facts, has_gpus),
            };
            Some(verdict_row(file, verdict, facts, own, reason))
        };
        // A split library may have led to archives outside the input.
        let names = BTreeSet::from_iter(files.sources().iter().map(|source| &source.name));
        let followed = facts.keys().filter(|file| !names.contains(file));
        files.sources().iter().map(|source| &source.name).chain(followed).filter_map(row).collect()
    }))
}

schema! {
    /// Whether a file is served, by which target, or why not.
    pub const VERDICT = Verdict, "check --summary";
    fn verdict_row(file: &str, verdict: Verdict, facts: &FileFacts, counts: Option<&Counts>, reason: Option<String>) {
        /// The file, as it was named
        file "FILE": Path = file;
        /// One of the [verdicts](packaging.md#verdicts)
        verdict "VERDICT": Word = verdict.name();
        /// For `served`: the targets of the code that the GPUs would load, with commas between
        target "TARGET": Word or null =
            (!facts.targets.is_empty() && verdict == Verdict::Served).then(|| list(&facts.targets));
        /// The errors in the file, without those about its set
        error_count "ERRORS": Number = counts.map_or(0, |counts| counts.errors);
        /// The warnings, likewise
        warning_count "WARNINGS": Number = counts.map_or(0, |counts| counts.warnings);
        /// Why it is neither `served` nor `sound`, for people
        reason "REASON": Text or null = reason;
    }
}

fn without_errors(facts: &FileFacts, has_gpus: bool) -> (Verdict, Option<String>) {
    match facts.pieces.first() {
        _ if !facts.is_judged => {
            (Verdict::Unjudged, Some("it has no selected machine code of AMD's or Intel's".into()))
        }
        Some(piece) if facts.targets.is_empty() => {
            (Verdict::Spare, Some(format!("it is for {}, and the GPU uses other files", list(&piece.labels))))
        }
        _ => (if has_gpus { Verdict::Served } else { Verdict::Sound }, None),
    }
}
