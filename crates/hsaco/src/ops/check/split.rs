//! Whether a library that kpack has split finds its code.
//!
//! HIP opens the archives that the library's search paths name for the GPU, and looks for each of its bundles there.
//! In a wheel, an archive may come before or after its library, so both are noted on the way and judged at the end.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hsaco_container::{Batch, scan};
use hsaco_target::TargetId;

use super::device::{is_about_gpu, modes, on_device};
use super::platform::Platform;
use crate::files::Source;
use crate::files::split::{NamedFor, SplitLibrary, key_of};
use crate::object::capabilities::{KPACK_SEARCH, NEWEST_RELEASE};
use crate::object::findings::{Finding, Findings, report, under};
use crate::support::message::list;
use crate::{Bytes, Files};

/// The targets of each name in one archive.
type Contents = HashMap<String, Vec<TargetId>>;

#[derive(Default)]
pub(super) struct SplitInstall(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    libraries: Vec<SplitLibrary>,
    /// What archives lack for a GPU. It counts unless a library answers for it.
    lacks: BTreeMap<ArchiveEntry, Vec<Finding>>,
    /// The archives that are members of wheels, by their paths in those.
    members: BTreeMap<String, Contents>,
}

/// The first entry of one name in a kpack archive.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ArchiveEntry {
    pub(super) file: String,
    pub(super) object: Option<usize>,
    pub(super) member: Option<String>,
    name: String,
}

/// What is known of one library at the end.
pub(super) struct Outcome {
    pub(super) library: SplitLibrary,
    pub(super) findings: Vec<Finding>,
    pub(super) has_archives: bool,
    /// The targets of the code that the GPUs would load.
    pub(super) targets: Vec<TargetId>,
}

impl SplitInstall {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note_library(&self, library: &SplitLibrary) {
        self.seen().libraries.push(library.clone());
    }

    pub(super) fn note_batch(&self, batch: &Batch) {
        if let Some((archive, name)) = batch.zip_member().zip(batch.kpack_name()) {
            add(self.seen().members.entry(archive.into()).or_default(), name, batch);
        }
    }

    /// Holds back the findings that a kpack entry does not load on a GPU, which may have an archive of its own.
    pub(super) fn hold_back(&self, file: &str, batch: &Batch, findings: &mut Vec<Finding>) {
        let Some(name) = batch.kpack_name().filter(|_| findings.iter().any(is_about_gpu)) else { return };
        let (object, member) = (batch.entries().first().map(|entry| entry.index), batch.member().map(String::from));
        let entry = ArchiveEntry { file: file.into(), object, member, name: name.into() };
        self.seen().lacks.entry(entry).or_default().extend(findings.extract_if(.., |finding| is_about_gpu(finding)));
    }

    /// What was held back about the entries whose library has not turned up.
    pub(super) fn without_library(&self) -> BTreeMap<ArchiveEntry, Vec<Finding>> {
        let seen = self.seen();
        let keys = BTreeSet::from_iter(seen.libraries.iter().map(|library| &*library.reference.key));
        let mut lacks = seen.lacks.clone();
        lacks.retain(|entry, _| !keys.contains(key_of(&entry.name)));
        lacks
    }

    pub(super) fn judge(&self, files: &Files, platform: &Platform) -> Vec<Outcome> {
        let (seen, mut on_disk) = (self.seen(), HashMap::<PathBuf, Contents>::new());
        let judge = |library: &SplitLibrary| {
            let paths = library.archives_on_disk();
            for (path, _) in &paths {
                on_disk.entry(path.clone()).or_insert_with(|| read(files, library.source.neighbour(path.clone())));
            }
            let members = seen.members.iter().filter_map(|(path, names)| Some((library.finds_member(path)?, names)));
            let archives = paths.into_iter().map(|(path, target)| (target, &on_disk[&path])).chain(members);
            let archives: Vec<_> = archives.filter(|(_, contents)| !contents.is_empty()).collect();
            let mut findings = Findings::default();
            if archives.is_empty() && platform.gpus.is_empty() {
                report!(findings, KPACK_MISSING, "{}, and no such archive is there", library.reference);
            }
            let targets =
                platform.gpus.iter().flat_map(|gpu| check_gpu(library, &archives, gpu, &mut findings)).collect();
            Outcome {
                library: library.clone(),
                findings: under(platform.rocm, findings.into_vec()),
                has_archives: !archives.is_empty(),
                targets,
            }
        };
        seen.libraries.iter().map(judge).collect()
    }
}

