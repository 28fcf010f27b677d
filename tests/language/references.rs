//! References and slices.

use std::mem;

use gpu_runtime::prelude::*;

#[device]
fn larger<'a>(a: &'a mut usize, b: &'a mut usize) -> &'a mut usize {
    if *a > *b { a } else { b }
}

#[device]
fn total(values: &[usize]) -> usize {
    let mut sum = 0;
    for value in values {
        sum += value;
    }
    sum
}

#[device]
fn doubled(value: &usize) -> usize {
    *value * 2
}

#[device]
struct Window<'a, T> {
    values: &'a mut [T],
    width: usize,
}

#[device]
impl<'a, T: Copy> Window<'a, T> {
    fn row(&mut self, y: usize) -> &mut [T] {
        &mut self.values[y * self.width..][..self.width]
    }
}

#[derive(Clone, Copy, Debug, Default, DeviceCopy)]
#[repr(align(16))]
struct Stack {
    items: [u32; 3],
    len: u32,
    least: u64,
    more: [u64; 2],
    most: u64,
}

same_as_rust! {
    fn fields_beside_an_indexed_array_keep_their_values(t) -> ([Stack; 2], [u32; 4]) {
        let (mut pushed, mut chosen, mut pair) = (Stack::default(), Stack::default(), (0, [0; 3]));
        for n in 0..t as u32 % 4 {
            pushed.items[pushed.len as usize] = n + 5;
            pushed.len += 1;
            pair.1[pair.0 as usize] = n + pair.1[0] + 2;
            pair.0 += 1;
        }
        chosen.more[t % 2] = 3;
        let field = match t % 3 {
            0 => &mut chosen.least,
            1 => &mut chosen.more[t / 3 % 2],
            _ => &mut chosen.most,
        };
        *field += 7;
        ([pushed, chosen], [pair.0, pair.1[0], pair.1[1], pair.1[2]])
    }

    fn a_reference_chooses_its_local_at_run_time(t) -> (usize, usize) {
        let (mut a, mut b) = (t, 35);
        *larger(&mut a, &mut b) += 100;
        let mut chosen = &mut a;
        for i in 0..t % 4 {
            *chosen += 1;
            if i == 1 {
                chosen = &mut b;
            }
        }
        (a, b)
    }

    fn references_to_references_are_followed(t) -> usize {
        let mut x = t;
        let mut r = &mut x;
        let rr = &mut r;
        **rr += 1;
        let shared = &&x;
        doubled(shared) + doubled(&shared.min(&&9)) + shared.pow(2) + (shared == &&5) as usize
    }

    fn arrays_coerce_to_slices(t) -> usize {
        let (short, long) = ([t, 1], [1, 2, 3, t]);
        let either: &[usize] = if t % 2 == 0 { &short } else { &long };
        let mut current: &[usize] = &short;
        if t % 3 == 0 {
            current = &long;
        }
        let all: [&[usize]; 3] = [&short, &long, &[]];
        let maybe: Option<&[usize]> = if t > 5 { Some(&long) } else { None };
        total(either) + current.len() * 100 + all[t % 3].len() * 1000 + maybe.map_or(0, total)
    }

    fn sub_slices_keep_their_place(t) -> [usize; 6] {
        let mut values = [0, 1, 2, 3, 4, 5];
        let (front, back) = values.split_at_mut(t % 7);
        front.fill(t);
        if let Some(last) = back.last_mut() {
            *last += total(front);
        }
        let copy = values;
        values[1..=2].copy_from_slice(&copy[4..]);
        values[..=0][0] += copy.get(t % 9..t % 8).map_or(77, total) + copy.get(t % 9).copied().unwrap_or(1);
        values
    }

    fn slices_swap_as_ping_pong_buffers(t) -> ([usize; 3], [usize; 3]) {
        let (mut a, mut b) = ([t, 1, 2], [0; 3]);
        let (mut from, mut to): (&mut [usize], &mut [usize]) = (&mut a, &mut b);
        for _ in 0..t % 4 {
            for i in 0..3 {
                to[i] = from[i] + from[(i + 1) % 3];
            }
            mem::swap(&mut from, &mut to);
        }
        (a, b)
    }

    fn mem_and_cmp_functions_work(t) -> [usize; 5] {
        use std::cmp::min;
        let mut x = t;
        let old = mem::replace(&mut x, 5);
        let taken = mem::take(&mut x);
        [old + taken + x, min(t, 9), std::cmp::max(t, 9), size_of::<[u16; 3]>(), usize::min(t, 3)]
    }

    fn a_struct_holds_a_slice(t) -> [u8; 6] {
        let mut values = [0; 6];
        let mut window = Window { values: &mut values, width: 3 };
        window.row(t % 2)[t % 3] = t as u8;
        window.row(1).reverse();
        values
    }

    fn a_borrowed_temporary_can_be_written(t) -> usize {
        let numbers = &mut [1, 2, 3];
        numbers[t % 3] = t;
        total(numbers) + total(&[1, 2, 3])
    }

    fn local_slices_cast(t) -> ([u32; 2], u8) {
        let mut words = [t as u32, 0x0102_0304];
        words.cast_mut::<u16>()[1] = 7;
        (words, words.cast::<u8>()[t % 8])
    }
}

same_as_rust! {
    fn parts_of_slices_are_moved_and_compared(t) -> ([[usize; 4]; 2], [bool; 3]) {
        let (mut rows, mut next) = ([[0; 4]; 2], t);
        let all = rows.as_flattened_mut();
        all.fill_with(|| { next = next * 3 % 7; next });
        all.copy_within(t % 4..t % 4 + 4, t % 5);
        if let Some((first, rest)) = all.split_first_mut()
            && let Some((last, _)) = rest.split_last_mut()
        {
            *first += *last;
        }
        let [top, bottom] = &mut rows;
        top[..2].swap_with_slice(&mut bottom[2..]);
        let part = &bottom[..t % 3];
        let tests = [top.starts_with(part), top.ends_with(part), top[..t % 5] < bottom[..]];
        (rows, tests)
    }
}
