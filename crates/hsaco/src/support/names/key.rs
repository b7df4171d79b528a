//! One spelling for all the ways in which demanglers write a name. The report's `script/key.js` does the same.

use std::borrow::Cow;

use super::literal_suffix;

/// What LLVM's demangler writes, and what GNU's does, without spaces.
const SYNONYMS: [(&str, &str); 4] = [
    ("std::nullptr_t", "decltype(nullptr)"),
    ("std::string", "std::basic_string<char,std::char_traits<char>,std::allocator<char>>"),
    ("__bf16", "std::bfloat16_t"),
    ("nullptr", "decltype(nullptr)"),
];

/// The words that go on with a type after a space. Any other word there starts a name, after its return type.
const TYPE_WORDS: [&str; 17] = [
    "const",
    "volatile",
    "restrict",
    "char",
    "short",
    "int",
    "long",
    "double",
    "__int128",
    "_Complex",
    "complex",
    "_BitInt",
    "vector",
    "__vector",
    "namespace",
    "type",
    "noexcept",
];

pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$') || !byte.is_ascii()
}

pub(super) fn first_word(text: &str) -> &str {
    &text[..text.bytes().take_while(|&byte| is_word(byte)).count()]
}

/// Without quotes, and without what marks the symbol of a kernel's descriptor.
pub(super) fn unwrapped(text: &str) -> &str {
    let text = text.trim();
    let inside = ['"', '\'', '`'].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote));
    let text = inside.unwrap_or(text).trim();
    let marks = [".kd", "@kd", "[clone .kd]", "[clone.kd]", "(.kd)"];
    marks.iter().find_map(|mark| text.strip_suffix(mark)).unwrap_or(text).trim_end()
}

/// A bracket that has not been closed yet.
struct Open {
    /// Where its current item starts in the key.
    item: usize,
    /// What LLVM writes before the parameters of a lambda and GNU after them.
    lambda_number: Option<u32>,
}

/// The name without spaces and return types, and otherwise as GNU's demangler spells it. It may be cut off anywhere.
pub(super) fn key(name: &str) -> String {
    let name = with_plain_suffix(name);
    let mut rest = ["typeinfo name for ", "typeinfonamefor", "__global__ ", "void "]
        .iter()
        .fold(&*name, |rest, start| rest.strip_prefix(start).unwrap_or(rest));
    let mut key = String::with_capacity(rest.len());
    let mut open: Vec<Open> = Vec::new();
    let mut lambda_number = None;
    let is_signature = name.ends_with(')') || name.contains('<');
    while let Some(&first) = rest.as_bytes().first() {
        let before = &name[..name.len() - rest.len()];
        let mut length = 1;
        match first {
            b' ' | b'\t' | b'\n' | b'\r' => {
                if (is_signature || !open.is_empty()) && follows_return_type(before, &rest[1..]) {
                    key.truncate(open.last().map_or(0, |it| it.item));
                }
            }
            b'\'' if let Some(closure) = Closure::at(rest) => {
                length = closure.length;
                if closure.is_lambda {
                    key.push_str("{lambda");
                    lambda_number = Some(closure.number);
                } else {
                    key.push_str(&format!("{{unnamedtype#{}}}", closure.number));
                }
            }
            b'(' if let Some((literal, taken)) = cast_number(rest) => {
                key.push_str(&literal);
                length = taken;
            }
            // GNU puts each operand in parentheses: `(4)-(2)`.
            b'(' if let Some(number) = operand(rest).filter(|_| !key.ends_with("vector")) => {
                key.push_str(number);
                length = number.len() + 2;
            }
            // After a space or an operand, it compares.
            b'<' if before.ends_with([' ', ')', '<']) && !before.ends_with("operator()") => key.push('<'),
            b'<' | b'(' | b'{' => {
                key.push(first.into());
                open.push(Open { item: key.len(), lambda_number: lambda_number.take() });
            }
            b'>' | b')' | b'}' => {
                // Some demanglers leave the comma before an empty pack.
                key.truncate(key.trim_end_matches(',').len());
                key.push(first.into());
                if let Some(Open { lambda_number: Some(number), .. }) = open.pop() {
                    key.push_str(&format!("#{number}}}"));
                }
            }
            b',' if key.ends_with([',', '<', '(']) => {}
            b',' => {
                key.push(',');
                open.last_mut().into_iter().for_each(|it| it.item = key.len());
            }
            _ if is_word(first) => length = push_word(&mut key, rest),
            _ => key.push(first.into()),
        }
        rest = &rest[length..];
    }
    key
}

