//! The methods of slices and arrays, at and past their ends.

use std::ops::{ControlFlow, RangeInclusive};

use gpu_runtime::prelude::*;

use crate::log::{Digest, Log, mix};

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

/// The items from the front, and then those that are left from the back.
#[device]
fn from_both_ends<T: Digest>(mut items: impl DoubleEndedIterator<Item = T>, first: usize) -> u64 {
    let mut log = Log(0);
    log.note(items.size_hint());
    for _ in 0..first.min(3) {
        log.note(items.next().map(|item| item.digest()));
    }
    for item in items.rev() {
        log.note(item.digest());
    }
    log.0
}

#[device]
fn in_order<T: Digest>(items: impl Iterator<Item = T>) -> u64 {
    items.fold(0, |digest, item| mix(digest, item.digest()))
}

on_slices! {
    arrays_in_slices_agree, |slice, i, j, log|
    ([slice.first_chunk::<2>(), slice.last_chunk::<2>(), slice.as_array::<2>()], slice.split_first_chunk::<2>(), slice.split_last_chunk::<3>());
    [slice.first_chunk_mut::<2>().map(|it| it[1] += 1), slice.last_chunk_mut::<2>().map(|it| it[0] += 1), slice.as_mut_array::<3>().map(|it| it[2] = 0)];
    [slice.split_first_chunk_mut::<1>().map(|it| it.1.fill(it.0[0])), slice.split_last_chunk_mut::<2>().map(|it| it.0.fill(it.1[1]))];
    (slice.as_chunks::<2>(), slice.as_rchunks::<3>(), from_both_ends(slice.array_windows::<2>(), i));
    (slice.as_chunks_mut::<2>().0.reverse(), slice.as_rchunks_mut::<2>().0.fill(0));
    (slice.split_at_checked(i).digest(), slice.split_at_mut_checked(j).map(|it| it.1.fill(7)));
    (slice.strip_prefix(&[3, 1]), slice.strip_suffix(&[1, 5][i.min(2)..]), slice.iter().as_slice());
    { let mut rest = &*slice; (rest.split_off(..i), [rest.split_off_first(), rest.split_off_last()], (rest.split_off(j..), rest)) };
    { let mut rest = &mut *slice; (rest.split_off_mut(i..), rest.split_off_first_mut(), rest.split_off_last_mut()) };
    { let mut copy = [0, 0]; copy.clone_from_slice(&slice[..i]); let [(), ()] = copy.each_mut().map(|it| *it += 1); copy.each_ref().map(|it| *it) };
}

on_slices! {
    parts_of_slices_agree, |slice, i, j, log|
    [from_both_ends(slice.rchunks(i), j), from_both_ends(slice.rchunks_exact(i), j), slice.rchunks_exact(i).remainder().digest()];
    [in_order(slice.rchunks_mut(i)), in_order(slice.rchunks_exact_mut(i))];
    [from_both_ends(slice.split(|x| log.note(*x) as usize == i), j), in_order(slice.split_mut(|x| *x == 1))];
    [from_both_ends(slice.rsplit(|x| log.note(*x) as usize == i), j), in_order(slice.rsplit_mut(|x| *x == 1))];
    [from_both_ends(slice.split_inclusive(|x| *x as usize == i), j), in_order(slice.split_inclusive_mut(|x| *x == 1))];
    [in_order(slice.splitn(j, |x| log.note(*x) as usize == i)), in_order(slice.splitn_mut(j, |x| *x == 1))];
    [in_order(slice.rsplitn(j, |x| log.note(*x) as usize == i)), in_order(slice.rsplitn_mut(j, |x| *x == 1))];
    [from_both_ends(slice.chunk_by(|a, b| log.note(*a) < *b), j), in_order(slice.chunk_by_mut(|a, b| a > b))];
    [slice.is_sorted_by(|a, b| log.note(*a) as usize != i + *b as usize), slice.is_sorted_by_key(|x| log.note(*x) % 2)];
    [slice.iter().skip(i).is_sorted(), slice.iter().is_sorted_by(|a, b| a != b), slice.iter().is_sorted_by_key(|x| *x / 4)];
    // The order of the other elements is open.
    { let nth = [*slice.select_nth_unstable(i).1, *slice.select_nth_unstable_by(j, |a, b| b.cmp(a)).1]; slice.sort(); nth };
    { let nth = *slice.select_nth_unstable_by_key(i, |x| !*x).1; slice.sort(); nth };
    (slice.iter().try_fold(i, |sum, x| sum.checked_sub(log.note(*x) as usize)), slice.iter().try_rfold(0, |sum, x| if *x as usize == j { Err(sum) } else { Ok(sum + x) }));
    {
        let flow = slice.iter().try_for_each(|&x| if x as usize == i { ControlFlow::Break(log.0) } else { ControlFlow::Continue(drop(log.note(x))) });
        ([flow.is_break(), flow.is_continue()], flow.break_value(), flow.continue_value())
    };
    [(i..).contains(&j), (..i).contains(&j), (..=i).contains(&j)];
    (std::slice::from_ref(&i)[..j].len(), std::slice::from_mut(&mut log.0).fill(3));
}
