//! Valid, damaged and reduced AMD GPU code objects, for testing whatever reads them.
//!
//! [`Sampler`] makes valid objects without a compiler, each with the truth about its kernels. [`Mutator`] damages one
//! place of any file that holds GPU code, and [`Preserver`] gives it other bytes with the same meaning.
//! [`reduce()`] shrinks a file while it still shows a fault. [`Fuzzer`] puts them to work on a [`Program`]. Within
//! one release, the same seed gives the same bytes on every platform. The crate [`hsaco`] is re-exported, since this API
//! takes and returns its types.
//!
//! ```
//! use hsaco_sample::{Damage, Mutator, Sampler, hsaco};
//!
//! let sample = Sampler::new().targets(["gfx90a".parse()?]).kernels(3..=3).sample(7)?;
//! assert_eq!(hsaco::CodeObject::parse(&sample.bytes)?.kernels().count(), 3);
//!
//! let mutant = Mutator::new().kinds([Damage::DuplicateKeys]).mutate(&sample.bytes, 1).expect("it has keys");
//! println!("{}", mutant.description);
//! assert_ne!(mutant.bytes, sample.bytes);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod corpus;
mod engine;
mod fuzz;
mod generated;
mod layers;
mod link;
mod mutate;
mod parts;
mod preserve;
mod program;
mod reduce;
mod rng;
mod sample;
mod stored;
mod traits;
mod tree;

pub use fuzz::{Finding, Fuzzer, Progress, Report};
pub use hsaco;
pub use mutate::{Damage, Mutant, Mutator, mutate_inside, truncations};
pub use preserve::{Preserver, Variant};
pub use program::{Outcome, Program};
pub use reduce::{Reduction, reduce};
pub use sample::{Error, Linkage, Sample, Sampler, Wrapping};
pub use traits::Trait;

/// An error about a request, with lines that go on to explain it.
fn invalid(message: impl Into<String>, details: impl IntoIterator<Item = String>) -> hsaco::Error {
    hsaco::Error::new(hsaco::ErrorKind::Invalid, message).listing(details)
}
