//! One catalogue without a folder around it, for the fuzz target.

use super::{Catalogue, Renaming};
use crate::Result;

/// What a catalogue names.
#[derive(Debug)]
pub struct CatalogueContents {
    /// The catalogues that it leads to.
    pub links: Vec<String>,
    /// The kernels of its solutions.
    pub kernels: Vec<String>,
}

/// Reads a catalogue as `check` does for this processor.
pub fn read_catalogue(bytes: &[u8], processor: &str) -> Result<CatalogueContents> {
    let catalogue = Catalogue::parse(bytes)?;
    let kernels = catalogue.kernels()?.into_iter().map(|kernel| kernel.name).collect();
    Ok(CatalogueContents { links: catalogue.links(processor)?, kernels })
}

/// The copy that `retarget` writes.
pub fn catalogue_for_another_gpu(bytes: &[u8], old: &str, new: &str) -> Result<Vec<u8>> {
    Renaming { old: old.into(), new: new.into() }.of_catalogue(&Catalogue::parse(bytes)?)
}
