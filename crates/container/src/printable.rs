//! Names from a file, made safe to show.

use std::borrow::Cow;

/// Escapes what could steer a terminal or reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // Beyond ASCII, the UTF-8 of each unsafe character has 0xc2, 0x80 or 0x81 in it. This test is vectorised.
    let is_plain = |byte: u8| (byte >= b' ') & (byte != 0x7f) & (byte != 0xc2) & (byte != 0x80) & (byte != 0x81);
    if text.bytes().fold(true, |plain, byte| plain & is_plain(byte)) || !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() })
        .collect::<String>()
        .into()
}
