//! `Drop` runs when Rust runs it.

use std::mem;

use gpu_runtime::prelude::*;

use crate::harness::outputs;
use crate::support::{assert_error, each_engine};

/// Appends its digit to a log when it is dropped.
#[device]
struct Guard<'a>(&'a mut u32, u32);

#[device]
impl Drop for Guard<'_> {
    fn drop(&mut self) {
        *self.0 = *self.0 * 10 + self.1;
    }
}

#[device]
impl<'a> Guard<'a> {
    /// One that must be dropped before this, and writes to the same log.
    fn inner(&mut self, digit: u32) -> Guard<'_> {
        Guard(self.0, digit)
    }

    fn note(&mut self, digit: u32) {
        *self.0 = *self.0 * 10 + digit;
    }

    fn consume(mut self, digit: u32) {
        self.note(digit);
    }
}

#[device]
struct Both<'a> {
    first: Guard<'a>,
    second: Option<Guard<'a>>,
}

#[device]
fn ignore(_: Guard<'_>, stop: Option<u32>) -> Option<u32> {
    stop
}

#[device]
fn tried(log: &mut u32, t: usize) -> Option<u32> {
    let mut outer = Guard(log, 1);
    ignore(outer.inner(2), Some((t % 2 == 0).then_some(3)?))?;
    outer.note(4);
    (t % 3 == 0).then_some(5)?;
    outer.note(6);
    None
}

#[device]
fn unwound(guard: &mut Guard<'_>, depth: u32) {
    let mut own = guard.inner(depth);
    if depth > 0 {
        unwound(&mut own, depth - 1);
    }
}

same_as_rust! {
    fn scopes_drop_their_variables_last_first(t) -> u32 {
        let mut log = 0;
        {
            let mut a = Guard(&mut log, 1);
            let mut b = a.inner(2);
            if t % 2 == 0 {
                let mut c = b.inner(3);
                c.note(4);
            }
            b.inner(5);
            let _ = b.inner(6);
            b.inner(7).note(8);
        }
        log
    }

    fn jumps_drop_what_they_leave(t) -> (u32, u32) {
        let (mut log, mut other) = (0, 0);
        'outer: for round in 0..2 {
            let mut a = Guard(&mut log, 1);
            for step in 0..2 {
                let _b = a.inner(2 + step);
                match (t + round) % 4 {
                    0 => continue,
                    1 => break,
                    2 => continue 'outer,
                    _ => break 'outer,
                }
            }
            a.note(4);
        }
        tried(&mut other, t);
        (log, other)
    }

    fn a_value_that_may_have_moved_is_dropped_once(t) -> [u32; 4] {
        let mut logs = [0; 4];
        {
            let [a, b, c, d] = &mut logs;
            let (first, mut second) = (Guard(a, 1), Guard(b, 2));
            match t % 4 {
                0 => drop(first),
                1 => first.consume(3),
                2 => mem::forget(first),
                _ => second = first,
            }
            second.note(4);
            let mut both = Both { first: Guard(c, 5), second: (t % 3 > 0).then(|| 6).map(|digit| Guard(d, digit)) };
            if let Some(taken) = both.second.take() {
                taken.consume(7);
            }
            if t % 5 == 0 {
                mem::replace(&mut both.first, second).consume(8);
            }
        }
        logs
    }

    fn recursion_drops_on_its_way_back(t) -> u32 {
        let mut log = 0;
        unwound(&mut Guard(&mut log, 9), t as u32 % 6);
        log
    }
}

#[test]
fn the_kernels_own_return_drops_and_the_host_drops_nothing() {
    #[device]
    struct Meeting;

    #[device]
    impl Drop for Meeting {
        fn drop(&mut self) {
            syncthreads();
        }
    }

    #[kernel]
    fn work(out: &mut [u32]) {
        {
            let _meeting = Meeting;
            out[1 - threadIdx.x] = 7;
        }
        let guard = Guard(&mut out[threadIdx.x], 1);
        if threadIdx.x == 0 {
            return;
        }
        *guard.0 = 2;
    }

    each_engine(|gpu| assert_eq!(outputs(gpu, 2, work).unwrap(), [71, 21]));
}

#[test]
fn what_could_lose_a_destructor_is_refused() {
    #[kernel]
    fn in_the_library(out: &mut [u32]) {
        Some(Guard(&mut out[0], 1)).filter(|_| false);
    }

    #[kernel]
    fn in_a_closure(out: &mut [u32]) {
        let guard = Guard(&mut out[0], 1);
        (move || guard.consume(2))();
    }

    #[kernel]
    fn extended(out: &mut [u32]) {
        let guard = &mut Guard(&mut out[0], 1);
        guard.note(2);
    }

    each_engine(|gpu| {
        assert_error(
            outputs(gpu, 1, in_the_library),
            ErrorKind::Unsupported,
            &["`filter`", "destructor"],
        );
        assert_error(
            outputs(gpu, 1, in_a_closure),
            ErrorKind::Unsupported,
            &["closure", "destructor"],
        );
        assert_error(
            outputs(gpu, 1, extended),
            ErrorKind::Unsupported,
            &["temporary", "`let` of its own"],
        );
    });
}

#[test]
#[allow(clippy::zero_repeat_side_effects)]
fn an_empty_array_cannot_swallow_a_destructor() {
    #[kernel]
    fn swallow(out: &mut [u32]) {
        let _none = [Guard(&mut out[0], 1); 0];
    }

    each_engine(|gpu| {
        assert_error(outputs(gpu, 1, swallow), ErrorKind::Unsupported, &["an empty array"]);
    });
}
