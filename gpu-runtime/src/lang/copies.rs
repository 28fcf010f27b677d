//! Copies from global to shared memory that go on while the thread does other work.

use super::atomics::atomic_load;
use super::primitives::{in_global, in_shared, is_aligned, on_card};
use crate::{DeviceCopy, device};

/// Defines a function for each instruction.
macro_rules! instructions {
    ($($name:ident$(<$ty:ident>)?($($param:ident: $of:ty),*) $(-> $result:ty)? = $op:ident $({ $flag:ident })?;)*) => {$(
        #[device(__model)]
        fn $name$(<$ty>)?($($param: $of),*) $(-> $result)? {
            intrinsic!(Unit(__gpu::UnitOp::$op $({ $flag: true })?))
        }
    )*};
}

instructions! {
    wait_for_groups(pending: usize) = Wait;
    locate(word: &u64) -> u64 = Locate;
    read_bulk<T>(from: &[T], bytes: usize, barrier: u64) -> u64 = Source { bulk };
    write_bulk<T>(to: &[T], bytes: usize, barrier: u64, source: u64) = Copy { bulk };
    start_barrier(barrier: u64, count: u32) = BarrierInit;
    arrive_at(barrier: u64) = BarrierArrive;
    test_on_card(barrier: u64, parity: u32) -> bool = BarrierTest;
    note_pending(barrier: u64, phase: u64) = BarrierPending;
    note_passed(barrier: u64, phase: u64) = BarrierPassed;
}

#[device(__model)]
fn copy_value<T>(to: &T, from: &T) {
    intrinsic!(CopyAsync)
}

#[device(__model)]
fn check_spaces<T: ?Sized>(to: &T, from: &T) {
    assert!(in_shared(to), "an asynchronous copy must write the block's own shared memory");
    assert!(in_global(from), "an asynchronous copy must read a buffer");
}

/// Starts a copy from a buffer to shared memory.
///
/// It has ended once the thread has called [`pipeline_commit()`] and then
/// [`pipeline_wait_prior()`]; other threads need a barrier after that. With checks on, an earlier
/// use of `to` is a [`DataRace`](crate::ErrorKind::DataRace).
///
/// `T` must be aligned to 4 bytes or more, and moves in pieces of its alignment. Slices that are
/// cast to [`Uint4`](crate::vectors::Uint4) move fastest.
///
/// # Panics
///
/// If either side is in another kind of memory.
#[device(__model)]
pub fn memcpy_async<T: DeviceCopy>(to: &mut T, from: &T) {
    check_spaces(&*to, from);
    copy_value(&*to, from);
}

/// Makes a group of the thread's [`memcpy_async()`] calls since its last group. It may be empty.
#[device(__model)]
pub fn pipeline_commit() {
    intrinsic!(Unit(__gpu::UnitOp::Commit))
}

/// Waits for the copies of all the thread's groups but the latest `PENDING`.
#[device(__model)]
pub fn pipeline_wait_prior<const PENDING: usize>() {
    wait_for_groups(PENDING);
}

/// A barrier in shared memory at which arriving and waiting are apart: PTX's `mbarrier`.
///
/// It goes through phases, numbered from 0. A phase ends when the given number of threads have
/// arrived and the [bulk copies](memcpy_bulk()) that were started in it have ended. Whoever waits
/// for it then sees those copies, and what the threads wrote before they arrived.
///
/// Somebody must have waited for a phase before anybody uses the next, and all waits for a phase
/// must be over before the next ends. With checks on, anything else is a
/// [`DataRace`](crate::ErrorKind::DataRace).
///
/// Its methods panic unless it is in the block's own shared memory.
#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(C)]
pub struct AsyncBarrier {
    /// On the simulator, the count above the number of arrivals so far.
    word: u64,
}

const COUNT_SHIFT: u32 = 44;
const MOST_ARRIVALS: usize = (1 << (64 - COUNT_SHIFT)) - 1;

