//! The structure of a [key](super::key::key), and whether one key is another with parts left out. The report's
//! `script/outline.js` does the same.

use super::key::first_word;

/// Deeper brackets are compared as they stand, and no more scopes are left out before a glob or a cut.
const DEEPEST: u32 = 32;

/// How much a bracket adds to the depth.
fn nesting(byte: u8) -> i32 {
    match byte {
        b'<' | b'(' | b'{' | b'[' => 1,
        b'>' | b')' | b'}' | b']' => -1,
        _ => 0,
    }
}

/// Splits at a separator outside brackets.
fn split<'k>(key: &'k str, separator: &'static str) -> impl Iterator<Item = &'k str> {
    let mut rest = Some(key);
    std::iter::from_fn(move || {
        let text = rest?;
        let mut depth = 0;
        let end = text.bytes().enumerate().position(|(at, byte)| {
            depth += nesting(byte);
            depth <= 0 && byte == separator.as_bytes()[0] && text[at..].starts_with(separator)
        });
        rest = end.map(|end| &text[end + separator.len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

/// Some text, or a bracket with what it holds.
#[derive(Clone, Copy)]
struct Piece<'k> {
    bracket: Option<u8>,
    text: &'k str,
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let first = *rest.as_bytes().first()?;
        if nesting(first) <= 0 {
            let (text, after) = rest.split_at(rest.bytes().position(|byte| nesting(byte) > 0).unwrap_or(rest.len()));
            rest = after;
            return Some(Piece { bracket: None, text });
        }
        let mut depth = 0;
        let end = rest.bytes().position(|byte| {
            depth += nesting(byte);
            depth == 0
        });
        let text = &rest[1..end.unwrap_or(rest.len())];
        rest = end.map_or("", |end| &rest[end + 1..]);
        Some(Piece { bracket: Some(first), text })
    })
}

/// What follows the scopes.
pub(super) fn unscoped(key: &str) -> &str {
    split(key, "::").last().unwrap_or(key)
}

/// The key, and what is left of it without its first scope, its first two, and so on.
pub(super) fn tails(key: &str) -> impl Iterator<Item = &str> {
    split(key, "::").take(DEEPEST as usize).scan(0, move |start, part| {
        let tail = &key[*start..];
        *start += part.len() + "::".len();
        Some(tail)
    })
}

/// `gemm` for `lib::gemm<float>(float*)`.
pub(super) fn own_name(key: &str) -> &str {
    first_word(unscoped(key))
}

/// Whether a scope has template arguments.
fn is_instance(scope: &str) -> bool {
    scope[first_word(scope).len()..].starts_with('<')
}

/// `256` for `256u`.
fn without_suffix(text: &str) -> &str {
    let is_number = text.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit());
    if is_number { text.trim_end_matches(['u', 'l']) } else { text }
}

/// The own name and the template arguments, without all that [`fits`] lets go. `None` if there are no arguments.
pub(super) fn skeleton(key: &str) -> Option<String> {
    fn push_arguments(skeleton: &mut String, list: &str, depth: u32) {
        for argument in split(list, ",") {
            let mut parts = split(argument, "::").peekable();
            while let Some(part) = parts.next() {
                if parts.peek().is_some() && !is_instance(part) {
                    continue;
                }
                for piece in pieces(part) {
                    match piece.bracket {
                        None => skeleton.push_str(without_suffix(piece.text)),
                        Some(b'<') if depth < DEEPEST => push_arguments(skeleton, piece.text, depth + 1),
                        // The number of a lambda.
                        Some(b'{') => skeleton.extend(piece.text.rsplit_once('#').map(|it| it.1)),
                        Some(_) => {}
                    }
                }
            }
        }
    }
    let arguments = pieces(unscoped(key)).find(|piece| piece.bracket == Some(b'<'))?;
    let mut skeleton = own_name(key).to_owned();
    push_arguments(&mut skeleton, arguments.text, 1);
    Some(skeleton)
}

/// Whether lists of parameters must agree.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parameters {
    Compared,
    Ignored,
}

/// Whether `typed` is `own` without some scopes, types of numbers, lists of parameters, or its template arguments.
/// All that is typed must agree.
pub(super) fn fits(typed: &str, own: &str, parameters: Parameters) -> bool {
    Comparison { parameters, depth: 0 }.name(typed, own)
}

#[derive(Clone, Copy)]
struct Comparison {
    parameters: Parameters,
    depth: u32,
}

impl Comparison {
    fn name(self, typed: &str, own: &str) -> bool {
        if typed == own || self.depth == DEEPEST {
            return typed == own;
        }
        let mut typed: Vec<_> = split(typed, "::").collect();
        let mut own: Vec<_> = split(own, "::").collect();
        let ends_fit = typed.pop().zip(own.pop()).is_some_and(|(typed, own)| self.part(typed, own));
        let mut typed = typed.into_iter().peekable();
        // Within template arguments, the arguments of a scope are what tells kernels apart.
        let may_go = |scope| self.depth == 0 || !is_instance(scope);
        ends_fit
            && own.into_iter().all(|own| typed.next_if(|typed| self.part(typed, own)).is_some() || may_go(own))
            && typed.next().is_none()
    }

    fn part(self, typed: &str, own: &str) -> bool {
        let mut typed = pieces(typed).peekable();
        let mut is_after_text = false;
        for own in pieces(own) {
            let holds = match (typed.next_if(|typed| typed.bracket == own.bracket), own.bracket) {
                (Some(typed), None) => typed.text == own.text || typed.text == without_suffix(own.text),
                (Some(_), Some(b'(')) if is_after_text && self.parameters == Parameters::Ignored => true,
                (Some(typed), Some(_)) => self.list(typed.text, own.text),
                (None, Some(b'(' | b'[')) => true,
                (None, Some(b'<')) => self.depth == 0,
                (None, Some(_)) => false,
                // What follows the parameters: a qualifier, or a compiler's suffix.
                (None, None) => is_after_text && self.depth == 0 && (own.text == "const" || own.text.starts_with('.')),
            };
            if !holds {
                return false;
            }
            is_after_text |= own.bracket.is_none();
        }
        typed.next().is_none()
    }

    fn list(self, typed: &str, own: &str) -> bool {
        let inner = Self { depth: self.depth + 1, ..self };
        let mut typed = split(typed, ",");
        split(own, ",").all(|own| typed.next().is_some_and(|typed| inner.name(typed, own))) && typed.next().is_none()
    }
}
