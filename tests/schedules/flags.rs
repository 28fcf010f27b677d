//! Messages, relays and claims.

use gpu_runtime::prelude::*;

use crate::{CORRECT, cases, fence_unless, is_last_thread, thread_number};

const NOT_AWAITED: u32 = 1;
const GIVES_UP: u32 = 2;
const FLAG_FIRST: u32 = 3;
pub const NO_FENCE: u32 = 4;
const LATE_FENCE: u32 = 5;
const NARROW_FENCE: u32 = 6;
const LOAD_THEN_STORE: u32 = 7;
const COLLIDES: u32 = 8;

#[kernel]
fn message(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    if thread_number() == 0 {
        data[0] = 5;
        threadfence();
        atomic_store(&mut sync[0], 1);
    } else if is_last_thread() {
        let mut polls = 0;
        while atomic_load(&sync[0]) == 0 && flaw != NOT_AWAITED {
            polls += 1;
            if flaw == GIVES_UP && polls == 100 {
                break;
            }
        }
        data[1] = data[0];
    }
}

/// Nothing branches on the flag, and only the order of the atomics decides whether it hands over.
#[kernel]
fn logged_flag(_flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    if blockIdx.x == 0 {
        data[0] = 5;
        threadfence();
        atomic_store(&mut sync[0], 1);
    } else {
        data[1] = atomic_load(&sync[0]);
        data[2] = data[0];
    }
}

/// The message is atomic too, so nothing races.
#[kernel]
pub fn atomic_message(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    if thread_number() == 0 {
        if flaw == FLAG_FIRST {
            atomic_store(&mut sync[0], 1);
        }
        atomic_store(&mut data[0], 5);
        fence_unless(flaw == NO_FENCE || flaw == LATE_FENCE);
        atomic_store(&mut sync[0], 1);
        fence_unless(flaw != LATE_FENCE);
    } else if is_last_thread() && atomic_load(&sync[0]) == 1 {
        threadfence();
        assert_eq!(atomic_load(&data[0]), 5);
    }
}

/// In the idiom of CUDA without `volatile`: an exchange writes, and adding 0 reads.
#[kernel]
fn message_by_updates(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    if blockIdx.x == 0 {
        atomic_exch(&mut data[0], 5);
        fence_unless(flaw == NO_FENCE);
        atomic_exch(&mut sync[0], 1);
    } else {
        while atomic_add(&mut sync[0], 0) == 0 {}
        assert_eq!(atomic_add(&mut data[0], 0), 5);
    }
}

/// The first thread writes, the middle one passes the flag on, and the last one reads.
#[kernel]
fn relay(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let me = thread_number();
    if me == 0 {
        atomic_store(&mut sync[2], 5);
        threadfence();
        atomic_store(&mut sync[0], 1);
    } else if me == 1 {
        while atomic_load(&sync[0]) == 0 {}
        if flaw == NARROW_FENCE {
            threadfence_block();
        } else {
            fence_unless(flaw == NO_FENCE);
        }
        atomic_store(&mut sync[1], 1);
    } else if is_last_thread() {
        while atomic_load(&sync[1]) == 0 {}
        data[0] = atomic_load(&sync[2]);
        assert_eq!(data[0], 5);
    }
}

/// A warp hands over to its block's leader, which hands over to the next block.
#[kernel]
fn relay_out_of_a_block(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    match (blockIdx.x, threadIdx.x) {
        (0, 0) => {
            atomic_store(&mut data[0], 5);
            threadfence_block();
            atomic_store_block(&mut sync[0], 1);
        }
        (0, 32) => {
            while atomic_load_block(&sync[0]) == 0 {}
            if flaw == NARROW_FENCE {
                threadfence_block()
            } else {
                threadfence()
            }
            atomic_store(&mut sync[1], 1);
        }
        (1, 0) => {
            while atomic_load(&sync[1]) == 0 {}
            threadfence();
            assert_eq!(atomic_load(&data[0]), 5);
        }
        _ => {}
    }
}

/// Whoever claims the table fills it, and the others wait for that.
#[kernel]
fn initialise_once(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let claimed = if flaw == LOAD_THEN_STORE {
        let is_free = atomic_load(&sync[0]) == 0;
        if is_free {
            atomic_store(&mut sync[0], 1);
        }
        is_free
    } else {
        atomic_cas(&mut sync[0], 0, 1) == 0
    };
    if claimed {
        data[0] = 5;
        threadfence();
        atomic_store(&mut sync[1], 1);
    } else if flaw != NOT_AWAITED || atomic_load(&sync[1]) == 7 {
        while atomic_load(&sync[1]) == 0 {}
    }
    data[1 + thread_number()] = data[0];
}

/// Boehm, "Can Seqlocks Get Along with Programming Language Memory Models?" (2012).
#[kernel]
fn sequence_lock(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    if blockIdx.x == 0 {
        for round in 1..3 {
            atomic_add(&mut sync[0], 1);
            fence_unless(flaw == NO_FENCE);
            atomic_store(&mut data[0], round);
            atomic_store(&mut data[1], round);
            threadfence();
            atomic_add(&mut sync[0], 1);
        }
        return;
    }
    loop {
        let before = atomic_load(&sync[0]);
        let pair = (atomic_load(&data[0]), atomic_load(&data[1]));
        if before.is_multiple_of(2) && atomic_load(&sync[0]) == before {
            assert_eq!(pair.0, pair.1);
            break;
        }
    }
}

