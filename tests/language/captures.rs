//! A closure keeps the places that it captured, whatever becomes of their variables.

#![allow(unused_assignments)]

use gpu_runtime::prelude::*;

use crate::harness::outputs;
use crate::support::{assert_error, each_engine};

#[device]
struct Pen<'a> {
    sheet: &'a mut [usize],
    strokes: usize,
}

#[device]
impl<'a> Pen<'a> {
    fn draw_after_turning(&mut self, next: &'a mut [usize], ink: usize) {
        let mut draw = || {
            self.sheet[1] = ink;
            self.strokes += 1;
        };
        self.sheet = next;
        draw();
    }
}

#[device]
struct Ticket(usize);

#[device]
impl Ticket {
    fn punch(&mut self) {
        self.0 += 1;
    }

    fn spend(self) -> usize {
        self.0
    }
}

#[device]
#[derive(PartialEq, Debug)]
enum Phase {
    Counting(usize),
    Done,
}

#[device]
fn first_then_second<T>(mut held: T, second: T) -> (T, T) {
    let release = || held;
    held = second;
    (release(), held)
}

#[device]
fn with_slice(all: &[usize; 4], each: impl Fn(&[usize]) -> usize) -> usize {
    each(all)
}

#[device]
fn skip_one(rest: &mut &[usize]) {
    *rest = &rest[1..];
}

same_as_rust! {
    fn what_a_field_points_at_is_captured(t) -> [[usize; 2]; 3] {
        let (mut front, mut back) = ([0; 2], [0; 2]);
        let mut pen = Pen { sheet: &mut front, strokes: 0 };
        pen.draw_after_turning(&mut back, t);
        let strokes = pen.strokes;
        [front, back, [strokes; 2]]
    }

    fn what_two_references_lead_to_is_captured(t) -> (usize, usize) {
        let (mut near, mut far) = (1, 2);
        let mut inner = &mut near;
        let outer = &mut inner;
        let mut set = || **outer += t;
        *outer = &mut far;
        set();
        (near, far)
    }

    fn one_field_moves_while_another_is_borrowed(t) -> [usize; 3] {
        let mut both = (Ticket(t), 5);
        let finish = || {
            both.1 += 1;
            both.0.punch();
            both.0.spend()
        };
        both.0 = Ticket(900);
        [finish(), both.0.0, both.1]
    }

    fn a_pattern_moves_only_what_it_binds(t) -> [usize; 3] {
        let mut both = (Ticket(t), Ticket(1));
        let finish = || {
            let (first, ref mut second) = both;
            second.punch();
            first.0
        };
        both.0 = Ticket(900);
        [finish(), both.0.0, both.1.0]
    }

    fn an_enum_moves_with_its_payload(t) -> (usize, bool) {
        let mut held = Some(Ticket(t));
        let open = || match held {
            Some(ticket) => ticket.0,
            None => 1000,
        };
        held = None;
        (open(), held.is_none())
    }

    fn matching_and_comparing_move_nothing(t) -> usize {
        let mut phase = Phase::Done;
        phase = Phase::Counting(t);
        let mut advance = || {
            assert!(phase != Phase::Done);
            if let Phase::Counting(count) = phase {
                phase = Phase::Counting(count + 1);
            }
        };
        advance();
        advance();
        if let Phase::Counting(count) = phase { count } else { 0 }
    }

    fn an_inner_move_closure_moves_into_the_outer(t) -> (usize, usize) {
        let mut state = (0..t, 3);
        let outer = || {
            state.1 += 1;
            let inner = move || state.0.sum::<usize>();
            inner()
        };
        state.0 = 0..2;
        (outer() + state.0.end, state.1)
    }

    fn a_struct_update_moves_the_other_fields(t) -> usize {
        let (mut one, mut two) = ([t], [700]);
        let mut pen = Pen { sheet: &mut one, strokes: 0 };
        let renew = || Pen { strokes: 1, ..pen };
        pen.sheet = &mut two;
        renew().sheet[0] + pen.sheet[0]
    }

    fn a_copy_is_borrowed(t) -> (usize, usize) {
        let mut best = (0, 0);
        best.0 = t;
        let mut raise = || {
            let before = best;
            best = (before.0 + 1, before.0);
        };
        raise();
        raise();
        best
    }

    fn a_type_parameter_moves_whatever_it_stands_for(t) -> (usize, usize) {
        first_then_second(t, 99)
    }

    fn a_parameter_has_the_type_of_its_bound(t) -> usize {
        with_slice(&[t; 4], |mut rest| {
            skip_one(&mut rest);
            rest.len()
        })
    }

    fn an_index_is_evaluated_before_references_to_arrays_are_followed(t) -> [usize; 2] {
        let (low, high) = ([[t, 1]; 2], [[50, 60], [70, 80]]);
        let mut view = (&low, 0);
        let nested = view.0[1][{
            view.0 = &high;
            t % 2
        }];
        let mut row = &low[0];
        let plain = (*row)[{
            row = &high[0];
            1
        }];
        [nested, plain]
    }
}

#[test]
fn a_capture_that_only_the_bounds_decide_is_refused() {
    #[device]
    fn exchange<T>(mut held: T, mut spare: T, last: T) -> (T, T) {
        let release = || {
            std::mem::swap(&mut held, &mut spare);
            held
        };
        held = last;
        (release(), held)
    }
    #[kernel]
    fn run(out: &mut [(u8, u8)]) {
        out[0] = exchange(1, 2, 3);
    }
    each_engine(|gpu| {
        assert_error(outputs(gpu, 1, run), ErrorKind::Unsupported, &["borrows `held` or moves it"]);
    });
}

#[test]
fn a_call_that_may_consume_its_callee_is_refused_if_that_could_show() {
    #[device]
    fn in_turn<F: FnOnce() -> usize>(mut first: F, second: F) -> usize {
        let later = || first();
        first = second;
        later() * 100 + first()
    }
    #[kernel]
    fn run(out: &mut [usize]) {
        let giving = |n: usize| move || n;
        out[0] = in_turn(giving(3), giving(9));
    }
    each_engine(|gpu| {
        assert_error(outputs(gpu, 1, run), ErrorKind::Unsupported, &["borrows `first` or moves"]);
    });
}

same_as_rust! {
    fn a_for_loop_moves_a_mutable_reference_into_the_closure(t) -> [usize; 3] {
        let (mut a, mut b) = ([1, 2, 3], [10, 20, 30]);
        let mut rest: &mut [usize] = &mut a;
        let raise = || {
            rest = &mut rest[1..];
            for x in rest {
                *x += t;
            }
        };
        rest = &mut b;
        raise();
        [rest.len(), a[2], b[2]]
    }
}
