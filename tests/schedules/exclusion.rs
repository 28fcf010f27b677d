//! Mutual exclusion from loads and stores alone: Dekker's, Peterson's (1981) and Lamport's (1974).

use gpu_runtime::prelude::*;

use crate::{CORRECT, cases, fence_unless, thread_number};

pub const NO_FENCE: u32 = 1;
const NARROW_FENCE: u32 = 2;
const TURN_FIRST: u32 = 3;
const NO_DOORWAY: u32 = 4;

#[kernel]
pub fn dekker(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    const TURN: usize = 2;
    let me = thread_number();
    loop {
        atomic_store(&mut sync[me], 1);
        if flaw == NARROW_FENCE {
            threadfence_block();
        } else {
            fence_unless(flaw == NO_FENCE);
        }
        while atomic_load(&sync[1 - me]) == 1 && atomic_load(&sync[TURN]) == me as u32 {}
        if atomic_load(&sync[1 - me]) == 0 {
            break;
        }
        atomic_store(&mut sync[me], 0);
        while atomic_load(&sync[TURN]) != me as u32 && atomic_load(&sync[1 - me]) == 1 {}
    }
    data[0] += 1;
    threadfence();
    atomic_store(&mut sync[TURN], 1 - me as u32);
    atomic_store(&mut sync[me], 0);
}

#[kernel]
fn peterson(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    const VICTIM: usize = 2;
    let me = thread_number();
    for _ in 0..2 {
        let stores = [(me, 1), (VICTIM, me as u32)];
        for step in 0..2 {
            let (cell, value) = stores[if flaw == TURN_FIRST { 1 - step } else { step }];
            atomic_store(&mut sync[cell], value);
            fence_unless(flaw == NO_FENCE);
        }
        while atomic_load(&sync[1 - me]) == 1 && atomic_load(&sync[VICTIM]) == me as u32 {}
        data[0] += 1;
        threadfence();
        atomic_store(&mut sync[me], 0);
    }
}

/// Each thread has a flag for "choosing", and then its number.
#[kernel]
fn bakery(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let (me, threads) = (thread_number(), gridDim.x * blockDim.x);
    atomic_store(&mut sync[2 * me], u32::from(flaw != NO_DOORWAY));
    threadfence();
    let mut own = 1;
    for other in 0..threads {
        own = own.max(atomic_load(&sync[2 * other + 1]) + 1);
    }
    atomic_store(&mut sync[2 * me + 1], own);
    threadfence();
    atomic_store(&mut sync[2 * me], 0);
    for other in 0..threads {
        while atomic_load(&sync[2 * other]) == 1 {}
        loop {
            let theirs = atomic_load(&sync[2 * other + 1]);
            if theirs == 0 || (theirs, other) >= (own, me) {
                break;
            }
        }
    }
    data[0] += 1;
    threadfence();
    atomic_store(&mut sync[2 * me + 1], 0);
}

cases! {
    dekkers_exclusion_is_clean_between_blocks: dekker<<<2, 1>>>(CORRECT);
    dekkers_exclusion_is_clean_between_lanes: dekker<<<1, 2>>>(CORRECT);
    a_fence_for_the_block_is_enough_within_one: dekker<<<1, 2>>>(NARROW_FENCE);
    dekkers_exclusion_needs_its_fence: dekker<<<2, 1>>>(NO_FENCE) => DataRace;
    dekkers_exclusion_needs_a_wide_fence: dekker<<<2, 1>>>(NARROW_FENCE) => DataRace;

    petersons_exclusion_is_clean: peterson<<<2, 1>>>(CORRECT);
    petersons_exclusion_needs_its_fences: peterson<<<2, 1>>>(NO_FENCE) => DataRace;
    petersons_stores_may_not_be_swapped: peterson<<<2, 1>>>(TURN_FIRST) => DataRace;

    the_bakery_is_clean: bakery<<<3, 1>>>(CORRECT);
    the_bakery_needs_its_doorway: bakery<<<3, 1>>>(NO_DOORWAY) => DataRace;
}
