//! Runs a kernel's text as plain Rust, with a thread of the host for each of its threads.

use std::sync::{Condvar, Mutex};
use std::thread;

use gpu_runtime::Dim3;

use crate::debugged::{PROBES, Probe};

pub type Plain = fn(&mut Thread<'_>, usize, &[u32], &mut [u64], &mut [u32]);
type Slots = [u32; 128];

/// Where the threads of a block meet.
struct Meeting {
    /// The threads that have not returned, and those of them that wait.
    alive: usize,
    waiting: usize,
    round: usize,
    /// What each thread last offered, and a copy from when the last round ended.
    offered: Slots,
    published: Slots,
}

pub struct Thread<'a> {
    /// Its own index, its block's, and the block's size.
    pub position: [Dim3; 3],
    number: usize,
    meeting: &'a (Mutex<Meeting>, Condvar),
}

impl Thread<'_> {
    /// Offers a value and, unless `leaves`, waits for those of all threads.
    fn meet(&self, value: u32, leaves: bool) -> Slots {
        let (state, changed) = self.meeting;
        let mut state = state.lock().unwrap();
        state.offered[self.number] = value;
        if leaves {
            state.alive -= 1;
        } else {
            state.waiting += 1;
        }
        let round = state.round;
        if state.waiting == state.alive {
            (state.waiting, state.round, state.published) = (0, round + 1, state.offered);
            changed.notify_all();
        }
        changed.wait_while(state, |state| !leaves && state.round == round).unwrap().published
    }

    /// A thread writes only its own slot.
    pub fn syncthreads(&self, slots: &mut Slots) {
        *slots = self.meet(slots[self.number], false);
    }

    pub fn leave(&self, slots: &Slots) {
        self.meet(slots[self.number], true);
    }

    pub fn shfl_sync(&self, _mask: u32, value: u32, lane: usize) -> u32 {
        self.meet(value, false)[self.number / 32 * 32 + lane]
    }

    pub fn ballot_sync(&self, _mask: u32, predicate: bool) -> u32 {
        let votes = &self.meet(predicate.into(), false)[self.number / 32 * 32..][..32];
        votes.iter().rev().fold(0, |ballot, vote| ballot << 1 | vote)
    }
}

/// On a thread's own copy of the counters, which [`run`] adds up.
pub fn atomic_add(cell: &mut u32, value: u32) {
    *cell = cell.wrapping_add(value);
}

pub struct Outcome {
    /// These two are for each thread.
    pub results: Vec<u64>,
    pub probes: Vec<Vec<Probe>>,
    /// The counters.
    pub totals: Vec<u32>,
}

pub fn run(blocks: usize, block: Dim3, input: &[u32], plain: Plain) -> Outcome {
    let mut probes = Vec::new();
    let (threads, mut results, mut totals) = (block.count(), Vec::new(), vec![0; 8]);
    for index in 0..blocks {
        let state = Meeting {
            alive: threads,
            waiting: 0,
            round: 0,
            offered: [0; 128],
            published: [0; 128],
        };
        let meeting = &(Mutex::new(state), Condvar::new());
        let each = |number: usize| {
            let own = (number % block.x, number / block.x % block.y, number / block.x / block.y);
            let mut thread =
                Thread { position: [own.into(), (index, 0, 0).into(), block], number, meeting };
            let (mut out, mut counters) = (vec![0; blocks * threads], [0; 8]);
            plain(&mut thread, crate::N, input, &mut out, &mut counters);
            (out[index * threads + number], counters, PROBES.take())
        };
        thread::scope(|scope| {
            let running: Vec<_> =
                (0..threads).map(|number| scope.spawn(move || each(number))).collect();
            for (result, counters, own) in running.into_iter().map(|thread| thread.join().unwrap())
            {
                results.push(result);
                probes.push(own);
                totals.iter_mut().zip(counters).for_each(|(total, own)| atomic_add(total, own));
            }
        });
    }
    Outcome { results, probes, totals }
}
