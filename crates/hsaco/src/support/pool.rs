//! One copy of what many kernels have in common.

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use foldhash::fast::RandomState;

/// Threads rarely meet at one of so many locks.
const SHARDS: usize = 32;

/// Copies by their hash, which is worked out before a lock is taken.
type Shard<T> = Mutex<HashMap<u64, Arc<T>>>;

pub(crate) struct Pool<T: ?Sized> {
    shards: [Shard<T>; SHARDS],
    hasher: RandomState,
}

impl<T: ?Sized + Hash + Eq> Pool<T> {
    /// The copy that is equal to `value`, which is made if there is none yet.
    pub(crate) fn share(&self, value: &T) -> Arc<T>
    where
        T: ToOwned<Owned: Into<Arc<T>>>,
    {
        let mut hash = self.hasher.hash_one(value);
        let mut known = self.shards[hash as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let copy = known.entry(hash).or_insert_with(|| value.to_owned().into());
            if **copy == *value {
                return copy.clone();
            }
            // Another value has this hash.
            hash = hash.wrapping_add(1);
        }
    }
}

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self { shards: std::array::from_fn(|_| Mutex::default()), hasher: RandomState::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, PartialEq, Eq)]
    struct Colliding(u8);

    impl Hash for Colliding {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }

    #[test]
    fn values_of_one_hash_stay_apart_and_equal_ones_are_one() {
        let pool = Pool::default();
        let [first, second, again] = [1, 2, 2].map(|number| pool.share(&Colliding(number)));
        assert_eq!([first.0, second.0], [1, 2]);
        assert!(Arc::ptr_eq(&second, &again));
    }
}
