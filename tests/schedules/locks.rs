//! Locks that rest on an atomic update.
//!
//! Alglave and others, "GPU Concurrency: Weak Behaviours and Programming Assumptions" (2015), found
//! the missing fences in published spin locks. The ticket lock and the queue lock are Mellor-Crummey
//! and Scott's (1991).

use gpu_runtime::prelude::*;

use crate::{CORRECT, cases, fence_unless, is_last_thread, thread_number};

const LAST_OMITS_FENCE: u32 = 1;
const LAST_FENCES_NARROWLY: u32 = 2;
pub const LOAD_THEN_STORE: u32 = 3;
const IGNORES_EXCHANGE: u32 = 4;
pub const OPPOSITE_ORDERS: u32 = 5;
const OUTSIDE_LOCK: u32 = 6;
const NO_FENCE: u32 = 7;

#[device]
fn lock(cell: &mut u32) {
    while atomic_cas(cell, 0, 1) != 0 {}
}

#[device]
fn unlock(cell: &mut u32) {
    threadfence();
    atomic_exch(cell, 0);
}

#[kernel]
pub fn spin_lock(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    if flaw == LOAD_THEN_STORE {
        while atomic_load(&sync[0]) != 0 {}
        atomic_store(&mut sync[0], 1);
    } else {
        lock(&mut sync[0]);
    }
    data[0] += 1;
    if flaw == LAST_FENCES_NARROWLY && is_last_thread() {
        threadfence_block();
    } else {
        fence_unless(flaw == LAST_OMITS_FENCE && is_last_thread());
    }
    atomic_store(&mut sync[0], 0);
}

#[kernel]
fn shared_lock(flaw: u32, _sync: &mut [u32], data: &mut [u32]) {
    #[shared]
    let mut held: u32;
    if threadIdx.x == 0 {
        held = 0;
    }
    syncthreads();
    if threadIdx.x.is_multiple_of(32) {
        if flaw == LOAD_THEN_STORE {
            while atomic_load(&held) != 0 {}
            atomic_store(&mut held, 1);
        } else {
            while atomic_exch(&mut held, 1) != 0 {}
        }
        data[blockIdx.x] += 1;
        threadfence_block();
        atomic_exch(&mut held, 0);
    }
}

#[kernel]
fn test_and_test_and_set(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    loop {
        while atomic_load(&sync[0]) != 0 {}
        if atomic_exch(&mut sync[0], 1) == 0 || flaw == IGNORES_EXCHANGE {
            break;
        }
    }
    data[0] += 1;
    unlock(&mut sync[0]);
}

#[kernel]
fn ticket_lock(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let ticket = if flaw == LOAD_THEN_STORE {
        let ticket = atomic_load(&sync[0]);
        atomic_store(&mut sync[0], ticket + 1);
        ticket
    } else {
        atomic_add(&mut sync[0], 1)
    };
    while atomic_load(&sync[1]) < ticket {}
    data[0] += 1;
    fence_unless(flaw == LAST_OMITS_FENCE && is_last_thread());
    atomic_add(&mut sync[1], 1);
}

/// Each thread has a flag and a link. The tail and the links hold a thread's number plus one.
#[kernel]
fn queue_lock(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let me = thread_number() + 1;
    atomic_store(&mut sync[2 * me], 1);
    fence_unless(flaw == NO_FENCE);
    let before = atomic_exch(&mut sync[0], me as u32) as usize;
    if before != 0 {
        atomic_store(&mut sync[2 * before + 1], me as u32);
        while atomic_load(&sync[2 * me]) == 1 {}
    }
    data[0] += 1;
    threadfence();
    if atomic_cas(&mut sync[0], me as u32, 0) != me as u32 {
        let mut next = 0;
        while next == 0 {
            next = atomic_load(&sync[2 * me + 1]) as usize;
        }
        atomic_store(&mut sync[2 * next], 0);
    }
}

/// What the lock guards is atomic too, so no race shows that its holder did not fence.
#[kernel]
fn guarded_atomics(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    lock(&mut sync[0]);
    let (first, second) = (atomic_load(&data[0]), atomic_load(&data[1]));
    assert_eq!(first, second);
    atomic_store(&mut data[0], first + 1);
    atomic_store(&mut data[1], second + 1);
    fence_unless(flaw == NO_FENCE);
    atomic_store(&mut sync[0], 0);
}

/// Dijkstra's philosophers: the leader of each warp needs its own lock and the next one.
#[kernel]
pub fn philosophers(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    if !threadIdx.x.is_multiple_of(32) {
        return;
    }
    let warps = blockDim.x.div_ceil(32);
    let own = blockIdx.x * warps + threadIdx.x / 32;
    let next = (own + 1) % (gridDim.x * warps);
    let order = if flaw == OPPOSITE_ORDERS { [own, next] } else { [own.min(next), own.max(next)] };
    for fork in order {
        lock(&mut sync[fork]);
    }
    data[own] += 1;
    data[next] += 1;
    for fork in order {
        unlock(&mut sync[fork]);
    }
}

/// Only two threads of many disagree, and one of them has other locking to do first.
#[kernel]
fn transfers(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let me = thread_number();
    if me == 3 {
        for _ in 0..3 {
            lock(&mut sync[2]);
            unlock(&mut sync[2]);
        }
        lock(&mut sync[0]);
        lock(&mut sync[1]);
    } else if me == 29 {
        let first = usize::from(flaw == OPPOSITE_ORDERS);
        lock(&mut sync[first]);
        lock(&mut sync[1 - first]);
    } else {
        return;
    }
    data[0] += 1;
    unlock(&mut sync[0]);
    unlock(&mut sync[1]);
}

