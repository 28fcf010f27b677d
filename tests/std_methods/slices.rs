//! The methods of slices and arrays, at and past their ends.

use std::ops::RangeInclusive;

use gpu_runtime::prelude::*;

use crate::log::Log;

const INDICES: [usize; 8] = [0, 1, 2, 3, 4, 5, 6, usize::MAX];

#[allow(clippy::reversed_empty_ranges)]
const BACKWARDS: RangeInclusive<usize> = 4..=1;

/// Defines a test whose rows may change the slice and write to a log, which both count.
macro_rules! on_slices {
    ($name:ident, |$slice:ident, $i:ident, $j:ident, $log:ident| $($row:expr;)*) => {
        table! {
            $name,
            for case in 0..6 * 64,
            let (mut all, $i, $j, mut $log) = ([3_u16, 1, 4, 1, 5], INDICES[case % 8], INDICES[case / 8 % 8], Log(0));
            $(({ let $slice = &mut all[..case / 64]; let digest = $row.digest(); digest }, all, $log.0);)*
        }
    };
}

#[device]
fn exhausted(start: usize, end: usize) -> RangeInclusive<usize> {
    let mut range = start..=end;
    range.nth(usize::MAX);
    range
}

on_slices! {
    indices_agree, |slice, i, j, log|
    [slice.get(i..j), slice.get(i..=j), slice.get(i..), slice.get(..j), slice.get(..=j), slice.get(..)];
    (slice.get(exhausted(i, j)), slice.get(BACKWARDS), slice.get(i));
    (slice.get_mut(i).map(|x| *x = 0), slice.get_mut(i..=j).map(|part| part.reverse()));
    slice[i];
    slice[i..j];
    slice[i..=j].fill(9);
    slice[exhausted(i, j)];
    slice[i..];
    slice[..=j];
    (exhausted(i, j).contains(&j), exhausted(i, j).is_empty(), [*exhausted(i, j).start(), *exhausted(i, j).end()]);
}

on_slices! {
    parts_agree, |slice, i, j, log|
    ((slice.len(), slice.is_empty()), [slice.first(), slice.last()], [slice.split_first(), slice.split_last()]);
    (slice.first_mut().map(|x| *x += 1), slice.last_mut().map(|x| *x *= 3));
    (slice.split_first_mut().map(|(x, rest)| rest.fill(*x + 1)), slice.split_last_mut().digest());
    slice.split_at(i);
    slice.split_at_mut(i);
    slice.iter_mut().skip(i).for_each(|x| *x += 1);
    slice.chunks_mut(i).rev().for_each(|chunk| chunk.reverse());
    (slice.chunks_exact(i).remainder().digest(), slice.chunks_exact_mut(i).nth(j).map(|chunk| chunk.reverse()));
    slice.chunks_exact_mut(i).into_remainder().fill(0);
    (<[u16; 3]>::try_from(&*slice), <&[u16; 2]>::try_from(&*slice).digest(), <&mut [u16; 1]>::try_from(slice));
    ([[i, j], [j, 1]].as_flattened(), [[i; 0]; 3].as_flattened_mut(), ([i, j].as_slice(), [j].as_mut_slice()));
    ([i, j, 2].map(|x| log.note(x) / 2), std::array::from_fn::<_, 3, _>(|at| log.note(at)));
}

on_slices! {
    changes_agree, |slice, i, j, log|
    slice.swap(i, j);
    slice.rotate_left(i);
    slice.rotate_right(i);
    slice.fill_with(|| (log.note(1) + log.0 % 99) as u16);
    slice.copy_from_slice(&[7, 8, 9][i..]);
    slice.copy_within(i..j, 1);
    slice.copy_within(1..=i, j);
    slice.copy_within(exhausted(0, i), j);
    { let (front, back) = slice.split_at_mut(i); front.swap_with_slice(back) };
    (slice.sort(), slice.binary_search(&(i as u16)), slice.is_sorted());
}
