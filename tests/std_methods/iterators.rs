//! Iterators give the items of `std`'s, run closures and a user's methods as often and in the same
//! order, and are left in the same state.

use std::iter;

use gpu_runtime::prelude::*;

use crate::log::Log;
use crate::spy::{both_ways, forwards, gappy, roll, spy};

const VALUES: [usize; 9] = [3, 1, 4, 1, 5, 9, 2, 6, 5];

/// Defines a test whose rows may use two lengths, a small count and two logs, which count too.
macro_rules! chains {
    ($name:ident, |$case:ident, $n:ident, $m:ident, $k:ident, $a:ident, $b:ident| $($row:expr;)*) => {
        table! {
            $name, in blocks of 1,
            for $case in 0..400,
            let ($n, $m, $k, mut $a, mut $b) = (roll($case, 0, 10), roll($case, 1, 10), roll($case, 2, 4), Log(0), Log(0));
            $(({ let outcome = $row; outcome }, $a.0, $b.0);)*
        }
    };
}

chains! {
    sources_give_their_items, |case, n, m, k, a, b|
    both_ways(k..n, case);
    both_ways(250 + k as u8..=246 + n as u8, case);
    both_ways(VALUES[..n].iter(), case);
    both_ways(VALUES.into_iter(), case);
    both_ways(VALUES[..n].chunks(k), case);
    both_ways(VALUES[..n].chunks_exact(k), case);
    both_ways(VALUES[..n].windows(k), case);
    both_ways(n.checked_sub(m).into_iter().chain(iter::once(k)).chain(iter::empty()), case);
    forwards((m as i8 + 112..).take(n).chain(iter::repeat(1).take(k)), case);
    forwards(iter::repeat_with(|| a.note(m)).take(n).chain(iter::repeat_n(m, k)), case);
    forwards(iter::successors(n.checked_sub(1), |last| a.note(last).checked_sub(k + 1)), case);
    forwards(iter::from_fn(|| (a.note(n) > 0 && a.0 % 4 > 0).then_some(n)), case);
}

chains! {
    adaptors_call_the_methods_that_std_calls, |case, n, m, k, a, b|
    both_ways(spy(n, &mut a).map(|x| b.note(x) + 1), case);
    both_ways(spy(n, &mut a).inspect(|x| drop(b.note(x))), case);
    both_ways(spy(n, &mut a).filter(|x| b.note(x) % 3 != k), case);
    both_ways(spy(n, &mut a).filter_map(|x| (b.note(x) % 3).checked_sub(k)), case);
    both_ways(spy(n, &mut a).map(|x| &VALUES[x]).copied(), case);
    both_ways(spy(n, &mut a).map(|x| &VALUES[x]).cloned(), case);
    both_ways(spy(n, &mut a).enumerate(), case);
    both_ways(spy(n, &mut a).rev(), case);
    both_ways(spy(n, &mut a).by_ref(), case);
    both_ways(spy(n, &mut a).skip(k), case);
    both_ways(spy(n, &mut a).take(m), case);
    both_ways(spy(n, &mut a).step_by(k), case);
    both_ways(spy(n, &mut a).zip(spy(m, &mut b)), case);
    both_ways(spy(n, &mut a).enumerate().skip(k).chain(spy(m, &mut b).enumerate().take(5)), case);
    both_ways(spy(n, &mut a).flat_map(|x| (0..x % 4).map(move |y| x * y)), case);
    both_ways(iter::once(spy(n, &mut a)).chain(Some(spy(m, &mut b))).flatten(), case);
}

chains! {
    an_iterator_may_go_on_after_its_end, |case, n, m, k, a, b|
    both_ways(gappy::<false>(n, k, &mut a).chain(gappy::<false>(m, 2, &mut b)), case);
    both_ways(gappy::<false>(n, k, &mut a).fuse(), case);
    forwards(gappy::<true>(n, k, &mut a).map(|x| x + 1).fuse(), case);
    forwards(gappy::<false>(n, k, &mut a).flat_map(|x| 0..x % 3), case);
    forwards(gappy::<false>(n, m, &mut a).skip(k).take(5), case);
    forwards(gappy::<false>(n, m, &mut a).step_by(k + 1), case);
    forwards(gappy::<false>(n, k, &mut a).take_while(|x| *b.note(x) != m), case);
    forwards(gappy::<false>(n, k, &mut a).skip_while(|x| *b.note(x) != m), case);
    forwards(gappy::<false>(n, k, &mut a).map_while(|x| (b.note(x) != m).then_some(x)), case);
    forwards(gappy::<false>(n, k, &mut a).scan(m, |left, x| left.checked_sub(b.note(x)).inspect(|rest| *left = *rest)), case);
    forwards((0..n).map_while(|x| (x != k).then_some(x)).cycle().take(m * 2), case);
    {
        let mut items = gappy::<false>(n, k, &mut a).peekable();
        b.note(items.next_if(|x| *x < m % 2));
        b.note((m > 4).then(|| items.peek_mut().map(|x| *x += 7)));
        b.note((m > 2).then(|| items.peek().copied()));
        forwards(items, case)
    };
}