/// Its waits keep changing memory.
#[kernel]
fn counted_retries(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let first = if flaw == OPPOSITE_ORDERS { blockIdx.x } else { 0 };
    for cell in [first, 1 - first] {
        while atomic_cas(&mut sync[cell], 0, 1) != 0 {
            atomic_add(&mut data[0], 1);
        }
    }
    unlock(&mut sync[0]);
    unlock(&mut sync[1]);
}

/// The example by which predictive race detectors are motivated.
#[kernel]
fn lucky_order(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let is_outside = flaw == OUTSIDE_LOCK;
    if blockIdx.x == 0 && is_outside {
        data[1] = 7;
    }
    lock(&mut sync[0]);
    data[0] += 1;
    if !is_outside {
        data[1] += 7;
    }
    unlock(&mut sync[0]);
    if blockIdx.x == gridDim.x - 1 && is_outside {
        data[2] = data[1];
    }
}

/// The cell counts readers, and a writer adds a large number. Every third block writes.
#[kernel]
fn readers_and_writers(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    const WRITER: u32 = 1 << 16;
    if blockIdx.x.is_multiple_of(3) {
        while atomic_cas(&mut sync[0], 0, WRITER) != 0 {}
        data[0] += 1;
        threadfence();
        atomic_sub(&mut sync[0], WRITER);
        return;
    }
    loop {
        let seen = atomic_load(&sync[0]);
        if seen < WRITER && flaw == LOAD_THEN_STORE {
            atomic_add(&mut sync[0], 1);
            break;
        }
        if seen < WRITER && atomic_cas(&mut sync[0], seen, seen + 1) == seen {
            break;
        }
    }
    data[blockIdx.x] = data[0];
    threadfence();
    atomic_sub(&mut sync[0], 1);
}

cases! {
    a_spin_lock_of_blocks_is_clean: spin_lock<<<6, 1>>>(CORRECT);
    a_spin_lock_of_lanes_is_clean: spin_lock<<<2, 34>>>(CORRECT);
    the_last_block_may_not_omit_its_fence: spin_lock<<<40, 1>>>(LAST_OMITS_FENCE) => DataRace;
    the_last_lane_may_not_omit_its_fence: spin_lock<<<1, 32>>>(LAST_OMITS_FENCE) => DataRace;
    the_last_block_may_not_fence_narrowly: spin_lock<<<4, 2>>>(LAST_FENCES_NARROWLY) => DataRace;
    a_load_and_a_store_are_no_lock: spin_lock<<<2, 1>>>(LOAD_THEN_STORE) => DataRace;
    a_load_and_a_store_are_no_lock_in_a_large_grid: spin_lock<<<20000, 1>>>(LOAD_THEN_STORE) => DataRace;

    a_lock_in_shared_memory_is_clean: shared_lock<<<3, 128>>>(CORRECT);
    a_load_and_a_store_are_no_lock_between_warps: shared_lock<<<3, 128>>>(LOAD_THEN_STORE) => DataRace;

    testing_before_setting_is_clean: test_and_test_and_set<<<3, 3>>>(CORRECT);
    the_result_of_the_exchange_matters: test_and_test_and_set<<<3, 1>>>(IGNORES_EXCHANGE) => DataRace;

    a_ticket_lock_is_clean: ticket_lock<<<3, 5>>>(CORRECT);
    a_ticket_is_drawn_in_one_step: ticket_lock<<<4, 1>>>(LOAD_THEN_STORE) => DataRace;
    the_last_ticket_holder_may_not_omit_its_fence: ticket_lock<<<3, 5>>>(LAST_OMITS_FENCE) => DataRace;

    a_queue_lock_is_clean: queue_lock<<<3, 2>>>(CORRECT);
    a_queue_lock_fences_before_it_joins_the_queue: queue_lock<<<3, 1>>>(NO_FENCE) => Deadlock;

    atomics_under_a_lock_are_clean: guarded_atomics<<<4, 1>>>(CORRECT);
    atomics_under_a_lock_need_the_fence_too: guarded_atomics<<<4, 1>>>(NO_FENCE) => Panic;

    philosophers_who_agree_on_an_order_are_clean: philosophers<<<5, 1>>>(CORRECT);
    two_blocks_may_not_lock_in_opposite_orders: philosophers<<<2, 1>>>(OPPOSITE_ORDERS) => Deadlock;
    two_warps_may_not_lock_in_opposite_orders: philosophers<<<1, 64>>>(OPPOSITE_ORDERS) => Deadlock;
    a_ring_of_philosophers_starves: philosophers<<<7, 96>>>(OPPOSITE_ORDERS) => Deadlock;

    transfers_in_one_order_are_clean: transfers<<<10, 4>>>(CORRECT);
    two_threads_of_many_may_not_disagree: transfers<<<40, 1>>>(OPPOSITE_ORDERS) => Deadlock;
    two_lanes_may_not_disagree: transfers<<<1, 32>>>(OPPOSITE_ORDERS) => Deadlock;

    counting_retries_is_clean: counted_retries<<<2, 1>>>(CORRECT);
    counting_retries_hides_no_deadlock: counted_retries<<<2, 1>>>(OPPOSITE_ORDERS) => Deadlock;

    accesses_under_the_lock_are_clean: lucky_order<<<5, 1>>>(CORRECT);
    a_lock_orders_accesses_outside_it_only_by_luck: lucky_order<<<5, 1>>>(OUTSIDE_LOCK) => DataRace;

    a_lock_for_readers_and_writers_is_clean: readers_and_writers<<<6, 1>>>(CORRECT);
    a_reader_looks_and_enters_in_one_step: readers_and_writers<<<3, 1>>>(LOAD_THEN_STORE) => DataRace;
}
