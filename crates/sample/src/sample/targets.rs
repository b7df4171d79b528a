//! Targets as people name them.

use hsaco::target::{Processor, TargetId};

use super::{Error, Sampler};

impl Sampler {
    /// Only the processors that match these globs. One that matches none must be a target id, such as `gfx90a:xnack+`.
    pub fn targets_matching(self, globs: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, Error> {
        let mut all = Vec::new();
        for glob in globs {
            let glob = glob.as_ref();
            all.extend(matching(glob).map_err(|cause| Error(format!("target {glob}: {cause}")))?);
        }
        Ok(if all.is_empty() { self } else { self.targets(all) })
    }
}

fn matching(text: &str) -> Result<Vec<TargetId>, Error> {
    let glob = globset::Glob::new(text).map_err(Error::of)?.compile_matcher();
    let processors = Processor::all().iter().filter(|processor| glob.is_match(processor.name()));
    let mut targets: Vec<_> = processors.map(TargetId::from).collect();
    if targets.is_empty() {
        targets.extend(text.parse::<TargetId>().ok().filter(|target| target.processor().is_some()));
    }
    targets.first().ok_or_else(|| Error::of("it matches no known processor"))?.validate().map_err(Error::of)?;
    Ok(targets)
}
