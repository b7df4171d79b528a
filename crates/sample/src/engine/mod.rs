//! What a coverage-guided engine does to an input in one step. The C library and Python only call this.

mod bytes;

use std::cell::RefCell;

use crate::rng::Rng;
use crate::{Mutator, Sampler, Wrapping, mutate_inside};

/// How many bytes one byte mutation may add to a part.
const ROOM_TO_GROW: usize = 64;
/// The size of an ELF header, a section header and a kernel descriptor.
const WINDOW: usize = 64;

/// The shape of `LLVMFuzzerMutate`: it takes a buffer, the size in use and the most, and returns the new size.
type ByteMutation<'a> = &'a dyn Fn(&mut [u8], usize, usize) -> usize;

#[derive(Clone, Copy)]
enum Step {
    /// A new valid file, which brings the parts that the corpus lacks.
    Sample,
    /// One of the mutator's kinds of damage, at a random place.
    Damage,
    /// A mutant of the file's series, which has every field of every record.
    Field,
    /// A byte mutation of a section, a note or an object, with the sizes and hashes around it made right.
    Part,
    /// A byte mutation of a few bytes, which moves no others.
    Window,
    /// A byte mutation of the whole file.
    File,
}

impl Step {
    /// A sample or named damage costs several runs of a small parser. `scripts/compare-engines` measures the mix.
    fn draw(rng: &mut Rng) -> Self {
        match rng.within(0..=31) {
            0 => Self::Sample,
            1..=4 => Self::Damage,
            5..=12 => Self::Field,
            13..=20 => Self::Part,
            21..=26 => Self::Window,
            _ => Self::File,
        }
    }
}

impl Mutator {
    /// The body of a custom mutator for libFuzzer. `builtin` is libFuzzer's own mutation, `LLVMFuzzerMutate`.
    ///
    /// It mixes named damage, new samples, and `builtin` on an inner part, on a few bytes and on the whole file. Where
    /// a step finds no place or outgrows `max_size`, `builtin` gets the whole file, so any input is mutated.
    ///
    /// ```
    /// # macro_rules! fuzz_mutator {
    /// #     ($body:expr) => {
    /// #         let mut data = hsaco_sample::Sampler::new().sample(0).unwrap().bytes;
    /// #         let (old, size) = (data.clone(), data.len());
    /// #         data.resize(1 << 20, 0);
    /// #         let size = $body(&mut data, size, 1 << 20, 0);
    /// #         assert_ne!(data[..size], old);
    /// #     };
    /// # }
    /// # fn fuzzer_mutate(data: &mut [u8], size: usize, _: usize) -> usize { data[0] ^= 1; size }
    /// // `fuzz_mutator` and `fuzzer_mutate` are those of the crate libfuzzer-sys.
    /// fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    ///     hsaco_sample::Mutator::new().for_libfuzzer(data, size, max_size, seed, fuzzer_mutate)
    /// });
    /// ```
    pub fn for_libfuzzer(
        &self,
        data: &mut [u8],
        size: usize,
        max_size: usize,
        seed: u32,
        builtin: impl Fn(&mut [u8], usize, usize) -> usize,
    ) -> usize {
        if max_size == 0 {
            return 0;
        }
        let rng = &mut Rng::Seeded(seed.into());
        let mutant = match Step::draw(rng) {
            Step::Sample => sample(rng),
            Step::Field => self.at_random(&data[..size], rng.seed()).map(|mutant| mutant.bytes),
            Step::Damage => self.mutate(&data[..size], rng.seed()).map(|mutant| mutant.bytes),
            Step::Part => mutate_inside(&data[..size], rng.seed(), |part| mutate_part(part, &builtin)),
            Step::Window if size <= max_size && mutate_window(&mut data[..size], rng, &builtin) => return size,
            Step::Window | Step::File => None,
        };
        match mutant {
            Some(mutant) if (1..=max_size).contains(&mutant.len()) => {
                data[..mutant.len()].copy_from_slice(&mutant);
                mutant.len()
            }
            _ => builtin(data, size.min(max_size), max_size),
        }
    }

    /// The same for an engine that does not lend out its byte mutations, such as AFL++. Ours take their place.
    ///
    /// The mutant replaces the first `size` bytes of `data`, and its size is returned.
    pub fn for_afl(&self, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
        let rng = RefCell::new(Rng::Seeded(!u64::from(seed)));
        self.for_libfuzzer(data, size, max_size, seed, |data, size, max_size| {
            bytes::mutate(&mut data[..max_size], size, &mut rng.borrow_mut())
        })
    }
}

/// It has few kernels, since an engine's speed falls with the size of its inputs.
fn sample(rng: &mut Rng) -> Option<Vec<u8>> {
    let wrapped = rng.pick([Wrapping::Bundle, Wrapping::Compressed, Wrapping::Library]);
    let wrapping = if rng.one_in(3) { wrapped } else { Wrapping::Bare };
    let sampler = Sampler::new().wrappings([wrapping]).kernels(0..=3);
    Some(sampler.sample(rng.seed()).ok()?.bytes)
}

fn mutate_part(part: &mut Vec<u8>, builtin: ByteMutation) {
    let size = part.len();
    part.resize(size + ROOM_TO_GROW, 0);
    let size = builtin(part, size, size + ROOM_TO_GROW);
    part.truncate(size);
}

/// Returns whether it found a place. Much of a code object is padding, so it looks for bytes that are not zero.
fn mutate_window(file: &mut [u8], rng: &mut Rng, builtin: ByteMutation) -> bool {
    const ATTEMPTS: usize = 32;
    let mut places = (0..ATTEMPTS).map_while(|_| rng.index(file.len()));
    let Some(middle) = places.find(|&place| file[place] != 0) else { return false };
    let start = middle.saturating_sub(WINDOW / 2);
    let end = file.len().min(start + WINDOW);
    // If the mutation shortens the window, the bytes that it leaves behind fill the gap.
    builtin(&mut file[start..end], end - start, end - start);
    true
}
