//! Which reading of a kernel's name counts. That depends on all kernels: `gemm` means `lib::gemm<float>` only if no
//! kernel is called `gemm`. So a name that has several readings takes a look through the input first.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use foldhash::HashSet;

use super::selection::means_kernel;
use super::{Files, Object, Selection, survey};
use crate::support::error::{Error, Result, error};
use crate::support::message::list;
use crate::support::names::{self, Closeness, Query};

/// The kernels of the closest reading so far.
#[derive(Debug)]
struct Closest {
    closeness: Closeness,
    names: BTreeSet<String>,
}

/// A name or a glob that selects kernels.
#[derive(Debug)]
pub(super) struct KernelChoice {
    pub(super) query: Query,
    closest: OnceLock<Closest>,
}

impl KernelChoice {
    pub(super) fn new(text: &str) -> Self {
        Self { query: Query::new(text), closest: OnceLock::new() }
    }

    pub(super) fn is_open(&self) -> bool {
        !self.query.has_one_reading() && self.closest.get().is_none()
    }

    pub(super) fn matches(&self, name: &str) -> bool {
        let closest = self.closest.get();
        let reach = closest.map_or(Closeness::Glob, |closest| closest.closeness).max(self.query.sure_reach());
        // The loose readings are slow, and the survey has tried them.
        self.query.may_match(name) && closest.is_some_and(|closest| closest.names.contains(name))
            || self.query.reaches(name, reach)
    }

    /// The kernels that it matches, if it is part of a name and they are several.
    pub(super) fn ambiguity(&self) -> Option<&BTreeSet<String>> {
        let closest = self.closest.get()?;
        let is_loose = closest.closeness != Closeness::Exact && closest.closeness != Closeness::Glob;
        (is_loose && !self.query.has_wildcard() && closest.names.len() > 1).then_some(&closest.names)
    }

    fn closest_at(&self, closeness: Closeness) -> Option<&Closest> {
        self.closest.get().filter(|closest| closest.closeness == closeness)
    }

    /// Fails on a signature that no kernel has, and that matches only if its pointers are taken for wildcards.
    fn expect_no_chance_glob(&self) -> Result<()> {
        let Some(closest) = self.closest_at(Closeness::Glob).filter(|_| self.query.is_signature()) else {
            return Ok(());
        };
        let text = self.query.text();
        let error = error!(Invalid, "no kernel is called {text}: give the whole name of one, or '{text}*' for all of");
        Err(error.listing(closest.names.iter().map(|name| names::short(name).into())))
    }

    /// A name without parameters is exact for each of its overloads. The survey has stopped at the first.
    fn remark_on_overloads(&self, files: &Files) -> Result<()> {
        if self.closest_at(Closeness::Exact).is_none() || self.query.has_parameters() {
            return Ok(());
        }
        let mut overloads = Vec::new();
        each_kernel_name(files, &|name| self.query.reaches(name, Closeness::Exact), &mut |name| {
            overloads.push(names::short(name).into_owned());
            Ok(())
        })?;
        if overloads.len() > 1 {
            files.observer().remark(&format!("{} matches several kernels: {}.", self.query.text(), list(overloads)));
        }
        Ok(())
    }
}

/// Finds the closest reading of some choices among the names that it is shown.
pub(super) struct Survey<'c> {
    choices: Vec<(&'c KernelChoice, Option<Closest>)>,
}

impl<'c> Survey<'c> {
    pub(super) fn of(choices: impl Iterator<Item = &'c KernelChoice>) -> Self {
        Self { choices: choices.filter(|choice| choice.is_open()).map(|choice| (choice, None)).collect() }
    }

    /// Whether no further name could change what is selected.
    pub(super) fn is_complete(&self) -> bool {
        self.choices.iter().all(|(choice, closest)| {
            closest.as_ref().is_some_and(|closest| closest.closeness <= choice.query.sure_reach())
        })
    }

    pub(super) fn see(&mut self, name: &str) {
        for (choice, closest) in &mut self.choices {
            let Some(closeness) = choice.query.closeness(name) else { continue };
            closest.take_if(|so_far| closeness < so_far.closeness);
            let closest = closest.get_or_insert_with(|| Closest { closeness, names: BTreeSet::new() });
            if closeness == closest.closeness {
                closest.names.insert(name.into());
            }
        }
    }

    pub(super) fn finish(self) {
        for (choice, closest) in self.choices {
            if let Some(closest) = closest {
                _ = choice.closest.set(closest);
            }
        }
    }

    pub(super) fn look_through(mut self, files: &Files) -> Result<()> {
        if self.is_complete() {
            return Ok(());
        }
        let queries: Vec<_> = self.choices.iter().map(|(choice, _)| &choice.query).collect();
        let may_match = |name: &str| queries.iter().any(|query| query.may_match(name));
        let walked = each_kernel_name(files, &may_match, &mut |name| {
            self.see(name);
            // Only an error ends a walk.
            if self.is_complete() { Err(Error::incomplete()) } else { Ok(()) }
        });
        if !self.is_complete() {
            walked?;
        }
        self.finish();
        Ok(())
    }
}

