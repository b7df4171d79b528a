//! Puts markup, style, script and data into one file.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use crate::Result;

/// The data is gzipped JSON in Base64. That is small, and no name in it can be taken for markup.
pub(super) fn assemble(data: &str) -> Result<String> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(data.as_bytes())?;
    // A browser hashes the text after it has normalised the line ends, which a checkout may have changed.
    let [style, script] = [include_str!("page.css"), include_str!("page.js")].map(|text| text.replace("\r\n", "\n"));
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        hash(&script),
        hash(&style),
    );
    let data = BASE64_STANDARD.encode(gzip.finish()?);
    Ok(format!(include_str!("page.html"), policy = policy, style = style, script = script, data = data))
}
