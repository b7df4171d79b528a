//! Bundle ids, such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`: an offload kind, a triple and a target id.

use hsaco_target::TargetId;

/// What clang writes for the host. HIP never reads it, but clang-offload-bundler expects one.
pub(crate) const HOST: &str = "host-x86_64-unknown-linux-gnu-";

pub(crate) fn new(target: &TargetId) -> String {
    format!("hipv4-amdgcn-amd-amdhsa--{target}")
}

/// Whether a row of a bundle holds GPU code.
pub(crate) fn is_entry(id: &[u8], size: usize) -> bool {
    size > 0 && !id.starts_with(b"host-")
}

/// Where the target id starts. Counting dashes will not do: triples come with three parts or four.
pub(crate) fn target_start(id: &[u8]) -> Option<usize> {
    Some(id.windows(4).position(|window| window == b"-gfx")? + 1)
}

pub(crate) fn target(id: &[u8]) -> Option<TargetId> {
    str::from_utf8(&id[target_start(id)?..]).ok()?.parse().ok()
}
