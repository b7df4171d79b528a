//! Checking whole files. This is the one place that says which rule sees what.

use hsaco_container::{Batch, Buffers, Holding, Loaded, scan, scan_with};
use hsaco_target::TargetId;

use super::coverage::{Checked, Coverage, FileCounts};
use super::deny::Denials;
use super::ledger::Ledger;
use super::plain_data::{self, PlainData};
use super::platform::has_spirv;
use super::split::{ArchiveEntry, Outcome, SplitInstall};
use super::{Checks, Finding, Found, Severity, accounts, catalogues, parts};
use crate::files::{Source, Walked, Work, nothing_matches};
use crate::isa::{self, Decoded};
use crate::object::capabilities::NEWEST_RELEASE;
use crate::object::rules;
use crate::ops::not_judged::NotJudged;
use crate::rows::{self, Condition, KernelRow};
use crate::support::error::{Error, ErrorKind, Result, bail};
use crate::support::message::counted;
use crate::support::names;
use crate::{Files, Object};

pub(crate) fn check(files: &Files, checks: &Checks) -> Result<Vec<Found>> {
    let mut all = Vec::new();
    walk_findings(files, checks, |found| {
        all.push(found);
        Ok(())
    })?;
    Ok(all)
}

/// The findings about one of these files by itself. What could not be judged is no failure here.
pub(crate) fn of_file(files: &Files, source: &Source, checks: &Checks) -> Result<Vec<Found>> {
    let mut all = Vec::new();
    Run::new(&files.quietly(source), checks).over(|found| {
        if found.file == source.name && !checks.allow.iter().any(|rule| rule.name() == found.finding.rule) {
            all.push(found);
        }
        Ok(())
    })?;
    Ok(all)
}

pub(crate) fn walk_findings(files: &Files, checks: &Checks, take: impl FnMut(Found) -> Result<()>) -> Result<Checked> {
    let files = rows::ready_for(files, checks.deny.iter().flat_map(Condition::fields))?;
    Condition::remark_on_names(&checks.deny, &files)?;
    let run = Run::new(&files, checks);
    let (checked, refusal) = match files.profiled() {
        Some(profiled) => super::profile::hottest_first(profiled, |hold| run.complete(hold), take)?,
        None => run.complete(take)?,
    };
    refusal.map_or(Ok(checked), Err)
}

pub(super) struct Run<'a> {
    files: &'a Files,
    checks: &'a Checks,
    objects: Coverage,
    /// The objects, if their instructions are to be read.
    code: Coverage,
    denials: Denials<'a>,
    pub(super) ledger: Ledger,
    split: SplitInstall,
    plain_data: PlainData,
}

impl<'a> Run<'a> {
    pub(super) fn new(files: &'a Files, checks: &'a Checks) -> Self {
        Self {
            files,
            checks,
            objects: Coverage::default(),
            code: Coverage::default(),
            denials: Denials::new(&checks.deny),
            ledger: Ledger::default(),
            split: SplitInstall::default(),
            plain_data: PlainData::default(),
        }
    }

    /// Checks the files, and accounts for what it could not. The error beside that is for a check that has found no
    /// error, and yet must not pass.
    pub(super) fn complete(&self, mut take: impl FnMut(Found) -> Result<()>) -> Result<(Checked, Option<Error>)> {
        if let Some(rocm) = self.checks.platform.rocm.filter(|&rocm| rocm > NEWEST_RELEASE) {
            self.files.observer().remark(&format!(
                "ROCm {rocm} is newer than {NEWEST_RELEASE}, the newest release that hsaco knows. It may refuse more."
            ));
        }
        let is_allowed = |rule: &str| self.checks.allow.iter().any(|allowed| allowed.name() == rule);
        let mut has_error = false;
        let mut not_judged = NotJudged::default();
        let (walked, file_counts) = self.over(|found| {
            let Finding { rule, severity, kernel, message, .. } = &found.finding;
            let is_unread =
                *rule == rules::UNREAD_CODE.name() && !is_allowed(rule) && self.gates_ask_about(&found.title);
            if *rule == rules::NOT_JUDGED.name() || is_unread {
                not_judged.add(|| match kernel {
                    Some(kernel) => format!("{}: {}: {message}", found.title, names::short(kernel)),
                    None => format!("{}: {message}", found.title),
                });
            }
            if is_allowed(rule) {
                return Ok(());
            }
            has_error |= *severity == Severity::Error;
            take(found)
        })?;
        let has_failed = self.files.expect_selected(walked)?.has_failed || has_error;
        let allows_gaps = is_allowed(rules::NOT_JUDGED.name());
        self.account(has_failed, allows_gaps)?;
        if let Some(remark) = not_judged.remark().filter(|_| allows_gaps) {
            self.files.observer().remark(&format!("{remark}."));
        }
        Ok((self.checked(file_counts), not_judged.refusal().filter(|_| !has_failed && !allows_gaps)))
    }

