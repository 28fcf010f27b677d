//! Closures, and functions as arguments.

use gpu_runtime::prelude::*;

#[device]
fn twice<T, F: Fn(T) -> T>(x: T, f: F) -> T {
    f(f(x))
}

#[device]
fn repeat(count: usize, mut action: impl FnMut(usize)) {
    for i in 0..count {
        action(i);
    }
}

#[device]
fn at_both<T: Copy>(a: T, b: T, f: &impl Fn(&T) -> usize) -> usize {
    f(&a) + f(&b)
}

#[device]
fn square<T: Number>(x: T) -> T {
    x * x
}

#[device]
struct Scaled<F: Fn(usize) -> usize> {
    factor: usize,
    inner: F,
}

#[device]
impl<F: Fn(usize) -> usize> Scaled<F> {
    fn apply(&self, x: usize) -> usize {
        (self.inner)(x) * self.factor
    }
}

same_as_rust! {
    fn a_closure_sees_later_changes_unless_it_moves(t) -> (usize, usize, usize) {
        let mut base = t;
        let moved = move |x| x + base;
        base += 100;
        let mut bump = || base += 1;
        bump();
        bump();
        let borrowed = |x| x + base;
        (moved(1), borrowed(1), base)
    }

    fn a_copy_of_a_closure_has_its_own_state(t) -> (usize, usize, usize) {
        let mut count = t;
        let mut next = move || {
            count += 1;
            count
        };
        next();
        let mut copy = next;
        next();
        (next(), copy(), count)
    }

    fn closures_are_passed_to_helpers(t) -> (usize, [usize; 3], usize) {
        let mut seen = [0; 3];
        repeat(t % 6, |i| seen[i % 3] += i + t);
        (twice(t, |x| x * 3 + t), seen, at_both::<usize>(t, 2, &|x| x + seen[0]))
    }

    fn functions_are_passed_to_helpers(t) -> (usize, f32, f32, Option<u32>) {
        let f = square::<f32>;
        (twice(t, square), twice(t as f32, f32::sqrt), f(t as f32), Some(t).map(usize::count_ones))
    }

    fn return_and_the_question_mark_leave_only_the_closure(t) -> (usize, Option<usize>) {
        let clamp = |x: usize| -> usize {
            if x > 40 {
                return 40;
            }
            x
        };
        let less = |x: usize| Some(x.checked_sub(10)?.checked_sub(t / 2)? + 1);
        (clamp(t) + 1, less(t))
    }

    fn closures_nest_and_take_patterns(t) -> usize {
        let outer = |(a, b): (usize, usize), [c, _]: [usize; 2]| {
            let inner = |d| a * d + t;
            inner(b) + inner(c)
        };
        outer((2, t), [3, 4]) + (|| t)()
    }

    fn a_struct_holds_a_closure(t) -> usize {
        Scaled { factor: 3, inner: |x| x + t }.apply(5)
    }
}

same_as_rust! {
    fn a_closure_does_not_see_the_next_value_of_what_it_has_released(t) -> [usize; 6] {
        let (mut a, mut b, values) = (t, 100, [1, 2, 3, t]);
        let mut target = &mut a;
        let mut bump = || *target += 1;
        target = &mut b;
        bump();
        *target += 2;

        let mut rest = &values[..];
        let first = || rest[0] + rest.len() * 10;
        rest = &rest[t % 3..];

        let mut range = 0..t;
        let count = || range.count();
        range = 0..5;

        let (mut tail, mut steps) = (&values[..], 0..t);
        let mut advance = || { tail = &tail[1..]; steps.next(); };
        advance();
        tail = &tail[1..];
        steps.next();
        [a, b, first(), rest[0], count() + range.end, tail.len() + steps.len()]
    }
}
