//! The user's impls that Rust calls where the source shows no call, or through `std`.

use std::iter::{Product, Sum};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use gpu_runtime::prelude::*;

#[device]
struct Ray {
    generation: usize,
}

#[device]
impl Clone for Ray {
    fn clone(&self) -> Self {
        Ray { generation: self.generation + 1 }
    }
}

#[device]
#[derive(Clone)]
enum Beam<T> {
    Dark,
    Lit(T, [Ray; 2]),
}

#[device]
fn copy_of<T: Clone>(value: &T) -> T {
    value.clone()
}

#[device]
struct Point {
    x: usize,
    y: usize,
}

#[device]
impl Point {
    fn sum(&self) -> usize {
        self.x + self.y
    }

    fn shift(&mut self) {
        self.x += 10;
    }
}

/// Counts the times that it is dereferenced to write.
#[device]
struct Watched<T> {
    inner: T,
    y: usize,
}

#[device]
impl<T> Deref for Watched<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

#[device]
impl<T> DerefMut for Watched<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.y += 1;
        &mut self.inner
    }
}

#[device]
fn total(items: &[usize]) -> usize {
    items.iter().sum()
}

#[device]
fn through_bound(point: &impl Deref<Target = Point>) -> usize {
    point.x + (**point).y
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Digits(u64);

#[device]
impl Sum for Digits {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        Digits(items.fold(0, |digits, item| digits * 10 + item.0))
    }
}

#[device]
impl<'a> Product<&'a u8> for Digits {
    fn product<I: Iterator<Item = &'a u8>>(items: I) -> Self {
        items.map(|&digit| Digits(digit.into())).sum()
    }
}

#[device]
struct Odd(usize);

#[device]
impl From<Odd> for Digits {
    fn from(odd: Odd) -> Self {
        Digits(100 + odd.0 as u64)
    }
}

#[device]
fn halved(x: usize) -> Result<usize, Odd> {
    if x % 2 == 0 { Ok(x / 2) } else { Err(Odd(x)) }
}

#[device]
fn quarter<E: From<Odd>>(x: usize) -> Result<usize, E> {
    Ok(halved(halved(x)?)?)
}

#[device]
#[derive(Clone, Copy)]
enum Metres {}

#[derive(Clone, Copy, Debug)]
enum Seconds {}

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Measure<Unit> {
    value: usize,
    #[cfg(any())]
    absent: u8,
    unit: PhantomData<Unit>,
}

#[device]
fn doubled<Unit>(measure: Measure<Unit>) -> Measure<Unit> {
    Measure { value: measure.value * 2, ..measure }
}

same_as_rust! {
    fn an_own_clone_is_called_wherever_rust_clones(t) -> [usize; 5] {
        let ray = Ray { generation: t };
        let beam = if t % 2 == 0 { Beam::Dark } else { Beam::Lit((ray.clone(), 1), [copy_of(&ray), Ray { generation: 0 }]) };
        let inside = match copy_of(&Some(beam)) {
            Some(Beam::Lit((first, _), [second, third])) => first.generation * 100 + second.generation + third.generation,
            _ => 0,
        };
        let mut rays = [Ray { generation: 0 }, Ray { generation: 0 }];
        rays.fill(ray.clone());
        let cloned = rays.iter().cloned().fold(0, |sum, ray| sum + ray.generation);
        [inside, rays[0].generation, rays[1].generation, cloned, Some(&ray).cloned().map_or(0, |it| it.generation)]
    }

    fn fields_methods_indices_and_coercions_go_through_deref(t) -> [usize; 7] {
        let mut point = Watched { inner: Point { x: t, y: 5 }, y: 0 };
        point.x += 1;
        point.shift();
        (*point).y *= 2;
        let mut items = Watched { inner: Watched { inner: [1, 2, t], y: 0 }, y: 0 };
        items[t % 3] += 7;
        let mut grow = || point.x += items[0];
        grow();
        [point.sum(), point.y, through_bound(&point), total(&items.inner.inner), items.y, items.inner.y, Point::sum(&point)]
    }

    fn own_types_add_up_and_multiply(t) -> (Digits, Digits, Option<Digits>, Result<u8, usize>) {
        let digits = [1, t as u8 % 10, 3];
        let whole = (0..3).map(|at| (at + t as u64 % 5).checked_sub(1).map(Digits)).sum();
        let product = digits.iter().map(|&digit| if digit == 4 { Err(t) } else { Ok(digit) }).product();
        ((0..t as u64 % 4).map(Digits).sum(), digits.iter().product(), whole, product)
    }

    fn a_question_mark_converts_its_error(t) -> Result<usize, Digits> {
        quarter(t)
    }

    fn a_marker_type_needs_no_derive(t) -> (usize, Measure<Seconds>) {
        let length = Measure::<Metres> { value: t, #[cfg(any())] absent: 1, unit: PhantomData };
        let Measure { value, #[cfg(any())] absent: t, .. } = doubled(length);
        (value, Measure { value: t, unit: PhantomData })
    }
}

/// Each clone is one more than its original.
#[device]
struct Generation(usize);

#[device]
impl Clone for Generation {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[device]
struct Scope<'a>(usize, Option<&'a Scope<'a>>);

same_as_rust! {
    fn repeat_n_ends_with_the_original(t) -> [usize; 4] {
        let (items, mut own) = (|| std::iter::repeat_n(Generation(1), t % 4), Generation(7));
        own.clone_from(&Generation(t));
        let [third, last] = [items().nth(2), items().last()].map(|item| item.map_or(0, |it| it.0));
        [items().fold(0, |digits, item| digits * 10 + item.0), third, last, own.0]
    }

    fn a_struct_may_refer_to_its_own_type(t) -> usize {
        let outer = Scope(t, None);
        let inner = Scope(1, Some(&outer));
        inner.0 + inner.1.map_or(0, |parent| parent.0)
    }
}
