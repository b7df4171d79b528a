//! Puts markup, style, script and data into one file.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

/// Each module comes after those that it imports.
const MODULES: [&str; 15] = [
    include_str!("script/dom.js"),
    include_str!("script/data.js"),
    include_str!("script/labels.js"),
    include_str!("script/key.js"),
    include_str!("script/outline.js"),
    include_str!("script/search.js"),
    include_str!("script/view.js"),
    include_str!("script/filter.js"),
    include_str!("script/summary.js"),
    include_str!("script/sizes.js"),
    include_str!("script/charts.js"),
    include_str!("script/details.js"),
    include_str!("script/headings.js"),
    include_str!("script/table.js"),
    include_str!("script/main.js"),
];

/// In one script, the modules see each other's names without them.
fn without_imports(module: &str) -> String {
    let mut parts = module.split("\nimport ");
    let head = parts.next().unwrap_or_default();
    [head].into_iter().chain(parts.filter_map(|import| Some(import.split_once(';')?.1))).collect()
}

/// The data is gzipped JSON in Base64. That is small, and no name in it can be taken for markup.
pub(super) fn assemble(gzipped: &[u8]) -> String {
    // A browser hashes the text after it has normalised the line ends, which a checkout may have changed.
    let style = include_str!("page.css").replace("\r\n", "\n");

    let script = MODULES.map(|module| without_imports(&module.replace("\r\n", "\n"))).concat();
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        hash(&script),
        hash(&style),
    );
    let data = BASE64_STANDARD.encode(gzipped);
    format!(include_str!("page.html"), policy = policy, style = style, script = script, data = data)
}
