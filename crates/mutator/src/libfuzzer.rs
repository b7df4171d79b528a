//! libFuzzer's custom mutator.

use std::arch::global_asm;
use std::ffi::c_uint;
use std::io::{Write, stderr};
use std::slice;
use std::sync::Once;

use crate::{MUTATOR, without_panic};

type Mutate = unsafe extern "C" fn(data: *mut u8, size: usize, max_size: usize) -> usize;

// A weak reference, which stable Rust cannot spell. With a strong one AFL++ could not load the library, and `dlsym`
// would find nothing, since a program exports only what its libraries refer to.
global_asm!(
    ".weak LLVMFuzzerMutate",
    ".pushsection .data.rel.ro.hsaco_builtin, \"aw\"",
    ".balign 8",
    ".globl HSACO_BUILTIN",
    ".hidden HSACO_BUILTIN",
    "HSACO_BUILTIN: .dc.a LLVMFuzzerMutate",
    ".popsection",
);

// SAFETY: The dynamic linker stores the function's address or null there, before any of our code runs.
unsafe extern "C" {
    safe static HSACO_BUILTIN: Option<Mutate>;
}

/// What libFuzzer calls in place of its own mutations.
///
/// # Safety
///
/// As for [`hsaco_mutate`].
#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerCustomMutator(data: *mut u8, size: usize, max_size: usize, seed: c_uint) -> usize {
    // SAFETY: The contract is the same.
    unsafe { hsaco_mutate(data, size, max_size, seed) }
}

/// The same under a name of ours, for a program that has a custom mutator of its own.
///
/// # Safety
///
/// `data` is a buffer of `size` or `max_size` bytes, whichever is more. Nothing else uses it during the call.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsaco_mutate(data: *mut u8, size: usize, max_size: usize, seed: c_uint) -> usize {
    if data.is_null() {
        return 0;
    }
    // SAFETY: The caller lends us that many bytes. Those past `size` are written before they are read.
    let data = unsafe { slice::from_raw_parts_mut(data, size.max(max_size)) };
    without_panic(size, max_size, || {
        let Some(builtin) = HSACO_BUILTIN else {
            warn_of_missing_builtin();
            return MUTATOR.for_afl(data, size, max_size, seed);
        };
        MUTATOR.for_libfuzzer(data, size, max_size, seed, |data, size, max_size| {
            assert!(size <= max_size && max_size <= data.len());
            // SAFETY: `LLVMFuzzerMutate` stays within `max_size` bytes, which the slice has.
            unsafe { builtin(data.as_mut_ptr(), size, max_size) }
        })
    })
}

fn warn_of_missing_builtin() {
    const WARNING: &str = "hsaco: warning: the program does not export LLVMFuzzerMutate, so hsaco uses byte mutations \
                           of its own, without the engine's dictionary";
    static WARNED: Once = Once::new();
    WARNED.call_once(|| _ = writeln!(stderr(), "{WARNING}"));
}
