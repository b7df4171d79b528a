//! Bundle ids, such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`: an offload kind, a triple and a target id.

use hsaco_target::TargetId;
use hsaco_target::triple::replace_target_id;

use crate::error::{Result, bail};

/// What clang writes for the host. HIP never reads it, but clang-offload-bundler expects one.
pub(crate) const HOST: &str = "host-x86_64-unknown-linux-gnu-";

/// The id that clang writes for HIP.
pub fn new(target: &TargetId) -> String {
    format!("hipv4-amdgcn-amd-amdhsa--{target}")
}

/// Whether a row of a bundle holds GPU code.
pub(crate) fn is_entry(id: &[u8], size: usize) -> bool {
    size > 0 && !id.starts_with(b"host-")
}

/// Where the target id starts. Counting dashes will not do: triples come with three parts or four.
fn target_start(id: &[u8]) -> Option<usize> {
    Some(id.windows(4).position(|window| window == b"-gfx")? + 1)
}

/// The offload kind and the four parts of a triple.
const PARTS_BEFORE_TARGET: usize = 5;

fn part_count(id: &[u8]) -> usize {
    id.split(|&byte| byte == b'-').count()
}

/// Whether LLVM's bundler gives up on a bundle that has this id, whichever entry it is looking for.
pub(crate) fn is_too_short(id: &[u8]) -> bool {
    part_count(id) < PARTS_BEFORE_TARGET
}

/// The id with empty parts for those that its triple lacks, as LLVM's bundler writes it. `None` if it lacks none.
///
/// The bundler, which HIP gives every compressed bundle to, counts dashes. So it refuses `host-x86_64-unknown-linux`,
/// and takes the processor in `hip-amdgcn-amd-amdhsa-gfx906` for the triple's environment.
pub(crate) fn completed(id: &[u8]) -> Option<Vec<u8>> {
    let (front, target) = match target_start(id) {
        Some(start) => (&id[..start - 1], &id[start..]),
        None => (id, &[][..]),
    };
    if !is_too_short(front) {
        return None;
    }
    let dashes = b"-".repeat(PARTS_BEFORE_TARGET + 1 - part_count(front));
    Some([front, &dashes, target].concat())
}

/// The offload kind and the rest, if the triple is one such as `amdgpu9.42-amd-amdhsa` that has a say in the target.
fn split_at_subarchitecture(id: &[u8]) -> Option<(&str, &str)> {
    str::from_utf8(id).ok()?.split_once('-').filter(|(_, rest)| rest.starts_with("amdgpu"))
}

pub(crate) fn target(id: &[u8]) -> Option<TargetId> {
    match split_at_subarchitecture(id) {
        Some((_, rest)) => rest.parse().ok(),
        None => str::from_utf8(&id[target_start(id)?..]).ok()?.parse().ok(),
    }
}

/// The same kind and triple with another target, which a subarchitecture follows.
pub(crate) fn relabel(id: &[u8], target: &TargetId) -> Result<Vec<u8>> {
    if let Some((kind, rest)) = split_at_subarchitecture(id)
        && let Some(rest) = replace_target_id(rest, &target.to_string())
    {
        return Ok(format!("{kind}-{rest}").into_bytes());
    }
    match target_start(id) {
        Some(start) => Ok([&id[..start], target.to_string().as_bytes()].concat()),
        None => bail!("the id {} names no processor that {target} could replace", String::from_utf8_lossy(id)),
    }
}
