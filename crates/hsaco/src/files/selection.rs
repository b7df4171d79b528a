//! Choosing kernels, targets and objects.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use globset::GlobBuilder;
use hsaco_container::Entry;
use hsaco_target::{Feature, TargetId};

use super::kernel_choice::{KernelChoice, Survey};
use super::profile::Profiled;
use super::{Files, Object};
use crate::support::error::{Error, Result, error};
use crate::support::names::{Pattern, Query};
use crate::support::observer::Nobody;

/// What to work on. Within each of its lists any item is enough, the lists must all match, and an empty one always does.
///
/// A glob has `*`, `?`, `[a-c]` and `{a,b}`, and an exact name always matches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Selection {
    pub(super) kernels: Vec<String>,
    pub(super) targets: Vec<String>,
    pub(super) objects: Vec<usize>,
}

impl Selection {
    /// Everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names or globs: mangled, or demangled by any tool, with or without the return type and the parameters.
    ///
    /// A name that no kernel has may also be cut off with `...`, or lack its namespaces or its template arguments. An
    /// edit is refused if that fits several kernels.
    pub fn kernels(mut self, globs: impl IntoIterator<Item: Into<String>>) -> Self {
        self.kernels.extend(globs.into_iter().map(Into::into));
        self
    }

    /// Globs for targets, or lists of them with commas. `gfx90a` also selects `gfx90a:xnack+`.
    pub fn targets(mut self, globs: impl IntoIterator<Item: Into<String>>) -> Self {
        self.targets.extend(globs.into_iter().map(Into::into));
        self
    }

    /// Objects by their numbers, which start from 0 in each file.
    pub fn objects(mut self, numbers: impl IntoIterator<Item = usize>) -> Self {
        self.objects.extend(numbers);
        self
    }
}

/// One thing that is asked for, such as the kernel `gather`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Criterion {
    /// `kernel`, `target` or `object`.
    pub(crate) noun: &'static str,
    pub(crate) text: String,
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {}", self.noun, self.text)
    }
}

/// An item of a list, and whether it has selected anything yet.
#[derive(Debug)]
struct Item<T> {
    criterion: Criterion,
    wanted: T,
    is_used: AtomicBool,
}

impl<T> Item<T> {
    fn new(noun: &'static str, text: &impl ToString, wanted: T) -> Self {
        Self { criterion: Criterion { noun, text: text.to_string() }, wanted, is_used: false.into() }
    }
}

#[derive(Debug)]
struct TargetPattern(Pattern, Option<TargetId>);

impl TargetPattern {
    fn matches(&self, target: &TargetId) -> bool {
        let agrees = |asked: Feature, found| !asked.is_stated() || asked == found;
        let is_meant = |id: &TargetId| {
            id.name() == target.name() && agrees(id.xnack(), target.xnack()) && agrees(id.sramecc(), target.sramecc())
        };
        self.0.matches(target.name()) || self.0.matches(&target.to_string()) || self.1.as_ref().is_some_and(is_meant)
    }
}

/// A selection, ready to be asked.
#[derive(Debug, Default)]
pub(crate) struct Selector {
    pub(crate) selection: Selection,
    kernels: Vec<Item<KernelChoice>>,
    targets: Vec<Item<TargetPattern>>,
    objects: Vec<Item<usize>>,
    /// The names in conditions whose reading has been needed.
    in_conditions: Mutex<BTreeMap<String, KernelChoice>>,
    /// With a profile, only the kernels that it names are selected.
    pub(super) profiled: Option<Profiled>,
}

/// Whether a list is empty or has a match. Those that match are marked.
fn any_marked<T>(items: &[Item<T>], matches: impl Fn(&T) -> bool) -> bool {
    let mark = |item: &Item<T>| _ = item.is_used.load(Ordering::Relaxed) || item.is_used.swap(true, Ordering::Relaxed);
    items.is_empty() || items.iter().filter(|item| matches(&item.wanted)).map(mark).count() > 0
}

impl Selector {
    pub(crate) fn new(selection: &Selection) -> Result<Self> {
        let mut targets = Vec::new();
        for list in &selection.targets {
            let texts: Vec<_> = if list.contains('{') { vec![list.as_str()] } else { list.split(',').collect() };
            for text in texts {
                GlobBuilder::new(text).build().map_err(|cause| error!(Invalid, "the target {text}: {cause}"))?;
                targets.push(Item::new("target", &text, TargetPattern(Pattern::new(text), text.parse().ok())));
            }
        }
        let kernels = selection.kernels.iter().map(|text| Item::new("kernel", text, KernelChoice::new(text)));
        let objects = selection.objects.iter().map(|number| Item::new("object", number, *number));
        Ok(Self {
            selection: selection.clone(),
            kernels: kernels.collect(),
            targets,
            objects: objects.collect(),
            in_conditions: Mutex::default(),
            profiled: None,
        })
    }

    pub(crate) fn names_kernels(&self) -> bool {
        !self.kernels.is_empty() || self.profiled.is_some()
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.selection == Selection::default() && self.profiled.is_none()
    }

    /// What can be told without the entry's bytes, and so without decompressing them.
    pub(crate) fn may_select(&self, entry: &Entry) -> bool {
        // An object for a processor that we do not know goes by a number as well as by its label.
        let label = entry.target.as_ref().filter(|label| label.processor().is_some());
        self.selects_number(Some(entry.index)) && label.is_none_or(|label| self.selects_target(Some(label)))
    }

