//! Text from a file, as an identifier, a comment or a string. All that comes out is printable ASCII.

use foldhash::{HashMap, HashSet};

/// The runs of ASCII letters and digits, joined by single underscores.
///
/// That rules out the names which C and Python keep for themselves: `_X`, `a__b`, `_fields_`.
pub(super) fn words(text: &str) -> String {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// `gemm_64_32_args` becomes `Gemm64_32Args`.
pub(super) fn camel_case(words: &str) -> String {
    let mut name = String::new();
    for (first, rest) in words.split('_').filter_map(|word| word.split_at_checked(1)) {
        if name.ends_with(char::is_numeric) && first.starts_with(char::is_numeric) {
            name.push('_');
        }
        name += &first.to_ascii_uppercase();
        name += rest;
    }
    name
}

/// A distinct identifier for each wish: `name`, `name_` if that is reserved, and then `name_2`, `name_3`.
///
/// Wishes marked `true` are served first, so that a made-up name never takes the place of a real one.
pub(super) fn distinct(wishes: Vec<(String, bool)>, is_reserved: fn(&str) -> bool) -> Vec<String> {
    let mut taken = HashSet::default();
    let mut take = |name: &str| !is_reserved(name) && taken.insert(name.to_owned());
    let is_granted: Vec<_> = wishes.iter().map(|(wish, is_first)| *is_first && take(wish)).collect();
    let mut numbers = HashMap::<String, usize>::default();
    let settle = |((wish, _), is_granted): ((String, bool), bool)| {
        let mut name = if is_reserved(&wish) { format!("{wish}_") } else { wish.clone() };
        while !is_granted && !take(&name) {
            let number = numbers.entry(wish.clone()).or_insert(1);
            *number += 1;
            name = format!("{wish}_{number}");
        }
        name
    };
    wishes.into_iter().zip(is_granted).map(settle).collect()
}

/// Whether a name is in a list that white space separates.
pub(super) fn is_among(name: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|word| word == name)
}

/// For a line comment. In C a backslash would continue it on the next line, and so would the trigraph `??/`.
pub(super) fn comment(text: &str) -> String {
    escape(text, b"\\?", |byte| format!("\\x{byte:02x}"))
}

/// For a string of C or bytes of Python. Unlike `\x`, an octal escape does not swallow the digits after it.
pub(super) fn octal_string(text: &str) -> String {
    escape(text, b"\\?\"", |byte| format!("\\{byte:03o}"))
}

fn escape(text: &str, special: &[u8], spell: fn(u8) -> String) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if !special.contains(&byte) => escaped.push(byte.into()),
            _ => escaped += &spell(byte),
        }
    }
    escaped
}
