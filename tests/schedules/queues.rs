//! Queues, stacks and tables without locks.

use gpu_runtime::prelude::*;

use crate::{CORRECT, cases, fence_unless, thread_number};

const FREES_EARLY: u32 = 1;
const TRUSTS_TAIL: u32 = 2;
const NO_FENCE: u32 = 3;
const NO_TAG: u32 = 4;
const LOAD_THEN_STORE: u32 = 5;

const HEAD: usize = 0;
const TAIL: usize = 1;

/// Lamport's ring for one producer and one consumer (1977), with room for two items.
#[kernel]
fn ring(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    for item in 0..3 {
        let slot = item as usize % 2;
        if blockIdx.x == 0 {
            while item - atomic_load(&sync[HEAD]) == 2 {}
            atomic_store(&mut data[slot], item);
            threadfence();
            atomic_store(&mut sync[TAIL], item + 1);
        } else {
            while atomic_load(&sync[TAIL]) == item {}
            if flaw == FREES_EARLY {
                atomic_store(&mut sync[HEAD], item + 1);
            }
            assert_eq!(atomic_load(&data[slot]), item);
            threadfence();
            atomic_store(&mut sync[HEAD], item + 1);
        }
    }
}

/// Many producers take slots. The last block consumes what is there.
#[kernel]
fn work_list(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    const READY: usize = 2;
    if blockIdx.x + 1 < gridDim.x {
        let slot = atomic_add(&mut sync[TAIL], 1) as usize;
        data[1 + slot] = 7;
        threadfence();
        atomic_store(&mut sync[READY + slot], 1);
    } else if threadIdx.x == 0 {
        for slot in 0..atomic_load(&sync[TAIL]) as usize {
            while atomic_load(&sync[READY + slot]) == 0 && flaw != TRUSTS_TAIL {}
            data[0] += data[1 + slot];
        }
    }
}

/// Chase and Lev's deque (2005), with the fences of Lê and others (2013). Its owner pushes two tasks
/// and pops them, while another block steals.
#[kernel]
fn work_stealing(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    if blockIdx.x == 0 {
        atomic_store(&mut sync[TAIL], 2);
        threadfence();
        for bottom in [1, 0] {
            atomic_store(&mut sync[TAIL], bottom);
            fence_unless(flaw == NO_FENCE);
            let top = atomic_load(&sync[HEAD]);
            if top < bottom || top == bottom && atomic_cas(&mut sync[HEAD], top, top + 1) == top {
                data[bottom as usize] += 1;
            }
            if top >= bottom {
                break;
            }
        }
        return;
    }
    for _ in 0..2 {
        let top = atomic_load(&sync[HEAD]);
        threadfence();
        if top < atomic_load(&sync[TAIL]) && atomic_cas(&mut sync[HEAD], top, top + 1) == top {
            data[top as usize] += 1;
        }
    }
}

/// A link is a node's number plus one, and the head has a tag above that. Each node starts linked to
/// the one after it.
#[device]
fn pop(sync: &mut [u32], tag: u32) -> u32 {
    loop {
        let head = atomic_load(&sync[HEAD]);
        let node = head % 256;
        let next = node + 1 + atomic_load(&sync[1 + node as usize]);
        if atomic_cas(&mut sync[HEAD], head, head - node + tag + next % 256) == head {
            return node;
        }
    }
}

#[device]
fn push(sync: &mut [u32], tag: u32, node: u32) {
    loop {
        let head = atomic_load(&sync[HEAD]);
        atomic_store(&mut sync[1 + node as usize], (head % 256 + 255 - node) % 256);
        threadfence();
        if atomic_cas(&mut sync[HEAD], head, head - head % 256 + tag + node) == head {
            return;
        }
    }
}

/// Treiber's stack (1986) as a free list. Each block takes two nodes, gives the first back, and keeps
/// the second.
#[kernel]
fn free_list(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let tag = if flaw == NO_TAG { 0 } else { 256 };
    let (first, second) = (pop(sync, tag), pop(sync, tag));
    data[first as usize] += 1;
    push(sync, tag, first);
    data[second as usize] += 1;
}

/// Open addressing, in which every key has the same hash.
#[kernel]
fn hash_table(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let key = thread_number() as u32 + 1;
    for slot in 0..sync.len() {
        let is_claimed = if flaw == LOAD_THEN_STORE {
            atomic_load(&sync[slot]) == 0 && {
                atomic_store(&mut sync[slot], key);
                true
            }
        } else {
            atomic_cas(&mut sync[slot], 0, key) == 0
        };
        if is_claimed {
            data[slot] = key;
            break;
        }
    }
}

cases! {
    a_ring_is_clean: ring<<<2, 1>>>(CORRECT);
    a_consumer_reads_before_it_frees: ring<<<2, 1>>>(FREES_EARLY) => Panic;

    a_work_list_is_clean: work_list<<<4, 3>>>(CORRECT);
    a_taken_slot_is_not_yet_a_filled_one: work_list<<<4, 1>>>(TRUSTS_TAIL) => DataRace;

    work_stealing_is_clean: work_stealing<<<2, 1>>>(CORRECT);
    the_owner_of_a_deque_fences_when_it_pops: work_stealing<<<2, 1>>>(NO_FENCE) => DataRace;

    a_tagged_free_list_is_clean: free_list<<<3, 1>>>(CORRECT);
    a_head_that_changes_back_needs_a_tag: free_list<<<2, 1>>>(NO_TAG) => DataRace;

    a_hash_table_is_clean: hash_table<<<3, 20>>>(CORRECT);
    a_slot_is_claimed_in_one_step: hash_table<<<5, 1>>>(LOAD_THEN_STORE) => DataRace;
}