    /// The rest of the answer, for an entry that [`may_select`](Self::may_select) has passed.
    pub(crate) fn selects(&self, object: &Object) -> bool {
        let label = object.entry().target.as_ref();
        let is_for_target = match label {
            Some(label) if label.processor().is_some() || self.selects_target(Some(label)) => true,
            // What cannot be read may be what was asked for, and its error should be seen.
            None if object.code().is_err() => self.targets.is_empty() || object.format().is_some(),
            _ => self.selects_target(object.target()) || self.selects_target(object.named_target().as_ref()),
        };
        let has_kernel = || match object.code() {
            Ok(code) => {
                let mut wanted =
                    code.kernels().filter(|it| it.as_ref().map_or(true, |it| object.selects_kernel(it.name())));
                // Every pattern must get its chance to match.
                if self.kernels.len() > 1 { wanted.count() > 0 } else { wanted.next().is_some() }
            }
            Err(_) => object.format().is_some(),
        };
        is_for_target && (!self.names_kernels() || has_kernel())
    }

    pub(crate) fn selects_number(&self, number: Option<usize>) -> bool {
        any_marked(&self.objects, |&wanted| Some(wanted) == number)
    }

    /// The highest number that is selected, if objects are selected by number.
    pub(crate) fn last_number(&self) -> Option<usize> {
        self.selection.objects.iter().max().copied()
    }

    pub(crate) fn selects_target(&self, target: Option<&TargetId>) -> bool {
        any_marked(&self.targets, |pattern| target.is_some_and(|target| pattern.matches(target)))
    }

    pub(crate) fn selects_kernel(&self, name: &str) -> bool {
        any_marked(&self.kernels, |choice| choice.matches(name))
    }

    pub(super) fn kernel_choices(&self) -> impl Iterator<Item = &KernelChoice> {
        self.kernels.iter().map(|item| &item.wanted)
    }

    pub(super) fn survey(&self) -> Survey<'_> {
        Survey::of(self.kernel_choices())
    }

    /// For kernels that lie in no object, such as those of a baseline. `list` hands over each of their names.
    pub(crate) fn settle_on(&self, list: impl FnOnce(&mut dyn FnMut(&str)) -> Result<()>) -> Result<()> {
        let mut survey = self.survey();
        if !survey.is_complete() {
            list(&mut |name| survey.see(name))?;
            survey.finish();
        }
        Ok(())
    }

    /// The texts that are part of several kernels' names, each with those.
    pub(super) fn ambiguities(&self) -> impl Iterator<Item = (&str, &BTreeSet<String>)> {
        self.kernels.iter().filter_map(|item| Some((item.wanted.query.text(), item.wanted.ambiguity()?)))
    }

    pub(crate) fn criteria(&self) -> impl Iterator<Item = &Criterion> {
        self.items().map(|(criterion, _)| criterion)
    }

    /// Each criterion, and whether it has selected anything.
    fn items(&self) -> impl Iterator<Item = (&Criterion, &AtomicBool)> {
        fn of<T>(items: &[Item<T>]) -> impl Iterator<Item = (&Criterion, &AtomicBool)> {
            items.iter().map(|item| (&item.criterion, &item.is_used))
        }
        of(&self.kernels).chain(of(&self.targets)).chain(of(&self.objects))
    }

    /// The items that have matched nothing while others have, which is what a misspelt one does. Each is given once.
    pub(crate) fn take_unused(&self) -> Vec<&Criterion> {
        self.items().filter(|(_, is_used)| !is_used.swap(true, Ordering::Relaxed)).map(|item| item.0).collect()
    }
}

/// Whether a name in a condition means this kernel, as it would in a selection.
pub(super) fn means_kernel(files: &Files, query: &Query, name: &str) -> bool {
    match query.closeness(name) {
        None => false,
        Some(closeness) if closeness <= query.sure_reach() => true,
        Some(_) => {
            let mut choices = files.selector.in_conditions.lock().unwrap_or_else(PoisonError::into_inner);
            let choice = choices.entry(query.text().into()).or_insert_with(|| {
                let choice = KernelChoice::new(query.text());
                // This may be any thread, so nobody hears of it, and nothing can make it fail.
                _ = Survey::of([&choice].into_iter()).look_through(&files.observed_by(Arc::new(Nobody)));
                choice
            });
            choice.matches(name)
        }
    }
}

/// For when no object is selected.
pub(crate) fn nothing_matches(files: &Files) -> Error {
    let selector = files.selector();
    let criteria: Vec<_> = selector.criteria().map(ToString::to_string).collect();
    if criteria.is_empty() {
        return error!(Malformed, "found no GPU code");
    }
    let offers: Vec<_> =
        selector.selection.kernels.iter().filter_map(|text| super::kernel_choice::offer_for(files, text)).collect();
    let globs = offers.iter().filter_map(|offer| offer.glob.as_ref());
    let hints: String = globs.map(|glob| format!(", and '{glob}' matches part of a name")).collect();
    let nearest: Vec<_> = offers.into_iter().flat_map(|offer| offer.names).collect();
    let command = if selector.names_kernels() { "kernels" } else { "ls" };
    let lead = if nearest.is_empty() { "" } else { ". The nearest names are" };
    let criteria = criteria.join(" and ") + if selector.profiled.is_some() { " in the profile" } else { "" };
    error!(Invalid, "nothing matches {criteria}: `hsaco {command}` lists what there is{hints}{lead}").listing(nearest)
}

/// Remarks on an item of the selection that has matched nothing while others have.
pub(super) fn remark_on_unused(files: &Files, item: &Criterion) {
    files.observer().remark(&format!("Nothing matches {item}."));
    if item.noun == "kernel"
        && let Some(offer) = super::kernel_choice::offer_for(files, &item.text)
    {
        super::kernel_choice::remark_on_nearest(files, &offer);
    }
}
