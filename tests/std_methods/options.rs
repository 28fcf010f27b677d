//! The methods of `Option`, `Result` and `bool`, and the free functions of `mem`.

use std::{cmp, convert, hint, mem};

use gpu_runtime::prelude::*;

use crate::log::Log;

/// Defines a test whose rows may change their operands and write to a log, which all count.
macro_rules! on_pairs {
    ($name:ident, $make:ident, |$a:ident, $b:ident, $log:ident| $($row:expr;)*) => {
        table! {
            $name,
            for case in 0..16, let (mut $a, mut $b, mut $log) = ($make(case % 4), $make(case / 4), Log(0));
            $(($row.digest(), ($a, $b), $log.0);)*
        }
    };
}

#[device]
fn option(number: usize) -> Option<usize> {
    number.checked_sub(1)
}

#[device]
fn result(number: usize) -> Result<usize, u8> {
    if number < 2 { Ok(number) } else { Err(number as u8) }
}

on_pairs! {
    options_agree, option, |a, b, log|
    [a.is_some(), a.is_none(), a.is_some_and(|x| log.note(x) > 0), a.is_none_or(|x| log.note(x) > 0)];
    a.unwrap();
    a.expect("there is one");
    [a.unwrap_or(7), a.unwrap_or_else(|| log.note(7)), a.unwrap_or_default()];
    (a.map(|x| log.note(x) + 1), a.map_or(7, |x| log.note(x)), a.map_or_else(|| log.note(7), |x| x + 1));
    (a.ok_or(b), a.ok_or_else(|| log.note(b)), a.zip(b));
    [a.and(b), a.or(b), a.xor(b), a.and_then(|_| log.note(b)), a.or_else(|| log.note(b))];
    [a.filter(|x| *log.note(x) > 0), a.inspect(|x| drop(log.note(x))), b.map(|_| a).flatten()];
    [a.as_ref().copied(), a.as_mut().cloned(), a.as_ref().as_deref().copied()];
    a.as_mut().as_deref_mut().map(|x| *x += 1);
    (a.take(), b.replace(7));
    (*a.insert(7) += 1, *b.get_or_insert(7) += 1);
    (*a.get_or_insert_with(|| log.note(7)) += 1, b.take_if(|x| mem::replace(x, 7) > 0));
    (a.iter().chain(&b).sum::<usize>(), a.iter_mut().chain(&mut b).for_each(|x| *x += 1));
    (a.is_some().then(|| log.note(b)), a.is_some().then_some(b));
    (mem::swap(&mut a, &mut b), mem::take(&mut a), [mem::size_of::<Option<u16>>(), mem::align_of::<(u8, u32)>()]);
}

on_pairs! {
    results_agree, result, |a, b, log|
    [a.is_ok(), a.is_err(), a.is_ok_and(|x| log.note(x) > 0), a.is_err_and(|x| log.note(x) > 2)];
    a.unwrap();
    a.unwrap_err();
    a.expect("it went well");
    [a.unwrap_or(7), a.unwrap_or_else(|x| log.note(x).into()), a.unwrap_or_default()];
    (a.ok(), a.err(), a.into_iter().count());
    (a.as_ref().digest(), b.as_mut().map(|x| *x += 1).map_err(|x| *x += 2));
    [a.map_or(7, |x| log.note(x)), a.map_or_else(|x| log.note(x).into(), |x| x + 9)];
    [a.and(b), a.or(b), a.and_then(|_| log.note(b)), a.or_else(|_| log.note(b))];
}

on_pairs! {
    options_of_other_shapes_agree, option, |a, b, log|
    (a.as_slice().digest(), b.as_mut_slice().fill(9), *a.get_or_insert_default());
    (a.zip(b).unzip(), a.map(|x| b.ok_or(x)).transpose());
    [cmp::min_by(a, b, |a, b| log.note(b).cmp(a)), cmp::max_by(a, b, |a, b| a.is_some().cmp(&b.is_some()))];
    [cmp::min_by_key(a, b, |it| it.is_some()), cmp::max_by_key(a, b, |it| it.is_some())];
    (hint::select_unpredictable(a < b, a, convert::identity(b)), hint::black_box(a), (hint::spin_loop(), mem::forget(Log(1))));
}

on_pairs! {
    results_of_other_shapes_agree, result, |a, b, log|
    a.inspect(|x| drop(log.note(*x))).inspect_err(|error| drop(log.note(*error)));
    a.expect_err("no error");
    (a.iter().count(), b.iter_mut().for_each(|x| *x += 1));
    [a.as_ref().copied().ok(), b.as_ref().cloned().ok(), a.as_ref().as_deref().ok().copied()];
    a.as_mut().as_deref_mut().map(|x| *x += 2).is_ok();
    (a.map(|_| b).flatten(), a.map(|x| x.checked_sub(1)).transpose());
}