    /// Whether a gate would have judged the code in this file, had that been read.
    fn gates_ask_about(&self, file: &str) -> bool {
        !self.checks.deny.is_empty() || accounts::may_concern(file, &self.checks.platform.gpus)
    }

    fn checked(&self, files: FileCounts) -> Checked {
        let (judged, unjudged) = self.objects.get();
        let (decoded, undecoded) = self.code.get();
        let gaps = [
            (self.denials.not_judged(), "kernel", ""),
            (self.files.lost_links().len(), "link", ""),
            (unjudged, "object", " without machine code"),
            (undecoded.saturating_sub(unjudged), "object", " whose instructions are not AMD's"),
        ];
        let gaps = gaps.into_iter().filter(|gap| gap.0 > 0).map(|(count, noun, which)| counted(count, noun) + which);
        let not_judged = gaps.chain((decoded > 0).then(|| "waits and hazards".into())).collect();
        Checked { objects: judged + unjudged, not_judged, files }
    }

    fn over(&self, mut take: impl FnMut(Found) -> Result<()>) -> Result<(Walked, FileCounts)> {
        let work = Work {
            on_batch: &|source, file, loaded| {
                Some(self.of_batch(source, file, loaded)).filter(|found| !found.is_empty())
            },
            on_object: &|object, batch| self.of_object(object, batch),
            on_split: &|library| {
                self.split.note_library(library);
                true
            },
        };
        let mut take = |found: Vec<Found>| found.into_iter().try_for_each(&mut take);
        let (walked, accounts) = self.files.walk_accounted(&work, &mut take)?;
        take(self.of_alternatives())?;
        take(self.of_sets())?;
        let judged = catalogues::check(self.files, &self.checks.platform.gpus, &self.ledger);
        take(judged.found)?;
        let mut accounts = accounts::without_deleted(self.files, accounts);
        // The walk does not unpack a catalogue.
        for account in accounts.iter_mut().filter(|account| matches!(account.holding, Holding::NotSearched(_))) {
            if judged.read.contains(&account.place.name()) {
                account.holding = Holding::Nothing;
            }
        }
        take(accounts.iter().filter_map(accounts::finding).collect())?;
        take(self.of_links())?;
        Ok((walked, FileCounts::of(&accounts)))
    }

    fn of_links(&self) -> Vec<Found> {
        let mut all = Vec::new();
        for link in self.files.lost_links() {
            self.ledger.note(&link.name, |_| {});
            all.push(Found::about_file(&link.name, None, Finding::new(&rules::NOT_JUDGED, None, link.reason.clone())));
        }
        all
    }

    fn of_sets(&self) -> Vec<Found> {
        let mut all = Vec::new();
        self.ledger.read(|files| {
            for ((file, title), set) in Ledger::sets(files) {
                let found = |finding| Found { title: title.clone(), ..Found::about_file(&file, None, finding) };
                all.extend(self.checks.platform.check_set(&set).into_iter().map(found));
            }
        });
        all
    }

