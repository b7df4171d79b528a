//! Words for the commands that the page offers to copy.

use crate::support::names::printable;

/// The text as one word of a shell, whatever it holds.
pub(super) fn word(text: &str) -> String {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-+.,:/@".contains(&byte)) {
        text.into()
    } else if printable(text) == text {
        format!("'{}'", text.replace('\'', r"'\''"))
    } else {
        // A control character would act on the terminal as it is pasted, so it is spelt as a number.
        let spell =
            |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("\\{byte:03o}") };
        format!("$'{}'", text.bytes().map(spell).collect::<String>())
    }
}

/// As [`word`], for a path that must not be taken for an option. `-` alone is standard input.
pub(super) fn path(path: &str) -> String {
    if path.starts_with('-') && path != "-" { word(&format!("./{path}")) } else { word(path) }
}
