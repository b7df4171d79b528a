//! AFL++'s custom mutator. AFL++ runs its own mutations in stages beside this one.

use std::ffi::{c_uint, c_void};
use std::slice;

use crate::{MUTATOR, without_panic};

struct State {
    /// The seed of the next mutant.
    seed: u32,
    /// AFL++ reads the mutant here until the next call.
    buffer: Vec<u8>,
}

#[unsafe(no_mangle)]
extern "C" fn afl_custom_init(_afl: *mut c_void, seed: c_uint) -> Box<State> {
    Box::new(State { seed, buffer: Vec::new() })
}

/// Points `mutant` to a mutant of `input`, and returns its size.
///
/// # Safety
///
/// `input` has `size` bytes, and may be the last mutant. `state` comes from [`afl_custom_init`].
#[unsafe(no_mangle)]
unsafe extern "C" fn afl_custom_fuzz(
    state: &mut State,
    input: *const u8,
    size: usize,
    mutant: *mut *mut u8,
    _other_input: *const u8,
    _other_size: usize,
    max_size: usize,
) -> usize {
    // SAFETY: The caller lends us that many bytes. They are copied before the buffer, where they may lie, is touched.
    let input = if size == 0 { Vec::new() } else { unsafe { slice::from_raw_parts(input, size) }.to_vec() };
    let new_size = without_panic(0, max_size, || {
        // It never shrinks, since filling AFL++'s megabyte for each call would cost more than the mutation.
        state.buffer.resize(state.buffer.len().max(size).max(max_size), 0);
        state.buffer[..size].copy_from_slice(&input);
        state.seed = state.seed.wrapping_add(1);
        MUTATOR.for_afl(&mut state.buffer, size, max_size, state.seed)
    });
    // SAFETY: The caller gives a place for one pointer.
    unsafe { mutant.write(state.buffer.as_mut_ptr()) };
    new_size
}

#[unsafe(no_mangle)]
extern "C" fn afl_custom_deinit(state: Option<Box<State>>) {
    drop(state);
}
