//! The memory that checked launches hold for their records.
//!
//! A launch fails only if it exceeds its budget by itself. To bound the process as a whole, launches
//! run side by side while together they hold a small share of the budget. To grow past that, a
//! launch needs the *turn*, which one has at a time and keeps to its end. That one never waits
//! again, and no launch waits for the host or for a stream, so the turn always comes round.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex};

use crate::backend::cpu::Delay;
use crate::error::{Error, ErrorKind};
use crate::sync::{lock, unpoisoned};

const DEFAULT: usize = 4 << 30;

/// Launches without the turn may hold the budget over this, together.
const SHARE: usize = 4;

/// What a launch that has the turn is granted.
const UNLIMITED: usize = usize::MAX;

/// The launches that take turns with each other.
#[derive(Debug)]
pub(super) struct Pool {
    state: Mutex<State>,
    turn_ended: Condvar,
}

#[derive(Debug)]
struct State {
    /// The sum of what launches without the turn are granted.
    granted: usize,
    /// How many turns have been asked for, and how many have ended.
    asked: u64,
    ended: u64,
}

pub(super) static PROCESS: Pool = Pool::new();

impl Pool {
    const fn new() -> Self {
        let state = Mutex::new(State { granted: 0, asked: 0, ended: 0 });
        Self { state, turn_ended: Condvar::new() }
    }
}

/// The budget of one launch, given the user's.
pub(super) fn limit(setting: Option<usize>) -> usize {
    setting.unwrap_or(DEFAULT)
}

/// What one launch holds.
#[derive(Debug)]
pub(super) struct Account {
    pool: &'static Pool,
    budget: usize,
    /// The part of the budget that earlier jobs of its stream still take.
    kept: usize,
    held: AtomicUsize,
    /// It may hold this much without asking the pool.
    granted: AtomicUsize,
}

impl Account {
    pub fn open(pool: &'static Pool, budget: Option<usize>, kept: usize) -> Arc<Self> {
        let (budget, held, granted) = (limit(budget), 0.into(), 0.into());
        Arc::new(Self { pool, budget, kept, held, granted })
    }

    /// Fails if the launch holds more than its budget, and waits if other launches hold too much.
    pub fn settle(&self, kernel: &str, delay: &Delay) -> Result<(), Error> {
        let held = self.held.load(Relaxed);
        if held.saturating_add(self.kept) > self.budget {
            return Err(self.refusal(kernel, held));
        }
        if held > self.granted.load(Relaxed) {
            // One worker asks at a time, and for somewhat more, so as to ask seldom.
            delay.during(|| self.ask_for(held + held / 8));
        }
        Ok(())
    }

    fn ask_for(&self, bytes: usize) {
        let granted = self.granted.load(Relaxed);
        if bytes <= granted {
            return;
        }
        let mut state = lock(&self.pool.state);
        let sum = state.granted + (bytes - granted);
        if sum <= self.budget / SHARE {
            state.granted = sum;
            return self.granted.store(bytes, Relaxed);
        }
        let turn = state.asked;
        state.asked += 1;
        state = unpoisoned(self.pool.turn_ended.wait_while(state, |state| state.ended < turn));
        state.granted -= granted;
        self.granted.store(UNLIMITED, Relaxed);
    }

    fn refusal(&self, kernel: &str, held: usize) -> Error {
        let title = format!("checking kernel `{kernel}` exceeds the budget for shadow memory");
        let size = if self.budget.is_multiple_of(1 << 20) {
            format!("{} MiB", self.budget >> 20)
        } else {
            format!("{} bytes", self.budget)
        };
        let mut error =
            Error::new(ErrorKind::OutOfMemory, title).note(format!("the budget is {size}"));
        if held <= self.budget {
            let kept = self.kept;
            error = error
                .note(format!("{kept} bytes of it record what earlier jobs of the stream touched"))
                .help("synchronise the stream now and then, which gives those back");
        }
        error.help(
            "check a smaller input, raise the budget (`shadow_budget` on the device's builder, or \
             `GPU_SHADOW_BUDGET=16G`), or turn checks off (`checks(false)`, or `GPU_CHECK=0`)",
        )
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        let mut state = lock(&self.pool.state);
        match *self.granted.get_mut() {
            UNLIMITED => {
                state.ended += 1;
                self.pool.turn_ended.notify_all();
            }
            granted => state.granted -= granted,
        }
    }
}

/// Bytes that count against a launch's budget until this is dropped.
#[derive(Debug)]
pub(super) struct Charge {
    pub account: Arc<Account>,
    bytes: AtomicUsize,
}

impl Charge {
    pub fn new(account: &Arc<Account>, bytes: usize) -> Self {
        account.held.fetch_add(bytes, Relaxed);
        Self { account: account.clone(), bytes: bytes.into() }
    }

    pub fn add(&self, bytes: usize) {
        if bytes > 0 {
            self.bytes.fetch_add(bytes, Relaxed);
            self.account.held.fetch_add(bytes, Relaxed);
        }
    }

    pub fn set(&mut self, bytes: usize) {
        let before = std::mem::replace(self.bytes.get_mut(), bytes);
        if bytes != before {
            self.account.held.fetch_add(bytes.wrapping_sub(before), Relaxed);
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// What a vector has allocated, without what its items have.
pub(super) fn vec_bytes<T>(items: &Vec<T>) -> usize {
    items.capacity() * size_of::<T>()
}

/// The same for a hash table, which has a control byte for each place and keeps an eighth free.
pub(super) fn table_bytes<K, V, S>(table: &HashMap<K, V, S>) -> usize {
    table.capacity() * (size_of::<(K, V)>() + 1) * 8 / 7
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn launches_that_grow_side_by_side_all_end_and_stay_near_one_budget() {
        static POOL: Pool = Pool::new();
        const STEP: usize = 10;
        let (held, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let launch = |budget: usize| {
            let account = Account::open(&POOL, Some(budget), 0);
            let (charge, delay) = (Charge::new(&account, 0), Delay::default());
            for _ in 0..budget / STEP {
                charge.add(STEP);
                most.fetch_max(held.fetch_add(STEP, Relaxed) + STEP, Relaxed);
                account.settle("fits", &delay).unwrap();
                thread::yield_now();
            }
            charge.add(1);
            assert!(account.settle("outgrows", &delay).is_err());
            held.fetch_sub(budget, Relaxed);
        };
        thread::scope(|scope| {
            for budget in [4000, 1000].repeat(4) {
                scope.spawn(move || launch(budget));
            }
        });
        assert!(most.into_inner() <= 4000 + 4000 / SHARE + 8 * STEP);
        assert_eq!(lock(&POOL.state).granted, 0);
    }

    #[test]
    fn the_wait_for_a_turn_is_a_delay() {
        static POOL: Pool = Pool::new();
        const WAIT: Duration = Duration::from_millis(5);
        let large = || Charge::new(&Account::open(&POOL, Some(100), 0), 100);
        let (first, delay) = (large(), Delay::default());
        first.account.settle("first", &Delay::default()).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| large().account.settle("second", &delay).unwrap());
            while lock(&POOL.state).asked < 2 {
                thread::yield_now();
            }
            thread::sleep(WAIT);
            drop(first);
        });
        assert!(delay.total() >= WAIT);
    }
}
