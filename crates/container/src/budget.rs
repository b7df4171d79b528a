//! A bound on all the decompressing that one file can ask for, however it shares that out among its parts.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result};

/// Bundles of real libraries decompress to at most 50 times their size.
const BUNDLE_RATIO: u64 = 1024;
/// Deflate alone cannot expand more than about a thousandfold, but each zip file within another can do so again.
const NESTED_RATIO: u64 = 128;
const LEAST_FOR_NESTED: u64 = 16 << 20;
/// Opening a member is about as much work as inflating so many bytes.
const COST_OF_MEMBER: u64 = 4096;

/// What is left of it.
pub(crate) struct Budget {
    bundles: AtomicU64,
    nested: AtomicU64,
}

impl Budget {
    /// `limit` is what a single bundle may decompress to.
    pub(crate) fn new(file_size: usize, limit: u64) -> Self {
        let times = |ratio| (file_size as u64).saturating_mul(ratio);
        Self {
            bundles: times(BUNDLE_RATIO).max(limit).into(),
            nested: times(NESTED_RATIO).max(LEAST_FOR_NESTED).into(),
        }
    }

    /// For a compressed bundle or a kpack entry of this size.
    pub(crate) fn spend_on_bundle(&self, size: u64) -> Result<()> {
        let refusal = || format!("its bundles together decompress to more than {BUNDLE_RATIO} times the file");
        spend(&self.bundles, size).ok_or_else(|| Error::limit(refusal()).ending_the_scan())
    }

    /// For so many bytes out of a compressed file or frame.
    pub(crate) fn spend_on_stream(&self, size: u64) -> Result<()> {
        let refusal = || format!("its streams together decompress to more than {BUNDLE_RATIO} times the file");
        spend(&self.bundles, size).ok_or_else(|| Error::limit(refusal()).ending_the_scan())
    }

    /// For looking at a member of a zip file that was itself inflated.
    pub(crate) fn spend_on_member(&self) -> Result<()> {
        self.spend_on_nested(COST_OF_MEMBER)
    }

    /// For inflating such a member.
    pub(crate) fn spend_on_nested(&self, size: u64) -> Result<()> {
        let refusal =
            || format!("the zip files within it unfold to more than {NESTED_RATIO} times the file: unpack it first");
        spend(&self.nested, size).ok_or_else(|| Error::new(refusal()).ending_the_scan())
    }
}

fn spend(left: &AtomicU64, amount: u64) -> Option<()> {
    left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(amount)).ok().map(drop)
}
