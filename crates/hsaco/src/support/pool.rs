//! One copy of what many kernels have in common.

use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;

pub(crate) struct Pool<T: ?Sized>(Mutex<HashSet<Arc<T>>>);

impl<T: ?Sized + Hash + Eq> Pool<T> {
    /// The copy that is equal to `value`, which is made if there is none yet.
    pub(crate) fn share(&self, value: &T) -> Arc<T>
    where
        T: ToOwned<Owned: Into<Arc<T>>>,
    {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(value).cloned().unwrap_or_else(|| {
            let copy: Arc<T> = value.to_owned().into();
            known.insert(copy.clone());
            copy
        })
    }
}

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
