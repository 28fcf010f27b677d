//! The one cache of what is made from kernels: optimised variants, and each back end's code.
//!
//! Past its budget it drops what was used longest ago. Code is freed once no launch holds it.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::{Kernel, size};
use crate::sync::lock;

/// An item weighs as much as its kernel has statements, or at least this.
const LEAST_WEIGHT: usize = 256;
const BUDGET: usize = 1 << 20;

static CACHE: Cache = Cache::new(BUDGET);

/// The value for a kernel and a key. Threads that ask for the same one wait for the first of them.
/// Keys of different types are different.
pub(crate) fn get<K, V>(kernel: &Arc<Kernel>, key: K, make: impl FnOnce() -> V) -> V
where
    K: PartialEq + Send + 'static,
    V: Clone + Send + Sync + 'static,
{
    CACHE.cell(kernel, key).get_or_init(make).clone()
}

/// Has the value made again for the next caller.
#[cfg(feature = "cuda")]
pub(crate) fn forget<K: PartialEq + 'static>(kernel: &Arc<Kernel>, key: &K) {
    let address = Arc::as_ptr(kernel).addr();
    let _removed = lock(&CACHE.0).remove(|at, item| at == address && item.has_key(key));
}

struct Cache(Mutex<Items>);

struct Items {
    /// By the address of their kernel.
    all: FxHashMap<usize, Vec<Item>>,
    weight: usize,
    budget: usize,
    /// Counts the lookups.
    clock: u64,
}

struct Item {
    /// Keeps its address from being used again.
    _kernel: Arc<Kernel>,
    key: Box<dyn Any + Send>,
    /// A `OnceLock` of the value.
    cell: Arc<dyn Any + Send + Sync>,
    weight: usize,
    used: u64,
}

impl Item {
    fn has_key<K: PartialEq + 'static>(&self, key: &K) -> bool {
        self.key.downcast_ref() == Some(key)
    }
}

impl Cache {
    const fn new(budget: usize) -> Self {
        let all = FxHashMap::with_hasher(FxBuildHasher);
        Self(Mutex::new(Items { all, weight: 0, budget, clock: 0 }))
    }

    fn cell<K, V>(&self, kernel: &Arc<Kernel>, key: K) -> Arc<OnceLock<V>>
    where
        K: PartialEq + Send + 'static,
        V: Send + Sync + 'static,
    {
        let mut items = lock(&self.0);
        items.clock += 1;
        let now = items.clock;
        let own = items.all.entry(Arc::as_ptr(kernel).addr()).or_default();
        for item in own.iter_mut().filter(|item| item.has_key(&key)) {
            if let Ok(cell) = Arc::clone(&item.cell).downcast() {
                item.used = now;
                return cell;
            }
        }
        let (cell, weight) = (Arc::new(OnceLock::new()), size(&kernel.body).max(LEAST_WEIGHT));
        let (key, _kernel) = (Box::new(key), Arc::clone(kernel));
        own.push(Item { _kernel, key, cell: cell.clone(), weight, used: now });
        items.weight += weight;
        let evicted = items.evict();
        // Unloading code from a card can take a while.
        drop(items);
        drop(evicted);
        cell
    }
}

impl Items {
    /// Makes room for a good many more, so that few insertions have to sort. The latest item stays.
    fn evict(&mut self) -> Vec<Item> {
        if self.weight <= self.budget {
            return Vec::new();
        }
        let mut ages: Vec<_> = self.all.values().flatten().map(|it| (it.used, it.weight)).collect();
        tiny_sort::stable::sort(&mut ages);
        let (mut left, mut oldest_kept) = (self.weight, self.clock);
        for (used, weight) in ages {
            if left <= self.budget / 4 * 3 {
                oldest_kept = used;
                break;
            }
            left -= weight;
        }
        self.remove(|_, item| item.used < oldest_kept)
    }

    fn remove(&mut self, goes: impl Fn(usize, &Item) -> bool) -> Vec<Item> {
        let mut removed = Vec::new();
        self.all.retain(|&address, own| {
            removed.extend(own.extract_if(.., |item| goes(address, item)));
            !own.is_empty()
        });
        self.weight -= removed.iter().map(|item| item.weight).sum::<usize>();
        removed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_is_freed_and_the_rest_is_not_made_again() {
        let (cache, code) = (Cache::new(8 * LEAST_WEIGHT), Arc::new(()));
        let kernel = Arc::new(crate::ir::parse("kernel empty").unwrap());
        let mut made = Vec::new();
        for key in (1..100).flat_map(|key| [0, key]) {
            cache.cell(&kernel, key).get_or_init(|| {
                made.push(key);
                Arc::clone(&code)
            });
            assert!(Arc::strong_count(&code) <= 9, "at key {key}");
        }
        assert!(made.into_iter().eq(0..100));
    }
}