    /// The findings about code of which a GPU needs only one copy, and that the walk has met piece by piece.
    fn of_alternatives(&self) -> Vec<Found> {
        let mut all = Vec::new();
        for (ArchiveEntry { file, object, member, .. }, findings) in self.split.without_library() {
            all.extend(
                findings
                    .into_iter()
                    .map(|finding| Found { object, ..Found::about_file(&file, member.clone(), finding) }),
            );
        }
        let mut add = |file: &str, member: Option<String>, findings: Vec<Finding>| {
            let found = |finding| Found {
                title: member.iter().fold(file.into(), |file, member| format!("{file}/{member}")),
                ..Found::about_file(file, member.clone(), finding)
            };
            all.extend(findings.into_iter().map(found));
        };
        for Outcome { library, mut findings, has_archives, targets } in
            self.split.judge(self.files, &self.checks.platform)
        {
            if !has_archives && self.checks.platform.gpus.is_empty() {
                self.objects.count(false);
                if !self.checks.deny.is_empty() {
                    findings.push(Finding::new(&rules::NOT_JUDGED, None, "its kpack archives are missing".into()));
                }
            }
            self.ledger.note(&library.source.name, |facts| {
                facts.is_judged |= has_archives;
                facts.targets.extend(targets.iter().map(TargetId::to_string));
            });
            add(&library.source.name, library.member, findings);
        }
        for ((file, member), findings) in self.plain_data.judge(&self.checks.platform) {
            add(&file, member, findings);
        }
        all
    }

    /// Says what was not judged. A check that has judged nothing must not pass, unless it `has_failed` anyway.
    fn account(&self, has_failed: bool, allows_gaps: bool) -> Result<()> {
        let (judged, unjudged) = self.objects.get();
        if judged + unjudged == 0 && !has_failed {
            return Err(nothing_matches(self.files));
        }
        let objects = counted(unjudged, "object");
        let mut gaps =
            vec![(judged, unjudged, format!("Cannot check {objects} without AMD's or Intel's machine code"))];
        if let (read, unread @ 1..) = self.code.get() {
            gaps.push((
                read,
                unread,
                format!("Instructions not read, since they are not AMD's: {}", counted(unread, "object")),
            ));
        }
        for (condition, coverage) in &self.denials.conditions {
            let (judged, unjudged) = coverage.get();
            let gap = match unjudged {
                0 => format!("There is no kernel for {condition} to judge"),
                count => format!("Cannot check {} whose format lacks what {condition} needs", counted(count, "kernel")),
            };
            gaps.push((if allows_gaps { judged + unjudged } else { judged }, unjudged, gap));
        }
        for (judged, unjudged, gap) in gaps {
            if judged == 0 && !has_failed {
                bail!(Unsupported, "nothing could be judged. {gap}");
            } else if unjudged > 0 {
                self.files.observer().remark(&format!("{gap}."));
            }
        }
        Ok(())
    }

    fn of_batch(&self, source: &Source, file: &[u8], loaded: &Loaded) -> Vec<Found> {
        let batch = loaded.batch();
        let (platform, first) = (&self.checks.platform, batch.entries().first().map(|entry| entry.index));
        let (mut of_batch, mut of_file) = (Vec::new(), Vec::new());
        self.split.note_batch(batch);
        let numbers = batch.entries().iter().map(|entry| Some(entry.index));
        if numbers.chain([None]).any(|number| self.files.selector().selects_number(number)) {
            of_batch = parts::check_batch(loaded, platform);
            platform.leave_to_set(source, batch, &mut of_batch);
            self.ledger.note_batch(source, batch, platform);
            self.split.hold_back(&source.name, batch, &mut of_batch);
            if let Some(host) = super::host_starting_with(batch, file) {
                let batches =
                    scan_with(host, self.files.container_options(), &Buffers::default(), self.files.thread_count());
                of_file = parts::check_host(host, batches, platform);
                if let Some(member) = batch.member() {
                    of_file.iter_mut().for_each(|finding| finding.message.insert_str(0, &format!("member {member}: ")));
                }
            }
        }
        if first == Some(0) && platform.gpus.iter().any(|gpu| gpu.intel_product().is_some()) {
            of_file.extend(parts::check_archives(scan(file, self.files.container_options()), platform));
        }
        let found = |finding| Found {
            object: first,
            ..Found::about_file(&source.name, batch.member().map(String::from), finding)
        };
        of_batch.into_iter().chain(of_file).map(found).collect()
    }

