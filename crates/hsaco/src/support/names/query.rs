//! Whether a typed name or glob means a kernel, and how closely.

use std::sync::{Arc, OnceLock};

use super::demangle::{Spelling, comes_from_source};
use super::glob::Pattern;
use super::key::{key, unwrapped};
use super::memo;
use super::outline::{self, Parameters};

/// The ways to read a text, from the closest. Only the closest that finds any kernel counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Closeness {
    /// The mangled name, or the demangled one with or without its return type and parameters.
    Exact,
    /// One of those as another tool spells it.
    Respelt,
    /// A glob for one of those.
    Glob,
    /// One of those with `...` for what is cut off.
    Cut,
    /// Without some scopes, the template arguments, or the types of numbers.
    Partial,
    /// With other parameters, in a name with lambdas or expressions. Demanglers disagree on those.
    Disputed,
    /// A glob for another spelling, or for the name without its scopes.
    LooseGlob,
}

/// A kernel's name, with what has been worked out of it so far.
pub(super) struct Name<S> {
    pub(super) mangled: S,
    spelling: OnceLock<Option<Arc<Spelling>>>,
    keys: OnceLock<[String; 2]>,
}

impl<S: AsRef<str>> Name<S> {
    pub(super) fn new(mangled: S) -> Self {
        Self { mangled, spelling: OnceLock::new(), keys: OnceLock::new() }
    }

    /// Whole, without the return type, and without the parameters too.
    fn forms(&self) -> [&str; 3] {
        match self.spelling.get_or_init(|| memo::spelling(self.mangled.as_ref())) {
            Some(spelling) => [spelling.whole(), spelling.short(), spelling.bare()],
            None => [self.mangled.as_ref(); 3],
        }
    }

    /// With the parameters, and without.
    fn keys(&self) -> &[String; 2] {
        self.keys.get_or_init(|| {
            let [_, short, bare] = self.forms();
            [key(short), key(bare)]
        })
    }
}

/// A name or a glob, as someone has typed it or another tool has printed it.
#[derive(Clone, Debug)]
pub(crate) struct Query {
    typed: Pattern,
    /// Without quotes and `.kd`.
    pub(super) symbol: String,
    pub(super) key: Pattern,
    /// The keys of what stands between the cuts, if there are any.
    pub(super) uncut: Option<Vec<String>>,
    /// Letters that a mangled name must have to match in any way. Most names need no demangling then.
    needle: String,
    takes_globs: bool,
    has_wildcard: bool,
}

impl Query {
    pub(crate) fn new(text: &str) -> Self {
        let name = Self::without_globs(text);
        let has_wildcard = name.uncut.is_none() && has_wildcard(name.key.text());
        let needle = if has_wildcard { needle(before_choices(&name.symbol)) } else { name.needle };
        Self { needle, takes_globs: true, has_wildcard, ..name }
    }

    /// For a text that a tool has printed, in which a `*` is a pointer.
    pub(crate) fn without_globs(text: &str) -> Self {
        let symbol = unwrapped(text);
        let is_cut = symbol.contains('…') || symbol.ends_with("...");
        let uncut = is_cut.then(|| symbol.replace("...", "…").split('…').map(key).collect());
        let key = key(symbol);
        // Demanglers agree on what comes before the first bracket, but for a return type.
        let head = before_choices(&key).split(['<', '(']).next().unwrap_or_default();
        // Words that have lost the space between them are not in the mangled name.
        let needle = Some(needle(head)).filter(|needle| symbol.contains(needle.as_str())).unwrap_or_default();
        Self {
            typed: Pattern::new(text),
            symbol: symbol.into(),
            needle,
            key: Pattern::new(&key),
            uncut,
            takes_globs: false,
            has_wildcard: false,
        }
    }

    pub(crate) fn text(&self) -> &str {
        self.typed.text()
    }

    /// Whether it is meant to match many kernels.
    pub(crate) fn has_wildcard(&self) -> bool {
        self.has_wildcard
    }

    pub(crate) fn has_parameters(&self) -> bool {
        self.key.text().ends_with(')')
    }

    /// Whether it is valid C++ for one function, in which each `*` is a pointer.
    pub(crate) fn is_signature(&self) -> bool {
        let key = self.key.text().replace("(*)(", "()(");
        let follows_type = |(at, _)| {
            let item = key[..at].rsplit(['<', '(', ',']).next().unwrap_or_default();
            item.starts_with(|it: char| it.is_alphabetic() || it == '_') || item.contains(['>', ')'])
        };
        let has_choice = key.contains(['?', '[', '{']);
        !self.has_wildcard && !has_choice && key.match_indices('*').all(follows_type)
    }

    /// Whether it is all of this mangled name, or all of the demangled one in some spelling.
    pub(crate) fn spells(&self, mangled: &str) -> bool {
        let is_respelt = || {
            let own = key(&super::short(mangled));
            self.keys().any(|key| key == own)
        };
        self.text() == mangled || self.symbol == mangled || self.may_match(mangled) && is_respelt()
    }

    /// A match that is this close counts whatever other kernels there are.
    pub(crate) fn sure_reach(&self) -> Closeness {
        if self.has_wildcard || self.has_one_reading() { Closeness::Glob } else { Closeness::Exact }
    }

    /// Whether no reading beyond the [sure](Self::sure_reach) ones could find anything more.
    pub(crate) fn has_one_reading(&self) -> bool {
        let text = self.text();
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_*?".contains(&byte));
        is_plain && (text.starts_with('*') || text.starts_with("_Z"))
    }

