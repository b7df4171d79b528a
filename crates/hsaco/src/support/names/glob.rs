//! Globs: `*`, `?`, `[a-c]` and `{a,b}`.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher};

use crate::support::error::{Result, error};

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    text: String,
    /// A name with brackets need not be a valid glob, and must still match itself. A long one is slow to compile.
    glob: OnceLock<Option<GlobMatcher>>,
}

fn parse(text: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(text).backslash_escape(true).build()
}

impl Pattern {
    pub(crate) fn new(text: &str) -> Self {
        Self { text: text.into(), glob: OnceLock::new() }
    }

    /// Fails on a glob that is not valid.
    pub(crate) fn strict(text: &str) -> Result<Self> {
        parse(text).map_err(|cause| error!(Invalid, "{cause}"))?;
        Ok(Self::new(text))
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        let compile = || {
            if !self.text.contains(['*', '?', '[', '{']) {
                return None;
            }
            Some(parse(&self.text).ok()?.compile_matcher())
        };
        self.text == name || self.glob.get_or_init(compile).as_ref().is_some_and(|glob| glob.is_match(name))
    }
}
