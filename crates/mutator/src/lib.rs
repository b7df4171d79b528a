//! `libhsaco_mutator.so`: the mutator of `hsaco-sample` behind the C interfaces of libFuzzer and AFL++.
//!
//! `include/hsaco_mutator.h` declares the functions. They only convert arguments and stop panics.

#![cfg(target_os = "linux")]
#![expect(unsafe_code, reason = "the engines call by name, with raw pointers")]

mod afl;
mod libfuzzer;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use hsaco_sample::Mutator;

/// A fuzz target's `malloc` is a sanitizer's, which records a stack for each call and counts towards `-malloc_limit_mb`.
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

static MUTATOR: LazyLock<Mutator> = LazyLock::new(Mutator::new);

/// The size that `mutate` returns. If it panics, the message is printed and the input counts as its own mutant.
///
/// An abort would end the user's search, and the engine would blame the user's parser.
fn without_panic(size: usize, max_size: usize, mutate: impl FnOnce() -> usize) -> usize {
    catch_unwind(AssertUnwindSafe(mutate)).unwrap_or(size.min(max_size))
}

#[cfg(test)]
mod tests {
    use super::without_panic;

    #[test]
    fn a_panic_leaves_a_size_that_the_engine_takes() {
        assert_eq!(without_panic(10, 20, || 15), 15);
        assert_eq!(without_panic(10, 20, || panic!("on purpose")), 10);
        assert_eq!(without_panic(10, 4, || panic!("on purpose")), 4);
    }
}