/// Each distinct mangled name in the objects that are selected by target and number.
pub(crate) fn kernel_names(files: &Files) -> Result<Vec<String>> {
    let mut names = Vec::new();
    each_kernel_name(files, &|_| true, &mut |name| {
        names.push(name.into());
        Ok(())
    })?;
    Ok(names)
}

fn each_kernel_name(
    files: &Files,
    is_wanted: &(dyn Fn(&str) -> bool + Sync),
    take: &mut dyn FnMut(&str) -> Result<()>,
) -> Result<()> {
    let files = files.select(&Selection { kernels: Vec::new(), ..files.selection().clone() })?;
    each_selected_name(&files, is_wanted, take)
}

fn each_selected_name(
    files: &Files,
    is_wanted: &(dyn Fn(&str) -> bool + Sync),
    take: &mut dyn FnMut(&str) -> Result<()>,
) -> Result<()> {
    let names_in = |object: &Object| {
        let kernels = object.code()?.kernels().flatten();
        let kernels = kernels.filter(|kernel| is_wanted(kernel.name()) && object.selects_kernel(kernel.name()));
        Ok(kernels.map(|kernel| kernel.name().to_owned()).collect::<Vec<_>>())
    };
    let mut seen = HashSet::default();
    let take_new = |names: Vec<String>| {
        for name in names {
            if !seen.contains(&name) {
                take(&name)?;
                seen.insert(name);
            }
        }
        Ok(())
    };
    survey(files, names_in, take_new)
}

/// Says which names match several kernels only because they leave something out.
pub(super) fn remark_on_ambiguity(files: &Files) {
    for (text, names) in files.selector.ambiguities() {
        let count = names.len();
        files.observer().remark(&format!("No kernel is called exactly {text}. It matches {count} kernels."));
    }
}

/// For edits, which must not guess.
pub(crate) fn expect_unambiguous(files: &Files) -> Result<()> {
    files.selector.kernel_choices().try_for_each(KernelChoice::expect_no_chance_glob)?;
    let Some((text, names)) = files.selector.ambiguities().next() else {
        return files.selector.kernel_choices().try_for_each(|choice| choice.remark_on_overloads(files));
    };
    let error = error!(Invalid, "{text} matches several kernels: give the whole name of one, or a glob for all");
    Err(error.listing(names.iter().map(|name| names::short(name).into())))
}

/// What to try in the place of a name that has matched nothing. `None` if it was only passed over for another reason.
pub(super) fn offer_for(files: &Files, text: &str) -> Option<names::Offer> {
    let query = Query::new(text);
    let kernels = kernel_names(files).ok()?;
    kernels.iter().all(|name| query.closeness(name).is_none()).then(|| names::offer(&query, &kernels))
}

/// A kernel's name in a condition.
#[derive(Clone, Debug)]
pub(crate) enum NameTest {
    /// As in a selection.
    Like(Query),
    /// All of the name, in any spelling.
    Whole(Query),
}

impl NameTest {
    fn query(&self) -> &Query {
        let (Self::Like(query) | Self::Whole(query)) = self;
        query
    }

    /// Without the files and their other kernels, nothing tells whether a loose reading means this one.
    pub(crate) fn means(&self, name: &str, files: Option<&Files>) -> bool {
        match (self, files) {
            (Self::Like(query), Some(files)) => means_kernel(files, query, name),
            (Self::Like(query), None) => query.reaches(name, Closeness::Glob),
            (Self::Whole(query), _) => {
                let is_disputed = || query.has_parameters() && query.closeness(name) == Some(Closeness::Disputed);
                query.spells(name) || files.is_some_and(|files| is_disputed() && means_kernel(files, query, name))
            }
        }
    }

    /// Remarks on each that means no selected kernel. That is no error, since one gate may serve many libraries.
    pub(crate) fn remark_on_unmatched(files: &Files, mut tests: Vec<&Self>) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        let mut kernels = Vec::new();
        let walked = each_selected_name(files, &|_| true, &mut |name| {
            tests.retain(|test| !test.means(name, Some(files)));
            kernels.push(name.to_owned());
            // Only an error ends a walk.
            if tests.is_empty() { Err(Error::incomplete()) } else { Ok(()) }
        });
        if tests.is_empty() {
            return Ok(());
        }
        walked?;
        let mut said = HashSet::default();
        for query in tests.iter().map(|test| test.query()).filter(|it| !kernels.is_empty() && said.insert(it.text())) {
            files.observer().remark(&format!("No selected kernel matches the name {} in a condition.", query.text()));
            remark_on_nearest(files, &names::offer(query, &kernels));
        }
        Ok(())
    }
}

pub(super) fn remark_on_nearest(files: &Files, offer: &names::Offer) {
    if let Some(nearest) = offer.names.first() {
        files.observer().remark(&format!("The nearest name is {nearest}."));
    }
}
