//! A cache of what is made from kernels.

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::Kernel;
use crate::sync::lock;

/// A value for each kernel and key. Threads that ask for the same one wait for the first of them.
#[derive(Debug)]
pub(crate) struct PerKernel<K, V>(Mutex<FxHashMap<(usize, K), Entry<V>>>);

/// Holding the kernel keeps its address, which identifies it, from being used again.
type Entry<V> = Arc<(Arc<Kernel>, OnceLock<V>)>;

impl<K: Eq + Hash, V: Clone> PerKernel<K, V> {
    pub const fn new() -> Self {
        Self(Mutex::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    pub fn get(&self, kernel: &Arc<Kernel>, key: K, make: impl FnOnce() -> V) -> V {
        self.get_unless(kernel, key, make, |_| false)
    }

    /// As `get`, but a value that `is_passing` is made again for the next caller.
    pub fn get_unless(
        &self,
        kernel: &Arc<Kernel>,
        key: K,
        make: impl FnOnce() -> V,
        is_passing: impl FnOnce(&V) -> bool,
    ) -> V {
        let key = (Arc::as_ptr(kernel).addr(), key);
        let new = || Arc::new((Arc::clone(kernel), OnceLock::new()));
        let entry = Arc::clone(lock(&self.0).entry(key).or_insert_with(new));
        let value = entry.1.get_or_init(make).clone();
        if is_passing(&value) {
            lock(&self.0).retain(|_, other| !Arc::ptr_eq(other, &entry));
        }
        value
    }
}
