//! How much memory the process may take.

/// What `ulimit -d` and `ulimit -v` allow.
pub(crate) fn memory_limit() -> u64 {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, getrlimit};
        [Resource::Data, Resource::As].into_iter().filter_map(|it| getrlimit(it).current).min().unwrap_or(u64::MAX)
    }
    #[cfg(not(unix))]
    u64::MAX
}
