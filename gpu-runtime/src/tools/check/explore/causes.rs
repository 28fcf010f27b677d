//! Recognises the usual mistakes in the steps of a report.

use super::steps::{Event, What};
use crate::backend::interpreter::Program;
use crate::error::ErrorKind;
use crate::ir::{AtomicOp, Stmt};

const LOAD_THEN_STORE: &str = "another thread can get in between an `atomic_load` and an \
    `atomic_store`: look and write in one step, with `atomic_cas`, `atomic_exch` or `atomic_add`";

const STALE: &str = "a write may reach other threads later than what its thread does next: call \
    `threadfence()` after the write that was missed, and before the atomic that relies on it";

const LOCK_ORDER: &str =
    "each of these threads holds a lock and waits for another: take locks in one order everywhere";

/// What to do about these steps, if they show that.
pub(super) fn help(program: &Program, kind: ErrorKind, steps: &[Event]) -> Option<&'static str> {
    let op = |step: &Event| match program.steps[step.pc].stmt() {
        Some(&Stmt::Atomic { op, .. }) => Some(op),
        _ => None,
    };
    // Pairs of a thread's atomics, the earlier first.
    let pairs = || {
        let from = |(at, first): (usize, &Event)| {
            let first = *first;
            steps[at + 1..]
                .iter()
                .filter(move |it| it.actor == first.actor)
                .map(move |&it| (first, it))
        };
        steps.iter().enumerate().flat_map(from)
    };
    let claims = Vec::from_iter(pairs().filter(|(load, store)| {
        let are_apart = (op(load), op(store)) == (Some(AtomicOp::Load), Some(AtomicOp::Store));
        are_apart && load.cell() == store.cell() && load.old() != store.new_value()
    }));
    let has_rival = |(load, store): &(Event, Event)| {
        claims.iter().any(|(other, its_store)| {
            other.actor != load.actor
                && (other.cell(), other.old(), other.pc) == (load.cell(), load.old(), load.pc)
                && its_store.pc == store.pc
        })
    };
    let takes =
        |step: &Event| matches!(op(step), Some(AtomicOp::CompareExchange | AtomicOp::Exchange));
    let mut holders = pairs().filter(|(held, wanted)| {
        takes(held)
            && takes(wanted)
            && held.cell() != wanted.cell()
            && held.is_write()
            && wanted.old() == wanted.new_value()
    });
    let first_holder = holders.next().map(|(held, _)| held.actor);

    if kind == ErrorKind::Deadlock && holders.any(|(held, _)| Some(held.actor) != first_holder) {
        Some(LOCK_ORDER)
    } else if claims.iter().any(has_rival) {
        Some(LOAD_THEN_STORE)
    } else {
        let is_stale = |step: &Event| matches!(step.what, What::Atomic { missed: 1.., .. });
        // A stale value within a race may be a coincidence, and the race has a help of its own.
        (kind != ErrorKind::DataRace && steps.iter().any(is_stale)).then_some(STALE)
    }
}