/// `f() [clone .a] [clone .b]` and `f() (.a.b)` become `f().a.b`.
fn with_plain_suffix(name: &str) -> Cow<'_, str> {
    if let Some((function, suffix)) = name.strip_suffix(']').and_then(|name| name.split_once(" [clone ")) {
        return [function, &suffix.replace("] [clone ", "")].concat().into();
    }
    match name.strip_suffix(')').and_then(|name| name.rsplit_once('(')) {
        Some((function, suffix)) if suffix.starts_with('.') && !suffix.starts_with("..") => {
            [function.trim_end(), unwrapped(suffix)].concat().into()
        }
        _ => name.into(),
    }
}

/// Whether a space stands between a return type and a name.
fn follows_return_type(before: &str, after: &str) -> bool {
    // An operator has a space on both sides.
    let ends_type = match before.trim_end_matches(['*', '&']).as_bytes() {
        [.., b' ', b'>'] => false,
        [.., last] => is_word(*last) || matches!(last, b'>' | b')'),
        [] => false,
    };
    let word = first_word(after);
    let is_address_space = word.strip_prefix("AS").is_some_and(|number| number.parse::<u32>().is_ok());
    let starts_name = !word.is_empty() && !TYPE_WORDS.contains(&word) && !is_address_space;
    ends_type && !before.ends_with("operator") && (starts_name || after.starts_with("(anonymous"))
}

/// Appends the word that `rest` starts with, and returns how much of `rest` it has taken.
fn push_word(key: &mut String, rest: &str) -> usize {
    let word = first_word(rest);
    let after = &rest[word.len()..];
    let count_digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    // GNU numbers the parameters of a generic lambda.
    if word == "auto"
        && let Some(digits @ 1..) = after.strip_prefix(':').map(count_digits)
    {
        key.push_str(word);
        return word.len() + 1 + digits;
    }
    if word == "vector"
        && let Some(inside) = after.strip_prefix('[')
        && let (length, tail) = inside.split_at(count_digits(inside))
        && tail.starts_with(']')
    {
        key.extend(["__vector(", length, ")"]);
        return word.len() + length.len() + 2;
    }
    let is_there = |text: &str| rest.strip_prefix(text).is_some_and(|after| first_word(after).is_empty());
    let synonym = SYNONYMS.iter().find(|row| is_there(row.0) && !key.ends_with("decltype("));
    let (taken, text) = synonym.copied().unwrap_or((word, word));
    key.push_str(text);
    taken.len()
}

/// `3u` for the `(unsigned int)3` that `text` starts with, and the length of that.
fn cast_number(text: &str) -> Option<(String, usize)> {
    let end = text.bytes().take("(unsigned long long)".len()).position(|byte| byte == b')')?;
    let after = &text[end + 1..];
    let sign = usize::from(after.starts_with('-'));
    let digits = after[sign..].bytes().take_while(u8::is_ascii_digit).count();
    let number = after.get(..sign + digits).filter(|_| digits > 0)?;
    let literal = match (&text[1..end], number) {
        ("bool", "0") => "false".into(),
        ("bool", "1") => "true".into(),
        (type_name, _) => [number, literal_suffix(type_name)?].concat(),
    };
    Some((literal, end + 1 + number.len()))
}

/// The number that `text` starts with, in parentheses.
fn operand(text: &str) -> Option<&str> {
    let number = first_word(&text[1..]);
    let is_number = number.starts_with(|it: char| it.is_ascii_digit());
    (is_number && text[1 + number.len()..].starts_with(')')).then_some(number)
}

/// LLVM's `'lambda'`, `'lambda0'` or `'unnamed'`.
struct Closure {
    is_lambda: bool,
    /// As GNU counts, from 1.
    number: u32,
    length: usize,
}

impl Closure {
    fn at(text: &str) -> Option<Self> {
        let word = first_word(&text[1..]);
        let after = &text[1 + word.len()..];
        // The text may end within the quotes.
        let is_lambda = word.starts_with("lambda") || after.is_empty() && "lambda".starts_with(word);
        let digits =
            if is_lambda { word.get("lambda".len()..).unwrap_or_default() } else { word.strip_prefix("unnamed")? };
        let number = if digits.is_empty() { 1 } else { u32::from(digits.parse::<u16>().ok()?) + 2 };
        Some(Self { is_lambda, number, length: 1 + word.len() + usize::from(after.starts_with('\'')) })
    }
}
