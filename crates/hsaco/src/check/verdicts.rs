//! One verdict for each file.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use super::ledger::{self, FileFacts};
use super::run::Run;
use super::{Checks, Found, Severity};
use crate::message::list;
use crate::rows::{Row, row};
use crate::{Error, Files, Observer, Result};

/// The findings about one file or set.
#[derive(Default)]
struct Tally {
    errors: usize,
    warnings: usize,
    first_error: Option<String>,
}

impl Tally {
    fn add(&mut self, Found { finding, .. }: &Found) {
        self.errors += usize::from(finding.severity == Severity::Error);
        self.warnings += usize::from(finding.severity == Severity::Warning);
        if finding.severity == Severity::Error {
            self.first_error.get_or_insert_with(|| format!("{}: {}", finding.rule, finding.message));
        }
    }
}

/// Passes everything on, and keeps the first fault of each file.
struct Witness {
    observer: Arc<dyn Observer>,
    faults: Mutex<HashMap<String, String>>,
}

impl Observer for Witness {
    fn fault(&self, error: Error) -> Result<()> {
        if let Some(file) = error.file() {
            let cause = error.message().strip_prefix(&format!("{file}: ")).unwrap_or(error.message());
            self.faults.lock().unwrap_or_else(PoisonError::into_inner).entry(file.into()).or_insert(cause.into());
        }
        self.observer.fault(error)
    }

    fn remark(&self, text: &str) {
        self.observer.remark(text);
    }

    fn start(&self, activity: &'static str, total: &dyn Fn() -> u64) {
        self.observer.start(activity, total);
    }

    fn advance(&self, done: u64) -> Result<()> {
        self.observer.advance(done)
    }

    fn finish(&self) {
        self.observer.finish();
    }
}

impl Files {
    /// The rows of `hsaco check --summary`: one for each file with GPU code, in the order of the input.
    ///
    /// A `verdict` is `served`, `sound`, `spare`, `fails`, `unjudged` or `unreadable`. It is `fails` or `unreadable` for
    /// every file in which [`check`](Self::check) finds an error.
    pub fn verdicts(&self, checks: &Checks) -> Result<Vec<Row>> {
        let witness = Arc::new(Witness { observer: self.options.observer.clone(), faults: Mutex::default() });
        let mut files = self.ready_for(checks.deny.iter().flat_map(|condition| condition.fields()))?.into_owned();
        files.options.observer = witness.clone();
        let (run, mut tallies) = (Run::new(&files, checks), HashMap::<_, Tally>::new());
        run.complete(|found| {
            tallies.entry(found.file.clone()).or_default().add(&found);
            Ok(())
        })?;

        let faults = witness.faults.lock().unwrap_or_else(PoisonError::into_inner);
        let (no_facts, has_gpus) = (FileFacts::default(), !checks.platform.gpus.is_empty());
        Ok(run.ledger.read(|facts| {
            let row = |file: &String| {
                let (fault, own) = (faults.get(file), tallies.get(file));
                let facts = facts.get(file).or((fault.is_some() || own.is_some()).then_some(&no_facts))?;
                let sets = BTreeSet::from_iter(facts.pieces.iter().map(ledger::owner));
                let error = own.into_iter().chain(sets.iter().filter_map(|set| tallies.get(set)));
                let error = error.filter_map(|tally| tally.first_error.clone()).next();
                let (verdict, reason) = match fault {
                    Some(fault) => ("unreadable", Some(fault.clone())),
                    None if error.is_some() => ("fails", error),
                    None => without_errors(facts, has_gpus),
                };
                Some(row! {
                    file: file.as_str(),
                    verdict: verdict,
                    target: (!facts.targets.is_empty() && verdict == "served").then(|| list(&facts.targets)),
                    error_count: own.map_or(0, |tally| tally.errors),
                    warning_count: own.map_or(0, |tally| tally.warnings),
                    reason: reason,
                })
            };
            // A split library may have led to archives outside the input.
            let names = BTreeSet::from_iter(self.sources.iter().map(|source| &source.name));
            let followed = facts.keys().filter(|file| !names.contains(file));
            self.sources.iter().map(|source| &source.name).chain(followed).filter_map(row).collect()
        }))
    }
}

fn without_errors(facts: &FileFacts, has_gpus: bool) -> (&'static str, Option<String>) {
    match facts.pieces.first() {
        _ if !facts.is_judged => ("unjudged", Some("it has no selected machine code of AMD's or Intel's".into())),
        Some(piece) if facts.targets.is_empty() => {
            ("spare", Some(format!("it is for {}, and the GPU uses other files", list(&piece.labels))))
        }
        _ => (if has_gpus { "served" } else { "sound" }, None),
    }
}
