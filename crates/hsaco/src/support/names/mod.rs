//! Names from a file, made fit to show.
//!
//! A name that is no C++ name, or that takes too long to demangle, is given as it stands.

mod lock;
mod memo;
mod plain;
mod template;
mod watchdog;

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

pub(crate) use self::template::template;

/// Substitutions can make a short name demangle to gigabytes.
const LONGEST_DEMANGLED: usize = 64 << 10;
/// The demangler backtracks, so its time can grow fourfold with each level of a name. This many rules deep, that is still
/// under a millisecond, and the work needs no watching.
const HARMLESS_DEPTH: u32 = 24;

#[derive(Clone, Copy)]
enum Form {
    Whole,
    WithoutReturnType,
    Bare,
}

struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_DEMANGLED { Err(std::fmt::Error) } else { Ok(()) }
    }
}

fn spell(name: &str, forms: &[Form], options: ParseOptions) -> cpp_demangle::error::Result<Vec<String>> {
    let symbol = Symbol::new_with_options(name.as_bytes(), &options)?;
    let spelling = |form: &Form| {
        let (mut text, whole) = (Bounded(String::new()), DemangleOptions::new());
        let options = match form {
            Form::Whole => whole,
            Form::WithoutReturnType => whole.no_return_type(),
            Form::Bare => whole.no_return_type().no_params(),
        };
        symbol.structured_demangle(&mut text, &options).ok().map(|()| text.0)
    };
    Ok(forms.iter().filter_map(spelling).collect())
}

fn spellings(name: &str, forms: &'static [Form]) -> Vec<String> {
    if !name.starts_with("_Z") {
        return Vec::new();
    }
    match spell(name, forms, ParseOptions::default().recursion_limit(HARMLESS_DEPTH)) {
        Err(cpp_demangle::error::Error::TooMuchRecursion) => {
            watchdog::run(name, move |name| spell(name, forms, ParseOptions::default()).unwrap_or_default())
        }
        outcome => outcome.ok(),
    }
    .unwrap_or_default()
}

/// The name as C++ source has it.
pub fn demangled(name: &str) -> Cow<'_, str> {
    memo::spelling(name, &[Form::Whole]).map_or(name.into(), Cow::from)
}

/// For tables, where the `void` that every kernel returns would take room from its name.
pub fn short(name: &str) -> Cow<'_, str> {
    memo::spelling(name, &[Form::WithoutReturnType]).map_or(name.into(), Cow::from)
}

/// Escapes what could steer a terminal or reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    hsaco_container::printable(text)
}

/// The ways in which someone may type a C++ name: whole, as tables show it, and without its parameters.
pub(crate) fn readable_forms(name: &str) -> impl Iterator<Item = String> + use<> {
    spellings(name, &[Form::Whole, Form::WithoutReturnType, Form::Bare]).into_iter()
}