/// Everybody competes. One winner in thousands also writes what another thread does.
#[kernel]
fn one_bad_winner(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    if thread_number() == 0 {
        data[0] = 1;
    }
    if atomic_cas(&mut sync[0], 0, 1) == 0 {
        data[1] = 1;
        if flaw == COLLIDES && blockIdx.x == 11 && threadIdx.x == 77 {
            data[0] = 2;
        }
    }
}

/// The same, with no branch that gives the winner away.
#[kernel]
fn winner_indexes(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let me = thread_number();
    if me == 0 {
        data[if flaw == COLLIDES { 333 } else { 1000 }] = 1;
    }
    if atomic_add(&mut sync[0], 1) == 0 {
        data[me] = 2;
    }
}

/// Whichever thread stores last is the owner.
#[kernel]
fn last_store_wins(flaw: u32, _sync: &mut [u32], data: &mut [u32]) {
    #[shared]
    let mut owner: usize;
    atomic_store(&mut owner, threadIdx.x);
    syncthreads();
    if threadIdx.x == owner {
        data[threadIdx.x] = 1;
    } else if threadIdx.x == 0 && flaw == COLLIDES {
        data[41] = 2;
    }
}

cases! {
    an_awaited_message_is_clean: message<<<3, 40>>>(CORRECT);
    a_flag_must_be_awaited: message<<<2, 1>>>(NOT_AWAITED) => DataRace;
    a_flag_must_be_awaited_within_a_block: message<<<1, 64>>>(NOT_AWAITED) => DataRace;
    a_flag_must_be_awaited_across_a_large_grid: message<<<3000, 128>>>(NOT_AWAITED) => DataRace;
    a_flag_that_is_only_logged_is_not_awaited: logged_flag<<<2, 1>>>(NOT_AWAITED) => DataRace;
    a_wait_may_not_give_up: message<<<2, 1>>>(GIVES_UP) => DataRace;

    a_fenced_message_of_atomics_is_clean: atomic_message<<<2, 1>>>(CORRECT);
    atomics_alone_pass_no_message: atomic_message<<<2, 1>>>(NO_FENCE) => Panic;
    atomics_alone_pass_no_message_between_warps: atomic_message<<<1, 64>>>(NO_FENCE) => Panic;
    the_fence_comes_before_the_flag: atomic_message<<<2, 1>>>(LATE_FENCE) => Panic;
    the_message_comes_before_the_flag: atomic_message<<<2, 1>>>(FLAG_FIRST) => Panic;

    a_fenced_message_of_updates_is_clean: message_by_updates<<<3, 1>>>(CORRECT);
    updates_alone_pass_no_message: message_by_updates<<<2, 1>>>(NO_FENCE) => Panic;

    a_relay_is_clean: relay<<<3, 1>>>(CORRECT);
    a_relay_needs_no_fence_of_its_own: relay<<<3, 1>>>(NO_FENCE);
    a_relay_may_not_fence_narrowly: relay<<<3, 1>>>(NARROW_FENCE) => Panic;
    a_relay_out_of_a_block_is_clean: relay_out_of_a_block<<<2, 64>>>(CORRECT);
    a_relay_out_of_a_block_needs_a_wide_fence: relay_out_of_a_block<<<2, 64>>>(NARROW_FENCE) => Panic;

    initialising_once_is_clean: initialise_once<<<3, 40>>>(CORRECT);
    a_load_and_a_store_are_no_claim: initialise_once<<<3, 1>>>(LOAD_THEN_STORE) => DataRace;
    the_loser_of_a_claim_must_wait: initialise_once<<<3, 1>>>(NOT_AWAITED) => DataRace;

    a_sequence_lock_is_clean: sequence_lock<<<3, 1>>>(CORRECT);
    a_sequence_lock_fences_before_it_writes: sequence_lock<<<2, 1>>>(NO_FENCE) => Panic;

    any_harmless_winner_is_clean: one_bad_winner<<<16, 128>>>(CORRECT);
    one_bad_winner_in_thousands_is_found: one_bad_winner<<<16, 128>>>(COLLIDES) => DataRace;
    any_winners_own_element_is_clean: winner_indexes<<<8, 64>>>(CORRECT);
    one_winners_element_may_not_be_taken: winner_indexes<<<8, 64>>>(COLLIDES) => DataRace;
    any_last_store_is_clean: last_store_wins<<<1, 64>>>(CORRECT);
    one_bad_last_store_is_found: last_store_wins<<<1, 64>>>(COLLIDES) => DataRace;
}

#[test]
fn a_message_may_be_wider_than_the_flag_beside_it() {
    #[derive(Clone, Copy, gpu_runtime::DeviceCopy)]
    struct Mail {
        data: u64,
        flag: u32,
    }
    #[kernel]
    fn send(fenced: bool, mail: &mut Mail) {
        if blockIdx.x == 0 {
            atomic_store(&mut mail.data, 5);
            fence_unless(!fenced);
            atomic_store(&mut mail.flag, 1);
        } else {
            while atomic_load(&mail.flag) == 0 {}
            assert_eq!(atomic_load(&mail.data), 5);
        }
    }
    let gpu = crate::support::checked();
    for fenced in [false, true] {
        let mut mail = gpu.upload(&[Mail { data: 0, flag: 0 }]).unwrap();
        assert_eq!(gpu.launch(2, 1, send(fenced, &mut mail)).is_ok(), fenced);
    }
}
