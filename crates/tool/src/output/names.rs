//! Names from a file, made fit to show.

use std::borrow::Cow;

use cpp_demangle::{BorrowedSymbol, DemangleOptions, Symbol};
pub(crate) use hsaco_container::printable;

/// Substitutions can make a short name demangle to gigabytes.
const LONGEST_DEMANGLED: usize = 64 << 10;

struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_DEMANGLED { Err(std::fmt::Error) } else { Ok(()) }
    }
}

fn parse(name: &str) -> Option<BorrowedSymbol<'_>> {
    name.starts_with("_Z").then(|| Symbol::new(name.as_bytes()).ok()).flatten()
}

fn spell(symbol: &BorrowedSymbol, options: DemangleOptions) -> Option<String> {
    let mut text = Bounded(String::new());
    symbol.structured_demangle(&mut text, &options).ok().map(|()| text.0)
}

/// The name as C++ source has it, or as it stands if it is no C++ name.
pub(crate) fn demangled(name: &str) -> Cow<'_, str> {
    parse(name).and_then(|symbol| spell(&symbol, DemangleOptions::new())).map_or(name.into(), Cow::from)
}

/// For tables, where the `void` that every kernel returns would take room from its name.
pub(crate) fn short(name: &str) -> Cow<'_, str> {
    parse(name)
        .and_then(|symbol| spell(&symbol, DemangleOptions::new().no_return_type()))
        .map_or(name.into(), Cow::from)
}

/// The ways in which someone may type a C++ name: whole, as tables show it, and without its parameters.
pub(crate) fn readable_forms(name: &str) -> impl Iterator<Item = String> {
    parse(name).into_iter().flat_map(|symbol| {
        let (whole, short) = (DemangleOptions::new(), DemangleOptions::new().no_return_type());
        [whole, short, short.no_params()].into_iter().filter_map(move |options| spell(&symbol, options))
    })
}

/// What follows the namespaces and classes of a [`short`] name, if it has any.
pub(super) fn without_namespaces(name: &str) -> Option<&str> {
    let mut rest = name;
    loop {
        let scope = rest.strip_prefix("(anonymous namespace)::").map(|rest| ("", rest)).or(rest.split_once("::"));
        match scope.filter(|(scope, _)| !scope.contains(['<', '('])) {
            Some((_, inner)) => rest = inner,
            None => return (rest.len() < name.len()).then_some(rest),
        }
    }
}
