//! Which of the recent writes each thread must see. [`stale`](super::stale) has the model.

use super::stale::WINDOW;
use crate::backend::interpreter::lanes::lanes_of;
use crate::ir::Scope;

/// A set of writes, by their numbers. It forgets those that are a window older than its latest.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct View {
    /// The number after its latest.
    end: u64,
    /// Bit `k` stands for the write `end - 1 - k`.
    bits: u128,
}

const _: () = assert!(WINDOW == u128::BITS as usize);

impl View {
    pub fn of(write: u64) -> Self {
        Self { end: write + 1, bits: 1 }
    }

    /// Its bits, if it ended at a later number.
    fn bits_at(self, end: u64) -> u128 {
        let age = end - self.end;
        if age < WINDOW as u64 { self.bits << age } else { 0 }
    }

    pub fn add(&mut self, other: Self) {
        if other.bits != 0 {
            let end = self.end.max(other.end);
            *self = Self { end, bits: self.bits_at(end) | other.bits_at(end) };
        }
    }

    pub fn with(mut self, other: Self) -> Self {
        self.add(other);
        self
    }

    pub fn has(self, write: u64) -> bool {
        self.covers(Self::of(write), write + 1)
    }

    /// Whether it has all of `other` that is in the window before the write `next`.
    pub fn covers(self, other: Self, next: u64) -> bool {
        let end = next.max(self.end);
        other.bits_at(end) & !self.bits_at(end) == 0
    }
}

/// What passes from thread to thread at a barrier.
#[derive(Clone, Copy, Default)]
struct Knowledge {
    seen: View,
    /// What its atomic writes hand over. The index is a [`Scope`].
    published: [View; 2],
}

impl Knowledge {
    fn add(&mut self, other: &Self) {
        self.seen.add(other.seen);
        for (own, other) in self.published.iter_mut().zip(other.published) {
            own.add(other);
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct ThreadViews {
    own: Knowledge,
    /// What it has acquired from the whole device, and passes on until a narrower fence.
    relayed: View,
    /// The writes that it has missed once, and twice.
    missed: [View; 2],
}

impl ThreadViews {
    fn knowledge(&self) -> Knowledge {
        let mut all = self.own;
        all.published[Scope::Device as usize].add(self.relayed);
        all
    }

    /// It has read or made a write.
    pub fn see(&mut self, write: u64) {
        self.own.seen.add(View::of(write));
    }

    pub fn miss(&mut self, write: u64) {
        let times = usize::from(self.missed[0].has(write));
        self.missed[times].add(View::of(write));
    }

    /// Takes what a write hands to its own block and to the device.
    pub fn acquire(&mut self, [of_block, of_device]: [View; 2]) {
        let all = of_block.with(of_device);
        self.own.seen.add(all);
        self.own.published[Scope::Block as usize].add(all);
        self.relayed.add(of_device);
    }
}

#[derive(Default)]
pub(in crate::backend::interpreter) struct BlockViews {
    /// Up to the highest thread that has made an atomic or a fence.
    threads: Vec<ThreadViews>,
    /// For each warp, the lanes that may know more than `common`.
    ahead: [u32; 32],
    /// What all threads knew between them at the last barrier.
    common: Knowledge,
    /// What the block's fences have seen.
    fenced: View,
}

impl BlockViews {
    pub fn clear(&mut self) {
        self.threads.clear();
        *self = Self { threads: std::mem::take(&mut self.threads), ..Self::default() };
    }

    pub(super) fn thread(&mut self, thread: usize) -> &mut ThreadViews {
        if thread >= self.threads.len() {
            self.threads.resize(thread + 1, ThreadViews::default());
        }
        self.ahead[thread / 32] |= 1 << (thread % 32);
        &mut self.threads[thread]
    }

    /// The writes that a thread cannot miss: it comes after them, or has missed them often enough.
    pub(super) fn inevitable(&mut self, thread: usize) -> View {
        let ThreadViews { own, missed, .. } = self.thread(thread);
        own.seen.with(missed[1]).with(self.common.seen)
    }

    /// What a thread's atomic write hands over, for each scope.
    pub(super) fn release(&mut self, thread: usize) -> [View; 2] {
        let mut all = self.thread(thread).knowledge();
        all.add(&self.common);
        all.published
    }

    /// `device` is what the fences of that scope have seen.
    pub(super) fn fence(&mut self, thread: usize, scope: Scope, device: &mut View) {
        let mut seen = self.thread(thread).own.seen.with(self.common.seen).with(self.fenced);
        if scope == Scope::Device {
            seen.add(*device);
            *device = seen;
        }
        self.fenced = seen;
        let views = self.thread(thread);
        views.own.seen = seen;
        views.own.published[..=scope as usize].fill(seen);
        views.relayed = View::default();
    }

    fn between(&self, warp: usize, lanes: u32) -> Knowledge {
        let mut all = Knowledge::default();
        for lane in lanes_of(lanes & self.ahead[warp]) {
            all.add(&self.threads[warp * 32 + lane].knowledge());
        }
        all
    }

    /// Some lanes have met at a warp operation.
    pub fn meet(&mut self, warp: usize, lanes: u32) {
        if lanes & self.ahead[warp] != 0 {
            let all = self.between(warp, lanes);
            for lane in lanes_of(lanes) {
                self.thread(warp * 32 + lane).own = all;
            }
        }
    }

    pub fn barrier(&mut self) {
        for warp in 0..self.threads.len().div_ceil(32) {
            self.common.add(&self.between(warp, u32::MAX));
            self.ahead[warp] = 0;
        }
    }
}
