//! Arrays of more elements than a thread has registers, and arrays among the parameters.

use gpu_runtime::prelude::*;

use crate::harness::THREADS;
use crate::support::each_engine;

const LEN: usize = 300;

type Row = [u32; LEN];

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Pair {
    tag: u8,
    left: Row,
    right: Row,
}

const SQUARES: Pair = {
    let mut pair = Pair { tag: 7, left: [1; LEN], right: [0; LEN] };
    let mut i = 0;
    while i < LEN {
        pair.right[i] = (i * i) as u32;
        i += 1;
    }
    pair
};

#[device]
fn counting(from: usize) -> Row {
    std::array::from_fn(|i| (from + i) as u32)
}

#[device]
fn bumped(mut row: Row, at: usize) -> Row {
    row[at] += 1000;
    row
}

#[device]
fn weighed(row: &Row) -> u32 {
    row.iter().fold(0_u32, |sum, item| sum.wrapping_mul(31).wrapping_add(*item))
}

#[device]
impl Pair {
    fn at(&self, i: usize) -> u32 {
        u32::from(self.tag) + self.left[i] + self.right[i]
    }
}

same_as_rust! {
    fn a_copy_keeps_its_items_when_the_original_changes(t) -> [u32; 4] {
        let mut row = counting(t);
        let (kept, other) = (row, bumped(row, t));
        row[t] = 5;
        let early = (row, { row[t] = 6; row });
        [weighed(&kept), weighed(&other), early.0[t], early.1[t]]
    }

    fn a_copy_from_before_a_loop_is_the_same_in_each_iteration(t) -> u32 {
        let (mut row, mut sum) = (counting(t), 0_u32);
        let first = row;
        for i in 0..t % 4 {
            let mut again = first;
            again[i] += row[i];
            row[i + 1] = 9;
            sum = sum.wrapping_add(weighed(&again));
        }
        sum
    }

    fn fields_change_places(t) -> [u32; 4] {
        let mut pair = Pair { tag: 1, left: counting(t), right: [t as u32; LEN] };
        pair = Pair { left: pair.right, right: pair.left, ..pair };
        let once = [weighed(&pair.left), weighed(&pair.right)];
        pair.left[0] = 77;
        std::mem::swap(&mut pair.left, &mut pair.right);
        [once[0], once[1], weighed(&pair.left), weighed(&pair.right)]
    }

    fn a_branch_chooses_the_array(t) -> [u32; 3] {
        let row = match t % 3 { 0 => counting(t), 1 => SQUARES.right, _ => [4; LEN] };
        let mut held = if t % 2 == 0 { Some(row) } else { None };
        let taken = held.take();
        [row[t], taken.map_or(1, |row| weighed(&row)), held.unwrap_or([2; LEN])[t]]
    }

    fn arrays_of_arrays_are_filled_from_their_own_rows(t) -> [u32; 3] {
        let mut rows = [counting(t), counting(2 * t), SQUARES.right];
        rows[t % 3] = rows[(t + 1) % 3];
        let kept = rows;
        rows = [bumped(rows[0], t); 3];
        [weighed(&kept[t % 3]), weighed(&rows[2]), u32::from(rows[0] == rows[1])]
    }

    fn constants_are_indexed_mapped_and_taken_apart(t) -> [u32; 4] {
        let [first, .., last] = SQUARES.right.map(|square| square + t as u32);
        [SQUARES.at(t), first, last, SQUARES.right.into_iter().skip(t).take(3).sum()]
    }
}

#[test]
fn rows_of_a_buffer_are_copied_and_shuffled() {
    #[kernel]
    fn rotate(rows: &mut [Row]) {
        let mut row = rows[threadIdx.x];
        row[threadIdx.x] += 1;
        syncthreads();
        rows[(threadIdx.x + 1) % 32] = shfl_xor_sync(u32::MAX, row, 1);
    }
    let rows = Vec::from_iter((0..32).map(counting));
    let mut expected = rows.clone();
    for t in 0..32 {
        expected[(t + 1) % 32] = rows[t ^ 1];
        expected[(t + 1) % 32][t ^ 1] += 1;
    }
    each_engine(|gpu| {
        let mut rows = gpu.upload(&rows).unwrap();
        gpu.launch(1, 32, rotate(&mut rows)).unwrap();
        assert!(rows.to_vec().unwrap() == expected);
    });
}

#[test]
fn parameters_are_indexed_where_they_lie() {
    #[device]
    fn pick(few: [u16; 5], at: usize) -> u32 {
        few[at % 5].into()
    }
    #[device]
    fn each(t: usize, pair: Pair, small: (u8, [u16; 5]), mut own: [u32; 3]) -> [u32; 4] {
        own[t % 3] += pair.right[2];
        [pair.at(t), weighed(&bumped(pair.left, t)), pick(small.1, t) + small.0 as u32, own[0]]
    }
    #[kernel]
    fn run(pair: Pair, small: (u8, [u16; 5]), own: [u32; 3], out: &mut [[u32; 4]]) {
        out[threadIdx.x] = each(threadIdx.x, pair, small, own);
    }
    each_engine(|gpu| {
        for round in 0..2 {
            let (pair, small) = (Pair { left: counting(round), ..SQUARES }, (3, [9, 8, 7, 6, 5]));
            let mut out = gpu.zeros(THREADS).unwrap();
            gpu.launch(1, THREADS, run(pair, small, [1, 2, 3], &mut out)).unwrap();
            let expected = Vec::from_iter((0..THREADS).map(|t| each(t, pair, small, [1, 2, 3])));
            assert_eq!(out.to_vec().unwrap(), expected);
        }
    });
}