    /// The closest way in which it means this mangled name.
    pub(crate) fn closeness(&self, mangled: &str) -> Option<Closeness> {
        self.judge(&Name::new(mangled), Closeness::LooseGlob)
    }

    /// Whether it means this mangled name at least so closely.
    pub(crate) fn reaches(&self, mangled: &str, reach: Closeness) -> bool {
        // A glob that matches the mangled name saves demangling it.
        reach >= Closeness::Glob && self.has_wildcard && self.may_match(mangled) && self.typed.matches(mangled)
            || self.judge(&Name::new(mangled), reach).is_some()
    }

    /// A quick test that lets all matches through.
    pub(crate) fn may_match(&self, mangled: &str) -> bool {
        mangled.contains(&self.needle)
    }

    pub(super) fn judge(&self, name: &Name<impl AsRef<str>>, reach: Closeness) -> Option<Closeness> {
        use Closeness::{Cut, Disputed, Exact, Glob, LooseGlob, Partial, Respelt};
        let mangled = name.mangled.as_ref();
        if mangled == self.text() {
            return Some(Exact);
        }
        if !self.may_match(mangled) {
            return None;
        }
        if self.has_one_reading() && self.text().starts_with("_Z") {
            return (reach >= Glob && self.takes_globs && self.typed.matches(mangled)).then_some(Glob);
        }
        let fits = |parameters| self.keys().any(|key| outline::fits(key, &name.keys()[0], parameters));
        let holds = |closeness: &Closeness| match closeness {
            Exact => name.forms().contains(&self.text()),
            Respelt => {
                self.symbol == mangled
                    || !self.has_wildcard && self.keys().any(|key| name.keys().iter().any(|it| it == key))
            }
            Glob => self.takes_globs && [mangled].iter().chain(&name.forms()).any(|form| self.typed.matches(form)),
            Cut => self.uncut.as_ref().is_some_and(|pieces| {
                // Finding the scopes of a long name is slow.
                let key = Some(&name.keys()[0]).filter(|key| key.contains(&pieces[0]));
                key.into_iter()
                    .flat_map(|key| outline::tails(key))
                    .chain([mangled])
                    .any(|text| has_pieces(text, pieces))
            }),
            Partial => self.is_name() && fits(Parameters::Compared),
            Disputed => self.is_name() && is_disputed(&name.keys()[0]) && fits(Parameters::Ignored),
            LooseGlob => {
                let tails = || name.keys().iter().flat_map(|key| outline::tails(key)).chain([mangled]);
                self.has_wildcard && tails().any(|text| self.key.matches(text))
            }
        };
        [Exact, Respelt, Glob, Cut, Partial, Disputed, LooseGlob].into_iter().take_while(|it| *it <= reach).find(holds)
    }

    fn is_name(&self) -> bool {
        !self.has_wildcard && !self.key.text().is_empty()
    }

    /// The key, and what is left of it if it starts with a return type that has lost its space.
    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        let key = self.key.text();
        let has_lost_spaces = key.contains('<') && !self.symbol.contains(' ');
        [key].into_iter().chain(key.strip_prefix("void").filter(|_| has_lost_spaces))
    }
}

/// Whether it has a lambda, a type that is local to a function, or an expression.
fn is_disputed(key: &str) -> bool {
    let key = key.replace("(anonymousnamespace)::", "");
    ["{lambda", ")::", ")const::", "decltype(", "enable_if<"].iter().any(|mark| key.contains(mark))
}

/// Whether it has a `?`, a choice, or a `*` where no pointer can stand.
fn has_wildcard(key: &str) -> bool {
    let is_pointer = |at: usize| {
        let before = key[..at].trim_end_matches('*');
        let after = key[at..].trim_start_matches(['*', '&']);
        let follows_type = !before.is_empty() && !before.ends_with([',', '<']);
        let goes_on = [",", ")", ">", "(", "const", "volatile", "restrict"].iter().any(|it| after.starts_with(it));
        before.contains(['<', '(']) && follows_type && goes_on
    };
    let head = key.split(['<', '(']).next().unwrap_or_default();
    let has_choice = head.contains(['[', '{']) && !head.contains("[abi:") && !head.contains("{lambda");
    has_choice || head.contains('?') || key.match_indices('*').any(|(at, _)| !is_pointer(at))
}

/// A glob up to its first choice or escape.
fn before_choices(glob: &str) -> &str {
    glob.split(['[', '{', '\\']).next().unwrap_or_default()
}

/// The longest run of letters that only the mangled name can have brought.
fn needle(key: &str) -> String {
    let runs = key.strip_prefix("void").unwrap_or(key).split(|it: char| !it.is_ascii_alphabetic());
    runs.filter(|run| comes_from_source(run)).max_by_key(|run| run.len()).unwrap_or_default().into()
}

/// Whether a text starts with the first piece, ends with the last, and has the others in between.
fn has_pieces(text: &str, pieces: &[String]) -> bool {
    let [first, between @ .., last] = pieces else { return false };
    let rest = text.strip_prefix(first.as_str());
    let rest = between.iter().fold(rest, |rest, piece| Some(rest?.split_once(piece.as_str())?.1));
    pieces.iter().any(|piece| !piece.is_empty()) && rest.is_some_and(|rest| rest.ends_with(last.as_str()))
}
