//! Prefetches what a later iteration or the next block will access.
//!
//! Kernels walk global memory in short stretches far apart, such as the rows of a tile, which a
//! CPU's own prefetcher does not follow.

use rustc_hash::FxHashMap;

use super::Emitter;
use crate::native::lir::{BlockId, Int, Op, Value};

const CACHE_LINE: i64 = 64;
/// How far into an address's operands a counter is looked for.
const REACH: u32 = 12;

/// Consecutive bytes that a gang accesses.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stream {
    block: BlockId,
    start: Value,
    bytes: i64,
}

impl Emitter<'_> {
    pub fn note_stream(&self, start: Value, stride: i64) {
        let (b, mut streams) = (self.b, self.streams.borrow_mut());
        // Neighbours, as in a stencil, share their cache lines.
        let (term, offset) = b.split(start);
        let close = |other: &Stream| {
            let (other_term, other_offset) = b.split(other.start);
            other_term == term
                && other_offset.abs_diff(offset) < CACHE_LINE as u64
                && b.reaches(other.start)
        };
        if !b.is_cold() && !streams.iter().rev().take(8).any(close) {
            streams.push(Stream {
                block: b.current(),
                start,
                bytes: stride * (self.extremes().1 + 1),
            });
        }
    }

    /// At the end of a loop that carries these values to their next ones: prefetches `ahead`
    /// iterations for those streams from number `first` on that move with the loop.
    pub fn prefetch(&self, first: usize, carried: &[(Value, Value)], ahead: i64) {
        let (b, latch) = (self.b, self.b.current());
        let step = |&(now, next): &(Value, Value)| {
            let (x, y) = b.pair(next, Op::Int(Int::Add))?;
            let step = [(x, y), (y, x)].into_iter().find(|&(counter, _)| counter == now)?.1;
            b.is_invariant(step).then_some((now, step))
        };
        let steps: FxHashMap<_, _> = carried.iter().filter_map(step).collect();
        let own = self.streams.borrow_mut().split_off(first);
        for stream in own {
            b.switch(stream.block);
            let later = self.advanced(stream.start, &steps, ahead, REACH);
            if later == stream.start {
                self.streams.borrow_mut().push(stream);
            } else {
                (0..stream.bytes)
                    .step_by(CACHE_LINE as usize)
                    .for_each(|at| b.prefetch(b.offset(later, at)));
            }
        }
        b.switch(latch);
    }

    /// What a scalar will be after some iterations, as far as it follows from counters.
    fn advanced(
        &self,
        value: Value,
        steps: &FxHashMap<Value, Value>,
        ahead: i64,
        reach: u32,
    ) -> Value {
        let b = self.b;
        match (steps.get(&value), b.op(value)) {
            (Some(&step), _) => b.add(value, b.scale(step, ahead)),
            (None, op @ Op::Int(int)) if reach > 0 && !b.is_invariant(value) => {
                let operands = b.pair(value, op).expect("it has two operands");
                let [x, y] =
                    <[_; 2]>::from(operands).map(|it| self.advanced(it, steps, ahead, reach - 1));
                if (x, y) == operands { value } else { b.int(int, x, y) }
            }
            _ => value,
        }
    }
}
