//! Folders of samples and of mutants.

mod listed;
mod mutants;
mod samples;
mod variants;

use std::fs;
use std::path::Path;

/// Whether some name in the folder starts like this. If none does, nothing can be replaced.
fn has_name_like(folder: &Path, prefix: &str) -> bool {
    match fs::read_dir(folder) {
        // Some file systems ignore case.
        Ok(entries) => entries.flatten().any(|it| it.file_name().to_string_lossy().to_lowercase().starts_with(prefix)),
        // A folder can be open to writing, and closed to listing.
        Err(_) => folder.exists(),
    }
}