    fn of_object(&self, object: &Object, batch: &Batch) -> Result<Vec<Found>> {
        let code = object.code();
        let faults = code.as_ref().map_or_else(std::slice::from_ref, |code| code.faults());
        // A format that we do not read may be sound, and so may an object beyond a limit: the check is then not done,
        // and has not failed.
        if let Some(fault) = faults.iter().find(|it| matches!(it.kind(), ErrorKind::Unsupported | ErrorKind::Limit)) {
            return Err(fault.clone());
        }
        let mut findings = parts::check_entry(batch, object.entry(), object.bytes(), &self.checks.platform);
        let is_for_others = plain_data::is_for_other_maker(object, batch, &self.checks.platform);
        if let Some(target) = object.target().filter(|_| batch.is_plain_data() && batch.bundle().is_none())
            && !is_for_others
            && !self.checks.platform.gpus.is_empty()
            && self.checks.platform.piece(object.source(), batch).is_none()
        {
            self.plain_data.note(object, target);
        }
        // SPIR-V has no kernels to look at, but whether it loads has an answer.
        let is_answered =
            object.format() == Some(crate::Format::SpirV) && !self.checks.platform.gpus.is_empty() && has_spirv(batch);
        let is_judged = is_answered || object.format().is_some_and(|format| format.is_compiled()) && !is_for_others;
        self.objects.count(is_judged);
        self.ledger.note(object.file(), |facts| facts.is_judged |= is_judged);
        self.checks.platform.leave_to_set(object.source(), batch, &mut findings);
        findings.retain(|finding| finding.kernel.as_ref().is_none_or(|name| object.selects_kernel(name)));
        if self.files.llvm().is_some() {
            self.code.count(object.reads_code());
        }
        // What cannot be read has its own finding.
        if let Some(code) =
            object.code().ok().filter(|_| object.reads_code() || !self.checks.deny.is_empty() || object.has_launch())
        {
            let kernels: Vec<_> = code.kernels().flatten().filter(|it| object.selects_kernel(it.name())).collect();
            // The other findings stand, whatever becomes of LLVM.
            let loops_and_live =
                self.checks.deny.iter().flat_map(Condition::fields).any(rows::Field::needs_loops_or_live);
            let usages = object.usages(&kernels, isa::Analyses { entry: true, loops_and_live });
            let usages = usages.map_err(|error| object.fault(error)).unwrap_or_default();
            rows::with_rows(object, &kernels, &usages, |rows| {
                if let Some(llvm) = self.files.llvm().filter(|_| !usages.is_empty()) {
                    let decoded: Vec<_> = rows.iter().map(decoded).collect();
                    let of_code = isa::check(llvm, &decoded).map_err(|error| object.fault(error));
                    isa::settle_wave_sizes(&decoded, &mut findings);
                    findings.extend(of_code.unwrap_or_default());
                    parts::withdraw_repairs(code, batch, &mut findings);
                }
                rows.iter().for_each(|row| self.of_row(row, &mut findings));
            });
        }
        let found = |finding| {
            let title = object.title() + &object.member().map_or(String::new(), |member| format!(" in {member}"));
            let (target, member) = (object.target().map(ToString::to_string), object.member().map(String::from));
            let (file, object) = (object.file().into(), Some(object.number()));
            Found { file, object, target, member, title, finding }
        };
        Ok(findings.into_iter().map(found).collect())
    }

    fn of_row(&self, row: &KernelRow, findings: &mut Vec<Finding>) {
        findings.extend(
            row.obstacles_to_any_launch()
                .into_iter()
                .map(|it| Finding::new(it.rule, Some(row.kernel().name()), it.message)),
        );
        self.denials.judge(row, findings);
    }
}

fn decoded<'a>(row: &KernelRow<'a>) -> Decoded<'a> {
    let dynamic_lds = row.dynamic_lds().map(|given| given.amount);
    Decoded { kernel: row.kernel(), usage: row.usage.map(|usage| &**usage), dynamic_lds }
}