chains! {
    closures_run_as_often_as_in_stds_special_cases, |case, n, m, k, a, b|
    both_ways(VALUES[..n].iter().map(|x| a.note(x)).zip((0..m).map(|x| b.note(x))), case);
    both_ways((0..n).map(|x| a.note(x)).skip(k).enumerate().zip(VALUES[..m].iter().cloned().fuse()), case);
    both_ways((0..n).map(|x| a.note(x)).zip(k..7).zip(VALUES[..m].chunks(2)), case);
    both_ways((0..n).map(|x| a.note(x)).rev().zip((0..m).map(|x| b.note(x))), case);
    both_ways(VALUES.into_iter().map(|x| a.note(x)).skip(k).zip(0..m), case);
    both_ways((0..n).map(|x| a.note(x)).step_by(k + 1).zip(0..m), case);
    both_ways((0..n).inspect(|x| drop(a.note(x))).zip(0..m), case);
    both_ways((0..n).map(|x| a.note(x)).skip(k * 2).take(m), case);
    both_ways((0..n).zip(VALUES[..m].iter().copied()).step_by(k + 1), case);
    both_ways((k..n).step_by(m + 1), case);
    forwards((0..n).map(|x| a.note(x)).chain(k..=5).peekable().take(8).zip(iter::repeat_n(1, m)), case);
    forwards((0..n).flat_map(|x| [a.note(x), k]).zip(0..m), case);
    both_ways((0..n).map(|x| a.note(x).checked_sub(k)).flatten(), case);
    {
        let mut rest = 0..n;
        (forwards(rest.by_ref().zip(0..m), case), rest.next())
    };
}

chains! {
    consumers_call_the_methods_that_std_calls, |case, n, m, k, a, b|
    (spy(n, &mut a).sum::<usize>(), spy(m, &mut b).skip(k).product::<usize>());
    (spy(n, &mut a).min(), spy(m, &mut b).max_by_key(|x| x % 3));
    (spy(n, &mut a).max(), spy(m, &mut b).min_by_key(|x| x % 3));
    spy(n, &mut a).map(|x| x + m).reduce(|x, y| b.note(x) * 2 + y);
    spy(n, &mut a).map(|x| x + m).for_each(|x| drop(b.note(x)));
    (spy(n, &mut a).all(|x| x < m), spy(n, &mut b).skip(k).any(|x| x == m));
    (spy(n, &mut a).rposition(|x| x == m), spy(n, &mut b).rev().position(|x| x == m));
    spy(n, &mut a).enumerate().find_map(|(at, x)| b.note(x + at).checked_sub(m));
    (spy(n, &mut a).rev().skip(k).len(), spy(n, &mut b).zip(k..m).fuse().len());
    (spy(n, &mut a).eq(spy(m, &mut b)), (0..n).map(|x| a.note(x)).ne(k / 3..m));
    (spy(n, &mut a).cmp(k / 3..m), spy(n, &mut b).partial_cmp(k / 3..m));
    [(0..n).lt(k / 3..m), (0..n).le(k / 3..m), (0..n).gt(k / 3..m), (0..n).ge(k / 3..m)];
    iter::zip(0..n, VALUES).map(|(x, y)| x * y).clone().sum::<usize>();
}

chains! {
    far_jumps_do_not_overflow, |case, n, m, k, a, b|
    (0..=u64::MAX).skip(usize::MAX - n).nth(m);
    (k as u64..=u64::MAX).step_by(usize::MAX / (n + 1)).nth(m);
    spy(n, &mut a).skip(usize::MAX - k).nth(m);
    (i64::MIN..i64::MAX).step_by(usize::MAX / (n + 1)).nth(m);
    (0..usize::MAX).step_by(usize::MAX / (n + 1)).nth_back(m);
    (200_u8..).nth(n * m * k);
    (0..=u64::MAX - k as u64).size_hint();
}

chains! {
    steps_stop_at_the_ends_of_a_range_and_of_its_type, |case, n, m, k, a, b|
    both_ways((240 + n as u8..255).step_by(m * 30 + 1), case);
    both_ways((120 - n as i8 * 12..=i8::MAX - k as i8).step_by(m * 29 + 1), case);
    both_ways((i8::MIN..i8::MAX).skip(n * 30).take(m * 25).step_by(k * 40 + 7), case);
    both_ways((usize::MAX - n..usize::MAX).enumerate().skip(k).step_by(m + 1), case);
    both_ways(VALUES[..n].iter().skip(usize::MAX - m).skip(k).enumerate(), case);
    both_ways(VALUES[..n].iter().copied().take(m).skip(k).step_by(2), case);
    both_ways(VALUES.windows(k + 1).skip(m / 2).zip(VALUES[..n].iter().skip(1)).take(m), case);
    both_ways((0..n * 3).step_by(k + 1).skip(1).step_by(m + 1).rev(), case);
    both_ways(VALUES[..n].iter().map(|x| a.note(x)).skip(k).step_by(m + 1), case);
    both_ways(VALUES[..n].iter().rev().skip(k).enumerate().step_by(m + 1), case);
    both_ways((k..n).rev().skip(m / 2).rev(), case);
    both_ways((0..=n as u8).zip(VALUES[..m].iter().rev()).skip(k).step_by(2), case);
    forwards(VALUES[..n].iter().chain(&VALUES[m..]).skip(k * 3).step_by(2), case);
    forwards((0..n).skip_while(|x| *a.note(x) < m).map(|x| b.note(x)), case);
    (0..n).filter(|x| *a.note(x) % 3 != k).reduce(|x, y| b.note(x) * 2 + y);
    (VALUES[k..n.max(k)].iter().max().copied(), VALUES[..n].iter().enumerate().min_by(|x, y| x.1.cmp(y.1)).map(|it| it.0));
    both_ways((0..n).skip(k).fuse().skip(1).step_by(m + 1), case);
    {
        for x in (k..n * 2).step_by(2).filter(|x| a.note(x) % 3 != k).take(m).enumerate() {
            b.note(x);
        }
    };
}
