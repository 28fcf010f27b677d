//! `match` and other patterns.

use gpu_runtime::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Shape {
    Empty,
    Circle(f32),
    Box { width: u8, height: u16 },
    Pair(u8, u8),
}

#[device]
fn shape(t: usize) -> Shape {
    match t % 4 {
        0 => Shape::Empty,
        1 => Shape::Circle(t as f32),
        2 => Shape::Box { height: 3, width: t as u8 },
        _ => Shape::Pair(t as u8 % 5, t as u8 % 7),
    }
}

const LIMIT: usize = 50;
const SPECIAL: (usize, bool) = (3, true);

same_as_rust! {
    fn numbers_match_ranges_alternatives_and_guards(t) -> i32 {
        match t {
            0 => -1,
            1 | 3 | 5..8 => -2,
            n @ 10..=19 if n % 2 == 0 => n as i32,
            ..=19 => -3,
            LIMIT => -4,
            n @ (20 | 30) => n as i32 * 2,
            LIMIT.. => -5,
            _ => 0,
        }
    }

    fn negative_float_and_byte_literals_match(t) -> (u8, u8, bool) {
        let signed = match t as i8 - 40 { i8::MIN..-30 => 0, -30..=-1 => 1, 0 => 2, _ => 3 };
        let float = match t as f32 * 0.1 { 0.0 => 0, 0.1 => 1, -1.0..2.5 => 2, _ => 3 };
        (signed, float, matches!(t as u8, b'0'..=b'9' | b' '))
    }

    fn a_long_match_takes_its_first_arm(t) -> usize {
        match t % 16 {
            0 => 7, 1 => 3, 2 if t > 20 => 99, 2 => 1, 3 => 4, 4 => 1, 5 => return 5, 6 => 9, 7 => 2,
            8 => 6, 9 => 5, 10 => 3, 11 => 5, 1..13 => 8, other => other * t,
        }
    }

    fn enums_match_by_variant(t) -> f32 {
        match shape(t) {
            Shape::Empty => 0.0,
            Shape::Circle(r) if r > 30.0 => r * r,
            Shape::Circle(r) => r,
            Shape::Box { width: 2 | 6, .. } => -1.0,
            Shape::Box { width, height: h } => width as f32 * h as f32,
            Shape::Pair(0, x) | Shape::Pair(x, 0) => x as f32,
            Shape::Pair(..) => 0.5,
        }
    }

    fn a_guard_is_tried_for_each_alternative(t) -> usize {
        match (t % 5, t % 7) {
            (a, _) | (_, a) if a > 3 => a,
            _ => 0,
        }
    }

    fn matching_a_reference_binds_references(t) -> Shape {
        let mut value = shape(t);
        match &mut value {
            Shape::Circle(r) => *r += 1.0,
            Shape::Box { width, height } => *height += *width as u16,
            other => *other = Shape::Pair(1, 2),
        }
        if let Shape::Pair(ref mut a, b) = value {
            *a += b;
        }
        value
    }

    fn tuples_nest_and_skip(t) -> usize {
        let ((a, _), .., last) = ((t, 1), 2, 3, t + 4);
        let whole @ (first, mut second) = (a, last);
        second += 1;
        match (t, t % 2 == 1) {
            SPECIAL => 1000,
            (_, true) => whole.1 + first,
            (n, false) => n + second,
        }
    }

    fn options_of_references_match_through_them(t) -> u8 {
        let values = [3_u8, 0, 9];
        match values.get(t % 5) {
            Some(&0) => 100,
            Some(&n) if n > 5 => n,
            Some(n) => n + 1,
            None => 0,
        }
    }

    fn slices_match_by_length(t) -> usize {
        let values = [t, t + 1, 7, t * 2, 5];
        let [head, tail @ ..] = values;
        head + tail[t % 4] + match &values[..t % 6] {
            [] => 0,
            [only] => *only,
            [a, 8] => a + 100,
            [first, middle @ .., last] => first + middle.len() * 1000 + last,
        }
    }

    fn imported_variants_match(t) -> u8 {
        use Shape::*;
        match shape(t) { Empty => 1, Circle(_) => 2, Box { .. } => 3, _ => 4 }
    }
}

/// Under the checker, a read of the counter would race with the atomics on it.
#[test]
fn a_pattern_reads_only_what_it_needs() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
    enum Tally {
        Closed,
        Open(u32, bool),
    }
    #[kernel]
    fn vote(tally: &mut [Tally], pair: &mut [u32], seen: &mut [u32], never: bool) {
        let by_tag = match tally[0] {
            Tally::Closed => 100,
            Tally::Open(count, _) if never && count > 0 => count,
            Tally::Open(_, true) => 1,
            _ => 200,
        };
        let Tally::Open(_, is_open) = tally[0] else { return };
        let by_guard = match pair[0] {
            _ if !never => 1,
            0 => 300,
            other => other,
        };
        let by_element = if let [_, last] = *pair { last } else { 400 };
        seen[threadIdx.x] = by_tag + is_open as u32 + by_guard + by_element;
        atomic_add(&mut pair[0], 1);
        if let Tally::Open(ref mut count, _) = tally[0] {
            atomic_add(count, 1);
        }
    }
    crate::support::each_engine(|gpu| {
        let mut tally = gpu.upload(&[Tally::Open(0, true), Tally::Closed]).unwrap();
        let (mut pair, mut seen) = (gpu.upload(&[0, 1]).unwrap(), gpu.zeros(64).unwrap());
        gpu.launch(1, 64, vote(&mut tally, &mut pair, &mut seen, false)).unwrap();
        assert_eq!(seen.to_vec().unwrap(), [4; 64]);
        assert_eq!(tally.to_vec().unwrap()[0], Tally::Open(64, true));
    });
}

#[allow(non_snake_case, non_upper_case_globals)]
mod aliases {
    use gpu_runtime::prelude::*;

    #[derive(Clone, Copy, PartialEq, DeviceCopy)]
    pub enum Side {
        Left(usize),
        Right(usize),
        Top,
        Bottom,
    }

    pub mod Mirror {
        pub use super::Side::{Left as Right, Right as Left};
    }

    pub struct Flipped;

    impl Flipped {
        pub const Top: Side = Side::Bottom;
    }
}

same_as_rust! {
    fn a_name_after_a_capital_one_is_what_rustc_resolves(t) -> [usize; 2] {
        use aliases::{Flipped, Mirror, Side};
        let side = [Side::Left(t), Mirror::Left(t), Side::Top, Side::Bottom][t % 4];
        let by_alias = match side {
            Mirror::Left(x) => x + 1,
            Mirror::Right(x) => x + 100,
            Flipped::Top => 1000,
            _ => 2000,
        };
        [by_alias, usize::from(matches!(side, Side::Left(_)))]
    }

    fn a_guard_runs_for_each_way_that_its_pattern_matches(t) -> [usize; 3] {
        let (mut calls, mut nested) = (0, 0);
        let note = |calls: &mut usize| {
            *calls += 1;
            *calls == t % 5
        };
        let first = match (t % 2, t % 3) {
            (0, _) | (_, 0) if note(&mut calls) => 1,
            (1, 1) | (1, 2) if note(&mut calls) => 2,
            _ => 3,
        };
        let second = match (Some(t % 4), [t % 3, t]) {
            (Some(0..=2 | 1..=3), [0 | 0..=1, x]) if note(&mut nested) => x,
            _ => 0,
        };
        [calls, nested, first + 10 * second]
    }
}
