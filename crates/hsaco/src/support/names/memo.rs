//! The names that were demangled last. A library has each name once for every target, and those follow one another.

use foldhash::HashMap;

use super::lock::ProcessLock;
use super::{Form, plain, spellings};

/// When the newer names take so many bytes, they become the older ones, and those are forgotten.
const GENERATION_SIZE: usize = 2 << 20;
/// What an entry takes beside its two texts.
const OVERHEAD: usize = 96;

/// For each form, the spelling of each name.
type Generation = [HashMap<Box<str>, Box<str>>; 3];

#[derive(Default)]
struct Memo {
    newer: Generation,
    older: Generation,
    size: usize,
}

static MEMO: ProcessLock<Option<Memo>> = ProcessLock::new(None);

/// As [`spellings`], in one form.
pub(super) fn spelling(name: &str, form: &'static [Form; 1]) -> Option<String> {
    if !name.starts_with("_Z") {
        return None;
    }
    if let Some(mut memo) = MEMO.lock()
        && let Some(known) = memo.get_or_insert_default().get(name, form[0])
    {
        return Some(known.into());
    }
    let spelling = match (plain::demangle(name), form) {
        (Some((text, true)), [Form::Whole]) => ["void ", &text].concat(),
        (Some((text, _)), [Form::Whole | Form::WithoutReturnType]) => text,
        _ => spellings(name, form).pop()?,
    };
    if let Some(mut memo) = MEMO.lock() {
        memo.get_or_insert_default().put(name, form[0], &spelling);
    }
    Some(spelling)
}

impl Memo {
    fn get(&self, name: &str, form: Form) -> Option<&str> {
        self.newer[form as usize].get(name).or_else(|| self.older[form as usize].get(name)).map(|it| &**it)
    }

    fn put(&mut self, name: &str, form: Form, spelling: &str) {
        if self.size > GENERATION_SIZE {
            (self.older, self.size) = (std::mem::take(&mut self.newer), 0);
        }
        self.size += name.len() + spelling.len() + OVERHEAD;
        self.newer[form as usize].insert(name.into(), spelling.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_forms_apart_and_forgets_the_oldest() {
        let mut memo = Memo::default();
        memo.put("first", Form::Whole, "whole");
        assert_eq!((memo.get("first", Form::Whole), memo.get("first", Form::Bare)), (Some("whole"), None));
        let long = "x".repeat(GENERATION_SIZE / 10);
        (0..25).for_each(|number| memo.put(&number.to_string(), Form::Whole, &long));
        assert_eq!((memo.get("first", Form::Whole), memo.get("15", Form::Whole)), (None, Some(&*long)));
    }
}