fn add(contents: &mut Contents, name: &str, batch: &Batch) {
    contents.entry(name.into()).or_default().extend(batch.entries().iter().filter_map(|entry| entry.target.clone()));
}

/// HIP passes over an archive that it cannot open. The walk reports what is wrong with it.
fn read(files: &Files, archive: Source) -> Contents {
    let archive = files.with_edits(archive);
    let list = |bytes: &Bytes| {
        let mut contents = Contents::new();
        for batch in scan(bytes, files.container_options()).flatten() {
            batch.kpack_name().iter().for_each(|name| add(&mut contents, name, &batch));
        }
        contents
    };
    archive.with_part(list).unwrap_or_default()
}

/// Returns the targets of the code that the GPU would load.
fn check_gpu(
    library: &SplitLibrary,
    archives: &[(NamedFor, &Contents)],
    gpu: &TargetId,
    findings: &mut Findings,
) -> BTreeSet<TargetId> {
    let is_opened = |target: &NamedFor| target.as_ref().is_none_or(|target| target.runs_on(gpu).is_ok());
    let opened: Vec<_> = archives.iter().filter(|(target, _)| is_opened(target)).map(|(_, it)| *it).collect();
    let reference = &library.reference;
    if opened.is_empty() {
        let others = BTreeSet::from_iter(archives.iter().flat_map(|(target, _)| target));
        let others = if others.is_empty() { "nor any other".into() } else { format!("only for {}", list(others)) };
        report!(
            findings,
            GPU_NO_CODE,
            "{reference}, but there is no archive for {gpu}, {others}: install the GPU's own"
        );
        return BTreeSet::new();
    }
    let first_choices: Vec<_> = modes(gpu).filter_map(|mode| Some((first_choice(&opened, &mode)?, mode))).collect();
    let mut loaded = BTreeSet::new();
    for bundle in &reference.bundles {
        let name = format!("{}#{bundle}", reference.key);
        let labels: Vec<_> = opened.iter().flat_map(|contents| contents.get(&name)).flatten().collect();
        on_device(&format!("{name}, in the kpack archives that HIP would open,"), &labels, gpu, findings);
        let is_hidden = |((archive, target), mode): &&((&Contents, &TargetId), TargetId)| {
            labels.iter().any(|label| label.runs_on(mode).is_ok())
                && archive.get(&name).is_none_or(|targets| !targets.contains(target))
        };
        let hidden: Vec<_> = first_choices.iter().filter(is_hidden).collect();
        if let Some(((_, target), mode)) = hidden.first() {
            let message = format_args!(
                "the archive for {target} lacks {name}, and up to ROCm {NEWEST_RELEASE} HIP looks in no other on \
                 {mode}: add it there, or remove that archive"
            );
            if hidden.len() == first_choices.len() {
                report!(findings, GPU_NO_CODE, under KPACK_SEARCH.too_early(), "{message}");
            } else {
                report!(findings, GPU_MODE, "{message}");
            }
        }
        let usable = labels.into_iter().filter(|label| label.runs_on(gpu).is_ok());
        let has_own = usable.clone().any(|label| label.name() == gpu.name());
        loaded.extend(usable.filter(|label| !has_own || label.name() == gpu.name()).cloned());
    }
    loaded
}

/// The archive and the target that the loader tries first: the device's own processor, with the most features stated.
fn first_choice<'a>(archives: &[&'a Contents], device: &TargetId) -> Option<(&'a Contents, &'a TargetId)> {
    let all = archives.iter().flat_map(|&archive| archive.values().flatten().map(move |target| (archive, target)));
    let rank = |target: &TargetId| {
        (target.name() != device.name(), !target.sramecc().is_stated(), !target.xnack().is_stated())
    };
    all.filter(|(_, target)| target.runs_on(device).is_ok()).min_by_key(|(_, target)| rank(target))
}
