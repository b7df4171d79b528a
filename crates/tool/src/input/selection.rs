//! `--kernel`, `--target` and `--object`.

use anyhow::{Context, Result, anyhow};
use globset::{GlobBuilder, GlobMatcher};
use hsaco::target::{Feature, TargetId};
use hsaco::{CodeObject, Kernel};
use hsaco_container::Entry;

use crate::output::names;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Selection")]
pub(crate) struct Selection {
    /// Only these kernels, by mangled or demangled name
    #[arg(short, long, value_name = "GLOB")]
    pub(crate) kernel: Vec<String>,
    /// Only these targets; gfx90a also selects gfx90a:xnack+
    #[arg(short, long, value_name = "GLOB")]
    pub(crate) target: Vec<String>,
    /// Only these objects, as `ls` numbers them
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub(crate) object: Vec<usize>,
}

#[derive(Debug)]
struct Pattern {
    text: String,
    /// A name with brackets need not be a valid glob, and must still match itself.
    glob: Option<GlobMatcher>,
}

impl Pattern {
    fn new(text: &str) -> Self {
        let glob = text.contains(['*', '?', '[', '{']).then(|| GlobBuilder::new(text).backslash_escape(true).build());
        Self { text: text.into(), glob: glob.and_then(Result::ok).map(|glob| glob.compile_matcher()) }
    }

    fn matches(&self, name: &str) -> bool {
        self.text == name || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }
}

/// A selection, ready to be asked.
#[derive(Debug, Default)]
pub(crate) struct Selector {
    kernels: Vec<Pattern>,
    targets: Vec<(Pattern, Option<TargetId>)>,
    objects: Vec<usize>,
}

impl Selector {
    pub(super) fn new(selection: &Selection) -> Result<Self> {
        let mut targets = Vec::new();
        for list in &selection.target {
            let texts: Vec<_> = if list.contains('{') { vec![list.as_str()] } else { list.split(',').collect() };
            for text in texts {
                GlobBuilder::new(text).build().with_context(|| format!("--target {text}"))?;
                targets.push((Pattern::new(text), text.parse().ok()));
            }
        }
        let kernels = selection.kernel.iter().map(|text| Pattern::new(text)).collect();
        Ok(Self { kernels, targets, objects: selection.object.clone() })
    }

    pub(crate) fn names_kernels(&self) -> bool {
        !self.kernels.is_empty()
    }

    /// What can be told without the entry's bytes, and so without decompressing them.
    pub(crate) fn may_select(&self, entry: &Entry) -> bool {
        (self.objects.is_empty() || self.objects.contains(&entry.index))
            && entry.target.as_ref().is_none_or(|label| self.selects_target(Some(label)))
    }

    /// The rest of the answer, for an entry that [`may_select`](Self::may_select) has passed.
    pub(crate) fn selects(&self, entry: &Entry, bytes: &[u8]) -> bool {
        if self.kernels.is_empty() && (self.targets.is_empty() || entry.target.is_some()) {
            return true;
        }
        // What cannot be read may be what was asked for, and its error should be seen.
        let Ok(code) = CodeObject::parse(bytes) else { return hsaco::Format::of(bytes).is_some() };
        let is_wanted = |kernel: Result<Kernel, _>| kernel.map_or(true, |kernel| self.selects_kernel(kernel.name()));
        (entry.target.is_some() || self.selects_target(code.target()))
            && (self.kernels.is_empty() || code.kernels().any(is_wanted))
    }

    pub(crate) fn selects_target(&self, target: Option<&TargetId>) -> bool {
        let Some(target) = target.filter(|_| !self.targets.is_empty()) else { return self.targets.is_empty() };
        let agrees = |asked: Feature, found| !asked.is_stated() || asked == found;
        let is_meant = |id: &TargetId| {
            id.name() == target.name() && agrees(id.xnack(), target.xnack()) && agrees(id.sramecc(), target.sramecc())
        };
        self.targets.iter().any(|(pattern, id)| {
            pattern.matches(target.name()) || pattern.matches(&target.to_string()) || id.as_ref().is_some_and(is_meant)
        })
    }

    /// By the mangled name, the demangled one, or that without its return type and parameters.
    pub(crate) fn selects_kernel(&self, name: &str) -> bool {
        let any = |name: &str| self.kernels.iter().any(|pattern| pattern.matches(name));
        // Demangling is slow, and a mangled pattern has no use for it.
        let is_worth_demangling = || self.kernels.iter().any(|pattern| !pattern.text.starts_with("_Z"));
        self.kernels.is_empty()
            || any(name)
            || is_worth_demangling() && names::readable_forms(name).any(|form| any(&form))
    }

    /// For when no object is selected.
    pub(crate) fn nothing_matches(&self) -> anyhow::Error {
        let kernels = self.kernels.iter().map(|pattern| format!("--kernel {}", pattern.text));
        let targets = self.targets.iter().map(|(pattern, _)| format!("--target {}", pattern.text));
        let objects = self.objects.iter().map(|number| format!("--object {number}"));
        let flags: Vec<_> = kernels.chain(targets).chain(objects).collect();
        let command = if self.names_kernels() { "kernels" } else { "ls" };
        let hint = match &self.kernels[..] {
            [Pattern { text, glob: None }] => format!(", and '*{text}*' matches part of a name"),
            _ => String::new(),
        };
        match &flags[..] {
            [] => anyhow!("found no GPU code"),
            _ => anyhow!("nothing matches {}: `hsaco {command}` lists what there is{hint}", flags.join(" ")),
        }
    }
}
