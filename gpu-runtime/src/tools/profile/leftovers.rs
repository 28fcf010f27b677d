//! What earlier launches of a device have left in its L2.
//!
//! Data is still there if little has gone through L2 since it was used. The model keeps that amount
//! for the parts of buffers that recent launches were given.

use std::ops::Range;
use std::sync::{Arc, Weak};

use super::hardware::survival;
use crate::backend::cpu::memory::Memory;

/// Older parts are forgotten, and their buffers count as new.
const MOST_REMEMBERED: usize = 1024;

/// The part of an allocation that a launch is given.
pub(super) struct Part<'a> {
    pub memory: &'a Arc<Memory>,
    pub bytes: Range<usize>,
    /// How many of them it touches.
    pub touched: f64,
}

#[derive(Debug)]
struct Left {
    memory: Weak<Memory>,
    bytes: Range<usize>,
    touched: f64,
    /// The bytes that have gone through L2 since, counted from the middle of its launch.
    passed: f64,
}

/// The latest come last.
#[derive(Debug, Default)]
pub(crate) struct Leftovers(Vec<Left>);

impl Leftovers {
    /// Enters a launch. Gives for each part the share of what it touches that L2 holds already.
    ///
    /// A buffer that no launch has used is taken to have just been written, since copies and fills go
    /// through L2 too. So a first launch gets what a second one would.
    pub(super) fn enter(&mut self, parts: &[Option<Part<'_>>], l2_bytes: usize) -> Vec<f64> {
        let all: f64 = parts.iter().flatten().map(|part| part.touched).sum();
        let kept = |passed: f64| survival((passed + all / 2.0) / l2_bytes.max(1) as f64);
        let share = |part: &Part<'_>| {
            let mut earlier = self.0.iter().filter(|left| left.is_of(part)).peekable();
            if earlier.peek().is_none() {
                return kept(all / 2.0);
            }
            let held = earlier.map(|left| left.touched * left.overlap(part) * kept(left.passed));
            (held.sum::<f64>() / part.touched.max(1.0)).min(kept(all / 2.0))
        };
        let shares = parts.iter().map(|part| part.as_ref().map_or(0.0, share)).collect();

        self.0.retain(|left| left.memory.strong_count() > 0);
        self.0.iter_mut().for_each(|left| left.passed += all);
        for part in parts.iter().flatten().filter(|part| part.touched > 0.0) {
            self.0.retain(|left| !left.is_of(part) || left.overlap(part) < 1.0);
            let (memory, bytes) = (Arc::downgrade(part.memory), part.bytes.clone());
            self.0.push(Left { memory, bytes, touched: part.touched, passed: all / 2.0 });
        }
        self.0.drain(..self.0.len().saturating_sub(MOST_REMEMBERED));
        shares
    }
}

impl Left {
    fn is_of(&self, part: &Part<'_>) -> bool {
        self.memory.as_ptr() == Arc::as_ptr(part.memory)
    }

    /// The share of its bytes that are the part's too.
    fn overlap(&self, part: &Part<'_>) -> f64 {
        let common = self.bytes.start.max(part.bytes.start)..self.bytes.end.min(part.bytes.end);
        common.len() as f64 / self.bytes.len().max(1) as f64
    }
}
