//! Functions that call themselves.

use gpu_runtime::prelude::*;

use crate::harness::outputs;
use crate::support::{assert_error, each_engine};

#[device]
fn fibonacci(n: usize) -> usize {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

#[device]
fn ackermann(m: u32, n: u32) -> u32 {
    match (m, n) {
        (0, _) => n + 1,
        (_, 0) => ackermann(m - 1, 1),
        _ => ackermann(m - 1, ackermann(m, n - 1)),
    }
}

#[device]
fn quicksort<T: Copy + PartialOrd>(items: &mut [T]) {
    let Some((&mut pivot, rest)) = items.split_first_mut() else { return };
    let mut below = 0;
    for at in 0..rest.len() {
        if rest[at] < pivot {
            rest.swap(at, below);
            below += 1;
        }
    }
    items.swap(0, below);
    let (low, high) = items.split_at_mut(below);
    quicksort(low);
    quicksort(&mut high[1..]);
}

#[device]
fn queens(size: u32, columns: u32, rising: u32, falling: u32) -> u32 {
    if columns.count_ones() == size {
        return 1;
    }
    let free = (0..size).map(|at| 1 << at).filter(|bit| (columns | rising | falling) & bit == 0);
    free.map(|bit| queens(size, columns | bit, (rising | bit) << 1, (falling | bit) >> 1)).sum()
}

/// A list that lives in the variables of the calls under way.
#[device]
fn chained(depth: usize, outer: &mut [usize; 2], total: &mut usize) {
    let mut own = [depth, outer[0] * 2];
    let late;
    if depth % 2 == 0 {
        late = 1
    } else {
        late = 2
    }
    for _ in 0..depth.min(2) {
        chained(depth - 1, &mut own, total);
    }
    outer[1] += own[1] + late;
    *total = *total * 3 % 1009 + own[0];
}

/// Three functions that call each other and themselves.
#[device]
fn sum_of_terms(text: &mut &[u8]) -> Option<u32> {
    let first = product_of_factors(text)?;
    let Some(rest) = text.strip_prefix(b"+") else { return Some(first) };
    *text = rest;
    Some(first + sum_of_terms(text)?)
}

#[device]
fn product_of_factors(text: &mut &[u8]) -> Option<u32> {
    let first = match *text.split_off_first()? {
        b'(' => sum_of_terms(text).filter(|_| text.split_off_first() == Some(&b')'))?,
        digit => char::from(digit).to_digit(10)?,
    };
    if text.first() != Some(&b'*') {
        return Some(first);
    }
    text.split_off_first();
    Some(first * product_of_factors(text)?)
}

#[device]
fn doubled(rounds: usize, seed: [u16; 300]) -> [u16; 300] {
    if rounds == 0 {
        return seed;
    }
    let (a, b) = (doubled(rounds - 1, seed.map(|x| x + 1)), doubled(rounds - 1, seed));
    std::array::from_fn(|at| a[at] + b[299 - at])
}

#[device]
#[derive(Clone, Copy, DeviceCopy)]
enum Node {
    Leaf(u32),
    Pair(usize, usize),
}

#[device]
struct Tree<'a>(&'a [Node]);

#[device]
impl Tree<'_> {
    fn visit(&self, at: usize, each: &mut impl FnMut(u32)) {
        match self.0[at] {
            Node::Leaf(value) => each(value),
            Node::Pair(left, right) => {
                [left, right].into_iter().for_each(|child| self.visit(child, each))
            }
        }
    }
}

same_as_rust! {
    fn two_calls_in_one_expression(t) -> usize {
        fibonacci(t % 12) + fibonacci(3)
    }

    fn a_call_in_the_argument_of_a_call(t) -> u32 {
        ackermann(t as u32 % 3, t as u32 % 5)
    }

    fn slices_of_a_callers_array(t) -> [u8; 9] {
        let mut items = std::array::from_fn(|at| ((t + 3) * (at + 1) * 37 % 23) as u8);
        quicksort(&mut items);
        items
    }

    fn calls_from_a_closure_in_a_loop(t) -> u32 {
        queens(t as u32 % 7, 0, 0, 0)
    }

    fn references_to_the_variables_of_calls_under_way(t) -> ([usize; 2], usize) {
        let (mut first, mut total) = ([t, 0], 0);
        chained(t % 5, &mut first, &mut total);
        (first, total)
    }

    fn functions_call_each_other(t) -> Option<u32> {
        let text = b"2*(3+4*(1+1)*2)*3+(((7)))*(2+";
        sum_of_terms(&mut &text[t % 7..text.len() - t / 7])
    }

    fn long_arrays_go_in_and_come_out(t) -> u16 {
        doubled(t % 3, std::array::from_fn(|at| at as u16))[t]
    }

    fn a_method_walks_a_tree_with_a_closure(t) -> u32 {
        let nodes = [Node::Pair(1, 2), Node::Leaf(t as u32), Node::Pair(3, 4), Node::Pair(1, 4), Node::Leaf(5)];
        let mut digest = 0;
        Tree(&nodes).visit(t % 5, &mut |value| digest = digest * 7 + value);
        digest
    }
}

#[device]
fn depth_of(n: usize) -> usize {
    if n == 0 { 1 } else { depth_of(n - 1) + 1 }
}

#[test]
fn the_limit_is_64_calls_unless_the_kernel_sets_it() {
    #[kernel]
    fn by_default(out: &mut [usize]) {
        out[threadIdx.x] = depth_of(threadIdx.x);
    }

    #[kernel(recursion_limit = 100)]
    fn deeper(out: &mut [usize]) {
        out[threadIdx.x] = depth_of(threadIdx.x);
    }

    each_engine(|gpu| {
        assert_eq!(outputs(gpu, 64, by_default).unwrap(), Vec::from_iter(1..=64));
        let parts =
            ["64 calls of `depth_of`", "recursion_limit", "depth_of(n - 1)", "thread (64, 0, 0)"];
        assert_error(outputs(gpu, 65, by_default), ErrorKind::StackOverflow, &parts);
        assert_eq!(outputs(gpu, 100, deeper).unwrap()[99], 100);
        assert_error(outputs(gpu, 101, deeper), ErrorKind::StackOverflow, &["100 calls"]);
    });
}

#[test]
fn a_barrier_in_recursion_is_refused() {
    #[device]
    fn halve(n: usize) {
        syncthreads();
        if n > 0 {
            halve(n / 2);
        }
    }

    #[kernel]
    fn meet(out: &mut [u8]) {
        halve(out.len());
    }

    each_engine(|gpu| {
        assert_error(
            outputs(gpu, 4, meet),
            ErrorKind::Unsupported,
            &["`halve` calls itself and has a barrier"],
        );
    });
}