#[device(__model)]
fn address_of(barrier: &AsyncBarrier) -> u64 {
    assert!(in_shared(barrier), "an `AsyncBarrier` must be in the block's own shared memory");
    locate(&barrier.word)
}

/// Only the simulator can tell whether a barrier has been started.
#[device(__model)]
fn address_of_started(barrier: &AsyncBarrier) -> u64 {
    let address = address_of(barrier);
    if !on_card() {
        simulated_word(barrier);
    }
    address
}

#[device(__model)]
fn simulated_word(barrier: &AsyncBarrier) -> u64 {
    let word = atomic_load(&barrier.word);
    assert!(word >> COUNT_SHIFT > 0, "this `AsyncBarrier` has not been through `init`");
    word
}

#[device(__model)]
impl AsyncBarrier {
    /// Starts phase 0, with `count` arrivals to each phase. One thread calls this, and then all
    /// call [`syncthreads()`](crate::prelude::syncthreads()).
    ///
    /// # Panics
    ///
    /// Unless `count` is from 1 to 2²⁰ − 1.
    pub fn init(&mut self, count: usize) {
        let address = address_of(self);
        assert!(
            count.wrapping_sub(1) < MOST_ARRIVALS,
            "a barrier's count must be from 1 to 1048575, not {count}"
        );
        start_barrier(address, count as u32);
        if !on_card() {
            self.word = (count as u64) << COUNT_SHIFT;
        }
    }

    /// Counts one arrival, and does not wait.
    pub fn arrive(&mut self) {
        arrive_at(address_of_started(self));
    }

    /// Waits until the phase with this number has ended.
    ///
    /// # Panics
    ///
    /// On the simulator, unless the barrier is in that phase or the next: a card tells only odd
    /// phases from even ones.
    pub fn wait(&self, phase: usize) {
        let (address, phase) = (address_of(self), phase as u64);
        if on_card() {
            while !test_on_card(address, (phase % 2) as u32) {}
            return;
        }
        let now = loop {
            let word = simulated_word(self);
            let now = word % (1 << COUNT_SHIFT) / (word >> COUNT_SHIFT);
            if now != phase {
                break now;
            }
            note_pending(address, phase);
        };
        assert!(
            now.checked_sub(phase) == Some(1),
            "this waits for phase {phase}, but the barrier is in phase {now}"
        );
        note_passed(address, phase);
    }
}

/// Starts a copy of a whole slice from a buffer to shared memory. One thread calls it, and then
/// [arrives](AsyncBarrier::arrive) at the barrier.
///
/// The copy has ended for a thread that has [waited](AsyncBarrier::wait) for the barrier's present
/// phase. With checks on, an earlier use of `to` is a [`DataRace`](crate::ErrorKind::DataRace).
/// Both slices must start at a multiple of 16 bytes and hold such a multiple, or it is
/// [`Misaligned`](crate::ErrorKind::Misaligned).
///
/// # Panics
///
/// If the lengths differ, or either side is in another kind of memory.
#[device(__model)]
pub fn memcpy_bulk<T: DeviceCopy>(to: &mut [T], from: &[T], barrier: &mut AsyncBarrier) {
    let (to, address) = (&*to, address_of_started(barrier));
    check_spaces(to, from);
    let (len, given) = (to.len(), from.len());
    assert!(len == given, "the source slice has {given} elements, and the destination {len}");
    let bytes = len * T::SIZE;
    if bytes == 0 {
        return;
    }
    if !(is_aligned(to) & is_aligned(from)) {
        fault!(Misaligned, "both sides of a bulk copy must start at a multiple of 16 bytes");
    }
    if bytes % 16 != 0 {
        fault!(Misaligned, "a bulk copy moves a multiple of 16 bytes, not {bytes}");
    }
    write_bulk(to, bytes, address, read_bulk(from, bytes, address));
}
